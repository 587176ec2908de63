"""Which parcels the labelled pixels lie in, and the folds that hold out whole parcels."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rselm.accuracy.linking import lowest_linked
from rselm.accuracy.sampling import ALWAYS_TRAINS, patch_folds, random_keys
from rselm.gis.grid import Window
from rselm.running.run import Run
from rselm.scenes.scene import Scene
from rselm.training.classes.pixels import Pixels
from rselm.training.evaluation import FOLDS
from rselm.training.held_out import ScenePixels, by_window

if TYPE_CHECKING:
    from rselm.labels.parcels import Parcels


class Members(NamedTuple):
    """Pairs of a pixel's row and a parcel that holds it. A pixel's smallest parcel is last."""

    rows: np.ndarray
    parcels: np.ndarray

    def holders(self, count: int) -> np.ndarray:
        """The parcel whose class each of the ``count`` pixels gets in the map, or -1."""
        holders = np.full(count, -1)
        holders[self.rows] = self.parcels
        return holders

    def commonest(self, values: np.ndarray, count: int, otherwise: int) -> np.ndarray:
        """For each of ``count`` parcels, the value that more than half of its pixels have."""
        pairs, pixels = np.unique(
            self.parcels << 16 | values[self.rows].astype("int64") + 1, return_counts=True
        )
        pairs = pairs[2 * pixels > np.bincount(self.parcels)[pairs >> 16]]
        commonest = np.full(count, otherwise)
        commonest[pairs >> 16] = (pairs & 0xFFFF) - 1
        return commonest


def members_of(run: Run, scene: Scene, parcels: "Parcels", pixel_ids: np.ndarray) -> Members:
    def find(rows: np.ndarray) -> np.ndarray:
        rows = rows[np.argsort(pixel_ids[rows], kind="stable")]
        down, across = np.divmod(pixel_ids[rows], scene.grid.width)
        box = Window.around_pixels(down, across)
        places = (down - box.top) * box.shape[1] + across - box.left
        held, owners = parcels.pixels.runs(box).whole.among(places).pixels()
        return np.array([rows[held], owners])

    groups = by_window(ScenePixels(pixel_ids, pixel_ids), [scene])
    pairs = np.hstack([np.zeros((2, 0), "int64"), *run.map(find, groups)])
    return Members(*pairs[:, np.lexsort((pairs[1], -parcels.pixels.sizes[pairs[1]]))])


class ParcelFolds(NamedTuple):
    of_pixels: np.ndarray
    of_parcels: np.ndarray  # ALWAYS_TRAINS for a parcel that cannot be tested.
    units: np.ndarray  # For each pixel, a number that those which are held out with it share.
    is_testable: np.ndarray  # For each pixel.


@dataclass(frozen=True)
class LabelledParcels:
    parcels: "Parcels"
    training: Members
    validation: Members | None

    def folds(
        self, pixels: Pixels, groups: np.ndarray, is_drawn: np.ndarray, seed: int
    ) -> ParcelFolds:
        """Hold out whole parcels. Parcels that share a drawn label are held out together.

        Pixels in no parcel are held out by their ``groups``.
        """
        count, holders = len(self.parcels), self.training.holders(len(pixels))
        units = np.where(holders >= 0, holders, count + np.unique(groups, return_inverse=True)[1])
        labels = np.where(pixels.shape_numbers >= 0, pixels.shape_numbers, pixels.patches)[is_drawn]
        _, first, label = np.unique(labels, return_index=True, return_inverse=True)
        drawn = units[is_drawn]
        units = lowest_linked(np.array([drawn, drawn[first][label]]), units.max() + 1)[units]
        fold = patch_folds(pixels.classes, units, random_keys(units, seed), FOLDS)
        # A parcel without a labelled pixel trains no model, so any fold can test it.
        of_parcels = self.training.commonest(fold, count, ALWAYS_TRAINS)
        is_free = np.bincount(self.training.parcels, minlength=count) == 0
        of_parcels[is_free] = np.flatnonzero(is_free) % max(fold.max() + 1, 1)
        # A pixel is tested by the class of its parcel, so that parcel must be held out with it.
        is_testable = (holders < 0) | (of_parcels[holders] == fold)
        return ParcelFolds(fold, of_parcels, units, is_testable)

    def may_train(self, folds: ParcelFolds, number: int) -> np.ndarray:
        """The pixels that can train a fold's model. Where parcels overlap, fewer can."""
        may_train = folds.of_pixels != number
        may_train[self.training.rows[folds.of_parcels[self.training.parcels] == number]] = False
        return may_train
