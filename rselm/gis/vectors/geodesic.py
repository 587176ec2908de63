"""The area of polygons on the ellipsoid, whatever their CRS."""

from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Geod, Transformer

from rselm.gis.vectors.reprojection import LONGEST_EDGE
from rselm.gis.vectors.shapes import polygons_of

# An edge is straight in its own CRS, so each ring gets at least this many vertices.
VERTICES = 500


def hectares_of(shape: Any, crs: Any) -> float | None:
    """The area of a valid shape, or None if its CRS has no place on the earth."""
    transformer, total = _to_degrees(crs), 0.0
    for polygon in polygons_of(np.array([shape])) if transformer else ():
        for at, ring in enumerate(shapely.get_rings(polygon)):
            steps = np.abs(np.diff(shapely.get_coordinates(ring)[:, 0]))
            # An edge from 179° to -179° takes the short way, and must get no vertices on the long.
            if not (transformer.source_crs.is_geographic and steps.max() > LONGEST_EDGE):
                ring = shapely.segmentize(ring, ring.length / VERTICES)
            degrees = transformer.transform(*shapely.get_coordinates(ring).T)
            area = abs(Geod(ellps="WGS84").polygon_area_perimeter(*degrees)[0]) / 1e4
            total += -area if at else area
    return total if transformer and np.isfinite(total) else None


@lru_cache(8)
def _to_degrees(crs: Any) -> Any:
    own = CRS.from_user_input(crs)
    is_on_earth = own.is_projected or own.is_geographic
    return Transformer.from_crs(own, "EPSG:4326", always_xy=True) if is_on_earth else None
