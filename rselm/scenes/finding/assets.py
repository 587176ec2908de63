"""What is known of each raster that the user gave, before any is chosen."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any, TypeVar

from rselm.base.bands import band_key
from rselm.gis.archives import Folder
from rselm.gis.grid import Grid
from rselm.gis.locations import shown
from rselm.gis.raster_file import RasterFile
from rselm.gis.remote import is_remote
from rselm.gis.stac import Raster
from rselm.scenes.file_names import FileName

# Opening a file on a server is mostly waiting, so several are opened at once.
REMOTE_THREADS = 8
# The reasons for leaving a file out that need no warning.
FLAGS, OWN_OUTPUT = "it holds flags, angles or a preview", "rselm wrote it"
OTHER_USE, UNPACKED = "it is given to another option", "it is unpacked beside itself"
NO_BAND = "it is not a band of its product"
Item = TypeVar("Item")
Value = TypeVar("Value")


class Given(Enum):
    NAMED = auto()  # The user typed it. The order of a list is kept.
    MATCHED = auto()  # A pattern matches it.
    LISTED = auto()  # It is in a folder, an archive or a catalogue's item.
    BESIDE = auto()  # It was not given, but is a cloud layer beside the files that were.


@dataclass(frozen=True, eq=False)
class Bundle:
    """Rasters that come as one scene, such as a STAC item's or the variables of an array."""

    name: str
    kind: str = "band files"
    properties: dict[str, Any] = field(default_factory=dict)  # As a STAC item has them.
    files: tuple[str, ...] = ()  # The documents that describe it.


@dataclass(frozen=True, eq=False)
class Asset:
    path: str
    name: FileName
    given: Given
    time: datetime | None = None
    bands: int = 1  # It is 1 for a file that has not been opened, as ``grid`` is None.
    grid: Grid | None = None
    product: str = ""  # The product that it is part of, which then chooses among its files.
    bundle: Bundle | None = None
    skipped: str = ""  # Why it is not used, if listing it has settled that.
    file: RasterFile | None = None
    folder: Folder | None = None  # Where a product's other files are.
    listed: Raster | None = None  # What a catalogue says of it.

    @property
    def is_composite(self) -> bool:
        return bool(self.file and self.file.is_composite)

    @property
    def directory(self) -> str:
        return os.path.dirname(shown(self.path))  # noqa: PTH120 (it can be a URL)

    @property
    def file_name(self) -> str:
        return os.path.basename(shown(self.path))  # noqa: PTH119


@dataclass(frozen=True)
class Request:
    """What the options say about the search for scenes."""

    combines: bool = False  # Whether any scenes will do, and not only one or its tiles.
    others: Collection[str] = ()  # The files that have another use, such as the labels.
    bands: Sequence[str] = ()  # The entries of --bands, or a model's. Empty for the default ones.
    further: Sequence[str] = ()  # The bands that --index and --clouds need.

    def names(self, asset: Asset) -> bool:
        """Whether it asks for this layer by its name."""
        keys = {band_key(text) for text in (asset.name.stem, *asset.name.words)}
        return any(band_key(entry) in keys for entry in (*self.bands, *self.further))


def each(
    work: Callable[[Item], Value], items: Sequence[Item], assets: Iterable[Asset]
) -> list[Value]:
    # A new thread has to set up GDAL and its connections anew, which one item does not repay.
    if len(items) < 2 or not any(is_remote(asset.path) for asset in assets):
        return list(map(work, items))
    pool = ThreadPoolExecutor(REMOTE_THREADS)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
