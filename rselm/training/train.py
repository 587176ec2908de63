"""Train every method on the same pixels, and measure each on held-out pixels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rselm.accuracy.uncertainty import paired_test
from rselm.core.options.training import BEST, TrainingOptions, ValidationOptions
from rselm.core.results import ClassSummary, Comparison, Diagnostics, MethodResult, Validation
from rselm.features.interface import Features
from rselm.learners.interface import Fit, Series, TrainingSet, fit_methods
from rselm.mapping.pipeline import step_settings
from rselm.mapping.priors import with_priors
from rselm.model.mix import OnColumns
from rselm.model.model import Inputs, Model
from rselm.model.novelty import fit_novelty
from rselm.model.target import Classes, measure_classes
from rselm.report.label_shapes import LabelShapes
from rselm.running.run import Run
from rselm.scenes.scene import Scene
from rselm.training import diagnostics
from rselm.training.best import fit_mixes
from rselm.training.folds import ValidationPlan, plan_validation
from rselm.training.ground_truth import GroundTruth
from rselm.training.peers import peer_classes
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
    peers: list[MethodResult]
    diagnostics: Diagnostics
    plan: ValidationPlan
    held_out: np.ndarray  # The class that the main method gave to each tested pixel.

    def findings(self, run: Run) -> dict[str, Any]:
        """The fields of a ``Result`` that come from training."""
        return {
            "classes": self.classes,
            "validation": self.validation,
            "methods": self.methods,
            "peers": self.peers,
            "diagnostics": self.diagnostics,
            "settings": run.settings() | self.settings,
        }


def train_and_validate(run: Run, truth: GroundTruth, priors: str = "equal") -> Trained:
    options, scenes = run.options[TrainingOptions], truth.inputs.scenes
    design = run.options[ValidationOptions].design
    plan = plan_validation(truth, design, options, run.remarks)
    features, target, tested = truth.pipeline.features, Classes(truth.legend), plan.tested

    fits, fits_by_fold = _fit_all(run.part(0, 0.7), truth, plan, target)
    run.tell(0.7, "Validating")
    predictors = {name: [fold[name].predictor for fold in fits_by_fold] for name in fits}
    scores = held_out_scores(
        run, scenes, tested, plan.folds, truth.pipeline, predictors, len(truth.legend)
    )
    for name in fits:
        target = target.calibrated(name, scores[name], tested.classes, plan.summary.patches)

    # Novelty and diagnostics use the bands alone. With context, every border would be unfamiliar.
    values = truth.pixels.features[:, features.band_columns]
    sample = replace(truth.pixels, features=values).take(plan.training)
    ranges = list(zip(values.min(axis=0).tolist(), values.max(axis=0).tolist(), strict=True))
    model = Model(
        Inputs(scenes[0].bands, scenes[0].offered_bands, ranges, scenes[0].recipe),
        features,
        {name: fit.predictor for name, fit in fits.items()},
        step_settings(options),
        target,
        fit_novelty(sample.features, sample.classes, sample.patches),
    )
    # The accuracy must be that of the map, so the held-out scores get its priors too.
    model = with_priors(run.part(0.8, 0.9), scenes[0], model, priors, truth.classes)
    scores = {name: own + model.offsets.get(name, 0) for name, own in scores.items()}
    model = replace(model, predictors={own: fits[own].predictor for own in options.mapping_methods})

    main = options.mapping_methods[0]
    winners = {name: found.argmax(axis=1) for name, found in scores.items()}
    methods = [
        replace(
            target.measure(name, scores[name], tested.classes, tested.patches, len(truth.classes)),
            penalty=fit.penalty,
            risk_curve=fit.risk_curve,
            comparison=None if name == main else _compare(winners[name], main, winners, tested),
        )
        for name, fit in fits.items()
    ]
    peers = [
        replace(
            measure_classes(name, found, tested.classes, tested.patches, len(truth.classes)),
            comparison=_compare(found, main, winners, tested),
        )
        for name, found in peer_classes(run.part(0.9, 1), truth.pixels, plan).items()
    ]

    diagnostics.warn_of_thin_training(truth, sample, options.neurons, run.remarks)
    scaled = model.novelty.scaling.apply(sample.features)
    # A band cannot be shuffled within the features of --best, so its network on the bands is used.
    shuffled = predictors["a-optimal" if options.best else main]
    suspects, suspect_count = diagnostics.suspect_patches(truth, tested, winners[main])
    found = Diagnostics(
        suspects,
        diagnostics.inseparable_pairs(
            truth, np.array(methods[0].confusion), scaled, sample.classes
        ),
        diagnostics.band_importance(plan, shuffled, features, len(truth.legend)),
        suspect_count,
    )
    if options == replace(TrainingOptions(), seed=options.seed, per_class=options.per_class):
        run.remarks.note("For a more accurate map that takes longer, add --best.")
    settings = {name: value for fit in fits.values() for name, value in fit.settings.items()}
    classes = diagnostics.describe_classes(truth, sample, tested)
    return Trained(
        model, settings, classes, plan.summary, methods, peers, found, plan, winners[main]
    )


def label_shapes(truth: GroundTruth) -> LabelShapes:
    """The training and validation labels of a run on one scene, for the report's viewer."""
    [scene] = truth.inputs.scenes
    shapes = LabelShapes(scene.extent)
    for pixels in filter(None, (truth.validation, truth.pixels)):
        rows, columns = np.divmod(pixels.pixel_ids, scene.grid.width)
        shapes.add(rows, columns, pixels.classes)
    return shapes


