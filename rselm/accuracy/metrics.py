"""The accuracy metrics of one method, and the classes that it cannot tell apart."""

import numpy as np

from rselm.accuracy import confusion
from rselm.accuracy.confusion import defined, ratio
from rselm.accuracy.uncertainty import ComparedPixels, intervals
from rselm.results import MethodResult, Reliability

RELIABILITY_BINS = 10
# A pair of classes is listed if at least this share of them is mapped as each other.
CONFUSED = 0.05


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


def confused_pairs(matrix: np.ndarray) -> list[tuple[int, int, float]]:
    """Pairs of classes, worst first, with the mean share of each that is mapped as the other."""
    shares = np.nan_to_num(ratio(matrix, matrix.sum(axis=0)))
    mutual = np.triu(shares + shares.T, 1) / 2
    pairs = [(int(a), int(b), float(mutual[a, b])) for a, b in np.argwhere(mutual >= CONFUSED)]
    return sorted(pairs, key=lambda pair: -pair[2])


def jeffries_matusita(first: np.ndarray, second: np.ndarray) -> float | None:
    """The distance, from 0 to 2, between Gaussians fitted to two sets of standardised rows."""
    width = first.shape[1]
    if min(len(first), len(second)) <= 2 * width:
        return None  # There are too few rows to estimate a covariance.
    covariances = [np.atleast_2d(np.cov(rows.T)) + 1e-6 * np.eye(width) for rows in (first, second)]
    pooled, gap = (covariances[0] + covariances[1]) / 2, first.mean(axis=0) - second.mean(axis=0)
    log_dets = [np.linalg.slogdet(covariance)[1] for covariance in (pooled, *covariances)]
    bhattacharyya = gap @ np.linalg.solve(pooled, gap) / 8 + log_dets[0] / 2 - sum(log_dets[1:]) / 4
    return float(2 * (1 - np.exp(-bhattacharyya)))
