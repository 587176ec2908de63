"""Save each edit of the labels at once, and undo it. Others may change the file at any time."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from rselm.base.legend import Legend
from rselm.errors import InputError
from rselm.gis.grid import Grid
from rselm.gis.vectors.geopackage import blob_of, note_change, shape_of, transaction
from rselm.gis.vectors.open_vectors import open_vectors
from rselm.gis.vectors.shapes import polygons_of
from rselm.gis.vectors.validation_points import CLASS_FIELD
from rselm.labels.drawn_file import DRAWN_LAYER, DRAWN_LEGEND
from rselm.labels.review_file import legend_of_table, legend_table
from rselm.map_files.vector_styles import Category, layer_style
from rselm.map_files.vector_writer import STYLES, VectorWriter
from rselm.outputs.destinations import journals
from rselm.outputs.files import Outputs

Row = dict[str, Any]  # By field. It keeps the fields that the user has added in QGIS.
SHAPE_FIELD = "geom"
UNDO_STEPS = 1000


@dataclass
class Contents:
    rows: dict[int, Row]  # By feature id.
    legend: Legend
    srs_id: int = 0
    last_id: int = 0  # No id is used twice, so that an edit can always be undone.

    def add(self, shape: Any, name: str) -> None:
        self.last_id += 1
        self.rows[self.last_id] = {CLASS_FIELD: name}
        self.reshape(self.last_id, shape)

    def shape(self, feature: int) -> Any:
        return shape_of(self.rows[feature][SHAPE_FIELD])

    def reshape(self, feature: int, shape: Any) -> None:
        """Give a feature another outline. If that has no area, the feature is removed."""
        if not len(polygons := polygons_of(np.array([shape]))):
            del self.rows[feature]
            return
        blob = blob_of(shapely.MultiPolygon(list(polygons)), self.srs_id)
        self.rows[feature] = self.rows[feature] | {SHAPE_FIELD: blob}


class _Side(NamedTuple):
    """What an edit touched, as it was before or after it. A feature that is absent is None."""

    rows: dict[int, Row | None]
    legend: Legend | None  # None if the edit left it alone.


class LabelFile:
    """The file is created by the first edit, so that merely looking at a scene leaves none."""

    def __init__(self, path: Path, grid: Grid, legend: Legend) -> None:
        self.path, self._grid, self._first_legend = path, grid, legend
        self._is_seen = False
        self.crs: Any = None  # That of the file. It need not be the grid's.
        self.undone: list[tuple[_Side, _Side]] = []
        self.done: list[tuple[_Side, _Side]] = []

    def _exists(self) -> bool:
        """Once this is true it stays so. A file that goes missing is an error, and is not empty.

        It reads the CRS, which GDAL must not do within a transaction.
        """
        if not self._is_seen and self.path.exists():
            self.crs = open_vectors(self.path, "labels").read(DRAWN_LAYER).crs
            self._is_seen = True
        return self._is_seen

    def create(
        self, shapes: Sequence[Any] = (), names: Sequence[str] = (), about: str = ""
    ) -> None:
        """``shapes`` are in the grid's CRS, and ``about`` becomes the layer's description."""
        crs, legend = self._grid.crs.to_wkt() if self._grid.crs else None, self._first_legend
        with Outputs((self.path,), journals(self.path)).staging() as stage:
            with VectorWriter(self.path, stage, crs) as writer:
                fields = {CLASS_FIELD: np.array(names, object)}
                writer.write(DRAWN_LAYER, "MultiPolygon", np.array(shapes, object), fields)
                writer.write(DRAWN_LEGEND, None, None, legend_table(legend))
                writer.embed_styles({DRAWN_LAYER: _style(legend)})
            with transaction(stage(self.path)) as database:
                described = "UPDATE gpkg_contents SET description = ? WHERE table_name = ?"
                database.execute(described, [about, DRAWN_LAYER])

    def read(self) -> Contents:
        if not self._exists():
            return Contents({}, self._first_legend)
        with transaction(self.path, writes=False) as database:
            return _read(database)

    @contextmanager
    def editing(self) -> Iterator[Contents]:
        """The contents as they are now. What the block makes of them is saved when it ends."""
        while not self._exists():
            self.create()
        with transaction(self.path) as database:
            new = _read(database)
            rows, legend = dict(new.rows), new.legend
            yield new
            touched = [key for key in rows | new.rows if rows.get(key) != new.rows.get(key)]
            is_same = legend == new.legend
            before = _Side({key: rows.get(key) for key in touched}, None if is_same else legend)
            after = _Side({k: new.rows.get(k) for k in touched}, None if is_same else new.legend)
            if before == after:
                return
            _write(database, before, after)
        self.done, self.undone = [*self.done[-UNDO_STEPS:], (before, after)], []

    def undo(self) -> None:
        self._revert(self.done, self.undone)

    def redo(self) -> None:
        self._revert(self.undone, self.done)

    def _revert(self, source: list[tuple[_Side, _Side]], target: list[tuple[_Side, _Side]]) -> None:
        if not source:
            return
        before, after = source[-1]
        with transaction(self.path) as database:
            now = _read(database)
            is_intact = after.legend in (None, now.legend) and all(
                _filled(row) == _filled(now.rows.get(key)) for key, row in after.rows.items()
            )
            if is_intact:
                _write(database, after, before)
        source.pop()
        if not is_intact:
            raise InputError(
                "Those labels were changed in another program, so they stay as they are."
            )
        target.append((after, before))


def _filled(row: Row | None) -> Row | None:
    return row and {name: value for name, value in row.items() if value is not None}


def _read(database: sqlite3.Connection) -> Contents:
    # Naming the fields that are needed makes SQLite say so if one has been removed.
    rows = map(
        dict, database.execute(f"SELECT *, fid, {CLASS_FIELD}, {SHAPE_FIELD} FROM {DRAWN_LAYER}")
    )
    classes = database.execute(f"SELECT * FROM {DRAWN_LEGEND} ORDER BY code").fetchall()
    table = {name: [row[name] for row in classes] for name in legend_table(Legend(()))}
    srs_id, last_id = database.execute(
        "SELECT srs_id, (SELECT seq FROM sqlite_sequence WHERE name = table_name) "
        "FROM gpkg_geometry_columns WHERE table_name = ?",
        [DRAWN_LAYER],
    ).fetchone()
    legend = legend_of_table(table) or Legend((), own_codes=False)
    return Contents({row.pop("fid"): row for row in rows}, legend, srs_id, last_id or 0)


def _write(database: sqlite3.Connection, old: _Side, new: _Side) -> None:
    fields = {row["name"] for row in database.execute(f"PRAGMA table_info({DRAWN_LAYER})")}
    for feature, row in new.rows.items():
        database.execute(f"DELETE FROM {DRAWN_LAYER} WHERE fid = ?", [feature])
        if row:
            kept = {name: value for name, value in row.items() if name in fields}
            _insert(database, DRAWN_LAYER, kept | {"fid": feature})
    note_change(database, DRAWN_LAYER)
    if old.legend is None or new.legend is None:
        return
    database.execute(f"DELETE FROM {DRAWN_LEGEND}")
    table = legend_table(new.legend)
    for values in zip(*(column.tolist() for column in table.values()), strict=True):
        _insert(database, DRAWN_LEGEND, dict(zip(table, values, strict=True)))
    if database.execute("SELECT 1 FROM gpkg_contents WHERE table_name = ?", [STYLES]).fetchone():
        # A style that the user has changed in QGIS is not found, and so it stays.
        restyle = f"UPDATE {STYLES} SET styleQML = ? WHERE styleQML = ?"
        database.execute(restyle, [_style(new.legend), _style(old.legend)])


def _insert(database: sqlite3.Connection, table: str, row: Row) -> None:
    fields = ", ".join('"{}"'.format(name.replace('"', '""')) for name in row)
    marks = ", ".join("?" * len(row))
    database.execute(f"INSERT INTO {table} ({fields}) VALUES ({marks})", list(row.values()))


def _style(legend: Legend) -> str:
    fills = [Category(item.name, item.name, f"{item.colour}99", item.colour) for item in legend]
    return layer_style(categories=(CLASS_FIELD, 2, fills), choices=(CLASS_FIELD, legend.names))
