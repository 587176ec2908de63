"""The self-contained HTML report on a series of yearly maps."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from rselm.base.legend import Legend
from rselm.gis.grid import Grid
from rselm.report.charts import series_charts
from rselm.report.encoding import Encoded, classes_uri, within
from rselm.report.file_names import distinct_names
from rselm.report.formats import AreaUnit
from rselm.report.page import write_report
from rselm.report.pictures import MAP_LIMIT
from rselm.report.viewer import KeyEntry, Layer, Viewer
from rselm.results import Area, Series


def write_series_page(
    path: Path, result: Series, grid: Grid, pictures: Sequence[tuple[np.ndarray, Legend]]
) -> None:
    """``pictures`` has each year's map and then that of the last change, with their legends."""
    unit, years = AreaUnit.of([result.mapped]), result.years

    def encoded(image: np.ndarray, legend: Legend) -> Encoded:
        limit = min(MAP_LIMIT, 3 * MAP_LIMIT // len(pictures))
        return within(limit, partial(classes_uri, [item.colour for item in legend]), image)

    layers = [
        Layer(
            str(item.year),
            "",
            [KeyEntry(part.name, part.colour, unit.text(part)) for part in item.classes],
            encoded(*picture),
            is_year=True,
        )
        for item, picture in zip(years, pictures, strict=False)
    ]
    whole, changed = result.mapped, result.changed
    rest = Area(
        whole.pixels - changed.pixels, whole.area_ha and whole.area_ha - (changed.area_ha or 0)
    )
    sizes = zip(pictures[-1][1], [rest, *(item.last_changed for item in years[1:])], strict=True)
    key = [KeyEntry(item.name, item.colour, unit.text(area)) for item, area in sizes]
    caption = "A change is dated by the first map that shows it."
    layers.append(Layer("Last change", caption, key, encoded(*pictures[-1])))
    write_report(
        path,
        "series.html",
        result,
        names=distinct_names([item.source for item in years]),
        unit=unit,
        viewer=Viewer.of(grid, [whole], layers),
        charts=series_charts(result, unit),
    )
