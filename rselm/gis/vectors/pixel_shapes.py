"""Go between shapes in a layer's CRS and the ids of a grid's pixels, which count row by row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import geopandas
import numpy as np
import shapely
from rasterio.features import rasterize, shapes
from rasterio.transform import Affine

from rselm.base import limits
from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.vectors.burning import Burner
from rselm.gis.vectors.shapes import place

_WINDOW = (1024, 1024)
# In another CRS, a straight edge gets a vertex after this many pixels, so that it bends with it.
_VERTEX_SPACING = 8


class Footprint(NamedTuple):
    pixel_ids: np.ndarray
    is_cut: bool  # Whether the shape reaches past the grid.


def footprints(drawn: Sequence[Any], crs: Any, grid: Grid, most: int) -> Iterator[Footprint]:
    """The pixels that each shape labels, exactly as when its file is read as labels.

    More than ``most`` pixels in all are refused.
    """
    found: dict[int, list[np.ndarray]] = defaultdict(list)
    try:
        placed = place(geopandas.GeoDataFrame(geometry=list(drawn), crs=crs), grid, "", Remarks())
    except InputError:  # None of them is on the grid.
        return (Footprint(np.zeros(0, "int64"), True) for _ in drawn)
    area = int(
        shapely.area(shapely.clip_by_rect(placed.parts, 0, 0, grid.width, grid.height)).sum()
    )
    limits.require_at_most(area, most, "Labelled pixels", "Remove the largest labels in QGIS.")
    order = np.argsort(placed.owners, kind="stable")
    burner = Burner(placed.parts[order], placed.owners[order])
    for window in burner.window_around().overlap(grid.window).split(_WINDOW):
        if not len(near := burner.near(window)):
            continue
        if not (window := burner.window_around(near).overlap(window)).size:
            continue
        owners, shared = burner.pixels_by_value(window)
        ids, owners = ids_of(owners >= 0, window, grid), owners[owners >= 0]
        order = np.argsort(owners, kind="stable")
        values, starts = np.unique(owners[order], return_index=True)
        for owner, part in zip(values.tolist(), np.split(ids[order], starts)[1:], strict=True):
            found[owner].append(part)
        for owner, box, is_owned in shared:
            found[owner].append(ids_of(is_owned, box, grid))
    cut, none = set(placed.cut.tolist()), np.zeros(0, "int64")
    return (Footprint(np.concatenate([none, *found[at]]), at in cut) for at in range(len(drawn)))


def ids_of(is_marked: np.ndarray, window: Window, grid: Grid) -> np.ndarray:
    rows, columns = np.nonzero(is_marked)
    return (rows + window.top) * grid.width + columns + window.left


def covered(outline: Any, window: Window, is_path: bool = False) -> np.ndarray:
    """The pixels whose centres a shape in pixel coordinates holds, or that a path runs through."""
    corner = Affine.translation(window.left, window.top)
    image = rasterize([outline], window.shape, transform=corner, all_touched=is_path, dtype="uint8")
    return image.view(bool)


def outlines(image: np.ndarray, is_shown: np.ndarray, window: Window) -> Iterator[tuple[Any, int]]:
    """The polygon and the value of each region of an image of bytes, in pixel coordinates."""
    corner = Affine.translation(window.left, window.top)
    for outline, value in shapes(image, is_shown, transform=corner):
        yield shapely.geometry.shape(outline), int(value)


def outline_of(pixel_ids: np.ndarray, grid: Grid) -> Any:
    """A multipolygon of exactly these pixels, in pixel coordinates."""
    rows, columns = np.divmod(pixel_ids, grid.width)
    window = Window.around_pixels(rows, columns)
    image = np.zeros(window.shape, "uint8")
    image[rows - window.top, columns - window.left] = 1
    return shapely.MultiPolygon([part for part, _ in outlines(image, image.view(bool), window)])


def in_crs(outline: Any, grid: Grid, crs: Any) -> Any:
    """Bring a shape from pixel coordinates to a pyproj CRS. None stands for the grid's own."""
    if not (crs and grid.crs) or crs.equals(grid.crs.to_wkt(), ignore_axis_order=True):
        return shapely.transform(outline, grid.to_world)
    world = shapely.transform(shapely.segmentize(outline, _VERTEX_SPACING), grid.to_world)
    return geopandas.GeoSeries([world], crs=grid.crs.to_wkt()).to_crs(crs).iloc[0]
