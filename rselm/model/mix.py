"""The predictor of --best: several networks, whose scores are mixed and smoothed within edges."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rselm.features.box_filter import trim
from rselm.features.convolutional import STRIDES
from rselm.features.filters import edge_aware_mean
from rselm.learners.interface import Predictor
from rselm.learners.mixing import Mixing


@dataclass(frozen=True)
class OnColumns(Predictor):
    """A predictor that sees only some of the features."""

    predictor: Predictor
    columns: slice

    def scores(self, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        return self.predictor.scores(features[self.columns], valid)


@dataclass(frozen=True)
class Mix(Predictor):
    networks: tuple[OnColumns, ...]  # The first sees each pixel's own bands.
    mixing: Mixing
    guide: slice  # The columns that show the edges.

    def scores(self, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """The scores without smoothing."""
        return self.mixing.with_own_scores(*self._mixed_and_own(features, valid)) * valid

    def scores_inside(self, features: np.ndarray, valid: np.ndarray, halo: int) -> np.ndarray:
        mixed, own = self._mixed_and_own(features, valid)
        stages = smoothed(mixed, features[self.guide], valid, halo)
        for _ in range(self.mixing.passes + 1):
            mixed = next(stages)
        scores, valid = self.mixing.with_own_scores(mixed, trim(own, halo)), trim(valid, halo)
        return scores if valid.all() else scores * valid

    def _mixed_and_own(
        self, features: np.ndarray, valid: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        own = clipped_scores(self.networks[0], features, valid)
        first, *shares = self.mixing.shares.astype("float32")
        mixed = first * own
        for share, network in zip(shares, self.networks[1:], strict=True):
            scores = clipped_scores(network, features, valid)
            mixed += np.multiply(scores, share, out=scores)
        return mixed, own


def clipped_scores(network: Predictor, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Scores within the targets' range, so that one odd pixel cannot outvote its neighbours."""
    scores = network.scores(features, valid)
    return np.clip(scores, -1, 1, out=scores)


def smoothed(
    scores: np.ndarray, guide: np.ndarray, valid: np.ndarray, halo: int
) -> Iterator[np.ndarray]:
    """The scores before smoothing, and then after each pass. All are without ``halo``."""
    yield trim(scores, halo)
    for stride in STRIDES:
        scores, halo = edge_aware_mean(scores, guide, valid, stride), halo - stride
        guide, valid = trim(guide, stride), trim(valid, stride)
        yield trim(scores, halo)
