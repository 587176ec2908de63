"""A trained network as a predictor: compiled where LLVM works, and in NumPy otherwise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rselm.base.jit import compiled_or_numpy
from rselm.learners.elm.network import Network
from rselm.learners.learner import Predictor, highest


@dataclass(frozen=True)
class NetworkPredictor(Predictor):
    network: Network

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the compiled code out of a pickle, since a worker may have a different CPU."""
        return NetworkPredictor, (self.network,)

    def scores(self, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        return compiled_or_numpy(
            lambda: self._compiled.scores(features, valid),
            lambda: self._numpy_scores(features, valid),
        )

    def row_scores(self, rows: np.ndarray) -> np.ndarray:
        return self.network.scores(rows)

    def winners(self, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        return compiled_or_numpy(
            lambda: self._compiled.winners(features, valid),
            lambda: highest(self._numpy_scores(features, valid), valid),
        )

    @cached_property
    def _compiled(self) -> Any:
        # This needs llvmlite. Imported here, a failure falls back to NumPy.
        from rselm.learners.elm.compiled.network import CompiledNetwork

        return CompiledNetwork(self.network)

    def _numpy_scores(self, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        network = self.network.for_mapping()
        scores = np.zeros((len(network.intercept), *valid.shape), "float32")
        scores[:, valid] = network.scores(features[:, valid].T.astype("float32")).T
        return scores


def compile_early(activation: str, dtype: np.dtype[Any]) -> None:
    """Compile the loops that validating and mapping a scene of this type usually need."""

    def compile_them() -> None:
        from rselm.learners.elm.compiled.network import loop_for

        for stored in (np.dtype("float32"), dtype):
            loop_for(activation, True, "float32", stored)

    compiled_or_numpy(compile_them, lambda: None)


@dataclass(frozen=True)
class DeepPredictor(Predictor):
    """The stages of a ``DeepNetwork``, each of which is compiled."""

    stages: tuple[Predictor, ...]

    def scores(self, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
        scores = self.stages[0].scores(features, valid)
        with np.errstate(over="ignore"):  # Only invalid pixels can overflow.
            for stage in self.stages[1:]:
                scores = stage.scores(np.concatenate([features, scores], dtype="float32"), valid)
        return scores
