"""Open a raster file, with errors that name the file and the cause."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError

from rselm.base.messages import WRONG_ARGUMENT, listing
from rselm.errors import InputError
from rselm.gis.held_rasters import HeldPath
from rselm.gis.locations import is_url, local_path, shown, split_subdataset
from rselm.gis.remote import gdal_address, is_remote, retried, signed
from rselm.gis.truncation import require_complete

GDAL_ERRORS = (RasterioError, CPLE_BaseError, CRSError)
RASTER_SUFFIXES = (
    ".tif",
    ".tiff",
    ".gtif",
    ".gtiff",
    ".jp2",
    ".vrt",
    ".img",
    ".bil",
    ".bsq",
    ".dat",
)
VECTOR_SUFFIXES = (
    ".shp", ".shx", ".dbf", ".gpkg", ".geojson", ".json", ".kml", ".kmz", ".gdb", ".fgb", ".csv",
    ".zip", ".xlsx", ".ods", ".scp", ".scpx",
)  # fmt: skip
# The metadata item that marks a raster as written by rselm. On a map it holds the legend.
OWN_TAG = "RSELM"
# This hidden file marks the folder of a map's tiles, which is no scene.
TILES_MARK = ".rselm-tiles"

_RAW_SUFFIXES = (".bil", ".bsq", ".bip", ".dat", ".raw", ".bin")
UNREAD_FORMATS = {
    ".hdf": "an HDF4 file",
    ".ecw": "an ECW file",
    ".sid": "a MrSID file",
    ".mat": "a MATLAB file",
    ".npy": "a NumPy array",
}
_SETTINGS = {
    # Each block is read only once, so GDAL's default cache, 5% of the memory, would be wasted.
    "GDAL_CACHEMAX": 32 << 20,
    "CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO",
    "GDAL_HTTP_CONNECTTIMEOUT": "15",
    "GDAL_HTTP_TIMEOUT": "120",
    "GDAL_HTTP_MAX_RETRY": "2",
    "GDAL_HTTP_RETRY_DELAY": "0.5",
    # Otherwise GDAL remembers a failed download, and a second attempt fails in the same way.
    "CPL_VSIL_CURL_NON_CACHED": "/vsi",
    # With these two shortcuts, GDAL reads a truncated PNG or raw file without an error.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
    "GDAL_ONE_BIG_READ": "NO",
}


def gdal_settings(**more: str) -> Any:
    """A context with rselm's GDAL settings, except those that the user's environment sets."""
    wanted = _SETTINGS | more
    return rasterio.Env(**{name: value for name, value in wanted.items() if name not in os.environ})


@contextmanager
def gdal_session() -> Iterator[None]:
    """The context of a whole run. rselm has its own warning for a raster without a CRS."""
    with gdal_settings(), warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        yield


def open_raster(path: str, may_be_container: bool = False) -> Any:
    """Open a raster. A container, such as a netCDF file, has subdatasets and no bands."""
    try:
        dataset = (
            retried(path, partial(_open, path), GDAL_ERRORS) if is_remote(path) else _open(path)
        )
    except GDAL_ERRORS as error:
        raise InputError(how_to_mend(path) or _why_unopenable(path, error)) from None
    try:
        require_complete(dataset)
        if not (may_be_container and dataset.subdatasets):
            _require_real_bands(dataset, path)
    except InputError:
        dataset.close()
        raise
    return dataset


def subdatasets(dataset: Any) -> list[str]:
    """The names that open the parts of a container. rasterio's own list drops their quotes."""
    tags = dataset.tags(ns="SUBDATASETS")
    return [name for key, name in tags.items() if key.endswith("_NAME")]


def _open(path: str) -> Any:
    if isinstance(path, HeldPath):
        return path.raster
    # Listing the folder on a server, to look for sidecar files, is slow and often refused.
    settings = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"} if "://" in path else {}
    address, anonymous = gdal_address(str(signed(path)))
    try:
        with gdal_settings(**settings, **anonymous):
            return rasterio.open(address)
    except UnicodeEncodeError:
        raise InputError(
            f"The path {path!a} has letters that are not in UTF-8, so GDAL cannot open it. "
            "Rename the file or its folder."
        ) from None


