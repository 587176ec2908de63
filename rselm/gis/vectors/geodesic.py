"""The area of polygons on the ellipsoid, whatever their CRS."""

from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Transformer

from rselm.gis.ground_area import ECCENTRICITY_SQUARED, EQUATOR_RADIUS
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
            if not (transformer.source_crs.is_geographic and LONGEST_EDGE < steps.max() < 360):
                ring = shapely.segmentize(ring, ring.length / VERTICES)
            area = _ring_area(*np.radians(transformer.transform(*shapely.get_coordinates(ring).T)))
            total += -area if at else area
    return total if transformer and np.isfinite(total) else None


def _ring_area(longitudes: np.ndarray, latitudes: np.ndarray) -> float:
    """A ring's area in hectares. pyproj's formula fails if it holds over half of the earth."""
    steps = (np.diff(longitudes) + np.pi) % (2 * np.pi) - np.pi
    # A ring around a pole is measured from that pole.
    base = np.copysign(np.pi / 2, latitudes.mean()) if abs(steps.sum()) > np.pi else latitudes[0]
    sines, eccentricity = np.sin(np.append(latitudes, base)), np.sqrt(ECCENTRICITY_SQUARED)
    # This is the area between the equator and each latitude, for one radian of longitude.
    strips = (
        sines / (1 - ECCENTRICITY_SQUARED * sines**2)
        + np.arctanh(eccentricity * sines) / eccentricity
    )
    strips = (strips[:-1] - strips[-1]) * EQUATOR_RADIUS**2 * (1 - ECCENTRICITY_SQUARED) / 2
    return float(abs(steps @ (strips[1:] + strips[:-1]) / 2) / 1e4)


@lru_cache(8)
def _to_degrees(crs: Any) -> Any:
    source = CRS.from_user_input(crs)
    is_on_earth = source.is_projected or source.is_geographic
    return Transformer.from_crs(source, "EPSG:4326", always_xy=True) if is_on_earth else None
