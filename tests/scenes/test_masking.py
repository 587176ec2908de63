"""What lies under a mask has no effect on anything."""

import builders as b
import numpy as np
import pytest
from builders import TRUTH

# It crosses labelled squares, so masked pixels are labelled and are neighbours of labelled ones.
HIDDEN = np.zeros(TRUTH.shape, bool)
HIDDEN[4:6], HIDDEN[:, 29] = True, True
OPTIONS = [{}, {"context": 3, "smooth": 3}, {"method": "affinity", "unlabelled": 300}]


def hidden_by(kind, name, under):
    """A scene with ``under`` in its hidden pixels, and the options that hide them."""
    values = np.where(HIDDEN, 0 if kind == "zero fill" else under, b.pixels(noise=3000))
    if kind == "cloud":
        values = np.array([*values, np.where(HIDDEN, 22280, 21824)])
    elif kind == "nodata":
        values[2, HIDDEN] = 0
    names = [None] * 7 + ["QA_PIXEL"] if kind == "cloud" else None
    nodata = 0 if kind == "nodata" else None
    scene = b.write_raster(name, values.astype("uint16"), names, nodata=nodata)
    mask = b.write_raster("mask.tif", (~HIDDEN).astype("uint8")) if kind == "mask" else None
    return scene, {"mask": mask}


@pytest.mark.parametrize("options", OPTIONS, ids=["default", "neighbours", "unlabelled"])
@pytest.mark.parametrize("kind", ["cloud", "zero fill", "mask"])
def test_every_kind_of_mask_gives_what_nodata_gives(kind, options, labels, classify):
    options = options | {"neurons": 24}
    expected, expected_map = classify(hidden_by("nodata", "a.tif", 1)[0], labels, **options)
    scene, masking = hidden_by(kind, "b.tif", 60_000)
    result, found = classify(scene, labels, **masking, **options)
    np.testing.assert_array_equal(found == 0, HIDDEN)
    np.testing.assert_array_equal(found, expected_map)
    assert result.methods == expected.methods
    usable = np.bincount(b.label_image()[~HIDDEN])[1:].tolist()
    assert [item.training_pixels for item in result.classes] == usable


@pytest.mark.parametrize("options", [{"context": 3}, {"smooth": 5}])
def test_the_edge_of_a_scene_is_like_the_edge_of_its_nodata(options, labels):
    values = b.pixels(noise=3000)
    padded = b.write_raster("padded.tif", np.pad(values, [(0, 0), (0, 5), (0, 0)]), nodata=0)
    expected = b.mapped(padded, labels, **options)[:48]
    np.testing.assert_array_equal(
        b.mapped(b.write_raster("s.tif", values), labels, **options), expected
    )


def test_masked_neighbours_do_not_lower_a_smoothed_confidence(labels, classify):
    scene = b.write_raster("s.tif", b.pixels(noise=0) * ~HIDDEN, nodata=0)
    result, _ = classify(scene, labels, smooth=3, probabilities=True)
    found = b.read(result.outputs["probabilities"], None)
    assert found[:, 6, 10] == pytest.approx(found[:, 20, 10], rel=1e-3, abs=0)
    assert found[:, 20, 10].max() < 0.99  # At 1, rounding would hide a difference.
