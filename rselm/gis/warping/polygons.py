"""Find the pixels that some polygons cover."""

from typing import Any

import numpy as np

from rselm.gis.grid import Grid


def under_polygons(tree: Any, epsg: int | None, grid: Grid) -> np.ndarray:
    """Flag the pixels whose centres lie in the polygons of a shapely.STRtree."""
    # These are slow to import, and few runs need them.
    import shapely
    from rasterio import features, warp

    source = f"EPSG:{epsg}" if epsg and grid.crs else None
    box = warp.transform_bounds(grid.crs, source, *grid.bounds) if source else grid.bounds
    near = [item.__geo_interface__ for item in tree.geometries[tree.query(shapely.box(*box))]]
    if not near:
        return np.zeros(grid.window.shape, bool)
    shapes = warp.transform_geom(source, grid.crs, near) if source else near
    return features.geometry_mask(shapes, grid.window.shape, grid.transform, invert=True)
