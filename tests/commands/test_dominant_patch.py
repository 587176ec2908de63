"""A class that lies almost wholly in one patch, as in a wall-to-wall register."""

import builders as b
import geopandas
import numpy as np
import pandas
import pytest

import rselm


@pytest.fixture
def register():
    """Touching forest polygons, and a sliver of "forest" that lies in the water."""
    forest = [(b.square(row, 0, 12, 20), "forest") for row in (0, 12, 24, 36)]
    return b.plus(b.polygons()[4:], *forest, (b.square(46, 56, 1, 3), "forest"))


def test_it_is_tested_in_strips_and_the_map_stays(scene, register, monkeypatch):
    result = rselm.classify(scene, register, "m.tif", review=True, save_samples="s.csv")
    assert result.overall_accuracy == pytest.approx(1 - 3 / (963 + 128))
    assert "can make the accuracy optimistic: forest." in b.said(result)
    table = geopandas.read_file("m.review.gpkg", layer="labels")
    assert table["status"].tolist() == ["right"] * 12 + ["suspect"]
    samples = pandas.read_csv("s.csv").query(f"x < {b.LEFT + 600}")
    assert samples.sort_values("y", ascending=False)["fold"].is_monotonic_increasing
    assert (samples["patch"].nunique(), samples["fold"].nunique()) == (1, 5)

    monkeypatch.setattr("rselm.accuracy.sampling.DOMINANT_SHARE", 1)
    assert rselm.classify(scene, register, "whole.tif").validation.patches == 10
    assert result.validation.patches == 14
    np.testing.assert_array_equal(b.read("m.tif"), b.read("whole.tif"))


def test_the_review_of_a_raster_keeps_the_patch_whole(scene):
    image = b.label_image()
    image[:, :20], image[46, 56] = 1, 1
    rselm.classify(scene, b.write_raster("l.tif", image, nodata=0), "m.tif", review=True)
    table = geopandas.read_file("m.review.gpkg", layer="labels")
    assert table["tested_pixels"].tolist() == (table.area / 900).round().tolist()


def test_pooled_dates_hold_out_the_same_ground_together(scene, register):
    shifted = b.write_raster("later.tif", b.pixels(1)[:, 10:], transform=b.at_corner(10, 0))
    rselm.train([scene, shifted], [register] * 2, save_samples="s.csv")
    assert pandas.read_csv("s.csv").groupby(["x", "y"])["fold"].nunique().max() == 1


def test_a_small_one_counts_as_the_only_patch(scene):
    labels = b.plus(
        b.polygons()[4:], (b.square(3, 3, 6), "forest"), (b.square(46, 56, 1), "forest")
    )
    result = rselm.classify(scene, labels)
    assert (result.overall_accuracy, result.classes[0].tested_pixels) == (1, 0)
    assert "Not tested: forest. A class is not tested when nearly all" in b.said(result)
