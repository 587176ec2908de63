"""Real scenes and products, read in place. The counts are those of each folder's SOURCE.md."""

import math
import re
import tarfile
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pytest
import rasterio
import rasterio.transform

import rselm

SCENES = [
    ("aber-s2", "cls_poly_smpls.gpkg", [270, 617, 300]),
    ("bangladesh-l5", "samples2000.gpkg", [133, 918, 1838, 107, 1213]),
    ("carolina-s2", "rcr_landcover.shp", [144, 124, 82, 155, 54, 39]),
    ("chiapas-l7/LE70220491999322EDC01_stack.gtif", "training_data.zip", [109, 383, 145, 65, 16]),
    ("chiapas-l7/LE70220492002106EDC00_stack.gtif", "training_data.gtif", [383, 16, 145, 106, 68]),
    ("dehradun-9band", "poin.shp", [8, 10, 9]),
    ("dehradun-9band", "lines.shp", [104, 48, 26]),
    ("leipzig-s2", "leipzig_points.gpkg", [28, 20, 36, 13]),
    ("nc-l7", "landsat96_polygons.shp", [343, 411, 202, 749, 149, 57]),
    ("nc-l7", "landsat96_points.shp", [161, 3, 76, 36, 274, 8, 3]),
    ("nc-l7", "landsat96_labelled_pixels.tif", [427, 516, 290, 894, 200, 109]),
    ("rondonia-l8", "endmembers.shp", [8, 27, 30, 26]),
    ("rondonia-l8", "paper-labels/endmembers.shp", [9, 11, 1]),
]


@pytest.mark.parametrize(("scene", "labels", "expected"), SCENES)
def test_a_real_scene_classifies_as_it_is(scene, labels, expected, data):
    scenes = data / "scenes"
    result = rselm.classify(scenes / scene, scenes / scene.split("/")[0] / labels)
    assert list(b.counts(result).values()) == expected
    if scene in ("rondonia-l8", "bangladesh-l5"):
        assert result.overall_accuracy > 0.9


def test_three_features_numbered_1_2_3_need_the_field_named(data):
    folder = data / "scenes/dehradun-9band"
    with pytest.raises(rselm.InputError, match='`field="Id"`'):
        rselm.classify(folder, folder / "poly_shp.shp")
    assert list(b.counts(rselm.classify(folder, folder / "poly_shp.shp", field="Id")).values()) == [
        193,
        68,
        265,
    ]


def test_berlin_differs_only_by_pixels_that_two_classes_claim(data):
    folder = data / "scenes/berlin-s2-jp2"
    result = rselm.classify(folder, next(folder.glob("gis_osm*")))
    expected = {
        "farm": 113064,
        "forest": 59344,
        "grass": 5479,
        "meadow": 98829,
        "residential": 30674,
    }
    expected |= {"scrub": 28521, "water": 14734, "wetland": 14399}
    for item in result.classes:
        assert 0 <= expected[item.name] - item.labelled_pixels <= sum(item.dropped.values())
    assert len(result.scene.bands) == 13


def test_albertas_labels_miss_its_scene(data):
    with pytest.raises(rselm.InputError, match="misses the scene"):
        rselm.classify(data / "scenes/alberta-l8", data / "scenes/alberta-l8/landcover.shp")


