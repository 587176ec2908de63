"""The result of ``composite``."""

from dataclasses import dataclass
from typing import Any

from rselm.results.arrays import value_array
from rselm.results.parts import SceneSummary
from rselm.results.record import Part, Record, file_of
from rselm.results.scene_text import scene_parts


@dataclass(frozen=True, repr=False)
class Composite(Record):
    """The raster that ``composite`` wrote, and the scenes that it is made of."""

    scene: SceneSummary
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    def to_xarray(self) -> Any:
        """The bands as a DataArray in memory, in their own units. This needs rioxarray."""
        names = [band.label for band in self.scene.bands]
        return value_array(file_of(self, "composite"), names, "composite")

    def _summary(self) -> list[Part]:
        return list(scene_parts(self.scene))
