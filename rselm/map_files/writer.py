"""Write tiled, compressed GeoTIFFs with overviews, window by window."""

import errno
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn, Self

import msgspec
import numpy as np
import rasterio
import rasterio.shutil
from rasterio.enums import Resampling

from rselm.base.bands import Band
from rselm.base.legend import Legend
from rselm.gis.grid import Grid, Window
from rselm.gis.raster_file import COMPOSITE
from rselm.gis.rasters import GDAL_ERRORS, OWN_TAG, gdal_settings, root_cause
from rselm.gis.tile_caches import stored_range
from rselm.map_files.disk_space import require_room, size_of
from rselm.map_files.partial_tiles import PartialTiles
from rselm.map_files.value_raster import NO_SKILL_TAG, RAMPS_TAG, VALUES

TILE = 512
SMALLEST_OVERVIEW = 256
MANY_BANDS = 16
COMPRESSING_THREADS = 8  # More would only wait for the one thread that writes.
# Room for the TIFF's headers, a colour table, and what GDAL still holds in its buffers.
SPARE_BYTES = 1 << 19
# The type and the nodata value of a composite, by the scene's type. Any other becomes float32.
_SCENE_TYPES: dict[str, tuple[str, float]] = {
    "uint8": ("int16", -32768),
    "int8": ("int16", -32768),
    "int16": ("int16", -32768),
    "uint16": ("uint16", 65535),
}


