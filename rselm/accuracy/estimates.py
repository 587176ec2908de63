"""Estimate a map's accuracy and areas from a stratified random sample. See docs/rules.md.

These are the ratio estimators of Stehman (2014), for which the strata need not be the map's
classes. Where they are, the estimates are those of Olofsson et al. (2014).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rselm.accuracy.confusion import cross_tabulate, defined, ratio
from rselm.results import AdjustedClass

Z = 1.96  # The normal quantile of a 95% interval.
# With fewer errors than this behind an estimate, the normal approximation fails.
FEW_ERRORS = 5
# A zone needs points that are worth this many of equal weight.
LEAST_IN_ZONE = 10


class Estimate(NamedTuple):
    """Each array has a figure for each class."""

    values: np.ndarray
    variances: np.ndarray
    is_widened: np.ndarray

    @property
    def margins(self) -> np.ndarray:
        return Z * np.sqrt(self.variances)


@dataclass(frozen=True)
class StratifiedSample:
    sizes: np.ndarray  # The area of each stratum, in any unit.
    drawn: np.ndarray  # The points of each stratum, including those that lie off the map.
    # These three have an entry for each labelled point on the map.
    strata: np.ndarray
    mapped: np.ndarray
    true: np.ndarray
    classes: int
    is_own: bool  # Whether the strata are this map's classes, or parts of them.

    def within(self, points: np.ndarray) -> "StratifiedSample":
        """The same sample, for only the part of the map that holds these points."""
        strata, mapped, true = (column[points] for column in (self.strata, self.mapped, self.true))
        return replace(self, strata=strata, mapped=mapped, true=true)

    @property
    def weights(self) -> np.ndarray:
        """The area that a point of each stratum stands for. It is NaN if the stratum has none."""
        return np.where(self.sizes > 0, ratio(self.sizes, self.drawn), 0)

    @property
    def worth(self) -> float:
        """How many points of equal weight would be as precise (Kish's effective sample size)."""
        weights = self.weights[self.strata]
        return float(np.nan_to_num(ratio(weights.sum() ** 2, np.square(weights).sum())))

    def matrix(self) -> np.ndarray:
        """The whole map's confusion matrix, in shares."""
        cells = np.zeros((self.classes, self.classes))
        np.add.at(cells, (self.mapped, self.true), self.weights[self.strata])
        return ratio(cells, self.weights @ self._points)

    def shares(self) -> Estimate:
        """Each class's true share. It rests on the points alone, so every map gives the same."""
        true, points = self._count(self.true), self._points
        is_few = np.minimum(true, points - true).sum(axis=0) < FEW_ERRORS
        return self._widened(*self._ratio(true, points), self._one_error(points), is_few)

    def corrections(self) -> Estimate:
        """How much more each class's true share is than its mapped share."""
        true, mapped = self._count(self.true), self._count(self.mapped)
        errors = true + mapped - 2 * self._right
        figures = self._ratio(true - mapped, self._points, errors)
        is_few = errors.sum(axis=0) < FEW_ERRORS
        return self._widened(*figures, self._one_error(self._points), is_few)

    def overall_accuracy(self) -> Estimate:
        right = self._right.sum(axis=1, keepdims=True)
        return self._accuracy(right, self._points, self._one_error(self._points))

    def users_accuracy(self) -> Estimate:
        mapped = self._count(self.mapped)
        return self._accuracy(self._right, mapped, self._one_error(mapped))

    def producers_accuracy(self) -> Estimate:
        true, weights = self._count(self.true), self.weights
        mapped, accuracies = self._count(self.mapped), self._ratio(self._right, true)[0]
        # An error where the class is mapped lowers both terms of the ratio, and one elsewhere
        # raises the second.
        moves = np.square(1 - accuracies) * mapped + np.square(accuracies) * (self._points - mapped)
        one_error = ratio(weights**3 @ moves, np.square(weights @ true) * (weights @ self._points))
        return self._accuracy(self._right, true, one_error)

    @property
    def _points(self) -> np.ndarray:
        return np.bincount(self.strata, minlength=len(self.sizes))[:, None]

    @property
    def _right(self) -> np.ndarray:
        return self.within(self.mapped == self.true)._count(self.true[self.mapped == self.true])

    def _count(self, classes: np.ndarray) -> np.ndarray:
        """The points by stratum (rows) and class."""
        return cross_tabulate(self.strata, classes, (len(self.sizes), self.classes))

    def _accuracy(self, right: np.ndarray, tested: np.ndarray, one_error: np.ndarray) -> Estimate:
        accuracies, variances = self._ratio(right, tested)
        one_error = np.minimum(one_error, 1 / Z**2)
        return self._widened(accuracies, variances, one_error, variances < 1e-24)

    def _widened(
        self, values: np.ndarray, variances: np.ndarray, one_error: np.ndarray, is_few: np.ndarray
    ) -> Estimate:
        """Add the variance of one more error to the estimates that rest on few.

        The equations give an interval of zero if no error is seen, however small the sample. On
        another map, errors also hide in the strata whose points are sparse. So there, errors count
        by their weight.
        """
        if not self.is_own:
            is_few = variances < FEW_ERRORS * one_error
        return Estimate(values, variances + is_few * one_error, is_few)

    def _ratio(
        self, sums: np.ndarray, points: np.ndarray, squares: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean of a figure over some of the points, and the variance of that mean.

        By stratum (rows), ``points`` counts those points, ``sums`` adds up their figures, and
        ``squares`` the squares of their figures, unless each is 0 or 1.
        """
        weights, drawn = self.weights, self.drawn[:, None]
        total = weights @ points
        means = ratio(weights @ sums, total)
        squares = sums if squares is None else squares
        residuals, squared = sums - means * points, squares - 2 * means * sums + means**2 * points
        spread = ratio(np.maximum(drawn * squared - residuals**2, 0), drawn - 1)
        variances = weights**2 @ np.where(self.sizes[:, None] > 0, spread, 0)
        return means, ratio(variances, total**2)

    def _one_error(self, points: np.ndarray) -> np.ndarray:
        """The variance that one more error would add, at a random place among these points."""
        return ratio(self.weights**3 @ points, (self.weights @ points) ** 3)


def adjusted_classes(
    sample: StratifiedSample, shares: Estimate, hectares: float | None, codes: list[int]
) -> list[AdjustedClass]:
    """The estimates of each class, for ground of these hectares."""
    total = np.nan if hectares is None else hectares
    users, producers = sample.users_accuracy(), sample.producers_accuracy()
    figures = [total * shares.values, total * shares.margins, shares.values, shares.margins]
    figures += [users.values, users.margins, producers.values, producers.margins]
    rows = zip(codes, *figures, strict=True)
    return [AdjustedClass(code, *map(defined, row)) for code, *row in rows]


def zone_shares(sample: StratifiedSample, mapped: np.ndarray) -> Estimate:
    """The true shares in a zone, whose classes have these ``mapped`` areas.

    A zone has few points. They say much more about the map's errors there than about its cover, so
    they correct the mapped shares (the difference estimator).
    """
    corrections = sample.corrections()
    shares = np.maximum(ratio(mapped, mapped.sum()) + corrections.values, 0)
    return corrections._replace(values=shares / shares.sum())