def _require_real_bands(dataset: Any, path: str) -> None:
    if not dataset.count and (parts := subdatasets(dataset)):
        raise InputError(
            f"{shown(path)} holds several rasters. Give one of these subdatasets instead: "
            f"{listing(map(shown, parts), 4)}."
        )
    if not dataset.count or any("complex" in dtype for dtype in dataset.dtypes):
        raise InputError(f"{shown(path)} has no bands of real numbers. Export them to a GeoTIFF.")


def how_to_mend(path: str) -> str | None:
    """The message for an unreadable file, if it is a tile that rselm wrote."""
    if not os.path.exists(Path(path).parent.parent / TILES_MARK):  # noqa: PTH110 (never raises)
        return None
    state = "is damaged. Delete it, and run" if Path(path).exists() else "is missing. Run"
    return f"The tile {path} {state} the command that made the map again, which mends it."


def _why_unopenable(path: str, error: Exception) -> str:
    suffix, name = Path(path).suffix.lower(), shown(path)
    if suffix in (*VECTOR_SUFFIXES, ".rselm"):
        return f"{name} is not a raster. {WRONG_ARGUMENT}"
    if suffix in UNREAD_FORMATS:
        return (
            f"{name} is {UNREAD_FORMATS[suffix]}, which rselm cannot read. Export it to a GeoTIFF."
        )
    if suffix in (".7z", ".rar"):
        return f"{name} is an archive that rselm cannot read. Unpack it, and give the folder."
    if is_remote(path):
        remedy = "Check the connection, and that the URL leads to the file and not to a web page."
    elif split_subdataset(path):
        remedy = "Check the subdataset's name."
    elif not path.startswith("/vsi") and not os.path.exists(path):  # noqa: PTH110
        remedy = "If a VRT names it, put the file back or correct the VRT."
    elif not path.startswith("/vsi") and not os.access(path, os.R_OK):
        remedy = "You have no permission to read it."
    elif suffix == ".dim":
        remedy = "Give the .data folder beside it."
    elif suffix == ".hdr":
        remedy = "Give the data file that this header describes."
    elif suffix in _RAW_SUFFIXES:
        remedy = "Check that its .hdr file lies beside it, and that both are complete."
    elif suffix in RASTER_SUFFIXES:
        remedy = "If it is damaged or incomplete, download or copy it again."
    else:
        remedy = "If it is a raster in a rare format, export it to a GeoTIFF."
    return f"Cannot open {name} as a raster ({root_cause(error)}). {remedy}"


def stored_block(dataset: Any) -> tuple[int, int]:
    """The shape of the blocks that are decoded as a whole. A VRT's are those of its sources."""
    sources = dataset.files[1:] if dataset.driver == "VRT" else []
    if sources and Path(sources[0]).suffix.lower() in RASTER_SUFFIXES:
        with open_raster(sources[0]) as source:
            return source.block_shapes[0]
    return dataset.block_shapes[0]


def root_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return re.sub(r"\?\S+", "", " ".join(str(error).split())).rstrip(".")


def is_raster(location: Any, role: str) -> str | None:
    """The path to open if ``location`` names a raster, and None for vectors."""
    if not isinstance(location, str | os.PathLike):
        return None
    if split_subdataset(location):
        return raster_path(location, role)
    if not shown(location).lower().endswith((*RASTER_SUFFIXES, ".png", ".asc")):
        return None
    return raster_path(location, role)


def raster_path(location: Any, role: str) -> str:
    """The absolute path, URL or subdataset name by which any process can open a raster."""
    if isinstance(location, HeldPath):
        return location
    if parts := split_subdataset(location):
        file = parts[0]
        return location.replace(file, raster_path(file, role), 1)
    return str(location if is_url(location) else local_path(location, role).absolute())
