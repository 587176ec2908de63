"""Keep decoded tiles, so that none is decoded more often than it must be.

A Landsat scene lies tilted in its file, so a quarter of the tiles hold nothing but fill.
"""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from rasterio.enums import Interleaving

from rselm.gis.grid import Window

Tile = TypeVar("Tile")
# It reads some bands of a window into an array, and returns that.
Read = Callable[[list[int], Window, np.ndarray], np.ndarray]
# A tile of one value compresses to about a thousandth. Those larger than this share are not tested.
LARGEST_SHARE = 0.02
MOST_KINDS = 16


@dataclass
class _Entry:
    uses_left: float
    size: int
    tile: Any = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class SharedTiles:
    """A cache for all threads. If two ask for one tile, one decodes it and the other waits."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity  # In bytes. Past it, the tiles that were idle longest are dropped.
        self._entries: dict[Hashable, _Entry] = {}
        self._size, self._lock = 0, threading.Lock()

    def take(
        self, key: Hashable, read: Callable[[], Tile], size: int, uses: float, used: int = 1
    ) -> Tile:
        """Return a tile of ``size`` bytes. It is dropped once ``used`` adds up to ``uses``."""
        with self._lock:
            entry = self._drop(key) if key in self._entries else _Entry(uses, size)
            entry.uses_left -= used
            if entry.uses_left > 0:
                while self._entries and self._size + size > self.capacity:
                    self._drop(next(iter(self._entries)))
                self._entries[key] = entry
                self._size += entry.size
        with entry.lock:
            if entry.tile is None:
                entry.tile = read()
            return entry.tile

    def _drop(self, key: Hashable) -> _Entry:
        entry = self._entries.pop(key)
        self._size -= entry.size
        return entry


class UniformTiles:
    """Reads an open GeoTIFF that has all its bands in each tile."""

    def __init__(self, dataset: Any, decode: Read) -> None:
        self._dataset, self._decode, self._shape = dataset, decode, dataset.block_shapes[0]
        self._values: dict[tuple[bytes, tuple[int, ...]], np.ndarray] = {}

    @classmethod
    def around(cls, dataset: Any, decode: Read) -> Read:
        """A function like ``decode``, which decodes each kind of uniform tile only once."""
        is_in_each_tile = dataset.count == 1 or dataset.interleaving == Interleaving.pixel
        return cls(dataset, decode).read if is_in_each_tile else decode

    def read(self, indexes: list[int], window: Window, out: np.ndarray) -> np.ndarray:
        stored = self._stored_if_small(window, out)
        if (key := (stored, tuple(indexes))) in self._values:
            out[:] = self._values[key]
            return out
        self._decode(indexes, window, out)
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
