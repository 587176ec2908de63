"""Add up pixels and hectares under whole-number keys, such as pairs of classes, and values."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from rselm.accuracy.confusion import defined
from rselm.base.legend import Legend
from rselm.results import Area, ClassArea, MappedValues

# How many sums `value_sums` gives, and which of them is the unmapped hectares.
VALUE_SUMS, UNMAPPED = 6, 3


class AreaTotals:
    def __init__(self, has_hectares: bool) -> None:
        self._pixels, self._hectares = Counter[int](), dict[int, float]()
        self._nothing = 0.0 if has_hectares else np.nan

    def add(self, *sums: ArrayLike) -> None:
        """Add keys, pixels and hectares, as ``GroundArea.sum_by`` gives them."""
        for key, pixels, hectares in zip(
            *(np.ravel(column).tolist() for column in sums), strict=True
        ):
            self._pixels[key] += int(pixels)
            self._hectares[key] = self._hectares.get(key, 0) + hectares

    @property
    def keys(self) -> list[int]:
        return sorted(self._pixels)

    def of(self, keys: Iterable[int]) -> Area:
        """The total of these keys."""
        present = [key for key in keys if key in self._pixels]
        hectares = sum((self._hectares[key] for key in present), self._nothing)
        # Sums of 0.09 would otherwise show the errors of binary fractions.
        return Area(sum(self._pixels[key] for key in present), defined(float(f"{hectares:.12g}")))

    def by_class(self, legend: Legend) -> list[ClassArea]:
        """The area of each class, where the keys are positions in the legend."""
        return [ClassArea(**vars(item), **vars(self.of([at]))) for at, item in enumerate(legend)]


def value_sums(
    values: np.ndarray,
    hectares: np.ndarray | float,
    groups: np.ndarray | None = None,
    is_unfamiliar: np.ndarray | bool = False,
) -> np.ndarray:
    """A row of sums for each group. Groups are numbered from 0.

    They are its mapped pixels, their hectares, their values times their hectares, its unmapped
    hectares, its values, and its unfamiliar hectares. Without a CRS, a pixel counts as one hectare.
    """
    is_mapped, areas = ~np.isnan(values), np.nan_to_num(hectares, nan=1)
    if groups is None and not np.ndim(areas) and is_unfamiliar is False:  # This is much quicker.
        count, total = np.count_nonzero(is_mapped), values.sum(dtype=float, where=is_mapped)
        rest = values.size - count
        return np.array([[count, count * areas, total * areas, rest * areas, total, 0]])
    known, mapped_areas = np.where(is_mapped, values, 0).astype(float), is_mapped * areas
    unmapped, unfamiliar = ~is_mapped * areas, mapped_areas * is_unfamiliar
    columns = is_mapped, mapped_areas, known * areas, unmapped, known, unfamiliar
    flat = np.zeros(values.size, int) if groups is None else groups.ravel()
    return np.column_stack([np.bincount(flat, column.ravel()) for column in columns])


def mapped_values(
    zone: str, field: str, sums: np.ndarray, has_hectares: bool, knows_unfamiliar: bool = False
) -> MappedValues:
    """Make a zone's result from its row of `value_sums`, added up over all windows."""
    pixels, hectares, total, unmapped, plain, unfamiliar = (
        float(f"{value:.12g}") for value in sums
    )
    mean = total / hectares if hectares else None
    share = unfamiliar / hectares if hectares and knows_unfamiliar else None
    if not has_hectares:
        return MappedValues(zone, field, round(pixels), None, mean, None, None, plain, share)
    return MappedValues(zone, field, round(pixels), hectares, mean, total, unmapped, plain, share)
