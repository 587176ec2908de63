"""Find the ground that a validation sample speaks for, and refuse a map that has more."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rselm.analysis.comparing import Matched
from rselm.analysis.sample_points import Points, classes_at, classes_of_strata
from rselm.base.legend import NO_CLASS
from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.map_files.class_raster import ClassRaster, open_class_raster
from rselm.mapping.sinks.areas import ClassAreas
from rselm.mapping.sources import EXISTING_MAP, MapWindows
from rselm.mapping.streaming import stream
from rselm.running.run import Run

# This share of a map may lie beyond the sampled ground, as the edges of another grid do.
UNSAMPLED = 0.01
# Unlabelled points lie together if they are this share of all, and this many standard errors to
# one side.
MANY_SKIPPED, TO_ONE_SIDE = 0.1, 5
SAME_SIZE = 1e-4  # A spreadsheet can round the size of a stratum by this share.


class Origin(NamedTuple):
    """The map that a sample was drawn from."""

    raster: ClassRaster
    classes: np.ndarray  # Each stratum's position in its legend.
    sizes: np.ndarray


def origin_of(run: Run, matched: Matched, points: Points) -> Origin | None:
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
    at_points = classes_at(run, original, raster.grid, points.places)
    if (classes := classes_of_strata(points.strata, at_points)) is None or (classes < 0).any():
        return None
    totals = ClassAreas(GroundArea(original.grid), original.legend, EXISTING_MAP)
    stream(run, MapWindows(original), [totals], "Measuring the strata")
    sizes, carried = totals.sizes[classes], labels.strata.sizes
    is_same = carried is None or np.allclose(sizes, carried, rtol=SAME_SIZE)
    return Origin(original, classes, sizes) if is_same else None


def require_sampled(
    run: Run,
    matched: Matched,
    origin: Origin | None,
    strata: np.ndarray,
    sizes: np.ndarray,
    is_on_map: np.ndarray,
    total: float,
) -> None:
    """Refuse a map, of the area ``total``, that has ground beyond the strata of these ``sizes``."""
    raster, labels = matched.raster, matched.labels
    beyond = (
        _area_beyond(run, raster, origin)
        if origin
        else _seems_beyond(strata, sizes, is_on_map, total)
    )
    if (share := beyond / total) > UNSAMPLED:
        raise InputError(
            f"About {share:.0%} of {raster.name} is ground that {labels.name} was not drawn "
            "from, so the points cannot speak for it. Cut the map to the sampled ground, or "
            "draw new points from it."
        )


def _area_beyond(run: Run, raster: ClassRaster, origin: Origin) -> float:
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


def require_spread(points: Points, sample: str) -> None:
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
