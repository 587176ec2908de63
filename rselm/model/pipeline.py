"""What comes before and after a predictor. Mapping and validation both go through this."""

from dataclasses import dataclass, replace

import numpy as np

from rselm.features.box_filter import trim
from rselm.features.features import Features
from rselm.learners.learner import Predictor
from rselm.model.steps import BoxMean, EdgeSmoothing, Step


@dataclass(frozen=True)
class Pipeline:
    features: Features
    steps: tuple[Step, ...] = ()

    @property
    def scoring_halo(self) -> int:
        """How many pixels of features the predictor and the steps need on each side."""
        return self.features.predictor_halo + sum(step.halo for step in self.steps)

    @property
    def halo(self) -> int:
        """How many pixels must be read on each side of a window."""
        return self.features.halo + self.scoring_halo

    @property
    def smooth(self) -> int | None:
        """The value of --smooth that gives these steps. None is the smoothing within edges."""
        if any(isinstance(step, EdgeSmoothing) for step in self.steps):
            return None
        return next((step.size for step in self.steps if isinstance(step, BoxMean)), 1)

    def smoothed(self, size: int) -> "Pipeline":
        """This pipeline with another value of --smooth."""
        others = (step for step in self.steps if not isinstance(step, BoxMean | EdgeSmoothing))
        return replace(self, steps=(*others, *[BoxMean(size)] * (size > 1)))

    def scores(self, predictor: Predictor, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """The scores after every step. Only the arguments include ``scoring_halo``."""
        scores = predictor.scores_inside(features, valid, self.features.predictor_halo)
        return self.after_steps(scores, features, valid)

    def after_steps(
        self, scores: np.ndarray, features: np.ndarray, valid: np.ndarray
    ) -> np.ndarray:
        """As `scores`, from the predictor's own, whose memory it may take."""
        halo = self.features.predictor_halo
        bands, valid = trim(features[self.features.band_columns], halo), trim(valid, halo)
        for step in self.steps:
            scores = step.apply(scores, bands, valid)
            bands, valid = trim(bands, step.halo), trim(valid, step.halo)
        return scores
