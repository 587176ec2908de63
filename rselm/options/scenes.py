"""The options that say which pixels and bands make a scene."""

from rselm.options import Options, Parsed, Topic, option, parsers, switch
from rselm.options.types import (
    BandsOption,
    LayerOption,
    NamesOption,
    NodataOption,
    RastersOption,
    ScaleOption,
    ValuesOption,
)

COMBINATIONS = ("mosaic", "median", "dates", "percentiles")
INDICES = ("NDVI", "EVI", "SAVI", "NDWI", "MNDWI", "NDBI", "NDMI", "NBR")


class SceneOptions(Options, topic=Topic.BANDS):
    bands: BandsOption = option(
        parsers.texts,
        "Bands to use, by number, name or role: 2-7 or red,nir,swir1.",
        "Bands, such as 2-7 or red,nir,swir1",
        more="With a saved model, list them in its order, if their roles and names do not show it.",
        page="inputs.md#what-a-scene-can-be",
    )
    band_names: NamesOption = option(
        parsers.texts,
        "Names or roles for bands that have none, in order: blue,green,red,nir.",
        "Names of the bands, such as blue,green,red,nir",
        more="A saved model remembers them.",
        page="inputs.md#what-a-scene-can-be",
    )
    scale: ScaleOption = option(
        parsers.scale,
        "How stored values give reflectance: 0.0001, or with an offset 0.0001:-0.1.",
        "Gain and offset, such as 0.0001:-0.1",
        more="Among several scenes, it is for those whose scale is unknown.",
        page="inputs.md#units",
    )
    nodata: NodataOption = option(
        parsers.nodata,
        "A value that marks missing pixels, or none.",
        "Nodata values, such as 0 or 0;9999, or 'none'",
        more="It replaces what the files declare. With none, a usual fill value is data too.",
    )
    mask: LayerOption = option(
        parsers.path_or_features,
        "Work only inside these polygons, or where this raster is not 0.",
        "Work only inside these polygons",
        "or a mask raster",
        topic=Topic.AREA,
    )
    keep_clouds: bool = switch(
        "Do not mask what a quality band flags as cloud or shadow.", "Keep clouds and shadows"
    )
    combine: str | None = option(
        parsers.choice(COMBINATIONS),
        "For several scenes: mosaic (the first clear pixel), median, dates (all as features), or "
        "percentiles.",
        "Combine several scenes by",
        topic=Topic.AREA,
        more="A saved model combines them as in its training.",
        page="study-area.md#several-scenes",
    )
    clouds: RastersOption = option(
        parsers.paths,
        "A raster that is not 0 on cloud, a pattern of them, or a band of the scene.",
        "Cloud masks",
        "or the cloud band's number or name",
        more="Several are paired with the scenes by their names and dates.",
        page="study-area.md#clouds-and-exclusions",
        widget="masks",
    )
    clear: ValuesOption = option(
        parsers.whole_numbers,
        "The values of the --clouds masks that mean clear, if not 0.",
        "Values of the cloud masks that mean clear, if not 0",
        page="study-area.md#clouds-and-exclusions",
    )
    extra: RastersOption = option(
        parsers.paths,
        "A further layer on any grid, such as elevation.",
        "Further layers, such as elevation",
        more="A saved model needs its layers again.",
        page="study-area.md#further-layers-and-indices",
    )
    index: NamesOption = option(
        parsers.choices(INDICES),
        f"An index as a further band: {', '.join(INDICES)}.",
        "Spectral indices to add",
        more="A saved model computes its indices itself.",
        page="study-area.md#further-layers-and-indices",
    )
    exclude: LayerOption = option(
        parsers.path_or_features,
        "Leave out these polygons, or where this raster is not 0.",
        "Leave out these polygons",
        "or a raster of what to leave out",
        topic=Topic.AREA,
        page="study-area.md#clouds-and-exclusions",
    )
    crop: bool = switch(
        "Cut the grid to --mask.",
        "Crop the output to the polygons or mask",
        topic=Topic.AREA,
        page="study-area.md#the-outputs-grid",
    )
    crs: Parsed[object, str | None] = option(
        parsers.crs,
        "The output's CRS; by default the first scene's.",
        "Output CRS (the first scene's if not set)",
        topic=Topic.AREA,
        page="study-area.md#the-outputs-grid",
    )
    resolution: float | None = option(
        parsers.real(1e-9, 1e7, "SIZE"),
        "The output's pixel size, in the units of its CRS.",
        "Output pixel size, in the units of its CRS",
        topic=Topic.AREA,
        page="study-area.md#the-outputs-grid",
    )
