"""The pixels of many polygons, as runs along the rows of a window.

GDAL burns polygons into one image, a Python call for each. Runs are found for all at once, and each
polygon keeps all its pixels where it overlaps another.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import shapely

from rselm.base.jit import compile_loop, compiled_or_numpy
from rselm.gis.grid import Window

_PAINTED_AT_ONCE = 1 << 22  # In pixels. It bounds the memory where many polygons overlap.


class Runs(NamedTuple):
    """Stretches of pixels, sorted by their owner. Pixels are counted row by row in a window."""

    owners: np.ndarray
    starts: np.ndarray
    ends: np.ndarray  # Each is one past the last pixel.

    def take(self, rows: np.ndarray) -> "Runs":
        return Runs(*(column[rows] for column in self))

    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel of each run, and its owner."""
        lengths = self.ends - self.starts
        return ranges(self.starts, lengths), np.repeat(self.owners, lengths)

    def among(self, pixels: np.ndarray) -> "Runs":
        """The runs as stretches of these sorted pixels."""
        return Runs(self.owners, *np.searchsorted(pixels, [self.starts, self.ends]))

    def sums(self, layers: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The owners, and for each (columns) the sum of each layer and the count of its pixels.

        Only ``valid`` pixels count. The arrays have the window's pixels on their last axis.
        """
        is_first = np.diff(self.owners, prepend=-1) != 0
        runs, count = self._replace(owners=np.cumsum(is_first) - 1), int(is_first.sum())

        def compiled() -> np.ndarray:
            sums = np.zeros((len(layers) + 1, count))
            compile_loop(_add_runs)(*runs, layers, valid, sums)
            return sums

        def numpy() -> np.ndarray:
            pixels, owners = runs.pixels()
            pixels, owners = pixels[valid[pixels]], owners[valid[pixels]]
            return np.array([np.bincount(owners, row[pixels], count) for row in (*layers, valid)])

        return self.owners[is_first], compiled_or_numpy(compiled, numpy)

    def painted(self, shape: tuple[int, int], sizes: np.ndarray) -> np.ndarray:
        """The owner of each pixel, or -1. Where several have it, the smallest by ``sizes`` wins."""
        image = np.full(shape[0] * shape[1], -1)
        runs = self.take(np.argsort(-sizes[self.owners], kind="stable"))
        batches = np.cumsum(runs.ends - runs.starts) // _PAINTED_AT_ONCE
        for rows in np.split(np.arange(len(batches)), np.flatnonzero(np.diff(batches)) + 1):
            pixels, owners = runs.take(rows).pixels()
            image[pixels] = owners
        return image.reshape(shape)


class Outlines(NamedTuple):
    """Polygons in pixel coordinates. A polygon has the pixels whose centres it holds."""

    # These three have a row for each polygon.
    owners: np.ndarray
    bounds: np.ndarray
    ends: np.ndarray  # How many points it and those before it have.
    points: np.ndarray
    starts_edge: np.ndarray  # It is False for the last point of a ring.

    @classmethod
    def of(cls, polygons: np.ndarray, owners: np.ndarray) -> "Outlines":
        _, points, (rings, parts) = shapely.to_ragged_array(shapely.orient_polygons(polygons))
        starts_edge = np.ones(len(points), bool)
        starts_edge[rings[1:] - 1] = False
        return cls(
            owners, shapely.bounds(polygons), rings[parts[1:]].astype("int64"), points, starts_edge
        )

    @classmethod
    def joined(cls, parts: Sequence["Outlines"]) -> "Outlines":
        shifts = accumulate((len(part.points) for part in parts), initial=0)
        moved = (part._replace(ends=part.ends + n) for part, n in zip(parts, shifts, strict=False))
        return cls(*map(np.concatenate, zip(*moved, strict=True)))

    def near(self, window: Window) -> np.ndarray:
        """The polygons whose bounds meet the window."""
        left, top, right, bottom = self.bounds.T
        near = np.flatnonzero((top <= window.bottom) & (bottom >= window.top))
        return near[(left[near] <= window.right) & (right[near] >= window.left)]

    def runs(self, window: Window, polygons: np.ndarray | None = None) -> tuple[Runs, Runs]:
        """Each owner's pixels, and those of them whose four neighbours are its own too."""
        outer = window.grown(1)
        # An owner, a row and a column are packed into one number, with spare rows to move into.
        height, stride = outer.shape[0] + 2, outer.shape[1] + 1
        owners, rows, columns, enters = self._crossings(
            outer, self.near(outer) if polygons is None else polygons
        )
        keys = (owners * height + rows + 1) * stride + columns
        starts, ends = _covered(keys[enters], keys[~enters], 1)
        is_wide = ends - starts > 2
        inner = _covered(
            np.concatenate([starts[is_wide] + 1, starts - stride, starts + stride]),
            np.concatenate([ends[is_wide] - 1, ends - stride, ends + stride]),
            3,
        )

        def unpacked(starts: np.ndarray, ends: np.ndarray) -> Runs:
            lines, first = np.divmod(starts, stride)
            (owners, rows), (down, across) = np.divmod(lines, height), window.shape
            first, last = ((at - 1).clip(0, across) for at in (first, first + ends - starts))
            kept = np.flatnonzero((rows >= 2) & (rows < down + 2) & (first < last))
            line = (rows[kept] - 2) * across
            return Runs(owners[kept], line + first[kept], line + last[kept])

        return unpacked(starts, ends), unpacked(*inner)

    def _crossings(self, window: Window, polygons: np.ndarray) -> tuple[np.ndarray, ...]:
        """Where edges cross the middle of a row: the owner, row and column, and if it enters."""
        starts = self.ends[polygons - 1] * (polygons > 0)
        counts = self.ends[polygons] - starts
        first, owners = (
            ranges(starts, counts),
            np.repeat(self.owners[polygons], counts),
        )
        first, owners = first[self.starts_edge[first]], owners[self.starts_edge[first]]
        enters = self.points[first, 1] > self.points[first + 1, 1]
        # Each edge is taken from its upper end, so that two neighbours get the very same crossings.
        (x, y), (far_x, far_y) = self.points[first + enters].T, self.points[first + ~enters].T
        top, bottom = (
            np.ceil(at - 0.5).clip(window.top, window.bottom).astype("int64") for at in (y, far_y)
        )
        edges, rows = np.repeat(np.arange(len(top)), bottom - top), ranges(top, bottom - top)
        across = x[edges] + (rows + 0.5 - y[edges]) * (far_x - x)[edges] / (far_y - y)[edges]
        columns = np.ceil(across - 0.5).clip(window.left, window.right).astype("int64")
        return owners[edges], rows - window.top, columns - window.left, enters[edges]


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The numbers of several ranges, one after another."""
    return np.repeat(starts + lengths - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def _add_runs(
    owners: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    layers: np.ndarray,
    valid: np.ndarray,
    sums: np.ndarray,
) -> None:
    for at in range(len(sums)):
        for run in range(len(owners)):
            is_valid, total = valid[starts[run] : ends[run]], 0.0
            values = layers[min(at, len(layers) - 1), starts[run] : ends[run]]
            for pixel in range(len(is_valid)):
                if is_valid[pixel]:
                    total += values[pixel] if at < len(layers) else 1.0
            sums[at, owners[run]] += total


def _covered(opens: np.ndarray, closes: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of the stretches that at least ``depth`` of some intervals cover."""
    events = np.sort(np.concatenate([opens * 2, closes * 2 + 1]))
    is_covered = np.cumsum(1 - 2 * (events & 1)) >= depth
    starts, ends = (events[np.diff(is_covered, prepend=False)] >> 1).reshape(-1, 2).T
    return starts[starts < ends], ends[starts < ends]
