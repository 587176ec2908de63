"""The command that measures a map against reference labels."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rselm.accuracy.metrics import measure
from rselm.accuracy.uncertainty import ComparedPixels
from rselm.analysis.comparing import adjusted, compare, match
from rselm.analysis.open_map import open_map
from rselm.base import limits
from rselm.base.legend import Legend, Reclassed
from rselm.commands.public import public
from rselm.gis.ground_area import GroundArea
from rselm.gis.raster_file import describe_file
from rselm.gis.rasters import is_raster, raster_path
from rselm.labels.labels import LabelRequest, Labels, dropped_by_class
from rselm.labels.open_labels import open_labels
from rselm.map_files.class_raster import ClassRaster
from rselm.mapping.sinks.areas import ClassAreas
from rselm.mapping.sinks.pictures import MapPicture
from rselm.mapping.sources import EXISTING_MAP, MapWindows
from rselm.mapping.streaming import stream
from rselm.options import commands
from rselm.options.types import PathLike
from rselm.outputs.destinations import Destination, for_files, main_output, report_files
from rselm.outputs.reports import new_result, write_reports
from rselm.report.label_shapes import LabelShapes
from rselm.report.pictures import Pictures
from rselm.results import ClassSummary, Result, Sample, Validation
from rselm.results.record import file_of
from rselm.running.run import Run
from rselm.scenes.scene import summarise


@public(commands.Assess)
def assess(run: Run, options: commands.Assess) -> Result:
    """Measure any classified raster against reference points, polygons or a raster.

    Returns
    -------
    Result
        Its one method is named "map".

    Examples
    --------
    >>> import rselm
    >>> mapped = rselm.classify("sample_data/scene.tif", "sample_data/labels.shp")
    >>> rselm.assess(mapped, "sample_data/truth.tif").overall_accuracy > 0.9
    True
    """
    map = file_of(options.map, "map")
    reference = file_of(
        options.reference, "points" if isinstance(options.reference, Sample) else "map"
    )
    matched = match(run, options, *_open(run, options, map, reference))
    raster, labels, legend = matched.raster, matched.labels, matched.legend
    destination, inputs = destination_of(options), (*raster.files, *labels.files)
    with destination.writing(options, inputs, run.remarks) as stage:
        shapes, ground = LabelShapes(raster.grid.window), GroundArea(raster.grid)
        compared, by_stratum = compare(run.part(0.1, 0.6), options, matched, shapes)
        strata = ClassAreas(ground, raster.legend, EXISTING_MAP)
        picture = MapPicture(raster.grid.window, EXISTING_MAP)
        stream(run.part(0.6, 0.95), MapWindows(raster), [strata, picture], "Measuring areas")
        merged = Reclassed(legend, matched.map_positions)
        metrics = replace(measure(EXISTING_MAP, compared), areas=strata.areas(merged))
        validation = _describe(labels, compared, is_stratified=by_stratum is not None)
        if by_stratum is not None:
            metrics = adjusted(matched, metrics, by_stratum, strata, run.remarks)
        valid = int(strata.pixels.sum())
        pixels = {"valid": valid, "nodata": raster.grid.window.size - valid}
        result = new_result(
            Result,
            run,
            options,
            [map, reference],
            destination,
            scene=summarise(raster.name, "map", raster.grid, [], pixels),
            classes=_classes(legend, compared, labels, matched.label_positions),
            validation=validation,
            methods=[metrics],
            diagnostics=None,
        )
        pictures = Pictures(
            legend, raster.grid, {EXISTING_MAP: merged.convert(picture.image)}, labels=shapes
        )
        write_reports(run, result, pictures, destination, stage)
    return result


def destination_of(options: commands.Assess) -> Destination:
    suffixes = (".html", ".json", ".csv", ".tif")
    main = main_output(options.output, file_of(options.map, "map"), "assessment", suffixes)
    main = main.with_stem(main.stem.removesuffix(".report"))
    return for_files(main, report_files(main))


def _open(
    run: Run, options: commands.Assess, classified: PathLike, reference: Any
) -> tuple[ClassRaster, Labels]:
    """Open both. If it is unclear whether 0 or 255 is a class in one, the other's codes decide."""
    request = LabelRequest(reference, options, "reference", is_reference=True)
    opened = partial(open_map, run, options, classified, most=limits.CLASSES, merges_names=False)
    if is_raster(reference, "reference"):
        raster = opened()
        return raster, open_labels(
            replace(request, known_codes=raster.legend.codes), raster.grid, run.remarks
        )
    labels = open_labels(request, describe_file(raster_path(classified, "map")).grid, run.remarks)
    return opened(labels.legend.codes), labels


def _describe(labels: Labels, compared: ComparedPixels, is_stratified: bool) -> Validation:
    counts = int(compared.matrix.sum()), len(np.unique(compared.patches))
    if is_stratified:
        how = "a random sample stratified by map class"
        return Validation("stratified", f"Tested on {labels.name}, {how}", *counts)
    return Validation(
        "unknown", f"Tested on {labels.name}, with no stated sampling design", *counts
    )


def _classes(
    legend: Legend, compared: ComparedPixels, labels: Labels, positions: list[int]
) -> list[ClassSummary]:
    dropped = dropped_by_class([(labels, positions)], legend)
    return [
        ClassSummary(
            item.code,
            item.name,
            item.colour,
            labelled_pixels=int(tested),
            tested_pixels=int(tested),
            patches=len(np.unique(compared.patches[compared.reference == at])),
            dropped=dropped[at],
        )
        for at, (item, tested) in enumerate(zip(legend, compared.matrix.sum(axis=0), strict=True))
    ]
