"""Zones, such as districts or parcels, and the pixels of a map that lie in each."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas
import shapely

from rselm.base.class_names import tidy_name
from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.gis.footprint import MissesScene
from rselm.gis.grid import Grid
from rselm.gis.ground_area import GroundArea
from rselm.gis.rasters import is_raster
from rselm.gis.vectors.burning import Burner
from rselm.gis.vectors.geodesic import hectares_of
from rselm.gis.vectors.open_vectors import Vectors, open_vectors
from rselm.gis.vectors.shapes import PlacedShapes, place, polygons_of, single_parts
from rselm.labels.fields import Field, fields_of, find_field
from rselm.options.maps import ZoneOptions

# GDAL gives a pixel whose centre lies on a horizontal edge to the zones on both sides, and round
# coordinates often do lie on Landsat's centres. So zones are moved by this part of a pixel.
NUDGE = (1e-6, 1.618e-6)
# The fields that name zones when none is asked for, the most telling first.
_NAME_FIELDS = ("zone(name)?|name", r"\w*(name|nom)\w*", r"\w*(zone|id|code)\w*")


class Zones:
    """Features with the same name are one zone. A zone has the pixels whose centres it holds."""

    def __init__(
        self, options: ZoneOptions, grid: Grid, remarks: Remarks, has_names: bool = True
    ) -> None:
        vectors = _open_zones(options.zones, options.encoding, remarks)
        self.name, self.files, self._grid = vectors.name, vectors.files, grid
        self._table = _polygon_table(vectors, options.zone_layer, remarks)
        names = _zone_names(
            self._table, options.zone_field, vectors, remarks if has_names else Remarks()
        )
        self._zone_of, distinct = pandas.factorize(np.array(names, object))
        self.names: list[str] = distinct.tolist()
        self._placed = _placed(self._table, grid, self.name, remarks)
        zones = self._zone_of[self._placed.owners]
        order = np.argsort(zones, kind="stable")
        self._parts, self._zones = self._placed.parts[order], zones[order]
        self._nudged = shapely.transform(self._parts, lambda points: points + NUDGE)
        self.burner = Burner(self._nudged, self._zones)

    def holding(self, places: np.ndarray) -> list[np.ndarray]:
        """For each zone, which of these places, given in pixels, are on its pixels."""
        centres = shapely.STRtree(shapely.points(np.floor(places) + 0.5))
        parts, held = centres.query(self._nudged, "contains")
        zones, held = np.unique([self._zones[parts], held], axis=1)
        return np.split(held, np.searchsorted(zones, np.arange(1, len(self.names))))

    def borders(self) -> list[np.ndarray]:
        """The rings of the polygons, in the grid's CRS."""
        rings = shapely.get_rings(polygons_of(self._parts))
        return [self._grid.to_world(shapely.get_coordinates(ring)) for ring in rings]

    def named_places(self, shown: np.ndarray) -> list[tuple[str, np.ndarray]]:
        """Each zone's name and a point well inside it, the largest zone first.

        ``shown`` has the corners of the figure's frame. They and the points are in the grid's CRS.
        """
        frame = shapely.multipoints(self._grid.to_pixels(shown)).convex_hull
        parts, owners = single_parts(shapely.intersection(shapely.make_valid(self._parts), frame))
        order = np.argsort(-shapely.area(parts), kind="stable")
        largest = order[np.sort(np.unique(self._zones[owners[order]], return_index=True)[1])]
        largest = largest[shapely.area(parts[largest]) > 0]
        tolerances = np.sqrt(shapely.area(parts[largest])) / 20
        middles = shapely.get_point(shapely.maximum_inscribed_circle(parts[largest], tolerances), 0)
        places = self._grid.to_world(shapely.get_coordinates(middles))
        return [
            *zip(np.take(self.names, self._zones[owners[largest]]).tolist(), places, strict=True)
        ]

    def pixels_off_the_map(self, ground: GroundArea) -> np.ndarray:
        """The area of each zone that lies beyond the map's edges, in average pixels."""
        grid, beyond = self._grid, np.zeros(len(self.names))
        frame, shapes = shapely.box(0, 0, grid.width, grid.height), self._table.geometry.to_numpy()
        crs = grid.crs.to_wkt() if grid.crs else None

        def pixels(shape: Any, shape_crs: Any) -> float:
            if (hectares := hectares_of(shape, shape_crs) if ground.is_known else None) is None:
                return shape.area / abs(grid.transform.determinant)
            return ground.from_ellipsoid(hectares) / ground.pixel_hectares

        features = pandas.Series(self._zone_of).groupby(self._zone_of).indices
        for zone in np.unique(self._zone_of[np.append(self._placed.cut, self._placed.off_grid)]):
            parts = self._parts[slice(*np.searchsorted(self._zones, (zone, zone + 1)))]
            inside = shapely.transform(_union(parts) & frame, grid.to_world)
            whole = pixels(_union(shapes[features[zone]]), self._table.crs or crs)
            beyond[zone] = max(whole - pixels(inside, crs), 0)
        return beyond


