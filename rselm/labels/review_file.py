"""The GeoPackage of --review. Once its labels are corrected and added to, it serves as labels."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from rselm.base.legend import LandClass, Legend
from rselm.base.messages import Remarks
from rselm.errors import InputError, OutputError
from rselm.gis.vectors.open_vectors import Vectors, read_attributes
from rselm.gis.vectors.validation_points import CLASS_FIELD
from rselm.labels.sample_fields import count_labelled

LABELS, LABEL_NEXT, VALIDATION = "labels", "label_next", "validation"
LEGEND = "legend"  # A table without geometry.
FEATURE_FIELD = "feature"  # It holds the id that a label had in the file that it first came from.


def read_review(vectors: Vectors, layer: str | None, is_validation: bool, remarks: Remarks) -> Any:
    """The labels with the suggestions that have a class, or None if it is no review file.

    ``layer`` asks for one layer alone.
    """
    if not {LABELS, LABEL_NEXT} <= set(vectors.layers):
        return None
    if layer is not None and layer not in {LABELS, VALIDATION} & set(vectors.layers):
        return None
    names = [VALIDATION] if is_validation and VALIDATION in vectors.layers else [LABELS, LABEL_NEXT]
    tables = [vectors.read(name) for name in ([layer] if layer else names)]
    if not all(CLASS_FIELD in table for table in tables):
        return None
    labels, *others = (table[[CLASS_FIELD, "geometry"]] for table in tables)
    if FEATURE_FIELD in tables[0]:
        labels = labels.set_axis(_feature_ids(tables[0][FEATURE_FIELD]))
        remarks.note(f"The ids of {vectors.name} are those in its field {FEATURE_FIELD}.")
    for added in others:
        added = added[added[CLASS_FIELD].fillna("").astype(str).str.strip() != ""]
        has_crs = labels.crs is not None and added.crs is not None
        added = (
            added.to_crs(labels.crs) if has_crs else added.set_crs(labels.crs, allow_override=True)
        )
        remarks.note(
            f"Labels of {vectors.name}: its layer {LABELS}, and {len(added):,} of {LABEL_NEXT}."
        )
        ids = [*map(str, labels.index), *(f"{LABEL_NEXT} {feature}" for feature in added.index)]
        labels = pandas.concat([labels, added]).set_axis(_distinct(ids))
    return labels


def legend_table(legend: Legend) -> dict[str, np.ndarray]:
    """The fields of the table that keeps the codes and colours for the next round."""
    return {
        "code": np.array(legend.codes, "int64"),
        "name": np.array(legend.names, object),
        "colour": np.array([item.colour for item in legend], object),
        "code_is_from_labels": np.full(len(legend), legend.own_codes),
    }


def read_stored_legend(vectors: Vectors, table: str = LEGEND) -> Legend | None:
    """Read the legend that a file keeps, or None if it is missing or damaged."""
    try:
        return legend_of_table(read_attributes(Path(vectors.files[0]), [], table))
    except InputError:
        return None


def legend_of_table(table: Mapping[str, list[Any]]) -> Legend | None:
    try:
        rows = zip(map(int, table["code"]), map(str, table["name"]), table["colour"], strict=True)
        classes = tuple(LandClass(*row) for row in rows)
        legend = Legend(classes, all(table["code_is_from_labels"]))
    except (LookupError, ValueError, TypeError):
        return None
    has_colours = all(re.fullmatch("#[0-9a-fA-F]{6}", str(item.colour)) for item in legend)
    return legend if has_colours and 0 < len(legend) == len(set(legend.codes)) else None


def _feature_ids(column: Any) -> list[str]:
    """The id of each label. One that was drawn, copied or split later is named by its fid."""
    given = column.fillna("").astype(str).str.strip()
    is_usable = (given != "") & ~given.duplicated()
    return _distinct(text if is_usable[fid] else f"fid {fid}" for fid, text in given.items())


def _distinct(ids: Iterable[str]) -> list[str]:
    """Make ids unique, by adding a number to any that an earlier round of review has used."""
    taken: dict[str, None] = {}
    for text in ids:
        choices = chain([text], (f"{text} ({number})" for number in count(2)))
        taken[next(choice for choice in choices if choice not in taken)] = None
    return list(taken)


def refuse_if_labelled(path: Path) -> None:
    if count_labelled(path, LABEL_NEXT):
        raise OutputError(
            f"{path} holds new labels in its layer {LABEL_NEXT}, which are never overwritten. "
            "Choose another -o."
        )
