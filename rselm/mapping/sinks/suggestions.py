"""The sink that finds the places where a new label would teach the model most."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rselm.accuracy.sampling import random_keys
from rselm.gis.grid import Window
from rselm.mapping.sinks.subgrid import Subgrid
from rselm.mapping.streaming import Sink, WindowData
from rselm.model.classes import Classes

SUGGESTIONS = 100
# Suggestions lie at least this fraction of their average spacing apart, if there is room.
LEAST_SPACING = 0.3
# The candidates are a sample of this many rows and columns. One's doubt is its own margin plus the
# mean margin in a square of AREA x AREA candidates.
SIDE, AREA = 512, 5
# A class's share of the suggestions grows with this power of its mapped area.
AREA_POWER = 0.5


class Candidates(NamedTuple):
    pixel_ids: np.ndarray
    mapped: np.ndarray
    second: np.ndarray  # The class with the next highest score.
    margins: np.ndarray  # The difference between the probabilities of the two.

    def take(self, rows: np.ndarray) -> "Candidates":
        return Candidates(*(column[rows] for column in self))


class LabelSuggestions(Sink):
    def __init__(self, extent: Window, width: int, target: Classes, method: str) -> None:
        """``extent`` is the mapped part of a grid that is ``width`` pixels wide."""
        self._width, self._subgrid = width, Subgrid.over(extent, SIDE)
        # The mapped class, the next likeliest, and the margin. Invalid pixels have NaN.
        self._layers = np.full((3, *self._subgrid.shape), np.nan, "float32")
        self.extract = partial(_two_likeliest, self._subgrid, target, method)

    def add(self, window: Window, part: np.ndarray) -> None:
        self._subgrid.put(self._layers, window, part)

    def choose(self, labelled: np.ndarray, count: int = SUGGESTIONS) -> Candidates:
        """The suggestions, ranked so that the user can stop after any number of them.

        ``labelled`` has the ids of the pixels that need no label.
        """
        candidates = self._by_doubt()
        candidates = candidates.take(~np.isin(candidates.pixel_ids, labelled))
        classes, sizes = np.unique(candidates.mapped, return_counts=True)
        by_class = [np.flatnonzero(candidates.mapped == index) for index in classes]
        places = np.column_stack(np.divmod(candidates.pixel_ids, self._width))
        spacing = LEAST_SPACING * self._subgrid.step * np.sqrt(len(places) / SUGGESTIONS)
        # Each candidate's distance from the nearest suggestion, up to the spacing.
        gaps, taken, chosen = np.full(len(places), spacing), np.zeros(len(classes)), list[int]()
        for _ in range(min(count, len(places))):
            at = np.argmax(np.where(taken < sizes, sizes**AREA_POWER / (taken + 0.5), 0))
            taken[at] += 1
            # Of those that are far enough from the others, this takes the most doubtful.
            chosen.append(int(by_class[at][np.argmax(gaps[by_class[at]])]))
            np.minimum(gaps, np.hypot(*(places - places[chosen[-1]]).T), out=gaps)
        return candidates.take(np.array(chosen, "int64"))

    def _by_doubt(self) -> Candidates:
        """The most doubtful come first. A doubtful area teaches more than a lone mixed pixel."""
        valid, (top, left, *_) = ~np.isnan(self._layers[2]), self._subgrid.extent
        sums = ndimage.uniform_filter(
            np.array([np.nan_to_num(self._layers[2]), valid]), (0, AREA, AREA)
        )
        rows, columns = np.multiply(np.nonzero(valid), self._subgrid.step)
        mapped, second, margins = self._layers[:, valid]
        pixel_ids = (rows + top) * self._width + columns + left
        order = np.lexsort((random_keys(pixel_ids, 0), margins + np.divide(*sums[:, valid])))
        return Candidates(pixel_ids, mapped.astype(int), second.astype(int), margins).take(order)


def _two_likeliest(subgrid: Subgrid, target: Classes, method: str, data: WindowData) -> np.ndarray:
    pick = partial(subgrid.pick, window=data.window)
    probabilities = target.probabilities(method, data.sampled_scores(pick), axis=0)
    second, mapped = order = np.argsort(probabilities, axis=0)[-2:]
    margins = np.diff(np.take_along_axis(probabilities, order, axis=0), axis=0)[0]
    return np.where(pick(data.valid), [mapped, second, margins], np.nan).astype("float32")
