"""The sink that counts how often each place, and each of several combined scenes, was clear."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rselm.base.messages import Remarks, listing
from rselm.gis.grid import Window
from rselm.mapping.sinks.subgrid import SMALL_SIDE, Subgrid
from rselm.mapping.streaming import Sink, WindowData
from rselm.results import SourceScene
from rselm.scenes.scene import CLOUD, OUTSIDE, VALID, Scene

# The clear observations of the sampled pixels, and each scene's clear and cloudy pixels.
_Part = tuple[np.ndarray, list[tuple[int, Any, Any]]]


class ClearCounts(Sink):
    takes_empty_windows = True

    def __init__(self, scene: Scene) -> None:
        self._sources, self._subgrid = scene.sources, Subgrid.over(scene.extent, SMALL_SIDE)
        self._counts = np.zeros((len(scene.sources), 2), "int64")
        # The number of clear observations. It is -1 where no scene has data.
        self.image = np.full(self._subgrid.shape if scene.sources else (0, 0), -1, "int16")
        self.extract = partial(_count, self._subgrid)

    def add(self, window: Window, part: _Part) -> None:
        self._subgrid.put(self.image, window, part[0])
        for source, *counts in part[1]:
            self._counts[source] += counts

    def report(self, remarks: Remarks) -> list[SourceScene]:
        """The scenes with their clear shares. Warn of those that add nothing."""
        sources = [
            replace(source, clear_share=clear / (clear + cloud) if clear + cloud else None)
            for source, (clear, cloud) in zip(self._sources, self._counts.tolist(), strict=True)
        ]
        for share, state in ((0, "are all cloud"), (None, "have no data")):
            if names := [source.name for source in sources if source.clear_share == share]:
                remarks.note(
                    f"These scenes {state} in the area, and add nothing: {listing(names, 4)}."
                )
        return sources


def _count(subgrid: Subgrid, data: WindowData) -> _Part | None:
    if not data.observed:
        return None
    is_inside, counts = data.status != OUTSIDE, []
    seen = np.zeros(data.window.shape, "int16")
    for source, window, status in data.observed:
        if (shared := window.overlap(data.window)).size:
            part, index = status[shared.within(window)], shared.within(data.window)
            clear, cloud = ((part == kind) & is_inside[index] for kind in (VALID, CLOUD))
            seen[index] += clear
            counts.append((source, np.count_nonzero(clear), np.count_nonzero(cloud)))
    seen, status = (subgrid.pick(array, data.window) for array in (seen, data.status))
    return np.where(status <= CLOUD, seen, -1), counts
