"""The command that writes the pixels that the classifier would see."""

from functools import partial

from rselm.commands.public import public
from rselm.map_files.styles import write_colour_style
from rselm.map_files.writer import SceneWriter, scene_type
from rselm.mapping.output_rasters import OutputRasters
from rselm.mapping.scene_checks import SceneChecks, require_valid_pixels
from rselm.mapping.sinks.pictures import ColourStretch
from rselm.mapping.sinks.rasters import scene_bands
from rselm.mapping.sources import SceneWindows
from rselm.options import commands
from rselm.outputs.destinations import MAP_SUFFIXES, Destination, for_rasters, main_output
from rselm.report.colours import ColourBands
from rselm.results import Composite
from rselm.running.run import Run
from rselm.scenes.open_scene import open_scene


@public(commands.Composite)
def composite(run: Run, options: commands.Composite) -> Composite:
    """Write a scene as `classify` would see it, with its band names, scale and a QGIS style.

    Returns
    -------
    Composite
        Its grid and bands, and the scenes that it is made of. `classify` takes it as its scene.

    Examples
    --------
    >>> import rselm
    >>> coarse = rselm.composite("sample_data/scene.tif", bands="2-4", resolution=90)
    >>> coarse.outputs["composite"], coarse.scene.pixel_size
    ('scene_composite.tif', (90.0, 90.0))
    """
    scene = open_scene(options.scene, options, run.remarks)
    stretch = ColourStretch(scene.extent, ColourBands.of(scene, options.rgb))
    destination = destination_of(options)
    path, style = destination.outputs.files
    with (
        destination.writing(options, scene.files, run.remarks) as stage,
        OutputRasters.of(run, scene, destination, stage, options.overwrite) as rasters,
    ):
        writer = partial(SceneWriter, bands=scene.bands, dtype=scene.dtype, date=scene.date)
        rasters.add(path, writer, partial(scene_bands, *scene_type(scene.dtype)))
        checks = SceneChecks(scene)
        sinks = [*checks.sinks, stretch]
        rasters.fill(run.part(0, 0.9), SceneWindows(scene), sinks, "Writing", options.scheduler)
        require_valid_pixels(scene, summary := checks.summary(run.remarks))
        run.tell(0.9, "Building overviews")
        with rasters.finishing():
            write_colour_style(stage(style), stretch.ranges())
    return Composite(summary, destination.listed, run.remarks.notes, run.remarks.warnings)


def destination_of(options: commands.Composite) -> Destination:
    main = main_output(options.output, options.scene, "composite", MAP_SUFFIXES)
    return for_rasters(main, ["composite"], {}, has_classes=False)
