"""Read how a validation sample was drawn, from the fields that its points carry."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from rselm.errors import InputError
from rselm.gis.vectors.coordinates import number_readings
from rselm.gis.vectors.open_vectors import Vectors, open_vectors
from rselm.gis.vectors.point_table import DECIMAL_MARKS
from rselm.gis.vectors.validation_points import (
    CLASS_FIELD,
    MAP_FIELD,
    PLOT_FIELD,
    POINTS_LAYER,
    SIZE_FIELD,
    STRATUM_FIELD,
    UNNAMED_POINT,
    WEIGHT_FIELD,
)
from rselm.labels.class_field import could_be_classes, is_map_class
from rselm.labels.fields import Field, fields_of, find_field
from rselm.labels.labels import Strata


def without_design(fields: list[Field]) -> list[Field]:
    """The fields that can hold an answer. Those that describe a sample look like classes too."""
    if not _carried(fields, SIZE_FIELD):
        return fields
    design = [
        _carried(fields, name) for name in (STRATUM_FIELD, SIZE_FIELD, WEIGHT_FIELD, MAP_FIELD)
    ]
    return [field for field in fields if field not in design]


def read_strata(answer: Field, fields: list[Field], features: Any, source: str) -> Strata | None:
    """Read a sample's strata from the field named so, or else from one with the map's class."""
    stated = [_carried(fields, STRATUM_FIELD), find_field(fields, "strata")]
    mapped = [field for field in without_design(fields) if is_map_class(field)]
    choices = filter(None, [*stated, *filter(could_be_classes, mapped)])
    if not (field := next((item for item in choices if item is not answer and item.filled), None)):
        return None
    numbers = pandas.factorize(np.array(field.keys, object))[0]
    sizes, origin = _carried(fields, SIZE_FIELD), _carried(fields, MAP_FIELD)
    if not sizes or not sizes.filled:
        return Strata(numbers, field.bare_name == STRATUM_FIELD)
    if plots := find_field(fields, PLOT_FIELD):
        _require_one_place_each(plots, features, source)
    marks = features.attrs.get(DECIMAL_MARKS) or {"."}
    name = next(filter(None, origin.texts), "") if origin else ""
    return Strata(numbers, True, _sizes(sizes, numbers, marks, source), name)


def read_placemarks(vectors: Vectors) -> Any:
    """A sample that was labelled in Google Earth, with its classes in a field. Else it is None.

    Google Earth edits no field. The class is a placemark's name, its description or its folder.
    """
    if not vectors.files or Path(vectors.files[0]).suffix.lower() not in (".kml", ".kmz"):
        return None
    tables = ((layer, vectors.read(layer)) for layer in vectors.layers)
    parts = [table.assign(folder=layer) for layer, table in tables if SIZE_FIELD in table.columns]
    if not parts:
        return None
    table = pandas.concat(parts, ignore_index=True)
    fields = {field.bare_name: field.texts for field in fields_of(table)}
    answers: list[list[Any]] = [
        fields.get(CLASS_FIELD, []),
        [re.sub(rf"(?i)^{UNNAMED_POINT}\d+\W*", "", text or "") for text in fields.get("name", [])],
        [re.sub("<[^>]*>", "", text or "") for text in fields.get("description", [])],
        [text != POINTS_LAYER and len(parts) > 1 and text for text in fields["folder"]],
    ]
    classes = [text or None for text in next(filter(any, answers), [None] * len(table))]
    table = table.set_axis(table.index + 1).assign(**{CLASS_FIELD: classes})
    return table.filter([CLASS_FIELD, STRATUM_FIELD, SIZE_FIELD, MAP_FIELD, "geometry"])


def _carried(fields: list[Field], name: str) -> Field | None:
    """Collect Earth Online gives back an uploaded column with pl_ or smpl_ before its name."""
    found = (find_field(fields, prefix + name) for prefix in ("", "pl_", "smpl_"))
    return next(
        (field for field in found if field and name.replace("_", "") in field.bare_name), None
    )


def _sizes(field: Field, strata: np.ndarray, marks: set[str], source: str) -> np.ndarray:
    def number(text: str | None) -> float:
        readings = number_readings(text or "")
        values = {*readings.values()}
        values = values if len(values) == 1 else {readings[mark] for mark in marks & {*readings}}
        return values.pop() if len(values) == 1 else np.nan

    numbers = {text: number(text) for text in set(field.texts)}
    by_stratum = pandas.Series([numbers[text] for text in field.texts]).groupby(strata)
    low, high = (ends.drop(-1, errors="ignore") for ends in (by_stratum.min(), by_stratum.max()))
    if not ((low > 0) & (high <= 1.001 * low)).all():
        raise InputError(
            f"The field {field.name} of {source} must have the hectares of each point's stratum, "
            "as one number for all its points. Keep samples from different maps in different files."
        )
    return high.to_numpy()


def _require_one_place_each(plots: Field, features: Any, source: str) -> None:
    """Several places in one plot are near copies, and would make the intervals far too narrow."""
    places = pandas.Series(features.geometry.to_wkb().to_numpy()).groupby(plots.texts).nunique()
    if (places > 1).any():
        raise InputError(
            f"{source} has several places with the {plots.name} {places.idxmax()}. Keep one row "
            "for each plot, at its centre, and give each plot its own number."
        )


def count_labelled(path: Path, layer: str | None = None) -> int:
    """How many points of an earlier sample have been given a class."""
    try:
        vectors = open_vectors(path, "points")
        if (table := read_placemarks(vectors)) is None:
            table = vectors.read(layer if layer in vectors.layers else vectors.layers[0])
    except InputError:
        return 0
    classes = find_field(fields_of(table), CLASS_FIELD)
    return classes.filled if classes else 0
