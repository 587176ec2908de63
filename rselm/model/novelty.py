"""Find pixels that are unlike any training pixel, where the map is a guess."""

from dataclasses import dataclass

import numpy as np

from rselm.accuracy.sampling import balancing_weights
from rselm.base.jit import compile_loop, compiled_or_numpy
from rselm.learners.elm.network import row_blocks
from rselm.learners.elm.scaling import Scaling, fit_scaling

EXAMPLES = 1024
QUANTILE = 0.99


@dataclass(frozen=True)
class Novelty:
    scaling: Scaling
    examples: np.ndarray  # A sample of the training pixels, scaled.
    threshold: float  # A pixel is unfamiliar beyond this squared distance from every example.
    ranges: list[tuple[float, float]]  # Each band's lowest and highest labelled value.

    def is_unfamiliar(self, features: np.ndarray) -> np.ndarray:
        inputs = self.scaling.apply(features).astype("float32")
        examples = self.examples.astype("float32")
        is_far = np.ones(len(inputs), bool)
        # Most pixels are near one of a few examples, and need not be compared with them all.
        for some in (examples[::8], examples):
            far = np.flatnonzero(is_far)
            for rows in row_blocks(len(far), 2 * len(some)):
                nearest = _squared_distances(inputs[far[rows]], some).min(axis=1)
                is_far[far[rows]] = nearest.astype(float) > self.threshold
        return is_far

    def unfamiliar_pixels(self, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """As `is_unfamiliar`, but quick enough for every pixel. ``values`` has a layer a band."""
        is_far, limit = np.zeros(valid.shape, bool), np.finfo("float32").max

        def compiled() -> None:
            table, examples = np.clip(self.scaling.table, -limit, limit), self.examples.T
            arrays = (np.ascontiguousarray(part, "float32") for part in (values, table, examples))
            compile_loop(_search_loop)(*arrays, np.float32(self.threshold), valid.copy(), is_far)

        def numpy() -> None:
            is_far[valid] = self.is_unfamiliar(values[:, valid].T.astype("float32"))

        with np.errstate(over="ignore"):  # Only invalid pixels can overflow.
            compiled_or_numpy(compiled, numpy)
        return is_far


def fit_novelty(
    features: np.ndarray, classes: np.ndarray, patches: np.ndarray, labelled: np.ndarray
) -> Novelty:
    """Set the threshold so that 99% of training pixels are within it of a pixel of another patch.

    Held-out patches were that close to their training data, so the measured accuracy applies only
    up to that distance. Pixels whose class has only one patch are left out of the 99%.
    ``labelled`` has the bands of all labelled pixels, and ``features`` those of the training ones.
    """
    scaling = fit_scaling(features.astype(float), balancing_weights(classes), "compressed")
    rows = np.unique(np.linspace(0, len(features) - 1, EXAMPLES).astype(int))
    examples, classes, patches = scaling.apply(features[rows]), classes[rows], patches[rows]
    distances = _squared_distances(examples, examples)
    in_other_patch = patches[:, None] != patches
    has_other_patch = (in_other_patch & (classes[:, None] == classes)).any(axis=1)
    if not has_other_patch.any():
        in_other_patch, has_other_patch = ~np.eye(len(rows), dtype=bool), ~has_other_patch
    nearest = np.where(in_other_patch, distances, np.inf).min(axis=1)[has_other_patch]
    ranges = list(zip(labelled.min(axis=0).tolist(), labelled.max(axis=0).tolist(), strict=True))
    return Novelty(scaling, examples, float(max(np.quantile(nearest, QUANTILE), 0)) + 1e-4, ranges)


def _squared_distances(rows: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """|a - b|² = [a, |a|², 1] . [-2b, 1, |b|²], as one matrix product."""
    left = np.column_stack([rows, np.square(rows).sum(axis=1), np.ones_like(rows[:, 0])])
    right = np.column_stack(
        [-2 * examples, np.ones_like(examples[:, 0]), np.square(examples).sum(axis=1)]
    )
    return left @ right.T


def _search_loop(
    values: np.ndarray,
    table: np.ndarray,
    examples: np.ndarray,
    threshold: float,
    valid: np.ndarray,
    is_far: np.ndarray,
) -> None:
    """``table`` is that of a compressed scaling, and ``examples`` is bands x examples."""
    bands, rows, columns = values.shape
    scaled, one = np.empty((bands, columns), np.float32), np.float32(1)
    distances = np.empty(examples.shape[1], np.float32)
    # A pixel is mostly near the example that suited the pixel above it or the one before it.
    above, before = np.zeros(columns, np.int64), 0
    for row in range(rows):
        for band in range(bands):
            low, high, origin, gain, centre, stretch = table[band]
            for at in range(columns):
                value = (min(max(values[band, row, at], low), high) - origin) * gain
                root = np.sqrt(np.sqrt(one + abs(value))) - one
                scaled[band, at] = ((root if value > 0 else -root) - centre) * stretch
        for at in range(columns):
            if not valid[row, at]:
                continue
            to_above = to_before = np.float32(0)
            for band in range(bands):
                to_above += (scaled[band, at] - examples[band, above[at]]) ** 2
                to_before += (scaled[band, at] - examples[band, before]) ** 2
            if min(to_above, to_before) <= threshold:
                before = above[at] = above[at] if to_above < to_before else before
                continue
            distances[:] = 0
            for band in range(bands):
                value, layer = scaled[band, at], examples[band]
                for example in range(len(distances)):
                    distances[example] += (value - layer[example]) ** 2
            near = 0
            for example in range(len(distances)):
                near += distances[example] <= threshold
            is_far[row, at] = near == 0
            if near:
                before = above[at] = int(distances.argmin())
