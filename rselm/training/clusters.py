"""Group a scene's pixels by k-means, without any labels."""

from typing import NamedTuple

import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.base.legend import Legend
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.learners.elm.hidden import Layer
from rselm.learners.elm.network import Network
from rselm.learners.elm.predictor import NetworkPredictor
from rselm.learners.elm.scaling import fit_scaling
from rselm.learners.learner import Predictor
from rselm.mapping.scene_sample import sample_scene
from rselm.running.run import Run
from rselm.scenes.scene import Scene
from rselm.training.choose_pipeline import Sampling

SAMPLING = Sampling(300_000, 2048**2, (1024, 16), (128, 48), is_even=True)
# k-means starts this many times, and the tightest result is kept.
STARTS = 4


class Clusters(NamedTuple):
    legend: Legend  # The largest cluster comes first.
    predictor: Predictor  # Its winner is a pixel's nearest centre.


def fit_clusters(run: Run, scene: Scene, count: int, seed: int) -> Clusters:
    """At most ``count`` clusters. A scene with fewer different pixels gets fewer."""
    from sklearn.cluster import KMeans  # It is slow to import.

    pixels = _sampled_pixels(run, scene, seed)
    kind = "compressed" if scene.is_brightness else "standard"
    scaling = fit_scaling(pixels, np.ones(len(pixels)), kind)
    count = min(count, len(np.unique(scaled := scaling.apply(pixels), axis=0)))
    means = KMeans(count, n_init=STARTS, random_state=seed).fit(scaled)
    centres = means.cluster_centers_[np.argsort(-np.bincount(means.labels_), kind="stable")]
    # The nearest centre c has the highest x.c - |c|²/2. Since x.c is relu(x.c) - relu(-x.c), a
    # network gives that score, and so the compiled loop can map it.
    layer = Layer(np.hstack([centres.T, -centres.T]), np.zeros(2 * len(centres)), "relu")
    signs = np.vstack([np.eye(len(centres)), -np.eye(len(centres))])
    network = Network(scaling, layer, signs, -np.square(centres).sum(axis=1) / 2)
    names = {code: f"cluster {code}" for code in range(1, len(centres) + 1)}
    return Clusters(Legend.of(names), NetworkPredictor(network))


def _sampled_pixels(run: Run, scene: Scene, seed: int) -> np.ndarray:
    squares, side = SAMPLING.squares(scene)
    share = max(SAMPLING.values // len(scene.bands), 2000) / (squares * side**2)

    def drawn(square: Window, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        down, across = np.nonzero(valid)
        keys = random_keys((down + square.top) * scene.grid.width + across + square.left, seed)
        is_drawn = keys <= max(share, keys.min())
        return values[:, down[is_drawn], across[is_drawn]].T.astype(float)

    if not (parts := sample_scene(run, scene, drawn, squares, side)):
        raise InputError(f"{scene.name} has no valid pixel. See what is masked with rselm info.")
    return np.vstack(parts)
