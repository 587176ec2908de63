"""Recognise the fill of a map, of a raster of values or of a column of measurements.

Files often hold fill that they do not declare, or declare one value and hold another as well.
"""

from collections.abc import Collection

import numpy as np

# No measurement is this large, but undeclared fill often is, such as netCDF's 9.97e36.
LARGEST_VALUE = 1e29

# Programs write these for a missing value, and hardly any data has them by chance.
_SURE = (
    -(2**31), -(2**31) + 1, -999999, -99999, -32768, -32767, -9999.9, -9999, -999.9, -999, 32767,
    65535, 2**31 - 1, 2**32 - 1, 1e20, float(np.float32(1e20)),
)  # fmt: skip
# These are usual too, but can also be measured.
_POSSIBLE = (-128, -99, 255, 999, 9999, 99999)
USUAL_FILL = (*_SURE, *_POSSIBLE)


def value_fill(values: np.ndarray) -> tuple[float, ...]:
    """The usual fill values that lie apart from these values, which can be a sample.

    So -999 is fill among heights, but not among depths that go down to -3,000.
    """
    is_float = values.dtype.kind == "f"
    sure = np.array(_SURE, values.dtype if is_float else float).tolist()
    sure += [] if is_float else {np.iinfo(values.dtype).max, np.iinfo(values.dtype).min} - {0}
    values = values.astype(float)
    rest = values[(np.abs(values) < LARGEST_VALUE) & ~np.isin(values, [*sure, *_POSSIBLE])]
    if not len(rest):
        return tuple(sure)
    low, high = rest.min(), rest.max()
    seen = values[np.isin(values, _POSSIBLE)]
    fill = [value for value in sure if max(low - value, value - high) > 1]
    fill += [
        value
        for value in np.unique(seen).tolist()
        if max(low - value, value - high) > high - low > 0 or value < 0 <= low
    ]
    return tuple(dict.fromkeys(fill))


def code_fill(codes: set[int], classes: Collection[int], is_settled: bool) -> set[int]:
    """The usual fill values among a raster's codes. ``classes`` are known to be no fill.

    ``is_settled`` says that the file or the user names a fill. 0 is then a class, and so is 255
    where other codes are high too.
    """
    unexplained = codes - set(classes)
    fill = unexplained & {*map(int, _SURE), -128}
    others = codes - fill - {0, 255}
    # In a black and white image, 255 is a class.
    if 255 in unexplained and others and not (is_settled and max(others) > 127):
        fill.add(255)
    return fill or (set() if is_settled else unexplained & {0})


def lies_apart(value: float, codes: Collection[int]) -> bool:
    """Whether a value is far from a raster's other codes, as fill is and a class is not."""
    others = np.array(sorted(set(codes) - {value}), float)
    widest = np.diff(others).max(initial=1)
    return value in (0, 255) or not len(others) or np.abs(others - value).min() > 2 * widest
