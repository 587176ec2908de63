"""A raster of class codes: a map to assess, or labels."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rasterio import warp

from rselm import limits
from rselm.class_names import name_key
from rselm.errors import InputError, Remarks
from rselm.geo.grid import Grid, Window, describe_bounds, window_shape
from rselm.geo.rasters import GDAL_ERRORS, RASTER_SUFFIXES, Rasters, is_address, local_path, shown
from rselm.geo.source import Channel, describe_file
from rselm.geo.styles import read_legend
from rselm.legend import NO_CLASS, Legend

_NAMES_OF_NO_CLASS = ("unclassified", "nodata", "background")
# Beside one of the others, 0 is more likely the first class.
_USUAL_FILL = (-32768, -9999, -999, 65535, 32767, 255, -128, 0)


@dataclass(frozen=True)
class ClassRaster:
    name: str
    channel: Channel
    legend: Legend
    files: tuple[str, ...]
    has_mask: bool
    was_numbered: bool  # by rselm, from labels that had only names

    @property
    def grid(self) -> Grid:
        return self.channel.grid

    @property
    def windows(self) -> list[Window]:
        return _windows(self.channel, self.grid.window)

    def read(self, window: Window, rasters: Rasters, grid: Grid | None = None) -> np.ndarray:
        """Each pixel's position in the legend, or NO_CLASS; on ``grid`` if that is another."""
        if grid is None:
            values = rasters.read(self.channel.path, [1], window)[0]
        else:
            values = rasters.read_warped(self.channel.path, grid, window)
        codes = np.array(self.legend.codes)
        if values.dtype in ("uint8", "uint16"):
            table = np.full(np.iinfo(values.dtype).max + 1, NO_CLASS, "uint8")
            fits = (codes >= 0) & (codes < len(table))
            table[codes[fits]] = np.flatnonzero(fits)
            classes = table.take(values)
        else:
            nearest = np.searchsorted(codes, values).clip(max=len(codes) - 1)
            classes = np.where(codes[nearest] == values, nearest, NO_CLASS).astype("uint8")
        if self.has_mask and grid is None:
            classes[rasters.read_mask(self.channel.path, 1, window) == 0] = NO_CLASS
        return classes


def is_raster(location: Any, role: str) -> str | None:
    """The path to open if ``location`` names a raster, and None for vectors."""
    if not isinstance(location, str | os.PathLike):
        return None
    if not shown(location).lower().endswith((*RASTER_SUFFIXES, ".png", ".asc")):
        return None
    return raster_path(location, role)


def raster_path(location: Any, role: str) -> str:
    return str(location if is_address(location) else local_path(location, role).absolute())


def open_class_raster(
    location: Any,
    role: str,
    nodata: float | str | None,
    known_codes: Collection[int],
    remarks: Remarks,
    near: Grid | None = None,
) -> ClassRaster:
    """Find the classes with one pass over the pixels, or over those that reach ``near``.

    Where no nodata is declared or given, a usual fill value is taken as none, unless the raster's
    own legend names it or it is among ``known_codes``.
    """
    path, name = raster_path(location, role), shown(location)
    source = describe_file(path)
    if (count := sum(channel.is_default for channel in source.channels)) > 1:
        raise InputError(
            f"{name} has {count} bands, so it is no raster of classes. Are the arguments swapped? "
            "See --help for their order."
        )
    channel, own_legend = source.channels[0], read_legend(path)
    stated = {item.code: item for item in own_legend}
    missing = channel.with_nodata(nodata).nodata
    extent = channel.grid.window
    if near:
        footprint(channel.grid, near, name, remarks)  # refuses a raster that is elsewhere
        extent = footprint(near, channel.grid, name, remarks).grown(1).overlap(extent)
    codes = _scan(channel, extent, missing, name)
    is_undeclared = nodata is None and not missing and not source.is_own_output
    fill = _likely_fill(codes, own_legend, known_codes) if is_undeclared else None
    if fill is not None:
        codes.remove(fill)
        remedy = "add --nodata none" if role == "map" else "declare another value as nodata"
        remarks.warn(
            f"{name} declares no nodata, so {fill} was taken as no class. If it is one, {remedy}."
        )
    if not codes:
        raise InputError(
            f"{name} holds only nodata{' on the scene' if near else ''}. Check the file."
        )
    if source.is_own_output:
        codes |= set(stated) - set(missing)  # a class that was mapped nowhere is still a class
    legend = Legend.of({code: stated[code].name if code in stated else str(code) for code in codes})
    classes = tuple(
        stated[item.code] if item.code in stated and stated[item.code].colour else item
        for item in legend
    )
    has_mask = any(band.kind == "mask" for band in source.quality)
    sidecars = (str(Path(path).with_suffix(".qml")), path + ".aux.xml")
    files = (*source.files, *sidecars)
    return ClassRaster(name, channel, Legend(classes), files, has_mask, not own_legend.own_codes)


