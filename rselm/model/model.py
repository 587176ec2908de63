"""A trained model in memory. It holds all that it needs to map a scene."""

from dataclasses import dataclass

import numpy as np

from rselm.gis.grid import Grid
from rselm.learners.learner import Predictor
from rselm.map_files.training_points import TrainingPoints
from rselm.model.novelty import Novelty
from rselm.model.pipeline import Pipeline
from rselm.model.target import Target
from rselm.scenes.recipe import ModelInputs
from rselm.scenes.scene import VALID, Block


@dataclass(frozen=True)
class Reference:
    """A sample of the training scene, to which --adapt matches another scene."""

    height: int
    width: int
    transform: tuple[float, float, float, float, float, float]
    crs: str | None  # As WKT.
    pixel_ids: np.ndarray
    values: np.ndarray  # pixels x bands

    @property
    def grid(self) -> Grid:
        return Grid.from_plain(self.height, self.width, self.transform, self.crs)


@dataclass(frozen=True)
class Model:
    inputs: ModelInputs
    pipeline: Pipeline
    predictors: dict[str, Predictor]  # By method. The first makes the main map.
    target: Target
    novelty: Novelty
    reference: Reference | None = None
    training_points: TrainingPoints | None = None

    @property
    def main_method(self) -> str:
        return next(iter(self.predictors))

    @property
    def needs_scores(self) -> bool:
        """False if a pixel's class is just the predictor's highest output."""
        return bool(self.pipeline.steps or self.pipeline.scoring_halo or self.target.needs_scores)

    def predict(self, block: Block) -> np.ndarray:
        """The main method's scores. The block must include ``pipeline.halo``, which is cut off."""
        features = self.pipeline.features.compute(block.values, block.status == VALID)
        return self.scores(self.main_method, *features)

    def scores(self, method: str, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """As `predict`, from features that several methods can share."""
        scores = self.pipeline.scores(self.predictors[method], features, valid)
        return self.target.adjusted(method, scores)
