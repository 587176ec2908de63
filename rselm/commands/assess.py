"""The command that measures a map against reference labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rselm.accuracy.confusion import cross_tabulate, defined
from rselm.accuracy.metrics import measure
from rselm.accuracy.stratified import FEW_ERRORS, adjust, has_few_errors
from rselm.accuracy.uncertainty import ComparedPixels
from rselm.commands import COMMANDS
from rselm.core.arguments import FeaturesLike, Merges, Nodata, PathLike, Progress
from rselm.core.class_names import name_key
from rselm.core.command import Options
from rselm.core.legend import NO_CLASS, Legend
from rselm.core.messages import Remarks, listing
from rselm.core.options import (
    AssessOptions,
    ClassifiedOptions,
    LabelOptions,
    WriteOptions,
)
from rselm.core.results import AreaAdjusted, ClassSummary, Result, Sample, Validation
from rselm.core.results.record import file_of
from rselm.errors import InputError
from rselm.gis.ground_area import GroundArea
from rselm.gis.raster_file import describe_file
from rselm.gis.rasters import is_raster, raster_path
from rselm.labels.interface import Dropped, LabelRequest, Labels
from rselm.labels.opening import open_labels
from rselm.labels.patches import LabelledPixels, PatchFinder
from rselm.mapping.sinks.areas import ClassAreas
from rselm.mapping.sinks.pictures import MapPicture
from rselm.mapping.sources import EXISTING_MAP, MapWindows
from rselm.mapping.streaming import stream, stream_labels
from rselm.maps.class_raster import ClassRaster, open_class_raster
from rselm.report.label_shapes import LabelShapes
from rselm.report.pictures import Pictures
from rselm.running.destinations import Destination, for_assessment
from rselm.running.run import Run, running
from rselm.running.write_reports import new_result, write_reports
from rselm.scenes.scene import summarise

# This share of a sample's points may lie outside their stratum, as when a few were moved.
MOVED_POINTS = 0.01


@COMMANDS["assess"].public
def assess(
    map: PathLike | Result,
    reference: FeaturesLike | Sample | Result,
    output: PathLike | None = None,
    *,
    field: str | None = None,
    layer: str | None = None,
    encoding: str | None = None,
    labels_crs: str | None = None,
    design: str = "unknown",
    nodata: Nodata | None = None,
    merge: Merges | None = None,
    legend: PathLike | None = None,
    title: str | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Measure any classified raster against reference points, polygons or a raster.

    Parameters
    ----------
    map : path or Result
        A raster of classes, or the result of `classify` or `predict`.
    reference : path, GeoDataFrame, Sample or Result
        The true classes. It can be the result of `points` once its file is labelled, or the result
        that holds another map.
    output : path, optional
        What the reports are named after. By default it is ``<map>_assessment``.
    field, layer, encoding, labels_crs
        Where the reference's classes are, as in `classify`.
    design : "unknown" or "stratified"
        Use "stratified" for a random sample by map class, as `points` draws. The result then has
        area-adjusted accuracies and areas, with intervals.
    nodata : float, list of float, or "none", optional
        The map's value for unclassified pixels.
    merge : str, list of str or dict, optional
        Classes to merge, in both the map and the reference, as in `clean`.
    legend, title
        As in `classify`.
    jobs, overwrite, progress
        As in `classify`.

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
    with running(COMMANDS["assess"], locals()) as run:
        labels = file_of(reference, "points" if isinstance(reference, Sample) else "map")
        return _assess(run, file_of(map, "map"), labels, output)


def destination_of(output: Any, arguments: Mapping[str, Any], options: Options) -> Destination:
    return for_assessment(output, arguments["map"])


def _assess(run: Run, map: PathLike, reference: FeaturesLike, output: PathLike | None) -> Result:
    raster, labels = _open(run, map, reference)
    raster = _as_in_reference(raster, labels, run.remarks)
    destination, inputs = for_assessment(output, map), (*raster.files, *labels.files)
    legend, positions = _joint_legend(raster, labels, run.remarks)
    with destination.outputs.staging(inputs, run.options[WriteOptions].overwrite) as stage:
        shapes = LabelShapes(raster.grid.window)
        compared = _compare(run.part(0.1, 0.6), raster, labels, positions, len(legend), shapes)
        sizes = ClassAreas(GroundArea(raster.grid), legend, EXISTING_MAP)
        picture = MapPicture(raster.grid.window, EXISTING_MAP)
        stream(run.part(0.6, 0.95), MapWindows(raster), [sizes, picture], "Measuring areas")
        metrics = replace(measure(EXISTING_MAP, compared), areas=sizes.areas())
        validation = _describe(run, labels, compared)
        if validation.design == "stratified":
            metrics = replace(
                metrics, area_adjusted=_adjusted(compared.matrix, sizes, legend, run.remarks)
            )
        valid = int(sizes.pixels.sum())
        pixels = {"valid": valid, "nodata": raster.grid.window.size - valid}
        result = new_result(
            run,
            [map, reference],
            destination,
            scene=summarise(raster.name, "map", raster.grid, [], pixels),
            classes=_classes(legend, compared, labels, positions),
            validation=validation,
            methods=[metrics],
        )
        pictures = Pictures(
            legend, raster.grid.window, {EXISTING_MAP: picture.image}, labels=shapes
        )
        write_reports(run, result, pictures, destination, stage)
    return result


def _open(run: Run, classified: PathLike, reference: Any) -> tuple[ClassRaster, Labels]:
    """Open both. If it is unclear whether 0 or 255 is a class in one, the other's codes decide."""
    request = LabelRequest(reference, run.options[LabelOptions], "reference", is_reference=True)
    nodata = run.options[ClassifiedOptions].nodata
    if is_raster(reference, "reference"):
        raster = open_class_raster(classified, "map", nodata, (), run.remarks)
        return raster, open_labels(
            replace(request, known_codes=raster.legend.codes), raster.grid, run.remarks
        )
    labels = open_labels(request, describe_file(raster_path(classified, "map")).grid, run.remarks)
    return open_class_raster(classified, "map", nodata, labels.legend.codes, run.remarks), labels


