"""A DataArray gives what its file gives, as labels, a mask, a further layer or a map."""

import tempfile
from pathlib import Path

import builders as b
import numpy as np
import pytest
import rasterio
import rioxarray
import xarray

import rselm

QUICK = {"neurons": 16}


@pytest.fixture(autouse=True)
def _nothing_is_left_or_shown(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("my temp")))
    yield
    assert not list(folder.iterdir())
    reports = (path for path in Path().rglob("*") if path.suffix in (".json", ".html", ".csv"))
    assert not [path for path in reports if "rselm-array" in path.read_text("utf-8")]


def both(name, values, **profile):
    """A file, and the same raster as an array."""
    with rioxarray.open_rasterio(b.write_raster(f"{name}.tif", values, **profile)) as array:
        return f"{name}.tif", array.load().squeeze(drop=True).rename(name)


def test_labels_masks_and_layers(noisy_scene, classify):
    rows = np.arange(48)[:, None] + 0 * b.TRUTH
    inputs = {
        "labels": both("labels", b.label_image(), nodata=0),
        "validation": both("check", (b.TRUTH * (rows == 42)).astype("uint8"), nodata=0),
        "mask": both("mask", (rows < 45).astype("uint8")),
        "exclude": both("exclude", (rows == 9).astype("uint8")),
        "clouds": both("clouds", (rows == 1).astype("uint8")),
        "extra": both("dem", np.random.default_rng(0).random(rows.shape, "float32")),
    }
    files, arrays = ({key: pair[at] for key, pair in inputs.items()} for at in (0, 1))
    arrays["mask"] = arrays["mask"] > 0
    (expected, expected_map), (result, mapped) = (
        classify(noisy_scene, **given, **QUICK) for given in (files, arrays)
    )
    np.testing.assert_array_equal(mapped, expected_map)
    assert (mapped[[1, 9, 46]].max(), mapped[20].min()) == (0, 1)
    assert (result.methods, result.scene) == (expected.methods, expected.scene)


def test_rselms_own_arrays_are_maps_with_their_names_and_colours(scene):
    names = ["mixed forest", "built_up", "water, deep"]
    result = rselm.classify(scene, b.polygons(names), **QUICK)
    array, described = result.to_xarray(), [(c.code, c.name, c.colour) for c in result.classes]
    for outcome in (
        rselm.areas(array),
        rselm.clean(array, min_area=0.1),
        rselm.polygons(array),
        rselm.change(array, array),
        rselm.assess(array, array),
        rselm.classify(scene, array, "again.tif", **QUICK),
    ):
        assert [(c.code, c.name, c.colour) for c in outcome.classes] == described
    assert len(rselm.points(array, size=30).strata) == 3
    assert rselm.plot(array, dpi=50).kind == "map"
    part = rselm.areas(array.where(array != 1).isel(y=slice(10)), "part.csv")
    assert sum(row.pixels for row in part.areas if row.code) == 400


def test_arrays_of_values_are_plots_and_maps(scene):
    _, heights = both("h", (b.TRUTH * 1.5).astype("float32"))
    result = rselm.regress(scene, heights, **QUICK)
    [row] = rselm.areas(result.to_xarray()).values
    assert row.mean == pytest.approx(3, abs=0.01)


def test_a_datasets_variables_are_layers_that_a_model_finds_by_name(noisy_scene, labels):
    rng = np.random.default_rng(0)
    layers = {name: both(name, rng.random(b.TRUTH.shape) * b.TRUTH)[1] for name in ("dem", "slope")}
    options = {"extra": xarray.Dataset(layers), "save_model": "m.rselm"}
    result = rselm.classify(noisy_scene, labels, "a.tif", **options, **QUICK)
    rselm.predict(result, noisy_scene, "b.tif", extra=[layers["slope"], "dem.tif"])
    np.testing.assert_array_equal(b.read("b.tif"), b.read("a.tif"))


def test_cloud_masks_with_times_are_paired_by_date():
    days = np.array(["2020-04-01", "2020-06-01"], "datetime64[ns]")
    scenes = [b.write_raster(f"s_{str(day)[:10]}.tif", b.pixels(at)) for at, day in enumerate(days)]
    clear = both("c", np.zeros(b.TRUTH.shape, "uint8"))[1]
    clouds = xarray.concat([clear, clear + 1], "time").assign_coords(time=days[::-1])
    values = b.composed(scenes, combine="mosaic", clouds=clouds)[1]
    np.testing.assert_array_equal(values, b.pixels(1))


def test_an_open_dataset_is_a_map():
    with rasterio.open(b.write_map("m.tif", b.TRUTH.astype("uint8"), b.NAMES)) as dataset:
        assert [item.name for item in rselm.areas(dataset).classes] == b.NAMES


def test_an_open_dataset_keeps_its_mask():
    with rasterio.open(b.write_map("m.tif", b.TRUTH.astype("uint8"), b.NAMES)) as source:
        profile = source.profile
    with rasterio.open("masked.tif", "w+", **profile | {"nodata": None}) as dataset:
        dataset.write(b.TRUTH.astype("uint8"), 1)
        dataset.write_mask(b.TRUTH != 2)
        assert [row.code for row in rselm.areas(dataset).areas if row.code] == [1, 3]


@pytest.mark.parametrize(
    ("dtype", "nodata", "stored_as"),
    [("int16", 1, bool), ("int16", -9999, bool), ("int16", -9999, "u1"), ("float32", np.nan, "u1")],
)
def test_a_comparison_is_a_mask_whatever_it_kept_of_its_source(scene, dtype, nodata, stored_as):
    dem = both("dem", (b.TRUTH * 100).astype(dtype), nodata=nodata)[1]
    mask = (dem > 100).astype(stored_as).assign_attrs(dem.attrs)
    result = rselm.classify(scene, b.polygons(), mask=mask, **QUICK)
    np.testing.assert_array_equal(b.read(result.outputs["map"]) > 0, b.TRUTH > 1)


def test_an_unfit_array_is_one_clear_error(scene):
    array = both("l", b.label_image(), nodata=0)[1]
    for unfit, message in (
        (array.expand_dims(time=2), "`labels` must be one raster"),
        (array.rename(x="column", y="row").drop_vars(["column", "row"]), "no dimensions named"),
        (array.astype(str), "not numbers"),
        (array.assign_coords(x=array.x + 1e5), "^[^/\\\\]*labels_array.tif[^/\\\\]*$"),
    ):
        with pytest.raises(rselm.InputError, match=message):
            rselm.classify(scene, unfit)
