"""Show the user's text as it was typed, in fonts that have its letters."""

import re
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path

from rselm.base.messages import Remarks, as_unicode, listing

FONT = "DejaVu Sans"  # It comes with matplotlib, so a figure looks the same on every computer.
INK = "#1a1a1a"
BOX = "\N{WHITE SQUARE}"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ufffe\uffff]")  # An SVG cannot hold most of these.


@dataclass(frozen=True)
class Lettering:
    """The fonts of one figure. Sizes and widths are in points."""

    size: float
    families: tuple[str, ...]
    boxed: frozenset[str]  # The letters that are replaced by a box.
    is_truetype: bool

    @classmethod
    def of(cls, texts: Iterable[str], size: float, is_svg: bool, remarks: Remarks) -> "Lettering":
        """Choose fonts for these texts. An SVG keeps letters that no installed font has."""
        missing = set(_plain("".join(texts))) - _letters_of(FONT)
        families = [FONT]
        for family in _installed_families() if missing else ():
            if covered := missing and missing & _letters_of(family):
                families.append(family)
                missing -= covered
        if missing:
            remarks.warn(
                f"No installed font has the letters {listing(sorted(missing))}, so they can show "
                "as boxes. Install a font that has them, such as one of the Noto family."
            )
        is_truetype = all(_file_of(family).lower().endswith(".ttf") for family in families)
        boxed = frozenset(() if is_svg else missing)
        # The last entry lets the reader of an SVG use a similar font.
        return cls(size, (*families, "sans-serif"), boxed, is_truetype)

    def style(self, size: float | None = None, **more: Any) -> dict[str, Any]:
        """The properties of a text. They keep matplotlib from reading "$x$" as a formula."""
        return {
            "fontfamily": list(self.families),
            "fontsize": size or self.size,
            "parse_math": False,
            "usetex": False,
            **more,
        }

    def width(self, text: str, size: float | None = None) -> float:
        font = FontProperties(family=list(self.families), size=size or self.size)
        measure = text_to_path.get_text_width_height_descent
        return max(measure(line, font, False)[0] for line in self._shown(text).split("\n"))

    def wrapped(self, text: str, width: float, lines: int = 4, size: float | None = None) -> str:
        """Break a text into lines that fit the width. What needs more lines ends in an ellipsis."""
        fitted = text = self._shown(text)
        columns = len(text)
        while (needed := self.width(fitted, size)) > width and columns > 2:
            columns = max(min(columns - 1, int(columns * width / needed) + 1), 2)
            parts = textwrap.wrap(text, columns) or [""]
            if len(parts) > lines:
                rest = " ".join(parts[lines - 1 :]) if lines > 1 else text
                parts[lines - 1 :] = [rest[: columns - 1].rstrip() + "…"]
            fitted = "\n".join(parts)
        return fitted

    def _shown(self, text: str) -> str:
        plain = "\n".join(map(_plain, text.split("\n")))
        return "".join(BOX if letter in self.boxed else letter for letter in plain)


def _plain(text: str) -> str:
    return _CONTROL.sub(" ", as_unicode(text))


def _file_of(family: str) -> str:
    return fontManager.findfont(FontProperties(family=[family]))


def _letters_of(family: str) -> set[str]:
    try:
        return set(map(chr, font_manager.get_font(_file_of(family)).get_charmap()))
    except (OSError, RuntimeError):  # The font's file is damaged.
        return set()


def _installed_families() -> list[str]:
    """The names of the upright fonts, with those most like the default font first."""
    # matplotlib lists the fonts only once, and would miss one that was installed since.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):  # It cannot use some, such as emoji.
            fontManager.addfont(path)
    names = {font.name for font in fontManager.ttflist if font.style == "normal"}
    # The "last resort" font claims every letter, and has only placeholders.
    usable = (name for name in names if "lastresort" not in name.lower().replace(" ", ""))
    return sorted(usable, key=lambda name: (not re.search("Sans|Hei|Gothic", name), name))
