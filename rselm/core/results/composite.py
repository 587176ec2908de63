"""The result of ``composite``."""

from dataclasses import dataclass

from rselm.core.results.parts import SceneSummary
from rselm.core.results.record import Part, Record
from rselm.core.results.scene_text import scene_parts


@dataclass(frozen=True, repr=False)
class Composite(Record):
    """The raster that ``composite`` wrote, and the scenes that it is made of."""

    scene: SceneSummary
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    def _summary(self) -> list[Part]:
        return list(scene_parts(self.scene))
