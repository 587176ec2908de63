"""regress: its map, its validation and its bounds."""

import json
from pathlib import Path
from xml.etree import ElementTree

import builders as b
import numpy as np
import pandas
import pytest
import rasterio
import shapely
from scipy import ndimage
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

import rselm
from rselm.accuracy.blocks import block_folds, block_side, blocks_of
from rselm.accuracy.errors import Bounds
from rselm.report.summaries import as_text

BANDS = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(4, 90, 90)), (0, 2, 2))
BANDS = (BANDS / BANDS.std()).astype("float32")
TRUE = 50 + 10 * BANDS[0] + 3 * BANDS[1] ** 2


@pytest.fixture(autouse=True)
def _scene():
    b.write_raster("s.tif", BANDS)


def plots(count=300, noise=2.0, seed=0, **fields):
    rng = np.random.default_rng(seed)
    rows, columns = np.divmod(rng.choice(TRUE.size, count, replace=False), 90)
    fields = fields or {"biomass": TRUE + rng.normal(0, noise, TRUE.shape)}
    values = {name: own[rows, columns] for name, own in fields.items()}
    return b.frame(map(b.centre, rows, columns), **values)


def regress(given, output="m.tif", **options):
    return rselm.regress("s.tif", given, output, overwrite=True, **{"neurons": 48} | options)


def test_a_known_function_of_the_samples_bands_is_recovered():
    with rasterio.open(b.SAMPLE / "scene.tif") as source:
        red, nir, swir = source.read([4, 5, 6]) * 2.75e-5 - 0.2
        rows, columns = np.random.default_rng(0).integers(0, 597, (2, 600))
        points, crs = shapely.points(*source.xy(rows, columns)), source.crs
    true = 200 * ((nir - red) / (nir + red + 0.1)).clip(0) ** 2 + 100 * swir
    given = b.frame(points, biomass=true[rows, columns]).set_crs(crs, allow_override=True)
    result = rselm.regress(b.SAMPLE / "scene.tif", given, "m.tif")
    assert r2_score(true.ravel(), b.read("m.tif").ravel()) > 0.995
    assert result.methods[0].r2 > 0.99
    importance = result.fields[0].band_importance
    assert set(np.argsort(importance)[-3:]) == {3, 4, 5}
    assert result.fields[0].mapped.mean == pytest.approx(true.mean(), rel=0.01)


@pytest.mark.parametrize("shift", [0, 1])
def test_duplicated_plots_do_not_leak(shift):
    """The values are noise, so only a model that has seen a plot's copy can predict it."""
    rng = np.random.default_rng(0)
    b.write_raster(
        "s.tif", rng.normal(size=(12, 45, 45)).repeat(2, 1).repeat(2, 2).astype("float32")
    )
    rows, columns = 2 * np.array(np.divmod(rng.choice(45 * 45, 60, replace=False), 45))
    copies = [(0, 0), (0, shift), (shift, 0), (shift, shift)]
    shapes = [
        b.centre(*at)
        for down, across in copies
        for at in zip(rows + down, columns + across, strict=True)
    ]
    given = b.frame(shapes, noise=np.tile(rng.normal(size=60), 4))
    result = regress(given, neurons=None, compare="forest", save_samples="s.csv")
    table = pandas.read_csv("s.csv")
    assert len(table) == (240 if shift else 60)
    assert (table.groupby("noise")["fold"].nunique() == 1).all()
    assert max(item.r2 for item in result.methods + result.peers) < 0.1
    assert not result.fields[0].has_skill
    assert result.warnings[0].startswith("The model has no skill for noise")
    assert str(result).startswith("The model has no skill")
    if shift:  # A random split of the same rows looks far better.
        features, order = table.filter(like="band"), rng.permutation(240)
        forest = RandomForestRegressor(20, random_state=0)
        forest.fit(features.iloc[order[40:]], table["noise"][order[40:]])
        assert forest.score(features.iloc[order[:40]], table["noise"][order[:40]]) > 0.6


def test_the_errors_and_the_peer_equal_scikit_learns_on_the_saved_folds():
    result = regress(plots(), save_samples="s.csv", compare=LinearRegression(), value_range="none")
    table = pandas.read_csv("s.csv")
    observed, predicted, main = table["biomass"], table["biomass held out"], result.methods[0]
    assert [item.name for item in result.methods] == ["a-optimal", "plain"]
    assert main.rmse == pytest.approx(root_mean_squared_error(observed, predicted))
    assert main.mae == pytest.approx(mean_absolute_error(observed, predicted))
    assert main.bias == pytest.approx((predicted - observed).mean())
    assert main.r2 == pytest.approx(r2_score(observed, predicted))
    assert main.rmse_interval[0] < main.rmse < main.rmse_interval[1]
    features, peer = table.filter(like="band"), np.zeros(len(table))
    for fold in range(1, 6):
        own = table["fold"] == fold
        peer[own] = LinearRegression().fit(features[~own], observed[~own]).predict(features[own])
    assert result.peers[0].rmse == pytest.approx(root_mean_squared_error(observed, peer))
    assert main.rmse < 0.7 * result.peers[0].rmse
    assert json.loads(Path("m.report.json").read_text("utf-8")) == result.to_dict()


