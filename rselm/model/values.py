"""The target of regress: measured quantities, with one output of the predictor each."""

import math
from dataclasses import dataclass

import numpy as np

from rselm.accuracy.errors import Bounds
from rselm.model.target import Target
from rselm.results import Regression

# A map's values are rounded to at least this many steps for each standard deviation of the plots.
# Finer steps are noise, and would not compress.
STEPS = 256


@dataclass(frozen=True)
class Quantity:
    """A network's output is the value less ``centre``, divided by ``spread``."""

    name: str
    centre: float
    spread: float
    limits: tuple[float | None, float | None]
    ramp: tuple[float, float]
    bounds: Bounds
    has_skill: bool = True

    def values(self, scores: np.ndarray) -> np.ndarray:
        return self._as_stored(scores * np.float32(self.spread) + np.float32(self.centre))

    def interval(self, values: np.ndarray) -> np.ndarray:
        """The lower and the upper bound, as two layers."""
        return self._as_stored(np.array(self.bounds.around(values), "float32"))

    def _as_stored(self, values: np.ndarray) -> np.ndarray:
        """Round and limit float32 values in place. A step is a power of two, which is exact."""
        step = np.float32(2.0 ** math.floor(math.log2(self.spread / STEPS)))
        values /= step
        np.rint(values, out=values)
        values *= step
        low, high = self.limits
        return values.clip(_inside(low, np.inf), _inside(high, -np.inf), out=values)


def limited(values: np.ndarray, limits: tuple[float | None, float | None]) -> np.ndarray:
    low, high = limits
    return values.clip(-np.inf if low is None else low, np.inf if high is None else high)


def _inside(limit: float | None, inwards: float) -> np.float32:
    """The nearest float32 that does not lie past a limit."""
    if limit is None:
        return np.float32(-inwards)
    near = np.float32(limit)
    is_past = float(near) < limit if inwards > 0 else float(near) > limit
    return np.nextafter(near, np.float32(inwards)) if is_past else near


@dataclass(frozen=True)
class Values(Target):
    quantities: tuple[Quantity, ...]

    result_type = Regression

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.quantities]

    @property
    def outputs(self) -> int:
        return len(self.quantities)

    def limited(self, scores: np.ndarray) -> np.ndarray:
        for quantity, layer in zip(self.quantities, scores, strict=True):
            layer[:] = (quantity.values(layer) - quantity.centre) / quantity.spread
        return scores

    def decode(self, scores: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """A layer for each quantity, in its own units and with NaN at invalid pixels."""
        for quantity, layer in zip(self.quantities, scores, strict=True):
            layer[:] = quantity.values(layer)
            layer[~valid] = np.nan
        return scores
