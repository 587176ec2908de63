"""Further layers, indices, cloud masks, exclusions and the output's grid."""

from pathlib import Path

import builders as b
import numpy as np
import pytest
import rasterio
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT
from rasterio.warp import Resampling, calculate_default_transform, transform_bounds
from scipy import ndimage

import rselm
from rselm.gis import grid

TILED = {"tiled": True, "blockxsize": 16, "blockysize": 16}


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(grid, "WINDOW_PIXELS", 16 * 16)
    monkeypatch.setattr("rselm.scenes.combining.placing.WARPED_WINDOW", (16, 16))


def in_other_crs(path, values, crs, **profile):
    """Write values that reach a little past the scene."""
    box = transform_bounds(b.CRS, crs, *b.square(-5, -5, 58, 70).bounds)
    transform = rasterio.transform.from_bounds(*box, *values.shape[:-3:-1])
    return b.write_raster(path, values, crs=crs, transform=transform, **profile)


def gdals_warp(path, resampling=Resampling.nearest, **options):
    """The whole raster in one piece, on the composite's grid."""
    with rasterio.open("composed/c.tif") as target, rasterio.open(path) as source:
        place = {name: getattr(target, name) for name in ("crs", "transform", "width", "height")}
        exact = {"resampling": resampling, "tolerance": 1e-9, "dtype": "float64", **options}
        with WarpedVRT(source, **place, **exact) as warped:
            return warped.read()


@pytest.mark.usefixtures("small_windows")
@pytest.mark.parametrize(("crs", "side"), [("EPSG:4326", 25), ("EPSG:32634", 40), (b.CRS, 290)])
def test_a_layer_equals_gdals_warp_with_no_seams(crs, side):
    b.write_raster("s.tif", b.pixels(), **TILED)
    rng = np.random.default_rng(0)
    in_other_crs("dem.tif", rng.normal(500, 90, (side, side)).astype("float32"), crs)
    in_other_crs("soil.tif", rng.choice([10, 20, 70], (side, side)).astype("uint8"), crs)
    result, found = b.composed("s.tif", extra=["dem.tif", "soil.tif"])
    codes, soil = (10, 20, 70), gdals_warp("soil.tif")[0]
    assert [band.name for band in result.scene.bands[7:]] == [
        "dem",
        *(f"soil = {c}" for c in codes),
    ]
    # Where the layer is finer, each pixel averages the 70 x 58 / 290 pixels that it covers.
    scales = {"XSCALE": 70 / side, "YSCALE": 58 / side} if side > 70 else {}
    np.testing.assert_allclose(
        found[7], gdals_warp("dem.tif", Resampling.bilinear, **scales)[0], atol=0.5
    )
    # A few centres lie on the very border of a pixel.
    assert (found[8:] != [soil == code for code in codes]).any(axis=0).sum() <= 2
    np.testing.assert_array_equal(found[:7], b.pixels())


def test_a_large_layer_has_no_seams_between_gdals_own_blocks():
    b.write_raster("s.tif", np.ones((2, 300, 1100), "uint8"))
    ramp = np.indices((1300, 4500))[1].astype("float32") / 7
    b.write_raster("dem.tif", ramp, transform=b.at_corner(-9, -9) * Affine.scale(0.26))
    steps = np.diff(b.composed("s.tif", extra="dem.tif")[1][2], axis=1)
    np.testing.assert_allclose(steps, 1 / 0.26 / 7, rtol=0.02)


@pytest.mark.usefixtures("small_windows")
@pytest.mark.parametrize(
    "options",
    [{"crs": "EPSG:32634"}, {"crs": 4326}, {"resolution": 20}, {"crs": "3035", "resolution": 11}],
    ids=str,
)
def test_a_scene_on_another_grid_equals_gdals_warp(options):
    b.write_raster("s.tif", b.pixels(), nodata=0, **TILED)
    result, found = b.composed("s.tif", **options)
    assert (found.filled(0) != gdals_warp("s.tif")).any(axis=0).mean() < 0.001
    with rasterio.open("s.tif") as source:
        natural = calculate_default_transform(b.CRS, result.scene.crs, 60, 48, *source.bounds)[0].a
        bounds = transform_bounds(b.CRS, result.scene.crs, *source.bounds)
    size = result.scene.pixel_size[0]
    assert size == pytest.approx(options.get("resolution", natural), rel=0.02)
    assert result.scene.bounds == pytest.approx(bounds, abs=size)


