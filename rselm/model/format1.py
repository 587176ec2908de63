"""Model format 1: single-layer networks on bands or context features, with box smoothing."""

import re
import zipfile
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from rselm.core import limits
from rselm.core.bands import Band
from rselm.core.class_names import tidy_name
from rselm.core.legend import LandClass, Legend
from rselm.core.results import Result
from rselm.features.context import features_for
from rselm.features.interface import Features
from rselm.learners.elm.hidden import Layer
from rselm.learners.elm.network import Network
from rselm.learners.elm.predictor import NetworkPredictor
from rselm.learners.elm.scaling import Scaling
from rselm.learners.interface import Predictor
from rselm.model import format1_records as records
from rselm.model.archive import FORMAT, read_array, require, write_archive
from rselm.model.model import Inputs, Model
from rselm.model.novelty import Novelty
from rselm.model.target import Classes
from rselm.version import VERSION

# These lists belong to the format, so they do not grow with rselm's own.
METHODS = ("a-optimal", "plain", "cv", "ridge", "affinity")
LAYERS = ("softsign", "tanh", "sigmoid", "relu", "cosine", "gaussian")
MOST_EXAMPLES = 1024

Record = TypeVar("Record")


def holds(model: Model) -> bool:
    """Whether the model's methods fit this format, and so format 2 as well."""
    return model.priors == "equal" and len(networks_of(model)) == len(model.predictors)


def networks_of(model: Model) -> dict[str, Network]:
    return {
        name: predictor.network
        for name, predictor in model.predictors.items()
        if name in METHODS and isinstance(predictor, NetworkPredictor)
    }


def write(path: Path, model: Model, training: Result) -> None:
    write_archive(path, *as_records(model, training, networks_of(model)))


def read(text: bytes, archive: zipfile.ZipFile) -> tuple[Model, Result]:
    header = msgspec.json.decode(text, type=records.Header)
    require(len(header.inputs.bands) <= limits.BANDS, "bands")
    return from_records(header, archive)


def as_records(
    model: Model, training: Result, networks: dict[str, Network]
) -> tuple[records.Header, dict[str, np.ndarray]]:
    (inputs, novelty, arrays), target = input_records(model), model.target
    methods = []
    for name, network in networks.items():
        layer = network.layer
        methods.append(
            records.Method(
                name,
                layer.kind,
                len(layer.biases),
                network.scaling.compressed,
                target.sharpness[_method_of(name)],
            )
        )
        arrays |= network_arrays(name, network)
    classes = [records.LandClass(item.code, item.name, item.colour) for item in target.legend]
    header = records.Header(
        FORMAT,
        1,
        VERSION,
        inputs,
        records.Legend(classes, target.legend.own_codes),
        methods,
        novelty,
        by_json_keys(training, records.TrainingReport),
    )
    return header, arrays


def input_records(
    model: Model[Any],
) -> tuple[records.Inputs, records.Novelty, dict[str, np.ndarray]]:
    """What the model needs of a scene, and what it knows of its training pixels."""
    inputs, novelty = model.inputs, model.novelty
    bands = [by_json_keys(band, records.Band) for band in inputs.bands]
    windows = model.features.context, model.steps["smooth"]
    return (
        records.Inputs(bands, inputs.offered_bands, inputs.ranges, *windows),
        records.Novelty(len(novelty.examples), novelty.scaling.compressed, novelty.threshold),
        {"novelty/scaling": novelty.scaling.table, "novelty/examples": novelty.examples},
    )


def network_arrays(name: str, network: Network) -> dict[str, np.ndarray]:
    return {
        f"{name}/scaling": network.scaling.table,
        f"{name}/hidden_weights": network.layer.weights,
        f"{name}/hidden_biases": network.layer.biases,
        f"{name}/output_weights": network.output_weights,
        f"{name}/intercept": network.intercept,
    }


def read_inputs(
    stored: records.Inputs, known: records.Novelty, archive: zipfile.ZipFile
) -> tuple[Inputs, Novelty]:
    bands = [by_json_keys(band, Band) for band in stored.bands]
    novelty = Novelty(
        _read_scaling(archive, "novelty", len(bands), known.compressed),
        read_array(archive, "novelty/examples", known.examples, len(bands)),
        known.reach,
    )
    return Inputs(bands, stored.offered_bands, stored.ranges), novelty


