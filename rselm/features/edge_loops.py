"""The compiled loops of edges.py. They need no numba, and compile in a few hundredths of a second.

Each loop treats an image as one long row. In a pass, a pixel at the end of a row therefore takes
neighbours from the next row, but such pixels lie in the halo, which is cut off.

The loops work in place, since fresh memory would take as long as the arithmetic. A pass writes each
mean over the pixel's upper left neighbour, which no later pixel needs, so the image moves that way.
"""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from itertools import product
from typing import Any

import numpy as np

from rselm.base.simd import COMPILING, REGISTER_BYTES, Index, VectorFunction, readable_type

# The rows and columns of a pixel's neighbours, in strides from the upper left one.
_NEIGHBOURS = [step for step in product(range(3), repeat=2) if step != (1, 1)]
# A pass over up to this many layers is compiled for their number, which makes it a third faster.
_MOST_UNROLLED = 8


def guide(
    bands: np.ndarray,
    valid: np.ndarray,
    centre: np.ndarray,
    gain: np.ndarray,
    axes: np.ndarray,
    farthest: float,
    invalid: float,
) -> np.ndarray:
    stored = readable_type(bands.dtype)
    bands, flags = np.ascontiguousarray(bands, stored), np.ascontiguousarray(valid, bool)
    out = np.empty((len(axes), *valid.shape), "float32")
    arrays = bands, flags, centre, gain, axes, np.array([farthest, invalid], "float32"), out
    _call(_guide_loop, (stored, len(axes)), arrays, flags.size, len(bands))
    return out


def softmax(
    scores: np.ndarray, sharpness: float, least_exponent: float, total: float
) -> np.ndarray:
    scores = np.ascontiguousarray(scores, "float32")
    constants = np.array([sharpness, least_exponent, total], "float32")
    _call(_softmax_loop, (), (scores, constants), scores[0].size, len(scores))
    return scores


def roughness(layers: np.ndarray, valid: np.ndarray) -> np.ndarray:
    layers, flags = np.ascontiguousarray(layers, "float32"), np.ascontiguousarray(valid, bool)
    out, width = np.empty_like(layers), valid.shape[1]
    out[:, 0] = out[:, -1] = 0
    pixels = max(valid.size - 2 * width, 0)
    _call(_roughness_loop, (), (layers, flags, out), valid.size, len(layers), pixels, width)
    return out


def passes(
    layers: np.ndarray, guide: np.ndarray, strides: Sequence[int], contrast: float, invalid: float
) -> np.ndarray:
    layers, guide = (np.ascontiguousarray(part, "float32") for part in (layers, guide))
    (count, rows, width), moved = layers.shape, 0
    arrays = layers, guide, np.array([contrast, invalid / 1e3], "float32")
    variant = count if count <= _MOST_UNROLLED else None, len(guide), bool(contrast)
    for number, stride in enumerate(strides, 1):
        pixels = rows * width - 2 * (moved + stride) * (width + 1)
        steps = moved * (width + 1), stride * width, stride
        takes_root = bool(contrast) and number == len(strides)
        _call(_pass_loop, variant, arrays, rows * width, count, pixels, *steps, takes_root)
        moved += stride
    return layers[:, : rows - 2 * moved, : width - 2 * moved]


def _call(
    build: Callable[..., Any], variant: tuple[Any, ...], arrays: Sequence[np.ndarray], *numbers: int
) -> None:
    with COMPILING:
        loop = build(*variant)
    loop(*(array.ctypes.data for array in arrays), *numbers)


def _function(arrays: dict[str, str], numbers: tuple[str, ...]) -> VectorFunction:
    return VectorFunction("float32", arrays, numbers, REGISTER_BYTES)


@cache
def _guide_loop(stored: str, layers: int) -> Callable[..., None]:
    tables = dict.fromkeys(("centre", "gain", "axes", "constants", "out"), "float32")
    code = _function({"bands": stored, "valid": "uint8"} | tables, ("size", "count"))
    size, count = code.numbers

    def project(pixel: Index) -> None:
        farthest, invalid = (code.repeated("constants", at) for at in range(2))
        with code.loop(0, count, sums := [code.constant(0)] * layers) as band:
            value = code.load("bands", band * size + pixel)
            value = code.ir.fsub(value, code.repeated("centre", band))
            value = code.ir.fmul(value, code.repeated("gain", band))
            value = code.clip(value, code.ir.fneg(farthest), farthest)
            for layer in range(layers):
                weight = code.repeated("axes", count * layer + band)
                sums[layer] = code.multiply_add(value, weight, sums[layer])
        valid = code.is_greater(code.load("valid", pixel), code.constant(0))
        for layer, total in enumerate(sums):
            code.store("out", size * layer + pixel, code.ir.select(valid, total, invalid))

    code.for_each_pixel(size, project)
    return code.compiled()


