import shutil
import tarfile
from pathlib import Path

import builders as b
import numpy as np
import pytest
from builders import TRUTH, said

import rselm

PIXELS = b.pixels()
TM_ROLES = ["blue", "green", "red", "nir", "swir1", "swir2"]
OLI = dict(enumerate(PIXELS, 1))
TM = dict(zip((1, 2, 3, 4, 5, 7), PIXELS[1:], strict=True))
L8, L5 = (f"{name}_L2SP_190028_20100101_20200102_02_T1" for name in ("LC08", "LT05"))
ARD = "LC08_CU_017007_20241007_20241019"
L1 = "LC09_L1TP_190028_20220101_20220102_02_T1"


def metadata(**groups):
    text = "".join(
        f"  GROUP = {group}\n"
        + "".join(
            f"    REFLECTANCE_MULT_BAND_{n} = {gain}\n    REFLECTANCE_ADD_BAND_{n} = {offset}\n"
            for n in range(1, 10)
        )
        + f"  END_GROUP = {group}\n"
        for group, (gain, offset) in groups.items()
    )
    sun = "GROUP = IMAGE_ATTRIBUTES\n  SUN_ELEVATION = 30.0\nEND_GROUP = IMAGE_ATTRIBUTES\n"
    return f"{sun}{text}END\n\0\0\0"


def flags(clear, values):
    quality = np.full(TRUTH.shape, clear, "uint16")
    quality[0, : len(values)] = values
    return quality


def measured(result, stored):
    band = result.scene.bands[0]
    return stored * band.gain + band.offset


@pytest.mark.parametrize("given", ["folder", "MTL", "tar", "tar.gz", "zip", "folder of a tar"])
def test_a_level_2_product(given, labels, classify):
    both = metadata(
        LEVEL2_SURFACE_REFLECTANCE_PARAMETERS=(2.75e-05, -0.2),
        LEVEL1_RADIOMETRIC_RESCALING=(2e-05, -0.1),
    )
    quality = flags(21824, [21824, 21952, 5440, 5504, 1, 22280, 23888, 55052])
    folder = b.write_product(
        Path("usgs"), L8, OLI, metadata=both, QA_PIXEL=quality, ST_B10=PIXELS[0], QA_RADSAT=quality
    )
    location = {"folder": folder, "MTL": folder / f"{L8}_MTL.txt"}.get(given)
    if not location:
        Path("download").mkdir()
        location = Path("download", f"{L8}.{given.split()[-1]}")
        kind = {"tar.gz": "gztar", "zip": "zip"}.get(given, "tar")
        shutil.make_archive(f"download/{L8}", kind, folder)
        shutil.rmtree(folder)
        location = location.parent if given == "folder of a tar" else location
    result, found = classify(location, labels)
    assert [band.role for band in result.scene.bands] == ["coastal", *TM_ROLES]
    assert measured(result, 18639) == pytest.approx(0.313, abs=5e-4)
    assert result.classes[0].spectrum_mean[4] == pytest.approx(19000 * 2.75e-05 - 0.2, abs=0.002)
    assert np.argwhere(found != TRUTH).tolist() == [[0, 4], [0, 5], [0, 6], [0, 7]]
    assert "Masked as cloud or shadow: 0.1%" in said(result)
    assert np.argwhere(b.mapped(location, labels, keep_clouds=True) == 0).tolist() == [[0, 4]]
    assert len(list(Path().glob("download/*"))) <= 1


def test_level_1_has_the_sun_angle_undeclared_fill_and_no_pan_band():
    bands = OLI | {
        1: np.where(TRUTH == 3, 0, PIXELS[0]),
        8: np.ones((9, 9), "uint16"),
        9: PIXELS[0],
        10: PIXELS[0],
    }
    folder = b.write_product(
        Path("usgs"),
        L1,
        bands,
        "B{}",
        metadata(LEVEL1_RADIOMETRIC_RESCALING=(2e-05, -0.1)),
        SAA=PIXELS[0],
    )
    found = rselm.info(folder)
    assert [band.name for band in found.scene.bands] == [f"B{n}" for n in range(1, 8)]
    assert measured(found, 10000) == pytest.approx(0.2)
    assert found.scene.pixels["nodata"] == 960
    assert "clouds are not masked" in said(found)
    assert [band.name for band in rselm.info(folder, bands="nir,10").scene.bands] == ["B5", "B10"]


