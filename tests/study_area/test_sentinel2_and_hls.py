"""Simulated Sentinel-2 and HLS products, in the layouts in which they are delivered."""

import json
import shutil
from pathlib import Path

import builders as b
import numpy as np
import pytest
from rasterio.transform import Affine

import rselm
from rselm.scenes.products import PRODUCTS

SAFE = "S2B_MSIL2A_20200601T100031_N0500_R122_T33TWL_20230818T143300.SAFE"
REFLECTANCE = (b.pixels() * 2.75e-5 - 0.2).clip(0.0001)
# The row of REFLECTANCE that each band holds. B08 is a little darker than B8A.
BANDS = {"B01": 0, "B02": 1, "B03": 2, "B04": 3, "B05": 3, "B08": 4, "B8A": 4, "B11": 5, "B12": 6}


def numbers(band, offset=0):
    values = REFLECTANCE[BANDS[band]] * (0.5 if band == "B08" else 1)
    return (values * 10_000 + offset).round().clip(1).astype("uint16")


def xml(level="2A", offset=-1000):
    tag = "BOA_ADD_OFFSET" if level == "2A" else "RADIO_ADD_OFFSET"
    offsets = "".join(f'<{tag} band_id="{at}">{offset}</{tag}>' for at in range(13) if offset)
    return (
        '<n1:Product xmlns:n1="urn:psd-14"><n1:General_Info>'
        "<PRODUCT_START_TIME>2020-06-01T10:00:31.024Z</PRODUCT_START_TIME>"
        f"<PROCESSING_LEVEL>Level-{level}</PROCESSING_LEVEL>"
        f"<QUANTIFICATION_VALUE>10000</QUANTIFICATION_VALUE>{offsets}</n1:General_Info></n1:Product>"
    )


def write_coarse(path, values, step):
    return b.write_raster(
        path, values[..., ::step, ::step], transform=b.TRANSFORM * Affine.scale(step)
    )


def write_safe(level="2A", offset=-1000):
    granule = Path(SAFE, "GRANULE/L2A_T33TWL")
    for band in BANDS:
        steps = {"B01": [6], "B02": [1, 2], "B03": [1, 2], "B04": [1, 2, 6], "B08": [1]}.get(
            band, [2]
        )
        for step in steps if level == "2A" else steps[:1]:
            name = f"R{step}0m/T33TWL_20200601T100031_{band}_{step}0m.tif"
            name = name if level == "2A" else f"T33TWL_20200601T100031_{band}.tif"
            write_coarse(granule / "IMG_DATA" / name, numbers(band, -offset), step)
    rows = np.indices(b.TRUTH.shape)[0]
    flags = np.array([rows < 6, (rows >= 6) & (rows < 12), rows >= 42], "uint8")
    write_coarse(granule / "QI_DATA/MSK_CLASSI_B00.tif", flags, 6)
    write_coarse(granule / "QI_DATA/MSK_DETFOO_B04.tif", flags[0], 1)
    if level == "2A":
        classes = np.where(rows < 2, 9, 4).astype("uint8")
        write_coarse(granule / "IMG_DATA/R20m/T33TWL_20200601T100031_SCL_20m.tif", classes, 2)
    Path(SAFE, f"MTD_MSIL{level}.xml").write_text(xml(level, offset))
    return Path(SAFE)


@pytest.mark.parametrize("given", ["folder", "zip", "xml"])
@pytest.mark.parametrize(
    ("level", "offset", "cloud_rows"), [("2A", -1000, 2), ("1C", -1000, 12), ("2A", 0, 2)]
)
def test_a_safe_product(given, level, offset, cloud_rows):
    path = write_safe(level, offset)
    path = {"folder": path, "xml": path / f"MTD_MSIL{level}.xml"}.get(given)
    result, _ = b.composed(path or shutil.make_archive("product", "zip", ".", SAFE))
    assert [band.name for band in result.scene.bands] == list(BANDS)[1:]
    assert result.scene.bands[0].units.startswith("surface" if level == "2A" else "top-of")
    found = b.measured()
    assert found.mask[0].sum() == found.mask[0, :cloud_rows].sum() == 60 * cloud_rows
    np.testing.assert_allclose(found[2, 12:], REFLECTANCE[3, 12:], atol=1e-4)
    coarse = REFLECTANCE[6, ::2, ::2].repeat(2, 0).repeat(2, 1)
    np.testing.assert_allclose(found[-1, 12:], coarse[12:], atol=1e-4)


def test_a_part_of_a_safe_product_finds_its_metadata_and_damaged_metadata_is_named():
    folder = write_safe() / "GRANULE/L2A_T33TWL/IMG_DATA/R10m"
    assert rselm.info(folder).scene.bands[0].offset == -0.1
    Path(SAFE, "MTD_MSIL2A.xml").write_text(xml()[:99])
    with pytest.raises(rselm.InputError, match=r"MTD_MSIL2A\.xml.*damaged"):
        rselm.info(SAFE)