class RasterWriter:
    """Takes windows of any shape, and hands GDAL whole tiles so that none is compressed twice."""

    def __init__(
        self, path: Path, grid: Grid, bands: list[str], dtype: str, nodata: float, threads: int = 1
    ) -> None:
        self._path, self._grid, self._dtype = path, grid, dtype
        self._threads = min(threads, COMPRESSING_THREADS)
        # Each of GDAL's threads holds a tile that is not written yet, and one more waits.
        waiting = (self._threads + 1) * TILE**2 * np.dtype(dtype).itemsize
        self._spare_bytes = SPARE_BYTES + (waiting if threads > 1 else 0)
        self._partial = PartialTiles(path, nodata)
        with self._writing(0):
            self._dataset = rasterio.open(
                path, "w", driver="GTiff", width=grid.width, height=grid.height, count=len(bands),
                dtype=dtype, nodata=nodata, crs=grid.crs, transform=grid.transform, tiled=True,
                blockxsize=TILE, blockysize=TILE, compress="deflate", zlevel=1, interleave="band",
                bigtiff="if_safer", num_threads=self._threads,
            )  # fmt: skip
        self._dataset.descriptions = bands
        # This says that rselm wrote the raster, and what it holds. A subclass may replace it.
        self._dataset.update_tags(**{OWN_TAG: "probability"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(*GDAL_ERRORS):  # Only a failed run gets here with the file still open.
            self._dataset.close()

    def write(self, window: Window, values: np.ndarray) -> None:
        """Write a window, as bands x rows x columns. No pixel may be written twice."""
        for tile in window.tiles((TILE, TILE)):
            tile = tile.overlap(self._grid.window)
            part = tile.overlap(window)
            if part == tile:
                self._store(tile, values[part.within(window)])
            elif self._partial.add(tile, part, values[part.within(window)]):
                self._store(tile, self._partial.take(tile))

    def add_tags(self, tags: Mapping[str, str]) -> None:
        self._dataset.update_tags(**tags)

    def finish(self) -> None:
        """Write the remaining tiles and the overviews, and close the file."""
        for tile in self._partial.unfinished:
            self._store(tile, self._partial.take(tile))
        factors = overview_factors(self._grid)
        with (
            self._writing(size_of(self._path)),
            gdal_settings(
                GDAL_TIFF_OVR_BLOCKSIZE=str(TILE),
                ZLEVEL_OVERVIEW="1",
                GDAL_NUM_THREADS=str(self._threads),
            ),
        ):
            # Averaging would invent classes between two codes.
            self._dataset.build_overviews(factors, Resampling.nearest)
            self._dataset.close()
            self._verify(self._path)

    def finish_for_the_cloud(self) -> Path:
        """Finish the file, and return the path of a copy that is a Cloud Optimized GeoTIFF."""
        self.finish()
        copy = self._path.with_name(f"{self._path.name}-cog")
        # Each of its blocks holds all the bands, so many bands need smaller blocks.
        block = TILE if self._dataset.count <= MANY_BANDS else TILE // 4
        with self._writing(2 * size_of(self._path)):
            rasterio.shutil.copy(
                self._path, copy, driver="COG", blocksize=block, compress="deflate", level=1,
                overviews="force_use_existing", bigtiff="if_safer", num_threads=self._threads,
            )  # fmt: skip
            self._verify(copy)
        return copy

    def _store(self, tile: Window, bands: Iterable[np.ndarray]) -> None:
        for index, pixels in enumerate(bands, 1):
            pixels = pixels.astype(self._dtype, copy=False)
            with self._writing(pixels.nbytes):
                self._dataset.write(pixels[None], [index], window=tile.ranges)

    def _verify(self, path: Path) -> None:
        """Look for every tile in the file. If a write fails on closing, GDAL only logs it."""
        size, overviews = size_of(path), len(overview_factors(self._grid))
        for level in ({}, *({"overview_level": level} for level in range(overviews))):
            with rasterio.open(path, **level) as written:
                for band in written.indexes:
                    for tile in Grid.of(written).window.tiles(written.block_shapes[0]):
                        start, length = stored_range(written, tile, band)
                        if not length or start + length > size:
                            self._fail("Part of the file did not reach the disk")

    @contextmanager
    def _writing(self, size: int) -> Iterator[None]:
        """Check that ``size`` more bytes fit before GDAL writes them.

        On a full disk, libtiff prints to standard error by itself, and GDAL can crash.
        """
        require_room(self._path, size + self._spare_bytes)
        try:
            yield
        except GDAL_ERRORS as error:
            self._fail(root_cause(error))

    def _fail(self, cause: str) -> NoReturn:
        require_room(self._path, SPARE_BYTES)  # Another program may have just filled the disk.
        raise OSError(errno.EIO, cause) from None


# It takes a path, a grid and the keyword ``threads``. It can be sent to a worker.
OpenWriter = Callable[..., RasterWriter]


class MapWriter(RasterWriter):
    """Takes positions in the legend, and stores class codes in the smallest type that fits."""

    def __init__(
        self,
        path: Path,
        grid: Grid,
        legend: Legend,
        threads: int,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        dtype, nodata = _encoding(legend.codes)
        super().__init__(path, grid, ["class"], dtype, nodata, threads)
        self._codes = np.full(int(legend.no_class) + 1, nodata, dtype)
        self._codes[: len(legend)] = legend.codes
        self._counts_from_one = list(legend.codes) == list(range(1, len(legend) + 1))
        self._dataset.update_tags(**{OWN_TAG: msgspec.json.encode(legend).decode()}, **tags or {})
        if dtype in ("uint8", "uint16"):
            colours: dict[int, Any] = {item.code: (*item.rgb, 255) for item in legend}
            self._dataset.write_colormap(1, colours | {nodata: (0, 0, 0, 0)})

    def write(self, window: Window, values: np.ndarray) -> None:
        if self._counts_from_one:  # This is the usual case. NO_CLASS wraps around to 0.
            codes = values + np.uint8(1)
        elif self._codes.nbytes == 256:  # bytes.translate is several times as fast as indexing.
            codes = np.frombuffer(values.tobytes().translate(self._codes.tobytes()), "uint8")
        else:
            codes = self._codes.take(values)
        super().write(window, codes.reshape(values.shape))


class ValueWriter(RasterWriter):
    """Writes a map of values. ``ramps`` has each band's name and its colour ramp's ends."""

    def __init__(
        self,
        path: Path,
        grid: Grid,
        ramps: Mapping[str, tuple[float, float]],
        without_skill: list[str],
        threads: int,
    ) -> None:
        super().__init__(path, grid, list(ramps), "float32", np.nan, threads)
        ends = msgspec.json.encode(list(ramps.values())).decode()
        self._dataset.update_tags(**{OWN_TAG: VALUES, RAMPS_TAG: ends})
        if without_skill:  # A map gets separated from its report, so the raster itself says so.
            self._dataset.update_tags(**{NO_SKILL_TAG: msgspec.json.encode(without_skill).decode()})


class SceneWriter(RasterWriter):
    """Stores a scene's values as they are, with each band's name, role, units and scale."""

    def __init__(
        self,
        path: Path,
        grid: Grid,
        bands: list[Band],
        dtype: np.dtype[Any],
        date: object,
        threads: int,
    ) -> None:
        super().__init__(path, grid, [band.label for band in bands], *scene_type(dtype), threads)
        self._dataset.update_tags(**{OWN_TAG: COMPOSITE} | ({"datetime": date} if date else {}))
        self._dataset.scales = [band.gain or 1 for band in bands]
        self._dataset.offsets = [band.offset for band in bands]
        self._dataset.units = [band.units or "" for band in bands]
        for index, band in enumerate(bands, 1):
            role = {"ROLE": band.role} if band.role else {}
            self._dataset.update_tags(index, NAME=band.name, ENCODED=band.is_encoded, **role)


def scene_type(dtype: np.dtype[Any]) -> tuple[str, float]:
    """The type and the nodata value with which a scene of this type is stored."""
    return _SCENE_TYPES.get(dtype.name, ("float32", np.nan))


def overview_factors(grid: Grid) -> list[int]:
    longest = max(grid.window.shape)
    return [2, *(2**level for level in range(2, 20) if longest >> level >= SMALLEST_OVERVIEW // 2)]


def _encoding(codes: list[int]) -> tuple[str, int]:
    """The map's data type and its nodata value, which is 0 unless a class has that code."""
    for dtype in ("uint8", "uint16", "int16", "int32"):
        span = np.iinfo(dtype)
        free = [value for value in (0, span.min or span.max) if value not in codes]
        if free and span.min <= min(codes) and max(codes) <= span.max:
            return dtype, free[0]
    raise AssertionError("class codes are checked when they are read")
