"""The result of the commands that measure accuracy."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from rselm.base.messages import counted, listing
from rselm.results.area_unit import AreaUnit
from rselm.results.arrays import class_array
from rselm.results.formats import UNDEFINED, amount, decimal, general, percent, percent_range
from rselm.results.parts import (
    AreaAdjusted,
    ClassSummary,
    Diagnostics,
    MethodResult,
    SceneSummary,
    Validation,
)
from rselm.results.record import Part, Record, Table, file_of
from rselm.results.scene_text import scene_line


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
    training: Training | None = None  # Only predict has it, and it has no accuracy of its own.
    pooled_scenes: list[str] = field(default_factory=list)  # Empty if one scene trained the model.

    @property
    def overall_accuracy(self) -> float | None:
        return self.methods[0].overall_accuracy

    @property
    def kappa(self) -> float | None:
        return self.methods[0].kappa

    def to_xarray(self) -> Any:
        """The map's class codes as a DataArray in memory, with its CRS. This needs rioxarray.

        Its attribute ``classes`` is JSON text with the name of each code.
        """
        return class_array(file_of(self, "map"))

    def mostly_wrong(self) -> dict[int, str]:
        """By its code, what is amiss with each class that failed most of its tests."""
        main, found = self.methods[0], {}
        users, producers = main.users_accuracy, main.producers_accuracy
        if adjusted := main.area_adjusted:
            users = [own.users_accuracy for own in adjusted.classes]
            producers = [own.producers_accuracy for own in adjusted.classes]
        for item, right, complete in zip(self.classes, users, producers, strict=True):
            if right is not None and right < 0.5:
                found[item.code] = (
                    f"only {math.floor(100 * right)}% of what is mapped as it is right"
                )
            elif complete == 0:
                found[item.code] = "none of it is found"
            elif complete is not None and complete < 0.5:
                found[item.code] = f"only {math.floor(100 * complete)}% of it is found"
        return found

    def as_tested(self) -> "Result":
        """The result with the figures of any ``training`` as its own, for a page that says so."""
        if not (training := self.training):
            return self
        pairs = zip(training.methods, self.methods, strict=True)
        methods = [replace(tested, areas=mapped.areas) for tested, mapped in pairs]
        return replace(self, validation=training.validation, methods=methods)

    def _summary(self) -> list[Part]:
        main = self.methods[0]
        unit = AreaUnit.of(main.areas or ())
        areas = {area.code: unit.number(area) for area in main.areas or ()}
        if self.command == "predict":
            return self._prediction_summary(unit)
        if main.area_adjusted:
            return self._adjusted_summary(main.area_adjusted, unit, areas)
        header = ["Class", "Code", "Labelled", "User's", "Producer's"]
        by_class = zip(self.classes, main.users_accuracy, main.producers_accuracy, strict=True)
        rows = [
            [item.name, str(item.code), amount(item.labelled_pixels), *map(percent, accuracies)]
            + ([areas.get(item.code, UNDEFINED)] if areas else [])
            for item, *accuracies in by_class
        ]
        return [
            scene_line(self.scene),
            Table([*header, f"Mapped {unit.name}"] if areas else header, rows),
            *accuracy_summary(self.validation, self.methods + self.peers),
            *(self._suspect_summary(self.diagnostics) if self.diagnostics else ()),
        ]

    def _suspect_summary(self, found: Diagnostics) -> list[Part]:
        if not found.suspect_count:
            return []
        line = (
            f"Often mapped as another class when held out: {counted(found.suspect_count, 'patch')}"
        )
        if "review" not in self.outputs:
            ids = [id for patch in found.suspect_patches for id in patch.features[:1]][:5]
            worst = f" (the worst are ids {', '.join(ids)})" if ids else ""
            return [f"{line}{worst}." + " --review lists all." * (self.command == "classify")]
        rows = (
            [
                listing(patch.features, 3),
                patch.labelled_as,
                patch.mapped_as,
                percent(patch.agreement),
            ]
            for patch in found.suspect_patches
        )
        header = ["Feature", "Labelled as", "Mapped as", "Right"]
        return [f"{line}. The worst are:", Table(header, rows, (0, 1, 2))]

    def _prediction_summary(self, unit: AreaUnit) -> list[Part]:
        """It has no accuracy, since that was measured on the training scene and not on this map."""
        areas = self.methods[0].areas or []
        total = unit.total(areas)
        rows = [
            [item.name, str(area.code), unit.number(area), percent(unit.value(area) / total)]
            for item, area in zip(self.classes, areas, strict=False)
        ]
        return [
            scene_line(self.scene),
            Table(["Class", "Code", f"Mapped {unit.name}", "Share"], rows),
            "This map's accuracy is not known. Measure it with rselm points and rselm assess.",
        ]

    def _adjusted_summary(
        self, adjusted: AreaAdjusted, unit: AreaUnit, mapped: dict[int, str]
    ) -> list[Part]:
        """It leaves out the plain figures, in which the points of rare classes count too much."""
        rows = (
            [
                item.name,
                amount(item.labelled_pixels),
                mapped.get(item.code, UNDEFINED),
                unit.estimate(own.area_ha, own.area_ha_ci95),
                *map(percent, (own.users_accuracy, own.producers_accuracy)),
            ]
            for item, own in zip(self.classes, adjusted.classes, strict=True)
        )
        areas = f"Mapped {unit.name}", f"Adjusted {unit.name}, 95%"
        return [
            scene_line(self.scene),
            f"{self.validation.description}: {counted(self.validation.pixels, 'point')}.",
            "Adjusted for area, overall accuracy is "
            f"{percent(adjusted.overall_accuracy)} ± {percent(adjusted.overall_accuracy_ci95)}.",
            Table(["Class", "Points", *areas, "User's", "Producer's"], rows),
        ]


def accuracy_summary(validation: Validation, methods: list[MethodResult]) -> list[Part]:
    header = ["Method", "Accuracy", "95% interval", "Kappa"]
    if any(method.penalty is not None for method in methods):
        header.append("Penalty")
    rows = (
        [
            method.name,
            percent(method.overall_accuracy),
            percent_range(method.overall_accuracy_interval),
            decimal(method.kappa),
            general(method.penalty),
        ][: len(header)]
        for method in methods
    )
    return [
        f"{validation.description}: {counted(validation.pixels, 'pixel')} in "
        f"{counted(validation.patches, 'patch')}.",
        Table(header, rows),
    ]
