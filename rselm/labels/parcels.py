"""The polygons of --parcels, such as fields, stands or segments, and their pixels."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas
import shapely

from rselm.base import limits
from rselm.base.csv_tables import column_key
from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.rasters import is_raster
from rselm.gis.vectors.open_vectors import Vectors, open_vectors
from rselm.gis.vectors.runs import Outlines, Runs
from rselm.gis.vectors.shapes import place
from rselm.labels.zones import text_of

# A polygon whose area is over this many times its perimeter always holds a pixel's centre.
THIN = 0.71
_BATCH = 4096  # Placing shapes makes several copies of them, so few are placed at a time.
_ID_FIELD = re.compile(r"\w*(id|name|code|no|nr|number|key|ref|parcel|field)")


class ParcelRuns(NamedTuple):
    whole: Runs
    # The pixels off the border. A thin parcel also has here the pixel under a point inside it.
    core: Runs


@dataclass(frozen=True)
class ParcelPixels:
    """Finds the pixels of the parcels. It holds only arrays, so it can be sent to a cluster."""

    outlines: Outlines
    sizes: np.ndarray  # Each parcel's area in pixels.
    thin: np.ndarray  # As rows: the thin parcels, and the row and column of a pixel under each.

    def runs(self, window: Window, polygons: np.ndarray | None = None) -> ParcelRuns:
        whole, core = self.outlines.runs(window, polygons)
        owners, (rows, columns) = self.thin[0], self.thin[1:] - np.array(window[:2])[:, None]
        inside = (
            (rows >= 0) & (rows < window.shape[0]) & (columns >= 0) & (columns < window.shape[1])
        )
        under = rows[inside] * window.shape[1] + columns[inside]
        core = Runs(*map(np.append, core, (owners[inside], under, under + 1)))
        return ParcelRuns(whole, core.take(np.argsort(core.owners, kind="stable")))


@dataclass(frozen=True)
class Parcels:
    """Every feature of the file is a parcel, numbered by its row."""

    name: str
    table: Any  # The GeoDataFrame, with its fields and shapes as they are stored.
    off_grid: np.ndarray
    pixels: ParcelPixels

    def __len__(self) -> int:
        return len(self.table)

    def ids(self, rows: np.ndarray) -> list[str]:
        """What users know these parcels by: a field of ids or names, or else the feature's id."""
        named = (
            column
            for name, column in self.table.drop(columns="fid", errors="ignore").items()
            if _ID_FIELD.fullmatch(column_key(str(name)))
        )
        ids = next(
            (c for c in named if not c.hasnans and c.astype(str).is_unique), self.table.index
        )
        return [text_of(value) for value in pandas.Series(ids).iloc[rows].tolist()]


def open_parcels(
    location: Any,
    layer: str | None,
    encoding: str | None,
    grid: Grid,
    remarks: Remarks,
    run_all: Callable[..., Any] = map,
) -> Parcels:
    """``layer`` is that of the labels, which also chooses among several layers of parcels.

    ``run_all`` is like ``map``, and can use threads.
    """
    if is_raster(location, "parcels"):
        raise InputError(
            f"The parcels {location} are a raster. Make polygons of it, as with rselm polygons."
        )
    vectors = open_vectors(location, "parcels", encoding, remarks, as_stored=True)
    table = _layer_of_polygons(vectors, layer)
    limits.require_at_most(
        len(table), limits.PARCELS, f"Parcels in {vectors.name}", "Split the file."
    )
    starts = range(0, len(table), _BATCH)
    batches = list(run_all(partial(_placed, table, grid, vectors.name), starts))
    errors = [batch for batch in batches if isinstance(batch, InputError)]
    if not (found := [batch for batch in batches if isinstance(batch, _Batch)]):
        raise errors[0]
    outlines = Outlines.joined([batch.outlines for batch in found])
    sizes = np.bincount(
        outlines.owners, np.concatenate([batch.areas for batch in found]), len(table)
    )
    for batch in found:
        remarks.fold([batch.remarks])
    shapes = table.geometry.to_numpy()
    is_polygon = (shapely.get_dimensions(shapes) == 2) & ~shapely.is_empty(shapes)
    if len(others := table.index[~is_polygon]):
        remarks.warn(
            f"There is no result for {counted(len(others), 'feature')} of {vectors.name} with no "
            f"polygon (ids: {listing(others)})."
        )
    pixels = ParcelPixels(outlines, sizes, np.hstack([batch.thin for batch in found]))
    return Parcels(vectors.name, table, np.flatnonzero(is_polygon & (sizes == 0)), pixels)


class _Batch(NamedTuple):
    outlines: Outlines
    areas: np.ndarray  # Of each polygon.
    thin: np.ndarray
    remarks: Remarks


def _placed(table: Any, grid: Grid, name: str, start: int) -> _Batch | InputError:
    """Place some of the parcels on the grid. It is no error yet if none of these lies on it."""
    try:
        placed = place(table.iloc[start : start + _BATCH], grid, name, remarks := Remarks())
    except InputError as error:
        return error
    if not (is_polygon := shapely.get_dimensions(placed.parts) == 2).any():
        return InputError(
            f"No polygon of {name} lies on the scene. Check that they belong together."
        )
    polygons, owners = placed.parts[is_polygon], placed.owners[is_polygon]
    areas = shapely.area(polygons)
    is_thin = np.bincount(owners, areas) <= THIN * np.bincount(owners, shapely.length(polygons))
    largest = pandas.Series(areas).groupby(owners).idxmax().to_numpy()
    largest = largest[is_thin[owners[largest]]]
    cells = np.floor(shapely.get_coordinates(shapely.point_on_surface(polygons[largest])))
    thin = np.vstack([start + owners[largest], cells.T[::-1]]).astype("int64")
    return _Batch(Outlines.of(polygons, start + owners), areas, thin, remarks)


def _layer_of_polygons(vectors: Vectors, preferred: str | None) -> Any:
    tables = {name: vectors.read(name) for name in vectors.layers}
    # Splitting every shape of a large file into its parts would take long.
    usable = {
        name: table
        for name, table in tables.items()
        if (shapely.get_dimensions(table.geometry.to_numpy()) == 2).any()
    }
    if not usable:
        raise InputError(f"There are no polygons in {vectors.name}. Parcels must be polygons.")
    for wanted in (preferred, "parcels"):
        chosen = [name for name in usable if name.casefold() == (wanted or "").casefold()]
        if len(usable) == 1 or chosen:
            return usable[next(iter(chosen or usable))]
    raise InputError(
        f"{vectors.name} has several layers of polygons: {listing(usable, 20)}. Name that of the "
        "parcels 'parcels', or export it to a file of its own."
    )
