"""Quality bands, which flag the pixels that are missing or under cloud."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rselm.gis.grid import Grid, Window
from rselm.gis.reading import Rasters
from rselm.gis.warping.polygons import under_polygons
from rselm.scenes.scene import CLOUD, NODATA, VALID, is_missing

# A test of a quality band's values. It is sent to Dask's workers, so it cannot be a lambda.
Test = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Flags:
    """A test that flags the values which meet any one of these four conditions."""

    any_bit: int = 0
    all_bits: int = 0
    codes: tuple[int, ...] = ()
    above: int | None = None

    def __call__(self, values: np.ndarray) -> np.ndarray:
        is_flagged = values & np.uint16(self.any_bit) != 0
        if self.all_bits:
            is_flagged |= values & self.all_bits == self.all_bits
        for code in self.codes:
            is_flagged |= values == code
        if self.above is not None:
            is_flagged |= values > self.above
        return is_flagged


@dataclass(frozen=True)
class AllBut:
    """A test that flags every value but these."""

    codes: tuple[int, ...]

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return ~np.isin(values, self.codes)


@dataclass(frozen=True)
class QualityRule:
    missing: Test
    cloud: Test | None = None  # This includes cloud shadow.
    impossible: Test | None = None  # Values that the product never has.
    bands: tuple[int, ...] = ()  # The bands of its file that it is for, if they are not dates.
    is_fallback: bool = False  # Whether it is used only where there is no better layer.
    only_in: str = ""  # A pattern for the names of its files, if others use its name too.
    empty_between: tuple[str, str] | None = None  # The days on which its provider left it empty.

    def statuses(self, values: np.ndarray, keep_clouds: bool) -> np.ndarray:
        flags = _as_integers(values)
        status = self.missing(flags) * np.uint8(NODATA)
        if self.cloud and not keep_clouds:
            np.maximum(status, self.cloud(flags) * np.uint8(CLOUD), out=status)
        if self.cloud and values.dtype.kind == "f":
            # A value with decimals is an average of flags, so its bits cannot be read.
            status[_is_fraction(values)] = VALID
        return status

    def impossible_among(self, values: np.ndarray) -> np.ndarray:
        is_impossible = _is_fraction(values)
        if self.impossible:
            flags = _as_integers(values)
            is_impossible |= self.impossible(flags) & ~self.missing(flags)
        return values[is_impossible]


# The rule for an alpha band, and for GDAL's mask of a file.
TRANSPARENT = QualityRule(Flags(codes=(0,)))


@dataclass(frozen=True)
class QualityBand:
    name: str
    rule: QualityRule
    path: str
    index: int | None  # None stands for GDAL's mask of the whole file.
    grid: Grid
    block: tuple[int, int]
    nodata: tuple[float, ...] = ()

    def read(self, window: Window, rasters: Rasters) -> np.ndarray:
        if self.index is None:
            return rasters.read_mask(self.path, 1, window)
        return rasters.read(self.path, [self.index], window)[0]


@dataclass(frozen=True)
class CloudMask:
    """A band that marks clouds. It can be on any grid, and is clear where it has no value."""

    path: str
    index: int
    grid: Grid
    nodata: tuple[float, ...]
    rule: QualityRule | None  # Without one, any value but 0 is cloud.

    @property
    def marks_clouds(self) -> bool:
        return not self.rule or bool(self.rule.cloud)

    def statuses(self, grid: Grid, window: Window, rasters: Rasters) -> np.ndarray:
        if grid == self.grid or grid.matches(self.grid):
            flags = rasters.read(self.path, [self.index], window)[0]
        else:
            flags = rasters.read_warped(self.path, grid, window, self.index)
        status = self.rule.statuses(flags, False) if self.rule else (flags != 0) * np.uint8(CLOUD)
        status[is_missing(flags, self.nodata)] = VALID
        return status


@dataclass(frozen=True)
class CloudPolygons:
    """A product's own clouds as polygons."""

    path: str
    tree: Any  # A shapely.STRtree of the polygons.
    epsg: int | None
    marks_clouds = True

    def statuses(self, grid: Grid, window: Window, rasters: Rasters) -> np.ndarray:
        return under_polygons(self.tree, self.epsg, grid.part(window)) * np.uint8(CLOUD)


def _as_integers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f" and values.itemsize > 1:
        return values
    return np.nan_to_num(values.astype("float32")).clip(0, 65535).astype("uint16")


def _is_fraction(values: np.ndarray) -> np.ndarray:
    return np.floor(values) < values
