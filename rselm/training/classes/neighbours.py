"""Let the neighbours of labelled points train with them.

A few points do not show how a class varies from one pixel to the next, as polygons do. A neighbour
that looks like its point is most likely of the same class, and shows just that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rselm.features.edges import fit_guide
from rselm.gis.grid import Window
from rselm.running.run import Run
from rselm.scenes.scene import VALID
from rselm.training.classes.pixel_reader import PixelReader
from rselm.training.classes.pixels import Pixels
from rselm.training.held_out import by_window
from rselm.training.pooling import IDS_PER_SCENE
from rselm.training.rows import Rows

# More labelled pixels than this need no help.
MOST_LABELLED = 1000
# Neighbours help only if they are this many times as like their own point as like any other.
LEAST_RESEMBLANCE = 1.15
# The rows and columns from a point to its neighbours. They form a ring, so they differ enough.
RING = np.array([(-2, 0), (-1, -1), (-1, 1), (0, -2), (0, 2), (1, -1), (1, 1), (2, 0)])


@dataclass(frozen=True)
class Neighbours(Rows):
    """Unlabelled pixels near points. They train only with their point, and are never tested."""

    features: np.ndarray
    pixel_ids: np.ndarray
    points: np.ndarray  # The row of each one's labelled pixel.
    likeness: np.ndarray  # How much it counts, where its point counts 1.

    def joined(
        self, features: np.ndarray, rows: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features, labelled rows and weights of some sorted rows and their neighbours.

        Each point shares its weight with its neighbours.
        """
        near = self.take(np.isin(self.points, rows))
        owners = np.concatenate([np.arange(len(rows)), np.searchsorted(rows, near.points)])
        shares = np.concatenate([np.ones(len(rows)), near.likeness])
        weights = (weights / np.bincount(owners, shares))[owners] * shares
        return np.vstack([features[rows], near.features]), rows[owners], weights / weights.mean()


def read_neighbours(
    run: Run, readers: Sequence[PixelReader], pixels: Pixels, tested: Pixels | None
) -> Neighbours | None:
    """The neighbours, if the labels are few and mostly points. ``tested`` pixels are left out.

    Among polygons, a single pixel often marks something thin, with neighbours of other classes.
    """
    points = (np.unique(pixels.patches, return_counts=True)[1] == 1).sum()
    if len(pixels) > MOST_LABELLED or points <= len(pixels) / 2:
        return None
    labelled = np.append(pixels.pixel_ids, tested.pixel_ids if tested else pixels.pixel_ids[:0])

    def read(rows: np.ndarray) -> Neighbours:
        number = int(pixels.scenes[rows[0]])
        reader, owners = readers[number], np.repeat(rows, len(RING))
        width = reader.scene.grid.width
        cells = np.divmod(pixels.pixel_ids[owners] % IDS_PER_SCENE, width)
        down, across = cells + np.tile(RING.T, len(rows))
        box = Window.around_pixels(down, across)
        statuses, features_at = reader.read(box, down - box.top, across - box.left, run.rasters)
        ids = number * IDS_PER_SCENE + down * width + across
        kept = np.flatnonzero((statuses == VALID) & ~np.isin(ids, labelled))
        return Neighbours(features_at(kept), ids[kept], owners[kept], np.ones(len(kept)))

    near = Neighbours.join(list(run.map(read, by_window(pixels, [r.scene for r in readers]))))
    if not len(near):
        return None
    near = near.take(np.argsort(near.points, kind="stable"))
    columns = readers[0].pipeline.features.band_columns
    own, around = (
        it[:, columns].astype(float) for it in (pixels.features[near.points], near.features)
    )
    guide, others = fit_guide(own, around), np.random.default_rng(0).permutation(own)
    likeness = guide.likeness(own, around)
    if likeness.mean() < LEAST_RESEMBLANCE * guide.likeness(others, around).mean():
        return None
    return replace(near, likeness=likeness)
