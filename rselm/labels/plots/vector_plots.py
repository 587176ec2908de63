"""Plots from points, lines and polygons, or from a table of points."""

from itertools import chain
from typing import Any

import numpy as np
import pandas
import shapely

from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.reading import Rasters
from rselm.gis.vectors.burning import Burner
from rselm.gis.vectors.open_vectors import Vectors, open_vectors
from rselm.labels.fields import fields_of, find_field
from rselm.labels.labels import edge_words
from rselm.labels.layers import wanted_layers
from rselm.labels.plots.measurements import measured_fields, read_numbers
from rselm.labels.plots.plots import PlotPixels, PlotRequest, Plots
from rselm.labels.vector_labels import place_features, report_features

# Of thousands of soundings, some truly lie next to the edge of a pixel, and must not be moved.
SNAP = 1e-6


class VectorPlots(Plots):
    """Plots from features. Points in one pixel, or features with one outline, are one plot.

    A plot has the pixels whose centres it holds, and the one under its middle. So a plot that is
    smaller than a pixel still has one.
    """

    def __init__(self, request: PlotRequest, grid: Grid, remarks: Remarks) -> None:
        vectors = open_vectors(request.location, request.role, request.encoding, remarks)
        table, name = _table(vectors, request), vectors.name
        placed = place_features(table, request.crs, request.fallback_crs, grid, name, remarks, SNAP)
        fields = measured_fields(table, request, name)
        super().__init__(name, [field.name for field in fields], vectors.files)
        values = np.column_stack([read_numbers(field, table, name, remarks) for field in fields])
        outside = edge_words(request.is_cropped)[0]
        skipped = {"with no geometry": placed.empty, outside: placed.off_grid}
        report_features(skipped, placed, table.index, name, request.is_cropped, remarks)
        is_used = ~np.isnan(values[placed.owners]).all(axis=1)
        parts, owners = placed.parts[is_used], placed.owners[is_used]
        if not len(parts):
            raise InputError(f"No feature of {name} that is on the scene has a value.")
        features, feature = np.unique(owners, return_inverse=True)
        shapes = shapely.geometrycollections(parts, indices=feature)
        self._width, anchors = grid.width, _anchors(parts, grid)
        firsts = np.unique(feature, return_index=True)[1]
        is_point = shapely.get_num_coordinates(shapes) == 1
        outlines = np.full(len(shapes), b"", object)
        outlines[~is_point] = shapely.to_wkb(shapely.normalize(shapes[~is_point]))
        # Plots are numbered by their place, so that no result depends on the order of features.
        keys = pandas.DataFrame({"pixel": anchors[firsts], "outline": outlines})
        plot = keys.groupby(["pixel", "outline"]).ngroup().to_numpy()
        self._values = pandas.DataFrame(values[features]).groupby(plot).mean().to_numpy()
        self._ids = table.index[features[np.unique(plot, return_index=True)[1]]]
        if len(self._values) < len(features):
            remarks.note(
                f"Features of {name} in one pixel or with one outline were averaged: "
                f"{len(features):,} gave {counted(len(self._values), 'plot')}."
            )
        plots = plot[feature]
        pairs = np.unique(np.column_stack([anchors, plots]), axis=0)
        self._anchors, self._anchor_plots = pairs.T
        wide = np.flatnonzero(shapely.get_dimensions(parts) > 0)
        wide = wide[np.argsort(plots[wide], kind="stable")]
        self._burner = Burner(parts[wide], plots[wide])

    def read(self, window: Window, rasters: Rasters) -> tuple[PlotPixels, np.ndarray] | None:
        ends = np.searchsorted(self._anchors, np.multiply(window.ranges[0], self._width))
        pixels, plots = self._anchors[slice(*ends)], self._anchor_plots[slice(*ends)]
        is_inside = (pixels % self._width >= window.left) & (pixels % self._width < window.right)
        pairs = [np.array([plots[is_inside], pixels[is_inside]])]
        if len(near := self._burner.near(window)):
            window = window.overlap(self._burner.window_around(near))
            alone, shared = self._burner.pixels_by_value(window)
            rest: list[tuple[Any, Window, np.ndarray]] = [(alone, window, alone >= 0)]
            for numbers, box, inside in chain(shared, rest):
                rows, columns = np.nonzero(inside)
                pixel_ids = (rows + box.top) * self._width + columns + box.left
                pairs.append(np.array([np.broadcast_to(numbers, box.shape)[inside], pixel_ids]))
        plots, pixels = np.hstack(pairs)
        order = np.lexsort((pixels, plots))
        is_new = (np.diff(plots[order], prepend=-1) | np.diff(pixels[order], prepend=-1)) != 0
        plots, pixels = plots[order[is_new]], pixels[order[is_new]]
        rows, columns = np.divmod(pixels, self._width)
        return PlotPixels(rows, columns, plots), self._values[np.unique(plots)]

    def feature_ids(self, plots: np.ndarray) -> list[str]:
        return list(map(str, self._ids[plots]))


def _anchors(parts: np.ndarray, grid: Grid) -> np.ndarray:
    """The id of a pixel in the middle of each part, or of the nearest one on the grid."""
    points = shapely.get_coordinates(shapely.point_on_surface(parts))
    columns, rows = np.floor(points).clip(0, (grid.width - 1, grid.height - 1)).astype("int64").T
    return rows * grid.width + columns


def _table(vectors: Vectors, request: PlotRequest) -> Any:
    """The one layer that has features and, if one is asked for, the field."""
    tables = {name: vectors.read(name) for name in wanted_layers(vectors, request.layer)}
    if not (tables := {name: table for name, table in tables.items() if len(table)}):
        raise InputError(f"{vectors.name} has no features. Add some, and save the layer.")
    if len(tables) > 1 and (fields := request.fields):
        having = [name for name in tables if find_field(fields_of(tables[name]), fields[0])]
        tables = {name: tables[name] for name in having or tables}
    if len(tables) > 1:
        raise InputError(
            f"{vectors.name} has several layers: {listing(tables, 20)}. Choose one with "
            f"{request.flag}layer."
        )
    return next(iter(tables.values()))
