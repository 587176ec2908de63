"""Compare a map with reference labels, pixel by pixel."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rselm.accuracy.confusion import cross_tabulate, defined, disagreement
from rselm.accuracy.stratified import FEW_ERRORS, adjust, has_few_errors, map_shares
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
from rselm.mapping.sinks.areas import ClassAreas
from rselm.mapping.streaming import stream_labels
from rselm.options.maps import AssessOptions
from rselm.report.label_shapes import LabelShapes
from rselm.results import MethodResult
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


class Compared(NamedTuple):
    pixels: ComparedPixels
    # The pixels by stratum and true class, if they are a sample stratified by the map's classes.
    by_stratum: np.ndarray | None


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


def compare(run: Run, options: AssessOptions, matched: Matched, shapes: LabelShapes) -> Compared:
    """Compare the map with the labels, and add those to ``shapes`` for the report to draw."""
    raster, labels, positions = matched.raster, matched.labels, matched.label_positions
    finder = PatchFinder(labels)

    def read(block: LabelledPixels) -> tuple[LabelledPixels, np.ndarray]:
        return block, raster.read(block.window, run.rasters)[block.rows, block.columns]

    tallies, drawn = [np.zeros((2, 0), "int64")], [np.zeros((2, 0), "int64")]
    for block, mapped in stream_labels(run, finder, raster.windows, read, "Comparing"):
        is_mapped = mapped != NO_CLASS
        labels.drop(Dropped.ON_NODATA, block.classes[~is_mapped])
        rows, columns = block.rows + block.window.top, block.columns + block.window.left
        shapes.add(rows, columns, np.array(positions, "uint8")[block.classes])
        # The piece of a patch, the true class and the mapped class are packed into one number.
        cells = block.pieces << 16 | block.classes.astype("int64") << 8 | mapped
        tallies.append(np.array(np.unique(cells[is_mapped], return_counts=True)))
        if labels.strata and block.shape_numbers is not None:
            # Over two pixels per feature already rules out a sample of pixels, so keep no more.
            pairs = np.array([block.shape_numbers, mapped])[:, is_mapped]
            drawn.append(pairs[:, : 2 * len(labels.strata.numbers) + 1])
    labels.finish(run.remarks)
    cells, counts = np.hstack(tallies)
    if not len(cells):
        raise InputError(
            f"No label of {labels.name} is on a classified pixel of {raster.name}. Check that they "
            "belong together."
        )
    strata, true = cells & 255, np.array(positions)[cells >> 8 & 255]
    by_stratum = np.zeros((len(raster.legend), len(matched.legend)), "int64")
    np.add.at(by_stratum, (strata, true), counts)
    mapped, patches = np.array(matched.map_positions)[strata], finder.patches()[cells >> 16]
    pixels = ComparedPixels(mapped, true, patches, len(matched.legend), counts)
    _require_independent(pixels.matrix, labels, raster.name)
    # With --legend, the user has said what the codes mean.
    if matched.is_by_code and raster.legend.has_names and not options.legend:
        require_same_codes(pixels.matrix, matched.legend, "the map", labels.name)
    return Compared(
        pixels, by_stratum if _is_stratified(run, options, matched, *np.hstack(drawn)) else None
    )


def adjusted(
    matched: Matched,
    metrics: MethodResult,
    by_stratum: np.ndarray,
    strata: ClassAreas,
    remarks: Remarks,
) -> MethodResult:
    """The metrics with the estimates for the whole map, in which each stratum has its weight."""
    matrix = np.array(metrics.confusion)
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
        remarks.note(
            f"With fewer than {FEW_ERRORS} errors in the sample, Olofsson's intervals would be "
            f"too narrow, so they were widened for: {listing(widened)}."
        )
    totals, right = np.array([matrix.sum(axis=0), matrix.sum(axis=1)]), np.diag(matrix)
    is_flawless = (totals == right).any(axis=0) & ~has_few_errors(matrix) & (right > 0)
    if flawless := [name for name, flag in zip(legend.names, is_flawless, strict=True) if flag]:
        remarks.note(
            "Olofsson's interval of an accuracy of 100% would be zero, so it was widened for: "
            f"{listing(flawless)}."
        )
    total = defined(hectares.sum())
    sizes = pixels if total is None else hectares
    quantity, allocation = disagreement(map_shares(by_stratum, sizes, matched.map_positions))
    return replace(
        metrics,
        area_adjusted=adjust(by_stratum, sizes, total, legend.codes, matched.map_positions),
        quantity_disagreement=defined(quantity),
        allocation_disagreement=defined(allocation),
    )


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


def _is_stratified(
    run: Run, options: AssessOptions, matched: Matched, features: np.ndarray, mapped: np.ndarray
) -> bool:
    """Whether the reference is a sample stratified by this map's classes.

    Without --design, it is taken as one if it has the field that ``points`` writes, and that fits.
    """
    labels, is_asked = matched.labels, options.design == "stratified"
    if not is_asked and not (labels.strata and labels.strata.are_stated):
        return False
    fault = _fault_of_strata(labels, features, mapped, matched.raster.name)
    if fault and is_asked:
        raise InputError(f"{fault[0]}, so the areas could be biased. {fault[1]}")
    if fault:
        run.remarks.warn(
            f"{fault[0]}. So every point counts alike, and the figures are not those of the whole "
            "map."
        )
    return not fault


def _fault_of_strata(
    labels: Labels, features: np.ndarray, mapped: np.ndarray, name: str
) -> tuple[str, str] | None:
    """Why the sample's strata are not known to be the classes of this very map, and the remedy."""
    sample, redraw = labels.name, "Draw new points from this map, or leave out --design."
    if not labels.strata:
        return (
            f"{sample} does not say in which class of the map each point was drawn",
            "Give that class in a field named stratum, or leave out --design.",
        )
    if len(features) > 2 * len(np.unique(features)):
        return f"{sample} has features of many pixels, unlike a random sample of pixels", redraw
    strata = labels.strata.numbers[features]
    if lacking := [
        labels.feature_id(number) for number in np.unique(features[strata < 0]).tolist()
    ]:
        return (
            f"Some points of {sample} have no stratum (ids: {listing(lacking)})",
            "Fill it in if they were drawn at random, and otherwise remove them.",
        )
    table = cross_tabulate(strata, mapped, (strata.max(initial=0) + 1, NO_CLASS))
    if (outside := 1 - table.max(axis=1).sum() / len(strata)) > MOVED_POINTS:
        cause = f"{outside:.0%} of its points lie outside their stratum"
        return f"{sample} was not drawn from {name}: {cause}", redraw
    if len(set(table.argmax(axis=1)[table.any(axis=1)])) < table.any(axis=1).sum():
        return (
            f"Several strata of {sample} are one class of {name}",
            "Assess the map that the points were drawn from, and merge its classes with --merge.",
        )
    return None
