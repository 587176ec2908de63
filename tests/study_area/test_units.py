"""Scales, offsets and decibels: nothing is scaled twice, and nothing unknown is blended."""

from pathlib import Path

import builders as b
import numpy as np
import pytest
import rioxarray

import rselm

REFLECTANCE = (b.pixels() * 2.75e-5 - 0.2).clip(0.001)[[1, 2, 3, 4, 4]]
NDVI = (REFLECTANCE[3] - REFLECTANCE[2]) / (REFLECTANCE[3] + REFLECTANCE[2])
BANDS = ["B2", "B3", "B4", "B8", "B8A"]


def sentinel(name, offset=0, gain=10_000):
    return b.write_raster(name, (REFLECTANCE * gain + offset).round().astype("uint16"), BANDS)


def ndvi(scene, **options):
    return b.composed(scene, index="NDVI", **options)[1][-1]


def test_an_unknown_offset_classifies_and_is_refused_for_all_else_until_stated(labels, classify):
    old, new = sentinel("S2_20210601.tif"), sentinel("S2_20230601.tif", 1000)
    np.testing.assert_array_equal(classify(new, labels)[1], b.TRUTH)
    model = rselm.train(old, labels)
    for refused in (
        lambda: ndvi(new),
        lambda: rselm.info([old, new], combine="median"),
        lambda: rselm.predict(model, new),
        lambda: rselm.train([old, new], [labels] * 2, "pooled.rselm"),
    ):
        with pytest.raises(rselm.InputError, match=r"`scale"):
            refused()
    stated = {"scale": "0.0001:-0.1"}
    np.testing.assert_allclose(ndvi([old, new], combine="median", **stated), NDVI, atol=0.005)
    rselm.predict(model, new, "m.tif", **stated)
    np.testing.assert_array_equal(b.read("m.tif"), b.TRUTH)


def test_scenes_that_are_alike_need_no_scale(labels):
    scenes = [sentinel(f"S2_20230{month}01.tif", 1000) for month in (5, 6)]
    rselm.predict(rselm.train(scenes[0], labels), scenes, "m.tif", combine="median")
    np.testing.assert_array_equal(b.read("m.tif"), b.TRUTH)
    overcast = [sentinel("a_20190501.tif"), sentinel("a_20190601.tif", 4000)]
    assert rselm.info(overcast, combine="median").scene.bands[0].gain == 1e-4


@pytest.mark.parametrize(
    "other",
    [
        (REFLECTANCE * 10_000 + 1000).astype("uint16"),
        ((REFLECTANCE + 0.2) / 2.75e-5).astype("uint16"),
        (REFLECTANCE * 500).astype("uint8"),
    ],
    ids=["an offset", "Landsat's numbers", "bytes"],
)
def test_plain_stacks_in_other_units_are_not_blended(other):
    scenes = [
        b.write_raster("a.tif", (REFLECTANCE * 10_000).astype("uint16")),
        b.write_raster("b.tif", other),
    ]
    for order in (scenes, scenes[::-1]):
        with pytest.raises(rselm.InputError, match="their values are unlike"):
            rselm.info(order, combine="median")


@pytest.mark.parametrize(
    "text", ["0.0001:-0.1", "0,0001;-0,1", "1e-4, -0.1", "0.0001,-0.1", (1e-4, -0.1)]
)
def test_a_scale_as_people_type_it(text):
    band = rselm.info(sentinel("s.tif", 1000), scale=text).scene.bands[0]
    assert (band.gain, band.offset) == (1e-4, -0.1)


@pytest.mark.parametrize("text", ["0", "-1", "1:2:3", "much"])
def test_what_is_no_scale(text):
    with pytest.raises(rselm.OptionError, match="`scale` must be"):
        rselm.info("s.tif", scale=text)


def test_a_scale_that_was_applied_is_not_applied_again():
    with rioxarray.open_rasterio(b.write_scaled("s.tif", b.pixels())) as array:
        applied = (array.load() * 2.75e-5 - 0.2).assign_attrs(array.attrs)
    b.write_scaled("floats.tif", applied.to_numpy().astype("float32"))
    for scene in (applied, "floats.tif"):
        b.composed(scene)
        np.testing.assert_allclose(b.measured(), b.pixels() * 2.75e-5 - 0.2, atol=1e-6)
    harmonised = b.write_scaled("h.tif", (REFLECTANCE * 10_000).astype("uint16"), BANDS, 1e-4, -0.1)
    np.testing.assert_allclose(ndvi(harmonised), NDVI, atol=0.01)


@pytest.mark.parametrize(
    ("values", "coordinates"),
    [
        (REFLECTANCE * 10_000 + 1000, {"s2:processing_baseline": "05.09"}),
        (REFLECTANCE * 10_000, {"s2:processing_baseline": "05.09"}),  # The user took it out.
        (REFLECTANCE - 0.1, {"s2:processing_baseline": "05.09"}),  # It was taken out twice.
        (REFLECTANCE * 5000 + 900, {"scale_factor": 2e-4, "add_offset": -0.18}),
    ],
)
def test_an_arrays_coordinates_give_its_scale(values, coordinates):
    with rioxarray.open_rasterio(b.write_raster("s.tif", values, BANDS)) as array:
        array = array.load().assign_coords(coordinates | {"band": BANDS}).drop_attrs(deep=False)
    np.testing.assert_allclose(ndvi(array), NDVI, atol=0.005)


