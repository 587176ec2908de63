"""The command that draws a map, or a report's matrix or scatter, for print."""

import os
from collections.abc import Iterable, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rselm.commands import COMMANDS
from rselm.core.arguments import FeaturesLike, Nodata, PathLike, Progress
from rselm.core.command import Options
from rselm.core.messages import listing
from rselm.core.options.mapping import LegendOptions, TitleOptions
from rselm.core.options.maps import BorderOptions, ClassifiedOptions, ContentOptions, FigureOptions
from rselm.core.results import Change, Cleaned, Plot, Regression, Result
from rselm.core.results.record import file_of
from rselm.errors import InputError, OptionError
from rselm.gis.locations import is_url, local_path, shown
from rselm.mapping.finished.drawing import Raster, draw_classes, draw_values, first_field
from rselm.maps.value_raster import ValueRaster
from rselm.report.figures.borders import draw_borders
from rselm.report.figures.lettering import Lettering
from rselm.report.figures.matrices import Matrix, matrix_of, read_report
from rselm.report.figures.matrix_figure import draw_matrix
from rselm.report.figures.scatter_figure import Scatter, draw_scatter
from rselm.report.figures.sheet import Sheet, drawing, require_drawable, text_size
from rselm.running.destinations import Destination, for_figure
from rselm.running.open_map import open_classes_or_values
from rselm.running.run import Run, running

PREVIEW_PIXELS = 900


@COMMANDS["plot"].public
def plot(
    map: PathLike | Result | Regression | Cleaned | Change,
    output: PathLike | None = None,
    *,
    width: float = 17.0,
    dpi: int = 300,
    field: str | None = None,
    read_as: str | None = None,
    zones: FeaturesLike | None = None,
    zone_layer: str | None = None,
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
        A raster of classes or of values, or a result that has one. A JSON report, or the result of
        `train` or `assess`, gives its confusion matrix. The JSON report of `change` gives its
        transitions, and that of `regress` gives observed against predicted.
    output : path, optional
        A .png, .svg or .pdf, or a folder for it. By default it is ``<map>_figure.png``, or
        ``<report>_chart.png`` for any report.
    width : float
        The page's width in centimetres. Its height follows from what is drawn.
    dpi : int
        The dots per inch of a PNG, and of the map within an SVG or a PDF.
    field : str, optional
        The band to draw, or the field of a report. Among values it is by default the first.
    read_as : "classes" or "values", optional
        As in `areas`.
    zones : path or GeoDataFrame, optional
        Draw the borders of these polygons, such as districts, on the map.
    zone_layer : str, optional
        The layer that holds the zones.
    nodata : float, list of float, or "none", optional
        Further values for unclassified pixels. "none" sets aside the declared and usual ones.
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
    page = run.options[FigureOptions]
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
    borders, zone_files = _borders(run, subject)
    inputs += zone_files
    if destination:
        run.check_outputs(destination.outputs, inputs)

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
        elif isinstance(subject, Scatter):
            kind, sheet = "scatter", new_sheet([subject.name])
            draw_scatter(sheet, subject, title)
        elif isinstance(subject, ValueRaster):
            kind, sheet = "map", draw_values(run, subject, new_sheet)
        else:
            kind, sheet = "map", draw_classes(run, subject, new_sheet)
        if borders:
            draw_borders(sheet, borders)
        if destination:
            run.tell(0.7, "Drawing")
            with run.writing(destination.outputs, inputs) as stage:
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


def _open(run: Run, given: Any, source: Any) -> tuple[Raster | Matrix | Scatter, list[str]]:
    """What is to be drawn, and the files that it comes from."""
    name = shown(source).lower() if isinstance(source, str | os.PathLike) else ""
    legend = run.options[LegendOptions].legend
    if name.endswith((".html", ".csv", ".rselm")) or (name.endswith(".json") and is_url(source)):
        raise InputError(f"Cannot draw {shown(source)}. Give a map, or a local .report.json.")
    nodata = run.options[ClassifiedOptions].nodata
    report: Result | Change | Regression
    if isinstance(given, Result) and "map" not in given.outputs:
        report = given
    elif name.endswith(".json"):
        report = read_report(local_path(source, "report"))
    else:
        raster = open_classes_or_values(run, source)
        if isinstance(raster, ValueRaster) and len(raster.bands) > 1 and not raster.band.is_float:
            raise InputError(
                f"{raster.name} has {len(raster.bands)} bands, as a scene does. Make a map of it "
                "with rselm classify, or choose a band to draw with --field."
            )
        return raster, list(raster.files)
    if legend or nodata is not None:
        figure = "scatter" if isinstance(report, Regression) else "matrix"
        run.remarks.note(f"--legend and --nodata apply to a map, so the {figure} ignores them.")
    files = [str(Path(source).expanduser())]
    if isinstance(report, Regression):
        field = _chosen_field(run, [item.name for item in report.fields], shown(source))
        return Scatter.of(report, field), files
    _ignore_field(run, shown(source))
    return matrix_of(report), files


def _borders(run: Run, subject: Raster | Matrix | Scatter) -> tuple[list[np.ndarray], list[str]]:
    options = run.options[BorderOptions]
    if options.zones is None:
        if options.zone_layer:
            raise OptionError("--zone-layer needs --zones FILE.")
        return [], []
    if isinstance(subject, Matrix | Scatter):
        raise OptionError("--zones draws borders on a map, but this figure is of a report.")
    from rselm.labels.zones import zone_borders  # It imports geopandas, which is slow.

    return zone_borders(options.zones, options.zone_layer, subject.grid, run.remarks)


def _ignore_field(run: Run, source: str) -> None:
    if run.options[ContentOptions].field is not None:
        run.remarks.warn(f"{source} holds classes and not values, so --field is ignored.")


def _chosen_field(run: Run, names: list[str], source: str) -> str:
    wanted = run.options[ContentOptions].field
    if wanted is None:
        return first_field(run, names)
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if not alike:
        raise OptionError(f"{source} has no field {wanted}. Give --field one of {listing(names)}.")
    return wanted if wanted in alike else alike[0]
