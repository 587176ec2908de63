"""Find where one raster lies on the grid of another."""

import numpy as np

from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.antimeridian import project_bounds, shifts, world_width
from rselm.gis.grid import Bounds, Grid, Window, describe_bounds
from rselm.gis.rasters import GDAL_ERRORS


class MissesScene(InputError):
    """A raster or a vector file lies wholly outside the scene."""


def footprint(other: Grid, grid: Grid, name: str, remarks: Remarks) -> Window:
    """The window of ``grid`` around all that another raster covers. Raises if it covers nothing."""
    try:
        boxes = _boxes(other, grid)
    except GDAL_ERRORS:
        raise InputError(
            f"Cannot reproject {name} from {other.crs_name}. Give it another CRS."
        ) from None
    if not (windows := [window for box in boxes for window in _windows(box, grid, other)]):
        raise MissesScene(
            f"All of {name} misses the scene: it spans {describe_bounds(boxes[0])}, and the scene "
            f"{describe_bounds(grid.bounds)}. Check that the files belong together, and the CRS of "
            "each."
        )
    if bool(other.crs) != bool(grid.crs):
        remarks.warn(f"Either {name} or the scene has no CRS, so the other's was used for both.")
    return Window.holding(windows)


def windows_under(window: Window, grid: Grid, other: Grid) -> list[Window]:
    """The parts of another raster that lie under a window of ``grid``.

    Across the antimeridian, a worldwide raster has one at each end.
    """
    corners = np.array([[x, y] for x in window[1::2] for y in window[::2]])
    x, y = grid.to_world(corners).T
    box = (x.min(), y.min(), x.max(), y.max())
    if other.crs and grid.crs and other.crs != grid.crs:
        box = project_bounds(box, grid.crs, other.crs)
    return [part.grown(1).overlap(other.window) for part in _windows(box, other, grid)]


def _boxes(other: Grid, grid: Grid) -> list[Bounds]:
    """The bounds of the other raster in the grid's CRS."""
    if not other.crs or not grid.crs or other.crs == grid.crs:
        return [other.bounds]
    # A continent may not fit into the grid's projection, so only the shared part is reprojected.
    grid_box, other_box, shared = project_bounds(grid.bounds, grid.crs, other.crs), other.bounds, []
    for move in shifts(world_width(other.crs)):
        left, bottom = max(grid_box[0] + move, other_box[0]), max(grid_box[1], other_box[1])
        right, top = min(grid_box[2] + move, other_box[2]), min(grid_box[3], other_box[3])
        if left < right and bottom < top:
            shared.append((left, bottom, right, top))
    return [project_bounds(box, other.crs, grid.crs) for box in shared or [other_box]]


def _windows(box: Bounds, grid: Grid, other: Grid) -> list[Window]:
    """The windows of the grid that a box in its CRS covers. Without a CRS, it takes the other's."""
    windows = []
    for move in shifts(world_width(grid.crs or other.crs)):
        corners = np.array([[x + move, y] for x in box[::2] for y in box[1::2]])
        with np.errstate(invalid="ignore"):
            pixels = np.nan_to_num(grid.to_pixels(corners)).clip(-1e9, 1e9)
        windows.append(Window.around([*pixels.min(axis=0), *pixels.max(axis=0)]))
    return [part for window in windows if (part := window.overlap(grid.window)).size]
