"""Decode the tiles or strips of a deflated GeoTIFF on this machine, and check their checksums.

GDAL stops decoding as soon as it has enough bytes, so it takes many a damaged tile for a good one.
It is also slower to undo the predictor and to separate the bands.
"""

import math
import os
import re
import tarfile
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import deflate
import numpy as np

from rselm.base.jit import compiled_or_numpy
from rselm.gis.grid import Window
from rselm.gis.tile_caches import SharedTiles, stored_range

LARGEST_BLOCK = 64 << 20
SMALL_FILE = 8 << 20  # A run reads a scene several times, so all blocks of such a file are kept.
# Compiling the loop that undoes the predictor pays only in a process that has decoded this many
# values. With more bands than the second number, NumPy is as quick.
COMPILED_FROM, COMPILED_BANDS = 1 << 23, 32
_decoded_values = 0
_HORIZONTAL, _FLOATING_POINT = "2", "3"  # TIFF's predictors.


class DamagedBlock(Exception):
    """The message says which part of the file is damaged."""


class _LeftToGdal(Exception):
    """The block is absent from a sparse file, or is not laid out as its header says."""


class DeflatedTiff:
    def __init__(self, dataset: Any, file: Path, start: int, cache: SharedTiles) -> None:
        structure = dataset.tags(ns="IMAGE_STRUCTURE")
        self._dataset, self._file, self._start, self._cache = dataset, file, start, cache
        self._shape, self._predictor = dataset.block_shapes[0], structure.get("PREDICTOR")
        self._dtype, self._whole = np.dtype(dataset.dtypes[0]), Window(0, 0, *dataset.shape)
        self._bands = dataset.count if structure.get("INTERLEAVE") == "PIXEL" else 1  # In a block.
        self._row_bytes = self._shape[1] * self._bands * self._dtype.itemsize
        self._is_small = self._whole.size * dataset.count * self._dtype.itemsize <= SMALL_FILE

    @classmethod
    def of(cls, dataset: Any, path: str, cache: SharedTiles) -> "DeflatedTiff | None":
        """The decoder for a file, or for a member of a plain .tar. Other rasters have none."""
        structure = dataset.tags(ns="IMAGE_STRUCTURE") if dataset.driver == "GTiff" else {}
        if structure.get("COMPRESSION") != "DEFLATE" or "SOURCE_COLOR_SPACE" in structure:
            return None
        with suppress(OSError, KeyError, tarfile.TarError):
            file, start = _place_of(path)
            with file.open("rb") as stream:
                stream.seek(start)
                is_little_endian = stream.read(2) == b"II"
            if is_little_endian and "NBITS" not in dataset.tags(1, ns="IMAGE_STRUCTURE"):
                tiff = cls(dataset, file, start, cache)
                return tiff if tiff._row_bytes * tiff._shape[0] <= LARGEST_BLOCK else None
        return None

    def read(self, indexes: list[int], window: Window, out: np.ndarray) -> np.ndarray:
        with suppress(_LeftToGdal), self._file.open("rb", buffering=0) as stream:
            if window.overlap(self._whole) != window:
                raise _LeftToGdal
            for tile in window.tiles(self._shape):
                part = tile.overlap(window)
                targets, source = out[part.within(window)], part.within(tile)
                if self._bands > 1:
                    block = self._block(stream, tile, 1, part.size * len(indexes))[source]
                    for target, index in zip(targets, indexes, strict=True):
                        target[:] = block[index - 1]
                else:
                    for target, index in zip(targets, indexes, strict=True):
                        target[:] = self._block(stream, tile, index, part.size)[source][0]
            return out
        return self._dataset.read(indexes, window=window.ranges, out=out)

    def _block(self, stream: BinaryIO, tile: Window, index: int, used: int) -> np.ndarray:
        """A block as bands x rows x columns. It is kept until all its values have been used."""
        key, size = (self._dataset.name, tile, index), self._row_bytes * self._shape[0]
        values = math.inf if self._is_small else tile.overlap(self._whole).size * self._bands
        return self._cache.take(
            key, partial(self._decoded, stream, tile, index), size, values, used
        )

    def _decoded(self, stream: BinaryIO, tile: Window, index: int) -> np.ndarray:
        start, length = stored_range(self._dataset, tile, index)
        if not length or length > 2 * LARGEST_BLOCK:
            raise _LeftToGdal
        stream.seek(self._start + start)
        stored, size = stream.read(length), self._row_bytes * self._shape[0]
        try:
            content = deflate.zlib_decompress(stored, size)
        except deflate.DeflateError:
            if _is_only_longer(stored, size):
                raise _LeftToGdal from None
            raise DamagedBlock(
                f"its pixels from row {tile.top:,} and column {tile.left:,} fail their checksum"
            ) from None
        rows, rest = divmod(len(content), self._row_bytes)  # The last strip can be shorter.
        if rest or rows < tile.overlap(self._whole).shape[0]:
            raise _LeftToGdal
        return self._pixels(content, rows).transpose(2, 0, 1)

    def _pixels(self, content: bytearray, rows: int) -> np.ndarray:
        """The values as rows x columns x bands, with the predictor undone."""
        shape, size = (rows, -1, self._bands), self._dtype.itemsize
        if self._predictor == _HORIZONTAL:
            _add_up(np.frombuffer(content, f"u{size}").reshape(shape))
        elif self._predictor == _FLOATING_POINT:
            # A row holds the highest byte of all its values, and then each next byte.
            _add_up(planes := np.frombuffer(content, "u1").reshape(shape))
            values = np.stack([*planes.reshape(rows, size, -1).swapaxes(0, 1)[::-1]], axis=-1)
            return values.view(self._dtype).reshape(shape)
        return np.frombuffer(content, self._dtype).reshape(shape)


def _place_of(path: str) -> tuple[Path, int]:
    """The file that holds a raster's bytes, and where they start."""
    if not (member := re.fullmatch(r"/vsitar/(.+\.tar)/(.+)", path, re.IGNORECASE)):
        return Path(path), 0
    with tarfile.open(member[1], "r:") as archive:
        starts = {os.path.normpath(item.name): item.offset_data for item in archive}
    return Path(member[1]), starts[os.path.normpath(member[2])]


def _is_only_longer(stored: bytes, size: int) -> bool:
    """Whether a stream that does not fit its block is sound. GDAL shows a tall strip as rows."""
    stream, most = zlib.decompressobj(), 4 * size + (1 << 20)
    try:
        return len(stream.decompress(stored, most)) == most or stream.eof
    except zlib.error:
        return False


def _add_up(differences: np.ndarray) -> None:
    """Replace each value of rows x columns x bands by its sum with those to its left."""
    global _decoded_values

    def compiled() -> None:
        # This needs llvmlite. Imported here, a failure falls back to NumPy.
        from rselm.gis.running_sum_loop import add_up

        add_up(differences)

    def numpy() -> None:
        np.cumsum(differences, axis=1, out=differences)

    _decoded_values += differences.size
    if _decoded_values > COMPILED_FROM and differences.shape[2] <= COMPILED_BANDS:
        compiled_or_numpy(compiled, numpy)
    else:
        numpy()
