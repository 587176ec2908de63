"""The command that removes small regions from a map, and merges its classes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rselm.analysis.open_map import legend_after_merging, open_map
from rselm.analysis.regions.sieve import MinimumUnit
from rselm.analysis.regions.windows import region_windows
from rselm.analysis.rewriting import rewritten_map, sieved
from rselm.base.class_names import name_key
from rselm.base.legend import LandClass, Legend, Reclassed
from rselm.base.messages import listing
from rselm.commands.public import public
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.map_files.area_totals import AreaTotals
from rselm.map_files.merging import merge_classes
from rselm.map_files.training_points import inherited_tags
from rselm.options import commands
from rselm.outputs.destinations import Destination, for_rasters, main_output
from rselm.report.notebook import attach_map
from rselm.results import Cleaned, Transition
from rselm.results.record import file_of
from rselm.running.run import Run


@public(commands.Clean)
def clean(run: Run, options: commands.Clean) -> Cleaned:
    """Merge the classes of a map into broader ones, and then remove its small regions.

    Each region below ``min_area``, the smallest first, takes the class with which it shares its
    longest border. In a rule, a class is given by its name or its code, and ``*`` is any text.

    Returns
    -------
    Cleaned
        The area of each class, and how much moved between classes.

    Examples
    --------
    >>> import rselm
    >>> cleaned = rselm.clean("sample_data/truth.tif", min_area=1, merge="2,3=green")
    >>> [item.name for item in cleaned.classes], cleaned.outputs["map"]
    (['1', 'green', '4', '5'], 'truth_clean.tif')
    """
    destination = destination_of(options)
    raster = open_map(run, options, file_of(options.map, "map"))
    merged = merge_classes(raster.legend, options.merge or (), raster.name)
    merged = merged.then(legend_after_merging(run, options, merged.legend))
    # Later commands must still know if the codes are ones that rselm made up.
    has_codes = not raster.was_numbered or options.legend is not None
    legend = replace(merged.legend, own_codes=has_codes)
    grid, ground = raster.grid, GroundArea(raster.grid)
    pairs, width = AreaTotals(ground.is_known), int(legend.no_class) + 1

    def read(window: Window) -> np.ndarray:
        return merged.convert(raster.read(window, run.rasters))

    def measure(task: tuple[Window, np.ndarray | None]) -> tuple[np.ndarray, Any]:
        window, new = task
        old = raster.read(window, run.rasters)
        new = merged.convert(old) if new is None else new
        return new, ground.sum_by(old * np.uint32(width) + new, window)

    def cleaned(settled: Iterator[np.ndarray | None]) -> Iterator[np.ndarray]:
        for new, sums in run.map(measure, zip(region_windows(grid), settled, strict=False)):
            pairs.add(*sums)
            yield new

    with destination.writing(options, raster.files, run.remarks) as stage:
        hectares = options.min_area
        unit = MinimumUnit(grid, ground, hectares, legend.no_class) if hectares else None
        with sieved(run.part(0, 0.7), unit, read, stage(destination.main).parent) as settled:
            tags = inherited_tags([raster.band.path])
            new = rewritten_map(
                run.part(0.7, 1), cleaned(settled()), grid, legend, destination.main, stage, tags
            )
        moves = _moves(raster.legend, merged, pairs.keys)
        transitions = [
            Transition(before.name, after.name, after.code, **vars(pairs.of([key])))
            for key, (before, after) in moves.items()
        ]
        if lost := [item.name for item in new.classes if not item.pixels] if unit else []:
            run.remarks.alert(f"No region is left of these classes: {listing(lost)}.")
        remarks = run.remarks.notes, run.remarks.warnings
        result = Cleaned(new.classes, transitions, pairs.of(moves), destination.listed, *remarks)
    attach_map(result, new.picture, legend, grid)
    return result


def destination_of(options: commands.Clean) -> Destination:
    main = main_output(options.output, file_of(options.map, "map"), "clean")
    return for_rasters(main, ["map"], {})


def _moves(
    old: Legend, merged: Reclassed, keys: list[int]
) -> dict[int, tuple[LandClass, LandClass]]:
    """The classes before and after, for each key that is a move. A new name alone is none."""
    new, members, moves = merged.legend, Counter(merged.positions), {}
    for key in keys:
        before, after = divmod(key, int(new.no_class) + 1)
        if after == new.no_class:
            continue
        pair = old.classes[before], new.classes[after]
        is_same = members[after] == 1 or name_key(pair[0].name) == name_key(pair[1].name)
        if merged.positions[before] != after or not is_same:
            moves[key] = pair
    return moves
