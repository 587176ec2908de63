"""The scikit-learn classifiers of --compare. This module is imported only when they are needed."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

SEARCH_FOLDS = 3


def fit_peer(peer: Any, features: np.ndarray, classes: np.ndarray, seed: int) -> Any:
    """``peer`` is "forest", "svm", or a classifier. The caller's classifier is left as it is."""
    if peer == "forest":
        peer = RandomForestClassifier(100, random_state=seed)
    elif peer == "svm":
        peer = make_pipeline(StandardScaler(), _tuned_svm(features.shape[1], classes))
    return clone(peer, safe=False).fit(features, classes)


def _tuned_svm(columns: int, classes: np.ndarray) -> Any:
    machine = SVC(class_weight="balanced")
    if np.sort(np.bincount(classes))[-2] < SEARCH_FOLDS:
        return machine  # A search needs two classes in every fold.
    grid = {"C": [1, 10, 100], "gamma": np.array([0.25, 1, 4]) / columns}
    return GridSearchCV(machine, grid, cv=SEARCH_FOLDS)
