"""The command that tabulates hectares by class and zone."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from rselm.commands import COMMANDS
from rselm.core.arguments import FeaturesLike, MapLike, Nodata, PathLike, Progress
from rselm.core.command import Options
from rselm.core.csv_tables import write_csv
from rselm.core.messages import listing
from rselm.core.options.maps import ClassifiedOptions, ZoneOptions
from rselm.core.options.running import WriteOptions
from rselm.core.results import Areas, ClassArea, MappedValues, ZoneArea
from rselm.core.results.area_unit import AreaUnit
from rselm.core.results.maps import WHOLE_MAP
from rselm.core.results.record import file_of
from rselm.gis.grid import Grid
from rselm.gis.ground_area import GroundArea
from rselm.mapping.finished.zone_areas import ZoneCover, ZoneTally
from rselm.mapping.finished.zone_values import zone_values
from rselm.maps.value_raster import ValueRaster, open_value_raster
from rselm.running.destinations import Destination, for_areas
from rselm.running.open_map import open_map
from rselm.running.run import Run, running

if TYPE_CHECKING:
    from rselm.labels.zones import Zones


@COMMANDS["areas"].public
def areas(
    map: MapLike,
    output: PathLike | None = None,
    *,
    zones: FeaturesLike | None = None,
    zone_field: str | None = None,
    zone_layer: str | None = None,
    encoding: str | None = None,
    nodata: Nodata | None = None,
    legend: PathLike | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Areas:
    """Write a CSV with the columns zone, code, class, pixels and area_ha.

    For a map of values, such as one by `regress`, they are zone, field, pixels, area_ha, mean,
    total and unmapped_ha.

    Parameters
    ----------
    map : path or result
        A raster of classes or of values, or the result of a command that wrote one.
    output : path, optional
        The CSV, or a folder for it. By default it is ``<map>_areas.csv``.
    zones : path or GeoDataFrame, optional
        Polygons in any CRS. They may overlap, and reach past the map. Without them, the whole map
        is the one zone "all".
    zone_field, zone_layer : str, optional
        The field that names the zones, and their layer. Features with one name are one zone.
    encoding : str, optional
        The text encoding of a shapefile that has no .cpg file.
    nodata : float, list of float, or "none", optional
        The map's value for unclassified pixels.
    legend, jobs, overwrite, progress
        As in `classify`.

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
    with running(COMMANDS["areas"], locals()) as run:
        return _areas(run, file_of(map, "map"), output)


def destination_of(output: Any, arguments: Mapping[str, Any], options: Options) -> Destination:
    return for_areas(output, arguments["map"])


def _areas(run: Run, location: PathLike, output: PathLike | None) -> Areas:
    raster = open_value_raster(location, run.options[ClassifiedOptions].nodata) or open_map(
        run, location
    )
    zones, destination = _open_zones(run, raster.grid), for_areas(output, location)
    inputs = (*raster.files, *(zones.files if zones else ()))
    if not GroundArea(raster.grid).is_known:
        run.remarks.warn(f"{raster.name} has no CRS, so areas are given in pixels only.")
    rows, classes, values = list[ZoneArea](), list[ClassArea](), list[MappedValues]()
    with destination.outputs.staging(inputs, run.options[WriteOptions].overwrite) as stage:
        if isinstance(raster, ValueRaster):
            values, cover = zone_values(run.part(0.1, 0.95), raster, zones)
            header = [field.name for field in fields(MappedValues)]
            values = _qualified(run, raster, values)
        else:
            tally = ZoneTally(raster)
            tally.count(run.part(0.1, 0.95), zones)
            classes, cover = tally.whole.by_class(raster.legend), tally.cover
            whole = [ZoneArea(WHOLE_MAP, c.code, c.name, c.pixels, c.area_ha) for c in classes]
            rows, header = (
                tally.rows(zones) if zones else whole,
                ["zone", "code", "class", "pixels", "area_ha"],
            )
        if zones:
            mapped = {row.zone for row in rows if row.code is not None} | {
                row.zone for row in values if row.pixels
            }
            _explain(run, zones, mapped, cover, AreaUnit.of([*classes, *values]))
        write_csv(
            stage(destination.main), [header, *(vars(row).values() for row in (*rows, *values))]
        )
    remarks = run.remarks.notes, run.remarks.warnings
    return Areas(rows, classes, values, cover.outside, cover.overlap, destination.listed, *remarks)


def _qualified(run: Run, raster: ValueRaster, values: list[MappedValues]) -> list[MappedValues]:
    """Say how the figures can be used, and leave out the totals that would mislead."""
    raster.warn_if_no_skill(run.remarks)
    if not raster.holds_bounds:
        run.remarks.note("A total is the mean times the hectares, which suits a value per hectare.")
        return values
    run.remarks.warn(
        f"{raster.name} holds the bounds of single pixels, which cannot be added up. So there are "
        "no totals, and the means are not bounds of a zone's mean. Give the map itself for totals."
    )
    return [replace(row, total=None) for row in values]


def _open_zones(run: Run, grid: Grid) -> "Zones | None":
    if run.options[ZoneOptions].zones is None:
        return None
    from rselm.labels.zones import Zones  # geopandas is slow to import.

    return Zones(run.options[ZoneOptions], grid, run.remarks)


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
