"""From the bands of a window to its scores and classes. Mapping and validation both use this."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rselm.core.options.training import TrainingOptions
from rselm.features.box_filter import trim
from rselm.features.interface import Features
from rselm.learners.interface import Predictor, highest
from rselm.mapping.steps import STEPS
from rselm.mapping.steps.interface import Step
from rselm.mapping.steps.offsets import Offsets


@dataclass(frozen=True)
class Pipeline:
    features: Features
    steps: tuple[Step, ...]

    @classmethod
    def of(cls, features: Features, settings: Mapping[str, Any]) -> "Pipeline":
        """``settings`` holds the value of each step's option."""
        steps = (
            make(settings[name])
            for name, make in STEPS.items()
            if name in settings and settings[name] != getattr(TrainingOptions, name)
        )
        return cls(features, tuple(steps))

    @property
    def step_halo(self) -> int:
        """How many pixels of features the predictor and the steps need on each side."""
        return self.features.predictor_halo + sum(step.halo for step in self.steps)

    @property
    def halo(self) -> int:
        """How many pixels must be read on each side of a window."""
        return self.features.halo + self.step_halo

    @property
    def needs_scores(self) -> bool:
        """Whether a pixel's class takes more than the predictor's highest output."""
        return bool(self.steps or self.step_halo)

    def with_offsets(self, offsets: np.ndarray | None) -> "Pipeline":
        """This pipeline, with a number added to the scores of each class at its end."""
        return self if offsets is None else replace(self, steps=(*self.steps, Offsets(offsets)))

    def scores(self, predictor: Predictor, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """The scores after every step. The arguments include ``step_halo``, and the result not."""
        halo = self.features.predictor_halo
        scores = predictor.scores_inside(features, valid, halo)
        bands, valid = trim(features[self.features.band_columns], halo), trim(valid, halo)
        for step in self.steps:
            scores = step.apply(scores, bands, valid)
            bands, valid = trim(bands, step.halo), trim(valid, step.halo)
        return scores

    def classes(self, predictor: Predictor, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """The class with the highest of ``scores``."""
        if not self.needs_scores:  # The predictor then stores no scores, which is faster.
            return predictor.winners(features, valid)
        return highest(self.scores(predictor, features, valid), trim(valid, self.step_halo))


def step_settings(options: TrainingOptions) -> dict[str, Any]:
    return {name: getattr(options, name) for name in STEPS}
