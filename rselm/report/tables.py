"""The JSON and CSV reports."""

import json
from pathlib import Path
from typing import Any

from rselm.core.csv_tables import write_csv
from rselm.core.results import Result


def as_json(record: Any, ascii_only: bool = False) -> str:
    return json.dumps(record.to_dict(), indent=1, ensure_ascii=ascii_only, allow_nan=False)


def write_json(path: Path, result: Result) -> None:
    path.write_text(as_json(result) + "\n", "utf-8")


def write_confusion(path: Path, result: Result) -> None:
    names = [item.name for item in result.classes]
    rows: list[list[object]] = [["method", "map (rows) / reference (columns)", *names]]
    for method in result.methods + result.peers:
        rows += [
            [method.name, name, *counts]
            for name, counts in zip(names, method.confusion, strict=True)
        ]
    write_csv(path, rows)
