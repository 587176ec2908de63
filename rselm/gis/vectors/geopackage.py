"""Change a GeoPackage in place, in SQLite's transactions.

A file that QGIS has open cannot be replaced on Windows, and replacing it elsewhere would lose what
QGIS saves next. A transaction shares the file with QGIS, and survives a kill or a full disk.
"""

import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import shapely

from rselm.errors import OutputError

SECONDS_TO_WAIT = 2  # For another program to finish its own transaction.
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)
_CAUSES = {
    sqlite3.SQLITE_FULL: "The disk is full. Free some space.",
    sqlite3.SQLITE_BUSY: "Another program is writing it.",
    sqlite3.SQLITE_READONLY: "It is read-only. Make it and its folder writable.",
    sqlite3.SQLITE_CANTOPEN: "It was moved, or its drive cannot be reached.",
    sqlite3.SQLITE_IOERR: "Its drive failed, or is full.",
}


def table_names(path: Path) -> list[str]:
    """The layers and tables of a GeoPackage. Any other file has none."""
    return list(descriptions(path))


def descriptions(path: Path) -> dict[str, str]:
    """The description of each layer and table. Looking at them creates no file."""
    if path.suffix.lower() != ".gpkg" or not os.path.isfile(path):  # noqa: PTH113 (never raises)
        return {}
    # A killed writer leaves a journal. SQLite needs to write in order to undo what that holds.
    mode = "mode=rw" if Path(f"{path}-journal").exists() else "immutable=1"
    with suppress(sqlite3.Error), closing(_connect(path, mode)) as database:
        rows = database.execute("SELECT table_name, description FROM gpkg_contents")
        return {name: text or "" for name, text in rows}
    return {}


@contextmanager
def transaction(path: Path, writes: bool = True) -> Iterator[sqlite3.Connection]:
    """What the block changes is on the disk when it ends, or else nothing is changed."""
    try:
        with closing(_connect(path, "mode=rw")) as database:
            # The triggers that keep the spatial index up to date call these functions.
            database.create_function("ST_IsEmpty", 1, lambda blob: shape_of(blob).is_empty)
            for at, name in enumerate(("ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY")):
                database.create_function(name, 1, partial(_bound, at))
            database.row_factory = sqlite3.Row
            database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield database
            database.execute("COMMIT")
    except sqlite3.Error as error:
        cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, f"SQLite says: {error}.")
        raise OutputError(f"Cannot {'write' if writes else 'read'} {path}. {cause}") from None


def note_change(database: sqlite3.Connection, layer: str) -> None:
    """Readers then work out the layer's extent anew."""
    database.execute(
        "UPDATE gpkg_contents SET min_x = NULL, min_y = NULL, max_x = NULL, max_y = NULL, "
        "last_change = strftime('%Y-%m-%dT%H:%M:%fZ', 'now') WHERE table_name = ?",
        [layer],
    )


def shape_of(blob: bytes | None) -> Any:
    """The shape in a cell of a geometry column. An empty cell gives an empty shape."""
    start = 8 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] if blob else 0
    return (blob and shapely.from_wkb(blob[start:], on_invalid="fix")) or shapely.Polygon()


def blob_of(shape: Any, srs_id: int) -> bytes:
    left, bottom, right, top = shape.bounds
    header = struct.pack("<2sBBi4d", b"GP", 0, 0b11, srs_id, left, right, bottom, top)
    return header + shapely.to_wkb(shape, byte_order=1, flavor="iso")


def _bound(at: int, blob: bytes) -> float:
    return shape_of(blob).bounds[at]


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    # Path.as_uri would make a host of a Windows share's server, which SQLite refuses.
    name = quote(os.fsencode(path.absolute().as_posix()), safe="/:")
    address = f"file://{'' if name.startswith('/') else '/'}{name}?{mode}"
    return sqlite3.connect(address, SECONDS_TO_WAIT, uri=True, isolation_level=None)
