"""The command that turns a map into polygons."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely

from rselm.commands import COMMANDS
from rselm.core.arguments import MapLike, Nodata, PathLike, Progress
from rselm.core.command import Options
from rselm.core.options.maps import PolygonOptions
from rselm.core.results import Polygons
from rselm.core.results.record import file_of
from rselm.gis.ground_area import GroundArea
from rselm.maps.area_totals import AreaTotals
from rselm.maps.class_raster import ClassRaster
from rselm.maps.patches.polygonizer import Polygonizer
from rselm.maps.patches.windows import patch_windows
from rselm.maps.vector_styles import Category, layer_style
from rselm.maps.vector_writer import VectorWriter, refuse_other_layers
from rselm.running.destinations import Destination, for_polygons
from rselm.running.open_map import open_map
from rselm.running.run import Run, running

LAYER = "polygons"


@COMMANDS["polygons"].public
def polygons(
    map: MapLike,
    output: PathLike | None = None,
    *,
    simplify: float | None = None,
    nodata: Nodata | None = None,
    legend: PathLike | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Polygons:
    """Write each patch of a map as a polygon, with the fields code, class and area_ha.

    Parameters
    ----------
    map : path or result
        A raster of classes, or the result of a command that wrote one.
    output : path, optional
        The GeoPackage or shapefile, or a folder. By default it is ``<map>_polygons.gpkg``.
    simplify : float, optional
        Drop the corners that span less than a square of this many metres. Neighbours keep one
        border, so no slivers open. The pixel size is enough to remove the steps of the pixels.
    nodata : float, list of float, or "none", optional
        Further values for unclassified pixels. "none" sets aside the declared and usual ones.
    legend, jobs, overwrite, progress
        As in `classify`.

    Returns
    -------
    Polygons
        The number of polygons, and the area of each class.

    Examples
    --------
    >>> import rselm
    >>> written = rselm.polygons("sample_data/truth.tif", simplify=30)
    >>> written.outputs["polygons"], written.polygons > 100
    ('truth_polygons.gpkg', True)
    """
    with running(COMMANDS["polygons"], locals()) as run:
        return _polygons(run, file_of(map, "map"), output)


def destination_of(output: Any, arguments: Mapping[str, Any], options: Options) -> Destination:
    return for_polygons(output, arguments["map"])


def _polygons(run: Run, location: PathLike, output: PathLike | None) -> Polygons:
    raster = open_map(run, location)
    legend, grid, ground = raster.legend, raster.grid, GroundArea(raster.grid)
    destination = for_polygons(output, location, has_crs=grid.crs is not None)
    refuse_other_layers(destination.main, LAYER)
    tracer = Polygonizer(raster, ground, run.rasters, _tolerance(run, raster, ground))
    windows, path = patch_windows(grid), destination.main
    totals, count, vertices = AreaTotals(ground.is_known), 0, 0
    gains = np.zeros(len(legend))  # What simplifying adds to each class, in pixels.
    codes, names = np.array(legend.codes, "int32"), np.array(legend.names, object)
    categories = [Category(item.code, item.name, item.colour) for item in legend]
    style = layer_style(categories=("code", 2, categories))
    with (
        run.writing(destination.outputs, raster.files) as stage,
        VectorWriter(path, stage, grid.crs.to_wkt() if grid.crs else None) as writer,
    ):
        opened = tracer.join(run.map(tracer.find, run.part(0, 0.2).track(windows, "Counting")))
        tasks = enumerate(zip(run.part(0.2, 0.95).track(windows, "Tracing"), opened, strict=True))
        traced = run.map(lambda task: tracer.trace(task[0], *task[1]), tasks)
        for shapes in run.map(tracer.build, tracer.batches(traced)):
            hectares = shapes.hectares * shapes.scales
            gains += np.bincount(shapes.classes, shapes.pixels * (shapes.scales - 1), len(legend))
            fields = {"code": codes[shapes.classes], "class": names[shapes.classes]}
            writer.write(LAYER, "Polygon", shapes.polygons, fields | {"area_ha": hectares.round(8)})
            totals.add(shapes.classes, shapes.pixels, hectares)
            count += len(shapes.polygons)
            vertices += int(shapely.get_num_coordinates(shapes.polygons).sum())
        if path.suffix.lower() == ".gpkg":
            writer.embed_styles({LAYER: style})
        if path.with_suffix(".qml") in destination.outputs.files:
            stage(path.with_suffix(".qml")).write_text(style, "utf-8")
    classes = totals.by_class(legend)
    if gains.any():
        shares = gains / np.maximum([item.pixels for item in classes], 1)
        at = np.abs(shares).argmax()
        run.remarks.note(
            f"Simplifying changed the area of {legend.titles[at]} most: by {shares[at]:+.1%}."
        )
    remarks = run.remarks.notes, run.remarks.warnings
    return Polygons(count, vertices, classes, destination.listed, *remarks)


def _tolerance(run: Run, raster: ClassRaster, ground: GroundArea) -> float:
    """--simplify in pixels."""
    metres = run.options[PolygonOptions].simplify or 0
    if ground.is_known:
        return metres / math.sqrt(1e4 * ground.pixel_hectares)
    units = ", and --simplify is in the map's units" if metres else ""
    run.remarks.warn(f"{raster.name} has no CRS, so area_ha is empty{units}.")
    return metres / math.sqrt(abs(raster.grid.transform.determinant))
