"""Train as the estimators do, but with one hidden layer and factorisation for several methods."""

from typing import Any

import numpy as np

from rselm.estimators import ELMRegressor
from rselm.learners.elm.methods import SOLVERS, Problem
from rselm.learners.elm.repeats import independent_rows
from rselm.learners.learner import TrainingSet

DEFAULT_NEURONS = ELMRegressor().n_neurons
# Qian's ELM and RELM, and their names on the page.
QIAN_METHODS = {"plain": "plain", "a-optimal": "A-optimal"}


def make_problem(
    features: np.ndarray,
    targets: np.ndarray,
    unlabelled: np.ndarray | None = None,
    **parameters: Any,
) -> Problem:
    """The problem that an estimator with these parameters solves."""
    columns = targets.reshape(len(targets), -1)
    data = TrainingSet(features, columns, np.ones(len(features)), unlabelled=unlabelled)
    return Problem(independent_rows(data), ELMRegressor(**parameters)._settings())


def predict(problem: Problem, method: str, features: np.ndarray) -> np.ndarray:
    """A value for each row, or a row of values if there are several outputs."""
    scores = SOLVERS[method](problem).network.scores(features)
    return scores[:, 0] if scores.shape[1] == 1 else scores


def rmse(predicted: np.ndarray, true: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(predicted - true))))
