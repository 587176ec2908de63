"""The command that writes the pixels that the classifier would see."""

from rselm.commands.public import public
from rselm.map_files.styles import write_colour_style
from rselm.map_files.writer import SceneWriter
from rselm.mapping.scene_checks import read_scene, require_valid_pixels
from rselm.mapping.sinks.pictures import ColourStretch
from rselm.mapping.sinks.rasters import SceneFile
from rselm.options import commands
from rselm.outputs.destinations import Destination, for_rasters, main_output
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
        SceneWriter(
            stage(path), scene.grid, scene.bands, scene.dtype, scene.date, run.threads
        ) as writer,
    ):
        summary = read_scene(run.part(0, 0.9), scene, "Writing", [SceneFile(writer), stretch])
        require_valid_pixels(scene, summary)
        run.tell(0.9, "Building overviews")
        writer.finish()
        write_colour_style(stage(style), stretch.ranges())
    return Composite(summary, destination.listed, run.remarks.notes, run.remarks.warnings)


def destination_of(options: commands.Composite) -> Destination:
    main = main_output(options.output, options.scene, "composite")
    return for_rasters(main, ["composite"], {}, has_classes=False)
