"""The inputs of each algorithm, as plain data. A test checks them against rselm's options."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

# Saved batches store a method by its position, so new ones go at the end.
METHODS = ("a-optimal", "plain", "cv", "ridge", "affinity", "multilayer", "ls-svm")
PRIORS = ("equal", "labels", "scene")
ACTIVATIONS = ("softsign", "tanh", "sigmoid", "relu")


@dataclass(frozen=True)
class Input:
    """An argument or option of the command. In QGIS its name is in upper case."""

    name: str
    kind: str  # A key of ``parameters.BUILDERS``.
    label: str
    default: Any = None
    advanced: bool = False
    choices: tuple[str, ...] = ()
    limits: tuple[float, ...] = ()  # The minimum, and then the maximum if there is one.
    parent: str = ""  # For a field, the key of its layer.
    layer_option: str = ""  # The flag that chooses a layer, if this file has several.
    other_label: str = ""  # The label of a second parameter, which takes another kind of file.
    separator: str = ","  # Joins the values, if a script gives a list for a text.

    @property
    def key(self) -> str:
        return self.name.upper()

    @property
    def other_key(self) -> str:
        return self.key + ("_PATH" if self.kind == "scene" else "_RASTER")

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


@dataclass(frozen=True)
class Command:
    name: str
    title: str
    help: tuple[str, ...]  # Paragraphs of HTML.
    arguments: tuple[Input, ...]
    options: tuple[Input, ...]
    writes: str  # The main file's key in the ``outputs`` of the command's result.
    measures_accuracy: bool = False

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.arguments + self.options


def _advanced(*options: Input) -> tuple[Input, ...]:
    return tuple(replace(option, advanced=True) for option in options)


_SCENE = Input("scene", "scene", "Scene", other_label="or a Landsat MTL file, .tar or folder")
_MAP = Input("map", "raster", "Map")
_LABELS = Input(
    "labels", "features", "Labels", layer_option="--layer", other_label="or a label raster"
)
_FIELD = Input("field", "field", "Class field", parent="LABELS")
_METHOD = Input("method", "choices", "Methods (one map each)", ("a-optimal",), choices=METHODS)
_SMOOTH = Input("smooth", "whole", "Smooth over N x N pixels (N odd)", 1, limits=(1, 15))
_PRIORS = Input("priors", "choice", "How common each class is (equal if not set)", choices=PRIORS)
_SEED = Input("seed", "whole", "Random seed", 0, limits=(0,))
_NODATA = Input("nodata", "text", "Nodata values, such as 0 or 0;9999, or 'none'", separator=";")
_JOBS = Input("jobs", "whole", "Threads (one per core if not set)", limits=(1, 1024))

_PIXELS = _advanced(
    Input("bands", "text", "Bands, such as 2-7 or red,nir,swir1"),
    _NODATA,
    Input("mask", "features", "Work only inside these polygons", other_label="or a mask raster"),
    Input("keep_clouds", "switch", "Keep clouds and shadows", False),
)
_TRAINING = (
    _FIELD,
    Input("best", "switch", "Make the most accurate map (slower)", False),
    _METHOD,
    Input("per_class", "whole", "Maximum training pixels per class", 1000, limits=(1, 1_000_000)),
    *_advanced(
        Input("split", "choice", "Hold out", "patches", choices=("patches", "pixels")),
        Input(
            "validation",
            "features",
            "Measure accuracy on these labels instead",
            layer_option="--validation-layer",
            other_label="or a validation raster",
        ),
        Input("validation_field", "field", "Validation class field", parent="VALIDATION"),
        Input("compare", "text", "Also test these classifiers: forest, svm or forest,svm"),
        Input(
            "context", "whole", "Add neighbourhood means and textures (N odd)", 1, limits=(1, 15)
        ),
        _SMOOTH,
        Input("neurons", "whole", "Hidden neurons (by band count if not set)", limits=(1, 5000)),
        Input("activation", "choice", "Activation", "softsign", choices=ACTIVATIONS),
        Input("penalty", "real", "Penalty (ridge method)", limits=(0,)),
        Input(
            "affinity",
            "choice",
            "Similarity (affinity method)",
            "cosine",
            choices=("cosine", "gaussian"),
        ),
        Input(
            "unlabelled", "whole", "Unlabelled pixels (affinity method)", 0, limits=(0, 1_000_000)
        ),
        _SEED,
    ),
    *_PIXELS,
)
_EXTRA_MAPS = (
    Input("confidence", "switch", "Also write a confidence raster", False),
    *_advanced(Input("probabilities", "switch", "Also write each class's probability", False)),
)

_ABOUT_SCENE = (
    "<b>Scene</b> is a multiband raster. For a Landsat product as downloaded, leave it empty and "
    "choose the MTL file or .tar below it, or type the path of a folder of bands. Clouds are then "
    "masked."
)
_ABOUT_LABELS = (
    "<b>Labels</b> are polygons, lines or points with a class name or code, in any CRS. "
    "Selections, filters and unsaved edits count. Leave <b>Class field</b> empty to detect it. "
    "Draw several separate patches of each class: "
    "accuracy is measured on patches that were held out."
)
_ABOUT_BEST = (
    "<b>Make the most accurate map</b> also learns from each pixel's surroundings. Leave the "
    "methods and the neighbourhood means at their defaults, since it chooses its own."
)

COMMANDS = (
    Command(
        "classify",
        "Classify",
        (
            "Trains on labelled areas, and writes a land-cover map with an accuracy report.",
            _ABOUT_SCENE,
            _ABOUT_LABELS,
            "The default method, <b>a-optimal</b>, chooses its own penalty. The report is written "
            "beside the map, and linked in the Results Viewer.",
            _ABOUT_BEST,
        ),
        (_SCENE, _LABELS),
        (*_TRAINING, *_EXTRA_MAPS, *_advanced(_PRIORS, _JOBS)),
        "map",
        measures_accuracy=True,
    ),
    Command(
        "train",
        "Train",
        (
            "Trains on labelled areas, measures accuracy, and saves a model for Predict.",
            _ABOUT_SCENE,
            _ABOUT_LABELS,
            _ABOUT_BEST,
        ),
        (_SCENE, _LABELS),
        (*_TRAINING, *_advanced(_JOBS)),
        "model",
        measures_accuracy=True,
    ),
    Command(
        "predict",
        "Predict",
        (
            "Maps a scene with a model from Train. Landsat bands are matched across sensors.",
            _ABOUT_SCENE,
        ),
        (Input("model", "model", "Model"), _SCENE),
        (
            Input("adapt", "switch", "Match another date's bands to the training scene", False),
            *_EXTRA_MAPS,
            *_advanced(
                replace(_PRIORS, label="How common each class is (as in the model if not set)"),
                replace(_METHOD, label="Only these methods of the model", default=None),
                replace(_SMOOTH, label="Smooth over N x N (as trained if not set)", default=None),
            ),
            *_PIXELS,
            *_advanced(_JOBS),
        ),
        "map",
    ),
    Command(
        "assess",
        "Assess",
        (
            "Measures the accuracy and class areas of any classified raster against reference "
            "points, polygons or a raster.",
            "Choose the design <b>stratified</b> if the reference is a random sample by map class, "
            "such as one from Validation points. Areas are then adjusted for the map's errors.",
            "The report's name ends in .report.html.",
        ),
        (
            _MAP,
            replace(
                _LABELS, name="reference", label="Reference", other_label="or a reference raster"
            ),
        ),
        (
            replace(_FIELD, parent="REFERENCE"),
            Input(
                "design", "choice", "Sampling design", "unknown", choices=("unknown", "stratified")
            ),
            *_advanced(_NODATA, _JOBS),
        ),
        "report_html",
        measures_accuracy=True,
    ),
    Command(
        "points",
        "Validation points",
        (
            "Draws random points in each class of a map.",
            "Fill in each point's <b>class</b> from its drop-down list, then run Assess with the "
            "design <b>stratified</b>. The map's own class is hidden, so that it cannot bias you.",
        ),
        (_MAP,),
        (
            Input("size", "whole", "Points (from the target if not set)", limits=(1, 1_000_000)),
            Input("standard_error", "real", "Target standard error", 0.015, limits=(0.0005, 0.5)),
            Input("min_per_class", "whole", "Minimum points per class", 50, limits=(2, 1_000_000)),
            *_advanced(
                Input("expected_accuracy", "real", "Expected accuracy", 0.8, limits=(0.01, 0.99)),
                _SEED,
                _NODATA,
                _JOBS,
            ),
        ),
        "points",
    ),
)
