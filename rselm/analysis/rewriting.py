"""The passes that make a new map from existing ones: sieving, and writing it with its styles."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rselm.analysis.regions.sieve import MinimumUnit, Sieve
from rselm.analysis.regions.windows import region_windows
from rselm.base.legend import Legend
from rselm.gis.grid import Grid, Window
from rselm.gis.ground_area import GroundArea
from rselm.map_files.area_totals import AreaTotals
from rselm.map_files.styles import write_styles
from rselm.map_files.writer import MapWriter
from rselm.mapping.sinks.pictures import MapPicture
from rselm.mapping.sources import EXISTING_MAP
from rselm.mapping.streaming import WindowData
from rselm.outputs.files import Stage
from rselm.results import ClassArea
from rselm.running.run import Run


class NewMap(NamedTuple):
    classes: list[ClassArea]
    picture: np.ndarray


@contextmanager
def sieved(
    run: Run, unit: MinimumUnit | None, read: Callable[[Window], np.ndarray], folder: Path
) -> Iterator[Callable[[], Iterator[np.ndarray | None]]]:
    """Sieve a map, and yield a function that iterates over its sieved ``region_windows``.

    Without a minimum unit, that function gives None for each window.
    """
    if unit is None:
        yield lambda: repeat(None)
        return
    with tempfile.TemporaryFile(dir=folder) as scratch:
        sieve, windows = Sieve(unit, scratch), run.track(region_windows(unit.grid), "Sieving")
        for part in run.map(lambda window: unit.in_window(read(window), window), windows):
            sieve.add(part)
        sieve.settle()
        yield sieve.results


def rewritten_map(
    run: Run,
    classes: Iterable[np.ndarray],
    grid: Grid,
    legend: Legend,
    path: Path,
    stage: Stage,
    tags: Mapping[str, str] | None = None,
) -> NewMap:
    """Write a map and its styles. ``classes`` has an array for each of the ``region_windows``."""
    ground = GroundArea(grid)
    totals = AreaTotals(ground.is_known)
    picture = MapPicture(grid.window, EXISTING_MAP, legend.no_class)
    blocks = zip(run.track(region_windows(grid), "Writing"), classes, strict=True)
    measured = run.map(lambda pair: (*pair, ground.sum_by(pair[1], pair[0])), blocks)
    with MapWriter(stage(path), grid, legend, run.threads, tags) as writer:
        for window, block, sums in measured:
            writer.write(window, block[None])
            totals.add(*sums)
            picture.add(window, picture.extract(WindowData(window, maps={EXISTING_MAP: block})))
        writer.finish()
    areas = totals.by_class(legend)
    write_styles(path, stage, legend, [item.pixels for item in areas])
    return NewMap(areas, picture.image)