def test_collection_1():
    product = "LE07_L1TP_190028_20010101_20170102_01_T1"
    level_1 = b.write_product(
        Path("one"), product, TM | {"6_VCID_1": PIXELS[0], "6_VCID_2": PIXELS[0]}, "B{}",
        metadata(RADIOMETRIC_RESCALING=(0.001, -0.01)), BQA=flags(2720, [1, 2800, 2976, 2752]),
    )  # fmt: skip
    signed = {number: band.astype("int16") for number, band in TM.items()}
    level_2 = b.write_product(
        Path("two"), product, signed, "sr_band{}", pixel_qa=flags(66, [1, 72, 224, 68])
    )
    for folder, reflectance in ((level_1, 0.18), (level_2, 0.01)):
        found = rselm.info(folder)
        assert [band.role for band in found.scene.bands] == TM_ROLES
        assert measured(found, 100) == pytest.approx(reflectance)
        assert (found.scene.pixels["nodata"], found.scene.pixels["cloud or shadow"]) == (1, 2)


def test_two_products_in_a_folder_need_the_mtl_of_one():
    b.write_product(Path("usgs"), L8, OLI, metadata=metadata())
    b.write_product(Path("usgs"), L5, TM)
    with pytest.raises(rselm.InputError, match=f"several scenes: {L8}, {L5}"):
        rselm.info("usgs")
    assert rselm.info(f"usgs/{L8}_MTL.txt").scene.kind.startswith("Landsat 8")
    assert rselm.info("usgs/LT05*").scene.kind.startswith("Landsat 5")


def test_a_truncated_tar():
    with tarfile.open("p.tar", "w") as archive:
        archive.add(b.write_product(Path("usgs"), L8, OLI))
    Path("p.tar").write_bytes(Path("p.tar").read_bytes()[:20_000])
    with pytest.raises(rselm.InputError, match="truncated"):
        rselm.info("p.tar")


def test_writing_beside_a_product_twice_keeps_its_mtl(labels):
    folder = b.write_product(Path("usgs"), L8, OLI, metadata=metadata())
    for _ in range(2):
        result = b.classify(folder, labels, folder / f"{L8}_B2_classified.tif", overwrite=True)
    assert (folder / f"{L8}_MTL.txt").exists()
    assert len(result.scene.bands) == 7


def test_a_model_finds_its_bands_by_role_in_another_sensor(labels):
    oli, tm = b.write_product(Path("oli"), L8, OLI), b.write_product(Path("tm"), L5, TM)
    rselm.train(tm, labels, "tm.rselm")
    rselm.predict("tm.rselm", oli, "a.tif")
    np.testing.assert_array_equal(b.read("a.tif"), TRUTH)
    rselm.train(oli, labels, "oli.rselm")
    with pytest.raises(
        rselm.InputError, match=r'no coastal band.*`bands="blue,green,red,nir,swir1,swir2"`'
    ):
        rselm.predict("oli.rselm", tm)


def test_a_model_converts_encodings_and_refuses_digital_numbers(labels):
    rselm.train(b.write_product(Path("oli"), L8, OLI), labels, "m.rselm")
    reflectance = PIXELS * 2.75e-05 - 0.2
    numbers = dict(enumerate(((reflectance * 0.5 + 0.1) / 2e-05).astype("uint16"), 1))
    level_1 = b.write_product(
        Path("one"), L1, numbers, "B{}", metadata(LEVEL1_RADIOMETRIC_RESCALING=(2e-05, -0.1))
    )
    assert "holds top-of-atmosphere reflectance" in said(rselm.predict("m.rselm", level_1, "a.tif"))
    rselm.predict("m.rselm", b.write_raster("floats.tif", reflectance.astype("float32")), "b.tif")
    np.testing.assert_array_equal([b.read("a.tif"), b.read("b.tif")], [TRUTH, TRUTH])
    rselm.predict(
        "m.rselm", b.write_raster("copy.tif", PIXELS.astype("float32")), "m.tif", overwrite=True
    )
    np.testing.assert_array_equal(b.read("m.tif"), TRUTH)
    with pytest.raises(rselm.InputError, match="holds digital numbers"):
        rselm.predict("m.rselm", b.write_product(Path("bare"), L1, numbers, "B{}"))


