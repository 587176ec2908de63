"""What rselm needs to know about a family of satellite products."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rselm.base.messages import Remarks
from rselm.gis.archives import Folder
from rselm.gis.raster_file import FileBand, RasterFile
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.files.quality import QualityRule


@dataclass(frozen=True, kw_only=True)
class Product:
    # The rules of its quality layers by their names in upper case. They apply in any scene.
    quality_layers: Mapping[str, QualityRule] = field(default_factory=dict)
    # Picks from some band or file names its layers that do not measure the ground.
    auxiliary: Callable[[list[str]], list[str]] = lambda names: []
    # The name of its metadata file. The group "product" is how its band files' names start.
    metadata_file: re.Pattern[str] | None = None
    # Recognises its files among the names in a folder, and tells which product each is part of.
    identify: Callable[[list[str]], dict[str, str]] = lambda _: {}
    # Opens the band files among those of one product, and gives them roles and scales.
    find: Callable[[Folder, list[str], Remarks], BandFiles | None] = lambda *_: None
    # Gives roles to the bands of a stack with this file name, or returns None if it is not one.
    describe_stack: Callable[[list[FileBand], str], list[FileBand] | None] = lambda *_: None
    # Corrects what one of its files says of its bands, or returns None.
    describe_file: Callable[[RasterFile], RasterFile | None] = lambda _: None
    # The other folders in which it keeps the cloud layers for a folder of band files.
    folders: Callable[[Path], list[Path]] = lambda _: []
    # Whether a path is one product with its own tree of folders, and how to read such a product.
    is_package: Callable[[Path], bool] = lambda _: False
    find_package: Callable[[Folder, Remarks], BandFiles | None] = lambda *_: None
    # Gives roles and scales to bands that were found as loose files, stacks or STAC assets. It
    # returns whether they are this product's.
    annotate: Callable[[BandFiles, Remarks], bool] = lambda *_: False
    # Gives its bands their units, and a way to decode them if no scale can.
    decode: Callable[[BandFiles], None] = lambda _: None
    # Given a STAC item's properties, it tells the usual name of the band in each asset.
    asset_names: Callable[[dict[str, Any]], Mapping[str, str]] = lambda _: {}
    # Given those properties, it names the bands that are opened only if --bands names them.
    spare: Callable[[dict[str, Any]], Collection[str]] = lambda _: ()


def having_word(pattern: str, names: list[str]) -> list[str]:
    """The names that hold a match as a whole word. Exports add dates and words such as "median"."""
    word = re.compile(rf"(?<![a-z0-9])({pattern})(?![a-z0-9])", re.IGNORECASE)
    return [name for name in names if word.search(name)]


def numbered_parts(source: BandFiles, aliases: Mapping[str, str]) -> list[dict[str, int]]:
    """For each date, the positions of its bands by their numbers: "4" for B04, and "8A" for B8A.

    ``aliases`` gives the number for other names, in lower case.
    """
    parts: dict[str, dict[str, int]] = {}
    for at, band in enumerate(source.bands):
        name = re.split(r"[\W_]", band.band.name.lower())[-1]
        number = re.fullmatch(r"B0*(\d+A?)", (band.own_name or band.band.name).upper())
        if key := number[1] if number else aliases.get(name):
            parts.setdefault(band.part, {})[key] = at
    return [bands for bands in parts.values() if len(bands) > 1 or source.item.get("platform")]
