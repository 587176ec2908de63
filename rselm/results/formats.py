"""How numbers are written, in the terminal and in the HTML report alike."""

import math

from rselm.results.parts import Interval

UNDEFINED = "n/a"


def percent(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.1%}"


def pixel_share(share: float) -> str:
    """A percentage whose rounding never turns "a few" into "none", or "most" into "all"."""
    text = percent(share)
    if 0 < share < 1:
        return {"0.0%": "under 0.1%", "100.0%": "over 99.9%"}.get(text, text)
    return text


def decimal(value: float | None, digits: int = 3) -> str:
    return UNDEFINED if value is None else f"{value:.{digits}f}"


def amount(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:,.{_decimals(value)}f}"


def difference(first: float, second: float) -> str:
    """The first amount less the second, with its sign and the decimals of the larger one."""
    digits = _decimals(max(first, second))
    return f"{net:+,.{digits}f}" if (net := round(first - second, digits)) else "0"


def _decimals(value: float) -> int:
    return 0 if isinstance(value, int) or abs(value) >= 100 else 2


def plus_minus(value: float | None, margin: float | None) -> str:
    """Such as "641 ± 54". Both have the decimals that give the margin two digits."""
    if value is None or margin is None:
        return amount(value)
    scale = margin or value
    digits = min(max(1 - math.floor(math.log10(float(f"{scale:.2g}"))), 0), 4) if scale else 0
    return f"{value:,.{digits}f} ± {margin:,.{digits}f}"


def general(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def measured(value: float | None, spread: float) -> str:
    """A value with the decimals that give ``spread`` three digits, so that a column lines up."""
    if value is None:
        return UNDEFINED
    digits = min(max(2 - math.floor(math.log10(spread)), 0), 12) if spread > 0 else 3
    return f"{round(value, digits) + 0.0:,.{digits}f}"


def percent_range(interval: Interval | None) -> str:
    return UNDEFINED if interval is None else f"{100 * interval[0]:.1f} to {percent(interval[1])}"


def decimal_range(interval: Interval | None) -> str:
    return UNDEFINED if interval is None else f"{decimal(interval[0])} to {decimal(interval[1])}"
