"""Read a layer with the types that its fields have in the file, so that it can be written again."""

from typing import Any

import pandas
import pyogrio

# The key under which a table's ``attrs`` name the field that holds its GeoPackage's feature ids.
ID_COLUMN = "id_column"


def with_stored_types(features: Any, path: str, layer: str) -> Any:
    """pyogrio gives fractions for whole numbers with gaps, and times for dates."""
    info = pyogrio.read_info(path, layer)
    for name, dtype in zip(info["fields"], info["dtypes"], strict=True):
        column = features.get(name)
        if column is not None and column.dtype.kind == "f" and dtype.startswith(("int", "bool")):
            features[name] = column.astype("boolean" if dtype == "bool" else dtype.capitalize())
        elif column is not None and dtype == "datetime64[D]":
            features[name] = pandas.to_datetime(column).dt.date
    if info["driver"] == "GPKG" and (key := info["fid_column"]) and key not in features:
        features.insert(0, key, features.index)
        features.attrs[ID_COLUMN] = key
    return features
