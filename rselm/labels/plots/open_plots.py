"""Open plots of any format. Those in a raster need no more than this module."""

from functools import partial
from pathlib import Path

import numpy as np

from rselm.base.bands import band_key
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.footprint import footprint
from rselm.gis.grid import Grid, Window
from rselm.gis.locations import shown
from rselm.gis.raster_file import FileBand, describe_file, glance
from rselm.gis.rasters import is_raster
from rselm.gis.reading import Rasters
from rselm.gis.warping.nearest import NearestPixels
from rselm.labels.plots.plots import PlotPixels, PlotRequest, Plots
from rselm.map_files.fill import LARGEST_VALUE, value_fill
from rselm.options.parsers import texts


def open_plots(request: PlotRequest, grid: Grid, remarks: Remarks) -> Plots:
    if path := is_raster(request.location, request.role):
        return RasterPlots(path, request, grid, remarks)
    from rselm.labels.plots.vector_plots import VectorPlots  # geopandas is slow to import.

    return VectorPlots(request, grid, remarks)


class RasterPlots(Plots):
    """Plots from a reference raster, such as lidar heights. Each pixel of the scene is a plot."""

    def __init__(self, path: str, request: PlotRequest, grid: Grid, remarks: Remarks) -> None:
        name, file = shown(request.location), describe_file(path)
        self._bands = _chosen_bands(file.measurements or file.bands, request, name)
        super().__init__(name, list(self._bands), tuple(file.files))
        self._path, self._grid = path, grid
        self._extent = footprint(file.grid, grid, name, remarks)
        fills = [_fill_of(band, name, remarks) for band in self._bands.values()]
        nodata, self._fills, ranges = zip(*fills, strict=True)
        self._nodata = next((value for value in nodata if not np.isnan(value)), np.nan)
        self._ranges = np.array(ranges)
        if not file.grid.matches(grid):
            remarks.note(f"{name} is on another grid, so it was averaged over each pixel.")
            corner = (np.array([0, 1]) + start for start in self._extent[:2])
            ends = NearestPixels(file.grid, grid).positions(*corner)
            self.pixel_span = float(np.fmax(1 / np.hypot(*(ends[:, 0, 1] - ends[:, 0, 0])), 1))

    def read(self, window: Window, rasters: Rasters) -> tuple[PlotPixels, np.ndarray] | None:
        if not (window := window.overlap(self._extent)).size:
            return None
        indexes = [band.index for band in self._bands.values()]
        read = partial(rasters.read_averaged, self._path, self._grid, window, indexes, self._nodata)
        values, (low, high) = read(), self._ranges.T[..., None, None]
        # GDAL leaves out only one fill value. A mean that holds another is dropped.
        for extreme in ("min", "max") if ((values < low) | (values > high)).any() else ():
            for layer, ends, fill in zip(values, read(extreme), self._fills, strict=True):
                layer[np.isin(ends, fill) | (np.abs(ends) > LARGEST_VALUE)] = np.nan
        values[~(np.abs(values) < LARGEST_VALUE)] = np.nan
        rows, columns = np.nonzero(~np.isnan(values).all(axis=0))
        gains, offsets = np.array(
            [(b.band.gain or 1, b.band.offset) for b in self._bands.values()]
        ).T
        measured = values[:, rows, columns].T * gains + offsets
        rows, columns = rows + window.top, columns + window.left
        return PlotPixels(rows, columns, rows * self._grid.width + columns), measured


def _chosen_bands(bands: list[FileBand], request: PlotRequest, name: str) -> dict[str, FileBand]:
    """The bands to map, by field name. For a raster of one band, --field only names it."""
    if len(bands) == 1 and len(request.fields or [""]) == 1:
        default = Path(name).stem if bands[0].band.name == "band 1" else bands[0].band.name
        return {request.fields[0] if request.fields else default: bands[0]}
    offered = f"Its bands: {listing(band.band.name for band in bands)}."
    if not request.fields:
        raise InputError(
            f"{name} has {len(bands)} bands. Choose those to map with {request.flag}field, unless "
            f"the arguments are swapped. {offered}"
        )
    by_key = {band_key(band.band.name): band for band in reversed(bands)}
    by_key |= {str(band.index): band for band in bands}
    wanted = [
        part
        for text in request.fields
        for part in ([text] if band_key(text) in by_key else texts(text))
    ]
    if missing := [text for text in wanted if band_key(text) not in by_key]:
        raise InputError(f"{name} has no band {missing[0]!r}. {offered}")
    return {band.band.name: band for band in (by_key[band_key(text)] for text in wanted)}


def _fill_of(
    band: FileBand, name: str, remarks: Remarks
) -> tuple[float, tuple[float, ...], tuple[float, float]]:
    """The main fill value or NaN, all usual ones, and the range of the values in a sample.

    Fill must be known before the averaging, which would blend them into the values.
    """
    values = glance(band.path, band.index)
    fill = value_fill(values)
    is_fill = np.isin(values, fill) | (np.abs(values.astype(float)) > LARGEST_VALUE)
    seen, values = np.unique(values[is_fill]).tolist(), values[~is_fill & np.isfinite(values)]
    if seen:
        remarks.warn(
            f"{name} does not declare {listing(f'{mark:g}' for mark in seen)} as nodata, but that "
            "was taken as missing."
        )
    if not band.nodata and not seen and 2 * np.count_nonzero(values == 0) > values.size:
        remarks.warn(
            f"Most of {name} is 0, which counts as measured. If it is not, declare 0 as its nodata."
        )
    main = next((mark for mark in (*band.nodata, *seen) if not np.isnan(mark)), np.nan)
    has_range = len(values) and set(seen) <= {main}
    return main, fill, (values.min(), values.max()) if has_range else (np.inf, -np.inf)
