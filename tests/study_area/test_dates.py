"""Series of dates: finding the dates, filling gaps in time, and carrying a model to other years."""

from datetime import date, datetime

import builders as b
import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st

import rselm
from rselm.base.messages import Remarks
from rselm.features.features import BandFeatures
from rselm.learners.elm.hidden import Layer, smooth_in_time
from rselm.learners.learner import Series
from rselm.options.scenes import SceneOptions
from rselm.scenes.acquisition import time_in
from rselm.scenes.combining.dates import days_for_model, filled_in_time
from rselm.scenes.open_scene import open_scene
from rselm.training.choose_pipeline import series_of


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("LC08_L2SP_008059_20191201_20200825_02_T1", "2019-12-01"),
        ("LE70220491999322EDC01_stack", "1999-11-18"),
        ("HLS.L30.T06WVS.2024120T211159.v2.0.B04", "2024-04-29T21:11:59"),
        ("MOD13Q1.A2011257.h12v10", "2011-09-14"),
        ("T29UNU_20221005T115411_B04_60m", "2022-10-05T11:54:11"),
        ("hls_exe_2021-06-08_12-27-08", "2021-06-08T12:27:08"),
        ("2020-07-31T08:06:11.024000Z", "2020-07-31T08:06:11"),
        ("crop20200802", "2020-08-02"),
        ("ndvi_2020_04", "2020-04-15"),
        ("LC08_L2SP_200012_20200416_20200825_02_T1", "2020-04-16"),  # Its path looks like a year.
        ("S2_16-04-2020_10m", "2020-04-16"),
        ("S2_04.16.2020", "2020-04-16"),
        ("S2_28032021_B4", "2021-03-28"),
        ("ndvi_16Apr2020", "2020-04-16"),
        ("cube_3f2a41c7e52020-06-01", "2020-06-01"),
        ("tile_01_02_2020-04-16", "2020-04-16"),
        ("2020_04_16_2020_05_01", "2020-04-16"),
        ("ndvi_2020_04_10m", "2020-04-15"),
        ("S2_05-04-2020_10m", None),
        ("scene_2020_10m", None),
        ("export-0000000000-0000020480", None),
        ("scene_2020", None),
        ("20201340", None),
        ("2019366", None),
    ],
)
def test_dates_in_names(name, expected):
    assert time_in(name) == (expected and datetime.fromisoformat(expected))


@given(st.integers(2, 12), st.integers(0, 99), st.booleans())
def test_gaps_are_filled_as_numpy_interpolates(count, seed, is_same):
    rng = np.random.default_rng(seed)
    days = np.sort(rng.choice(400, count, replace=False)) + 730_000
    wanted = days if is_same else rng.integers(729_950, 730_450, 5)
    values, clear = rng.random((count, 2, 3, 4), "float32"), rng.random((count, 3, 4)) < 0.5
    found = filled_in_time(np.where(clear[:, None], values, np.nan), clear, days, wanted)
    for row, column in np.argwhere(clear.any(axis=0)):
        own = clear[:, row, column]
        for band in range(2):
            expected = np.interp(wanted, days[own], values[own, band, row, column])
            np.testing.assert_allclose(found[:, band, row, column], expected, atol=1e-6)


def seasons(folder, days):
    """The classes differ only in when they are green, so no single date or median parts them."""
    for day in map(date.fromisoformat, days):
        phase = 2 * np.pi * (day.timetuple().tm_yday / 365 + b.TRUTH / 3)
        noise = np.random.default_rng(day.toordinal()).normal(0, 0.03, b.TRUTH.shape)
        b.write_raster(f"{folder}/{day}/ndvi.tif", (np.sin(phase) + noise).astype("float32"))
    return folder


def test_a_cloud_on_one_date_loses_neither_the_pixel_nor_its_label(labels, classify):
    days = ["2020-03-01", "2020-04-01", "2020-05-01", "2020-08-01"]
    b.write_raster("CLM_20200401.tif", (np.indices(b.TRUTH.shape)[0] < 20).astype("uint8"))
    with rasterio.open(seasons("in", days) + "/2020-04-01/ndvi.tif", "r+") as cloudy:
        cloudy.write(np.full((1, 20, 60), 9, "float32"), window=((0, 20), (0, 60)))
    result, found = classify("in", labels, combine="dates", clouds="CLM_*.tif")
    np.testing.assert_array_equal(found, b.TRUTH)
    assert set(b.counts(result).values()) == {64}
    assert [band.name for band in result.scene.bands] == [f"{day} band 1" for day in days]


def test_a_model_applies_to_another_year_by_day_of_year(labels):
    trained = seasons("a", ["2019-11-05", "2020-01-10", "2020-03-15", "2020-06-01"])
    model = rselm.train(trained, labels, combine="dates")
    days = ["2022-08-01", "2022-10-25", "2022-11-20", "2023-01-02", "2023-03-20", "2023-05-25"]
    result = rselm.predict(model, seasons("b", days), "m.tif")
    np.testing.assert_array_equal(b.read("m.tif"), b.TRUTH)
    assert [source.date for source in result.scene.sources] == days
    assert result.warnings == []

    with pytest.raises(
        rselm.InputError, match=r"no scene is within 92 days.*5 November, 10 January"
    ):
        rselm.predict(model, seasons("c", ["2021-05-20", "2021-06-20"]))
    with pytest.raises(rselm.InputError, match="needs scenes of several dates"):
        rselm.predict(model, "c/2021-05-20")
    with pytest.raises(rselm.InputError, match='Use `combine="dates"`'):
        rselm.predict(model, "b", combine="median")


