"""Read the labelled pixels of a scene, from only the windows that hold labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rselm.accuracy.sampling import random_keys, rank_within
from rselm.base import limits
from rselm.base.messages import counted
from rselm.labels.labels import Dropped, Labels
from rselm.labels.patches import LabelledPixels
from rselm.mapping.streaming import stream_labels
from rselm.options.training import ClassifierOptions
from rselm.running.run import Run
from rselm.scenes.scene import CLOUD, NODATA, OTHER_FILL, OUTSIDE, STATUSES, VALID, ZERO_FILL
from rselm.training.classes.pixel_reader import PixelReader
from rselm.training.held_out import ScenePixels

# These bound the memory and the time of validation. A larger class is represented by a sample.
KEPT_PER_CLASS = 200_000
KEPT_VALUES = 16_000_000

_EXCLUDED = len(STATUSES)  # One more status, for validation pixels that also train.
_REASONS = {
    CLOUD: Dropped.ON_CLOUD,
    ZERO_FILL: Dropped.ON_ZERO_FILL,
    OTHER_FILL: Dropped.ON_NODATA,
    NODATA: Dropped.ON_NODATA,
    OUTSIDE: Dropped.OUTSIDE_MASK,
    _EXCLUDED: Dropped.ALSO_TRAINING,
}


@dataclass(frozen=True)
class Pixels(ScenePixels):
    """Labelled pixels, in the order of their ids."""

    classes: np.ndarray
    patches: np.ndarray
    islands: np.ndarray  # Labelled pixels that touch, whatever their classes, are one island.
    keys: np.ndarray  # See ``random_keys``.
    shape_numbers: np.ndarray  # The polygon, line or point that labelled the pixel.

    def reclassed(self, positions: Sequence[int]) -> "Pixels":
        """The same pixels under another legend, which has each class at these positions."""
        return replace(self, classes=np.array(positions, "uint8")[self.classes])


class ReadLabels(NamedTuple):
    labels: Labels
    pixels: Pixels
    counts: np.ndarray  # The usable pixels of each class, including those not kept.


def read_labels(
    run: Run,
    reader: PixelReader,
    labels: Labels,
    options: ClassifierOptions,
    exclude: np.ndarray | None = None,
) -> ReadLabels:
    """``exclude`` holds the ids of pixels that train, which validation labels must not use."""
    scene, pipeline, (finder, windows) = reader.scene, reader.pipeline, reader.finder(labels)
    classes = len(labels.legend)
    columns = len(pipeline.features.column_bands)
    most = max(min(KEPT_PER_CLASS, KEPT_VALUES // (columns * classes)), options.per_class + 1)
    # Each class keeps the pixels with the lowest random keys. Once it is full, higher keys need not
    # be looked at. A thread may see an older limit, which costs work but changes no result.
    highest_key = np.ones(classes)

    def read(block: LabelledPixels) -> tuple[Pixels, np.ndarray, np.ndarray]:
        pixel_ids = block.pixel_ids(scene.grid.width)
        statuses, features_at = reader.read(block.window, block.rows, block.columns, run.rasters)
        if exclude is not None:
            statuses[(statuses == VALID) & np.isin(pixel_ids, exclude)] = _EXCLUDED
        keys = random_keys(pixel_ids, options.seed)
        kept = np.flatnonzero((statuses == VALID) & (keys <= highest_key[block.classes]))
        kept = kept[rank_within(block.classes[kept], keys[kept]) < most]
        _check_size(len(kept) * columns, options)
        # A patch can span windows, so its piece in this window stands in until all are read.
        labelled = block.classes, block.pieces, block.pieces, keys, block.shape_numbers
        part = Pixels(pixel_ids[kept], features_at(kept), *(column[kept] for column in labelled))
        return part, block.classes, statuses

    nothing, counts = np.zeros(0, "int64"), np.zeros(classes, "int64")
    parts = [
        Pixels(nothing, np.zeros((0, columns), "float32"), nothing.astype("uint8"), *[nothing] * 4)
    ]
    for part, labelled, statuses in stream_labels(run, finder, windows, read, "Reading labels"):
        counts += np.bincount(labelled[statuses == VALID], minlength=classes)
        for status in np.unique(statuses[statuses != VALID]):
            labels.drop(_REASONS[status], labelled[statuses == status])
        parts.append(part)
        needed = int(np.minimum(counts, most).sum())
        _check_size(needed * columns, options)
        if sum(map(len, parts)) > 1.5 * needed:
            parts = [_thinned(parts, most, highest_key)]
    labels.finish(run.remarks)
    for name, count in zip(labels.legend.titles, counts, strict=True):
        if count > most:
            run.remarks.note(
                f"{name} has {counted(count, 'pixel')} in {labels.name}; a random {most:,} were "
                "used."
            )

    pixels = _thinned(parts, most, highest_key)

    def named(groups: np.ndarray) -> np.ndarray:
        """A group takes the id of its first pixel, which does not depend on the windows' size."""
        _, first, group = np.unique(groups[pixels.patches], return_index=True, return_inverse=True)
        return pixels.pixel_ids[first][group]

    patches, islands = named(finder.patches()), named(finder.islands())
    return ReadLabels(labels, replace(pixels, patches=patches, islands=islands), counts)


def _thinned(parts: list[Pixels], most: int, highest_key: np.ndarray) -> Pixels:
    """Keep at most ``most`` pixels of each class, and lower ``highest_key`` for the full ones."""
    pixels = Pixels.join(parts)
    ranks = rank_within(pixels.classes, pixels.keys)
    highest_key[pixels.classes[ranks == most - 1]] = pixels.keys[ranks == most - 1]
    kept = np.flatnonzero(ranks < most)
    return pixels.take(kept[np.argsort(pixels.pixel_ids[kept])])


def _check_size(values: int, options: ClassifierOptions) -> None:
    remedy = f"Lower --per-class from {options.per_class:,}, or use fewer --bands."
    limits.require_at_most(values, limits.TRAINING_VALUES, "Training pixels x features", remedy)
