"""Open and read raster files from any thread, with errors that name the file and the cause."""

import math
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError

from rselm.core.messages import listing
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.held_rasters import HeldPath
from rselm.gis.locations import is_url, local_path, shown, split_subdataset
from rselm.gis.remote import is_remote, retried
from rselm.gis.signing import signed
from rselm.gis.tiles.shared import SharedTiles
from rselm.gis.tiles.uniform import UniformTiles
from rselm.gis.truncation import require_complete
from rselm.gis.warping.layers import averaged, warped
from rselm.gis.warping.nearest import same_pixels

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
# Systems limit a process to as few as 256 open files. Hundreds of scenes have thousands.
OPEN_FILES = 200 if sys.platform == "darwin" else 600
BULKY_FILES = 4  # For each thread. An open stack keeps a whole tile of all its bands in memory.

_RAW_SUFFIXES = (".bil", ".bsq", ".bip", ".dat", ".raw", ".bin")
_UNREAD_FORMATS = {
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
        raise InputError(_why_unopenable(path, error)) from None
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
    try:
        with gdal_settings(**settings):
            return rasterio.open(str(signed(path)))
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


def _why_unopenable(path: str, error: Exception) -> str:
    suffix, name = Path(path).suffix.lower(), shown(path)
    if suffix in (*VECTOR_SUFFIXES, ".rselm"):
        return f"{name} is not a raster. Are the arguments swapped? See --help for their order."
    if suffix in _UNREAD_FORMATS:
        return (
            f"{name} is {_UNREAD_FORMATS[suffix]}, which rselm cannot read. Export it to a GeoTIFF."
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


@dataclass
class _OpenFile:
    dataset: Any
    address: str  # With its token, if it was signed.
    is_bulky: bool
    uniform: UniformTiles | None
    warps: dict[tuple[int, bool | str], Any] = field(default_factory=dict)

    def close(self) -> None:
        for handle in (*self.warps.values(), self.dataset):
            handle.close()


class Rasters:
    """Open files. Each thread gets its own handles, since a GDAL dataset is not thread-safe."""

    def __init__(self) -> None:
        self.tiles = SharedTiles(0)  # For the scenes that are read on another grid than their own.
        self._by_thread: dict[int, dict[str, _OpenFile]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """No thread may be reading. A later read opens its file again."""
        while self._by_thread:
            for file in self._by_thread.popitem()[1].values():
                file.close()

    def read(
        self, path: str, indexes: list[int], window: Window, out: np.ndarray | None = None
    ) -> np.ndarray:
        def read(file: _OpenFile) -> np.ndarray:
            if file.uniform and out is not None:
                return file.uniform.read(indexes, window, out)
            return file.dataset.read(indexes, window=window.ranges, out=out)

        return self._read(path, read)

    def read_mask(self, path: str, index: int, window: Window) -> np.ndarray:
        return self._read(path, lambda file: file.dataset.read_masks(index, window=window.ranges))

    def read_warped(
        self,
        path: str,
        grid: Grid,
        window: Window,
        indexes: int | Sequence[int] = 1,
        interpolates: bool = False,
    ) -> np.ndarray:
        """Bands at the pixel centres of another grid. They are NaN where they have no value."""

        def read(file: _OpenFile) -> np.ndarray:
            if (key := (hash(grid), interpolates)) not in file.warps:
                file.warps[key] = warped(file.dataset, grid, interpolates)
            return file.warps[key].read(indexes, window=window.ranges)

        return self._read(path, read)

    def read_averaged(
        self, path: str, grid: Grid, window: Window, indexes: Sequence[int], nodata: float
    ) -> np.ndarray:
        """The mean of bands within each pixel of another grid, or NaN."""

        def read(file: _OpenFile) -> np.ndarray:
            if (key := (hash(grid), "averaged")) not in file.warps:
                file.warps[key] = averaged(file.dataset, grid, nodata)
            return file.warps[key].read(indexes, window=window.ranges)

        return self._read(path, read)

    def read_on(self, path: str, own: Grid, grid: Grid, window: Window) -> np.ndarray:
        """The first band of a raster whose grid is ``own``, in a window of another grid."""
        if same := same_pixels(own, grid, window):
            return self.read(path, [1], same)[0]
        return self.read_warped(path, grid, window)

    def read_overview(self, path: str, index: int) -> np.ndarray:
        """A band's smallest overview, which is quick to read. It is empty if there is none."""

        def read(file: _OpenFile) -> np.ndarray:
            if not (factors := file.dataset.overviews(index)):
                return np.empty(0)
            shape = tuple(-(-size // max(factors)) for size in file.dataset.shape)
            return file.dataset.read(index, out_shape=shape)

        return self._read(path, read)

    def _read(self, path: str, read: Callable[[_OpenFile], np.ndarray]) -> np.ndarray:
        files = self._by_thread.setdefault(threading.get_ident(), {})

        def attempt() -> np.ndarray:
            file = self._opened(files, path)
            try:
                # Unless the main thread started the run, this thread does not have the settings.
                # A local GeoTIFF needs none of them, and setting them for each window takes time.
                is_plain = file.dataset.driver == "GTiff" and not is_remote(path)
                with nullcontext() if is_plain else gdal_settings():
                    return read(file)
            except GDAL_ERRORS:
                # Closing the file makes GDAL forget a part that was only half downloaded.
                files.pop(path).close()
                raise

        try:
            return retried(path, attempt, GDAL_ERRORS) if is_remote(path) else attempt()
        except GDAL_ERRORS as error:
            raise InputError(_why_unreadable(path, error)) from None

    def _opened(self, files: dict[str, _OpenFile], path: str) -> _OpenFile:
        """``files`` are this thread's, with the one that was idle longest first."""
        address = signed(path)
        if path in files and files[path].address != address:
            files.pop(path).close()
        if path in files:
            files[path] = files.pop(path)
            return files[path]
        dataset = open_raster(path)
        is_on_disk = not (is_remote(path) or isinstance(path, HeldPath))
        uniform = UniformTiles.of(dataset) if is_on_disk else None
        file = files[path] = _OpenFile(dataset, address, _is_bulky(dataset, path), uniform)
        bulky = [name for name, other in files.items() if other.is_bulky] if file.is_bulky else []
        for name in bulky[:-BULKY_FILES]:
            files.pop(name).close()
        while len(files) > max(OPEN_FILES // len(self._by_thread), 2):
            files.pop(next(iter(files))).close()
        return file


def _is_bulky(dataset: Any, path: str) -> bool:
    """Whether it holds megabytes of buffers while it is open, and is quick to open again."""
    if dataset.driver != "GTiff" or dataset.count == 1 or is_remote(path):
        return False
    return dataset.count * math.prod(dataset.block_shapes[0]) > 1 << 19


def _why_unreadable(path: str, error: Exception) -> str:
    name, cause = shown(path), root_cause(error)
    if is_remote(path):
        return (
            f"Cannot read {name} after several attempts ({cause}). The connection keeps breaking "
            "off, or the file on the server is incomplete."
        )
    if isinstance(path, HeldPath):
        return f"Cannot read the {Path(path).name} ({cause}). Check the files behind it."
    if Path(path).suffix.lower() == ".vrt":
        return f"Cannot read a source of {name} ({cause}). Check the files that the VRT names."
    if not path.startswith("/vsi") and not split_subdataset(path) and not Path(path).exists():
        return f"{name} disappeared while it was being read. Check its drive or network share."
    return f"{name} is truncated or damaged ({cause}). Download or copy it again."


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
