"""The sink that writes a raster, and the functions that take each kind of raster from a window."""

from collections.abc import Callable

import numpy as np

from rselm.base.legend import NO_CLASS
from rselm.gis.grid import Window
from rselm.map_files.writer import RasterWriter
from rselm.mapping.streaming import Sink, WindowData
from rselm.model.classes import Classes

# Probabilities are rounded to this many steps. Finer steps are noise, and would not compress.
PROBABILITY_STEPS = 256


class RasterSink(Sink):
    def __init__(self, writer: RasterWriter, extract: Callable[[WindowData], np.ndarray]) -> None:
        self.writer, self.extract = writer, extract

    def add(self, window: Window, part: np.ndarray) -> None:
        self.writer.write(window, part)


def scene_bands(dtype: str, nodata: float, data: WindowData) -> np.ndarray:
    with np.errstate(over="ignore"):  # Only invalid pixels can overflow.
        values = data.values.astype(dtype)
    if values.dtype.kind != "f":  # A saturated pixel moves by one, so that it stays valid.
        values[values == nodata] = nodata - np.sign(nodata)
    values[:, ~data.valid] = nodata
    return values


def classes_of(method: str, data: WindowData) -> np.ndarray:
    return data.maps[method][None]


def unfamiliar_places(data: WindowData) -> np.ndarray:
    assert data.unfamiliar is not None
    return np.where(data.valid, data.unfamiliar, np.uint8(NO_CLASS))[None]


def probabilities_of(target: Classes, method: str, data: WindowData) -> np.ndarray:
    return _rounded(target.probabilities(method, data.scores, axis=0), data.valid)


def confidence_of(target: Classes, method: str, data: WindowData) -> np.ndarray:
    every = target.probabilities(method, data.scores, axis=0)
    return _rounded(target.confidence(data.scores, every, axis=0)[None], data.valid)


def _rounded(probabilities: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Round in place. float16 holds each step exactly, in half the memory of the file's float32."""
    probabilities *= PROBABILITY_STEPS
    np.round(probabilities, out=probabilities)
    probabilities /= PROBABILITY_STEPS
    probabilities[:, ~valid] = np.nan
    return probabilities.astype("float16")
