"""The coordinates, scale bar and north arrow of a map. They follow when the caller zooms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.offsetbox import AuxTransformBox, DrawingArea
from matplotlib.patches import Polygon, Rectangle
from matplotlib.text import Text
from matplotlib.ticker import Formatter, Locator, MaxNLocator
from matplotlib.transforms import Affine2D, blended_transform_factory

from rselm.report.figures.ground import Ground
from rselm.report.figures.lettering import INK
from rselm.report.figures.sheet import POINTS_PER_INCH, Sheet
from rselm.report.ramp import round_length

TEXT_SCALE = 0.875
DIGIT_WIDTH = 0.6  # As a share of the text's size.


def add_coordinates(sheet: Sheet, ground: Ground) -> None:
    ax, size = sheet.ax, TEXT_SCALE * sheet.lettering.size
    is_in_degrees = ground.unit == "degree" and ground.metres_per_x is not None
    for axis, hemispheres in ((ax.xaxis, "EW"), (ax.yaxis, "NS")):
        labels = _InFull(hemispheres if is_in_degrees else None)
        axis.set_major_formatter(labels)
        axis.set_major_locator(_Spaced(labels, size))
    ax.tick_params(labelsize=size, length=0.4 * size, width=size / 12, pad=0.3 * size)
    ax.tick_params(top=True, right=True)
    ax.tick_params("y", labelrotation=90)
    for label in ax.get_yticklabels():
        label.set_verticalalignment("center")
    ax.grid(False)


class _InFull(Formatter):
    """Writes 5,000,000 or 12.5°E, with as many decimals as the ticks need."""

    def __init__(self, hemispheres: str | None) -> None:
        self._hemispheres = hemispheres

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        exact = np.round(values, 8)
        digits = next(n for n in range(9) if np.abs(exact - exact.round(n)).sum() < 1e-7 or n == 8)
        return [self._text(value, digits) for value in exact]

    def _text(self, value: float, digits: int) -> str:
        if not self._hemispheres:
            return f"{value:z,.{digits}f}".replace("-", "\N{MINUS SIGN}")
        value = (value + 180) % 360 - 180 if abs(value) > 180 else value
        side = "" if abs(value) in (0, 180) else self._hemispheres[int(value < 0)]
        return f"{abs(value):.{digits}f}°{side}"


class _Spaced(Locator):
    """Places ticks at round coordinates, clear of each other and of the frame's corners."""

    axis: Any

    def __init__(self, labels: _InFull, size: float) -> None:
        self._labels, self._size = labels, size

    def __call__(self) -> Any:
        low, high = sorted(self.axis.get_view_interval())
        ax = self.axis.axes
        length = ax.bbox.size[int(self.axis is ax.yaxis)] * POINTS_PER_INCH / ax.figure.dpi
        for count in range(7, 0, -1):
            ticks = np.array(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high))
            letters = max(map(len, self._labels.format_ticks(ticks.tolist())))
            label = DIGIT_WIDTH * self._size * letters * (high - low) / length  # In map units.
            if ticks[1] - ticks[0] > 1.5 * label:
                break
        ticks = ticks[(ticks >= low + 0.45 * label) & (ticks <= high - 0.45 * label)]
        return ticks if len(ticks) < 2 or ticks[1] - ticks[0] > 1.1 * label else ticks[:1]


def scale_bar(sheet: Sheet, metres_per_x: float, longest: float) -> AuxTransformBox:
    """A bar of a round length, of at most ``longest`` points.

    Its length is in the map's coordinates, so it stays true when the caller zooms.
    """
    ax, size = sheet.ax, TEXT_SCALE * sheet.lettering.size
    most = longest / sheet.size_of(ax.bbox)[0] * ax.viewLim.width * metres_per_x
    metres = round_length(most)
    parts = 5 if f"{metres:e}".startswith("5") else 4
    length, height = metres / metres_per_x, 0.5 * size / POINTS_PER_INCH

    box = AuxTransformBox(blended_transform_factory(ax.transData, sheet.figure.dpi_scale_trans))
    for at in range(parts):
        part = Rectangle((at * length / parts, 0), length / parts, height, gid=f"scale-bar-{at}")
        part.set(facecolor="white" if at % 2 else INK, edgecolor=INK, linewidth=size / 14)
        box.add_artist(part)
    unit, factor = ("km", 1e-3) if metres >= 1000 else ("m", 1) if metres >= 1 else ("cm", 100)
    style = sheet.lettering.style(size, color=INK, ha="center", va="baseline")
    for x, text in ((0, "0"), (length, f"{metres * factor:,g} {unit}")):
        box.add_artist(Text(x, 1.7 * height, text, **style))
    return box


def north_arrow(sheet: Sheet, north: float) -> DrawingArea:
    """An arrow that is turned clockwise by ``north`` degrees, with an upright N at its tip."""
    size = sheet.lettering.size
    turn = Affine2D().scale(size).rotate_deg(-north)
    # The box hugs the arrow in any direction.
    outline = turn.transform([(-0.55, -1), (0.55, -1), (-0.45, 2.15), (0.45, 2.15)])
    corner = outline.min(axis=0)
    box = DrawingArea(*(outline.max(axis=0) - corner))
    turn.translate(*-corner)
    for side, colour in ((-1, INK), (1, "white")):
        points = turn.transform([(0, 1), (0.55 * side, -1), (0, -0.5)])
        half = Polygon(points, facecolor=colour, edgecolor=INK, linewidth=size / 16)
        half.set(joinstyle="round", gid=f"north-arrow-{'left' if side < 0 else 'right'}")
        box.add_artist(half)
    x, y = turn.transform((0, 1.65))
    style = sheet.lettering.style(color=INK, ha="center", va="center_baseline")
    box.add_artist(Text(x, y, "N", **style))
    return box
