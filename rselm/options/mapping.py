"""The options for applying a model, and for what is written beside its map."""

from collections import ChainMap

from rselm.errors import OptionError
from rselm.options import Options, Topic, option, parsers, switch
from rselm.options.methods import BEST, METHODS
from rselm.options.running import ClusterOptions, WriteOptions
from rselm.options.types import BandsOption, FileOption, LayerOption, NamesOption

PRIORS = ("equal", "labels", "scene")


class TitleOptions(Options, topic=Topic.OUTPUTS):
    title: str | None = option(parsers.text("TEXT"), "The title of the report or figure.", "Title")


class ColourOptions(Options, topic=Topic.OUTPUTS):
    rgb: BandsOption = option(
        parsers.three_bands,
        "The bands to show as red, green and blue, such as nir,red,green.",
        "Bands to show in colour, such as nir,red,green",
        more="By default the colours are true.",
    )


class LegendOptions(Options, topic=Topic.CLASSES):
    legend: FileOption = option(
        parsers.path,
        "Your codes, names and colours: a CSV, a QGIS style or a map.",
        "Legend (a CSV, a QGIS style or a map)",
        page="maps.md#your-own-codes-names-and-colours",
    )


class MapOptions(TitleOptions, ColourOptions, ClusterOptions, WriteOptions, topic=Topic.OUTPUTS):
    """The options of every command that maps a scene."""

    parcels: LayerOption = option(
        parsers.path_or_features,
        "Polygons, such as fields, that each get one result, in the map and in a GeoPackage.",
        "Parcels that each get one result",
        topic=Topic.MAPPING,
        page="parcels.md",
        widget="polygons",
    )
    unfamiliar: bool = switch(
        "Also write where the scene is unlike the training pixels.",
        "Also write the unfamiliar places",
        more="--exclude takes that raster.",
        page="methods.md#unfamiliar-places",
    )


class ClassMapOptions(MapOptions, LegendOptions, topic=Topic.OUTPUTS):
    priors: str | None = option(
        parsers.choice(PRIORS),
        "How common each class is: equal (the default), as in the labels, or as in the scene.",
        "How common each class is",
        topic=Topic.MAPPING,
        more="A saved model remembers the choice.",
        page="methods.md#priors",
    )
    threshold: float | None = option(
        parsers.real(0.001, 0.999, "P"),
        "With labels of one class: the probability from which a pixel is that class.",
        "For labels of one class, its least probability (0.5 if not set)",
        topic=Topic.MAPPING,
        more="By default it is 0.5. A saved model remembers the choice.",
        page="labels.md#labels-of-one-class",
    )
    confidence: bool = switch(
        "Also write the probability of each pixel's class.", "Also write a confidence raster"
    )
    probabilities: bool = switch(
        "Also write the probability of every class, one band each.",
        "Also write each class's probability",
    )

    def check(self) -> None:
        super().check()
        if self.threshold and self.priors not in (None, "equal"):
            raise OptionError("--threshold is for one class, and --priors for several. Give one.")


class ValueMapOptions(MapOptions, topic=Topic.OUTPUTS):
    interval: bool = switch(
        "Also write the lower and upper 90% bounds of a map of values.",
        "Also write the 90% bounds of the values",
        more="Places that are unlike the plots get none.",
        page="regression.md#bounds",
    )

    def check(self) -> None:
        super().check()
        if self.parcels is not None:
            self.refuse(
                ["interval"], "gives the bounds of single pixels, which do not hold for --parcels"
            )


class SaveModelOptions(Options, topic=Topic.OUTPUTS):
    save_model: FileOption = option(
        parsers.path,
        "Also save the model, for predict.",
        "Also save the model, for Predict",
        widget="saved",
    )


class SaveSamplesOptions(Options, topic=Topic.OUTPUTS):
    save_samples: FileOption = option(
        parsers.path,
        "Also write the training table, with its features, as CSV.",
        "Also write the training table",
        page="labels.md#improving-the-labels",
        widget="saved",
    )


class ReviewOptions(Options, topic=Topic.OUTPUTS):
    review: bool = switch(
        "Also write a GeoPackage of suspect labels and places to label.",
        "Also find suspect labels and places to label",
        page="labels.md#improving-the-labels",
    )


class AdaptOptions(Options, topic=Topic.BANDS):
    adapt: bool = switch(
        "Match the bands of another date to the training scene's.",
        "Match another date's bands to the training scene",
        page="methods.md#adapting-to-another-date",
    )


class SavedModelOptions(AdaptOptions, topic=Topic.MAPPING):
    method: NamesOption = option(
        parsers.choices(ChainMap({BEST: ""}, METHODS)),
        "Map only this method of those in the model.",
        "Only these methods of the model",
    )
    smooth: int | None = option(
        parsers.window,
        "Smooth over N x N pixels instead of as trained.",
        "Smooth over N x N (as trained if not set)",
    )
