"""The options for labels and plots, and for training and validating on them."""

from typing import Any

from rselm.core import limits, parsers
from rselm.core.methods import METHODS
from rselm.core.options import OptionGroup, Topic, option, same_option
from rselm.errors import OptionError

ACTIVATIONS = ("softsign", "tanh", "sigmoid", "relu")
PEERS = ("forest", "svm")
BEST = "best"  # The name under which results and models list the method of --best.


class LabelOptions(OptionGroup):
    field: str | None = option(
        None,
        str,
        "NAME",
        "The field that holds the classes.",
        Topic.LABELS,
        "Class field",
        kind="field",
    )
    layer: str | None = option(
        None,
        str,
        "NAME",
        'The layer that holds the labels; "*" makes each layer a class.',
        Topic.LABELS,
        kind="layer",
    )
    encoding: str | None = option(
        None,
        parsers.encoding,
        "NAME",
        "The text encoding of a CSV, or of a shapefile with no .cpg.",
        Topic.LABELS,
    )
    labels_crs: str | None = option(
        None,
        str,
        "CRS",
        "The labels' CRS where it is missing or wrong, such as EPSG:4326.",
        Topic.LABELS,
    )


class TrainingOptions(OptionGroup):
    best: bool = option(
        False,
        parsers.switch,
        "",
        "Make the most accurate map, which takes longer.",
        Topic.TRAINING,
        "Make the most accurate map (slower)",
    )
    method: tuple[str, ...] = option(
        ("a-optimal",),
        parsers.choices(*METHODS),
        "NAME",
        f"{', '.join(METHODS)}. Repeat it for one map each.",
        Topic.TRAINING,
        "Methods (one map each)",
        repeats=True,
    )
    penalty: float | None = option(
        None,
        parsers.real(0, 1e30),
        "NUMBER",
        "The penalty of --method ridge.",
        Topic.TRAINING,
        "Penalty (ridge method)",
    )
    affinity: str = option(
        "cosine",
        parsers.choice("cosine", "gaussian"),
        "NAME",
        "cosine or gaussian, for --method affinity.",
        Topic.TRAINING,
        "Similarity (affinity method)",
    )
    unlabelled: int = option(
        0,
        parsers.whole(0, limits.TRAINING_PIXELS),
        "N",
        "Unlabelled pixels that --method affinity draws from the scene.",
        Topic.TRAINING,
        "Unlabelled pixels (affinity method)",
    )
    per_class: int = option(
        1000,
        parsers.whole(1, limits.TRAINING_PIXELS),
        "N",
        "Train on at most N pixels a class.",
        Topic.TRAINING,
        "Maximum training pixels per class",
    )
    neurons: int | None = option(
        None,
        parsers.whole(1, limits.NEURONS),
        "N",
        "Hidden neurons; by default 128 to 768, by bands and context.",
        Topic.TRAINING,
        "Hidden neurons (by band count if not set)",
    )
    activation: str = option(
        "softsign",
        parsers.choice(*ACTIVATIONS),
        "NAME",
        f"{', '.join(ACTIVATIONS)}.",
        Topic.TRAINING,
        "Activation",
    )
    seed: int = option(
        0,
        parsers.whole(0, 2**32 - 1),
        "N",
        "Seeds the samples and the hidden layer.",
        Topic.TRAINING,
        "Random seed",
    )
    context: int = option(
        1,
        parsers.window,
        "N",
        "Also learn from the means and textures around a pixel; try 3.",
        Topic.TRAINING,
        "Learn from the N x N pixels around each (N odd)",
    )
    smooth: int = option(
        1,
        parsers.window,
        "N",
        "Average the class scores over N x N pixels.",
        Topic.TRAINING,
        "Smooth over N x N pixels (N odd)",
    )

    def __post_init__(self) -> None:
        for name in ("method", "context", "penalty", "affinity", "unlabelled") if self.best else ():
            if getattr(self, name) != getattr(TrainingOptions, name):
                raise OptionError(
                    f"--best makes its own choice in place of --{name}. Give one of the two."
                )
        if "ridge" in self.method and self.penalty is None:
            raise OptionError("--method ridge needs --penalty, such as --penalty 0.1.")
        owners = {"penalty": "ridge", "affinity": "affinity", "unlabelled": "affinity"}
        for name, method in owners.items():
            if getattr(self, name) != getattr(TrainingOptions, name) and method not in self.method:
                raise OptionError(f"--{name} has no effect without --method {method}. Add it.")

    @property
    def mapping_methods(self) -> tuple[str, ...]:
        """The methods that each make a map."""
        return (BEST,) if self.best else self.method


