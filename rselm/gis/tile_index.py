"""Read the tiles behind an index of rselm directly, so that their checksums are checked too."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.rasters import OWN_TAG

_PLAIN_SOURCE = ["SourceFilename", "SourceBand", "SourceProperties", "SrcRect", "DstRect"]
_RECTANGLE = ("yOff", "xOff", "ySize", "xSize")


@dataclass(frozen=True)
class TileIndex:
    paths: list[str]
    edges: np.ndarray  # tiles x 4, as in a Window.
    nodata: float

    @classmethod
    def of(cls, dataset: Any) -> "TileIndex | None":
        """An index that rselm wrote. If another program has changed its sources, there is none."""
        if OWN_TAG not in dataset.tags() or not Path(dataset.name).is_file():
            return None
        bands = ElementTree.parse(dataset.name).findall("VRTRasterBand")
        tiles = [_tiles(band, Path(dataset.name).parent) for band in bands]
        if not (tiles[0] and tiles.count(tiles[0]) == len(tiles) and dataset.nodata is not None):
            return None
        return cls(list(tiles[0]), np.array(list(tiles[0].values())), dataset.nodata)

    def read(
        self, read_file: Callable[..., Any], indexes: list[int], window: Window, out: np.ndarray
    ) -> np.ndarray:
        out[:] = self.nodata
        touches = (self.edges[:, :2] < window[2:]) & (self.edges[:, 2:] > window[:2])
        for at in np.flatnonzero(touches.all(axis=1)):
            tile = Window(*self.edges[at].tolist())
            part = tile.overlap(window)
            inside = part.moved(-tile.top, -tile.left)
            out[part.within(window)] = read_file(self.paths[at], indexes, inside)
        return out


def _tiles(band: ElementTree.Element, folder: Path) -> dict[str, Window]:
    """The place of each source, if all are whole files that are copied as they are."""
    tiles = {}
    for source in (element for element in band if element.tag.endswith("Source")):
        if source.tag != "SimpleSource" or [part.tag for part in source] != _PLAIN_SOURCE:
            return {}
        name, number, stored, taken, placed = source
        whole = ["0", "0", stored.get("RasterYSize"), stored.get("RasterXSize")]
        place = [placed.get(key, "") for key in _RECTANGLE]
        is_whole = [taken.get(key) for key in _RECTANGLE] == whole and place[2:] == whole[2:]
        is_same = (number.text, stored.get("DataType")) == (band.get("band"), band.get("dataType"))
        is_plain = name.get("relativeToVRT") == "1" and not band.get("subClass")
        if not (is_whole and is_same and is_plain and all(map(str.isdigit, place))):
            return {}
        top, left, height, width = map(int, place)
        tiles[str(folder / str(name.text))] = Window(top, left, top + height, left + width)
    return tiles
