"""The target of classify: how classes are encoded for a learner, decoded, and measured."""

from dataclasses import dataclass, field, replace

import numpy as np

from rselm.accuracy.metrics import measure, reliability
from rselm.accuracy.uncertainty import ComparedPixels
from rselm.base.legend import Legend
from rselm.learners.calibration import fit_sharpness, probabilities
from rselm.learners.learner import highest
from rselm.model.target import Target
from rselm.results import MethodResult, Result


@dataclass(frozen=True)
class Classes(Target):
    """A predictor has one output for each class of the legend, and the highest score wins."""

    legend: Legend
    labelled_pixels: list[int]  # Of each class.
    sharpness: dict[str, float]  # By method. See calibration.py.
    priors: str = "equal"  # The value of --priors.
    # By method, what the priors add to the score of each class. They are found anew in each scene.
    offsets: dict[str, np.ndarray] = field(default_factory=dict)
    shares: list[float] | None = None  # How much of the training scene is mapped as each class.

    result_type = Result

    @property
    def outputs(self) -> int:
        return len(self.legend)

    @property
    def needs_scores(self) -> bool:
        return bool(self.offsets)

    def adjusted(self, method: str, scores: np.ndarray) -> np.ndarray:
        offsets = self.offsets.get(method)
        return scores if offsets is None else scores + offsets.astype("float32")[:, None, None]

    def decode(self, scores: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """Each pixel's position in the legend, or NO_CLASS."""
        return highest(scores, valid)

    def calibrated(
        self, method: str, scores: np.ndarray, classes: np.ndarray, patches: int
    ) -> "Classes":
        """A copy whose probabilities for this method fit its held-out scores (rows x classes)."""
        sharpness = fit_sharpness(scores, classes, np.ones(len(classes)), patches)
        return replace(self, sharpness=self.sharpness | {method: sharpness})

    def probabilities(self, method: str, scores: np.ndarray, axis: int) -> np.ndarray:
        return probabilities(scores, self.sharpness[method], axis)

    def confidence(self, scores: np.ndarray, probabilities: np.ndarray, axis: int) -> np.ndarray:
        """The probability of the class that is mapped."""
        return probabilities.max(axis=axis)

    def measure(
        self, method: str, scores: np.ndarray, classes: np.ndarray, patches: np.ndarray, count: int
    ) -> MethodResult:
        """The accuracy of held-out scores. ``count`` includes classes that only the test has."""
        winners = scores.argmax(axis=1)
        confidence = self.confidence(scores, self.probabilities(method, scores, axis=1), axis=1)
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
