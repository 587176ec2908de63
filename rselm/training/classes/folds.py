"""Choose the training and test pixels: by patch, by pixel, or from separate validation labels."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rselm.accuracy.sampling import ALWAYS_TRAINS, patch_folds, random_keys
from rselm.base.messages import Remarks, counted, listing
from rselm.options.training import ClassifierOptions
from rselm.results import Validation
from rselm.training.classes.pixels import Pixels
from rselm.training.classes.samples import ClassSamples
from rselm.training.classes.selection import Selection, is_from_map, select
from rselm.training.evaluation import FOLDS, Fold
from rselm.training.held_out import affordable
from rselm.training.pooling import cells_in_first

# If an existing map covers this share of the scene, it is held out in about this many blocks.
COVER_OF_MAP, BLOCKS = 1 / 3, 40


@dataclass(frozen=True)
class ValidationPlan:
    # The labelled pixels that train the final model, and then each fold's own model.
    selections: list[Selection]
    tested: Pixels
    testing: list[np.ndarray]  # The rows of ``tested`` that each fold tests.
    summary: Validation
    # With --parcels: the fold that can test each parcel, and the parcel of each tested pixel, or
    # -1.
    parcel_folds: np.ndarray | None = None
    holders: np.ndarray | None = None

    @property
    def training(self) -> np.ndarray:
        """The rows that train the final model."""
        return self.selections[0].rows

    @property
    def is_cross_validation(self) -> bool:
        """If it is not, the only fold tests the final model."""
        return self.summary.folds is not None

    @property
    def folds(self) -> list[Fold]:
        selections = self.selections[1:] or self.selections
        return [Fold(item.rows, rows) for item, rows in zip(selections, self.testing, strict=False)]


def plan_validation(
    samples: ClassSamples, options: ClassifierOptions, remarks: Remarks
) -> ValidationPlan:
    pixels, design, fold = samples.pixels, options.split, None
    selections, labelled, by_parcel = [select(samples, options)], samples.parcels, None
    if samples.validation is not None and samples.inputs.validation:
        candidates, why_untested = samples.validation, "the validation file has no pixel of it"
        design, rows = "file", np.arange(len(candidates))
        description = f"Tested on the independent labels of {samples.inputs.validation.name}"
    elif design == "pixels":
        candidates, why_untested = pixels, "it has one pixel"
        rows = np.delete(np.arange(len(pixels)), selections[0].rows)
        description = "Tested on the labelled pixels that did not train (optimistic)"
        remarks.warn(
            "--split pixels is optimistic: test pixels lie next to training pixels of the same "
            "patch."
        )
    else:
        design, groups, keys = _groups_of(samples, options.seed)
        candidates, unit = pixels, "patch" if design == "patches" else "block"
        if labelled:
            by_parcel = labelled.folds(pixels, groups, ~is_from_map(pixels), options.seed)
            design, fold, unit = "parcels", by_parcel.of_pixels, "parcel"
            # The pixels of one class in one unit are the patch that the intervals resample.
            candidates = replace(pixels, patches=by_parcel.units << 8 | pixels.classes)
        else:
            fold = patch_folds(pixels.classes, groups, keys, FOLDS)
        is_testable = by_parcel.is_testable if by_parcel else True
        rows = np.flatnonzero((fold != ALWAYS_TRAINS) & is_testable)
        why_untested = f"it has only one {unit}, which is needed for training"
    scenes, columns = samples.inputs.scenes, (candidates.pixel_ids[rows], candidates.classes[rows])
    is_kept = affordable(scenes, samples.pipeline, *columns)
    if not is_kept.all():
        remarks.note(
            f"To save time, {is_kept.sum():,} of {counted(len(rows), 'pixel')} were tested, in "
            "random squares."
        )
    rows = rows[is_kept]
    tested, testing, folds = candidates.take(rows), [np.arange(len(rows))] * bool(len(rows)), None
    if fold is not None:
        numbers = np.unique(fold[rows])
        for number in numbers:
            allowed = (
                labelled.may_train(by_parcel, number) if labelled and by_parcel else fold != number
            )
            selections.append(select(samples, options, allowed))
        testing, folds = [np.flatnonzero(fold[rows] == number) for number in numbers], len(numbers)
        units = "square blocks of the labels' map" if design == "blocks" else f"whole {design}"
        description = f"Cross-validated in {counted(folds, 'fold')} that hold out {units}"
        description = description if folds else "Not tested"
        _note_dominant(samples, fold, unit, remarks)

    if untested := [
        name for at, name in enumerate(samples.labelled_titles) if not (tested.classes == at).any()
    ]:
        remarks.warn(f"Not tested: {listing(untested)}. A class is not tested when {why_untested}.")
    summary = Validation(design, description, len(tested), len(np.unique(tested.patches)), folds)
    plan = ValidationPlan(selections, tested, testing, summary)
    if not labelled:
        return plan
    if by_parcel:
        members, own = labelled.training, by_parcel.of_parcels
        parcel_folds = np.where(np.isin(own, numbers), np.searchsorted(numbers, own), -1)
    else:
        assert labelled.validation
        members, parcel_folds = labelled.validation, np.zeros(len(labelled.parcels), int)
        parcel_folds[labelled.training.parcels] = -1
    summary = replace(summary, description=f"{description}, with one class for each parcel")
    holders = members.holders(len(candidates))[rows]
    return replace(plan, summary=summary, parcel_folds=parcel_folds, holders=holders)


def _groups_of(samples: ClassSamples, seed: int) -> tuple[str, np.ndarray, np.ndarray]:
    """The design, the group in which each pixel is held out, and keys that shuffle the groups.

    The patches of an existing map are no units to hold out, since one can span the scene. Blocks
    are fair there, and only there, because the new map is made on the ground that the labels cover.
    """
    pixels, scenes = samples.pixels, samples.inputs.scenes
    mapped = samples.represented[is_from_map(pixels)].sum()
    if mapped < COVER_OF_MAP * sum(scene.extent.size for scene in scenes):
        return "patches", pixels.patches, pixels.keys
    # A pooled scene can lie outside the first one's CRS.
    cells = np.nan_to_num(cells_in_first(scenes, pixels.pixel_ids), posinf=0, neginf=0)
    column, row = (cells // math.sqrt(mapped / BLOCKS)).astype("int64").T
    blocks = ((row << 24) + column << 8) + pixels.classes
    return "blocks", blocks, random_keys(blocks >> 8, seed)


def _note_dominant(samples: ClassSamples, fold: np.ndarray, unit: str, remarks: Remarks) -> None:
    classes, titles = samples.pixels.classes, samples.legend.titles
    partly = np.intersect1d(classes[fold == ALWAYS_TRAINS], classes[fold != ALWAYS_TRAINS])
    if len(partly):
        remarks.note(
            f"A {unit} that holds most of its class is needed for training, so only the rest of "
            f"these classes is tested: {listing(titles[at] for at in partly)}."
        )
