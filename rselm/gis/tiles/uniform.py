"""Decode a tile of fill once, and recognise its copies by their stored bytes.

A Landsat scene lies tilted in its file, so a quarter of the tiles hold nothing but fill.
"""

from pathlib import Path
from typing import Any

import numpy as np
from rasterio.enums import Interleaving

from rselm.gis.grid import Window

# A tile of one value compresses to about a thousandth. Those larger than this share are not tested.
LARGEST_SHARE = 0.02
MOST_KINDS = 16


class UniformTiles:
    """Reads an open GeoTIFF that has all its bands in each tile."""

    def __init__(self, dataset: Any) -> None:
        self._dataset, self._shape = dataset, dataset.block_shapes[0]
        self._values: dict[tuple[bytes, tuple[int, ...]], np.ndarray] = {}

    @classmethod
    def of(cls, dataset: Any) -> "UniformTiles | None":
        is_in_each_tile = dataset.count == 1 or dataset.interleaving == Interleaving.pixel
        return cls(dataset) if dataset.driver == "GTiff" and is_in_each_tile else None

    def read(self, indexes: list[int], window: Window, out: np.ndarray) -> np.ndarray:
        stored = self._stored_if_small(window, out)
        if (key := (stored, tuple(indexes))) in self._values:
            out[:] = self._values[key]
            return out
        self._dataset.read(indexes, window=window.ranges, out=out)
        is_new = stored and window.shape == self._shape and len(self._values) < MOST_KINDS
        if is_new and (out == out[:, :1, :1]).all():
            self._values[key] = out[:, :1, :1].copy()
        return out

    def _stored_if_small(self, window: Window, out: np.ndarray) -> bytes:
        """The compressed bytes of the window's tile, or b"" if it is large or not the only one."""
        tile = next(window.tiles(self._shape))
        if tile.overlap(window) != window:
            return b""
        start, size = stored_range(self._dataset, tile, 1)
        if size > LARGEST_SHARE * tile.size * len(out) * out.itemsize:
            return b""
        try:
            with Path(self._dataset.name).open("rb") as file:
                file.seek(start)
                return file.read(size)
        except OSError:  # It is in an archive, where only GDAL can read it.
            return b""


def stored_range(dataset: Any, tile: Window, band: int) -> list[int]:
    """The offset and size in bytes of a GeoTIFF's tile. Both are 0 if it was never written."""
    name = f"{tile.left // tile.shape[1]}_{tile.top // tile.shape[0]}"
    keys = f"BLOCK_OFFSET_{name}", f"BLOCK_SIZE_{name}"
    return [int(dataset.get_tag_item(key, "TIFF", band) or 0) for key in keys]
