"""The command that draws a map, or a report's matrix, for print."""

import os
from collections.abc import Callable, Iterable, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from rselm.commands import COMMANDS
from rselm.core.arguments import Nodata, PathLike, Progress
from rselm.core.command import Options
from rselm.core.options import (
    ClassifiedOptions,
    FigureOptions,
    LegendOptions,
    TitleOptions,
    WriteOptions,
)
from rselm.core.results import Change, Cleaned, Plot, Result
from rselm.core.results.record import file_of
from rselm.errors import InputError, OptionError
from rselm.gis.grid import Window
from rselm.gis.locations import is_url, local_path, shown
from rselm.maps.class_raster import ClassRaster
from rselm.maps.overview import Blocks, coverage_of, thinned
from rselm.report.figures.class_key import ClassKey
from rselm.report.figures.grid_image import draw_pixels, pixels_needed
from rselm.report.figures.ground import Ground
from rselm.report.figures.lettering import Lettering
from rselm.report.figures.map_figure import draw_frame
from rselm.report.figures.matrices import Matrix, matrix_of, read_report
from rselm.report.figures.matrix_figure import draw_matrix
from rselm.report.figures.sheet import Sheet, drawing, require_drawable, text_size
from rselm.running.destinations import Destination, for_figure
from rselm.running.open_map import open_map
from rselm.running.run import Run, running

PREVIEW_PIXELS = 900


