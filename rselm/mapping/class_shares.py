"""How common each class is in a scene: for --priors, and to notice classes that vanish.

Training weights all classes equally. By Bayes' rule, other shares multiply each class's probability
by its share. That is the same as adding log(share) / sharpness to its scores.
"""

from dataclasses import replace

import numpy as np

from rselm.base.messages import Remarks, listing
from rselm.errors import OptionError
from rselm.features.box_filter import trim
from rselm.gis.grid import Window
from rselm.mapping.scene_sample import sample_scene
from rselm.model.classes import Classes
from rselm.model.model import Model
from rselm.model.one_class import OneClass
from rselm.running.run import Run
from rselm.scenes.scene import Scene

SQUARES, SQUARE_SIDE = 1024, 16
# No class gets a smaller share, so that none is ruled out.
LEAST_SHARE = 1e-4
# A class has all but vanished if it has less than this fraction of its share in training.
VANISHED = 0.1


def as_decided(
    run: Run, scene: Scene, model: Model, target: Classes, priors: str, threshold: float | None
) -> Classes:
    """The target with --threshold if it has one class, and otherwise with --priors."""
    require_suited(isinstance(target, OneClass), priors, threshold)
    if isinstance(target, OneClass):
        return replace(target, threshold=threshold or target.threshold)
    return _with_priors(run, scene, model, target, priors)


def require_suited(has_one_class: bool, priors: str, threshold: float | None) -> None:
    if has_one_class and priors != "equal":
        raise OptionError("--priors needs labels of several classes. For one, use --threshold.")
    if threshold and not has_one_class:
        raise OptionError("--threshold needs labels of one class. For several, use --priors.")


def _with_priors(run: Run, scene: Scene, model: Model, target: Classes, priors: str) -> Classes:
    """The model's target with the offsets for this scene."""
    if priors == "equal":
        return replace(target, priors=priors, offsets={})
    if priors == "labels":
        amounts = np.tile(target.labelled_pixels, (len(model.predictors), 1))
    else:
        amounts = _summed_probabilities(run, scene, model, target)
    shares = np.maximum(amounts / amounts.sum(axis=1, keepdims=True), LEAST_SHARE)
    offsets = {
        method: np.log(row / row.max()) / target.sharpness[method]
        for method, row in zip(model.predictors, shares, strict=True)
    }
    return replace(target, priors=priors, offsets=offsets)


def warn_of_vanished_classes(
    trained: Classes, mapped: Classes, can_adapt: bool, remarks: Remarks
) -> None:
    shares = zip(trained.legend.titles, mapped.shares or (), trained.shares or (), strict=False)
    if vanished := [
        f"{name} ({new:.1%} here, {old:.1%} of the training scene)"
        for name, new, old in shares
        if new < VANISHED * old
    ]:
        remedy = "try --adapt, or train on this scene" if can_adapt else "train on this scene"
        remarks.alert(
            f"All but vanished from this map: {listing(vanished)}. Unless that is true on the "
            f"ground, the model does not fit this scene: {remedy}."
        )


def _summed_probabilities(run: Run, scene: Scene, model: Model, target: Classes) -> np.ndarray:
    """The sum of each class's probabilities over a sample of the scene, as methods x classes.

    This is the first step of the EM algorithm of Saerens, Latinne and Decaestecker (2002). Further
    steps make rare classes vanish.
    """
    pipeline = model.pipeline

    def summed(_: Window, values: np.ndarray, valid: np.ndarray) -> list[np.ndarray]:
        features, inside = pipeline.features.compute(values, valid), trim(valid, pipeline.halo)
        return [
            target.probabilities(
                method, pipeline.scores(predictor, *features)[:, inside], axis=0
            ).sum(axis=1, dtype=float)
            for method, predictor in model.predictors.items()
        ]

    parts = sample_scene(run, scene, summed, SQUARES, SQUARE_SIDE, pipeline.halo)
    # If no pixel is valid, mapping will say why.
    return np.sum(parts or [np.ones((len(model.predictors), target.outputs))], axis=0)
