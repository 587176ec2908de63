"""The step behind --priors."""

from dataclasses import dataclass

import numpy as np

from rselm.mapping.steps.interface import Step


@dataclass(frozen=True)
class Offsets(Step):
    """Adds a number to the scores of each class."""

    offsets: np.ndarray

    @property
    def halo(self) -> int:
        return 0

    def apply(self, scores: np.ndarray, bands: np.ndarray, valid: np.ndarray) -> np.ndarray:
        return scores + self.offsets.astype("float32")[:, None, None]
