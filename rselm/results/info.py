"""The result of ``info``."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from rselm.results.formats import amount
from rselm.results.parts import (
    ClassSummary,
    MethodResult,
    SceneSummary,
    Validation,
)
from rselm.results.record import Part, Record, Table
from rselm.results.regression import MethodErrors, error_summary
from rselm.results.result import accuracy_summary
from rselm.results.scene_text import scene_parts


@dataclass(frozen=True)
class LabelField:
    """An attribute field of the labels, with its number of distinct values."""

    name: str
    distinct: int
    examples: list[str]


@dataclass(frozen=True)
class ModelSummary:
    """A model file, and the accuracy that was measured when it was trained."""

    format_version: int
    written_by: str
    neurons: int
    context: int
    smooth: int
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

    def _summary(self) -> list[Part]:
        parts = [*scene_parts(self.scene, not self.model), *self._label_summary()]
        if not (model := self.model):
            return parts
        about = (
            f"Model format {model.format_version}, by rselm {model.written_by}: {model.neurons} "
            f"neurons, context {model.context}, smooth {model.smooth}. Trained on:"
        )
        if model.errors:
            return [about, *parts, *error_summary(model.validation, model.errors)]
        return [about, *parts, *accuracy_summary(model.validation, model.methods)]

    def _label_summary(self) -> Iterator[Part]:
        if self.fields:
            fields = ([f.name, amount(f.distinct), ", ".join(f.examples)] for f in self.fields)
            yield Table(["Field", "Values", "Examples"], fields, (0, 2))
        if self.classes:
            classes = (
                [c.name, str(c.code), amount(c.labelled_pixels), amount(c.patches), c.why_dropped]
                for c in self.classes
            )
            yield Table(["Class", "Code", "Usable pixels", "Patches", "Dropped"], classes, (0, 4))
