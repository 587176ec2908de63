"""The coordinates on a map's frame. They follow when the caller zooms or resizes the axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import Formatter, Locator, MaxNLocator

from rselm.report.figures.ground import Ground
from rselm.report.figures.sheet import POINTS_PER_INCH, Sheet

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
    """Round coordinates whose labels stay clear of each other and of the frame's corners."""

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
