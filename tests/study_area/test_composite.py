"""A composite, reopened."""

from xml.etree import ElementTree

import builders as b
import numpy as np
import pytest
import rasterio

import rselm

PRODUCT = "LC08_L2SP_001001_20200101_20200102_02_T1"


@pytest.fixture
def product(tmp_path):
    flags = np.where(np.indices(b.TRUTH.shape)[0] > 44, 22280, 21824).astype("uint16")
    bands = dict(enumerate(b.pixels(noise=2000), 1))
    return b.write_product(tmp_path / "in", PRODUCT, bands, QA_PIXEL=flags)


@pytest.mark.parametrize("options", [{}, {"index": "NDVI"}], ids=str)
def test_a_composite_gives_the_map_of_its_scene(options, product, labels, classify):
    direct, expected = classify(product, labels, **options)
    result, found = classify(rselm.composite(product, **options), labels)
    np.testing.assert_array_equal(found, expected)
    assert result.scene.bands == direct.scene.bands


def test_it_has_names_scale_and_a_true_colour_style(product):
    assert rselm.composite(product).outputs == {"composite": "in_composite.tif"}
    with rasterio.open("in_composite.tif") as written:
        assert written.descriptions[3] == "B4 (red)"
        assert (written.scales[3], written.offsets[3], written.dtypes[3]) == (
            2.75e-5,
            -0.2,
            "uint16",
        )
    renderer = ElementTree.parse("in_composite.qml").find("pipe/rasterrenderer")
    assert [renderer.get(f"{name}Band") for name in ("red", "green", "blue")] == ["4", "3", "2"]
    ends = [
        float(renderer.findtext(f"redContrastEnhancement/{end}Value")) for end in ("min", "max")
    ]
    shown = np.percentile(b.measured("in_composite.tif")[1:4, :45].data, [2, 98], axis=(1, 2))
    assert ends == pytest.approx([shown.min(), shown.max()])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "int32", "float64"])
def test_no_valid_value_becomes_nodata(dtype):
    ends = np.iinfo(dtype if np.dtype(dtype).itemsize < 4 else "int16")
    values = np.array([[[0, ends.min, ends.max, 5]], [[1, 1, 1, 5]]], dtype)
    found = b.composed(b.write_raster("s.tif", values), nodata=["none", 5])[1]
    np.testing.assert_array_equal(found.mask, values == 5)
    assert np.abs(found - values.astype(float)).max() <= 1


def test_it_never_replaces_an_input(product):
    with pytest.raises(rselm.OutputError, match="belongs to an input"):
        rselm.composite(product, product / f"{PRODUCT}_SR_B1.TIF", overwrite=True)
