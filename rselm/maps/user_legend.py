"""The user's own codes, names and colours, from a CSV, a QGIS style or an earlier map."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from PIL import ImageColor

from rselm.core import limits
from rselm.core.class_names import name_key, tidy_name, whole_number
from rselm.core.csv_tables import column_key, parse_csv, read_text
from rselm.core.legend import LandClass, Legend, Reclassed
from rselm.core.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.locations import local_path
from rselm.gis.rasters import is_raster
from rselm.maps.stored_names import NAMES_OF_NO_CLASS, classes_of_style, read_stored_names

# The names of a CSV's columns, the most telling first.
_COLUMNS = {
    "code": ("(class_?)?code", r"\w*(code|value)|dn", r"(\w+_|class)?(id|number|no)"),
    "name": (
        "(class_?)?name",
        "class|label|category|land_?cover|legend",
        r"\w*(name|label|desc)\w*",
    ),
    "colour": (r"(hex_?|fill_?)?colou?r(_?hex|_?code)?|hex(_?code)?|rgb",),
    "red": ("r|red",),
    "green": ("g|green",),
    "blue": ("b|blue",),
}

Row = tuple[int | None, str, str]  # A code, a name and a colour. Any one of them can be missing.


@dataclass(frozen=True)
class UserLegend:
    name: str
    legend: Legend
    files: tuple[str, ...]

    @property
    def class_codes(self) -> list[int]:
        """The codes that are classes, even if they look like a raster's fill."""
        if not self.legend.own_codes:
            return []
        return [item.code for item in self.legend if name_key(item.name) not in NAMES_OF_NO_CLASS]

    def applied_to(self, own: Legend, source: str, remarks: Remarks) -> Reclassed:
        """Give ``own`` these codes, names and colours. Classes are matched by name, or by code."""
        joint, positions = self.legend.union(own)
        pairs = [(item, joint.classes[at]) for item, at in zip(own, positions, strict=True)]
        unlisted = [item.name for item, new in pairs if new not in self.legend.classes]
        if len(unlisted) == len(own):
            raise InputError(
                f"No class of {source} ({listing(own.names)}) is in the legend {self.name} "
                f"({listing(self.legend.names)}). Use the same names or codes."
            )
        if unlisted:
            remarks.warn(
                f"The legend {self.name} lacks these classes of {source}, so their codes and "
                f"colours can differ between runs: {listing(unlisted)}."
            )
        pairs = [
            (old, replace(new, name=old.name) if _is_unnamed(new) and not _is_unnamed(old) else new)
            for old, new in pairs
        ]
        if own.own_codes and not self.legend.own_codes:  # Real codes outrank the rows' numbers.
            pairs = [(old, replace(new, code=old.code)) for old, new in pairs]
        if renamed := [
            f"{old.name} as {new.name}"
            for old, new in pairs
            if whole_number(old.name) is None and name_key(new.name) not in name_key(old.name)
        ]:
            remarks.warn(
                f"{source} and the legend {self.name} share no name, so their codes were matched: "
                f"{listing(renamed)}."
            )
        recoded = [
            f"{new.name} {old.code} as {new.code}" for old, new in pairs if old.code != new.code
        ]
        if recoded and own.own_codes:
            remarks.note(f"The legend changes these codes of {source}: {listing(recoded)}.")
        return Reclassed.of([new for _, new in pairs])


def read_legend(location: str | None, remarks: Remarks) -> UserLegend | None:
    if location is None:
        return None
    path = local_path(location, "legend")
    if raster := is_raster(location, "legend"):
        stored = read_stored_names(raster, remarks).legend
        rows: list[Row] = [(item.code, item.name, item.colour) for item in stored]
    elif path.suffix.lower() == ".qml":
        rows = list(_style_rows(path))
    elif path.suffix.lower() in (".csv", ".tsv", ".txt"):
        rows = list(_table_rows(path))
    else:
        raise InputError(f"The legend {path} must be a CSV, a QGIS style (.qml) or a map.")
    if not (rows := list(dict.fromkeys(rows))):
        raise InputError(
            f"The legend {path} lists no class. Give each a name, a code and a colour."
        )
    classes = _numbered(rows, path)
    legend = Legend.of({item.code: item.name for item in classes}, rows[0][0] is not None)
    colours = {item.code: item.colour for item in classes if item.colour}
    return UserLegend(str(location), legend.with_colours(colours), (str(path),))


