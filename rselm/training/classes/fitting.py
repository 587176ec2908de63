"""Fit a model of classes to labelled pixels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.features.features import Features
from rselm.features.smoothed import SmoothedFeatures
from rselm.gis.grid import Window
from rselm.learners.calibration import DEFAULT_SHARPNESS
from rselm.learners.learner import Fit, TrainingSet, class_targets, fit_methods
from rselm.map_files.training_points import TrainingPoints
from rselm.model.classes import Classes
from rselm.model.ensembles import OnColumns
from rselm.model.model import Model
from rselm.model.novelty import fit_novelty
from rselm.options.methods import BEST
from rselm.options.training import ClassifierOptions
from rselm.running.run import Run
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import VALID, Scene
from rselm.training.choose_pipeline import series_of
from rselm.training.classes.best import fit_best
from rselm.training.classes.samples import ClassSamples
from rselm.training.classes.selection import Selection, select
from rselm.training.pooling import IDS_PER_SCENE, cells_in_first

# The side of the squares from which unlabelled pixels are drawn.
UNLABELLED_SQUARE = 64


def fit(run: Run, samples: ClassSamples, options: ClassifierOptions) -> Model:
    """The model that `validate` gives, but with no test.

    So its probabilities are not calibrated, and it smooths even where a test would show harm.
    Labels of one class need `validate`, since only a test finds their threshold.
    """
    selection = select(samples, options)
    [fits] = fit_each(run, samples, options, [selection], options.method)
    return assembled(samples, selection.rows, fits, options)


def fit_each(
    run: Run,
    samples: ClassSamples,
    options: ClassifierOptions,
    selections: Sequence[Selection],
    methods: Sequence[str],
) -> list[dict[str, Fit]]:
    """Fit the methods to each selection. With --best, its ensemble comes before them."""
    features, scenes, pixels = samples.pipeline.features, samples.inputs.scenes, samples.pixels
    unlabelled, series = _unlabelled(run, scenes, features, options), series_of(scenes[0], features)

    def training_set(rows: np.ndarray, weights: np.ndarray) -> TrainingSet:
        # A learner sees only these rows, so nothing of a held-out patch can reach its fold.
        inputs = pixels.features[rows]
        if samples.neighbours:
            inputs, rows, weights = samples.neighbours.joined(pixels.features, rows, weights)
        labelled = TrainingSet(
            inputs.astype(float),
            class_targets(pixels.classes[rows], len(samples.legend)),
            weights,
            None if options.split == "pixels" else pixels.patches[rows],
            unlabelled,
            series=series,
            is_brightness=scenes[0].is_brightness,
        )
        return samples.background.joined(labelled) if samples.background else labelled

    def fit_selection(selection: Selection) -> dict[str, Fit]:
        data = training_set(*selection)
        if not isinstance(features, SmoothedFeatures):
            return fit_methods(methods, data, features.groups, options)
        # Beside --best, the report shows what the methods make of the bands alone.
        columns = features.band_columns
        fits = {
            name: replace(fitted, predictor=OnColumns(fitted.predictor, columns))
            for name, fitted in fit_methods(methods, data.only(columns), (1.0,), options).items()
        }
        return {BEST: fit_best(fits["a-optimal"].predictor, data, features, options)} | fits

    return list(run.map(fit_selection, run.track(selections, "Training")))


def assembled(
    samples: ClassSamples, rows: np.ndarray, fits: dict[str, Fit], options: ClassifierOptions
) -> Model:
    """The model that maps with these fits, which were trained on ``rows``."""
    inputs, pixels, legend = samples.inputs, samples.pixels, samples.legend
    predictors = {method: fits[method].predictor for method in options.mapping_methods}
    labelled = [item.labelled_pixels for item in samples.classes[: len(legend)]]
    # Novelty uses the bands alone. With context, every border would be unfamiliar.
    bands = pixels.features[:, samples.pipeline.features.band_columns]
    known, classes, patches = bands[rows], pixels.classes[rows], pixels.patches[rows]
    if background := samples.background:  # The model has seen all kinds of ground.
        known = background.training[:, samples.pipeline.features.band_columns]
        classes, patches = np.zeros(len(known), "uint8"), np.arange(len(known))
        bands = np.vstack([bands, known])
    return Model(
        inputs.scenes[0].model_inputs(inputs.options),
        samples.pipeline,
        predictors,
        Classes(legend, labelled, dict.fromkeys(predictors, DEFAULT_SHARPNESS)),
        fit_novelty(known, classes, patches, bands),
        training_points=_training_points(samples),
    )


def _training_points(samples: ClassSamples) -> TrainingPoints | None:
    """The middle pixel of each label. A sample's points would be among them, also if buffered."""
    pixels, scenes = samples.pixels, samples.inputs.scenes
    cells = cells_in_first(scenes, pixels.pixel_ids)
    is_placed = (pixels.shape_numbers >= 0) & np.isfinite(cells).all(axis=1)
    features = (pixels.scenes * IDS_PER_SCENE + pixels.shape_numbers)[is_placed]
    _, feature, sizes = np.unique(features, return_inverse=True, return_counts=True)
    middles = np.array([np.bincount(feature, axis) / sizes for axis in cells[is_placed].T]).T
    return TrainingPoints.of(scenes[0].grid, middles[sizes.argsort(kind="stable")].round())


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
