"""A record of the points that trained a map, by which assess notices that it is tested on them."""

import base64
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.gis.antimeridian import world_width
from rselm.gis.grid import Grid
from rselm.gis.rasters import open_raster

TAG = "RSELM_TRAINED_ON"
BITS_PER_POINT = 16
MOST_POINTS = 20_000  # Nobody labels a larger validation sample, and the record must stay small.


@dataclass(frozen=True)
class TrainingPoints:
    """A Bloom filter of pixels.

    A map is passed on, and where its labels lie can be private. So the filter also holds about one
    in sixteen of all other pixels: it can tell a whole sample, but gives away no single place.
    """

    transform: tuple[float, float, float, float, float, float]
    crs: str | None  # As WKT.
    bits: str  # In Base64.
    share: float  # The share of the grid's pixels that are such points.

    @classmethod
    def of(cls, grid: Grid, cells: np.ndarray) -> "TrainingPoints | None":
        """``cells`` has the column and the row of each point, the likeliest of a sample first."""
        if not len(cells := cells[:MOST_POINTS]):
            return None
        bits = np.zeros(BITS_PER_POINT * len(cells), bool)
        bits[_slots(cells, len(bits))] = True
        text = base64.b64encode(np.packbits(bits).tobytes()).decode()
        return cls(
            grid.transform[:6],
            grid.crs.to_wkt() if grid.crs else None,
            text,
            len(cells) / grid.window.size,
        )

    def hits(self, grid: Grid, places: np.ndarray) -> tuple[int, float]:
        """How many of these places on ``grid`` it holds, and the chance that it holds any."""
        own = Grid.from_plain(1, 1, self.transform, self.crs)
        cells = np.floor(np.nan_to_num(own.pixels_under(grid, places, world_width(own.crs))))
        bits = np.unpackbits(np.frombuffer(base64.b64decode(self.bits), "uint8"))
        # A fair sample also meets training points, and more so since both favour rare classes.
        chance = min(float(bits.mean()) + 2 * self.share, 0.5)
        return int(bits[_slots(cells.clip(-1e9, 1e9), len(bits))].sum()), chance


def as_tags(records: Iterable[TrainingPoints | None]) -> dict[str, str]:
    distinct = list(dict.fromkeys(filter(None, records)))
    return {TAG: msgspec.json.encode(distinct).decode()} if distinct else {}


def stored_training_points(path: str) -> list[TrainingPoints]:
    with open_raster(path) as dataset, suppress(msgspec.MsgspecError):
        return msgspec.json.decode(dataset.tags().get(TAG, "[]"), type=list[TrainingPoints])
    return []


def inherited_tags(paths: Iterable[str]) -> dict[str, str]:
    """The metadata for a map that is made from these maps, and so from their training points."""
    return as_tags(record for path in paths for record in stored_training_points(path))


def _slots(cells: np.ndarray, count: int) -> np.ndarray:
    columns, rows = cells.astype("int64").T
    return (random_keys((rows << 32) + columns, 0) * count).astype("int64") % count
