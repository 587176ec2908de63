"""The options for labels and plots, and for training and validating on them."""

from typing import Any

from rselm.base import limits
from rselm.errors import OptionError
from rselm.options import Options, Parsed, Topic, option, parsers, switch
from rselm.options.methods import BEST, METHODS
from rselm.options.types import LayerOption, Names, NamesOption

ACTIVATIONS = ("softsign", "tanh", "sigmoid", "relu")
PEERS = ("forest", "svm")
Limits = tuple[float | None, float | None]


class EncodingOptions(Options, topic=Topic.LABELS):
    encoding: str | None = option(
        parsers.encoding, "The text encoding of a CSV, or of a shapefile with no .cpg."
    )


class TableOptions(EncodingOptions, topic=Topic.LABELS):
    """How to read a file of labels or of plots."""

    layer: str | None = option(
        parsers.text("NAME", "layer"),
        'The layer to read. For labels, "*" makes each layer a class.',
    )
    labels_crs: str | None = option(
        parsers.text("CRS"),
        "The CRS of the labels or plots where it is missing or wrong, such as EPSG:4326.",
        more="It also serves a --validation file that has no usable CRS.",
    )


class LabelOptions(TableOptions, topic=Topic.LABELS):
    field: str | None = option(
        parsers.text("NAME", "field"),
        "The field that holds the classes; by default it is found.",
        "Class field",
        page="labels.md",
    )


class ModelOptions(Options, topic=Topic.TRAINING):
    """How to train a model, whether of classes or of values."""

    best: bool = switch(
        "Make the most accurate map, which takes longer.",
        "Make the most accurate map (slower)",
        more="It averages networks that also see each pixel's surroundings.",
        page="methods.md#the-ensemble-of---best",
    )
    neurons: int | None = option(
        parsers.whole(1, limits.NEURONS),
        "Hidden neurons; by default 80 to 768, by bands and context.",
        "Hidden neurons (by band count if not set)",
    )
    seed: int = option(
        parsers.whole(0, 2**32 - 1),
        "Seeds the samples, the folds and the hidden layer.",
        "Random seed",
        default=0,
    )
    context: int = option(
        parsers.window,
        "Also learn from the means and textures in N x N pixels; try 3.",
        "Learn from the N x N pixels around each (N odd)",
        default=1,
        page="methods.md#context",
    )
    smooth: int | None = option(
        parsers.window,
        "Average over N x N pixels; 1 maps each pixel by itself.",
        "Smooth over N x N pixels (N odd; 1 for none)",
        more="By default, classes are smoothed within edges and values are not smoothed.",
        page="methods.md#smoothing-within-edges",
    )
    validation: LayerOption = option(
        parsers.path_or_features,
        "Test on these labels or plots instead of on held-out ones.",
        "Test on these labels or plots instead",
        "or a validation raster",
        topic=Topic.VALIDATION,
        page="validation.md",
    )
    validation_layer: str | None = option(
        parsers.text("NAME", "layer"),
        "The layer of --validation.",
        topic=Topic.VALIDATION,
        of="validation",
    )
    compare: Parsed[object, tuple[Any, ...] | None] = option(
        parsers.names_or_estimators(PEERS),
        "Also test scikit-learn's forest or svm, on the same samples and folds.",
        "Also test these models",
        topic=Topic.VALIDATION,
        more="Python also takes any scikit-learn model. They are the result's peers.",
        page="methods.md#peers",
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


class ClassifierOptions(ModelOptions, topic=Topic.PAPERS):
    """How to train and test a model of classes."""

    per_class: int = option(
        parsers.whole(1, limits.TRAINING_PIXELS),
        "Train on at most N pixels a class.",
        "Maximum training pixels per class",
        default=1000,
        topic=Topic.TRAINING,
    )
    validation_field: str | None = option(
        parsers.text("NAME", "field"),
        "The class field of --validation.",
        "Validation class field",
        topic=Topic.VALIDATION,
        of="validation",
    )
    method: Parsed[Names, tuple[str, ...]] = option(
        parsers.choices(METHODS),
        f"{', '.join(METHODS)}. Each that is given makes a map.",
        "Methods (one map each)",
        default=("a-optimal",),
        page="methods.md",
    )
    penalty: float | None = option(
        parsers.real(0, 1e30), "The penalty of --method ridge.", "Penalty (ridge method)"
    )
    affinity: str = option(
        parsers.choice(("cosine", "gaussian")),
        "The similarity of --method affinity: cosine or gaussian.",
        "Similarity (affinity method)",
        default="cosine",
    )
    unlabelled: int = option(
        parsers.whole(0, limits.TRAINING_PIXELS),
        "Unlabelled pixels that --method affinity draws from the scene.",
        "Unlabelled pixels (affinity method)",
        default=0,
    )
    activation: str = option(
        parsers.choice(ACTIVATIONS),
        f"The neurons' function: {', '.join(ACTIVATIONS)}.",
        "Activation",
        default="softsign",
        more="The method ls-svm ignores it and --neurons.",
    )
    split: str = option(
        parsers.choice(("patches", "pixels")),
        "Hold out whole patches, or random pixels as the papers do, which is optimistic.",
        "Hold out",
        default="patches",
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

    def require_fit_for_one_class(self) -> None:
        reason = "needs labels of several classes, but this run maps only one"
        self.refuse(["compare", "split"], reason)
        # Its kernel memorises the random pixels that stand for the rest, with those of the class.
        if "ls-svm" in self.method:
            raise OptionError(f"--method ls-svm {reason}.")

    @property
    def mapping_methods(self) -> tuple[str, ...]:
        """The methods that each make a map."""
        return (BEST,) if self.best else self.method


class RegressorOptions(ModelOptions, topic=Topic.MAPPING):
    """How to train and test a model of values."""

    value_range: Parsed[str | Limits | None, Limits | None] = option(
        parsers.value_range,
        "The limits of a map of values, such as 0:100, 0: or none; by default the plots'.",
        "Limits of the map, such as 0:100 or 'none'",
        page="regression.md#the-map",
    )
    block_size: float | None = option(
        parsers.real(1e-3, 1e8, "METRES"),
        "The side in metres of the blocks of plots that are held out; by default it suits them.",
        "Side of the held-out blocks, in metres",
        topic=Topic.VALIDATION,
        page="regression.md#validation",
    )


class KMeansOptions(Options, topic=Topic.TRAINING):
    classes: int = option(
        parsers.whole(2, limits.CLUSTERS),
        "The number of clusters. Ask for about twice as many as you want classes.",
        "Number of clusters",
        default=12,
        page="labels.md#a-map-without-labels",
    )
    seed: int = option(
        parsers.whole(0, 2**32 - 1), "Seeds the sample and k-means.", "Random seed", default=0
    )


class PlotOptions(TableOptions, topic=Topic.LABELS):
    field: NamesOption = option(
        parsers.names,
        "The field to map. Several give one band each.",
        "Fields to map (one band each)",
        more="It can be left out if only one could be meant.",
        page="regression.md",
    )
    validation_field: NamesOption = option(
        parsers.names,
        "The fields of --validation, in their order.",
        "Validation fields",
        topic=Topic.VALIDATION,
        of="validation",
    )
