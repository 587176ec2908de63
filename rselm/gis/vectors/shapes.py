"""Bring the shapes of a vector layer into the pixel coordinates of a grid."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import Transformer
from pyproj.exceptions import ProjError

from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.footprint import MissesScene
from rselm.gis.grid import Grid, describe_bounds
from rselm.gis.rasters import GDAL_ERRORS
from rselm.gis.vectors.reprojection import reproject

# If all vertices of a feature are this near to pixel edges or centres, in pixels, they are moved
# onto them. The rounding errors of a reprojection then cannot change which pixels it gets.
SNAP = 1e-3
# Coordinates are limited to this many pixels, since GDAL turns them into 32-bit integers.
FAR_PIXELS = 1e8
# Checking a polygon with more vertices can take hours. It is filled as drawn, by the even-odd rule.
MOST_CHECKED_VERTICES = 100_000


@dataclass(frozen=True)
class PlacedShapes:
    """Single points, lines and polygons in pixel coordinates. Features are table rows, from 0."""

    parts: np.ndarray  # Only those that meet the grid.
    owners: np.ndarray  # The feature that each part belongs to.
    empty: np.ndarray  # The features that have no usable geometry.
    repaired: np.ndarray
    off_grid: np.ndarray
    cut: np.ndarray  # The features that lie partly off the grid.
    drawn: Any  # The table's own GeoSeries, with the CRS in which it was read.


def place(table: Any, grid: Grid, name: str, remarks: Remarks, snap: float = SNAP) -> PlacedShapes:
    """Split, reproject and repair the shapes of a GeoDataFrame. Raises if all miss the grid."""
    drawn, features = single_parts(shapely.force_2d(table.geometry.to_numpy()))
    is_finite = _is_finite(drawn)
    drawn, features = drawn[is_finite], features[is_finite]
    if not len(drawn):
        raise InputError(f"There is no geometry in {name}. Draw some features, and save the layer.")
    with np.errstate(invalid="ignore", over="ignore"):
        try:
            world, origins, was_cut = reproject(drawn, table.crs, grid)
        except (ProjError, *GDAL_ERRORS):
            raise InputError(
                f"Cannot reproject {name} from {table.crs.name if table.crs else 'no CRS'}. Give "
                "it another CRS."
            ) from None
        is_finite = _is_finite(world)  # The others lie beyond what the grid's CRS can show.
        world, origins, was_cut = world[is_finite], origins[is_finite], was_cut[is_finite]
        shapes = _to_pixels(world, features[origins], grid, snap)
        is_checked = (shapely.get_dimensions(world) == 2) & ~was_cut
        is_checked &= shapely.get_num_coordinates(world) <= MOST_CHECKED_VERTICES
        broken = np.flatnonzero(is_checked)[~shapely.is_valid(world[is_checked])]
    # Where a repair leaves nothing, the outline stays, to be counted as too small or too far.
    mended = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    repaired = broken[~shapely.is_empty(mended)]
    shapes[repaired] = mended[~shapely.is_empty(mended)]
    parts, pieces = single_parts(shapes)
    on_grid = shapely.intersects(shapely.box(0, 0, grid.width, grid.height), parts)
    if not on_grid.any():
        raise _misses(table, grid, name)
    if table.crs is None or grid.crs is None:
        lacking = name if table.crs is None else "the scene"
        remarks.warn(
            f"There is no CRS for {lacking}. The extents overlap, so one CRS was assumed for both."
        )
    owners, bounds = features[origins[pieces]], shapely.bounds(parts)
    sticks_out = ((bounds[:, :2] < -0.5) | (bounds[:, 2:] - 0.5 > (grid.width, grid.height))).any(1)
    far_off = np.delete(features, origins)
    return PlacedShapes(
        parts=parts[on_grid],
        owners=owners[on_grid],
        empty=np.setdiff1d(np.arange(len(table)), features),
        repaired=np.unique(features[origins[repaired]]),
        off_grid=np.setdiff1d(features, owners[on_grid]),
        cut=np.intersect1d(np.append(owners[sticks_out], far_off), owners[on_grid]),
        drawn=table.geometry,
    )


def require_on_globe(grid: Grid, name: str, path: Path) -> None:
    """Refuse a map without longitudes and latitudes, for a file that must hold those."""
    if grid.in_degrees(np.array([[grid.width, grid.height]]) / 2) is None:
        raise InputError(
            f"{path.name} must hold longitudes and latitudes, but {name} has no CRS on the globe. "
            "Give it one, or write a GeoPackage."
        )


def in_degrees(shapes: np.ndarray, grid: Grid) -> np.ndarray:
    """Shapes in the grid's CRS, as longitudes and latitudes on WGS 84."""
    assert grid.crs
    project = Transformer.from_crs(grid.crs.to_wkt(), 4326, always_xy=True)

    def convert(points: np.ndarray) -> np.ndarray:
        x, y = project.transform(*points.T)
        return np.column_stack([np.where(np.abs(x) > 180, (x + 180) % 360 - 180, x), y])

    return shapely.transform(shapes, convert)


def polygons_of(shapes: np.ndarray) -> np.ndarray:
    """The polygons among the parts of ``shapes``."""
    parts = single_parts(shapes)[0]
    return parts[shapely.get_dimensions(parts) == 2]


def single_parts(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The single points, lines and polygons in ``shapes``, and the index that each came from."""
    owners = np.flatnonzero(~shapely.is_missing(shapes))
    parts = np.asarray(shapes)[owners]
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, outer = shapely.get_parts(parts, return_index=True)
        owners = owners[outer]
    used = ~shapely.is_empty(parts)
    return parts[used], owners[used]


def _is_finite(shapes: np.ndarray) -> np.ndarray:
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    return np.bincount(owners[~np.isfinite(points).all(axis=1)], minlength=len(shapes)) == 0


def _to_pixels(world: np.ndarray, features: np.ndarray, grid: Grid, snap: float) -> np.ndarray:
    points, parts = shapely.get_coordinates(world, return_index=True)
    pixels = grid.to_pixels(points).clip(-FAR_PIXELS, FAR_PIXELS)
    halves, owners = np.round(2 * pixels) / 2, features[parts]
    for axis in (0, 1):
        too_far = np.bincount(owners, np.abs(pixels - halves)[:, axis] >= snap)
        pixels[:, axis] = np.where(too_far[owners] == 0, halves[:, axis], pixels[:, axis])
    return shapely.set_coordinates(world.copy(), pixels)


def _misses(table: Any, grid: Grid, name: str) -> InputError:
    geometry = table.geometry
    if table.crs is not None and grid.crs is not None:
        geometry = geometry.to_crs(grid.crs.to_wkt())
    extent = describe_bounds(geometry.total_bounds)
    remedy = "Check that the files belong together, and the CRS of each."
    if table.crs is None:
        example = "EPSG:4326" if np.abs(table.total_bounds).max() <= 360 else "EPSG:<code>"
        remedy = f"It has no CRS. Give it one or, for labels, add --labels-crs {example}."
    elif not np.isfinite(geometry.total_bounds).all():
        extent = f"{describe_bounds(table.total_bounds)} in {table.crs.name}"
    return MissesScene(
        f"Every feature of {name} misses the scene: they span {extent}, and the scene "
        f"{describe_bounds(grid.bounds)} ({grid.crs_name or 'no CRS'}). {remedy}"
    )
