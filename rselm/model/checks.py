"""Check that the parts of a loaded model fit together. Compiled loops trust their shapes."""

import re
from typing import Any

from rselm.base import limits
from rselm.base.bands import PERCENTILES
from rselm.base.class_names import tidy_name
from rselm.features.convolutional import STRIDES, ConvolutionalFeatures
from rselm.features.edges import COMPONENTS, Guide
from rselm.features.features import Features
from rselm.features.smoothed import SmoothedFeatures
from rselm.learners.elm.hidden import ACTIVATIONS
from rselm.learners.elm.predictor import DeepPredictor, NetworkPredictor
from rselm.learners.learner import Predictor
from rselm.model.classes import Classes
from rselm.model.ensembles import Average, Blend, Mix, OnColumns, SideBySide
from rselm.model.model import Model
from rselm.model.one_class import OneClass
from rselm.model.records import UnknownKind
from rselm.model.steps import EdgeSmoothing
from rselm.model.values import Values
from rselm.options.mapping import PRIORS
from rselm.options.scenes import COMBINATIONS, INDICES
from rselm.results import Regression, Result
from rselm.scenes.recipe import ModelInputs

_WINDOW_SIZES = range(1, limits.NEIGHBOURHOOD + 1, 2)


def require(holds: bool, what: str) -> None:
    """Unless the condition holds, raise the error that ``load_model`` reports as damage."""
    if not holds:
        raise ValueError(f"invalid {what}")


def check_model(model: Model, training: Result | Regression) -> None:
    bands, features, novelty = len(model.inputs.bands), model.pipeline.features, model.novelty
    _check_inputs(model.inputs)
    if isinstance(model.target, Classes) and isinstance(training, Result):
        _check_classes(model.target, training, list(model.predictors))
    if isinstance(model.target, Values) and isinstance(training, Regression):
        _check_values(model.target, training)
    require(features.bands == bands == len(novelty.scaling.table) == len(novelty.ranges), "bands")
    require(novelty.examples.shape[1:] == (bands,) and len(novelty.examples) > 0, "examples")
    require(
        features.context in _WINDOW_SIZES and (model.pipeline.smooth or 1) in _WINDOW_SIZES,
        "window",
    )
    for step in model.pipeline.steps:
        require(0 < step.halo <= limits.NEIGHBOURHOOD, "window")
        if isinstance(step, EdgeSmoothing):
            require(min(step.strides) > 0 and isinstance(model.target, Classes), "smoothing")
            _check_guide(step.guide, bands)
    if isinstance(features, SmoothedFeatures):
        _check_guide(features.guide, bands)
    if isinstance(features, ConvolutionalFeatures):
        used = len(features.guide_gains), features.filters.shape[1]
        require(min(used) >= 1 and max(used) <= len(features.components), "convolutions")
        require(
            features.components.shape[1:] == (len(features.scaling.table),) == (bands,), "bands"
        )
        require(features.filters.shape[2:] == (3, 3), "filters")
    require(set() < model.predictors.keys() <= {item.name for item in training.methods}, "methods")
    for predictor in model.predictors.values():
        _check_predictor(predictor, features, len(features.column_bands), model.target.outputs)
    if reference := model.reference:
        require(reference.values.shape == (*reference.pixel_ids.shape, bands), "reference")
        require(all(0 < side < 1 << 31 for side in reference.grid.window.shape), "reference")


def _check_guide(guide: Guide, bands: int) -> None:
    require(guide.centre.shape == guide.gain.shape == guide.axes.shape[1:] == (bands,), "guide")
    require(1 <= len(guide.axes) <= COMPONENTS, "guide")


def _check_inputs(inputs: ModelInputs) -> None:
    require(1 <= len(inputs.bands) <= limits.DATED_BANDS, "bands")
    require(inputs.combine in (None, *COMBINATIONS), "recipe")
    bands = [*inputs.bands]
    if recipe := inputs.recipe:
        layers = [band for layer in recipe.extras for band in layer.features]
        each = len(PERCENTILES) if inputs.combine == "percentiles" else max(len(recipe.dates), 1)
        indices = len(bands) - recipe.kept * each - len(layers)
        require(indices >= len(recipe.indices) and bool(indices) == bool(recipe.indices), "recipe")
        require(1 <= recipe.kept <= len(recipe.measured), "recipe")
        require(set(recipe.indices) <= set(INDICES), "indices")
        require(list(recipe.dates) == sorted(set(recipe.dates)), "dates")
        bands += [*recipe.measured, *layers]
    require(all(band.gain != 0 for band in bands), "band gain")


