"""The options that say which pixels and bands make a scene."""

from rselm.core import parsers
from rselm.core.options import Options, Parsed, Topic, option, switch
from rselm.core.options.types import (
    BandsOption,
    LayerOption,
    NamesOption,
    NodataOption,
    RastersOption,
)

COMBINATIONS = ("mosaic", "median", "dates")
INDICES = ("NDVI", "EVI", "SAVI", "NDWI", "MNDWI", "NDBI", "NDMI", "NBR")


class SceneOptions(Options):
    bands: BandsOption = option(
        None,
        parsers.texts,
        "LIST",
        "Bands to use, by number, name or role: 2-7 or red,nir,swir1.",
        Topic.BANDS,
        "Bands, such as 2-7 or red,nir,swir1",
        more="With a saved model, list them in its order, if their roles and names do not show it.",
        page="inputs.md#what-a-scene-can-be",
        repeats=True,
    )
    nodata: NodataOption = option(
        None,
        parsers.nodata,
        "VALUE",
        "A value that marks missing pixels, or none.",
        Topic.BANDS,
        "Nodata values, such as 0 or 0;9999, or 'none'",
        more="It replaces the value that the files declare.",
        repeats=True,
    )
    mask: LayerOption = option(
        None,
        parsers.path_or_features,
        "FILE",
        "Work only inside these polygons, or where this raster is not 0.",
        Topic.AREA,
        "Work only inside these polygons",
        "or a mask raster",
        widget="features",
    )
    keep_clouds: bool = switch(
        "Do not mask what a quality band flags as cloud or shadow.",
        Topic.BANDS,
        "Keep clouds and shadows",
    )
    combine: str | None = option(
        None,
        parsers.choice(COMBINATIONS),
        "HOW",
        "For several scenes: mosaic (the first clear pixel), median, or dates (all as features).",
        Topic.AREA,
        "Combine several scenes by",
        more="A saved model combines them as in its training.",
        page="study-area.md#several-scenes",
    )
    clouds: RastersOption = option(
        None,
        parsers.paths,
        "FILE",
        "A raster that is not 0 on cloud, a pattern of them, or a band of the scene.",
        Topic.BANDS,
        "Cloud masks",
        "or the cloud band's number or name",
        more="Several are paired with the scenes by date.",
        page="study-area.md#clouds-and-exclusions",
        widget="masks",
        repeats=True,
    )
    extra: RastersOption = option(
        None,
        parsers.paths,
        "FILE",
        "A further layer on any grid, such as elevation.",
        Topic.BANDS,
        "Further layers, such as elevation",
        more="A saved model needs its layers again.",
        page="study-area.md#further-layers-and-indices",
        widget="rasters",
        repeats=True,
    )
    index: NamesOption = option(
        None,
        parsers.choices(INDICES),
        "NAME",
        f"An index as a further band: {', '.join(INDICES)}.",
        Topic.BANDS,
        "Spectral indices to add",
        more="A saved model computes its indices itself.",
        page="study-area.md#further-layers-and-indices",
        repeats=True,
    )
    exclude: LayerOption = option(
        None,
        parsers.path_or_features,
        "FILE",
        "Leave out these polygons, or where this raster is not 0.",
        Topic.AREA,
        "Leave out these polygons",
        "or a raster of what to leave out",
        page="study-area.md#clouds-and-exclusions",
        widget="features",
    )
    crop: bool = switch(
        "Cut the grid to --mask.",
        Topic.AREA,
        "Crop the output to the polygons or mask",
        page="study-area.md#the-outputs-grid",
    )
    crs: Parsed[object, str | None] = option(
        None,
        parsers.crs,
        "CRS",
        "The output's CRS; by default the first scene's.",
        Topic.AREA,
        "Output CRS (the first scene's if not set)",
        page="study-area.md#the-outputs-grid",
        widget="crs",
    )
    resolution: float | None = option(
        None,
        parsers.real(1e-9, 1e7),
        "SIZE",
        "The output's pixel size, in the units of its CRS.",
        Topic.AREA,
        "Output pixel size, in the units of its CRS",
        page="study-area.md#the-outputs-grid",
    )
