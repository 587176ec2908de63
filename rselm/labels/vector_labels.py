"""Labels from points, lines and polygons."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas
import shapely
from pyproj import CRS
from pyproj.exceptions import CRSError

from rselm.base.legend import NO_CLASS, Legend
from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError, OptionError
from rselm.gis.grid import Grid, Window
from rselm.gis.reading import Rasters
from rselm.gis.vectors.burning import Burner
from rselm.gis.vectors.open_vectors import Vectors, open_vectors
from rselm.gis.vectors.shapes import SNAP, PlacedShapes, place
from rselm.gis.vectors.validation_points import STRATUM_FIELD
from rselm.labels.class_field import (
    clearly_holds_classes,
    could_be_measured,
    doubtful_versions,
    find_class_field,
    is_map_class,
    other_answers,
    usable_field,
)
from rselm.labels.field_legend import in_stored_legend, read_classes
from rselm.labels.fields import Field, fields_of, find_field
from rselm.labels.labels import Dropped, LabelRequest, Labels, LabelWindow, Places, edge_words
from rselm.labels.layers import read_label_table
from rselm.labels.sample_fields import read_strata, without_design
from rselm.results import LabelField

_UNLABELLED, _NO_GEOMETRY = "left unlabelled, with no class", "with no geometry"


class VectorLabels(Labels):
    """Labels from features. ``classes`` has their positions in the legend, ``ids`` their ids."""

    def __init__(
        self,
        vectors: Vectors,
        grid: Grid,
        legend: Legend,
        classes: np.ndarray,
        ids: list[str],
        placed: PlacedShapes,
        is_cropped: bool,
    ) -> None:
        super().__init__(vectors.name, grid, legend, vectors.files)
        self._ids, self.placed, self._is_cropped = ids, placed, is_cropped
        # A pixel with no feature is burned as -1, which picks this extra last entry.
        self.classes = np.append(classes, np.uint8(NO_CLASS))
        order = np.argsort(classes[placed.owners], kind="stable")
        order = order[classes[placed.owners[order]] != NO_CLASS]
        parts, self._owners = placed.parts[order], placed.owners[order]
        self._burner = Burner(parts, self._owners)

    def start(self) -> None:
        super().start()
        self._has_pixel, self._merged_pixels = np.zeros(len(self.classes), bool), 0

    def read(self, window: Window, rasters: Rasters) -> LabelWindow | None:
        parts = self._burner.near(window)
        if len(parts):
            window = window.overlap(self._burner.window_around(parts))
        if not len(parts) or not window.size:
            return None
        # Parts are sorted by class. Burning them in both orders therefore gives two classes for
        # exactly the pixels where classes overlap.
        last = self._burn(parts, window)
        first = self._burn(parts[::-1], window) if len(parts) > 1 else last
        self._find_hidden(parts, window)

        classes = self.classes[first]
        shared = first != last
        if shared.any():
            conflict = classes != self.classes[last]
            self._merged_pixels += int(shared.sum() - conflict.sum())
            for features in (first, last):
                self.drop(Dropped.IN_CONFLICT, self.classes[features[conflict]])
            classes[conflict] = NO_CLASS
        return LabelWindow(window, classes, first)

    def finish(self, remarks: Remarks) -> None:
        placed = self.placed
        unlabelled = np.flatnonzero(self.classes[:-1] == NO_CLASS)
        too_small = np.unique(self._owners[~self._has_pixel[self._owners]])
        off, small = Dropped.OFF_SCENE, Dropped.TOO_SMALL
        self.drop(off, self.classes[placed.off_grid])
        self.drop(small, self.classes[too_small])
        outside = f"{edge_words(self._is_cropped)[0]}: {self.by_class(off)}"
        skipped = {
            _UNLABELLED: unlabelled,
            _NO_GEOMETRY: np.setdiff1d(placed.empty, unlabelled),
            outside: np.setdiff1d(placed.off_grid, unlabelled),
            f"covering no pixel centre: {self.by_class(small)}": too_small,
        }
        report_features(skipped, placed, self._ids, self.name, self._is_cropped, remarks)
        super().finish(remarks)
        if self._merged_pixels:
            pixels = counted(self._merged_pixels, "pixel")
            remarks.note(
                f"Merged duplicates: {pixels} in {self.name} had one class more than once."
            )

    def feature_id(self, feature: int) -> str:
        return self._ids[feature]

    def places(self, remarks: Remarks) -> Places:
        placed, classes = self.placed, self.classes[:-1]
        pixels = np.full((len(classes), 2), np.nan)
        pixels[placed.owners] = shapely.get_coordinates(shapely.centroid(placed.parts))
        spots = pandas.factorize(shapely.to_wkb(placed.drawn.to_numpy()))[0]
        spots[placed.empty] = -1
        unlabelled = np.setdiff1d(np.flatnonzero(classes == NO_CLASS), placed.off_grid)
        skipped = {_UNLABELLED: unlabelled, _NO_GEOMETRY: np.setdiff1d(placed.empty, unlabelled)}
        report_features(skipped, placed, self._ids, self.name, self._is_cropped, remarks)
        lengths = shapely.length(placed.parts) * (shapely.get_dimensions(placed.parts) == 1)
        sizes = np.maximum(shapely.area(placed.parts) + lengths, 1)
        return Places(pixels, spots, classes, sizes.sum() / len(np.unique(placed.owners)))

    def features(self) -> tuple[np.ndarray, list[str], list[str | None]]:
        """Each feature's shape in the grid's CRS, its id, and the name of its class."""
        drawn, names = self.placed.drawn, dict(enumerate(self.legend.names))
        if drawn.crs is not None and self.grid.crs is not None:
            drawn = drawn.to_crs(self.grid.crs.to_wkt())
        is_finite = np.isfinite(shapely.bounds(drawn.to_numpy())).all(axis=1)
        shapes = np.where(is_finite, shapely.force_2d(drawn.to_numpy()), np.array(None))
        return shapes, self._ids, [names.get(at) for at in self.classes[:-1].tolist()]

    def _find_hidden(self, parts: np.ndarray, window: Window) -> None:
        """Tell features that only lie under others from those too small for a pixel centre."""
        hidden = parts[~self._has_pixel[self._owners[parts]]]
        while 0 < len(hidden) < len(parts):
            self._burn(parts := hidden, window)
            hidden = parts[~self._has_pixel[self._owners[parts]]]

    def _burn(self, parts: np.ndarray, window: Window) -> np.ndarray:
        features = self._burner.burn(parts, window)
        self._has_pixel[features[features >= 0]] = True
        return features


def open_vector_labels(request: LabelRequest, grid: Grid, remarks: Remarks) -> VectorLabels:
    options = request.options
    vectors = open_vectors(request.location, request.role, options.encoding, remarks)
    table = read_label_table(vectors, options, request.flag, remarks)
    field, wanted, answers = table.class_field, options.field, without_design(table.fields)
    if (
        not wanted
        and request.likely_field
        and (same := find_field(table.fields, request.likely_field))
    ):
        field, wanted = same, request.likely_field
    # Missing the scene is a bigger problem than an unclear field, so it is reported first.
    placed = place_features(
        table.features, options.labels_crs, request.fallback_crs, grid, vectors.name, remarks
    )
    if field and request.is_reference and not wanted and is_map_class(field):
        field = _answer_beside(field, answers, vectors.name, request.flag)
    field = usable_field(
        field, table.fields if wanted else answers, vectors.name, wanted, request.flag
    )
    if not options.field and (versions := doubtful_versions(field, answers)):
        raise InputError(
            f"The fields {field.name} and {versions[0].name} of {vectors.name} hold the same "
            f"classes, but disagree on some features. Name the true one with {request.flag}field."
        )
    ids = [str(feature) for feature in table.features.index]
    legend, classes = read_classes(field, answers, vectors.name, ids, remarks)
    if table.legend:
        kept = in_stored_legend(legend, table.legend)
        legend, classes = kept.legend, kept.convert(classes)
    if vectors.has_unstated_encoding and not all(name.isascii() for name in legend.names):
        remarks.warn(
            f"{vectors.name} has no .cpg file. If its class names look wrong, add --encoding."
        )
    if request.legend:
        new = request.legend.applied_to(legend, vectors.name, remarks)
        legend, classes = new.legend, new.convert(classes)
        vectors = replace(vectors, files=vectors.files + request.legend.files)
    labels = VectorLabels(vectors, grid, legend, classes, ids, placed, request.is_cropped)
    if not request.legend and could_be_measured(field, legend.has_names):
        labels.doubtful_field = field.name
    labels.has_stratum_field = any(
        item.bare_name == STRATUM_FIELD and item is not field and item.filled
        for item in table.fields
    )
    if request.is_reference:
        labels.strata = read_strata(field, table.fields, table.features, vectors.name)
        others = [] if options.field else other_answers(field, answers)
        labels.field_name, labels.other_answers = field.name, [other.name for other in others]
    return labels


def _answer_beside(mapped: Field, fields: list[Field], source: str, flag: str) -> Field:
    """The field with the true classes, in a reference whose likeliest field is a map's class."""
    answer = find_class_field([field for field in fields if not is_map_class(field)])
    if not answer or not clearly_holds_classes(answer):
        others = listing((field.name for field in fields if field is not mapped), 12) or "none"
        raise InputError(
            f"The field {mapped.name} of {source} seems to hold a map's class, and not the true "
            f"one. Name the true one with {flag}field. Its other fields: {others}."
        )
    return answer


