"""Model format 3: format 2 with --best, deep networks, kernel machines and priors.

Its records are frozen, like those of format 1: never rename, add or remove a field.
"""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from msgspec import Struct

from rselm.core.results import Result
from rselm.errors import OptionError
from rselm.features.context import features_for
from rselm.features.convolutional import STRIDES, ConvolutionalFeatures
from rselm.features.interface import Features
from rselm.learners.elm.network import DeepNetwork, Network
from rselm.learners.elm.predictor import DeepPredictor, NetworkPredictor
from rselm.learners.elm.scaling import Scaling
from rselm.learners.interface import Predictor
from rselm.learners.mixing import Mixing
from rselm.model import format1, format1_records, format2
from rselm.model.archive import read_array, require, write_archive
from rselm.model.mix import Mix, OnColumns
from rselm.model.model import Model

# This list belongs to the format, so it does not grow with rselm's own.
METHODS = (*format1.METHODS, "multilayer", "ls-svm", "best")


class Convolutions(Struct):
    components: int
    guide: int
    filters: int
    filtered_components: int


class Single(Struct, tag="single", tag_field="kind"):
    pass


class Deep(Struct, tag="deep", tag_field="kind"):
    stages: int


class Mixed(Struct, tag="mix", tag_field="kind"):
    columns: list[tuple[int, int]]  # The range of features that each network sees.
    shares: list[float]
    passes: int
    margins: list[float]


class Header(format1_records.Header):
    """Its ``methods`` list every network. They are named by method and number, as in "best/0"."""

    recipe: format2.Recipe | None
    sources: list[format2.Source]
    convolutions: Convolutions | None
    predictors: dict[str, Single | Deep | Mixed]
    priors: Literal["equal", "labels", "scene"]


def write(path: Path, model: Model, training: Result) -> None:
    predictors, networks = {}, dict[str, Network]()
    for method, predictor in model.predictors.items():
        predictors[method], parts = _taken_apart(method, predictor)
        networks |= {f"{method}/{at}": part for at, part in enumerate(parts)}
    first, arrays = format1.as_records(model, training, networks)
    first.format_version = 3
    convolutions = None
    if isinstance(features := model.features, ConvolutionalFeatures):
        sizes = len(features.components), len(features.guide_gains), *features.filters.shape[:2]
        convolutions = Convolutions(*sizes)
        arrays |= {
            "features/scaling": features.scaling.table,
            "features/components": features.components,
            "features/guide_gains": features.guide_gains,
            "features/filters": features.filters,
        }
    header = Header(
        **msgspec.structs.asdict(first),
        **format2.study_area_records(model, training),
        convolutions=convolutions,
        predictors=predictors,
        priors=model.priors,  # type: ignore[arg-type]
    )
    write_archive(path, header, arrays)


def read(text: bytes, archive: zipfile.ZipFile) -> tuple[Model, Result]:
    header = msgspec.json.decode(text, type=Header)
    format1.check(header, METHODS)
    require(bool(header.predictors), "methods")
    features = _features(header, archive)
    predictors = {name: _predictor(header, name, features, archive) for name in header.predictors}
    model, training = format1.assembled(header, archive, features, predictors)
    model = replace(model, priors=header.priors)
    return format2.with_study_area(model, training, header.recipe, header.sources)


def _taken_apart(method: str, predictor: Predictor) -> tuple[Single | Deep | Mixed, list[Network]]:
    if isinstance(predictor, NetworkPredictor):
        return Single(), [predictor.network]
    if isinstance(predictor, DeepPredictor):
        return Deep(len(predictor.stages)), [stage.network for stage in predictor.stages]
    if not isinstance(predictor, Mix):
        raise OptionError(f"A model file cannot hold --method {method}. Choose another method.")
    mixing, parts = predictor.mixing, predictor.networks
    columns = [(part.columns.start, part.columns.stop) for part in parts]
    record = Mixed(columns, mixing.shares.tolist(), mixing.passes, mixing.margins.tolist())
    return record, [_taken_apart(method, part.predictor)[1][0] for part in parts]


def _features(header: Header, archive: zipfile.ZipFile) -> Features:
    bands, sizes = len(header.inputs.bands), header.convolutions
    if sizes is None:
        return features_for(bands, header.inputs.context)
    used = sizes.guide, sizes.filtered_components
    require(min(used) >= 1 and max(used) <= sizes.components <= bands, "convolutions")
    return ConvolutionalFeatures(
        bands,
        Scaling.from_table(read_array(archive, "features/scaling", bands, 6), True),
        read_array(archive, "features/components", sizes.components, bands),
        read_array(archive, "features/guide_gains", sizes.guide),
        read_array(archive, "features/filters", sizes.filters, sizes.filtered_components, 3, 3),
    )


def _predictor(
    header: Header, method: str, features: Features, archive: zipfile.ZipFile
) -> Predictor:
    record, stored = header.predictors[method], {own.name: own for own in header.methods}
    columns, classes = len(features.column_bands), len(header.legend.classes)

    def network(number: int, inputs: int) -> Network:
        return format1.read_network(archive, stored[f"{method}/{number}"], inputs, classes)

    if isinstance(record, Single):
        return NetworkPredictor(network(0, columns))
    if isinstance(record, Deep):
        require(record.stages >= 2, "stages")
        later = (network(number, columns + classes) for number in range(1, record.stages))
        return DeepPredictor(DeepNetwork((network(0, columns), *later)))
    if not isinstance(features, ConvolutionalFeatures):
        raise ValueError("invalid mix")
    require(0 < len(record.shares) == len(record.columns) and len(record.margins) == classes, "mix")
    require(all(0 <= number <= 2 for number in record.shares + record.margins), "mix")
    require(all(0 <= start < stop <= columns for start, stop in record.columns), "mix")
    require(0 <= record.passes <= len(STRIDES) and abs(sum(record.shares) - 1) < 1e-6, "mix")
    networks = tuple(
        OnColumns(NetworkPredictor(network(number, stop - start)), slice(start, stop))
        for number, (start, stop) in enumerate(record.columns)
    )
    mixing = Mixing(np.array(record.shares), record.passes, np.array(record.margins))
    return Mix(networks, mixing, features.columns["guide"])