def _as_in_reference(raster: ClassRaster, labels: Labels, remarks: Remarks) -> ClassRaster:
    """Make the map's classes what the reference's names or codes refer to."""
    names = Counter(map(name_key, labels.legend.names))
    if names.keys() & {
        name_key(item.name) for item in raster.legend if item.name != str(item.code)
    }:
        return raster.merged_by_name(remarks, [name for name, uses in names.items() if uses > 1])
    codes, class_values = set(labels.legend.codes), raster.class_values
    if not labels.legend.own_codes or all(value == code for value, code in class_values.items()):
        return raster
    as_values, as_class_values = codes & class_values.keys(), codes & set(class_values.values())
    if len(as_class_values) > len(as_values):
        remarks.note(f"The codes of {labels.name} were matched to the map's Classvalue field.")
        return raster.recoded(class_values)
    if len(as_class_values) == len(as_values) and any(class_values[c] != c for c in as_values):
        raise InputError(
            f"The codes of {labels.name} could be the Value or the Classvalue in the attribute "
            f"table of {raster.name}, and these differ. Give the reference a field with the map's "
            "class names, and choose it with --field."
        )
    return raster


def _compare(
    run: Run,
    raster: ClassRaster,
    labels: Labels,
    positions: list[int],
    classes: int,
    shapes: LabelShapes,
) -> ComparedPixels:
    """The labels are also added to ``shapes``, so that the report need not read them again."""
    finder = PatchFinder(labels)

    def read(block: LabelledPixels) -> tuple[LabelledPixels, np.ndarray]:
        return block, raster.read(block.window, run.rasters)[block.rows, block.columns]

    found, drawn = [np.zeros((2, 0), "int64")], [np.zeros((2, 0), "int64")]
    for block, mapped in stream_labels(run, finder, raster.windows, read, "Comparing"):
        is_mapped = mapped != NO_CLASS
        labels.drop(Dropped.ON_NODATA, block.classes[~is_mapped])
        rows, columns = block.rows + block.window.top, block.columns + block.window.left
        shapes.add(rows, columns, np.array(positions, "uint8")[block.classes])
        # The piece of a patch, the true class and the mapped class are packed into one number.
        cells = block.pieces << 16 | block.classes.astype("int64") << 8 | mapped
        found.append(np.array(np.unique(cells[is_mapped], return_counts=True)))
        if labels.strata is not None and run.options[AssessOptions].design == "stratified":
            drawn.append(np.array([labels.strata[block.feature_numbers], mapped])[:, is_mapped])
    strata, mapped = np.hstack(drawn)
    _check_strata(strata, mapped, labels.name, raster.name)
    labels.finish(run.remarks)
    cells, counts = np.hstack(found)
    if not len(cells):
        raise InputError(
            f"No label of {labels.name} is on a classified pixel of {raster.name}. Check that they "
            "belong together."
        )
    return ComparedPixels(
        cells & 255,
        np.array(positions)[cells >> 8 & 255],
        finder.patches()[cells >> 16],
        classes,
        counts,
    )


