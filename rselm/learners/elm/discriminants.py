"""Fisher's discriminant analysis, before and after the hidden layer of an A-optimal network.

Both steps are linear and fold into the network's weights, so they cost no time in mapping.
"""

from dataclasses import replace

import numpy as np

from rselm.learners.elm.hidden import ACTIVATIONS, Layer, draw_rows
from rselm.learners.elm.methods import Problem, Solution
from rselm.learners.elm.network import Network
from rselm.learners.learner import TrainingSet

# This multiple of the mean variance is added to the variances within classes. A few patches say
# little about how a class varies, and the scores of training rows vary less than those of new rows.
INPUT_SHRINKAGE, SCORE_SHRINKAGE = 0.03, 1.0


def fit_discriminant_network(problem: Problem) -> Solution:
    """Fit an A-optimal network, with discriminant analysis before and after its hidden layer."""
    shaped = problem.with_layer(discriminant_layer(problem))
    risk = shaped.risk()
    network = shaped.network(penalty := risk.minimiser())
    return Solution(with_discriminant_scores(network, problem.data), penalty, risk)


def discriminant_layer(problem: Problem) -> Layer:
    """The problem's layer, with every second neuron drawn anew to lean towards the discriminants.

    With many bands, nearly every random direction misses the few that tell classes apart. The other
    neurons stay as they are, since discriminants from a few patches can mislead.
    """
    data, inputs, rng = problem.data, problem.inputs, problem.generator(4)
    means, within = _class_moments(inputs, data, INPUT_SHRINKAGE)
    variances, axes = np.linalg.eigh(within)
    whitening = axes / np.sqrt(variances)
    _, separation, directions = np.linalg.svd(
        (means - means.mean(axis=0)) @ whitening, full_matrices=False
    )
    # The root keeps the weaker discriminants in play, since they separate the similar classes.
    discriminants = whitening @ directions.T * np.sqrt(separation)
    spread = np.sqrt(
        np.average(np.square(inputs @ discriminants).sum(axis=1), weights=data.weights)
    )
    weights, biases = problem.layer.weights.copy(), problem.layer.biases.copy()
    neurons = len(biases[::2])
    # Half of the variance of each sum lies along the discriminants.
    drawn = discriminants @ rng.normal(size=(len(separation), neurons)) / (spread or 1.0)
    drawn += rng.normal(size=drawn.shape) / np.sqrt(len(drawn))
    drawn *= problem.settings.weight_scale * ACTIVATIONS[problem.layer.kind][1] / np.sqrt(2)
    anchors = inputs[draw_rows(data.weights, neurons, rng)]
    weights[:, ::2], biases[::2] = drawn, -(anchors.T * drawn).sum(axis=0)
    return Layer(weights, biases, problem.layer.kind)


def with_discriminant_scores(network: Network, data: TrainingSet) -> Network:
    """Score each class by linear discriminant analysis of the network's outputs.

    Least squares gives low scores to a class that lies between others, so they mask it. This is
    the cure of Hastie, Tibshirani and Buja (1994), flexible discriminant analysis.
    """
    scores = network.scores(data.features)
    means, within = _class_moments(scores, data, SCORE_SHRINKAGE)
    if len(means) < scores.shape[1]:
        return network  # A class has no rows, and so no mean.
    slopes = np.linalg.solve(within, means.T)
    offsets = -(means.T * slopes).sum(axis=0) / 2
    slopes, offsets = slopes - slopes.mean(axis=1, keepdims=True), offsets - offsets.mean()
    # One common factor and offset bring the scores back to the targets' range of -1 to 1.
    rescored = scores @ slopes + offsets
    size = data.weights @ np.square(rescored).sum(axis=1)
    factor = data.weights @ (rescored * data.targets).sum(axis=1) / size if size else 0.0
    if factor <= 0:
        return network  # The outputs do not tell the classes apart.
    return replace(
        network,
        output_weights=factor * network.output_weights @ slopes,
        intercept=factor * (network.intercept @ slopes + offsets) + data.targets.mean(),
    )


def _class_moments(
    values: np.ndarray, data: TrainingSet, shrinkage: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each class that has rows, and the shrunken covariance within the classes."""
    _, classes = np.unique(data.targets.argmax(axis=1), return_inverse=True)
    means = np.array([values[classes == at].mean(axis=0) for at in range(classes.max() + 1)])
    deviations = values - means[classes]
    within = (deviations.T * data.weights) @ deviations / data.weights.sum()
    # The small constant covers classes whose rows are all the same.
    return means, within + (shrinkage * within.diagonal().mean() + 1e-6) * np.eye(len(within))
