"""--compare tests scikit-learn's classifiers on rselm's own pixels, features and folds."""

import json
from pathlib import Path

import builders as b
import numpy as np
import pytest
from builders import NAMES, TRUTH
from scipy.stats import binomtest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import rselm
from rselm.training.classes import fitting

# Each point is a patch of its own, so the paired test is McNemar's.
ROWS, COLUMNS = np.array([(row, column) for row in (42, 44, 46) for column in range(0, 60, 2)]).T
CHECK = b.frame(map(b.centre, ROWS, COLUMNS), **{"class": np.take(NAMES, COLUMNS // 20)})


def labelled(scene):
    drawn = b.label_image()
    return b.read(scene, None)[:, drawn > 0].T.astype("float32"), drawn[drawn > 0]


def as_set(rows):
    return frozenset(map(tuple, rows.tolist()))


@pytest.fixture(scope="module")
def compared(tmp_path_factory, noisy_scene, labels):
    path = tmp_path_factory.mktemp("compared") / "map.tif"
    peers = ["forest", "svm", DummyClassifier()]
    return rselm.classify(noisy_scene, labels, path, compare=peers, validation=CHECK, seed=3)


def test_a_classifier_gets_the_folds_of_rselms_methods(noisy_scene, labels, classify, monkeypatch):
    seen, fit_methods = [], fitting.fit_methods

    def recorded(methods, data, *others):
        seen.append(as_set(data.features))
        return fit_methods(methods, data, *others)

    monkeypatch.setattr(fitting, "fit_methods", recorded)
    peers = [GaussianNB(), KNeighborsClassifier(1), KNeighborsClassifier(9)]
    result, _ = classify(noisy_scene, labels, compare=peers)
    pixels, classes = labelled(noisy_scene)
    folds = [rows for rows in seen if len(rows) < len(pixels)]
    [fold_of] = np.array([[k for k in range(5) if (*row,) not in folds[k]] for row in pixels]).T
    for peer, found in zip(peers, result.peers, strict=True):
        expected = cross_val_predict(peer, pixels, classes, cv=PredefinedSplit(fold_of))
        assert found.confusion == confusion_matrix(expected, classes).tolist()
        assert not hasattr(peer, "classes_")
    names = ["GaussianNB", "KNeighborsClassifier", "KNeighborsClassifier 2"]
    assert [peer.name for peer in result.peers] == names


def test_forest_and_svm_are_scikit_learns(compared, noisy_scene):
    pixels, classes = labelled(noisy_scene)
    grid = {"C": [1, 10, 100], "gamma": [0.25 / 7, 1 / 7, 4 / 7]}
    machine = GridSearchCV(SVC(class_weight="balanced"), grid, cv=3)
    peers = RandomForestClassifier(random_state=3), make_pipeline(StandardScaler(), machine)
    tested, truth = b.read(noisy_scene, None)[:, ROWS, COLUMNS].T, TRUTH[ROWS, COLUMNS]
    for peer, found in zip(peers, compared.peers, strict=False):
        expected = peer.fit(pixels, classes).predict(tested.astype("float32"))
        assert found.confusion == confusion_matrix(expected, truth).tolist()


def test_the_reports_show_each_peer_with_the_paired_test(compared):
    truth = TRUTH[ROWS, COLUMNS]
    own, other = truth == 1, b.read(compared.outputs["map"])[ROWS, COLUMNS] == truth
    test = compared.peers[2].comparison
    assert test.against == "a-optimal"
    assert test.accuracy_difference == pytest.approx(own.mean() - other.mean())
    assert test.p_value == pytest.approx(binomtest(sum(own & ~other), sum(own != other)).pvalue)

    page, report, table = (
        Path(compared.outputs[key]).read_text("utf-8")
        for key in ("report_html", "report_json", "confusion_csv")
    )
    points = 100 * (other.mean() - own.mean())
    assert (
        f"model DummyClassifier is {points:.1f} percentage points less accurate than the a-" in page
    )
    names = ["forest", "svm", "DummyClassifier"]
    assert [peer["name"] for peer in json.loads(report)["peers"]] == names
    for name in names:
        assert f"<th>{name}</th>" in page
        assert f"\n  {name} " in str(compared)
        assert f"\n{name},water," in table


def test_peers_change_neither_the_map_nor_the_methods(compared, noisy_scene, labels, classify):
    result, found = classify(noisy_scene, labels, validation=CHECK, seed=3)
    np.testing.assert_array_equal(found, b.read(compared.outputs["map"]))
    assert (result.methods, result.peers) == (compared.methods, [])


def test_a_peer_sees_the_context_features(noisy_scene, labels):
    alone, helped = (
        rselm.train(
            noisy_scene, labels, f"{size}.rselm", compare=NearestCentroid(), context=size, neurons=8
        ).peers[0]
        for size in (1, 3)
    )
    assert helped.overall_accuracy > alone.overall_accuracy + 0.04


def test_a_peer_that_fails_is_a_clear_error_and_leaves_no_file(scene, labels):
    with pytest.raises(rselm.InputError, match=r"KNeighborsClassifier of `compare` failed.*999"):
        rselm.classify(scene, labels, "m.tif", compare=KNeighborsClassifier(999))
    assert not list(Path().iterdir())
