"""Diagnose problems with the labels and the bands, mostly from the held-out results."""

from dataclasses import replace

import numpy as np

from rselm.accuracy.confusion import cross_tabulate, mean_class_accuracy
from rselm.accuracy.metrics import confused_pairs, jeffries_matusita
from rselm.accuracy.sampling import rank_within
from rselm.base.messages import Remarks, counted, listing
from rselm.features.features import Features
from rselm.learners.learner import Predictor
from rselm.model.model import Model
from rselm.results import ClassSummary, ConfusedPair, Diagnostics, MethodResult, SuspectPatch
from rselm.training.classes.folds import ValidationPlan
from rselm.training.classes.pixels import Pixels
from rselm.training.classes.samples import ClassSamples
from rselm.training.evaluation import can_shuffle, with_each_band_shuffled
from rselm.training.pooling import IDS_PER_SCENE

LISTED = 10
SUSPECT_AGREEMENT = 0.7
FEW_PIXELS = 10
# Band importance is measured on at most this many pixels, and about this many of their features.
IMPORTANCE_PIXELS, IMPORTANCE_VALUES = 5_000, 200_000


def diagnose(
    samples: ClassSamples,
    plan: ValidationPlan,
    model: Model,
    main: MethodResult,
    winners: np.ndarray,
    predictors: list[Predictor],
) -> Diagnostics:
    """``main`` gave the tested pixels the classes ``winners``. Each fold has a predictor."""
    suspects, suspect_count = _suspect_patches(samples, plan.tested, winners)
    if samples.background:
        return Diagnostics(suspects, [], None, suspect_count)
    training, names = _training_bands(samples, plan), [item.name for item in samples.classes]
    scaled, classes = model.novelty.scaling.apply(training.features), training.classes
    pairs = [
        ConfusedPair(
            (names[a], names[b]),
            share,
            jeffries_matusita(scaled[classes == a], scaled[classes == b]),
        )
        for a, b, share in confused_pairs(np.array(main.confusion))[:LISTED]
    ]
    importance = _band_importance(plan, predictors, model.pipeline.features, len(samples.legend))
    return Diagnostics(suspects, pairs, importance, suspect_count)


def describe_classes(
    samples: ClassSamples, plan: ValidationPlan, asked_neurons: int | None, remarks: Remarks
) -> list[ClassSummary]:
    """Count and describe the training pixels of each class, and warn of what they lack."""
    bands, tested, training = (
        samples.inputs.scenes[0].bands,
        plan.tested,
        _training_bands(samples, plan),
    )
    _warn_of_thin_training(samples, training, asked_neurons, remarks)
    gains, offsets = np.array([(band.gain or 1.0, band.offset) for band in bands]).T
    described = []
    for at, item in enumerate(samples.classes):
        values = training.features[training.classes == at] * gains + offsets
        item = replace(
            item, training_pixels=len(values), tested_pixels=int((tested.classes == at).sum())
        )
        if len(values):
            item = replace(
                item,
                spectrum_mean=values.mean(axis=0).tolist(),
                spectrum_deviation=values.std(axis=0).tolist(),
            )
        described.append(item)
    return described


def _training_bands(samples: ClassSamples, plan: ValidationPlan) -> Pixels:
    """The training pixels, with only their bands as features."""
    pixels = samples.pixels.take(plan.training)
    return replace(pixels, features=pixels.features[:, samples.pipeline.features.band_columns])


