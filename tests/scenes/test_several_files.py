"""Scenes of several dates and layers: which band is which, in training and in prediction."""

from pathlib import Path

import builders as b
import numpy as np
import pytest
from builders import TRUTH, said
from hypothesis import given
from hypothesis import strategies as st
from rasterio.transform import Affine

import rselm
from rselm.gis.grid import Window

# In autumn each class looks as another does in spring, so swapped dates give a wrong map.
SPRING, AUTUMN = b.pixels()[3:5], b.pixels(truth=TRUTH % 3 + 1)[3:5]
CLEAR, CLOUD = 21824, 22280


def stacks(names=None, **values):
    return [b.write_raster(f"{stem}.tif", pixels, names) for stem, pixels in values.items()]


def dated_band_files(folder, **dates):
    return [
        b.write_raster(Path(folder, f"{date.lstrip('d')}_B{number}.tif"), band)
        for date, values in dates.items()
        for number, band in enumerate(values, 2)
    ]


def predicted(model, scene, **options):
    rselm.predict(model, scene, "predicted.tif", overwrite=True, **options)
    return b.read("predicted.tif")


def test_a_stack_with_repeated_roles_is_predicted_as_it_was_classified(labels, classify):
    noisy = b.pixels(noise=3000)[[3, 4, 5, 6]]
    scene = b.write_raster("s.tif", noisy, ["red", "nir", "red", "nir"])
    _, expected = classify(scene, labels, save_model="m.rselm")
    np.testing.assert_array_equal(predicted("m.rselm", scene), expected)
    by_band = b.write_raster("t.tif", noisy[[0, 2, 1, 3]], ["red", "red", "nir", "nir"])
    np.testing.assert_array_equal(predicted("m.rselm", by_band), expected)
    with pytest.raises(rselm.InputError, match="has 1 red band, but the model needs 2"):
        predicted("m.rselm", b.write_raster("one.tif", noisy[:2], ["red", "nir"]))


def test_a_model_of_one_date_does_not_guess_among_two(labels):
    two = b.write_raster("two.tif", np.vstack([AUTUMN, SPRING]), ["red", "nir", "red", "nir"])
    rselm.train(b.write_raster("one.tif", SPRING, ["red", "nir"]), labels, "one.rselm")
    with pytest.raises(rselm.InputError, match=r"has 2 red bands.*`bands`"):
        predicted("one.rselm", two)
    np.testing.assert_array_equal(predicted("one.rselm", two, bands="3,4"), TRUTH)
    rselm.train(two, labels, "second.rselm", bands="3,4")
    np.testing.assert_array_equal(predicted("second.rselm", two), TRUTH)


def test_band_numbers_name_the_same_band_of_every_date(labels, classify):
    first, second = b.pixels(1, 3000)[1:5], b.pixels(2, 3000)[1:5]
    dated_band_files("bands", d19991118=first, d20020416=second)
    result, found = classify("bands/*.tif", labels, bands="3,4")
    names = ["19991118_B3", "20020416_B3", "19991118_B4", "20020416_B4"]
    assert [band.name for band in result.scene.bands] == names
    assert [band.name for band in rselm.info("bands/*.tif", bands="B3,B4").scene.bands] == names
    stack = b.write_raster("s.tif", np.array([first[1], second[1], first[2], second[2]]))
    np.testing.assert_array_equal(found, b.mapped(stack, labels))
    assert "Band order: 19991118_B2, 20020416_B2, 19991118_B3" in said(result)


def test_the_quality_file_of_every_date_is_a_mask(labels, classify):
    dated_band_files("bands", d19991118=SPRING, d20020416=AUTUMN)
    for row, date in enumerate(["19991118", "20020416"]):
        flags = np.full(TRUTH.shape, CLEAR, "uint16")
        flags[row] = CLOUD
        b.write_raster(f"bands/{date}_QA_PIXEL.tif", flags)
    result, found = classify("bands/*.tif", labels)
    assert len(result.scene.bands) == 4
    assert not found[:2].any()
    np.testing.assert_array_equal(found[2:], TRUTH[2:])


