"""Describe tiles as one raster whose gaps are NaN, which GDAL warps without seams or fill."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.sax.saxutils import escape

from rselm.gis.grid import Grid
from rselm.gis.output_grid import output_grid
from rselm.gis.remote import gdal_address


class Tile(NamedTuple):
    path: str
    grid: Grid
    fill: tuple[float, ...]  # The values that are missing, although the file does not say so.


def joined(tiles: Sequence[Tile], bands: int) -> str:
    """The text of a VRT, which GDAL opens as it does a path. The tiles must have one CRS."""
    finest = sorted((tile.grid for tile in tiles), key=lambda grid: grid.pixel_size[0])
    whole = output_grid({str(at): grid for at, grid in enumerate(finest)}, None, None)
    sources = []
    for path, grid, fill in reversed(tiles):  # GDAL draws the last source on top.
        path, skipped = gdal_address(path)[0], "<UseMaskBand>true</UseMaskBand>"
        # A source can skip only one value, so each further one takes another raster around it.
        for value in (*fill, float("nan")):
            path = _raster(grid, bands, [(path, grid, skipped)])
            skipped = f"<NODATA>{value!r}</NODATA>"
        sources.append((path, grid, skipped))
    return _raster(whole, bands, sources)


def _raster(grid: Grid, bands: int, sources: list[tuple[str, Grid, str]]) -> str:
    def source(band: int, path: str, own: Grid, skipped: str) -> str:
        (left, top), (right, bottom) = grid.corners_of(own)[[0, 3]].round(3).tolist()
        return (
            f"<ComplexSource><SourceFilename>{escape(path)}</SourceFilename>"
            f"<SourceBand>{band}</SourceBand>{skipped}"
            f'<SrcRect xOff="0" yOff="0" xSize="{own.width}" ySize="{own.height}"/>'
            f'<DstRect xOff="{left}" yOff="{top}" xSize="{right - left}" ySize="{bottom - top}"/>'
            "</ComplexSource>"
        )

    layers = (
        f'<VRTRasterBand dataType="Float64" band="{band}"><NoDataValue>nan</NoDataValue>'
        f"{''.join(source(band, *item) for item in sources)}</VRTRasterBand>"
        for band in range(1, bands + 1)
    )
    return (
        f'<VRTDataset rasterXSize="{grid.width}" rasterYSize="{grid.height}">'
        f"<SRS>{escape(grid.crs.to_wkt() if grid.crs else '')}</SRS>"
        f"<GeoTransform>{', '.join(map(repr, grid.transform.to_gdal()))}</GeoTransform>"
        f"{''.join(layers)}</VRTDataset>"
    )
