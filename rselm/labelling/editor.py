"""What the page can do to the labels: paint and erase pixels, and manage the classes."""

import re
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from rselm.base import limits
from rselm.base.class_names import name_key, tidy_name
from rselm.base.legend import NO_CLASS, LandClass, Legend, Reclassed
from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.vectors.pixel_shapes import Footprint, footprints, in_crs, outline_of
from rselm.gis.vectors.validation_points import CLASS_FIELD
from rselm.labelling.label_file import SHAPE_FIELD, Contents, LabelFile
from rselm.labelling.live_labels import LiveLabels, is_among
from rselm.labels.field_legend import in_stored_legend, read_classes
from rselm.labels.fields import Field
from rselm.scenes.scene import Scene

LONGEST_NAME = 80


class Snapshot(NamedTuple):
    """The labels at one moment."""

    revision: int
    legend: Legend  # It has the classes without labels too.
    labels: LiveLabels  # Its legend is the one that classify would read.
    features: dict[int, tuple[LandClass | None, Footprint]]  # By feature id.


def most_labelled(scene: Scene) -> int:
    return min(limits.LIVE_PIXELS, limits.LIVE_VALUES // len(scene.bands))


class Editor:
    def __init__(self, file: LabelFile, scene: Scene) -> None:
        self.file, self._grid, self._most = file, scene.grid, most_labelled(scene)
        self.lock = threading.RLock()
        self._footprints: dict[bytes | None, Footprint] = {}  # By the stored shape.
        self._seen: tuple[Contents, Snapshot] | None = None

    def current(self) -> Snapshot:
        """The labels as the file has them now, whoever wrote it."""
        with self.lock:
            return self._snapshot(self.file.read())

    def paint(self, groups: Sequence[np.ndarray], code: int | None) -> None:
        """Make a label of each group of pixels, in place of what they had. No code erases."""
        with self.lock, self.file.editing() as contents:
            now, pixel_ids = self._snapshot(contents), np.sort(np.concatenate(groups))
            name = None if code is None else _class_of(now.legend, code).name
            if name:
                total = len(pixel_ids) + int((~is_among(now.labels.pixel_ids, pixel_ids)).sum())
                limits.require_at_most(total, self._most, "Labelled pixels", "Erase a large label.")
            shapes = [
                in_crs(outline_of(ids, self._grid), self._grid, self.file.crs) for ids in groups
            ]
            self._erase(contents, now, pixel_ids, shapely.union_all(shapes))
            for shape in shapes if name else ():
                contents.add(shape, str(name))

    def add_class(self, name: str) -> None:
        with self.lock, self.file.editing() as contents:
            legend = self._snapshot(contents).legend
            name, code = _usable_name(name, legend), max(legend.codes, default=0) + 1
            names = {item.code: item.name for item in legend} | {code: name}
            colours = {item.code: item.colour for item in legend}
            contents.legend = Legend.of(names, legend.own_codes, colours=colours)

    def change_class(self, code: int, name: str, colour: str) -> None:
        with self.lock, self.file.editing() as contents:
            now = self._snapshot(contents)
            old, others = _class_of(now.legend, code), _without(now.legend, code)
            new = LandClass(code, name if name == old.name else _usable_name(name, others), colour)
            classes = tuple(new if item == old else item for item in now.legend)
            contents.legend = replace(now.legend, classes=classes)
            _rename(contents, now, old, new.name)

    def remove_class(self, code: int, heir: int | None) -> None:
        """Give the labels of a class to another, or delete them with it."""
        with self.lock, self.file.editing() as contents:
            now = self._snapshot(contents)
            old, contents.legend = _class_of(now.legend, code), _without(now.legend, code)
            name = None if heir is None else _class_of(contents.legend, heir).name
            _rename(contents, now, old, name)

    def undo(self) -> None:
        with self.lock:
            self.file.undo()

    def redo(self) -> None:
        with self.lock:
            self.file.redo()

    def _erase(
        self, contents: Contents, now: Snapshot, pixel_ids: np.ndarray, shape: object
    ) -> None:
        sizes = [len(footprint.pixel_ids) for _, footprint in now.features.values()]
        every = np.concatenate([pixel_ids[:0], *(it.pixel_ids for _, it in now.features.values())])
        owners = np.repeat(list(now.features), sizes)[is_among(every, pixel_ids)]
        for feature, count in np.transpose(np.unique(owners, return_counts=True)).tolist():
            footprint = now.features[feature][1]
            if count == len(footprint.pixel_ids) and not footprint.is_cut:
                del contents.rows[feature]  # A shape from QGIS would leave slivers between pixels.
            else:
                contents.reshape(feature, shapely.make_valid(contents.shape(feature)) - shape)

    def _snapshot(self, contents: Contents) -> Snapshot:
        seen, last = self._seen or (None, None)
        if seen and last and (seen.rows, seen.legend) == (contents.rows, contents.legend):
            return last
        rows, name = contents.rows, self.file.path.name
        used, classes = _classes_of([row[CLASS_FIELD] for row in rows.values()], contents.legend)
        prints = self._footprints_of(contents)
        pixel_classes = np.repeat(classes, [len(item.pixel_ids) for item in prints])
        pixel_ids = np.concatenate([np.zeros(0, "int64"), *(item.pixel_ids for item in prints)])
        has_class = pixel_classes != NO_CLASS
        labels = LiveLabels(name, self._grid, used, pixel_ids[has_class], pixel_classes[has_class])
        known = dict(enumerate(used))
        snapshot = Snapshot(
            last.revision + 1 if last else 1,
            Reclassed.of([*contents.legend, *used], contents.legend.own_codes).legend,
            labels,
            dict(
                zip(rows, zip(map(known.get, classes.tolist()), prints, strict=True), strict=True)
            ),
        )
        self._seen = replace(contents, rows=dict(rows)), snapshot
        return snapshot

    def _footprints_of(self, contents: Contents) -> list[Footprint]:
        blobs = {feature: row[SHAPE_FIELD] for feature, row in contents.rows.items()}
        new = {
            blob: contents.shape(at) for at, blob in blobs.items() if blob not in self._footprints
        }
        found = (
            footprints([*new.values()], self.file.crs, self._grid, 2 * self._most) if new else ()
        )
        known = self._footprints | dict(zip(new, found, strict=True))
        self._footprints = {blob: known[blob] for blob in blobs.values()}
        return [known[blob] for blob in blobs.values()]


def _classes_of(names: list[str | None], stored: Legend) -> tuple[Legend, np.ndarray]:
    """The classes that have features, and each feature's position among them, as in classify."""
    if not (field := Field.of(CLASS_FIELD, names)).distinct:
        return Legend(()), np.full(len(names), NO_CLASS, "uint8")
    ids = [""] * len(names)
    legend, classes = read_classes(field, [field], "the labels", ids, Remarks())
    kept = in_stored_legend(legend, stored) if len(stored) else Reclassed.unchanged(legend)
    return kept.legend, kept.convert(classes)


def _class_of(legend: Legend, code: int) -> LandClass:
    if code not in legend.codes:
        raise InputError("That class has been removed or merged. Choose another.")
    return legend.classes[legend.codes.index(code)]


def _without(legend: Legend, code: int) -> Legend:
    return replace(legend, classes=tuple(item for item in legend if item.code != code))


def _rename(contents: Contents, now: Snapshot, old: LandClass, name: str | None) -> None:
    for feature, (item, _) in now.features.items():
        if item == old and name is None:
            del contents.rows[feature]
        elif item == old:
            contents.rows[feature] = contents.rows[feature] | {CLASS_FIELD: name}


def _usable_name(given: str, others: Legend) -> str:
    """A name that classify reads back as it is, and as no other class."""
    field, name = Field.of(CLASS_FIELD, [given]), tidy_name(given)
    if not re.search(r"[^\W\d_]", name) or not field.distinct or field.holds_fractions:
        raise InputError(f"{name!r} would be read as a number or as no class. Use a word.")
    if len(name) > LONGEST_NAME:
        raise InputError(f"A class's name can have {LONGEST_NAME} characters at most.")
    if name_key(name) in map(name_key, others.names):
        raise InputError(f"There is a class {name} already. Choose another name, or merge the two.")
    return name
