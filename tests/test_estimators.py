import doctest
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import rselm
from rselm import ELMClassifier, ELMRegressor, estimators

SMALL = {"n_neurons": 60, "weights": "normal"}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [ELMClassifier, ELMRegressor])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        *(
            {"method": name, "penalty": 0.1, **SMALL}
            for name in ("plain", "ridge", "cv", "affinity")
        ),
    ],
    ids=lambda settings: settings.get("method", "default"),
)
def test_scikit_learns_checks_pass(kind, settings):
    outcomes = check_estimator(kind(**settings), on_fail=None)
    assert len(outcomes) > 40
    assert [item["check_name"] for item in outcomes if item["status"] == "failed"] == []


def test_the_docstring_examples_run():
    assert doctest.testmod(estimators) == (0, 4)


def test_it_works_in_a_pipeline_and_a_grid_search():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), ELMClassifier("ridge", **SMALL)),
        {"elmclassifier__penalty": [1.0, 1e9]},
        scoring="neg_log_loss",
        cv=3,
    ).fit(*load_wine(return_X_y=True))
    assert search.best_estimator_[-1].penalty_ == 1.0


def test_unscaled_inputs_need_no_tuning():
    assert cross_val_score(ELMClassifier(), *load_wine(return_X_y=True), cv=3).mean() > 0.93


@pytest.mark.parametrize("rows", [120, 1200])
def test_regression_beats_a_linear_fit_with_fewer_or_more_rows_than_neurons(rows):
    x, y = make_friedman1(rows + 1000, noise=1, random_state=0)
    outputs = np.column_stack([y, -2 * y])
    fits = [
        kind.fit(x[:rows], outputs[:rows])
        for kind in (ELMRegressor(n_neurons=400), LinearRegression())
    ]
    elm, linear = (np.abs(fit.predict(x[rows:]) - outputs[rows:]).mean() for fit in fits)
    assert elm < 0.85 * linear


def test_weights_decide_a_conflict_and_their_scale_does_not_matter():
    x, y = np.repeat(np.linspace(0, 1, 40), 2)[:, None], np.tile([0.0, 1.0], 40)
    weights = np.tile([0.1, 0.3], 40)
    found = [ELMRegressor(**SMALL).fit(x, y, weights * scale).predict(x) for scale in (1, 1e-4)]
    np.testing.assert_allclose(found, 0.75, atol=1e-6)


def test_rows_that_repeat_by_chance_count_as_observations():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (2000, 2))
    exclusive_or = x[:, 0] ^ x[:, 1]
    for method in ("a-optimal", "cv"):
        assert ELMRegressor(method, **SMALL).fit(x, exclusive_or).score(x, exclusive_or) > 0.99
    noisy = exclusive_or ^ (rng.random(2000) < 0.1)
    confidence = ELMClassifier(**SMALL).fit(x, noisy).predict_proba(x).max(axis=1)
    assert confidence.mean() == pytest.approx(0.9, abs=0.03)


def test_duplicate_rows_do_not_change_the_fit():
    x, y = make_friedman1(50, noise=3, random_state=0)
    once, copied = (
        ELMRegressor(n_neurons=200).fit(x.repeat(times, axis=0), y.repeat(times)).predict(x)
        for times in (1, 30)
    )
    np.testing.assert_allclose(copied, once, atol=0.05)


def test_an_output_does_not_depend_on_the_units_of_another():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (300, 2))
    y = np.column_stack([np.sin(2 * x[:, 0]), rng.normal(size=300)])
    alike, unlike = (ELMRegressor(**SMALL).fit(x, y * [1, k]).predict(x) for k in (1, 1e5))
    np.testing.assert_allclose(unlike / [1, 1e5], alike, atol=1e-6)


def test_the_papers_weights_are_uniform():
    x, y = load_wine(return_X_y=True)
    weights = ELMRegressor(weights="uniform").fit(x, y)._network.layer.weights
    assert np.abs(weights).max() <= 0.5
    assert weights.std() == pytest.approx(12**-0.5, rel=0.03)


def test_unlabelled_rows_change_only_the_affinity_method():
    x, y = load_wine(return_X_y=True)
    for method, changes in (("affinity", True), ("a-optimal", False)):
        alone, helped = (
            ELMClassifier(method, **SMALL)
            .fit(x[::6], y[::6], unlabelled=extra)
            .decision_function(x)
            for extra in (None, x[1::2])
        )
        assert np.allclose(alone, helped) != changes


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: ELMRegressor().fit([[np.nan], [1]], [0, 1]), "NaN"),
        (lambda: ELMRegressor().fit(np.zeros((0, 3)), []), "0 sample"),
        (lambda: ELMRegressor().fit(np.eye(3), [1, 2, 3]).predict([[1, 2]]), "2 features"),
        (
            lambda: ELMRegressor("affinity").fit(np.eye(3), [1, 2, 3], unlabelled=[[1]]),
            "1 features",
        ),
        (lambda: ELMRegressor("ridge").fit(np.eye(3), [1, 2, 3]), "needs a penalty"),
        (lambda: ELMRegressor("lasso").fit(np.eye(3), [1, 2, 3]), "one of a-optimal"),
        (lambda: ELMRegressor(n_neurons=10**7).fit(np.eye(3), [1, 2, 3]), "n_neurons"),
        (lambda: ELMClassifier().fit(np.eye(3), [1, 1, 1]), "one class"),
        (lambda: ELMClassifier(class_weight={1: -1}).fit(np.eye(2), [1, 2]), "negative"),
    ],
)
def test_bad_input_is_a_clear_error(use, message):
    with pytest.raises(rselm.RselmError, match=message):
        use()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It reads peak memory from Linux's /proc.")
def test_a_million_rows_train_in_under_a_gigabyte():
    """The hidden layer's outputs alone would take more than that, if all were held at once."""
    code = """
import numpy as np, rselm
x = np.random.default_rng(0).normal(size=(1_000_000, 7))
y = x[:, :5].argmax(axis=1)
print(rselm.ELMClassifier(n_neurons=128).fit(x, y).score(x[:9999], y[:9999]))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    accuracy, kilobytes = subprocess.check_output([sys.executable, "-c", code]).split()
    assert float(accuracy) > 0.9
    assert int(kilobytes) < 1e6


def test_probabilities_are_calibrated_on_statlog_landsat(data):
    train, test = (
        np.loadtxt(data / "tables" / f"landsat_satellite_{part}.csv", delimiter=",", skiprows=1)
        for part in ("train", "test")
    )
    fitted = ELMClassifier().fit(train[:, :-1], train[:, -1])
    confidence = fitted.predict_proba(test[:, :-1]).max(axis=1)
    right = fitted.predict(test[:, :-1]) == test[:, -1]
    gaps = np.bincount((confidence * 10).astype(int), confidence - right)
    error = np.abs(gaps).sum() / len(test)
    print(f"accuracy {right.mean():.3f}, expected calibration error {error:.3f}")
    assert right.mean() > 0.88
    assert error < 0.05
