"""Describe a raster file and its bands, without reading all its pixels."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags

from rselm.base import limits
from rselm.base.bands import Band, OfferedBand, role_of
from rselm.base.messages import listing
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.locations import shown
from rselm.gis.rasters import GDAL_ERRORS, OWN_TAG, open_raster, stored_block, subdatasets
from rselm.options.parsers import Fill, fill_values

LARGEST_REFLECTANCE = 100  # Reflectance is sometimes stored in percent.
COMPOSITE = "composite"  # The value of ``OWN_TAG`` on a composite.
# TIFFTAG_DATETIME is not among them, since it says when the file was written.
_TIME_TAGS = (
    "datetime", "ACQUISITIONDATETIME", "DATE_ACQUIRED", "ACQUISITION_DATE", "SENSING_TIME",
    "PRODUCT_START_TIME", "TESSERA_YEAR",
)  # fmt: skip
CUBE_SUFFIXES = (".nc", ".nc4", ".cdf", ".h5", ".he5", ".hdf5", ".zarr")
_COORDINATE = re.compile(r"x|y|lat|lon|latitude|longitude|.*_b(ou)?nds", re.IGNORECASE)
_NETCDF_FILL = {"_FillValue", "missing_value"}
_NOT_A_MEASUREMENT = re.compile(
    r"(^|[\W_])(qa\d*|msk|scl)([\W_]|$)|mask|^(bqa|saa|sza|vaa|vza)$", re.IGNORECASE
)


@dataclass(frozen=True)
class FileBand(OfferedBand):
    """One band of one file."""

    path: str
    index: int
    grid: Grid
    dtype: str
    nodata: tuple[float, ...]
    block: tuple[int, int]  # The shape of the tiles or strips in which it is stored.
    is_alpha: bool
    declares_nodata: bool  # False for the value that GDAL assumes for a netCDF variable.
    # It turns stored numbers into values, if a gain cannot. It is sent to Dask, so it is no lambda.
    decode: Callable[[np.ndarray], np.ndarray] | None = None

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")

    def with_nodata(self, given: Fill | None) -> "FileBand":
        """Apply --nodata: its values replace what the file declares, and "none" clears it."""
        return self if given is None else replace(self, nodata=fill_values(given))

    def described(self, number: int | None, **changes: Any) -> "FileBand":
        """A copy with another number for --bands, and with these fields of its ``Band`` changed."""
        return replace(self, number=number, band=replace(self.band, **changes))


@dataclass(frozen=True)
class RasterFile:
    bands: list[FileBand]
    files: list[str]  # Every file that GDAL reads for it.
    has_mask: bool  # Whether it has an internal mask or a .msk file.
    is_own_output: bool  # Whether it is a map, or another result, that rselm wrote.
    is_composite: bool  # Whether ``rselm composite`` wrote it.
    holds_own_values: bool  # Whether rselm wrote it, and it is no map of classes.
    time: str  # When it was acquired, if its metadata says so.
    has_colour_table: bool
    needs_warping: bool  # Whether only control points or a sensor model say where it lies.

    @property
    def grid(self) -> Grid:
        return self.bands[0].grid

    @property
    def measurements(self) -> list[FileBand]:
        """The bands that are not named or marked as masks, flags or angles."""
        return [band for band in self.bands if band.is_default]


def describe_file(path: str) -> RasterFile:
    with open_raster(path) as dataset:
        limits.require_at_most(
            dataset.count, limits.BANDS, f"Bands in {shown(path)}", "Export fewer."
        )
        grid, block, bands = Grid.of(dataset), stored_block(dataset), []
        columns = (dataset.dtypes, dataset.nodatavals, dataset.colorinterp, _bands(dataset))
        for index, (dtype, nodata, colour, band) in enumerate(zip(*columns, strict=True), 1):
            is_alpha = colour == ColorInterp.alpha
            is_default = not is_alpha and not _NOT_A_MEASUREMENT.search(band.name)
            declared = () if nodata is None else (nodata,)
            is_assumed = dataset.driver == "netCDF" and not _NETCDF_FILL & {*dataset.tags(index)}
            storage = (dtype, declared, block, is_alpha, bool(declared) and not is_assumed)
            bands.append(FileBand(band, index, is_default, path, index, grid, *storage))
        has_mask = any(flags == [MaskFlags.per_dataset] for flags in dataset.mask_flag_enums)
        is_located = dataset.gcps[0] or dataset.tags(ns="RPC") or dataset.tags(ns="GEOLOCATION")
        needs_warping = bool(is_located) and dataset.transform.is_identity
        tags = dataset.tags(ns="IMAGERY") | dataset.tags()
        time = next((tags[name] for name in _TIME_TAGS if name in tags), "")
        is_composite = tags.get(OWN_TAG) == COMPOSITE
        return RasterFile(
            bands=_as_composed(dataset, bands) if is_composite else bands,
            files=_files_of(dataset),
            has_mask=has_mask,
            is_own_output=OWN_TAG in tags and not is_composite,
            is_composite=is_composite,
            holds_own_values=not tags.get(OWN_TAG, "{").startswith("{"),
            time=re.sub(r"^\d{4}$", r"\g<0>-07-01", time),  # A year stands for its middle.
            has_colour_table=dataset.colorinterp[0] == ColorInterp.palette,
            needs_warping=needs_warping,
        )


def glance(path: str, index: int = 1) -> np.ndarray:
    """A regular sample of a band's values, without its nodata."""
    with open_raster(path) as dataset:
        shape = tuple(min(size, 256) for size in dataset.shape)
        try:
            return dataset.read(index, out_shape=shape, masked=True).compressed()
        except GDAL_ERRORS:
            return np.empty(0)  # Damage is reported when the pixels are needed.


