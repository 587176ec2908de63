"""Read tables as spreadsheets save them, and write CSVs whose text cannot run as formulas."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rselm.base import limits
from rselm.errors import InputError

SEPARATORS = ",;\t|"
TITLE_LINES = 100  # The header is looked for in this many lines.
# How people and programs show that a cell has no value, in lower case.
NO_VALUE = (
    "", "?", "-", "nan", "nat", "null", "<null>", "na", "<na>", "n/a",
    "#n/a", "#div/0!", "#ref!", "#value!", "#name?", "#num!",
)  # fmt: skip


@dataclass(frozen=True)
class CsvTable:
    columns: list[str]
    rows: dict[int, list[str]]  # They are keyed by line number, and have a cell for each column.


def column_key(name: str) -> str:
    """A name for comparing: "Per class", "per-class" and "--per_class" all give "per_class"."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def read_text(path: Path, encoding: str | None = None, remedy: str = "") -> str:
    """Read a text file. ``remedy`` is added to the advice given if its encoding is wrong."""
    try:
        size = path.stat().st_size
        limits.require_at_most(size, limits.CSV_BYTES, f"Bytes in {path}", "Is it the right file?")
        text = path.read_text(encoding or "utf-8").removeprefix("\ufeff")
        if "\0" in text:
            raise UnicodeError
        return text
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as CSV UTF-8{remedy}."
        ) from None


def parse_csv(
    text: str, name: str, is_header: Callable[[list[str]], Any], names_may_repeat: bool = False
) -> CsvTable | None:
    """The table under the first line whose column keys satisfy ``is_header``, or None.

    The header decides the separator, so titles and notes above it do not matter.
    """
    lines = io.StringIO(text).readlines()
    for start, line in enumerate(lines[:TITLE_LINES]):
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            cells = next(
                csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), []
            )
            if is_header([column_key(cell) for cell in cells]):
                table = _table(_split(lines, start, separator, name))
                keys = [column_key(column) or column for column in table.columns]
                twice = [key for key in keys if keys.count(key) > 1]
                if twice and not names_may_repeat:
                    raise InputError(
                        f"{name} has two columns named {twice[0]}. Rename or remove one."
                    )
                return table
    return None


def parse_rows(
    rows: dict[int, list[str]], is_header: Callable[[list[str]], Any]
) -> CsvTable | None:
    """As `parse_csv`, for the numbered rows of a spreadsheet."""
    for start, cells in list(rows.items())[:TITLE_LINES]:
        if is_header([column_key(cell) for cell in cells if cell.strip()]):
            return _table({number: row for number, row in rows.items() if number >= start})
    return None


def _split(lines: list[str], start: int, separator: str, name: str) -> dict[int, list[str]]:
    """The cells of the header at ``start`` and of each later row, by line number."""
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = {}, start + 1
    try:
        for cells in reader:
            rows[line] = cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}. Check its quotation marks.") from None
    width = max(at + 1 for at, cell in enumerate(rows[start + 1]) if cell.strip())
    for line, cells in rows.items():
        if "".join(cells[width:]).strip():
            raise InputError(
                f"{name}, line {line} has more cells than the header. Put quotation marks around "
                f"values that hold {separator!r}, or save it with another separator."
            )
    return rows


def _table(rows: dict[int, list[str]]) -> CsvTable:
    """The first row is the header. Unnamed columns, empty rows and comments are left out."""
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in rows.items())
    _, header = next(stripped)
    named, table = [at for at, cell in enumerate(header) if cell], {}
    for line, cells in stripped:
        is_comment = bool(cells) and cells[0].startswith(("#", "```")) and not any(cells[1:])
        if any(cells) and cells != header and not is_comment:
            table[line] = [cells[at] if at < len(cells) else "" for at in named]
    return CsvTable([header[at] for at in named], table)


def write_csv(path: Path, rows: Iterable[Iterable[object]], encoding: str = "utf-8-sig") -> None:
    """By default, write UTF-8 with a byte-order mark, without which Excel garbles names."""
    with path.open("w", newline="", encoding=encoding, errors="replace") as file:
        csv.writer(file).writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and re.match(r"\s*[=+@-]", cell)
    return f"'{cell}" if is_formula and not re.fullmatch(r"-\d+", str(cell)) else cell
