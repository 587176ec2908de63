"""The grid on which several maps of one place are compared."""

from collections.abc import Sequence

from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.footprint import MissesScene, footprint
from rselm.gis.grid import Grid, describe_bounds
from rselm.gis.output_grid import window_on
from rselm.gis.warping.nearest import offset_between
from rselm.map_files.class_raster import ClassRaster


def shared_grid(maps: Sequence[ClassRaster], remarks: Remarks, remedy: str = "") -> Grid:
    """The part of the first grid where all lie. ``remedy`` ends the warning of other grids."""
    first, window = maps[0], maps[0].grid.window
    for other in maps[1:]:
        try:
            window = window.overlap(footprint(other.grid, first.grid, other.name, Remarks()))
        except MissesScene:
            spans = (
                f"{describe_bounds(m.grid.bounds)} in {m.grid.crs_name}" for m in (first, other)
            )
            raise InputError(
                f"{first.name} and {other.name} do not overlap. They span {', and '.join(spans)}."
            ) from None
        if bool(first.grid.crs) != bool(other.grid.crs):
            remarks.warn("Not every map has a CRS, so their coordinates were taken as alike.")
        if offset_between(other.grid, first.grid):
            window = window_on(first.grid, other.grid).overlap(window)
        else:
            remarks.warn(
                f"{other.name} is on another grid, so it was read at the centre of each pixel of "
                f"{first.name}. Borders can then seem to move{remedy}."
            )
        if not window.size:
            earlier = first.name if other is maps[1] else "the earlier maps"
            raise InputError(f"{earlier} and {other.name} only touch, and share no pixel.")
    return first.grid.part(window)
