"""Scenes that are held in Python give what their files give."""

import json

import builders as b
import numpy as np
import pytest
import rasterio
import rioxarray
import xarray
from rasterio.vrt import WarpedVRT

import rselm
from rselm.gis import grid


@pytest.fixture
def path():
    values = b.pixels(noise=3000)
    values[:, 44:] = 0
    return b.write_scaled("s.tif", values)


def as_dataset(array):
    layers = (layer.drop_vars("band").drop_attrs(deep=False) for layer in array)
    return xarray.Dataset(
        {n: v.assign_attrs(nodata=0) for n, v in zip(b.ROLES, layers, strict=True)}
    )


@pytest.mark.parametrize(
    "held",
    [
        rioxarray.open_rasterio,
        pytest.param(
            lambda path: rioxarray.open_rasterio(path, chunks={"x": 16, "y": 16}),
            marks=pytest.mark.dask,
        ),
        lambda path: rioxarray.open_rasterio(path, masked=True).transpose("x", "y", "band"),
        pytest.param(
            lambda path: as_dataset(rioxarray.open_rasterio(path, chunks=20)),
            marks=pytest.mark.dask,
        ),
        rasterio.open,
        lambda path: WarpedVRT(rasterio.open(path)),
    ],
    ids=["array", "lazy", "masked", "dataset", "rasterio", "virtual"],
)
def test_it_gives_the_map_of_its_file(held, path, labels, classify, monkeypatch):
    from_file, expected = classify(path, labels, smooth=3)
    monkeypatch.setattr(grid, "WINDOW_PIXELS", 16 * 16)
    with held(path) as scene:
        result, found = classify(scene, labels, smooth=3)
    np.testing.assert_array_equal(found, expected)
    assert [band.role for band in result.scene.bands] == b.ROLES
    assert (result.scene.pixels, result.scene.bounds) == (
        from_file.scene.pixels,
        from_file.scene.bounds,
    )


def test_a_selection_keeps_its_place_names_and_scale_and_is_not_changed(path):
    with rioxarray.open_rasterio(path) as array:
        part = array.load().sel(band=[5, 4]).isel(x=slice(10, 50, 2), y=slice(4, 20, 2))
    before = part.copy()
    result, found = b.composed(part, index="NDVI")
    np.testing.assert_array_equal(found[:2], b.read(path, [5, 4])[:, 4:20:2, 10:50:2])
    assert [(band.name, band.gain) for band in result.scene.bands[:2]] == [
        ("nir", 2.75e-5),
        ("red", 2.75e-5),
    ]
    assert result.scene.bounds == b.square(3.5, 9.5, 16, 40).bounds
    xarray.testing.assert_identical(part, before)


@pytest.mark.dask
def test_a_lazy_cube_with_time_and_a_quality_layer(path):
    rng, times = (
        np.random.default_rng(0),
        np.array(["2020-01-05", "2020-02-09", "2020-07-01"], "M8[ns]"),
    )
    values = rng.integers(1, 9000, (2, 3, 48, 60)).astype("uint16")
    classes = rng.choice([4, 5, 9], (3, 48, 60)).astype("uint8")
    with rioxarray.open_rasterio(path) as array:
        place = {name: array[name] for name in ("x", "y", "spatial_ref")}
    layers = dict(zip(("red", "nir", "scl"), (*values, classes), strict=True))
    cube = xarray.Dataset(
        {k: (("time", "y", "x"), v) for k, v in layers.items()}, place | {"time": times}
    )
    expected = np.ma.median(np.ma.array(values * 1.0, mask=[classes == 9] * 2), axis=1)
    for scene in (cube.chunk(time=1, x=32), cube.to_dataarray("band")):
        result, found = b.composed(scene, combine="median")
        np.testing.assert_array_equal(found.filled(-1), expected.filled(-1))
        assert [source.date for source in result.scene.sources] == [
            "2020-01-05",
            "2020-02-09",
            "2020-07-01",
        ]
    assert len(rselm.info(cube, combine="dates").scene.bands) == 6
    assert rselm.info(cube.isel(time=[1])).scene.pixels["valid"] == (classes[1] != 9).sum()
    with pytest.raises(rselm.InputError, match=r"several scenes.*`combine="):
        rselm.info(cube)


