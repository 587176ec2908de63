"""What a figure is drawn on: a page of an exact width, or the caller's axes."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from rselm.errors import OptionError
from rselm.report.figures.lettering import FONT, INK, Lettering

POINTS_PER_INCH = 72
POINTS_PER_CM = POINTS_PER_INCH / 2.54
MOST_PIXELS = 6_000  # Across the page. Memory grows with the square of this.
TITLE_SCALE, SMALL_SCALE = 1.35, 0.875

_STYLE: dict[Any, Any] = {
    "font.sans-serif": [FONT, "Verdana", "Arial"],
    "text.hinting": "no_hinting",  # Hinting would make the width of a text depend on the dpi.
    **dict.fromkeys(("text.color", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
}
# Without a date, the same input gives the same file.
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_ONE_AT_A_TIME = threading.RLock()  # All threads share matplotlib's settings.


def text_size(width_cm: float) -> float:
    """The text's size in points: 7 in a journal's column, 8 on a page, more on a poster."""
    return 7 if width_cm < 12 else max(8, 0.4 * width_cm)


def require_drawable(width_cm: float, dpi: int) -> None:
    if (pixels := round(width_cm / 2.54 * dpi)) > MOST_PIXELS:
        most = int(MOST_PIXELS * 2.54 / width_cm)
        raise OptionError(
            f"A figure of {width_cm:.4g} cm at {dpi} dpi is {pixels:,} pixels across, which is "
            f"past the limit of {MOST_PIXELS:,}. Use --dpi {most} or less."
        )


@contextmanager
def drawing(is_own_page: bool) -> Iterator[None]:
    """Set matplotlib up, and restore it afterwards. The caller's axes keep the caller's style."""
    with _ONE_AT_A_TIME, ExitStack() as stack:
        if is_own_page:
            stack.enter_context(matplotlib.style.context(["default", _STYLE]))
        # rselm has its own warning for missing letters.
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for log in map(logging.getLogger, ("matplotlib.font_manager", "fontTools")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.ERROR)
        yield


@dataclass(frozen=True)
class Sheet:
    """The axes and lettering of a figure. Lengths are in points, and a page grows to fit."""

    ax: Axes
    lettering: Lettering
    dpi: int
    page_width: float | None  # None for the caller's axes.

    @classmethod
    def page(cls, width_cm: float, dpi: int, lettering: Lettering) -> "Sheet":
        # The figure is one inch square, and its parts reach beyond it. `save` cuts out the page.
        ax = Figure(figsize=(1, 1), dpi=dpi).add_axes((0, 0, 1, 1))
        ax.spines[:].set_linewidth(lettering.size / 14)
        return cls(ax, lettering, dpi, width_cm * POINTS_PER_CM)

    @property
    def figure(self) -> Any:
        return self.ax.figure.figure  # The axes can be in a subfigure.

    @property
    def room(self) -> float:
        """The width within the page's margins, or that of the caller's axes."""
        if self.page_width:
            return self.page_width - 2 * self._margin
        return self.size_of(self.ax.bbox)[0]

    def resize(self, width: float, height: float) -> None:
        """Give a page's axes this size."""
        self.ax.set_position((0, 0, width / POINTS_PER_INCH, height / POINTS_PER_INCH))

    def size_of(self, box: Any) -> tuple[float, float]:
        """The width and height of a box that matplotlib measured in pixels."""
        width, height = box.size * POINTS_PER_INCH / self.figure.dpi
        return width, height

    def add_title(self, title: str | None, width: float, **place: Any) -> None:
        if title:
            size = TITLE_SCALE * self.lettering.size
            text = self.lettering.wrapped(title, width, size=size)
            self.ax.set_title(text, pad=0.7 * size, **self.lettering.style(size), **place)

    def add_caption(self, text: str, width: float) -> None:
        """Write a few lines under the title of the x axis."""
        size = self.lettering.size
        self.ax.annotate(
            self.lettering.wrapped(text, width, 6, SMALL_SCALE * size),
            (0, 0),
            (0, -size),
            xycoords=("axes fraction", self.ax.xaxis.label),
            textcoords="offset points",
            **self.lettering.style(SMALL_SCALE * size, va="top"),
        )

    def add_credits(self, text: str) -> None:
        """Write a line under all that has been drawn."""
        size, drawn = SMALL_SCALE * self.lettering.size, self.ax.get_tightbbox()
        assert drawn
        left, bottom = self.size_of(Bbox([self.ax.bbox.p0, drawn.p0]))
        self.ax.annotate(
            self.lettering.wrapped(text, max(self.size_of(drawn)[0], self.room / 2), 6, size),
            (0, 0),
            (left, bottom - size),
            xycoords="axes fraction",
            textcoords="offset points",
            **self.lettering.style(size, va="top"),
        )

    def save(self, target: Path | BinaryIO, kind: str, dpi: int | None = None) -> None:
        """Save the figure as a ``kind`` of "png", "svg" or "pdf"."""
        dpi = dpi or self.dpi
        settings: dict[Any, Any] = {
            "svg.fonttype": "none",
            "svg.hashsalt": "rselm",
            "svg.image_inline": True,
            # Type 42 is editable, but matplotlib embeds only plain TrueType fonts soundly as that.
            "pdf.fonttype": 42 if self.lettering.is_truetype else 3,
        }
        with matplotlib.rc_context(settings):
            box = self._page_box(dpi if kind == "png" else None) or "tight"
            self.figure.savefig(
                target, format=kind, dpi=dpi, bbox_inches=box, metadata=_NO_DATE.get(kind)
            )

    @property
    def _margin(self) -> float:
        return 0.6 * self.lettering.size

    def _page_box(self, dpi: int | None) -> Bbox | None:
        """The page in inches, centred on what was drawn. With a dpi, it has whole pixels."""
        if not self.page_width:
            return None
        drawn = self.figure.get_tightbbox().padded(self._margin / POINTS_PER_INCH)
        width, height = self.page_width / POINTS_PER_INCH, drawn.height
        if dpi:
            width, height = ((round(side * dpi) + 1e-6) / dpi for side in (width, height))
        return Bbox.from_bounds((drawn.x0 + drawn.x1 - width) / 2, drawn.y0, width, height)
