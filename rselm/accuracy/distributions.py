"""The beta, binomial and t distributions.

SciPy has them too, but importing it would add a twentieth to the time of a full scene.
"""

import math
from itertools import count

_TOLERANCE, _TINY = 1e-14, 1e-300


def beta_cdf(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22)."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x <= (a + 1) / (a + b + 2):  # The fraction converges quickly only below the mean.
        return _beta_density(x, a, b) * x * (1 - x) / a / _fraction(x, a, b)
    return 1 - _beta_density(x, a, b) * x * (1 - x) / b / _fraction(1 - x, b, a)


def beta_quantile(share: float, a: float, b: float) -> float:
    """The inverse of ``beta_cdf``, by Newton's method. A step that overshoots is a bisection."""
    low, high, x = 0.0, 1.0, a / (a + b)
    while low < x < high:
        excess, slope = beta_cdf(x, a, b) - share, _beta_density(x, a, b)
        low, high = (low, x) if excess > 0 else (x, high)
        step = excess / slope if slope else math.inf
        if abs(step) <= 1e-10 * min(x, 1 - x):
            return x - step
        x = x - step if low < x - step < high else (low + high) / 2
    return x


def binomial_cdf(successes: int, trials: int, chance: float) -> float:
    return beta_cdf(1 - chance, trials - successes, successes + 1) if successes < trials else 1.0


def t_quantile(share: float, freedom: float) -> float:
    """Student's t, for a share above a half. t² / (freedom + t²) has a beta distribution."""
    x = beta_quantile(2 * share - 1, 0.5, freedom / 2)
    return math.sqrt(freedom * x / (1 - x))


def _beta_density(x: float, a: float, b: float) -> float:
    scale = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    return math.exp(min(scale + (a - 1) * math.log(x) + (b - 1) * math.log1p(-x), 700))


def _fraction(x: float, a: float, b: float) -> float:
    """1 + d1 / (1 + d2 / (1 + ...)), by Lentz's method."""
    value, upper, lower = 1.0, 1.0, math.inf
    for n in count(1):
        m = n // 2
        term = (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) * x / ((a + n - 1) * (a + n))
        upper, lower = 1 + term / upper or _TINY, 1 + term / lower or _TINY
        value *= upper / lower
        if n % 2 and not abs(upper / lower - 1) > _TOLERANCE:  # This also ends on NaN.
            break
    return value
