"""Diagnose problems with the labels and the bands, mostly from the held-out results.

In this module, ``sample`` is the training pixels with only their band values as features.
"""

from dataclasses import replace

import numpy as np

from rselm.accuracy.confusion import cross_tabulate, mean_class_accuracy
from rselm.accuracy.sampling import rank_within
from rselm.accuracy.separability import confused_pairs, jeffries_matusita
from rselm.core import limits
from rselm.core.messages import Remarks, counted, listing
from rselm.core.results import ClassSummary, ConfusedPair, SuspectPatch
from rselm.features.interface import Features
from rselm.learners.interface import Predictor
from rselm.training.folds import ValidationPlan
from rselm.training.ground_truth import GroundTruth
from rselm.training.pooling import IDS_PER_SCENE
from rselm.training.samples import Samples

LISTED = 10
SUSPECT_AGREEMENT = 0.7
FEW_PIXELS = 10
# Each band is shuffled in turn, so the work is pixels x bands².
IMPORTANCE_PIXELS, IMPORTANCE_VALUES = 5_000, 200_000


def describe_classes(truth: GroundTruth, sample: Samples, tested: Samples) -> list[ClassSummary]:
    bands = truth.inputs.scenes[0].bands
    gains, offsets = np.array([(band.gain or 1.0, band.offset) for band in bands]).T
    described = []
    for at, item in enumerate(truth.classes):
        values = sample.features[sample.classes == at] * gains + offsets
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


def warn_of_thin_training(
    truth: GroundTruth, sample: Samples, asked_neurons: int | None, remarks: Remarks
) -> None:
    counts = np.bincount(sample.classes)
    if few := [
        f"{name} ({n})"
        for name, n in zip(truth.legend.titles, counts, strict=True)
        if n < FEW_PIXELS
    ]:
        remarks.warn(f"Few training pixels. Label more of these classes: {listing(few)}.")
    if asked_neurons and len(sample) < asked_neurons:
        remarks.note(
            f"There are {counted(len(sample), 'training pixel')} for {asked_neurons:,} neurons, so "
            "the plain ELM only memorises them."
        )
    bands = truth.inputs.scenes[0].bands
    levels = [len(np.unique(column)) for column in sample.features.T]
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


def suspect_patches(
    truth: GroundTruth, tested: Samples, winners: np.ndarray
) -> tuple[list[SuspectPatch], int]:
    """The held-out patches most often mapped as another class, and how many are suspect in all."""
    _, patch, sizes = np.unique(tested.patches, return_inverse=True, return_counts=True)
    agreement = np.bincount(patch, winners == tested.classes) / sizes
    # Of equally wrong patches the larger come first, since their evidence is stronger.
    worst = np.argsort((agreement * sizes + 1) / (sizes + 2), kind="stable")
    suspects = []
    for chosen in worst[agreement[worst] < SUSPECT_AGREEMENT][:LISTED]:
        rows = np.flatnonzero(patch == chosen)
        middle = rows[len(rows) // 2]
        labels = truth.inputs.validation or truth.inputs.labels[tested.scenes[middle]]
        own = rows[tested.scenes[rows] == tested.scenes[middle]]
        ids = map(labels.feature_id, np.unique(tested.feature_numbers[own])[:LISTED])
        x, y = labels.grid.centres(tested.pixel_ids[[middle]] % IDS_PER_SCENE)[0].tolist()
        mapped_as = np.bincount(winners[rows][winners[rows] != tested.classes[middle]]).argmax()
        names = truth.classes[tested.classes[middle]].name, truth.classes[mapped_as].name
        suspects.append(
            SuspectPatch(
                labels.name, [*filter(None, ids)], *names, len(rows), float(agreement[chosen]), x, y
            )
        )
    return suspects, int((agreement < SUSPECT_AGREEMENT).sum())


def inseparable_pairs(
    truth: GroundTruth, matrix: np.ndarray, inputs: np.ndarray, classes: np.ndarray
) -> list[ConfusedPair]:
    names = [item.name for item in truth.classes]
    return [
        ConfusedPair(
            (names[a], names[b]),
            share,
            jeffries_matusita(inputs[classes == a], inputs[classes == b]),
        )
        for a, b, share in confused_pairs(matrix)[:LISTED]
    ]


def band_importance(
    plan: ValidationPlan, predictors: list[Predictor], features: Features, outputs: int
) -> list[float] | None:
    """Permutation importance: the held-out mean class accuracy lost when a band is shuffled.

    All features of the band are shuffled together. Steps such as smoothing are left out.
    """
    tested = plan.tested
    if not len(tested) or features.bands > limits.BANDS:  # Only a long series has more.
        return None
    classes = max(int(tested.classes.max()) + 1, outputs)
    each = max(min(IMPORTANCE_PIXELS, IMPORTANCE_VALUES // tested.features.shape[1]) // classes, 10)
    is_chosen = rank_within(tested.classes, tested.keys) < each
    # There is one matrix for each shuffled band, and a last one with nothing shuffled.
    matrices = np.zeros((features.bands + 1, classes, classes), "int64")
    rng, column_bands = np.random.default_rng(0), features.column_bands[:, None]
    for fold, predictor in zip(plan.folds, predictors, strict=True):
        rows = fold.testing[is_chosen[fold.testing]]
        own = tested.features[rows].T
        others = tested.features[rng.choice(np.flatnonzero(is_chosen), len(rows))].T
        for band, matrix in enumerate(matrices):
            mixed = np.where(column_bands == band, others, own)
            winners = predictor.winners(mixed, np.ones(len(rows), bool))
            matrix += cross_tabulate(winners, tested.classes[rows], (classes, classes))
    *shuffled, unshuffled = map(mean_class_accuracy, matrices)
    return [unshuffled - accuracy for accuracy in shuffled]
