"""Choose the training and test pixels: by patch, by pixel, or from separate validation labels."""

from dataclasses import dataclass, replace

import numpy as np

from rselm.accuracy.sampling import (
    ALWAYS_TRAINS,
    dominant_patches,
    patch_folds,
    pixel_split,
    spread_sample,
    strips,
)
from rselm.base.messages import Remarks, counted, listing
from rselm.options.training import ClassifierOptions
from rselm.results import Validation
from rselm.training.classes.pixels import Pixels
from rselm.training.classes.samples import ClassSamples
from rselm.training.evaluation import FOLDS, Fold
from rselm.training.pooling import cells_in_first

# The strips of a smaller patch would be so thin that the test would be one of neighbouring pixels.
FEWEST_TO_CUT = 500
# Such a patch counts as the only one from this share of its class. Below it, it is held out whole.
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class ValidationPlan:
    training: np.ndarray  # The rows of the labelled pixels that train the final model.
    tested: Pixels
    folds: list[Fold]
    summary: Validation

    @property
    def is_cross_validation(self) -> bool:
        """If it is not, the only fold tests the final model."""
        return self.summary.design == "patches"


def training_rows(
    pixels: Pixels, options: ClassifierOptions, allowed: np.ndarray | None = None
) -> np.ndarray:
    """The rows that train a model, of those that are ``allowed``."""
    if options.split == "pixels":
        return np.flatnonzero(pixel_split(pixels.classes, pixels.keys, options.per_class))
    rows = np.arange(len(pixels)) if allowed is None else np.flatnonzero(allowed)
    columns = pixels.classes[rows], pixels.patches[rows], pixels.keys[rows]
    return rows[spread_sample(*columns, options.per_class, by_size=options.best)]


def plan_validation(
    samples: ClassSamples, options: ClassifierOptions, remarks: Remarks
) -> ValidationPlan:
    pixels, design, folds = samples.pixels, options.split, None
    training = training_rows(pixels, options)
    if samples.validation is not None and samples.inputs.validation:
        tested, why_untested = samples.validation, "the validation file has no pixel of it"
        design, all_folds = "file", [Fold(training, np.arange(len(tested)))]
        description = f"Tested on the independent labels of {samples.inputs.validation.name}"
    elif design == "pixels":
        tested = pixels.take(np.delete(np.arange(len(pixels)), training))
        why_untested = "it has one pixel"
        all_folds = [Fold(training, np.arange(len(tested)))]
        description = "Tested on the labelled pixels that did not train (optimistic)"
        remarks.warn(
            "--split pixels is optimistic: test pixels lie next to training pixels of the same "
            "patch."
        )
    else:
        fold, patches, cut, has_uncut = _folds_of(samples)
        held_out = fold != ALWAYS_TRAINS
        tested = replace(pixels, patches=patches).take(held_out)
        why_untested = "nearly all of it is in" if has_uncut else "it has only"
        why_untested += " one patch, which is needed for training"
        all_folds = [
            Fold(training_rows(pixels, options, fold != k), np.flatnonzero(fold[held_out] == k))
            for k in np.unique(fold[held_out])
        ]
        folds = len(all_folds)
        description = (
            f"Cross-validated in {counted(folds, 'fold')} that hold out whole patches"
            if folds
            else "Not tested"
        )
        if cut:
            description += ", or strips of the largest"
            remarks.warn(
                f"A patch that holds most of its class is held out in {FOLDS} strips, which touch "
                f"each other and can make the accuracy optimistic: {listing(cut)}."
            )

    if untested := [
        name for at, name in enumerate(samples.legend.titles) if not (tested.classes == at).any()
    ]:
        remarks.warn(f"Not tested: {listing(untested)}. A class is not tested when {why_untested}.")
    summary = Validation(design, description, len(tested), len(np.unique(tested.patches)), folds)
    return ValidationPlan(
        training, tested, [item for item in all_folds if len(item.testing)], summary
    )


def _folds_of(samples: ClassSamples) -> tuple[np.ndarray, np.ndarray, list[str], bool]:
    """Each pixel's fold and patch, the classes that were cut, and whether any was too small.

    Touching polygons of a wall-to-wall register merge into one patch. Holding it out whole would
    test a model that has hardly seen the class, which says nothing about the map. So a large one
    is cut into a strip for each fold, and a small one counts as its class's only patch.
    """
    pixels, cut, has_uncut = samples.pixels, list[str](), False
    fold = patch_folds(pixels.classes, pixels.patches, pixels.keys, FOLDS)
    patches = pixels.patches.astype("int64")
    for rows in dominant_patches(pixels.classes, pixels.patches):
        position = pixels.classes[rows[0]]
        if len(rows) >= FEWEST_TO_CUT:
            fold[rows] = strips(
                cells_in_first(samples.inputs.scenes, pixels.pixel_ids[rows]), FOLDS
            )
            patches[rows] = patches.max() + 1 + fold[rows]
            cut.append(samples.legend.titles[position])
        elif len(rows) >= NEARLY_ALL * (in_class := pixels.classes == position).sum():
            fold[in_class], has_uncut = ALWAYS_TRAINS, True
    return fold, patches, cut, has_uncut
