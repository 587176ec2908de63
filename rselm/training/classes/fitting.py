"""Fit a model of classes to labelled pixels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.features.features import Features
from rselm.gis.grid import Window
from rselm.learners.calibration import DEFAULT_SHARPNESS
from rselm.learners.learner import Fit, TrainingSet, fit_methods
from rselm.model.classes import Classes, encode_classes
from rselm.model.ensembles import OnColumns
from rselm.model.model import Model
from rselm.model.novelty import fit_novelty
from rselm.options.methods import BEST
from rselm.options.training import ClassifierOptions
from rselm.running.run import Run
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import VALID, Scene
from rselm.training.choose_pipeline import series_of
from rselm.training.classes.best import fit_mixes
from rselm.training.classes.folds import training_rows
from rselm.training.classes.pixels import Pixels
from rselm.training.classes.samples import ClassSamples

# The side of the squares from which unlabelled pixels are drawn.
UNLABELLED_SQUARE = 64


def fit(run: Run, samples: ClassSamples, options: ClassifierOptions) -> Model:
    """The model that `validate` gives, but with no test and so with uncalibrated probabilities."""
    rows = training_rows(samples.pixels, options)
    [fits] = fit_each(run, samples, options, [rows], options.method)
    return assembled(samples, rows, fits, options)


def fit_each(
    run: Run,
    samples: ClassSamples,
    options: ClassifierOptions,
    row_sets: Sequence[np.ndarray],
    methods: Sequence[str],
) -> list[dict[str, Fit]]:
    """Fit the methods to each of these sets of rows. With --best, its mix comes before them."""
    features, scenes = samples.pipeline.features, samples.inputs.scenes
    unlabelled, series = _unlabelled(run, scenes, features, options), series_of(scenes[0], features)

    def training_set(pixels: Pixels) -> TrainingSet:
        # A learner sees only these rows, so nothing of a held-out patch can reach its fold.
        # The papers' protocol treats all pixels as independent.
        patches = None if options.split == "pixels" else pixels.patches
        targets, weights = encode_classes(pixels.classes, len(samples.legend))
        inputs = pixels.features.astype(float)
        return TrainingSet(
            inputs,
            targets,
            weights,
            patches,
            unlabelled,
            series=series,
            is_brightness=scenes[0].is_brightness,
        )

    def fit_rows(rows: np.ndarray) -> dict[str, Fit]:
        data = training_set(samples.pixels.take(rows))
        if not options.best:
            return fit_methods(methods, data, features.groups, options)
        # Beside --best, the report shows what the methods make of the bands alone.
        columns = features.band_columns
        return {
            name: replace(fitted, predictor=OnColumns(fitted.predictor, columns))
            for name, fitted in fit_methods(methods, data.only(columns), (1.0,), options).items()
        }

    first = run.part(0, 0.1 if options.best else 1)
    fits = list(run.map(fit_rows, first.track(row_sets, "Training")))
    if not options.best:
        return fits
    pixels = [samples.pixels.take(rows) for rows in row_sets]
    mixes = fit_mixes(run.part(0.1, 1), samples, options, pixels, training_set)
    return [{BEST: mix} | others for mix, others in zip(mixes, fits, strict=True)]


def assembled(
    samples: ClassSamples, rows: np.ndarray, fits: dict[str, Fit], options: ClassifierOptions
) -> Model:
    """The model that maps with these fits, which were trained on ``rows``."""
    inputs, pixels, legend = samples.inputs, samples.pixels, samples.legend
    predictors = {method: fits[method].predictor for method in options.mapping_methods}
    labelled = [item.labelled_pixels for item in samples.classes[: len(legend)]]
    # Novelty uses the bands alone. With context, every border would be unfamiliar.
    bands = pixels.features[:, samples.pipeline.features.band_columns]
    return Model(
        inputs.scenes[0].model_inputs(inputs.options),
        samples.pipeline,
        predictors,
        Classes(legend, labelled, dict.fromkeys(predictors, DEFAULT_SHARPNESS)),
        fit_novelty(bands[rows], pixels.classes[rows], pixels.patches[rows], bands),
    )


def _unlabelled(
    run: Run, scenes: list[Scene], features: Features, options: ClassifierOptions
) -> np.ndarray | None:
    if not options.unlabelled:
        return None
    each = -(-options.unlabelled // len(scenes))
    drawn = np.vstack([_draw(run, scene, features, each, options.seed) for scene in scenes])
    run.remarks.note(f"Unlabelled pixels drawn for the affinity method: {len(drawn):,}.")
    return drawn


def _draw(run: Run, scene: Scene, features: Features, count: int, seed: int) -> np.ndarray:
    """The features of up to ``count`` valid pixels, from small squares all over the scene."""
    reader, rng = SceneReader(scene, run.rasters), np.random.default_rng(seed)
    squares = scene.extent.split((UNLABELLED_SQUARE, UNLABELLED_SQUARE))
    # This many squares give variety even if half of the scene is fill or cloud.
    chosen = np.sort(rng.permutation(len(squares))[: max(128, count // 1000)])

    def read(square: Window) -> np.ndarray:
        values, status, _ = reader.read(square.grown(features.halo))
        layers, valid = features.compute(values, status == VALID)
        first_id = square.top * scene.grid.width + square.left
        order = np.argsort(random_keys(first_id + np.arange(valid.sum()), seed))
        return layers[:, valid].T.astype("float32")[order[: 4 * count // len(chosen) + 64]]

    return rng.permutation(np.vstack(list(run.map(read, (squares[at] for at in chosen)))))[:count]
