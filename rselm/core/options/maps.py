"""The options of the commands that take a finished map."""

from typing import Any

from rselm.core import limits, parsers
from rselm.core.options import OptionGroup, Topic, option, same_option
from rselm.errors import OptionError


class ClassifiedOptions(OptionGroup):
    nodata: parsers.Fill | None = option(
        None,
        parsers.nodata,
        "VALUE",
        "A further value for unclassified pixels, or none. Repeat it for several.",
        Topic.CLASSES,
        "Nodata values, such as 0 or 0;255, or 'none'",
        repeats=True,
    )


class MergeOptions(OptionGroup):
    merge: tuple[str, ...] | None = option(
        None,
        parsers.merges,
        "RULE",
        'Merge or rename classes, as in "Floodplain=Water" or "Oak,Pine=Forest". Repeatable.',
        Topic.CLASSES,
        "Merge classes, as in Oak,Pine=Forest",
        repeats=True,
    )


class CleanOptions(OptionGroup):
    min_area: float | None = option(
        None,
        parsers.real(0, 1e9),
        "HA",
        "Patches of fewer hectares join their neighbours.",
        Topic.MAPPING,
        "Smallest patch, in hectares",
    )


class ChangeOptions(OptionGroup):
    min_area: float | None = option(
        None,
        parsers.real(0, 1e9),
        "HA",
        "Patches of change of fewer hectares count as unchanged.",
        Topic.MAPPING,
        "Smallest patch of change, in hectares",
    )
    min_confidence: float | None = option(
        None,
        parsers.real(0, 1),
        "NUMBER",
        "Leave change out where a map's confidence raster is below this, from 0 to 1.",
        Topic.MAPPING,
        "Least confidence of both maps (0 to 1)",
    )


class PolygonOptions(OptionGroup):
    simplify: float | None = option(
        None,
        parsers.real(0, 1e7),
        "METRES",
        "Smooth away corners of about this size; try the pixel size.",
        Topic.MAPPING,
        "Smooth the outlines, in metres",
    )


class ZoneOptions(OptionGroup):
    zones: Any = option(
        None,
        parsers.path_or_features,
        "FILE",
        "Give the areas within each of these polygons.",
        Topic.ZONES,
        "Zones",
        kind="polygons",
    )
    zone_field: str | None = option(
        None,
        str,
        "NAME",
        "The field that names the zones.",
        Topic.ZONES,
        "Field that names the zones",
        kind="field",
        of="zones",
    )
    zone_layer: str | None = option(
        None, str, "NAME", "The layer that holds the zones.", Topic.ZONES, kind="layer", of="zones"
    )
    encoding: str | None = option(
        None,
        parsers.encoding,
        "NAME",
        "The text encoding of a shapefile with no .cpg.",
        Topic.ZONES,
    )

    def __post_init__(self) -> None:
        if self.zones is None and (self.zone_field or self.zone_layer):
            raise OptionError("--zone-field and --zone-layer need --zones FILE.")


class BorderOptions(OptionGroup):
    zones: Any = option(
        None,
        parsers.path_or_features,
        "FILE",
        "Draw the borders of these polygons on the map.",
        Topic.ZONES,
        "Zones, whose borders are drawn",
        kind="polygons",
    )
    zone_layer: str | None = same_option(ZoneOptions, "zone_layer", Topic.ZONES)


class FigureOptions(OptionGroup):
    width: float = option(
        17.0,
        parsers.real(6, 120),
        "CM",
        "The figure's width in centimetres.",
        Topic.OUTPUTS,
        "Width, in centimetres",
    )
    dpi: int = option(
        300, parsers.whole(50, 1200), "N", "Dots per inch.", Topic.OUTPUTS, "Dots per inch"
    )


class ContentOptions(OptionGroup):
    """What a raster holds, for the commands that take both classes and values."""

    field: str | None = option(
        None,
        str,
        "NAME",
        "The band to use, of a raster with several fields or years.",
        Topic.CLASSES,
        "Band to use, of a raster with several",
    )
    read_as: str | None = option(
        None,
        parsers.choice("classes", "values"),
        "KIND",
        "Whether whole numbers are classes or values; by default it is found.",
        Topic.CLASSES,
        "What the raster's numbers are (found if not set)",
    )


class AssessOptions(OptionGroup):
    design: str = option(
        "unknown",
        parsers.choice("unknown", "stratified"),
        "NAME",
        "'stratified' for a random sample by map class. One from rselm points is recognised.",
        Topic.VALIDATION,
        "Sampling design",
    )


class SampleOptions(OptionGroup):
    standard_error: float = option(
        0.015,
        parsers.real(0.0005, 0.5),
        "NUMBER",
        "The target standard error of overall accuracy.",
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
