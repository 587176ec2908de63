"""The options of the commands that take a finished map."""

from typing import Any

from rselm.core import limits, parsers
from rselm.core.options import Options, Topic, option
from rselm.core.options.mapping import LegendOptions
from rselm.core.options.training import EncodingOptions
from rselm.core.options.types import LayerOption, MergesOption, NodataOption
from rselm.errors import OptionError


class ClassifiedOptions(LegendOptions):
    nodata: NodataOption = option(
        None,
        parsers.nodata,
        "VALUE",
        "A further value for unclassified pixels, or none.",
        Topic.CLASSES,
        "Nodata values, such as 0 or 0;255, or 'none'",
        more="The value none sets aside the declared and the usual ones.",
        page="maps.md#fill",
        repeats=True,
    )


class MergeOptions(ClassifiedOptions):
    merge: MergesOption = option(
        None,
        parsers.merges,
        "RULE",
        'Merge or rename classes, as in "Floodplain=Water" or "Oak,Pine=Forest".',
        Topic.CLASSES,
        "Merge classes, as in Oak,Pine=Forest",
        more="Python also takes a dict from old names to new ones.",
        page="maps.md#merging-classes",
        repeats=True,
    )


class ReadAsOptions(Options):
    read_as: str | None = option(
        None,
        parsers.choice(("classes", "values")),
        "KIND",
        "Whether whole numbers are classes or values; by default it is found.",
        Topic.CLASSES,
        "What the numbers are (found if not set)",
        page="maps.md#rasters-of-values",
    )


class ContentOptions(ReadAsOptions, ClassifiedOptions):
    """What a raster holds, for the commands that take both classes and values."""

    field: str | None = option(
        None,
        str,
        "NAME",
        "The band to use, of a raster with several fields or years.",
        Topic.CLASSES,
        "Band to use, of a raster with several",
        page="maps.md#rasters-of-values",
    )


class SieveOptions(Options):
    min_area: float | None = option(
        None,
        parsers.real(0, 1e9),
        "HA",
        "Regions of fewer hectares join their neighbours, or count as unchanged.",
        Topic.MAPPING,
        "Smallest region, in hectares",
        page="maps.md#a-minimum-mapping-unit",
    )


class ChangeOptions(SieveOptions):
    min_confidence: float | None = option(
        None,
        parsers.real(0, 1),
        "NUMBER",
        "Leave change out where a map's confidence raster is below this, from 0 to 1.",
        Topic.MAPPING,
        "Least confidence of both maps (0 to 1)",
        page="change.md#comparing-two-maps",
    )


class PolygonOptions(Options):
    simplify: float | None = option(
        None,
        parsers.real(0, 1e7),
        "METRES",
        "Smooth away corners of about this many metres; try the pixel size.",
        Topic.MAPPING,
        "Smooth the outlines, in metres",
        more="Neighbours keep one border, so no slivers open.",
        page="maps.md#polygons",
    )


class BorderOptions(Options):
    zones: LayerOption = option(
        None,
        parsers.path_or_features,
        "FILE",
        "Polygons, such as districts, to tabulate or to draw.",
        Topic.ZONES,
        "Zones",
        more="They can be in any CRS, overlap, and reach past the map.",
        page="maps.md#areas-by-zone",
        widget="polygons",
    )
    zone_layer: str | None = option(
        None, str, "NAME", "The layer of --zones.", Topic.ZONES, widget="layer", of="zones"
    )

    def check(self) -> None:
        super().check()
        for name in sorted(self.given().keys() & {"zone_field", "zone_layer"}):
            if self.zones is None:
                raise OptionError(f"--{name.replace('_', '-')} needs --zones FILE.")


class ZoneOptions(BorderOptions, EncodingOptions):
    zone_field: str | None = option(
        None,
        str,
        "NAME",
        "The field that names the zones.",
        Topic.ZONES,
        "Field that names the zones",
        more="Features with one name are one zone.",
        widget="field",
        of="zones",
    )


class FigureOptions(Options):
    width: float = option(
        17.0,
        parsers.real(6, 120),
        "CM",
        "The figure's width in centimetres.",
        Topic.OUTPUTS,
        "Width, in centimetres",
        page="figures.md",
    )
    dpi: int = option(
        300, parsers.whole(50, 1200), "N", "Dots per inch.", Topic.OUTPUTS, "Dots per inch"
    )
    ax: Any = option(
        None,
        lambda axes: axes,
        "AXES",
        "Draw on these matplotlib axes, in the map's own coordinates.",
        None,
        more="Then --width is not used, and only an output makes a file, of the whole figure.",
    )


class AssessOptions(MergeOptions):
    design: str = option(
        "unknown",
        parsers.choice(("unknown", "stratified")),
        "NAME",
        "'stratified' for a random sample by map class. One from rselm points is recognised.",
        Topic.VALIDATION,
        "Sampling design",
        more="The result then has area-adjusted accuracies and areas, with intervals.",
        page="validation.md#unbiased-accuracy-and-areas",
    )


class SampleOptions(Options):
    standard_error: float = option(
        0.015,
        parsers.real(0.0005, 0.5),
        "NUMBER",
        "The target standard error of overall accuracy, which sets the sample's size.",
        Topic.SAMPLE,
        "Target standard error",
    )
    expected_accuracy: float = option(
        0.8,
        parsers.real(0.01, 0.99),
        "NUMBER",
        "A guess at the map's accuracy, for the sample's size.",
        Topic.SAMPLE,
        "Expected accuracy",
    )
    size: int | None = option(
        None,
        parsers.whole(1, limits.VALIDATION_POINTS),
        "N",
        "Draw N points, whatever the target.",
        Topic.SAMPLE,
        "Points (from the target if not set)",
    )
    min_per_class: int = option(
        50,
        parsers.whole(2, limits.VALIDATION_POINTS),
        "N",
        "The fewest points in a class.",
        Topic.SAMPLE,
        "Minimum points per class",
    )
    seed: int = option(
        0, parsers.whole(0, 2**32 - 1), "N", "Seeds the draw.", Topic.SAMPLE, "Random seed"
    )
