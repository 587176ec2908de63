"""The file of a validation sample: its fields, and how each of its formats is written."""

import io
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pyogrio

from rselm.base.csv_tables import write_csv
from rselm.gis.grid import Grid
from rselm.gis.vectors.geopackage import descriptions
from rselm.gis.vectors.kml import kml_file, with_balloon
from rselm.gis.vectors.shapes import in_degrees

STRATUM_FIELD, CLASS_FIELD = "stratum", "class"
# The hectares that a point stands for, and those of its whole stratum. Only the second is read,
# since it stays right when points are skipped or added.
WEIGHT_FIELD, SIZE_FIELD = "weight", "stratum_ha"
MAP_FIELD = "drawn_from"  # The name of the map's file.
PLOT_FIELD = "PLOTID"  # Collect Earth Online needs a point's id under this name.
POINTS_LAYER = "points"
UNNAMED_POINT = "point "  # A placemark is named so, with its id, until it is given its class.
DRAWN_FROM = "Drawn from "  # The layer's description is this, and the name of the map's file.


def write_points(
    path: Path, grid: Grid, pixel_ids: np.ndarray, fields: dict[str, Any], classes: Sequence[str]
) -> None:
    """Write the centres of the pixels at ``pixel_ids``, in the format that the suffix names."""
    shapes = np.asarray(geopandas.points_from_xy(*grid.centres(pixel_ids).T))
    if path.suffix.lower() == ".csv":
        places = [(round(point.x, 8), round(point.y, 8)) for point in in_degrees(shapes, grid)]
        rows = zip(places, *(column.tolist() for column in fields.values()), strict=True)
        header = ["LON", "LAT", PLOT_FIELD, *list(fields)[1:]]
        # A web service could take a byte-order mark for a part of the first column's name.
        write_csv(path, [header, *([*place, *cells] for place, *cells in rows)], "utf-8")
    elif path.suffix.lower() == ".kml":
        advice = f"Rename this placemark to its class: {', '.join(classes)}."
        names = [f"{UNNAMED_POINT}{number}" for number in fields["id"]]
        carried = {
            name: column for name, column in fields.items() if name not in ("id", CLASS_FIELD)
        }
        with kml_file(path, POINTS_LAYER, [with_balloon(advice)]) as write:
            write(in_degrees(shapes, grid), names, [0] * len(names), carried)
    else:
        crs = grid.crs.to_wkt() if grid.crs else None
        _write_geopackage(path, geopandas.GeoDataFrame(fields, geometry=shapes, crs=crs))


def _write_geopackage(path: Path, table: Any) -> None:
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
            DESCRIPTION=DRAWN_FROM + table[MAP_FIELD].iloc[0],
        )
    path.write_bytes(content.getbuffer())


def map_of(points: Path, name: str = "", folders: Sequence[Path] = ()) -> Path | None:
    """The map of this ``name``, or else the one that the points' file names or is named after.

    It is looked for beside the points, in ``folders``, and in the working folder.
    """
    name = name or descriptions(points).get(POINTS_LAYER, "").removeprefix(DRAWN_FROM)
    name = Path(name).name or f"{points.stem.removesuffix('_points')}.tif"
    paths = (folder / name for folder in (points.parent, *folders, Path()))
    return next(filter(os.path.isfile, paths), None)
