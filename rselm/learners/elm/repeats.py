"""Decide whether repeated rows, or integer weights, are duplicates or separate observations.

Duplicates, such as those from oversampling, agree exactly, and would make the data look free of
noise. But if every column has only a few values, rows also repeat by chance. Each such repeat is
then a real observation.
"""

from dataclasses import replace

import numpy as np

from rselm.learners.learner import TrainingSet

# A column with more distinct values than this is continuous, and does not repeat by chance.
LEVELS = 32
# Limits on the repeats of one row, and on all rows. More would be slower and no more accurate.
MOST_REPEATS, MOST_ROWS = 20, 20_000


def independent_rows(data: TrainingSet) -> TrainingSet:
    """An equivalent training set with one row per independent observation.

    It has the same weighted squared error. It does not depend on the rows' order, or on whether
    they are repeated or weighted.
    """
    distinct = replace(_merge_duplicates(data), may_hold_copies=False)
    by_chance = min(_equal_by_chance(distinct), MOST_REPEATS, MOST_ROWS / len(distinct.weights))
    repeats = np.minimum(distinct.weights, by_chance).round().clip(1).astype(int)
    if repeats.max() == 1:
        return distinct
    shared = replace(distinct, weights=distinct.weights / repeats)
    return shared.take(np.repeat(np.arange(len(repeats)), repeats))


def _merge_duplicates(data: TrainingSet) -> TrainingSet:
    used = np.flatnonzero(data.weights > 0)
    table = np.ascontiguousarray(np.hstack([data.features, data.targets])[used])
    keys = table.view(np.dtype((np.void, table.itemsize * table.shape[1]))).ravel()
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return replace(data.take(used[first]), weights=np.bincount(group, data.weights[used]))


def _equal_by_chance(data: TrainingSet) -> float:
    """The expected number of rows with the same features, if the columns were independent."""
    expected = total = data.weights.sum()
    for column in data.features.T:
        levels, level = np.unique(column, return_inverse=True)
        if len(levels) > LEVELS:
            return 0.0
        expected *= np.square(np.bincount(level, data.weights) / total).sum()
    return float(expected)
