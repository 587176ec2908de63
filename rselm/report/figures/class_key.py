"""How classes are shown: their colours on the map, and their legend beside it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.legend import Legend as DrawnLegend
from matplotlib.patches import Patch

from rselm.base.legend import LandClass, Legend
from rselm.report.figures.sheet import Sheet
from rselm.report.figures.unfamiliar import Unfamiliar

# A legend lists all classes up to the first number. Past it, it lists only the largest.
MOST_LISTED, LARGEST_LISTED = 50, 30
MOST_IN_FULL_SIZE = 20  # A longer legend has smaller text.
NAME_WIDTH = 16  # In multiples of the text's size. Longer names are wrapped.
_NODATA_GREYS = (255, 217, 190, 160, 130)
_DISTINCT = 50  # Two colours are told apart if red, green or blue differs by this much.


@dataclass(frozen=True)
class ClassKey:
    legend: Legend
    pixels: np.ndarray  # Of each class.
    has_nodata: bool
    unfamiliar: Unfamiliar | None = None

    @property
    def listed(self) -> list[LandClass]:
        present = np.flatnonzero(self.pixels)
        if len(present) > MOST_LISTED:
            present = np.argsort(-self.pixels, kind="stable")[:LARGEST_LISTED]
        return [self.legend.classes[at] for at in present]

    @property
    def unlisted(self) -> int:
        return int(np.count_nonzero(self.pixels)) - len(self.listed)

    @property
    def nodata_style(self) -> dict[str, Any]:
        """The style of nodata: white, or hatched on an unused grey if a class is pale."""
        colours = np.array([item.rgb for item in self.legend])[self.pixels > 0]
        gaps = {grey: np.abs(colours - grey).max(axis=1).min() for grey in _NODATA_GREYS}
        grey = max(gaps, key=lambda grey: min(gaps[grey], _DISTINCT))
        if gaps[255] >= _DISTINCT:
            return {"facecolor": "white"}
        return {"facecolor": str(grey / 255), "hatch": "/////", "edgecolor": str(grey / 255 - 0.25)}

    def coloured(self, classes: np.ndarray) -> np.ndarray:
        """The red, green, blue and opacity of positions in the legend. Nodata is transparent."""
        palette = np.zeros((int(self.legend.no_class) + 1, 4), "uint8")
        palette[: len(self.legend)] = [(*item.rgb, 255) for item in self.legend]
        return palette[classes]

    def draw(self, sheet: Sheet, columns: int, **place: Any) -> DrawnLegend:
        """Draw the legend, in place of any earlier one."""
        lettering, listed = sheet.lettering, self.listed
        edge: dict[str, Any] = {"edgecolor": "0.35", "linewidth": lettering.size / 20}
        size = lettering.size * (0.875 if len(listed) > MOST_IN_FULL_SIZE else 1)
        width = max(min(NAME_WIDTH * size, sheet.room - 5 * size), 12 * size)
        entries = [
            (lettering.wrapped(item.name, width, size=size), Patch(facecolor=item.colour, **edge))
            for item in listed
        ]
        if self.unlisted:
            entries.append((f"and {self.unlisted:,} more classes", Patch(visible=False)))
        if self.has_nodata:
            entries.append(("No data", Patch(**edge | self.nodata_style)))
        if self.unfamiliar:
            entries.append((self.unfamiliar.label, Patch(**edge | self.unfamiliar.style)))
        # The names are put in afterwards, because matplotlib can drop those that start with "_".
        drawn = sheet.ax.legend(
            [swatch for _, swatch in entries],
            ["name"] * len(entries),
            ncols=columns,
            fontsize=size,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            handlelength=1.5,
            handleheight=1.1,
            handletextpad=0.6,
            labelspacing=0.45,
            columnspacing=1.6,
            **place,
        )
        for text, (name, _) in zip(drawn.get_texts(), entries, strict=True):
            text.set(text=name, **lettering.style(size))
        return drawn
