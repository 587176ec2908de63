"""Linear filters and edge-aware smoothing: compiled where numba works, and in NumPy otherwise.

As in box_filter.py, the results leave out the halo, and sums are added in a fixed order. A matrix
product would round differently from window to window, and leave seams in the map.
"""

from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np

from rselm.core.jit import compile_loop, compiled_or_numpy
from rselm.features.box_filter import trim


def correlate(layers: np.ndarray, kernels: np.ndarray) -> np.ndarray:
    """One float32 layer for each kernel. ``kernels`` is kernels x layers x size x size."""
    layers, kernels = (np.ascontiguousarray(array, "float32") for array in (layers, kernels))
    out = np.zeros((len(kernels), *trim(layers[0], kernels.shape[-1] // 2).shape), "float32")
    _run(_correlation_loop, _numpy_correlation, layers, kernels, out)
    return out


def edge_aware_mean(
    layers: np.ndarray, guide: np.ndarray, valid: np.ndarray, stride: int
) -> np.ndarray:
    """A weighted mean of 3 x 3 pixels that lie ``stride`` apart, which is also the halo.

    A valid pixel's weight is 1 / (1 + d²)², where d is its distance from the centre in the layers
    of ``guide``. So little crosses an edge. All values must be finite, even at invalid pixels.
    """
    arrays = (np.ascontiguousarray(array, "float32") for array in (layers, guide, valid))
    out = np.zeros(trim(layers, stride).shape, "float32")
    _run(_smoothing_loop, _numpy_smoothing, *arrays, stride, out)
    return out


def _run(loop: Callable[..., None], numpy: Callable[..., None], *arguments: object) -> None:
    compiled_or_numpy(lambda: _compiled(loop)(*arguments), lambda: numpy(*arguments))


_compiled = cache(compile_loop)


def _numpy_correlation(layers: np.ndarray, kernels: np.ndarray, out: np.ndarray) -> None:
    _, rows, width = out.shape
    for layer, down, across in np.ndindex(kernels.shape[1:]):
        shifted = layers[layer, down : down + rows, across : across + width]
        out += kernels[:, layer, down, across, None, None] * shifted


def _correlation_loop(layers: np.ndarray, kernels: np.ndarray, out: np.ndarray) -> None:
    size = kernels.shape[2]
    for row in range(out.shape[1]):
        for kernel in range(len(kernels)):
            total = out[kernel, row]
            for layer in range(len(layers)):
                for down in range(size):
                    values, taps = layers[layer, row + down], kernels[kernel, layer, down]
                    if size == 3:  # Three taps at a time is twice as fast.
                        a, b, c, second, third = taps[0], taps[1], taps[2], values[1:], values[2:]
                        for at in range(len(total)):
                            total[at] = total[at] + a * values[at] + b * second[at] + c * third[at]
                        continue
                    for across in range(size):
                        tap, shifted = taps[across], values[across:]
                        for at in range(len(total)):
                            total[at] += tap * shifted[at]


def _numpy_smoothing(
    layers: np.ndarray, guide: np.ndarray, valid: np.ndarray, stride: int, out: np.ndarray
) -> None:
    _, rows, width = out.shape
    total = np.full((rows, width), 1e-30, "float32")
    for down, across in product((0, stride, 2 * stride), repeat=2):
        there = np.s_[..., down : down + rows, across : across + width]
        spread = sum(np.square(guide[there] - trim(guide, stride)), np.float32(1))
        weights = valid[there] / (spread * spread)
        out += weights * layers[there]
        total += weights
    out /= total


def _smoothing_loop(
    layers: np.ndarray, guide: np.ndarray, valid: np.ndarray, stride: int, out: np.ndarray
) -> None:
    width = out.shape[2]
    weights, total = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(out.shape[1]):
        total[:] = 1e-30  # A pixel with no valid neighbour gets 0.
        for down in range(row, row + 3 * stride, stride):
            for across in range(0, 3 * stride, stride):
                weights[:] = 1
                for layer in range(len(guide)):
                    there, here = guide[layer, down, across:], guide[layer, row + stride, stride:]
                    for at in range(width):
                        gap = there[at] - here[at]
                        weights[at] += gap * gap
                flags = valid[down, across:]
                for at in range(width):
                    weights[at] = flags[at] / (weights[at] * weights[at])
                    total[at] += weights[at]
                for layer in range(len(layers)):
                    values, sums = layers[layer, down, across:], out[layer, row]
                    for at in range(width):
                        sums[at] += weights[at] * values[at]
        for layer in range(len(layers)):
            sums = out[layer, row]
            for at in range(width):
                sums[at] /= total[at]
