"""The target is what a model predicts: classes, or the values of measured fields."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from rselm.results import Regression, Result


class Target(ABC):
    """A subclass is a dataclass with a row in ``KINDS``, so that a model file can hold it."""

    result_type: ClassVar[type[Result | Regression]]

    @property
    @abstractmethod
    def outputs(self) -> int:
        """How many scores a predictor gives each pixel."""

    @property
    def needs_scores(self) -> bool:
        """False if a pixel's highest output is all that the map needs, which is faster."""
        return True

    def adjusted(self, method: str, scores: np.ndarray) -> np.ndarray:
        """The scores of a window, with what the target knows of the scene at hand."""
        return scores

    def limited(self, scores: np.ndarray) -> np.ndarray:
        """The scores within the limits of the map. It may take their memory."""
        return scores

    @abstractmethod
    def decode(self, scores: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """The map of a window. It may take the memory of ``scores``."""
