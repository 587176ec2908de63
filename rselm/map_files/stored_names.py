"""Read the class names and colours that rselm or another program stored with a raster."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import msgspec
import rasterio.shutil
from rasterio.io import MemoryFile

from rselm.base.class_names import (
    finest_names,
    name_key,
    tidy_name,
    unnumbered,
    usual_colours,
    whole_number,
)
from rselm.base.csv_tables import column_key
from rselm.base.legend import LandClass, Legend
from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.locations import shown
from rselm.gis.rasters import GDAL_ERRORS, OWN_TAG, open_raster
from rselm.map_files.qgis_ramps import Symbols, symbols_of_style
from rselm.map_files.styles import NAME_USAGE, VALUE_USAGE, style_files

_NAMES_OF_NO_DATA = ("nodata", "nodatavalue", "notobserved", "maskedpixels", "fill", "fillvalue")
_MINIMUM_USAGE, _MAXIMUM_USAGE = "3", "4"
# What the column of names is usually called in an attribute table, the most telling first.
_NAME_COLUMNS = (
    "class_?names?",
    r"class(es)?|label|names?|category|legend|land_?(cover|use)\w*|lulc|cover",
    r"\w*(class|label|name|cover|descr)\w*",
)


class _Entry(NamedTuple):
    value: Any
    name: str
    colour: str = ""
    class_value: Any = None


@dataclass(frozen=True)
class StoredNames:
    legend: Legend = Legend(())  # A colour is empty where none was stored.
    source: str = ""  # Where another program's names were found, for messages.
    # ArcGIS numbers a map's pixels from 0, and keeps each class's own code in the field Classvalue.
    # CORINE does the like with its three-digit numbers.
    class_values: dict[int, int] = field(default_factory=dict)
    steps: Symbols | None = None  # A style in steps, which names whatever codes lie in each.


def means_no_data(name: str) -> bool:
    return name_key(unnumbered(name)) in _NAMES_OF_NO_DATA


def means_no_class(name: str) -> bool:
    """Whether this name marks a usual fill value, such as 0 or 255, as no class."""
    return means_no_data(name) or name_key(unnumbered(name)) in ("unclassified", "background")


def read_stored_names(path: str, remarks: Remarks) -> StoredNames:
    """Take the names from the first place that has some."""
    with open_raster(path) as dataset:
        with suppress(msgspec.DecodeError):
            tagged = msgspec.json.decode(dataset.tags().get(OWN_TAG, ""), type=Legend)
            classes = _classes([_Entry(item.code, item.name, item.colour) for item in tagged])
            return StoredNames(Legend(classes, tagged.own_codes))
        style = sidecars_of(Path(path))[0]
        symbols = symbols_of_style(_read_xml(style, remarks))
        sources = [
            (style.name, [_Entry(*vars(item).values()) for item in symbols.classes()]),
            *_entries_by_source(dataset, Path(path), remarks),
        ]
    legends = [(source, Legend(_classes(entries))) for source, entries in sources]
    # QGIS labels each value with its own number by default. Such a style still gives the colours.
    source, legend = next((pair for pair in legends if pair[1].has_names), ("", legends[0][1]))
    class_values = _numbers_in_names(legend) | {
        value: code
        for _, entries in sources
        for entry in entries
        if (value := whole_number(entry.value)) is not None
        and (code := whole_number(entry.class_value)) is not None
    }
    steps = symbols if symbols.are_steps and symbols.has_names else None
    return StoredNames(legend, source, class_values, steps)


def _numbers_in_names(legend: Legend) -> dict[int, int]:
    """The number that starts each name, as in "311 - Broad-leaved forest", if all have one."""
    named = [item for item in legend if not item.is_unnamed and not means_no_class(item.name)]
    matches = {item.code: re.match(r"(\d+) ?[-:] ", item.name) for item in named}
    numbers = {code: int(match[1]) for code, match in matches.items() if match}
    return numbers if len(set(numbers.values())) == len(named) else {}


def sidecars_of(path: Path) -> list[Path]:
    """The raster's .qml, .aux.xml, .vat.dbf and .vat.cpg, spelt as on disk where they exist."""
    on_disk = {}
    with suppress(OSError):  # A URL has no folder to list.
        on_disk = {item.name.casefold(): item for item in path.parent.iterdir()}
    return [
        item if item in on_disk.values() else on_disk.get(item.name.casefold(), item)
        for item in style_files(path)
    ]


def _entries_by_source(
    dataset: Any, path: Path, remarks: Remarks
) -> Iterator[tuple[str, list[_Entry]]]:
    _, auxiliary, value_table, code_page = sidecars_of(path)
    for source, root in (
        (auxiliary.name, _read_xml(auxiliary, remarks)),
        ("the raster itself", _as_vrt(dataset)),
        # From 3.12 on, GDAL keeps the table in this TIFF tag. Older versions show it only here.
        ("the raster itself", _parse(dataset.get_tag_item("TIFFTAG_GDAL_METADATA", "_DEBUG_"))),
    ):
        yield source, _from_gdal_table(root)
        categories = root.iterfind(".//CategoryNames[1]/Category")
        yield source, [_Entry(code, item.text or "") for code, item in enumerate(categories)]
    yield value_table.name, _from_value_table(value_table, code_page, remarks)
    yield "the raster's metadata", _from_tags(dataset.tags() | dataset.tags(1))


