"""Choose the layer of a vector file that holds the labels, or take each layer as one class."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas

from rselm.base.class_names import name_key, usual_colours
from rselm.base.csv_tables import column_key
from rselm.base.legend import Legend
from rselm.base.messages import Remarks, listing
from rselm.base.shell import quoted
from rselm.errors import InputError
from rselm.gis.vectors.open_vectors import Vectors
from rselm.gis.vectors.validation_points import CLASS_FIELD
from rselm.labels.class_field import clearly_holds_classes, could_be_classes, find_class_field
from rselm.labels.drawn_file import DRAWN_LAYER, DRAWN_LEGEND, is_drawn_file
from rselm.labels.fields import Field, fields_of, find_field
from rselm.labels.review_file import read_review, read_stored_legend
from rselm.labels.sample_fields import read_placemarks, without_design
from rselm.options.training import LabelOptions

EVERY_LAYER = "*"
_OUTLINE_NAMES = re.compile(
    r"(?<![a-z])(aoi|outline|boundar|border|extent|footprint|study|mask|clip)|^(site|region|area)s?$"
)
_LABEL_NAMES = re.compile("train|label|sample|(?<![a-z])roi|truth|reference|plot|validation")


@dataclass(frozen=True)
class LabelTable:
    features: Any  # A GeoDataFrame that is indexed by feature id.
    fields: list[Field]
    class_field: Field | None
    legend: Legend | None = None  # The codes and colours that a file of rselm keeps.


def read_label_table(
    vectors: Vectors, options: LabelOptions, flag: str, remarks: Remarks
) -> LabelTable:
    """Read the layer or layers with the labels. ``flag`` is as in `LabelRequest`."""
    if (options.field or CLASS_FIELD).lower() == CLASS_FIELD:
        if not options.layer and (features := read_placemarks(vectors)) is not None:
            return _table_of(features, CLASS_FIELD)
        features = read_review(vectors, options.layer, flag != "--", remarks)
        if features is not None:
            return replace(_table_of(features, CLASS_FIELD), legend=read_stored_legend(vectors))
        is_drawn = vectors.files and is_drawn_file(Path(vectors.files[0]))
        if (
            is_drawn
            and options.layer in (None, DRAWN_LAYER)
            and len(drawn := vectors.read(DRAWN_LAYER))
        ):
            table = _table_of(drawn[[CLASS_FIELD, "geometry"]], CLASS_FIELD)
            return replace(table, legend=read_stored_legend(vectors, DRAWN_LEGEND))
    tables = {
        name: _table_of(vectors.read(name), options.field)
        for name in wanted_layers(vectors, options.layer)
    }
    tables = {name: table for name, table in tables.items() if len(table.features)}
    if not tables:
        raise InputError(f"{vectors.name} has no features. Draw some, and save the layer.")
    usable = [
        name
        for name, table in tables.items()
        if table.class_field and len(table.class_field.distinct) > 1
    ]
    if options.layer != EVERY_LAYER:
        if len(tables) == 1:
            return _with_unnumbered_names(next(iter(tables.values())), options.field)
        if len(usable) == 1 and _is_the_only_labels(usable[0], tables, bool(options.field)):
            remarks.note(
                f"Labels of {vectors.name}: the layer {usable[0]}, the only one with classes."
            )
            return tables[usable[0]]
        if not _layers_are_classes(tables, options.field):
            raise _unclear_layer(vectors.name, list(tables), usable, flag)
    remarks.warn(
        f"Each layer of {vectors.name} was taken as one class. To use one layer, add {flag}layer."
    )
    return _layers_as_classes(tables)


def _unclear_layer(source: str, layers: list[str], usable: list[str], flag: str) -> InputError:
    remedies = [
        f"choose one, as in {flag}layer {quoted((usable or layers)[0])}",
        f"make each a class with {flag}layer {quoted(EVERY_LAYER)}",
    ]
    first, second = remedies if len(usable) > 1 else remedies[::-1]
    return InputError(
        f"{source} has several layers: {listing(layers, 20)}. {first[0].upper()}{first[1:]}, or "
        f"{second}."
    )


def wanted_layers(vectors: Vectors, wanted: str | None) -> list[str]:
    if wanted is None or wanted == EVERY_LAYER:
        return vectors.layers
    if wanted in vectors.layers:
        return [wanted]
    if layers := [name for name in vectors.layers if name.casefold() == wanted.casefold()]:
        return layers
    raise InputError(
        f"{vectors.name} has no layer {wanted!r}. Its layers: {listing(vectors.layers)}."
    )


def _table_of(features: Any, wanted: str | None) -> LabelTable:
    fields = fields_of(features)
    chosen = find_field(fields, wanted) if wanted else find_class_field(without_design(fields))
    return LabelTable(features, fields, chosen)


def _with_unnumbered_names(table: LabelTable, wanted: str | None) -> LabelTable:
    """Where features are named "forest 1", "forest 2" and so on, offer "forest" as their class."""
    added = [field.without_numbers for field in table.fields if field.without_numbers]
    if table.class_field or not added:
        return table
    fields = [*table.fields, *added]
    if wanted:
        return LabelTable(table.features, fields, find_field(added, wanted))
    is_clear = added[0].has_cover_words and list(filter(could_be_classes, fields)) == added[:1]
    return LabelTable(table.features, fields, added[0] if is_clear else None)


def _is_the_only_labels(name: str, tables: dict[str, LabelTable], is_field_given: bool) -> bool:
    """Whether the other layers can be ignored, given that only this one has several classes.

    They cannot if each layer may be a class, and this one merely has a stray attribute.
    """
    field = tables[name].class_field
    others = [other for other in tables if other != name and not _is_outline(other)]
    if field is None or not others:
        return True
    if _named_as_cover(name) and any(map(_named_as_cover, others)):
        return False
    if name_key(name) in field.distinct:
        return False
    if _LABEL_NAMES.search(name.lower()) and not _LABEL_NAMES.search(" ".join(others).lower()):
        return True
    same_fields = (find_field(tables[other].fields, field.name) for other in others)
    if any(same and same.filled for same in same_fields):
        return False
    return is_field_given or clearly_holds_classes(field)


def _layers_are_classes(tables: dict[str, LabelTable], wanted: str | None) -> bool:
    """Whether the layers' names are the only plausible classes."""
    candidates = [
        field for table in tables.values() for field in table.fields if could_be_classes(field)
    ]
    if (wanted or "layer").casefold() != "layer":
        return False
    is_all_cover = all(map(_named_as_cover, tables))
    return not candidates or (is_all_cover and not any(map(clearly_holds_classes, candidates)))


def _is_outline(layer: str) -> bool:
    return not _named_as_cover(layer) and _OUTLINE_NAMES.search(column_key(layer)) is not None


def _named_as_cover(layer: str) -> bool:
    return bool(usual_colours(layer))


def _layers_as_classes(tables: dict[str, LabelTable]) -> LabelTable:
    crs = next(
        (table.features.crs for table in tables.values() if table.features.crs is not None), None
    )
    parts, names = [], []
    for name, table in tables.items():
        geometry = table.features.geometry
        if crs is not None:
            geometry = geometry.set_crs(crs) if geometry.crs is None else geometry.to_crs(crs)
        parts.append(geometry.set_axis([f"{name} {feature}" for feature in geometry.index]))
        # GDAL calls the second of two KML folders named water "water (#2)".
        names += [re.sub(r" \(#\d+\)$", "", name)] * len(geometry)
    field = Field.of("layer", names)
    return LabelTable(pandas.concat(parts).to_frame("geometry"), [field], field)
