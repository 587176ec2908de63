"""The options of the commands that take a finished map."""

from typing import Any

from rselm.base import limits
from rselm.errors import OptionError
from rselm.options import Options, Topic, option, parsers, switch
from rselm.options.mapping import LegendOptions
from rselm.options.training import EncodingOptions
from rselm.options.types import LayerOption, MergesOption, NamesOption, NodataOption


class ClassifiedOptions(LegendOptions, topic=Topic.CLASSES):
    nodata: NodataOption = option(
        parsers.nodata,
        "A further value for unclassified pixels, or none.",
        "Nodata values, such as 0 or 0;255, or 'none'",
        more="The value none sets aside the declared and the usual ones.",
        page="maps.md#fill",
    )


class MergeOptions(ClassifiedOptions, topic=Topic.CLASSES):
    merge: MergesOption = option(
        parsers.merges,
        'Merge or rename classes, as in "Floodplain=Water" or "Oak,Pine=Forest".',
        "Merge classes, as in Oak,Pine=Forest",
        more="Python also takes a dict from old names to new ones.",
        page="maps.md#merging-classes",
    )


class ReadAsOptions(Options, topic=Topic.CLASSES):
    read_as: str | None = option(
        parsers.choice(("classes", "values")),
        "Whether whole numbers are classes or values; by default it is found.",
        "What the numbers are (found if not set)",
        page="maps.md#rasters-of-values",
    )


class ContentOptions(ReadAsOptions, ClassifiedOptions, topic=Topic.CLASSES):
    """What a raster holds, for the commands that take both classes and values."""

    field: str | None = option(
        parsers.text("NAME"),
        "The band to use, of a raster with several fields or years.",
        "Band to use, of a raster with several",
        page="maps.md#rasters-of-values",
    )


class SieveOptions(Options, topic=Topic.MAPPING):
    min_area: float | None = option(
        parsers.real(0, 1e9, "HA"),
        "Regions of fewer hectares join their neighbours, or count as unchanged.",
        "Smallest region, in hectares",
        page="maps.md#a-minimum-mapping-unit",
    )


class ChangeOptions(SieveOptions, topic=Topic.MAPPING):
    min_confidence: float | None = option(
        parsers.real(0, 1),
        "Leave change out where a map's confidence raster is below this, from 0 to 1.",
        "Least confidence of both maps (0 to 1)",
        page="change.md#comparing-two-maps",
    )


class SeriesOptions(Options, topic=Topic.MAPPING):
    forbid: NamesOption = option(
        parsers.changes,
        'A change that cannot happen, as in "built to *" or "water to forest".',
        "Changes that cannot happen, as in built to *",
        page="series.md#impossible-changes",
    )


class PolygonOptions(Options, topic=Topic.MAPPING):
    simplify: float | None = option(
        parsers.real(0, 1e7, "METRES"),
        "Smooth away corners of about this many metres; try the pixel size.",
        "Smooth the outlines, in metres",
        more="Neighbours keep one border, so no slivers open.",
        page="maps.md#polygons",
    )


class ZoneOptions(EncodingOptions, topic=Topic.ZONES):
    zones: LayerOption = option(
        parsers.path_or_features,
        "Polygons, such as districts, to give figures for or to draw.",
        "Zones",
        more="They can be in any CRS, overlap, and reach past the map.",
        page="maps.md#areas-by-zone",
        widget="polygons",
    )
    zone_layer: str | None = option(
        parsers.text("NAME", "layer"), "The layer of --zones.", of="zones"
    )
    zone_field: str | None = option(
        parsers.text("NAME", "field"),
        "The field that names the zones.",
        "Field that names the zones",
        more="Features with one name are one zone. A figure shows the names only with this option.",
        of="zones",
    )

    def check(self) -> None:
        super().check()
        for name in sorted(self.given().keys() & {"zone_field", "zone_layer"}):
            if self.zones is None:
                raise OptionError(f"--{name.replace('_', '-')} needs --zones FILE.")


class TableOptions(Options, topic=Topic.OUTPUTS):
    wide: bool = switch(
        "Write a row for each zone, with a column for each class.",
        "A row for each zone, and a column for each class",
        page="maps.md#areas-by-zone",
    )


class FigureOptions(Options, topic=Topic.OUTPUTS):
    width: float = option(
        parsers.real(6, 120, "CM"),
        "The figure's width in centimetres.",
        "Width, in centimetres",
        default=17.0,
        page="figures.md",
    )
    dpi: int = option(parsers.whole(50, 1200), "Dots per inch.", "Dots per inch", default=300)
    unit: str | None = option(
        parsers.text("TEXT"),
        "The unit of a map of values, such as t/ha.",
        "Unit of the values, such as t/ha",
        page="figures.md#maps-of-values",
    )
    credits: str | None = option(
        parsers.text("TEXT"),
        "A line under the figure, such as its sources.",
        "Line of credits",
    )
    ax: Any = option(
        parsers.Parser(lambda axes: axes, ""),
        "Draw on these matplotlib axes, in the map's own coordinates.",
        topic=Topic.PYTHON,
        more="Then --width is not used, and only an output makes a file, of the whole figure.",
    )


class AssessOptions(MergeOptions, topic=Topic.VALIDATION):
    design: str = option(
        parsers.choice(("unknown", "stratified")),
        "'stratified' for a random sample by the classes of a map. One from rselm points is "
        "recognised.",
        "Sampling design",
        default="unknown",
        more="The result then has area-adjusted accuracies and areas, with intervals.",
        page="validation.md#unbiased-accuracy-and-areas",
    )


class SampleOptions(Options, topic=Topic.SAMPLE):
    standard_error: float = option(
        parsers.real(0.0005, 0.5),
        "The target standard error of overall accuracy, which sets the sample's size.",
        "Target standard error",
        default=0.015,
    )
    expected_accuracy: float = option(
        parsers.real(0.01, 0.99),
        "A guess at the map's accuracy, for the sample's size.",
        "Expected accuracy",
        default=0.8,
    )
    size: int | None = option(
        parsers.whole(1, limits.VALIDATION_POINTS),
        "Draw N points, whatever the target.",
        "Points (from the target if not set)",
    )
    min_per_class: int = option(
        parsers.whole(2, limits.VALIDATION_POINTS),
        "The fewest points in a class.",
        "Minimum points per class",
        default=50,
    )
    seed: int = option(parsers.whole(0, 2**32 - 1), "Seeds the draw.", "Random seed", default=0)