class ValidationOptions(OptionGroup):
    split: str = option(
        "patches",
        parsers.choice("patches", "pixels"),
        "DESIGN",
        "Hold out whole patches, or random pixels (optimistic).",
        Topic.VALIDATION,
        "Hold out",
    )
    validation: Any = option(
        None,
        parsers.path_or_features,
        "FILE",
        "Measure accuracy on these labels instead.",
        Topic.VALIDATION,
        "Measure accuracy on these labels instead",
        "or a validation raster",
        kind="features",
    )
    validation_field: str | None = option(
        None,
        str,
        "NAME",
        "The class field of --validation.",
        Topic.VALIDATION,
        "Validation class field",
        kind="field",
        of="validation",
    )
    validation_layer: str | None = option(
        None,
        str,
        "NAME",
        "The layer of --validation.",
        Topic.VALIDATION,
        kind="layer",
        of="validation",
    )
    compare: tuple[Any, ...] | None = option(
        None,
        parsers.names_or_estimators("classifier", *PEERS),
        "NAME",
        "Also test scikit-learn's forest or svm, on the same pixels and folds. Repeatable.",
        Topic.VALIDATION,
        "Also test these classifiers",
        repeats=True,
    )

    def __post_init__(self) -> None:
        if self.validation is not None and self.split == "pixels":
            raise OptionError("--validation and --split pixels are two designs. Give one.")
        if self.validation is None and (self.validation_field or self.validation_layer):
            raise OptionError("--validation-field and --validation-layer need --validation FILE.")

    @property
    def design(self) -> str:
        return self.split if self.validation is None else "file"


class PlotOptions(OptionGroup):
    """Where the measurements of regress are."""

    field: tuple[str, ...] | None = option(
        None,
        parsers.names,
        "NAME",
        "The field to map. Repeat it for one band each.",
        Topic.PLOTS,
        "Fields to map (one band each)",
        kind="fields",
        repeats=True,
    )
    layer: str | None = option(
        None, str, "NAME", "The layer that holds the plots.", Topic.PLOTS, kind="layer"
    )
    encoding: str | None = same_option(LabelOptions, "encoding", Topic.PLOTS)
    labels_crs: str | None = option(
        None,
        str,
        "CRS",
        "The plots' CRS where it is missing or wrong, such as EPSG:4326.",
        Topic.PLOTS,
    )


class RegressionOptions(OptionGroup):
    value_range: tuple[float | None, float | None] | None = option(
        None,
        parsers.value_range,
        "LOW:HIGH",
        "The map's limits, such as 0:100, 0: or none; by default those of the plots.",
        Topic.MAPPING,
        "Limits of the map, such as 0:100 or 'none'",
    )
    neurons: int | None = option(
        None,
        parsers.whole(1, limits.NEURONS),
        "N",
        "Hidden neurons; by default 256 or 512.",
        Topic.TRAINING,
        "Hidden neurons (by band count if not set)",
    )
    seed: int = option(
        0,
        parsers.whole(0, 2**32 - 1),
        "N",
        "Seeds the folds and the hidden layer.",
        Topic.TRAINING,
        "Random seed",
    )
    context: int = same_option(TrainingOptions, "context", Topic.TRAINING)
    block_size: float | None = option(
        None,
        parsers.real(1e-3, 1e8),
        "METRES",
        "The side of the blocks that are held out; by default it suits the plots.",
        Topic.VALIDATION,
        "Side of the held-out blocks, in metres",
    )
    validation: Any = option(
        None,
        parsers.path_or_features,
        "FILE",
        "Measure the errors on these plots instead.",
        Topic.VALIDATION,
        "Measure errors on these plots instead",
        "or a validation raster",
        kind="features",
    )
    validation_field: tuple[str, ...] | None = option(
        None,
        parsers.names,
        "NAME",
        "The fields of --validation, in their order.",
        Topic.VALIDATION,
        "Validation fields",
        kind="fields",
        of="validation",
        repeats=True,
    )
    validation_layer: str | None = same_option(
        ValidationOptions, "validation_layer", Topic.VALIDATION
    )
    compare: tuple[Any, ...] | None = option(
        None,
        parsers.names_or_estimators("regressor", *PEERS),
        "NAME",
        "Also test scikit-learn's forest or svm, on the same plots and folds. Repeatable.",
        Topic.VALIDATION,
        "Also test these regressors",
        repeats=True,
    )

    def __post_init__(self) -> None:
        if self.validation is None and (self.validation_field or self.validation_layer):
            raise OptionError("--validation-field and --validation-layer need --validation FILE.")
