"""The rasters that a run wrote beside its map, such as its confidence or its unfamiliar places."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rselm.base.legend import LandClass, Legend
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.locations import shown
from rselm.gis.rasters import OWN_TAG, open_raster
from rselm.gis.reading import Rasters

# A map and the rasters beside it have the same value in this metadata item.
RUN_TAG = "RSELM_RUN"
# The metadata item of a map of values that gives its unfamiliar share.
UNFAMILIAR_TAG = "RSELM_UNFAMILIAR"
FAMILIARITY = Legend((LandClass(0, "familiar", "#f0f0f0"), LandClass(1, "unfamiliar", "#e0189a")))


def run_tags(*totals: object) -> dict[str, str]:
    """A tag that ties the rasters of one run together. A rerun gives the same tag."""
    return {RUN_TAG: f"{zlib.crc32(repr(totals).encode()):08x}"}


def path_beside(map_path: str | Path, key: str) -> Path:
    """``map.tif`` with the key "confidence" is ``map.confidence.tif``."""
    path = Path(shown(map_path))
    return path.with_name(f"{path.stem}.{key}{path.suffix}")


def raster_beside(map_path: str, key: str) -> str | None:
    """Find the map's raster for ``key``, or None. One written for another map is refused."""
    if not (path := path_beside(map_path, key)).is_file():
        return None
    map_tags, tags = _tags(map_path), _tags(str(path))
    if OWN_TAG in tags and map_tags.get(RUN_TAG) != tags.get(RUN_TAG):
        raise InputError(
            f"{path.name} was written for another map than the {Path(map_path).name} beside it. "
            f"Remove it, or make the map again with --{key}."
        )
    return str(path)


@dataclass(frozen=True)
class UnfamiliarPlaces:
    """Where a map's scene was unlike the training pixels."""

    path: str
    is_bounds: bool  # The raster of --interval shows them too, since it has no bounds there.

    def read(self, window: Window, rasters: Rasters) -> np.ndarray:
        """Flag the unfamiliar pixels of a window. Pixels without a value may be flagged too."""
        stored = rasters.read(self.path, [1], window)[0]
        return np.isnan(stored) if self.is_bounds else stored == 1


def unfamiliar_places(map_path: str) -> UnfamiliarPlaces | None:
    """Find the raster of unfamiliar places that was written with this very map, if any."""
    tags = _tags(map_path)
    for key in ("unfamiliar", "interval") if RUN_TAG in tags else ():
        path = path_beside(map_path, key)
        # A map that another program has cut or warped can keep its tags.
        if path.is_file() and _marks(str(path)) == _marks(map_path):
            return UnfamiliarPlaces(str(path), key == "interval")
    return None


def stored_unfamiliar_share(map_path: str) -> float | None:
    """The unfamiliar share that a map of values stores in its metadata, if it does."""
    with suppress(KeyError, ValueError):
        return float(_tags(map_path)[UNFAMILIAR_TAG])
    return None


def _tags(path: str) -> dict[str, str]:
    with open_raster(path) as dataset:
        return dataset.tags()


def _marks(path: str) -> tuple[object, ...]:
    with open_raster(path) as dataset:
        return dataset.tags().get(RUN_TAG), dataset.shape, dataset.transform
