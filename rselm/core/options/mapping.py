"""The options for applying a model, and for what is written beside its map."""

from rselm.core import parsers
from rselm.core.methods import METHODS
from rselm.core.options import OptionGroup, Topic, option
from rselm.core.options.training import BEST

PRIORS = ("equal", "labels", "scene")


class IntervalOptions(OptionGroup):
    interval: bool = option(
        False,
        parsers.switch,
        "",
        "Also write the lower and upper 90% bounds of a map of values.",
        Topic.OUTPUTS,
        "Also write the 90% bounds of the values",
    )


class UnfamiliarOptions(OptionGroup):
    unfamiliar: bool = option(
        False,
        parsers.switch,
        "",
        "Also write where the scene is unlike the training pixels.",
        Topic.OUTPUTS,
        "Also write the unfamiliar places",
    )


class MapOptions(OptionGroup):
    priors: str | None = option(
        None,
        parsers.choice(*PRIORS),
        "HOW",
        "How common each class is: equal (the default), as in the labels, or as in the scene.",
        Topic.MAPPING,
        "How common each class is",
    )
    confidence: bool = option(
        False,
        parsers.switch,
        "",
        "Also write the probability of each pixel's class.",
        Topic.OUTPUTS,
        "Also write a confidence raster",
    )
    probabilities: bool = option(
        False,
        parsers.switch,
        "",
        "Also write the probability of every class, one band each.",
        Topic.OUTPUTS,
        "Also write each class's probability",
    )


class SaveOptions(OptionGroup):
    save_model: str | None = option(
        None,
        parsers.path,
        "FILE",
        "Also save the model, for predict.",
        Topic.OUTPUTS,
        "Also save the model, for Predict",
        kind="saved",
    )


class ReviewOptions(OptionGroup):
    review: bool = option(
        False,
        parsers.switch,
        "",
        "Also write a GeoPackage of suspect labels and places to label.",
        Topic.OUTPUTS,
        "Also find suspect labels and places to label",
    )


class SampleTableOptions(OptionGroup):
    save_samples: str | None = option(
        None,
        parsers.path,
        "FILE",
        "Also write the training table, with its features, as CSV.",
        Topic.OUTPUTS,
        "Also write the training table",
        kind="saved",
    )


class LegendOptions(OptionGroup):
    legend: str | None = option(
        None,
        parsers.path,
        "FILE",
        "Your codes, names and colours: a CSV, a QGIS style or a map.",
        Topic.CLASSES,
        "Legend (a CSV, a QGIS style or a map)",
        kind="file",
    )


class TitleOptions(OptionGroup):
    title: str | None = option(
        None, str, "TEXT", "The title of the report or figure.", Topic.OUTPUTS, "Title"
    )


class ColourOptions(OptionGroup):
    rgb: tuple[str, ...] | None = option(
        None,
        parsers.three_bands,
        "LIST",
        "The bands to show as red, green and blue, such as nir,red,green.",
        Topic.OUTPUTS,
        "Bands to show in colour, such as nir,red,green",
    )


class PredictOptions(OptionGroup):
    method: tuple[str, ...] | None = option(
        None,
        parsers.choices(*METHODS, BEST),
        "NAME",
        "Map only this method of those in the model.",
        Topic.MAPPING,
        "Only these methods of the model",
        repeats=True,
    )
    smooth: int | None = option(
        None,
        parsers.window,
        "N",
        "Smooth over N x N instead of as trained.",
        Topic.MAPPING,
        "Smooth over N x N (as trained if not set)",
    )


class AdaptOptions(OptionGroup):
    adapt: bool = option(
        False,
        parsers.switch,
        "",
        "Match the bands of another date to the training scene's.",
        Topic.BANDS,
        "Match another date's bands to the training scene",
    )