def from_records(header: records.Header, archive: zipfile.ZipFile) -> tuple[Model, Result]:
    check(header, METHODS)
    require(all(method.name in METHODS for method in header.methods), "method")
    features = features_for(len(header.inputs.bands), header.inputs.context)
    sizes = len(features.column_bands), len(header.legend.classes)
    predictors: dict[str, Predictor] = {
        method.name: NetworkPredictor(read_network(archive, method, *sizes))
        for method in header.methods
    }
    return assembled(header, archive, features, predictors)


def read_network(
    archive: zipfile.ZipFile, method: records.Method, inputs: int, outputs: int
) -> Network:
    name, neurons = method.name, method.neurons
    return Network(
        _read_scaling(archive, name, inputs, method.compressed),
        Layer(
            read_array(archive, f"{name}/hidden_weights", inputs, neurons),
            read_array(archive, f"{name}/hidden_biases", neurons),
            method.layer,
        ),
        read_array(archive, f"{name}/output_weights", neurons, outputs),
        read_array(archive, f"{name}/intercept", outputs),
    )


def assembled(
    header: records.Header,
    archive: zipfile.ZipFile,
    features: Features,
    predictors: dict[str, Predictor],
) -> tuple[Model, Result]:
    """The model with these features and predictors, and the report of its training."""
    stored, classes = header.inputs, header.legend.classes
    inputs, novelty = read_inputs(stored, header.novelty, archive)
    legend = Legend(
        tuple(LandClass(item.code, item.name, item.colour) for item in classes),
        header.legend.own_codes,
    )
    target = Classes(legend, {_method_of(own.name): own.sharpness for own in header.methods})
    model = Model(inputs, features, predictors, {"smooth": stored.smooth}, target, novelty)
    return model, by_json_keys(header.training, Result)


def by_json_keys(record: Any, kind: type[Record]) -> Record:
    """Convert a record of the JSON report. Its keys are public, so they are never renamed."""
    return msgspec.convert(msgspec.to_builtins(record), kind)


def _read_scaling(archive: zipfile.ZipFile, owner: str, inputs: int, compressed: bool) -> Scaling:
    return Scaling.from_table(read_array(archive, f"{owner}/scaling", inputs, 6), compressed)


def _method_of(network: str) -> str:
    """In format 3, a method can have several networks, such as "best/0" and "best/1"."""
    return network.partition("/")[0]


def check_inputs(inputs: records.Inputs, novelty: records.Novelty) -> None:
    require(1 <= novelty.examples <= MOST_EXAMPLES, "header")
    require(1 <= len(inputs.bands) == len(inputs.ranges) <= limits.DATED_BANDS, "bands")
    require(all(band.gain != 0 for band in inputs.bands), "band gain")
    require({inputs.context, inputs.smooth} <= set(range(1, limits.NEIGHBOURHOOD + 1, 2)), "window")


def check(header: records.Header, methods: tuple[str, ...]) -> None:
    check_inputs(header.inputs, header.novelty)
    classes, training = header.legend.classes, header.training
    codes = [item.code for item in classes]
    require(2 <= len(set(codes)) == len(codes) <= limits.CLASSES, "legend")
    require(all(abs(code) < 2**31 for code in codes), "class code")
    for item in (*classes, *training.classes):
        is_colour = bool(re.fullmatch("#[0-9a-f]{6}", item.colour))
        require(is_colour and item.name == tidy_name(item.name), "class")
    require(bool(header.methods), "header")
    reported = {method.name for method in training.methods}.intersection(methods)
    for method in header.methods:
        require(_method_of(method.name) in reported and method.layer in LAYERS, "method")
        require(1 <= method.neurons <= limits.NEURONS and 0 < method.sharpness < 1e9, "method")
    require([item.code for item in training.classes[: len(codes)]] == codes, "training report")
    for result in training.methods:
        by_class: tuple[list[Any], ...] = (
            result.confusion,
            *result.confusion,
            result.users_accuracy,
            result.producers_accuracy,
            result.f1,
        )
        require({len(row) for row in by_class} == {len(training.classes)}, "training report")
