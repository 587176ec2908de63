"""Score the held-out pixels with the pipeline that makes the map."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.gis.grid import Window
from rselm.learners.elm.network import row_blocks
from rselm.learners.learner import Predictor
from rselm.model.pipeline import Pipeline
from rselm.running.run import Run
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import VALID, Scene
from rselm.training.pooling import IDS_PER_SCENE
from rselm.training.rows import Rows

# Pixels that lie close together are scored in squares of this side, so that they share a halo.
SQUARE_SIDE = 32
# To test a smoothed map, about this many features are scored at most, with a few squares for each
# class at least.
SCORED_VALUES, LEAST_SQUARES = 60_000_000, 20


@dataclass(frozen=True)
class ScenePixels(Rows):
    pixel_ids: np.ndarray  # See ``IDS_PER_SCENE``.
    features: np.ndarray  # They are needed only if the pipeline has no ``scoring_halo``.

    @property
    def scenes(self) -> np.ndarray:
        """Which of the pooled scenes each pixel is from."""
        return self.pixel_ids // IDS_PER_SCENE


def affordable(
    scenes: Sequence[Scene], pipeline: Pipeline, pixel_ids: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    """Which pixels to test. If they and their halos are too many, a random share of squares is."""
    if not (halo := pipeline.scoring_halo) or not len(pixel_ids):
        return np.ones(len(pixel_ids), bool)
    numbers, ids = np.divmod(pixel_ids, IDS_PER_SCENE)
    down, across = np.divmod(ids, np.array([scene.grid.width for scene in scenes])[numbers])
    squares = numbers * IDS_PER_SCENE + (down // SQUARE_SIDE << 24) + across // SQUARE_SIDE
    sizes = np.unique(squares, return_counts=True)[1]
    cost = np.minimum(sizes * (2 * halo + 1) ** 2, (SQUARE_SIDE + 2 * halo) ** 2).sum()
    keys = random_keys(squares, 0)
    limits = np.full(
        classes.max() + 1, SCORED_VALUES / (cost * len(pipeline.features.column_bands))
    )
    for at in np.unique(classes) if limits[0] < 1 else ():
        limits[at] = max(limits[at], np.unique(keys[classes == at])[:LEAST_SQUARES][-1])
    return keys <= limits[classes]


def held_out_scores(
    run: Run,
    scenes: Sequence[Scene],
    tested: ScenePixels,
    folds: Sequence[np.ndarray],
    pipeline: Pipeline,
    predictors: Mapping[str, Sequence[Predictor]],
    outputs: int,
) -> dict[str, np.ndarray]:
    """Each method's scores, as tested pixels x outputs.

    ``folds`` has the rows that each fold tests, and each method has a predictor for each fold.
    """
    halo, fold_of = pipeline.scoring_halo, np.empty(len(tested.pixel_ids), "int64")
    scores = {name: np.zeros((len(fold_of), outputs), "float32") for name in predictors}
    for number, rows in enumerate(folds):
        fold_of[rows] = number

    def score(
        fold: int, rows: np.ndarray, features: np.ndarray, valid: np.ndarray, index: Any
    ) -> None:
        for name, by_fold in predictors.items():
            scores[name][rows] = pipeline.scores(by_fold[fold], features, valid)[index].T

    def from_samples(rows: np.ndarray) -> None:
        image = tested.features[rows].T[:, None]
        score(fold_of[rows[0]], rows, image, np.ones((1, len(rows)), bool), np.s_[:, 0])

    def from_scene(rows: np.ndarray) -> None:
        scene = scenes[tested.pixel_ids[rows[0]] // IDS_PER_SCENE]
        down, across = np.divmod(tested.pixel_ids[rows] % IDS_PER_SCENE, scene.grid.width)
        window = Window.around_pixels(down, across)
        values, status, _ = SceneReader(scene, run.rasters).read(window.grown(pipeline.halo))
        features, valid = pipeline.features.compute(values, status == VALID)
        for fold in np.unique(fold_of[rows]):
            in_fold = fold_of[rows] == fold
            at = down[in_fold] - window.top, across[in_fold] - window.left
            score(fold, rows[in_fold], *_cut_out(features, valid, *at, halo))

    if halo:  # The steps need the neighbours of each pixel, so its window is read again.
        list(run.map(from_scene, run.part(1, 1).track([*by_window(tested, scenes)], "Validating")))
    else:
        width = min(max(tested.features.shape[1], outputs), 1024)
        blocks = (rows[part] for rows in folds for part in row_blocks(len(rows), width))
        list(run.map(from_samples, blocks))
    return scores


def by_window(tested: ScenePixels, scenes: Sequence[Scene]) -> Iterator[np.ndarray]:
    """The rows of ``tested`` that lie in each window of each scene."""
    for number, scene in enumerate(scenes):
        rows, (height, width) = np.flatnonzero(tested.scenes == number), scene.window_shape
        down, across = np.divmod(tested.pixel_ids[rows] % IDS_PER_SCENE, scene.grid.width)
        windows = down // height * scene.grid.width + across // width
        order = np.argsort(windows, kind="stable")
        if len(rows):
            yield from np.split(rows[order], np.flatnonzero(np.diff(windows[order])) + 1)


def _cut_out(
    features: np.ndarray, valid: np.ndarray, down: np.ndarray, across: np.ndarray, halo: int
) -> tuple[np.ndarray, np.ndarray, Any]:
    """A small image that holds some pixels with their halos, and their index in its scores.

    It is the box around the pixels or, if that is smaller, squares around them that are laid side
    by side. Both give the same scores, because no step looks beyond its halo.
    """
    box = Window.around_pixels(down, across)
    choices = [_squares(down, across, side) for side in (1, SQUARE_SIDE // 4, SQUARE_SIDE)]
    side, top, left, square = min(choices, key=lambda it: len(it[1]) * (it[0] + 2 * halo) ** 2)
    span = side + 2 * halo
    if box.grown(halo).size <= len(top) * span**2:
        cut = np.s_[..., box.top : box.bottom + 2 * halo, box.left : box.right + 2 * halo]
        return features[cut], valid[cut], np.s_[:, down - box.top, across - box.left]
    # A square can reach past the image, but only farther than the halo of any tested pixel.
    rows = np.minimum(np.repeat(top, span) + np.arange(span)[:, None], valid.shape[0] - 1)
    columns = np.minimum((left[:, None] + np.arange(span)).ravel(), valid.shape[1] - 1)
    index = np.s_[:, down % side, square * span + across % side]
    return features[:, rows, columns], valid[rows, columns], index


def _squares(
    down: np.ndarray, across: np.ndarray, side: int
) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """The side, the top and the left of each square that holds a pixel, and each pixel's square."""
    names, square = np.unique((down // side << 32) + across // side, return_inverse=True)
    return side, (names >> 32) * side, (names & 0xFFFFFFFF) * side, square
