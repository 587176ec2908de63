"""Burn shapes into the windows of a grid. A polygon gets the pixels whose centres it holds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from rasterio.features import rasterize
from rasterio.transform import Affine

from rselm.gis.grid import Window

# A shape with more vertices is trimmed to each window, since GDAL visits every edge for every row.
MANY_VERTICES = 500

SharedPixels = tuple[int, Window, np.ndarray]


class Burner:
    """Rasterises points, lines and polygons in pixel coordinates, each with a value from 0."""

    def __init__(self, shapes: np.ndarray, values: np.ndarray) -> None:
        self._shapes, self._values = shapes, values
        self._tree = shapely.STRtree(shapes)
        is_detailed = shapely.get_num_coordinates(shapes) > MANY_VERTICES
        self._detailed = {
            at: _DetailedShape(shapes[at]) for at in np.flatnonzero(is_detailed).tolist()
        }
        self._geojson: dict[int, Any] = {}

    def near(self, window: Window) -> np.ndarray:
        """The indexes, in order, of the shapes whose bounds meet the window."""
        box = shapely.box(window.left, window.top, window.right, window.bottom)
        return np.sort(self._tree.query(box))

    def window_around(self, indexes: Any = slice(None)) -> Window:
        """The smallest window that holds these shapes, or all of them."""
        return Window.around(shapely.total_bounds(self._shapes[indexes]))

    def burn(self, indexes: np.ndarray, window: Window) -> np.ndarray:
        """The value of the last of these shapes on each pixel of the window, or -1."""
        pairs = [(self._geometry(at, window), int(self._values[at])) for at in indexes]
        if not (pairs := [pair for pair in pairs if len(pair[0]["coordinates"])]):
            return np.full(window.shape, -1, "int32")
        corner = Affine.translation(window.left, window.top)
        return rasterize(pairs, window.shape, fill=-1, transform=corner, dtype="int32")

    def pixels_by_value(self, window: Window) -> tuple[np.ndarray, Iterator[SharedPixels]]:
        """Find the pixels of each value, even where shapes overlap. Shapes must be sorted by value.

        The first result has the value of each pixel that has only one, and -1 elsewhere. The second
        yields values, each with a window and its pixels there that other values have too.
        """
        parts = self.near(window)
        # The two orders differ exactly where values overlap.
        first, last = self.burn(parts[::-1], window), self.burn(parts, window)
        is_shared = first != last

        def shared() -> Iterator[SharedPixels]:
            groups = np.split(parts, np.flatnonzero(np.diff(self._values[parts])) + 1)
            for group in groups if is_shared.any() else ():
                box = self.window_around(group).overlap(window)
                if box.size and (contested := is_shared[box.within(window)]).any():
                    yield int(self._values[group[0]]), box, contested & (self.burn(group, box) >= 0)

        return np.where(is_shared, -1, first), shared()

    def _geometry(self, at: int, window: Window) -> dict[str, Any]:
        if at in self._detailed:
            return self._detailed[at].trimmed(window)
        if at not in self._geojson:
            self._geojson[at] = self._shapes[at].__geo_interface__
        return self._geojson[at]


class _DetailedShape:
    """A line or polygon that can leave out the vertices that do not matter to a window.

    Clipping would move the edges by a rounding error, and so change pixels whose centre is on one.
    """

    def __init__(self, shape: Any) -> None:
        self._is_polygon = isinstance(shape, shapely.Polygon)
        rings = shapely.get_rings(shape) if self._is_polygon else [shape]
        points, ring = shapely.get_coordinates(rings, return_index=True)
        starts = np.flatnonzero(np.diff(ring, prepend=-1))
        ends = np.append(starts[1:], len(ring)) - 1
        # GDAL tells a ring's direction by the corner at its lowest y, so that corner must stay.
        corners = np.lexsort((-points[:, 0], points[:, 1], ring))[starts]
        before = np.where(corners == starts, ends, corners) - 1
        is_fixed = np.zeros(len(ring), bool)
        is_fixed[np.concatenate([starts, ends, before, corners, np.minimum(corners + 1, ends)])] = 1
        self._bounds = shapely.bounds(rings)
        self._x, self._y = points[:, 0].copy(), points[:, 1].copy()
        self._ring, self._is_fixed = ring, is_fixed

    def trimmed(self, window: Window) -> dict[str, Any]:
        """GeoJSON that gives the same pixels in the window as the whole shape."""
        top, left, bottom, right = window.grown(2)
        x, y, bounds = self._x, self._y, self._bounds
        is_near = ((bounds[:, :2] <= (right, bottom)) & (bounds[:, 2:] >= (left, top))).all(axis=1)
        # Of each run of vertices beyond one side of the window, the first and last are enough.
        is_spare = _inside_run(y < top) | _inside_run(y > bottom)
        kept = np.flatnonzero((~is_spare | self._is_fixed) & is_near[self._ring])
        is_spare = _inside_run(x[kept] < left) | _inside_run(x[kept] > right)
        kept = kept[~is_spare | self._is_fixed[kept]]
        points = np.column_stack([x[kept], y[kept]])
        if not self._is_polygon or not len(points):
            return {"type": "LineString", "coordinates": points.tolist()}
        rings = np.split(points, np.flatnonzero(np.diff(self._ring[kept])) + 1)
        return {"type": "Polygon", "coordinates": [ring.tolist() for ring in rings]}


def _inside_run(flags: np.ndarray) -> np.ndarray:
    """True where a flag and both its neighbours are."""
    return flags & np.roll(flags, 1) & np.roll(flags, -1)
