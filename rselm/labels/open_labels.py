"""Open labels of any format."""

from rselm.base.messages import Remarks
from rselm.gis.grid import Grid
from rselm.gis.rasters import is_raster
from rselm.labels.labels import LabelRequest, Labels
from rselm.labels.raster_labels import RasterLabels
from rselm.map_files.class_raster import open_class_raster


def open_labels(request: LabelRequest, grid: Grid, remarks: Remarks) -> Labels:
    if is_raster(request.location, request.role):
        user = request.legend
        known = [*request.known_codes, *(user.class_codes if user else ())]
        fill = user.fill_codes if user else ()
        raster = open_class_raster(
            request.location, request.role, None, known, remarks, near=grid, fill_codes=fill
        ).with_legend(user, remarks)
        # A reference may tell a map's classes of one name apart by their codes.
        raster = raster if request.is_reference else raster.merged_by_name(remarks)
        return RasterLabels(raster, grid, remarks)
    from rselm.labels.vector_labels import open_vector_labels

    return open_vector_labels(request, grid, remarks)