@pytest.mark.parametrize("names", [None, ["red", "nir"]])
def test_a_list_of_stacks_keeps_its_order(names, labels):
    trained = stacks(names, spring=SPRING, autumn=AUTUMN)
    rselm.train(trained, labels, "m.rselm")
    later = stacks(names, april=SPRING, october=AUTUMN)
    np.testing.assert_array_equal(predicted("m.rselm", later), TRUTH)
    np.testing.assert_array_equal(predicted("m.rselm", trained[::-1]), TRUTH)  # Names decide.


def test_a_list_of_single_layers_or_of_band_files_keeps_its_order_of_dates(labels):
    rselm.train(stacks(wet=SPRING[1], dry=AUTUMN[1]), labels, "layers.rselm")
    later = stacks(april=SPRING[1], october=AUTUMN[1])
    np.testing.assert_array_equal(predicted("layers.rselm", later), TRUTH)
    rselm.train(dated_band_files("a", spring=SPRING, autumn=AUTUMN), labels, "bands.rselm")
    later = dated_band_files("b", april=SPRING, october=AUTUMN)
    np.testing.assert_array_equal(predicted("bands.rselm", later), TRUTH)


def test_band_files_with_dates_in_their_names_can_be_listed_in_any_order(labels):
    rselm.train(dated_band_files("a", d20201001=AUTUMN, d20200401=SPRING), labels, "m.rselm")
    later = dated_band_files("b", d20210401=SPRING, d20211001=AUTUMN)
    np.testing.assert_array_equal(predicted("m.rselm", [later[at] for at in (3, 0, 1, 2)]), TRUTH)


@pytest.mark.parametrize("bands", [None, "2,3"])
def test_a_pattern_that_sorts_by_satellite_does_not_swap_dates(bands, labels):
    dated_band_files("a", S2A_20200416=SPRING, S2B_20200801=AUTUMN)
    dated_band_files("b", S2B_20210416=SPRING, S2A_20210801=AUTUMN)
    assert rselm.train(["a/*.tif", "b/*.tif"], [labels] * 2, "m.rselm", bands=bands).kappa == 1
    np.testing.assert_array_equal(predicted("m.rselm", "b/*.tif", bands=bands), TRUTH)


def test_dates_in_folder_names_and_dates_that_do_not_sort(labels):
    trained = dated_band_files("20200416", x=SPRING) + dated_band_files("20200801", x=AUTUMN)
    rselm.train(trained, labels, "m.rselm")
    backwards = dated_band_files("20210801", x=AUTUMN) + dated_band_files("20210416", x=SPRING)
    day_first = dated_band_files("c", d28032021=SPRING, d12082021=AUTUMN)
    for scene in (backwards, day_first):
        np.testing.assert_array_equal(predicted("m.rselm", scene), TRUTH)


@pytest.mark.parametrize(
    "names", [("s20200401", "s20201001", "s20210401", "s20201015"), ("t2", "t10", "t4", "t3")]
)
def test_stacks_whose_names_run_the_other_way_are_refused(names, labels):
    files = stacks(**dict(zip(names, [SPRING, AUTUMN] * 2, strict=True)))
    rselm.train(files[:2], labels, "m.rselm")
    with pytest.raises(rselm.InputError, match=r"another order.*`bands`"):
        predicted("m.rselm", files[2:])
    np.testing.assert_array_equal(predicted("m.rselm", files[2:], bands="1-4"), TRUTH)


def test_two_spellings_of_a_role_are_not_two_dates(labels):
    rselm.train(b.write_raster("s.tif", SPRING, ["Red", "Near infrared"]), labels, "m.rselm")
    scene = b.write_raster("t.tif", SPRING[[0, 1, 1]], ["red", "nir", "nir08"])
    np.testing.assert_array_equal(predicted("m.rselm", scene), TRUTH)


@pytest.mark.parametrize(("dtype", "nodata"), [("float32", None), ("int16", None), ("int16", -1)])
def test_a_layer_beside_band_files_changes_neither_numbers_nor_fill(
    dtype, nodata, labels, classify
):
    values = b.pixels()
    values[:, 44:] = 0
    for number in range(2, 8):
        b.write_raster(f"bands/B{number}.tif", values[number - 1])
    elevation = np.full(TRUTH.shape, 50, dtype)
    elevation[0] = 0  # Sea level is no fill.
    b.write_raster("bands/dem.tif", elevation, nodata=nodata)
    result, found = classify("bands/*.tif", labels)
    assert [band.name for band in result.scene.bands] == [*(f"B{n}" for n in range(2, 8)), "dem"]
    assert np.flatnonzero((found == 0).any(axis=1)).tolist() == [44, 45, 46, 47]
    chosen = rselm.info("bands/*.tif", bands="3,4,dem").scene.bands
    assert [band.name for band in chosen] == ["B3", "B4", "dem"]