def _warn_of_thin_training(
    samples: ClassSamples, training: Pixels, asked_neurons: int | None, remarks: Remarks
) -> None:
    counts = np.bincount(training.classes)
    if few := [
        f"{name} ({n})"
        for name, n in zip(samples.labelled_titles, counts, strict=True)
        if n < FEW_PIXELS
    ]:
        remarks.warn(f"Few training pixels. Label more of these classes: {listing(few)}.")
    if asked_neurons and len(training) < asked_neurons:
        remarks.note(
            f"There are {counted(len(training), 'training pixel')} for {asked_neurons:,} neurons, "
            "so the plain ELM only memorises them."
        )
    bands = samples.inputs.scenes[0].bands
    levels = [len(np.unique(column)) for column in training.features.T]
    if constant := [band.label for band, count in zip(bands, levels, strict=True) if count == 1]:
        remarks.note(
            "These bands are constant over the training pixels, so they have no effect: "
            f"{listing(constant)}."
        )
    if max(levels) > 50 and (
        coarse := [band.label for band, count in zip(bands, levels, strict=True) if 1 < count <= 4]
    ):
        remarks.warn(
            "These bands have so few values that they look like masks. If so, give them to "
            "--clouds, or leave them out with --bands: "
            f"{listing(coarse)}."
        )


def _suspect_patches(
    samples: ClassSamples, tested: Pixels, winners: np.ndarray
) -> tuple[list[SuspectPatch], int]:
    """The held-out patches most often mapped as another class, and how many are suspect in all."""
    _, patch, sizes = np.unique(tested.patches, return_inverse=True, return_counts=True)
    agreement = np.bincount(patch, winners == tested.classes) / sizes
    # Of equally wrong patches the larger come first, since their evidence is stronger.
    worst = np.argsort((agreement * sizes + 1) / (sizes + 2), kind="stable")
    suspects, scenes = [], tested.scenes
    for chosen in worst[agreement[worst] < SUSPECT_AGREEMENT][:LISTED]:
        rows = np.flatnonzero(patch == chosen)
        middle = rows[len(rows) // 2]
        labels = samples.inputs.validation or samples.inputs.labels[scenes[middle]]
        in_scene = rows[scenes[rows] == scenes[middle]]
        ids = map(labels.feature_id, np.unique(tested.shape_numbers[in_scene])[:LISTED])
        x, y = labels.grid.centres(tested.pixel_ids[[middle]] % IDS_PER_SCENE)[0].tolist()
        mapped_as = np.bincount(winners[rows][winners[rows] != tested.classes[middle]]).argmax()
        names = samples.classes[tested.classes[middle]].name, samples.classes[mapped_as].name
        suspects.append(
            SuspectPatch(
                labels.name, [*filter(None, ids)], *names, len(rows), float(agreement[chosen]), x, y
            )
        )
    return suspects, int((agreement < SUSPECT_AGREEMENT).sum())


def _band_importance(
    plan: ValidationPlan, predictors: list[Predictor], features: Features, outputs: int
) -> list[float] | None:
    """Permutation importance: the held-out mean class accuracy lost when a band is shuffled.

    All features of the band are shuffled together. Steps such as smoothing are left out.
    """
    tested = plan.tested
    if not len(tested) or not can_shuffle(features):
        return None
    classes = max(int(tested.classes.max()) + 1, outputs)
    each = max(min(IMPORTANCE_PIXELS, IMPORTANCE_VALUES // tested.features.shape[1]) // classes, 10)
    is_chosen = rank_within(tested.classes, tested.keys) < each
    # There is one matrix for each shuffled band, and a last one with nothing shuffled.
    matrices = np.zeros((features.bands + 1, classes, classes), "int64")
    rng = np.random.default_rng(0)
    for fold, predictor in zip(plan.folds, predictors, strict=True):
        rows = fold.testing[is_chosen[fold.testing]]
        others = tested.features[rng.choice(np.flatnonzero(is_chosen), len(rows))]
        shuffles = with_each_band_shuffled(features, tested.features[rows], others)
        for matrix, mixed in zip(matrices, shuffles, strict=True):
            winners = predictor.winners(mixed.T, np.ones(len(rows), bool))
            matrix += cross_tabulate(winners, tested.classes[rows], (classes, classes))
    *shuffled, unshuffled = map(mean_class_accuracy, matrices)
    return [unshuffled - accuracy for accuracy in shuffled]
