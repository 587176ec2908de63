"""Samples stratified by map class: their design and their estimates (Olofsson et al. 2014)."""

import math
from collections.abc import Sequence

import numpy as np

from rselm.accuracy.confusion import defined, ratio
from rselm.results import AdjustedClass, AreaAdjusted

Z = 1.96  # The normal quantile of a 95% interval.
# With fewer errors than this in a class's row and column, the normal approximation fails.
FEW_ERRORS = 5


def sample_size(standard_error: float, expected_accuracy: float) -> int:
    """Olofsson's equation 13, with one expected user's accuracy for all classes."""
    return math.ceil(round(expected_accuracy * (1 - expected_accuracy) / standard_error**2, 6))


def allocate(pixels: np.ndarray, size: int, minimum: int, exact: bool) -> np.ndarray:
    """Points for each stratum: in proportion to its pixels, but at least ``minimum``.

    Raising rare strata to the minimum adds to the total, so the target standard error is still
    met. If ``exact``, those points are taken from the common strata instead.
    """
    floor = np.minimum(pixels, minimum)
    shares = pixels / pixels.sum()
    if not exact:
        return np.clip(np.ceil(size * shares).astype(int), floor, pixels)
    size = min(size, int(pixels.sum()))
    low, high = 0.0, float(size)
    for _ in range(60):
        middle = (low + high) / 2
        is_short = np.maximum(middle * shares, floor).sum() < size
        low, high = (middle, high) if is_short else (low, middle)
    ideal = np.clip(high * shares, floor, pixels)
    points = np.floor(ideal).astype(int)
    points[np.argsort(points - ideal, kind="stable")[: max(size - points.sum(), 0)]] += 1
    return points


def has_few_errors(matrix: np.ndarray) -> np.ndarray:
    return matrix.sum(axis=0) + matrix.sum(axis=1) - 2 * np.diag(matrix) < FEW_ERRORS


def map_shares(matrix: np.ndarray, mapped: np.ndarray, classes: Sequence[int]) -> np.ndarray:
    """Estimate the whole map's confusion matrix, in shares. The arguments are as in `adjust`."""
    weights = (mapped / mapped.sum())[:, None]
    cells = np.where(weights > 0, weights * ratio(matrix, matrix.sum(axis=1, keepdims=True)), 0)
    shares = np.zeros((matrix.shape[1],) * 2)
    np.add.at(shares, list(classes), cells)
    return shares


def adjust(
    matrix: np.ndarray,
    mapped: np.ndarray,
    hectares: float | None,
    codes: list[int],
    classes: Sequence[int] | None = None,
) -> AreaAdjusted:
    """Area-adjusted accuracies and areas, by equations 1 to 11.

    ``mapped`` is the size of each stratum, in any unit, and ``hectares`` that of the whole map. The
    estimates are undefined if a stratum has no point, and the intervals if it has only one.

    The rows of ``matrix`` are the strata. If classes were merged after the sample was drawn, each
    stratum keeps its own weight, and ``classes`` says which class it belongs to.

    The equations give a class without an observed error intervals of zero, however small the
    sample. So the area of a class with few errors also gets the variance that one more error would
    add, at a random position in the map. So does any accuracy that has no variance.
    """
    weights = (mapped / mapped.sum())[:, None]
    points = matrix.sum(axis=1, keepdims=True)
    within = np.where(weights > 0, ratio(matrix, points), 0)
    spread = np.where(weights > 0, ratio(within * (1 - within), points - 1), 0)
    cells, cell_variance = weights * within, np.square(weights) * spread

    shares, share_variance = cells.sum(axis=0), cell_variance.sum(axis=0)
    is_correct = np.eye(len(codes), dtype=bool)[slice(None) if classes is None else list(classes)]
    right, right_variance, class_weights = (
        np.where(is_correct, values, 0).sum(axis=0) for values in (cells, cell_variance, weights)
    )
    users = ratio(right, class_weights)
    users_variance = ratio(right_variance, np.square(class_weights))
    producers = ratio(right, shares)
    producers_variance = ratio(
        np.square(1 - producers) * right_variance
        + np.square(producers) * np.maximum(share_variance - right_variance, 0),
        np.square(shares),
    )

    # One error moves an estimate by the share of the map that a point of its stratum stands for.
    by_stratum = np.nan_to_num(weights * np.square(ratio(weights, points)))
    one_error = by_stratum.sum()
    inside, outside = ((by_stratum * where).sum(axis=0) for where in (is_correct, ~is_correct))
    is_few = has_few_errors(is_correct.T.astype(int) @ matrix)
    share_variance = share_variance + one_error * is_few
    users_variance = _widened(users_variance, ratio(inside, class_weights**3))
    moved = np.square(1 - producers) * inside + np.square(producers) * outside
    producers_variance = _widened(producers_variance, ratio(moved, np.square(shares)))
    overall_variance = _widened(right_variance.sum(), one_error)
    total = np.nan if hectares is None else hectares
    return AreaAdjusted(
        overall_accuracy=defined(right.sum()),
        overall_accuracy_ci95=defined(Z * np.sqrt(overall_variance).item()),
        classes=[
            AdjustedClass(
                code=code,
                area_ha=defined(total * shares[at]),
                area_ha_ci95=defined(total * Z * np.sqrt(share_variance[at])),
                share=defined(shares[at]),
                share_ci95=defined(Z * np.sqrt(share_variance[at])),
                users_accuracy=defined(users[at]),
                users_accuracy_ci95=defined(Z * np.sqrt(users_variance[at])),
                producers_accuracy=defined(producers[at]),
                producers_accuracy_ci95=defined(Z * np.sqrt(producers_variance[at])),
            )
            for at, code in enumerate(codes)
        ],
    )


def _widened(variance: np.ndarray, one_error: np.ndarray) -> np.ndarray:
    """Replace a variance of zero by that of one error, up to an interval of ± 100%."""
    return np.where(variance < 1e-24, np.minimum(one_error, 1 / Z**2), variance)
