"""Sinks that collect the report's pictures, so that they cost no second read."""

from functools import partial
from typing import Any

import numpy as np

from rselm.base.bands import share_a_stretch
from rselm.base.legend import NO_CLASS
from rselm.gis.grid import Window
from rselm.mapping.sinks.subgrid import CONFIDENCE_SIDE, PICTURE_SIDE, SMALL_SIDE, Subgrid
from rselm.mapping.streaming import Sink, WindowData
from rselm.model.classes import Classes
from rselm.report.colours import ColourBands, ground_level
from rselm.scenes.scene import Scene

# A linear stretch ends at this multiple of the ground's brightness, however bright the clouds are.
BRIGHTEST_GROUND = 5
_NO_CLASS = np.uint8(NO_CLASS)


class MapPicture(Sink):
    def __init__(
        self,
        extent: Window,
        method: str,
        no_class: np.unsignedinteger[Any] = _NO_CLASS,
        side: int = PICTURE_SIDE,
    ) -> None:
        self._subgrid = Subgrid.over(extent, side)
        self.image = np.full(self._subgrid.shape, no_class, no_class.dtype)
        self.extract = partial(_pick_classes, self._subgrid, method)

    def add(self, window: Window, part: np.ndarray) -> None:
        self._subgrid.put(self.image, window, part)


class ScenePicture(Sink):
    def __init__(self, scene: Scene, colours: ColourBands) -> None:
        self._subgrid = Subgrid.over(scene.extent, PICTURE_SIDE)
        dtype = scene.dtype if scene.dtype.itemsize < 4 else "float32"
        self.image = np.zeros((3, *self._subgrid.shape), dtype)
        self.extract = partial(_pick_colours, self._subgrid, colours)

    def add(self, window: Window, part: np.ndarray) -> None:
        with np.errstate(over="ignore"):  # Only invalid pixels can overflow.
            self._subgrid.put(self.image, window, part)


class ConfidencePicture(Sink):
    """The probability of the first method's class, in whole percent."""

    def __init__(self, extent: Window, target: Classes, method: str) -> None:
        self._subgrid = Subgrid.over(extent, CONFIDENCE_SIDE)
        self.image = np.full(self._subgrid.shape, NO_CLASS, "uint8")
        self.extract = partial(_pick_confidence, self._subgrid, target, method)

    def add(self, window: Window, part: np.ndarray) -> None:
        self._subgrid.put(self.image, window, part)


class ColourStretch(Sink):
    """Finds the values to show as black and as white."""

    def __init__(self, extent: Window, colours: ColourBands) -> None:
        self._colours, self._parts = colours, list[np.ndarray]()
        self.extract = partial(_pick_valid, Subgrid.over(extent, SMALL_SIDE), colours.positions)

    def add(self, window: Window, part: np.ndarray) -> None:
        self._parts.append(part)

    def ranges(self) -> list[tuple[int, float, float]]:
        """For red, green and blue, the band's number and its range in its own units."""
        values, bands = np.hstack(self._parts).astype(float), self._colours.bands
        ends = np.percentile(values, [2, 98], axis=1).T if values.size else np.array([[0, 1.0]] * 3)
        low, span = ends[:, 0], ends[:, 1] - ends[:, 0]
        if span.all() and 0 < (top := BRIGHTEST_GROUND * ground_level(values, low, span)) < 1:
            ends[:, 1] = low + top * span
        ends = np.array([e * (b.gain or 1) + b.offset for e, b in zip(ends, bands, strict=True)])
        if share_a_stretch(bands):
            ends[:] = ends.min(), ends.max()
        numbered = zip(self._colours.positions, ends.tolist(), strict=True)
        return [(at + 1, low, high) for at, (low, high) in numbered]


def _pick_classes(subgrid: Subgrid, method: str, data: WindowData) -> np.ndarray:
    return subgrid.pick(data.maps[method], data.window)


def _pick_bands(subgrid: Subgrid, bands: list[int], data: WindowData) -> np.ndarray:
    return subgrid.pick(data.values, data.window)[bands]


def _pick_colours(subgrid: Subgrid, colours: ColourBands, data: WindowData) -> np.ndarray:
    return colours.shown(subgrid.pick(data.values, data.window))


def _pick_valid(subgrid: Subgrid, bands: list[int], data: WindowData) -> np.ndarray:
    return _pick_bands(subgrid, bands, data)[:, subgrid.pick(data.valid, data.window)]


def _pick_confidence(
    subgrid: Subgrid, target: Classes, method: str, data: WindowData
) -> np.ndarray:
    pick = partial(subgrid.pick, window=data.window)
    scores = data.sampled_scores(pick)
    highest = target.confidence(scores, target.probabilities(method, scores, axis=0), axis=0)
    return np.where(pick(data.valid), 100 * highest, NO_CLASS).astype("uint8")
