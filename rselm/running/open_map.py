"""Open the map that a command was given, as its options say."""

from collections.abc import Collection
from typing import Any

from rselm.core import limits
from rselm.core.options import ClassifiedOptions
from rselm.gis.grid import Grid
from rselm.maps.class_raster import ClassRaster, open_class_raster
from rselm.running.run import Run


def open_map(
    run: Run,
    location: Any,
    known_codes: Collection[int] = (),
    near: Grid | None = None,
    most: int = limits.MAP_CLASSES,
) -> ClassRaster:
    """Apply --nodata and --legend. The other arguments are those of `open_class_raster`."""
    nodata = run.options[ClassifiedOptions].nodata
    raster = open_class_raster(location, "map", nodata, known_codes, run.remarks, near, most)
    return raster.merged_by_name(run.remarks)
