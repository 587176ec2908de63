"""The JSON and CSV reports."""

import json
from operator import attrgetter
from pathlib import Path
from typing import Any

from rselm.base.csv_tables import write_csv
from rselm.results import Change, Result, Series
from rselm.results.record import Record


def as_json(record: Any, ascii_only: bool = False) -> str:
    return json.dumps(record.to_dict(), indent=1, ensure_ascii=ascii_only, allow_nan=False)


def write_json(path: Path, result: Record) -> None:
    path.write_text(as_json(result) + "\n", "utf-8")


def write_confusion(path: Path, result: Result) -> None:
    names = [item.name for item in result.classes]
    rows: list[list[object]] = [["method", "map (rows) / reference (columns)", *names]]
    origin = " in training" if result.training else ""
    for method in (result.training or result).methods + result.peers:
        rows += [
            [method.name + origin, name, *counts]
            for name, counts in zip(names, method.confusion, strict=True)
        ]
    write_csv(path, rows)


def write_transitions(path: Path, change: Change) -> None:
    """The from-to matrix with its totals, gains and losses. It is in pixels if there is no CRS."""
    unit = "pixels" if change.compared.area_ha is None else "area_ha"
    size, classes = attrgetter(unit), change.classes
    cells = {(item.before, item.after): size(item) for item in change.transitions}
    header = [f"{unit}: before (rows) / after (columns)", *(item.name for item in classes)]
    rows: list[list[object]] = [[*header, "total before", "loss"]]
    matrix = [[cells.get((item.name, other.name), 0) for other in classes] for item in classes]
    for item, row in zip(classes, matrix, strict=True):
        rows.append([item.name, *row, round(sum(row), 8), size(item.loss)])
    totals = (round(sum(column), 8) for column in zip(*matrix, strict=True))
    rows.append(["total after", *totals, size(change.compared), ""])
    rows.append(["gain", *(size(item.gain) for item in classes), "", size(change.changed)])
    write_csv(path, rows)


def write_yearly_areas(path: Path, series: Series) -> None:
    header = ["year", "code", "class", "pixels", "area_ha", "pixels_as_given", "area_ha_as_given"]
    rows = (
        [item.year, new.code, new.name, new.pixels, new.area_ha, old.pixels, old.area_ha]
        for item in series.years
        for new, old in zip(item.classes, item.as_mapped, strict=True)
    )
    write_csv(path, [header, *rows])
