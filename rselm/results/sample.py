"""The result of ``points``."""

from dataclasses import dataclass

from rselm.base.messages import counted
from rselm.results.formats import amount, percent
from rselm.results.record import Part, Record, Table


@dataclass(frozen=True)
class Stratum:
    """One class of the map: its pixels, and how many points were drawn from them."""

    code: int
    name: str
    pixels: int
    points: int


@dataclass(frozen=True, repr=False)
class Sample(Record):
    """A stratified random sample of a map."""

    strata: list[Stratum]
    expected_standard_error: float
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    def _summary(self) -> list[Part]:
        rows = ([s.name, str(s.code), amount(s.pixels), amount(s.points)] for s in self.strata)
        total = counted(sum(item.points for item in self.strata), "point")
        return [
            Table(["Class", "Code", "Pixels", "Points"], rows),
            f"{total}; the expected standard error of overall accuracy is "
            f"{percent(self.expected_standard_error)}.",
        ]
