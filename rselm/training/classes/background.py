"""Random pixels of the scenes, against which labels of only one class are trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.features.box_filter import trim
from rselm.gis.grid import Window
from rselm.learners.learner import Predictor, TrainingSet, class_targets
from rselm.mapping.scene_sample import sample_scene
from rselm.model.pipeline import Pipeline
from rselm.running.run import Run
from rselm.scenes.scene import Scene

TRAINING_PIXELS = 3000
# The pixels come from squares, since their smoothed scores are needed too. In a large scene, each
# square costs the decoding of another tile, so it has fewer and larger ones.
SMALL_SCENE, IF_SMALL, IF_LARGE = 2048**2, (512, 8), (128, 24)
# With many bands, there are only as many squares as hold this many values.
MOST_VALUES, LEAST_SQUARES = 24_000_000, 16


@dataclass(frozen=True)
class Background:
    """Squares from all over the scenes. They lie side by side, each with its ``scoring_halo``."""

    features: np.ndarray
    valid: np.ndarray
    is_counted: np.ndarray  # The valid pixels that are not in a halo.
    training: np.ndarray  # The features of those that train, as rows x features.

    def joined(self, labelled: TrainingSet) -> TrainingSet:
        """The labelled pixels with the random ones, which together count as much."""
        count, own = len(self.training), labelled.weights
        weights = np.append(own / own.sum(), np.full(count, 1 / count))
        patches = labelled.patches
        return replace(
            labelled,
            features=np.vstack([labelled.features, self.training]),
            targets=np.vstack([labelled.targets, class_targets(np.ones(count), 2)]),
            weights=weights / weights.mean(),
            patches=None if patches is None else np.append(patches, -1 - np.arange(count)),
        )

    def scores(self, pipeline: Pipeline, predictor: Predictor) -> np.ndarray:
        """The scores that the map would have in the squares, as classes x pixels."""
        scores = pipeline.scores(predictor, self.features, self.valid)
        return scores[:, trim(self.is_counted, pipeline.scoring_halo)]


def read_background(run: Run, scenes: Sequence[Scene], pipeline: Pipeline, seed: int) -> Background:
    is_large = max(scene.extent.size for scene in scenes) > SMALL_SCENE
    (count, side), halo = IF_LARGE if is_large else IF_SMALL, pipeline.scoring_halo
    span = side + 2 * halo
    affordable = MOST_VALUES // (span**2 * len(pipeline.features.column_bands))
    count = max(min(count, affordable) // len(scenes), LEAST_SQUARES)

    def read(_: Window, values: np.ndarray, valid: np.ndarray) -> list[np.ndarray]:
        features, valid = pipeline.features.compute(values, valid)
        layers = features, valid, np.pad(trim(valid, halo), halo)
        # A square at the edge of a scene is smaller.
        margins = [(0, 0), *((0, span - size) for size in valid.shape)]
        return [np.pad(layer, margins[-layer.ndim :]) for layer in layers]

    parts = [
        part
        for scene in scenes
        for part in sample_scene(run, scene, read, count, side, pipeline.halo)
    ]
    features, valid, is_counted = (np.concatenate(part, -1) for part in zip(*parts, strict=True))
    down, across = np.nonzero(is_counted)
    chosen = np.argsort(random_keys(np.arange(len(down)), seed))[:TRAINING_PIXELS]
    return Background(
        features, valid, is_counted, features[:, down[chosen], across[chosen]].T.astype(float)
    )
