"""The discriminants of the default method, and the methods that must not have them."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from rselm.learners.elm import discriminants
from rselm.learners.elm.methods import SOLVERS, Problem
from rselm.learners.elm.scene_learner import ElmLearner, scene_settings
from rselm.learners.learner import TrainingSet, class_targets
from rselm.options.training import ClassifierOptions


def training_set(features, classes):
    targets = class_targets(classes, classes.max() + 1)
    return TrainingSet(features, targets, np.ones(len(classes)), np.arange(len(classes)))


def problem(features, classes, neurons):
    data = training_set(features, classes)
    return Problem(data, scene_settings(ClassifierOptions().replaced(neurons=neurons), data))


def spectra(rows, bands, count, gap=0.5):
    """Strong noise that the bands share hides the small differences between the classes."""
    rng = np.random.default_rng(0)
    classes = np.arange(rows) % count
    shared = rng.normal(size=(rows, 6)) @ rng.normal(size=(6, bands))
    own = gap * rng.normal(size=(count, bands))[classes] + 0.3 * rng.normal(size=(rows, bands))
    return 100 + shared + own, classes


class Shrunken:
    """A covariance estimator for scikit-learn, which calls it for each class."""

    def __init__(self, shrinkage):
        self.shrinkage = shrinkage

    def fit(self, rows):
        own = np.cov(rows.T, bias=True)
        self.covariance_ = own + (self.shrinkage * own.diagonal().mean() + 1e-6) * np.eye(len(own))


def analysis(rows, classes, shrinkage):
    estimator = Shrunken(shrinkage)
    return LinearDiscriminantAnalysis("lsqr", covariance_estimator=estimator).fit(rows, classes)


def test_the_scores_are_scikit_learns_discriminant_analysis_of_the_outputs():
    features, classes = spectra(200, 10, 4)
    task = problem(features[:120], classes[:120], 30)
    network = SOLVERS["a-optimal"](task).network
    outputs = network.scores(features)
    fitted = analysis(outputs[:120], classes[:120], discriminants.SCORE_SHRINKAGE)
    expected = fitted.decision_function(outputs)
    expected -= expected.mean(axis=1, keepdims=True)
    targets = task.data.targets
    factor = np.linalg.lstsq(expected[:120].reshape(-1, 1), targets.ravel())[0]
    found = discriminants.with_discriminant_scores(network, task.data).scores(features)
    np.testing.assert_allclose(found, factor * expected + targets.mean(), atol=1e-8)


def test_every_second_neuron_has_half_of_its_variance_along_fishers_directions():
    features, classes = spectra(300, 12, 3)
    task = problem(features, classes, 40_000)
    layer = discriminants.discriminant_layer(task)
    np.testing.assert_array_equal(layer.weights[:, 1::2], task.layer.weights[:, 1::2])

    fitted = analysis(task.inputs, classes, discriminants.INPUT_SHRINKAGE)
    ratios, directions = eigh(np.cov(fitted.means_.T), fitted.covariance_)
    along = (directions[:, -2:] * np.sqrt(ratios[-2:])) @ directions[:, -2:].T
    along /= np.trace(task.inputs @ along @ task.inputs.T) / 300
    expected = task.layer.weights.var() * (12 * along + np.eye(12)) / 2
    found = np.cov(layer.weights[:, ::2])
    assert np.linalg.norm(found - expected) < 0.03 * np.linalg.norm(expected)


def test_they_gain_much_with_many_bands():
    features, classes = spectra(1300, 100, 5, gap=0.25)
    data = training_set(features[:300], classes[:300])
    options = ClassifierOptions(neurons=64)
    # Rows without patches follow the papers' protocol, which has no discriminants.
    learners = (ElmLearner(own, (1.0,), options) for own in (data, replace(data, patches=None)))
    default, without = (
        (fit.predictor.network.scores(features[300:]).argmax(axis=1) == classes[300:]).mean()
        for fit in (learner.fit("a-optimal") for learner in learners)
    )
    assert default > max(without + 0.1, 0.9)


def test_classes_that_are_all_alike_or_have_no_spread_give_finite_scores():
    classes = np.arange(12) % 3
    for features, right in ((np.ones((12, 4)), 4), (np.eye(3, 4)[classes], 12)):
        fit = discriminants.fit_discriminant_network(problem(features, classes, 10))
        scores = fit.network.scores(features)
        assert np.isfinite(scores).all()
        assert (scores.argmax(axis=1) == classes).sum() == right
