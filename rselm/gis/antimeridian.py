"""Handle coordinates that repeat around the world, as 181° E is also 179° W."""

import math
from typing import Any

import numpy as np
from rasterio import warp
from rasterio.crs import CRS

from rselm.gis.grid import Bounds

# In these projections x is proportional to longitude, so it repeats too.
_CYLINDRICAL = ("merc", "webmerc", "eqc", "cea")


def world_width(crs: CRS | None) -> float:
    """The step in x that goes once around the world, such as 360. It is 0 if x does not repeat."""
    if not crs:
        return 0
    if crs.is_geographic:
        return round(2 * math.pi / crs.units_factor[1], 6)
    terms = crs.to_dict()
    if terms.get("proj") not in _CYLINDRICAL:
        return 0
    centre = terms.get("lon_0", 0)
    west, east = warp.transform("EPSG:4326", crs, [centre - 90, centre + 90], [0, 0])[0]
    return 2 * abs(east - west)


def shifts(width: float) -> tuple[float, ...]:
    """The shifts in x that leave a point at the same place on the ground."""
    return (0, -width, width) if width else (0,)


def nearest_repeat(x: np.ndarray, to: Any, width: float) -> np.ndarray:
    """Shift each x by whole turns of the world, to lie as near as it can to the x in ``to``."""
    return x - width * np.round((x - to) / width)


def project_bounds(bounds: Bounds, source: CRS, target: CRS) -> Bounds:
    """Reproject a box. If it crosses the antimeridian, x runs on past it, as from 179 to 181."""
    left, bottom, right, top = warp.transform_bounds(source, target, *bounds)
    width = world_width(target)
    if left > right:
        right += width
    elif width and right - left > width / 2 and not target.is_geographic:
        # GDAL notices a crossing only in degrees. Elsewhere it spans the whole world.
        x, y = np.meshgrid(np.linspace(*bounds[::2], 21), np.linspace(*bounds[1::2], 21))
        x = np.array(warp.transform(source, target, x.ravel(), y.ravel())[0])
        if np.isfinite(x).all() and np.ptp(x := nearest_repeat(x, x[0], width)) < width / 2:
            left, right = x.min(), x.max()
    return left, bottom, right, top