def _classes(entries: list[_Entry]) -> tuple[LandClass, ...]:
    classes = {}
    for entry in entries:
        # ENVI names a class after its region of interest, as in "water [Blue] 512 points".
        name = re.sub(r" \[\w+\] \d+ points$", "", tidy_name(entry.name))
        colour = entry.colour.lower() if re.fullmatch("#[0-9a-fA-F]{6}", entry.colour) else ""
        if (code := whole_number(entry.value)) is not None and name:
            classes[code] = LandClass(
                code, str(code) if whole_number(name) == code else name, colour
            )
    return tuple(classes.values())


def _from_gdal_table(root: Element) -> list[_Entry]:
    """Read a raster attribute table. If it has no column of values, the row number is the value."""
    if (table := root.find(".//GDALRasterAttributeTable")) is None:
        return []
    rows = [[cell.text or "" for cell in row] for row in table.iter("Row")]
    columns: dict[str, list[Any]] = {}
    by_usage: dict[str | None, list[Any]] = {}
    for at, column in enumerate(table.iter("FieldDefn")):
        cells = [row[at] if at < len(row) else "" for row in rows]
        columns[column.findtext("Name", "")] = cells
        by_usage.setdefault(column.findtext("Usage"), cells)
    values = by_usage.get(VALUE_USAGE) or _column(columns, "value|pixel_?value")
    if not values and (lowest := by_usage.get(_MINIMUM_USAGE)):
        ranges = zip(lowest, by_usage.get(_MAXIMUM_USAGE, lowest), strict=True)
        values = [low if low == high else None for low, high in ranges]
    elif not values:
        first, step = whole_number(table.get("Row0Min", 0)), whole_number(table.get("BinSize", 1))
        values = list(range(first, first + len(rows))) if first is not None and step == 1 else []
    return _from_columns(columns, values, by_usage.get(NAME_USAGE))


def _from_value_table(path: Path, code_page: Path, remarks: Remarks) -> list[_Entry]:
    """Read ArcGIS's .vat.dbf."""
    if not path.is_file():
        return []
    from rselm.gis.vectors.open_vectors import read_attributes  # geopandas is slow to import.

    try:
        columns = read_attributes(path, [code_page] if code_page.is_file() else [])
    except InputError:
        remarks.warn(f"Cannot read {shown(path)}, so any class names in it were not used.")
        return []
    return _from_columns(columns, _column(columns, "value"))


def _from_columns(
    columns: dict[str, list[Any]], values: list[Any], names: list[Any] | None = None
) -> list[_Entry]:
    names = names or _name_column(columns) or values
    class_values = _column(columns, "class_?value") or _column(columns, r"(\w+_)?code(_\w+)?")
    if len(set(class_values)) < len(values):  # The code of a broader level repeats.
        class_values = _column(columns, "class_?value") or [None] * len(values)
    return [
        _Entry(value, str(name), class_value=code)
        for value, name, code in zip(values, names, class_values, strict=False)
    ]


def _name_column(columns: dict[str, list[Any]]) -> list[Any]:
    """The text column that is named as class names are, holds land-cover words, or is alone."""
    texts = {
        name: cells
        for name, cells in columns.items()
        if not re.search("colou?r|hex|rgb", name.lower())
        and any(isinstance(cell, str) and re.search(r"[^\W\deE]", cell) for cell in cells)
    }
    named = {
        name: texts[name]
        for pattern in _NAME_COLUMNS
        for name in texts
        if re.fullmatch(pattern, column_key(name))
    }
    of_cover = {k: cells for k, cells in texts.items() if any(usual_colours(str(c)) for c in cells)}
    return finest_names(named or of_cover or (texts if len(texts) == 1 else {}))


def _column(columns: dict[str, list[Any]], pattern: str) -> list[Any]:
    matches = (cells for name, cells in columns.items() if re.fullmatch(pattern, column_key(name)))
    return next(matches, [])


def _from_tags(tags: dict[str, str]) -> list[_Entry]:
    """Read the flag_values and flag_meanings of the CF conventions, which netCDF maps follow."""
    values = re.findall(r"-?[\d.]+", tags.get("flag_values", ""))
    names = tags.get("flag_meanings", "").split()
    return list(map(_Entry, values, names)) if len(values) == len(names) else []


def _as_vrt(dataset: Any) -> Element:
    """A VRT shows the names that GDAL reads from ENVI, ERDAS and others, which rasterio hides."""
    with suppress(*GDAL_ERRORS), MemoryFile(ext=".vrt") as file:
        rasterio.shutil.copy(dataset, file.name, driver="VRT")
        return _parse(file.read().decode(errors="replace"))
    return Element("absent")


def _parse(text: str | None) -> Element:
    with suppress(ElementTree.ParseError):
        return ElementTree.fromstring(text or "")
    return Element("absent")


def _read_xml(path: Path, remarks: Remarks) -> Element:
    if path.is_file():
        with suppress(OSError, ElementTree.ParseError):
            return ElementTree.parse(path).getroot()
        remarks.warn(f"Cannot read {shown(path)}, so any class names in it were not used.")
    return Element("absent")
