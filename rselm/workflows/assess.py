"""``rselm.assess``."""

from dataclasses import replace
from typing import Any

import numpy as np

from rselm.accuracy.confusion import defined
from rselm.accuracy.figures import measure
from rselm.accuracy.stratified import FEW_ERRORS, adjust, has_few_errors
from rselm.accuracy.uncertainty import Tally
from rselm.errors import InputError, Remarks, listing
from rselm.geo.class_raster import ClassRaster, is_raster, open_class_raster, raster_path
from rselm.geo.grid import Window
from rselm.geo.ground_area import GroundArea
from rselm.geo.labels import LabelRequest, Labels, open_labels
from rselm.geo.patches import Labelled, Survey
from rselm.geo.scene import summarise
from rselm.geo.source import describe_file
from rselm.legend import NO_CLASS, Legend
from rselm.options import AssessOptions, LabelOptions, WriteOptions, shows_options
from rselm.outputs import PathLike
from rselm.report.pictures import Pictures
from rselm.results import AreaAdjusted, ClassSummary, Result, Validation
from rselm.workflows.destinations import for_assessment
from rselm.workflows.mapping import mapped_areas
from rselm.workflows.preview import PICTURE_SIDE, Lattice
from rselm.workflows.publishing import new_result, write_reports
from rselm.workflows.run import Progress, Run, running


