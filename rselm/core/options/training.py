"""The options for labels and plots, and for training and validating on them."""

from typing import Any

from rselm.core import limits, parsers
from rselm.core.methods import BEST, METHODS
from rselm.core.options import Options, Parsed, Topic, option, switch
from rselm.core.options.types import LayerOption, Names, NamesOption
from rselm.errors import OptionError

ACTIVATIONS = ("softsign", "tanh", "sigmoid", "relu")
PEERS = ("forest", "svm")
Limits = tuple[float | None, float | None]


class EncodingOptions(Options):
    encoding: str | None = option(
        None,
        parsers.encoding,
        "NAME",
        "The text encoding of a CSV, or of a shapefile with no .cpg.",
        Topic.LABELS,
    )


class TableOptions(EncodingOptions):
    """How to read a file of labels or of plots."""

    layer: str | None = option(
        None,
        str,
        "NAME",
        'The layer to read. For labels, "*" makes each layer a class.',
        Topic.LABELS,
        widget="layer",
    )
    labels_crs: str | None = option(
        None,
        str,
        "CRS",
        "The CRS of the labels or plots where it is missing or wrong, such as EPSG:4326.",
        Topic.LABELS,
        more="It also serves a --validation file that has no usable CRS.",
    )


class LabelOptions(TableOptions):
    field: str | None = option(
        None,
        str,
        "NAME",
        "The field that holds the classes; by default it is found.",
        Topic.LABELS,
        "Class field",
        page="labels.md",
        widget="field",
    )


class ModelOptions(Options):
    """How to train a model, whether of classes or of values."""

    best: bool = switch(
        "Make the most accurate map, which takes longer.",
        Topic.TRAINING,
        "Make the most accurate map (slower)",
        more="It mixes networks that also see each pixel's surroundings.",
        page="methods.md#the-mix-of---best",
    )
    neurons: int | None = option(
        None,
        parsers.whole(1, limits.NEURONS),
        "N",
        "Hidden neurons; by default 128 to 768, by bands and context.",
        Topic.TRAINING,
        "Hidden neurons (by band count if not set)",
    )
    seed: int = option(
        0,
        parsers.whole(0, 2**32 - 1),
        "N",
        "Seeds the samples, the folds and the hidden layer.",
        Topic.TRAINING,
        "Random seed",
    )
    context: int = option(
        1,
        parsers.window,
        "N",
        "Also learn from the means and textures in N x N pixels; try 3.",
        Topic.TRAINING,
        "Learn from the N x N pixels around each (N odd)",
        page="methods.md#context-smoothing-and-confidence",
    )
    smooth: int = option(
        1,
        parsers.window,
        "N",
        "Average the class scores or the values over N x N pixels.",
        Topic.TRAINING,
        "Smooth over N x N pixels (N odd)",
        page="methods.md#context-smoothing-and-confidence",
    )
    validation: LayerOption = option(
        None,
        parsers.path_or_features,
        "FILE",
        "Test on these labels or plots instead of on held-out ones.",
        Topic.VALIDATION,
        "Test on these labels or plots instead",
        "or a validation raster",
        page="validation.md",
        widget="features",
    )
    validation_layer: str | None = option(
        None,
        str,
        "NAME",
        "The layer of --validation.",
        Topic.VALIDATION,
        widget="layer",
        of="validation",
    )
    compare: Parsed[object, tuple[Any, ...] | None] = option(
        None,
        parsers.names_or_estimators(PEERS),
        "NAME",
        "Also test scikit-learn's forest or svm, on the same samples and folds.",
        Topic.VALIDATION,
        "Also test these models",
        more="Python also takes any scikit-learn model. They are the result's peers.",
        page="methods.md#peers",
        repeats=True,
    )

    def check(self) -> None:
        super().check()
        for name in ("method", "context", "penalty", "affinity", "unlabelled"):
            if self.best and name in self.declared and self.is_changed(name):
                raise OptionError(
                    f"--best makes its own choice in place of --{name}. Give one of the two."
                )
        if self.validation is None and self.given().keys() & {
            "validation_field",
            "validation_layer",
        }:
            raise OptionError("--validation-field and --validation-layer need --validation FILE.")

    def require_peers(self, kind: str) -> None:
        """``kind`` is what scikit-learn calls the estimators that suit the target."""
        for peer in self.compare or ():
            if not isinstance(peer, str) and peer.__sklearn_tags__().estimator_type != kind:
                wanted = f"{', '.join(PEERS)} or a scikit-learn {kind}"
                raise OptionError(f"--compare must be {wanted}, not a {type(peer).__name__}.")