def test_the_map_is_styled_float32_within_the_plots_range_unless_told_otherwise():
    holed = BANDS.copy()
    holed[:, :3, :3] = np.nan
    b.write_raster("s.tif", holed)
    given = plots().query("40.1 < biomass < 60.1")
    regress(given)
    with rasterio.open("m.tif") as source:
        assert (source.dtypes, source.descriptions) == (("float32",), ("biomass",))
        found = source.read(1, masked=True).astype(float)
    assert found.mask.sum() == 9
    assert given["biomass"].min() <= found.min() < found.max() <= given["biomass"].max()
    stops = [float(item.get("value")) for item in ElementTree.parse("m.qml").iter("item")]
    assert stops[::8] == pytest.approx(given["biomass"].quantile([0.02, 0.98]).tolist(), abs=0.3)
    regress(given, value_range="45:")
    assert (np.nanmin(b.read("m.tif")), np.nanmax(b.read("m.tif")) > 61) == (45, True)


def test_the_bounds_hold_nine_in_ten_new_values_whose_noise_grows():
    rng = np.random.default_rng(1)
    first, second = TRUE + (TRUE - TRUE.min()) / 8 * rng.normal(size=(2, *TRUE.shape))
    result = regress(plots(1500, biomass=first), interval=True)
    low, high, value = b.read("m.interval.tif"), b.read("m.interval.tif", 2), b.read("m.tif")
    has_bounds = ~np.isnan(low)
    assert has_bounds.mean() > 0.97
    assert ((low <= value) & (value <= high))[has_bounds].all()
    inside = (low <= second) & (second <= high)
    for part in (np.median(TRUE) > TRUE, np.median(TRUE) < TRUE):
        assert 0.87 < inside[part & has_bounds].mean() < 0.93
    assert 0.87 < result.fields[0].interval_coverage < 0.93


def test_bounds_from_few_plots_still_hold_nine_in_ten():
    errors = np.random.default_rng(0).exponential(size=(1500, 40))
    found = [
        (Bounds.fitted(np.zeros(39), row[1:] - 1).around(np.zeros(1)), row[0] - 1) for row in errors
    ]
    assert np.mean([low <= new <= high for (low, high), new in found]) == pytest.approx(
        0.9, abs=0.02
    )


def test_separate_plots_are_tested_unless_they_share_a_pixel():
    given, other = plots(), plots(100, seed=1).rename(columns={"biomass": "agb"})
    result = regress(given, validation=other, validation_field="agb", interval=True)
    other = other[~other.geometry.isin(given.geometry)]
    at = rasterio.transform.rowcol(b.TRANSFORM, other.geometry.x, other.geometry.y)
    assert (result.validation.design, result.validation.pixels) == ("file", len(other))
    assert len(other) < 100
    expected = root_mean_squared_error(other["agb"], b.read("m.tif")[at])
    assert result.methods[0].rmse == pytest.approx(expected, rel=2e-3)
    inside = other["agb"].between(b.read("m.interval.tif")[at], b.read("m.interval.tif", 2)[at])
    assert result.fields[0].interval_coverage == pytest.approx(inside.mean(), abs=0.011)


def test_each_field_is_a_band_and_a_saved_model_gives_the_same_map():
    given = plots(biomass=TRUE, depth=-BANDS[2] / 1000)
    given.loc[:99, "depth"] = np.nan
    result = regress(
        given, field=["Depth", "biomass"], context=3, interval=True, save_model="m.rselm"
    )
    assert [(item.name, item.plots) for item in result.fields] == [("depth", 200), ("biomass", 300)]
    assert r2_score(-BANDS[2].ravel() / 1000, b.read("m.tif").ravel()) > 0.9
    again = rselm.predict(result, "s.tif", "p.tif", interval=True, jobs=1)
    for ending in (".tif", ".interval.tif"):
        np.testing.assert_array_equal(b.read("p" + ending, None), b.read("m" + ending, None))
    with rasterio.open("p.interval.tif") as source:
        assert source.descriptions[1:3] == ("depth upper", "biomass lower")
    assert again.training.methods == result.methods == rselm.info("m.rselm").model.errors
    assert "not from this map" in again.training.validation.description
    assert {(own.rmse, own.mae, own.bias, own.r2) for own in again.methods} == {(None,) * 4}
    assert "RMSE" not in str(again)
    with pytest.raises(rselm.OptionError, match="`confidence=True` is for classes"):
        rselm.predict(result, "s.tif", "q.tif", confidence=True)
    regress(given, field="biomass")
    assert not list(Path().glob("m.interval*"))


