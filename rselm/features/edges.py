"""Average over the neighbours of each pixel, but not across edges. See docs/methods.md.

This is an edge-avoiding à trous filter (Dammertz et al. 2010). Each pass averages 3 x 3 pixels that
lie a stride apart, so a few passes reach far. Every pixel is computed by the same instructions, in
any window, so a map has no seams.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from rselm.base.jit import compiled_or_numpy
from rselm.features.box_filter import trim

COMPONENTS = 4
# In a guide's units, adjacent pixels are this far apart on average. More would smooth less.
NEIGHBOUR_DISTANCE = 0.65

# Stored models depend on the constants below. To change one, add a kind of step.
# A pixel's votes are a softmax of the scores with this sharpness. Its exponent has a lower limit.
SHARPNESS, LEAST_EXPONENT = 2.0, -12.0
# A pixel has this many votes, so that their root has the same range as a network's scores.
VOTES = 4
# How strongly it counts as an edge when two pixels clearly vote for different classes.
CLASS_CONTRAST = 4.0 / VOTES**4
# Bands are clipped at this many standard deviations, so that no distance overflows.
FARTHEST = 1e4
# The guide's value at invalid pixels. It is so far from all others that their weight is exactly 0.
INVALID = 1e20


@dataclass(frozen=True, eq=False)
class Guide:
    """Projects the bands onto a few layers, in which an edge is a large distance."""

    centre: np.ndarray
    gain: np.ndarray  # With ``centre``, it standardises each band.
    axes: np.ndarray  # layers x bands

    def layers(self, bands: np.ndarray, valid: np.ndarray) -> np.ndarray:
        limit = np.finfo("float32").max
        centre, gain, axes = (
            np.clip(part, -limit, limit).astype("float32", order="C")
            for part in (self.centre, self.gain, self.axes)
        )

        def numpy() -> np.ndarray:
            layers = np.zeros((len(axes), *valid.shape), "float32")
            for at, band in enumerate(bands):
                scaled = np.clip(
                    (band.astype("float32") - centre[at]) * gain[at], -FARTHEST, FARTHEST
                )
                layers += axes[:, at, None, None] * scaled
            return np.where(valid, layers, np.float32(INVALID))

        with np.errstate(over="ignore", invalid="ignore"):  # Invalid pixels can hold anything.
            return compiled_or_numpy(
                lambda: _loops().guide(bands, valid, centre, gain, axes, FARTHEST, INVALID), numpy
            )

    def likeness(self, pixels: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The weight that a pass gives each of ``others``. Both are rows x bands."""
        gaps = ((pixels - others) * self.gain).clip(-FARTHEST, FARTHEST) @ self.axes.T
        return (1 + np.square(gaps).sum(axis=1)) ** -2.0


def fit_guide(pixels: np.ndarray, neighbours: np.ndarray) -> Guide:
    """``pixels`` is a sample of the scene, as rows x bands. Each has an adjacent neighbour."""
    # Without the limits, a few clouds or fires would decide what counts as an edge.
    low, high = np.quantile(pixels, [0.005, 0.995], axis=0)
    pixels, neighbours = pixels.clip(low, high), neighbours.clip(low, high)
    centre, deviation = pixels.mean(axis=0), pixels.std(axis=0)
    gain = np.divide(
        1, deviation, out=np.zeros_like(deviation), where=(high > low) & (deviation > 0)
    )
    _, sizes, axes = np.linalg.svd((pixels - centre) * gain, full_matrices=False)
    # The root lets the later components mark edges too, without raising their noise to the first's.
    sizes = np.maximum(sizes[:COMPONENTS], 1e-3 * sizes[0]) + 1e-12
    axes = axes[:COMPONENTS] * np.sqrt(sizes[0] / sizes)[:, None]
    distance = np.linalg.norm((pixels - neighbours) * gain @ axes.T, axis=1).mean()
    # In a scene without any noise, every difference is an edge.
    return Guide(centre, gain, axes * NEIGHBOUR_DISTANCE / max(distance, 1e-3))


