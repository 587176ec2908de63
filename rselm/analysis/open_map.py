"""Open the map that a command was given, as its options say."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rselm.base import limits
from rselm.base.class_names import name_key, whole_number
from rselm.base.legend import Legend, Reclassed
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.grid import Grid
from rselm.gis.locations import shown
from rselm.gis.raster_file import describe_file
from rselm.gis.rasters import raster_path
from rselm.map_files.class_raster import ClassRaster, HoldsValues, open_class_raster
from rselm.map_files.merging import has_names, sides_of
from rselm.map_files.user_legend import UserLegend, read_legend
from rselm.map_files.value_raster import ValueRaster, band_named, looks_measured, open_value_raster
from rselm.options.maps import ClassifiedOptions, ContentOptions, MergeOptions, ZoneOptions
from rselm.running.run import Run

if TYPE_CHECKING:
    from rselm.labels.zones import Zones


def open_map(
    run: Run,
    options: ClassifiedOptions,
    location: Any,
    known_codes: Collection[int] = (),
    most: int = limits.MAP_CLASSES,
    merges_names: bool = True,
    index: int | None = None,
) -> ClassRaster:
    """Apply --nodata and --legend, and by default make one class of values with the same name.

    With --merge, the classes keep their codes, which the rules may use. `legend_after_merging`
    then gives them the legend's. ``index`` chooses one of several bands.
    """
    rules = options.merge if isinstance(options, MergeOptions) else None
    user = read_legend(options.legend, run.remarks)
    raster = open_class_raster(
        location,
        "map",
        options.nodata,
        [*known_codes, *(user.class_codes if user else ())],
        run.remarks,
        most=most,
        is_only_argument=options.arguments == ("map", "output"),
        index=index,
        fill_codes=user.fill_codes if user else (),
    )
    if user and rules:
        raster = _named_for_merging(raster, user, rules)
    else:
        raster = raster.with_legend(user, run.remarks)
    return raster.merged_by_name(run.remarks) if merges_names else raster


def open_classes_or_values(
    run: Run, options: ContentOptions, location: Any
) -> ClassRaster | ValueRaster:
    """Open a raster as --read-as says, or else as its content shows. --field chooses a band."""
    name = shown(location)
    file = describe_file(raster_path(location, "map"))
    bands = file.measurements or file.bands
    chosen = band_named(bands, options.field, name) if options.field and len(bands) > 1 else None
    band, has_legend = chosen or bands[0], options.legend is not None
    holds_values = options.read_as == "values" or (
        not options.read_as and (file.holds_own_values or band.band.gain is not None)
    )
    if not holds_values:
        remarks = Remarks()  # They are said only if it does hold classes.
        try:
            raster = open_map(replace(run, remarks=remarks), options, location, index=band.index)
        except HoldsValues:
            if options.read_as:
                raise
        else:
            if options.read_as or has_legend or not looks_measured(raster, file, run.rasters):
                if len(bands) > 1 and not chosen:
                    raise InputError(
                        f"{name} has {len(bands)} bands of classes: "
                        f"{listing(band.band.name for band in bands)}. Choose one with --field."
                    )
                if options.field and not chosen:
                    remarks.note(f"{name} has only one band, so --field is ignored.")
                run.remarks.fold([remarks])
                return raster
            run.remarks.note(f"{name} was taken as values. For classes, add --read-as classes.")
    if options.field and not chosen:
        band_named(bands, options.field, name)  # It refuses the name of another field.
    if has_legend:
        run.remarks.warn(f"{name} holds values and not classes, so --legend is ignored.")
    return open_value_raster(location, options.nodata, run.remarks, chosen)


def open_zones(
    run: Run, options: ZoneOptions, grid: Grid, has_names: bool = True
) -> "Zones | None":
    if options.zones is None:
        return None
    from rselm.labels.zones import Zones  # geopandas is slow to import.

    return Zones(options, grid, run.remarks, has_names)


def legend_after_merging(run: Run, options: MergeOptions, merged: Legend) -> Reclassed:
    """What --legend makes of the classes that --merge left.

    A class that a rule gave a code keeps it. The others are matched by name.
    """
    rules = options.merge
    if not rules or not (user := read_legend(options.legend, run.remarks)):
        return Reclassed.unchanged(merged)
    legend, asked = user.fitting(merged), {whole_number(target) for target in _targets(rules)}
    by_code = {item.code: item for item in legend if legend.own_codes}
    fixed = {item: by_code.get(item.code, item) for item in merged if item.code in asked}
    rest = replace(merged, classes=tuple(item for item in merged if item not in fixed))
    # With no name in common, matching the codes would undo the names that the rules gave.
    if not rest.shares_names(legend):
        if not by_code.keys() & {item.code for item in fixed}:
            run.remarks.warn(f"The legend {user.name} has none of the classes that --merge gives.")
        return Reclassed.of([fixed.get(item, item) for item in merged], merged.own_codes)
    new = user.applied_to(rest, "the merged map", run.remarks)
    classes = {old: new.legend.classes[at] for old, at in zip(rest, new.positions, strict=True)}
    # A class that the legend lacks was given a free code, which a rule may have asked for.
    clashes = {old: old for old, item in classes.items() if item.code in asked - by_code.keys()}
    return Reclassed.of([(classes | clashes | fixed)[item] for item in merged])


def _named_for_merging(
    raster: ClassRaster, user: UserLegend, rules: tuple[str, ...]
) -> ClassRaster:
    """Give the classes the names that they would get from the legend without --merge.

    A map that has names keeps them if the rules use them, or the legend is of the merged classes.
    """
    raster, stored = replace(raster, files=raster.files + user.files), raster.legend
    legend = user.fitting(stored)
    uses_names = any(has_names(old) for old, _ in sides_of(rules))
    names_targets = {*map(name_key, _targets(rules))} & {*map(name_key, legend.names)}
    keeps_names = raster.was_numbered or uses_names or names_targets or stored.shares_names(legend)
    if not legend.own_codes or (stored.has_names and keeps_names):
        return raster
    by_code = {item.code: item for item in legend}
    classes = tuple(by_code.get(item.code, item) for item in stored)
    return replace(raster, legend=replace(stored, classes=classes))


def _targets(rules: tuple[str, ...]) -> list[str]:
    return [new for _, new in sides_of(rules)]
