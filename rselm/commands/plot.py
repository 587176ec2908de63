"""The command that draws a map, a scene, or the figures of a report, for print."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from rselm.analysis.drawing import Raster, draw_map, draw_scene, first_field, with_unit
from rselm.analysis.open_map import open_classes_or_values, open_zones
from rselm.base.messages import Remarks, listing
from rselm.commands.public import public
from rselm.errors import InputError, OptionError
from rselm.gis.locations import is_url, local_path, shown
from rselm.gis.raster_file import describe_file, is_own_output
from rselm.gis.rasters import is_raster
from rselm.map_files.class_raster import ClassRaster
from rselm.map_files.value_raster import ValueRaster
from rselm.options import commands
from rselm.options.scenes import SceneOptions
from rselm.outputs.destinations import Destination, for_files
from rselm.outputs.files import resolve_output
from rselm.report.colours import ColourBands
from rselm.report.figures.estimates_figure import Estimates, draw_estimates, read_estimates
from rselm.report.figures.lettering import Lettering
from rselm.report.figures.map_figure import draw_borders, draw_names
from rselm.report.figures.matrices import Matrix, matrix_of, read_report
from rselm.report.figures.matrix_figure import draw_matrix
from rselm.report.figures.scatter_figure import Scatter, draw_scatter
from rselm.report.figures.sheet import Sheet, drawing, require_drawable, text_size
from rselm.results import Change, Composite, Plot, Regression, Result, Series
from rselm.results.record import file_of
from rselm.running.run import Run
from rselm.scenes.finding.patterns import is_pattern
from rselm.scenes.finding.scenes import scene_stem
from rselm.scenes.open_scene import open_scene
from rselm.scenes.scene import Scene

if TYPE_CHECKING:
    from rselm.labels.zones import Zones

Subject = Raster | Scene | Matrix | Scatter | Estimates
PREVIEW_PIXELS = 900
_FIGURE_OF = {"report": "chart", "estimates": "estimates"}  # How the figures of tables are named.
_PRODUCT_FILES = (".tar", ".tar.gz", ".tgz", ".safe.zip", "_mtl.txt", "_mtl.xml")


@public(commands.Plot)
def plot(run: Run, options: commands.Plot) -> Plot:
    """Draw a map with its legend, scale bar, north arrow and coordinates, or a report's matrix.

    A scene is drawn in colour, with the same frame as its map. The CSV of `assess` gives a bar for
    each estimated area.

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
    if zones := _zones(run, options, subject):
        inputs += zones.files
    if options.unit and not isinstance(subject, ValueRaster | Scatter):
        run.remarks.warn("This figure shows no measured values, so --unit is ignored.")
    words = [
        title or "",
        options.credits or "",
        *(zones.names if zones and options.zone_field else ()),
    ]
    if destination:
        destination.check(options, inputs)

    def new_sheet(texts: Iterable[str]) -> Sheet:
        size = text_size(options.width) if ax is None else text_size(17)
        lettering = Lettering.of([*texts, *words], size, file_type == "svg", run.remarks)
        if ax is None:
            return Sheet.page(options.width, options.dpi, lettering)
        return Sheet(ax, lettering, options.dpi, None)

    preview = BytesIO()
    with drawing(is_own_page=ax is None):
        if isinstance(subject, Matrix):
            kind, sheet = subject.kind, new_sheet(subject.names)
            draw_matrix(sheet, subject, title, run.remarks)
        elif isinstance(subject, Scatter):
            subject = replace(subject, name=with_unit(subject.name, options.unit))
            kind, sheet = "scatter", new_sheet([subject.name])
            draw_scatter(sheet, subject, title)
        elif isinstance(subject, Estimates):
            kind, sheet = "estimates", new_sheet(subject.names)
            draw_estimates(sheet, subject, title)
        elif isinstance(subject, Scene):
            colours = ColourBands.of(subject, options.rgb)
            kind, sheet = "scene", draw_scene(run, subject, colours, new_sheet, title)
        else:
            kind, sheet = "map", draw_map(run, subject, new_sheet, title, options.unit)
        if zones:
            _draw_zones(run, sheet, zones, options.zone_field is not None)
        if options.credits:
            sheet.add_credits(options.credits)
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
    base, dot, kind = stem.rpartition(".")
    name = f"{base}_{_FIGURE_OF[kind]}" if dot and kind in _FIGURE_OF else f"{stem}_figure"
    main = resolve_output(options.output, f"{name}.png", (".png", ".svg", ".pdf"))
    return for_files(main, {"figure": main})


def _file_to_draw(given: Any) -> Any:
    """The map, or else the JSON report. The figure is named after it."""
    if isinstance(given, Result) and "map" not in given.outputs:
        return file_of(given, "report_json") if "report_json" in given.outputs else "rselm.report"
    key = {Composite: "composite", Series: "last_change"}.get(type(given), "map")
    return file_of(given, key)


