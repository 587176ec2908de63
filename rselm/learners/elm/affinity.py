"""Affinity regularisation (Silvestre et al.): W = pinv(P H) Y, and scores P(x, training) H W.

Both affinities factor as P(x, training) H = g(x) G, where g is a layer and G is small. So training
is linear in the number of rows, and the result is an ordinary network with g as its hidden layer.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rselm.learners.elm.factorisation import triangular_factor
from rselm.learners.elm.hidden import Layer, gaussian_layer, unit_rows
from rselm.learners.elm.network import Network, row_blocks
from rselm.learners.elm.scaling import Scaling

# The Gaussian affinity is exact up to this many rows. With more, it is computed only between each
# row and this many random rows, called landmarks.
LANDMARKS = 512

# It takes the scaled inputs, the row weights, the hidden layer and a random generator. It returns
# g, the number by which g's inputs are multiplied, and G.
Factoring = Callable[
    [np.ndarray, np.ndarray, Layer, np.random.Generator], tuple[Layer, float, np.ndarray]
]


def _cosine(
    inputs: np.ndarray, weights: np.ndarray, hidden: Layer, _: np.random.Generator
) -> tuple[Layer, float, np.ndarray]:
    """P = Z Z', where Z is the rows scaled to length 1. So g(x) = z and G = Z'H."""
    width = inputs.shape[1]
    mixing = np.zeros((width, len(hidden.biases)))
    for rows in row_blocks(len(inputs), len(hidden.biases)):
        mixing += (unit_rows(inputs[rows]).T * weights[rows]) @ hidden.apply(inputs[rows])
    return Layer(np.eye(width), np.zeros(width), "cosine"), 1.0, mixing


def _gaussian(
    inputs: np.ndarray, weights: np.ndarray, hidden: Layer, rng: np.random.Generator
) -> tuple[Layer, float, np.ndarray]:
    """g(x) = exp(-|x - landmark|² / 2 m²) with m the median distance, and G = H(landmarks)."""
    chosen = np.sort(rng.permutation(len(inputs))[:LANDMARKS])
    landmarks = inputs[chosen]
    layer, factor = gaussian_layer(landmarks)
    return layer, factor, weights[chosen, None] * hidden.apply(landmarks)


# Each affinity has a cut-off: singular values of P H below this fraction of the largest count as
# zero. The Gaussian's decay gradually, and inverting the smallest would undo its smoothing.
AFFINITIES: dict[str, tuple[Factoring, float]] = {
    "cosine": (_cosine, 1e-10),
    "gaussian": (_gaussian, 1e-5),
}


def fit_affinity(
    kind: str,
    scaling: Scaling,
    hidden: Layer,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    rng: np.random.Generator,
) -> Network:
    """Fit without an intercept. ``rows`` is features, targets (0 if unlabelled) and weights."""
    features, targets, weights = rows
    inputs, outputs = scaling.apply(features), targets.shape[1]
    factoring, cut_off = AFFINITIES[kind]
    layer, factor, mixing = factoring(inputs, weights, hidden, rng)
    reduced = triangular_factor(layer.apply, inputs * factor, targets, weights)
    solution = np.linalg.lstsq(reduced[:, 1:-outputs] @ mixing, reduced[:, -outputs:], cut_off)[0]
    scaling = replace(scaling, stretch=scaling.stretch * factor)
    return Network(scaling, layer, mixing @ solution, np.zeros(outputs))
