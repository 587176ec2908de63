"""Read labels window by window, and find their patches: touching pixels of one class.

Patches come from pixels and not from polygons, so that they are the same in every format. The part
of a patch within one window is a piece. Pieces are joined across window edges at the end.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rselm.accuracy.linking import lowest_linked, touching_pairs
from rselm.core.legend import NO_CLASS
from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.labels.interface import Labels


class LabelledPixels(NamedTuple):
    """The labelled pixels of one window."""

    window: Window  # The smallest window that holds them.
    rows: np.ndarray  # Rows and columns count from the corner of that window.
    columns: np.ndarray
    classes: np.ndarray
    pieces: np.ndarray  # Indexes into the result of `PatchFinder.patches`.
    feature_numbers: np.ndarray  # `Labels.feature_id` turns these into ids.

    def pixel_ids(self, width: int) -> np.ndarray:
        """Each pixel's number in a grid of this width, counting row by row."""
        return (self.rows + self.window.top) * width + self.columns + self.window.left


class PatchFinder:
    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self._pieces = 0
        self._edge_pixels: list[np.ndarray] = []

    def walk(self, windows: Iterable[Window], rasters: Rasters) -> Iterator[LabelledPixels]:
        for window in windows:
            burned = self.labels.read(window, rasters)
            if burned is None or not (found := burned.classes != NO_CLASS).any():
                continue
            rows, columns = np.nonzero(found)
            top, left = int(rows[0]), int(columns.min())
            inner = Window(top, left, int(rows[-1]) + 1, int(columns.max()) + 1)
            classes = burned.classes[found]
            pieces = self._pieces + _pieces_in(burned.classes[inner.within(Window(0, 0, 0, 0))])
            self._pieces = int(pieces.max()) + 1
            features = (
                np.full(len(rows), -1)
                if burned.feature_numbers is None
                else burned.feature_numbers[found]
            )
            down, across = burned.window.top, burned.window.left
            tight = Window(top + down, left + across, inner.bottom + down, inner.right + across)
            block = LabelledPixels(tight, rows - top, columns - left, classes, pieces, features)

            on_edge = np.isin(rows + down, (window.top, window.bottom - 1))
            on_edge |= np.isin(columns + across, (window.left, window.right - 1))
            # A spare column keeps the end of one row from touching the start of the next.
            attributes = (block.pixel_ids(self.labels.grid.width + 1), classes, pieces)
            self._edge_pixels.append(np.array([part[on_edge] for part in attributes], "int64"))
            yield block

    def patches(self) -> np.ndarray:
        """The patch of each piece. Call this after `walk` has finished."""
        edges = np.hstack(self._edge_pixels) if self._edge_pixels else np.zeros((3, 0), "int64")
        pixel_ids, classes, pieces = edges[:, np.argsort(edges[0])]
        pairs = touching_pairs(pixel_ids, self.labels.grid.width + 1)
        return lowest_linked(pieces[pairs[:, np.equal(*classes[pairs])]], self._pieces)


def _pieces_in(image: np.ndarray) -> np.ndarray:
    """Number the piece of each labelled pixel, in order of class and then of first pixel."""
    from scipy import ndimage  # SciPy is slow to import.

    is_labelled = image != NO_CLASS
    classes = image[is_labelled]
    pieces, count = np.empty(len(classes), "int64"), 0
    for position in np.flatnonzero(np.bincount(classes)).tolist():
        numbers, added = ndimage.label(image == position, np.ones((3, 3)))
        in_class = classes == position
        pieces[in_class] = numbers[is_labelled][in_class] + np.int64(count - 1)
        count += added
    return pieces
