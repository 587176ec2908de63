"""Open the maps of a series under one legend, and read them on one grid."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rselm.accuracy.confusion import cross_tabulate
from rselm.analysis.open_map import legend_after_merging, open_map
from rselm.analysis.series.end_years import HALO
from rselm.analysis.series.histories import LEVEL_EDGES, UNKNOWN_LEVEL, Observed
from rselm.analysis.series.years import LEAST_YEARS, YearlyMap
from rselm.analysis.shared_grid import shared_grid
from rselm.base import limits
from rselm.base.legend import Legend, Reclassed
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError, OptionError
from rselm.gis.grid import Grid, Window
from rselm.gis.raster_file import describe_file, glance
from rselm.gis.reading import Rasters
from rselm.gis.warping.nearest import same_pixels
from rselm.map_files.beside import raster_beside
from rselm.map_files.class_raster import ClassRaster, OnlyNodata, is_described
from rselm.map_files.code_matching import require_same_codes
from rselm.map_files.merging import classes_named, merge_classes
from rselm.options import commands
from rselm.options.parsers import BECOMES
from rselm.running.run import Run

# The sample has about this many pixels x years x classes, in tiles of this side.
SAMPLE_VALUES, SAMPLE_SIDE, LEAST_TILES = 4_000_000, 48, 4


@dataclass(frozen=True)
class Probabilities:
    """A raster with the probability of a map's class, or with a band for each class."""

    path: str
    grid: Grid
    bands: list[int]

    @classmethod
    def beside(cls, raster: ClassRaster) -> "Probabilities | None":
        found = (raster_beside(raster.band.path, key) for key in ("confidence", "probabilities"))
        if not (path := next(filter(None, found), None)):
            return None
        file = describe_file(path)
        if not file.is_own_output and np.nanmax(glance(path), initial=0) > 1:
            raise InputError(f"{path} has values above 1. Scale its probabilities from 0 to 1.")
        return cls(path, file.grid, [band.index for band in file.bands])

    def levels(self, grid: Grid, window: Window, rasters: Rasters) -> np.ndarray:
        highest = np.full(window.shape, np.nan, "float32")
        for band in self.bands:
            if same := same_pixels(self.grid, grid, window):
                values = rasters.read(self.path, [band], same)[0]
            else:
                values = rasters.read_warped(self.path, grid, window, band)
            np.fmax(highest, values, out=highest)
        levels = sum((highest >= edge).view("uint8") for edge in LEVEL_EDGES)
        return np.where((highest >= 0) & (highest <= 1), levels, np.uint8(UNKNOWN_LEVEL))


@dataclass(frozen=True)
class Stack:
    years: list[int]
    maps: list[ClassRaster]
    probabilities: list[Probabilities | None]
    grid: Grid
    has_names: list[bool]  # Whether each map named its classes itself.

    @property
    def legend(self) -> Legend:
        return self.maps[0].legend

    @property
    def files(self) -> list[str]:
        beside = (item.path for item in self.probabilities if item)
        return [*(file for raster in self.maps for file in raster.files), *beside]

    def read(self, window: Window, rasters: Rasters) -> Observed:
        classes = np.array([raster.read(window, rasters, self.grid) for raster in self.maps])
        levels = np.full_like(classes, UNKNOWN_LEVEL)
        for layer, beside in zip(levels, self.probabilities, strict=True):
            if beside:
                layer[:] = beside.levels(self.grid, window, rasters)
        return Observed(classes, levels)

    def with_neighbours(self, window: Window) -> Window:
        return window.grown(HALO).overlap(self.grid.window)

    def sample(self, run: Run) -> list[Observed]:
        """Tiles from all over the maps. Which they are does not depend on any window."""
        wanted = SAMPLE_VALUES // (len(self.maps) * len(self.legend) * SAMPLE_SIDE**2)
        scattered, tiles = self.grid.window.scattered((SAMPLE_SIDE, SAMPLE_SIDE)), []
        for tile in run.map(lambda window: self.read(window, run.rasters), scattered):
            tiles += [tile] if (tile.classes != self.legend.no_class).any() else []
            if len(tiles) >= max(wanted, LEAST_TILES):
                break
        if not tiles:
            raise InputError(
                "The maps have no class where they all lie. Check that they belong together."
            )
        self._require_same_codes(np.hstack([tile.flat.classes for tile in tiles]))
        return tiles

    def _require_same_codes(self, classes: np.ndarray) -> None:
        """A map without names was matched to its neighbour by its codes alone."""
        count = len(self.legend)
        for pair in pairwise(range(len(self.maps))):
            coded, named = sorted(pair, key=lambda at: (self.has_names[at], -at))
            if not self.has_names[coded]:
                matrix = cross_tabulate(classes[named], classes[coded], (256, 256))[:count, :count]
                require_same_codes(
                    matrix, self.legend, self.maps[named].name, self.maps[coded].name
                )


