"""Every option: its default, its help, and the parser that checks its value.

The command line and job files take their options from here, and a test holds the signatures of the
Python functions to them. This module imports no numerical library, so that ``--help`` is quick.
"""

import dataclasses
import os
from dataclasses import dataclass
from typing import Any

from rselm.core import limits, parsers
from rselm.core.methods import METHODS
from rselm.errors import OptionError

ACTIVATIONS = ("softsign", "tanh", "sigmoid", "relu")
COMBINATIONS = ("mosaic", "median", "dates")
PEERS = ("forest", "svm")
PRIORS = ("equal", "labels", "scene")
BEST = "best"  # The name under which results and models list the method of --best.
INDICES = ("NDVI", "EVI", "SAVI", "NDWI", "MNDWI", "NDBI", "NDMI", "NBR")


def _option(
    default: Any, parse: parsers.Parser, value: str, text: str, repeats: bool = False
) -> Any:
    """``value`` is what --help calls the option's value. If it is empty, the option is a switch."""
    return dataclasses.field(
        default=default, metadata={"parse": parse, "value": value, "help": text, "repeats": repeats}
    )


def _like(group: type, name: str) -> Any:
    """The same option as in another group."""
    own = next(field for field in dataclasses.fields(group) if field.name == name)
    return dataclasses.field(default=own.default, metadata=own.metadata)


@dataclass(frozen=True)
class SceneOptions:
    bands: tuple[str, ...] | None = _option(
        None,
        parsers.texts,
        "LIST",
        "Bands to use, by number, name or role: 2-7 or red,nir,swir1.",
        repeats=True,
    )
    nodata: parsers.Fill | None = _option(
        None,
        parsers.nodata,
        "VALUE",
        "A value that marks missing pixels, or none. Repeat it for several.",
        repeats=True,
    )
    mask: Any = _option(
        None,
        parsers.path_or_features,
        "FILE",
        "Work only inside these polygons, or where this raster is not 0.",
    )
    keep_clouds: bool = _option(
        False,
        parsers.switch,
        "",
        "Do not mask what a quality band flags as cloud or shadow.",
    )


@dataclass(frozen=True)
class AreaOptions:
    """How scenes and further layers make a study area."""

    combine: str | None = _option(
        None,
        parsers.choice(*COMBINATIONS),
        "HOW",
        "For several scenes: mosaic (the first clear pixel), median, or dates (all as features).",
    )
    clouds: tuple[str, ...] | None = _option(
        None,
        parsers.paths,
        "FILE",
        "A raster that is not 0 on cloud, a pattern of them, or a band of the scene. Repeatable.",
        repeats=True,
    )
    extra: tuple[str, ...] | None = _option(
        None,
        parsers.paths,
        "FILE",
        "A further layer on any grid, such as elevation. Repeatable.",
        repeats=True,
    )
    index: tuple[str, ...] | None = _option(
        None,
        parsers.choices(*INDICES),
        "NAME",
        f"An index as a further band: {', '.join(INDICES)}. Repeatable.",
        repeats=True,
    )
    exclude: Any = _option(
        None,
        parsers.path_or_features,
        "FILE",
        "Leave out these polygons, or where this raster is not 0.",
    )
    crop: bool = _option(False, parsers.switch, "", "Cut the grid to --mask.")
    crs: str | None = _option(
        None, parsers.crs, "CRS", "The output's CRS; by default the first scene's."
    )
    resolution: float | None = _option(
        None, parsers.real(1e-9, 1e7), "SIZE", "The output's pixel size, in the units of its CRS."
    )


@dataclass(frozen=True)
class LabelOptions:
    field: str | None = _option(None, str, "NAME", "The field that holds the classes.")
    layer: str | None = _option(
        None, str, "NAME", 'The layer that holds the labels; "*" makes each layer a class.'
    )
    encoding: str | None = _option(
        None,
        parsers.encoding,
        "NAME",
        "The text encoding of a CSV, or of a shapefile with no .cpg.",
    )
    labels_crs: str | None = _option(
        None, str, "CRS", "The labels' CRS where it is missing or wrong, such as EPSG:4326."
    )


