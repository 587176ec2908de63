"""The results of ``info`` and ``composite``, which show the inputs as rselm sees them."""

from dataclasses import dataclass, field
from typing import Any

from rselm.results.arrays import value_array
from rselm.results.parts import ClassSummary, MethodResult, SceneSummary, Validation
from rselm.results.record import Record, file_of
from rselm.results.regression import MethodErrors


@dataclass(frozen=True)
class LabelField:
    """An attribute field of the labels, with its number of distinct values."""

    name: str
    distinct: int
    examples: list[str]


@dataclass(frozen=True)
class AssetUse:
    """A file, a variable or a catalogue's asset, and why it is used or not."""

    name: str
    scene: str | None  # The scene that it is part of.
    is_used: bool
    reason: str


@dataclass(frozen=True)
class ModelSummary:
    """A model file, and the accuracy that was measured when it was trained."""

    format_version: int
    written_by: str
    neurons: int
    context: int
    smooth: int | None  # None means within edges.
    validation: Validation
    methods: list[MethodResult]
    errors: list[MethodErrors] = field(default_factory=list)  # A model of values has these instead.


@dataclass(frozen=True, repr=False)
class Info(Record):
    """What rselm sees in a scene and its labels, or in a model."""

    scene: SceneSummary
    fields: list[LabelField]
    classes: list[ClassSummary]
    model: ModelSummary | None
    notes: list[str]
    warnings: list[str]
    assets: list[AssetUse] = field(default_factory=list)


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


@dataclass(frozen=True, repr=False)
class Labelling(Record):
    """A page of `label`. Whoever has its address can change the labels while it runs."""

    address: str
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    def served_by(self, server: Any) -> "Labelling":
        """Keep the server of a page that is still running. The JSON leaves it out."""
        object.__setattr__(self, "_server", server)
        return self

    def stop(self) -> None:
        """End a notebook's page. ``outputs`` then also has the map and the reports that it made."""
        if server := vars(self).pop("_server", None):
            server.stop()
            self.outputs.update(server.outputs())
