"""The summaries of the commands that work on finished maps, and of a batch."""

from collections.abc import Callable, Sequence

from rselm.base.messages import counted
from rselm.report.formats import AreaUnit, amount, decimal, general, measured, percent
from rselm.report.summaries.parts import PRINTED_ROWS, Part, Table, summary
from rselm.results import (
    Area,
    Areas,
    BatchResult,
    Change,
    ClassArea,
    ClassChange,
    Cleaned,
    Clustered,
    JobResult,
    MappedValues,
    Plot,
    Polygons,
    Sample,
    Series,
    Transition,
    ZoneArea,
)

LISTED_TRANSITIONS = 10


@summary.register
def _change_summary(result: Change) -> list[Part]:
    unit = AreaUnit.of([result.compared])

    def row(item: ClassChange) -> list[str]:
        sizes = map(unit.number, (item.before, item.after, item.gain, item.loss))
        rest = [unit.uncounted(item)] * result.leaves_change_out
        return [item.name, *sizes, unit.net(item.gain, item.loss), *rest]

    header = [f"{word}, {unit.name}" for word in ("Before", "After", "Gain", "Loss", "Net")]
    header += [f"Not counted, {unit.name}"] * result.leaves_change_out
    share = unit.value(result.changed) / (unit.value(result.compared) or 1)
    return [
        f"Changed: {unit.text(result.changed)} of {unit.text(result.compared)} ({percent(share)}).",
        Table(["Class", *header], map(row, result.classes)),
        *_largest_transitions(result.transitions, unit),
    ]


@summary.register
def _series_summary(result: Series) -> list[Part]:
    unit, years = AreaUnit.of([result.mapped]), result.years

    def share(area: Area) -> str:
        return percent(unit.value(area) / unit.value(result.mapped))

    by_year = (
        [str(item.year), item.source, *map(unit.number, (item.changed, item.corrected))]
        for item in years
    )
    by_class = (
        [first.name, unit.number(first), unit.number(last), unit.net(last, first)]
        for first, last in zip(years[0].classes, years[-1].classes, strict=True)
    )
    ends = [f"{word}, {unit.name}" for word in (years[0].year, years[-1].year, "Net")]
    return [
        f"Changed: {unit.text(result.changed)} ({share(result.changed)}, and "
        f"{share(result.changed_as_mapped)} in the maps as given). Changed more than once: "
        f"{share(result.changed_again)}, and {share(result.changed_again_as_mapped)} as given.",
        Table(["Year", "Map", f"Changed, {unit.name}", f"Overruled, {unit.name}"], by_year, (0, 1)),
        Table(["Class", *ends], by_class),
    ]


@summary.register
def _cleaned_summary(result: Cleaned) -> list[Part]:
    unit = AreaUnit.of(result.classes)
    share = unit.value(result.moved) / sum(map(unit.value, result.classes))
    return [
        f"Moved to another class: {unit.text(result.moved)} ({percent(share)} of the map).",
        *_largest_transitions(result.transitions, unit),
        _class_table(result.classes),
    ]


@summary.register
def _clustered_summary(result: Clustered) -> list[Part]:
    return [_class_table(result.classes)]


@summary.register
def _polygons_summary(result: Polygons) -> list[Part]:
    counts = f"{counted(result.polygons, 'polygon')} with {result.vertices:,} vertices."
    return [counts, _class_table(result.classes)]


@summary.register
def _areas_summary(result: Areas) -> list[Part]:
    if result.values:
        return _value_parts(result.values)
    unit, zones = AreaUnit.of(result.classes), len({row.zone for row in result.areas})
    if len(result.areas) > PRINTED_ROWS and zones > 1:
        return [f"Tabulated {zones:,} zones. The whole map has:", _class_table(result.classes)]
    rows = (
        [row.zone, row.name, "" if row.code is None else str(row.code), unit.number(row)]
        for row in result.areas
    )
    table = Table(["Zone", "Class", "Code", f"Area, {unit.name}"], rows, (0, 1))
    return [_with_unfamiliar(table, result.areas)]


@summary.register
def _sample_summary(result: Sample) -> list[Part]:
    rows = ([s.name, str(s.code), amount(s.pixels), amount(s.points)] for s in result.strata)
    total = counted(sum(item.points for item in result.strata), "point")
    return [
        Table(["Class", "Code", "Pixels", "Points"], rows),
        f"{total}; the expected standard error of overall accuracy is "
        f"{percent(result.expected_standard_error)}.",
    ]


@summary.register
def _plot_summary(result: Plot) -> list[Part]:
    return [] if result.outputs else ["Drawn on the given axes."]


def _largest_transitions(transitions: list[Transition], unit: AreaUnit) -> list[Part]:
    moves = sorted((t for t in transitions if t.before != t.after), key=unit.value, reverse=True)
    rows = [[item.before, item.after, unit.number(item)] for item in moves[:LISTED_TRANSITIONS]]
    parts: list[Part] = [Table(["From", "To", f"Area, {unit.name}"], rows, (0, 1))] if rows else []
    if len(moves) > LISTED_TRANSITIONS:
        parts.append(f"These are the {len(rows)} largest of {len(moves):,}. --json gives them all.")
    return parts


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


@summary.register
def _batch_summary(result: BatchResult) -> list[Part]:
    columns: dict[str, Callable[[JobResult], str]] = {}
    if any(job.overall_accuracy is not None for job in result.jobs):
        columns["Accuracy"] = lambda job: percent(job.overall_accuracy)
        columns["Kappa"] = lambda job: decimal(job.kappa)
    if any(job.rmse is not None for job in result.jobs):
        columns |= {"RMSE": lambda job: general(job.rmse), "R²": lambda job: decimal(job.r2)}
    rows = (
        [
            job.scene,
            job.status,
            *(text(job) for text in columns.values()),
            str(len(job.warnings)),
        ]
        for job in result.jobs
    )
    statuses = [job.status for job in result.jobs]
    totals = (f"{statuses.count(status)} {status}" for status in ("done", "skipped", "failed"))
    parts: list[Part] = [
        Table(["Scene", "Status", *columns, "Warnings"], rows, (0, 1)),
        f"{', '.join(totals)}.",
    ]
    if any(job.accuracy_of == "model" for job in result.jobs):
        parts.append(
            "The accuracy of a map that a saved model made is not known. Measure it with rselm "
            "points and rselm assess."
        )
    return parts
