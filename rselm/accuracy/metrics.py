"""Compute the accuracy metrics of one method, as result records."""

import numpy as np

from rselm.accuracy import confusion
from rselm.accuracy.confusion import defined
from rselm.accuracy.uncertainty import ComparedPixels, intervals
from rselm.results import MethodResult, Reliability

RELIABILITY_BINS = 10


def measure(name: str, compared: ComparedPixels) -> MethodResult:
    matrix = compared.matrix
    accuracy_interval, kappa_interval = intervals(compared)
    quantity, allocation = confusion.disagreement(matrix)
    return MethodResult(
        name=name,
        confusion=matrix.tolist(),
        overall_accuracy=defined(confusion.overall_accuracy(matrix)),
        overall_accuracy_interval=accuracy_interval,
        kappa=defined(confusion.kappa(matrix)),
        kappa_standard_error=defined(confusion.kappa_variance(matrix) ** 0.5),
        kappa_interval=kappa_interval,
        mean_class_accuracy=defined(confusion.mean_class_accuracy(matrix)),
        quantity_disagreement=defined(quantity),
        allocation_disagreement=defined(allocation),
        users_accuracy=[*map(defined, confusion.users_accuracy(matrix))],
        producers_accuracy=[*map(defined, confusion.producers_accuracy(matrix))],
        f1=[*map(defined, confusion.f1(matrix))],
    )


def reliability(confidence: np.ndarray, is_right: np.ndarray) -> Reliability | None:
    """Accuracy within equal-width bins of confidence; empty bins are left out."""
    if not len(confidence):
        return None
    bins = np.minimum((confidence * RELIABILITY_BINS).astype(int), RELIABILITY_BINS - 1)
    pixels = np.bincount(bins)
    used = pixels > 0
    claimed, right = np.bincount(bins, confidence)[used], np.bincount(bins, is_right)[used]
    return Reliability(
        confidence=(claimed / pixels[used]).tolist(),
        accuracy=(right / pixels[used]).tolist(),
        pixels=pixels[used].tolist(),
        expected_calibration_error=float(np.abs(claimed - right).sum() / len(confidence)),
    )
