"""Fit the features of --best to the scenes. No label has a part in this."""

from collections.abc import Sequence

import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.core.options.training import TrainingOptions
from rselm.features.convolutional import ConvolutionalFeatures, fit_convolutional_features
from rselm.gis.grid import Window
from rselm.mapping.scene_sample import sample_scene
from rselm.running.run import Run
from rselm.scenes.scene import Scene

# The principal components come from squares of this side, and from about this many band values.
SQUARE_SIDE, SAMPLE_VALUES = 32, 400_000
# In a large scene, each square costs the decoding of another tile. A small one is cheap to cover.
SMALL_SCENE_PIXELS, SQUARES_IF_SMALL, SQUARES_IF_LARGE = 3500**2, 512, 48


def features_of(run: Run, scenes: Sequence[Scene]) -> ConvolutionalFeatures:
    """Fit the features to pairs of adjacent pixels from all over the scenes."""
    bands, seed = len(scenes[0].bands), run.options[TrainingOptions].seed
    squares = [_squares(scene) for scene in scenes]
    each = max(SAMPLE_VALUES // (bands * sum(squares)), 8)

    def pairs(square: Window, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        # A pixel that has no valid neighbour on its right is paired with itself.
        down, across = np.nonzero(valid)
        beside = across + np.pad(valid[:, 1:], ((0, 0), (0, 1)))[down, across]
        chosen = np.argsort(random_keys(np.arange(len(down)), square.top + square.left))[:each]
        return values[:, down[chosen], [across[chosen], beside[chosen]]].T.astype(float)

    parts = [
        part
        for scene, count in zip(scenes, squares, strict=True)
        for part in sample_scene(run, scene, pairs, count, SQUARE_SIDE)
    ]
    # If no pixel is valid, reading the labels will say why.
    found = np.concatenate(parts) if parts else np.zeros((1, 2, bands))
    return fit_convolutional_features(found[:, 0], found[:, 1], seed)


def _squares(scene: Scene) -> int:
    if scene.extent.size > SMALL_SCENE_PIXELS:
        return SQUARES_IF_LARGE
    rows, columns = (-(-size // SQUARE_SIDE) for size in scene.extent.shape)
    return min(rows * columns, SQUARES_IF_SMALL)