def image_variables(path: str) -> list[str]:
    """The subdatasets of a netCDF, HDF5 or Zarr file, without those that hold coordinates."""
    with open_raster(path, may_be_container=True) as dataset:
        if dataset.count or dataset.driver not in ("netCDF", "HDF5", "Zarr"):
            return []
        names = subdatasets(dataset)
    images = [name for name in names if not _COORDINATE.fullmatch(re.split("[:/]", name)[-1])]
    if len({describe_file(name).grid.window for name in images}) > 1:
        raise InputError(
            f"The variables of {shown(path)} differ in size. Give the bands as a list of "
            f"subdatasets: {listing(map(shown, images), 4)}."
        )
    return images


def is_own_output(path: str, or_composite: bool = True) -> bool:
    """Whether rselm wrote this raster. A map in a scene's folder must not be taken for a band."""
    try:
        file = describe_file(path)
        return file.is_own_output or (or_composite and file.is_composite)
    except InputError:
        return False  # If it is one of the scene's bands, the error comes when they are opened.


def _as_composed(dataset: Any, bands: list[FileBand]) -> list[FileBand]:
    """A composite records each band's name and role. Other programs can have changed the rest."""
    described = []
    for band in bands:
        tags = dataset.tags(band.index)
        if "NAME" in tags:
            band = band.described(band.number, name=tags["NAME"], role=tags.get("ROLE"))
            band = band.described(band.number, is_encoded=tags.get("ENCODED") == "True")
        described.append(replace(band, is_default=True))
    return described


def _files_of(dataset: Any, outer: tuple[str, ...] = ()) -> list[str]:
    """Every file that a raster is read from, including the sources of nested VRTs."""
    files = list(dataset.files)
    for name in files[1:] if dataset.driver == "VRT" else ():
        if name.lower().endswith(".vrt") and name not in outer:
            with open_raster(name) as inner:
                files += _files_of(inner, (*outer, name))
        elif Path(name).suffix.lower() != ".hdr" and _has_header(name):
            open_raster(name).close()  # This refuses a truncated ENVI file.
    # GDAL writes statistics and overviews by itself, so those files do not count as inputs.
    return [name for name in dict.fromkeys(files) if not name.endswith((".aux.xml", ".ovr"))]


def _has_header(path: str) -> bool:
    return any(map(os.path.exists, (f"{path}.hdr", f"{os.path.splitext(path)[0]}.hdr")))  # noqa: PTH122


def are_encoded(values: np.ndarray) -> bool | None:
    """Whether some floats are digital numbers. It is None if none of them is a measurement."""
    if not len(values := values[np.isfinite(values) & (values > 0)]):
        return None
    return bool((values % 1 == 0).all() or np.median(values) > LARGEST_REFLECTANCE)


def _looks_encoded(dataset: Any) -> bool:
    """Whether a float raster holds digital numbers, as clipped copies and composites often do."""
    for share in (0.5, 0.25, 0.75):
        row, column = int(dataset.height * share), int(dataset.width * share)
        spot = Window(row, column, row + 8, column + 8).overlap(Grid.of(dataset).window)
        with suppress(*GDAL_ERRORS):  # Damage is reported when the pixels are needed.
            values = dataset.read([1], window=spot.ranges)
            if (answer := are_encoded(values[values != dataset.nodatavals[0]])) is not None:
                return answer
    return False


def _bands(dataset: Any) -> list[Band]:
    bands = []
    floats_are_encoded = dataset.dtypes[0].startswith("float") and _looks_encoded(dataset)
    columns = (dataset.descriptions, dataset.scales, dataset.offsets, dataset.units, dataset.dtypes)
    for index, (text, gain, offset, units, dtype) in enumerate(zip(*columns, strict=True), 1):
        name = " ".join((text or "").split()) or f"band {index}"
        is_scaled = (gain, offset) != (1, 0) and gain != 0 and np.isfinite([gain, offset]).all()
        is_encoded = np.dtype(dtype).kind != "f" or floats_are_encoded
        band = Band(name, role_of(name), units or None, is_encoded=is_encoded)
        bands.append(replace(band, gain=gain, offset=offset) if is_scaled else band)
    return bands
