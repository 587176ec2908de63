"""A map at the resolution of a figure. It is taken one window at a time."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.ground_area import count_values
from rselm.map_files.class_raster import ClassRaster

Blocks = Iterable[tuple[Window, np.ndarray]]

# A map is cropped if its mapped part fits into less than this share of its grid.
CROP_BELOW = 0.5


@dataclass(frozen=True)
class Coverage:
    pixels: np.ndarray  # Of each class in the legend.
    extent: Window  # The part of the grid that is worth showing.

    @property
    def has_nodata(self) -> bool:
        return int(self.pixels.sum()) < self.extent.size


def coverage_of(raster: ClassRaster, blocks: Blocks) -> Coverage:
    """Count every pixel, since a thinned map could miss a rare class."""
    pixels, parts = np.zeros(len(raster.legend), "int64"), []
    for window, classes in blocks:
        mapped = classes != raster.legend.no_class
        if mapped.any():
            pixels += count_values(classes, len(pixels))
            parts.append(window.around_marked(mapped))
    return Coverage(pixels, _worth_showing(parts, raster.grid.window))


def value_coverage(whole: Window, blocks: Blocks) -> tuple[Coverage, tuple[float, float]]:
    """The pixels that are not NaN, counted as one class, and their lowest and highest value."""
    pixels, parts, low, high = 0, [], math.inf, -math.inf
    for window, values in blocks:
        mapped = ~np.isnan(values)
        if mapped.any():
            pixels += int(np.count_nonzero(mapped))
            low, high = min(low, float(np.nanmin(values))), max(high, float(np.nanmax(values)))
            parts.append(window.around_marked(mapped))
    return Coverage(np.array([pixels]), _worth_showing(parts, whole)), (low, high)


def thinned(blocks: Blocks, extent: Window, shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    """The extent in at most ``shape`` cells. Each has the value at its centre, so none blend."""
    rows, columns = (
        start + ((np.arange(count) + 0.5) * (stop - start) / count).astype(int)
        for (start, stop), count in zip(extent.ranges, np.minimum(shape, extent.shape), strict=True)
    )
    cells = np.empty((len(rows), len(columns)), dtype)
    for window, values in blocks:
        down = slice(*np.searchsorted(rows, window.ranges[0]))
        across = slice(*np.searchsorted(columns, window.ranges[1]))
        cells[down, across] = values[rows[down] - window.top][:, columns[across] - window.left]
    return cells


def _worth_showing(parts: list[Window], whole: Window) -> Window:
    extent = Window.holding(parts or [whole])
    return extent if extent.size < CROP_BELOW * whole.size else whole
