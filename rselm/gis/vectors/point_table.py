"""Turn a table with coordinate columns or a geometry column into a GeoDataFrame."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import shapely

from rselm.base.csv_tables import NO_VALUE, CsvTable, column_key, parse_csv, read_text
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.locations import shown
from rselm.gis.vectors.columns import (
    GeometryColumns,
    Notation,
    angle_columns,
    survey_columns,
    usual_columns,
)
from rselm.gis.vectors.coordinates import number_readings, read_angle

NAME_THE_COLUMNS = "Name them x and y, or longitude and latitude, or WKT"
_SUMMARY = re.compile(
    r"(?i)((grand|sub)\W?)?(totals?|sum|summe|gesamt|average|mean|count|合计|总计)\W*"
)
# Survey123 exports WGS 84 as x and y, beside these columns.
_SURVEY123 = {"globalid", "creationdate"}
# The key under which the features of a table keep its decimal marks.
DECIMAL_MARKS = "decimal_marks"

HeaderTest = Callable[[list[str]], Any]


def read_csv_points(path: Path, encoding: str | None, remarks: Remarks) -> Any:
    text = read_text(path, encoding, ", or name its encoding, as in --encoding cp1252")
    name = shown(path)
    table = find_table(lambda is_header: parse_csv(text, name, is_header, names_may_repeat=True))
    if table is None:
        raise InputError(
            f"{name} has no header with coordinate columns. {NAME_THE_COLUMNS}, and separate "
            "columns by commas, semicolons or tabs."
        )
    return to_features(table, name, "line", remarks)


def find_table(parse: Callable[[HeaderTest], CsvTable | None]) -> CsvTable | None:
    """Find the table's header, trying the usual column names before those of survey forms."""
    return parse(usual_columns) or parse(survey_columns)


def to_features(
    table: CsvTable, name: str, row_word: str, remarks: Remarks, prefers_point: bool = False
) -> Any:
    """A GeoDataFrame whose ids are such as "line 5", where ``row_word`` is "line".

    With ``prefers_point``, the point in a number such as 512.345 is always the decimal mark.
    """
    keys = [column_key(column) for column in table.columns]
    notation, positions = _choose_columns(table, keys, name)
    table = _without_summaries(table, positions, name, row_word, remarks)
    ids = [f"{row_word} {number}" for number in table.rows]
    cells = _Cells(table, [f"{name}, {row}" for row in ids])
    if len(positions) == 1:
        geometry, used = _parse_shapes(cells, positions[0], notation), list(positions)
        is_wgs84 = notation is not Notation.WKT
    else:
        axes = [angle_columns(keys, at) for at in positions]
        in_degrees, used = notation is Notation.DEGREES, [*axes[0], *axes[1]]
        x, y, has_angles = _parse_coordinates(cells, axes, in_degrees, prefers_point)
        geometry = shapely.points(x, y)
        geometry[np.isnan(x + y)] = None
        is_wgs84 = (in_degrees or has_angles or set(keys) >= _SURVEY123) and _are_degrees(
            cells, x, y
        )
    fields: dict[str, list[str]] = {}
    for at, column in enumerate(table.columns):
        if at not in used and column != "geometry":
            fields[f"{column} ({at + 1})" if column in fields else column] = cells.column(at)
    crs = "EPSG:4326" if is_wgs84 else None
    features = geopandas.GeoDataFrame(fields, index=ids, geometry=list(geometry), crs=crs)
    features.attrs[DECIMAL_MARKS] = {"."} if prefers_point else _decimal_marks(table)
    return features


def _decimal_marks(table: CsvTable) -> set[str]:
    """The decimal marks of the numbers in the first rows that can be read in only one way."""
    cells = {cell for row in islice(table.rows.values(), 200) for cell in row}
    return {next(iter(readings)) for readings in map(number_readings, cells) if len(readings) == 1}


class _Cells:
    """A table whose errors name the file, the row and the value."""

    def __init__(self, table: CsvTable, row_names: list[str]) -> None:
        self.names, self.row_names = table.columns, row_names
        self._rows = list(table.rows.values())

    def column(self, at: int) -> list[str]:
        return [cells[at] for cells in self._rows]

    def error(self, row: int, at: int, problem: str) -> InputError:
        value = self._rows[row][at][:40]
        return InputError(f"{self.row_names[row]}: {self.names[at]} {value!r} {problem}")


def _choose_columns(table: CsvTable, keys: list[str], name: str) -> GeometryColumns:
    choices = usual_columns(keys) or survey_columns(keys)
    rows = table.rows.values()
    filled = [item for item in choices if any(row[item.positions[0]] for row in rows)] or choices
    if len(filled) > 1:
        titles = (" and ".join(table.columns[at] for at in item.positions) for item in filled)
        raise InputError(
            f"{name} has several sets of coordinates: {listing(titles)}. Rename the columns to use "
            "as longitude and latitude, or remove the others."
        )
    if twice := [keys[at] for at in filled[0].positions if keys.count(keys[at]) > 1]:
        raise InputError(f"{name} has two columns named {twice[0]}. Rename or remove one.")
    return filled[0]


def _without_summaries(
    table: CsvTable, positions: tuple[int, ...], name: str, row_word: str, remarks: Remarks
) -> CsvTable:
    """Drop rows such as "Total", and the notes under the table."""
    skipped, is_at_end = [], True
    for number, cells in reversed(table.rows.items()):
        filled = [cell for cell in cells if cell]
        if _is_summary(filled, is_at_end) or (is_at_end and _is_note(cells, filled, positions)):
            skipped.append(number)
        elif len(filled) > 1:
            is_at_end = False
    if skipped:
        rows = listing(f"{row_word} {number}" for number in sorted(skipped))
        remarks.note(f"Skipped as totals or notes in {name}: {rows}.")
    rows_left = table.rows.keys() - skipped
    return replace(table, rows={number: table.rows[number] for number in sorted(rows_left)})


