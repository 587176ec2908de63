"""Places that are unlike any training pixel: their raster, their bounds and their share."""

from pathlib import Path

import builders as b
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.distance import cdist

import rselm
from rselm.model.novelty import fit_novelty

DEPTH = np.tile(np.linspace(1, 10, 80), (60, 1))
IS_OPEN_SEA = np.indices(DEPTH.shape)[0] >= 45


@pytest.fixture
def sea():
    """A shore with plots, and a quarter of the scene that is deeper than any of them."""
    rng = np.random.default_rng(0)
    depth = np.where(IS_OPEN_SEA, 40, DEPTH)
    light = np.exp(-depth / np.array([30, 12, 4])[:, None, None])
    b.write_raster("sea.tif", (light + rng.normal(0, 0.003, light.shape)).astype("float32"))
    rows, columns = np.divmod(rng.choice(45 * 80, 400, replace=False), 80)
    return "sea.tif", b.frame(map(b.centre, rows, columns), depth=DEPTH[rows, columns])


def test_there_are_bounds_only_where_the_scene_is_familiar(sea):
    result = rselm.regress(*sea, "d.tif", interval=True, unfamiliar=True, save_model="d.rselm")
    is_unfamiliar, (lower, upper) = b.read("d.unfamiliar.tif") != 0, b.read("d.interval.tif", None)
    assert is_unfamiliar[IS_OPEN_SEA].all()
    assert is_unfamiliar[~IS_OPEN_SEA].mean() < 0.03
    assert (np.isnan(lower) == is_unfamiliar).all()
    assert (np.isnan(upper) == is_unfamiliar).all()
    assert np.mean(((lower <= DEPTH) & (upper >= DEPTH))[~is_unfamiliar]) > 0.85
    assert result.scene.unfamiliar_share == pytest.approx(is_unfamiliar.mean())
    rselm.predict("d.rselm", "sea.tif", "p.tif", interval=True)
    np.testing.assert_array_equal(b.read("p.interval.tif"), lower)


@pytest.mark.parametrize("option", ["unfamiliar", "interval"])
def test_areas_and_plot_show_the_share(option, sea):
    rselm.regress(*sea, "d.tif", neurons=48, **{option: True})
    zones = b.frame([b.square(0, 0, 30, 80), b.square(30, 0, 30, 80)], name=["shore", "bay"])
    shares = {row.zone: row.unfamiliar_share for row in rselm.areas("d.tif", zones=zones).values}
    assert shares == pytest.approx({"shore": 0, "bay": 0.5}, abs=0.03)
    assert b.read_csv("d_areas.csv")[0][-1] == "unfamiliar_share"
    rselm.plot("d.tif", "d.svg")
    assert "Unfamiliar: 2" in Path("d.svg").read_text("utf-8")
    rselm.plot("d.tif", "d.png", dpi=100)
    is_stripe = (np.array(Image.open("d.png").convert("RGB")) == 64).all(axis=2)
    assert is_stripe[len(is_stripe) // 2 :].sum() > 10 * is_stripe[: len(is_stripe) // 2].sum()


def test_without_those_rasters_the_whole_maps_share_is_still_known(sea):
    rselm.regress(*sea, "d.tif")
    table = rselm.areas("d.tif")
    assert table.values[0].unfamiliar_share == pytest.approx(0.25, abs=0.03)
    assert "unlike any training plot" in table.warnings[0]


def test_a_class_map_has_the_raster_too_and_exclude_takes_it(labels):
    values = b.pixels()
    values[:, 42:, 48:] = 30000
    b.write_raster("s.tif", values, nodata=0)
    rselm.classify("s.tif", labels, "m.tif", unfamiliar=True, save_model="m.rselm")
    is_unfamiliar = b.read("m.unfamiliar.tif") != 0
    assert is_unfamiliar[42:, 48:].all()
    rows = rselm.areas("m.tif").areas
    assert sum(row.pixels * row.unfamiliar_share for row in rows) == round(is_unfamiliar.sum())
    rselm.predict("m.rselm", "s.tif", "known.tif", exclude="m.unfamiliar.tif")
    np.testing.assert_array_equal(b.read("known.tif"), np.where(is_unfamiliar, 0, b.TRUTH))


@pytest.mark.parametrize("seed", range(4))
def test_the_quick_search_equals_the_search_of_all_examples(seed):
    rng = np.random.default_rng(seed)
    scene = ndimage.gaussian_filter(rng.normal(size=(2 + seed, 50, 70)), (0, 2, 2)).astype("f4")
    training = scene[:, :20].reshape(len(scene), -1).T
    novelty = fit_novelty(training, np.zeros(1400, int), np.arange(1400) // 20, training)
    valid = rng.random((50, 70)) < 0.9
    scaled = novelty.scaling.apply(scene[:, valid].T)
    nearest = cdist(scaled, novelty.examples, "sqeuclidean").min(axis=1)
    is_clear = ~np.isclose(nearest, novelty.threshold, rtol=1e-3)
    found = novelty.unfamiliar_pixels(scene, valid)
    np.testing.assert_array_equal(found[valid][is_clear], (nearest > novelty.threshold)[is_clear])
    assert found.any()
    assert not found[~valid].any()
