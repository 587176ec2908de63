"""Write the steady map of each year and the year of the last change, and add up their areas."""

import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from rselm.analysis.regions.windows import region_windows
from rselm.analysis.series.histories import Observed
from rselm.analysis.series.stack import Stack
from rselm.base.legend import NO_CLASS, LandClass, Legend
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.map_files.area_totals import AreaTotals
from rselm.map_files.styles import write_styles
from rselm.map_files.training_points import inherited_tags
from rselm.map_files.writer import MapWriter
from rselm.mapping.sinks.subgrid import PICTURE_SIDE, Subgrid
from rselm.outputs.files import Stage
from rselm.report.ramp import Ramp
from rselm.results import Area, ClassArea, SeriesYear
from rselm.running.run import Run

LAST_CHANGE = "last_change"
NO_CHANGE = LandClass(0, "no change", "#f0f0f0")
PICTURES = 3  # The report's pictures together have as many pixels as this many of a single map.

Pictures = dict[str, tuple[np.ndarray, Legend]]


def map_key(year: int) -> str:
    """The key of a year's steady map in the result's ``outputs``."""
    return f"map.{year}"


def write_steady_maps(
    run: Run,
    stack: Stack,
    histories: Callable[[Observed], np.ndarray],
    named: Mapping[str, Path],
    stage: Stage,
) -> tuple[dict[str, Any], Pictures]:
    """Return the areas, as fields of a ``Series``, and the pictures by the keys of ``named``."""
    grid, ground, years = stack.grid, GroundArea(stack.grid), stack.years
    legends = dict.fromkeys(map(map_key, years), stack.legend) | {LAST_CHANGE: _of_years(years)}
    subgrid = Subgrid.over(
        grid.window, int(PICTURE_SIDE * min(math.sqrt(PICTURES / len(years)), 1))
    )
    images = np.full((len(legends), *subgrid.shape), NO_CLASS, "uint8")
    # A year's key packs a pixel's class as mapped, its steady class, and whether it has just
    # changed.
    by_year = [AreaTotals(ground.is_known) for _ in years]
    by_last, by_count = AreaTotals(ground.is_known), AreaTotals(ground.is_known)

    def work(window: Window) -> tuple[Window, np.ndarray, list[Any]]:
        around = stack.with_neighbours(window)
        observed, inner = stack.read(around, run.rasters), window.within(around)
        mapped, steady = observed.classes[inner], histories(observed)[inner]
        changed = np.concatenate([np.zeros_like(steady[:1], bool), steady[1:] != steady[:-1]])
        last = (changed * np.arange(len(years), dtype="uint8")[:, None, None]).max(axis=0)
        last[steady[0] == NO_CLASS] = NO_CLASS
        layers = zip(mapped, steady, changed, strict=True)
        keys = [*((old * np.int32(256) + new) * 2 + is_new for old, new, is_new in layers), last]
        keys.append(_changes(mapped).clip(max=2) * 3 + changed.sum(axis=0).clip(max=2))
        return window, np.vstack([steady, last[None]]), [ground.sum_by(key, window) for key in keys]

    with ExitStack() as opened:
        tags = inherited_tags(raster.band.path for raster in stack.maps)
        writers = [
            opened.enter_context(MapWriter(stage(named[key]), grid, legend, 1, tags))
            for key, legend in legends.items()
        ]
        windows = run.part(0, 0.9).track(region_windows(grid), "Finding histories")
        for window, layers, sums in run.map(work, windows):
            subgrid.put(images, window, subgrid.pick(layers, window))
            for writer, layer in zip(writers, layers, strict=True):
                writer.write(window, layer[None])
            for totals, part in zip([*by_year, by_last, by_count], sums, strict=True):
                totals.add(*part)
        for writer in run.part(0.9, 1).track(writers, "Finishing the maps"):
            writer.finish()

    figures = _figures(stack, by_year, by_last, by_count)
    areas = [*(item.classes for item in figures["years"]), by_last.by_class(legends[LAST_CHANGE])]
    for (key, legend), classes in zip(legends.items(), areas, strict=True):
        write_styles(named[key], stage, legend, [item.pixels for item in classes])
    return figures, {key: (images[at], legend) for at, (key, legend) in enumerate(legends.items())}


def _of_years(years: list[int]) -> Legend:
    """The legend of the last change. A change is dated by the first map that shows it."""
    colours = Ramp(0, 1).colours(max(len(years) - 1, 2))
    dated = zip(years[1:], colours, strict=False)
    return Legend((NO_CHANGE, *(LandClass(year, f"changed in {year}", c) for year, c in dated)))


def _changes(classes: np.ndarray) -> np.ndarray:
    """How often each pixel's class differs from the last one that it had."""
    count, last = np.zeros(classes.shape[1:], "uint8"), classes[0].copy()
    for layer in classes[1:]:
        is_seen = layer != NO_CLASS
        count += is_seen & (layer != last) & (last != NO_CLASS)
        np.copyto(last, layer, where=is_seen)
    return count


def _figures(
    stack: Stack, by_year: list[AreaTotals], by_last: AreaTotals, by_count: AreaTotals
) -> dict[str, Any]:
    def of_year(at: int) -> SeriesYear:
        totals, keys = by_year[at], np.array(by_year[at].keys)
        mapped, steady, is_new = keys >> 9, keys >> 1 & 255, keys & 1 == 1

        def area(is_counted: np.ndarray) -> Area:
            return totals.of(keys[is_counted].tolist())

        def by_class(classes: np.ndarray) -> list[ClassArea]:
            items = enumerate(stack.legend)
            return [ClassArea(**vars(item), **vars(area(classes == n))) for n, item in items]

        return SeriesYear(
            year=stack.years[at],
            source=stack.maps[at].name,
            classes=by_class(steady),
            as_mapped=by_class(mapped),
            changed=area(is_new),
            last_changed=by_last.of([at] if at else []),
            corrected=area((mapped != steady) & (mapped != NO_CLASS)),
            bridged=area((mapped != steady) & (mapped == NO_CLASS)),
        )

    counts = np.arange(9).reshape(3, 3)  # Changes as mapped (rows) and in the steady maps.
    return {
        "years": [of_year(at) for at in range(len(by_year))],
        "mapped": by_last.of(range(len(by_year))),
        "changed": by_count.of(counts[:, 1:].ravel().tolist()),
        "changed_again": by_count.of(counts[:, 2].tolist()),
        "changed_as_mapped": by_count.of(counts[1:].ravel().tolist()),
        "changed_again_as_mapped": by_count.of(counts[2].tolist()),
    }
