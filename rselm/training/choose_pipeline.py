"""Choose the features and the steps that the options ask for. No label has a part in this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.features.context import features_for
from rselm.features.convolutional import fit_convolutional_features
from rselm.features.edges import fit_guide
from rselm.features.features import Features
from rselm.features.smoothed import SmoothedFeatures
from rselm.gis.grid import Window
from rselm.learners.learner import Series
from rselm.mapping.scene_sample import sample_scene
from rselm.model.pipeline import Pipeline
from rselm.model.steps import EdgeSmoothing
from rselm.options.training import ClassifierOptions, ModelOptions
from rselm.running.run import Run
from rselm.scenes.scene import Scene


@dataclass(frozen=True)
class Sampling:
    """How to draw pixels from squares all over a scene. Squares are given as a number and a side.

    In a large scene, each square costs the decoding of another tile, so it has fewer.
    """

    values: int  # About this many band values are drawn.
    small_scene: int  # The most pixels of a small scene.
    if_small: tuple[int, int]
    if_large: tuple[int, int]
    is_even: bool  # Whether a square that is partly valid gives fewer pixels.

    def squares(self, scene: Scene) -> tuple[int, int]:
        count, side = self.if_large if scene.extent.size > self.small_scene else self.if_small
        rows, columns = (-(-size // side) for size in scene.extent.shape)
        return min(rows * columns, count), side


# Every default run needs a guide, so its sample is small. The features for values need more.
FOR_GUIDE = Sampling(200_000, 2048**2, (64, 64), (16, 128), is_even=True)
FOR_VALUES = Sampling(400_000, 3500**2, (512, 32), (48, 32), is_even=False)
# The strides of the passes that smooth the scores, by default and with --best.
STRIDES, BEST_STRIDES = (2, 5, 1), (1, 3, 7, 2, 1)


def class_pipeline(run: Run, scenes: Sequence[Scene], options: ClassifierOptions) -> Pipeline:
    # The papers' protocol classifies each pixel by itself.
    bands, smooth = len(scenes[0].bands), options.smooth or int(options.split == "pixels")
    features = features_for(bands, options.context)
    if smooth and not options.best:
        return Pipeline(features).smoothed(smooth)
    guide = fit_guide(*_adjacent_pixels(run, scenes, FOR_GUIDE))
    pipeline = (
        Pipeline(SmoothedFeatures(bands, guide), (EdgeSmoothing(guide, BEST_STRIDES),))
        if options.best
        else Pipeline(features, (EdgeSmoothing(guide, STRIDES),))
    )
    return pipeline.smoothed(smooth) if smooth else pipeline


def value_pipeline(run: Run, scenes: Sequence[Scene], options: ModelOptions) -> Pipeline:
    features = (
        fit_convolutional_features(*_adjacent_pixels(run, scenes, FOR_VALUES), options.seed)
        if options.best
        else features_for(len(scenes[0].bands), options.context)
    )
    return Pipeline(features).smoothed(options.smooth or 1)


def series_of(scene: Scene, features: Features) -> Series | None:
    """Which features are one measurement on different days, if the scene has several dates."""
    if len(scene.dates) < 2:
        return None
    # A column that belongs to no band, as most of those of --best, is -1 and so has no date.
    by_date = zip(*(course for course in scene.courses if len(course) > 1), strict=True)
    columns = np.array([np.flatnonzero(np.isin(features.column_bands, bands)) for bands in by_date])
    return Series(np.array([day.toordinal() for day in scene.dates]), columns)


def _adjacent_pixels(
    run: Run, scenes: Sequence[Scene], sampling: Sampling
) -> tuple[np.ndarray, np.ndarray]:
    """Pixels from all over the scenes, and the neighbour of each. Both are rows x bands."""
    bands = len(scenes[0].bands)
    squares = [sampling.squares(scene) for scene in scenes]
    each = max(sampling.values // (bands * sum(count for count, _ in squares)), 8)

    def pairs(side: int, square: Window, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        # A pixel that has no valid neighbour on its right is paired with itself.
        down, across = np.nonzero(valid)
        beside = across + np.pad(valid[:, 1:], ((0, 0), (0, 1)))[down, across]
        chosen = np.argsort(random_keys(np.arange(len(down)), square.top + square.left))
        chosen = chosen[: -(-each * len(down) // side**2) if sampling.is_even else each]
        return values[:, down[chosen], [across[chosen], beside[chosen]]].T.astype(float)

    parts = [
        part
        for scene, (count, side) in zip(scenes, squares, strict=True)
        for part in sample_scene(run, scene, partial(pairs, side), count, side)
    ]
    # If no pixel is valid, reading the labels will say why.
    drawn = np.concatenate(parts) if parts else np.zeros((1, 2, bands))
    return drawn[:, 0], drawn[:, 1]
