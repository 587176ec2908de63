"""Percentiles of each band over the scenes that are clear at a pixel.

They describe a year without its calendar, so places that were seen on other days look alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rselm.base.bands import PERCENTILES, Band, percentile_name
from rselm.scenes.combining.median import MedianScene


@dataclass(frozen=True, kw_only=True)
class PercentileScene(MedianScene):
    def summarised(self, layers: list[np.ndarray], clear: list[np.ndarray]) -> np.ndarray:
        return masked_percentiles(layers, clear)


def percentile_bands(bands: Sequence[Band]) -> list[Band]:
    """Only the median keeps a band's role, so that it is the one that pictures show."""
    return [
        replace(band, name=percentile_name(band.name, at), role=band.role if at == 50 else None)
        for band in bands
        for at in PERCENTILES
    ]


def masked_percentiles(layers: list[np.ndarray], clear: list[np.ndarray]) -> np.ndarray:
    """Each band's percentiles in turn, as float32. They are interpolated as NumPy's are."""
    bands, *shape = layers[0].shape
    is_masked = ~np.stack(clear, axis=-1).reshape(-1, len(layers))
    last = np.maximum(len(layers) - is_masked.sum(axis=1) - 1, 0)
    below, hundredths = np.divmod(np.multiply.outer(PERCENTILES, last), 100)
    below += np.arange(len(last)) * len(layers)
    above, share = below + (hundredths > 0), (hundredths / 100).astype("float32")
    result = np.empty((bands, *below.shape), "float32")
    with np.errstate(invalid="ignore", over="ignore"):  # Masked values can hold anything.
        for band, target in enumerate(result):
            ranked = np.stack([layer[band].ravel() for layer in layers], axis=1, dtype="float32")
            np.putmask(ranked, is_masked, np.finfo("float32").max)  # These are sorted last.
            ranked.sort(axis=1)
            low = ranked.take(below)
            np.add(low, share * (ranked.take(above) - low), out=target)
    return result.reshape(-1, *shape)
