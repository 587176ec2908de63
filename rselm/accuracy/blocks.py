"""Group plots into spatial blocks, and blocks into folds.

Neighbouring plots have similar values and similar pixels. If they fell on both sides of a test, it
would flatter the model, so a block is held out whole.
"""

import numpy as np

from rselm.accuracy.linking import lowest_linked, touching_pairs
from rselm.accuracy.sampling import random_keys

# A block is at first this many times smaller than the longer side of the plots' extent.
BLOCKS_ACROSS = 6
# Blocks are made smaller until none has more than this share of the plots.
LARGEST_SHARE = 0.3
# A cluster of plots stays in one block if it is no wider than this many blocks.
WIDEST_CLUSTER = 1.5


def block_side(places: np.ndarray, least: float) -> float:
    """Choose the blocks' side, in pixels, to suit the plots' extent and their clusters."""
    side = np.ptp(places, axis=0).max() / BLOCKS_ACROSS
    while side > least and np.bincount(blocks_of(places, side)).max() > LARGEST_SHARE * len(places):
        side /= np.sqrt(2)
    return float(max(side, least))


def blocks_of(places: np.ndarray, side: float) -> np.ndarray:
    """Each plot's block, numbered from 0. Blocks are squares whose borders go around clusters.

    Only a cluster that is too wide, such as a sounding line or a lidar strip, is cut.
    """
    places = places - places.min(axis=0)
    centres, waiting, gap = places.astype(float), np.arange(len(places)), side / 2
    while len(waiting) and gap >= 0.5:
        cluster = _clusters(places[waiting], gap)
        low, high = np.full((2, cluster.max() + 1, 2), [[[np.inf]], [[-np.inf]]])
        np.minimum.at(low, cluster, places[waiting])
        np.maximum.at(high, cluster, places[waiting])
        fits = ((high - low).max(axis=1) <= WIDEST_CLUSTER * side)[cluster]
        centres[waiting[fits]] = ((low + high) / 2)[cluster[fits]]
        waiting, gap = waiting[~fits], gap / 2
    # The factor keeps the farthest plots from forming a block of their own.
    cells = np.floor(centres / (side * (1 + 1e-9)))
    return np.unique(cells, axis=0, return_inverse=True)[1].ravel()


def block_folds(blocks: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each plot's fold. The blocks go in a random order, each to the fold with the fewest plots."""
    sizes = np.bincount(blocks)
    fold_of, totals = np.empty(len(sizes), "int64"), np.zeros(folds)
    # Large blocks tend to come first, so that the small ones can even out the folds.
    for block in np.argsort(-sizes * (1 + random_keys(np.arange(len(sizes)), seed))).tolist():
        fold_of[block] = fold = totals.argmin()
        totals[fold] += sizes[block]
    return fold_of[blocks]


def _clusters(places: np.ndarray, gap: float) -> np.ndarray:
    """Number each plot's cluster. Plots are one cluster if their cells of side ``gap`` touch."""
    columns, rows = np.floor(places / gap).astype("int64").T
    stride = columns.max() + 2
    cells, cell = np.unique(rows * stride + columns, return_inverse=True)
    clusters = lowest_linked(touching_pairs(cells, stride), len(cells))
    return np.unique(clusters, return_inverse=True)[1][cell]
