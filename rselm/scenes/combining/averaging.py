"""A scene on a coarser grid, where each pixel is the mean of those within it."""

import math
from dataclasses import dataclass

import numpy as np

from rselm.base.bands import DECIBELS
from rselm.gis.grid import Grid, Window
from rselm.gis.reading import Rasters
from rselm.gis.warping.nearest import pixel_sides
from rselm.scenes.scene import NODATA, STATUSES, VALID, Block, Scene


@dataclass(frozen=True, kw_only=True)
class AveragedScene(Scene):
    inner: Scene  # It lies on a grid that divides each pixel into ``parts`` x ``parts``.
    parts: int

    def read(self, window: Window, rasters: Rasters) -> Block:
        sums = np.zeros((len(self.bands), *window.shape))
        counts = np.zeros((len(STATUSES), *window.shape), "int32")
        in_decibels = [at for at, band in enumerate(self.bands) if band.units == DECIBELS]
        fine = Window(*(edge * self.parts for edge in window)).overlap(self.inner.extent)
        for piece in fine.split(self.inner.window_shape):
            block = self.inner.read(piece, rasters)
            values = np.where(block.status == VALID, block.values, 0).astype(float)
            # It is the power of radar echoes that adds up, and not its logarithm.
            values[in_decibels] = 10 ** (values[in_decibels] / 10) * (block.status == VALID)
            self._add(sums, window, values, piece)
            for status in np.unique(block.status):
                self._add(counts[status], window, block.status == status, piece)
        counts[NODATA] += self.parts**2 - counts.sum(axis=0)
        sums /= np.maximum(counts[VALID], 1)
        sums[in_decibels] = 10 * np.log10(np.maximum(sums[in_decibels], 1e-30))
        # A pixel is valid if half of it is. Otherwise it takes the commonest other status.
        statuses = np.where(
            2 * counts[VALID] >= self.parts**2, VALID, 1 + counts[1:].argmax(axis=0)
        )
        return Block(sums.astype(self.dtype), statuses.astype("uint8"))

    def _add(self, totals: np.ndarray, window: Window, values: np.ndarray, piece: Window) -> None:
        """Add the values of a piece of the fine grid to the totals of the pixels that hold them."""
        rows, columns = (np.arange(*span) // self.parts for span in piece.ranges)
        for axis, cells in ((-1, columns), (-2, rows)):
            starts = np.flatnonzero(np.diff(cells, prepend=-1))
            values = np.add.reduceat(values, starts, axis, totals.dtype)
        totals[Window.around_pixels(rows, columns).within(window)] += values


def parts_for(source: Grid, grid: Grid) -> int:
    """Into how many parts to divide the side of a pixel of ``grid``. 1 unless it is coarser."""
    sides = pixel_sides(source, grid)
    # In another CRS, pixels of about the same size are longer in one direction.
    if not math.sqrt(math.prod(sides)) > (1.01 if source.crs == grid.crs else 1.25):
        return 1
    ratio, fewest = max(sides), math.ceil(max(sides) - 0.01)
    # Parts that fit into the source's pixels give the exact mean.
    exact = (
        n for n in range(fewest, max(fewest, 6) + 1) if abs((n / ratio + 0.5) % 1 - 0.5) < 0.01
    )
    return next(exact, max(fewest, 6))
