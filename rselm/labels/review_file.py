"""The GeoPackage of --review. Once its labels are corrected and added to, it serves as labels."""

from pathlib import Path
from typing import Any

import pandas

from rselm.errors import OutputError
from rselm.gis.vectors.opening import Vectors
from rselm.gis.vectors.validation_points import CLASS_FIELD, count_labelled

LABELS, LABEL_NEXT, VALIDATION = "labels", "label_next", "validation"


def is_review(vectors: Vectors) -> bool:
    return {LABELS, LABEL_NEXT} <= set(vectors.layers) <= {LABELS, LABEL_NEXT, VALIDATION}


def read_review(vectors: Vectors) -> tuple[Any, int]:
    """The labels with the suggestions that have a class, and how many of those there are."""
    labels, added = (vectors.read(name)[[CLASS_FIELD, "geometry"]] for name in (LABELS, LABEL_NEXT))
    added = added[added[CLASS_FIELD].fillna("").str.strip() != ""]
    added = added.set_axis([f"{LABEL_NEXT} {feature}" for feature in added.index])
    return pandas.concat([labels, added]), len(added)


def refuse_if_labelled(path: Path) -> None:
    if count_labelled(path, LABEL_NEXT):
        raise OutputError(
            f"{path} holds new labels in its layer {LABEL_NEXT}, which are never overwritten. "
            "Choose another -o."
        )
