"""Add up pixels and hectares under any whole-number keys, such as pairs of classes."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from rselm.accuracy.confusion import defined
from rselm.core.legend import Legend
from rselm.core.results import Area, ClassArea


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
