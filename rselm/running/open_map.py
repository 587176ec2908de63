"""Open the map that a command was given, as its options say."""

from collections.abc import Collection
from typing import Any

from rselm.core import limits
from rselm.core.options import ClassifiedOptions, LegendOptions
from rselm.gis.grid import Grid
from rselm.maps.class_raster import ClassRaster, open_class_raster
from rselm.maps.user_legend import read_legend
from rselm.running.run import Run


def open_map(
    run: Run,
    location: Any,
    known_codes: Collection[int] = (),
    near: Grid | None = None,
    most: int = limits.MAP_CLASSES,
    merges_names: bool = True,
) -> ClassRaster:
    """Apply --nodata and --legend, and by default make one class of values with the same name."""
    nodata = run.options[ClassifiedOptions].nodata
    user = read_legend(run.options[LegendOptions].legend, run.remarks)
    known_codes = [*known_codes, *(user.class_codes if user else ())]
    raster = open_class_raster(location, "map", nodata, known_codes, run.remarks, near, most)
    raster = raster.with_legend(user, run.remarks)
    return raster.merged_by_name(run.remarks) if merges_names else raster
