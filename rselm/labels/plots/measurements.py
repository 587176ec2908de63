"""Find the fields that hold measurements, and read their numbers as people write them."""

import re
from typing import Any

import numpy as np

from rselm.base.messages import Remarks, counted, listing
from rselm.base.shell import quoted
from rselm.errors import InputError
from rselm.gis.vectors.coordinates import number_readings
from rselm.gis.vectors.point_table import DECIMAL_MARKS
from rselm.labels.fields import Field, fields_of, find_field
from rselm.labels.plots.plots import PlotRequest
from rselm.map_files.fill import LARGEST_VALUE, value_fill
from rselm.options.parsers import texts

_NEVER_MEASURED = re.compile(
    r"\w*(id|code)|(plot|point|site)(no|nr|num\w*)?|no|nr|num\w*|index|shape(area|leng\w*)|year|date"
    r"|x|y|lat\w*|lon\w*|easting|northing|unnamed\w*"
)


def measured_fields(table: Any, request: PlotRequest, source: str) -> list[Field]:
    fields = fields_of(table)
    numeric = [field for field in fields if _is_numeric(field)]
    offered = f"Its fields of numbers: {listing((field.name for field in numeric), 20) or 'none'}."
    if not request.fields:
        likely = [field for field in numeric if not _NEVER_MEASURED.fullmatch(field.bare_name)]
        if len(likely) == 1:
            return likely
        example = (
            f"Choose one, as in {request.flag}field {quoted(likely[0].name)}."
            if likely
            else "For classes, use rselm classify."
        )
        raise InputError(f"Cannot tell which field of {source} to map. {offered} {example}")
    # One text can list several fields, unless it is itself the name of one.
    wanted = [
        part
        for text in request.fields
        for part in ([text] if find_field(fields, text) else texts(text))
    ]
    chosen = [find_field(fields, name) for name in wanted]
    if None in chosen:
        raise InputError(f"{source} has no field {wanted[chosen.index(None)]!r}. {offered}")
    return list(dict.fromkeys(filter(None, chosen)))


def read_numbers(field: Field, table: Any, source: str, remarks: Remarks) -> np.ndarray:
    """Each feature's value, or NaN. Those that are missing are counted and named."""
    column = table[next(name for name in table.columns if str(name) == field.name)]
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan).copy()
    else:
        values = _parsed(field, source, table.attrs.get(DECIMAL_MARKS, set()))
    is_empty = np.array([text is None for text in field.texts])
    if not np.isfinite(values).any():
        holds = (
            "is empty" if is_empty.all() else "holds no numbers. For classes, use rselm classify"
        )
        raise InputError(f"The field {field.name} of {source} {holds}.")
    is_fill = np.isin(values, value_fill(values))
    is_fill |= np.isfinite(values) & (np.abs(values) > LARGEST_VALUE)
    for rows, what in (
        (is_empty, "is empty"),
        (~is_empty & ~np.isfinite(values), "is not a number"),
        (is_fill, "is a usual mark for a missing value"),
    ):
        if len(rows := np.flatnonzero(rows)):
            ids = (
                f"{table.index[at]}{f' ({field.texts[at]})' * (not is_empty[at])}" for at in rows
            )
            remarks.warn(
                f"Skipped {counted(len(rows), 'feature')} of {source} whose {field.name} {what} "
                f"(ids: {listing(ids)})."
            )
    values[is_fill | ~np.isfinite(values)] = np.nan
    return values


def _readings(text: str) -> dict[str, float]:
    return number_readings(text.removesuffix("%").strip())


def _is_numeric(field: Field) -> bool:
    some = [text for text in field.texts[:1000] if text]
    return len(field.distinct) > 1 and 2 * sum(bool(_readings(t)) for t in some) > len(some)


def _parsed(field: Field, source: str, table_marks: set[str]) -> np.ndarray:
    """Read a field of text as numbers.

    A number such as 1,250 has two readings. The field's other numbers settle which is meant, or
    failing that the decimal marks of the whole table.
    """
    texts = set(filter(None, field.texts))
    # Beside plain numbers, it is unclear whether 50% is 50 or 0.5, so it is then no number.
    is_mixed = any(map(number_readings, texts))
    readings = {text: number_readings(text) if is_mixed else _readings(text) for text in texts}
    marks = {next(iter(by_mark)) for by_mark in readings.values() if len(by_mark) == 1}
    marks = marks or table_marks
    # A point is the decimal mark by default, but not beside whole numbers in the hundreds.
    has_hundreds = any(re.fullmatch(r"[+-]?[1-9]\d\d", text) for text in texts)
    is_point_usual = "," not in marks and not (has_hundreds and not marks)
    numbers: dict[str | None, float] = {}
    for text, by_mark in sorted(readings.items()):
        if len(set(by_mark.values())) == 1:
            numbers[text] = next(iter(by_mark.values()))
        elif by_mark and (len(marks) == 1 or ("." in text and is_point_usual)):
            numbers[text] = by_mark[next(iter(marks), ".")]
        elif by_mark:
            raise InputError(
                f"{text} in the field {field.name} of {source} could be {by_mark['.']} or "
                f"{by_mark[',']}. Save the numbers without thousands separators, and with a point."
            )
    return np.array([numbers.get(text, np.nan) for text in field.texts])
