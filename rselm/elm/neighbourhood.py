"""Means over the square around each pixel, for context features and for smoothing scores.

Arrays arrive with a halo, and leave without it. Sums are added in one fixed order, so a pixel gets
the same bits in whichever window it falls, and there are no seams.
"""

from collections.abc import Iterable

import numpy as np

from rselm.elm.compiling import compiled


def trim(array: np.ndarray, margin: int) -> np.ndarray:
    return array[..., margin : array.shape[-2] - margin, margin : array.shape[-1] - margin]


def box_mean(layers: Iterable[np.ndarray], valid: np.ndarray, size: int, out: np.ndarray) -> None:
    """The mean of each layer over the valid pixels of each ``size`` x ``size`` square.

    ``out`` is float32, and covers the middle of the layers.
    """
    valid, counts = np.ascontiguousarray(valid), np.empty(out.shape[1:], "float32")
    _box_sum(valid.astype("float32"), valid, size, counts)
    np.maximum(counts, 1, out=counts)
    with np.errstate(over="ignore", invalid="ignore"):  # the kernel clips what overflows
        for layer, mean in zip(layers, out, strict=True):  # a layer at a time stays in cache
            _box_sum(np.ascontiguousarray(layer), valid, size, mean)
            mean /= counts


@compiled
def _box_sum(layer: np.ndarray, valid: np.ndarray, size: int, out: np.ndarray) -> None:
    spare = (len(layer) - len(out) - size + 1) // 2
    columns = np.empty(out.shape[1] + size - 1, np.float32)
    for row in range(len(out)):
        columns[:] = 0
        for source in range(spare + row, spare + row + size):
            values, flags = layer[source, spare:], valid[source, spare:]
            for at in range(len(columns)):
                value = values[at]  # read outside the condition, so that the loop vectorises
                columns[at] += value if flags[at] else np.float32(0)
        total = out[row]
        total[:] = 0
        for shift in range(size):
            shifted = columns[shift:]
            for at in range(len(total)):
                total[at] += shifted[at]


def context_views(context: int) -> int:
    """How many features a band gives: itself and, with context, two means and its texture."""
    return 1 if context == 1 else 4


def context_halo(context: int) -> int:
    return context - 1


def add_context(
    bands: np.ndarray, valid: np.ndarray, context: int
) -> tuple[np.ndarray, np.ndarray]:
    """The features and validity inside the halo.

    For a context of N they are all bands, their means over N x N, their means over the wider
    (2N - 1) x (2N - 1), and their textures in that wider square.
    """
    if context == 1:
        return bands, valid
    with np.errstate(over="ignore"):  # only invalid pixels are too large
        bands = bands.astype("float32", copy=False)
    halo, inner = context_halo(context), trim(valid, context_halo(context))
    features = np.empty((context_views(context), len(bands), *inner.shape), "float32")
    own, near, wide, texture = features
    own[:] = trim(bands, halo)
    box_mean(bands, valid, context, near)
    box_mean(bands, valid, 2 * halo + 1, wide)
    whole_cells = valid[:-1, :-1] & valid[1:, 1:] & valid[:-1, 1:] & valid[1:, :-1]
    box_mean(map(_roberts_cross, bands), whole_cells, 2 * halo, texture)
    return features.reshape(-1, *inner.shape), inner


def _roberts_cross(band: np.ndarray) -> np.ndarray:
    """The contrast in each 2 x 2 cell. Unlike a variance, it loses no digits to a band's offset."""
    falling, rising = band[:-1, :-1] - band[1:, 1:], band[:-1, 1:] - band[1:, :-1]
    return np.add(np.abs(falling, out=falling), np.abs(rising, out=rising), out=falling)
