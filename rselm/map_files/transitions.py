"""The transitions between two maps: each pixel's pair of classes, and their names and colours."""

import colorsys
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from rselm.base import limits
from rselm.base.legend import LandClass, Legend, Reclassed
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.raster_file import describe_file, glance
from rselm.gis.rasters import open_raster
from rselm.gis.reading import Rasters
from rselm.map_files.beside import path_beside, raster_beside
from rselm.map_files.class_raster import ClassRaster
from rselm.map_files.merging import merge_in_both

# The metadata item of a map of change that lists the classes of its two maps.
CLASSES_TAG = "RSELM_CHANGE_OF"
DOUBTFUL_NAME, DOUBTFUL_COLOUR = "doubtful change", "#8d8d8d"
DISTINCT_COLOURS = 100  # No reader could tell more apart.
# A pixel's key is ``classes x its class before + its class after``, or one of these.
DOUBTFUL, ONE_DATE, NO_DATE = np.arange(65533, 65536, dtype="uint16")


@dataclass(frozen=True)
class MapPair:
    """Two maps with one legend, read on one grid."""

    before: ClassRaster
    after: ClassRaster
    grid: Grid
    confidences: tuple[tuple[str, Grid], ...] = ()  # Each raster's path and its own grid.
    min_confidence: float = 0
    is_by_code: bool = False  # Whether a map without names was matched to codes rselm made up.

    @property
    def legend(self) -> Legend:
        return self.before.legend

    def classes(self, window: Window, rasters: Rasters) -> list[np.ndarray]:
        return [raster.read(window, rasters, self.grid) for raster in (self.before, self.after)]

    def keys(
        self, before: np.ndarray, after: np.ndarray, window: Window, rasters: Rasters
    ) -> np.ndarray:
        keys = before * np.uint16(len(self.legend)) + after
        for path, grid in self.confidences:
            is_sure = rasters.read_on(path, grid, self.grid, window) >= self.min_confidence
            keys[(before != after) & ~is_sure] = DOUBTFUL
        missing = before == self.legend.no_class, after == self.legend.no_class
        keys[missing[0] | missing[1]] = ONE_DATE
        keys[missing[0] & missing[1]] = NO_DATE
        return keys

    def transition(self, key: int) -> LandClass:
        """The class for a key. Its code joins the two codes, as 103 for a change from 1 to 3."""
        codes = self.legend.codes
        if not 0 <= min(codes) <= max(codes) < 10_000:
            codes = list(range(1, len(codes) + 1))
        factor = 10 ** max(len(str(max(codes))), 2)
        if key == DOUBTFUL:
            return LandClass(factor**2, DOUBTFUL_NAME, DOUBTFUL_COLOUR)
        before, after = divmod(key, len(codes))
        names = self.legend.titles[before], self.legend.titles[after]
        colour = _colour(self.legend.classes[after], before, after, len(codes))
        return LandClass(codes[before] * factor + codes[after], _name(*names), colour)


def with_one_legend(
    before: ClassRaster, after: ClassRaster, rules: tuple[str, ...] | None, remarks: Remarks
) -> tuple[ClassRaster, ClassRaster]:
    """Match the classes by name. Only a map that has no names is matched by code."""
    for named, other in ((before, after), (after, before)):
        named.note_if_only_numbered(other.legend, other.name, remarks)
    if rules:
        of_before, of_after = merge_in_both(
            before.legend, after.legend, rules, "either map, or a code of the first"
        )
        before, after = before.reclassed(of_before), after.reclassed(of_after)
    shared = before.legend.shares_names(after.legend)
    if before.legend.has_names and after.legend.has_names and not shared:
        raise InputError(
            f"{before.name} ({listing(before.legend.names)}) and {after.name} "
            f"({listing(after.legend.names)}) share no class name. Say which are the same, as in "
            f'--merge "{after.legend.names[0]}={before.legend.names[0]}".'
        )
    if not shared and not set(before.legend.codes) & set(after.legend.codes):
        raise InputError(
            f"{before.name} ({listing(before.legend.names)}) and {after.name} "
            f"({listing(after.legend.names)}) share no class. Say which are the same with --merge."
        )
    legend, positions = before.legend.matched(after.legend, after.name, before.name, remarks)
    if after.legend.has_names and not before.legend.has_names:
        legend = legend.renamed(dict(zip(positions, after.legend.names, strict=True)))
    before = before.reclassed(Reclassed(legend, list(range(len(before.legend)))))
    return before, after.reclassed(Reclassed(legend, positions))


