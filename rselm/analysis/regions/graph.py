"""A graph of regions and their borders. A region is pixels of one class that share sides."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rselm.accuracy.sampling import random_keys

_CLASS_BITS = 16


@dataclass(frozen=True)
class RegionGraph:
    """The regions of part of a map, with their classes, sizes and neighbours.

    The methods that merge regions return the new graph, and each old region's index in it.
    """

    classes: np.ndarray
    sizes: np.ndarray
    ids: np.ndarray  # The number of each region's first pixel, counted row by row in the whole map.
    is_open: np.ndarray  # Whether it may go on in another window. Its size is then a lower bound.
    pairs: np.ndarray  # Two rows of regions that touch.
    borders: np.ndarray  # How many sides of pixels each pair shares.

    def __len__(self) -> int:
        return len(self.classes)

    def with_pairs(self, is_kept: np.ndarray) -> "RegionGraph":
        kept = np.flatnonzero(is_kept)
        return replace(self, pairs=self.pairs.take(kept, axis=1), borders=self.borders[kept])

    def joined(self) -> tuple["RegionGraph", np.ndarray]:
        """Make one region of those that touch and have the same class."""
        is_same = np.equal(*self.classes.take(self.pairs))
        same, others = self.with_pairs(is_same), self.with_pairs(~is_same)
        links = same.borders, tuple(same.pairs)
        count, new = connected_components(sparse.csr_array(links, (len(self),) * 2), directed=False)
        classes, is_open = np.empty(count, self.classes.dtype), np.zeros(count, bool)
        classes[new], is_open[new[self.is_open]] = self.classes, True
        ids = np.full(count, np.iinfo("int64").max)
        np.minimum.at(ids, new, self.ids)
        first, second = new.take(others.pairs)
        ends = np.minimum(first, second), np.maximum(first, second)
        # The sparse array adds up the borders of a pair that is listed several times.
        summed = sparse.csr_array((others.borders, ends), (count, count)).tocoo()
        sizes = np.bincount(new, self.sizes, count)
        return RegionGraph(classes, sizes, ids, is_open, np.array(summed.coords), summed.data), new

    def with_small_absorbed(self, unit: float, no_class: Any) -> tuple["RegionGraph", np.ndarray]:
        """Give regions smaller than ``unit`` the class with which they share the longest border.

        A region waits until it is smaller than all its neighbours. No neighbour can then change
        before it does, so the result is the same as going from the smallest region upwards, in
        whatever order the windows are worked on. An open region waits until it is whole.
        """
        graph, steps = self, []
        while True:
            is_mapped = graph.classes != no_class
            is_small = is_mapped & (graph.sizes < unit)
            first, second = graph.pairs
            matters = (is_small[first] | is_small[second]) & is_mapped[first] & is_mapped[second]
            graph = graph.with_pairs(matters)
            smaller, larger = graph._pairs_by_size()
            is_ready = is_small & ~graph.is_open
            is_ready[larger] = False
            if not (ready := is_ready[smaller]).any():
                break
            classes = graph._after_votes(smaller[ready], larger[ready], graph.borders[ready])
            graph, new = replace(graph, classes=classes).joined()
            steps.append(new)
        new = np.arange(len(graph))
        for step in reversed(steps):
            new = new[step]
        return graph, new

    def with_small_removed(self, unit: float, no_class: Any) -> tuple["RegionGraph", np.ndarray]:
        """Take the class from the regions that are smaller than ``unit``."""
        classes = np.where((self.sizes < unit) & ~self.is_open, no_class, self.classes)
        return replace(self, classes=classes), np.arange(len(self))

    def _pairs_by_size(self) -> np.ndarray:
        """The pairs, with the smaller region first. Random keys settle ties, favouring no side."""
        first, second = self.pairs
        difference = self.sizes[first] - self.sizes[second]
        ties = np.flatnonzero(difference == 0)
        difference[ties] = np.subtract(*random_keys(self.ids[self.pairs[:, ties]], 0))
        return np.where(difference < 0, self.pairs, self.pairs[::-1])

    def _after_votes(
        self, small: np.ndarray, others: np.ndarray, borders: np.ndarray
    ) -> np.ndarray:
        votes = small.astype("int64") << _CLASS_BITS | self.classes[others]
        votes, vote = np.unique(votes, return_inverse=True)
        regions, offered = np.divmod(votes, 1 << _CLASS_BITS)
        tie_breaks = random_keys(self.ids[regions] << _CLASS_BITS | offered, 0) / 2
        order = np.argsort(np.bincount(vote, borders) + tie_breaks)
        classes = self.classes.copy()
        classes[regions[order]] = offered[order]  # The longest border comes last, and stays.
        return classes