@dataclass(frozen=True)
class TrainingOptions:
    best: bool = _option(
        False, parsers.switch, "", "Make the most accurate map, in about three times as long."
    )
    method: tuple[str, ...] = _option(
        ("a-optimal",),
        parsers.choices(*METHODS),
        "NAME",
        f"{', '.join(METHODS)}. Repeat it for one map each.",
        repeats=True,
    )
    penalty: float | None = _option(
        None, parsers.real(0, 1e30), "NUMBER", "The penalty of --method ridge."
    )
    affinity: str = _option(
        "cosine",
        parsers.choice("cosine", "gaussian"),
        "NAME",
        "cosine or gaussian, for --method affinity.",
    )
    unlabelled: int = _option(
        0,
        parsers.whole(0, limits.TRAINING_PIXELS),
        "N",
        "Unlabelled pixels that --method affinity draws from the scene.",
    )
    per_class: int = _option(
        1000, parsers.whole(1, limits.TRAINING_PIXELS), "N", "Train on at most N pixels a class."
    )
    neurons: int | None = _option(
        None,
        parsers.whole(1, limits.NEURONS),
        "N",
        "Hidden neurons; by default 128 to 768, by bands and context.",
    )
    activation: str = _option(
        "softsign", parsers.choice(*ACTIVATIONS), "NAME", f"{', '.join(ACTIVATIONS)}."
    )
    seed: int = _option(
        0, parsers.whole(0, 2**32 - 1), "N", "Seeds the samples and the hidden layer."
    )
    context: int = _option(
        1, parsers.window, "N", "Also learn from the means and textures around a pixel; try 3."
    )
    smooth: int = _option(1, parsers.window, "N", "Average the class scores over N x N pixels.")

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


