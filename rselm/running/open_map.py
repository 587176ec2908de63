"""Open the map that a command was given, as its options say."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from rselm.core import limits
from rselm.core.class_names import name_key
from rselm.core.legend import Legend, Reclassed
from rselm.core.options.mapping import LegendOptions
from rselm.core.options.maps import ClassifiedOptions, MergeOptions
from rselm.maps.class_raster import ClassRaster, open_class_raster
from rselm.maps.user_legend import read_legend
from rselm.running.run import Run


def open_map(
    run: Run,
    location: Any,
    known_codes: Collection[int] = (),
    most: int = limits.MAP_CLASSES,
    merges_names: bool = True,
) -> ClassRaster:
    """Apply --nodata and --legend, and by default make one class of values with the same name.

    With --merge, the legend waits for `legend_after_merging`, unless the rules need its names.
    """
    nodata, rules = run.options[ClassifiedOptions].nodata, _rules(run)
    user = read_legend(run.options[LegendOptions].legend, run.remarks)
    known_codes = [*known_codes, *(user.class_codes if user else ())]
    is_alone = len(run.options.command.arguments) == 1
    raster = open_class_raster(
        location, "map", nodata, known_codes, run.remarks, most=most, is_only_argument=is_alone
    )
    uses_names = any(re.search(r"[^\W\d]", rule.rpartition("=")[0]) for rule in rules)
    if not rules or (uses_names and not raster.legend.has_names):
        raster = raster.with_legend(user, run.remarks)
    elif user:
        raster = replace(raster, files=raster.files + user.files)
    return raster.merged_by_name(run.remarks) if merges_names else raster


def legend_after_merging(run: Run, merged: Legend) -> Reclassed:
    """What --legend makes of the classes that --merge left."""
    user = read_legend(run.options[LegendOptions].legend, run.remarks)
    if not user or not _rules(run):
        return Reclassed.unchanged(merged)
    # With no name in common, matching the codes would undo the names that the rules gave.
    if merged.has_names and not {*map(name_key, merged.names)} & {
        *map(name_key, user.legend.names)
    }:
        run.remarks.warn(f"The legend {user.name} has none of the names that --merge gives.")
        return Reclassed.unchanged(merged)
    return user.applied_to(merged, "the merged map", run.remarks)


def _rules(run: Run) -> tuple[str, ...]:
    has_option = MergeOptions in run.options.command.groups
    return (run.options[MergeOptions].merge or ()) if has_option else ()
