"""Score the held-out pixels with the pipeline that makes the map."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rselm.gis.grid import Window
from rselm.learners.elm.network import row_blocks
from rselm.learners.learner import Predictor
from rselm.model.pipeline import Pipeline
from rselm.running.run import Run
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import VALID, Scene
from rselm.training.pooling import IDS_PER_SCENE
from rselm.training.rows import Rows


@dataclass(frozen=True)
class ScenePixels(Rows):
    pixel_ids: np.ndarray  # See ``IDS_PER_SCENE``.
    features: np.ndarray  # They are needed only if the pipeline has no ``scoring_halo``.

    @property
    def scenes(self) -> np.ndarray:
        """Which of the pooled scenes each pixel is from."""
        return self.pixel_ids // IDS_PER_SCENE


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
        list(run.map(from_scene, _by_window(tested, scenes)))
    else:
        width = min(max(tested.features.shape[1], outputs), 1024)
        blocks = (rows[part] for rows in folds for part in row_blocks(len(rows), width))
        list(run.map(from_samples, blocks))
    return scores


def _by_window(tested: ScenePixels, scenes: Sequence[Scene]) -> Iterator[np.ndarray]:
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

    For dense pixels it is the box around them. For scattered pixels it is their squares, laid side
    by side, which gives the same scores because no step looks beyond its halo.
    """
    box, side = Window.around_pixels(down, across), 2 * halo + 1
    if box.grown(halo).size <= len(down) * side**2:
        cut = np.s_[..., box.top : box.bottom + 2 * halo, box.left : box.right + 2 * halo]
        return features[cut], valid[cut], np.s_[:, down - box.top, across - box.left]
    rows = np.repeat(down, side) + np.arange(side)[:, None]
    columns = (across[:, None] + np.arange(side)).ravel()
    return features[:, rows, columns], valid[rows, columns], np.s_[:, 0, ::side]
