"""Train every method on the same pixels, and measure each on held-out pixels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rselm.accuracy.uncertainty import paired_test
from rselm.core.options import TrainingOptions, ValidationOptions
from rselm.core.results import ClassSummary, Comparison, Diagnostics, MethodResult, Validation
from rselm.features.interface import Features
from rselm.learners.interface import Fit, Series, TrainingSet, fit_methods
from rselm.mapping.pipeline import Pipeline, step_settings
from rselm.model.model import Inputs, Model
from rselm.model.novelty import fit_novelty
from rselm.model.target import Classes
from rselm.running.run import Run
from rselm.scenes.scene import Scene
from rselm.training import diagnostics
from rselm.training.folds import ValidationPlan, plan_validation
from rselm.training.ground_truth import GroundTruth
from rselm.training.samples import Samples, draw_unlabelled
from rselm.training.validation import held_out_scores

ALWAYS_REPORTED = ("a-optimal", "plain")


@dataclass(frozen=True)
class Trained:
    model: Model
    settings: dict[str, Any]  # The options that the learners chose, such as the neurons.
    classes: list[ClassSummary]
    validation: Validation
    methods: list[MethodResult]
    diagnostics: Diagnostics

    def findings(self, run: Run) -> dict[str, Any]:
        """The fields of a ``Result`` that come from training."""
        return {
            "classes": self.classes,
            "validation": self.validation,
            "methods": self.methods,
            "diagnostics": self.diagnostics,
            "settings": run.settings() | self.settings,
        }


def train_and_validate(run: Run, truth: GroundTruth) -> Trained:
    options, scenes = run.options[TrainingOptions], truth.inputs.scenes
    design = run.options[ValidationOptions].design
    plan = plan_validation(truth, design, options.per_class, run.remarks)
    pipeline = Pipeline.for_training(len(scenes[0].bands), options)
    features, target, tested = pipeline.features, Classes(truth.legend), plan.tested

    fits, fits_by_fold = _fit_all(run.part(0, 0.7), truth, plan, features, target)
    run.tell(0.7, "Validating")
    predictors = {name: [fold[name].predictor for fold in fits_by_fold] for name in fits}
    scores = held_out_scores(run, scenes, plan, pipeline, predictors, len(truth.legend))
    winners = {name: found.argmax(axis=1) for name, found in scores.items()}
    main, methods = options.method[0], []
    for name, fit in fits.items():
        target = target.calibrated(name, scores[name], tested.classes, plan.summary.patches)
        result = target.measure(
            name, scores[name], tested.classes, tested.patches, len(truth.classes)
        )
        comparison = _compare(name, main, winners, tested)
        methods.append(
            replace(result, penalty=fit.penalty, risk_curve=fit.risk_curve, comparison=comparison)
        )

    # Novelty and diagnostics use the bands alone. With context, every border would be unfamiliar.
    values = truth.pixels.features[:, features.band_columns]
    sample = replace(truth.pixels, features=values).take(plan.training)
    ranges = list(zip(values.min(axis=0).tolist(), values.max(axis=0).tolist(), strict=True))
    model = Model(
        Inputs(scenes[0].bands, scenes[0].offered_bands, ranges, scenes[0].recipe),
        features,
        {name: fits[name].predictor for name in options.method},
        step_settings(options),
        target,
        fit_novelty(sample.features, sample.classes, sample.patches),
    )
    diagnostics.warn_of_thin_training(truth, sample, options.neurons, run.remarks)
    scaled = model.novelty.scaling.apply(sample.features)
    found = Diagnostics(
        diagnostics.suspect_patches(truth, tested, winners[main]),
        diagnostics.inseparable_pairs(
            truth, np.array(methods[0].confusion), scaled, sample.classes
        ),
        diagnostics.band_importance(plan, predictors[main], features, len(truth.legend)),
    )
    settings = {name: value for fit in fits.values() for name, value in fit.settings.items()}
    classes = diagnostics.describe_classes(truth, sample, tested)
    return Trained(model, settings, classes, plan.summary, methods, found)


def _fit_all(
    run: Run, truth: GroundTruth, plan: ValidationPlan, features: Features, target: Classes
) -> tuple[dict[str, Fit], list[dict[str, Fit]]]:
    """The fits that make the map, and the fits that each fold tests. Both are by method."""
    options, pixels = run.options[TrainingOptions], truth.pixels
    methods = dict.fromkeys(options.method + ALWAYS_REPORTED)
    unlabelled, series = (
        _unlabelled(run, truth, features),
        _series(truth.inputs.scenes[0], features),
    )

    def fit(rows: np.ndarray) -> dict[str, Fit]:
        # A learner sees only these rows, so nothing of a held-out patch can reach its fold.
        patches = pixels.patches[rows] if plan.respects_patches else None
        targets, weights = target.encode(pixels.classes[rows])
        data = TrainingSet(
            pixels.features[rows].astype(float),
            targets,
            weights,
            patches,
            unlabelled,
            series=series,
        )
        return fit_methods(methods, data, features.groups, options)

    samples = [plan.training, *(fold.training for fold in plan.folds if fold.training is not None)]
    fits, *fits_by_fold = run.map(fit, run.track(samples, "Training"))
    return fits, fits_by_fold or [fits] * len(plan.folds)


def _series(scene: Scene, features: Features) -> Series | None:
    if not scene.dates:
        return None
    # The name of each band starts with its date. The further layers, which come last, have none.
    undated = sum(len(layer.bands) for layer in scene.recipe.extras) if scene.recipe else 0
    names = [band.name.partition(" ")[0] for band in scene.bands[: len(scene.bands) - undated]]
    dates = np.array(names + [""] * undated)[features.column_bands]
    columns = np.array([np.flatnonzero(dates == str(day)) for day in scene.dates])
    return Series(np.array([day.toordinal() for day in scene.dates]), columns)


def _unlabelled(run: Run, truth: GroundTruth, features: Features) -> np.ndarray | None:
    options, scenes = run.options[TrainingOptions], truth.inputs.scenes
    if not options.unlabelled:
        return None
    each = -(-options.unlabelled // len(scenes))
    found = np.vstack(
        [draw_unlabelled(run, scene, features, each, options.seed) for scene in scenes]
    )
    run.remarks.note(f"Unlabelled pixels drawn for the affinity method: {len(found):,}.")
    return found


def _compare(
    name: str, main: str, winners: dict[str, np.ndarray], tested: Samples
) -> Comparison | None:
    if name == main or not len(tested):
        return None
    own, other = winners[name] == tested.classes, winners[main] == tested.classes
    return Comparison(
        main, float(own.mean() - other.mean()), *paired_test(own, other, tested.patches)
    )