def independently(folder):
    """Reflectance, fill and cloud, straight from the files by the USGS formulas."""
    for archive in folder.glob("*.tar"):
        with tarfile.open(archive) as opened:
            opened.extractall(folder := Path("unpacked"), filter="data")
    numbers = np.array([b.read(next(folder.glob(f"*_B{n}.TIF"))) for n in range(1, 8)])
    if list(folder.glob("*_SR_B1.TIF")):
        reflectance = numbers * 0.0000275 - 0.2
    else:
        elevation = re.search(r"SUN_ELEVATION = (\S+)", next(folder.glob("*MTL.txt")).read_text())[
            1
        ]
        reflectance = (numbers * 0.00002 - 0.1) / math.sin(math.radians(float(elevation)))
    quality = next(
        path for path in folder.iterdir() if path.name.endswith(("QA_PIXEL.TIF", "BQA.TIF"))
    )
    bit = [b.read(quality) // 2**n % 2 == 1 for n in range(9)]
    cloud = bit[4] | (bit[7] & bit[8]) if "BQA" in quality.name else np.any(bit[1:5], axis=0)
    fill = bit[0] | (numbers == 0).any(axis=0)
    with rasterio.open(quality) as source:
        return reflectance, fill, cloud & ~fill, source.transform, source.crs


@pytest.mark.parametrize(
    "name", ["l8-c1-l1-tiny", "l8-c2-l1-tiny", "l8-c2-l2-colombia", "l8-c2-l2-tiny", "l9-c2-l1-tar"]
)
def test_a_real_product_has_the_right_reflectance_and_masks(name, data):
    reflectance, fill, cloud, transform, crs = independently(data / "products" / name)
    pixels = rselm.info(data / "products" / name).scene.pixels
    assert (pixels["nodata"], pixels["cloud or shadow"]) == (fill.sum(), cloud.sum())

    keep_clouds = "colombia" not in name  # the tiny products are almost all cloud
    usable = ~fill if keep_clouds else ~fill & ~cloud
    rows, columns = np.random.default_rng(0).permutation(np.argwhere(usable))[:100].T
    is_bright = reflectance[4, rows, columns] > np.median(reflectance[4, rows, columns])
    places = geopandas.points_from_xy(*rasterio.transform.xy(transform, rows, columns), crs=crs)
    simulated = geopandas.GeoDataFrame({"class": is_bright + 1}, geometry=places)
    result = rselm.classify(data / "products" / name, simulated, "m.tif", keep_clouds=keep_clouds)
    np.testing.assert_allclose(
        result.classes[1].spectrum_mean,
        reflectance[:, rows, columns][:, is_bright].mean(axis=1),
        rtol=1e-5,
    )
    np.testing.assert_array_equal(b.read("m.tif") != 0, usable)


def test_a_landsat_7_bundle_with_gap_masks(data):
    [bundle] = (data / "products/l7-c2-l1-slc-off").glob("*.tar")
    with tarfile.open(bundle) as opened:
        opened.extractall("unpacked", filter="data")
    bands = [b.read(next(Path().rglob(f"*_T1_B{n}.TIF"))) for n in (1, 2, 3, 4, 5, 7)]
    flags = b.read(next(Path().rglob("*QA_PIXEL.TIF")))
    found = rselm.info(bundle).scene
    assert found.pixels["valid"] == (np.all(bands, axis=0) & (flags % 32 == 0)).sum()
    assert len(found.bands) == 6


@pytest.mark.parametrize("date", ["crop20200802", "crop20210708"])
def test_red_clovers_crops_of_10_and_20_m_give_all_their_labelled_pixels(date, data):
    folder = data / "series/redclover-s2"
    found = rselm.info(folder / date, folder / "train_polys7.shp")
    assert len(found.scene.bands) == 10
    assert sum(b.counts(found).values()) == pytest.approx(871, abs=0 if "2020" in date else 30)


def test_a_real_scene_classification_masks_its_clouds(data):
    [folder] = data.glob("products/s2-safe/*T29UNU*/GRANULE/*/IMG_DATA/R60m")
    classes = b.read(next(folder.glob("*SCL*")))
    assert (
        rselm.info(folder).scene.pixels["cloud or shadow"] == np.isin(classes, [3, 8, 9, 10]).sum()
    )


def test_a_real_hls_fmask_masks_its_clouds(data):
    with rasterio.open(next(data.glob("products/hls-pieces/*L30*Fmask.tif"))) as source:
        flags = source.read(1)[::10, ::10]
    b.write_raster("in/HLS.L30.T06WVS.2024120T211159.v2.0.Fmask.tif", flags)
    for band in ("B02", "B03"):
        b.write_raster(f"in/HLS.L30.T06WVS.2024120T211159.v2.0.{band}.tif", np.ones_like(flags))
    cloud, adjacent, shadow = (flags // 2**bit % 2 == 1 for bit in (1, 2, 3))
    found = rselm.info("in")
    expected = (cloud | adjacent | shadow) & (flags != 255)
    assert found.scene.pixels["cloud or shadow"] == expected.sum() > 0
    assert "impossible" not in b.said(found)
