"""Weight a validation sample, and check that it can speak for the map at hand."""

import difflib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rselm.accuracy.distributions import binomial_cdf
from rselm.accuracy.estimates import StratifiedSample
from rselm.analysis.comparing import Matched, no_label_on_map
from rselm.analysis.sample_ground import SAME_SIZE, origin_of, require_sampled, require_spread
from rselm.analysis.sample_points import (
    NoSample,
    classes_at,
    classes_of_strata,
    read_points,
)
from rselm.base.class_names import NONE_OF_THESE, name_key
from rselm.base.legend import NO_CLASS
from rselm.base.messages import Remarks, counted, listing
from rselm.base.shell import quoted
from rselm.errors import InputError
from rselm.labels.labels import Dropped
from rselm.map_files.class_raster import ClassRaster
from rselm.map_files.training_points import stored_training_points
from rselm.options.maps import AssessOptions
from rselm.running.run import Run

# A map was trained on the points if chance would match so many only this rarely.
CHANCE_MATCH = 1e-6


class Sampled(NamedTuple):
    sample: StratifiedSample
    places: np.ndarray  # The column and row of each of its points on the map.


def read_sample(
    run: Run, options: AssessOptions, matched: Matched, sizes: np.ndarray
) -> Sampled | None:
    """The reference as a stratified sample, if it is one. ``sizes`` has the map's class areas.

    Without --design, it is taken as one if it has the field that ``points`` writes.
    """
    labels, is_asked = matched.labels, options.design == "stratified"
    if not is_asked and not (labels.strata and labels.strata.are_stated):
        return None
    said = Remarks()
    try:
        sampled = _sampled(replace(run, remarks=said), options, matched, sizes)
    except NoSample as fault:
        cause, remedy = fault.args
        if is_asked:
            raise InputError(f"{cause}, so the areas could be biased. {remedy}") from None
        run.remarks.warn(
            f"{cause}. So every point counts alike, and the figures are not those of the whole map."
        )
        return None
    run.remarks.fold([said])
    return sampled


def _sampled(run: Run, options: AssessOptions, matched: Matched, areas: np.ndarray) -> Sampled:
    raster, labels = matched.raster, matched.labels
    points = read_points(labels, run.remarks)
    mapped = classes_at(run, raster, raster.grid, points.places)
    is_on_map, is_labelled = mapped != NO_CLASS, points.classes != NO_CLASS
    if not (is_used := is_on_map & is_labelled).any():
        raise no_label_on_map(matched)
    require_spread(points.take(np.flatnonzero(is_on_map)), labels.name)
    assert labels.strata
    origin, own_classes = origin_of(run, matched, points), classes_of_strata(points.strata, mapped)
    known = origin.sizes if origin else labels.strata.sizes
    is_own = own_classes is not None and (
        known is None or np.allclose(np.append(areas, 0)[own_classes], known, rtol=SAME_SIZE)
    )
    if is_own:
        strata, sizes = mapped, areas
        drawn = np.bincount(mapped[is_used], minlength=len(areas)).astype(float)
    else:
        if known is None:
            raise NoSample(
                f"{labels.name} was not drawn from {raster.name}, and does not say how large its "
                "strata are",
                "Put the map that it was drawn from beside it, or give the hectares of each "
                "point's stratum in a field named stratum_ha.",
            )
        strata, sizes = points.strata, known
        require_sampled(run, matched, origin, strata, sizes, is_on_map, areas.sum())
        _require_untrained(raster, points.places[is_used], labels.name)
        every, on_map, used = (
            np.bincount(strata, flags, len(sizes)) for flags in (None, is_on_map, is_used)
        )
        # A point off the map needs no label. It counts as far as those on the map were labelled.
        drawn = every * np.where(on_map > 0, used / np.maximum(on_map, 1), 1)
    true = np.array(matched.label_positions)[points.classes[is_used]]
    classes = np.array(matched.map_positions)[mapped[is_used]]
    sample = StratifiedSample(
        sizes, drawn, strata[is_used], classes, true, len(matched.legend), is_own
    )
    if not is_own and not options.merge:
        _require_known_classes(matched, sample)
    labels.drop(Dropped.ON_NODATA, points.classes[~is_on_map])
    if off := int((is_labelled & ~is_on_map).sum()):
        run.remarks.note(
            f"Left out, since {raster.name} has no class there: {counted(off, 'point')}."
        )
    _warn_of_thin_strata(matched, sample, run.remarks)
    return Sampled(sample, points.places[is_used])


def _require_untrained(raster: ClassRaster, places: np.ndarray, sample: str) -> None:
    for record in stored_training_points(raster.band.path):
        hits, chance = record.hits(raster.grid, places)
        if binomial_cdf(len(places) - hits, len(places), 1 - chance) < CHANCE_MATCH:
            raise InputError(
                f"{raster.name} was trained on points of {sample}, which would flatter it. Train "
                "it without them, or draw new points from it."
            )


def _require_known_classes(matched: Matched, sample: StratifiedSample) -> None:
    """The points of a class that a later map merged or renamed would all count as errors."""
    names = matched.legend.names
    for at in sorted({*sample.true.tolist()} - {*matched.map_positions}):
        if name_key(names[at]) != name_key(NONE_OF_THESE):
            keys = {name_key(names[own]): names[own] for own in matched.map_positions}
            alike = difflib.get_close_matches(name_key(names[at]), keys, 1, 0.75)
            usual = names[np.bincount(sample.mapped[sample.true == at]).argmax()]
            likely = keys[alike[0]] if alike else usual
            merged, missed = (quoted(f"{names[at]}={new}") for new in (likely, NONE_OF_THESE))
            raise InputError(
                f"{matched.labels.name} has the class {names[at]}, which {matched.raster.name} "
                f"lacks. If the map has it under another class, say so, as in --merge {merged}. If "
                f"it counts as an error, add --merge {missed}. If it means that the class is not "
                "known, leave it empty."
            )


def _warn_of_thin_strata(matched: Matched, sample: StratifiedSample, remarks: Remarks) -> None:
    is_thin = (sample.sizes > 0) & (sample.drawn < 2)
    if not is_thin.any():
        return
    if sample.is_own:
        legend = matched.raster.legend
        names = (
            legend.names
            if legend.has_names
            else np.take(matched.legend.names, matched.map_positions)
        )
        remedy = f"Label more in: {listing(np.compress(is_thin, names))}."
    else:
        remedy = "Label more."
    remarks.warn(f"Estimates that need two labelled points in every stratum are n/a. {remedy}")
