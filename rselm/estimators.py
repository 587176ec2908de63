"""The ELM as scikit-learn estimators. The fitting itself is in ``rselm.learners.elm``."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rselm.base import limits
from rselm.errors import InputError, OptionError
from rselm.learners.calibration import fit_sharpness, probabilities
from rselm.learners.elm.affinity import AFFINITIES
from rselm.learners.elm.hidden import ACTIVATIONS
from rselm.learners.elm.methods import DISTRIBUTIONS, SOLVERS, Problem, Settings
from rselm.learners.elm.repeats import independent_rows
from rselm.learners.elm.scaling import SCALINGS
from rselm.learners.learner import TrainingSet, class_targets

CALIBRATION_FOLDS = 4
CALIBRATION_ROWS = 20_000


class _ELM(BaseEstimator):
    def __init__(
        self,
        method: str = "a-optimal",
        *,
        n_neurons: int = 1000,
        activation: str = "tanh",
        penalty: float | None = None,
        affinity: str = "cosine",
        weights: str = "adaptive",
        scaling: str = "clipped",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.n_neurons = n_neurons
        self.activation = activation
        self.penalty = penalty
        self.affinity = affinity
        self.weights = weights
        self.scaling = scaling
        self.random_state = random_state

    def _settings(self) -> Settings:
        choices: dict[str, Collection[str]] = {
            "method": SOLVERS,
            "activation": ACTIVATIONS,
            "affinity": AFFINITIES,
            "weights": DISTRIBUTIONS,
            "scaling": SCALINGS,
        }
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in tuple(allowed):
                raise OptionError(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
        neurons, penalty = self.n_neurons, self.penalty
        if not isinstance(neurons, Integral) or not 1 <= neurons <= limits.NEURONS:
            raise OptionError(f"n_neurons must be from 1 to {limits.NEURONS}, not {neurons!r}.")
        is_valid = isinstance(penalty, Real) and 0 <= float(penalty) < np.inf
        if not is_valid and (self.method == "ridge" or penalty is not None):
            raise OptionError(f"method='ridge' needs a penalty of 0 or more, not {penalty!r}.")
        seed = int(check_random_state(self.random_state).randint(1 << 31))
        return Settings(
            neurons, self.activation, self.weights, self.scaling, penalty, self.affinity, seed
        )

    def _train(self, data: TrainingSet, unlabelled: ArrayLike | None) -> Problem:
        if unlabelled is not None:
            with _as_input_error():
                rows = validate_data(
                    self, unlabelled, reset=False, dtype=float, ensure_min_samples=0
                )
            data = replace(data, unlabelled=rows)
        problem = Problem(independent_rows(data), self._settings())
        fit = SOLVERS[self.method](problem)
        self._network, self.penalty_ = fit.network, fit.penalty
        return problem

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "penalty_")
        with _as_input_error():
            features = validate_data(self, X, reset=False, dtype=float)
        return self._network.scores(features)


class ELMRegressor(RegressorMixin, _ELM):
    """An Extreme Learning Machine for one or several outputs. It scales its own inputs.

    Parameters
    ----------
    method : "a-optimal", "plain", "ridge", "cv", "affinity", "multilayer" or "ls-svm"
        How the output weights are regularised. The last two use the A-optimal rule too: in each of
        two hidden layers, and in a least-squares support vector machine, which has no such layer.
    n_neurons : int
        The size of the random hidden layer.
    activation : "tanh", "softsign", "sigmoid" or "relu"
    penalty : float
        Required by "ridge"; the other methods ignore it.
    affinity : "cosine" or "gaussian"
        The similarity measure of the "affinity" method.
    weights : "adaptive", "normal" or "uniform"
        The hidden weights: normal, with a scale and sparsity chosen on the training rows; normal
        with a fixed scale; or uniform on -0.5..0.5, as in the papers.
    scaling : "clipped", "standard" or "compressed"
        Standardise after clipping to the training range; only standardise, as in the papers; or
        compress bright values first, as for scenes.
    random_state : int, RandomState or None

    Attributes
    ----------
    penalty_ : float or None
        The penalty that was used: 0 for "plain", and None for "affinity". For "multilayer" it is
        the last layer's, and for "ls-svm" it is 1 / C.

    Examples
    --------
    >>> x = np.linspace(-3, 3, 200)[:, None]
    >>> ELMRegressor().fit(x, np.sin(x[:, 0])).predict([[1.0]]).round(2)
    array([0.84])
    """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        unlabelled: ArrayLike | None = None,
    ) -> Self:
        """Train. A weight of 2 counts a row twice; "affinity" also learns from ``unlabelled``."""
        with _as_input_error():
            features, values = validate_data(self, X, y, dtype=float, multi_output=True)
            values = check_array(values, dtype=float, ensure_2d=False, input_name="y")
        weights = _row_weights(sample_weight, len(features))
        self._output_shape = values.shape[1:]
        targets = values.reshape(len(values), -1)
        # The affinity method has no intercept, and gives unlabelled rows the target 0.
        self._target_mean = np.average(targets, axis=0, weights=weights)
        centred = targets - self._target_mean
        # The outputs share a layer and a penalty, so they are standardised to count equally.
        spread = np.sqrt(np.average(np.square(centred), axis=0, weights=weights))
        self._target_spread = np.where(np.ptp(targets[weights > 0], axis=0) > 0, spread, 1.0)
        self._train(TrainingSet(features, centred / self._target_spread, weights), unlabelled)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        outputs = self._scores(X) * self._target_spread + self._target_mean
        return outputs.reshape(-1, *self._output_shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class ELMClassifier(ClassifierMixin, _ELM):
    """An Extreme Learning Machine classifier with calibrated probabilities.

    It takes the parameters of `ELMRegressor`, and ``class_weight``: None, "balanced", or a weight
    for each class.

    Examples
    --------
    >>> x = [[0.0], [0.1], [0.2], [1.0], [1.1], [1.2]]
    >>> ELMClassifier().fit(x, list("aaabbb")).predict([[0.05], [1.15]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        method: str = "a-optimal",
        *,
        n_neurons: int = 1000,
        activation: str = "tanh",
        penalty: float | None = None,
        affinity: str = "cosine",
        weights: str = "adaptive",
        scaling: str = "clipped",
        class_weight: str | dict[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        super().__init__(
            method,
            n_neurons=n_neurons,
            activation=activation,
            penalty=penalty,
            affinity=affinity,
            weights=weights,
            scaling=scaling,
            random_state=random_state,
        )
        self.class_weight = class_weight

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        unlabelled: ArrayLike | None = None,
    ) -> Self:
        """Train. A weight of 2 counts a row twice; "affinity" also learns from ``unlabelled``."""
        with _as_input_error():
            features, labels = validate_data(self, X, y, dtype=float)
            check_classification_targets(labels)
            weights = _row_weights(sample_weight, len(features))
            self.classes_, classes = np.unique(labels, return_inverse=True)
            if len(self.classes_) < 2:
                raise InputError("y holds only one class; a classifier needs two or more.")
            shares = compute_class_weight(
                self.class_weight, classes=self.classes_, y=labels, sample_weight=weights
            )
        weighted = weights * np.nan_to_num(shares, posinf=0)[classes]
        if weighted.min() < 0 or not weighted.any():
            raise OptionError("class_weight must not be negative or all zero.")
        weights = weighted * (weights.sum() / weighted.sum())
        data = TrainingSet(features, class_targets(classes, len(self.classes_)), weights)
        self._sharpness = self._calibrate(self._train(data, unlabelled))
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores, near +1 for a row's class. With two classes, only the second class's score."""
        scores = self._scores(X)
        return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        winners = self._scores(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Probabilities, calibrated on cross-validated scores of the training rows."""
        return probabilities(self._scores(X), self._sharpness)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Class weights hardly affect these: "plain" fits every row, "affinity" has no intercept.
        tags.classifier_tags.poor_score = self.method in ("plain", "affinity")
        return tags

    def _calibrate(self, problem: Problem) -> float:
        rng = problem.generator(3)
        data = problem.data.take(rng.permutation(len(problem.inputs))[:CALIBRATION_ROWS])
        folds = data.deal_folds(CALIBRATION_FOLDS, rng)
        scores = np.zeros_like(data.targets)
        for fold in np.unique(folds) if len(folds) > 1 else ():
            rest = Problem(data.take(folds != fold), problem.settings, problem.layer)
            network = SOLVERS[self.method](rest).network
            scores[folds == fold] = network.scores(data.features[folds == fold])
        return fit_sharpness(scores, data.targets.argmax(axis=1), data.weights, len(scores))


@contextmanager
def _as_input_error() -> Iterator[None]:
    """Raise scikit-learn's ValueError as rselm's InputError, with the same message."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def _row_weights(sample_weight: ArrayLike | None, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    with _as_input_error():
        given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
        weights = check_array(given, dtype=float, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}; expected ({rows},).")
    if weights.min() < 0 or not weights.any():
        raise InputError("sample_weight must not be negative or all zero.")
    # Integer weights are counts. Others are relative, so they are scaled to keep the sample's size.
    return weights if (weights % 1 == 0).all() else weights / weights[weights > 0].mean()
