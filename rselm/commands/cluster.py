"""The command that maps a scene without labels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rselm.commands.public import public
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.gis.reading import Rasters
from rselm.learners.learner import Predictor
from rselm.map_files.styles import write_styles
from rselm.map_files.writer import MapWriter
from rselm.mapping.scene_checks import SceneChecks
from rselm.mapping.sinks.areas import ClassAreas
from rselm.mapping.sinks.pictures import MapPicture
from rselm.mapping.sinks.rasters import RasterSink, classes_of
from rselm.mapping.sources import SceneWindows
from rselm.mapping.streaming import WindowData, stream
from rselm.options import commands
from rselm.outputs.destinations import Destination, for_rasters, main_output
from rselm.report.notebook import attach_map
from rselm.results import ClassArea, Clustered
from rselm.running.run import Run
from rselm.scenes.open_scene import open_scene
from rselm.training.clusters import fit_clusters

_METHOD = "k-means"


@public(commands.Cluster)
def cluster(run: Run, options: commands.Cluster) -> Clustered:
    """Map a scene without labels, by grouping pixels that look alike.

    The clusters have no meaning until they are named, with `clean` and its ``merge``.

    Returns
    -------
    Clustered
        The area of each cluster, and the path of the map.

    Examples
    --------
    >>> import rselm
    >>> clustered = rselm.cluster("sample_data/scene.tif", classes=5)
    >>> len(clustered.classes), clustered.outputs["map"]
    (5, 'scene_clusters.tif')
    """
    scene, destination = open_scene(options.scene, options, run.remarks), destination_of(options)
    with destination.writing(options, scene.files, run.remarks) as stage:
        legend, predictor = fit_clusters(run.part(0, 0.3), scene, options.classes, options.seed)
        if len(legend) < options.classes:
            run.remarks.note(
                f"The scene has too few different pixels for {options.classes} clusters."
            )
        checks, picture = SceneChecks(scene), MapPicture(scene.extent, _METHOD)
        areas = ClassAreas(GroundArea(scene.grid), legend, _METHOD)
        with MapWriter(stage(destination.main), scene.grid, legend, run.threads) as writer:
            sinks = [
                RasterSink(writer, partial(classes_of, _METHOD)),
                areas,
                picture,
                *checks.sinks,
            ]
            stream(run.part(0.3, 0.95), _ClusterWindows(scene, predictor), sinks, "Mapping")
            writer.finish()
        write_styles(destination.main, stage, legend, areas.pixels.tolist())
        summary = checks.summary(run.remarks)
    run.remarks.note('To name the clusters, use rselm clean --merge, as in "1,4=forest".')
    classes = [
        ClassArea(item.code, item.name, item.colour, area.pixels, area.area_ha)
        for item, area in zip(legend, areas.areas(), strict=True)
    ]
    result = Clustered(
        classes, summary, destination.listed, run.remarks.notes, run.remarks.warnings
    )
    attach_map(result, picture.image, legend, scene.grid.part(scene.extent))
    return result


def destination_of(options: commands.Cluster) -> Destination:
    return for_rasters(main_output(options.output, options.scene, "clusters"), ["map"], {})


@dataclass(frozen=True)
class _ClusterWindows(SceneWindows):
    predictor: Predictor

    def open(self, rasters: Rasters) -> Callable[[Window], WindowData]:
        read_scene = super().open(rasters)

        def read(window: Window) -> WindowData:
            data = read_scene(window)
            data.maps[_METHOD] = self.predictor.winners(data.values, data.valid)
            return data

        return read
