"""The results of the commands that take one map further: clean, polygons, areas and plot."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rselm.base.messages import counted
from rselm.results.area_unit import AreaUnit
from rselm.results.arrays import class_array
from rselm.results.change import largest_transitions
from rselm.results.formats import amount, measured, percent
from rselm.results.parts import Area, ClassArea, Transition
from rselm.results.record import Part, Record, Table, file_of
from rselm.results.regression import MappedValues

WHOLE_MAP, NOT_MAPPED = "all", "not mapped"  # The name of a zone, and that of a class.
PRINTED_ROWS = 40


@dataclass(frozen=True, repr=False)
class Cleaned(Record):
    """The classes of a cleaned map, and what moved from one class to another."""

    classes: list[ClassArea]
    transitions: list[Transition]  # From the classes of the input, whether merged or too small.
    moved: Area  # Their sum.
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    def to_xarray(self) -> Any:
        """The map's class codes, as from `Result.to_xarray`."""
        return class_array(file_of(self, "map"))

    def _summary(self) -> list[Part]:
        unit = AreaUnit.of(self.classes)
        share = unit.value(self.moved) / sum(map(unit.value, self.classes))
        return [
            f"Moved to another class: {unit.text(self.moved)} ({percent(share)} of the map).",
            *largest_transitions(self.transitions, unit),
            _class_table(self.classes),
        ]


@dataclass(frozen=True, repr=False)
class Polygons(Record):
    """How many polygons were written, and the area of each class."""

    polygons: int
    vertices: int
    classes: list[ClassArea]
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    def _summary(self) -> list[Part]:
        counts = f"{counted(self.polygons, 'polygon')} with {self.vertices:,} vertices."
        return [counts, _class_table(self.classes)]


@dataclass(frozen=True)
class ZoneArea:
    """One class within one zone. The part of a zone that is not mapped has no code."""

    zone: str
    code: int | None
    name: str
    pixels: int
    area_ha: float | None
    unfamiliar_share: float | None = None  # Known if the map was made with --unfamiliar.


@dataclass(frozen=True, repr=False)
class Areas(Record):
    """The rows of a table of areas, and the classes of the whole map."""

    areas: list[ZoneArea]
    classes: list[ClassArea]
    values: list[MappedValues]  # A map of values has these rows, and no others and no classes.
    outside_zones: Area  # The mapped pixels that are in no zone.
    overlap: Area  # How much more the zones add up to than they cover, because they overlap.
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    def _summary(self) -> list[Part]:
        if self.values:
            return _value_parts(self.values)
        unit, zones = AreaUnit.of(self.classes), len({row.zone for row in self.areas})
        if len(self.areas) > PRINTED_ROWS and zones > 1:
            return [f"Tabulated {zones:,} zones. The whole map has:", _class_table(self.classes)]
        rows = (
            [row.zone, row.name, "" if row.code is None else str(row.code), unit.number(row)]
            for row in self.areas
        )
        table = Table(["Zone", "Class", "Code", f"Area, {unit.name}"], rows, (0, 1))
        return [_with_unfamiliar(table, self.areas)]


@dataclass(frozen=True, repr=False)
class Plot(Record):
    """A figure. ``outputs`` is empty if it was only drawn on given axes."""

    kind: str  # "map", "confusion", "transitions" or "scatter".
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    def with_preview(self, png: bytes) -> "Plot":
        """Keep a picture for a notebook to show in place of the file. The JSON leaves it out."""
        object.__setattr__(self, "_preview", png)
        return self

    def _summary(self) -> list[Part]:
        return [] if self.outputs else ["Drawn on the given axes."]

    def _repr_html_(self) -> str:
        picture, kind = vars(self).get("_preview"), "png"
        if not picture and self.outputs:
            path = Path(file_of(self, "figure"))
            kind = {".png": "png", ".svg": "svg+xml"}.get(path.suffix.lower(), "")
            picture = path.read_bytes() if kind and path.is_file() else None
        if not picture:
            return super()._repr_html_()
        source = f"data:image/{kind};base64,{b64encode(picture).decode()}"
        image = f'<img src="{source}" alt="Figure: {self.kind}" width="700" style="max-width:100%">'
        return image + super()._repr_html_()


def _value_parts(values: list[MappedValues]) -> list[Part]:
    unit, sizes = AreaUnit.of(values), {row.field: abs(row.mean) for row in values if row.mean}
    rows = (
        [
            row.zone,
            row.field,
            unit.number(row),
            measured(row.mean, sizes.get(row.field, 1)),
            amount(row.sum_of_pixels),
            amount(row.total),
        ]
        for row in values[:PRINTED_ROWS]
    )
    header = ["Zone", "Field", f"Area, {unit.name}", "Mean", "Sum of pixels", "Total if per ha"]
    table = _with_unfamiliar(Table(header, rows, (0, 1)), values)
    return [table, *([f"The file has all {len(values):,} rows."] * (len(values) > PRINTED_ROWS))]


def _with_unfamiliar(table: Table, rows: Sequence[ZoneArea | MappedValues]) -> Table:
    if all(row.unfamiliar_share is None for row in rows):
        return table
    pairs = zip(table.rows, rows, strict=False)
    longer = ([*cells, percent(row.unfamiliar_share)] for cells, row in pairs)
    return Table([*table.header, "Unfamiliar"], longer, table.text_columns)


def _class_table(classes: list[ClassArea]) -> Table:
    unit = AreaUnit.of(classes)
    total = sum(map(unit.value, classes))
    rows = (
        [item.name, str(item.code), unit.number(item), percent(unit.value(item) / total)]
        for item in classes
    )
    return Table(["Class", "Code", f"Area, {unit.name}", "Share"], rows)
