"""The features interface, and its simplest case: each pixel's own bands."""

from dataclasses import dataclass

import numpy as np


class Features:
    """Turns the bands of a window into the inputs of a predictor.

    A subclass is a dataclass with a row in ``KINDS``, so that a model file can hold it. It
    overrides whatever differs from these defaults, which describe the bands as they are.
    """

    bands: int

    @property
    def context(self) -> int:
        """The value of --context that gives these features."""
        return 1

    @property
    def halo(self) -> int:
        """How many pixels are needed on each side of a window."""
        return 0

    @property
    def predictor_halo(self) -> int:
        """How many pixels of these features a predictor may use on each side of a window."""
        return 0

    @property
    def groups(self) -> tuple[float, ...]:
        """A weight for each group of columns, which is below 1 for noisy ones.

        The groups are of equal size. If there are several, the ELM gives each its own neurons,
        averages their fits, and uses no discriminants. Columns that should interact share a group.
        """
        return (1.0,)

    @property
    def column_bands(self) -> np.ndarray:
        """For each column, the band that it is computed from, or -1."""
        return np.tile(np.arange(self.bands), len(self.groups))

    @property
    def band_columns(self) -> slice:
        """The columns that hold the bands' own values."""
        return slice(self.bands)

    def names(self, bands: list[str]) -> list[str]:
        """The name of each column, given those of the bands."""
        return bands

    def compute(self, values: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One layer for each column, and which pixels are valid. Neither includes the halo."""
        return values, valid


@dataclass(frozen=True)
class BandFeatures(Features):
    bands: int
