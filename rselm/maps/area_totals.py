"""Add up pixels and hectares under whole-number keys, such as pairs of classes, and values."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from rselm.accuracy.confusion import defined
from rselm.core.legend import Legend
from rselm.core.results import Area, ClassArea, MappedValues


class AreaTotals:
    def __init__(self, has_hectares: bool) -> None:
        self._pixels, self._hectares = Counter[int](), dict[int, float]()
        self._nothing = 0.0 if has_hectares else np.nan

    def add(self, *sums: ArrayLike) -> None:
        """``sums`` is keys, pixels and hectares, as ``GroundArea.sum_by`` gives them."""
        for key, pixels, hectares in zip(*(np.ravel(own).tolist() for own in sums), strict=True):
            self._pixels[key] += int(pixels)
            self._hectares[key] = self._hectares.get(key, 0) + hectares

    @property
    def keys(self) -> list[int]:
        return sorted(self._pixels)

    def of(self, keys: Iterable[int]) -> Area:
        """The total of these keys."""
        found = [key for key in keys if key in self._pixels]
        hectares = sum((self._hectares[key] for key in found), self._nothing)
        # Sums of 0.09 would otherwise show the errors of binary fractions.
        return Area(sum(self._pixels[key] for key in found), defined(float(f"{hectares:.12g}")))

    def by_class(self, legend: Legend) -> list[ClassArea]:
        """The classes, if the keys are their positions in the legend."""
        return [ClassArea(**vars(item), **vars(self.of([at]))) for at, item in enumerate(legend)]


def value_sums(
    values: np.ndarray, hectares: np.ndarray | float, groups: np.ndarray | None = None
) -> np.ndarray:
    """For each group: its mapped pixels, their hectares, their total, and its unmapped hectares.

    Groups are numbered from 0. Without a CRS, each pixel counts as one hectare.
    """
    is_mapped, areas = ~np.isnan(values), np.nan_to_num(hectares, nan=1)
    if groups is None and not np.ndim(areas):  # This is the usual case, and much quicker.
        count, total = np.count_nonzero(is_mapped), values.sum(dtype=float, where=is_mapped)
        return np.array([[count, count * areas, total * areas, (values.size - count) * areas]])
    columns = (
        is_mapped,
        is_mapped * areas,
        np.where(is_mapped, values, 0.0) * areas,
        ~is_mapped * areas,
    )
    flat = np.zeros(values.size, int) if groups is None else groups.ravel()
    return np.column_stack([np.bincount(flat, column.ravel()) for column in columns])


def mapped_values(zone: str, field: str, sums: np.ndarray, has_hectares: bool) -> MappedValues:
    """``sums`` is a row of `value_sums`, added up over all windows."""
    pixels, hectares, total, unmapped = (float(f"{own:.12g}") for own in sums)
    mean = total / hectares if pixels else None
    if not has_hectares:
        return MappedValues(zone, field, round(pixels), None, mean, None, None)
    return MappedValues(zone, field, round(pixels), hectares, mean, total, unmapped)