class ClassifierOptions(ModelOptions):
    """How to train and test a model of classes."""

    per_class: int = option(
        1000,
        parsers.whole(1, limits.TRAINING_PIXELS),
        "N",
        "Train on at most N pixels a class.",
        Topic.TRAINING,
        "Maximum training pixels per class",
    )
    validation_field: str | None = option(
        None,
        str,
        "NAME",
        "The class field of --validation.",
        Topic.VALIDATION,
        "Validation class field",
        widget="field",
        of="validation",
    )
    method: Parsed[Names, tuple[str, ...]] = option(
        ("a-optimal",),
        parsers.choices(METHODS),
        "NAME",
        f"{', '.join(METHODS)}. Each that is given makes a map.",
        Topic.PAPERS,
        "Methods (one map each)",
        page="methods.md",
        repeats=True,
    )
    penalty: float | None = option(
        None,
        parsers.real(0, 1e30),
        "NUMBER",
        "The penalty of --method ridge.",
        Topic.PAPERS,
        "Penalty (ridge method)",
    )
    affinity: str = option(
        "cosine",
        parsers.choice(("cosine", "gaussian")),
        "NAME",
        "The similarity of --method affinity: cosine or gaussian.",
        Topic.PAPERS,
        "Similarity (affinity method)",
    )
    unlabelled: int = option(
        0,
        parsers.whole(0, limits.TRAINING_PIXELS),
        "N",
        "Unlabelled pixels that --method affinity draws from the scene.",
        Topic.PAPERS,
        "Unlabelled pixels (affinity method)",
    )
    activation: str = option(
        "softsign",
        parsers.choice(ACTIVATIONS),
        "NAME",
        f"The neurons' function: {', '.join(ACTIVATIONS)}.",
        Topic.PAPERS,
        "Activation",
        more="The method ls-svm ignores it and --neurons.",
    )
    split: str = option(
        "patches",
        parsers.choice(("patches", "pixels")),
        "DESIGN",
        "Hold out whole patches, or random pixels as the papers do, which is optimistic.",
        Topic.PAPERS,
        "Hold out",
        page="validation.md",
    )

    def check(self) -> None:
        super().check()
        if "ridge" in self.method and self.penalty is None:
            raise OptionError("--method ridge needs --penalty, such as --penalty 0.1.")
        owners = {"penalty": "ridge", "affinity": "affinity", "unlabelled": "affinity"}
        for name, method in owners.items():
            if self.is_changed(name) and method not in self.method:
                raise OptionError(f"--{name} has no effect without --method {method}. Add it.")
        if self.validation is not None and self.split == "pixels":
            raise OptionError("--validation and --split pixels are two designs. Give one.")

    @property
    def mapping_methods(self) -> tuple[str, ...]:
        """The methods that each make a map."""
        return (BEST,) if self.best else self.method


class RegressorOptions(ModelOptions):
    """How to train and test a model of values."""

    value_range: Parsed[str | Limits | None, Limits | None] = option(
        None,
        parsers.value_range,
        "LOW:HIGH",
        "The limits of a map of values, such as 0:100, 0: or none; by default the plots'.",
        Topic.MAPPING,
        "Limits of the map, such as 0:100 or 'none'",
        page="regression.md#the-map",
    )
    block_size: float | None = option(
        None,
        parsers.real(1e-3, 1e8),
        "METRES",
        "The side in metres of the blocks of plots that are held out; by default it suits them.",
        Topic.VALIDATION,
        "Side of the held-out blocks, in metres",
        page="regression.md#validation",
    )


class PlotOptions(TableOptions):
    field: NamesOption = option(
        None,
        parsers.names,
        "NAME",
        "The field to map. Several give one band each.",
        Topic.LABELS,
        "Fields to map (one band each)",
        more="It can be left out if only one could be meant.",
        page="regression.md",
        widget="fields",
        repeats=True,
    )
    validation_field: NamesOption = option(
        None,
        parsers.names,
        "NAME",
        "The fields of --validation, in their order.",
        Topic.VALIDATION,
        "Validation fields",
        widget="fields",
        of="validation",
        repeats=True,
    )
