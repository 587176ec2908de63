"""Write the user's parcels, with every feature and field, and the result of each beside them."""

import json
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import shapely

from rselm.base.messages import Remarks, listing
from rselm.gis.vectors.stored_fields import ID_COLUMN
from rselm.map_files.vector_writer import VectorWriter

LAYER = "parcels"
DOUBT_FIELDS = ("doubted", "held_out_class", "declared_probability")


def write_parcels(
    path: Path,
    stage: Callable[[Path], Path],
    table: Any,
    results: Mapping[str, np.ndarray],
    style: str | None,
    remarks: Remarks,
) -> None:
    """``results`` has the new fields, which are masked where a parcel has no result."""
    fields, renamed = {}, []
    taken = {"geom", *(name.casefold() for name in results)}
    originals = {str(name).casefold() for name in table.columns}
    # The doubts of an earlier run would be taken for this one's.
    taken |= {*DOUBT_FIELDS} if "mapped_code" in originals else set()
    for name, column in table.items():
        if name == table.active_geometry_name:
            continue
        new = str(name)
        if new.casefold() in taken:
            free = (f"{name}_{number}" for number in count(1))
            new = next(text for text in free if text.casefold() not in taken | originals)
            renamed.append(f"{name} as {new}")
        fields[new] = _storable(column)
        taken.add(new.casefold())
    if renamed:
        remarks.note(
            f"In {path.name}, fields whose names are taken are kept so: {listing(renamed)}."
        )
    # A GeoPackage takes a field of this name for its key, which must be unique whole numbers.
    keys = ("fid", *(f"fid_{number}" for number in range(1, len(taken) + 1)))
    key = table.attrs.get(ID_COLUMN) or next(name for name in keys if name not in taken)
    shapes, fields = table.geometry.to_numpy(), fields | dict(results)
    with VectorWriter(path, stage, table.crs.to_wkt() if table.crs else None, key) as writer:
        writer.write(LAYER, _kind_of(shapes), shapes, fields)
        if style:
            writer.embed_styles({LAYER: style})


def _kind_of(shapes: np.ndarray) -> str:
    kinds = {*np.unique(shapely.get_type_id(shapes)).tolist()} - {shapely.GeometryType.MISSING}
    if not kinds <= {shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON}:
        return "Unknown"
    is_multi = shapely.GeometryType.MULTIPOLYGON in kinds
    return "Multi" * is_multi + "Polygon" + " Z" * bool(shapely.has_z(shapes).any())


def _storable(column: Any) -> np.ndarray:
    """A column as GDAL can write it. What is no number or date becomes text."""
    is_missing = column.isna().to_numpy()
    if pandas.api.types.infer_dtype(column) == "date":
        values = np.array(column.where(~is_missing, None).tolist(), "datetime64[D]")
    elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
        values = column.to_numpy("datetime64[ms]" if column.dtype.kind == "M" else None)
    elif column.dtype.kind in "biuf":
        values = column.to_numpy(column.dtype.numpy_dtype, na_value=0)
    else:
        values = np.array([_as_text(value) for value in column.tolist()], object)
    return np.ma.masked_array(
        values.astype("int64") if values.dtype.kind == "u" else values, is_missing
    )


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, list | dict | np.ndarray):
        return json.dumps(np.asarray(value).tolist(), ensure_ascii=False, default=str)
    return str(value)
