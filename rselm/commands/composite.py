"""The command that writes the pixels that the classifier would see."""

from collections.abc import Mapping
from typing import Any

from rselm.commands import COMMANDS
from rselm.core.arguments import (
    Bands,
    FeaturesLike,
    Names,
    Nodata,
    PathLike,
    Paths,
    Progress,
    SceneLike,
)
from rselm.core.command import Options
from rselm.core.options.scenes import AreaOptions, SceneOptions
from rselm.core.results import Composite
from rselm.mapping.map_scene import colour_bands
from rselm.mapping.sinks.mask_summary import require_valid_pixels
from rselm.mapping.sinks.pictures import ColourStretch
from rselm.mapping.sinks.rasters import SceneFile
from rselm.mapping.survey import survey_scene
from rselm.maps.styles import write_colour_style
from rselm.maps.writer import SceneWriter
from rselm.running.destinations import Destination, for_composite
from rselm.running.run import Run, running
from rselm.scenes.opening import open_scene


@COMMANDS["composite"].public
def composite(
    scene: SceneLike,
    output: PathLike | None = None,
    *,
    bands: Bands | None = None,
    nodata: Nodata | None = None,
    mask: FeaturesLike | None = None,
    keep_clouds: bool = False,
    combine: str | None = None,
    clouds: Paths | None = None,
    extra: Paths | None = None,
    index: Names | None = None,
    exclude: FeaturesLike | None = None,
    crop: bool = False,
    crs: object = None,
    resolution: float | None = None,
    rgb: Bands | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Composite:
    """Write a scene as `classify` would see it, with its band names, scale and a QGIS style.

    Parameters
    ----------
    scene
        One scene or several, as in `classify`.
    output : path, optional
        The GeoTIFF, or a folder for it. By default it is ``<scene>_composite.tif``.
    bands, nodata, mask, keep_clouds
        Which bands and pixels count, as in `classify`.
    combine, clouds, extra, index, exclude, crop, crs, resolution
        How scenes and further layers make the study area, as in `classify`.
    rgb : str or list, optional
        The three bands that QGIS shows as red, green and blue.
    jobs, overwrite, progress
        As in `classify`.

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
    with running(COMMANDS["composite"], locals()) as run:
        return _composite(run, scene, output)


def destination_of(output: Any, arguments: Mapping[str, Any], options: Options) -> Destination:
    return for_composite(output, arguments["scene"])


def _composite(run: Run, location: SceneLike, output: PathLike | None) -> Composite:
    scene = open_scene(location, run.options[SceneOptions], run.options[AreaOptions], run.remarks)
    stretch = ColourStretch(scene.extent, colour_bands(run, scene))
    destination = for_composite(output, location)
    path, style = destination.outputs.files
    with (
        run.writing(destination.outputs, scene.files) as stage,
        SceneWriter(
            stage(path), scene.grid, scene.bands, scene.dtype, scene.date, run.threads
        ) as writer,
    ):
        summary = survey_scene(run.part(0, 0.9), scene, "Writing", [SceneFile(writer), stretch])
        require_valid_pixels(summary)
        run.tell(0.9, "Building overviews")
        writer.finish()
        write_colour_style(stage(style), stretch.ranges())
    return Composite(summary, destination.listed, run.remarks.notes, run.remarks.warnings)
