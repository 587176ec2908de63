"""The user's own codes, names and colours, from a table, a QGIS style or an earlier map."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from rselm.base import limits
from rselm.base.class_names import name_key, tidy_name, unnumbered, whole_number
from rselm.base.csv_tables import read_text
from rselm.base.legend import LandClass, Legend, Reclassed
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.locations import local_path, shown
from rselm.gis.rasters import is_raster
from rselm.map_files.legend_table import Row, read_colour, table_rows
from rselm.map_files.qgis_ramps import Symbols, symbols_of_export, symbols_of_style
from rselm.map_files.stored_names import (
    means_no_class,
    means_no_data,
    read_stored_names,
    sidecars_of,
)


@dataclass(frozen=True)
class UserLegend:
    name: str
    legends: tuple[Legend, ...]  # One for each column of codes. They have the same names.
    files: tuple[str, ...]
    steps: Symbols | None = None  # If it is a style in steps, each of which can hold several codes.

    @property
    def legend(self) -> Legend:
        return self.legends[0]

    @property
    def class_codes(self) -> list[int]:
        """The codes that are classes, even if they look like a raster's fill."""
        if not self.legend.own_codes:
            return []
        return [item.code for item in self.legend if not means_no_class(item.name)]

    @property
    def fill_codes(self) -> list[int]:
        """The codes that it names as having no data."""
        coded = (item for legend in self.legends if legend.own_codes for item in legend)
        return [item.code for item in coded if means_no_data(item.name)]

    def fitting(self, current: Legend) -> Legend:
        """Of this file's columns of codes, choose the legend that best fits ``current``."""
        if self.steps and not current.has_names and (classes := self.steps.classes(current.codes)):
            return _legend_of(classes, own_codes=True)
        codes = set(current.codes if current.own_codes else ())
        return max(self.legends, key=lambda legend: len(codes & set(legend.codes)))

    def applied_to(self, current: Legend, source: str, remarks: Remarks) -> Reclassed:
        """Give ``current`` these codes, names and colours, matching classes by name or code."""
        legend = self.fitting(current)
        joint, positions = legend.union(current)
        pairs = [(item, joint.classes[at]) for item, at in zip(current, positions, strict=True)]
        unlisted = [item.name for item, new in pairs if new not in legend.classes]
        if len(unlisted) == len(current):
            remedy = "Use the same names or codes."
            if not current.own_codes:
                remedy = "Use the same names, since those classes have no codes of their own."
            raise InputError(
                f"No class of {source} ({listing(current.names)}) is in the legend {self.name} "
                f"({listing(legend.names)}). {remedy}"
            )
        if unlisted:
            remarks.warn(
                f"The legend {self.name} lacks these classes of {source}, so their codes and "
                f"colours can differ between runs: {listing(unlisted)}."
            )
        pairs = [
            (old, replace(new, name=old.name) if new.is_unnamed and not old.is_unnamed else new)
            for old, new in pairs
        ]
        if current.own_codes and not legend.own_codes:  # Real codes outrank the rows' numbers.
            pairs = [(old, replace(new, code=old.code)) for old, new in pairs]
        if renamed := [
            f"{old.name} as {new.name}"
            for old, new in pairs
            if whole_number(old.name) is None
            and name_key(unnumbered(new.name, new.code)) not in name_key(old.name)
        ]:
            remarks.warn(
                f"{source} and the legend {self.name} share no name, so their codes were matched: "
                f"{listing(renamed)}."
            )
        recoded = [
            f"{new.name} {old.code} as {new.code}" for old, new in pairs if old.code != new.code
        ]
        if recoded and current.own_codes:
            remarks.note(f"The legend changes these codes of {source}: {listing(recoded)}.")
        return Reclassed.of([new for _, new in pairs])


