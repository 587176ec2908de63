"""Read the labelled pixels of a scene, from only the windows that hold labels."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from rselm.accuracy.sampling import random_keys, rank_within
from rselm.core import limits
from rselm.core.messages import counted
from rselm.core.options.training import TrainingOptions
from rselm.features.interface import Features
from rselm.gis.grid import Window
from rselm.labels.interface import Dropped, Labels
from rselm.labels.patches import LabelledPixels, PatchFinder
from rselm.mapping.pipeline import Pipeline
from rselm.mapping.streaming import stream_labels
from rselm.running.run import Run
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import CLOUD, NODATA, OUTSIDE, STATUSES, VALID, ZERO_FILL, Scene

# These bound the memory and the time of validation. A larger class is represented by a sample.
KEPT_PER_CLASS = 200_000
KEPT_VALUES = 16_000_000
KEPT_WITH_BEST = 100_000  # Of all classes together.
# The side of the squares from which unlabelled pixels are drawn.
UNLABELLED_SQUARE = 64

_EXCLUDED = len(STATUSES)  # One more status, for validation pixels that also train.
_REASONS = {
    CLOUD: Dropped.ON_CLOUD,
    ZERO_FILL: Dropped.ON_ZERO_FILL,
    NODATA: Dropped.ON_NODATA,
    OUTSIDE: Dropped.OUTSIDE_MASK,
    _EXCLUDED: Dropped.ALSO_TRAINING,
}


@dataclass(frozen=True)
class Samples:
    """Labelled pixels, in the order of their ids. Every array has one row for each."""

    features: np.ndarray
    classes: np.ndarray
    patches: np.ndarray
    pixel_ids: np.ndarray
    keys: np.ndarray  # See ``random_keys``.
    feature_numbers: np.ndarray  # The vector feature that labelled the pixel.
    scenes: np.ndarray  # Which of the pooled scenes it is from.

    def __len__(self) -> int:
        return len(self.classes)

    def take(self, rows: np.ndarray) -> "Samples":
        return Samples(*(getattr(self, field.name)[rows] for field in fields(self)))

    def reclassed(self, positions: Sequence[int]) -> "Samples":
        """The same pixels under another legend, which has each class at these positions."""
        return replace(self, classes=np.array(positions, "uint8")[self.classes])

    @classmethod
    def join(cls, parts: Sequence["Samples"]) -> "Samples":
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True)
class LabelSamples:
    labels: Labels
    pixels: Samples
    counts: np.ndarray  # The usable pixels of each class, including those not kept.


def read_samples(
    run: Run,
    scene: Scene,
    labels: Labels,
    pipeline: Pipeline,
    options: TrainingOptions,
    exclude: np.ndarray | None = None,
) -> LabelSamples:
    """``exclude`` holds the ids of pixels that train, which validation labels must not use."""
    reader, finder = SceneReader(scene, run.rasters), PatchFinder(labels)
    classes = len(labels.legend)
    columns, halo = len(pipeline.features.column_bands), pipeline.features.halo
    # To test one pixel, the steps need the scores of a whole square around it.
    cost = (2 * sum(step.halo for step in pipeline.steps) + 1) ** 2 * columns * classes
    most = KEPT_WITH_BEST // classes if options.best else KEPT_PER_CLASS
    most = max(min(most, KEPT_VALUES // cost), options.per_class + 1)
    # Each class keeps the pixels with the lowest random keys. Once it is full, higher keys need not
    # be looked at. A thread may see an older limit, which costs work but changes no result.
    highest_key = np.ones(classes)

    def read(block: LabelledPixels) -> tuple[Samples, np.ndarray, np.ndarray]:
        values, status, _ = reader.read(block.window.grown(halo))
        pixel_ids = block.pixel_ids(scene.grid.width)
        statuses = status[block.rows + halo, block.columns + halo]
        if exclude is not None:
            statuses[(statuses == VALID) & np.isin(pixel_ids, exclude)] = _EXCLUDED
        keys = random_keys(pixel_ids, options.seed)
        kept = np.flatnonzero((statuses == VALID) & (keys <= highest_key[block.classes]))
        kept = kept[rank_within(block.classes[kept], keys[kept]) < most]
        _check_size(len(kept) * columns, options)
        features, _ = pipeline.features.compute(values, status == VALID)
        found = Samples(
            np.moveaxis(features, 0, -1)[block.rows[kept], block.columns[kept]].astype("float32"),
            block.classes[kept],
            block.pieces[kept],
            pixel_ids[kept],
            keys[kept],
            block.feature_numbers[kept],
            np.zeros(len(kept), "int64"),
        )
        return found, block.classes, statuses

    nothing, counts = np.zeros(0, "int64"), np.zeros(classes, "int64")
    parts = [Samples(np.zeros((0, columns), "float32"), nothing.astype("uint8"), *[nothing] * 5)]
    # Windows outside an area mask are included, so that the labels there are counted as dropped.
    windows = scene.grid.window.split(scene.window_shape)
    for found, labelled, statuses in stream_labels(run, finder, windows, read, "Reading labels"):
        counts += np.bincount(labelled[statuses == VALID], minlength=classes)
        for status in np.unique(statuses[statuses != VALID]):
            labels.drop(_REASONS[status], labelled[statuses == status])
        parts.append(found)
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
    # A patch takes the id of its first pixel, which does not depend on the size of the windows.
    _, first, patch = np.unique(
        finder.patches()[pixels.patches], return_index=True, return_inverse=True
    )
    return LabelSamples(labels, replace(pixels, patches=pixels.pixel_ids[first][patch]), counts)


def draw_unlabelled(
    run: Run, scene: Scene, features: Features, count: int, seed: int
) -> np.ndarray:
    """The features of up to ``count`` valid pixels, from small squares all over the scene."""
    reader, rng = SceneReader(scene, run.rasters), np.random.default_rng(seed)
    squares = scene.extent.split((UNLABELLED_SQUARE, UNLABELLED_SQUARE))
    # This many squares give variety even if half of the scene is fill or cloud.
    chosen = np.sort(rng.permutation(len(squares))[: max(128, count // 1000)])

    def read(square: Window) -> np.ndarray:
        values, status, _ = reader.read(square.grown(features.halo))
        layers, valid = features.compute(values, status == VALID)
        first_id = square.top * scene.grid.width + square.left
        order = np.argsort(random_keys(first_id + np.arange(valid.sum()), seed))
        return layers[:, valid].T.astype("float32")[order[: 4 * count // len(chosen) + 64]]

    return rng.permutation(np.vstack(list(run.map(read, (squares[at] for at in chosen)))))[:count]


def _thinned(parts: list[Samples], most: int, highest_key: np.ndarray) -> Samples:
    """Keep at most ``most`` pixels of each class, and lower ``highest_key`` for the full ones."""
    pixels = Samples.join(parts)
    ranks = rank_within(pixels.classes, pixels.keys)
    highest_key[pixels.classes[ranks == most - 1]] = pixels.keys[ranks == most - 1]
    kept = np.flatnonzero(ranks < most)
    return pixels.take(kept[np.argsort(pixels.pixel_ids[kept])])


def _check_size(values: int, options: TrainingOptions) -> None:
    remedy = f"Lower --per-class from {options.per_class:,}, or use fewer --bands."
    limits.require_at_most(values, limits.TRAINING_VALUES, "Training pixels x features", remedy)
