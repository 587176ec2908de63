"""Open plots of any format."""

from rselm.base.messages import Remarks
from rselm.gis.grid import Grid
from rselm.gis.rasters import is_raster
from rselm.labels.plots.plots import PlotRequest, Plots
from rselm.labels.plots.raster_plots import RasterPlots


def open_plots(request: PlotRequest, grid: Grid, remarks: Remarks) -> Plots:
    if path := is_raster(request.location, request.role):
        return RasterPlots(path, request, grid, remarks)
    from rselm.labels.plots.vector_plots import VectorPlots  # geopandas is slow to import.

    return VectorPlots(request, grid, remarks)
