"""Keep the large changes of the first and the last year, which no further map can confirm.

A pixel's own history cannot tell such a change from an error. But the inner years show how large
the patches of errors get, and a patch that is plainly larger is a change.
"""

import numpy as np
from scipy import ndimage

from rselm.analysis.series.histories import (
    REACH,
    Chances,
    Observed,
    likeliest_histories,
    neighbours,
)
from rselm.base.legend import NO_CLASS

HALO = 3 * REACH  # Finding the histories, the solid pixels and their rims each takes REACH.
# How solid an overruled pixel is, is the share of its neighbours that are overruled too, in tenths.
TENTHS, LEAST_SOLID = 10, 6
SURPLUS = 5  # An end year must have this many times the solid pixels of any inner year.


def solid_enough(tiles: list[Observed], chances: Chances) -> np.ndarray:
    """For the first and the last year, how solid a patch of each mapped class must be to count."""
    years, size = len(chances.gaps) + 1, TENTHS + 2  # No pixel is in the last place.
    counts, seen = np.zeros((years, 256 * size)), np.ones(years)
    for tile in tiles:
        for year, layers in enumerate(
            zip(tile.classes, likeliest_histories(tile, chances), strict=True)
        ):
            is_overruled, solidity = _overruled(*layers)
            keys = (layers[0] * np.intp(size) + solidity)[is_overruled]
            counts[year] += np.bincount(keys, minlength=256 * size)
            seen[year] += (layers[0] != NO_CLASS).sum()
    shares = (counts / seen[:, None]).reshape(years, 256, size)
    at_least = shares[..., ::-1].cumsum(axis=2)[..., ::-1][..., LEAST_SOLID:]
    is_unusual = at_least[[0, -1]] >= SURPLUS * at_least[1:-1].max(axis=0)
    return LEAST_SOLID + is_unusual.argmax(axis=2)


def steady_histories(observed: Observed, chances: Chances, enough: np.ndarray) -> np.ndarray:
    """The classes of an image in each year. Those within HALO of its edge lack some neighbours."""
    steady = likeliest_histories(observed, chances)
    is_allowed = (chances.moves > 0) | np.eye(len(chances.moves), dtype=bool)
    for end, inner, can_follow in ((0, 1, is_allowed), (-1, -2, is_allowed.T)):
        mapped = observed.classes[end]
        is_overruled, solidity = _overruled(mapped, steady[end])
        is_solid = is_overruled & (solidity >= enough[end].take(mapped))
        for kept in np.unique(mapped[is_solid]):
            is_kept = is_overruled & (mapped == kept)
            is_patch = ndimage.binary_dilation(is_solid & is_kept, iterations=REACH, mask=is_kept)
            steady[end][is_patch & can_follow[kept].take(steady[inner], mode="clip")] = kept
    return steady


def _overruled(mapped: np.ndarray, steady: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a year's history differs from its map, and how solid that is around each pixel."""
    is_seen = mapped != NO_CLASS
    is_overruled = is_seen & (mapped != steady)
    around = neighbours(is_overruled) * np.uint16(TENTHS)
    # Ground without a class counts in part, or a speck beside a cloud would be a solid patch.
    return is_overruled, around // np.maximum(neighbours(is_seen), np.uint8(2 * REACH * REACH))