def _open(run: Run, options: commands.Plot, source: Any) -> tuple[Subject, list[str]]:
    """What is to be drawn, and the files that it comes from."""
    name = shown(source).lower() if isinstance(source, str | os.PathLike) else ""
    given = options.map
    if name.endswith((".html", ".rselm")) or (name.endswith((".json", ".csv")) and is_url(source)):
        raise InputError(f"Cannot draw {shown(source)}. Give a map, or a local .report.json.")
    if name.endswith(".csv"):
        options.refuse(
            ["rgb", *commands.FOR_MAPS], "is for a raster, but this figure is of a table"
        )
        return read_estimates(path := local_path(source, "table"), options.encoding), [str(path)]
    report: Result | Change | Regression
    if isinstance(given, Result) and "map" not in given.outputs:
        report = given
    elif name.endswith(".json"):
        report = read_report(local_path(source, "report"))
    else:
        raster = _open_raster(run, options, source)
        return raster, list(raster.files)
    options.refuse(["rgb"], "chooses the bands of a scene, but this figure is of a report")
    if options.legend or options.nodata is not None:
        figure = "scatter" if isinstance(report, Regression) else "matrix"
        run.remarks.note(f"--legend and --nodata apply to a map, so the {figure} ignores them.")
    files = [str(Path(source).expanduser())]
    if isinstance(report, Regression):
        field = _chosen_field(
            run, options.field, [item.name for item in report.fields], shown(source)
        )
        return Scatter.of(report, field), files
    if isinstance(report, Result) and report.lacks_negatives:
        raise InputError("Labels of one class give no confusion matrix. Draw the map instead.")
    if options.field is not None:
        run.remarks.warn(f"{shown(source)} holds classes and not values, so --field is ignored.")
    return matrix_of(report), files


def _open_raster(run: Run, options: commands.Plot, source: Any) -> Raster | Scene:
    """Open a scene if --rgb asks for one or the input looks like one, and otherwise a map."""
    is_map_asked = any(map(options.is_changed, commands.FOR_MAPS))
    if not options.rgb and (is_map_asked or not _is_clearly_scene(source)):
        said = Remarks()
        raster = open_classes_or_values(replace(run, remarks=said), options, source)
        if isinstance(raster, ClassRaster) or is_map_asked or not _may_be_scene(raster):
            run.remarks.fold([said])
            return raster
    return open_scene(source, SceneOptions(nodata=options.nodata), run.remarks)


def _is_clearly_scene(source: Any) -> bool:
    """Whether it is a product or band files, a composite, or a raster with a photo's bands."""
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, list | tuple)
    if is_pattern(source) or shown(source).lower().endswith(_PRODUCT_FILES):
        return True
    if not (path := is_raster(source, "map")):
        return os.path.isdir(source) and not os.path.exists(Path(source, "hdr.adf"))  # noqa: PTH110, PTH112 (never raise)
    file = describe_file(path)
    roles = {band.band.role for band in file.bands} - {None}
    return not file.is_own_output and len(file.bands) > 1 and (file.is_composite or len(roles) > 2)


def _may_be_scene(raster: ValueRaster) -> bool:
    """Several bands make a scene, unless they are rselm's own fields or a quantity's years."""
    if len(raster.bands) < 3 and raster.band.is_float:
        return False
    has_years = all(re.search(r"(?<!\d)(19|20)\d\d(?!\d)", name) for name in raster.bands)
    return len(raster.bands) > 1 and not has_years and not is_own_output(raster.band.path)


def _zones(run: Run, options: commands.Plot, subject: Subject) -> "Zones | None":
    if options.zones is None:
        return None
    if isinstance(subject, Matrix | Scatter | Estimates):
        raise OptionError("--zones draws borders on a map, but this figure is of a report.")
    # Without --zone-field no name is drawn, so nothing need be said of the names.
    return open_zones(run, options, subject.grid, has_names=options.zone_field is not None)


def _draw_zones(run: Run, sheet: Sheet, zones: "Zones", has_names: bool) -> None:
    draw_borders(sheet, zones.borders())
    corners = np.array([*product(sheet.ax.get_xlim(), sheet.ax.get_ylim())])
    if has_names and (crowded := draw_names(sheet, zones.named_places(corners))):
        run.remarks.warn(
            f"There is no room for the names of these zones: {listing(crowded)}. Add to --width."
        )


def _chosen_field(run: Run, wanted: str | None, names: list[str], source: str) -> str:
    if wanted is None:
        return first_field(run, names)
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if not alike:
        raise OptionError(f"{source} has no field {wanted}. Give --field one of {listing(names)}.")
    return wanted if wanted in alike else alike[0]