def _check_predictor(predictor: Predictor, features: Features, inputs: int, outputs: int) -> None:
    """Check that it takes so many columns, and gives so many scores."""
    match predictor:
        case NetworkPredictor(network):
            layer, (neurons,) = network.layer, network.layer.biases.shape
            if layer.kind not in (*ACTIVATIONS, "cosine", "gaussian"):
                raise UnknownKind(layer.kind)
            shapes = (
                network.scaling.table,
                layer.weights,
                network.output_weights,
                network.intercept,
            )
            expected = [(inputs, 6), (inputs, neurons), (neurons, outputs), (outputs,)]
            require([array.shape for array in shapes] == expected and neurons > 0, "network")
        case DeepPredictor(stages):
            require(len(stages) >= 2, "stages")
            for at, stage in enumerate(stages):
                _check_predictor(stage, features, inputs + outputs * bool(at), outputs)
        case OnColumns(inner, columns):
            require(0 <= columns.start < columns.stop <= inputs, "columns")
            _check_predictor(inner, features, columns.stop - columns.start, outputs)
        case SideBySide(networks):
            require(len(networks) == outputs, "fields")
            for inner in networks:
                _check_predictor(inner, features, inputs, 1)
        case Blend(networks, share, evenness, gain):
            require(len(networks) > 1 and 0 <= evenness < inputs, "ensemble")
            require(0 <= share <= 1 and 0 < gain < 1e3, "ensemble")
            for inner in networks:
                _check_predictor(inner, features, inputs, outputs)
        case Mix(networks, guide=guide) | Average(networks, guide=guide):
            require(0 <= predictor.passes <= len(STRIDES) and len(networks) > 0, "ensemble")
            require(
                0 <= guide.start < guide.stop <= inputs and features.predictor_halo > 0, "guide"
            )
            for inner in networks:
                _check_predictor(inner, features, inputs, outputs)
    if isinstance(predictor, Mix):
        shares, margins = predictor.mixing.shares, predictor.mixing.margins
        require((shares.shape, margins.shape) == ((len(predictor.networks),), (outputs,)), "mix")
        require(shares.min() >= 0 and abs(shares.sum() - 1) < 1e-6, "mix")


def _check_classes(target: Classes, training: Result, methods: list[str]) -> None:
    codes = target.legend.codes
    require(2 <= len(set(codes)) == len(codes) <= limits.CLASSES, "legend")
    require(all(abs(code) < 2**31 for code in codes), "class code")
    for name, colour in ((c.name, c.colour) for c in (*target.legend, *training.classes)):
        require(bool(re.fullmatch("#[0-9a-f]{6}", colour)) and name == tidy_name(name), "class")
    require(all(0 < target.sharpness[method] < 1e9 for method in methods), "sharpness")
    require(target.priors in PRIORS and len(target.labelled_pixels) == len(codes), "priors")
    if isinstance(target, OneClass):
        require(len(codes) == 2 and 0 < target.threshold < 1, "threshold")
        require(all(abs(target.neutral[method]) < 1e37 for method in methods), "threshold")
    require(len(target.shares or codes) == len(codes), "shares")
    require([item.code for item in training.classes[: len(codes)]] == codes, "training report")
    for tested in training.methods:
        by_class: Any = (
            tested.users_accuracy,
            tested.producers_accuracy,
            tested.f1,
            *tested.confusion,
        )
        lengths = {len(tested.confusion), *map(len, by_class)}
        require(lengths == {len(training.classes)}, "training report")


def _check_values(target: Values, training: Regression) -> None:
    names = target.names
    require(1 <= len(set(names)) == len(names) <= limits.FIELDS, "fields")
    require(names == [item.name for item in training.fields], "training report")
    require(set(names) == {item.field for item in training.methods}, "training report")
    for item in target.quantities:
        (low, high), bounds = item.limits, item.bounds
        require(item.name == tidy_name(item.name), "field")
        require(0 < item.spread < 1e37 and item.ramp[0] < item.ramp[1], "field")
        require(low is None or high is None or low < high, "limits")
        require(bounds.knots.shape == bounds.below.shape == bounds.above.shape != (0,), "bounds")
