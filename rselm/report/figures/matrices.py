"""The numbers and words of a report's matrix: of confusion, or of transitions."""

import codecs
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from rselm.base import limits
from rselm.base.messages import counted
from rselm.errors import InputError
from rselm.report.formats import AreaUnit, decimal, percent, percent_estimate
from rselm.results import Change, Regression, Result

REPORT_BYTES = 256 << 20


@dataclass(frozen=True)
class Margin:
    """One more column or row, with a figure for each class."""

    name: str
    values: list[float | None]
    is_share: bool = False


@dataclass(frozen=True)
class Matrix:
    kind: str  # As in the result of plot.
    names: list[str]
    cells: np.ndarray
    shades: np.ndarray  # From 0 to 1. A cell with NaN is grey.
    row_title: str
    column_title: str
    right: Margin  # The two margins come after the totals.
    below: Margin
    caption: str


def read_report(path: Path) -> Result | Change | Regression:
    refusal = InputError(
        f"{path} is not a report with a matrix. Give a map, or the .report.json that classify, "
        "train, predict, regress, assess or change wrote."
    )
    try:
        if path.stat().st_size > REPORT_BYTES:
            raise refusal
        content = msgspec.json.decode(path.read_bytes().removeprefix(codecs.BOM_UTF8))
        keys = content if isinstance(content, dict) else {}
        kind = Regression if "fields" in keys else Result
        report = msgspec.convert(content, Change if keys.get("command") == "change" else kind)
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}). Check the file.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise refusal from None
    if not isinstance(report, Result | Change | Regression) or not _is_complete(report):
        raise refusal
    return report


def matrix_of(report: Result | Change) -> Matrix:
    limits.require_at_most(len(report.classes), 2 * limits.CLASSES, "Classes", "Merge some.")
    return _transitions(report) if isinstance(report, Change) else _confusion(report.as_tested())


def _is_complete(report: Result | Change | Regression) -> bool:
    if isinstance(report, Regression):
        plots = [item.held_out for item in report.fields if item.held_out]
        tested = {item.field for item in report.methods}
        return (
            bool(report.fields)
            and all(item.name in tested for item in report.fields)
            and all(len(held_out.observed) == len(held_out.predicted) for held_out in plots)
        )
    names = [item.name for item in report.classes]
    if isinstance(report, Change):
        used = {name for item in report.transitions for name in (item.before, item.after)}
        return bool(names) and used <= set(names)
    if not names or not report.methods:
        return False
    main = report.methods[0]
    lengths = {len(main.confusion), len(main.users_accuracy), len(main.producers_accuracy)}
    return {*lengths, *map(len, main.confusion)} == {len(names)}


def _confusion(result: Result) -> Matrix:
    main, validation = result.methods[0], result.validation
    cells = np.array(main.confusion)
    # The report's own description is not used, because it holds paths.
    tested = counted(int(cells.sum()), "reference pixel")
    if validation.folds and validation.design in ("patches", "parcels", "pixels"):
        whole = "" if validation.design == "pixels" else f" of whole {validation.design}"
        tested += f", held out in {validation.folds} folds{whole}"
    sentences = [
        f"Overall accuracy is {percent(main.overall_accuracy)} and kappa is {decimal(main.kappa)}, "
        f"from {tested}."
    ]
    if result.command == "predict":
        sentences.insert(0, "These figures are from the model's training, not from this map.")
    if adjusted := main.area_adjusted:
        sentences.append(
            "These figures count every point alike. Adjusted for area, overall accuracy is "
            f"{percent_estimate(adjusted.overall_accuracy, adjusted.overall_accuracy_ci95)}."
        )
    return Matrix(
        "confusion",
        [item.name for item in result.classes],
        cells,
        shades=cells / np.maximum(cells.sum(axis=0), 1),
        row_title="Map class",
        column_title="Reference class",
        right=Margin("User's\naccuracy, %", main.users_accuracy, is_share=True),
        below=Margin("Producer's\naccuracy, %", main.producers_accuracy, is_share=True),
        caption=" ".join([*sentences, "A darker cell holds more of its column."]),
    )


def _transitions(change: Change) -> Matrix:
    unit, names = AreaUnit.of([change.compared]), [item.name for item in change.classes]
    at = {name: position for position, name in enumerate(names)}
    cells = np.zeros((len(names), len(names)), float if unit.per_hectare else int)
    for item in change.transitions:
        cells[at[item.before], at[item.after]] += unit.value(item)
    moved = cells - np.diag(cells.diagonal())
    # What stayed is mostly far larger than any change, and would leave all changes pale.
    shades = moved / (moved.max() or 1)
    np.fill_diagonal(shades, np.nan)
    share = unit.value(change.changed) / (unit.value(change.compared) or 1)
    return Matrix(
        "transitions",
        names,
        cells,
        shades,
        row_title="Class before",
        column_title="Class after",
        right=Margin("Loss", moved.sum(axis=1).tolist()),
        below=Margin("Gain", moved.sum(axis=0).tolist()),
        caption=f"Areas are in {unit.name}. Of {unit.text(change.compared)}, "
        f"{unit.text(change.changed)} changed ({percent(share)}). Grey cells did not change, and a "
        "darker cell is a larger change.",
    )
