"""A scene limited to an area of interest, by --mask and --exclude."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.footprint import MissesScene, footprint
from rselm.gis.grid import Grid, Window
from rselm.gis.locations import shown
from rselm.gis.rasters import is_raster, open_raster
from rselm.gis.reading import Rasters
from rselm.scenes.scene import OUTSIDE, Block, Scene

_SCANNED_WINDOW = (1024, 1024)


@dataclass(frozen=True)
class Area:
    """The inside of some polygons, or where a raster is not 0."""

    grid: Grid
    extent: Window  # All of the area lies within it.
    files: tuple[str, ...]
    raster: str | None = None
    polygons: Any = None  # A Burner, if it is a vector file.

    def inside(self, window: Window, rasters: Rasters) -> np.ndarray:
        if not window.overlap(self.extent).size:
            return np.zeros(window.shape, bool)
        if self.raster:
            return np.nan_to_num(rasters.read_warped(self.raster, self.grid, window)) != 0
        return self.polygons.burn(self.polygons.near(window), window) >= 0

    def smallest_window(self) -> Window:
        """The window around the pixels that are inside."""
        boxes = []
        with Rasters() as rasters:
            for window in self.extent.split(_SCANNED_WINDOW):
                if (inside := self.inside(window, rasters)).any():
                    boxes.append(window.around_marked(inside))
        if not boxes:
            raise InputError("No pixel of the scene is inside the mask. Check --mask.")
        return Window.holding(boxes)


@dataclass(frozen=True, kw_only=True)
class MaskedScene(Scene):
    inner: Scene
    mask: Area | None
    excluded: Area | None

    def read(self, window: Window, rasters: Rasters) -> Block:
        inside = self.mask.inside(window, rasters) if self.mask else np.ones(window.shape, bool)
        if self.excluded and inside.any():
            inside &= ~self.excluded.inside(window, rasters)
        if not inside.any():
            return self.blank(window, OUTSIDE)
        block = self.inner.read(window, rasters)
        return block._replace(status=np.where(inside, block.status, np.uint8(OUTSIDE)))

    def stored_value(self, value: float) -> float:
        return self.inner.stored_value(value)


def masked(scene: Scene, mask: Area | None, exclude: Any, remarks: Remarks) -> Scene:
    try:
        excluded = None if exclude is None else read_area(exclude, scene.grid, remarks, "exclusion")
    except MissesScene as error:
        # One file of exclusions can serve a whole batch, of which it touches only some scenes.
        remarks.warn(f"Nothing is excluded. {error}")
        excluded = None
    if not (areas := [area for area in (mask, excluded) if area]):
        return scene
    description = scene.description(
        extent=mask.extent.overlap(scene.extent) if mask else scene.extent,
        files=(*scene.files, *(file for area in areas for file in area.files)),
        has_area_mask=True,
    )
    return MaskedScene(**description, inner=scene, mask=mask, excluded=excluded)


def read_area(location: Any, grid: Grid, remarks: Remarks, role: str = "mask") -> Area:
    """Read an area from a raster, a vector file or a GeoDataFrame, and put it on the grid."""
    if raster := is_raster(location, role):
        with open_raster(raster) as dataset:
            extent = footprint(Grid.of(dataset), grid, f"the {role} {shown(location)}", remarks)
        return Area(grid, extent, (raster,), raster)
    # geopandas is slow to import, and predict needs it for nothing else.
    from rselm.gis.vectors.burning import Burner
    from rselm.gis.vectors.open_vectors import open_vectors
    from rselm.gis.vectors.shapes import place, polygons_of

    vectors = open_vectors(location, role, remarks=remarks)
    name, shapes = f"the {role} {vectors.name}" if vectors.files else vectors.name, []
    missed = []
    for layer in vectors.layers:
        table = vectors.read(layer)
        try:
            if len(polygons_of(table.geometry.to_numpy())):
                shapes.append(place(table, grid, name, remarks).parts)
        except MissesScene as error:
            missed.append(error)
    if missed and not shapes:
        raise missed[0]
    if missed:
        remarks.warn(f"Some layers of {name} miss the scene. Check the CRS of each.")
    polygons = polygons_of(np.concatenate(shapes)) if shapes else np.zeros(0)
    if not len(polygons):
        raise InputError(f"There are no polygons in {name}. Give polygons or a raster.")
    burner = Burner(polygons, np.zeros(len(polygons), int))
    return Area(grid, burner.window_around().overlap(grid.window), vectors.files, polygons=burner)
