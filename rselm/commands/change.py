"""The command that maps and tabulates the change between two maps."""

from collections.abc import Mapping
from typing import Any

from rselm.commands import COMMANDS
from rselm.core import limits
from rselm.core.arguments import MapLike, Merges, Nodata, PathLike, Progress
from rselm.core.command import Options
from rselm.core.messages import Remarks
from rselm.core.options.maps import ChangeOptions, MergeOptions
from rselm.core.results import Change
from rselm.core.results.record import file_of
from rselm.errors import InputError
from rselm.gis.footprint import MissesScene, footprint
from rselm.gis.grid import Grid, describe_bounds
from rselm.gis.output_grid import window_on
from rselm.gis.warping.nearest import offset_between
from rselm.mapping.finished.change_map import map_change
from rselm.maps.class_raster import ClassRaster, is_described
from rselm.maps.transitions import MapPair, confidence_rasters, with_one_legend
from rselm.report.change_page import write_change_page
from rselm.report.notebook import attach_map
from rselm.report.tables import write_json, write_transitions
from rselm.running.command_line import command_line
from rselm.running.destinations import Destination, for_change
from rselm.running.open_map import legend_after_merging, open_map
from rselm.running.run import Run, running
from rselm.scenes.scene import summarise
from rselm.version import VERSION


@COMMANDS["change"].public
def change(
    before: MapLike,
    after: MapLike,
    output: PathLike | None = None,
    *,
    min_area: float | None = None,
    min_confidence: float | None = None,
    merge: Merges | None = None,
    nodata: Nodata | None = None,
    legend: PathLike | None = None,
    title: str | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Change:
    """Write a map of the transitions between two maps, their from-to matrix, and a report.

    The errors of both maps show up as change. For areas of change with intervals, give the result
    to `points` and then to `assess`.

    Parameters
    ----------
    before, after : path or result
        Rasters of classes, or the results of commands that wrote them. Classes are matched by name.
        ``after`` is read on the grid of ``before``, which is cut to the part that they share.
    output : path, optional
        The map of change, or a folder for it. By default it is ``<after>_change.tif``.
    min_area : float, optional
        A patch of one transition with fewer hectares than this counts as unchanged.
    min_confidence : float, optional
        Change is "doubtful", and left out of the figures, where the confidence raster beside
        either map is below this value from 0 to 1.
    merge : str, list of str or dict, optional
        Classes to merge or rename in both maps, as in `clean`.
    nodata : float, list of float, or "none", optional
        Further values for unclassified pixels. "none" sets aside the declared and usual ones.
    legend, title, jobs, overwrite, progress
        As in `classify`.

    Returns
    -------
    Change
        The area of each transition, and each class's gain and loss.

    Examples
    --------
    >>> import rselm
    >>> cleaned = rselm.clean("sample_data/truth.tif", min_area=2)
    >>> found = rselm.change("sample_data/truth.tif", cleaned, "change.tif")
    >>> found.changed == cleaned.moved
    True
    """
    with running(COMMANDS["change"], locals()) as run:
        return _change(run, file_of(before, "map"), file_of(after, "map"), output)


def destination_of(output: Any, arguments: Mapping[str, Any], options: Options) -> Destination:
    return for_change(output, arguments["after"])


def _change(run: Run, before: PathLike, after: PathLike, output: PathLike | None) -> Change:
    pair, destination = _open(run, before, after), for_change(output, after)
    inputs = (*pair.before.files, *pair.after.files, *(path for path, _ in pair.confidences))
    with run.writing(destination.outputs, inputs) as stage:
        figures, pictures = map_change(run.part(0.1, 0.95), pair, destination.main, stage)
        valid = figures["compared"].pixels + figures["doubtful"].pixels
        pixels = {"valid": valid, "nodata": pair.grid.window.size - valid}
        run.remarks.note(
            "The errors of both maps show up as change. For areas with intervals, use rselm points "
            "and rselm assess on the map of change."
        )
        result = Change(
            command="change",
            version=VERSION,
            before=pair.before.name,
            after=pair.after.name,
            scene=summarise(str(destination.main), "map", pair.grid, [], pixels),
            settings=run.settings(),
            command_line=command_line(run.options, [before, after], destination.main),
            outputs=destination.listed,
            notes=run.remarks.notes,
            warnings=run.remarks.warnings,
            **figures,
        )
        run.tell(0.95, "Writing the report")
        write_change_page(stage(destination.named["report_html"]), result, pair.grid, pictures)
        write_json(stage(destination.named["report_json"]), result)
        write_transitions(stage(destination.named["transitions_csv"]), result)
    attach_map(result, *pictures["change"], pair.grid)
    return result


def _open(run: Run, *locations: PathLike) -> MapPair:
    # If it is unclear whether 0 or 255 is a class in one map, the other's classes decide.
    known, maps = set[int](), {}
    for at, location in sorted(enumerate(locations), key=lambda own: not is_described(own[1])):
        maps[at] = open_map(run, location, known, most=limits.CLASSES)
        known |= maps[at].positions.keys()
    named = [own for own in maps.values() if own.legend.has_names]
    is_by_code = len(named) == 1 and named[0].was_numbered
    before, after = with_one_legend(maps[0], maps[1], run.options[MergeOptions].merge, run.remarks)
    final = legend_after_merging(run, before.legend)
    before, after = before.reclassed(final), after.reclassed(final)
    least = run.options[ChangeOptions].min_confidence
    confidences = confidence_rasters([before, after], run.remarks) if least else ()
    grid = _shared_grid(run, before, after)
    return MapPair(before, after, grid, confidences, least or 0, is_by_code)


def _shared_grid(run: Run, before: ClassRaster, after: ClassRaster) -> Grid:
    try:
        window = footprint(after.grid, before.grid, after.name, Remarks())
    except MissesScene:
        spans = (f"{describe_bounds(m.grid.bounds)} in {m.grid.crs_name}" for m in (before, after))
        raise InputError(
            f"{before.name} and {after.name} do not overlap. They span {', and '.join(spans)}."
        ) from None
    if bool(before.grid.crs) != bool(after.grid.crs):
        run.remarks.warn(
            "Only one of the maps has a CRS, so their coordinates were taken as alike."
        )
    if offset_between(after.grid, before.grid):
        window = window_on(before.grid, after.grid).overlap(window)
    else:
        run.remarks.warn(
            f"{after.name} is on another grid, so it was read at the centre of each pixel of "
            f"{before.name}. Borders can then seem to move; --min-area removes much of that."
        )
    if not window.size:
        raise InputError(f"{before.name} and {after.name} only touch, and share no pixel.")
    return before.grid.part(window)
