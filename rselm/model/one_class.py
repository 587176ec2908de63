"""The target of labels that have only one class. See docs/methods.md."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rselm.model.classes import Classes
from rselm.results import MethodResult

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True, kw_only=True)
class OneClass(Classes):
    """Its legend has the labelled class, and then everything else."""

    # By method, how far the class's score leads the other's where its probability is one half.
    neutral: dict[str, float]
    threshold: float = DEFAULT_THRESHOLD  # The value of --threshold.

    @property
    def needs_scores(self) -> bool:
        return True

    def adjusted(self, method: str, scores: np.ndarray) -> np.ndarray:
        """The class then has the higher score wherever its probability reaches the threshold."""
        return _lowered(scores, self.neutral[method] + self._strictness(method), 0)

    def probabilities(self, method: str, scores: np.ndarray, axis: int) -> np.ndarray:
        """The threshold moves the border of the class, but changes no probability."""
        unmoved = _lowered(scores, -self._strictness(method), axis)
        return super().probabilities(method, unmoved, axis)

    def confidence(self, scores: np.ndarray, probabilities: np.ndarray, axis: int) -> np.ndarray:
        is_class = scores.take(0, axis) >= scores.take(1, axis)
        return np.where(is_class, probabilities.take(0, axis), probabilities.take(1, axis))

    def measure(
        self, method: str, scores: np.ndarray, classes: np.ndarray, patches: np.ndarray, count: int
    ) -> MethodResult:
        """Unless some tested pixels are not of the class, only the share found can be known."""
        result = super().measure(method, scores, classes, patches, count)
        if classes.any():
            return result
        unknown = super().measure(method, scores[:0], classes[:0], patches[:0], count)
        return replace(
            unknown, confusion=result.confusion, producers_accuracy=result.producers_accuracy
        )

    def _strictness(self, method: str) -> float:
        return math.log(self.threshold / (1 - self.threshold)) / self.sharpness[method]


def _lowered(scores: np.ndarray, amount: float, axis: int) -> np.ndarray:
    """A copy in which the score of the labelled class is lower by this amount."""
    lowered = scores.copy()
    np.moveaxis(lowered, axis, 0)[0] -= amount
    return lowered
