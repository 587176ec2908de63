"""Pool the scores of each parcel's pixels into one set of scores. See docs/rules.md."""

from typing import TYPE_CHECKING

import numpy as np

from rselm.base import limits
from rselm.features.edges import votes
from rselm.model.pipeline import Pipeline
from rselm.model.target import Target
from rselm.model.values import Values

if TYPE_CHECKING:
    from rselm.labels.parcels import ParcelRuns

# A parcel's border is left out if the rest has this many clear pixels, and this share of all.
# A value varies within its parcel, so its mean must rest on more of it than a class must.
LEAST_CORE, CORE_SHARE_OF_CLASSES, CORE_SHARE_OF_VALUES = 4, 0.1, 0.5

# For a parcel's whole and its core: some parcels, and their sums as (outputs + 1) x parcels.
Sums = list[tuple[np.ndarray, np.ndarray]]


def sum_evidence(
    pipeline: Pipeline, scores: np.ndarray, valid: np.ndarray, runs: "ParcelRuns"
) -> Sums:
    """Add up the unsmoothed scores of a window, and its clear pixels. It may take their memory.

    A parcel takes the place of the smoothing, and pools votes if that does. So its scores are of
    the kind that the model's priors, threshold and probabilities were fitted to.
    """
    evidence = votes(scores) if pipeline.smooth is None else scores
    return [part.sums(evidence.reshape(len(scores), -1), valid.ravel()) for part in runs]


class ParcelEvidence:
    """The sums of one method over all windows."""

    def __init__(self, pipeline: Pipeline, parcels: int, target: Target) -> None:
        outputs, remedy = target.outputs, "Split the file of parcels."
        self._share = CORE_SHARE_OF_VALUES if isinstance(target, Values) else CORE_SHARE_OF_CLASSES
        limits.require_at_most(parcels * outputs, limits.PARCEL_VALUES, "Parcels x classes", remedy)
        self._are_votes, self._sums = pipeline.smooth is None, np.zeros((2, outputs + 1, parcels))

    def add(self, sums: Sums) -> None:
        for totals, (parcels, part) in zip(self._sums, sums, strict=True):
            totals[:, parcels] += part

    @property
    def pixels(self) -> np.ndarray:
        """Each parcel's clear pixels. One that holds no pixel's centre has the pixel under it."""
        whole, core = self._sums[:, -1]
        return np.where(whole > 0, whole, core).astype("int64")

    def scores(self) -> np.ndarray:
        """The parcels' scores as an image of one row. They are 0 without a clear pixel."""
        whole, core = self._sums
        has_core = (core[-1] >= np.maximum(LEAST_CORE, self._share * whole[-1])) | (whole[-1] == 0)
        sums = np.where(has_core, core, whole)
        means = sums[:-1, None] / np.maximum(sums[-1], 1)
        return (np.sqrt(means) if self._are_votes else means).astype("float32")
