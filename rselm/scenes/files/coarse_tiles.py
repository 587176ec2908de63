"""Read a file that is coarser than its scene, so that each of its tiles is decoded only once.

The scene's windows follow the tiles of its finest file. In a Sentinel-2 product, one tile of a 20 m
band lies under up to nine of them.
"""

import math
from functools import partial

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.raster_file import FileBand
from rselm.gis.reading import Rasters
from rselm.scenes.files.quality import QualityBand

CACHE_BYTES = 96 << 20  # This holds two rows of the 20 m tiles of Sentinel-2.
# Strips and small tiles are quick to decode again.
SMALLEST_SIDE = 128


def read_coarse(
    band: FileBand | QualityBand, indexes: list[int], dtype: str, window: Window, rasters: Rasters
) -> np.ndarray:
    """Read the bands ``indexes`` of ``band``'s file through the cache, which ``dtype`` sizes."""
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
