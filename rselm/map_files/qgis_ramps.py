"""Read the classes of a raster from its QGIS style, or from QGIS's export of its colour map."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from rselm.base.class_names import tidy_name, whole_number
from rselm.base.legend import LandClass

_NUMBER = r"[+-]?(?:inf|\d+(?:\.\d*)?(?:e[+-]?\d+)?)"
# A value, its red, green, blue and opacity, and its label.
_EXPORTED = re.compile(
    rf"({_NUMBER})(, ?|[; \t])(\d+)\2(\d+)\2(\d+)\2\d+(?:\2(.*))?$", re.IGNORECASE
)


@dataclass(frozen=True)
class Symbols:
    """The values of a QGIS style, each with its label, which can be empty, and its colour."""

    items: tuple[tuple[float, str, str], ...] = ()
    are_steps: bool = False  # If so, each value is the top of a range that starts above the last.

    @property
    def has_names(self) -> bool:
        return any(label and whole_number(label) is None for _, label, _ in self.items)

    def classes(self, codes: Iterable[int] | None = None) -> tuple[LandClass, ...]:
        """The classes that the style names. A step names the ``codes`` in its range, or one."""
        if not self.are_steps:
            named = {int(item[0]): item for item in self.items if item[0] % 1 == 0}
        else:
            steps = sorted(self.items)
            if codes is None:
                tops = [math.floor(top) for top, _, _ in steps if math.isfinite(top)]
                codes = [*tops, max(tops, default=0) + 1]
            step_of = (
                (code, next((step for step in steps if code <= step[0]), None)) for code in codes
            )
            named = {code: step for code, step in step_of if step}
        return tuple(
            LandClass(code, str(code) if whole_number(label) == code else label, colour)
            for code, (_, label, colour) in named.items()
            if label
        )


def symbols_of_style(root: Element) -> Symbols:
    """The entries of a paletted style, or those of a colour ramp."""
    entries = list(root.iter("paletteEntry"))
    shader = None if entries else root.find(".//colorrampshader[item]")
    items = [
        (item.get("value", ""), item.get("label", ""), item.get("color", ""))
        for item in (entries if shader is None else shader.iter("item"))
    ]
    return _symbols(items, "" if shader is None else shader.get("colorRampType", "INTERPOLATED"))


def symbols_of_export(text: str) -> Symbols | None:
    """Read an exported colour map or a .clr file. Return None if the text is neither."""
    lines = [line.strip() for line in text.splitlines() if line.strip(" \t,;")[:1] not in "#"]
    kind = lines and re.fullmatch(r"INTERPOLATION:\s*(\w+)\W*", lines[0], re.IGNORECASE)
    rows = [_EXPORTED.fullmatch(line) for line in lines[bool(kind) :]]
    if not rows or not all(rows):
        return None
    items = [
        (row[1], (row[6] or row[1]).strip('"'), "#{:02x}{:02x}{:02x}".format(*map(int, colour)))
        for row in filter(None, rows)
        for colour in [row.group(3, 4, 5)]
    ]
    return _symbols(items, kind[1].upper() if kind else "")


def _symbols(items: list[tuple[str, str, str]], ramp: str) -> Symbols:
    """Tidy a style's entries. In a colour ramp, of type ``ramp``, numbers are not names."""
    return Symbols(
        tuple(
            (
                float(value),
                tidy_name(label) if not ramp or _is_worded(label) else "",
                colour.lower() if re.fullmatch("#[0-9a-fA-F]{6}", colour) else "",
            )
            for value, label, colour in items
            if re.fullmatch(_NUMBER, value.strip(), re.IGNORECASE)
        ),
        are_steps=ramp == "DISCRETE",
    )


def _is_worded(label: str) -> bool:
    """Whether a label has words, unlike a number or a range such as "10 - 20 m"."""
    rest = re.sub(r"\binf\b", "0", label)
    return bool(re.search(r"[^\W\d]{3}" if re.search(r"\d", rest) else r"[^\W\d]", rest))