@pytest.mark.parametrize(
    ("baseline", "is_applied", "in_pixels", "warns"),
    [
        ("05.09", True, 0, False),
        ("05.09", False, 1000, False),
        ("04.00", False, 0, True),  # Some items say false although the offset was taken out.
        ("02.14", False, 0, False),
    ],
)
def test_earth_searchs_offset(baseline, is_applied, in_pixels, warns):
    assets = {}
    for key, band in {"blue": "B02", "red": "B04", "nir": "B08", "nir08": "B8A"}.items():
        b.write_raster(f"in/{band}.tif", numbers(band, in_pixels), nodata=0)
        assets[key] = {"href": f"{band}.tif", "raster:bands": [{"scale": 0.0001, "offset": -0.1}]}
    properties = {
        "platform": "sentinel-2a",
        "datetime": "2023-08-18T10:08:08Z",
        "s2:product_type": "S2MSI2A",
        "s2:processing_baseline": baseline,
        "earthsearch:boa_offset_applied": is_applied,
    }
    Path("in/item.json").write_text(
        json.dumps({"id": "x", "properties": properties, "assets": assets})
    )
    for scene in ("in", "in/item.json"):
        result, _ = b.composed(scene)
        assert [band.role for band in result.scene.bands] == ["blue", "red", "nir", "nir08"]
        np.testing.assert_allclose(b.measured()[1], REFLECTANCE[3], atol=1e-4)
        assert ("already taken out" in b.said(result)) == warns


@pytest.mark.parametrize(
    ("name", "in_pixels", "scale"),
    [
        ("{}", 0, (0.0001, 0)),
        ("T33TWL_20230818T100031_{}_10m", 0, (0.0001, 0)),
        ("T33TWL_20230818T100031_{}_10m", 1000, (0.0001, -0.1)),
        ("T33TWL_20190818T100031_{}_10m", 1000, (None, 0)),
        ("export_20230818_{}", 1000, (None, 0)),
        (SAFE + "/T33TWL_20200601T100031_{}", 1000, (0.0001, -0.1)),
    ],
)
def test_loose_bands_without_metadata(name, in_pixels, scale):
    files = [
        b.write_raster(f"in/{name.format(band)}.tif", numbers(band, in_pixels)) for band in BANDS
    ]
    assert {(band.gain, band.offset) for band in rselm.info(files).scene.bands} == {scale}


@pytest.mark.parametrize("names", [["B1", "B2", "B3", "B4"], ["B2", "B3", "B4", "B5"]])
def test_numbered_bands_alone_are_not_taken_for_sentinel_2(names):
    found = rselm.info(b.write_raster("sentinel_or_landsat.tif", b.pixels()[:4], names))
    assert {(band.role, band.gain) for band in found.scene.bands} == {(None, None)}


def write_hls(kind, day):
    rows = {"L30": {f"B0{at + 1}": at for at in range(7)} | {"B09": 0, "B10": 0, "B11": 0}}
    start = f"hls/HLS.{kind}.T33TWL.{day}T100031.v2.0"
    for band, row in rows.get(kind, BANDS | {"B10": 0}).items():
        values = numbers(band) if band == "B08" else (REFLECTANCE[row] * 10_000).round()
        b.write_raster(f"{start}.{band}.tif", values.astype("int16"), nodata=-9999)
    for layer in ("Fmask", "SZA"):
        b.write_raster(f"{start}.{layer}.tif", np.full(b.TRUTH.shape, 64, "uint8"))
    return f"{start}.*"


def test_hls_of_both_satellites_is_combined_by_role():
    write_hls("S30", 2024123), write_hls("L30", 2024120)
    for scenes in ("hls", ["hls/*S30*", "hls/*L30*"]):
        result, _ = b.composed(scenes, combine="median")
        assert [band.role for band in result.scene.bands] == b.ROLES
        np.testing.assert_allclose(b.measured(), REFLECTANCE, atol=1e-4)
    assert [source.date for source in result.scene.sources] == ["2024-05-02", "2024-04-29"]


@pytest.mark.parametrize("kind", ["SAFE", "L30", "S30"])
def test_a_landsat_model_applies_by_role(kind, labels):
    product = "LC08_L2SP_001001_20200101_20200102_02_T1"
    b.write_product(Path("landsat"), product, dict(enumerate(b.pixels(), 1)))
    model = rselm.train("landsat", labels, bands="2-7")
    result = rselm.predict(
        model, write_safe() if kind == "SAFE" else write_hls(kind, 2024120), "m.tif"
    )
    np.testing.assert_array_equal(b.read("m.tif")[2:], b.TRUTH[2:])
    assert result.scene.bands[3].name == ("B05" if kind == "L30" else "B8A")


def test_a_model_without_roles_still_finds_sentinel_2s_bands_by_name(labels, monkeypatch):
    for band in BANDS:
        b.write_raster(f"in/{band}.tif", numbers(band))
    with monkeypatch.context() as patch:
        patch.delitem(PRODUCTS, "Sentinel-2")
        model = rselm.train("in", labels, bands="B12,B04,B8A")
    assert rselm.predict(model, "in", "m.tif").warnings == []
    np.testing.assert_array_equal(b.read("m.tif"), b.TRUTH)
