"""The command that tabulates hectares by class and zone."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from rselm.analysis.open_map import open_classes_or_values, open_zones
from rselm.analysis.zone_totals import ZoneCover, ZoneTally, zone_values
from rselm.base.csv_tables import write_csv
from rselm.base.messages import listing
from rselm.commands.public import public
from rselm.gis.ground_area import GroundArea
from rselm.map_files.beside import stored_unfamiliar_share, unfamiliar_places
from rselm.map_files.value_raster import ValueRaster
from rselm.mapping.sinks.familiarity import UNFAMILIAR_WARNING
from rselm.options import commands
from rselm.outputs.destinations import Destination, for_files, main_output
from rselm.report.formats import AreaUnit
from rselm.results import Areas, ClassArea, MappedValues, ZoneArea
from rselm.results.record import file_of
from rselm.running.run import Run

if TYPE_CHECKING:
    from rselm.labels.zones import Zones

# A reader of the table has no manual at hand, and must not take the total for the sum.
_HEADINGS = {"name": "class", "total": "total_if_per_ha"}


@public(commands.Areas)
def areas(run: Run, options: commands.Areas) -> Areas:
    """Write a CSV with the columns zone, code, class, pixels and area_ha.

    For a map of values, such as one by `regress`, they are zone, field, pixels, area_ha, mean,
    total_if_per_ha, unmapped_ha and sum_of_pixels. A last column gives the unfamiliar share, if
    the map's run found it. With ``wide``, it has a row for each zone and a column for each class.

    Returns
    -------
    Areas
        The rows of the table. The part of a zone that has no class is a row named "not mapped".

    Examples
    --------
    >>> import rselm
    >>> table = rselm.areas("sample_data/truth.tif")
    >>> [round(row.area_ha) for row in table.areas], table.outputs["areas"]
    ([2389, 8776, 10499, 7114, 3352], 'truth_areas.csv')
    """
    raster = open_classes_or_values(run, options, file_of(options.map, "map"))
    if isinstance(raster, ValueRaster):
        options.refuse(["wide"], f"is for a map of classes, but {raster.name} holds values")
    zones, destination = open_zones(run, options, raster.grid), destination_of(options)
    places = unfamiliar_places(raster.band.path)
    if not GroundArea(raster.grid).is_known:
        run.remarks.warn(f"{raster.name} has no CRS, so areas are given in pixels only.")
    rows, classes, values = list[ZoneArea](), list[ClassArea](), list[MappedValues]()
    with destination.writing(
        options, (*raster.files, *(zones.files if zones else ())), run.remarks
    ) as stage:
        if isinstance(raster, ValueRaster):
            values, cover = zone_values(run.part(0.1, 0.95), raster, zones, places)
            values = _qualified(run, raster, values, has_zones=zones is not None)
        else:
            tally = ZoneTally(raster, places)
            tally.count(run.part(0.1, 0.95), zones)
            rows, cover = tally.rows(zones), tally.cover
            classes = tally.whole.by_class(raster.legend)
        if zones:
            mapped = {row.zone for row in rows if row.code is not None}
            mapped |= {row.zone for row in values if row.pixels}
            _explain(run, zones, mapped, cover, AreaUnit.of([*classes, *values]))
        if options.wide:
            _write_wide(stage(destination.main), rows, classes)
        else:
            _write_table(stage(destination.main), rows or values)
    remarks = run.remarks.notes, run.remarks.warnings
    return Areas(rows, classes, values, cover.outside, cover.overlap, destination.listed, *remarks)


def destination_of(options: commands.Areas) -> Destination:
    main = main_output(options.output, file_of(options.map, "map"), "areas", (".csv",))
    return for_files(main, {"areas": main})


def _write_table(path: Path, rows: Sequence[ZoneArea | MappedValues]) -> None:
    keys = list(vars(rows[0]))
    if all(row.unfamiliar_share is None for row in rows):
        keys.remove("unfamiliar_share")
    header = [_HEADINGS.get(key, key) for key in keys]
    write_csv(path, [header, *([getattr(row, key) for key in keys] for row in rows)])


def _write_wide(path: Path, rows: list[ZoneArea], classes: list[ClassArea]) -> None:
    """The hectares of each zone (rows) by class. They are pixels if the map has no CRS."""
    unit = "pixels" if classes[0].area_ha is None else "area_ha"
    columns: dict[int | None, str] = {item.code: item.name for item in classes}
    columns |= {row.code: row.name for row in rows if row.code is None}
    table: list[list[object]] = [["zone", *columns.values(), f"total_{unit.removeprefix('area_')}"]]
    for zone, parts in groupby(rows, lambda row: row.zone):
        sizes = {part.code: getattr(part, unit) for part in parts}
        table.append(
            [zone, *(sizes.get(code, 0) for code in columns), round(sum(sizes.values()), 8)]
        )
    write_csv(path, table)


def _qualified(
    run: Run, raster: ValueRaster, values: list[MappedValues], has_zones: bool
) -> list[MappedValues]:
    """Say how the figures can be used, and leave out the totals that would mislead."""
    raster.warn_if_no_skill(run.remarks)
    if raster.holds_bounds:
        run.remarks.warn(
            f"{raster.name} holds the bounds of single pixels, which cannot be added up. So there "
            "are no totals, and the means are not bounds of a zone's mean. Give the map itself for "
            "totals."
        )
        return [replace(row, total=None, sum_of_pixels=None) for row in values]
    run.remarks.note(
        "For a count in each pixel, such as of people, use the sum of pixels. For a value per "
        "hectare, such as tonnes, use the total, which is the mean times the hectares."
    )
    share = stored_unfamiliar_share(raster.band.path)
    if share is None:
        return values
    is_by_row = any(row.unfamiliar_share is not None for row in values)
    say = run.remarks.warn if share > UNFAMILIAR_WARNING else run.remarks.note
    say(
        f"{share:.1%} of {raster.name} is unlike any training plot. The values there are guesses, "
        "and they count in these figures."
        + " For each zone's share, make the map with --unfamiliar."
        * (has_zones and not is_by_row)
    )
    if has_zones or is_by_row:
        return values
    return [replace(row, unfamiliar_share=share) for row in values]


def _explain(run: Run, zones: "Zones", mapped: set[str], cover: ZoneCover, unit: AreaUnit) -> None:
    if empty := [name for name in zones.names if name not in mapped]:
        run.remarks.warn(f"These zones hold the centre of no mapped pixel: {listing(empty)}.")
    if cover.overlap.pixels:
        run.remarks.warn(
            f"Zones of {zones.name} overlap. Each has its whole area, so they add up to "
            f"{unit.text(cover.overlap)} more than they cover."
        )
    if cover.outside.pixels:
        run.remarks.note(f"Mapped, but in no zone: {unit.text(cover.outside)}.")
