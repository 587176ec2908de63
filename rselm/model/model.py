"""A trained model in memory."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from rselm.core.bands import Band
from rselm.features.interface import Features
from rselm.learners.interface import Predictor
from rselm.model.novelty import Novelty
from rselm.model.reference import Reference
from rselm.model.target import Classes
from rselm.scenes.recipe import Recipe

if TYPE_CHECKING:  # Python has defaults for type variables only from 3.13 on.
    from typing_extensions import TypeVar as TypeVarWithDefault

    Target = TypeVarWithDefault("Target", default=Classes)
else:
    Target = TypeVar("Target")


@dataclass(frozen=True)
class Inputs:
    """The bands that a model needs from a scene."""

    bands: list[Band]
    offered_bands: int  # How many bands the training scene had, whether used or not.
    ranges: list[tuple[float, float]]  # Each band's lowest and highest labelled value.
    recipe: Recipe | None = None  # It has one if its bands include dates, indices or layers.


@dataclass(frozen=True)
class Model(Generic[Target]):
    inputs: Inputs
    features: Features
    predictors: dict[str, Predictor]  # By method. The first makes the main map.
    steps: dict[str, int]  # The option of each mapping step, such as {"smooth": 3}.
    target: Target
    novelty: Novelty
    priors: str = "equal"  # The value of --priors.
    # By method, what the priors add to the score of each class. They belong to one scene.
    offsets: dict[str, np.ndarray] = field(default_factory=dict)
    reference: Reference | None = None  # The models of rselm 1.0.0 have none.
