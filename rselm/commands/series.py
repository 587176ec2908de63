"""The command that makes a series of yearly maps steady, and dates its changes."""

from collections.abc import Sequence
from functools import partial

from rselm.analysis.series.end_years import solid_enough, steady_histories
from rselm.analysis.series.learning import learn
from rselm.analysis.series.stack import allowed_changes, open_stack
from rselm.analysis.series.steady_maps import LAST_CHANGE, map_key, write_steady_maps
from rselm.analysis.series.years import yearly_maps
from rselm.base.messages import listing
from rselm.commands.public import public
from rselm.errors import InputError
from rselm.gis.raster_file import is_own_output
from rselm.map_files.styles import derived_files, style_files
from rselm.options import commands
from rselm.outputs.command_line import run_fields
from rselm.outputs.destinations import Destination
from rselm.outputs.files import Outputs, output_path
from rselm.report.formats import AreaUnit
from rselm.report.notebook import attach_map
from rselm.report.series_page import write_series_page
from rselm.report.tables import write_json, write_yearly_areas
from rselm.results import Series
from rselm.running.run import Run
from rselm.scenes.scene import summarise

DEFAULT_FOLDER = "rselm_series"


@public(commands.Series)
def series(run: Run, options: commands.Series) -> Series:
    """Find each pixel's likeliest history in yearly maps, and write a steady map for each year.

    It also writes the year of the last change, the areas by year, and a report. A change in the
    first or the last year is the least certain.

    Returns
    -------
    Series
        The areas in each year, and how much changed. Its ``outputs`` has each year's map under a
        key such as "map.2020".

    Examples
    --------
    >>> import rselm
    >>> maps = [rselm.clean("sample_data/truth.tif", f"cover_{year}.tif", min_area=size)
    ...         for year, size in ((2018, 0.1), (2019, 0.1), (2020, 5))]
    >>> [item.year for item in rselm.series(maps, "steady").years]
    [2018, 2019, 2020]
    """
    yearly = yearly_maps(options.maps)
    destination = _destination(options, [item.year for item in yearly])
    stack = open_stack(run.part(0, 0.15), options, yearly)
    is_allowed = allowed_changes(stack.legend, options.forbid or ())
    with destination.writing(options, stack.files, run.remarks) as stage:
        run.tell(0.15, "Learning the errors")
        chances = learn(tiles := stack.sample(run), stack.years, is_allowed)
        histories = partial(steady_histories, chances=chances, enough=solid_enough(tiles, chances))
        named = destination.named
        figures, pictures = write_steady_maps(run.part(0.2, 0.95), stack, histories, named, stage)
        valid = figures["mapped"].pixels
        pixels = {"valid": valid, "nodata": stack.grid.window.size - valid}
        arguments = [list(dict.fromkeys(item.location for item in yearly))]
        result = Series(
            scene=summarise(str(named[LAST_CHANGE]), "map", stack.grid, [], pixels),
            **run_fields(options, arguments, destination, run.remarks),
            **figures,
        )
        _explain(run, result, stack.grid.window.size < stack.maps[0].grid.window.size)
        run.tell(0.95, "Writing the report")
        write_series_page(stage(named["report_html"]), result, stack.grid, [*pictures.values()])
        write_json(stage(named["report_json"]), result)
        write_yearly_areas(stage(named["areas"]), result)
    attach_map(result, *pictures[LAST_CHANGE], stack.grid)
    return result


def destination_of(options: commands.Series) -> Destination:
    try:
        return _destination(options, [item.year for item in yearly_maps(options.maps)])
    except InputError:  # The job will fail when it runs, and say why.
        return _destination(options, [])


def _destination(options: commands.Series, years: Sequence[int]) -> Destination:
    folder = output_path(options.output or DEFAULT_FOLDER)
    rasters = {LAST_CHANGE: folder / "last_change.tif"}
    rasters |= {map_key(year): folder / f"steady_{year}.tif" for year in years}
    others = {"areas": "areas.csv", "report_html": "report.html", "report_json": "report.json"}
    named = rasters | {key: folder / name for key, name in others.items()}
    styles = [style for path in rasters.values() for style in style_files(path)]
    # An earlier run can have had other years, whose maps would no longer fit these.
    earlier = [
        path for path in folder.glob(f"steady_{'[0-9]' * 4}.tif") if is_own_output(str(path))
    ]
    stale = [file for path in earlier for file in (path, *style_files(path))]
    stale += [file for path in (*earlier, *rasters.values()) for file in derived_files(path)]
    return Destination(folder, named, Outputs((*named.values(), *styles), tuple(stale)))


def _explain(run: Run, result: Series, is_cut: bool) -> None:
    unit, first, last = AreaUnit.of([result.mapped]), result.years[0], result.years[-1]
    if not unit.per_hectare:
        run.remarks.warn("The first map has no CRS, so areas are given in pixels only.")
    if is_cut:
        run.remarks.note("The maps differ in extent, so only the part where all lie was used.")
    if bridged := [f"{y.year} ({unit.text(y.bridged)})" for y in result.years if y.bridged.pixels]:
        run.remarks.note(
            f"Filled in from other years, where a map has no class: {listing(bridged)}."
        )
    run.remarks.note(
        "A change in the first or last year is the least certain, since one map alone can hardly "
        f"tell it from an error. The map of {first.year} was overruled on "
        f"{unit.text(first.corrected)}, and that of {last.year} on {unit.text(last.corrected)}."
    )