@cache
def _softmax_loop() -> Callable[..., None]:
    code = _function(dict.fromkeys(("scores", "constants"), "float32"), ("size", "count"))
    size, count = code.numbers

    def share_out(pixel: Index) -> None:
        sharpness, least = (code.repeated("constants", at) for at in range(2))
        with code.loop(1, count, top := [code.load("scores", pixel)]) as layer:
            score = code.load("scores", layer * size + pixel)
            top[0] = code.ir.select(code.is_greater(score, top[0]), score, top[0])
        with code.loop(0, count, total := [code.constant(0)]) as layer:
            gap = code.ir.fsub(code.load("scores", at := layer * size + pixel), top[0])
            power = code.exp(code.clip(code.ir.fmul(gap, sharpness), least, code.constant(0)))
            code.store("scores", at, power)
            total[0] = code.ir.fadd(total[0], power)
        share = code.ir.fdiv(code.repeated("constants", 2), total[0])
        with code.loop(0, count) as layer:
            at = layer * size + pixel
            code.store("scores", at, code.ir.fmul(code.load("scores", at), share))

    code.for_each_pixel(size, share_out)
    return code.compiled()


@cache
def _roughness_loop() -> Callable[..., None]:
    arrays = {"layers": "float32", "valid": "uint8", "out": "float32"}
    code = _function(arrays, ("size", "count", "pixels", "width"))
    size, count, pixels, width = code.numbers

    def compare(above: Index) -> None:
        here = above + width
        neighbours = [here + width, above, here + 1, here + -1]
        flags = [
            code.ir.fmul(code.load("valid", here), code.load("valid", at)) for at in neighbours
        ]
        divisor = code.clip(reduce(code.ir.fadd, flags), code.constant(1), code.constant(4))
        with code.loop(0, count) as layer:
            centre = code.load("layers", (start := layer * size) + here)
            gaps = (code.ir.fsub(centre, code.load("layers", start + at)) for at in neighbours)
            terms = map(code.ir.fmul, (code.call("fabs", gap) for gap in gaps), flags)
            code.store("out", start + here, code.ir.fdiv(reduce(code.ir.fadd, terms), divisor))

    code.for_each_pixel(pixels, compare)
    return code.compiled()


@cache
def _pass_loop(layers: int | None, guides: int, are_votes: bool) -> Callable[..., None]:
    """``layers`` is None for a loop that takes any number of them."""
    code = _function(
        dict.fromkeys(("layers", "guide", "constants"), "float32"),
        ("size", "count", "pixels", "moved", "down", "across", "takes_root"),
    )
    size, count, pixels, moved, down, across, takes_root = code.numbers
    steps, middle = [down * rows + across * columns for rows, columns in _NEIGHBOURS], down + across

    def add_squared_gaps(array: str, number: Index | int, corner: Index, sums: list[Any]) -> None:
        for layer in code.each(number, sums):
            centre = code.load(array, (at := size * layer + corner) + middle)
            for neighbour, step in enumerate(steps):
                gap = code.ir.fsub(code.load(array, at + step), centre)
                sums[neighbour] = code.multiply_add(gap, gap, sums[neighbour])

    def average(corner: Index) -> None:
        contrast, invalid = (code.repeated("constants", at) for at in range(2))
        number = layers if layers and code.width > 1 else count
        with code.if_any(code.is_greater(invalid, code.load("guide", corner + moved + middle))):
            one, spreads = code.constant(1), [code.constant(0)] * len(steps)
            if are_votes:
                add_squared_gaps("layers", number, corner, spreads)
            spreads = [code.multiply_add(code.ir.fmul(it, contrast), it, one) for it in spreads]
            add_squared_gaps("guide", guides, corner + moved, spreads)
            weights = totals = [code.ir.fdiv(one, code.ir.fmul(it, it)) for it in spreads]
            while len(totals) > 1:  # Sums in pairs need not wait for each other.
                totals = list(map(code.ir.fadd, totals[::2], totals[1::2]))
            share = code.ir.fdiv(one, code.ir.fadd(one, totals[0]))
            for layer in code.each(number):
                mean = code.load("layers", (at := size * layer + corner) + middle)
                for step, weight in zip(steps, weights, strict=True):
                    mean = code.multiply_add(code.load("layers", at + step), weight, mean)
                code.store("layers", at, code.ir.fmul(mean, share))
            with code.if_set(takes_root), code.loop(0, count) as layer:
                at = size * layer + corner
                code.store("layers", at, code.call("sqrt", code.load("layers", at)))

    code.for_each_pixel(pixels, average)
    return code.compiled()
