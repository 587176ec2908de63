"""Fit the methods in every fold of a plan, and score the held-out pixels as the map would."""

from dataclasses import dataclass, replace

import numpy as np

from rselm.accuracy.uncertainty import paired_test
from rselm.base.messages import Remarks
from rselm.learners.learner import Fit, Predictor
from rselm.options.methods import BEST
from rselm.options.training import ClassifierOptions
from rselm.running.run import Run
from rselm.training.classes.fitting import fit_each
from rselm.training.classes.folds import ValidationPlan, plan_validation
from rselm.training.classes.samples import ClassSamples
from rselm.training.held_out import held_out_scores

ALWAYS_REPORTED = ("a-optimal", "plain")
# Smoothing is dropped if it costs this much held-out accuracy, at this level of significance.
CLEAR_LOSS, SIGNIFICANCE = 0.1, 0.01
_SEEN = "seen"


@dataclass(frozen=True)
class Trial:
    samples: ClassSamples  # Their pipeline is that of the scores.
    plan: ValidationPlan
    fits: dict[str, Fit]  # By method, to all the training pixels.
    predictors: dict[str, list[Predictor]]  # By method, one for each fold.
    scores: dict[str, np.ndarray]  # By method, as tested pixels x classes.
    seen: np.ndarray  # The scores that the map's own model gives the tested pixels.


def run_trial(run: Run, samples: ClassSamples, options: ClassifierOptions) -> Trial:
    """The trial of the map as it will be made, which is without smoothing if that clearly harms."""
    trial = _fitted(run, samples, options)
    # With one class, nothing is known of the errors that smoothing takes away.
    if samples.pipeline.smooth is not None or samples.background:
        return trial
    if not _harms(run, on_training_labels(run, trial, options), options):
        return trial
    run.remarks.note(
        "The labelled classes change from one pixel to the next, so each pixel is mapped by itself."
    )
    return _by_pixel(run, trial, options)


def on_training_labels(run: Run, trial: Trial, options: ClassifierOptions) -> Trial:
    """The trial on which choices may rest. Validation labels must have no part in any."""
    if trial.samples.validation is None:
        return trial
    quiet = replace(run.part(1, 1), remarks=Remarks())
    return _fitted(quiet, replace(trial.samples, validation=None), options)


def _fitted(run: Run, samples: ClassSamples, options: ClassifierOptions) -> Trial:
    plan = plan_validation(samples, options, run.remarks)
    methods = list(dict.fromkeys(options.method + ALWAYS_REPORTED))
    # The map's model is fitted together with those of the folds, which keeps all threads busy.
    fits, *by_fold = fit_each(run, samples, options, plan.selections, methods)
    by_fold = by_fold or [fits] * len(plan.testing)
    predictors = {name: [fold[name].predictor for fold in by_fold] for name in fits}
    run.tell(1, "Validating")
    return _scored(run, samples, plan, fits, predictors, options.mapping_methods[0])


def _scored(
    run: Run,
    samples: ClassSamples,
    plan: ValidationPlan,
    fits: dict[str, Fit],
    predictors: dict[str, list[Predictor]],
    main: str,
) -> Trial:
    every = predictors | {_SEEN: [fits[main].predictor] * len(plan.testing)}
    scenes, outputs = samples.inputs.scenes, len(samples.legend)
    scores = held_out_scores(
        run, scenes, plan.tested, plan.testing, samples.pipeline, every, outputs
    )
    seen = scores.pop(_SEEN)
    return Trial(samples, plan, fits, predictors, scores, seen)


def _by_pixel(run: Run, trial: Trial, options: ClassifierOptions) -> Trial:
    """The same trial without smoothing. Of --best, only the network on the bands remains."""
    fits, predictors = trial.fits, trial.predictors
    if options.best:
        fits = fits | {BEST: Fit(fits["a-optimal"].predictor, settings={"mix": {"bands": 1.0}})}
        predictors = predictors | {BEST: predictors["a-optimal"]}
    samples = replace(trial.samples, pipeline=trial.samples.pipeline.smoothed(1))
    return _scored(run, samples, trial.plan, fits, predictors, options.mapping_methods[0])


def _harms(run: Run, trial: Trial, options: ClassifierOptions) -> bool:
    """Whether the held-out pixels are clearly better off without their surroundings."""
    samples, tested, main = trial.samples, trial.plan.tested, options.mapping_methods[0]
    alone = {main: trial.predictors["a-optimal" if options.best else main]}
    scenes, pipeline = samples.inputs.scenes, samples.pipeline.smoothed(1)
    scores = held_out_scores(
        run, scenes, tested, trial.plan.testing, pipeline, alone, len(samples.legend)
    )
    before, after = (it[main].argmax(axis=1) == tested.classes for it in (scores, trial.scores))
    is_large = before.sum() - after.sum() > CLEAR_LOSS * len(tested)
    return bool(is_large and paired_test(before, after, tested.patches)[0] < SIGNIFICANCE)