@shows_options
def assess(
    map: PathLike,
    reference: Any,
    output: PathLike | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Measure any classified raster against reference points, polygons or a raster.

    With ``design="stratified"`` the result has area-adjusted accuracies and areas.
    """
    with running("assess", options, progress) as run:
        raster, labels = _open(run, map, reference)
        destination, inputs = for_assessment(output, map), (*raster.files, *labels.files)
        destination.outputs.check(inputs, run.options[WriteOptions].overwrite)
        legend, positions = raster.legend.matched(labels.legend, labels.name, run.remarks)
        if not raster.legend.has_names:
            legend = legend.renamed(dict(zip(positions, labels.legend.names, strict=True)))
        with destination.outputs.staging(inputs) as stage:
            tally = _tally(run.part(0.1, 0.6), raster, labels, positions, len(legend))
            sizes, picture = _measure_map(run.part(0.6, 0.95), raster, len(legend))
            figures = replace(measure("map", tally), areas=mapped_areas(legend, sizes))
            validation = _describe(run, labels, tally)
            if validation.design == "stratified":
                figures = replace(
                    figures, area_adjusted=_adjusted(tally.matrix, sizes, legend, run.remarks)
                )
            valid = int(sizes[0].sum())
            pixels = {"valid": valid, "nodata": raster.grid.window.size - valid}
            result = new_result(
                run,
                [map, reference],
                destination,
                scene=summarise(raster.name, "map", raster.grid, [], pixels),
                classes=_classes(legend, tally, labels, positions),
                validation=validation,
                methods=[figures],
            )
            write_reports(run, result, Pictures(legend, {"map": picture}), destination, stage)
    return result


def _open(run: Run, classified: PathLike, reference: Any) -> tuple[ClassRaster, Labels]:
    """Where one side cannot tell whether 0 is a class, the other does."""
    request = LabelRequest(reference, run.options[LabelOptions], "reference")
    nodata = run.options[AssessOptions].nodata
    if is_raster(reference, "reference"):
        raster = open_class_raster(classified, "map", nodata, False, run.remarks)
        return raster, open_labels(
            replace(request, zero_is_class=0 in raster.legend.codes), raster.grid, run.remarks
        )
    labels = open_labels(
        request, describe_file(raster_path(classified, "map")).channels[0].grid, run.remarks
    )
    return open_class_raster(
        classified, "map", nodata, 0 in labels.legend.codes, run.remarks
    ), labels


def _tally(
    run: Run, raster: ClassRaster, labels: Labels, positions: list[int], classes: int
) -> Tally:
    survey = Survey(labels)

    def count(block: Labelled) -> tuple[np.ndarray, np.ndarray]:
        mapped = raster.read(block.window, run.rasters)[block.rows, block.columns]
        cells = block.pieces << 16 | block.classes.astype("int64") << 8 | mapped
        return np.array(np.unique(cells[mapped != NO_CLASS], return_counts=True)), block.classes[
            mapped == NO_CLASS
        ]

    found = [np.zeros((2, 0), "int64")]
    for cells, lost in run.map(
        count, survey.walk(run.track(raster.windows, "Comparing"), run.rasters)
    ):
        labels.drop("pixels on nodata", lost)
        found.append(cells)
    labels.finish(run.remarks)
    cells, counts = np.hstack(found)
    if not len(cells):
        raise InputError(
            f"No label of {labels.name} is on a classified pixel of {raster.name}. Check that they "
            "belong together."
        )
    return Tally(
        cells & 255,
        np.array(positions)[cells >> 8 & 255],
        survey.patches()[cells >> 16],
        classes,
        counts,
    )


def _measure_map(run: Run, raster: ClassRaster, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The pixels and hectares of each class, and a picture."""
    ground, lattice = GroundArea(raster.grid), Lattice.over(raster.grid.window, PICTURE_SIDE)
    picture = np.full(lattice.shape, NO_CLASS, "uint8")

    def read(window: Window) -> np.ndarray:
        found = raster.read(window, run.rasters)
        lattice.put(picture, window, lattice.pick(found, window))
        return ground.tally(found, window, classes)

    return np.sum(
        list(run.map(read, run.track(raster.windows, "Measuring areas"))), axis=0
    ), picture


def _describe(run: Run, labels: Labels, tally: Tally) -> Validation:
    design, pixels, patches = (
        run.options[AssessOptions].design,
        int(tally.matrix.sum()),
        len(np.unique(tally.patches)),
    )
    if design == "stratified":
        if not labels.are_points and pixels > 2 * patches:
            run.remarks.warn(
                f"{labels.name} has patches of many pixels, unlike a random sample of pixels, so "
                "the adjusted intervals are too narrow."
            )
        return Validation(
            design,
            f"Tested on {labels.name}, a random sample stratified by map class",
            pixels,
            patches,
        )
    if labels.are_points:
        run.remarks.note(
            "If the points come from rselm points, add --design stratified for unbiased accuracies "
            "and areas."
        )
    return Validation(
        design, f"Tested on {labels.name}, with no stated sampling design", pixels, patches
    )


def _adjusted(
    matrix: np.ndarray, sizes: np.ndarray, legend: Legend, remarks: Remarks
) -> AreaAdjusted:
    pixels, hectares = sizes
    if thin := [
        name
        for name, size, row in zip(legend.names, pixels, matrix, strict=True)
        if size and row.sum() < 2
    ]:
        remarks.warn(
            "Estimates that need two labelled points in every map class are n/a. Label more in: "
            f"{listing(thin)}."
        )
    if widened := [
        name for name, few in zip(legend.names, has_few_errors(matrix), strict=True) if few
    ]:
        remarks.warn(
            f"With fewer than {FEW_ERRORS} errors in the sample, Olofsson's area interval would be "
            f"too narrow, so it was widened for: {listing(widened)}."
        )
    total = defined(hectares.sum())
    return adjust(matrix, pixels if total is None else hectares, total, legend.codes)


def _classes(
    legend: Legend, tally: Tally, labels: Labels, positions: list[int]
) -> list[ClassSummary]:
    return [
        ClassSummary(
            item.code,
            item.name,
            item.colour,
            labelled_pixels=int(tested),
            tested_pixels=int(tested),
            patches=len(np.unique(tally.patches[tally.reference == at])),
            dropped={
                reason: count
                for (reason, own), count in labels.dropped.items()
                if positions[own] == at
            },
        )
        for at, (item, tested) in enumerate(zip(legend, tally.matrix.sum(axis=0), strict=True))
    ]
