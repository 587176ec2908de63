"""Trace the outlines of regions as straight segments, and link the segments into polygons.

GDAL's polygonizer keeps every polygon of a map in memory, and its neighbours do not share their
vertices. Here a segment ends wherever the class on either side changes, so they do.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from rselm.gis.grid import Window

# Segments run east, south, west or north, with their region on the right. For each direction, this
# is the corner of its first pixel at which it starts, as (row, column).
_START_CORNERS = ((0, 0), (0, 1), (1, 1), (1, 0))


class Segments(NamedTuple):
    keys: np.ndarray  # Four times the number of the corner at which it starts, plus its direction.
    lengths: np.ndarray
    regions: np.ndarray
    is_vertex: np.ndarray  # Whether its start is kept as a vertex of the polygon.

    def take(self, rows: Any) -> "Segments":
        return Segments(*(column[rows] for column in self))

    @classmethod
    def join(cls, parts: Sequence["Segments"]) -> "Segments":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def trace(padded: np.ndarray, regions: np.ndarray, window: Window, width: int) -> Segments:
    """Cut a window's outlines into segments, in a map that is ``width`` pixels wide.

    ``padded`` holds the window's classes with a halo of one pixel.
    """
    numbers, parts = np.arange(window.size).reshape(window.shape), []
    for direction, (down, across) in enumerate(_START_CORNERS):
        # In the turned image, this direction's segments are the top edges of pixels.
        turned = np.ascontiguousarray(np.rot90(padded, direction))
        here, above = turned[1:-1], turned[:-2]
        is_edge = (here != above)[:, 1:-1]
        is_break = (here[:, 1:] != here[:, :-1]) | (above[:, 1:] != above[:, :-1])
        is_cut = is_break.copy()
        is_cut[:, [0, -1]] = True
        starts, ends = (np.flatnonzero(is_edge & at) for at in (is_cut[:, :-1], is_cut[:, 1:]))
        first = np.divmod(starts, is_edge.shape[1])
        rows, columns = np.divmod(np.rot90(numbers, direction)[first], window.shape[1])
        corners = (rows + window.top + down) * (width + 1) + columns + window.left + across
        lengths = (ends - starts + 1).astype("int32")
        keys = 4 * corners + direction
        parts.append(Segments(keys, lengths, regions[rows, columns], is_break[first]))
    return Segments.join(parts)


def simplified(
    segments: Segments,
    regions: np.ndarray,
    is_mapped: np.ndarray,
    window: Window,
    width: int,
    tolerance: float,
) -> Segments:
    """Drop the vertices whose triangle is smaller than the square of ``tolerance``, in pixels.

    The window's regions are simplified together, so neighbours keep one border and none crosses
    another. The borders with nodata stay, and so does the window's edge, which the next must fit.
    """
    alone = trace(np.pad(regions, 1, constant_values=-1), regions, window, width)
    shapes = link(alone, width)[is_mapped]
    shapes = shapely.coverage_simplify(shapes, tolerance, simplify_boundary=False)
    kept = shapely.get_coordinates(shapes).astype("int64") @ (1, width + 1)
    corners = alone.keys[is_mapped[alone.regions]] // 4
    dropped = corners[~np.isin(corners, kept)]
    return segments._replace(is_vertex=~np.isin(segments.keys // 4, dropped))


def pixel_counts(segments: Segments, width: int) -> np.ndarray:
    """The pixels inside the outline of each region. The regions are numbered from 0."""
    signs = np.array([-1, 0, 1, 0])[segments.keys % 4]
    rows = segments.keys // (4 * (width + 1))
    return np.bincount(segments.regions, signs * rows * segments.lengths)


def link(
    segments: Segments, width: int, to_world: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> np.ndarray:
    """Link all the segments of some regions, numbered from 0, into a polygon for each."""
    segments = segments.take(np.argsort(segments.keys))
    following = _following(segments, width)
    count, ring = connected_components(_as_graph(following), connection="strong")
    heads = np.empty(count, "int64")
    heads[ring[::-1]] = np.arange(len(ring))[::-1]
    # A region's first corner lies on its outer ring, so that ring comes before its holes.
    heads = heads[np.lexsort((heads, segments.regions[heads]))]
    # Each ring's end is led to the start of the next, so that one walk visits all in order.
    previous = np.empty_like(following)
    previous[following] = np.arange(len(following))
    following[previous[heads]] = np.roll(heads, -1)
    order = breadth_first_order(_as_graph(following), heads[0], return_predecessors=False)
    order = order[segments.is_vertex[order]]
    rank = np.empty(count, "int64")
    rank[ring[heads]] = np.arange(count)
    points = to_world(np.column_stack(np.divmod(segments.keys[order] // 4, width + 1)[::-1]))
    rings = shapely.linearrings(points, indices=rank[ring[order]])
    return shapely.polygons(rings, indices=segments.regions[heads])


def _following(segments: Segments, width: int) -> np.ndarray:
    """The segment that starts where each one ends. They are sorted by key."""
    keys, directions = segments.keys, (segments.keys % 4).astype("int8")
    steps = 4 * np.array([1, width + 1, -1, -width - 1])
    ends = keys - directions + steps[directions] * segments.lengths
    following, waiting = np.empty(len(keys), "int32"), np.arange(len(keys), dtype="int32")
    # Where a region touches itself at a corner, turning left keeps each ring from touching itself.
    for turn in (-1, 1, 0):
        wanted = ends[waiting] + (directions[waiting] + turn) % 4
        nearest = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        fits = (keys[nearest] == wanted) & (segments.regions[nearest] == segments.regions[waiting])
        following[waiting[fits]] = nearest[fits]
        waiting = waiting[~fits]
    return following


def _as_graph(following: np.ndarray) -> Any:
    count = len(following)
    starts = np.arange(count + 1, dtype="int32")
    return sparse.csr_array((np.ones(count), following, starts), (count, count))
