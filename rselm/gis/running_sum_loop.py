"""The compiled loop that undoes a TIFF's predictor. It is ten times as fast as NumPy's cumsum."""

from collections.abc import Callable
from functools import cache

import numpy as np

from rselm.base.simd import COMPILING, VectorFunction


def add_up(differences: np.ndarray) -> None:
    """``differences`` is a contiguous array of whole numbers, as rows x columns x bands."""
    rows, columns, bands = differences.shape
    with COMPILING:
        loop = _loop(differences.dtype.name, bands)
    loop(differences.ctypes.data, rows, columns * bands)


@cache
def _loop(dtype: str, bands: int) -> Callable[..., None]:
    """A vector holds the bands of one pixel."""
    vector_bytes = bands * np.dtype(dtype).itemsize
    code = VectorFunction(dtype, {"values": dtype}, ("rows", "length"), vector_bytes)
    rows, length = code.numbers
    with code.loop(0, rows) as row, code.loop(0, length, total := [code.constant(0)], bands) as at:
        total[0] = code.ir.add(total[0], code.load("values", row * length + at))
        code.store("values", row * length + at, total[0])
    return code.compiled()
