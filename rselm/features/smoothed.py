"""The features of --best for classes: the bands and their texture, averaged within edges.

A wide plain mean would give the ground beside a roof some of its colour, and the roof would swell.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from rselm.features.box_filter import trim
from rselm.features.edges import INVALID, Guide, mean_within_edges, roughness
from rselm.features.features import Features

# Stored models depend on these constants. To change one, add a kind of features.
NEAR, WIDE = (1,), (2, 5, 1)  # The strides of the means.
TEXTURE_EDGES = 0.5  # Texture is made of small edges, so only larger ones stop its mean.
# A pixel is wholly even from this likeness to its neighbours on, which most pixels have.
EVEN_LIKENESS = 0.4
# Larger band values are clipped, so that no sum overflows float32.
_LARGEST = 1e30


@dataclass(frozen=True, eq=False)
class SmoothedFeatures(Features):
    """The groups of columns are named in ``columns``. None of them depends on the labels."""

    bands: int
    guide: Guide

    @property
    def halo(self) -> int:
        return sum(WIDE) + 1

    @property
    def columns(self) -> dict[str, slice]:
        layers = len(self.guide.axes)
        sizes = {
            "bands": self.bands,
            "near means": self.bands,
            "texture": layers,
            "wide means": self.bands,
            "surroundings": layers,
            "evenness": 1,
        }
        ends = pairwise(accumulate(sizes.values(), initial=0))
        return {name: slice(*pair) for name, pair in zip(sizes, ends, strict=True)}

    @property
    def column_bands(self) -> np.ndarray:
        """The derived columns count as belonging to no band, since all bands weigh in them."""
        bands = np.full(self.columns["evenness"].stop, -1)
        bands[self.band_columns] = np.arange(self.bands)
        return bands

    def names(self, bands: list[str]) -> list[str]:
        numbers = range(1, len(self.guide.axes) + 1)
        return [
            *bands,
            *(f"{band} near mean" for band in bands),
            *(f"texture {number}" for number in numbers),
            *(f"{band} wide mean" for band in bands),
            *(f"surroundings {number}" for number in numbers),
            "evenness",
        ]

    def compute(self, values: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        guide, inner = self.guide.layers(values, valid), trim(valid, self.halo)
        bands = values * valid if values.dtype.kind != "f" else np.where(valid, values, 0)
        if bands.dtype.kind == "f" and bands.itemsize > 2:
            np.clip(bands, -_LARGEST, _LARGEST, out=bands)
        bands = bands.astype("float32", copy=False)
        features = np.empty((len(self.column_bands), *inner.shape), "float32")
        features[self.band_columns] = trim(bands, self.halo)
        no_edges, texture = ~valid[None] * np.float32(INVALID), roughness(guide, valid)
        spread = np.ones(inner.shape, "float32")
        for layer in trim(texture, self.halo):
            spread += np.square(layer)
        features[-1] = np.square(np.minimum(1 / (EVEN_LIKENESS * spread * spread), 1))

        def add(name: str, layers: np.ndarray, edges: np.ndarray, strides: tuple[int, ...]) -> None:
            means = mean_within_edges(layers, edges, strides)
            features[self.columns[name]] = trim(means, self.halo - sum(strides))

        # Each mean overwrites its layers. Few copies are alive at once, so their memory is reused.
        add("surroundings", guide * valid, no_edges, NEAR)
        add("wide means", bands.copy(), guide, WIDE)
        add("near means", bands, guide, NEAR)
        guide *= TEXTURE_EDGES
        add("texture", np.sqrt(texture, out=texture), guide, WIDE)
        return features, inner
