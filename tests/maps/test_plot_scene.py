"""rselm plot draws a scene in colour."""

import builders as b
import numpy as np
import pytest
from matplotlib.figure import Figure

import rselm


def drawn(scene, **options):
    ax = Figure().subplots()
    assert rselm.plot(scene, ax=ax, **options).kind == "scene"
    return np.asarray(ax.images[0].get_array()), [t.get_text() for t in ax.get_legend().texts]


def test_the_chosen_bands_are_red_green_and_blue_and_nodata_is_clear():
    values = np.full((4, *b.TRUTH.shape), 100, "uint16")
    for at in range(3):
        values[at + 1][at + 1 == b.TRUTH] = 900
    values[:, :4] = 0
    image, key = drawn(b.write_raster("s.tif", values, list("abcd"), nodata=0), rgb="4,3,2")
    assert key == ["d", "c", "b"]
    np.testing.assert_array_equal(image[4:, :, :3] > 128, np.eye(3)[3 - b.TRUTH[4:]])
    np.testing.assert_array_equal(image[..., 3] > 0, values[0] > 0)


def test_a_product_a_composite_and_a_plain_stack_are_scenes(scene):
    name = "LC08_L2SP_190028_20200110_20200110_02_T1"
    folder = b.write_product(b.Path("product"), name, dict(enumerate(b.pixels(), 1)))
    image, key = drawn(folder)
    assert [text.split()[-1] for text in key] == ["(red)", "(green)", "(blue)"]
    np.testing.assert_allclose(drawn(rselm.composite(folder))[0], image, atol=1)
    assert drawn(scene)[0].shape == (48, 60, 4)


def test_a_field_still_draws_one_band_and_does_not_go_with_rgb(scene):
    assert rselm.plot(scene, ax=Figure().subplots(), field="2").kind == "map"
    with pytest.raises(rselm.OptionError, match="is for a map"):
        rselm.plot(scene, field="2", rgb="3,2,1")
