"""Find the one grid of a scene's files, and read the coarser files onto it."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rselm.base.messages import listing
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.locations import shown
from rselm.gis.raster_file import FileBand
from rselm.scenes.several import CHOICES


class Resampling(NamedTuple):
    window: Window  # What to read from the file.
    # The nearest of those rows and columns, for each of the scene's. None on the same grid.
    nearest: tuple[np.ndarray, np.ndarray] | None = None
    uncovered: np.ndarray | None = None  # Where the file does not reach.

    def pick(self, values: np.ndarray) -> np.ndarray:
        if self.nearest is None:
            return values
        return values.take(self.nearest[1], axis=-1).take(self.nearest[0], axis=-2)


def resampling(grid: Grid, window: Window, source: Grid) -> Resampling:
    """How a file on the grid ``source`` fills a window of the scene."""
    if source == grid or grid.matches(source):
        return Resampling(window)
    sizes = source.window.shape
    if grid.covers_same_ground(source):
        # Whole numbers keep rounding from choosing between two equally near pixels.
        rows, columns = (
            (2 * np.arange(*span) + 1) * size // (2 * whole)
            for span, size, whole in zip(window.ranges, sizes, grid.window.shape, strict=True)
        )
    else:
        first, last = source.corners_of(grid)[[0, 3], ::-1]
        rows, columns = (
            np.floor(start + (np.arange(*span) + 0.5) * (end - start) / whole).astype("int64")
            for span, start, end, whole in zip(
                window.ranges, first, last, grid.window.shape, strict=True
            )
        )
    near_rows, near_columns = rows.clip(0, sizes[0] - 1), columns.clip(0, sizes[1] - 1)
    top, left = int(near_rows[0]), int(near_columns[0])
    uncovered = (near_rows != rows)[:, None] | (near_columns != columns)
    return Resampling(
        Window(top, left, int(near_rows[-1]) + 1, int(near_columns[-1]) + 1),
        (near_rows - top, near_columns - left),
        uncovered if uncovered.any() else None,
    )


def fit_together(one: Grid, other: Grid) -> bool:
    """Whether two grids cover the same ground, as nearly as their pixel sizes allow.

    Bands of 10 m and 20 m that were clipped to one outline can differ by a pixel at each edge.
    """
    fine, coarse = sorted((one, other), key=lambda grid: grid.pixel_size[0])
    if fine.covers_same_ground(coarse):
        return True
    if fine.crs != coarse.crs or coarse.pixel_size[0] < 1.2 * fine.pixel_size[0]:
        return False
    corners = coarse.corners_of(fine)
    is_parallel = abs(corners[0, 0] - corners[2, 0]) + abs(corners[0, 1] - corners[1, 1]) < 0.01
    return bool(is_parallel and np.abs(corners - coarse.corners_of(coarse)).max() < 1.01)


def common_grid(bands: list[FileBand], say: Callable[[str], None]) -> Grid:
    """The finest of the bands' grids. All must cover the same ground. ``say`` takes a remark."""
    grids = {band.path: band.grid for band in bands}
    # The extent that most of the first files share is taken as right, so the odd file is named.
    first = list(grids)[:15]
    usual = max(
        first, key=lambda path: sum(grids[path].covers_same_ground(grids[other]) for other in first)
    )
    finest = min(grids, key=lambda path: (round(grids[path].pixel_size[0], 9), path != usual))
    if all(grids[usual].covers_same_ground(grid) for grid in grids.values()):
        finest = max(grids, key=lambda path: grids[path].window.size)
    else:
        for reference in (usual, finest):
            odd = {path: g for path, g in grids.items() if not fit_together(grids[reference], g)}
            if odd:
                raise _other_ground(odd, reference, grids[reference])
    grid = grids[finest]
    if coarser := [band.band.name for band in bands if band.grid.window != grid.window]:
        say(f"Resampled to the finest grid by nearest neighbour: {listing(coarser, 16)}.")
    return grid


def _other_ground(odd: dict[str, Grid], path: str, grid: Grid) -> InputError:
    names, other = listing(dict.fromkeys(Path(shown(n)).name for n in odd)), Path(shown(path)).name
    centres = np.array([grid.corners_of(item).mean(axis=0) for item in odd.values()])
    are_beside = ((centres < 0) | (centres > (grid.width, grid.height))).any(axis=1).all()
    if are_beside and all(item.crs == grid.crs for item in odd.values()):
        return InputError(
            f"{names} and {other} lie side by side, so they are not bands of one scene. {CHOICES}"
        )
    return InputError(
        f"{names} {'has' if len(odd) == 1 else 'have'} another extent or CRS than {other}. Give a "
        f"further layer to --extra, or leave bands out with --bands. {CHOICES}"
    )
