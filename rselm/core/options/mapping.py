"""The options for applying a model, and for what is written beside its map."""

from collections import ChainMap

from rselm.core import parsers
from rselm.core.methods import BEST, METHODS
from rselm.core.options import Options, Topic, option, switch
from rselm.core.options.types import BandsOption, FileOption, NamesOption

PRIORS = ("equal", "labels", "scene")


class TitleOptions(Options):
    title: str | None = option(
        None, str, "TEXT", "The title of the report or figure.", Topic.OUTPUTS, "Title"
    )


class ColourOptions(Options):
    rgb: BandsOption = option(
        None,
        parsers.three_bands,
        "LIST",
        "The bands to show as red, green and blue, such as nir,red,green.",
        Topic.OUTPUTS,
        "Bands to show in colour, such as nir,red,green",
        more="By default the colours are true.",
    )


class LegendOptions(Options):
    legend: FileOption = option(
        None,
        parsers.path,
        "FILE",
        "Your codes, names and colours: a CSV, a QGIS style or a map.",
        Topic.CLASSES,
        "Legend (a CSV, a QGIS style or a map)",
        page="maps.md#your-own-codes-names-and-colours",
        widget="file",
    )


class MapOptions(TitleOptions, ColourOptions):
    """The options of every command that maps a scene."""

    unfamiliar: bool = switch(
        "Also write where the scene is unlike the training pixels.",
        Topic.OUTPUTS,
        "Also write the unfamiliar places",
        more="--exclude takes that raster.",
        page="methods.md#unfamiliar-places",
    )


class ClassMapOptions(MapOptions, LegendOptions):
    priors: str | None = option(
        None,
        parsers.choice(PRIORS),
        "HOW",
        "How common each class is: equal (the default), as in the labels, or as in the scene.",
        Topic.MAPPING,
        "How common each class is",
        more="A saved model remembers the choice.",
        page="methods.md#priors",
    )
    confidence: bool = switch(
        "Also write the probability of each pixel's class.",
        Topic.OUTPUTS,
        "Also write a confidence raster",
    )
    probabilities: bool = switch(
        "Also write the probability of every class, one band each.",
        Topic.OUTPUTS,
        "Also write each class's probability",
    )


class ValueMapOptions(MapOptions):
    interval: bool = switch(
        "Also write the lower and upper 90% bounds of a map of values.",
        Topic.OUTPUTS,
        "Also write the 90% bounds of the values",
        more="Places that are unlike the plots get none.",
        page="regression.md#bounds",
    )


class SaveModelOptions(Options):
    save_model: FileOption = option(
        None,
        parsers.path,
        "FILE",
        "Also save the model, for predict.",
        Topic.OUTPUTS,
        "Also save the model, for Predict",
        widget="saved",
    )


class SaveSamplesOptions(Options):
    save_samples: FileOption = option(
        None,
        parsers.path,
        "FILE",
        "Also write the training table, with its features, as CSV.",
        Topic.OUTPUTS,
        "Also write the training table",
        page="labels.md#improving-the-labels",
        widget="saved",
    )


class ReviewOptions(Options):
    review: bool = switch(
        "Also write a GeoPackage of suspect labels and places to label.",
        Topic.OUTPUTS,
        "Also find suspect labels and places to label",
        page="labels.md#improving-the-labels",
    )


class AdaptOptions(Options):
    adapt: bool = switch(
        "Match the bands of another date to the training scene's.",
        Topic.BANDS,
        "Match another date's bands to the training scene",
        page="methods.md#adapting-to-another-date",
    )


class SavedModelOptions(AdaptOptions):
    method: NamesOption = option(
        None,
        parsers.choices(ChainMap({BEST: ""}, METHODS)),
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
        "Smooth over N x N pixels instead of as trained.",
        Topic.MAPPING,
        "Smooth over N x N (as trained if not set)",
    )