def test_the_stored_model_gives_the_map_that_it_gave():
    stored = b.ROOT / "tests/stored/version-4"
    rselm.predict(stored / "model.rselm", stored / "scene.tif", "m.tif", interval=True)
    for name in ("m.tif", "m.interval.tif"):
        # Another processor can round a value to the next step.
        np.testing.assert_allclose(b.read(name, None), b.read(stored / name, None), atol=0.07)


def test_a_batch_trains_predicts_and_sums_up():
    b.save(plots(), "plots.gpkg")
    first = regress("plots.gpkg", save_model="m.rselm")
    Path("jobs.csv").write_text(
        "scene,plots,model,output,neurons,interval\ns.tif,plots.gpkg,,a.tif,48,\n"
        "s.tif,,m.rselm,b.tif,,yes\n"
    )
    result = rselm.batch("jobs.csv", "out")
    trained, applied = result.jobs
    assert (trained.rmse, applied.rmse) == (first.methods[0].rmse, None)
    assert applied.training == {"rmse": trained.rmse, "r2": trained.r2}
    for name in ("a.tif", "b.tif"):
        np.testing.assert_array_equal(b.read(name), b.read("m.tif"))
    assert Path("b.interval.tif").exists()
    means = pandas.read_csv("out/summary.csv")["mean biomass"]
    assert means.tolist() == pytest.approx([b.read("m.tif").mean()] * 2)
    assert "Mean biomass" in Path("out/index.html").read_text("utf-8")
    assert [job.status for job in rselm.batch("jobs.csv", "out").jobs] == ["skipped"] * 2


def test_areas_gives_the_mean_and_the_total_of_each_zone(window_side):
    window_side(32)
    values = np.stack([TRUE, BANDS[1]]).astype("float32")
    values[:, :5] = -9999
    b.write_raster("v.tif", values, ["biomass", "height"])
    zones = b.frame([b.square(0, 0, 50), b.square(40, 40, 60)], name=["a", "b"])
    result = rselm.areas("v.tif", zones=zones)
    header, *rows = b.read_csv("v_areas.csv")
    assert header == [
        "zone",
        "field",
        "pixels",
        "area_ha",
        "mean",
        "total_if_per_ha",
        "unmapped_ha",
        "sum_of_pixels",
    ]
    for row, part, missing in (
        (rows[0], values[0, 5:50, :50], 250),
        (rows[3], values[1, 40:, 40:], 1100),
    ):
        expected = [part.size, 0.09 * part.size, part.mean(), 0.09 * part.sum(), 0.09 * missing]
        assert list(map(float, row[2:])) == pytest.approx([*expected, part.sum()], rel=1e-4)
    assert result.overlap.pixels == 100
    assert rselm.areas("v.tif", "all.csv").values[0].mean == pytest.approx(TRUE[5:].mean())


def test_classify_points_to_regress():
    for given, field in ((plots(), None), (plots(), "biomass")):
        with pytest.raises(rselm.InputError, match="rselm regress"):
            rselm.classify("s.tif", given, field=field)
    whole = plots(40, biomass=(10 * TRUE).astype(int))
    assert "rselm regress" in b.said(rselm.info("s.tif", whole, field="biomass"))


@pytest.mark.parametrize("seed", range(5))
def test_clusters_stay_whole_and_a_far_plot_does_not_make_one_block_of_the_rest(seed):
    rng = np.random.default_rng(seed)
    centres = 200 * np.array(np.divmod(rng.choice(100, 12, replace=False), 10)).T
    places = centres.repeat(10, 0) + rng.uniform(0, 15, (120, 2))
    blocks = blocks_of(places, block_side(places, 3))
    assert (np.ptp(blocks.reshape(12, 10), axis=1) == 0).all()
    places = np.vstack([rng.uniform(0, 100, (300, 2)), [5000, 5000]])
    blocks = blocks_of(places, block_side(places, 3))
    assert np.bincount(blocks).max() <= 91
    folds = block_folds(blocks, 5, seed)
    assert len(set(zip(blocks, folds, strict=True))) == blocks.max() + 1


def test_later_commands_know_a_useless_field_and_a_raster_of_bounds():
    given = plots(100, biomass=TRUE, noise_=np.random.default_rng(1).normal(size=TRUE.shape))
    result = regress(given, field=["biomass", "noise_"], interval=True, save_model="m.rselm")
    assert "no skill" not in as_text(result, with_warnings=False)  # It was printed as a warning.
    for path in ("m.tif", rselm.predict("m.rselm", "s.tif")):
        table = rselm.areas(path)
        assert "has no skill for noise_." in table.warnings[0]
        assert table.values[0].total > 0
    assert "no skill" in b.said(rselm.plot("m.interval.tif", field="noise_ upper", dpi=50))
    assert "no skill" not in b.said(rselm.plot("m.tif", dpi=50))
    bounds = rselm.areas("m.interval.tif")
    assert [row.total for row in bounds.values] == [None] * 4
    assert "cannot be added up" in b.said(bounds)


def test_info_sends_plots_to_regress():
    found = rselm.info("s.tif", plots(30))
    assert not found.warnings
    assert "rselm regress can map: biomass." in b.said(found)
