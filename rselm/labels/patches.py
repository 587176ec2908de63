"""Read labels window by window, and find their patches: touching pixels of one class.

Patches come from pixels and not from polygons, so that they are the same in every format. The part
of a patch within one window is a piece. Pieces are joined across window edges at the end.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rselm.accuracy.linking import lowest_linked
from rselm.core.legend import NO_CLASS
from rselm.gis.grid import Window
from rselm.gis.rasters import Rasters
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
            pieces = self._number_pieces(burned.classes[inner.within(Window(0, 0, 0, 0))], classes)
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
        links, stride = [], self.labels.grid.width + 1
        for step in (1, stride - 1, stride, stride + 1):
            other = np.searchsorted(pixel_ids, pixel_ids + step).clip(max=len(pixel_ids) - 1)
            touch = (
                (pixel_ids[other] == pixel_ids + step)
                & (classes[other] == classes)
                & (pieces[other] != pieces)
            )
            links.append(np.array([pieces[touch], pieces[other[touch]]]))
        return lowest_linked(np.hstack(links), self._pieces)

    def _number_pieces(self, image: np.ndarray, classes: np.ndarray) -> np.ndarray:
        pieces, found = np.empty(len(classes), "int64"), image != NO_CLASS
        for present in np.flatnonzero(np.bincount(classes)):
            numbers, count = ndimage.label(image == int(present), np.ones((3, 3)))
            own = classes == present
            pieces[own] = numbers[found][own] + np.int64(self._pieces - 1)
            self._pieces += count
        return pieces
