"""Label the validation points that rselm points wrote, without showing the map's class."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from rselm.base import limits
from rselm.base.class_names import NONE_OF_THESE
from rselm.base.legend import Legend
from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.grid import Grid
from rselm.gis.vectors.geopackage import descriptions, note_change, transaction
from rselm.gis.vectors.open_vectors import open_vectors
from rselm.gis.vectors.shapes import place
from rselm.gis.vectors.validation_points import (
    CLASS_FIELD,
    POINTS_LAYER,
    STRATUM_FIELD,
    map_of,
)
from rselm.map_files.class_raster import open_class_raster
from rselm.map_files.transitions import possible_transitions

# A point that cannot be told has no class, so that assess leaves it out, and this remark.
REMARK_FIELD, CANNOT_TELL = "remark", "cannot tell"


def is_points_file(path: Path) -> bool:
    if POINTS_LAYER not in descriptions(path):
        return False
    fields = open_vectors(path, "points").read(POINTS_LAYER).columns
    return list(fields[:3]) == ["id", STRATUM_FIELD, CLASS_FIELD]


class PointCheck:
    def __init__(self, path: Path, grid: Grid, map_path: Path | None = None) -> None:
        self.path, self.map = path, map_path or map_of(path)
        self.legend = _classes_of(path, self.map)
        table = open_vectors(path, "points").read(POINTS_LAYER)
        limits.require_at_most(len(table), limits.LIVE_SHAPES, "Points", "Draw fewer.")
        placed = place(table, grid, str(path), Remarks())
        self._places = {
            int(table.index[owner]): np.floor(part.centroid.coords[0]).astype(int).tolist()
            for owner, part in zip(placed.owners, placed.parts, strict=True)
        }

    def points(self) -> list[dict[str, Any]]:
        """Each point's place on the scene, if it has one, and its answer so far."""
        with transaction(self.path, writes=False) as database:
            rows = list(map(dict, database.execute(f"SELECT * FROM {POINTS_LAYER} ORDER BY fid")))
        return [
            {
                "feature": row["fid"],
                "place": self._places.get(row["fid"]),
                "answer": row[CLASS_FIELD]
                or (CANNOT_TELL if row.get(REMARK_FIELD) == CANNOT_TELL else None),
            }
            for row in rows
        ]

    def answer(self, feature: int, shown_at: list[float] | None, answer: str) -> None:
        if shown_at != self._places.get(feature):
            raise InputError("Another tab has drawn new points. Reload this page to go on.")
        if answer not in (*self.legend.names, NONE_OF_THESE, CANNOT_TELL):
            raise InputError("That is no class of the map.")
        name = None if answer == CANNOT_TELL else answer
        with transaction(self.path) as database:
            fields = [row["name"] for row in database.execute(f"PRAGMA table_info({POINTS_LAYER})")]
            if REMARK_FIELD not in fields:
                database.execute(f"ALTER TABLE {POINTS_LAYER} ADD COLUMN {REMARK_FIELD} TEXT")
            # A remark of the user's own stays when the point is given a class.
            remark = f"{REMARK_FIELD} = COALESCE(?, NULLIF({REMARK_FIELD}, '{CANNOT_TELL}'))"
            changed = database.execute(
                f"UPDATE {POINTS_LAYER} SET {CLASS_FIELD} = ?, {remark} WHERE fid = ?",
                [name, None if name else CANNOT_TELL, feature],
            )
            if not changed.rowcount:
                raise InputError(f"That point is no longer in {self.path}.")
            note_change(database, POINTS_LAYER)


def _classes_of(points: Path, map_path: Path | None) -> Legend:
    """The classes to choose from. The points' QGIS style lists them, and the map has colours."""
    names, colours = _listed_in_style(points.with_suffix(".qml")), dict[str, str]()
    if map_path:
        raster = open_class_raster(map_path, "map", None, [], Remarks())
        names = names or possible_transitions(raster) or raster.legend.names
        colours = {item.name: item.colour for item in raster.legend}
    if not names:
        raise InputError(
            f"Cannot find the classes for {points}. Put its map, or the .qml that rselm points "
            "wrote, beside it."
        )
    known = {at: colours[name] for at, name in enumerate(names) if name in colours}
    return Legend.of(dict(enumerate(names)), most=limits.MAP_CLASSES, colours=known)


def _listed_in_style(style: Path) -> list[str]:
    try:
        choices = ElementTree.parse(style).iterfind(f".//field[@name='{CLASS_FIELD}']//*[@value]")
    except (OSError, ElementTree.ParseError):
        return []
    return [choice.attrib["value"] for choice in choices]
