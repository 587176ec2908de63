"""Fit every method to the same pixels, and measure each on held-out pixels."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rselm.accuracy.uncertainty import paired_test
from rselm.accuracy.whole_map import MarginTest
from rselm.mapping.class_shares import as_decided, require_suited
from rselm.model.classes import Classes, measure_classes
from rselm.model.one_class import OneClass
from rselm.model.steps import EdgeSmoothing
from rselm.options.training import ClassifierOptions
from rselm.results import Comparison, MethodResult
from rselm.running.run import Run
from rselm.training.classes.diagnostics import describe_classes, diagnose
from rselm.training.classes.fitting import assembled
from rselm.training.classes.folds import ValidationPlan
from rselm.training.classes.samples import ClassSamples
from rselm.training.classes.table import pixel_table
from rselm.training.classes.threshold import one_class_target
from rselm.training.classes.trials import on_training_labels, run_trial
from rselm.training.evaluation import Evaluation, peer_predictions

_CHOICES_OF_MODEL = ("best", "method", "neurons", "activation", "context", "smooth")


@dataclass(frozen=True)
class ClassEvaluation(Evaluation):
    samples: ClassSamples
    plan: ValidationPlan
    held_out: np.ndarray  # The class that the main method gave to each tested pixel.
    margin_test: MarginTest | None  # It is None if nothing was tested, or only optimistically.
    parcel_fields: dict[str, np.ndarray]  # What the test adds to the file of --parcels.


def validate(
    run: Run,
    samples: ClassSamples,
    options: ClassifierOptions,
    priors: str = "equal",
    threshold: float | None = None,
) -> ClassEvaluation:
    require_suited(bool(samples.background), priors, threshold)
    if samples.background:
        options.require_fit_for_one_class()
    trial = run_trial(run.part(0, 0.7), samples, options)
    samples, plan, fits, scores = trial.samples, trial.plan, trial.fits, trial.scores
    scenes, pipeline = samples.inputs.scenes, samples.pipeline
    tested, main, count = plan.tested, options.mapping_methods[0], len(samples.classes)

    model = assembled(samples, plan.training, fits, options)
    target = model.target
    assert isinstance(target, Classes)
    if samples.background:
        target = one_class_target(on_training_labels(run, trial, options), target)
    else:
        for name in fits:
            target = target.calibrated(name, scores[name], tested.classes, plan.summary.patches)
    # The accuracy must be that of the map, so the held-out scores get its priors or threshold too.
    every = replace(model, predictors={name: fit.predictor for name, fit in fits.items()})
    target = as_decided(run.part(0.8, 0.9), scenes[0], every, target, priors, threshold)
    scores = {name: target.adjusted(name, rows.T[:, None])[:, 0].T for name, rows in scores.items()}
    parcels, parcel_fields = None, dict[str, np.ndarray]()
    if plan.holders is not None:
        from rselm.training.classes.parcel_test import try_parcels  # It imports geopandas.

        tried = try_parcels(run.part(0.7, 0.8), samples, plan, trial.predictors, target)
        scores = {name: tried.at_pixels(name, rows, plan.holders) for name, rows in scores.items()}
        parcels, parcel_fields = tried.report(target, main)
    winners = {name: rows.argmax(axis=1) for name, rows in scores.items()}

    def compared(result: MethodResult, classes: np.ndarray) -> MethodResult:
        """The result with a paired test of these classes against the main method's."""
        if result.name == main or result.overall_accuracy is None:
            return result
        is_right, main_is_right = classes == tested.classes, winners[main] == tested.classes
        gain = float(is_right.mean() - main_is_right.mean())
        test = paired_test(is_right, main_is_right, tested.patches)
        return replace(result, comparison=Comparison(main, gain, *test))

    results = []
    for name, fit in fits.items():
        result = target.measure(name, scores[name], tested.classes, tested.patches, count)
        result = replace(result, penalty=fit.penalty, risk_curve=fit.risk_curve)
        results.append(compared(result, winners[name]))
    training = samples.pixels.features, samples.pixels.classes.astype("int64")
    peers = peer_predictions(
        run.part(0.9, 1), options.compare, options.seed, training, tested.features, plan.folds
    )
    # A band cannot be shuffled within the features of --best, so its network on the bands is used.
    shuffled = trial.predictors["a-optimal" if options.best else main]
    findings: dict[str, Any] = {
        "classes": describe_classes(samples, plan, options.neurons, run.remarks),
        "validation": plan.summary,
        "parcels": parcels,
        "methods": results,
        "peers": [
            compared(measure_classes(name, classes, tested.classes, tested.patches, count), classes)
            for name, classes in peers.items()
        ],
        "diagnostics": diagnose(samples, plan, model, results[0], winners[main], shuffled),
        "settings": {name: value for fit in fits.values() for name, value in fit.settings.items()},
    }
    reach = sum(step.halo for step in pipeline.steps if isinstance(step, EdgeSmoothing))
    findings["settings"]["smoothing_reach"] = reach
    test = None
    if isinstance(target, OneClass):
        findings["settings"]["threshold"] = target.threshold
    elif len(tested) and plan.summary.design != "pixels" and not parcels:
        test = MarginTest.of(scores[main], trial.seen + target.offsets.get(main, 0), tested.classes)
        test = replace(test, covers_ground=plan.summary.design == "blocks")
    if not any(map(options.is_changed, _CHOICES_OF_MODEL)):
        run.remarks.note("For a more accurate map that takes longer, add --best.")
    model, table = replace(model, target=target), partial(pixel_table, samples, plan)
    return ClassEvaluation(
        model, findings, table, samples, plan, winners[main], test, parcel_fields
    )