def footprint(other: Grid, grid: Grid, name: str, remarks: Remarks) -> Window:
    """The window of ``grid`` that another raster can reach. Refuse one that reaches none."""
    bounds = other.bounds
    if other.crs and grid.crs and other.crs != grid.crs:
        try:
            # From the scene's side: a continent's raster may not fit into the scene's projection.
            left, bottom, right, top = warp.transform_bounds(grid.crs, other.crs, *grid.bounds)
            shared = (
                max(left, bounds[0]),
                max(bottom, bounds[1]),
                min(right, bounds[2]),
                min(top, bounds[3]),
            )
            meets = shared[0] < shared[2] and shared[1] < shared[3]
            bounds = warp.transform_bounds(other.crs, grid.crs, *(shared if meets else bounds))
        except GDAL_ERRORS:
            raise InputError(
                f"Cannot reproject {name} from {other.crs_name}. Give it another CRS."
            ) from None
    corners = np.array([[x, y] for x in bounds[::2] for y in bounds[1::2]])
    pixels = np.nan_to_num(grid.to_pixels(corners)).clip(-1e9, 1e9)
    window = Window.around([*pixels.min(axis=0), *pixels.max(axis=0)]).overlap(grid.window)
    if not window.size:
        raise InputError(
            f"All of {name} misses the scene: it spans {describe_bounds(bounds)}, and the scene "
            f"{describe_bounds(grid.bounds)}. Check that the files belong together, and the CRS of "
            "each."
        )
    if bool(other.crs) != bool(grid.crs):
        remarks.warn(f"Of {name} and the scene, one has no CRS; that of the other was assumed.")
    return window


def _likely_fill(codes: set[int], legend: Legend, known_codes: Collection[int]) -> int | None:
    named = {
        item.code
        for item in legend
        if name_key(item.name) not in (str(item.code), *_NAMES_OF_NO_CLASS)
    }
    unexplained = codes - named - set(known_codes)
    # A picture of two classes has them as 0 and 255.
    usual = (0,) if codes == {0, 255} else _USUAL_FILL
    return next((value for value in usual if value in unexplained), None)


def _windows(channel: Channel, extent: Window) -> list[Window]:
    return extent.split(window_shape(channel.block, channel.grid.width, 1))


def _scan(channel: Channel, extent: Window, missing: tuple[float, ...], name: str) -> set[int]:
    codes: set[int] = set()
    with Rasters() as rasters, np.errstate(over="ignore"):
        for window in _windows(channel, extent):
            values = rasters.read(channel.path, [1], window).ravel()
            # Classes come in runs, so their starts are enough and far fewer.
            found = np.unique(values[np.concatenate([[True], values[1:] != values[:-1]])])
            found = found[np.abs(found.astype(float)) < 2**31 - 1]
            for value in missing:
                found = found[found != value]
            if (found % 1 != 0).any():
                raise InputError(
                    f"{name} holds fractions, so it is no raster of classes. Is it the right file?"
                )
            codes.update(found.astype("int64").tolist())
            limits.require_at_most(
                len(codes), limits.CLASSES, f"Values in {name}", "Is it a raster of classes?"
            )
    return codes
