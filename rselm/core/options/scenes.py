"""The options that say which pixels and bands make a scene."""

from typing import Any

from rselm.core import parsers
from rselm.core.options import OptionGroup, Topic, option

COMBINATIONS = ("mosaic", "median", "dates")
INDICES = ("NDVI", "EVI", "SAVI", "NDWI", "MNDWI", "NDBI", "NDMI", "NBR")


class SceneOptions(OptionGroup):
    bands: tuple[str, ...] | None = option(
        None,
        parsers.texts,
        "LIST",
        "Bands to use, by number, name or role: 2-7 or red,nir,swir1.",
        Topic.BANDS,
        "Bands, such as 2-7 or red,nir,swir1",
        repeats=True,
    )
    nodata: parsers.Fill | None = option(
        None,
        parsers.nodata,
        "VALUE",
        "A value that marks missing pixels, or none. Repeat it for several.",
        Topic.BANDS,
        "Nodata values, such as 0 or 0;9999, or 'none'",
        repeats=True,
    )
    mask: Any = option(
        None,
        parsers.path_or_features,
        "FILE",
        "Work only inside these polygons, or where this raster is not 0.",
        Topic.AREA,
        "Work only inside these polygons",
        "or a mask raster",
        kind="features",
    )
    keep_clouds: bool = option(
        False,
        parsers.switch,
        "",
        "Do not mask what a quality band flags as cloud or shadow.",
        Topic.BANDS,
        "Keep clouds and shadows",
    )


class AreaOptions(OptionGroup):
    """How scenes and further layers make a study area."""

    combine: str | None = option(
        None,
        parsers.choice(*COMBINATIONS),
        "HOW",
        "For several scenes: mosaic (the first clear pixel), median, or dates (all as features).",
        Topic.AREA,
        "Combine several scenes by",
    )
    clouds: tuple[str, ...] | None = option(
        None,
        parsers.paths,
        "FILE",
        "A raster that is not 0 on cloud, a pattern of them, or a band of the scene. Repeatable.",
        Topic.BANDS,
        "Cloud masks",
        "or the cloud band's number or name",
        kind="masks",
        repeats=True,
    )
    extra: tuple[str, ...] | None = option(
        None,
        parsers.paths,
        "FILE",
        "A further layer on any grid, such as elevation. Repeatable.",
        Topic.BANDS,
        "Further layers, such as elevation",
        kind="rasters",
        repeats=True,
    )
    index: tuple[str, ...] | None = option(
        None,
        parsers.choices(*INDICES),
        "NAME",
        f"An index as a further band: {', '.join(INDICES)}. Repeatable.",
        Topic.BANDS,
        "Spectral indices to add",
        repeats=True,
    )
    exclude: Any = option(
        None,
        parsers.path_or_features,
        "FILE",
        "Leave out these polygons, or where this raster is not 0.",
        Topic.AREA,
        "Leave out these polygons",
        "or a raster of what to leave out",
        kind="features",
    )
    crop: bool = option(
        False,
        parsers.switch,
        "",
        "Cut the grid to --mask.",
        Topic.AREA,
        "Crop the output to the polygons or mask",
    )
    crs: str | None = option(
        None,
        parsers.crs,
        "CRS",
        "The output's CRS; by default the first scene's.",
        Topic.AREA,
        "Output CRS (the first scene's if not set)",
        kind="crs",
    )
    resolution: float | None = option(
        None,
        parsers.real(1e-9, 1e7),
        "SIZE",
        "The output's pixel size, in the units of its CRS.",
        Topic.AREA,
        "Output pixel size, in the units of its CRS",
    )