def read_legend(location: str | None, remarks: Remarks) -> UserLegend | None:
    if location is None:
        return None
    path = local_path(location, "legend")
    files, symbols, versions = [path], Symbols(), list[list[Row]]()
    if raster := is_raster(location, "legend"):
        stored = read_stored_names(raster, remarks)
        files, symbols = [path, *sidecars_of(path)], stored.steps or Symbols()
        versions = [[(item.code, item.name, item.colour) for item in stored.legend]]
    elif path.suffix.lower() == ".qml":
        root = _read_style(path)
        symbols = symbols_of_style(root)
        versions = [[*_rows_of(symbols), *_category_rows(root, path)]]
    elif path.suffix.lower() in (".csv", ".tsv", ".txt", ".clr"):
        _require_short(path, re.finditer(r"\w.*", text := read_text(path)))
        symbols = symbols_of_export(text) or Symbols()
        versions = [_rows_of(symbols)] if symbols.items else table_rows(text, path)
    else:
        raise InputError(
            f"The legend {path} must be a CSV, a QGIS style (.qml) or colour map, or a map."
        )
    if not versions[0]:
        raise InputError(
            f"The legend {path} lists no class. Give each a name, a code and a colour."
        )
    legends = (
        _legend_of(_numbered(list(dict.fromkeys(rows)), path), rows[0][0] is not None)
        for rows in versions
    )
    steps = symbols if symbols.are_steps else None
    return UserLegend(shown(location), tuple(legends), tuple(map(str, files)), steps)


def usable_code(code: int, source: object) -> int:
    if abs(code) > limits.CLASS_CODE:
        raise InputError(
            f"{source} has class codes beyond {limits.CLASS_CODE:,}. Use smaller ones."
        )
    return code


def _legend_of(classes: tuple[LandClass, ...], own_codes: bool) -> Legend:
    colours = {item.code: item.colour for item in classes}
    return Legend.of({item.code: item.name for item in classes}, own_codes, colours=colours)


def _rows_of(symbols: Symbols) -> list[Row]:
    return [(item.code, item.name, item.colour) for item in symbols.classes()]


def _require_short(path: Path, rows: Iterator[object]) -> None:
    """Stop counting at the limit, so that a huge file is refused at once."""
    if next(islice(rows, limits.LEGEND_ROWS, None), None):
        raise InputError(
            f"The legend {path} has over {limits.LEGEND_ROWS:,} rows, but the limit is "
            f"{limits.CLASSES} classes. Is it a legend?"
        )


def _numbered(rows: list[Row], path: Path) -> tuple[LandClass, ...]:
    """A legend without codes is numbered in its own order, from 1."""
    limits.require_at_most(len(rows), limits.CLASSES, f"Classes in {path}", "Is it a legend?")
    lacking = [name for code, name, _ in rows if code is None]
    if 0 < len(lacking) < len(rows):
        raise InputError(f"The legend {path} has no code for {listing(lacking)}. Fill it in.")
    classes: dict[int, LandClass] = {}
    for number, (given, name, colour) in enumerate(rows, 1):
        code = number if given is None else usable_code(given, path)
        if code in classes:
            raise InputError(
                f"The legend {path} gives the code {code} to both {classes[code].name} and {name}. "
                "Give each its own, or merge classes with rselm clean --merge."
            )
        classes[code] = LandClass(code, name or str(code), colour)
    return tuple(classes.values())


def _read_style(path: Path) -> ElementTree.Element:
    try:
        content = path.read_bytes()
        _require_short(path, re.finditer(rb"<(paletteEntry|item|category) ", content))
        return ElementTree.fromstring(content)
    except (OSError, ElementTree.ParseError) as error:
        raise InputError(
            f"Cannot read the legend {path} ({error}). Save the style again."
        ) from None


def _category_rows(root: ElementTree.Element, path: Path) -> Iterator[Row]:
    """The categories of a vector layer's style."""
    symbols = {item.get("name"): item for item in root.iterfind("renderer-v2/symbols/symbol")}
    for category in root.iterfind("renderer-v2/categories/category"):
        if value := tidy_name(category.get("value", "")):
            symbol = symbols.get(category.get("symbol"), category)
            # QGIS before 3.18 writes prop elements, and later versions write Option elements.
            fills = [item.get("value", "") for item in symbol.iterfind(".//Option[@name='color']")]
            fills += [item.get("v", "") for item in symbol.iterfind(".//prop[@k='color']")]
            colour = read_colour(",".join(fills[0].split(",")[:3]), str(path)) if fills else ""
            code = whole_number(value)
            yield code, value if code is None else tidy_name(category.get("label", "")), colour
