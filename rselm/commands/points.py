"""The command that draws a validation sample from a map."""

import numpy as np

from rselm.accuracy.stratified import allocate, sample_size
from rselm.analysis.open_map import open_map
from rselm.base import limits
from rselm.base.messages import as_unicode, counted, listing
from rselm.commands.public import public
from rselm.errors import OutputError
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.gis.vectors.shapes import require_on_globe
from rselm.gis.vectors.validation_points import (
    CLASS_FIELD,
    MAP_FIELD,
    POINTS_LAYER,
    SIZE_FIELD,
    STRATUM_FIELD,
    WEIGHT_FIELD,
    write_points,
)
from rselm.labels.sample_fields import count_labelled
from rselm.map_files.class_raster import ClassRaster
from rselm.map_files.transitions import possible_transitions
from rselm.map_files.vector_styles import layer_style
from rselm.map_files.vector_writer import refuse_other_layers
from rselm.mapping.sinks.areas import ClassAreas
from rselm.mapping.sources import EXISTING_MAP, MapWindows
from rselm.mapping.streaming import stream
from rselm.options import commands
from rselm.outputs.destinations import Destination, journals, main_output
from rselm.outputs.files import Outputs
from rselm.report.file_names import file_name
from rselm.results import Sample, Stratum
from rselm.results.record import file_of
from rselm.running.run import Run

_HOW_TO_LABEL = {
    ".gpkg": "Label them with rselm label, or fill in the field 'class' in QGIS.",
    ".csv": "Fill in the column 'class', or label them in Collect Earth Online with one sample at "
    "the centre of each plot. Keep the other columns.",
    ".kml": "In Google Earth, rename each placemark to its class, and save them as KML or KMZ.",
}


