"""A raster of measured values, such as a map of biomass."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rselm.base.bands import band_key
from rselm.base.messages import Remarks, listing
from rselm.errors import OptionError
from rselm.gis.grid import Grid, Window, window_shape
from rselm.gis.locations import shown
from rselm.gis.raster_file import FileBand, RasterFile, describe_file, glance
from rselm.gis.rasters import OWN_TAG, open_raster, raster_path
from rselm.gis.reading import Rasters
from rselm.map_files.class_raster import ClassRaster
from rselm.map_files.fill import LARGEST_VALUE, value_fill
from rselm.options.parsers import Fill, fill_values, sets_fill_aside

# The value of ``OWN_TAG`` on such a map, and the metadata item with the ends of each band's ramp.
VALUES, RAMPS_TAG = "values", "RSELM_RAMPS"
# The metadata item that lists the fields for which the map's model had no skill.
NO_SKILL_TAG = "RSELM_NO_SKILL"
# The bands of a raster of bounds are named after their field, with one of these words.
BOUNDS = ("lower", "upper")
# Up to this many whole numbers are classes. Above the second number, they may be a smooth surface.
FEW_CLASSES, MANY_CLASSES = 10, 50


@dataclass(frozen=True)
class ValueRaster:
    name: str
    bands: dict[str, FileBand]  # By the name of their field. Their nodata includes all fill.
    ramps: dict[str, tuple[float, float]]  # The values at the ends of each one's colour ramp.
    files: tuple[str, ...]
    has_mask: bool
    holds_bounds: bool = False  # Whether it is the raster that --interval writes.
    without_skill: tuple[str, ...] = ()

    @property
    def band(self) -> FileBand:
        return next(iter(self.bands.values()))

    @property
    def grid(self) -> Grid:
        return self.band.grid

    @property
    def windows(self) -> list[Window]:
        return self.grid.window.split(window_shape(self.band.block, self.grid.width, 1))

    def warn_if_no_skill(self, remarks: Remarks, band: str | None = None) -> None:
        """Repeat the warning of the run that made the map, for one band or for all."""
        names = [band] if band else self.bands
        fields = {name.rpartition(" ")[0] if self.holds_bounds else name for name in names}
        if useless := [name for name in self.without_skill if name in fields]:
            remarks.alert(
                f"The model that made {self.name} has no skill for {listing(useless)}. Do not use "
                "these values."
            )

    def read(self, field: str, window: Window, rasters: Rasters) -> np.ndarray:
        """The values of one field, with NaN where it has none."""
        band = self.bands[field]
        stored = _as_floats(rasters.read(band.path, [band.index], window)[0])
        is_missing = _is_missing(stored, band.nodata)
        if self.has_mask:
            is_missing |= rasters.read_mask(band.path, band.index, window) == 0
        stored[is_missing] = np.nan
        return stored * (band.band.gain or 1) + band.band.offset


def open_value_raster(
    location: Any, nodata: Fill | None, remarks: Remarks, only: FileBand | None = None
) -> ValueRaster:
    """Open a map of values, with all its bands or the one that ``only`` gives."""
    path, name = raster_path(location, "map"), shown(location)
    file = describe_file(path)
    every = file.measurements or file.bands
    names = [band.band.name for band in every]
    if len(set(names)) < len(names):
        names = [f"band {band.index}" for band in every]
    if names == ["band 1"]:
        names = [Path(name).stem]
    with open_raster(path) as dataset:
        tags = dataset.tags()
    stored, without_skill = list[tuple[float, float]](), tuple[str, ...]()
    with suppress(msgspec.DecodeError):
        stored = msgspec.json.decode(tags.get(RAMPS_TAG, "[]"), type=list[tuple[float, float]])
        without_skill = msgspec.json.decode(tags.get(NO_SKILL_TAG, "[]"), type=tuple[str, ...])
    is_from_rselm = tags.get(OWN_TAG) == VALUES and len(stored) == len(every)
    bands, ramps = {}, {}
    for at, (field, band) in enumerate(zip(names, every, strict=True)):
        if only and band.index != only.index:
            continue
        sample = np.empty(0) if is_from_rselm else glance(path, band.index)
        missing = fill_values(nodata)
        if not sets_fill_aside(nodata):
            sample = sample[~_is_missing(_as_floats(sample), missing)]
            usual = () if is_from_rselm else value_fill(sample)
            missing += (*band.nodata, *usual)
            if seen := np.unique(sample[np.isin(sample, usual)]).tolist():
                remarks.warn(
                    f"{name} does not declare {listing(f'{mark:.10g}' for mark in seen)} as "
                    "nodata, but that was taken as missing. If it is a value, add --nodata none."
                )
        sample = (sample := _as_floats(sample))[~_is_missing(sample, missing)]
        bands[field] = replace(band, nodata=missing)
        scaled = sample * (band.band.gain or 1) + band.band.offset
        ramps[field] = stored[at] if is_from_rselm else ramp_ends(scaled)
    holds_bounds = is_from_rselm and _are_bounds(names, stored)
    return ValueRaster(
        name, bands, ramps, tuple(file.files), file.has_mask, holds_bounds, without_skill
    )


def band_named(bands: list[FileBand], wanted: str, source: str) -> FileBand:
    """The band with this name or number, or the only one with this word in its name, as a year."""
    word = re.compile(rf"(?<![^\W_]){re.escape(wanted)}(?![^\W_])", re.IGNORECASE)
    for matches in (
        [band for band in bands if band.band.name == wanted][:1],
        [band for band in bands if band_key(band.band.name) == band_key(wanted)][:1],
        [band for band in bands if str(band.index) == wanted.strip()],
        [band for band in bands if word.search(band.band.name)],
        [band for band in bands if Path(source).stem.casefold() == wanted.casefold()],
    ):
        if len(matches) == 1:
            return matches[0]
    names = listing((band.band.name for band in bands), 20)
    raise OptionError(f"{source} has no field {wanted}. Give --field one of {names}.")


def looks_measured(raster: ClassRaster, file: RasterFile, rasters: Rasters) -> bool:
    """Whether whole numbers that could be classes are values, such as counts or heights.

    Classes form regions. Values change from pixel to pixel, or else in steps of one.
    """
    legend = raster.legend
    named = sum(not item.is_unnamed for item in legend)
    is_described = file.is_own_output or file.has_colour_table or 2 * named > len(legend)
    if is_described or len(legend) <= FEW_CLASSES:
        return False
    squares = (raster.read(box, rasters) for box in raster.grid.window.scattered((128, 128)))
    pairs = np.hstack(
        [
            np.array([first.ravel(), second.ravel()], "int32")
            for square in islice(
                (square for square in squares if (square != legend.no_class).any()), 16
            )
            for first, second in ((square[1:], square[:-1]), (square[:, 1:], square[:, :-1]))
        ]
    )
    pairs = pairs[:, (pairs != legend.no_class).all(axis=0)]
    # Counts are mostly 0, and the commonest value would make any raster look like regions.
    commonest = np.bincount(pairs.ravel(), minlength=1).argmax()
    steps = np.abs(np.diff(pairs[:, (pairs != commonest).any(axis=0)], axis=0))
    if 3 * np.count_nonzero(steps) > 2 * steps.size:
        return True
    return len(legend) > MANY_CLASSES and 4 * np.sum(steps > 1) < np.sum(steps == 1)


def ramp_ends(values: np.ndarray) -> tuple[float, float]:
    """Choose a colour ramp's ends, leaving out extremes that would flatten the colours."""
    for share in (0.02, 0) if len(values) else ():
        low, high = np.quantile(values, [share, 1 - share]).tolist()
        if low < high:
            return low, high
    return (float(values[0]), float(values[0]) + 1) if len(values) else (0.0, 1.0)


def _are_bounds(names: list[str], ramps: list[tuple[float, float]]) -> bool:
    """Whether the bands come in pairs that are named as bounds and share their field's ramp."""
    fields = (name.rpartition(" ")[0] for name in names[::2])
    return (
        names == [f"{field} {end}" for field in fields for end in BOUNDS]
        and ramps[::2] == ramps[1::2]
    )


def _as_floats(values: np.ndarray) -> np.ndarray:
    return values if values.dtype.kind == "f" else values.astype(float)


def _is_missing(values: np.ndarray, fill: tuple[float, ...]) -> np.ndarray:
    low, high = np.fmin.reduce(values, None, initial=0), np.fmax.reduce(values, None, initial=0)
    with np.errstate(over="ignore"):  # The nodata of a float32 raster can be declared as a double.
        marks = np.array(fill).astype(values.dtype)
    # Most of the usual fill values cannot be there, and need not be looked for.
    marks = marks[(low <= marks) & (marks <= high)]
    return np.isin(values, marks) | ~(np.abs(values) < LARGEST_VALUE)