@dataclass(frozen=True)
class ValidationOptions:
    split: str = _option(
        "patches",
        parsers.choice("patches", "pixels"),
        "DESIGN",
        "Hold out whole patches, or random pixels (optimistic).",
    )
    validation: Any = _option(
        None, parsers.path_or_features, "FILE", "Measure accuracy on these labels instead."
    )
    validation_field: str | None = _option(None, str, "NAME", "The class field of --validation.")
    validation_layer: str | None = _option(None, str, "NAME", "The layer of --validation.")
    compare: tuple[Any, ...] | None = _option(
        None,
        parsers.names_or_estimators("classifier", *PEERS),
        "NAME",
        "Also test scikit-learn's forest or svm, on the same pixels and folds. Repeatable.",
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


@dataclass(frozen=True)
class PlotOptions:
    """Where the measurements of regress are."""

    field: tuple[str, ...] | None = _option(
        None, parsers.names, "NAME", "The field to map. Repeat it for one band each.", repeats=True
    )
    layer: str | None = _option(None, str, "NAME", "The layer that holds the plots.")
    encoding: str | None = _like(LabelOptions, "encoding")
    labels_crs: str | None = _option(
        None, str, "CRS", "The plots' CRS where it is missing or wrong, such as EPSG:4326."
    )


@dataclass(frozen=True)
class RegressionOptions:
    value_range: tuple[float | None, float | None] | None = _option(
        None,
        parsers.value_range,
        "LOW:HIGH",
        "The map's limits, such as 0:100, 0: or none; by default those of the plots.",
    )
    neurons: int | None = _option(
        None, parsers.whole(1, limits.NEURONS), "N", "Hidden neurons; by default 256 or 512."
    )
    seed: int = _option(
        0, parsers.whole(0, 2**32 - 1), "N", "Seeds the folds and the hidden layer."
    )
    context: int = _like(TrainingOptions, "context")
    block_size: float | None = _option(
        None,
        parsers.real(1e-3, 1e8),
        "METRES",
        "The side of the blocks that are held out; by default it suits the plots.",
    )
    validation: Any = _option(
        None, parsers.path_or_features, "FILE", "Measure the errors on these plots instead."
    )
    validation_field: tuple[str, ...] | None = _option(
        None, parsers.names, "NAME", "The fields of --validation, in their order.", repeats=True
    )
    validation_layer: str | None = _like(ValidationOptions, "validation_layer")
    compare: tuple[Any, ...] | None = _option(
        None,
        parsers.names_or_estimators("regressor", *PEERS),
        "NAME",
        "Also test scikit-learn's forest or svm, on the same plots and folds. Repeatable.",
        repeats=True,
    )

    def __post_init__(self) -> None:
        if self.validation is None and (self.validation_field or self.validation_layer):
            raise OptionError("--validation-field and --validation-layer need --validation FILE.")


@dataclass(frozen=True)
class IntervalOptions:
    interval: bool = _option(
        False, parsers.switch, "", "Also write the lower and upper 90% bounds of a map of values."
    )


@dataclass(frozen=True)
class MapOptions:
    priors: str | None = _option(
        None,
        parsers.choice(*PRIORS),
        "HOW",
        "How common each class is: equal (the default), as in the labels, or as in the scene.",
    )
    confidence: bool = _option(
        False, parsers.switch, "", "Also write the probability of each pixel's class."
    )
    probabilities: bool = _option(
        False, parsers.switch, "", "Also write the probability of every class, one band each."
    )


@dataclass(frozen=True)
class SaveOptions:
    save_model: str | None = _option(
        None, parsers.path, "FILE", "Also save the model, for predict."
    )


@dataclass(frozen=True)
class ReviewOptions:
    review: bool = _option(
        False, parsers.switch, "", "Also write a GeoPackage of suspect labels and places to label."
    )


@dataclass(frozen=True)
class SampleTableOptions:
    save_samples: str | None = _option(
        None, parsers.path, "FILE", "Also write the training table, with its features, as CSV."
    )


@dataclass(frozen=True)
class LegendOptions:
    legend: str | None = _option(
        None, parsers.path, "FILE", "Your codes, names and colours: a CSV, a QGIS style or a map."
    )


@dataclass(frozen=True)
class TitleOptions:
    title: str | None = _option(None, str, "TEXT", "The title of the report or figure.")


@dataclass(frozen=True)
class ColourOptions:
    rgb: tuple[str, ...] | None = _option(
        None,
        parsers.three_bands,
        "LIST",
        "The bands to show as red, green and blue, such as nir,red,green.",
    )


@dataclass(frozen=True)
class PredictOptions:
    method: tuple[str, ...] | None = _option(
        None,
        parsers.choices(*METHODS, BEST),
        "NAME",
        "Map only this method of those in the model.",
        repeats=True,
    )
    smooth: int | None = _option(
        None, parsers.window, "N", "Smooth over N x N instead of as trained."
    )


@dataclass(frozen=True)
class AdaptOptions:
    adapt: bool = _option(
        False, parsers.switch, "", "Match the bands of another date to the training scene's."
    )


@dataclass(frozen=True)
class ClassifiedOptions:
    nodata: parsers.Fill | None = _option(
        None,
        parsers.nodata,
        "VALUE",
        "The map's value for unclassified pixels, or none. Repeat it for several.",
        repeats=True,
    )


@dataclass(frozen=True)
class MergeOptions:
    merge: tuple[str, ...] | None = _option(
        None,
        parsers.merges,
        "RULE",
        'Merge or rename classes, as in "Floodplain=Water" or "Oak,Pine=Forest". Repeatable.',
        repeats=True,
    )


@dataclass(frozen=True)
class CleanOptions:
    min_area: float | None = _option(
        None, parsers.real(0, 1e9), "HA", "Patches of fewer hectares join their neighbours."
    )


@dataclass(frozen=True)
class ChangeOptions:
    min_area: float | None = _option(
        None, parsers.real(0, 1e9), "HA", "Patches of change of fewer hectares count as unchanged."
    )
    min_confidence: float | None = _option(
        None,
        parsers.real(0, 1),
        "NUMBER",
        "Leave change out where a map's confidence raster is below this, from 0 to 1.",
    )


@dataclass(frozen=True)
class PolygonOptions:
    simplify: float | None = _option(
        None,
        parsers.real(0, 1e7),
        "METRES",
        "Smooth away corners of about this size; try the pixel size.",
    )


@dataclass(frozen=True)
class ZoneOptions:
    zones: Any = _option(
        None, parsers.path_or_features, "FILE", "Give the areas within each of these polygons."
    )
    zone_field: str | None = _option(None, str, "NAME", "The field that names the zones.")
    zone_layer: str | None = _option(None, str, "NAME", "The layer that holds the zones.")
    encoding: str | None = _option(
        None, parsers.encoding, "NAME", "The text encoding of a shapefile with no .cpg."
    )

    def __post_init__(self) -> None:
        if self.zones is None and (self.zone_field or self.zone_layer):
            raise OptionError("--zone-field and --zone-layer need --zones FILE.")


@dataclass(frozen=True)
class FigureOptions:
    width: float = _option(17.0, parsers.real(6, 120), "CM", "The figure's width in centimetres.")
    dpi: int = _option(300, parsers.whole(50, 1200), "N", "Dots per inch.")
    field: str | None = _option(None, str, "NAME", "The band to draw, of a map of several values.")


@dataclass(frozen=True)
class AssessOptions:
    design: str = _option(
        "unknown",
        parsers.choice("unknown", "stratified"),
        "NAME",
        "'stratified' if the reference is a random sample by map class: adds adjusted areas.",
    )


@dataclass(frozen=True)
class SampleOptions:
    standard_error: float = _option(
        0.015, parsers.real(0.0005, 0.5), "NUMBER", "The target standard error of overall accuracy."
    )
    expected_accuracy: float = _option(
        0.8,
        parsers.real(0.01, 0.99),
        "NUMBER",
        "A guess at the map's accuracy, for the sample's size.",
    )
    size: int | None = _option(
        None, parsers.whole(1, limits.VALIDATION_POINTS), "N", "Draw N points, whatever the target."
    )
    min_per_class: int = _option(
        50, parsers.whole(2, limits.VALIDATION_POINTS), "N", "The fewest points in a class."
    )
    seed: int = _option(0, parsers.whole(0, 2**32 - 1), "N", "Seeds the draw.")


@dataclass(frozen=True)
class BatchOptions:
    model: str | None = _option(
        None, parsers.path, "FILE", "Apply this model to each scene that names no labels or model."
    )


@dataclass(frozen=True)
class ClusterOptions:
    scheduler: str | None = _option(
        None,
        parsers.address,
        "ADDRESS",
        "Run on this Dask scheduler, such as tcp://127.0.0.1:8786.",
    )


@dataclass(frozen=True)
class ThreadOptions:
    jobs: int | None = _option(None, parsers.whole(1, 1024), "N", "Threads; by default one a core.")

    @property
    def threads(self) -> int:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return self.jobs or (len(usable) if usable else os.cpu_count() or 1)


@dataclass(frozen=True)
class WriteOptions:
    overwrite: bool = _option(False, parsers.switch, "", "Replace outputs that exist.")


# rselm 1.0.0 did not have these options.
LATER_OPTIONS = {
    *(field.name for field in dataclasses.fields(AreaOptions)),
    *("best", "compare", "priors", "adapt"),
    *("legend", "title", "rgb", "review", "save_samples", "merge", "interval"),
}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
