"""Open labels of any format. Those in a raster need no more than this module."""

from rselm.base.messages import Remarks
from rselm.gis.footprint import footprint
from rselm.gis.grid import Grid, Window
from rselm.gis.rasters import is_raster
from rselm.gis.reading import Rasters
from rselm.labels.labels import LabelRequest, Labels, LabelWindow
from rselm.map_files.class_raster import ClassRaster, open_class_raster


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


class RasterLabels(Labels):
    """A raster on another grid is read at the centre of each pixel of ``grid``."""

    def __init__(self, raster: ClassRaster, grid: Grid, remarks: Remarks) -> None:
        super().__init__(raster.name, grid, raster.legend, raster.files)
        self._raster, self.has_foreign_names = raster, raster.has_foreign_names
        self._extent = footprint(raster.grid, grid, raster.name, remarks)
        self._other_grid = None if raster.grid.matches(grid) else grid

    def read(self, window: Window, rasters: Rasters) -> LabelWindow | None:
        if not (window := window.overlap(self._extent)).size:
            return None
        return LabelWindow(window, self._raster.read(window, rasters, self._other_grid), None)

    def finish(self, remarks: Remarks) -> None:
        super().finish(remarks)
        if self._other_grid:
            remarks.note(
                f"{self.name} is on another grid, so it was read at the centre of each pixel."
            )