def _open_zones(location: Any, encoding: str | None, remarks: Remarks) -> Vectors:
    if is_raster(location, "zones"):
        raise InputError(
            f"The zones {location} are a raster. Make polygons of it with rselm polygons."
        )
    return open_vectors(location, "zones", encoding, remarks)


def _union(shapes: np.ndarray) -> Any:
    valid = polygons_of(shapely.make_valid(shapes, method="structure", keep_collapsed=False))
    return valid[0] if len(valid) == 1 else shapely.union_all(valid)


def _placed(table: Any, grid: Grid, name: str, remarks: Remarks) -> PlacedShapes:
    try:
        placed = place(table, grid, name, remarks)
    except MissesScene as error:
        raise InputError(_in_words_of_maps(str(error))) from None
    if len(placed.repaired):
        remarks.note(
            f"Repaired {counted(len(placed.repaired), 'feature')} of {name} with an invalid "
            f"outline (ids: {listing(table.index[placed.repaired])})."
        )
    return placed


def _in_words_of_maps(message: str) -> str:
    return re.sub(r" or, for labels.*", ".", message.replace("the scene", "the map"))


def _polygon_table(vectors: Vectors, wanted: str | None, remarks: Remarks) -> Any:
    """The layer's features that have polygons, with nothing else in their geometry."""
    layers = [name for name in vectors.layers if name.casefold() == (wanted or name).casefold()]
    if not layers:
        raise InputError(
            f"{vectors.name} has no layer {wanted!r}. Its layers: {listing(vectors.layers)}."
        )
    tables = {name: vectors.read(name) for name in layers}
    usable = [name for name in layers if len(polygons_of(tables[name].geometry.to_numpy()))]
    if not usable:
        raise InputError(f"There are no polygons in {vectors.name}. Zones must be polygons.")
    if len(usable) > 1:
        raise InputError(
            f"{vectors.name} has several layers of polygons: {listing(usable, 20)}. Choose one "
            "with --zone-layer."
        )
    table = tables[usable[0]]
    parts, owners = single_parts(table.geometry.to_numpy())
    is_polygon = shapely.get_dimensions(parts) == 2
    kept, owners = np.unique(owners[is_polygon], return_inverse=True)
    if len(skipped := np.delete(table.index, kept)):
        remarks.warn(
            f"Skipped {counted(len(skipped), 'feature')} of {vectors.name} with no polygon (ids: "
            f"{listing(skipped)})."
        )
    shapes = shapely.multipolygons(parts[is_polygon], indices=owners)
    return table.iloc[kept].set_geometry(shapes, crs=table.crs)


def _zone_names(table: Any, wanted: str | None, vectors: Vectors, remarks: Remarks) -> list[str]:
    fields, source = fields_of(table), vectors.name
    columns = {str(name): name for name in table.columns}

    def texts(field: Field) -> list[str]:
        return [text_of(value) for value in table[columns[field.name]].tolist()]

    field = find_field(fields, wanted) if wanted else _naming_field(fields, texts)
    if wanted and not field:
        offered = listing((field.name for field in fields), 30) or "none"
        raise InputError(f"{source} has no field {wanted!r}. Its fields: {offered}.")
    if not field:
        remarks.note("The zones are named by feature id. --zone-field names a field.")
        return [str(feature) for feature in table.index]
    names = texts(field)
    remarks.note(f"The zones are named by the field {field.name}.")
    if unnamed := [feature for feature, name in zip(table.index, names, strict=True) if not name]:
        remarks.warn(
            f"Each feature of {source} with no {field.name} is a zone of its own (ids: "
            f"{listing(unnamed)})."
        )
    names = [name or f"feature {at}" for at, name in zip(table.index, names, strict=True)]
    if len(set(names)) < len(names):
        remarks.note(f"Features with the same {field.name} are one zone.")
    if vectors.has_unstated_encoding and not all(map(str.isascii, names)):
        remarks.warn(f"{source} has no .cpg file. If its zone names look wrong, add --encoding.")
    return names


def _naming_field(fields: list[Field], texts: Callable[[Field], list[str]]) -> Field | None:
    """Find a field with a different name for each feature. Any other would merge zones."""
    distinct = [field for field in fields if len(set(texts(field)) - {""}) == len(field.texts)]
    named = [f for pattern in _NAME_FIELDS for f in distinct if re.fullmatch(pattern, f.bare_name)]
    words = [field for field in distinct if not field.is_codes and not field.holds_fractions]
    return next(iter([field for field in named if field in words] + words + named), None)


def text_of(value: Any) -> str:
    """A value as a zone's name. Unlike with classes, "NA" (Namibia) and "007" stay as written."""
    if pandas.isna(value) is True:
        return ""
    return tidy_name(str(int(value) if isinstance(value, float) and value.is_integer() else value))