@public(commands.Points)
def points(run: Run, options: commands.Points) -> Sample:
    """Draw a random sample of a map's pixels, stratified by class, as a file to label.

    It is a GeoPackage, a CSV for Collect Earth Online, or KML for Google Earth. Give each point its
    class, and then give the file to `assess`, with this map or any later one of the same ground.

    Returns
    -------
    Sample
        The number of points in each class, and the path of the file.

    Examples
    --------
    >>> import rselm
    >>> sample = rselm.points("sample_data/truth.tif", size=300)
    >>> sum(stratum.points for stratum in sample.strata), sample.outputs["points"]
    (300, 'truth_points.gpkg')
    """
    raster = open_map(run, options, file_of(options.map, "map"), most=limits.CLASSES)
    destination, legend = destination_of(options), raster.legend
    if labelled := count_labelled(destination.main):
        raise OutputError(
            f"{destination.main} holds {counted(labelled, 'labelled point')}, which are never "
            "overwritten. Choose another -o."
        )
    refuse_other_layers(destination.main, POINTS_LAYER)
    if (suffix := destination.main.suffix.lower()) != ".gpkg":
        require_on_globe(raster.grid, raster.name, destination.main)
    destination.check(options, raster.files)

    by_window = _WindowCounts(raster)
    stream(run.part(0, 0.5), MapWindows(raster), [by_window], "Counting classes")
    counts = np.array(by_window.counts)
    pixels = counts.sum(axis=0)
    size = options.size or sample_size(options.standard_error, options.expected_accuracy)
    minimum = (
        min(options.min_per_class, max(size // int((pixels > 0).sum()), 2))
        if options.size
        else options.min_per_class
    )
    if minimum < options.min_per_class:
        run.remarks.warn(
            f"--size {size} leaves room for a minimum of only {minimum} points a class."
        )
    wanted = allocate(pixels, size, minimum, exact=options.size is not None)
    limits.require_at_most(int(wanted.sum()), limits.VALIDATION_POINTS, "Points", "Ask for fewer.")
    if small := np.compress((pixels > 0) & (pixels < minimum), legend.names).tolist():
        run.remarks.note(
            f"Every pixel was drawn in the classes with fewer than {minimum}: {listing(small)}."
        )

    rng = np.random.default_rng(options.seed)
    # The points are shuffled, so that neither their order nor stopping early favours a class.
    pixel_ids, strata = rng.permutation(
        _draw(run.part(0.5, 0.95), raster, counts, wanted, rng), axis=1
    )
    sizes = by_window.sizes[strata]
    fields = {
        "id": np.arange(len(pixel_ids)) + 1,
        STRATUM_FIELD: np.array(legend.codes)[strata],
        CLASS_FIELD: np.full(len(pixel_ids), None),
        WEIGHT_FIELD: _rounded(sizes / wanted[strata]),
        SIZE_FIELD: _rounded(sizes),
        MAP_FIELD: np.full(len(pixel_ids), as_unicode(file_name(raster.name)), object),
    }
    with destination.writing(options, raster.files, run.remarks) as stage:
        names = possible_transitions(raster) or legend.names
        write_points(stage(destination.main), raster.grid, pixel_ids, fields, names)
        if suffix == ".gpkg":
            hidden = STRATUM_FIELD, WEIGHT_FIELD, SIZE_FIELD  # Each gives away the map's class.
            form = layer_style(choices=(CLASS_FIELD, names), hidden=hidden)
            stage(destination.main.with_suffix(".qml")).write_text(form, "utf-8")
    run.remarks.note(f"{_HOW_TO_LABEL[suffix]} Then run rselm assess.")
    spread = options.expected_accuracy * (1 - options.expected_accuracy)
    error = float(
        np.sqrt(spread * (np.square(pixels / pixels.sum()) / np.maximum(wanted, 1)).sum())
    )
    summary = [
        Stratum(item.code, item.name, int(total), int(drawn))
        for item, total, drawn in zip(legend, pixels, wanted, strict=True)
    ]
    return Sample(summary, error, destination.listed, run.remarks.notes, run.remarks.warnings)


def destination_of(options: commands.Points) -> Destination:
    main = main_output(options.output, file_of(options.map, "map"), "points", (*_HOW_TO_LABEL,))
    styles = [main.with_suffix(".qml")] if main.suffix.lower() == ".gpkg" else []
    return Destination(main, {"points": main}, Outputs((main, *styles), journals(main)))


def _rounded(hectares: np.ndarray) -> np.ndarray:
    """Sums of 0.09 would otherwise show the errors of binary fractions."""
    distinct, which = np.unique(hectares, return_inverse=True)
    return np.array([float(f"{value:.10g}") for value in distinct])[which]


class _WindowCounts(ClassAreas):
    """Also keeps the pixels of each class in each window."""

    def __init__(self, raster: ClassRaster) -> None:
        super().__init__(GroundArea(raster.grid), raster.legend, EXISTING_MAP)
        self.counts: list[np.ndarray] = []

    def add(self, window: Window, part: np.ndarray) -> None:
        super().add(window, part)
        self.counts.append(part[0].astype("int64"))


def _draw(
    run: Run, raster: ClassRaster, counts: np.ndarray, wanted: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The pixel ids (row 0) and strata (row 1) of the sample.

    Each stratum's pixels are numbered window by window, and numbers are drawn from that range.
    """
    starts = np.cumsum(counts, axis=0) - counts
    numbers = [
        np.sort(rng.choice(total, size, replace=False))
        for total, size in zip(counts.sum(axis=0), wanted, strict=True)
    ]

    def locate(task: tuple[int, Window]) -> list[np.ndarray]:
        at, window = task
        classes, parts = raster.read(window, run.rasters), []
        for stratum, drawn in enumerate(numbers):
            local = drawn - starts[at, stratum]
            if len(local := local[(local >= 0) & (local < counts[at, stratum])]):
                rows, columns = np.divmod(
                    np.flatnonzero(classes == stratum)[local], window.shape[1]
                )
                pixel_ids = (rows + window.top) * raster.grid.width + columns + window.left
                parts.append(np.array([pixel_ids, np.full(len(pixel_ids), stratum)]))
        return parts

    tasks = enumerate(run.track(raster.windows, "Drawing points"))
    return np.hstack([part for parts in run.map(locate, tasks) for part in parts])