def test_a_result_gives_its_map_as_an_array(scene, labels):
    codes = b.classify(scene, labels).to_xarray()
    np.testing.assert_array_equal(codes, b.TRUTH)
    assert (codes.dims, codes.rio.crs, codes.rio.transform()) == (("y", "x"), b.CRS, b.TRANSFORM)
    assert json.loads(codes.attrs["classes"]) == {"1": "forest", "2": "urban", "3": "water"}
    assert codes.rio.nodata == 0
    codes.to_netcdf("m.nc")
    codes.rio.to_raster("saved.tif")
    assert [item.name for item in rselm.areas("saved.tif").classes] == b.NAMES


def test_the_other_results_give_arrays_too(path):
    b.write_map("a.tif", b.TRUTH.astype("uint8"), b.NAMES)
    cleaned = rselm.clean("a.tif", merge="urban=forest")
    changed = rselm.change("a.tif", cleaned).to_xarray()
    assert json.loads(changed.attrs["classes"])[str(changed[0, 30].item())] == "urban to forest"
    composite = b.composed(path, index="NDVI")[0].to_xarray()
    np.testing.assert_allclose(composite, b.measured().filled(np.nan), atol=1e-6)
    scaled = b.composed(path)[0].to_xarray()
    np.testing.assert_allclose(scaled, b.measured().filled(np.nan), atol=1e-6)
    assert [band.role for band in rselm.info(scaled).scene.bands] == b.ROLES
    plots = b.points()[::3].assign(depth=np.arange(64) / 2)
    values = rselm.regress(path, plots, "v.tif", field="depth", neurons=16).to_xarray()
    np.testing.assert_array_equal(values, b.read("v.tif"))
    assert (values.name, values.dims, values.rio.crs) == ("depth", ("y", "x"), b.CRS)
    for array in (cleaned.to_xarray(), changed, composite, values):
        array.to_netcdf("m.nc")


@pytest.mark.parametrize("name", ["site-s2/stack.tif", "LC08_stack.tif", "HLS.L30.stack.tif"])
def test_an_array_has_the_roles_that_its_files_name_gives(name):
    numbers = (2, 3, 4, 8) if "s2" in name else (2, 3, 4, 5)
    b.write_raster(name, b.pixels()[:4], [f"B0{number}" for number in numbers])
    with rioxarray.open_rasterio(name) as array:
        assert rselm.info(array).scene.bands == rselm.info(name).scene.bands
        roles = [band.role for band in rselm.info(array.sel(band=[4, 2])).scene.bands]
    assert roles == ["nir", "green"]


def test_what_is_no_scene_is_explained(path):
    with rasterio.open(path) as closed:
        pass
    for scene, message in [
        (closed, "is closed"),
        (xarray.DataArray(b.pixels()), "no dimensions named y and x"),
        (
            xarray.DataArray(np.ones((2, 2, 3, 3)), dims=("a", "b", "y", "x")),
            "dimensions a, b, y, x",
        ),
        (b.pixels(), "not a ndarray"),
        ([b.pixels()], "not a ndarray"),
        ([], "not a list"),
    ]:
        with pytest.raises(rselm.InputError, match=message):
            rselm.info(scene)


@pytest.mark.parametrize("keeps_attributes", [True, False])
@pytest.mark.parametrize("shift", [0, 15], ids=["corners", "centres"])
def test_stackstacs_coordinates_with_or_without_its_transform(shift, keeps_attributes):
    x, y = b.LEFT + shift + 30 * np.arange(60), b.TOP - shift - 30 * np.arange(48)
    attributes = {"crs": b.CRS, "transform": b.TRANSFORM} if keeps_attributes else {}
    place = {"x": x, "y": y, "epsg": 32633}
    array = xarray.DataArray(b.pixels(), place, ("band", "y", "x"), attrs=attributes)
    found = rselm.info(array.isel(x=slice(5, 25), y=slice(2, 12))).scene
    assert (found.crs, found.bounds) == (b.CRS, b.square(2, 5, 10, 20).bounds)


def test_uneven_coordinates_are_refused_wherever_an_array_is_taken(path, labels):
    with rioxarray.open_rasterio(path) as array:
        gapped = array.load().isel(y=[*range(10), *range(11, 48)])
    for call in (lambda: rselm.info(gapped), lambda: rselm.info(path, extra=gapped[0])):
        with pytest.raises(rselm.InputError, match="not evenly spaced"):
            call()
