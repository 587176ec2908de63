"""The ground area of pixels, in any CRS."""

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
        if self._lattice is not None and np.allclose(
            self._lattice, self._nominal, NOMINAL_TOLERANCE, 0
        ):
            self._scale, self._lattice = self._nominal / self._lattice.mean(), None

    @property
    def pixel_hectares(self) -> float:
        """The area of an average pixel."""
        return self._nominal if self._lattice is None else float(self._lattice.mean())

    @property
    def is_known(self) -> bool:
        return not np.isnan(self.pixel_hectares)

    def hectares(self, window: Window) -> np.ndarray | float:
        """The area of each pixel of a window, or one area if all have the same."""
        if self._lattice is None:
            return self._nominal
        rows = _interpolation(window.top, window.bottom, self._grid.height)
        columns = _interpolation(window.left, window.right, self._grid.width)
        return rows @ self._lattice @ columns.T

    def from_ellipsoid(self, hectares: float) -> float:
        """An area on the ellipsoid, measured as this grid's pixels are."""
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
            found, key = np.arange(low, runs.max() + 1), runs - low
        else:
            found, key = np.unique(runs, return_inverse=True)
        pixels = np.bincount(key, np.diff(starts, append=len(flat)))
        hectares: np.ndarray
        if isinstance(areas, np.ndarray):
            hectares = np.bincount(key, np.add.reduceat(areas.ravel(), starts))
        else:
            hectares = pixels * areas
        return tuple(column[pixels > 0] for column in (found, pixels, hectares))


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


def _ellipsoid_areas(grid: Grid) -> np.ndarray | None:
    """The hectares of one pixel on the WGS 84 ellipsoid, at each point of the lattice."""
    if grid.crs is None or not (grid.crs.is_projected or grid.crs.is_geographic):
        return None
    axes = (np.linspace(0.5, size - 0.5, LATTICE) for size in (grid.width, grid.height))
    centres = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    step = 0.01
    points = grid.to_world(np.vstack([centres + shift for shift in ((0, 0), (step, 0), (0, step))]))
    try:
        angles = np.radians(warp.transform(grid.crs, "EPSG:4326", *points.T))
    except GDAL_ERRORS:
        return None
    if not np.isfinite(angles).all():
        return None
    longitude, latitude = angles.reshape(2, 3, LATTICE, LATTICE)
    east = (longitude[1:] - longitude[0] + np.pi) % (2 * np.pi) - np.pi
    north = latitude[1:] - latitude[0]
    curvature = np.square(1 - ECCENTRICITY_SQUARED * np.square(np.sin(latitude[0])))
    element = EQUATOR_RADIUS**2 * (1 - ECCENTRICITY_SQUARED) * np.cos(latitude[0]) / curvature
    return np.abs(east[0] * north[1] - east[1] * north[0]) * element / step**2 / 1e4
