"""Read a finished map or a scene at the size of a figure, and draw it with its key."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rselm.base.legend import Legend
from rselm.base.messages import listing
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.map_files.beside import stored_unfamiliar_share, unfamiliar_places
from rselm.map_files.class_raster import ClassRaster
from rselm.map_files.overview import Blocks, Coverage, coverage_of, thinned, value_coverage
from rselm.map_files.value_raster import ValueRaster
from rselm.report.colours import ColourBands, Stretch
from rselm.report.figures.class_key import ClassKey
from rselm.report.figures.colour_bar import ColourBar
from rselm.report.figures.ground import Ground
from rselm.report.figures.map_figure import draw_frame, draw_pixels, pixels_needed
from rselm.report.figures.sheet import Sheet
from rselm.report.figures.unfamiliar import Unfamiliar, hatched
from rselm.report.pictures import STRETCH_SIDE
from rselm.report.ramp import Ramp
from rselm.running.run import Run
from rselm.scenes.scene import VALID, Scene

Raster = ClassRaster | ValueRaster
Reader = Callable[[Window], np.ndarray]
NewSheet = Callable[[list[str]], Sheet]
_PRIMARIES = ("#e02020", "#20b030", "#2050e0")
_NAN = np.float32("nan")


def with_unit(field: str, unit: str | None) -> str:
    return f"{field} ({unit})" if unit else field


def first_field(run: Run, names: list[str]) -> str:
    if len(names) > 1:
        run.remarks.note(f"The figure shows {names[0]}. --field can choose {listing(names[1:])}.")
    return names[0]


def draw_map(
    run: Run, raster: Raster, new_sheet: NewSheet, title: str | None, unit: str | None
) -> Sheet:
    """Read the map twice: whole for its key and extent, and then thinned to the figure's dots."""
    whole = raster.grid.window
    dtype: np.dtype = np.dtype("float32")
    if isinstance(raster, ValueRaster):
        field = first_field(run, list(raster.bands))
        raster.warn_if_no_skill(run.remarks, field)
        read = partial(raster.read, field, rasters=run.rasters)
        coverage, extremes = value_coverage(whole, _blocks(run.part(0, 0.4), raster, read, whole))
    else:
        read, dtype = partial(raster.read, rasters=run.rasters), raster.legend.no_class.dtype
        coverage = coverage_of(raster, _blocks(run.part(0, 0.4), raster, read, whole))
    grid, ground, has_gaps = _frame_of(run, raster, coverage)
    unfamiliar, extent = _unfamiliar(run, raster, coverage), coverage.extent

    key: ColourBar | ClassKey
    if isinstance(raster, ValueRaster):
        names = [with_unit(field, unit)]
        key = ColourBar(names[0], Ramp(*raster.ramps[field]), extremes, has_gaps, unfamiliar)
    else:
        key = ClassKey(raster.legend, coverage.pixels, has_gaps, unfamiliar)
        names = [item.name for item in key.listed]
        if key.unlisted:
            run.remarks.note(f"The legend lists only the {len(names)} largest classes.")
    sheet = new_sheet([*names, ground.crs_name or ""])
    draw_frame(sheet, grid, ground, key, title)

    blocks, dots = _blocks(run.part(0.4, 0.7), raster, read, extent), pixels_needed(sheet, grid)
    colours = key.coloured(thinned(blocks, extent, dots, dtype))
    if unfamiliar and unfamiliar.places:
        read = partial(unfamiliar.places.read, rasters=run.rasters)
        blocks = _blocks(run.part(0.7, 0.7), raster, read, extent)
        colours = hatched(colours, thinned(blocks, extent, dots, np.dtype(bool)), dots)
    draw_pixels(sheet, grid, colours)
    return sheet


