"""Turn a model into a tree of plain records and arrays, and back. See docs/model-format.md."""

import dataclasses
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from rselm.errors import OutputError
from rselm.features.context import ContextFeatures
from rselm.features.convolutional import ConvolutionalFeatures
from rselm.features.features import BandFeatures, Features
from rselm.features.smoothed import SmoothedFeatures
from rselm.learners.elm.predictor import DeepPredictor, NetworkPredictor
from rselm.learners.learner import Predictor
from rselm.model.classes import Classes
from rselm.model.ensembles import Average, Blend, Mix, OnColumns, SideBySide
from rselm.model.model import Model
from rselm.model.one_class import OneClass
from rselm.model.steps import BoxMean, EdgeSmoothing, Step
from rselm.model.target import Target
from rselm.model.values import Values

# Stored models use these names, and the names of each class's fields, so neither may ever change.
# A record that needs another field, or that would give other scores, is a new kind.
KINDS: dict[str, type] = {
    "bands": BandFeatures,
    "context": ContextFeatures,
    "convolutions": ConvolutionalFeatures,
    "smoothed": SmoothedFeatures,
    "network": NetworkPredictor,
    "stages": DeepPredictor,
    "columns": OnColumns,
    "blend": Blend,
    "mix": Mix,
    "average": Average,
    "side by side": SideBySide,
    "box mean": BoxMean,
    "edge smoothing": EdgeSmoothing,
    "classes": Classes,
    "one class": OneClass,
    "values": Values,
}
_TAGGED = (Features, Predictor, Step, Target)


class UnknownKind(Exception):
    """A record of a kind that a later release added. The argument is its name."""


def as_records(model: Model) -> tuple[Any, dict[str, np.ndarray]]:
    """The tree, in which each array is replaced by a name, and the arrays by those names."""
    names, arrays = {kind: name for name, kind in KINDS.items()}, {}

    def record(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = value
            return path
        if isinstance(value, slice):
            return [value.start or 0, value.stop]
        if isinstance(value, list | tuple):
            return [record(item, f"{path}/{at}") for at, item in enumerate(value)]
        if isinstance(value, _TAGGED) and type(value) not in names:
            raise OutputError(
                f"A model file cannot hold a {type(value).__name__}, which has no kind."
            )
        if dataclasses.is_dataclass(value):
            tag: Any = {"kind": names[type(value)]} if isinstance(value, _TAGGED) else {}
            value = tag | {key.name: getattr(value, key.name) for key in dataclasses.fields(value)}
        if isinstance(value, dict):
            return {key: record(item, f"{path}/{key}") for key, item in value.items()}
        return value.item() if isinstance(value, np.generic) else value

    return record(model, "model"), arrays


def from_records(tree: Any, read_array: Callable[[str], np.ndarray]) -> Model:
    """msgspec builds and checks the dataclasses. For other types, it calls ``build``."""

    def build(expected: type, record: Any) -> Any:
        if expected is np.ndarray:  # A migration can have read the array already.
            return read_array(record) if isinstance(record, str) else record
        if expected is slice:
            return slice(*msgspec.convert(record, tuple[int, int]))
        if (kind := KINDS.get(record["kind"])) is None:
            raise UnknownKind(record["kind"])
        return msgspec.convert(record, kind, dec_hook=build)

    return msgspec.convert(tree, Model, dec_hook=build)
