"""Real products and series, read in place. The factors are copied from their metadata."""

import json
import zipfile

import builders as b
import numpy as np
import pytest
import rasterio

import rselm


@pytest.mark.parametrize(
    ("product", "red", "offset"),
    [
        ("s2-safe/*T29UNU*", "**/*_B04_60m.jp2", -1000),
        ("s2-safe/*T01UBT*", "**/*_B04_10m.tif", -1000),
        ("s2-safe/*T22HBD*", "**/*_B04_10m.jp2", 0),
        ("s2-l2a-earth-search", "B04.tif", 0),
        # Its item lists an offset of -0.1, which was already taken out of the pixels.
        ("s2-l2a-adjacent/*TWL*", "B04.tif", 0),
        ("s2-l2a-adjacent/*TWL*/*.json", "../B04.tif", 0),
        ("hls-pieces/exeter/*06-13*", "", 0),
    ],
)
def test_reflectance(product, red, offset, data):
    [path] = data.glob(f"products/{product}")
    if path.suffix == ".json":  # Its other bands are on the internet, so it is read without them.
        item = json.loads(path.read_text("utf-8"))
        names = {key: path.parent / asset["href"] for key, asset in item["assets"].items()}
        item["assets"] = {
            k: item["assets"][k] | {"href": str(p)} for k, p in names.items() if p.exists()
        }
        scene, numbers = item | {"links": []}, b.read(path.parent / "B04.tif")
    else:
        scene, numbers = path, b.read(next(path.glob(red))) if red else b.read(path, 3)
    result, _ = b.composed(scene, bands="red")
    found = b.measured()[0]
    assert result.scene.bands[0].units == "surface reflectance"
    np.testing.assert_allclose(
        found.compressed(), (numbers[~found.mask] + 1.0 * offset) / 10_000, atol=1e-9
    )
    assert 0 < np.percentile(found.compressed(), 20) < 0.5


@pytest.mark.parametrize(
    ("folder", "how", "scenes", "bands"),
    [
        ("products/s2-safe/*.zip", "mosaic", 1, 10),
        ("products/landsat-c1-adjacent", "mosaic", 3, 7),
        ("products/landsat-c2-overlap/*L2SP*", "median", 2, 6),
        ("products/s2-l2a-adjacent", "mosaic", 2, 4),
        ("products/hls-pieces", "dates", 4, 16),
        ("series/costarica-l5", "dates", 2, 8),
        ("series/matogrosso-modis", "dates", 23, 138),  # The day of the year is no feature.
        ("series/redclover-s2", "median", 2, 10),
        ("series/slovenia-s2/bands", "median", 5, 13),
        ("series/slovenia-s2/ndvi", "dates", 68, 67),
        ("series/taizhou-l7", "dates", 2, 12),
    ],
)
def test_a_folder_opens_as_it_is(folder, how, scenes, bands, data):
    found = rselm.info(data / folder, combine=how).scene
    assert (sum(bool(source.date) for source in found.sources), len(found.bands)) == (scenes, bands)
    assert found.pixels["valid"] > 0.4 * found.width * found.height


def test_real_levels_are_not_blended(data):
    with pytest.raises(rselm.InputError, match=r"top-of-atmosphere.*surface reflectance"):
        rselm.info(data / "products/landsat-c2-overlap", combine="median")


def test_two_dates_map_what_is_cloudy_on_one(data):
    folder = data / "scenes/chiapas-l7"
    result = rselm.classify(
        folder, folder / "training_data.shp", "m.tif", combine="dates", clouds=8
    )
    with rasterio.open("m.tif") as written:
        assert written.read_masks(1).all()
    assert [round(source.clear_share, 2) for source in result.scene.sources] == [1, 0.73]
    assert sum(b.counts(result).values()) == 718


def test_reflectance_of_a_zipped_level_1c_product(data):
    [path] = data.glob("products/s2-safe/*.zip")
    with zipfile.ZipFile(path) as archive:
        [red] = (name for name in archive.namelist() if name.endswith("_B04.jp2"))
    numbers = np.ma.masked_equal(b.read(f"/vsizip/{path}/{red}"), 0)
    assert b.composed(path, bands="red")[0].scene.bands[0].units == "top-of-atmosphere reflectance"
    np.testing.assert_allclose(b.measured()[0].filled(-1), (numbers / 10_000).filled(-1))
