"""The learnt layer of --best: how to mix several networks' scores, judged on held-out patches."""

from dataclasses import dataclass

import numpy as np

from rselm.accuracy.sampling import balancing_weights
from rselm.learners.calibration import DEFAULT_SHARPNESS, probabilities

# The usual shares count as much as this many patches, so a few patches cannot overturn them.
PRIOR_PATCHES = 40
# A network with a smaller share is left out, which saves its time in mapping.
LEAST_SHARE = 0.05
# The margin of a class that the mix always gets right. Scores run from -1 to 1.
FULL_MARGIN = 0.35
# Fewer passes of smoothing are taken if they are better by this many standard errors.
STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Mixing:
    """The networks' scores are weighted by ``shares``, added, and smoothed in ``passes`` passes.

    A class keeps the first network's unsmoothed score, less its margin, where that is higher. So a
    road or a pond that is clear in its own bands is not smoothed away.
    """

    shares: np.ndarray
    passes: int
    margins: np.ndarray

    def with_pixel_scores(self, mixed: np.ndarray, first: np.ndarray) -> np.ndarray:
        """Both have a layer for each class first."""
        margins = self.margins.astype(first.dtype).reshape(-1, *[1] * (first.ndim - 1))
        scores = first - margins
        return np.maximum(mixed, scores, out=scores)


def learn_mixing(
    scores: np.ndarray, classes: np.ndarray, patches: np.ndarray, usual_shares: np.ndarray
) -> Mixing:
    """``scores`` are held out, as passes (from 0) x networks x classes x rows."""
    most_passes, count = len(scores) - 1, scores.shape[2]
    if not len(classes):  # No class has a second patch, so nothing could be held out.
        return Mixing(usual_shares, most_passes, np.full(count, FULL_MARGIN))
    _, patch, sizes = np.unique(patches, return_inverse=True, return_counts=True)
    # Each class counts equally, and so does each of its patches.
    weights = balancing_weights(classes, 1 / sizes[patch]) / len(classes)
    first, class_weights = scores[0, 0], np.bincount(classes, weights, count)

    def candidate(passes: int) -> tuple[Mixing, np.ndarray]:
        shares = _shares(scores[passes], classes, weights, usual_shares, len(sizes))
        mixed = np.tensordot(shares, scores[passes], 1)
        # The more of a class the mix misses, the more that class relies on its own pixels.
        hits = np.bincount(classes, weights * (mixed.argmax(axis=0) == classes), count)
        margins = np.full(count, 2.0)  # No score passes this. It is for the untested classes.
        np.divide(FULL_MARGIN * hits, class_weights, out=margins, where=class_weights > 0)
        mixing = Mixing(shares, passes, margins)
        return mixing, mixing.with_pixel_scores(mixed, first).argmax(axis=0) == classes

    alone = Mixing(np.eye(len(usual_shares))[0], 0, np.zeros(count))
    (chosen, is_right), *simpler = map(candidate, range(most_passes, -1, -1))
    for other, other_is_right in (*simpler, (alone, first.argmax(axis=0) == classes)):
        gains = np.bincount(patch, weights * other_is_right - weights * is_right)
        if gains.sum() > STANDARD_ERRORS * np.linalg.norm(gains):
            chosen, is_right = other, other_is_right
    return chosen


def _shares(
    scores: np.ndarray, classes: np.ndarray, weights: np.ndarray, usual: np.ndarray, patches: int
) -> np.ndarray:
    """Minimise the Brier score of a softmax of the mix, plus the distance from the usual shares."""
    from scipy.optimize import minimize  # It is slow to import, and a default run never needs it.

    scores, pull = scores.astype(float), PRIOR_PATCHES / patches
    targets = classes == np.arange(scores.shape[1])[:, None]

    def loss_and_slope(factors: np.ndarray) -> tuple[float, np.ndarray]:
        chances = probabilities(np.tensordot(factors, scores, 1), 1.0, axis=0)
        errors, total = chances - targets, factors.sum() + 1e-9
        slopes = 2 * weights * chances * (errors - (errors * chances).sum(axis=0))
        gap = factors / total - usual
        return (
            np.square(errors).sum(axis=0) @ weights + pull * gap @ gap,
            np.tensordot(scores, slopes, 2) + 2 * pull * (gap - gap @ factors / total) / total,
        )

    start, bounds = usual * DEFAULT_SHARPNESS, [(0, 30)] * len(usual)
    factors = minimize(loss_and_slope, start, jac=True, bounds=bounds).x
    factors[factors < LEAST_SHARE * factors.sum()] = 0
    # Factors near zero mean that no network does better than chance, which says nothing of shares.
    return factors / factors.sum() if factors.sum() > 0.01 else usual
