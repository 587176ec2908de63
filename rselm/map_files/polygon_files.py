"""Write a map's polygons, some at a time, in the format that the file's suffix names."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from rselm.base.legend import Legend
from rselm.gis.grid import Grid
from rselm.gis.vectors.kml import filled, kml_file
from rselm.gis.vectors.shapes import in_degrees, single_parts
from rselm.map_files.vector_styles import Category, layer_style
from rselm.map_files.vector_writer import VectorWriter

LAYER = "polygons"
IN_DEGREES = (".geojson", ".kml")  # These formats allow only longitudes and latitudes.
# A straight edge of the map is a curve in degrees, so it gets a vertex at least this often.
LONGEST_EDGE_PIXELS = 50

# It takes polygons in the grid's CRS, their positions in the legend, and their hectares.
WritePolygons = Callable[[np.ndarray, np.ndarray, np.ndarray], None]


def polygon_style(legend: Legend) -> str:
    categories = [Category(item.code, item.name, item.colour) for item in legend]
    return layer_style(categories=("code", 2, categories))


@contextmanager
def polygon_file(
    path: Path, stage: Callable[[Path], Path], grid: Grid, legend: Legend
) -> Iterator[WritePolygons]:
    codes, names = np.array(legend.codes, "int32"), np.array(legend.names, object)

    def fields(classes: np.ndarray, hectares: np.ndarray) -> dict[str, np.ndarray]:
        return {"code": codes[classes], "class": names[classes], "area_ha": hectares}

    if path.suffix.lower() == ".kml":
        with kml_file(stage(path), LAYER, [filled(item.colour) for item in legend]) as write:
            yield lambda shapes, classes, hectares: write(
                _on_globe(shapes, grid), names[classes], classes, fields(classes, hectares)
            )
    elif path.suffix.lower() == ".geojson":
        with _geojson_file(stage(path)) as add:
            yield lambda shapes, *rest: add(_on_globe(shapes, grid), fields(*rest))
    else:
        with VectorWriter(path, stage, grid.crs.to_wkt() if grid.crs else None) as writer:
            yield lambda shapes, *rest: writer.write(LAYER, "Polygon", shapes, fields(*rest))
            if path.suffix.lower() == ".gpkg":
                writer.embed_styles({LAYER: polygon_style(legend)})


@contextmanager
def _geojson_file(path: Path) -> Iterator[Callable[[np.ndarray, dict[str, Any]], None]]:
    """GDAL would read the whole file again for each batch that it appends."""
    separator = "\n"

    def add(shapes: np.ndarray, fields: dict[str, Any]) -> None:
        nonlocal separator
        rows = zip(*(column.tolist() for column in fields.values()), strict=True)
        for shape, row in zip(shapely.to_geojson(shapes), rows, strict=True):
            properties = json.dumps(dict(zip(fields, row, strict=True)), ensure_ascii=False)
            file.write(
                f'{separator}{{"type":"Feature","properties":{properties},"geometry":{shape}}}'
            )
            separator = ",\n"

    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"type":"FeatureCollection","name":"{LAYER}","features":[')
        yield add
        file.write("\n]}\n")


def _on_globe(shapes: np.ndarray, grid: Grid) -> np.ndarray:
    """The polygons as RFC 7946 wants them: anticlockwise, and cut at the antimeridian."""
    shapes = in_degrees(
        shapely.segmentize(shapes, LONGEST_EDGE_PIXELS * max(grid.pixel_size)), grid
    )
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    leaps = (np.abs(np.diff(points[:, 0])) > 180) & (np.diff(owners) == 0)
    for at in np.unique(owners[1:][leaps]):
        whole = shapely.make_valid(
            shapely.transform(shapes[at], lambda xy: xy + (xy < (0, -90)) * 360)
        )
        west, east = (whole & shapely.box(start, -90, start + 180, 90) for start in (0, 180))
        parts = single_parts(np.array([west, shapely.transform(east, lambda xy: xy - (360, 0))]))[0]
        shapes[at] = shapely.multipolygons(parts[shapely.get_dimensions(parts) == 2])
    return shapely.orient_polygons(shapely.transform(shapes, lambda xy: xy.round(8)))