def test_scenes_of_two_sensors_pool_on_the_bands_they_share():
    scenes = [b.write_product(Path("oli"), L8, OLI), b.write_product(Path("tm"), L5, TM)]
    result = rselm.train(
        scenes, [b.polygons()[:8], b.polygons(["x", "URBAN", "water"])[4:]], "m.rselm"
    )
    assert b.counts(result) == {"forest": 64, "urban": 128, "water": 64}
    assert (len(result.scene.bands), result.validation.patches) == (6, 12)
    rselm.predict("m.rselm", scenes[1], "a.tif")
    np.testing.assert_array_equal(b.read("a.tif"), TRUTH)


def test_a_quality_file_masks_bands_that_were_renamed(labels, classify):
    b.write_product(Path("gee"), "download", OLI, QA_PIXEL=flags(21824, [22280, 23888, 21952]))
    result, found = classify("gee", labels)
    assert np.argwhere(found != TRUTH).tolist() == [[0, 0], [0, 1]]
    assert len(result.scene.bands) == 7


def test_bands_that_were_rescaled_under_their_own_names_are_not_scaled_again():
    rescaled = {n: (values * 0.275 - 2000).astype("int16") for n, values in OLI.items()}
    bands = rselm.info(b.write_product(Path("sr"), L8, rescaled)).scene.bands
    assert [(band.gain, band.units) for band in bands] == [(None, None)] * 7
    assert bands[3].role == "red"


def test_a_composite_of_digital_numbers_is_not_taken_as_reflectance(labels):
    rselm.train(b.write_product(Path("oli"), L8, OLI), labels, "m.rselm")
    rselm.predict("m.rselm", b.write_raster("median.tif", PIXELS + 0.5), "map.tif")
    np.testing.assert_array_equal(b.read("map.tif"), TRUTH)


@pytest.mark.parametrize(
    ("band", "quality", "others", "reflectance"),
    [
        (f"{L8}_SR_B{{}}.TIF", f"{L8}_QA_PIXEL.TIF", [f"{L8}_GM_B{{}}.TIF"], 0.075),
        ("LC08_190028_20200101.SR_B{}.tif", "LC08_190028_20200101.QA_PIXEL.tif", [], 0.075),
        (
            f"{ARD}_02_SR_B{{}}.TIF",
            f"{ARD}_02_QA_PIXEL.TIF",
            [f"{ARD}_02_TOA_B{{}}.TIF", f"{ARD}_02_BT_B1{{}}.TIF"],
            0.075,
        ),
        (
            f"{ARD}_C01_V01_SRB{{}}.tif",
            f"{ARD}_C01_V01_PIXELQA.tif",
            [f"{ARD}_C01_V01_TAB{{}}.tif"],
            1,
        ),
    ],
    ids=["gap masks", "Earth Engine", "ARD 2", "ARD 1"],
)
def test_other_names_of_a_product(band, quality, others, reflectance, labels, classify):
    for number, values in OLI.items():
        b.write_raster(Path("in", band.format(number)), values)
        for other in others:
            b.write_raster(Path("in", other.format(number - 1)), np.ones_like(values))
    b.write_raster(Path("in", quality), flags(64, [1, 8]))
    result, found = classify("in", labels)
    assert [band.role for band in result.scene.bands] == ["coastal", *TM_ROLES]
    assert measured(result, 10000) == pytest.approx(reflectance)
    assert np.argwhere(found != TRUTH).tolist() == [[0, 0], [0, 1]]
