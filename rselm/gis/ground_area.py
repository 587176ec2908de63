"""The ground area of pixels, in any CRS."""

from functools import lru_cache

import numpy as np
from rasterio import warp

from rselm.gis.grid import Grid, Window
from rselm.gis.rasters import GDAL_ERRORS

# True pixel areas are computed at this many points along each side, and interpolated between them.
LATTICE = 49
# Up to this distortion, as in any UTM zone, a pixel's area is its width times its height. That is
# the figure that analysts and GIS tools quote.
NOMINAL_TOLERANCE = 0.01
EQUATOR_RADIUS, ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014


class GroundArea:
    """Counts pixels and hectares by class. Hectares are NaN where the grid has no usable CRS."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._nominal = np.nan
        self._lattice = _ellipsoid_areas(grid)
        if grid.crs is not None and grid.crs.is_projected:
            self._nominal = (
                abs(grid.transform.determinant) * grid.crs.linear_units_factor[1] ** 2 / 1e4
            )
        # The ratio of a pixel's area, as it is counted, to its area on the ellipsoid.
        self._scale = 1.0
        on_globe = np.zeros(0) if self._lattice is None else self._lattice[self._lattice > 0]
        if len(on_globe) and np.allclose(on_globe, self._nominal, NOMINAL_TOLERANCE, 0):
            self._scale, self._lattice = self._nominal / on_globe.mean(), None

    @property
    def pixel_hectares(self) -> float:
        """The area of an average pixel."""
        return self._nominal if self._lattice is None else float(np.nanmean(self._lattice))

    @property
    def is_known(self) -> bool:
        return not np.isnan(self.pixel_hectares)

    def hectares(self, window: Window) -> np.ndarray | float:
        """The area of each pixel of a window, or one area if all have the same."""
        if self._lattice is None:
            return self._nominal
        # Near the globe's edge, areas grow too fast to interpolate.
        if np.isnan(self._lattice).any():
            corners = np.meshgrid(*(np.arange(low, high + 1) for low, high in window.ranges[::-1]))
            return np.nan_to_num(_cell_areas(self._grid, *corners))
        rows = _interpolation(window.top, window.bottom, self._grid.height)
        columns = _interpolation(window.left, window.right, self._grid.width)
        return rows @ self._lattice @ columns.T

    def from_ellipsoid(self, hectares: float) -> float:
        """Convert an area on the ellipsoid to the measure used for this grid's pixels."""
        return hectares * self._scale

    def tally(self, classes: np.ndarray, window: Window, count: int) -> np.ndarray:
        """Pixels (row 0) and hectares (row 1) of the first ``count`` classes in a window."""
        flat, areas = classes.ravel(), self.hectares(window)
        pixels = count_values(flat, count)
        if not isinstance(areas, np.ndarray):
            return np.array([pixels, pixels * areas])
        return np.array([pixels, np.bincount(flat, areas.ravel(), count)[:count]])

    def sum_by(self, keys: np.ndarray, window: Window) -> tuple[np.ndarray, ...]:
        """The keys that occur in a window, with the pixels and hectares of each."""
        flat, areas = keys.ravel(), self.hectares(window)
        # Taking each run of equal keys as one is much quicker.
        starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
        runs = flat[starts].astype("int64")
        if (low := runs.min()) + len(flat) > runs.max():  # Counting is quicker than sorting.
            distinct, key = np.arange(low, runs.max() + 1), runs - low
        else:
            distinct, key = np.unique(runs, return_inverse=True)
        pixels = np.bincount(key, np.diff(starts, append=len(flat)))
        hectares: np.ndarray
        if isinstance(areas, np.ndarray):
            hectares = np.bincount(key, np.add.reduceat(areas.ravel(), starts))
        else:
            hectares = pixels * areas
        return tuple(column[pixels > 0] for column in (distinct, pixels, hectares))


def count_values(values: np.ndarray, count: int) -> np.ndarray:
    """How often each of the bytes 0 ... ``count`` - 1 occurs."""
    if count > 32:
        return np.bincount(values.ravel(), minlength=count)[:count]
    # For few values, comparing is faster than bincount, and it lets other threads run.
    return np.array([np.count_nonzero(values == value) for value in range(count)])


def _interpolation(start: int, stop: int, size: int) -> np.ndarray:
    """The weights that interpolate the lattice linearly to these rows or columns."""
    positions = np.arange(start, stop) * (LATTICE - 1) / max(size - 1, 1)
    return np.maximum(1 - np.abs(positions[:, None] - np.arange(LATTICE)), 0)


@lru_cache(maxsize=4)  # Several parts of a run measure the same grid.
def _ellipsoid_areas(grid: Grid) -> np.ndarray | None:
    """The hectares of one pixel at each point of the lattice. They are NaN off the globe."""
    if grid.crs is None or not (grid.crs.is_projected or grid.crs.is_geographic):
        return None
    step = 0.01  # The side of a small cell at each point, in pixels.
    axes = (np.linspace(0.5, size - 0.5, LATTICE) for size in (grid.width, grid.height))
    corners = (np.column_stack([axis - step / 2, axis + step / 2]).ravel() for axis in axes)
    areas = _cell_areas(grid, *np.meshgrid(*corners))[::2, ::2] / step**2
    return None if np.isnan(areas).all() else areas


def _cell_areas(grid: Grid, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The hectares on the WGS 84 ellipsoid of each cell of a mesh, whose corners are in pixels."""
    x, y = grid.to_world(np.column_stack([columns.ravel(), rows.ravel()])).T
    angles = np.radians(_degrees(grid, x, y)).reshape(2, *rows.shape)
    longitude, latitude = np.where(np.isfinite(angles), angles, np.nan)
    # Points in space have no trouble at the poles or at the antimeridian.
    radius = EQUATOR_RADIUS / np.sqrt(1 - ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    across, up = radius * np.cos(latitude), radius * (1 - ECCENTRICITY_SQUARED) * np.sin(latitude)
    points = np.dstack([across * np.cos(longitude), across * np.sin(longitude), up])
    # A cell's area is half the cross product of its diagonals.
    normals = np.cross(points[1:, 1:] - points[:-1, :-1], points[1:, :-1] - points[:-1, 1:])
    return np.linalg.norm(normals, axis=-1) / 2 / 1e4


def _degrees(grid: Grid, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Longitudes and latitudes. They are not finite for a point off the globe."""
    assert grid.crs is not None
    try:
        return np.array(warp.transform(grid.crs, "EPSG:4326", x, y))
    except GDAL_ERRORS:
        import pyproj  # It is slow to import, but goes on after a point that it cannot transform.

        try:
            to_degrees = pyproj.Transformer.from_crs(grid.crs.to_wkt(), 4326, always_xy=True)
        except pyproj.exceptions.ProjError:  # The CRS is of another planet.
            return np.full((2, len(x)), np.nan)
        return np.array(to_degrees.transform(x, y))
