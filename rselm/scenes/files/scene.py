"""A scene of raster files that cover the same ground."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.raster_file import FileBand
from rselm.gis.reading import Rasters
from rselm.scenes.files.fill import SharedFill, within_range
from rselm.scenes.files.grids import resampling
from rselm.scenes.files.quality import CloudMask, CloudPolygons, QualityBand
from rselm.scenes.scene import NODATA, OTHER_FILL, VALID, Block, Scene, is_missing

CACHE_BYTES = 96 << 20  # This holds two rows of the 20 m tiles of Sentinel-2.
# Strips and small tiles are quick to decode again.
SMALLEST_SIDE = 128


@dataclass(frozen=True, kw_only=True)
class FileScene(Scene):
    file_bands: tuple[FileBand, ...]
    quality: tuple[QualityBand, ...]
    keep_clouds: bool  # It applies to ``quality``, and not to ``cloud_masks``.
    cloud_masks: tuple[CloudMask | CloudPolygons, ...]
    band_fill: tuple[tuple[float, ...], ...]  # Each band's undeclared fill.
    shared_fill: tuple[SharedFill, ...]

    def read(self, window: Window, rasters: Rasters) -> Block:
        status = self._read_quality(window, rasters)
        if status.all():  # No pixel is valid, so the bands need not be decoded.
            return self.blank(window)._replace(status=status)
        values = np.empty((len(self.bands), *window.shape), self.dtype)
        missing, start = np.zeros(window.shape, bool), 0
        for (path, dtype), group in groupby(self.file_bands, lambda band: (band.path, band.dtype)):
            bands = list(group)
            target, start = values[start : start + len(bands)], start + len(bands)
            indexes = [band.index for band in bands]
            source = resampling(self.grid, window, bands[0].grid)
            if source.nearest:
                coarse = _read_coarse(bands[0], indexes, dtype, source.window, rasters)
                target[:] = stored = source.pick(coarse)
            elif dtype == self.dtype:
                stored = rasters.read(path, indexes, window, out=target)
            else:
                target[:] = stored = rasters.read(path, indexes, window)
            if source.uncovered is not None:
                missing |= source.uncovered
            usual = self.band_fill[start - len(bands) : start]
            for band, layer, fill in zip(bands, stored, usual, strict=True):
                for value in within_range(layer, fill):
                    np.maximum(status, (layer == value) * np.uint8(OTHER_FILL), out=status)
                if (gaps := is_missing(layer, band.nodata)) is not False:
                    missing |= gaps
        return self._finished(
            Block(values, np.maximum(status, missing * np.uint8(NODATA), out=status))
        )

    def preview(self, window: Window, shape: tuple[int, int], rasters: Rasters) -> Block | None:
        layers: list[np.ndarray] = []
        if any(band.grid != self.grid for band in self.file_bands):
            return None
        for path, bands in groupby(self.file_bands, lambda band: band.path):
            if (
                read := rasters.read_reduced(path, [it.index for it in bands], window, shape)
            ) is None:
                return None
            layers += list(read)
        missing = np.zeros(shape, bool)
        for band, layer, fill in zip(self.file_bands, layers, self.band_fill, strict=True):
            missing |= is_missing(layer, (*band.nodata, *fill))
        return self._finished(Block(np.array(layers, self.dtype), missing * np.uint8(NODATA)))

    def _finished(self, block: Block) -> Block:
        for shared in self.shared_fill:
            shared.mark(block)
        for band, layer in zip(self.file_bands, block.values, strict=True):
            if band.decode:
                with np.errstate(all="ignore"):  # Invalid pixels can hold anything.
                    layer[:] = band.decode(layer)
        return block

    def with_fewest_bands(self) -> Scene:
        if len({band.path for band in self.file_bands}) == 1:
            return self  # The bands of one file are usually decoded together.
        fill = (replace(item, positions=(0,)) for item in self.shared_fill if 0 in item.positions)
        first = {"bands": self.bands[:1], "file_bands": self.file_bands[:1]}
        return replace(self, **first, shared_fill=tuple(fill))  # type: ignore[arg-type]

    def _read_quality(self, window: Window, rasters: Rasters) -> np.ndarray:
        status = np.full(window.shape, VALID, "uint8")
        for band in self.quality:
            source = resampling(self.grid, window, band.grid)
            if source.nearest and band.index:
                [flags] = _read_coarse(band, [band.index], "uint16", source.window, rasters)
            else:
                flags = band.read(source.window, rasters)
            np.maximum(status, source.pick(band.rule.statuses(flags, self.keep_clouds)), out=status)
            if source.uncovered is not None:
                status[source.uncovered] = NODATA
        for mask in self.cloud_masks:
            np.maximum(status, mask.statuses(self.grid, window, rasters), out=status)
        return status


def _read_coarse(
    band: FileBand | QualityBand, indexes: list[int], dtype: str, window: Window, rasters: Rasters
) -> np.ndarray:
    """Read the bands ``indexes`` of ``band``'s file through the cache, which ``dtype`` sizes.

    The file is coarser than the scene, whose windows follow the tiles of its finest file. In a
    Sentinel-2 product, one tile of a 20 m band lies under up to nine windows, and is decoded once.
    """
    size = math.prod(band.block) * len(indexes) * np.dtype(dtype).itemsize
    if min(band.block) < SMALLEST_SIDE or 16 * size > CACHE_BYTES:
        return rasters.read(band.path, indexes, window)
    cache, parts = rasters.tiles, {}
    cache.capacity = max(cache.capacity, CACHE_BYTES)
    for tile in (block.overlap(band.grid.window) for block in window.tiles(band.block)):
        read, part = partial(rasters.read, band.path, indexes, tile), tile.overlap(window)
        decoded = cache.take((band.path, *indexes, tile), read, size, tile.size, part.size)
        parts[part] = decoded[part.within(tile)]
    values = np.empty((len(indexes), *window.shape), decoded.dtype)
    for part, piece in parts.items():
        values[part.within(window)] = piece
    return values