def place_features(
    features: Any,
    crs: str | None,
    fallback_crs: str | None,
    grid: Grid,
    name: str,
    remarks: Remarks,
    snap: float = SNAP,
) -> PlacedShapes:
    """Place features on the grid. ``crs`` overrides their CRS; ``fallback_crs`` backs it up."""
    if crs:
        return place(_with_crs(features, crs), grid, name, remarks, snap)
    if not fallback_crs:
        return place(features, grid, name, remarks, snap)
    given = _with_crs(features, fallback_crs)
    used, other = (given, features) if features.crs is None else (features, given)
    try:
        placed = place(used, grid, name, remarks, snap)
    except InputError as error:
        try:
            placed, used = place(other, grid, name, remarks, snap), other
        except InputError:
            raise error from None
    if used is given:
        remarks.note(f"--labels-crs {fallback_crs} was also used for {name}.")
    return placed


def report_features(
    skipped: dict[str, np.ndarray],
    placed: PlacedShapes,
    ids: Any,
    name: str,
    is_cropped: bool,
    remarks: Remarks,
) -> None:
    """Warn of the features that were skipped, by reason, and note those repaired or cut."""
    for verb, what, features in (
        *(("Skipped", *item) for item in skipped.items()),
        ("Repaired", "with an invalid outline", placed.repaired),
        ("Cut", edge_words(is_cropped)[1], placed.cut),
    ):
        if len(features):
            count, listed = counted(len(features), "feature"), listing(ids[at] for at in features)
            say = remarks.warn if verb == "Skipped" else remarks.note
            say(f"{verb} {count} of {name} {what} (ids: {listed}).")


def _with_crs(features: Any, text: str) -> Any:
    try:
        return features.set_crs(CRS.from_user_input(text), allow_override=True)
    except CRSError:
        raise OptionError(f"--labels-crs must be a CRS such as EPSG:4326, not {text!r}.") from None


def describe_fields(request: LabelRequest) -> list[LabelField]:
    """Describe every field of every layer, whether or not it could hold classes."""
    vectors = open_vectors(request.location, request.role, request.options.encoding)
    described = []
    for layer in vectors.layers:
        prefix = f"{layer}: " if len(vectors.layers) > 1 else ""
        fields = (field.describe() for field in fields_of(vectors.read(layer)))
        described += [replace(field, name=prefix + field.name) for field in fields]
    return described
