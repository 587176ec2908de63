"""The reported accuracy is honest, and is that of the map."""

import builders as b
import numpy as np
import pytest
from builders import NAMES, TRUTH
from sklearn.metrics import confusion_matrix

import rselm
from rselm.base import limits
from rselm.gis import grid


def memorisable():
    """Forty patches, each of one spectrum of its own. A spectrum says nothing of the class."""
    rng = np.random.default_rng(0)
    spectra = np.kron(rng.uniform(1000, 9000, (7, 5, 8)), np.ones((8, 8)))
    shapes = [b.square(8 * row + 2, 8 * column + 2) for row in range(5) for column in range(8)]
    labels = b.frame(shapes, **{"class": rng.permutation(np.arange(40) % 4 + 1)})
    return b.write_raster("s.tif", spectra + rng.normal(0, 5, spectra.shape)), labels


@pytest.mark.parametrize("options", [{}, {"smooth": 3}])
def test_nothing_of_a_held_out_patch_trains_its_fold(options, classify):
    scene, labels = memorisable()
    result, found = classify(scene, labels, method="plain,a-optimal", **options)
    # The map's own model has learnt every patch by heart, so a leak would score 100%.
    assert found[3::8, 3::8].ravel().tolist() == labels["class"].tolist()
    assert [method.overall_accuracy < 0.5 for method in result.methods] == [True, True]


def test_split_pixels_tests_only_pixels_that_did_not_train(classify):
    noise = np.random.default_rng(0).uniform(1000, 9000, (7, *TRUTH.shape))
    scene, labels = b.write_raster("s.tif", noise), b.polygons()
    result, _ = classify(scene, labels, split="pixels", per_class=32, method="plain")
    assert result.overall_accuracy < 0.55  # With more neurons than pixels, a leak scores 100%.


@pytest.mark.parametrize("options", [{"smooth": 5}, {"context": 3, "smooth": 3}])
def test_scattered_points_are_scored_as_the_map_has_them(options, labels, classify, monkeypatch):
    values = b.pixels(noise=9000)
    values[:, 44, ::3] = 0
    scene = b.write_raster("s.tif", values, tiled=True, blockxsize=32, blockysize=32)
    monkeypatch.setattr(grid, "WINDOW_PIXELS", 32 * 32)
    rows, columns = np.array([(r, c) for r in (0, 10, 21, 32, 43, 47) for c in range(0, 60, 7)]).T
    check = b.frame(map(b.centre, rows, columns), **{"class": np.take(NAMES, columns // 20)})
    result, found = classify(scene, labels, validation=check, **options)
    expected = confusion_matrix(found[rows, columns], TRUTH[rows, columns])
    assert result.methods[0].confusion == expected.tolist()
    assert 0.5 < result.overall_accuracy < 1


def test_smoothing_does_not_count_against_the_training_limit(scene, labels, monkeypatch):
    monkeypatch.setattr(limits, "TRAINING_VALUES", 192 * 7)
    assert rselm.train(scene, labels, smooth=7).overall_accuracy == 1
    with pytest.raises(rselm.InputError, match="past the limit"):
        rselm.train(scene, labels, "other.rselm", context=3)
