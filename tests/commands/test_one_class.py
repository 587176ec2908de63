"""Labels of one class give a map of that class and of everything else."""

from pathlib import Path

import builders as b
import numpy as np
import pytest

import rselm
from rselm.training.classes.threshold import best_border

IS_WATER = b.TRUTH == 3


def water(**fields):
    table = b.polygons()
    return table[table["class"] == "water"].assign(**fields)


def test_the_map_keeps_the_code_and_the_report_claims_only_what_is_known(scene, classify):
    result, found = classify(scene, water(**{"class": 7}))
    assert [(item.code, item.name) for item in result.classes] == [(7, "7"), (8, "other")]
    np.testing.assert_array_equal(found, np.where(IS_WATER, 7, 8))
    for method in result.methods:
        assert method.producers_accuracy == [pytest.approx(1, abs=0.1), None]
        assert method.users_accuracy == method.f1 == [None, None]
        assert method.overall_accuracy is method.kappa is method.comparison is None
    assert result.whole_map_estimate is None
    assert (result.warnings, result.settings["threshold"]) == ([], 0.5)
    page = Path(result.outputs["report_html"]).read_text("utf-8")
    assert "Held-out labels found" in page and "95% interval" not in page
    assert "cannot show how much else" in str(result) and "Kappa" not in str(result)
    with pytest.raises(rselm.InputError, match="no confusion matrix"):
        rselm.plot(result.outputs["report_json"])


def test_a_single_polygon_finds_the_rest_of_its_class(scene, classify):
    result, found = classify(scene, water()[:1])
    assert ((found == 1) == IS_WATER).mean() > 0.98
    assert result.methods[0].producers_accuracy == [None, None]


def test_the_threshold_cuts_the_probabilities_and_a_model_remembers_it(noisy_scene, classify):
    sizes, probabilities = [], []
    for threshold in (0.2, 0.85):
        files = {"probabilities": True, "confidence": True, "save_model": f"{threshold}.rselm"}
        result, found = classify(noisy_scene, water(), threshold=threshold, **files)
        probabilities.append(chance := b.read(result.outputs["probabilities"]))
        is_clear = abs(chance - threshold) > 0.004  # The file's probabilities are rounded.
        np.testing.assert_array_equal((found == 1)[is_clear], (chance > threshold)[is_clear])
        confidence = b.read(result.outputs["confidence"])
        np.testing.assert_allclose(confidence, np.where(found == 1, chance, 1 - chance), atol=0.005)
        sizes.append((found == 1).sum())
    assert sizes[0] > sizes[1] > 0
    np.testing.assert_allclose(*probabilities, atol=0.005)
    for name, given in (("0.85", {}), ("0.2", {"threshold": 0.85})):
        again = rselm.predict(f"{name}.rselm", noisy_scene, "p.tif", overwrite=True, **given)
        np.testing.assert_array_equal(b.read("p.tif"), found)
        assert again.has_one_class


def test_validation_labels_of_other_classes_give_a_full_test_and_move_nothing(
    noisy_scene, classify
):
    check = b.frame([b.square(42, 20 * at + 5) for at in range(3)], **{"class": b.NAMES})
    result, found = classify(noisy_scene, water(), validation=check)
    np.testing.assert_array_equal(found, classify(noisy_scene, water())[1])
    tested = np.hstack([found[42:46, 20 * at + 5 : 20 * at + 9] for at in range(3)])
    assert result.overall_accuracy == pytest.approx(np.mean(tested == np.repeat([2, 2, 1], 4)))
    assert [item.tested_pixels for item in result.classes] == [16, 32]


def test_the_border_is_where_f1_is_best():
    rng = np.random.default_rng(0)
    inside, outside = rng.normal(1, 0.5, 2000), rng.normal(-1, 0.5, 8000)

    def f1(border):
        found = (inside >= border).sum()
        return 2 * found / (len(inside) + found + (outside >= border).sum())

    border = best_border(rng.normal(1, 0.5, 200), np.append(inside, outside))
    assert f1(border) > max(map(f1, np.linspace(-2, 2, 100))) - 0.01


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (b.polygons(), {"threshold": 0.7}, "needs labels of one class"),
        (water(), {"priors": "scene"}, "needs labels of several classes"),
        (water(), {"compare": "svm"}, "needs labels of several classes"),
        (water(), {"split": "pixels"}, "needs labels of several classes"),
        (water(), {"method": "cv,ls-svm"}, "needs labels of several classes"),
        # A second class was meant, and is lost.
        (b.plus(water(), (b.square(500, 500), "urban")), {}, "only one class, water, with usable"),
        # The classes may be in the other field.
        (b.polygons(field="type").assign(**{"class": 1}), {}, "Cannot tell which field"),
    ],
)
def test_what_is_not_clearly_one_class_is_refused(scene, labels, options, message):
    with pytest.raises(rselm.RselmError, match=message):
        rselm.classify(scene, labels, "m.tif", **options)
    assert not list(Path().iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"best": True, "review": True, "save_samples": "samples.csv", "unfamiliar": True},
        {"smooth": 1, "method": "affinity,cv", "unlabelled": 50, "confidence": True},
        {"smooth": 3, "context": 3, "index": "NDVI", "resolution": 30},
    ],
)
def test_one_class_goes_with_the_other_options(options, classify):
    scene = b.write_scaled("s.tif", b.pixels())
    result, found = classify(scene, water(name="water").drop(columns="class"), **options)
    assert ((found == 1) == IS_WATER).mean() > 0.95
    assert result.classes[0].name == "water"


def test_the_rest_takes_no_code_of_the_users_legend(scene, classify):
    Path("legend.csv").write_text("code,name\n41,water\n42,forest\n90,urban\n")
    _, found = classify(scene, water(), legend="legend.csv")
    np.testing.assert_array_equal(found, np.where(IS_WATER, 41, 91))


def test_a_class_named_other_and_a_raster_of_one_code(scene, classify):
    result, _ = classify(scene, water(**{"class": "Other"}))
    assert [item.name for item in result.classes] == ["Other", "the rest"]
    image = np.where(b.label_image() == 3, 3, 0).astype("uint8")
    _, found = classify(scene, b.write_raster("labels.tif", image, nodata=0))
    np.testing.assert_array_equal(found, np.where(IS_WATER, 3, 4))
