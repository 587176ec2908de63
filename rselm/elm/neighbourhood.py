"""Means over the square around each pixel, for context features and for smoothing scores.

Arrays arrive with a halo, and leave without it. Sums are added in one fixed order, so a pixel gets
the same bits in whichever window it falls, and there are no seams.
"""

from collections.abc import Iterable

import numpy as np


def trim(array: np.ndarray, margin: int) -> np.ndarray:
    return array[..., margin : array.shape[-2] - margin, margin : array.shape[-1] - margin]


def box_sum(array: np.ndarray, size: int) -> np.ndarray:
    height, width = array.shape[-2] - size + 1, array.shape[-1] - size + 1
    rows = array[..., :height, :] + array[..., 1 : 1 + height, :]
    for shift in range(2, size):
        rows += array[..., shift : shift + height, :]
    total = rows[..., :width] + rows[..., 1 : 1 + width]
    for shift in range(2, size):
        total += rows[..., shift : shift + width]
    return total


def box_mean(layers: Iterable[np.ndarray], valid: np.ndarray, size: int, out: np.ndarray) -> None:
    """The mean of each layer over the valid pixels of each ``size`` x ``size`` square."""
    is_whole = valid.all()
    counts = size * size if is_whole else np.maximum(box_sum(valid.astype("float32"), size), 1)
    with np.errstate(over="ignore", invalid="ignore"):  # the kernel clips what overflows
        for layer, mean in zip(layers, out, strict=True):  # a layer at a time stays in cache
            total = box_sum(layer if is_whole else np.where(valid, layer, 0), size)
            np.divide(total, counts, out=mean)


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
    box_mean(trim(bands, halo // 2), trim(valid, halo // 2), context, near)
    box_mean(bands, valid, 2 * halo + 1, wide)
    whole_cells = valid[:-1, :-1] & valid[1:, 1:] & valid[:-1, 1:] & valid[1:, :-1]
    box_mean(map(_roberts_cross, bands), whole_cells, 2 * halo, texture)
    return features.reshape(-1, *inner.shape), inner


def _roberts_cross(band: np.ndarray) -> np.ndarray:
    """The contrast in each 2 x 2 cell. Unlike a variance, it loses no digits to a band's offset."""
    falling, rising = band[:-1, :-1] - band[1:, 1:], band[:-1, 1:] - band[1:, :-1]
    return np.add(np.abs(falling, out=falling), np.abs(rising, out=rising), out=falling)
