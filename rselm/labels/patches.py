"""Read labels window by window, and find their patches: touching pixels of one class.

Patches come from pixels and not from polygons, so that they are the same in every format. The part
of a patch within one window is a piece. Pieces are joined across window edges at the end. An island
is a group of labelled pixels that touch, whatever their classes.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from rselm.accuracy.linking import lowest_linked, touching_pairs, touching_runs
from rselm.base.legend import NO_CLASS
from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.labels.labels import Labels

# Drawn labels have few runs in a window. With more than this, SciPy repays its slow import.
FEW_RUNS = 10_000


class LabelledPixels(NamedTuple):
    """The labelled pixels of one window."""

    window: Window  # The smallest window that holds them.
    rows: np.ndarray  # Rows and columns count from the corner of that window.
    columns: np.ndarray
    classes: np.ndarray
    pieces: np.ndarray  # Indexes into the result of `PatchFinder.patches` or `islands`.
    shape_numbers: np.ndarray  # `Labels.feature_id` turns these into ids.

    def pixel_ids(self, width: int) -> np.ndarray:
        """Each pixel's number in a grid of this width, counting row by row."""
        return (self.rows + self.window.top) * width + self.columns + self.window.left


class PatchFinder:
    def __init__(self, labels: Labels, finds_islands: bool = False) -> None:
        self.labels, self._finds_islands = labels, finds_islands
        self._island_links = [np.zeros((2, 0), "int64")]  # Pairs of pieces within one window.
        self._pieces = 0
        self._edge_pixels: list[np.ndarray] = []

    def walk(self, windows: Iterable[Window], rasters: Rasters) -> Iterator[LabelledPixels]:
        self.labels.start()
        for window in windows:
            burned = self.labels.read(window, rasters)
            if burned is None or not (is_labelled := burned.classes != NO_CLASS).any():
                continue
            rows, columns = np.nonzero(is_labelled)
            top, left = int(rows[0]), int(columns.min())
            inner = Window(top, left, int(rows[-1]) + 1, int(columns.max()) + 1)
            classes = burned.classes[is_labelled]
            image = burned.classes[inner.within(Window(0, 0, 0, 0))]
            pieces = self._pieces + _pieces_in(image)
            self._pieces = int(pieces.max()) + 1
            if self._finds_islands:
                self._island_links.append(_island_links(image, pieces))
            numbers = burned.shape_numbers
            features = np.full(len(rows), -1) if numbers is None else numbers[is_labelled]
            down, across = burned.window.top, burned.window.left
            tight = inner.moved(down, across)
            block = LabelledPixels(tight, rows - top, columns - left, classes, pieces, features)

            on_edge = np.isin(rows + down, (window.top, window.bottom - 1))
            on_edge |= np.isin(columns + across, (window.left, window.right - 1))
            # A spare column keeps the end of one row from touching the start of the next.
            attributes = (block.pixel_ids(self.labels.grid.width + 1), classes, pieces)
            self._edge_pixels.append(np.array([part[on_edge] for part in attributes], "int64"))
            yield block

    def patches(self) -> np.ndarray:
        """The patch of each piece. Call this after `walk` has finished."""
        pieces, classes = self._across_windows()
        return lowest_linked(pieces[:, np.equal(*classes)], self._pieces)

    def islands(self) -> np.ndarray:
        """The island of each piece. This needs ``finds_islands``."""
        return lowest_linked(
            np.hstack([self._across_windows()[0], *self._island_links]), self._pieces
        )

    def _across_windows(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of pieces that touch at the edges of windows, and their classes."""
        edges = np.hstack(self._edge_pixels) if self._edge_pixels else np.zeros((3, 0), "int64")
        pixel_ids, classes, pieces = edges[:, np.argsort(edges[0])]
        pairs = touching_pairs(pixel_ids, self.labels.grid.width + 1)
        return pieces[pairs], classes[pairs]


def _island_links(image: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """Link each piece of a window to one piece of its island."""
    islands = _pieces_in((image == NO_CLASS) * np.uint8(NO_CLASS))
    first = int(pieces.min())
    island_of, piece_of = (
        np.empty(pieces.max() + 1 - first, "int64"),
        np.empty(islands.max() + 1, "int64"),
    )
    island_of[pieces - first], piece_of[islands] = islands, pieces
    return np.array([first + np.arange(len(island_of)), piece_of[island_of]])


def _pieces_in(image: np.ndarray) -> np.ndarray:
    """Number the piece of each labelled pixel, in order of class and then of first pixel.

    A run is a stretch of one class in a row. Each is linked to those of its class that it touches
    in the next row.
    """
    is_labelled = image != NO_CLASS
    is_start = is_labelled & (np.diff(image, axis=1, prepend=np.uint8(NO_CLASS)) != 0)
    if np.count_nonzero(is_start) > FEW_RUNS:
        return _pieces_by_class(image, is_labelled)
    rows, columns = np.nonzero(is_start)
    lengths = np.diff(np.flatnonzero(is_start[is_labelled]), append=np.count_nonzero(is_labelled))
    classes, stride = image[rows, columns].astype("int64"), image.shape[1] + 1
    left = rows * stride + columns
    links = touching_runs(left, left + lengths - 1, stride)
    links = links[:, np.equal(*classes[links])]
    keys = classes * len(left) + lowest_linked(links, len(left))
    return np.repeat(np.unique(keys, return_inverse=True)[1], lengths)


def _pieces_by_class(image: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    classes = image[is_labelled]
    pieces, count = np.empty(len(classes), "int64"), 0
    for present in np.flatnonzero(np.bincount(classes)):
        numbers, more = ndimage.label(image == int(present), np.ones((3, 3)))
        pieces[classes == present] = numbers[is_labelled][classes == present] + np.int64(count - 1)
        count += more
    return pieces