def test_a_mosaic_across_utm_zones_and_the_antimeridian():
    values = np.random.default_rng(0).integers(1, 9999, (2, 2, 60, 60)).astype("uint16")
    west = Affine(1000, 0, 780_000, 0, -1000, 1_900_000)
    b.write_raster("w.tif", values[0], crs="EPSG:32660", transform=west, nodata=0)
    east = Affine(1000, 0, 170_000, 0, -1000, 1_890_000)
    b.write_raster("e.tif", values[1], crs="EPSG:32601", transform=east, nodata=0)
    result, found = b.composed(["w.tif", "e.tif"], combine="mosaic")
    first, second = gdals_warp("w.tif"), gdals_warp("e.tif")
    assert (found.filled(0) != np.where(first, first, second)).mean() < 0.001
    in_degrees = rselm.info(["w.tif", "e.tif"], combine="mosaic", crs=4326).scene
    assert 179 < in_degrees.bounds[0] < 180 < in_degrees.bounds[2] < 181
    area = in_degrees.pixels["valid"] * in_degrees.pixel_size[0] ** 2 * 110.7 * 106.5
    assert area == pytest.approx(result.scene.pixels["valid"], rel=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crs": "EPSG:4326", "resolution": 30}, "metres or degrees"),
        ({"resolution": 0.0003}, "metres or degrees"),
        ({"crs": "Paris"}, "not a known CRS"),
        ({"crop": True}, "Add `mask`"),
        ({"index": "NDXI"}, "one of NDVI"),
        ({"index": "NDVI"}, "NDVI needs a nir band"),
        ({"extra": "nothing*.tif"}, "No raster matches"),
        ({"clouds": "cirrus"}, "is no file, and no band"),
    ],
    ids=str,
)
def test_bad_options_are_explained(options, message, scene):
    with pytest.raises(rselm.RselmError, match=message):
        rselm.info(scene, **options)


@pytest.mark.usefixtures("small_windows")
@pytest.mark.parametrize("kind", ["polygons", "raster"])
def test_crop_and_exclude(kind, labels, classify):
    b.write_raster("s.tif", b.pixels(), **TILED)
    inside, hole = np.zeros((2, 48, 60), "uint8")
    inside[2:41, 3:57], hole[20:23, 10:50] = 1, 1
    areas = {
        "mask": b.frame([b.square(2, 3, 39, 54)]),
        "exclude": b.frame([b.square(20, 10, 3, 40)]),
    }
    if kind == "raster":
        areas = {
            "mask": b.write_raster("in.tif", inside),
            "exclude": b.write_raster("out.tif", hole),
        }
    result, found = classify("s.tif", labels, crop=True, **areas)
    np.testing.assert_array_equal(found, (b.TRUTH * (1 - hole))[2:41, 3:57])
    assert result.scene.bounds == b.square(2, 3, 39, 54).bounds


def test_an_exclusion_that_misses_the_scene_excludes_nothing(scene):
    found = rselm.info(scene, exclude=b.frame([b.square(500, 500)]))
    assert found.scene.pixels["valid"] == b.TRUTH.size
    assert "Nothing is excluded" in b.said(found)


def test_indices_are_computed_on_reflectance_even_from_bands_left_out():
    b.write_scaled("s.tif", b.pixels())
    _, blue, green, red, nir, swir1, swir2 = (b.pixels() * 2.75e-5 - 0.2).clip(0)
    expected = {
        "NDVI": (nir - red) / (nir + red),
        "EVI": 2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1),
        "SAVI": 1.5 * (nir - red) / (nir + red + 0.5),
        "NDWI": (green - nir) / (green + nir),
        "MNDWI": (green - swir1) / (green + swir1),
        "NDBI": (swir1 - nir) / (swir1 + nir),
        "NDMI": (nir - swir1) / (nir + swir1),
        "NBR": (nir - swir2) / (nir + swir2),
    }
    result, found = b.composed("s.tif", bands="coastal", index=list(expected))
    assert [band.name for band in result.scene.bands] == ["coastal", *expected]
    np.testing.assert_allclose(found[1:], list(expected.values()), atol=1e-4)


