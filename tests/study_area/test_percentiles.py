"""--combine percentiles, against NumPy's percentiles of the clear observations."""

import warnings

import builders as b
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rselm
from rselm.scenes.combining.percentiles import masked_percentiles

LEVELS = [10, 25, 50, 75, 90]


def expected(values, clear):
    """``values`` is dates x bands x rows x columns."""
    with warnings.catch_warnings(action="ignore"):
        found = np.nanpercentile(np.where(clear[:, None], values, np.nan), LEVELS, axis=0)
    return found.swapaxes(0, 1).reshape(-1, *values.shape[2:])


@given(st.integers(1, 40), st.floats(0, 1), st.sampled_from(["uint16", "int16", "float32"]))
def test_they_equal_numpys(dates, cloudy, dtype):
    rng = np.random.default_rng(dates)
    values, clear = rng.integers(0, 99, (dates, 2, 3, 4)).astype(dtype), rng.random((dates, 3, 4))
    clear = clear >= cloudy
    stored = np.where(clear[:, None], values, np.nan if dtype == "float32" else 0).astype(dtype)
    found, seen = masked_percentiles(list(stored), list(clear)), clear.any(axis=0)
    np.testing.assert_allclose(found[:, seen], expected(values, clear)[:, seen], rtol=1e-5)


def write_series(folder, months):
    values = np.array([b.pixels(month, noise=900) for month in months])
    clear = np.random.default_rng(0).random((len(months), *b.TRUTH.shape)) > 0.3
    clear[0] = True
    for month, bands, is_clear in zip(months, values, clear, strict=True):
        b.write_scaled(f"{folder}/s_2020-{month:02}-01.tif", bands * is_clear)
    return values, clear


def test_an_index_is_computed_on_each_date_first():
    values, clear = write_series("in", range(1, 7))
    result, _ = b.composed("in", combine="percentiles", bands="green", index="NDVI")
    green, red, nir = np.maximum(values * 2.75e-5 - 0.2, -1).swapaxes(0, 1)[2:5]
    red, nir = red.clip(0), nir.clip(0)
    with np.errstate(invalid="ignore"):
        series = np.stack([green, np.nan_to_num((nir - red) / (nir + red))], axis=1)
    np.testing.assert_allclose(b.measured(), expected(series, clear), atol=1e-3)
    names = [f"{name} p{level}" for name in ("green", "NDVI") for level in LEVELS]
    assert [band.name for band in result.scene.bands] == names


def test_a_model_maps_other_dates_and_their_composite(labels):
    write_series("in", [2, 4, 6, 8])
    write_series("later", [1, 3, 5, 7, 9, 11])
    rselm.train("in", labels, "m.rselm", combine="percentiles", index="NDVI", neurons=b.NEURONS)
    rselm.predict("m.rselm", "later", "a.tif")
    assert (b.read("a.tif") == b.TRUTH).mean() > 0.99
    composite = rselm.composite("later", combine="percentiles", index="NDVI")
    rselm.predict("m.rselm", composite, "b.tif")
    np.testing.assert_array_equal(b.read("b.tif"), b.read("a.tif"))
    with pytest.raises(rselm.InputError, match="needs scenes of several dates"):
        rselm.predict("m.rselm", "later/s_2020-01-01.tif")
    with pytest.raises(rselm.InputError, match="was trained with"):
        rselm.predict("m.rselm", "later", combine="median")


def test_a_model_of_one_date_is_refused(model):
    write_series("in", [2, 4])
    with pytest.raises(rselm.InputError, match="was not trained with"):
        rselm.predict(model, "in", combine="percentiles")
