"""A raster of measured values, such as a map of biomass."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rselm.core.messages import Remarks, listing
from rselm.core.parsers import Fill
from rselm.gis.grid import Grid, Window, window_shape
from rselm.gis.locations import shown
from rselm.gis.raster_file import FileBand, describe_file, glance
from rselm.gis.rasters import OWN_TAG, open_raster, raster_path
from rselm.gis.reading import Rasters

# The value of ``OWN_TAG`` on such a map, and the metadata item with the ends of each band's ramp.
VALUES, RAMPS_TAG = "values", "RSELM_RAMPS"
# The metadata item that lists the fields for which the map's model had no skill.
NO_SKILL_TAG = "RSELM_NO_SKILL"
# The bands of a raster of bounds are named after their field, with one of these words.
BOUNDS = ("lower", "upper")
# No measurement is this large, but undeclared fill often is.
LARGEST_VALUE = 1e37
# Field sheets and rasters use these for a missing value, and no measurement has them.
USUAL_FILL = (-999, -9999, -99999, -32768)


@dataclass(frozen=True)
class ValueRaster:
    name: str
    bands: dict[str, FileBand]  # By the name of their field.
    ramps: dict[str, tuple[float, float]]  # The values at the ends of each one's colour ramp.
    files: tuple[str, ...]
    has_mask: bool
    holds_bounds: bool = False  # Whether it is the raster that --interval writes.
    without_skill: tuple[str, ...] = ()

    @property
    def grid(self) -> Grid:
        return next(iter(self.bands.values())).grid

    @property
    def windows(self) -> list[Window]:
        block = next(iter(self.bands.values())).block
        return self.grid.window.split(window_shape(block, self.grid.width, 1))

    def warn_if_no_skill(self, remarks: Remarks, band: str | None = None) -> None:
        """Repeat the warning of the run that made the map, for one band or for all."""
        field = band.rpartition(" ")[0] if band and self.holds_bounds else band
        if fields := [name for name in self.without_skill if field in (None, name)]:
            remarks.warn(
                f"The model that made {self.name} has no skill for {listing(fields)}. Do not use "
                "these values."
            )

    def read(self, field: str, window: Window, rasters: Rasters) -> np.ndarray:
        """The values of one field, with NaN where it has none."""
        band = self.bands[field]
        stored = rasters.read(band.path, [band.index], window)[0]
        is_missing = np.isin(stored, np.array(band.nodata or USUAL_FILL).astype(stored.dtype))
        if self.has_mask:
            is_missing |= rasters.read_mask(band.path, band.index, window) == 0
        stored[is_missing | ~(np.abs(stored) < LARGEST_VALUE)] = np.nan
        return stored * (band.band.gain or 1) + band.band.offset


def open_value_raster(location: Any, nodata: Fill | None) -> ValueRaster | None:
    """None if it is a raster of classes. Another program's raster must hold fractions."""
    path, name = raster_path(location, "map"), shown(location)
    file = describe_file(path)
    bands = [band.with_nodata(nodata) for band in file.measurements or file.bands]
    if not all(band.is_float for band in bands):
        return None
    with open_raster(path) as dataset:
        tags = dataset.tags()
    if tags.get(OWN_TAG) == VALUES:
        ramps = msgspec.json.decode(tags[RAMPS_TAG], type=list[tuple[float, float]])
    else:
        samples = [_usable(glance(path, band.index), band) for band in bands]
        if not any((values % 1).any() for values in samples):
            return None
        ramps = [
            ramp_ends(values * (band.band.gain or 1) + band.band.offset)
            for values, band in zip(samples, bands, strict=True)
        ]
    names = [band.band.name for band in bands]
    if len(set(names)) < len(names):
        names = [f"band {band.index}" for band in bands]
    if names == ["band 1"]:
        names = [Path(name).stem]
    by_name = dict(zip(names, bands, strict=True)), dict(zip(names, ramps, strict=False))
    holds_bounds = tags.get(OWN_TAG) == VALUES and _are_bounds(names, ramps)
    without_skill: tuple[str, ...] = ()
    with suppress(msgspec.DecodeError):
        without_skill = msgspec.json.decode(tags.get(NO_SKILL_TAG, "[]"), type=tuple[str, ...])
    return ValueRaster(
        name, *by_name, tuple(file.files), file.has_mask, holds_bounds, without_skill
    )


def _are_bounds(names: list[str], ramps: list[tuple[float, float]]) -> bool:
    """Whether the bands come in pairs that are named as bounds and share their field's ramp."""
    fields = (name.rpartition(" ")[0] for name in names[::2])
    return (
        names == [f"{own} {end}" for own in fields for end in BOUNDS] and ramps[::2] == ramps[1::2]
    )


def ramp_ends(values: np.ndarray) -> tuple[float, float]:
    """They leave out the few extreme values, which would flatten the colours of the rest."""
    for share in (0.02, 0) if len(values) else ():
        low, high = np.quantile(values, [share, 1 - share]).tolist()
        if low < high:
            return low, high
    return (float(values[0]), float(values[0]) + 1) if len(values) else (0.0, 1.0)


def _usable(values: np.ndarray, band: FileBand) -> np.ndarray:
    is_fill = np.isin(values, np.array(band.nodata or USUAL_FILL).astype(values.dtype))
    return values[(np.abs(values) < LARGEST_VALUE) & ~is_fill]
