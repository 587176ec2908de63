"""Read a validation sample point by point, and check that it can speak for the map at hand."""

import difflib
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rselm.accuracy.confusion import cross_tabulate
from rselm.accuracy.distributions import binomial_cdf
from rselm.accuracy.estimates import StratifiedSample
from rselm.analysis.comparing import MOVED_POINTS, Matched, no_label_on_map
from rselm.base.class_names import NONE_OF_THESE, name_key
from rselm.base.legend import NO_CLASS
from rselm.base.messages import Remarks, counted, listing
from rselm.base.shell import quoted
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.ground_area import GroundArea
from rselm.labels.labels import Dropped, Labels
from rselm.map_files.class_raster import ClassRaster, open_class_raster
from rselm.map_files.training_points import stored_training_points
from rselm.mapping.sinks.areas import ClassAreas
from rselm.mapping.sources import EXISTING_MAP, MapWindows
from rselm.mapping.streaming import stream
from rselm.options.maps import AssessOptions
from rselm.running.run import Run

# This share of a map may lie beyond the sampled ground, as the edges of another grid do.
UNSAMPLED = 0.01
# A map was trained on the points if chance would match so many only this rarely.
CHANCE_MATCH = 1e-6
# Unlabelled points lie together if they are this share of all, and this many standard errors to
# one side.
MANY_SKIPPED, TO_ONE_SIDE = 0.1, 5
SAME_SIZE = 1e-4  # A spreadsheet can round the size of a stratum by this share.
_REDRAW = "Draw new points from this map, or leave out --design."


class Sampled(NamedTuple):
    sample: StratifiedSample
    places: np.ndarray  # The column and row of each of its points on the map.


@dataclass(frozen=True)
class _Points:
    """Every point that was drawn, labelled or not."""

    places: np.ndarray  # As in `Places`.
    strata: np.ndarray
    classes: np.ndarray  # Positions in the labels' legend, or NO_CLASS.

    def take(self, rows: np.ndarray) -> "_Points":
        return _Points(self.places[rows], self.strata[rows], self.classes[rows])


class _Origin(NamedTuple):
    """The map that a sample was drawn from."""

    raster: ClassRaster
    classes: np.ndarray  # Each stratum's position in its legend.
    sizes: np.ndarray


class _NoSample(Exception):
    """The reference cannot be weighted. The arguments are the cause and the remedy."""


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
    except _NoSample as fault:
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
    points = _read_points(labels, run.remarks)
    mapped = _classes_at(run, raster, raster.grid, points.places)
    is_on_map, is_labelled = mapped != NO_CLASS, points.classes != NO_CLASS
    if not (is_used := is_on_map & is_labelled).any():
        raise no_label_on_map(matched)
    _require_spread(points.take(np.flatnonzero(is_on_map)), labels.name)
    assert labels.strata
    origin, own_classes = _origin(run, matched, points), _classes_of_strata(points.strata, mapped)
    known = origin.sizes if origin else labels.strata.sizes
    is_own = own_classes is not None and (
        known is None or np.allclose(np.append(areas, 0)[own_classes], known, rtol=SAME_SIZE)
    )
    if is_own:
        strata, sizes = mapped, areas
        drawn = np.bincount(mapped[is_used], minlength=len(areas)).astype(float)
    else:
        if known is None:
            raise _NoSample(
                f"{labels.name} was not drawn from {raster.name}, and does not say how large its "
                "strata are",
                "Put the map that it was drawn from beside it, or give the hectares of each "
                "point's stratum in a field named stratum_ha.",
            )
        strata, sizes = points.strata, known
        beyond = (
            _area_beyond(run, raster, origin)
            if origin
            else _seems_beyond(strata, sizes, is_on_map, areas.sum())
        )
        if (share := beyond / areas.sum()) > UNSAMPLED:
            raise InputError(
                f"About {share:.0%} of {raster.name} is ground that {labels.name} was not drawn "
                "from, so the points cannot speak for it. Cut the map to the sampled ground, or "
                "draw new points from it."
            )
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


def _read_points(labels: Labels, remarks: Remarks) -> _Points:
    if not labels.strata:
        raise _NoSample(
            f"{labels.name} does not say in which class of the map each point was drawn",
            "Give that class in a field named stratum, or leave out --design.",
        )
    found = labels.places(remarks)
    if found.mean_pixels > 2:
        cause = f"{labels.name} has features of many pixels, unlike a random sample of pixels"
        raise _NoSample(cause, _REDRAW)
    points = _Points(found.pixels, labels.strata.numbers, found.classes)
    is_counted = (points.classes != NO_CLASS) & ~np.isnan(points.places[:, 0])
    if len(lacking := np.flatnonzero(is_counted & (points.strata < 0))):
        ids = listing(map(labels.feature_id, lacking.tolist()))
        raise _NoSample(
            f"Some points of {labels.name} have no stratum (ids: {ids})",
            "Fill it in if they were drawn at random, and otherwise remove them.",
        )
    # A point can stand in several rows, as when two people labelled it.
    rows = np.flatnonzero((points.strata >= 0) & (found.spots >= 0))
    rows = rows[np.argsort(points.classes[rows], kind="stable")]
    _, first, spot = np.unique(found.spots[rows], return_index=True, return_inverse=True)
    distinct, classes = points.take(rows[first]), points.classes[rows]
    if len(
        disputed := np.unique(spot[(classes != distinct.classes[spot]) & (classes != NO_CLASS)])
    ):
        ids = listing(map(labels.feature_id, rows[first][disputed].tolist()))
        remarks.warn(
            f"Skipped {counted(len(disputed), 'point')} of {labels.name} with several classes "
            f"(ids: {ids}). Settle each one, since skipping the hard points flatters the map."
        )
        distinct.classes[disputed] = NO_CLASS
    return distinct


