"""The sink that adds up the area of each class."""

from functools import partial

import numpy as np

from rselm.accuracy.confusion import defined
from rselm.base.legend import Legend, Reclassed
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.mapping.streaming import Sink, WindowData
from rselm.results import MappedArea


class ClassAreas(Sink):
    def __init__(self, ground: GroundArea, legend: Legend, method: str) -> None:
        self._legend, self._has_hectares = legend, ground.is_known
        self.pixels, self.hectares = np.zeros(len(legend), "int64"), np.zeros(len(legend))
        self.extract = partial(_measure, ground, len(legend), method)

    def add(self, window: Window, part: np.ndarray) -> None:
        self.pixels += part[0].astype("int64")
        self.hectares += part[1]

    @property
    def sizes(self) -> np.ndarray:
        """The hectares of each class, or its pixels if the map has no CRS."""
        return self.hectares if self._has_hectares else self.pixels.astype(float)

    def areas(self, merged: Reclassed | None = None) -> list[MappedArea]:
        """The areas of the classes, or of those that they were merged into."""
        legend, positions = merged or Reclassed.unchanged(self._legend)
        sums = (np.bincount(positions, each, len(legend)) for each in (self.pixels, self.hectares))
        return [
            MappedArea(code, int(pixels), defined(hectares) if self._has_hectares else None)
            for code, pixels, hectares in zip(legend.codes, *sums, strict=True)
        ]


def _measure(ground: GroundArea, classes: int, method: str, data: WindowData) -> np.ndarray:
    return ground.tally(data.maps[method], data.window, classes)