def confidence_rasters(maps: list[ClassRaster], remarks: Remarks) -> tuple[tuple[str, Grid], ...]:
    """The rasters that --confidence wrote beside the maps."""
    rasters, lacking = [], []
    for raster in maps:
        if not (path := raster_beside(raster.band.path, "confidence")):
            lacking.append(path_beside(raster.band.path, "confidence").name)
            continue
        file = describe_file(path)
        if not file.is_own_output and np.nanmax(glance(path), initial=0) > 1:
            raise InputError(f"{path} has values above 1. Scale its confidence from 0 to 1.")
        rasters.append((path, file.grid))
    if not rasters:
        raise InputError(
            f"--min-confidence needs {' or '.join(lacking)} beside its map. Make the maps with "
            "--confidence, and compare them before any cleaning."
        )
    if lacking:
        remarks.warn(f"There is no {lacking[0]}, so only the other map's confidence was used.")
    return tuple(rasters)


def possible_transitions(raster: ClassRaster) -> list[str]:
    """If it is a map of change, the name of every transition, even of those that it lacks."""
    with open_raster(raster.band.path) as dataset:
        names = msgspec.json.decode(dataset.tags().get(CLASSES_TAG, "[]"), type=list[str])
    return [_name(before, after) for before in names for after in names]


def require_few(transitions: int, remarks: Remarks) -> None:
    remedy = "Merge classes with --merge."
    limits.require_at_most(transitions, limits.MAP_CLASSES, "Transitions", remedy)
    if transitions > limits.CLASSES:
        remarks.note(
            f"The map of change has {transitions:,} classes, but rselm points and rselm assess "
            f"take at most {limits.CLASSES}. {remedy}"
        )


def _name(before: str, after: str) -> str:
    return f"unchanged {before}" if before == after else f"{before} to {after}"


def with_distinct_colours(transitions: list[LandClass]) -> list[LandClass]:
    """Move each colour just far enough from those before it. Give the largest transitions first."""
    distinct, taken = [], np.full((1, 3), 255)  # White is nodata.
    for item in transitions[:DISTINCT_COLOURS]:
        hue, lightness, saturation = colorsys.rgb_to_hls(*(part / 255 for part in item.rgb))
        is_pale = item.name.startswith("unchanged ")
        span, least = ((0.76, 0.94), 20) if is_pale else ((0.16, 0.68), 55)
        shades = [
            (hue + turn, np.clip(lightness + shift, *span), max(saturation, 0.4 * bool(turn)))
            for turn in (0, 0.05, -0.05, 0.1, -0.1)
            for shift in (0, 0.07, -0.07, 0.14, -0.14, 0.25, -0.25)
        ]
        choices = np.round(255 * np.array([colorsys.hls_to_rgb(*shade) for shade in shades]))
        gaps = np.linalg.norm(choices[:, None] - taken, axis=2).min(axis=1)
        taken = np.vstack([taken, rgb := choices[np.minimum(gaps, least).argmax()]])
        distinct.append(replace(item, colour="#" + rgb.astype("uint8").tobytes().hex()))
    return distinct + transitions[DISTINCT_COLOURS:]


def _colour(item: LandClass, before: int, after: int, classes: int) -> str:
    """Colour a transition: pale if unchanged, else the new class's hue, shaded by the old.

    Of two opposite changes, one is dark and one is light, since their classes can share a hue.
    """
    rgb = np.array(item.rgb) / 255
    if before == after:
        rgb = 0.72 + 0.28 * rgb
    else:
        hue, _, saturation = colorsys.rgb_to_hls(*rgb)
        lightness = 0.2 + 0.26 * before / (classes - 1) + 0.16 * (before > after)
        rgb = np.array(colorsys.hls_to_rgb(hue, lightness, min(1.3 * saturation, 1)))
    return "#" + np.round(255 * rgb).astype("uint8").tobytes().hex()