def test_a_model_of_one_date_refuses_dates(model):
    with pytest.raises(rselm.InputError, match='not trained with `combine="dates"`'):
        rselm.predict(model, seasons("a", ["2020-01-01", "2020-02-02"]), combine="dates")


def test_dates_of_different_years_find_their_own_year():
    needed, given = [date(1999, 11, 18), date(2002, 4, 16)], [date(2010, 4, 20), date(2010, 10, 1)]
    remarks = Remarks()
    days = days_for_model(needed, given, remarks)
    assert list(map(date.fromordinal, days)) == [date(2010, 11, 18), date(2010, 4, 16)]
    assert "within 32 days of these dates of the model: 18 November." in remarks.warnings[0]


def test_the_scenes_of_one_day_are_mosaicked_first():
    values = b.pixels()
    for name, start, end in (("b_20200301", 25, 60), ("a_20200301", 0, 35), ("c_20200101", 0, 60)):
        piece = values[..., start:end] + ord(name[0])
        b.write_raster(f"{name}.tif", piece, transform=b.at_corner(0, start))
    found = b.composed(["b_20200301.tif", "a_20200301.tif", "c_20200101.tif"], combine="dates")[1]
    march = values + np.where(np.arange(60) < 25, ord("a"), ord("b"))
    np.testing.assert_array_equal(found, np.vstack([values + ord("c"), march]))


def test_metadata_comes_before_the_name_and_a_missing_date_is_named():
    for name in ("a_20990101.tif", "b_20200101.tif", "spring.tif"):
        b.write_raster(name, b.pixels())
    with rasterio.open("a_20990101.tif", "r+") as target:
        target.update_tags(DATE_ACQUIRED="2019-06-07")
    found = rselm.info("?_*.tif", combine="dates")
    assert [source.date for source in found.scene.sources] == ["2019-06-07", "2020-01-01"]
    with pytest.raises(rselm.InputError, match=r"found none for spring\.tif"):
        rselm.info(["b_20200101.tif", "spring.tif"], combine="dates")
    with pytest.raises(rselm.InputError, match="two dates or more"):
        rselm.info("b_20200101.tif", combine="dates")


def test_weights_are_averaged_over_nearby_days_only():
    rng = np.random.default_rng(0)
    anchors, layer = (
        rng.normal(size=(400, 7)),
        Layer(rng.normal(size=(7, 400)), np.zeros(400), "tanh"),
    )
    series = Series(np.array([0, 1, 200]), np.array([[0, 1], [2, 3], [4, 5]]))
    found = smooth_in_time(layer, anchors, series)
    alike = np.corrcoef(found.weights) > 0.99
    assert np.argwhere(np.triu(alike, 1)).tolist() == [[0, 2], [1, 3]]
    np.testing.assert_allclose(np.corrcoef(found.weights[4:].ravel(), layer.weights[4:].ravel()), 1)
    np.testing.assert_allclose(np.diag(found.apply(anchors)), 0, atol=1e-12)


def test_a_long_series_skips_the_importance_of_its_bands(labels, classify, monkeypatch):
    monkeypatch.setattr("rselm.base.limits.BANDS", 2)
    result, found = classify(
        seasons("in", ["2020-01-01", "2020-04-01", "2020-08-01"]), labels, combine="dates"
    )
    np.testing.assert_array_equal(found, b.TRUTH)
    assert result.diagnostics.band_importance is None


def test_one_clear_name_settles_the_order_of_day_and_month_for_the_others():
    for day in ("05-04-2020", "06-07-2020"):
        b.write_raster(f"in/s_{day}.tif", b.pixels())
    with pytest.raises(rselm.InputError, match="with the year first"):
        rselm.info("in", combine="dates")
    b.write_raster("in/s_20-08-2020.tif", b.pixels())
    dates = [source.date for source in rselm.info("in", combine="dates").scene.sources]
    assert dates == ["2020-04-05", "2020-07-06", "2020-08-20"]


def test_a_model_of_one_year_refuses_two():
    needed = [date(2019, month, 10) for month in (4, 6, 8)]
    given = [date(year, month, 20) for year in (2021, 2022) for month in (4, 7)]
    with pytest.raises(rselm.InputError, match="could start in 2021 or in 2022"):
        days_for_model(needed, given, Remarks())
    assert date.fromordinal(days_for_model(needed, given[1:], Remarks())[0]) == date(2022, 4, 10)


def test_a_series_with_indices_and_layers_links_each_band_to_itself_on_other_dates():
    files = [b.write_scaled(f"s_2020-0{month}-10.tif", b.pixels(month)) for month in (4, 6, 8)]
    dem = b.write_raster("dem.tif", np.random.default_rng(0).random(b.TRUTH.shape, "float32"))
    options = SceneOptions(combine="dates", bands="red,nir", index="NDVI,NBR", extra=dem)
    scene = open_scene(files, options, Remarks())
    names = np.array([band.name for band in scene.bands])
    columns = series_of(scene, BandFeatures(len(names))).columns
    assert names[columns].tolist() == [
        [f"2020-0{month}-10 {name}" for name in ("red", "nir", "NDVI", "NBR")]
        for month in (4, 6, 8)
    ]
