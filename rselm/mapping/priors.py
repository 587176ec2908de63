"""Weight the classes by how common they are, for --priors.

Training weights all classes equally. By Bayes' rule, other shares multiply each class's probability
by its share. That is the same as adding log(share) / sharpness to its scores.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rselm.core.results import ClassSummary
from rselm.features.box_filter import trim
from rselm.gis.grid import Window
from rselm.mapping.pipeline import Pipeline
from rselm.mapping.scene_sample import sample_scene
from rselm.model.model import Model
from rselm.running.run import Run
from rselm.scenes.scene import Scene

SQUARES, SQUARE_SIDE = 1024, 16
# No class gets a smaller share, so that none is ruled out.
LEAST_SHARE = 1e-4


def with_priors(
    run: Run, scene: Scene, model: Model, priors: str, classes: Sequence[ClassSummary]
) -> Model:
    """The model with the offsets for this scene. ``classes`` are those of its training."""
    if priors == "equal":
        return replace(model, priors=priors, offsets={})
    if priors == "labels":
        labelled = [item.labelled_pixels for item in classes[: len(model.target.legend)]]
        amounts = np.tile(labelled, (len(model.predictors), 1))
    else:
        amounts = _summed_probabilities(run, scene, model)
    shares = np.maximum(amounts / amounts.sum(axis=1, keepdims=True), LEAST_SHARE)
    offsets = {
        name: np.log(own / own.max()) / model.target.sharpness[name]
        for name, own in zip(model.predictors, shares, strict=True)
    }
    return replace(model, priors=priors, offsets=offsets)


def _summed_probabilities(run: Run, scene: Scene, model: Model) -> np.ndarray:
    """For each method, the sum of each class's probabilities over a sample of the scene.

    This is the first step of the EM algorithm of Saerens, Latinne and Decaestecker (2002). Further
    steps make rare classes vanish.
    """
    pipeline = Pipeline.of(model.features, model.steps)

    def summed(_: Window, values: np.ndarray, valid: np.ndarray) -> list[np.ndarray]:
        features, has_features = pipeline.features.compute(values, valid)
        inside = trim(valid, pipeline.halo)
        return [
            model.target.probabilities(
                name, pipeline.scores(predictor, features, has_features)[:, inside], axis=0
            ).sum(axis=1, dtype=float)
            for name, predictor in model.predictors.items()
        ]

    parts = sample_scene(run, scene, summed, SQUARES, SQUARE_SIDE, pipeline.halo)
    # If no pixel is valid, mapping will say why.
    return np.sum(parts or [np.ones((len(model.predictors), len(model.target.legend)))], axis=0)
