"""How a map's coordinates lie on the ground: its scale, its proportions and its north."""

import math
from dataclasses import dataclass

import numpy as np
from pyproj import CRS, Transformer
from pyproj.crs import GeographicCRS
from pyproj.exceptions import ProjError

from rselm.gis.grid import Grid

# If the scale at a corner differs from that at the centre by more than this, the figure says so.
EVEN_SCALE = 0.02


@dataclass(frozen=True)
class Ground:
    """The scale and orientation at the map's centre. What cannot be known is None."""

    crs_name: str | None = None
    unit: str | None = None
    metres_per_x: float | None = None
    aspect: float = 1  # How much longer a step in y is drawn than the same step in x.
    north: float | None = None  # In degrees, clockwise from the top of the page.
    is_even: bool = True

    @classmethod
    def of(cls, grid: Grid) -> "Ground":
        if grid.crs is None:
            return cls()
        crs = CRS.from_wkt(grid.crs.to_wkt())
        name, unit = _name_of(crs, grid), crs.axis_info[0].unit_name.lower()
        if crs.geodetic_crs is None:  # A site's own grid has lengths, but no place on the globe.
            return cls(name, unit, crs.axis_info[0].unit_conversion_factor)
        try:
            latitude, (centre, *corners) = _steps_on_ground(crs, grid)
        except ProjError:
            return cls(name, unit)
        if not (np.isfinite(centre).all() and np.linalg.det(centre)):
            return cls(name, unit)
        per_x, per_y = np.hypot(*centre).tolist()
        aspect = per_y / per_x if crs.is_geographic else 1
        x, y = np.linalg.solve(centre, [0, 1])
        left, bottom, right, top = grid.bounds
        # Around a pole, north lies in every direction.
        is_polar = (90 - abs(latitude)) * 111e3 < min(right - left, top - bottom) * per_x / 4
        north = None if is_polar else math.degrees(math.atan2(x, y * aspect))
        is_even = all(abs(np.hypot(*corner[:, 0]) / per_x - 1) < EVEN_SCALE for corner in corners)
        return cls(name, unit, per_x, aspect, north, is_even)


def _steps_on_ground(crs: CRS, grid: Grid) -> tuple[float, np.ndarray]:
    """The centre's latitude, and a matrix for the centre and for each corner.

    Its rows are metres east and north, and its columns are for one unit of x and of y.
    """
    globe = GeographicCRS(datum=crs.geodetic_crs.datum)  # type: ignore[union-attr]
    to_degrees = Transformer.from_crs(crs, globe, always_xy=True).transform
    left, bottom, right, top = grid.bounds
    x = np.array([(left + right) / 2, left, left, right, right])
    y = np.array([(bottom + top) / 2, bottom, top, bottom, top])
    step, start, columns = (right - left) / 1000, to_degrees(x, y), []
    for end in (to_degrees(x + step, y), to_degrees(x, y + step)):
        azimuth, _, metres = globe.get_geod().inv(*start, *end)  # type: ignore[union-attr]
        angle = np.radians(azimuth)
        columns.append(np.array([np.sin(angle), np.cos(angle)]) * metres / step)
    return float(start[1][0]), np.array(columns).T


def _name_of(crs: CRS, grid: Grid) -> str:
    """The CRS's name for a caption, such as "WGS 84 / UTM zone 33N (EPSG:32633)"."""
    if grid.crs and (code := grid.crs.to_authority()):
        try:
            return f"{CRS.from_authority(*code).name} ({':'.join(code)})"
        except ProjError:  # GDAL's database can be newer than pyproj's.
            return f"{crs.name} ({':'.join(code)})"
    if crs.name.lower() not in ("unknown", "unnamed"):
        return crs.name.replace("_", " ")
    projection = (crs.source_crs if crs.is_bound and crs.source_crs else crs).coordinate_operation
    return projection.method_name if projection else "Unnamed CRS"