def test_an_index_of_unknown_scale_needs_dark_pixels_or_a_stated_scale():
    reflectance = (b.pixels() * 2.75e-5 - 0.2).clip(0.001)
    expected = (reflectance[4] - reflectance[3]) / (reflectance[4] + reflectance[3])
    b.write_raster("shifted.tif", b.pixels(), b.ROLES)
    b.write_raster("plain.tif", (reflectance * 10_000).round().astype("uint16"), b.ROLES)
    for scene, index in (("shifted.tif", "NDVI"), ("plain.tif", "EVI")):
        with pytest.raises(rselm.InputError, match=f"{index} needs reflectance.*`scale`"):
            rselm.info(scene, index=index)
    for scene, scale in (("plain.tif", None), ("shifted.tif", "0.0000275:-0.2")):
        found = b.composed(scene, index="NDVI", scale=scale)[1][-1]
        np.testing.assert_allclose(found, expected, atol=0.005)


def test_a_model_converts_indices_and_layers_and_names_what_is_missing(labels):
    # Only the elevation parts the second class from the third.
    truth, rng = np.minimum(b.TRUTH, 2), np.random.default_rng(0)
    height = ndimage.gaussian_filter(rng.normal(size=truth.shape), 1) * 40 + 200 * b.TRUTH
    b.write_scaled("s.tif", b.pixels(truth=truth))
    b.write_raster("dem.tif", height)
    b.write_raster("slope.tif", rng.random(truth.shape))
    model = rselm.train("s.tif", labels, index="NDVI", extra=["dem.tif", "slope.tif"])
    b.write_raster("o/s.tif", (b.pixels(truth=truth) * 2.75e-5 - 0.2)[::-1], b.ROLES[::-1])
    b.write_scaled("o/DEM.tif", (height * 10).astype("int16"), None, 0.1, 0)
    rselm.predict(model, "o/s.tif", "m.tif", extra=["slope.tif", "o/DEM.tif"])
    np.testing.assert_array_equal(b.read("m.tif"), b.TRUTH)

    assert "--extra dem, and --extra slope" in b.said(rselm.info(model.outputs["model"]))
    for options, message in [
        ({"extra": "slope.tif"}, "missing: dem"),
        ({"extra": ["dem.tif", "slope.tif", "m.tif"]}, "trained without m"),
        ({"extra": ["dem.tif", "s.tif"]}, "7 bands, but the model's layer slope has 1"),
        ({"index": "NBR"}, "trained without NBR"),
    ]:
        with pytest.raises(rselm.InputError, match=message):
            rselm.predict(model, "s.tif", **options)


def test_where_a_layer_ends_nothing_is_mapped(scene):
    b.write_raster("dem.tif", np.random.default_rng(0).random((48, 30)))
    found = rselm.info(scene, extra="dem.tif")
    assert found.scene.pixels["valid"] == found.scene.pixels["nodata"] == 48 * 30
    assert "covers at most 52%" in b.said(found)


def stripe(row, value=1):
    image = np.zeros(b.TRUTH.shape, "uint8")
    image[:row] = value
    return image


def clear_rows(scenes, clouds):
    sources = rselm.info(scenes, combine="median", clouds=clouds).scene.sources
    return [source.clear_share and round(48 * source.clear_share) for source in sources]


def test_cloud_masks_are_paired_by_date_and_time_or_else_in_order():
    times = ("20200101T100000", "20200101T101500", "20200301T100000")
    for row, time in enumerate(times, 1):
        b.write_raster(f"in/s_{time}.tif", b.pixels())
        b.write_raster(f"in/CLM_{time}.tif", stripe(row, 255))
        b.write_raster(f"{'cba'[row - 1]}.tif", stripe(row))
    assert clear_rows("in", "in/CLM*") == clear_rows("in/*", "in/CLM*") == [47, 46, 45]
    assert clear_rows("in", None) == clear_rows("in/s_*", None) == [47, 46, 45]
    for time in times:
        Path(f"in/CLM_{time}.tif").rename(f"CLM_{time}.tif")
    assert clear_rows("in", f"CLM_{times[2]}.tif") == [None, None, 45]
    assert clear_rows("in", "?.tif") == [45, 46, 47]
    with pytest.raises(rselm.InputError, match="Cannot pair 1 cloud mask with 3 scenes"):
        clear_rows("in", "a.tif")
    with pytest.raises(rselm.InputError, match="No cloud mask is of the date"):
        rselm.info(f"in/s_{times[0]}.tif", clouds=f"CLM_{times[2]}.tif")
    with pytest.raises(rselm.InputError, match=r"looks like a cloud mask.*quotation marks"):
        clear_rows([f"in/s_{times[0]}.tif", f"CLM_{times[2]}.tif"], f"CLM_{times[0]}.tif")


