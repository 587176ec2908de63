"""Steps change a window's scores before they become its map."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from rselm.features.box_filter import box_mean, trim


class Step(ABC):
    """A subclass is a dataclass with a row in ``KINDS``, so that a model file can hold it."""

    @property
    @abstractmethod
    def halo(self) -> int:
        """How many pixels are needed on each side. No pixel beyond may affect the result."""

    @abstractmethod
    def apply(self, scores: np.ndarray, bands: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """The new scores, without the halo. All three arguments cover the same pixels."""


@dataclass(frozen=True)
class BoxMean(Step):
    """The step of --smooth. It averages each score over the valid pixels of a square."""

    size: int

    @property
    def halo(self) -> int:
        return self.size // 2

    def apply(self, scores: np.ndarray, bands: np.ndarray, valid: np.ndarray) -> np.ndarray:
        means = np.empty(trim(scores, self.halo).shape, "float32")
        box_mean(scores, valid, self.size, means)
        return means