def _check_strata(strata: np.ndarray, mapped: np.ndarray, sample: str, name: str) -> None:
    """The estimates hold only if the sample's strata are the classes of this very map."""
    table = cross_tabulate(strata, mapped, (strata.max(initial=0) + 1, NO_CLASS))
    outside = len(strata) - table.max(axis=1).sum()
    if outside > MOVED_POINTS * len(strata):
        raise InputError(
            f"{sample} was not drawn from {name}: {outside / len(strata):.0%} of its points lie "
            "outside their stratum, so the areas would be biased. Draw new points from this map, "
            "or leave out --design."
        )


def _joint_legend(
    raster: ClassRaster, labels: Labels, remarks: Remarks
) -> tuple[Legend, list[int]]:
    """The classes of both, and the position there of each class of the reference."""
    is_foreign = raster.has_foreign_names or labels.has_foreign_names
    legend, positions = raster.legend.matched(
        labels.legend, labels.name, "the map", remarks, is_foreign
    )
    if not raster.legend.has_names:
        return legend.renamed(dict(zip(positions, labels.legend.names, strict=True))), positions
    if raster.was_numbered and not labels.legend.has_names:
        codes = listing((f"{item.code} = {item.name}" for item in raster.legend), 20)
        remarks.warn(
            f"{labels.name} has only codes, and rselm numbered the map's classes itself. Check "
            f"that they mean: {codes}."
        )
    return legend, positions


def _describe(run: Run, labels: Labels, compared: ComparedPixels) -> Validation:
    design, pixels, patches = (
        run.options[AssessOptions].design,
        int(compared.matrix.sum()),
        len(np.unique(compared.patches)),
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
    matrix: np.ndarray, sizes: ClassAreas, legend: Legend, remarks: Remarks
) -> AreaAdjusted:
    pixels, hectares = sizes.pixels, sizes.hectares
    if undersampled := [
        name
        for name, size, row in zip(legend.names, pixels, matrix, strict=True)
        if size and row.sum() < 2
    ]:
        remarks.warn(
            "Estimates that need two labelled points in every map class are n/a. Label more in: "
            f"{listing(undersampled)}."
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
    legend: Legend, compared: ComparedPixels, labels: Labels, positions: list[int]
) -> list[ClassSummary]:
    return [
        ClassSummary(
            item.code,
            item.name,
            item.colour,
            labelled_pixels=int(tested),
            tested_pixels=int(tested),
            patches=len(np.unique(compared.patches[compared.reference == at])),
            dropped={
                reason.value: count
                for (reason, own), count in labels.dropped.items()
                if positions[own] == at
            },
        )
        for at, (item, tested) in enumerate(zip(legend, compared.matrix.sum(axis=0), strict=True))
    ]
