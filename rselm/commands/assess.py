"""The command that measures a map against reference labels."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rselm.accuracy.metrics import measure
from rselm.accuracy.uncertainty import ComparedPixels
from rselm.analysis.comparing import compare, match, require_true_classes
from rselm.analysis.estimating import adjusted
from rselm.analysis.open_map import open_map, open_zones
from rselm.analysis.sample_design import Sampled, read_sample
from rselm.base import limits
from rselm.base.legend import Legend, Reclassed
from rselm.commands.public import public
from rselm.errors import InputError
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
from rselm.outputs.destinations import Destination, main_output, report_files
from rselm.outputs.files import Outputs, sibling
from rselm.outputs.reports import new_result, write_reports
from rselm.report.estimates import write_estimates
from rselm.report.label_shapes import LabelShapes
from rselm.report.pictures import Pictures
from rselm.results import ClassSummary, Result, Sample, Validation
from rselm.results.record import file_of
from rselm.running.run import Run
from rselm.scenes.scene import summarise


@public(commands.Assess)
def assess(run: Run, options: commands.Assess) -> Result:
    """Measure any classified raster against reference points, polygons or a raster.

    With a sample from `points`, it estimates the accuracy and areas of the whole map, and of each
    zone, with intervals. The sample can be from any map of the same ground.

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
    zones = open_zones(run, options, raster.grid)
    inputs = (*raster.files, *labels.files, *(zones.files if zones else ()))
    destination_of(options).check(options, inputs)
    totals = ClassAreas(GroundArea(raster.grid), raster.legend, EXISTING_MAP)
    picture, shapes = MapPicture(raster.grid.window, EXISTING_MAP), LabelShapes(raster.grid.window)
    stream(run.part(0.1, 0.4), MapWindows(raster), [totals, picture], "Measuring areas")
    if sampled := read_sample(run.part(0.4, 0.7), options, matched, totals.sizes):
        sample, (columns, rows) = sampled.sample, sampled.places.astype("int64").T
        shapes.add(rows, columns, sample.true.astype("uint8"))
        compared = ComparedPixels(sample.mapped, sample.true, np.arange(len(rows)), len(legend))
    elif zones:
        raise InputError(
            f"--zones needs a stratified random sample, and {labels.name} is not known to be one. "
            "Draw one with rselm points. For mapped areas by zone, use rselm areas."
        )
    else:
        compared = compare(run.part(0.4, 0.9), matched, shapes)
    require_true_classes(options, matched, compared.matrix)
    merged = Reclassed(legend, matched.map_positions)
    metrics = replace(measure(EXISTING_MAP, compared), areas=totals.areas(merged))
    if sampled:
        metrics = adjusted(run.part(0.7, 0.9), matched, metrics, sampled, zones)
    valid = int(totals.pixels.sum())
    pixels = {"valid": valid, "nodata": raster.grid.window.size - valid}
    destination = destination_of(options, has_estimates=sampled is not None)
    with destination.writing(options, inputs, run.remarks) as stage:
        result = new_result(
            Result,
            run,
            options,
            [map, reference],
            destination,
            scene=summarise(raster.name, "map", raster.grid, [], pixels),
            classes=_classes(legend, compared, labels, matched.label_positions),
            validation=_describe(labels, compared, sampled),
            methods=[metrics],
            diagnostics=None,
        )
        pictures = Pictures(
            legend, raster.grid, {EXISTING_MAP: merged.convert(picture.image)}, labels=shapes
        )
        write_reports(run, result, pictures, destination, stage)
        if sampled:
            write_estimates(stage(destination.named["estimates_csv"]), result)
    return result


def destination_of(options: commands.Assess, has_estimates: bool = False) -> Destination:
    suffixes = (".html", ".json", ".csv", ".tif")
    main = main_output(options.output, file_of(options.map, "map"), "assessment", suffixes)
    main = main.with_stem(main.stem.removesuffix(".report").removesuffix(".estimates"))
    estimates = {"estimates_csv": sibling(main, "estimates.csv")}
    named = report_files(main) | (estimates if has_estimates else {})
    # The estimates of an earlier run would no longer fit the report.
    stale = (*estimates.values(),) if os.path.exists(named["report_json"]) else ()  # noqa: PTH110 (never raises)
    return Destination(main, named, Outputs((*named.values(),), stale))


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


def _describe(labels: Labels, compared: ComparedPixels, sampled: Sampled | None) -> Validation:
    counts = int(compared.matrix.sum()), len(np.unique(compared.patches))
    if sampled:
        strata = "map class" if sampled.sample.is_own else "the classes of another map"
        how = f"a random sample stratified by {strata}"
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
