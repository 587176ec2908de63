"""Choose the features and the steps that the options ask for. No label has a part in this."""

from collections.abc import Sequence

import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.features.context import features_for
from rselm.features.convolutional import ConvolutionalFeatures, fit_convolutional_features
from rselm.features.features import Features
from rselm.gis.grid import Window
from rselm.learners.learner import Series
from rselm.mapping.scene_sample import sample_scene
from rselm.model.pipeline import Pipeline
from rselm.options.training import ModelOptions
from rselm.running.run import Run
from rselm.scenes.scene import Scene

# The principal components come from squares of this side, and from about this many band values.
SQUARE_SIDE, SAMPLE_VALUES = 32, 400_000
# In a large scene, each square costs the decoding of another tile. A small one is cheap to cover.
SMALL_SCENE_PIXELS, SQUARES_IF_SMALL, SQUARES_IF_LARGE = 3500**2, 512, 48


def pipeline_for(run: Run, scenes: Sequence[Scene], options: ModelOptions) -> Pipeline:
    if options.best:
        return Pipeline(_convolutional(run, scenes, options.seed)).smoothed(options.smooth)
    return Pipeline(features_for(len(scenes[0].bands), options.context)).smoothed(options.smooth)


def series_of(scene: Scene, features: Features) -> Series | None:
    """Which features are one measurement on different days, if the scene has several dates."""
    if not scene.dates:
        return None
    # Each date has the same number of bands, in order. The further layers come last.
    undated = sum(len(layer.features) for layer in scene.recipe.extras) if scene.recipe else 0
    each = (len(scene.bands) - undated) // len(scene.dates)
    # A column that belongs to no band, as most of those of --best, is -1 and so has no date.
    dates = features.column_bands // each
    columns = np.array([np.flatnonzero(dates == at) for at in range(len(scene.dates))])
    return Series(np.array([day.toordinal() for day in scene.dates]), columns)


def _convolutional(run: Run, scenes: Sequence[Scene], seed: int) -> ConvolutionalFeatures:
    """Fit the features of --best to pairs of adjacent pixels from all over the scenes."""
    bands = len(scenes[0].bands)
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
    drawn = np.concatenate(parts) if parts else np.zeros((1, 2, bands))
    return fit_convolutional_features(drawn[:, 0], drawn[:, 1], seed)


def _squares(scene: Scene) -> int:
    if scene.extent.size > SMALL_SCENE_PIXELS:
        return SQUARES_IF_LARGE
    rows, columns = (-(-size // SQUARE_SIDE) for size in scene.extent.shape)
    return min(rows * columns, SQUARES_IF_SMALL)
