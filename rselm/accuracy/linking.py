"""Find which items touch, and join linked items into connected groups."""

import numpy as np


def lowest_linked(links: np.ndarray, count: int) -> np.ndarray:
    """Name the connected group of each of ``count`` items by the group's lowest item.

    Each column of ``links`` is a pair of linked items.
    """
    from scipy.sparse import coo_array, csgraph  # SciPy is slow to import.

    graph = coo_array((np.ones(links.shape[1]), tuple(links)), (count, count))
    groups = csgraph.connected_components(graph, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]


def touching_pairs(cells: np.ndarray, stride: int) -> np.ndarray:
    """Find the cells of a grid that share a side or a corner, as two rows of indexes.

    ``cells`` holds ``row x stride + column``, sorted. The stride must leave a spare column, so that
    the end of one row does not touch the start of the next.
    """
    pairs = []
    for step in (1, stride - 1, stride, stride + 1):
        other = np.searchsorted(cells, cells + step).clip(max=len(cells) - 1)
        touching = np.flatnonzero(cells[other] == cells + step)
        pairs.append([touching, other[touching]])
    return np.hstack(pairs)
