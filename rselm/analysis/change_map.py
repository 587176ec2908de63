"""Write the map of change between two maps, and add up its transitions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rselm.analysis.regions.sieve import MinimumUnit
from rselm.analysis.regions.windows import region_windows
from rselm.analysis.rewriting import rewritten_map, sieved
from rselm.base.legend import Legend, Reclassed
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.map_files.area_totals import AreaTotals
from rselm.map_files.code_matching import require_same_codes
from rselm.map_files.training_points import inherited_tags
from rselm.map_files.transitions import (
    CLASSES_TAG,
    DOUBTFUL,
    NO_DATE,
    ONE_DATE,
    MapPair,
    require_few,
    with_distinct_colours,
)
from rselm.mapping.sinks.pictures import MapPicture
from rselm.mapping.streaming import WindowData
from rselm.outputs.files import Stage
from rselm.report.formats import AreaUnit
from rselm.results import ClassChange, Transition
from rselm.running.run import Run

_DATES = ("before", "after")

Pictures = dict[str, tuple[np.ndarray, Legend]]


def map_change(
    run: Run, pair: MapPair, min_area: float | None, path: Path, stage: Stage
) -> tuple[dict[str, Any], Pictures]:
    """Write the map of change. Return its areas, as fields of a ``Change``, and pictures."""
    grid, ground, count = pair.grid, GroundArea(pair.grid), len(pair.legend)
    unit = MinimumUnit(grid, ground, min_area, NO_DATE, absorbs=False) if min_area else None
    totals, reverted = AreaTotals(ground.is_known), AreaTotals(ground.is_known)
    sizes = [AreaTotals(ground.is_known) for _ in _DATES]  # Of each map's own classes.
    dates = [MapPicture(grid.window, name) for name in _DATES]

    def read(window: Window, large: np.ndarray | None) -> tuple[np.ndarray, ...]:
        """Both maps' classes, their keys, where they differ, and where that change is too small.

        ``large`` has the keys of the regions of change that reach --min-area.
        """
        before, after = pair.classes(window, run.rasters)
        keys = pair.keys(before, after, window, run.rasters)
        is_change = (before != after) & (keys < ONE_DATE)
        is_small = is_change & (False if large is None else large == NO_DATE)
        keys[is_small] = before[is_small] * np.uint16(count + 1)
        return before, after, keys, is_change, is_small

    def changes(window: Window) -> np.ndarray:
        _, _, keys, is_change, _ = read(window, None)
        return np.where(is_change, keys, NO_DATE)

    def measure(task: tuple[Window, np.ndarray | None]) -> tuple[Any, ...]:
        window, (before, after, keys, _, is_small) = task[0], read(*task)
        data = WindowData(window, maps=dict(zip(_DATES, (before, after), strict=True)))
        parts = [
            (picture.extract(data), ground.sum_by(classes, window))
            for picture, classes in zip(dates, (before, after), strict=True)
        ]
        return window, ground.sum_by(keys, window), ground.sum_by(is_small, window), parts

    windows = region_windows(grid)
    with sieved(run.part(0, 0.3), unit, changes, stage(path).parent) as settled:
        tasks = zip(run.part(0.3, 0.6).track(windows, "Comparing"), settled(), strict=False)
        for window, sums, small, parts in run.map(measure, tasks):
            totals.add(*sums)
            reverted.add(*small)
            for picture, size, (image, areas) in zip(dates, sizes, parts, strict=True):
                picture.add(window, image)
                size.add(*areas)
        # The legend has only the transitions that occur, so it is known only now.
        legend, table = _legend_of(run, pair, totals)
        tasks = zip(windows, settled(), strict=False)
        classes: Iterator[np.ndarray] = run.map(lambda task: table.take(read(*task)[2]), tasks)
        tags = {CLASSES_TAG: msgspec.json.encode(pair.legend.titles).decode()}
        tags |= inherited_tags([pair.before.band.path, pair.after.band.path])
        new = rewritten_map(run.part(0.6, 1), classes, grid, legend, path, stage, tags)
    figures = _figures(pair, totals, sizes) | {"too_small": reverted.of([True])}
    _explain(run, figures, totals)
    pictures = {name: (date.image, pair.legend) for name, date in zip(_DATES, dates, strict=True)}
    return figures, pictures | {"change": (new.picture, legend)}


def _legend_of(run: Run, pair: MapPair, totals: AreaTotals) -> tuple[Legend, np.ndarray]:
    """The legend of the keys that occur, and a table with the position in it of every key."""
    pixels = {key: totals.of([key]).pixels for key in totals.keys if key < ONE_DATE}
    keys = sorted(pixels, key=lambda key: -pixels[key])
    if not keys:
        raise InputError(
            f"No pixel has a class in both {pair.before.name} and {pair.after.name}. Check that "
            "they belong together."
        )
    require_few(len(keys), run.remarks)
    if pair.is_by_code:
        count = len(pair.legend)
        matrix = np.reshape([pixels.get(key, 0) for key in range(count**2)], (count, count))
        require_same_codes(matrix, pair.legend, pair.before.name, pair.after.name)
    legend, positions = Reclassed.of(with_distinct_colours([pair.transition(key) for key in keys]))
    table = np.full(int(NO_DATE) + 1, legend.no_class)
    table[keys] = positions
    return legend, table


def _figures(pair: MapPair, totals: AreaTotals, sizes: list[AreaTotals]) -> dict[str, Any]:
    names = pair.legend.names
    keys = np.arange(len(names) ** 2).reshape(len(names), -1)  # Rows are the class before.
    moves = np.where(np.eye(len(names), dtype=bool), -1, keys)
    classes = [
        ClassChange(
            *vars(item).values(),
            *(size.of([at]) for size in sizes),
            *(totals.of(group.tolist()) for group in (moves[:, at], moves[at])),
        )
        for at, item in enumerate(pair.legend)
    ]
    transitions = [
        Transition(names[before], names[after], pair.transition(key).code, **vars(totals.of([key])))
        for key in totals.keys
        if key < DOUBTFUL
        for before, after in [divmod(key, len(names))]
    ]
    return {
        "classes": classes,
        "transitions": transitions,
        "compared": totals.of(keys.ravel().tolist()),
        "changed": totals.of(moves.ravel().tolist()),
        "doubtful": totals.of([int(DOUBTFUL)]),
    }


def _explain(run: Run, figures: dict[str, Any], totals: AreaTotals) -> None:
    unit = AreaUnit.of([figures["compared"]])
    if not unit.per_hectare:
        run.remarks.warn("The earlier map has no CRS, so areas are given in pixels only.")
    for area, what in (
        (totals.of([int(ONE_DATE)]), "Left out, with a class in only one of the maps"),
        (figures["doubtful"], "Left out as doubtful change"),
        (figures["too_small"], "Change in regions under --min-area, counted as unchanged"),
    ):
        if area.pixels:
            run.remarks.note(f"{what}: {unit.text(area)}.")
