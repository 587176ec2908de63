"""Read a legend from a table: which columns hold the codes, the names and the colours."""

import re
from functools import partial
from pathlib import Path

from PIL import ImageColor

from rselm.base.class_names import finest_names, tidy_name, whole_number
from rselm.base.csv_tables import column_key, parse_csv
from rselm.errors import InputError

# The names of a table's columns, the most telling first.
_COLUMNS = {
    "code": ("(class_?)?code", r"\w*(code|value)|dn", r"(\w+_|class)?(id|number|no)|code_?\d+"),
    "name": (
        "(class_?)?name",
        "class|label|category|land_?cover|legend",
        r"\w*(name|label|desc)\w*|sub_?(class|category)|(level|niveau|nivel)_?(\d|i+)",
    ),
    "colour": (r"(hex_?|fill_?)?colou?r(_?hex|_?code)?|hex(_?code)?|rgb",),
    "red": ("r|red",),
    "green": ("g|green",),
    "blue": ("b|blue",),
}
_WANTED = "a header with the columns code, name and colour"

Row = tuple[int | None, str, str]  # A code, a name and a colour. Any one of them can be missing.


def table_rows(text: str, path: Path) -> list[list[Row]]:
    """The rows, once for each column that could hold the codes. The likeliest comes first.

    A published legend often has the values of its raster beside the classes' official numbers.
    """

    def is_header(keys: list[str], least: int = 2) -> bool:
        return len(roles := _roles(keys)) >= least and bool({"code", "name"} & roles.keys())

    table = parse_csv(text, str(path), is_header)
    if not (table := table or parse_csv(text, str(path), partial(is_header, least=1))):
        raise InputError(f"The legend {path} needs {_WANTED}.")
    keys = [column_key(name) for name in table.columns]
    columns = [[row[at] for row in table.rows.values()] for at in range(len(keys))]
    roles = _roles(keys)
    if "code" not in roles and "class" in keys and _holds_codes(columns[keys.index("class")]):
        # This column can hold the codes, beside another with the names.
        roles = _roles([key * (key != "class") for key in keys]) | {"code": [keys.index("class")]}
    used = {at for positions in roles.values() for at in positions}
    unknown = [name for at, name in enumerate(table.columns) if at not in used]
    if unknown and not {"code", "name"} <= roles.keys():
        raise InputError(
            f"The legend {path} has the unknown column {unknown[0]!r}. It needs {_WANTED}."
        )

    def cells(role: str) -> list[str]:
        return columns[roles[role][0]] if role in roles else [""] * len(table.rows)

    names = finest_names({keys[at]: columns[at] for at in roles.get("name", ())}) or cells("name")
    parts = (
        ",".join(rgb).strip(",") for rgb in zip(*map(cells, ("red", "green", "blue")), strict=True)
    )
    colours = [whole or joined for whole, joined in zip(cells("colour"), parts, strict=True)]
    # The code of a broader level repeats, so it cannot be a class's own.
    usable = [
        columns[at]
        for at in roles.get("code", ())
        if _holds_codes(columns[at]) and len(set(columns[at])) >= len(set(names))
    ]
    return [
        [
            _row(code, name, colour, f"{path}, line {line}")
            for line, code, name, colour in zip(table.rows, codes, names, colours, strict=True)
            if code or tidy_name(name)
        ]
        for codes in usable or [cells("code")]
    ]


def read_colour(text: str, where: str) -> str:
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


def _row(code: str, name: str, colour: str, where: str) -> Row:
    if code and whole_number(code) is None:
        raise InputError(f"{where}: the code {code!r} must be a whole number.")
    return whole_number(code), tidy_name(name), read_colour(colour, where)


def _holds_codes(cells: list[str]) -> bool:
    return all(whole_number(cell) is not None for cell in cells)


def _roles(keys: list[str]) -> dict[str, list[int]]:
    """For each role that the header has, the positions of its columns, the most telling first."""
    roles: dict[str, list[int]] = {}
    taken = set[int]()
    for role, patterns in reversed(_COLUMNS.items()):  # So "colour_code" is a colour.
        fits = (at for form in patterns for at, key in enumerate(keys) if re.fullmatch(form, key))
        if positions := [at for at in dict.fromkeys(fits) if at not in taken]:
            roles[role] = positions
            taken.update(positions)
    return roles
