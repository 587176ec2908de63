"""Means over the square around each pixel, for context features and for smoothing scores.

Arrays arrive with a halo, and leave without it. Sums are added in one fixed order, so a pixel gets
the same bits in whichever window it falls, and there are no seams.
"""

import numpy as np


def trim(array: np.ndarray, margin: int) -> np.ndarray:
    return array[..., margin : array.shape[-2] - margin, margin : array.shape[-1] - margin]


def box_sum(array: np.ndarray, size: int) -> np.ndarray:
    height, width = array.shape[-2] - size + 1, array.shape[-1] - size + 1
    rows = array[..., :height, :].copy()
    for shift in range(1, size):
        rows += array[..., shift : shift + height, :]
    total = rows[..., :width].copy()
    for shift in range(1, size):
        total += rows[..., shift : shift + width]
    return total


def box_mean(
    layers: np.ndarray, valid: np.ndarray, size: int, out: np.ndarray | None = None
) -> np.ndarray:
    """The mean of each layer over the valid pixels of each ``size`` x ``size`` square."""
    counts = np.maximum(box_sum(valid.astype("float32"), size), 1)
    means = np.empty((len(layers), *counts.shape), "float32") if out is None else out
    is_whole = valid.all()
    with np.errstate(over="ignore", invalid="ignore"):  # the kernel clips what overflows
        for layer, mean in zip(layers, means, strict=True):  # a layer at a time stays in cache
            np.divide(
                box_sum(layer if is_whole else np.where(valid, layer, 0), size), counts, out=mean
            )
    return means


def add_context(bands: np.ndarray, valid: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The features and validity inside the halo: the bands, then their means if ``size`` > 1."""
    with np.errstate(over="ignore"):  # only invalid pixels are too large
        bands = bands.astype("float32", copy=False)
    if size == 1:
        return bands, valid
    inner = trim(valid, size // 2)
    features = np.empty((2 * len(bands), *inner.shape), "float32")
    features[: len(bands)] = trim(bands, size // 2)
    box_mean(bands, valid, size, out=features[len(bands) :])
    return features, inner
