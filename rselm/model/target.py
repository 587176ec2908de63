"""The target: what a model predicts, how it is encoded for a learner, and how it is measured."""

from dataclasses import dataclass, field, replace

import numpy as np

from rselm.accuracy.metrics import measure, reliability
from rselm.accuracy.sampling import balancing_weights
from rselm.accuracy.uncertainty import ComparedPixels
from rselm.core.legend import Legend
from rselm.core.results import MethodResult
from rselm.learners.calibration import fit_sharpness, probabilities
from rselm.learners.interface import class_targets


@dataclass(frozen=True)
class Classes:
    """A predictor has one output for each class of the legend, and the highest score wins."""

    legend: Legend
    sharpness: dict[str, float] = field(default_factory=dict)  # By method. See calibration.py.

    def encode(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The targets and the weights of training rows. Every class gets the same total weight."""
        return class_targets(classes, len(self.legend)), balancing_weights(classes)

    def calibrated(
        self, method: str, scores: np.ndarray, classes: np.ndarray, patches: int
    ) -> "Classes":
        """A copy whose probabilities for this method fit its held-out scores (rows x classes)."""
        sharpness = fit_sharpness(scores, classes, np.ones(len(classes)), patches)
        return replace(self, sharpness=self.sharpness | {method: sharpness})

    def probabilities(self, method: str, scores: np.ndarray, axis: int) -> np.ndarray:
        return probabilities(scores, self.sharpness[method], axis)

    def measure(
        self, method: str, scores: np.ndarray, classes: np.ndarray, patches: np.ndarray, count: int
    ) -> MethodResult:
        """The accuracy of held-out scores. ``count`` includes classes that only the test has."""
        winners = scores.argmax(axis=1)
        confidence = self.probabilities(method, scores, axis=1).max(axis=1)
        return replace(
            measure_classes(method, winners, classes, patches, count),
            reliability=reliability(confidence, winners == classes),
        )


def measure_classes(
    name: str, winners: np.ndarray, classes: np.ndarray, patches: np.ndarray, count: int
) -> MethodResult:
    """The accuracy of the classes that were given to held-out pixels."""
    result = measure(name, ComparedPixels(winners, classes, patches, count))
    # Every pixel that is mapped as an untested class is an error, so its 0% would mislead.
    pairs = zip(result.users_accuracy, result.producers_accuracy, strict=True)
    users = [None if producers is None else users for users, producers in pairs]
    return replace(result, users_accuracy=users)
