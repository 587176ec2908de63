"""Compare a map with reference labels, pixel by pixel."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from rselm.accuracy.confusion import cross_tabulate, defined
from rselm.accuracy.stratified import FEW_ERRORS, adjust, has_few_errors
from rselm.accuracy.uncertainty import ComparedPixels
from rselm.core.class_names import name_key
from rselm.core.legend import NO_CLASS, Legend, Reclassed
from rselm.core.messages import Remarks, listing
from rselm.core.options.maps import AssessOptions, MergeOptions
from rselm.core.results import AreaAdjusted
from rselm.errors import InputError
from rselm.labels.interface import Dropped, Labels
from rselm.labels.patches import LabelledPixels, PatchFinder
from rselm.mapping.sinks.areas import ClassAreas
from rselm.mapping.streaming import stream_labels
from rselm.maps.class_raster import ClassRaster
from rselm.maps.merging import merge_in_both
from rselm.report.label_shapes import LabelShapes
from rselm.running.open_map import legend_after_merging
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


def match(run: Run, raster: ClassRaster, labels: Labels) -> Matched:
    rules, remarks = run.options[MergeOptions].merge, run.remarks
    raster = _as_in_reference(raster, labels, remarks)
    raster.warn_if_only_numbered(labels.legend, labels.name, remarks)
    own, theirs = Reclassed.unchanged(raster.legend), Reclassed.unchanged(labels.legend)
    if rules:
        own, theirs = merge_in_both(raster.legend, labels.legend, rules, "the map or its reference")
    is_foreign = raster.has_foreign_names or labels.has_foreign_names
    legend, positions = own.legend.matched(
        theirs.legend, labels.name, "the map", remarks, is_foreign
    )
    if not own.legend.has_names:
        legend = legend.renamed(dict(zip(positions, theirs.legend.names, strict=True)))
    final = legend_after_merging(run, legend)
    theirs = theirs.then(Reclassed(legend, positions)).then(final)
    return Matched(raster, labels, final.legend, own.then(final).positions, theirs.positions)


def compare(run: Run, matched: Matched, shapes: LabelShapes) -> tuple[ComparedPixels, np.ndarray]:
    """Also returns the pixels by stratum and true class. The strata are the map's own classes.

    The labels are added to ``shapes``, so that the report need not read them again.
    """
    raster, labels, positions = matched.raster, matched.labels, matched.label_positions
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
    strata, true = cells & 255, np.array(positions)[cells >> 8 & 255]
    by_stratum = np.zeros((len(raster.legend), len(matched.legend)), "int64")
    np.add.at(by_stratum, (strata, true), counts)
    mapped, patches = np.array(matched.map_positions)[strata], finder.patches()[cells >> 16]
    return ComparedPixels(mapped, true, patches, len(matched.legend), counts), by_stratum


def adjusted(
    matched: Matched,
    matrix: np.ndarray,
    by_stratum: np.ndarray,
    strata: ClassAreas,
    remarks: Remarks,
) -> AreaAdjusted:
    pixels, hectares, legend = strata.pixels, strata.hectares, matched.legend
    names = matched.raster.legend.names
    if not matched.raster.legend.has_names:
        names = [legend.names[at] for at in matched.map_positions]
    if undersampled := [
        name
        for name, size, row in zip(names, pixels, by_stratum, strict=True)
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
            f"With fewer than {FEW_ERRORS} errors in the sample, Olofsson's intervals would be "
            f"too narrow, so they were widened for: {listing(widened)}."
        )
    totals, right = np.array([matrix.sum(axis=0), matrix.sum(axis=1)]), np.diag(matrix)
    is_flawless = (totals == right).any(axis=0) & ~has_few_errors(matrix) & (right > 0)
    if flawless := [name for name, own in zip(legend.names, is_flawless, strict=True) if own]:
        remarks.note(
            "Olofsson's interval of an accuracy of 100% would be zero, so it was widened for: "
            f"{listing(flawless)}."
        )
    total = defined(hectares.sum())
    sizes = pixels if total is None else hectares
    return adjust(by_stratum, sizes, total, legend.codes, matched.map_positions)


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
    if len(set(table.argmax(axis=1)[table.any(axis=1)])) < table.any(axis=1).sum():
        raise InputError(
            f"Several strata of {sample} are one class of {name}, so the areas would be biased. "
            "Assess the map that the points were drawn from, and merge its classes with --merge."
        )
