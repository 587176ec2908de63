"""The command that maps and tabulates the change between two maps."""

from rselm.analysis.change_map import map_change
from rselm.analysis.open_map import legend_after_merging, open_map
from rselm.analysis.shared_grid import shared_grid
from rselm.base import limits
from rselm.commands.public import public
from rselm.map_files.class_raster import is_described
from rselm.map_files.transitions import MapPair, confidence_rasters, with_one_legend
from rselm.options import commands
from rselm.options.types import PathLike
from rselm.outputs.command_line import run_fields
from rselm.outputs.destinations import (
    TRANSITIONS,
    Destination,
    for_rasters,
    main_output,
    report_files,
)
from rselm.outputs.files import sibling
from rselm.report.change_page import write_change_page
from rselm.report.notebook import attach_map
from rselm.report.tables import write_json, write_transitions
from rselm.results import Change
from rselm.results.record import file_of
from rselm.running.run import Run
from rselm.scenes.scene import summarise


@public(commands.Change)
def change(run: Run, options: commands.Change) -> Change:
    """Write a map of the transitions between two maps, their from-to matrix, and a report.

    The errors of both maps show up as change. For areas of change with intervals, give the result
    to `points` and then to `assess`.

    Returns
    -------
    Change
        The area of each transition, and each class's gain and loss.

    Examples
    --------
    >>> import rselm
    >>> cleaned = rselm.clean("sample_data/truth.tif", min_area=2)
    >>> result = rselm.change("sample_data/truth.tif", cleaned, "change.tif")
    >>> result.changed == cleaned.moved
    True
    """
    before, after = file_of(options.before, "map"), file_of(options.after, "map")
    pair, destination = _open(run, options, before, after), destination_of(options)
    inputs = (*pair.before.files, *pair.after.files, *(path for path, _ in pair.confidences))
    with destination.writing(options, inputs, run.remarks) as stage:
        figures, pictures = map_change(
            run.part(0.1, 0.95), pair, options.min_area, destination.main, stage
        )
        valid = figures["compared"].pixels + figures["doubtful"].pixels
        pixels = {"valid": valid, "nodata": pair.grid.window.size - valid}
        run.remarks.note(
            "The errors of both maps show up as change. For areas with intervals, use rselm points "
            "and rselm assess on the map of change."
        )
        result = Change(
            before=pair.before.name,
            after=pair.after.name,
            scene=summarise(str(destination.main), "map", pair.grid, [], pixels),
            **run_fields(options, [before, after], destination, run.remarks),
            **figures,
        )
        run.tell(0.95, "Writing the report")
        write_change_page(stage(destination.named["report_html"]), result, pair.grid, pictures)
        write_json(stage(destination.named["report_json"]), result)
        write_transitions(stage(destination.named["transitions_csv"]), result)
    attach_map(result, *pictures["change"], pair.grid)
    return result


def destination_of(options: commands.Change) -> Destination:
    main = main_output(options.output, file_of(options.after, "map"), "change")
    reports = report_files(main, with_matrix=False)
    return for_rasters(main, ["map"], {"transitions_csv": sibling(main, TRANSITIONS)} | reports)


def _open(run: Run, options: commands.Change, *locations: PathLike) -> MapPair:
    # If it is unclear whether 0 or 255 is a class in one map, the other's classes decide.
    known, maps = set[int](), {}
    for at, location in sorted(enumerate(locations), key=lambda item: not is_described(item[1])):
        maps[at] = open_map(run, options, location, known, most=limits.CLASSES)
        known |= maps[at].positions.keys()
    named = [raster for raster in maps.values() if raster.legend.has_names]
    is_by_code = len(named) == 1 and named[0].was_numbered
    before, after = with_one_legend(maps[0], maps[1], options.merge, run.remarks)
    final = legend_after_merging(run, options, before.legend)
    before, after = before.reclassed(final), after.reclassed(final)
    least = options.min_confidence
    confidences = confidence_rasters([before, after], run.remarks) if least else ()
    grid = shared_grid([before, after], run.remarks, "; --min-area removes much of that")
    return MapPair(before, after, grid, confidences, least or 0, is_by_code)
