"""Sinks that collect the report's pictures, so that they cost no second read."""

from functools import partial

import numpy as np

from rselm.core.bands import Band, share_a_stretch
from rselm.core.legend import NO_CLASS
from rselm.gis.grid import Window
from rselm.mapping.sinks.subgrid import PICTURE_SIDE, Subgrid
from rselm.mapping.streaming import Sink, WindowData


class MapPicture(Sink):
    def __init__(self, extent: Window, method: str) -> None:
        self._subgrid = Subgrid.over(extent, PICTURE_SIDE)
        self.image = np.full(self._subgrid.shape, NO_CLASS, "uint8")
        self.extract = partial(_pick_classes, self._subgrid, method)

    def add(self, window: Window, part: np.ndarray) -> None:
        self._subgrid.put(self.image, window, part)


class ScenePicture(Sink):
    def __init__(self, extent: Window, bands: list[Band]) -> None:
        self._subgrid, self.shown_bands = Subgrid.over(extent, PICTURE_SIDE), colour_bands(bands)
        self.image = np.zeros((3, *self._subgrid.shape), "float32")
        self.extract = partial(_pick_bands, self._subgrid, self.shown_bands)

    def add(self, window: Window, part: np.ndarray) -> None:
        with np.errstate(over="ignore"):  # Only invalid pixels can overflow.
            self._subgrid.put(self.image, window, part)


class ColourStretch(Sink):
    """Finds the values to show as black and as white."""

    def __init__(self, extent: Window, bands: list[Band]) -> None:
        self._shown = colour_bands(bands)
        self._bands, self._parts = [bands[at] for at in self._shown], list[np.ndarray]()
        self.extract = partial(_pick_valid, Subgrid.over(extent, PICTURE_SIDE), self._shown)

    def add(self, window: Window, part: np.ndarray) -> None:
        self._parts.append(part)

    def ranges(self) -> list[tuple[int, float, float]]:
        """For red, green and blue, the band's number and its range in its own units."""
        values = np.hstack(self._parts).astype(float)
        ends = np.percentile(values, [2, 98], axis=1).T if values.size else np.array([[0, 1.0]] * 3)
        ends = np.array(
            [e * (b.gain or 1) + b.offset for e, b in zip(ends, self._bands, strict=True)]
        )
        if share_a_stretch(self._bands):
            ends[:] = ends.min(), ends.max()
        return [
            (at + 1, low, high) for at, (low, high) in zip(self._shown, ends.tolist(), strict=True)
        ]


def colour_bands(bands: list[Band]) -> list[int]:
    """The bands to show as red, green and blue: by role, or else in the order usual in stacks."""
    roles = [band.role for band in bands]
    if {"red", "green", "blue"} <= set(roles):
        return [roles.index(role) for role in ("red", "green", "blue")]
    if len(bands) <= 3:
        return [min(at, len(bands) - 1) for at in range(3)]
    return [2, 1, 0] if len(bands) <= 20 else [len(bands) * part // 16 for part in (4, 2, 1)]


def _pick_classes(subgrid: Subgrid, method: str, data: WindowData) -> np.ndarray:
    return subgrid.pick(data.classes[method], data.window)


def _pick_bands(subgrid: Subgrid, bands: list[int], data: WindowData) -> np.ndarray:
    return subgrid.pick(data.values, data.window)[bands]


def _pick_valid(subgrid: Subgrid, bands: list[int], data: WindowData) -> np.ndarray:
    return _pick_bands(subgrid, bands, data)[:, subgrid.pick(data.valid, data.window)]
