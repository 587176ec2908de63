"""What models of values share with those of classes: smoothing, --best, adapting and pooling."""

from pathlib import Path

import builders as b
import numpy as np
import pytest
from scipy import ndimage

import rselm
from rselm.training.classes import samples

RNG = np.random.default_rng(0)
FIELD = ndimage.gaussian_filter(RNG.normal(size=b.TRUTH.shape), 5, mode="wrap")
FIELD = 50 + 15 * (FIELD - FIELD.mean()) / FIELD.std()
CELLS = RNG.permutation(np.argwhere(b.TRUTH))
QUICK = {"neurons": 24}


def write_scene(path="s.tif", noise=8.0, seed=1, gain=1.0, **profile):
    bands = FIELD + np.random.default_rng(seed).normal(0, noise, (4, *FIELD.shape))
    return b.write_raster(path, (gain * (100 + bands)).astype("float32"), **profile)


def plots(cells=CELLS[:300]):
    return b.frame((b.centre(*cell) for cell in cells), height=FIELD[*cells.T])


def error_of(result):
    return np.sqrt(np.square(b.read(result.outputs["map"]) - FIELD).mean())


def test_smoothing_is_the_box_mean_of_the_values_also_in_predict():
    options = QUICK | {"value_range": "none"}
    plain = rselm.regress(write_scene(), plots(), "a.tif", save_model="m.rselm", **options)
    rselm.regress("s.tif", plots(), "b.tif", smooth=5, **options)
    expected = ndimage.uniform_filter(b.read("a.tif"), 5)
    np.testing.assert_allclose(b.read("b.tif")[2:-2, 2:-2], expected[2:-2, 2:-2], atol=0.05)
    rselm.predict(plain, "s.tif", "c.tif", smooth=5)
    np.testing.assert_array_equal(b.read("c.tif"), b.read("b.tif"))


@pytest.mark.parametrize("options", [{"smooth": 3}, {"best": True}], ids=str)
def test_it_beats_the_default_and_the_reported_error_is_that_of_the_map(options):
    check = CELLS[300:400]
    default = rselm.regress(write_scene(), plots(), "a.tif", **QUICK)
    result = rselm.regress("s.tif", plots(), "b.tif", validation=plots(check), **QUICK, **options)
    assert error_of(result) < 0.8 * error_of(default)
    errors = (b.read("b.tif") - FIELD)[*check.T]
    assert result.methods[0].rmse == pytest.approx(np.sqrt(np.square(errors).mean()), rel=0.01)
    names = ["best"] * ("best" in options) + ["a-optimal", "plain"]
    assert [method.name for method in result.methods] == names


def test_a_polygon_is_tested_against_the_smoothed_map_within_it():
    corners = [(row, column) for row in range(1, 44, 8) for column in range(1, 56, 8)]
    means = [FIELD[row : row + 3, column : column + 3].mean() for row, column in corners]
    check = b.frame([b.square(*corner, 3) for corner in corners], height=means)
    training = plots(CELLS[(CELLS[:, 0] % 8 > 4)][:200])
    result = rselm.regress(write_scene(), training, "m.tif", smooth=3, validation=check, **QUICK)
    mapped = [b.read("m.tif")[row : row + 3, column : column + 3].mean() for row, column in corners]
    np.testing.assert_allclose(result.fields[0].held_out.predicted, mapped, atol=0.3)


def test_adapt_undoes_another_dates_gain():
    trained = rselm.regress(write_scene(noise=2), plots(), save_model="m.rselm", **QUICK)
    later = write_scene("later.tif", noise=2, seed=2, gain=1.2)
    assert error_of(rselm.predict(trained, later, "a.tif")) > 10
    assert error_of(rselm.predict(trained, later, "b.tif", adapt=True)) < 1.2 * error_of(trained)


def test_train_gives_the_model_of_regress_for_plots():
    direct = rselm.regress(write_scene(), plots(), "a.tif", **QUICK)
    trained = rselm.train("s.tif", plots(), **QUICK)
    assert (trained.methods, sorted(trained.outputs)) == (
        direct.methods,
        ["model", "report_html", "report_json"],
    )
    rselm.predict(trained, "s.tif", "b.tif")
    np.testing.assert_array_equal(b.read("b.tif"), b.read("a.tif"))


