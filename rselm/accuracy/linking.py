"""Join linked items into groups."""

import numpy as np


def lowest_linked(links: np.ndarray, count: int) -> np.ndarray:
    """Connected components: for each of ``count`` items, the lowest that ``links`` join it to.

    SciPy's csgraph does the same, but importing it takes longer than running this.
    """
    lowest = np.arange(count)
    while np.ptp(ends := lowest[links], axis=0).any():
        np.minimum.at(lowest, ends.max(axis=0), ends.min(axis=0))
        while (lowest != lowest[lowest]).any():
            lowest = lowest[lowest]
    return lowest
