"""Labels as a list of pixels, which can be sampled again after every stroke.

Reading a file of labels visits each window that has some, and takes seconds on a large scene. These
classes give `sample` the same pixels and patches in one step.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from rselm.accuracy.linking import lowest_linked, touching_runs
from rselm.base.legend import NO_CLASS, Legend
from rselm.features.features import BandFeatures
from rselm.gis.grid import Grid, Window
from rselm.gis.reading import Rasters
from rselm.labelling.pyramid import View
from rselm.labels.labels import Labels, LabelWindow
from rselm.labels.patches import LabelledPixels, PatchFinder
from rselm.model.pipeline import Pipeline
from rselm.running.run import Run
from rselm.scenes.scene import Scene
from rselm.training.classes.pixel_reader import PixelReader, Read
from rselm.training.held_out import ScenePixels, by_window


def is_among(pixel_ids: np.ndarray, sorted_ids: np.ndarray) -> np.ndarray:
    """``np.isin`` would sort all the labelled pixels again for every stroke."""
    return np.append(sorted_ids, -1)[np.searchsorted(sorted_ids, pixel_ids)] == pixel_ids


class LiveLabels(Labels):
    """``classes`` has the legend position of each of ``pixel_ids``, which can repeat."""

    def __init__(
        self, name: str, grid: Grid, legend: Legend, pixel_ids: np.ndarray, classes: np.ndarray
    ) -> None:
        super().__init__(name, grid, legend, ())
        # These come sorted within each label, which a stable sort is quick at.
        keys = np.sort(pixel_ids << 8 | classes, kind="stable")
        pixel_ids, classes = np.divmod(keys[np.diff(keys, prepend=-1) > 0], 256)
        # As in any labels, a pixel that has two classes has none.
        is_alone = (np.diff(pixel_ids, prepend=-1) > 0) & (np.diff(pixel_ids, append=1 << 62) > 0)
        self.pixel_ids, self.classes = pixel_ids[is_alone], classes[is_alone].astype("uint8")
        self.rows, self.columns = np.divmod(self.pixel_ids, grid.width)

    def read(self, window: Window, rasters: Rasters) -> LabelWindow | None:
        rows, columns, classes = self._within(View(window, 1))
        image = np.full(window.shape, NO_CLASS, "uint8")
        image[rows, columns] = classes
        return LabelWindow(window, image, None)

    def runs(self, view: View) -> np.ndarray:
        """Rows of (row, first column, length, code), for the cells of a view that have labels."""
        rows, columns, classes = self._within(view)
        stride = view.cells.shape[1] + 1
        cells, first = np.unique(rows * stride + columns, return_index=True)
        codes = np.array(self.legend.codes, "int64")[classes[first]]
        starts = np.flatnonzero(
            (np.diff(cells, prepend=-2) != 1) | (np.diff(codes, prepend=0) != 0)
        )
        lengths = np.diff(starts, append=len(cells))
        return np.column_stack([*np.divmod(cells[starts], stride), lengths, codes[starts]])

    @cached_property
    def groups(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each pixel's run of one class along its row, and the patch and the island of each run."""
        cells = self.pixel_ids + self.rows  # A spare column keeps the rows apart.
        is_first = (np.diff(cells, prepend=-2) > 1) | (np.diff(self.classes, prepend=0) != 0)
        first, last = cells[is_first], cells[np.roll(is_first, -1)]
        classes, beside = self.classes[is_first], np.flatnonzero(first[1:] == last[:-1] + 1)
        links = np.hstack([touching_runs(first, last, self.grid.width + 1), [beside, beside + 1]])
        patches = lowest_linked(links[:, np.equal(*classes[links])], len(first))
        return is_first.cumsum() - 1, patches, lowest_linked(links, len(first))

    @cached_property
    def counts(self) -> dict[int, dict[str, int]]:
        """The pixels and the separate places of each class, by its code."""
        runs, patches, _ = self.groups
        of_patches = self.classes[np.searchsorted(runs, np.unique(patches))]
        pixels, places = (
            np.bincount(it, minlength=len(self.legend)).tolist()
            for it in (self.classes, of_patches)
        )
        rows = zip(self.legend.codes, pixels, places, strict=True)
        return {code: {"pixels": pixels, "places": places} for code, pixels, places in rows}

    def _within(self, view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, column and class of the labels in a view, counted from its corner."""
        rows = self.rows // view.step - view.cells.top
        columns = self.columns // view.step - view.cells.left
        height, width = view.cells.shape
        is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        return rows[is_inside], columns[is_inside], self.classes[is_inside]


class _ListedPatches(PatchFinder):
    labels: LiveLabels

    def walk(self, windows: Iterable[Window], rasters: Rasters) -> Iterator[LabelledPixels]:
        labels, pieces = self.labels, self.labels.groups[0]
        labels.start()
        located = labels.grid.window, labels.rows, labels.columns
        yield LabelledPixels(*located, labels.classes, pieces, np.full(len(pieces), -1))

    def patches(self) -> np.ndarray:
        return self.labels.groups[1]

    def islands(self) -> np.ndarray:
        return self.labels.groups[2]


class LiveReader(PixelReader):
    """Reads each pixel's bands only once. It forgets them all when it holds ``most_pixels``."""

    def __init__(self, scene: Scene, most_pixels: int) -> None:
        super().__init__(scene, Pipeline(BandFeatures(len(scene.bands))))
        self._most = most_pixels
        self._known = self._nothing = (
            np.zeros(0, "int64"),
            np.zeros(0, "uint8"),
            np.zeros((0, len(scene.bands)), "float32"),
        )

    def finder(self, labels: Labels) -> tuple[PatchFinder, list[Window]]:
        return _ListedPatches(labels), []

    def read(self, window: Window, rows: np.ndarray, columns: np.ndarray, rasters: Rasters) -> Read:
        grid = self.scene.grid
        if window.overlap(grid.window) != window:  # The neighbours of a point can lie outside.
            return super().read(window, rows, columns, rasters)
        pixel_ids = (rows + window.top) * grid.width + columns + window.left
        statuses, bands = self._recalled(pixel_ids, rasters, map)
        return statuses, bands.__getitem__

    def statuses(self, run: Run, pixel_ids: np.ndarray) -> np.ndarray:
        """Unlike `read`, this reads the new pixels on all threads."""
        return self._recalled(pixel_ids, run.rasters, run.map)[0]

    def _recalled(self, pixel_ids: np.ndarray, rasters: Rasters, each: Any) -> list[np.ndarray]:
        known = self._known if len(self._known[0]) < self._most else self._nothing
        new, read_pixels = pixel_ids[~is_among(pixel_ids, known[0])], super().read

        def read(rows: np.ndarray) -> tuple[np.ndarray, ...]:
            down, across = np.divmod(new[rows], self.scene.grid.width)
            box = Window.around_pixels(down, across)
            statuses, bands_at = read_pixels(box, down - box.top, across - box.left, rasters)
            with np.errstate(over="ignore"):  # Only invalid pixels can overflow.
                return new[rows], statuses, bands_at(np.arange(len(rows)))

        if len(new):
            parts = each(read, by_window(ScenePixels(new, new), [self.scene]))
            ids, statuses, bands = map(np.concatenate, zip(known, *parts, strict=True))
            order = np.argsort(ids, kind="stable")
            # If two threads do this at once, the pixels of one are merely read again later.
            known = self._known = ids[order], statuses[order], bands[order]
        rows = np.searchsorted(known[0], pixel_ids)
        return [column[rows] for column in known[1:]]
