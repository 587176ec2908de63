"""The command that turns a map into polygons."""

import math

import numpy as np
import shapely

from rselm.analysis.open_map import open_map
from rselm.analysis.regions.polygonizer import Polygonizer
from rselm.analysis.regions.windows import region_windows
from rselm.commands.public import public
from rselm.gis.ground_area import GroundArea
from rselm.gis.rasters import RASTER_SUFFIXES
from rselm.gis.vectors.shapes import require_on_globe
from rselm.map_files.area_totals import AreaTotals
from rselm.map_files.class_raster import ClassRaster
from rselm.map_files.polygon_files import IN_DEGREES, LAYER, polygon_file, polygon_style
from rselm.map_files.vector_writer import refuse_other_layers
from rselm.options import commands
from rselm.outputs.destinations import Destination, journals, main_output
from rselm.outputs.files import Outputs
from rselm.results import Polygons
from rselm.results.record import file_of
from rselm.running.run import Run


@public(commands.Polygons)
def polygons(run: Run, options: commands.Polygons) -> Polygons:
    """Write each region of a map as a polygon, with the fields code, class and area_ha.

    The output is a GeoPackage or a shapefile, or else GeoJSON or KML, which are in degrees.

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
    raster = open_map(run, options, file_of(options.map, "map"))
    legend, grid, ground = raster.legend, raster.grid, GroundArea(raster.grid)
    destination = destination_of(options, has_crs=grid.crs is not None)
    refuse_other_layers(destination.main, LAYER)
    if destination.main.suffix.lower() in IN_DEGREES:
        require_on_globe(grid, raster.name, destination.main)
    tracer = Polygonizer(
        raster, ground, run.rasters, _tolerance(run, options.simplify or 0, raster, ground)
    )
    windows, path = region_windows(grid), destination.main
    totals, count, vertices = AreaTotals(ground.is_known), 0, 0
    gains = np.zeros(len(legend))  # What simplifying adds to each class, in pixels.
    with (
        destination.writing(options, raster.files, run.remarks) as stage,
        polygon_file(path, stage, grid, legend) as write,
    ):
        opened = tracer.join(run.map(tracer.find, run.part(0, 0.2).track(windows, "Counting")))
        tasks = enumerate(zip(run.part(0.2, 0.95).track(windows, "Tracing"), opened, strict=True))
        traced = run.map(lambda task: tracer.trace(task[0], *task[1]), tasks)
        for shapes in run.map(tracer.build, tracer.batches(traced)):
            hectares = shapes.hectares * shapes.scales
            gains += np.bincount(shapes.classes, shapes.pixels * (shapes.scales - 1), len(legend))
            write(shapes.polygons, shapes.classes, hectares.round(8))
            totals.add(shapes.classes, shapes.pixels, hectares)
            count += len(shapes.polygons)
            vertices += int(shapely.get_num_coordinates(shapes.polygons).sum())
        if path.with_suffix(".qml") in destination.outputs.files:
            stage(path.with_suffix(".qml")).write_text(polygon_style(legend), "utf-8")
    classes = totals.by_class(legend)
    if gains.any():
        shares = gains / np.maximum([item.pixels for item in classes], 1)
        at = np.abs(shares).argmax()
        run.remarks.note(
            f"Simplifying changed the area of {legend.titles[at]} most: by {shares[at]:+.1%}."
        )
    remarks = run.remarks.notes, run.remarks.warnings
    return Polygons(count, vertices, classes, destination.listed, *remarks)


def destination_of(options: commands.Polygons, has_crs: bool = True) -> Destination:
    main = main_output(
        options.output, file_of(options.map, "map"), "polygons", (".gpkg", ".shp", *IN_DEGREES)
    )
    files, stale = [main], journals(main)
    if main.suffix.lower() == ".shp":
        parts = [".shx", ".dbf", ".cpg", *([".prj"] if has_crs else [])]
        files += map(main.with_suffix, parts)
        stale = tuple(map(main.with_suffix, (".prj", ".qix", ".sbn", ".sbx")))
    # map.qml is the style of map.tif, so polygons of the same name go without that file.
    has_raster = any(main.with_suffix(end).exists() for end in RASTER_SUFFIXES)
    if not has_raster and main.suffix.lower() != ".kml":
        files.append(main.with_suffix(".qml"))
    return Destination(main, {"polygons": main}, Outputs(tuple(files), stale))


def _tolerance(run: Run, metres: float, raster: ClassRaster, ground: GroundArea) -> float:
    """--simplify in pixels."""
    if ground.is_known:
        return metres / math.sqrt(1e4 * ground.pixel_hectares)
    units = ", and --simplify is in the map's units" if metres else ""
    run.remarks.warn(f"{raster.name} has no CRS, so area_ha is empty{units}.")
    return metres / math.sqrt(abs(raster.grid.transform.determinant))
