"""A trained model, and its file: a zip of one JSON header and arrays. See docs/model-format.md."""

import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rselm import limits
from rselm.bands import Band
from rselm.class_names import tidy_name
from rselm.elm.hidden import LAYER_KINDS, Layer
from rselm.elm.neighbourhood import context_views
from rselm.elm.network import Network
from rselm.elm.novelty import EXAMPLES, Novelty
from rselm.elm.scaling import Scaling
from rselm.errors import InputError
from rselm.legend import Legend
from rselm.options import METHODS
from rselm.results import Result
from rselm.version import VERSION

FORMAT, FORMAT_VERSION = "rselm-model", 1
SUFFIX = ".rselm"
_HEADER = "model.json"


@dataclass(frozen=True)
class Predictor:
    network: Network
    sharpness: float  # see elm/calibration.py


@dataclass(frozen=True)
class Inputs:
    """What a model takes from a scene."""

    bands: list[Band]
    offered_bands: int  # in the training scene's files, used or not
    ranges: list[tuple[float, float]]  # of each band's stored values in training
    context: int
    smooth: int


@dataclass(frozen=True)
class Model:
    inputs: Inputs
    legend: Legend
    predictors: dict[str, Predictor]  # by method; the first makes the main map
    novelty: Novelty


@dataclass(frozen=True)
class _MethodHeader:
    name: str
    layer: str
    neurons: int
    compressed: bool
    sharpness: float


@dataclass(frozen=True)
class _NoveltyHeader:
    examples: int
    compressed: bool
    reach: float


@dataclass(frozen=True)
class _Version:
    format: str
    format_version: int


@dataclass(frozen=True)
class _Header(_Version):
    written_by: str
    inputs: Inputs
    legend: Legend
    methods: list[_MethodHeader]
    novelty: _NoveltyHeader
    training: Result


def save_model(path: Path, model: Model, training: Result) -> None:
    novelty = model.novelty
    arrays = {"novelty/scaling": novelty.scaling.table, "novelty/examples": novelty.examples}
    methods = []
    for name, predictor in model.predictors.items():
        network, layer = predictor.network, predictor.network.layer
        methods.append(
            _MethodHeader(
                name, layer.kind, len(layer.biases), network.scaling.compressed, predictor.sharpness
            )
        )
        arrays |= {
            f"{name}/scaling": network.scaling.table,
            f"{name}/hidden_weights": layer.weights,
            f"{name}/hidden_biases": layer.biases,
            f"{name}/output_weights": network.output_weights,
            f"{name}/intercept": network.intercept,
        }
    size = sum(array.size for array in arrays.values()) * 8
    limits.require_at_most(
        size, limits.MODEL_BYTES // 2, "Bytes of weights", "Use fewer --neurons."
    )
    about_novelty = _NoveltyHeader(len(novelty.examples), novelty.scaling.compressed, novelty.reach)
    header = _Header(
        FORMAT,
        FORMAT_VERSION,
        VERSION,
        model.inputs,
        model.legend,
        methods,
        about_novelty,
        training,
    )
    # A ZipInfo has a fixed date, so one training gives one file.
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), msgspec.json.format(msgspec.json.encode(header)))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.lib.format.write_array(member, np.ascontiguousarray(array, "<f8"), (1, 0))


def load_model(path: Path) -> tuple[Model, Result]:
    """The model and the report of its training. Nothing in the file is ever executed."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = max(path.stat().st_size, sum(member.file_size for member in archive.infolist()))
            limits.require_at_most(
                size, limits.MODEL_BYTES, f"Bytes in the model {path}", "Train it again."
            )
            text = archive.read(_HEADER)
            version = msgspec.json.decode(text, type=_Version)
            _require(version.format == FORMAT and version.format_version >= 1, "format")
            if version.format_version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has the newer model format version {version.format_version}; rselm "
                    f"{VERSION} reads up to version {FORMAT_VERSION}. Upgrade rselm."
                )
            header = msgspec.json.decode(text, type=_Header)
            _check(header)
            return _build(header, archive), header.training
    except InputError:
        raise
    except (
        OSError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        ValueError,
        RuntimeError,
        msgspec.MsgspecError,
    ) as error:
        if path.suffix.lower() != SUFFIX:
            raise InputError(
                f"{path} is not an rselm model. Are the arguments swapped? The model comes first."
            ) from None
        raise InputError(
            f"{path} is damaged or not an rselm model ({error}). Copy or train it again."
        ) from None


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"invalid {what}")


def _check(header: _Header) -> None:
    inputs, legend, training = header.inputs, header.legend, header.training
    _require(1 <= len(inputs.bands) == len(inputs.ranges) <= limits.BANDS, "bands")
    _require(all(band.gain != 0 for band in inputs.bands), "band gain")
    _require(
        {inputs.context, inputs.smooth} <= set(range(1, limits.NEIGHBOURHOOD + 1, 2)), "window"
    )
    _require(2 <= len(set(legend.codes)) == len(legend) <= limits.CLASSES, "legend")
    _require(all(abs(code) < 2**31 for code in legend.codes), "class code")
    for item in (*legend, *training.classes):
        _require(
            bool(re.fullmatch("#[0-9a-f]{6}", item.colour)) and item.name == tidy_name(item.name),
            "class",
        )
    _require(1 <= header.novelty.examples <= EXAMPLES and bool(header.methods), "header")
    reported = {method.name for method in training.methods}
    for method in header.methods:
        _require(
            method.name in METHODS and method.name in reported and method.layer in LAYER_KINDS,
            "method",
        )
        _require(1 <= method.neurons <= limits.NEURONS and 0 < method.sharpness < 1e9, "method")
    _require(
        [item.code for item in training.classes[: len(legend)]] == legend.codes, "training report"
    )
    for figures in training.methods:
        by_class: tuple[list[Any], ...] = (
            figures.confusion,
            *figures.confusion,
            figures.users_accuracy,
            figures.producers_accuracy,
            figures.f1,
        )
        _require(
            {len(entries) for entries in by_class} == {len(training.classes)}, "training report"
        )


def _build(header: _Header, archive: zipfile.ZipFile) -> Model:
    def array(name: str, *shape: int) -> np.ndarray:
        # Not numpy.load, which allocates whatever shape a file claims.
        content = io.BytesIO(archive.read(f"{name}.npy"))
        _require(np.lib.format.read_magic(content) == (1, 0), name)
        _require(
            np.lib.format.read_array_header_1_0(content) == (shape, False, np.dtype("<f8")), name
        )
        values = np.frombuffer(content.read(), "<f8").reshape(shape)
        _require(bool(np.isfinite(values).all()), name)
        return values

    def scaling(owner: str, inputs: int, compressed: bool) -> Scaling:
        return Scaling.from_table(array(f"{owner}/scaling", inputs, 6), compressed)

    bands = len(header.inputs.bands)
    features = bands * context_views(header.inputs.context)
    predictors, classes = {}, len(header.legend)
    for method in header.methods:
        name, neurons = method.name, method.neurons
        layer = Layer(
            array(f"{name}/hidden_weights", features, neurons),
            array(f"{name}/hidden_biases", neurons),
            method.layer,
        )
        outputs = (
            array(f"{name}/output_weights", neurons, classes),
            array(f"{name}/intercept", classes),
        )
        predictors[name] = Predictor(
            Network(scaling(name, features, method.compressed), layer, *outputs), method.sharpness
        )
    examples = array("novelty/examples", header.novelty.examples, bands)
    novelty = Novelty(
        scaling("novelty", bands, header.novelty.compressed), examples, header.novelty.reach
    )
    return Model(header.inputs, header.legend, predictors, novelty)