@pytest.mark.parametrize("options", [{}, {"smooth": 3}], ids=str)
def test_pooled_plots_all_train_and_one_place_is_in_one_fold(options):
    scenes = [write_scene("may.tif"), write_scene("june.tif", seed=2, gain=1.02)]
    given = [plots(), plots(CELLS[100:300]).to_crs(4326)]
    trained = rselm.train(scenes, given, field="height", save_samples="s.csv", **QUICK, **options)
    assert (trained.fields[0].plots, trained.pooled_scenes) == (500, scenes)
    assert trained.methods[0].r2 > 0.8
    header, *rows = b.read_csv("s.csv")
    assert header[:3] == ["scene", "x", "y"]
    assert len({(*row[1:3], row[header.index("fold")]) for row in rows}) == 300
    assert "pools 2 scenes" in Path(trained.outputs["report_html"]).read_text("utf-8")
    assert error_of(rselm.predict(trained, "june.tif")) < 6


def test_plots_of_scenes_in_other_places_and_crss_are_pooled():
    far = write_scene("far.tif", seed=2, crs="EPSG:32719")
    there = plots().set_crs(32719, allow_override=True)
    trained = rselm.train([write_scene(), far], [plots(), there], **QUICK)
    assert (trained.fields[0].plots, trained.methods[0].r2 > 0.8) == (600, True)


def test_train_never_guesses_between_classes_and_measurements(scene):
    unclear = plots().assign(first=np.arange(300) % 3, second=np.arange(300) % 2)
    with pytest.raises(rselm.InputError, match="Cannot tell which field"):
        rselm.train(scene, unclear)
    nested_codes = b.polygons([1.1, 1.2, 2.1])
    with pytest.raises(rselm.InputError, match="holds fractions"):
        rselm.train(scene, nested_codes)
    heights = b.write_raster("heights.tif", FIELD.astype("float32"))
    with pytest.raises(rselm.InputError, match=r"heights\.tif"):
        rselm.train(scene, b.polygons(), validation=heights)
    scores = plots().assign(height=np.arange(300) % 4)
    assert len(rselm.train(scene, scores, "a.rselm", field="height", **QUICK).classes) == 4
    assert rselm.train(scene, scores, "b.rselm", read_as="values", **QUICK).fields[0].maximum == 3
    with pytest.raises(rselm.OptionError, match="`per_class` is for classes"):
        rselm.train(scene, plots(), per_class=5)
    with pytest.raises(rselm.OptionError, match="`block_size` is for values"):
        rselm.train(scene, b.polygons(), block_size=50)


@pytest.mark.parametrize("name", ["height", "cover"])
@pytest.mark.parametrize("values", [np.arange(300) % 70 * 3, np.arange(300) % 5 / 2])
def test_train_asks_whether_rounded_measurements_are_classes(name, values, scene):
    rounded = plots().drop(columns="height").assign(**{name: values})
    with pytest.raises(rselm.InputError, match="could be class codes or measurements"):
        rselm.train(scene, rounded, field=name)
    assert rselm.train(scene, rounded, field=name, read_as="values", **QUICK).fields[0].plots == 300
    coded = rounded.rename(columns={name: "class"})
    assert len(rselm.train(scene, coded, "c.rselm", field="class", **QUICK).classes) == len(
        {*values}
    )


def test_train_opens_its_labels_once_and_says_what_it_found(scene, labels, monkeypatch):
    opened, open_labels = [], samples.open_labels
    monkeypatch.setattr(samples, "open_labels", lambda *a: opened.append(a) or open_labels(*a))
    assert "from the field class" in b.said(rselm.train(scene, labels, **QUICK))
    assert len(opened) == 1


def test_a_batch_skips_a_finished_model_of_values():
    b.save(plots(), "p.gpkg")
    Path("jobs.csv").write_text(f"command,scene,labels,neurons\ntrain,{write_scene()},p.gpkg,24\n")
    assert [rselm.batch("jobs.csv").jobs[0].status for _ in range(2)] == ["done", "skipped"]
