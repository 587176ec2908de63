"""Choose the distribution of the hidden weights for a table of data, by marginal likelihood.

Unlike the bands of a scene, the columns of a table are often irrelevant or interact in pairs. So a
few small trial layers are fitted to a sample of the training rows. They choose the scale of the
weights, whether each neuron uses all inputs or only two, and the relevance of each input. The
final layer is still drawn at random.
"""

from dataclasses import dataclass, replace

import numpy as np

from rselm.learners.elm.factorisation import factorise, triangular_factor
from rselm.learners.elm.hidden import Layer, LayerShape, anchored_layer, draw_rows
from rselm.learners.elm.penalty import marginal_optimum

TRIAL_ROWS = 3000
RELEVANCE_ROUNDS = 3
# With fewer rows per input than this, an estimate of relevance is mostly noise.
ROWS_PER_INPUT = 10


@dataclass(frozen=True)
class Trials:
    neurons: int = 256
    scales: tuple[float, ...] = (0.5, 1.0, 2.0, 4.0)


@dataclass(frozen=True)
class _Trial:
    shape: LayerShape
    deviance: float
    layer: Layer
    output_weights: np.ndarray


def choose_shape(
    inputs: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    activation: str,
    rng: np.random.Generator,
    plan: Trials,
) -> LayerShape:
    rows = rng.permutation(len(inputs))[:TRIAL_ROWS]
    inputs, targets, weights = inputs[rows], targets[rows], weights[rows]
    anchors = inputs[draw_rows(weights, plan.neurons, rng)]
    seed, width = rng.integers(1 << 32), inputs.shape[1]

    def attempt(shape: LayerShape) -> _Trial:
        # All trials use the same seed, so that only their shapes differ.
        layer = anchored_layer(anchors, activation, shape, np.random.default_rng(seed))
        factor = triangular_factor(layer.apply, inputs, targets, weights)
        factorisation = factorise(factor, targets.shape[1], len(rows))
        penalty, deviance = marginal_optimum(factorisation)
        return _Trial(shape, deviance, layer, factorisation.solve(penalty)[0])

    rounds = RELEVANCE_ROUNDS if width > 1 and len(rows) > ROWS_PER_INPUT * width else 0
    trials = []
    for fan_in in (None, 2) if width > 2 else (None,):
        starts = (attempt(LayerShape(scale, fan_in=fan_in)) for scale in plan.scales)
        trials.append(min(starts, key=lambda trial: trial.deviance))
        for _ in range(rounds):
            last = trials[-1]
            trials.append(attempt(replace(last.shape, relevance=_sensitivity(last, inputs))))
    return min(trials, key=lambda trial: trial.deviance).shape


def _sensitivity(trial: _Trial, inputs: np.ndarray) -> np.ndarray:
    """The root mean square slope of the outputs along each input, relative to the largest."""
    layer, step = trial.layer, 1e-4
    slopes = (replace(layer, biases=layer.biases + step).apply(inputs) - layer.apply(inputs)) / step
    moments = (slopes.T @ slopes) * (trial.output_weights @ trial.output_weights.T)
    squares = np.maximum(((layer.weights @ moments) * layer.weights).sum(axis=1), 0)
    return np.sqrt(squares / (squares.max() or 1.0)) + 1e-6
