"""Open labels of any format."""

from rselm.core.messages import Remarks
from rselm.gis.grid import Grid
from rselm.gis.rasters import is_raster
from rselm.labels.interface import LabelRequest, Labels
from rselm.labels.raster_labels import RasterLabels
from rselm.maps.class_raster import open_class_raster


def open_labels(request: LabelRequest, grid: Grid, remarks: Remarks) -> Labels:
    if is_raster(request.location, request.role):
        known = [*request.known_codes, *(request.legend.class_codes if request.legend else ())]
        raster = open_class_raster(request.location, request.role, None, known, remarks, near=grid)
        return RasterLabels(raster.with_legend(request.legend, remarks), grid, remarks)
    from rselm.labels.vector_labels import open_vector_labels

    return open_vector_labels(request, grid, remarks)
