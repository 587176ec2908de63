"""The ways in which people lay out the files of several scenes."""

from pathlib import Path

import builders as b
import numpy as np
import pytest
import xarray

import rselm

DAYS = ("20200416", "20200615", "20200820")
CLEAR, CLOUD = 4, 9


def write(path, value, count=1, **profile):
    return b.write_raster(path, np.full((count, 6, 6), value, "uint16"), **profile)


@pytest.mark.parametrize(
    ("layout", "names"),
    [
        ("S1A_{day}_{band}.tif", ["VH", "VV"]),
        ("{band}_{day}.tif", ["NDVI", "NDWI"]),
        ("{day}_{band}.tif", ["1", "2"]),
        ("{band}/{day}.tif", ["B02", "B03"]),
        ("{band}/S2_{day}_{band}.tif", ["B02", "B03"]),
        ("{day}/{band}.tif", ["evi", "ndvi"]),
        ("{day}/{band}.tif", ["red", "nir", "nir08", "rededge1", "rededge2"]),
        ("{year}/{month}/{date}/{band}.tif", ["B02", "B03"]),
    ],
)
def test_the_variables_of_a_date_are_bands_and_are_not_blended(layout, names):
    for at, day in enumerate(DAYS):
        parts = {"day": day, "year": day[:4], "month": day[4:6], "date": day[6:]}
        for number, band in enumerate(names, 1):
            write(f"in/{layout.format(band=band, **parts)}", 100 * number + at)
    expected = [100 * number + at for at in range(3) for number in range(1, len(names) + 1)]
    for scenes in ("in", sorted(Path("in").rglob("*.tif"))):
        result, found = b.composed(scenes, combine="dates")
        assert found[:, 0, 0].tolist() == expected
        assert [band.name for band in result.scene.bands[: len(names)]] == [
            f"2020-04-16 {n}" for n in names
        ]


def test_two_satellites_on_one_day_are_two_scenes():
    for value, name in enumerate([*(f"L8_{day}" for day in DAYS), f"S2_{DAYS[0]}"], 1):
        write(f"in/{name}.tif", value)
    result, found = b.composed("in", combine="median")
    assert found[:, 0, 0].tolist() == [2.5]
    assert "taken as scenes of the same quantity" in b.said(result)


@pytest.mark.parametrize(
    ("layout", "times"),
    [
        ("S2.020_{band}_doy{time}_aid0001.tif", ("2020107", "2020167")),
        ("S2_{band}_{time}.tif", ("2020-04", "2020-06")),
        ("S2_{band}_{time}.tif", ("1_spring", "2_summer")),
        ("{band}/{time}.tif", DAYS[:2]),
        ("{band}/S2_{time}_{band}.tif", DAYS[:2]),
    ],
)
def test_each_date_gets_its_own_quality_layer(layout, times):
    for at, time in enumerate(times):
        for band, value in {"B03": 10 + at, "B04": 20 + at, "SCL": CLEAR if at else CLOUD}.items():
            write(f"in/{layout.format(band=band, time=time)}", value)
    result, found = b.composed("in", combine="mosaic")
    assert found[:, 0, 0].tolist() == [11, 21]
    assert [source.clear_share for source in result.scene.sources] == [0, 1]


def test_loose_bands_beside_subfolders_are_one_scene_more():
    for folder, day in zip(("", DAYS[1], DAYS[2]), DAYS, strict=True):
        for band in ("B3", "B4"):
            write(Path("in", folder, f"{day}_{band}.tif"), 1)
    assert len(rselm.info("in", combine="dates").scene.sources) == 3


def test_layers_previews_and_labels_among_the_scenes_are_not_blended():
    for day in DAYS[:2]:
        b.write_raster(f"in/s_{day}.tif", b.pixels())
        b.write_raster(f"in/s_{day}_visual.tif", b.pixels() // 100)
    for name in ("dem", "slope", "aspect"):
        b.write_raster(f"in/{name}.tif", b.pixels())
    labels = b.write_raster("in/labels_2020-06.tif", b.label_image())
    result = b.classify("in", labels, combine="median")
    assert [source.name for source in result.scene.sources] == [f"s_{day}.tif" for day in DAYS[:2]]


def test_overlapping_tiles_of_one_day_keep_their_own_masks():
    for name, column, cloud in (("A", 0, 1), ("B", 3, 0), ("C", 0, 0)):
        write(f"in/{name}_{DAYS[0]}.tif", 5, 2, transform=b.at_corner(0, column))
        write(f"masks/{name}_{DAYS[0]}_CLM.tif", cloud, transform=b.at_corner(0, column))
    found = rselm.info("in", combine="mosaic", clouds="masks/*.tif")
    assert [source.clear_share for source in found.scene.sources] == [0, 1, 1]
    with pytest.raises(rselm.InputError, match="is a folder"):
        rselm.info("in", combine="mosaic", clouds="masks")


def test_a_model_takes_a_composite_of_its_own_bands(labels, classify):
    for seed, day in enumerate(DAYS):
        b.write_scaled(f"in/{day}.tif", b.pixels(seed, noise=3000))
    options = {
        "combine": "dates",
        "index": "NBR",
        "extra": b.write_raster("dem.tif", b.pixels()[0]),
    }
    result, expected = classify("in", labels, save_model="m.rselm", **options)
    rselm.predict(result, rselm.composite("in", **options), "m.tif")
    np.testing.assert_array_equal(b.read("m.tif"), expected)


def test_dates_that_are_the_bands_of_a_file_are_not_blended():
    for value, name in enumerate(("blue", "red", "evi"), 1):
        write(f"in/{name}.tif", value, count=3)
    layer = (("time", "y", "x"), np.ones((3, 6, 6), "float32"))
    places = {name: np.arange(size * 1.0) for name, size in (("time", 3), ("y", 6), ("x", 6))}
    xarray.Dataset({"red": layer, "nir": layer}, places).to_netcdf("cube.nc", engine="scipy")
    for scene, bands in (("in/*.tif", 9), ("cube.nc", 6)):
        assert len(rselm.info(scene).scene.bands) == bands
        with pytest.raises(rselm.InputError, match="probably its dates"):
            rselm.info(scene, combine="median")


def test_stacks_that_are_named_like_bands_are_still_tiles():
    for number in (1, 2):
        write(f"in/tile_b{number}.tif", number, count=3, transform=b.at_corner(0, 6 * number))
    assert b.composed("in")[1][:, 0].tolist() == [[1] * 6 + [2] * 6] * 3


def test_a_batch_combines_scenes_as_its_model_did(labels):
    for seed, day in enumerate(DAYS):
        b.write_raster(f"in/{day}.tif", b.pixels(seed))
    rselm.train("in", labels, "m.rselm", combine="median")
    assert [rselm.batch(["in"], model="m.rselm").jobs[0].status for _ in range(2)] == [
        "done",
        "skipped",
    ]


def test_a_model_finds_the_flags_that_it_was_trained_on(labels):
    for at, day in enumerate(DAYS):
        for name, values in zip(("NDVI", "EVI", "DOY"), b.pixels(at)[3:], strict=False):
            b.write_raster(f"in/{name}_{day}.tif", values)
    model = rselm.train("in", labels, combine="dates", bands="DOY,NDVI")
    assert [band.name[11:] for band in model.scene.bands] == ["DOY", "NDVI"] * 3
    rselm.predict(model, "in", "m.tif")
    np.testing.assert_array_equal(b.read("m.tif"), b.TRUTH)
