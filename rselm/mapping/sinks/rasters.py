"""Sinks that write rasters."""

from functools import partial

import numpy as np

from rselm.base.legend import NO_CLASS
from rselm.gis.grid import Window
from rselm.gis.ground_area import count_values
from rselm.map_files.writer import MapWriter, RasterWriter, SceneWriter
from rselm.mapping.streaming import Sink, WindowData
from rselm.model.classes import Classes

# Probabilities are rounded to this many steps. Finer steps are noise, and would not compress.
PROBABILITY_STEPS = 256


class MapFile(Sink):
    def __init__(self, writer: MapWriter, method: str) -> None:
        self._writer = writer
        self.extract = partial(_classes, method)

    def add(self, window: Window, part: np.ndarray) -> None:
        self._writer.write(window, part)


class UnfamiliarFile(Sink):
    def __init__(self, writer: MapWriter) -> None:
        self._writer, self.pixels = writer, np.zeros(2, "int64")  # Familiar, and unfamiliar.
        self.extract = _unfamiliar

    def add(self, window: Window, part: np.ndarray) -> None:
        self._writer.write(window, part)
        self.pixels += count_values(part, 2)


class ProbabilityFiles(Sink):
    """``writers`` has the key "confidence", the key "probabilities", or both."""

    def __init__(self, writers: dict[str, RasterWriter], target: Classes, method: str) -> None:
        self._writers = writers
        self.extract = partial(_probabilities, target, method, tuple(writers))

    def add(self, window: Window, part: dict[str, np.ndarray]) -> None:
        for key, layers in part.items():
            self._writers[key].write(window, layers)


class SceneFile(Sink):
    def __init__(self, writer: SceneWriter) -> None:
        self._writer = writer
        self.extract = partial(_with_nodata, writer.dtype, writer.nodata)

    def add(self, window: Window, part: np.ndarray) -> None:
        self._writer.write(window, part)


def _with_nodata(dtype: str, nodata: float, data: WindowData) -> np.ndarray:
    with np.errstate(over="ignore"):  # Only invalid pixels can overflow.
        values = data.values.astype(dtype)
    if values.dtype.kind != "f":  # A saturated pixel moves by one, so that it stays valid.
        values[values == nodata] = nodata - np.sign(nodata)
    values[:, ~data.valid] = nodata
    return values


def _classes(method: str, data: WindowData) -> np.ndarray:
    return data.maps[method][None]


def _unfamiliar(data: WindowData) -> np.ndarray:
    assert data.unfamiliar is not None
    return np.where(data.valid, data.unfamiliar, np.uint8(NO_CLASS))[None]


def _probabilities(
    target: Classes, method: str, keys: tuple[str, ...], data: WindowData
) -> dict[str, np.ndarray]:
    every = target.probabilities(method, data.scores, axis=0)
    layers = {
        "confidence": target.confidence(data.scores, every, axis=0)[None],
        "probabilities": every,
    }
    return {key: _rounded(layers[key], data.valid) for key in keys}


def _rounded(probabilities: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Round in place. float16 holds each step exactly, in half the memory of the file's float32."""
    probabilities *= PROBABILITY_STEPS
    np.round(probabilities, out=probabilities)
    probabilities /= PROBABILITY_STEPS
    probabilities[:, ~valid] = np.nan
    return probabilities.astype("float16")
