"""Compare a map with reference labels, pixel by pixel."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from rselm.accuracy.uncertainty import ComparedPixels
from rselm.analysis.open_map import legend_after_merging
from rselm.base.class_names import name_key
from rselm.base.legend import NO_CLASS, Legend, Reclassed
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.labels.labels import Dropped, Labels
from rselm.labels.patches import LabelledPixels, PatchFinder
from rselm.map_files.class_raster import ClassRaster
from rselm.map_files.code_matching import require_same_codes
from rselm.map_files.merging import merge_in_both
from rselm.mapping.streaming import stream_labels
from rselm.options.maps import AssessOptions
from rselm.report.label_shapes import LabelShapes
from rselm.running.run import Run

# This share of a sample's points may lie outside their stratum, as when a few were moved.
MOVED_POINTS = 0.01


@dataclass(frozen=True)
class Matched:
    """A map and its reference, and where the classes of each are in the legend of both."""

    raster: ClassRaster
    labels: Labels
    legend: Legend
    map_positions: list[int]
    label_positions: list[int]
    is_by_code: bool  # Whether the classes were matched by their codes alone.


def match(run: Run, options: AssessOptions, raster: ClassRaster, labels: Labels) -> Matched:
    rules, remarks = options.merge, run.remarks
    raster = _as_in_reference(raster, labels, remarks)
    raster.note_if_only_numbered(labels.legend, labels.name, remarks)
    of_map, of_labels = Reclassed.unchanged(raster.legend), Reclassed.unchanged(labels.legend)
    if rules:
        of_map, of_labels = merge_in_both(
            raster.legend, labels.legend, rules, "the map or its reference"
        )
    is_foreign = raster.has_foreign_names or labels.has_foreign_names
    legend, positions = of_map.legend.matched(
        of_labels.legend, labels.name, "the map", remarks, is_foreign
    )
    if not of_map.legend.has_names:
        legend = legend.renamed(dict(zip(positions, of_labels.legend.names, strict=True)))
    final = legend_after_merging(run, options, legend)
    of_labels = of_labels.then(Reclassed(legend, positions)).then(final)
    is_by_code = not raster.legend.shares_names(labels.legend) and not rules
    positions = of_map.then(final).positions
    return Matched(raster, labels, final.legend, positions, of_labels.positions, is_by_code)


def compare(run: Run, matched: Matched, shapes: LabelShapes) -> ComparedPixels:
    """Compare the map with the labels, and add those to ``shapes`` for the report to draw."""
    raster, labels, positions = matched.raster, matched.labels, matched.label_positions
    finder = PatchFinder(labels)

    def read(block: LabelledPixels) -> tuple[LabelledPixels, np.ndarray]:
        return block, raster.read(block.window, run.rasters)[block.rows, block.columns]

    tallies = [np.zeros((2, 0), "int64")]
    for block, mapped in stream_labels(run, finder, raster.windows, read, "Comparing"):
        is_mapped = mapped != NO_CLASS
        labels.drop(Dropped.ON_NODATA, block.classes[~is_mapped])
        rows, columns = block.rows + block.window.top, block.columns + block.window.left
        shapes.add(rows, columns, np.array(positions, "uint8")[block.classes])
        # The piece of a patch, the true class and the mapped class are packed into one number.
        cells = block.pieces << 16 | block.classes.astype("int64") << 8 | mapped
        tallies.append(np.array(np.unique(cells[is_mapped], return_counts=True)))
    labels.finish(run.remarks)
    cells, counts = np.hstack(tallies)
    if not len(cells):
        raise no_label_on_map(matched)
    mapped, true = (
        np.array(matched.map_positions)[cells & 255],
        np.array(positions)[cells >> 8 & 255],
    )
    return ComparedPixels(mapped, true, finder.patches()[cells >> 16], len(matched.legend), counts)


def no_label_on_map(matched: Matched) -> InputError:
    return InputError(
        f"No label of {matched.labels.name} is on a classified pixel of {matched.raster.name}. "
        "Check that they belong together."
    )


def require_true_classes(options: AssessOptions, matched: Matched, matrix: np.ndarray) -> None:
    """Refuse a reference whose confusion matrix shows that its field or its codes were mistaken."""
    _require_independent(matrix, matched.labels, matched.raster.name)
    # With --legend, the user has said what the codes mean.
    if matched.is_by_code and matched.raster.legend.has_names and not options.legend:
        require_same_codes(matrix, matched.legend, "the map", matched.labels.name)


def _as_in_reference(raster: ClassRaster, labels: Labels, remarks: Remarks) -> ClassRaster:
    """Merge or recode the map's classes, to fit the names or codes that the reference uses."""
    names = Counter(map(name_key, labels.legend.names))
    if raster.legend.shares_names(labels.legend):
        return raster.merged_by_name(remarks, [name for name, uses in names.items() if uses > 1])
    codes, class_values = set(labels.legend.codes), raster.class_values
    if not labels.legend.own_codes or all(value == code for value, code in class_values.items()):
        return raster
    as_values, as_class_values = codes & class_values.keys(), codes & set(class_values.values())
    if len(as_class_values) > len(as_values):
        remarks.note(
            f"The codes of {labels.name} were matched to the map's class numbers, not its values."
        )
        return raster.recoded(class_values)
    if len(as_class_values) == len(as_values) and any(class_values[c] != c for c in as_values):
        raise InputError(
            f"The codes of {labels.name} could be the Value or the Classvalue in the attribute "
            f"table of {raster.name}, and these differ. Give the reference a field with the map's "
            "class names, and choose it with --field."
        )
    return raster


def _require_independent(matrix: np.ndarray, labels: Labels, name: str) -> None:
    """Refuse a reference field that seems to be the map's class, which tools often export."""
    if labels.other_answers and np.trace(matrix) >= (1 - MOVED_POINTS) * matrix.sum():
        raise InputError(
            f"The field {labels.field_name} of {labels.name} agrees with {name} throughout, so it "
            f"may be a copy of the map, and the truth may be in {listing(labels.other_answers)}. "
            "Name the true one with --field."
        )
