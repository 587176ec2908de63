"""Model format 4: a model of measured quantities, from regress.

Its records are frozen, like those of format 1: never rename, add or remove a field.
"""

import zipfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from rselm.accuracy.errors import Bounds
from rselm.core import limits
from rselm.core.class_names import tidy_name
from rselm.core.results import Regression
from rselm.features.context import features_for
from rselm.learners.elm.predictor import NetworkPredictor
from rselm.model import format1, format2
from rselm.model import format1_records as records
from rselm.model.archive import FORMAT, read_array, require, write_archive
from rselm.model.model import Model
from rselm.model.values import METHOD, Quantity, SideBySide, Values
from rselm.version import VERSION

Limits = tuple[float | None, float | None]


class Field(Struct):
    name: str
    centre: float
    spread: float
    limits: Limits
    ramp: records.Interval
    knots: int
    layer: str
    neurons: int
    compressed: bool


class FieldSummary(Struct):
    name: str
    plots: int
    minimum: float
    maximum: float
    mean: float
    deviation: float
    limits: Limits
    ramp: records.Interval
    has_skill: bool
    interval_coverage: float | None
    band_importance: list[float] | None


class MethodErrors(Struct):
    name: str
    field: str
    rmse: float
    rmse_interval: records.Interval | None
    mae: float
    bias: float
    r2: float | None
    penalty: float | None


class TrainingReport(Struct):
    command: str
    version: str
    fields: list[FieldSummary]
    validation: records.Validation
    methods: list[MethodErrors]
    scene: records.SceneSummary
    settings: dict[str, Any]
    command_line: str
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]


class Header(Struct):
    format: str
    format_version: int
    written_by: str
    inputs: records.Inputs
    recipe: format2.Recipe | None
    sources: list[format2.Source]
    fields: list[Field]
    novelty: records.Novelty
    training: TrainingReport


def write(path: Path, model: Model[Values], training: Regression) -> None:
    predictor, fields = model.predictors[METHOD], []
    assert isinstance(predictor, SideBySide)
    inputs, novelty, arrays = format1.input_records(model)
    for at, (item, part) in enumerate(
        zip(model.target.quantities, predictor.networks, strict=True)
    ):
        network, bounds = part.network, item.bounds
        shape = network.layer.kind, len(network.layer.biases), network.scaling.compressed
        scale = item.centre, item.spread, item.limits, item.ramp
        fields.append(Field(item.name, *scale, len(bounds.knots), *shape))
        arrays |= format1.network_arrays(f"field/{at}", network)
        arrays[f"field/{at}/bounds"] = np.array([bounds.knots, bounds.below, bounds.above])
    header = Header(
        FORMAT,
        4,
        VERSION,
        inputs,
        fields=fields,
        novelty=novelty,
        training=format1.by_json_keys(training, TrainingReport),
        **format2.study_area_records(model, training),
    )
    write_archive(path, header, arrays)


def read(text: bytes, archive: zipfile.ZipFile) -> tuple[Model[Values], Regression]:
    header = msgspec.json.decode(text, type=Header)
    _check(header)
    features = features_for(len(header.inputs.bands), header.inputs.context)
    quantities, networks = [], []
    for at, item in enumerate(header.fields):
        method = records.Method(f"field/{at}", item.layer, item.neurons, item.compressed, 1.0)
        network = format1.read_network(archive, method, len(features.column_bands), 1)
        networks.append(NetworkPredictor(network))
        bounds = Bounds(*read_array(archive, f"field/{at}/bounds", 3, item.knots))
        scale = item.centre, item.spread, item.limits, item.ramp
        quantities.append(Quantity(item.name, *scale, bounds, header.training.fields[at].has_skill))
    inputs, novelty = format1.read_inputs(header.inputs, header.novelty, archive)
    predictor, target = SideBySide(tuple(networks)), Values(tuple(quantities))
    model = Model(inputs, features, {METHOD: predictor}, {"smooth": 1}, target, novelty)
    training = format1.by_json_keys(header.training, Regression)
    return format2.with_study_area(model, training, header.recipe, header.sources)


def _check(header: Header) -> None:
    format1.check_inputs(header.inputs, header.novelty)
    names, training = [item.name for item in header.fields], header.training
    require(1 <= len(set(names)) == len(names) <= limits.FIELDS, "fields")
    require(names == [item.name for item in training.fields], "training report")
    require(set(names) == {item.field for item in training.methods}, "training report")
    for item in header.fields:
        require(item.name == tidy_name(item.name) and item.layer in format1.LAYERS, "field")
        require(1 <= item.neurons <= limits.NEURONS and 1 <= item.knots <= 1000, "field")
        require(0 < item.spread < 1e37 and item.ramp[0] < item.ramp[1], "field")
        low, high = item.limits
        require(low is None or high is None or low < high, "limits")