def test_exports_of_landsat_and_of_the_copernicus_browser():
    landsat = b.write_raster("LC08_export.tif", b.pixels(), [f"SR_B{n}" for n in range(1, 8)])
    np.testing.assert_allclose(ndvi(landsat), NDVI, atol=0.03)
    for name, values in zip(("B02", "B03", "B04", "B08", "B8A"), REFLECTANCE, strict=True):
        stored = (values * 65_535).round().astype("uint16")
        b.write_raster(f"in/2023-06-01-00_00_Sentinel-2_L2A_{name}_(Raw).tiff", stored)
    b.composed("in")
    np.testing.assert_allclose(b.measured(), REFLECTANCE, atol=1e-4)
    assert rselm.info(sentinel("renamed.tif", gain=65_535)).scene.bands[0].gain is None


POWER = (REFLECTANCE[[3, 2]] / 2).astype("float32")
DECIBELS = 10 * np.log10(POWER)


def test_radar_in_power_amplitude_and_decibels_is_one_quantity(labels):
    for day, code, values in ((1, "p", POWER), (2, "a", np.sqrt(POWER)), (3, "d", DECIBELS)):
        start = f"in/S1A_IW_2023060{day}T161201_DVP_RTC30_G_g{code}uned_FD6A"
        for name, band in zip(
            ("VV", "VH", "ls_map", "inc_map", "area"), [*values] * 3, strict=False
        ):
            b.write_raster(f"{start}_{name}.tif", band, nodata=0)
    result, found = b.composed("in", combine="dates")
    np.testing.assert_allclose(found, np.vstack([DECIBELS[::-1]] * 3), atol=1e-4)
    assert {band.units for band in result.scene.bands} == {"backscatter in decibels"}
    model = rselm.train(b.write_raster("db.tif", DECIBELS, ["VV", "VH"]), labels)
    rselm.predict(model, b.write_raster("power.tif", POWER, ["VV", "VH"]), "m.tif")
    np.testing.assert_array_equal(b.read("m.tif"), b.TRUTH)
    means = POWER.reshape(2, 24, 2, 30, 2).mean(axis=(2, 4))
    np.testing.assert_allclose(
        b.composed("db.tif", resolution=60)[1], 10 * np.log10(means), atol=1e-4
    )


def test_unnamed_decibels_and_power_are_not_blended():
    scenes = [b.write_raster("a.tif", POWER), b.write_raster("b.tif", DECIBELS)]
    with pytest.raises(rselm.InputError, match="their values are unlike"):
        rselm.info(scenes, combine="median")


def embedding(count):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(count, 3))[:, b.TRUTH - 1] + rng.normal(0, 0.2, (count, 48, 60))
    return (vectors / np.linalg.norm(vectors, axis=0)).astype("float32")


def test_alphaearths_bytes_are_decoded_and_its_picture_shows_the_classes(labels, monkeypatch):
    vectors, names, pictures = embedding(64), [f"A{n:02}" for n in range(64)], []
    stored = (np.sign(vectors) * np.sqrt(np.abs(vectors)) * 127.5).round().astype("int8")
    stored[:, 47] = -128
    south_up = b.at_corner(48, 0) * b.Affine.scale(1, -1)
    scene = b.write_raster("2024.tiff", stored[:, ::-1], names, transform=south_up)
    found = b.composed(scene)[1][:, ::-1]
    np.testing.assert_allclose(found[:, :47], vectors[:, :47], atol=0.006)
    assert found.mask[:, 47].all()
    model = rselm.train(b.write_raster("export.tif", vectors, names), labels)
    monkeypatch.setattr(
        "rselm.outputs.reports.write_page", lambda *a: pictures.append(a[2]) or Path(a[0]).touch()
    )
    rselm.predict(model, scene, "m.tif")
    np.testing.assert_array_equal(b.read("m.tif")[1:], b.TRUTH[1:])
    variances = np.linalg.eigvalsh(np.cov(found[:, :47].reshape(64, -1)))[:-3:-1]
    assert pictures[0].colours[:2, 1:].var(axis=(1, 2)) == pytest.approx(variances, rel=0.05)
    assert "principal components" in pictures[0].colour_bands.caption


def test_tesseras_overlapping_tiles_have_edges_of_zero():
    vectors, names = embedding(128), [f"Tessera_Band_{n}" for n in range(128)]
    west = vectors[..., :35].copy()
    west[..., 32:] = 0
    b.write_raster("in/grid_1.tif", west, names)
    b.write_raster("in/grid_2.tif", vectors[..., 30:], names, transform=b.at_corner(0, 30))
    result, found = b.composed("in", combine="mosaic")
    np.testing.assert_array_equal(found, vectors)
    assert result.scene.sources[0].kind == "TESSERA embedding"


def test_percentages_are_not_blended_with_fractions_and_a_ratio_follows_its_bands():
    scenes = [b.write_raster(f"{n}.tif", (REFLECTANCE * n).astype("float32")) for n in (1, 100)]
    with pytest.raises(rselm.InputError, match="their values are unlike"):
        rselm.info(scenes, combine="median")
    scene = b.write_raster("s.tif", np.array([*POWER, POWER[0] / POWER[1]]), ["VV", "VH", "VV/VH"])
    np.testing.assert_allclose(b.composed(scene)[1][2], DECIBELS[0] - DECIBELS[1], atol=1e-4)