def draw_scene(
    run: Run, scene: Scene, colours: ColourBands, new_sheet: NewSheet, title: str | None
) -> Sheet:
    """Draw a scene in colour. Its key says which bands are shown."""
    grid = scene.grid.part(scene.extent)
    ground = _ground_of(run, grid, scene.name)
    names = [band.label for band in colours.bands]
    names = names if colours.axes is None else [f"Component {number}" for number in (1, 2, 3)]
    legend = Legend.of(dict(enumerate(names)), colours=dict(enumerate(_PRIMARIES)))
    sheet = new_sheet([*names, ground.crs_name or ""])
    draw_frame(sheet, grid, ground, ClassKey(legend, np.ones(3), False), title)

    def read(window: Window) -> tuple[Window, np.ndarray]:
        values, status, _ = scene.read(window, run.rasters)
        return window, np.moveaxis(np.where(status == VALID, colours.shown(values), _NAN), 0, -1)

    blocks = run.map(read, run.part(0, 0.7).track(scene.windows, "Reading the scene"))
    values = thinned(blocks, scene.extent, pixels_needed(sheet, grid), np.dtype(("float32", 3)))
    if not (valid := ~np.isnan(values[..., 0])).any():
        raise InputError(f"{scene.name} has no valid pixel. See what is masked with rselm info.")
    sample = values[valid][:: valid.sum() // STRETCH_SIDE**2 + 1].T
    sample = sample.astype(scene.dtype) if colours.axes is None else sample
    shades = Stretch.fitted(sample, colours.bands).apply(np.moveaxis(values, -1, 0))
    draw_pixels(sheet, grid, np.dstack([shades, valid * np.uint8(255)]))
    run.remarks.note(colours.caption)
    return sheet


def _unfamiliar(run: Run, raster: Raster, coverage: Coverage) -> Unfamiliar | None:
    """The share and places of the map that are unlike the training pixels, if it has any."""
    path = raster.band.path
    share, places = stored_unfamiliar_share(path), unfamiliar_places(path)
    if places and share is None:  # Only a map of values holds its share.
        read = partial(places.read, rasters=run.rasters)
        blocks = _blocks(run.part(0.4, 0.4), raster, read, coverage.extent)
        share = sum(int(is_unfamiliar.sum()) for _, is_unfamiliar in blocks) / int(
            coverage.pixels.sum()
        )
    if not share:
        return None
    run.remarks.note(
        f"{share:.1%} of the map is unlike the training pixels. "
        + ("It is hatched." if places else "To hatch it, make the map with --unfamiliar.")
    )
    return Unfamiliar(share, places)


def _frame_of(run: Run, raster: Raster, coverage: Coverage) -> tuple[Grid, Ground, bool]:
    """The part of the grid that is drawn, where it lies, and whether its frame has gaps."""
    if not coverage.pixels.any():
        raise InputError(f"{raster.name} holds only nodata. Check the file.")
    if coverage.extent != raster.grid.window:
        run.remarks.note(f"Most of {raster.name} is nodata, so only its mapped part is drawn.")
    grid = raster.grid.part(coverage.extent)
    is_rotated = bool(grid.transform.b and grid.transform.a)  # Its frame has empty corners.
    return grid, _ground_of(run, grid, raster.name), coverage.has_nodata or is_rotated


def _ground_of(run: Run, grid: Grid, name: str) -> Ground:
    ground = Ground.of(grid)
    if not ground.metres_per_x:
        cause = "lies outside the area of its CRS" if grid.crs else "has no CRS"
        run.remarks.warn(f"{name} {cause}, so the figure has no scale bar or north arrow.")
    elif ground.north is None:
        run.remarks.note(
            f"There is no arrow, since {name} surrounds a pole or has only a local CRS."
        )
    return ground


def _blocks(run: Run, raster: Raster, read: Reader, extent: Window) -> Blocks:
    windows = [part for window in raster.windows if (part := window.overlap(extent)).size]
    return run.map(lambda window: (window, read(window)), run.track(windows, "Reading the map"))
