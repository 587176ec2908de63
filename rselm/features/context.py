"""Context features: the means and the texture of each band around a pixel."""

from dataclasses import dataclass

import numpy as np

from rselm.features.box_filter import box_mean, trim
from rselm.features.features import BandFeatures, Features


@dataclass(frozen=True)
class ContextFeatures(Features):
    """Four feature groups, for a neighbourhood size N.

    They are the bands, their means over N x N pixels, their means over (2N - 1) x (2N - 1), and
    their textures in that wider square.
    """

    bands: int
    size: int

    @property
    def context(self) -> int:
        return self.size

    @property
    def halo(self) -> int:
        return self.size - 1

    @property
    def groups(self) -> tuple[float, ...]:
        return (1.0, 1.0, 1.0, 0.5)  # Texture is a noisy measure, so it gets less weight.

    def names(self, bands: list[str]) -> list[str]:
        near, wide = (f"{side}x{side}" for side in (self.size, 2 * self.size - 1))
        endings = ("", f" mean {near}", f" mean {wide}", f" texture {wide}")
        return [band + ending for ending in endings for band in bands]

    def compute(self, values: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(over="ignore"):  # Only invalid pixels can overflow.
            bands = values.astype("float32", copy=False)
        halo, inner = self.halo, trim(valid, self.halo)
        features = np.empty((len(self.groups), len(bands), *inner.shape), "float32")
        centre, near, wide, texture = features
        centre[:] = trim(bands, halo)
        box_mean(bands, valid, self.size, near)
        box_mean(bands, valid, 2 * halo + 1, wide)
        valid_cells = valid[:-1, :-1] & valid[1:, 1:] & valid[:-1, 1:] & valid[1:, :-1]
        box_mean(map(_roberts_cross, bands), valid_cells, 2 * halo, texture)
        return features.reshape(-1, *inner.shape), inner


def features_for(bands: int, context: int) -> Features:
    return BandFeatures(bands) if context == 1 else ContextFeatures(bands, context)


def _roberts_cross(band: np.ndarray) -> np.ndarray:
    """The contrast in each 2 x 2 cell. Unlike a variance, it keeps its precision in float32."""
    falling, rising = band[:-1, :-1] - band[1:, 1:], band[:-1, 1:] - band[1:, :-1]
    return np.add(np.abs(falling, out=falling), np.abs(rising, out=rising), out=falling)
