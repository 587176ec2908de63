"""A map at the resolution of a figure. Both functions take the map one window at a time."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.ground_area import count_values
from rselm.maps.class_raster import ClassRaster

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
    pixels, parts, whole = np.zeros(len(raster.legend), "int64"), [], raster.grid.window
    for window, classes in blocks:
        mapped = classes != raster.legend.no_class
        if mapped.any():
            pixels += count_values(classes, len(pixels))
            rows, columns = (np.flatnonzero(mapped.any(axis)).tolist() for axis in (1, 0))
            part = Window(rows[0], columns[0], rows[-1] + 1, columns[-1] + 1)
            parts.append(part.moved(window.top, window.left))
    extent = Window.holding(parts or [whole])
    return Coverage(pixels, extent if extent.size < CROP_BELOW * whole.size else whole)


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
