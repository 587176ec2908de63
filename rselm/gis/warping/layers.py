"""Read a raster on another grid, through GDAL's warp."""

from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.enums import Resampling
from rasterio.transform import Affine
from rasterio.vrt import WarpedVRT

from rselm.gis.antimeridian import shifts, world_width
from rselm.gis.grid import Grid
from rselm.gis.warping.nearest import pixel_sides


def warped(source: Any, grid: Grid, interpolates: bool = False) -> "WarpedRaster":
    """Open ``source`` on the grid, by nearest neighbour or bilinearly. Its gaps are NaN."""
    method = _bilinear(Grid.of(source), grid) if interpolates else {}
    return _warped(source, grid, source.nodata, method)


def averaged(source: Any, grid: Grid, nodata: float, how: str = "average") -> "WarpedRaster":
    """Open ``source`` so that each pixel of the grid has the mean of the values within it."""
    fits = source.dtypes[0].startswith("float") or not np.isnan(nodata)
    return _warped(source, grid, nodata if fits else None, {"resampling": Resampling[how]})


def _warped(
    source: Any, grid: Grid, nodata: float | None, method: dict[str, Any]
) -> "WarpedRaster":
    crs = source.crs or grid.crs or CRS.from_epsg(3857)  # If neither has one, any will do for both.
    # By default GDAL takes a pixel for nodata only if it is so in every band.
    method = method | {"UNIFIED_SRC_NODATA": "NO"}
    return WarpedRaster([
        WarpedVRT(
            source, src_crs=crs, src_transform=Affine.translation(move, 0) * source.transform,
            crs=grid.crs or crs, transform=grid.transform, width=grid.width, height=grid.height,
            dtype="float64", nodata=np.nan, src_nodata=nodata, tolerance=1e-3, **method,
        )
        for move in _needed_shifts(Grid.of(source), grid)
    ])  # fmt: skip


class WarpedRaster:
    """A raster that is warped once for each repeat, as GDAL does not find 181° E at 179° W."""

    def __init__(self, copies: list[Any]) -> None:
        self._copies = copies

    def read(self, indexes: Any, window: Any = None) -> np.ndarray:
        values = self._copies[0].read(indexes, window=window)
        for copy in self._copies[1:]:
            if (missing := np.isnan(values)).any():
                values[missing] = copy.read(indexes, window=window)[missing]
        return values

    def close(self) -> None:
        for copy in self._copies:
            copy.close()


def _bilinear(source: Grid, grid: Grid) -> dict[str, Any]:
    """Bilinear warp options with one kernel size, since GDAL's size per block leaves seams."""
    steps = pixel_sides(source, grid)
    across, down = (f"{1 / step:.6g}" for step in np.fmax(np.nan_to_num(steps, posinf=1), 1))
    return {"resampling": Resampling.bilinear, "XSCALE": across, "YSCALE": down}


def _needed_shifts(source: Grid, grid: Grid) -> list[float]:
    """The shifts in x that bring part of the source to where GDAL will look for the grid."""
    width = world_width(source.crs or grid.crs)
    ranges = [grid.bounds[::2]]
    if source.crs and grid.crs and source.crs != grid.crs:
        # A reprojection gives longitudes from -180 to 180, unless it leaves them as they are.
        is_alike = source.crs.is_geographic and grid.crs.is_geographic
        ranges = [(-width / 2, width / 2), *(ranges if is_alike else [])]
    left, right = source.bounds[::2]
    return [
        move
        for move in shifts(width)
        if not move or any(left + move < east and right + move > west for west, east in ranges)
    ]
