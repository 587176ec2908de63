"""Means over the square around each pixel, for context features and for smoothing scores.

The inputs include a halo (a margin of neighbouring pixels), and the results do not. Sums are added
in a fixed order, so a pixel gets exactly the same value in any window, and the map has no seams.
"""

from collections.abc import Iterable

import numpy as np

from rselm.base.jit import compile_loop, compiled_or_numpy, unrolled


def trim(array: np.ndarray, margin: int) -> np.ndarray:
    """Remove ``margin`` pixels from each side."""
    return array[..., margin : array.shape[-2] - margin, margin : array.shape[-1] - margin]


def box_mean(layers: Iterable[np.ndarray], valid: np.ndarray, size: int, out: np.ndarray) -> None:
    """The mean of each layer over the valid pixels of each ``size`` x ``size`` square.

    ``out`` is float32, and covers the layers without their halo.
    """
    valid, counts = np.ascontiguousarray(valid), np.empty(out.shape[1:], "float32")
    _box_sum(valid.astype("float32"), valid, size, np.ones_like(counts), counts)
    np.maximum(counts, 1, out=counts)
    with np.errstate(over="ignore", invalid="ignore"):  # The predictor clips what overflows.
        for layer, mean in zip(layers, out, strict=True):  # A single layer fits the CPU's cache.
            _box_sum(np.ascontiguousarray(layer), valid, size, counts, mean)


def _box_sum(
    layer: np.ndarray, valid: np.ndarray, size: int, divisors: np.ndarray, out: np.ndarray
) -> None:
    """The sum over the valid pixels of each square, divided by that square's divisor."""
    compiled_or_numpy(
        lambda: compile_loop(_sum_loop)(layer, valid, unrolled(size), divisors, out),
        lambda: _numpy_sum(layer, valid, size, divisors, out),
    )


def _numpy_sum(
    layer: np.ndarray, valid: np.ndarray, size: int, divisors: np.ndarray, out: np.ndarray
) -> None:
    rows, width = out.shape
    values = trim(np.where(valid, layer, 0), (len(layer) - rows - size + 1) // 2)
    columns = sum((values[shift : shift + rows] for shift in range(1, size)), values[:rows])
    out[:] = sum(columns[:, shift : shift + width] for shift in range(size))
    out /= divisors


def _sum_loop(
    layer: np.ndarray,
    valid: np.ndarray,
    side: tuple[int, ...],
    divisors: np.ndarray,
    out: np.ndarray,
) -> None:
    size = len(side)
    margin = (len(layer) - len(out) - size + 1) // 2
    columns = np.empty(out.shape[1] + size - 1, np.float32)
    for row in range(len(out)):
        values, flags = layer[margin + row :], valid[margin + row :]
        for at in range(len(columns)):
            total, column = np.float32(0), np.uint64(margin + at)
            for shift in range(size):
                value = values[shift, column]  # Reading it unconditionally lets the loop vectorise.
                total += value if flags[shift, column] else np.float32(0)
            columns[at] = total
        for at in range(out.shape[1]):
            total = np.float32(0)
            for shift in range(size):
                total += columns[at + shift]
            out[row, at] = total / divisors[row, at]
