"""The random hidden layer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rselm.learners.learner import Series

SMOOTHING_DAYS = 16  # The time between two passes of Landsat.
# Each activation has its function, and a weight scale that makes it about as nonlinear as the rest.
ACTIVATIONS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    "softsign": (lambda z: z / (1 + np.abs(z)), 1.7),
    "tanh": (np.tanh, 1.0),
    "sigmoid": (lambda z: 0.5 + 0.5 * np.tanh(0.5 * z), 2.0),
    "relu": (lambda z: np.maximum(z, 0), 1.0),
}


@dataclass(frozen=True)
class Layer:
    weights: np.ndarray  # inputs x neurons
    biases: np.ndarray
    kind: str  # An activation, or "cosine" or "gaussian" for a similarity.

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        """The hidden matrix of scaled inputs: rows x neurons."""
        if self.kind == "cosine":
            return unit_rows(inputs) @ self.weights + self.biases
        sums = inputs @ self.weights
        sums += self.biases
        if self.kind == "gaussian":
            return np.exp(sums - np.square(inputs).sum(axis=1, keepdims=True))
        return ACTIVATIONS[self.kind][0](sums)


@dataclass(frozen=True)
class LayerShape:
    """The distribution from which ``anchored_layer`` draws its weights."""

    scale: float = 1.0
    relevance: np.ndarray | None = None  # How much each input counts. None makes them equal.
    fan_in: int | None = None  # How many inputs each neuron uses. None means all.
    # The inputs come in feature groups of equal size, and each group feeds its own share of the
    # neurons. This has a factor for the weights of each group.
    groups: tuple[float, ...] = (1.0,)


def group_of_each(count: int, groups: int) -> np.ndarray:
    """The feature group that each of ``count`` inputs or neurons belongs to."""
    return np.arange(count) * groups // count


def unit_rows(values: np.ndarray) -> np.ndarray:
    return values / np.sqrt(np.square(values).sum(axis=1, keepdims=True) + 1e-30)


def uniform_layer(inputs: int, neurons: int, activation: str, rng: np.random.Generator) -> Layer:
    """The layer of Silvestre et al.: weights and biases uniform on -0.5..0.5."""
    draws = rng.uniform(-0.5, 0.5, (inputs + 1, neurons))
    return Layer(draws[1:], draws[0], activation)


def gaussian_layer(landmarks: np.ndarray, width: float = 1.0) -> tuple[Layer, float]:
    """A layer that gives exp(-|x - landmark|² / 2 s²), and the factor that its inputs need.

    s is ``width`` times the median distance between the landmarks.
    """
    norms = np.square(landmarks).sum(axis=1)
    distances = (norms[:, None] + norms - 2 * landmarks @ landmarks.T)[
        np.tril_indices(len(norms), -1)
    ]
    distances = np.sqrt(distances[distances > 1e-12])
    factor = float(1 / (np.sqrt(2) * width * np.median(distances))) if len(distances) else 1.0
    return Layer(2 * factor * landmarks.T, -norms * factor**2, "gaussian"), factor


def anchored_layer(
    anchors: np.ndarray, activation: str, shape: LayerShape, rng: np.random.Generator
) -> Layer:
    """Draw normal weights, with biases that make each neuron's sum zero at its row of ``anchors``.

    The anchors are training rows, so every neuron is most sensitive where there are data.
    """
    neurons, inputs = anchors.shape
    relevance = np.ones(inputs) if shape.relevance is None else shape.relevance
    weights = rng.normal(size=(inputs, neurons)) * shape.scale * ACTIVATIONS[activation][1]
    if shape.fan_in is None:
        input_group, neuron_group = (
            group_of_each(count, len(shape.groups)) for count in weights.shape
        )
        connected = relevance[:, None] * (input_group[:, None] == neuron_group)
        weights *= (
            connected / np.linalg.norm(connected, axis=0) * np.take(shape.groups, neuron_group)
        )
    else:
        # Taking the smallest keys samples inputs without replacement, weighted by relevance.
        keys = rng.exponential(size=weights.shape) / relevance[:, None]
        weights *= (keys <= np.sort(keys, axis=0)[shape.fan_in - 1]) / np.sqrt(shape.fan_in)
    return Layer(weights, -(anchors.T * weights).sum(axis=0), activation)


def smooth_in_time(layer: Layer, anchors: np.ndarray, series: Series) -> Layer:
    """Average each neuron's weights over nearby days, and keep the spread of its sums.

    Land changes over weeks, but haze and the sun's angle change from one day to the next. Weights
    that vary slowly see the first and cancel the second. Dates that lie far apart stay as they are.
    """
    kernel = np.exp(-0.5 * np.square((series.days[:, None] - series.days) / SMOOTHING_DAYS))
    kernel /= kernel.sum(axis=1, keepdims=True)
    weights = layer.weights.copy()
    weights[series.columns] = np.tensordot(kernel, weights[series.columns], 1)
    if spread := (anchors @ weights).std():
        weights *= (anchors @ layer.weights).std() / spread
    return Layer(weights, -(anchors.T * weights).sum(axis=0), layer.kind)


def draw_rows(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Row numbers drawn with replacement, in proportion to ``weights``."""
    return rng.choice(len(weights), count, p=weights / weights.sum())