def _is_summary(filled: list[str], is_at_end: bool) -> bool:
    """Whether a row is a total. Among the data, a word such as Mean must be its only text."""
    if not any(map(_SUMMARY.fullmatch, filled)):
        return False
    is_only_word = sum(not number_readings(cell) for cell in filled) == 1
    return is_only_word or (is_at_end and _SUMMARY.fullmatch(filled[0]) is not None)


def _is_note(cells: list[str], filled: list[str], positions: tuple[int, ...]) -> bool:
    """Whether the row is one text, which happens to stand in a coordinate column."""
    is_alone = len(positions) == 2 and len(filled) == 1 and any(cells[at] for at in positions)
    return is_alone and not number_readings(filled[0]) and not read_angle(filled[0])


def _parse_shapes(cells: _Cells, column: int, notation: Notation) -> np.ndarray:
    texts = np.array(cells.column(column), object)
    if notation is Notation.WKT:
        shapes, expected = shapely.from_wkt(texts, on_invalid="ignore"), "a WKT geometry"
    elif notation is Notation.GEOJSON:
        shapes, expected = shapely.from_geojson(texts, on_invalid="ignore"), "a GeoJSON geometry"
    elif notation is Notation.LAT_LON:
        shapes, expected = [_lat_lon(text, 2) for text in texts], "a latitude and a longitude"
    else:
        shapes = [_lat_lon(text, 4) for text in texts]
        expected = "a latitude, longitude, altitude and accuracy"
    for row, (text, shape) in enumerate(zip(texts, shapes, strict=True)):
        if shape is None and text.lower() not in NO_VALUE:
            remedy = "Correct it, or give the columns longitude and latitude."
            raise cells.error(row, column, f"is not {expected}. {remedy}")
    return shapes


def _lat_lon(text: str, numbers: int) -> Any:
    """The shape whose vertices, parted by semicolons, each have this many numbers; or None."""
    vertices = [re.split(r",\s*|\s+", vertex.strip()) for vertex in text.strip("; ").split(";")]
    try:
        values = np.array(vertices, float)
    except ValueError:
        return None
    if values.shape[1] != numbers or not (np.abs(values[:, :2]) <= (90, 360)).all():
        return None
    points = values[:, 1::-1]
    if len(points) > 3 and (points[0] == points[-1]).all():
        return shapely.Polygon(points)
    return shapely.LineString(points) if len(points) > 1 else shapely.Point(points[0])


def _parse_coordinates(
    cells: _Cells, axes: list[list[int]], in_degrees: bool, prefers_point: bool
) -> tuple[np.ndarray, np.ndarray, bool]:
    """x and y from the columns of each axis, and whether any was in degrees, minutes and seconds.

    A number such as 512,345 has two readings. The file's other numbers settle which mark is the
    decimal one. If they do not, the file is refused.
    """
    texts = [
        [" ".join(parts).strip() for parts in zip(*map(cells.column, columns), strict=True)]
        for columns in axes
    ]
    readings = [[number_readings(text) for text in column] for column in texts]
    marks = {next(iter(by_mark)) for column in readings for by_mark in column if len(by_mark) == 1}
    values, has_angles = np.zeros((2, len(cells.row_names))), False
    for row, axis in np.ndindex(values.T.shape):
        text, by_mark, column = texts[axis][row], readings[axis][row], axes[axis][0]
        choices = set(by_mark.values())
        if not by_mark:
            choices, has_angles = {_parse_angle(cells, row, column, text, axis, in_degrees)}, True
        elif len(choices) > 1 and prefers_point and "." in text:
            choices = {by_mark["."]}
        elif len(choices) > 1 and len(marks) == 1:
            choices = {by_mark[next(iter(marks))]}
        elif len(choices) > 1 and in_degrees:
            choices = {min(choices, key=abs)}
        if len(choices) > 1:
            raise cells.error(
                row,
                column,
                f"could be {by_mark['.']} or {by_mark[',']}. Save the numbers without thousands "
                "separators, or with other than three decimals.",
            )
        values[axis, row] = choices.pop()
    return values[0], values[1], has_angles


def _parse_angle(
    cells: _Cells, row: int, column: int, text: str, axis: int, in_degrees: bool
) -> float:
    angle = read_angle(text)
    # Under x or y, only marks or letters show that several numbers are an angle.
    if not angle or abs(angle[0]) > 360 or not (in_degrees or re.search(r"[^\d\s.,+-]", text)):
        expected = "decimal degrees, or degrees, minutes and seconds" if in_degrees else "a number"
        raise cells.error(row, column, f"is not {expected}. Correct the value, or remove the row.")
    value, side = angle
    if side and side not in ("EW", "NS")[axis]:
        what = ("longitude", "latitude")[axis]
        raise cells.error(row, column, f"is not a {what}. Are the columns swapped?")
    return value


def _are_degrees(cells: _Cells, x: np.ndarray, y: np.ndarray) -> bool:
    """Whether the coordinates are degrees. Projected ones are often headed longitude too."""
    if 2 * (np.abs(x) > 360).sum() > np.isfinite(x).sum():
        return False
    for values, limit, problem in (
        (x, 360, "the longitude is beyond 360. Correct the value, or remove the row."),
        (y, 90, "the latitude is beyond 90. Are the columns swapped?"),
    ):
        if len(rows := np.flatnonzero(np.abs(values) > limit)):
            raise InputError(f"{cells.row_names[rows[0]]}: {problem}")
    return True