def test_a_cloud_mask_can_be_coarser_a_known_quality_layer_or_a_band(scene):
    b.write_raster("c.tif", stripe(10)[::2, ::2], transform=b.TRANSFORM * Affine.scale(2), nodata=0)
    b.write_raster("x_SCL.tif", 4 + stripe(10, 5))
    b.write_raster("x_Fmask.tif", stripe(10))
    b.write_raster("stack.tif", np.vstack([b.pixels(), [stripe(10, 4)]]))
    for given, clouds in [
        *((scene, name) for name in ("c.tif", "x_SCL.tif", "x_Fmask.tif")),
        ("stack.tif", 8),
    ]:
        found = b.composed(given, clouds=clouds)[1]
        np.testing.assert_array_equal(found.filled(0), b.pixels() * (1 - stripe(10)))


@pytest.mark.usefixtures("small_windows")
@pytest.mark.parametrize(
    "options", [{"resolution": 90}, {"resolution": 45}, {"resolution": 360}], ids=str
)
def test_a_coarser_grid_has_gdals_means(options):
    values = np.random.default_rng(0).integers(1, 9999, (2, 48, 60)).astype("uint16")
    values[:, 10, 10] = 0
    b.write_raster("s.tif", values, nodata=0, **TILED)
    found = b.composed("s.tif", **options)[1]
    np.testing.assert_allclose(found, gdals_warp("s.tif", Resampling.average), rtol=1e-6)


def test_a_coarse_pixel_that_is_mostly_cloud_is_cloud():
    flags = np.where(np.indices(b.TRUTH.shape)[0] < 7, 9, 4)
    b.write_raster("s.tif", np.vstack([b.pixels(), [flags]]).astype("uint16"), [*b.ROLES, "SCL"])
    result, found = b.composed("s.tif", resolution=120)
    assert result.scene.pixels["cloud or shadow"] == 2 * 15
    np.testing.assert_allclose(found[0, 2, 0], b.pixels()[0, 8:12, :4].mean())


def test_tiles_of_a_layer_have_no_seam_and_a_model_finds_them_by_name(scene, labels):
    rng, size = np.random.default_rng(0), Affine.scale(1.7)
    layers = {name: rng.normal(500, 90, (34, 44)).astype("float32") for name in ("dem", "slope")}
    for name, values in layers.items():
        b.write_raster(f"{name}.tif", values, transform=b.at_corner(-3, -3) * size)
        for at, start in enumerate((0, 20, 900)):  # The last tile lies far from the scene.
            corner = b.at_corner(-3, -3) * size * Affine.translation(start, 0)
            piece = values[:, :20] if start != 20 else values[:, 20:]
            b.write_raster(f"tiles/N45E01{at}_{name}.tif", piece, transform=corner)
    whole = b.composed(scene, extra=["dem.tif", "slope.tif"])[1]
    result, found = b.composed(scene, extra="tiles/*.tif")
    np.testing.assert_allclose(found, whole, rtol=1e-6)
    assert [band.name for band in result.scene.bands[7:]] == ["dem", "slope"]
    model = rselm.train(scene, labels, extra=["slope.tif", "dem.tif"])
    assert rselm.predict(model, scene, "m.tif", extra="tiles/*.tif").warnings == []


def test_classes_are_features_of_their_own_and_rounded_heights_are_not(labels):
    scene = b.write_raster("s.tif", b.pixels(truth=np.ones_like(b.TRUTH)))
    soil = np.array([5, 1, 9, 2, 8, 3])[np.indices(b.TRUTH.shape)[1] // 10].astype("uint8")
    ramp = (np.indices(b.TRUTH.shape)[0] // 2).astype("int16")
    layers = [b.write_raster("soil.tif", soil), b.write_raster("z.tif", ramp)]
    model = rselm.train(scene, b.points(), extra=layers)
    names = [band.name for band in model.scene.bands[7:]]
    assert names == [*(f"soil = {code}" for code in (1, 2, 3, 5, 8, 9)), "z"]
    b.write_raster("soil.tif", np.where(soil == 9, 77, soil).astype("uint8"))
    found = rselm.predict(model, scene, "m.tif", extra=layers)
    assert [band.name for band in found.scene.bands[7:]] == names


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("how", ["mosaic", "median"])
def test_images_without_a_place_are_not_laid_on_each_other(how):
    for day in ("20200101", "20200201"):
        b.write_raster(f"in/{day}.tif", b.pixels(), crs=None, transform=None)
    with pytest.raises(rselm.InputError, match="no georeferencing"):
        rselm.info("in", combine=how)
    assert len(rselm.info("in", combine="dates").scene.bands) == 14
