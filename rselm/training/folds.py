"""Choose the training and test pixels: by patch, by pixel, or from separate validation labels."""

from dataclasses import dataclass

import numpy as np

from rselm.accuracy.sampling import ALWAYS_TRAINS, patch_folds, pixel_split, spread_sample
from rselm.core.messages import Remarks, counted, listing
from rselm.core.options.training import TrainingOptions
from rselm.core.results import Validation
from rselm.training.ground_truth import GroundTruth
from rselm.training.samples import Samples

FOLDS = 5


@dataclass(frozen=True)
class Fold:
    training: np.ndarray | None  # Rows of the labelled pixels. None tests the final model.
    testing: np.ndarray  # Rows of ``ValidationPlan.tested``.


@dataclass(frozen=True)
class ValidationPlan:
    training: np.ndarray  # The rows of the labelled pixels that train the final model.
    tested: Samples
    folds: list[Fold]
    summary: Validation

    @property
    def respects_patches(self) -> bool:
        """False for Qian et al.'s pixel split, which treats all pixels as independent."""
        return self.summary.design != "pixels"


def plan_validation(
    truth: GroundTruth, design: str, options: TrainingOptions, remarks: Remarks
) -> ValidationPlan:
    pixels, per_class, folds = truth.pixels, options.per_class, None

    def sample(allowed: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(allowed)
        columns = pixels.classes[rows], pixels.patches[rows], pixels.keys[rows]
        return rows[spread_sample(*columns, per_class, by_size=options.best)]

    training = sample(np.ones(len(pixels), bool))
    if truth.validation is not None and truth.inputs.validation:
        tested, why_untested = truth.validation, "the validation file has no pixel of it"
        all_folds = [Fold(None, np.arange(len(tested)))]
        description = f"Tested on the independent labels of {truth.inputs.validation.name}"
    elif design == "pixels":
        chosen = pixel_split(pixels.classes, pixels.keys, per_class)
        training, tested = np.flatnonzero(chosen), pixels.take(~chosen)
        why_untested = "it has one pixel"
        all_folds = [Fold(None, np.arange(len(tested)))]
        description = "Tested on the labelled pixels that did not train (optimistic)"
        remarks.warn(
            "--split pixels is optimistic: test pixels lie next to training pixels of the same "
            "patch."
        )
    else:
        fold = patch_folds(pixels.classes, pixels.patches, pixels.keys, FOLDS)
        held_out = fold != ALWAYS_TRAINS
        tested = pixels.take(held_out)
        why_untested = "it has only one patch, which is needed for training"
        all_folds = [
            Fold(sample(fold != k), np.flatnonzero(fold[held_out] == k))
            for k in np.unique(fold[held_out])
        ]
        folds = len(all_folds)
        description = (
            f"Cross-validated in {counted(folds, 'fold')} that hold out whole patches"
            if folds
            else "Not tested"
        )

    if untested := [
        name for at, name in enumerate(truth.legend.titles) if not (tested.classes == at).any()
    ]:
        remarks.warn(f"Not tested: {listing(untested)}. A class is not tested when {why_untested}.")
    summary = Validation(design, description, len(tested), len(np.unique(tested.patches)), folds)
    return ValidationPlan(
        training, tested, [item for item in all_folds if len(item.testing)], summary
    )
