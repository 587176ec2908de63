"""Read windows of rasters from any thread, and keep a limited number of their files open."""

import math
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from rselm.errors import InputError
from rselm.gis.deflated import DamagedBlock, DeflatedTiff
from rselm.gis.grid import Grid, Window
from rselm.gis.held_rasters import HeldPath
from rselm.gis.locations import shown, split_subdataset
from rselm.gis.rasters import GDAL_ERRORS, gdal_settings, how_to_mend, open_raster, root_cause
from rselm.gis.remote import gdal_address, is_remote, retried, signed
from rselm.gis.tile_caches import Read, SharedTiles, UniformTiles
from rselm.gis.tile_index import TileIndex
from rselm.gis.warping.layers import averaged, warped
from rselm.gis.warping.nearest import same_pixels

# Systems limit a process to as few as 256 open files. Hundreds of scenes have thousands.
OPEN_FILES = 200 if sys.platform == "darwin" else 600
# It keeps the blocks of which only a part was read, such as those under the labels, for the map.
BLOCK_CACHE_BYTES = 96 << 20
BULKY_FILES = 4  # For each thread. An open stack keeps a whole tile of all its bands in memory.


@dataclass
class _OpenFile:
    dataset: Any
    address: str  # With its token, if it was signed.
    is_bulky: bool
    read: Read | None  # None if GDAL alone reads it.
    warps: dict[tuple[int, bool | str], Any] = field(default_factory=dict)

    def close(self) -> None:
        for handle in (*self.warps.values(), self.dataset):
            handle.close()


class Rasters:
    """Keeps rasters open, with handles for each thread, since GDAL's are not thread-safe."""

    def __init__(self) -> None:
        self.tiles = SharedTiles(0)  # For the scenes that are read on another grid than their own.
        self._blocks = SharedTiles(BLOCK_CACHE_BYTES)
        self._by_thread: dict[int, dict[str, _OpenFile]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close all files, while no thread is reading. A later read opens its file again."""
        self._blocks = SharedTiles(BLOCK_CACHE_BYTES)
        while self._by_thread:
            for file in self._by_thread.popitem()[1].values():
                file.close()

    def read(
        self, path: str, indexes: list[int], window: Window, out: np.ndarray | None = None
    ) -> np.ndarray:
        def read(file: _OpenFile) -> np.ndarray:
            if file.read is None:
                return file.dataset.read(indexes, window=window.ranges, out=out)
            if out is not None:
                return file.read(indexes, window, out)
            inside = window.overlap(Window(0, 0, *file.dataset.shape))
            shape, dtype = (len(indexes), *inside.shape), file.dataset.dtypes[indexes[0] - 1]
            return file.read(indexes, inside, np.empty(shape, dtype))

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
        self,
        path: str,
        grid: Grid,
        window: Window,
        indexes: Sequence[int],
        nodata: float,
        how: str = "average",
    ) -> np.ndarray:
        """The mean, "min" or "max" of bands within each pixel of another grid, or NaN."""

        def read(file: _OpenFile) -> np.ndarray:
            if (key := (hash(grid), how)) not in file.warps:
                file.warps[key] = averaged(file.dataset, grid, nodata, how)
            return file.warps[key].read(indexes, window=window.ranges)

        return self._read(path, read)

    def read_on(self, path: str, source: Grid, grid: Grid, window: Window) -> np.ndarray:
        """Read the first band of a raster, whose grid is ``source``, in a window of ``grid``."""
        if same := same_pixels(source, grid, window):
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

    def read_reduced(
        self, path: str, indexes: list[int], window: Window, shape: tuple[int, int]
    ) -> np.ndarray | None:
        """A window in a smaller shape, or None if no overview of the file makes that quick."""

        def read(file: _OpenFile) -> np.ndarray:
            factor, overviews = window.shape[1] / shape[1], file.dataset.overviews(indexes[0])
            if not any(factor / 8 <= overview <= factor + 0.5 for overview in overviews):
                return np.empty(0)
            return file.dataset.read(
                indexes, window=window.ranges, out_shape=(len(indexes), *shape)
            )

        values = self._read(path, read)
        return values if values.size else None

    def _read(self, path: str, read: Callable[[_OpenFile], np.ndarray]) -> np.ndarray:
        files = self._by_thread.setdefault(threading.get_ident(), {})

        def attempt() -> np.ndarray:
            file = self._opened(files, path)
            try:
                # Unless the main thread started the run, this thread does not have the settings.
                # A local GeoTIFF needs none of them, and setting them for each window takes time.
                is_plain = file.dataset.driver == "GTiff" and not is_remote(path)
                with nullcontext() if is_plain else gdal_settings(**gdal_address(path)[1]):
                    return read(file)
            except GDAL_ERRORS:
                # Closing the file makes GDAL forget a part that was only half downloaded.
                files.pop(path).close()
                raise

        try:
            return retried(path, attempt, GDAL_ERRORS) if is_remote(path) else attempt()
        except (*GDAL_ERRORS, DamagedBlock, OSError) as error:
            raise InputError(how_to_mend(path) or _why_unreadable(path, error)) from None

    def _opened(self, files: dict[str, _OpenFile], path: str) -> _OpenFile:
        """Open or reuse a file. ``files`` holds this thread's, the least recently used first."""
        address = signed(path)
        if path in files and files[path].address != address:
            files.pop(path).close()
        if path in files:
            files[path] = files.pop(path)
            return files[path]
        dataset = open_raster(path)
        is_on_disk = not (is_remote(path) or isinstance(path, HeldPath))
        read = self._reader(dataset, path) if is_on_disk else None
        file = files[path] = _OpenFile(dataset, address, _is_bulky(dataset, path), read)
        bulky = [name for name, other in files.items() if other.is_bulky] if file.is_bulky else []
        for name in bulky[:-BULKY_FILES]:
            files.pop(name).close()
        while len(files) > max(OPEN_FILES // len(self._by_thread), 2):
            files.pop(next(iter(files))).close()
        return file

    def _reader(self, dataset: Any, path: str) -> Read | None:
        if dataset.driver == "VRT" and (index := TileIndex.of(dataset)):
            return partial(index.read, self.read)
        if dataset.driver != "GTiff":
            return None

        def with_gdal(indexes: list[int], window: Window, out: np.ndarray) -> np.ndarray:
            return dataset.read(indexes, window=window.ranges, out=out)

        deflated = DeflatedTiff.of(dataset, path, self._blocks)
        return UniformTiles.around(dataset, deflated.read if deflated else with_gdal)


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