@COMMANDS["plot"].public
def plot(
    map: PathLike | Result | Cleaned | Change,
    output: PathLike | None = None,
    *,
    width: float = 17.0,
    dpi: int = 300,
    nodata: Nodata | None = None,
    legend: PathLike | None = None,
    title: str | None = None,
    ax: Axes | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Plot:
    """Draw a map with its legend, scale bar, north arrow and coordinates, or a report's matrix.

    Parameters
    ----------
    map : path or result
        A raster of classes, or a result that has one. A JSON report, or the result of `train` or
        `assess`, gives its confusion matrix. The JSON report of `change` gives its transitions.
    output : path, optional
        A .png, .svg or .pdf, or a folder for it. By default it is ``<map>_figure.png``, or
        ``<report>_matrix.png``.
    width : float
        The page's width in centimetres. Its height follows from what is drawn.
    dpi : int
        The dots per inch of a PNG, and of the map within an SVG or a PDF.
    nodata : float, list of float, or "none", optional
        The map's value for unclassified pixels.
    legend : path, optional
        Names and colours for the classes, as in `classify`.
    title : str, optional
        A title above the figure.
    ax : matplotlib.axes.Axes, optional
        Draw on these axes, in the map's own coordinates. Then ``width`` is not used, and only
        ``output`` makes a file, which holds the whole figure that the axes belong to.
    jobs, overwrite, progress
        As in `classify`.

    Returns
    -------
    Plot
        The kind of figure and the path of its file. A notebook shows the figure.

    Examples
    --------
    >>> import rselm
    >>> figure = rselm.plot("sample_data/truth.tif", "truth.pdf", width=12, title="Land cover")
    >>> figure.kind, figure.outputs["figure"]
    ('map', 'truth.pdf')
    """
    with running(COMMANDS["plot"], locals()) as run:
        return _plot(run, map, output, ax)


def destination_of(output: Any, arguments: Mapping[str, Any], options: Options) -> Destination:
    return for_figure(output, _file_to_draw(arguments["map"]))


def _plot(run: Run, given: Any, output: PathLike | None, ax: Axes | None) -> Plot:
    page, overwrite = run.options[FigureOptions], run.options[WriteOptions].overwrite
    title, source = run.options[TitleOptions].title, _file_to_draw(given)
    if ax is not None and not isinstance(ax, Axes):
        raise OptionError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    destination = for_figure(output, source) if ax is None or output is not None else None
    file_type = destination.main.suffix.lower()[1:] if destination else ""
    if ax is None:
        require_drawable(page.width, page.dpi)
    elif destination:
        require_drawable(2.54 * max(ax.figure.figure.get_size_inches()), page.dpi)

    subject, inputs = _open(run, given, source)
    if destination:
        destination.outputs.check(inputs, overwrite)

    def new_sheet(texts: Iterable[str]) -> Sheet:
        size = text_size(page.width) if ax is None else text_size(17)
        lettering = Lettering.of([*texts, title or ""], size, file_type == "svg", run.remarks)
        if ax is None:
            return Sheet.page(page.width, page.dpi, lettering)
        return Sheet(ax, lettering, page.dpi, None)

    preview = BytesIO()
    with drawing(is_own_page=ax is None):
        if isinstance(subject, Matrix):
            kind, sheet = subject.kind, new_sheet(subject.names)
            draw_matrix(sheet, subject, title, run.remarks)
        else:
            kind, sheet = "map", _draw_map(run, subject, new_sheet)
        if destination:
            run.tell(0.7, "Drawing")
            with destination.outputs.staging(inputs, overwrite) as stage:
                sheet.save(stage(destination.main), file_type)
                if file_type == "pdf" and ax is None:  # A notebook cannot show a PDF.
                    sheet.save(preview, "png", round(PREVIEW_PIXELS * 2.54 / page.width))
    outputs = destination.listed if destination else {}
    result = Plot(kind, outputs, run.remarks.notes, run.remarks.warnings)
    return result.with_preview(preview.getvalue())


def _file_to_draw(given: Any) -> Any:
    """The map, or else the JSON report. The figure is named after it."""
    if isinstance(given, Result) and "map" not in given.outputs:
        return file_of(given, "report_json") if "report_json" in given.outputs else "rselm.report"
    return file_of(given, "map")


def _open(run: Run, given: Any, source: Any) -> tuple[ClassRaster | Matrix, list[str]]:
    """What is to be drawn, and the files that it comes from."""
    name = shown(source).lower() if isinstance(source, str | os.PathLike) else ""
    legend = run.options[LegendOptions].legend
    if name.endswith((".html", ".csv", ".rselm")) or (name.endswith(".json") and is_url(source)):
        raise InputError(f"Cannot draw {shown(source)}. Give a map, or a local .report.json.")
    report: Result | Change
    if isinstance(given, Result) and "map" not in given.outputs:
        report = given
    elif name.endswith(".json"):
        report = read_report(local_path(source, "report"))
    else:
        raster = open_map(run, source)
        return raster, [*raster.files, *([legend] if legend else [])]
    if legend or run.options[ClassifiedOptions].nodata is not None:
        run.remarks.warn("--legend and --nodata apply to a map, so the matrix ignores them.")
    return matrix_of(report), [str(Path(source).expanduser())]


def _draw_map(run: Run, raster: ClassRaster, new_sheet: Callable[[list[str]], Sheet]) -> Sheet:
    coverage = coverage_of(raster, _blocks(run.part(0, 0.4), raster, raster.grid.window))
    extent = coverage.extent
    if not coverage.pixels.any():
        raise InputError(f"{raster.name} holds only nodata. Check the file.")
    if extent != raster.grid.window:
        run.remarks.note(f"Most of {raster.name} is nodata, so only its mapped part is drawn.")
    grid = raster.grid.part(extent)
    is_rotated = bool(grid.transform.b and grid.transform.a)  # Its frame has empty corners.
    key = ClassKey(raster.legend, coverage.pixels, coverage.has_nodata or is_rotated)
    if key.unlisted:
        run.remarks.note(f"The legend lists only the {len(key.listed)} largest classes.")
    ground = Ground.of(grid)
    if not ground.metres_per_x:
        cause = "lies outside the area of its CRS" if grid.crs else "has no CRS"
        run.remarks.warn(f"{raster.name} {cause}, so the figure has no scale bar or north arrow.")
    elif ground.north is None:
        run.remarks.note(
            f"There is no arrow, since {raster.name} surrounds a pole or has only a local CRS."
        )

    sheet = new_sheet([*(item.name for item in key.listed), ground.crs_name or ""])
    draw_frame(sheet, grid, ground, key, run.options[TitleOptions].title)
    blocks = _blocks(run.part(0.4, 0.7), raster, extent)
    classes = thinned(blocks, extent, pixels_needed(sheet, grid), raster.legend.no_class.dtype)
    draw_pixels(sheet, grid, key.coloured(classes))
    return sheet


def _blocks(run: Run, raster: ClassRaster, extent: Window) -> Blocks:
    windows = [part for window in raster.windows if (part := window.overlap(extent)).size]
    tasks = run.track(windows, "Reading the map")
    return run.map(lambda window: (window, raster.read(window, run.rasters)), tasks)
