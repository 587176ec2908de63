"""How numbers and areas are written, in the terminal and in the HTML report alike."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from rselm.results import ClassChange, Interval

# A map of fewer hectares, such as a drone's, is shown in square metres.
SMALL_MAP_HA = 10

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
    """Such as "641 ± 54", with the decimals that give the margin two digits.

    No area is below zero, so an interval that reaches past it reads as "12 (0 to 40)".
    """
    if value is None or margin is None:
        return amount(value)
    scale = margin or value
    digits = min(max(1 - math.floor(math.log10(float(f"{scale:.2g}"))), 0), 4) if scale else 0
    if margin > value:
        return f"{value:,.{digits}f} (0 to {value + margin:,.{digits}f})"
    return f"{value:,.{digits}f} ± {margin:,.{digits}f}"


def percent_estimate(value: float | None, margin: float | None) -> str:
    """Such as "85.0% ± 4.0%", or "98.0% (94.0 to 100.0%)" if that would reach past 0 or 100%."""
    if value is None or margin is None:
        return percent(value)
    if margin > min(value, 1 - value):
        return (
            f"{percent(value)} ({percent_range((max(value - margin, 0), min(value + margin, 1)))})"
        )
    return f"{percent(value)} ± {percent(margin)}"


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


class Measured(Protocol):
    @property
    def pixels(self) -> int: ...

    @property
    def area_ha(self) -> float | None: ...


@dataclass(frozen=True)
class AreaUnit:
    """The unit in which a map's areas are shown. JSON and CSV always hold hectares."""

    name: str
    per_hectare: float | None  # None if the map has no CRS, so that only pixels can be counted.

    @classmethod
    def of(cls, parts: Iterable[Measured]) -> "AreaUnit":
        """The unit for a map that consists of these parts."""
        if not (hectares := sum(part.area_ha or 0 for part in parts)):
            return cls("pixels", None)
        return cls("m²", 1e4) if hectares < SMALL_MAP_HA else cls("ha", 1.0)

    def value(self, part: Measured) -> float:
        return (part.area_ha or 0) * self.per_hectare if self.per_hectare else part.pixels

    def total(self, parts: Iterable[Measured]) -> float:
        return sum(map(self.value, parts))

    def number(self, part: Measured) -> str:
        return amount(self.value(part))

    def net(self, gain: Measured, loss: Measured) -> str:
        return difference(self.value(gain), self.value(loss))

    def uncounted(self, item: ClassChange) -> str:
        """The part of a class's difference between two maps that is neither gain nor loss."""
        after, before, gain, loss = map(self.value, (item.after, item.before, item.gain, item.loss))
        return difference(after + loss, before + gain)

    def text(self, part: Measured) -> str:
        return f"{self.number(part)} {self.name}"

    def estimate(self, hectares: float | None, margin: float | None) -> str:
        """An area and the half-width of its interval, which are both given in hectares."""
        if hectares is None or self.per_hectare is None:
            return UNDEFINED
        return plus_minus(hectares * self.per_hectare, margin and margin * self.per_hectare)