def _fit_all(
    run: Run, truth: GroundTruth, plan: ValidationPlan, target: Classes
) -> tuple[dict[str, Fit], list[dict[str, Fit]]]:
    """The fits that make the map, and the fits that each fold tests. Both are by method."""
    options, features = run.options[TrainingOptions], truth.pipeline.features
    methods, scenes = dict.fromkeys(options.method + ALWAYS_REPORTED), truth.inputs.scenes
    unlabelled, series = _unlabelled(run, truth, features), series_of(scenes[0], features)

    def training_set(pixels: Samples) -> TrainingSet:
        # A learner sees only these rows, so nothing of a held-out patch can reach its fold.
        patches = pixels.patches if plan.respects_patches else None
        inputs, (targets, weights) = pixels.features.astype(float), target.encode(pixels.classes)
        return TrainingSet(inputs, targets, weights, patches, unlabelled, series=series)

    def fit(rows: np.ndarray) -> dict[str, Fit]:
        data = training_set(truth.pixels.take(rows))
        if not options.best:
            return fit_methods(methods, data, features.groups, options)
        # Beside --best, the report shows what the methods make of the bands alone.
        columns = features.band_columns
        return {
            name: replace(own, predictor=OnColumns(own.predictor, columns))
            for name, own in fit_methods(methods, data.only(columns), (1.0,), options).items()
        }

    samples = [plan.training, *(fold.training for fold in plan.folds if fold.training is not None)]
    first = run.part(0, 0.1 if options.best else 1)
    found = list(run.map(fit, first.track(samples, "Training")))
    if options.best:
        pixels = [truth.pixels.take(rows) for rows in samples]
        mixes = fit_mixes(run.part(0.1, 1), truth, pixels, training_set)
        found = [{BEST: mix} | others for mix, others in zip(mixes, found, strict=True)]
    fits, *fits_by_fold = found
    return fits, fits_by_fold or [fits] * len(plan.folds)


def series_of(scene: Scene, features: Features) -> Series | None:
    if not scene.dates:
        return None
    # Each date has the same number of bands, in order. The further layers come last.
    undated = sum(len(layer.bands) for layer in scene.recipe.extras) if scene.recipe else 0
    each = (len(scene.bands) - undated) // len(scene.dates)
    # A column that belongs to no band, as most of those of --best, is -1 and so has no date.
    dates = features.column_bands // each
    columns = np.array([np.flatnonzero(dates == at) for at in range(len(scene.dates))])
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
    found: np.ndarray, main: str, winners: dict[str, np.ndarray], tested: Samples
) -> Comparison | None:
    """The paired test of these classes against the main method's."""
    if not len(tested):
        return None
    own, other = found == tested.classes, winners[main] == tested.classes
    return Comparison(
        main, float(own.mean() - other.mean()), *paired_test(own, other, tested.patches)
    )