def votes(scores: np.ndarray) -> np.ndarray:
    """Each pixel's votes for each class. They may take the memory of ``scores``.

    Unlike scores, votes are bounded, so no odd pixel can outvote its neighbours.
    """

    def numpy() -> np.ndarray:
        powers = np.exp(np.maximum((scores - scores.max(axis=0)) * SHARPNESS, LEAST_EXPONENT))
        return VOTES * powers / powers.sum(axis=0)

    return compiled_or_numpy(
        lambda: _loops().softmax(scores, SHARPNESS, LEAST_EXPONENT, VOTES), numpy
    )


def mean_within_edges(
    layers: np.ndarray, guide: np.ndarray, strides: Sequence[int], are_votes: bool = False
) -> np.ndarray:
    """The layers after a pass at each stride, without a halo of ``sum(strides)`` pixels.

    A neighbour's weight is 1 / (1 + d²)², where d is its distance in the ``guide``. For votes, the
    fourth power of their own distance is added to d². That keeps a road or a stream whose class is
    clear, even if the bands vary as much elsewhere. The result for votes is their square root,
    which spreads the small ones, so that a softmax of it can be calibrated.

    The layers must be finite at every pixel, and the result may take their memory. Its values at
    invalid pixels mean nothing.
    """
    contrast = CLASS_CONTRAST * are_votes
    return compiled_or_numpy(
        lambda: _loops().passes(layers, guide, strides, contrast, INVALID),
        lambda: _numpy_passes(layers, guide, strides, contrast),
    )


def roughness(layers: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The mean absolute difference of each pixel from the valid ones of its four neighbours.

    Its values in the outermost rows and columns mean nothing.
    """

    def numpy() -> np.ndarray:
        sums, counts = np.zeros(layers.shape, "float32"), np.zeros(valid.shape, "float32")
        for first, second in (
            (np.s_[..., :-1, :], np.s_[..., 1:, :]),
            (np.s_[..., :-1], np.s_[..., 1:]),
        ):
            are_valid = valid[first] & valid[second]
            gaps = np.abs(layers[first] - layers[second]) * are_valid
            for side in (first, second):
                sums[side] += gaps
                counts[side] += are_valid
        return sums / np.maximum(counts, 1)

    return compiled_or_numpy(lambda: _loops().roughness(layers, valid), numpy)


def compile_early(dtype: np.dtype[Any]) -> None:
    """Compile the loops that do not depend on the classes, for a scene of this type."""
    guide = Guide(np.zeros(1), np.ones(1), np.ones((COMPONENTS, 1)))
    votes(guide.layers(np.ones((1, 1, 1), dtype), np.ones((1, 1), bool)))


def _loops() -> Any:
    # This needs llvmlite. Imported here, a failure falls back to NumPy.
    from rselm.features import edge_loops

    return edge_loops


def _numpy_passes(
    layers: np.ndarray, guide: np.ndarray, strides: Sequence[int], contrast: float
) -> np.ndarray:
    for stride in strides:
        here, guide_here = trim(layers, stride), trim(guide, stride)
        sums, total = np.zeros(here.shape, "float32"), np.zeros(here.shape[1:], "float32")
        _, rows, width = here.shape
        for down, across in product((0, stride, 2 * stride), repeat=2):
            there = np.s_[:, down : down + rows, across : across + width]
            with np.errstate(over="ignore"):  # An invalid pixel is infinitely far away.
                spread = sum(np.square(guide[there] - guide_here), np.float32(1))
                if contrast:
                    spread += contrast * np.square(sum(np.square(layers[there] - here)))
                weights = 1 / np.square(spread)
            sums += weights * layers[there]
            total += weights
        layers, guide = sums / total, guide_here
    return np.sqrt(layers) if contrast else layers