def _classes_at(run: Run, raster: ClassRaster, grid: Grid, places: np.ndarray) -> np.ndarray:
    """The raster's class at these places of ``grid``, or NO_CLASS."""
    with np.errstate(invalid="ignore"):
        cells = np.floor(places if grid is raster.grid else raster.grid.pixels_under(grid, places))
        inside = np.flatnonzero(
            ((cells >= 0) & (cells < raster.grid.window.shape[::-1])).all(axis=1)
        )
    classes, (columns, rows) = np.full(len(places), NO_CLASS), cells[inside].astype("int64").T
    height, width = raster.windows[0].shape
    windows = rows // height * raster.grid.width + columns // width
    order = np.argsort(windows, kind="stable")

    def read(group: np.ndarray) -> None:
        box = Window.around_pixels(rows[group], columns[group])
        image = raster.read(box, run.rasters)
        classes[inside[group]] = image[rows[group] - box.top, columns[group] - box.left]

    groups = np.split(order, np.flatnonzero(np.diff(windows[order])) + 1) if len(order) else []
    list(run.map(read, groups))
    return classes


def _classes_of_strata(strata: np.ndarray, mapped: np.ndarray) -> np.ndarray | None:
    """The class of a map that each stratum is, or -1 if it is off the map. None if they differ."""
    is_on_map = mapped != NO_CLASS
    table = cross_tabulate(strata[is_on_map], mapped[is_on_map], (strata.max() + 1, NO_CLASS))
    classes = np.where(table.any(axis=1), table.argmax(axis=1), -1)
    fits = table.any() and table.max(axis=1).sum() >= (1 - MOVED_POINTS) * table.sum()
    return classes if fits and len({*classes} - {-1}) == (classes >= 0).sum() else None


def _origin(run: Run, matched: Matched, points: _Points) -> _Origin | None:
    """The map that the points were drawn from, if that is another file and is still there."""
    from rselm.gis.vectors.validation_points import map_of  # It imports geopandas, which is slow.

    raster, labels = matched.raster, matched.labels
    assert labels.strata
    folders = [Path(raster.band.path).parent]
    if not labels.files or not (
        path := map_of(Path(labels.files[0]), labels.strata.origin, folders)
    ):
        return None
    if Path(raster.band.path).absolute() == path.absolute():
        return None
    try:
        original = open_class_raster(path, "map", None, [], Remarks()).merged_by_name(Remarks())
    except InputError:  # Another file has taken its name.
        return None
    at_points = _classes_at(run, original, raster.grid, points.places)
    if (classes := _classes_of_strata(points.strata, at_points)) is None or (classes < 0).any():
        return None
    totals = ClassAreas(GroundArea(original.grid), original.legend, EXISTING_MAP)
    stream(run, MapWindows(original), [totals], "Measuring the strata")
    sizes, carried = totals.sizes[classes], labels.strata.sizes
    is_same = carried is None or np.allclose(sizes, carried, rtol=SAME_SIZE)
    return _Origin(original, classes, sizes) if is_same else None


def _area_beyond(run: Run, raster: ClassRaster, origin: _Origin) -> float:
    """The area of a map that lies in none of the strata."""
    ground = GroundArea(raster.grid)

    def measure(window: Window) -> float:
        is_beyond = ~np.isin(origin.raster.read(window, run.rasters, raster.grid), origin.classes)
        is_beyond &= raster.read(window, run.rasters) != NO_CLASS
        return float((is_beyond * np.nan_to_num(ground.hectares(window), nan=1)).sum())

    return sum(run.map(measure, run.track(raster.windows, "Comparing the ground")))


def _seems_beyond(
    strata: np.ndarray, sizes: np.ndarray, is_on_map: np.ndarray, total: float
) -> float:
    """As `_area_beyond`, from the points alone, for a map whose area is ``total``.

    It is what the map has more than the strata, or more than the points on it stand for if chance
    cannot explain that.
    """
    weights = (sizes / np.maximum(np.bincount(strata, minlength=len(sizes)), 1))[strata]
    uncertain = min(max(sizes.sum() - total, 0), total)
    chance = weights.max() + 3.5 * math.sqrt(weights.max() * uncertain)
    beyond = total - weights[is_on_map].sum()
    return beyond if beyond > chance + UNSAMPLED * total else total - sizes.sum()


def _require_spread(points: _Points, sample: str) -> None:
    """Points that were skipped at random do no harm, but those of a whole region do."""
    is_skipped, strata = points.classes == NO_CLASS, points.strata
    if is_skipped.mean() < MANY_SKIPPED:
        return
    counts = np.maximum(np.bincount(strata), 1)
    skipped = (np.bincount(strata, is_skipped) / counts)[strata]
    # This is the variance of the sum below if each stratum's points were skipped at random.
    weights = skipped * (1 - skipped) * (counts / np.maximum(counts - 1, 1))[strata]
    for along in points.places.T:
        offsets = along - (np.bincount(strata, along) / counts)[strata]
        if abs(offsets[is_skipped].sum()) > TO_ONE_SIDE * math.sqrt(weights @ offsets**2) + 1:
            raise InputError(
                f"The {is_skipped.sum():,} points of {sample} that have no class lie to one side "
                "of the map, so the others cannot speak for all of it. Label them too, or cut the "
                "map to the part that is labelled."
            )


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
