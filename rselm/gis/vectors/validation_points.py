"""Write the GeoPackage of a validation sample, and see whether an earlier one has been labelled."""

import io
import warnings
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pyogrio

from rselm.errors import InputError
from rselm.gis.grid import Grid
from rselm.gis.vectors.open_vectors import open_vectors

STRATUM_FIELD, CLASS_FIELD = "stratum", "class"
POINTS_LAYER = "points"
DRAWN_FROM = "Drawn from "  # The layer's description is this, and the name of the map's file.


def write_points(
    path: Path, map_name: str, grid: Grid, pixel_ids: np.ndarray, fields: dict[str, Any]
) -> None:
    """Write the centres of the pixels at ``pixel_ids``, which count row by row."""
    x, y = grid.centres(pixel_ids).T
    crs = grid.crs.to_wkt() if grid.crs else None
    table = geopandas.GeoDataFrame(fields, geometry=geopandas.points_from_xy(x, y), crs=crs)
    # Python writes the file, because it takes any path and reports the true cause of a failure.
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # Older QGIS warns of newer versions of the format.
        pyogrio.write_dataframe(
            table,
            content,
            layer=POINTS_LAYER,
            driver="GPKG",
            VERSION="1.2",
            DESCRIPTION=DRAWN_FROM + map_name,
        )
    path.write_bytes(content.getbuffer())


def count_labelled(path: Path, layer: str | None = None) -> int:
    """How many points of an earlier sample have been given a class."""
    try:
        vectors = open_vectors(path, "points")
        table = vectors.read(layer if layer in vectors.layers else vectors.layers[0])
    except InputError:
        return 0
    classes = table.get(CLASS_FIELD)
    return 0 if classes is None else int((classes.notna() & (classes != "")).sum())
