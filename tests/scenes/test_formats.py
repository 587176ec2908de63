"""Archives, netCDF, odd paths, and files that are incomplete or have no position."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

import builders as b
import numpy as np
import pytest
import rasterio
import rasterio.shutil
from builders import TRUTH, said
from rasterio.control import GroundControlPoint

import rselm

NOISY = b.pixels(noise=3000)


def copied(name, driver, values=NOISY, **options):
    rasterio.shutil.copy(b.write_raster("source.tif", values), name, driver=driver, **options)
    return name


def zipped(*paths):
    with zipfile.ZipFile("scene.ZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in paths:
            archive.write(path)
            Path(path).unlink()
    return "scene.ZIP"


def in_folder(folder):
    return b.write_raster(Path(folder, "a!b.tif"), NOISY)


FORMS = {
    "zipped stack": lambda: zipped(b.write_raster("s.tif", NOISY)),
    "zipped band files": lambda: zipped(
        *(b.write_raster(f"in/side/B{n}.tif", band) for n, band in enumerate(NOISY, 1))
    ),
    "zipped ENVI": lambda: zipped(copied("s.dat", "ENVI"), "s.hdr"),
    "netCDF": lambda: copied("cube.nc", "netCDF", NOISY.astype("int32")),
    "netCDF-4": lambda: copied("cube.nc", "netCDF", FORMAT="NC4"),
    "subdatasets": lambda: [
        f'NETCDF:"{copied("cube.nc", "netCDF", NOISY.astype("int32"))}":Band{n}'
        for n in range(7, 0, -1)
    ],
    "subdataset": lambda: f"GTIFF_DIR:1:{b.write_raster('s.tif', NOISY)}",
    "exclamation mark": lambda: in_folder("new! [1] #2"),
    "exclamation mark in a zip": lambda: shutil.move(zipped(in_folder("x!")), "done!.zip"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_pixels_give_the_same_map(form, noisy_map, labels):
    result = b.classify(FORMS[form](), labels)
    np.testing.assert_array_equal(b.read(result.outputs["map"]), noisy_map)


def test_netcdf_variables_are_chosen_by_name_and_their_file_is_an_input(labels):
    cube = copied("cube.nc", "netCDF", NOISY.astype("int32"))
    assert [band.name for band in rselm.info(cube, bands="4,5").scene.bands] == ["B4", "B5"]
    result = b.classify(f"NETCDF:{cube}:Band5", labels)
    assert result.outputs["map"] == "cube_Band5_classified.tif"
    with pytest.raises(rselm.InputError, match="Check the subdataset's name"):
        rselm.info(f"NETCDF:{cube}:absent")
    with pytest.raises(rselm.InputError, match=r"Cannot find the scene absent\.nc"):
        rselm.info("NETCDF:absent.nc:Band1")


def test_a_container_of_several_rasters_lists_them():
    for table in ("may", "june"):
        options = {"RASTER_TABLE": table, "APPEND_SUBDATASET": "YES"}
        b.write_raster("two.gpkg", NOISY[0], driver="GPKG", **options)
    with pytest.raises(rselm.InputError, match=r"several rasters.*GPKG:.*two\.gpkg:may"):
        rselm.info("two.gpkg")
    assert rselm.info("GPKG:two.gpkg:june").scene.width == 60


def test_an_archive_of_two_scenes_with_the_same_file_names_is_refused():
    paths = [b.write_raster(f"{date}/B{n}.tif", NOISY[n]) for date in ("a", "b") for n in (2, 3)]
    with pytest.raises(rselm.InputError, match=r"several scenes: a, b"):
        rselm.info(zipped(*paths))


def test_zipped_labels_in_the_place_of_the_scene(labels):
    for part in labels.parent.iterdir():
        shutil.copy(part, ".")
    with pytest.raises(rselm.InputError, match="swapped"):
        rselm.info(zipped(*Path().glob("labels.*")))


@pytest.mark.parametrize("kept", [0.6, 0.98])
@pytest.mark.parametrize(
    ("name", "driver"),
    [
        ("s.dat", "ENVI"),
        ("s.bil", "EHdr"),
        ("s.nc", "netCDF"),
        ("s.pix", "PCIDSK"),
        ("s.png", "PNG"),
    ],
)
def test_a_truncated_file_is_refused_in_every_format(name, driver, kept):
    copied(name, driver, (NOISY[:3] % 100).astype("uint8"))
    assert rselm.info(name).scene.width == 60
    os.truncate(name, int(kept * Path(name).stat().st_size))
    with pytest.raises(rselm.InputError, match="truncated"):
        rselm.info(name)


def test_a_vrt_does_not_hide_a_truncated_or_missing_source():
    rasterio.shutil.copy(copied("s.dat", "ENVI"), "s.vrt", driver="VRT")
    rasterio.shutil.copy("source.tif", "t.vrt", driver="VRT")
    os.truncate("s.dat", 30_000)
    with pytest.raises(rselm.InputError, match=r"s\.dat is truncated"):
        rselm.info("s.vrt")
    Path("source.tif").unlink()
    with pytest.raises(rselm.InputError, match=r"source\.tif") as error:
        rselm.info("t.vrt")
    assert "damaged" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "advice"),
    [("s.hdf", "HDF4"), ("s.7z", "Unpack"), ("s.xyz1", "export"), ("s.bil", r"\.hdr file")],
)
def test_an_unreadable_format_is_not_called_damaged(name, advice):
    Path(name).write_bytes(bytes(range(256)))
    with pytest.raises(rselm.InputError, match=advice) as error:
        rselm.info(name)
    assert "damaged" not in str(error.value)


@pytest.mark.filterwarnings("ignore")
def test_a_scene_with_only_ground_control_points_is_refused(model):
    corners = [(0, 0), (0, 60), (48, 0), (48, 60)]
    points = [GroundControlPoint(r, c, b.LEFT + 30 * c, b.TOP - 30 * r) for r, c in corners]
    b.write_raster("s.tif", NOISY, gcps=points, transform=None)
    with pytest.raises(rselm.InputError, match=r"ground control points.*gdalwarp"):
        rselm.predict(model, "s.tif")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows names that are not Unicode")
def test_a_name_that_is_not_utf_8_gets_one_clear_error(labels):
    name = os.fsdecode(b"sc\xe8ne.tif")
    Path(b.write_raster("s.tif", NOISY)).rename(name)
    done = b.run("classify", name, labels)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "not in UTF-8" in done.stderr
    for number in (2, 3):
        b.write_raster(f"B{number}.tif", NOISY[number])
    b.invoke("classify", ".", labels, "-o", "out/m.tif")
    assert b.read("out/m.tif").shape == TRUTH.shape


@pytest.mark.parametrize(("dtype", "fill"), [("int16", -32768), ("float32", np.nan)])
def test_bands_that_are_wholly_nodata_are_left_out(dtype, fill, labels, classify):
    values = NOISY.clip(0, 32767).astype(dtype)
    cube = b.write_raster("cube.tif", np.insert(values, [5, 5], fill, axis=0), nodata=fill)
    result, found = classify(cube, labels, save_model="m.rselm")
    assert "only nodata in cube.tif: band 6, band 7." in said(result)
    np.testing.assert_array_equal(found, b.mapped(b.write_raster("s.tif", values), labels))
    rselm.predict("m.rselm", cube, "again.tif")
    np.testing.assert_array_equal(b.read("again.tif"), found)
    values[2] = fill
    with pytest.raises(rselm.InputError, match=r"needs bands that hold only nodata.*band 3"):
        rselm.predict("m.rselm", b.write_raster("gap.tif", values, nodata=fill))


def test_a_band_with_one_valid_pixel_is_not_empty():
    values = np.ones((2, 1100, 1100), "uint8")
    values[1], values[1, -1, -1] = 0, 1
    found = rselm.info(b.write_raster("s.tif", values, nodata=0, tiled=True))
    assert (len(found.scene.bands), found.scene.pixels["valid"]) == (2, 1)


@pytest.mark.parametrize(
    "given", [[0, 9999], "0;9999", "0+9.999e+3", "9999, 0", ("0", "nan", 9999.0)]
)
def test_several_nodata_values(given, labels, classify):
    values = b.pixels()
    values[:, 0], values[:, 1] = 0, 9999
    values[:, 2:][values[:, 2:] == 9999] = 9998
    result, found = classify(
        b.write_raster("s.tif", values, nodata=9999), labels, nodata=given, neurons=24
    )
    np.testing.assert_array_equal(found, TRUTH * (np.arange(48) > 1)[:, None])
    assert sorted(result.to_dict()["settings"]["nodata"]) == [0, 9999]


def test_one_nodata_value_stays_a_number_and_a_bare_comma_is_refused(scene, labels, classify):
    assert classify(scene, labels, nodata=["5"])[0].to_dict()["settings"]["nodata"] == 5
    with pytest.raises(rselm.OptionError, match="pass a list to `nodata`"):
        rselm.info(scene, nodata="0,9999")


def test_the_hint_for_undeclared_fill_gives_its_exact_value():
    values = b.pixels().astype("int32")
    values[:, 40:] = 2_147_483_001
    assert "--nodata 2147483001." in said(rselm.info(b.write_raster("s.tif", values)))
