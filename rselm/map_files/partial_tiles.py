"""Collect the windows that cover part of a tile, until the tile can be written whole.

A scene stored in strips starts a whole row of tiles at once. With a band for each of many classes,
that row takes gigabytes. So the tiles that do not fit a memory budget wait in temporary files.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rselm.gis.grid import Window

MEMORY_BYTES = 128 << 20


class _TileInMemory:
    def __init__(self, tile: Window, bands: int, nodata: np.ndarray) -> None:
        self._tile, self._pixels = tile, np.full((bands, *tile.shape), nodata)
        self.memory_bytes = self._pixels.nbytes

    def add(self, part: Window, values: np.ndarray) -> None:
        self._pixels[part.within(self._tile)] = values

    def bands(self) -> Iterator[np.ndarray]:
        return iter(self._pixels)


class _TileInFile:
    """A tile that waits on disk. Parts are appended, since Windows fills gaps with zeros."""

    memory_bytes = 0

    def __init__(self, tile: Window, bands: int, nodata: np.ndarray, path: Path) -> None:
        self._tile, self._bands, self._nodata, self._path = tile, bands, nodata, path
        self._parts: list[tuple[Window, int]] = []  # Each with its offset in the file.

    def add(self, part: Window, values: np.ndarray) -> None:
        with self._path.open("ab") as file:
            self._parts.append((part, file.tell()))
            file.write(np.ascontiguousarray(values).data)

    def bands(self) -> Iterator[np.ndarray]:
        for band in range(self._bands):
            pixels = np.full(self._tile.shape, self._nodata)
            with self._path.open("rb") as file:
                for part, offset in self._parts:
                    size = part.size * pixels.itemsize
                    file.seek(offset + band * size)
                    values = np.frombuffer(file.read(size), pixels.dtype)
                    pixels[part.within(self._tile)] = values.reshape(part.shape)
            yield pixels
        self._path.unlink()


class PartialTiles:
    """The unfinished tiles of the raster at ``path``. Their temporary files lie beside it."""

    def __init__(self, path: Path, nodata: float) -> None:
        self._path, self._nodata, self._memory_bytes = path, nodata, 0
        self._tiles: dict[Window, _TileInMemory | _TileInFile] = {}
        self._missing_pixels: dict[Window, int] = {}

    @property
    def unfinished(self) -> list[Window]:
        return list(self._tiles)

    def add(self, tile: Window, part: Window, values: np.ndarray) -> bool:
        """Add the values (bands x rows x columns) of a part. Return whether the tile is full."""
        if tile not in self._tiles:
            bands, nodata = len(values), np.array(self._nodata, values.dtype)
            if self._memory_bytes + bands * tile.size * values.itemsize <= MEMORY_BYTES:
                self._tiles[tile] = _TileInMemory(tile, bands, nodata)
            else:
                path = self._path.with_suffix(f".{tile.top}-{tile.left}")
                self._tiles[tile] = _TileInFile(tile, bands, nodata, path)
            self._memory_bytes += self._tiles[tile].memory_bytes
            self._missing_pixels[tile] = tile.size
        self._tiles[tile].add(part, values)
        self._missing_pixels[tile] -= part.size
        return not self._missing_pixels[tile]

    def take(self, tile: Window) -> Iterator[np.ndarray]:
        """Remove a tile, and return its bands one by one. Pixels never added are nodata."""
        taken = self._tiles.pop(tile)
        del self._missing_pixels[tile]
        self._memory_bytes -= taken.memory_bytes
        return taken.bands()
