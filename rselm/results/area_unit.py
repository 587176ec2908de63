"""The unit in which a map's areas are shown. JSON and CSV always hold hectares."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from rselm.results.formats import UNDEFINED, amount, difference, plus_minus

# A map of fewer hectares, such as a drone's, is shown in square metres.
SMALL_MAP_HA = 10


class Measured(Protocol):
    @property
    def pixels(self) -> int: ...

    @property
    def area_ha(self) -> float | None: ...


@dataclass(frozen=True)
class AreaUnit:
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

    def text(self, part: Measured) -> str:
        return f"{self.number(part)} {self.name}"

    def estimate(self, hectares: float | None, margin: float | None) -> str:
        """An area and the half-width of its interval, which are both given in hectares."""
        if hectares is None or self.per_hectare is None:
            return UNDEFINED
        return plus_minus(hectares * self.per_hectare, margin and margin * self.per_hectare)
