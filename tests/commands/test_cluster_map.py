"""rselm cluster maps a scene that has no labels."""

from pathlib import Path

import builders as b
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import rselm
from rselm.options.commands import Cluster
from rselm.running.run import running
from rselm.scenes.open_scene import open_scene
from rselm.training.clusters import fit_clusters


def test_the_clusters_are_the_stripes_and_can_be_named():
    values = b.pixels()
    values[:, :5, 20:], values[:, 5:10, 40:] = 0, 0
    result = rselm.cluster(b.write_raster("s.tif", values, nodata=0), classes=3)
    np.testing.assert_array_equal(b.read("s_clusters.tif"), b.TRUTH * (values[0] > 0))
    assert [item.pixels for item in result.classes] == [960, 860, 760]
    assert result.classes[0].area_ha == pytest.approx(86.4, rel=0.01)
    named = rselm.clean(result, merge=["1,2=land", "3=water"])
    assert [item.name for item in named.classes] == ["land", "water"]


def test_each_pixel_gets_its_nearest_centre(noisy_scene):
    with running() as run:
        scene = open_scene(noisy_scene, Cluster(), run.remarks)
        network = fit_clusters(run, scene, 12, 0).predictor.network
    pixels = network.scaling.apply(b.read(noisy_scene, None).reshape(7, -1).T)
    distances = np.square(pixels[:, None] - network.layer.weights.T[:12]).sum(axis=2)
    rselm.cluster(noisy_scene, "c.tif")
    assert (b.read("c.tif").ravel() == distances.argmin(axis=1) + 1).mean() > 0.999


def test_a_scene_of_few_values_gets_few_clusters_and_an_empty_one_an_error():
    result = rselm.cluster(b.write_raster("flat.tif", b.pixels(noise=0)))
    assert adjusted_rand_score(b.TRUTH.ravel(), b.read("flat_clusters.tif").ravel()) == 1
    assert "too few different pixels for 12" in b.said(result)
    with pytest.raises(rselm.InputError, match="no valid pixel"):
        rselm.cluster(b.write_raster("empty.tif", 0 * b.pixels(), nodata=0))
    assert not Path("empty_clusters.tif").exists()
