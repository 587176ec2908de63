"""Find which items touch, and join linked items into connected groups."""

import numpy as np


def lowest_linked(links: np.ndarray, count: int) -> np.ndarray:
    """Connected components: for each of ``count`` items, the lowest that ``links`` join it to.

    SciPy's csgraph does the same, but importing it would add a tenth to a default run.
    """
    lowest = np.arange(count)
    while np.ptp(ends := lowest[links], axis=0).any():
        np.minimum.at(lowest, ends.max(axis=0), ends.min(axis=0))
        while (lowest != lowest[lowest]).any():
            lowest = lowest[lowest]
    return lowest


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


def touching_runs(first: np.ndarray, last: np.ndarray, stride: int) -> np.ndarray:
    """As `touching_pairs`, for runs of cells in one row and those in the next row that they touch.

    The arguments have the first and the last cell of each run.
    """
    start = np.searchsorted(last, first + stride - 1)
    counts = np.searchsorted(first, last + stride + 1, "right") - start
    upper = np.repeat(np.arange(len(first)), counts)
    return np.array([upper, np.arange(len(upper)) + (start + counts - counts.cumsum())[upper]])
