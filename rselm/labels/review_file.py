"""The GeoPackage of --review. Once its labels are corrected and added to, it serves as labels."""

from pathlib import Path
from typing import Any

import pandas

from rselm.core.messages import Remarks
from rselm.errors import OutputError
from rselm.gis.vectors.opening import Vectors
from rselm.gis.vectors.validation_points import CLASS_FIELD, count_labelled

LABELS, LABEL_NEXT, VALIDATION = "labels", "label_next", "validation"


def read_review(vectors: Vectors, is_validation: bool, remarks: Remarks) -> Any:
    """The labels with the suggestions that have a class, or None if it is no review file."""
    if not {LABELS, LABEL_NEXT} <= set(vectors.layers):
        return None
    names = [VALIDATION] if is_validation and VALIDATION in vectors.layers else [LABELS, LABEL_NEXT]
    tables = [vectors.read(name) for name in names]
    if not all(CLASS_FIELD in table for table in tables):
        return None
    labels, *others = (table[[CLASS_FIELD, "geometry"]] for table in tables)
    for added in others:
        added = added[added[CLASS_FIELD].fillna("").astype(str).str.strip() != ""]
        added = added.set_axis([f"{LABEL_NEXT} {feature}" for feature in added.index])
        has_crs = labels.crs is not None and added.crs is not None
        added = (
            added.to_crs(labels.crs) if has_crs else added.set_crs(labels.crs, allow_override=True)
        )
        remarks.note(
            f"Labels of {vectors.name}: its layer {LABELS}, and {len(added):,} of {LABEL_NEXT}."
        )
        labels = pandas.concat([labels, added])
    return labels


def refuse_if_labelled(path: Path) -> None:
    if count_labelled(path, LABEL_NEXT):
        raise OutputError(
            f"{path} holds new labels in its layer {LABEL_NEXT}, which are never overwritten. "
            "Choose another -o."
        )
