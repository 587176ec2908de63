"""Means over the square around each pixel, for context features and for smoothing scores.

Arrays arrive with a halo, and leave without it. Sums are added in one fixed order, so a pixel gets
the same bits in whichever window it falls, and there are no seams.
"""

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


def box_mean(layers: np.ndarray, valid: np.ndarray, size: int, out: np.ndarray) -> None:
    """The mean of each layer over the valid pixels of each ``size`` x ``size`` square."""
    is_whole = valid.all()
    counts = size * size if is_whole else np.maximum(box_sum(valid.astype("float32"), size), 1)
    with np.errstate(over="ignore", invalid="ignore"):  # the kernel clips what overflows
        for layer, mean in zip(layers, out, strict=True):  # a layer at a time stays in cache
            total = box_sum(layer if is_whole else np.where(valid, layer, 0), size)
            np.divide(total, counts, out=mean)


def context_sizes(context: int) -> tuple[int, ...]:
    """The squares over which the bands are averaged into features; 1 is the pixel itself."""
    return (1,) if context == 1 else (1, context, 2 * context - 1)


def context_halo(context: int) -> int:
    return max(context_sizes(context)) // 2


def add_context(
    bands: np.ndarray, valid: np.ndarray, context: int
) -> tuple[np.ndarray, np.ndarray]:
    """The features and validity inside the halo: all bands at each of ``context_sizes``."""
    if context == 1:
        return bands, valid
    with np.errstate(over="ignore"):  # only invalid pixels are too large
        bands = bands.astype("float32", copy=False)
    halo, sizes = context_halo(context), context_sizes(context)
    inner = trim(valid, halo)
    features = np.empty((len(sizes), len(bands), *inner.shape), "float32")
    features[0] = trim(bands, halo)
    for size, means in zip(sizes[1:], features[1:], strict=True):
        spare = halo - size // 2
        box_mean(trim(bands, spare), trim(valid, spare), size, means)
    return features.reshape(-1, *inner.shape), inner
