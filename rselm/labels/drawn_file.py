"""The GeoPackage in which rselm label saves its labels. See docs/reference.md."""

from pathlib import Path

from rselm.gis.vectors.geopackage import table_names

DRAWN_LAYER = "labels"
# It has the same fields as a review file's legend. Its name marks the file as one of rselm label.
DRAWN_LEGEND = "rselm_legend"


def is_drawn_file(path: Path) -> bool:
    return {DRAWN_LAYER, DRAWN_LEGEND} <= {*table_names(path)}