def open_stack(run: Run, options: commands.Series, yearly: list[YearlyMap]) -> Stack:
    # If it is unclear whether 0 or 255 is a class in one map, the classes of the others decide.
    known, opened, said = set[int](), dict[int, ClassRaster](), [Remarks() for _ in yearly]
    for at in sorted(range(len(yearly)), key=lambda at: not is_described(yearly[at].location)):
        run.tell(len(opened) / len(yearly), "Opening the maps")
        own, (_, location, band, _) = replace(run, remarks=said[at]), yearly[at]
        with suppress(OnlyNodata):
            opened[at] = open_map(own, options, location, known, limits.CLASSES, index=band)
            known |= opened[at].positions.keys()
    if empty := [item.name for at, item in enumerate(yearly) if at not in opened]:
        if len(opened) < LEAST_YEARS:
            raise InputError(
                "A series needs three maps with classes, but there is only nodata in "
                f"{listing(empty)}."
            )
        run.remarks.warn(
            f"There is only nodata in {listing(empty)}, so the other years fill it in."
        )
    run.remarks.fold([said[at] for at in opened], [raster.name for raster in opened.values()])
    blank = replace(opened[min(opened)], positions={})  # It reads as nodata everywhere.
    maps = [replace(opened.get(at, blank), name=item.name) for at, item in enumerate(yearly)]
    beside = [
        None if item.band or at not in opened else Probabilities.beside(opened[at])
        for at, item in enumerate(yearly)
    ]
    years, has_names = [item.year for item in yearly], [item.legend.has_names for item in maps]
    if used := [year for year, found in zip(years, beside, strict=True) if found]:
        which = "every map" if len(used) == len(years) else f"the maps of {listing(used, 12)}"
        run.remarks.note(f"Used the probabilities beside {which}.")
    grid = shared_grid(maps, run.remarks)
    return Stack(years, _with_one_legend(run, options, maps), beside, grid, has_names)


def _with_one_legend(
    run: Run, options: commands.Series, maps: list[ClassRaster]
) -> list[ClassRaster]:
    """Match the classes by name. Only a map that has no names is matched by code."""
    legend, placed = max((item.legend for item in maps), key=lambda item: item.has_names), []
    for raster in maps:
        own = raster.legend
        if own.has_names and not own.shares_names(legend):
            own = replace(own, own_codes=False)
        if options.merge or not legend.has_names:
            legend, positions = legend.union(own)
        else:
            legend, positions = legend.matched(own, raster.name, "the other maps", run.remarks)
        placed.append(positions)
    merged = merge_classes(legend, options.merge or (), "any of the maps")
    merged = merged.then(legend_after_merging(run, options, merged.legend))
    maps = [
        raster.reclassed(Reclassed(legend, positions).then(merged))
        for raster, positions in zip(maps, placed, strict=True)
    ]
    for first, second in pairwise(raster for raster in maps if raster.positions):
        if not {*first.positions.values()} & {*second.positions.values()}:
            raise InputError(
                f"{first.name} and {second.name} share no class. Say which are the same with "
                "--merge."
            )
    return maps


def allowed_changes(legend: Legend, rules: Sequence[str]) -> np.ndarray:
    """Whether each class (rows) can become each, under rules such as "built to *"."""
    is_allowed = np.ones((len(legend), len(legend)), bool)
    for rule in rules:
        readings, errors = [], []
        for word in re.finditer(BECOMES, rule, re.IGNORECASE):  # A name can hold "to".
            sides = rule[: word.start()], rule[word.end() :]
            try:
                readings.append(
                    [classes_named(legend, side, "the maps", "--forbid") for side in sides]
                )
            except InputError as error:
                errors.append(error)
        if len(readings) > 1:
            raise OptionError(
                f"--forbid {rule!r} can be read in two ways. Give the classes' codes."
            )
        if not readings:
            raise errors[0]
        before, after = ([legend.classes.index(item) for item in side] for side in readings[0])
        is_allowed[np.ix_(before, after)] = False
    return is_allowed
