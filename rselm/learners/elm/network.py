"""A trained network, and its prediction in plain NumPy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rselm.learners.elm.hidden import Layer
from rselm.learners.elm.scaling import Scaling

BLOCK_VALUES = 1 << 22
# Output weights with a larger norm nearly cancel each other, and float32 is too coarse for that.
FLOAT32_WEIGHT_NORM = 100.0


@dataclass(frozen=True)
class Network:
    scaling: Scaling
    layer: Layer
    output_weights: np.ndarray  # neurons x outputs
    intercept: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        """The outputs of each row. Rows go through in blocks, which bounds the memory."""
        scores = np.empty((len(features), len(self.intercept)))
        for rows in row_blocks(len(features), len(self.layer.biases)):
            hidden = self.layer.apply(self.scaling.apply(features[rows]))
            scores[rows] = hidden @ self.output_weights + self.intercept
        return scores

    def for_mapping(self) -> "Network":
        """This network in float32, which is faster, or in float64 if it needs the precision."""
        largest = np.linalg.norm(self.output_weights, axis=0).max()
        dtype = "float32" if largest <= FLOAT32_WEIGHT_NORM else "float64"
        limit, layer = np.finfo("float32").max, self.layer
        table = np.clip(self.scaling.table, -limit, limit).astype(dtype)
        return Network(
            Scaling.from_table(table, self.scaling.compressed),
            Layer(layer.weights.astype(dtype), layer.biases.astype(dtype), layer.kind),
            self.output_weights.astype(dtype),
            self.intercept.astype(dtype),
        )


@dataclass(frozen=True)
class DeepNetwork:
    """Networks in a row. Each later one gets the features and the outputs of the one before."""

    stages: tuple[Network, ...]

    def scores(self, features: np.ndarray) -> np.ndarray:
        scores = self.stages[0].scores(features)
        for stage in self.stages[1:]:
            scores = stage.scores(np.hstack([features, scores]))
        return scores


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """Split a matrix into small blocks of rows. QR is efficient if they are taller than wide."""
    step = max(BLOCK_VALUES // columns, 2 * columns)
    return (slice(start, start + step) for start in range(0, rows, step))
