"""Confidence intervals and tests by patch, since the pixels of a patch are not independent."""

import math
from dataclasses import dataclass

import numpy as np

from rselm.accuracy.confusion import chance_agreement, cross_tabulate, ratio
from rselm.accuracy.distributions import beta_quantile, binomial_cdf, t_quantile
from rselm.results.parts import Interval

SIGN_FLIPS = 20_000
# A patch never counts as more than this many independent pixels.
MOST_PIXELS_PER_PATCH = 4
# If there are more patches, they are merged at random into this many groups. That is faster, and
# gives the same expected variance.
GROUPS = 2_000


@dataclass(frozen=True)
class ComparedPixels:
    """Tested pixels. Each entry stands for ``counts`` pixels of one patch and one map class."""

    mapped: np.ndarray
    reference: np.ndarray
    patches: np.ndarray
    classes: int
    counts: np.ndarray | None = None

    @property
    def matrix(self) -> np.ndarray:
        return cross_tabulate(self.mapped, self.reference, (self.classes,) * 2, self.counts)


def intervals(compared: ComparedPixels) -> tuple[Interval | None, Interval | None]:
    """95% intervals of overall accuracy and of kappa.

    The variance comes from a jackknife that leaves out one patch at a time. It gives an effective
    sample size, which is used in an exact binomial interval (Korn and Graubard). Unlike a
    bootstrap interval, this stays wide when there are few patches and all happen to be right.
    """
    names, patch = np.unique(compared.patches, return_inverse=True)
    if len(names) < 2:
        return None, None
    groups = min(len(names), GROUPS)
    group = (np.random.default_rng(0).permutation(len(names)) % groups)[patch]
    shape = (groups, compared.classes)
    mapped = cross_tabulate(group, compared.mapped, shape, compared.counts)
    reference = cross_tabulate(group, compared.reference, shape, compared.counts)
    is_right = compared.mapped == compared.reference
    right = cross_tabulate(group, is_right, (groups, 2), compared.counts)[:, 1]

    # Row 0 is the whole sample, and each later row leaves out one group.
    mapped, reference, right = (
        part.sum(axis=0) - np.concatenate([np.zeros_like(part[:1]), part])
        for part in (mapped, reference, right)
    )
    pixels = reference.sum(axis=1)
    accuracy, chance = right / pixels, chance_agreement(mapped, reference)
    kappa = ratio(accuracy - chance, 1 - chance)
    low, high = _share_interval(accuracy, int(pixels[0]), len(names))
    if np.isnan(kappa[0]):
        return (low, high), None
    # Kappa's interval is that of accuracy, stretched by the ratio of their standard errors.
    stretch = float(
        np.sqrt(ratio(np.nanvar(kappa[1:]) if groups > 2 else np.nan, accuracy[1:].var()))
    )
    if not np.isfinite(stretch) or stretch == 0:
        stretch = 1 / (1 - chance[0])
    ends = np.clip(kappa[0] + stretch * (np.array([low, high]) - accuracy[0]), -1, 1)
    return (low, high), (float(ends[0]), float(ends[1]))


def _share_interval(estimates: np.ndarray, pixels: int, patches: int) -> Interval:
    share, replicates = estimates[0], estimates[1:]
    variance = (len(replicates) - 1) * replicates.var()
    effective_size = float(patches)
    if variance > 1e-24:
        effective_size = share * (1 - share) / variance
        # Patches are mostly right or wrong as a whole, so a few stray errors can suggest too small
        # a variance.
        effective_size = min(effective_size, pixels, MOST_PIXELS_PER_PATCH * patches)
        effective_size *= (t_quantile(0.975, pixels - 1) / t_quantile(0.975, patches - 1)) ** 2
    right, wrong = float(effective_size * share), float(effective_size * (1 - share))
    low = beta_quantile(0.025, right, wrong + 1) if right > 0 else 0.0
    high = beta_quantile(0.975, right + 1, wrong) if wrong > 0 else 1.0
    return low, high


def mcnemar(first_only: int, second_only: int) -> tuple[float, float, float]:
    """The corrected chi-square, its p-value, and the exact p-value, for independent samples."""
    total = first_only + second_only
    if not total:
        return 0.0, 1.0, 1.0
    statistic = max(abs(first_only - second_only) - 1, 0) ** 2 / total
    exact = min(2 * binomial_cdf(min(first_only, second_only), total, 0.5), 1.0)
    return statistic, math.erfc(math.sqrt(statistic / 2)), exact


def paired_test(
    first_right: np.ndarray, second_right: np.ndarray, patches: np.ndarray
) -> tuple[float, str]:
    """The two-sided p-value that two methods are equally accurate, and the test's name.

    For each patch, take the difference between the methods' numbers of correct pixels. If they are
    equally accurate, either sign is as likely. When all differences have the same size, this is
    McNemar's exact test.
    """
    patch = np.unique(patches, return_inverse=True)[1]
    differences = np.bincount(patch, first_right.astype(float) - second_right)
    sizes, counts = np.unique(np.abs(differences[differences != 0]), return_counts=True)
    if len(sizes) <= 1:
        *_, exact = mcnemar(int((differences > 0).sum()), int((differences < 0).sum()))
        return exact, "McNemar's exact test on patches"
    rng, totals = np.random.default_rng(0), np.zeros(SIGN_FLIPS)
    for size, count in zip(sizes, counts, strict=True):
        totals += size * (2 * rng.binomial(count, 0.5, SIGN_FLIPS) - count)
    extreme = (np.abs(totals) >= abs(differences.sum())).sum()
    return float((extreme + 1) / (SIGN_FLIPS + 1)), "sign-flip test on patches"
