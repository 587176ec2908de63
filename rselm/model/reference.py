"""A sample of the training scene, against which ``predict`` checks and adapts another scene.

In a model file of any format it is a few further members of the zip, which rselm 1.0.0 ignores. It
changes no map unless --adapt is given. Its record is frozen, like those of the formats.
"""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from rselm.gis.grid import Grid
from rselm.model.archive import read_array, require, write_members

_MEMBER = "reference.json"


@dataclass(frozen=True)
class Reference:
    grid: Grid
    pixel_ids: np.ndarray
    values: np.ndarray  # pixels x bands
    shares: np.ndarray  # How much of the scene the main method maps as each class.


class _Record(msgspec.Struct):
    height: int
    width: int
    transform: tuple[float, float, float, float, float, float]
    crs: str | None
    pixels: int


def append_reference(path: Path, reference: Reference) -> None:
    grid = reference.grid
    crs = grid.crs.to_wkt() if grid.crs else None
    record = _Record(grid.height, grid.width, grid.transform[:6], crs, len(reference.values))
    arrays = {
        "reference/pixel_ids": reference.pixel_ids,
        "reference/values": reference.values,
        "reference/shares": reference.shares,
    }
    with zipfile.ZipFile(path, "a") as archive:
        write_members(archive, _MEMBER, record, arrays)


def read_reference(archive: zipfile.ZipFile, bands: int, classes: int) -> Reference | None:
    if _MEMBER not in archive.namelist():
        return None
    record = msgspec.json.decode(archive.read(_MEMBER), type=_Record)
    sizes = record.height, record.width, record.pixels
    require(all(0 < size < 1 << 31 for size in sizes), "reference")
    return Reference(
        Grid.from_plain(record.height, record.width, record.transform, record.crs),
        read_array(archive, "reference/pixel_ids", record.pixels).astype("int64"),
        read_array(archive, "reference/values", record.pixels, bands),
        read_array(archive, "reference/shares", classes),
    )