def test_zero_fill_on_either_date_is_fill():
    first, second = b.pixels()[:3], b.pixels()[:3]
    first[:, 0], second[:, 1:3] = 0, 0
    for scene in (
        stacks(one=first, two=second),
        dated_band_files("b", d1=first, d2=second),
        dated_band_files("may", x=first) + dated_band_files("june", x=second),
        b.write_raster("both.tif", np.vstack([first, second]), ["green", "red", "nir"] * 2),
    ):
        assert rselm.info(scene).scene.pixels["zero fill"] == 180


def test_zeros_in_a_terrain_stack_are_no_fill():
    terrain = np.zeros((3, *TRUTH.shape), "int16")
    assert rselm.info(stacks(image=b.pixels()[:4], terrain=terrain)).scene.pixels["zero fill"] == 0


def test_a_layer_that_is_listed_with_a_landsat_product_is_not_dropped_in_silence():
    b.write_product(Path("usgs"), "LC08_L2SP", dict(enumerate(b.pixels(), 1)), ST_QA=SPRING[0])
    b.write_raster("usgs/dem.tif", SPRING[0])
    assert "unless --bands names them: dem." in said(rselm.info("usgs/*.*"))
    chosen = rselm.info("usgs/*.*", bands="4,5,dem").scene.bands
    assert [band.name for band in chosen] == ["B4", "B5", "dem"]


@pytest.mark.parametrize(("right", "down"), [(1, 0), (-1, 1), (0, -1), (-2, -2)])
def test_crops_of_two_resolutions_may_differ_by_a_pixel(right, down, labels):
    fine, coarse = b.pixels(noise=3000)[:2], b.pixels(noise=3000)[4, ::2, ::2]
    corner = Affine(60, 0, b.LEFT + 30 * right, 0, -60, b.TOP - 30 * down)
    for name, values in zip(("B02", "B03"), fine, strict=True):
        b.write_raster(f"bands/{name}.tif", values)
    for name in ("B05", "B06", "B07"):
        b.write_raster(f"bands/{name}.tif", coarse, transform=corner)
    moved = np.roll(np.pad(np.kron(coarse, np.ones((2, 2))), 2), (down, right), (0, 1))[2:-2, 2:-2]
    stack = b.write_raster("s.tif", np.array([*fine, moved, moved, moved], "uint16"), nodata=0)
    np.testing.assert_array_equal(b.mapped("bands", labels), b.mapped(stack, labels))


def test_a_coarse_band_that_lies_further_off_is_refused():
    b.write_raster("bands/B2.tif", SPRING[0])
    corner = Affine(60, 0, b.LEFT + 90, 0, -60, b.TOP)
    b.write_raster("bands/B5.tif", SPRING[1, ::2, ::2], transform=corner)
    with pytest.raises(rselm.InputError, match=r"B5\.tif has another extent"):
        rselm.info("bands")


@pytest.mark.parametrize("scene", ["export", "export/*.tif"])
def test_tiles_are_not_taken_for_bands(scene, labels, classify):
    for column in (0, 30):
        corner = Affine(30, 0, b.LEFT + 30 * column, 0, -30, b.TOP)
        name = f"export/composite-{0:010}-{column:010}.tif"
        b.write_raster(name, b.pixels()[..., column : column + 30], transform=corner)
    result, found = classify(scene, labels)
    np.testing.assert_array_equal(found, b.TRUTH)
    assert (len(result.scene.bands), len(result.scene.sources)) == (7, 2)


@given(*[st.integers(1, 40)] * 4)
def test_scattered_tiles_cover_a_window_once(height, width, rows, columns):
    covered = np.zeros((height, width), int)
    whole = Window(3, 5, 3 + height, 5 + width)
    for tile in whole.scattered((rows, columns)):
        covered[tile.within(whole)] += 1
    assert (covered == 1).all()
