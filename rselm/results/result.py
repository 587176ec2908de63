"""The result of the commands that measure accuracy."""

from dataclasses import dataclass, field, replace
from typing import Any

from rselm.results.arrays import class_array
from rselm.results.parts import (
    ClassSummary,
    Diagnostics,
    MethodResult,
    ParcelSummary,
    SceneSummary,
    Validation,
)
from rselm.results.record import Record, file_of


@dataclass(frozen=True)
class Training:
    """How a saved model fared when it was trained. That is not the accuracy of its new map."""

    validation: Validation
    methods: list[MethodResult]
    overall_accuracy: float | None
    kappa: float | None


@dataclass(frozen=True, repr=False)
class Result(Record):
    """What classify, train, predict or assess found. ``methods[0]`` belongs to the main map."""

    command: str
    version: str
    classes: list[ClassSummary]
    validation: Validation
    methods: list[MethodResult]
    scene: SceneSummary
    diagnostics: Diagnostics | None
    settings: dict[str, Any]
    command_line: str
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]
    peers: list[MethodResult] = field(default_factory=list)  # The classifiers of --compare.
    training: Training | None = None  # Set by predict, which tests nothing itself.
    pooled_scenes: list[str] = field(default_factory=list)  # Empty if one scene trained the model.
    # A rough overall accuracy of the whole map, from 0 to 1. Only classify can give it.
    whole_map_estimate: float | None = None
    parcels: ParcelSummary | None = None

    @property
    def overall_accuracy(self) -> float | None:
        """That of the main map. For a stratified sample, it is adjusted for area."""
        return (self.methods[0].area_adjusted or self.methods[0]).overall_accuracy

    @property
    def kappa(self) -> float | None:
        return self.methods[0].kappa

    @property
    def has_one_class(self) -> bool:
        """Whether the model learnt from labels of one class. The second class is all the rest."""
        return self.settings.get("training", self.settings).get("threshold") is not None

    @property
    def lacks_negatives(self) -> bool:
        """Whether its test had only pixels of that one class, and so gives no overall accuracy."""
        return self.has_one_class and not self.classes[1].tested_pixels

    def to_xarray(self) -> Any:
        """The map's class codes as a DataArray in memory, with its CRS. This needs rioxarray.

        Its attribute ``classes`` is JSON text with the name of each code.
        """
        return class_array(file_of(self, "map"))

    def as_tested(self) -> "Result":
        """Return a copy whose accuracy is that of the model's training, if predict made it."""
        if not (training := self.training):
            return self
        pairs = zip(training.methods, self.methods, strict=True)
        methods = [replace(tested, areas=mapped.areas) for tested, mapped in pairs]
        return replace(self, validation=training.validation, methods=methods)
