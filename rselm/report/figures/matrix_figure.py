"""Draw a matrix as a shaded table, with the largest text that fits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from rselm.base.messages import Remarks
from rselm.report.figures.lettering import INK
from rselm.report.figures.matrices import Margin, Matrix
from rselm.report.figures.sheet import Sheet
from rselm.report.formats import UNDEFINED, amount

SMALLEST_TEXT = 4.5  # In points. Smaller text cannot be read in print.
SMALLEST_IN_FULL = 6.5  # Below this, numbers lose their decimals and commas.
MOST_WITH_ZEROS = 10
# These are multiples of the text's size.
DIGIT, PADDING, LINE, WIDEST_CELL, NAME_WIDTH = 0.64, 0.45, 1.3, 7.5, 15
_COLOURS = {"confusion": "Blues", "transitions": "Oranges"}


@dataclass(frozen=True)
class _Layout:
    """Lengths are in points."""

    size: float
    texts: list[list[str]]  # With the totals and margins. It is empty if no number fits.
    widths: np.ndarray
    heights: np.ndarray
    is_turned: bool = False  # Whether the numbers run upwards.


def draw_matrix(sheet: Sheet, matrix: Matrix, title: str | None, remarks: Remarks) -> None:
    ax, lettering, count = sheet.ax, sheet.lettering, len(matrix.names)
    layout = _layout(sheet, matrix)
    if not layout.texts:
        remarks.warn(
            f"The numbers of {count} classes do not fit, so the cells are only shaded. Make the "
            "figure wider to see them."
        )
    x, y = (np.cumsum([0, *sides]) for sides in (layout.widths, layout.heights))
    if sheet.page_width:
        sheet.resize(x[-1], y[-1])
    ax.set(xlim=(0, x[-1]), ylim=(y[-1], 0), aspect="auto")
    _draw_cells(sheet, matrix, layout, x, y)
    _name_classes(sheet, matrix, layout, x, y)
    ax.set_xlabel(matrix.column_title, x=x[count] / x[-1] / 2, **lettering.style())
    ax.set_ylabel(matrix.row_title, y=1 - y[count] / y[-1] / 2, **lettering.style())

    # On a page, the title and the caption start where the names do.
    left, width = 0.0, sheet.room
    if sheet.page_width:
        left = (sheet.figure.get_tightbbox().x0 * sheet.figure.dpi) / ax.bbox.width
        width = min(width, max((1 - left) * x[-1], 36 * lettering.size))
    sheet.add_title(title, width, loc="left", x=left)
    size = 0.875 * lettering.size
    ax.annotate(
        lettering.wrapped(matrix.caption, width, 12, size),
        (left, 0),
        (0, -size),
        xycoords="axes fraction",
        textcoords="offset points",
        va="top",
        linespacing=LINE,
        **lettering.style(size),
    )


def _layout(sheet: Sheet, matrix: Matrix) -> _Layout:
    """Find a layout that fits: numbers in full, shortened, turned upwards, or left out."""
    lettering, count = sheet.lettering, len(matrix.names)
    names = [*matrix.names, matrix.below.name]
    name_width = min(max(map(lettering.width, names)) / lettering.size, NAME_WIDTH)
    tallest = 1.25 * sheet.room if sheet.page_width else sheet.size_of(sheet.ax.bbox)[1]

    def room(size: float) -> float:
        around = (name_width + 0.5) * size + 2.2 * lettering.size
        return sheet.room - around if sheet.page_width else sheet.room

    is_wrapped = name_width == NAME_WIDTH
    could_fit = count * LINE * SMALLEST_TEXT < sheet.room
    for is_short, is_turned in ((False, False), (True, False), (True, True)) if could_fit else ():
        texts = _texts(matrix, is_short)
        widths, heights = _least_cells(texts, is_turned)
        smallest = SMALLEST_TEXT if is_short else SMALLEST_IN_FULL
        for size in np.arange(lettering.size, smallest - 0.01, -0.25):
            if size * widths.sum() <= room(size) and size * heights.sum() <= tallest:
                widths = _evened(widths, room(size) / size, WIDEST_CELL)
                wanted = np.clip(0.9 * np.median(widths), 2 * LINE if is_wrapped else LINE, 3.2)
                heights = _evened(heights, tallest / size, wanted)
                return _Layout(size, texts, size * widths, size * heights, is_turned)
    side = room(SMALLEST_TEXT) / count
    heights = np.full(count, side if sheet.page_width else tallest / count)
    return _Layout(SMALLEST_TEXT, [], np.full(count, side), heights)


def _least_cells(texts: list[list[str]], is_turned: bool) -> tuple[np.ndarray, np.ndarray]:
    """The width that each column needs, and the height that each row needs, at a size of 1."""
    lengths = np.maximum(np.char.str_len(texts) * DIGIT + PADDING, LINE)
    widths, heights = lengths.max(axis=0), np.full(len(texts), LINE)
    if is_turned:
        widths[:-2], heights = LINE, lengths[:, :-2].max(axis=1)
    # The last column and row have names of two lines.
    widths[-1], heights[-1] = np.maximum([widths[-1], heights[-1]], 2 * LINE)
    return widths, heights


def _evened(sides: np.ndarray, total: float, most: float) -> np.ndarray:
    """Lengthen the shortest sides, up to ``most``, while their sum stays within ``total``."""
    evened = np.maximum(sides, np.linspace(0, most, 200)[:, None])
    return evened[max(np.count_nonzero(evened.sum(axis=1) <= total) - 1, 0)]


def _texts(matrix: Matrix, is_short: bool) -> list[list[str]]:
    def number(value: Any, is_share: bool = False) -> str:
        if value is None:
            return UNDEFINED
        if is_share:
            return f"{100 * value:.{0 if is_short else 1}f}"
        if not value:
            return "0"
        if is_short and matrix.cells.max() >= 100:
            return f"{value:.0f}" if value >= 1 else "<1"
        return amount(value) if value >= 0.01 else "<0.01"

    def margin(side: Margin) -> list[str]:
        return [number(value, side.is_share) for value in side.values]

    rows = [*matrix.cells.tolist(), matrix.cells.sum(axis=0).tolist()]
    return [
        *(
            [*map(number, row), number(sum(row)), last]
            for row, last in zip(rows, [*margin(matrix.right), ""], strict=True)
        ),
        [*margin(matrix.below), "", ""],
    ]


def _draw_cells(
    sheet: Sheet, matrix: Matrix, layout: _Layout, x: np.ndarray, y: np.ndarray
) -> None:
    ax, count = sheet.ax, len(matrix.names)
    # Shading by the square root keeps small errors visible.
    colours = colormaps[_COLOURS[matrix.kind]](0.05 + 0.8 * np.sqrt(matrix.shades.clip(0)))
    colours[np.isnan(matrix.shades)] = to_rgba("0.88")
    colours[matrix.cells == 0] = to_rgba("white")
    lines: dict[str, Any] = {"edgecolors": "0.85", "linewidth": layout.size / 24}
    if not layout.texts:
        lines = {"rasterized": True}  # Tens of thousands of squares would make a huge file.
    ax.pcolormesh(x[: count + 1], y[: count + 1], colours, **lines)
    ax.grid(False)
    ax.spines[:].set_visible(not layout.texts)
    if layout.texts:
        rule: dict[str, Any] = {"colors": INK, "linewidth": layout.size / 14, "clip_on": False}
        ax.hlines([0, y[count], y[-1]], 0, x[-1], **rule)
        ax.vlines([0, x[count]], 0, y[-1], **rule)
        for at in range(count):  # The diagonal is outlined, since it need not be the darkest.
            cell = Rectangle((x[at], y[at]), layout.widths[at], layout.heights[at], fill=False)
            ax.add_patch(cell).set(edgecolor="0.35", linewidth=layout.size / 16)
    is_dark = np.pad(colours[..., :3] @ [0.3, 0.59, 0.11] < 0.5, (0, 2))
    for row, texts in enumerate(layout.texts):
        for column, text in enumerate(texts):
            is_zero = max(row, column) < count and text == "0"
            # A large table is easier to read without its zeros.
            if not text or (is_zero and count > MOST_WITH_ZEROS):
                continue
            ax.text(
                x[column : column + 2].mean(),
                y[row : row + 2].mean(),
                text,
                ha="center",
                va="center_baseline",
                rotation=90 if layout.is_turned and column < count else 0,
                rotation_mode="anchor",
                color="white" if is_dark[row, column] else "0.55" if is_zero else INK,
                in_layout=False,
                **sheet.lettering.style(layout.size),
            )


def _name_classes(
    sheet: Sheet, matrix: Matrix, layout: _Layout, x: np.ndarray, y: np.ndarray
) -> None:
    ax, lettering, size = sheet.ax, sheet.lettering, layout.size
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.tick_params(length=0 if layout.texts else 2, width=0.4, pad=0.45 * size)
    columns, rows = (
        [*matrix.names, "Total", margin.name] for margin in (matrix.right, matrix.below)
    )
    for axis, edges, names in ((ax.xaxis, x, columns), (ax.yaxis, y, rows)):
        sides = np.diff(edges)
        # If the names would overlap, only every so many are shown.
        shown = range(0, len(sides), math.ceil(1.1 * size / sides.min()))
        lines = np.clip(sides // (1.2 * size), 1, 3).astype(int).tolist()
        texts = [lettering.wrapped(names[at], NAME_WIDTH * size, lines[at], size) for at in shown]
        axis.set_ticks((edges[1:] - sides / 2)[shown], texts, **lettering.style(size))

    level, small = _level_names(sheet, columns, layout) if layout.texts else ({}, size)
    labels = ax.get_xticklabels()
    ax.set_xticklabels([level.get(at, label.get_text()) for at, label in enumerate(labels)])
    for at, label in enumerate(labels):
        if at in level:
            label.set_fontsize(small)
        else:
            label.set(rotation=90, ha="left", va="center", rotation_mode="anchor")


def _level_names(sheet: Sheet, names: list[str], layout: _Layout) -> tuple[dict[int, str], float]:
    """The columns' names that need not be turned, by position, and their size.

    The classes' names stay level if that cuts none of their words, even at a smaller size.
    """
    for size in np.maximum(layout.size * np.array([1, 0.9, 0.8]), SMALLEST_TEXT):
        level = {}
        for at, (name, width) in enumerate(zip(names, layout.widths, strict=True)):
            text = sheet.lettering.wrapped(name, width - 0.4 * size, 3, size)
            if text.split() == name.split():
                level[at] = text
            elif at < len(names) - 2:
                break
        else:
            return level, size
    return {}, layout.size
