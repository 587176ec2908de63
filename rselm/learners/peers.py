"""The scikit-learn models of --compare. This module is imported only when they are needed."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

SEARCH_FOLDS = 3


def fit_peer(peer: Any, features: np.ndarray, answers: np.ndarray, seed: int) -> Any:
    """``peer`` is "forest", "svm", or an estimator, which is left as it is.

    The answers are integers for classes, and floats for values.
    """
    has_classes = answers.dtype.kind == "i"
    if peer == "forest" and has_classes:
        peer = RandomForestClassifier(100, random_state=seed)
    elif peer == "svm" and has_classes:
        peer = make_pipeline(StandardScaler(), _tuned_svm(features.shape[1], answers))
    elif peer == "forest":  # Breiman's forest for regression tries a third of the features.
        peer = RandomForestRegressor(100, max_features=1 / 3, random_state=seed)
    elif peer == "svm":
        machine = (
            _searched(SVR(), features.shape[1], [1, 10], "neg_mean_squared_error")
            if len(answers) >= 2 * SEARCH_FOLDS
            else SVR()
        )
        peer = TransformedTargetRegressor(
            make_pipeline(StandardScaler(), machine), transformer=StandardScaler()
        )
    return clone(peer, safe=False).fit(features, answers)


def _tuned_svm(columns: int, classes: np.ndarray) -> Any:
    machine = SVC(class_weight="balanced")
    if np.sort(np.bincount(classes))[-2] < SEARCH_FOLDS:
        return machine  # A search needs two classes in every fold.
    return _searched(machine, columns, [1, 10, 100])


def _searched(machine: Any, columns: int, costs: list[float], scoring: str | None = None) -> Any:
    grid = {"C": costs, "gamma": np.array([0.25, 1, 4]) / columns}
    return GridSearchCV(machine, grid, scoring=scoring, cv=SEARCH_FOLDS)
