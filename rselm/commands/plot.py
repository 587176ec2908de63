"""The command that draws a map, or a report's matrix or scatter, for print."""

import os
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rselm.analysis.drawing import Raster, draw_map, first_field
from rselm.analysis.open_map import open_classes_or_values
from rselm.base.messages import listing
from rselm.commands.public import public
from rselm.errors import InputError, OptionError
from rselm.gis.locations import is_url, local_path, shown
from rselm.map_files.value_raster import ValueRaster
from rselm.options import commands
from rselm.outputs.destinations import Destination, for_files
from rselm.outputs.files import resolve_output
from rselm.report.figures.lettering import Lettering
from rselm.report.figures.map_figure import draw_borders
from rselm.report.figures.matrices import Matrix, matrix_of, read_report
from rselm.report.figures.matrix_figure import draw_matrix
from rselm.report.figures.scatter_figure import Scatter, draw_scatter
from rselm.report.figures.sheet import Sheet, drawing, require_drawable, text_size
from rselm.results import Change, Plot, Regression, Result
from rselm.results.record import file_of
from rselm.running.run import Run
from rselm.scenes.finding.scenes import scene_stem

PREVIEW_PIXELS = 900


@public(commands.Plot)
def plot(run: Run, options: commands.Plot) -> Plot:
    """Draw a map with its legend, scale bar, north arrow and coordinates, or a report's matrix.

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
    title, source, ax = options.title, _file_to_draw(options.map), options.ax
    if ax is not None and not isinstance(ax, Axes):
        raise OptionError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    destination = destination_of(options) if ax is None or options.output is not None else None
    file_type = destination.main.suffix.lower()[1:] if destination else ""
    if ax is None:
        require_drawable(options.width, options.dpi)
    elif destination:
        require_drawable(2.54 * max(ax.figure.figure.get_size_inches()), options.dpi)

    subject, inputs = _open(run, options, source)
    borders, zone_files = _borders(run, options, subject)
    inputs += zone_files
    if destination:
        destination.check(options, inputs)

    def new_sheet(texts: Iterable[str]) -> Sheet:
        size = text_size(options.width) if ax is None else text_size(17)
        lettering = Lettering.of([*texts, title or ""], size, file_type == "svg", run.remarks)
        if ax is None:
            return Sheet.page(options.width, options.dpi, lettering)
        return Sheet(ax, lettering, options.dpi, None)

    preview = BytesIO()
    with drawing(is_own_page=ax is None):
        if isinstance(subject, Matrix):
            kind, sheet = subject.kind, new_sheet(subject.names)
            draw_matrix(sheet, subject, title, run.remarks)
        elif isinstance(subject, Scatter):
            kind, sheet = "scatter", new_sheet([subject.name])
            draw_scatter(sheet, subject, title)
        else:
            kind, sheet = "map", draw_map(run, subject, new_sheet, title)
        if borders:
            draw_borders(sheet, borders)
        if destination:
            run.tell(0.7, "Drawing")
            with destination.writing(options, inputs, run.remarks) as stage:
                sheet.save(stage(destination.main), file_type)
                if file_type == "pdf" and ax is None:  # A notebook cannot show a PDF.
                    sheet.save(preview, "png", round(PREVIEW_PIXELS * 2.54 / options.width))
    outputs = destination.listed if destination else {}
    result = Plot(kind, outputs, run.remarks.notes, run.remarks.warnings)
    return result.with_preview(preview.getvalue())


def destination_of(options: commands.Plot) -> Destination:
    stem = scene_stem(_file_to_draw(options.map))
    name = stem.removesuffix(".report") + ("_chart" if stem.endswith(".report") else "_figure")
    main = resolve_output(options.output, f"{name}.png", (".png", ".svg", ".pdf"))
    return for_files(main, {"figure": main})


def _file_to_draw(given: Any) -> Any:
    """The map, or else the JSON report. The figure is named after it."""
    if isinstance(given, Result) and "map" not in given.outputs:
        return file_of(given, "report_json") if "report_json" in given.outputs else "rselm.report"
    return file_of(given, "map")


def _open(
    run: Run, options: commands.Plot, source: Any
) -> tuple[Raster | Matrix | Scatter, list[str]]:
    """What is to be drawn, and the files that it comes from."""
    name = shown(source).lower() if isinstance(source, str | os.PathLike) else ""
    given = options.map
    if name.endswith((".html", ".csv", ".rselm")) or (name.endswith(".json") and is_url(source)):
        raise InputError(f"Cannot draw {shown(source)}. Give a map, or a local .report.json.")
    report: Result | Change | Regression
    if isinstance(given, Result) and "map" not in given.outputs:
        report = given
    elif name.endswith(".json"):
        report = read_report(local_path(source, "report"))
    else:
        raster = open_classes_or_values(run, options, source)
        if isinstance(raster, ValueRaster) and len(raster.bands) > 1 and not raster.band.is_float:
            raise InputError(
                f"{raster.name} has {len(raster.bands)} bands, as a scene does. Make a map of it "
                "with rselm classify, or choose a band to draw with --field."
            )
        return raster, list(raster.files)
    if options.legend or options.nodata is not None:
        figure = "scatter" if isinstance(report, Regression) else "matrix"
        run.remarks.note(f"--legend and --nodata apply to a map, so the {figure} ignores them.")
    files = [str(Path(source).expanduser())]
    if isinstance(report, Regression):
        field = _chosen_field(
            run, options.field, [item.name for item in report.fields], shown(source)
        )
        return Scatter.of(report, field), files
    if options.field is not None:
        run.remarks.warn(f"{shown(source)} holds classes and not values, so --field is ignored.")
    return matrix_of(report), files


def _borders(
    run: Run, options: commands.Plot, subject: Raster | Matrix | Scatter
) -> tuple[list[np.ndarray], list[str]]:
    if options.zones is None:
        return [], []
    if isinstance(subject, Matrix | Scatter):
        raise OptionError("--zones draws borders on a map, but this figure is of a report.")
    from rselm.labels.zones import zone_borders  # It imports geopandas, which is slow.

    return zone_borders(options.zones, options.zone_layer, subject.grid, run.remarks)


def _chosen_field(run: Run, wanted: str | None, names: list[str], source: str) -> str:
    if wanted is None:
        return first_field(run, names)
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if not alike:
        raise OptionError(f"{source} has no field {wanted}. Give --field one of {listing(names)}.")
    return wanted if wanted in alike else alike[0]
