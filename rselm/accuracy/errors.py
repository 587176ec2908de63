"""The errors of predicted values, and the bounds that those errors give."""

from dataclasses import dataclass

import numpy as np

from rselm.accuracy.confusion import defined, ratio
from rselm.results import MethodErrors

COVERAGE = 0.9
# Errors often grow with the value, so the bounds are set in several groups of this many plots.
GROUP_PLOTS, MOST_GROUPS = 200, 8
RESAMPLES, FEWEST_BLOCKS = 1000, 5


@dataclass(frozen=True)
class Bounds:
    """The offsets from a prediction to its lower and upper bound, interpolated between knots."""

    knots: np.ndarray
    below: np.ndarray
    above: np.ndarray

    @classmethod
    def fitted(cls, predicted: np.ndarray, observed: np.ndarray) -> "Bounds":
        """Fit conformal bounds to held-out plots, for each group of similar predictions."""
        count = min(max(len(predicted) // GROUP_PLOTS, 1), MOST_GROUPS)
        # Equal predictions, as at the limits of the map, stay in one group.
        edges = np.quantile(predicted, np.arange(1, count) / count)
        groups, rows = np.searchsorted(edges, predicted), []
        for group in np.unique(groups):
            errors = (observed - predicted)[groups == group]
            tails = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
            # With this rule, a new error falls in each tail with just the stated probability.
            below, above = np.quantile(errors, tails, method="weibull")
            rows.append([np.median(predicted[groups == group]), min(below, 0), max(above, 0)])
        return cls(*np.array(rows).T)

    def around(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        below, above = (
            np.interp(predicted, self.knots, offsets) for offsets in (self.below, self.above)
        )
        return predicted + below, predicted + above


def measure_errors(
    name: str, field: str, predicted: np.ndarray, observed: np.ndarray, blocks: np.ndarray
) -> MethodErrors:
    errors = predicted - observed
    squares = np.square(errors)
    block = np.unique(blocks, return_inverse=True)[1]
    sums, sizes, interval = np.bincount(block, squares), np.bincount(block), None
    if len(sizes) >= FEWEST_BLOCKS:
        draws = np.random.default_rng(0).integers(
            len(sizes), size=(RESAMPLES, len(sizes)), dtype="int32"
        )
        spread = np.sqrt(sums[draws].sum(axis=1) / sizes[draws].sum(axis=1))
        low, high = np.quantile(spread, [0.025, 0.975]).tolist()
        interval = low, high
    return MethodErrors(
        name,
        field,
        rmse=float(np.sqrt(squares.mean())),
        rmse_interval=interval,
        mae=float(np.abs(errors).mean()),
        bias=float(errors.mean()),
        r2=defined(1 - ratio(squares.mean(), observed.var())),
    )
