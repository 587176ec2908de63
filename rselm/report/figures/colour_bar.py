"""How values are shown: their colours on the map, and their colour bar beside it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnchoredOffsetbox, DrawingArea, HPacker, TextArea, VPacker
from matplotlib.patches import Polygon, Rectangle
from matplotlib.text import Text

from rselm.report.figures.lettering import INK
from rselm.report.figures.sheet import Sheet
from rselm.report.figures.unfamiliar import Unfamiliar
from rselm.report.ramp import LEVELS, Ramp

# These are multiples of the text's size.
LONGEST, THICKNESS, POINT, TICK, NAME_WIDTH = 22, 1.3, 1.2, 0.35, 10
SHADES = 96


@dataclass
class ColourBar:
    name: str
    ramp: Ramp
    extremes: tuple[float, float]  # The lowest and the highest value on the map.
    has_nodata: bool
    unfamiliar: Unfamiliar | None = None
    _drawn: Artist | None = field(default=None, init=False)

    @property
    def nodata_style(self) -> dict[str, Any]:
        return {"facecolor": "white"}  # No colour of the ramp is pale.

    def coloured(self, values: np.ndarray) -> np.ndarray:
        """The red, green, blue and opacity of values. NaN is transparent."""
        ramp = self.ramp
        palette = bytes.fromhex("".join(f"{colour[1:]}ff" for colour in ramp.colours()) + "00" * 4)
        levels = (values - ramp.low) * ((LEVELS - 1) / (ramp.high - ramp.low or 1))
        np.nan_to_num(levels.clip(0, LEVELS - 1, out=levels), copy=False, nan=LEVELS)
        return np.frombuffer(palette, "uint8").reshape(-1, 4)[levels.round().astype("uint8")]

    def draw(self, sheet: Sheet, columns: int, **place: Any) -> Artist:
        """Draw the bar, in place of any earlier one. It stands beside a map, and lies below one.

        The layout asks for more columns when a key is too tall, so those shorten a standing bar.
        """
        lettering, size = sheet.lettering, sheet.lettering.size
        is_upright = place["bbox_to_anchor"] == (1, 1)
        if is_upright:
            length, width = min(LONGEST * size, 0.5 * sheet.room) / columns**0.7, NAME_WIDTH * size
        else:
            length = width = min(LONGEST * size, sheet.room - 9 * size)
        parts: list[Artist] = [
            TextArea(lettering.wrapped(self.name, width), textprops=lettering.style()),
            self._bar(sheet, length, is_upright),
        ]
        entries = [("No data", self.nodata_style)] if self.has_nodata else []
        entries += [(self.unfamiliar.label, self.unfamiliar.style)] if self.unfamiliar else []
        for text, style in entries:
            swatch = DrawingArea(THICKNESS * size, size)
            swatch.add_artist(Rectangle((0, 0), THICKNESS * size, size, **_edge(size) | style))
            label = TextArea(text, textprops=lettering.style())
            children: list[Artist] = [swatch, label] if style.get("visible", True) else [label]
            parts.append(HPacker(children=children, align="center", sep=0.6 * size, pad=0))
        if self._drawn:
            self._drawn.remove()
        column = VPacker(children=parts, align="left", sep=0.8 * size, pad=0)
        box = AnchoredOffsetbox(child=column, pad=0, borderpad=0, frameon=False, **place)
        self._drawn = sheet.ax.add_artist(box)
        box.set_clip_on(False)
        return box

    def _bar(self, sheet: Sheet, length: float, is_upright: bool) -> DrawingArea:
        lettering, size, ramp = sheet.lettering, sheet.lettering.size, self.ramp
        ticks, thick = ramp.ticks(min(round(length / (2.5 * size)), 7)), THICKNESS * size
        slack = (ramp.high - ramp.low) / LEVELS  # Rounding errors must not give an end an arrow.
        below = POINT * size * (self.extremes[0] < ramp.low - slack)
        above = POINT * size * (self.extremes[1] > ramp.high + slack)
        widest = max(lettering.width(text) for _, text in ticks)
        overhang = (size if is_upright else widest) / 2
        start = max(below, overhang - length * ticks[0][0] / 100)
        long, wide = start + length + max(above, overhang), thick + 2 * TICK * size
        area = DrawingArea(wide + widest, long) if is_upright else DrawingArea(long, wide + size)

        def at(*points: tuple[float, float]) -> np.ndarray:
            """Convert points from (along the bar, across it towards the numbers) to (x, y)."""
            along, across = np.transpose(points)
            x, y = (across, start + along) if is_upright else (start + along, wide + size - across)
            return np.column_stack([x, y])

        tip = [(length, thick), (length + above, thick / 2), (length, 0)]
        outline = [(0, 0), (-below, thick / 2), (0, thick), *tip]
        # Each shade reaches to the far end, so that no seam shows between two.
        for number, colour in enumerate(ramp.colours(SHADES)):
            edge = length * number / SHADES
            shape = [(edge, 0), (edge, thick), *tip] if number else outline
            area.add_artist(Polygon(at(*shape), facecolor=colour, linewidth=0, snap=False))
        area.add_artist(Polygon(at(*outline), fill=False, snap=False, **_edge(size)))
        align = (
            {"ha": "left", "va": "center_baseline"} if is_upright else {"ha": "center", "va": "top"}
        )
        for percent, text in ticks:
            along = length * percent / 100
            mark = at((along, thick), (along, thick + TICK * size))
            area.add_artist(Line2D(mark[:, 0], mark[:, 1], color=INK, linewidth=size / 14))
            x, y = at((along, wide))[0]
            area.add_artist(Text(x, y, text, **lettering.style(None, **align)))
        return area


def _edge(size: float) -> dict[str, Any]:
    return {"edgecolor": INK, "linewidth": size / 14}
