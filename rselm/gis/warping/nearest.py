"""Find, for each pixel of a window, the pixel of another grid that its centre falls in."""

from functools import lru_cache
from typing import Any

import numpy as np

from rselm.gis.antimeridian import nearest_repeat, world_width
from rselm.gis.grid import Grid, Window

# Only every so many rows and columns are reprojected, and the rest are interpolated. They are
# counted from the grid's corner, so that no result depends on where a window starts.
LATTICE_STEP = 16
TILE_OVERLAP = 2  # Tiles that were clipped to touching outlines can share this many pixels.
TOLERANCE = 0.002  # In pixels. If interpolation would be further off, every pixel is reprojected.


def offset_between(source: Grid, grid: Grid) -> tuple[int, int] | None:
    """The row and column of ``grid`` at which ``source`` starts, if their pixels coincide."""
    if source.crs != grid.crs:
        return None
    shifts = grid.corners_of(source) - source.corners_of(source)
    column, row = whole = np.round(shifts[0])
    return (int(row), int(column)) if np.abs(shifts - whole).max() < 0.01 else None


def lie_side_by_side(grids: list[Grid]) -> bool:
    """Whether the grids are tiles of one grid, which hardly overlap."""
    offsets = [offset_between(grid, grids[0]) for grid in grids]
    windows = [grid.window.moved(*at) for grid, at in zip(grids, offsets, strict=True) if at]
    if len(windows) < len(grids):
        return False
    top, left, bottom, right = np.array(windows).T.copy()
    return not any(
        (
            (np.minimum(bottom[:at], own.bottom) - np.maximum(top[:at], own.top) > TILE_OVERLAP)
            & (np.minimum(right[:at], own.right) - np.maximum(left[:at], own.left) > TILE_OVERLAP)
        ).any()
        for at, own in enumerate(windows)
    )


def same_pixels(source: Grid, grid: Grid, window: Window) -> Window | None:
    """The window of ``source`` that has exactly the pixels of a window of ``grid``, if any."""
    if (offset := offset_between(source, grid)) is None:
        return None
    moved = window.moved(-offset[0], -offset[1])
    return moved if moved.overlap(source.window) == moved else None


def pixel_sides(source: Grid, grid: Grid) -> np.ndarray:
    """The width and the height of the pixel in the middle of ``grid``, in pixels of ``source``."""
    middle = (np.array([0, 1]) + size // 2 for size in grid.window.shape)
    positions = NearestPixels(source, grid).positions(*middle)
    with np.errstate(invalid="ignore"):
        return np.hypot(*(np.diff(positions, axis=axis)[:, 0, 0] for axis in (1, 2)))


class NearestPixels:
    """Finds the source's pixel under each pixel of a grid. It is picklable and thread-safe."""

    def __init__(self, source: Grid, grid: Grid) -> None:
        self._source, self._grid, self._world_width = source, grid, world_width(source.crs)
        is_reprojected = source.crs and grid.crs and source.crs != grid.crs
        self._systems = [
            side.crs.to_wkt() for side in (grid, source) if is_reprojected and side.crs
        ]

    def of(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The source's row and column at each pixel. They can lie outside the source."""
        pixels = [np.arange(*span) for span in window.ranges]
        nodes = [np.arange(a // LATTICE_STEP - 1, b // LATTICE_STEP + 2) for a, b in window.ranges]
        lattice = self.positions(*(node * LATTICE_STEP for node in nodes))
        with np.errstate(invalid="ignore"):
            error = sum(np.abs(np.diff(lattice, 2, axis)).max() / 8 for axis in (1, 2))
        if error < TOLERANCE:
            places = lattice
            for axis in (2, 1):
                cell, rest = np.divmod(pixels[axis - 1], LATTICE_STEP)
                cell -= nodes[axis - 1][0]
                steps = np.diff(places, axis=axis).take(cell, axis)
                steps *= np.expand_dims(rest / LATTICE_STEP, 2 - axis)
                places = np.add(steps, places.take(cell, axis), out=steps)
            # Near the border of two pixels, the lattice would decide. It differs on a cropped grid.
            gaps = np.abs(places - np.rint(places)).min(axis=0) if self._systems else np.ones(0)
            if len(close := np.flatnonzero(gaps < 4 * error + 1e-6)):
                down, across = np.divmod(close, window.shape[1])
                places[:, down, across] = self._at(down + window.top, across + window.left)
        else:
            places = np.nan_to_num(self.positions(*pixels), nan=-1)
        places += 1e-7  # A centre on the border of two pixels takes the later one, as in GDAL.
        columns, rows = np.floor(places.clip(-1, 2**30, out=places), out=places).astype("int32")
        return rows, columns

    def positions(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The source's column and row, with fractions, at the centres of these rows and columns."""
        across, down = np.meshgrid(columns, rows)
        return self._at(down.ravel(), across.ravel()).reshape(2, len(rows), len(columns))

    def _at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """As `positions`, for single pixels."""
        points = self._grid.to_world(np.column_stack([columns, rows]) + 0.5)
        if self._systems:
            points = np.column_stack(_transformer(*self._systems).transform(*points.T))
        with np.errstate(invalid="ignore"):
            if self._world_width:
                middle = sum(self._source.bounds[::2]) / 2
                points[:, 0] = nearest_repeat(points[:, 0], middle, self._world_width)
            return self._source.to_pixels(points).T


@lru_cache(64)
def _transformer(source: str, target: str) -> Any:
    from pyproj import Transformer  # It is slow to import, and few runs need it.

    return Transformer.from_crs(source, target, always_xy=True)
