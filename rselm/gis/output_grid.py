"""Choose the grid of a study area: the first scene's, changed as asked and grown to hold all."""

import math
from collections.abc import Mapping

import numpy as np
from rasterio.crs import CRS
from rasterio.transform import Affine

from rselm.errors import InputError, OptionError
from rselm.gis.antimeridian import nearest_repeat, project_bounds, world_width
from rselm.gis.grid import Grid, Window
from rselm.gis.rasters import GDAL_ERRORS

# How many times finer than its scenes a grid may be. More is nearly always a mix-up of units.
MOST_MAGNIFIED = 30
# How many times the area of its scenes a large grid may cover.
MOST_SPREAD, LARGE_GRID = 100, 10**8


def output_grid(grids: Mapping[str, Grid], crs: str | None, resolution: float | None) -> Grid:
    """Make the grid that holds all the scenes. ``grids`` has theirs, by name and in order."""
    first = next(iter(grids.values()))
    target = _parsed(crs) if crs else first.crs
    if lacking := [name for name, grid in grids.items() if bool(grid.crs) != bool(target)]:
        name = lacking[0] if target else next(iter(grids))
        raise InputError(f"{name} has no CRS, so it cannot be put on another grid. Give it one.")
    try:
        base = _base(first, target, resolution)
        windows = [window_on(base, grid) for grid in grids.values()]
    except OptionError:
        raise
    except (*GDAL_ERRORS, ValueError, OverflowError):
        raise InputError(
            f"Cannot reproject all the scenes to {crs or first.crs_name}. Choose another --crs."
        ) from None
    return base.part(Window.holding(windows))


def window_on(grid: Grid, other: Grid) -> Window:
    """The window around another grid. It can reach past this grid's edges."""
    if other.crs == grid.crs:
        corners = other.to_world(other.corners_of(other))
    else:
        box = project_bounds(other.bounds, other.crs, grid.crs)
        corners = np.array([[x, y] for x in box[::2] for y in box[1::2]])
    if width := world_width(grid.crs):
        middle = corners[:, 0].mean()
        corners[:, 0] += nearest_repeat(middle, sum(grid.bounds[::2]) / 2, width) - middle
    with np.errstate(invalid="ignore"):
        pixels = grid.to_pixels(corners)
    left, top = (math.floor(value + 0.01) for value in pixels.min(axis=0))
    right, bottom = (math.ceil(value - 0.01) for value in pixels.max(axis=0))
    return Window(top, left, bottom, right)


def require_compact(grid: Grid, windows: list[Window]) -> None:
    """Refuse a grid that would be nearly all empty. ``windows`` are where the scenes lie on it."""
    if grid.window.size > max(MOST_SPREAD * sum(window.size for window in windows), LARGE_GRID):
        raise InputError(
            f"The scenes lie so far apart that their grid would have {grid.width:,} x "
            f"{grid.height:,} pixels. Check their CRS, or map them separately with rselm batch."
        )


def _base(first: Grid, crs: CRS | None, resolution: float | None) -> Grid:
    """The first scene's grid, changed to the requested CRS and pixel size."""
    size = first.pixel_size[0] if crs == first.crs else _pixel_size(first, crs)
    if resolution and not size / MOST_MAGNIFIED <= resolution <= size * max(first.window.shape) / 2:
        raise OptionError(
            f"--resolution {resolution:g} is far from the first scene's pixel size, {size:g}. It "
            "is in the units of the output's CRS, which can be metres or degrees."
        )
    if crs == first.crs:
        scales = [resolution / side if resolution else 1 for side in first.pixel_size]
        height, width = round(first.height / scales[1]), round(first.width / scales[0])
        return Grid(height, width, first.transform * Affine.scale(*scales), crs)
    size = resolution or size
    # The corner is a multiple of the pixel size, so that the maps of two runs line up.
    left, bottom, right, top = (
        round(v / size) for v in project_bounds(first.bounds, first.crs, crs)
    )
    return Grid(top - bottom, right - left, Affine(size, 0, left * size, 0, -size, top * size), crs)


def _pixel_size(grid: Grid, crs: CRS) -> float:
    """About the grid's pixel size in another CRS. Pixels of 30 m stay 30 m."""
    if grid.crs and grid.crs.is_projected and grid.crs.linear_units == crs.linear_units:
        return grid.pixel_size[0]
    left, bottom, right, top = project_bounds(grid.bounds, grid.crs, crs)
    return float(f"{math.hypot(right - left, top - bottom) / math.hypot(*grid.window.shape):.3g}")


def _parsed(text: str) -> CRS:
    try:
        crs = CRS.from_user_input(f"EPSG:{text}" if text.isdigit() else text)
    except (*GDAL_ERRORS, ValueError):
        crs = None
    if not crs or not (crs.is_projected or crs.is_geographic):
        raise OptionError(f"--crs {text} is not a known CRS. Give one such as EPSG:32633.")
    return crs
