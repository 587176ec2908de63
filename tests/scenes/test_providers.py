"""The cloud layers and flags of each provider, with the values that its own documents give."""

from pathlib import Path

import builders as b
import numpy as np
import pytest

import rselm

VALUES = (b.pixels()[1:5] // 4).astype("int16")
NAMES = b.ROLES[1:5]


def layer(clear, values, dtype="uint16"):
    flags = np.full(b.TRUTH.shape, clear, dtype)
    flags[0, : len(values)] = values
    return flags


def masked(scene, **options):
    result, found = b.composed(scene, **options)
    assert len(result.scene.bands) == 4
    return np.argwhere(np.ma.getmaskarray(found[0])).tolist()


def first(count):
    return [[0, column] for column in range(count)]


# The names of the image and of the layer, a clear value, others that are kept, and the masked.
LAYERS = {
    "QA60": ("S2_20190601", "S2_20190601_QA60", 0, [], [1024, 2048]),
    "FORCE": (
        "20200604_LEVEL2_SEN2A_BOA",
        "20200604_LEVEL2_SEN2A_QAI",
        0,
        [16, 32, 8192],
        [1, 2, 4, 6, 8],
    ),
    "MOD13 ranks": ("MOD13Q1_doy2020161", "MOD13Q1_pixel_reliability_doy2020161", 0, [1, 2], [3]),
    "MOD13 bits": (
        "MOD13Q1_2020_06_09",
        "MOD13Q1_2020_06_09_DetailedQA",
        2112,
        [2185],
        [2062, 3141, 34881],
    ),
    "MOD09": (
        "MOD09A1_doy2020161",
        "MOD09A1_state_500m_doy2020161",
        8,
        [11, 72],
        [9, 10, 12, 1032],
    ),
    "Theia": ("S2A_20200604_T31TCJ_FRE", "MASKS/S2A_20200604_T31TCJ_CLM_R1", 0, [], [3, 33, 128]),
    "Australia": ("ga_ls8c_nbart_2020-01-01", "ga_ls8c_oa_2020-01-01_fmask", 1, [4, 5], [0, 2, 3]),
    "OPERA": ("OPERA_L2_RTC-S1_20230602_v1.0", "OPERA_L2_RTC-S1_20230602_v1.0_mask", 0, [], [1, 2]),
    "SNAP": ("image", "quality_scene_classification", 4, [6], [3, 9]),
    "UDM": ("20180601_1010_3B_Analytic", "20180601_1010_3B_udm_clip", 0, [4], [1, 2]),
    "sits": (
        "SENTINEL-2_MSI_20LKP_2020-06-04",
        "SENTINEL-2_MSI_20LKP_CLOUD_2020-06-04",
        4,
        [6],
        [3, 9],
    ),
}


@pytest.mark.parametrize("kind", LAYERS)
def test_a_layer_beside_its_image_masks_exactly_its_flagged_pixels(kind):
    image, name, clear, kept, flagged = LAYERS[kind]
    b.write_raster(f"in/{image}.tif", VALUES, NAMES)
    b.write_raster(f"in/{name}.tif", layer(clear, flagged + kept))
    for scene in ("in", "in/*.tif", f"in/{image}.tif"):
        assert masked(scene) == masked(scene, combine="median") == first(len(flagged))
    assert rselm.info("in", keep_clouds=True).scene.pixels["cloud or shadow"] == 0


@pytest.mark.parametrize("given", [False, True])
def test_planets_mask_of_eight_bands_keeps_snow(given):
    flags = np.zeros((8, *b.TRUTH.shape), "uint8")
    flags[0], flags[6], flags[0, 0, :5] = 1, 90, 0
    flags[[5, 4, 3, 2, 1], 0, range(5)] = 1
    b.write_raster("in/20230601_093012_12_24b1_3B_AnalyticMS_SR_8b_clip.tif", VALUES, NAMES)
    mask = b.write_raster("in/20230601_093012_12_24b1_3B_udm2_clip.tif", flags)
    assert masked("in", clouds=mask if given else None) == first(4)


@pytest.mark.parametrize(("day", "is_checked"), [("20210601", True), ("20230601", False)])
def test_qa60_of_the_years_when_it_was_empty_checks_nothing(day, is_checked):
    stack = np.vstack([VALUES, [layer(0, [], "int16")]])
    found = rselm.info(b.write_raster(f"s_{day}.tif", stack, [*NAMES, "QA60"]), combine="mosaic")
    [source] = found.scene.sources
    assert (source.clouds_checked, source.clear_share) == (is_checked, 1 if is_checked else None)
    assert ("not checked" in str(found)) != is_checked


def test_the_report_never_calls_an_unchecked_scene_clear(labels):
    for day in ("20200101", "20200201"):
        b.write_raster(f"in/s_{day}.tif", b.pixels())
    b.classify("in", labels, "m.tif", combine="median")
    assert Path("m.report.html").read_text("utf-8").count("<td>not checked</td>") == 2


def test_the_polygons_of_an_old_level_1c_product():
    def ring(row, column, size):
        corners = b.square(row, column, size).exterior.coords
        numbers = " ".join(f"{x:.0f} {y:.0f}" for x, y in corners)
        return f"<gml:LinearRing><gml:posList>{numbers}</gml:posList></gml:LinearRing>"

    granule = Path("S2A_MSIL1C_N0206.SAFE/GRANULE/L1C")
    for name, values in zip(("B02", "B03", "B04", "B08"), VALUES, strict=True):
        b.write_raster(granule / f"IMG_DATA/T33TWL_20180601T100031_{name}.tif", values)
    (granule / "QI_DATA").mkdir()
    (mask := granule / "QI_DATA/MSK_CLOUDS_B00.gml").write_text(
        '<eop:Mask xmlns:eop="urn:eop" xmlns:gml="urn:gml">'
        '<gml:Envelope srsName="urn:ogc:def:crs:EPSG:8.7:32633"/><eop:MaskFeature><gml:Polygon>'
        f"<gml:exterior>{ring(2, 3, 6)}</gml:exterior><gml:interior>{ring(4, 5, 2)}</gml:interior>"
        "</gml:Polygon></eop:MaskFeature></eop:Mask>"
    )
    cloud = np.zeros(b.TRUTH.shape, bool)
    cloud[2:8, 3:9], cloud[4:6, 5:7] = True, False
    for scene in (granule.parents[1], granule / "IMG_DATA"):
        assert masked(scene) == np.argwhere(cloud).tolist()
        assert masked(scene, keep_clouds=True) == []
    mask.write_text(mask.read_text()[:90])
    with pytest.raises(rselm.InputError, match=r"gml is damaged"):
        rselm.info(granule.parents[1])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("viewZenithMean", b.pixels()[0] // 9),
        ("DayOfYear", b.pixels()[0] // 50),
        ("snow_probability", b.pixels()[0] // 200),
        ("landcover", b.TRUTH),
        ("xyz", b.TRUTH * 64),
        ("xyz", np.random.default_rng(0).integers(0, 101, b.TRUTH.shape)),
        (None, b.TRUTH),
    ],
)
def test_flags_beside_spectral_bands_are_used_only_if_asked_for(name, values):
    texture = (b.pixels(3)[0] // 4).astype("int16")
    stack = np.vstack([VALUES, [texture, values]]).astype("int16")
    found = rselm.info(b.write_raster("s.tif", stack, [*NAMES, "texture", name]))
    assert [band.name for band in found.scene.bands] == [*NAMES, "texture"]
    assert (name or "band 6") in b.said(found)
    assert len(rselm.info("s.tif", bands="1-6").scene.bands) == 6


def test_a_narrow_thermal_band_is_a_feature():
    stack = np.vstack([VALUES // 20, [130 + b.TRUTH]]).astype("uint8")
    assert len(rselm.info(b.write_raster("s.tif", stack)).scene.bands) == 5


def test_band_names_give_roles_and_clouds_and_a_model_remembers_them(labels):
    stack = np.vstack([b.pixels()[1:5], [layer(0, [4, 2])]])
    scene, names = b.write_raster("s.tif", stack), "blue,green,red,nir,Fmask"
    assert masked(scene, band_names=names) == first(2)
    model = rselm.train(scene, labels, band_names=names, scale="2.75e-5:-0.2", index="NDVI")
    rselm.predict(model, scene, "m.tif")
    assert np.argwhere(b.read("m.tif") != b.TRUTH).tolist() == first(2)
    with pytest.raises(rselm.OptionError, match=r"has 2 names, but s\.tif has 5 bands"):
        rselm.info(scene, band_names="red,nir")


def test_info_takes_classifys_command_line_and_accounts_for_every_file():
    for name, values in {
        "B2": VALUES[0],
        "B3": VALUES[1],
        "SZA": VALUES[2],
        "dem": VALUES[3],
    }.items():
        b.write_raster(f"in/{name}.tif", values)
    b.write_raster("in/SCL.tif", layer(4, [9]))
    labels = b.write_raster("in/drawn.tif", b.label_image())
    Path("in/MOD09.hdf").write_bytes(b"")
    found = rselm.info("in", labels)
    assert {item.name: (item.is_used, item.reason) for item in found.assets} == {
        "B2.tif": (True, "it gives B2 (blue)"),
        "B3.tif": (True, "it gives B3 (green)"),
        "SCL.tif": (True, "it masks clouds"),
        "SZA.tif": (False, "it holds flags, angles or a preview"),
        "dem.tif": (False, "it is not one of the scene's band files"),
        "drawn.tif": (False, "it is given to another option"),
        "MOD09.hdf": (False, "rselm cannot read its format"),
    }
    assert all(name in b.said(found) for name in ("SZA.tif", "dem.tif", "MOD09.hdf"))
    printed = b.invoke(
        "info", "in/B2.tif", "in/B3.tif", labels, "--best", "--smooth", "3", "-o", "m.tif"
    )
    assert "2 bands" in printed
    assert "Usable pixels" in printed
    assert not Path("m.tif").exists()


@pytest.mark.parametrize("folders", [False, True])
def test_masks_are_paired_by_name_whatever_their_order(folders):
    scenes = []
    for rows, name in enumerate(("site10", "site2", "site1"), 1):
        scenes.append(b.write_raster(f"{name}/image.tif" if folders else f"{name}.tif", VALUES))
        b.write_raster(f"masks/m_{name}.tif", (np.indices(b.TRUTH.shape)[0] < rows).astype("uint8"))
    found = rselm.info(scenes, combine="median", clouds="masks/*.tif")
    assert [round(48 * source.clear_share) for source in found.scene.sources] == [47, 46, 45]


def test_a_providers_unknown_layers_in_a_pattern_are_no_features():
    for number, values in enumerate(VALUES, 13):
        b.write_raster(f"in/CB4_20230602_BAND{number}.tif", values)
    for name in ("PROVENANCE", "NDVI"):
        b.write_raster(f"in/CB4_20230602_{name}.tif", VALUES[0])
    found = rselm.info("in/*.tif")
    assert [band.name for band in found.scene.bands][3:] == ["B16", "CB4_20230602_NDVI"]
    assert "PROVENANCE" in b.said(found)


@pytest.mark.parametrize(
    ("surface", "other"), [("MS_SR", "MS"), ("L2A_FRE", "L2A_SRE"), ("BOA", "TOA")]
)
def test_of_two_levels_of_one_scene_only_surface_reflectance_is_used(surface, other):
    b.write_raster(f"in/x_20230602_{other}.tif", VALUES + 100, NAMES)
    b.write_raster(f"in/x_20230602_{surface}.tif", VALUES, NAMES)
    for options in ({}, {"combine": "median"}):
        np.testing.assert_array_equal(b.composed("in", **options)[1], VALUES)


def test_a_stack_whose_bands_are_named_after_dates_is_several_scenes():
    bands = [*(f"SR_B{number}" for number in range(1, 8)), "QA_PIXEL"]
    names = [f"LC08_198030_{day}_{band}" for day in ("20230602", "20230704") for band in bands]
    stack = [*b.pixels(), layer(21824, [22280]), *(b.pixels() + 2), layer(21824, [])]
    result, found = b.composed(b.write_raster("s.tif", np.array(stack), names), combine="median")
    np.testing.assert_array_equal(found, b.pixels() + 1 + (layer(0, [1]) == 1))
    assert [(band.role, band.offset) for band in result.scene.bands] == [(r, -0.2) for r in b.ROLES]


def test_a_near_infrared_that_is_marked_as_alpha_is_a_band():
    photo = (VALUES // 30).astype("uint8")
    scene = b.write_raster("s.tif", photo, photometric="RGB", alpha="YES")
    np.testing.assert_array_equal(b.composed(scene)[1], photo)


def test_glads_unnamed_band_of_cloud_classes_stops_the_run_until_it_is_explained():
    scene = b.write_raster("105E_13N/1000.tif", np.vstack([b.pixels(), [layer(1, [3, 4, 2])]]))
    with pytest.raises(rselm.InputError, match=r"band 8 cannot be applied.*`clear`"):
        rselm.info(scene)
    assert masked(scene, clouds=8, clear=[1, 2], bands="1-4") == first(2)


def test_a_cloud_layer_that_is_not_needed_is_named_too():
    b.write_raster("in/s.tif", VALUES, NAMES)
    for name, clear in (("SCL", 4), ("QA60", 0), ("CLD", 0)):
        b.write_raster(f"in/s_{name}.tif", layer(clear, []))
    Path("in/OLD.HDF").write_bytes(b"")
    assert all(text in b.said(rselm.info("in")) for text in ("not used: s_CLD, s_QA60.", "OLD.HDF"))


def test_the_report_of_one_scene_says_that_its_clouds_were_not_checked(scene, labels):
    b.classify(scene, labels, "m.tif")
    assert "Clouds were not checked in" in Path("m.report.html").read_text("utf-8")
