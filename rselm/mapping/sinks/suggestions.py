"""The sink that finds the places where a new label would teach the model most."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.gis.grid import Window
from rselm.mapping.sinks.subgrid import CONFIDENCE_SIDE, Subgrid
from rselm.mapping.streaming import Sink, WindowData
from rselm.model.target import Classes
from rselm.scenes.scene import Scene

SUGGESTIONS = 100
# Each class's suggestions come from this share of its pixels, those with the lowest margins.
DOUBTFUL_SHARE = 0.05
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
    def __init__(self, scene: Scene, target: Classes, method: str) -> None:
        self._width, self._parts = scene.grid.width, list[Candidates]()
        subgrid = Subgrid.over(scene.extent, CONFIDENCE_SIDE)
        self.extract = partial(_candidates, subgrid, self._width, target, method)

    def add(self, window: Window, part: Candidates) -> None:
        self._parts.append(part)

    def choose(self, labelled: np.ndarray) -> Candidates:
        """The suggestions, ranked so that the user can stop after any number of them.

        ``labelled`` has the ids of the pixels that need no label.
        """
        from scipy.spatial.distance import cdist  # It is slow to import, and few runs need it.

        found = Candidates(*map(np.concatenate, zip(*self._parts, strict=True)))
        found = found.take(~np.isin(found.pixel_ids, labelled))
        found = found.take(np.lexsort((random_keys(found.pixel_ids, 0), found.margins)))
        classes, sizes = np.unique(found.mapped, return_counts=True)
        by_class = [np.flatnonzero(found.mapped == own) for own in classes]
        places = np.column_stack(np.divmod(found.pixel_ids, self._width))
        taken, chosen = np.zeros(len(classes)), list[int]()
        for _ in range(min(SUGGESTIONS, len(places))):
            at = np.argmax(np.where(taken < sizes, sizes**AREA_POWER / (taken + 0.5), 0))
            taken[at] += 1
            doubtful = by_class[at][: int(max(DOUBTFUL_SHARE * sizes[at], 2 * taken[at]))]
            gaps = cdist(places[doubtful], places[chosen]).min(axis=1, initial=np.inf)
            chosen.append(int(doubtful[np.argmax(gaps)]))  # It is the farthest from the others.
        return found.take(np.array(chosen, "int64"))


def _candidates(
    subgrid: Subgrid, width: int, target: Classes, method: str, data: WindowData
) -> Candidates:
    pick, window = partial(subgrid.pick, window=data.window), data.window
    valid = pick(data.valid)
    probabilities = target.probabilities(method, data.sampled_scores(pick)[:, valid], axis=0)
    second, mapped = order = np.argsort(probabilities, axis=0)[-2:]
    margins = np.diff(np.take_along_axis(probabilities, order, axis=0), axis=0)[0]
    rows, columns = (
        pick(own)[valid] for own in np.broadcast_arrays(*np.indices(window.shape, sparse=True))
    )
    return Candidates((rows + window.top) * width + columns + window.left, mapped, second, margins)
