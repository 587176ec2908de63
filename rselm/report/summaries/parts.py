"""The lines and tables that a summary consists of."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import singledispatch
from html import escape

from rich.cells import cell_len

from rselm.results.record import Record

PRINTED_ROWS = 40  # A longer table is left to the files.


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: Iterable[list[str]]
    text_columns: tuple[int, ...] = (0,)  # These align left, and the others right.

    def as_text(self) -> str:
        rows, lines = [self.header, *self.rows], []
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = []
            for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
                gap = " " * (width - cell_len(cell))
                cells.append(cell + gap if column in self.text_columns else gap + cell)
            lines.append("  " + "  ".join(cells).rstrip())
        return "\n".join(lines)

    def as_html(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row(cells, "td") for cells in self.rows)
        return f"<table>{row(self.header, 'th')}{body}</table>"


Part = str | Table


@singledispatch
def summary(result: Record) -> list[Part]:
    """The lines and tables that describe a result. Each kind of result registers a function."""
    raise NotImplementedError(f"{type(result).__name__} has no summary.")
