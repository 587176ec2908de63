"""The median of each band over the scenes that are clear at a pixel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.scenes.combining.members import Members
from rselm.scenes.combining.mosaic import lay_over
from rselm.scenes.scene import NODATA, VALID, Block, Observation, Scene


@dataclass(frozen=True, kw_only=True)
class MedianScene(Scene):
    combined: Members  # The scenes of one overpass count once.
    stored: np.dtype  # The type that holds the values of every member.

    def read(self, window: Window, rasters: Rasters) -> Block:
        status, observed = np.full(window.shape, NODATA, "uint8"), list[Observation]()
        layers, clear = [], []
        for members in self.combined.touching(window).values():
            member = members[0]
            if len(members) == 1 and window.overlap(member.scene.extent) == window:
                block = member.scene.read(window, rasters)
                observed.append(member.observation(window, block.status))
            else:
                values = np.zeros((len(member.scene.bands), *window.shape), self.stored)
                block = lay_over(values, members, window, rasters)
                observed += block.observed
            np.minimum(status, block.status, out=status)
            if not block.status.all():
                layers.append(block.values.astype(self.stored, copy=False))
                clear.append(block.status == VALID)
        values = self.summarised(layers, clear) if layers else self.blank(window).values
        return Block(values, status, tuple(observed))

    def summarised(self, layers: list[np.ndarray], clear: list[np.ndarray]) -> np.ndarray:
        """The scene's bands, from those of each overpass."""
        return masked_median(layers, clear)


def masked_median(layers: list[np.ndarray], clear: list[np.ndarray]) -> np.ndarray:
    """The median of the clear layers, as float32. The layers are overwritten.

    NumPy's masked median sorts each pixel by itself, which takes many times as long as reading it.
    Here the masked values become the lowest and the highest possible in turn, so that the clear
    ones stay in the middle. Then all pixels are sorted at once, by comparing whole layers.
    """
    dtype = layers[0].dtype
    low, high = (
        (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )

    def high_where(condition: np.ndarray) -> np.ndarray:
        if dtype.kind == "u":  # Multiplying is ten times as fast as choosing.
            return condition * dtype.type(high)
        return np.where(condition, dtype.type(high), dtype.type(low))

    # Taking a minimum or a maximum is several times as fast as assigning through a mask.
    lower, higher = (np.fmin, np.fmax) if dtype.kind == "f" else (np.minimum, np.maximum)
    has_spare_low, bounds = np.zeros(clear[0].shape, bool), {}
    for at, is_clear in enumerate(clear):
        if not is_clear.all():
            bounds[at] = high_where(~is_clear & has_spare_low), high_where(is_clear | has_spare_low)
            has_spare_low ^= ~is_clear
    count, median = len(layers), np.empty(layers[0].shape, "float32")
    # The median is the mean of the middle value and one of the two central ones: the upper if more
    # masked values became low than high, and otherwise the lower.
    ranks, limit = ((count - 1) // 2, min((count + 1) // 2, count - 1)), high_where(has_spare_low)
    for band, target in enumerate(median):
        ranked, spare = [layer[band] for layer in layers], np.empty(target.shape, dtype)
        for at, (floor, ceiling) in bounds.items():
            lower(higher(ranked[at], floor, out=spare), ceiling, out=ranked[at])
        for a, b in _comparisons(count):
            np.minimum(ranked[a], ranked[b], out=spare)
            np.maximum(ranked[a], ranked[b], out=ranked[b])
            ranked[a], spare = spare, ranked[a]
        np.minimum(np.maximum(limit, ranked[ranks[0]], out=spare), ranked[ranks[1]], out=spare)
        with np.errstate(invalid="ignore", over="ignore"):  # Only fully masked pixels overflow.
            np.add(ranked[count // 2], spare, out=target, dtype="float32")
        target *= 0.5
    return median


@cache
def _comparisons(count: int) -> list[tuple[int, int]]:
    """The pairs to put in order, one after another, in Batcher's odd-even merge sort."""

    def pairs() -> Iterator[tuple[int, int]]:
        for level in range((count - 1).bit_length()):
            run = 1 << level  # Sorted runs of this length are merged in pairs.
            for gap in (run >> step for step in range(level + 1)):
                for start in range(gap % run, count - gap, 2 * gap):
                    for a in range(start, min(start + gap, count - gap)):
                        if a // (2 * run) == (a + gap) // (2 * run):
                            yield a, a + gap

    return list(pairs())
