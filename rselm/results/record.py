"""What all results share: their JSON, and their summary as text or for a notebook."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

import msgspec
from rich.cells import cell_len

from rselm.base.messages import as_unicode
from rselm.errors import InputError

SCHEMA = 1


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: Iterable[list[str]]
    text_columns: tuple[int, ...] = (0,)  # These align left, and the others right.


Part = str | Table


class Record(ABC):
    """The result of a command. Subclasses are dataclasses, whose fields are the JSON's keys."""

    notes: list[str]
    warnings: list[str]

    def __post_init__(self) -> None:
        # Output paths can be relative, and the caller may change folder before passing them on.
        with suppress(OSError):  # The working folder can have been deleted.
            object.__setattr__(self, "_folder", Path.cwd())
        try:
            msgspec.json.encode(self)
        except UnicodeEncodeError:  # The name of an input is not UTF-8.
            for name, value in _unicode_fields(self).items():
                object.__setattr__(self, name, value)

    @abstractmethod
    def _summary(self) -> list[Part]:
        """The lines and tables that are printed."""

    def to_dict(self) -> dict[str, Any]:
        """The content of the JSON report."""
        return {"schema": SCHEMA} | msgspec.json.decode(msgspec.json.encode(self))

    def __str__(self) -> str:
        return as_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        blocks = (
            f"<div>{escape(part)}</div>" if isinstance(part, str) else _as_html(part)
            for part in _parts(self, with_warnings=True)
        )
        picture = vars(self).get("_picture", str)()
        # These CSS classes keep a notebook from typesetting a class name such as $x$.
        return f'<div class="tex2jax_ignore mathjax_ignore">{picture}{"".join(blocks)}</div>'


def set_picture(record: Record, as_html: Callable[[], str]) -> None:
    """Show this above the summary in a notebook. It is no field, so it stays out of the JSON."""
    object.__setattr__(record, "_picture", as_html)


def _unicode_fields(record: Any) -> dict[str, Any]:
    """The fields of a dataclass, with ``as_unicode`` applied to every text inside them."""

    def convert(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(convert, value))
        if isinstance(value, dict):
            return dict(map(convert, value.items()))
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **_unicode_fields(value))
        return as_unicode(value) if isinstance(value, str) else value

    return {field.name: convert(getattr(record, field.name)) for field in fields(record)}


def file_of(given: Any, key: str) -> Any:
    """The output ``key`` of an earlier result. Anything else is returned as it is."""
    if not isinstance(given, Record):
        return given
    if not (path := getattr(given, "outputs", {}).get(key)):
        remedy = {
            "model": "Pass the result of train, or of classify or regress with save_model.",
            "map": "Pass the result of classify, regress, predict, clean or change.",
            "composite": "Pass a scene, or the result of composite.",
        }
        raise InputError(f"This result has no {key} file. {remedy[key]}")
    folder = vars(given).get("_folder")
    return path if not folder or folder == Path.cwd() else os.fspath(folder / path)


def as_text(record: Record, with_warnings: bool = True) -> str:
    parts = _parts(record, with_warnings)
    text = "\n".join(part if isinstance(part, str) else f"\n{_aligned(part)}\n" for part in parts)
    return text.replace("\n\n\n", "\n\n").strip("\n")


def _parts(record: Record, with_warnings: bool) -> list[Part]:
    summary = record._summary()  # It can begin with the gravest warning.
    if not with_warnings:  # The caller has printed them all already.
        summary = [part for part in summary if part not in record.warnings]
    warnings = [
        f"Warning: {text}" for text in record.warnings if with_warnings and text not in summary
    ]
    written = [
        f"Wrote {path}"
        for key, path in getattr(record, "outputs", {}).items()
        if key not in ("report_json", "confusion_csv")
    ]
    return [*summary, *record.notes, *warnings, *written]


def _as_html(table: Table) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row(cells, "td") for cells in table.rows)
    return f"<table>{row(table.header, 'th')}{body}</table>"


def _aligned(table: Table) -> str:
    rows, lines = [table.header, *table.rows], []
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = []
        for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
            gap = " " * (width - cell_len(cell))
            cells.append(cell + gap if column in table.text_columns else gap + cell)
        lines.append("  " + "  ".join(cells).rstrip())
    return "\n".join(lines)