def usable_code(code: int, source: object) -> int:
    if abs(code) > limits.CLASS_CODE:
        raise InputError(
            f"{source} has class codes beyond {limits.CLASS_CODE:,}. Use smaller ones."
        )
    return code


def _is_unnamed(item: LandClass) -> bool:
    return item.name == str(item.code)


def _numbered(rows: list[Row], path: Path) -> list[LandClass]:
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
    return list(classes.values())


def _table_rows(path: Path) -> Iterator[Row]:
    def is_header(keys: list[str], least: int = 2) -> bool:
        return len(found := _columns(keys)) >= least and bool({"code", "name"} & found.keys())

    text, wanted = read_text(path), "a header with the columns code, name and colour"
    table = parse_csv(text, str(path), is_header)
    if not (table := table or parse_csv(text, str(path), partial(is_header, least=1))):
        raise InputError(f"The legend {path} needs {wanted}.")
    columns = _columns([column_key(name) for name in table.columns])
    if "code" not in columns and "class" in (keys := list(map(column_key, table.columns))):
        at = keys.index("class")  # This column can hold the codes, beside another with the names.
        if all(whole_number(row[at]) is not None for row in table.rows.values()):
            others = _columns([key * (key != "class") for key in keys])
            columns = others | {"code": at}
    unknown = [name for at, name in enumerate(table.columns) if at not in columns.values()]
    if unknown and not {"code", "name"} <= columns.keys():
        raise InputError(
            f"The legend {path} has the unknown column {unknown[0]!r}. It needs {wanted}."
        )
    for line, row in table.rows.items():
        cells, where = {role: row[at] for role, at in columns.items()}, f"{path}, line {line}"
        code, name = whole_number(cells.get("code")), tidy_name(cells.get("name", ""))
        if cells.get("code") and code is None:
            raise InputError(f"{where}: the code {cells['code']!r} must be a whole number.")
        parts = ",".join(cells.get(part, "") for part in ("red", "green", "blue"))
        if code is not None or name:
            yield code, name, _colour(cells.get("colour") or parts.strip(","), where)


def _columns(keys: list[str]) -> dict[str, int]:
    """The position of the column for each role that the header has."""
    found: dict[str, int] = {}
    for role, patterns in reversed(_COLUMNS.items()):  # So "colour_code" is a colour.
        fits = (at for own in patterns for at, key in enumerate(keys) if re.fullmatch(own, key))
        if (at := next((at for at in fits if at not in found.values()), None)) is not None:
            found[role] = at
    return found


def _style_rows(path: Path) -> Iterator[Row]:
    """The classes of a raster's style, or the categories of a vector layer's."""
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise InputError(
            f"Cannot read the legend {path} ({error}). Save the style again."
        ) from None
    yield from ((item.code, item.name, item.colour) for item in classes_of_style(root))
    symbols = {item.get("name"): item for item in root.iterfind("renderer-v2/symbols/symbol")}
    for category in root.iterfind("renderer-v2/categories/category"):
        if value := tidy_name(category.get("value", "")):
            symbol = symbols.get(category.get("symbol"), category)
            # QGIS before 3.18 writes prop elements, and later versions write Option elements.
            fills = [item.get("value", "") for item in symbol.iterfind(".//Option[@name='color']")]
            fills += [item.get("v", "") for item in symbol.iterfind(".//prop[@k='color']")]
            colour = _colour(",".join(fills[0].split(",")[:3]), str(path)) if fills else ""
            code = whole_number(value)
            yield code, value if code is None else tidy_name(category.get("label", "")), colour


def _colour(text: str, where: str) -> str:
    if not text:
        return ""
    if parts := re.fullmatch(r"\(?(\d+)[\s,;-]+(\d+)[\s,;-]+(\d+)([\s,;]+\d+)?\)?", text):
        spelt = "rgb({},{},{})".format(*parts.groups())
    else:
        spelt = f"#{text}" if re.fullmatch("[0-9a-fA-F]{6}", text) else text.replace(" ", "")
    try:
        return "#" + bytes(ImageColor.getrgb(spelt)[:3]).hex()
    except ValueError:
        raise InputError(
            f"{where}: {text!r} is not a colour. Write it as #1c7233, 28 114 51 or forestgreen."
        ) from None
