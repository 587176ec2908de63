"""Map a whole scene: write its rasters, and collect what the report needs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rselm.core.legend import Legend
from rselm.core.options.mapping import ColourOptions
from rselm.core.results import MappedArea, MethodResult, SceneSummary
from rselm.gis.ground_area import GroundArea
from rselm.mapping.output_rasters import OutputRasters
from rselm.mapping.sinks.areas import ClassAreas
from rselm.mapping.sinks.familiarity import FamiliarityCheck
from rselm.mapping.sinks.mask_summary import FillCheck, StatusCounts, require_valid_pixels
from rselm.mapping.sinks.observations import Observations
from rselm.mapping.sinks.pictures import ConfidencePicture, MapPicture, ScenePicture
from rselm.mapping.sinks.rasters import MapFile, ProbabilityFiles
from rselm.mapping.sinks.subgrid import PICTURE_SIDE, SMALL_SIDE
from rselm.mapping.sources import ClassifiedWindows
from rselm.mapping.streaming import Sink
from rselm.maps.styles import write_styles
from rselm.maps.writer import MapWriter, RasterWriter
from rselm.model.model import Model
from rselm.report.colours import ColourBands
from rselm.report.pictures import Pictures
from rselm.running.destinations import Destination, map_key
from rselm.running.outputs import Stage
from rselm.running.run import Run
from rselm.scenes.scene import Scene


@dataclass(frozen=True)
class Mapped:
    """What the reports need to know about the new maps."""

    scene: SceneSummary
    areas: dict[str, list[MappedArea]]  # By method.
    pictures: Pictures

    def with_areas(self, methods: list[MethodResult]) -> list[MethodResult]:
        return [replace(method, areas=self.areas.get(method.name)) for method in methods]


class SceneSinks:
    """The sinks that picture and check the scene, whatever is mapped from it."""

    def __init__(self, scene: Scene, model: Model[Any], colours: ColourBands) -> None:
        self._scene, self._colour_bands = scene, colours
        self._colours = ScenePicture(scene, colours)
        self._statuses, self._fill = StatusCounts(scene), FillCheck(scene)
        self._familiarity, self._observations = FamiliarityCheck(scene, model), Observations(scene)

    def __iter__(self) -> Iterator[Sink]:
        yield from (self._colours, self._statuses, self._fill)
        yield from (self._familiarity, self._observations)

    def summarise(
        self, run: Run, legend: Legend, maps: dict[str, np.ndarray]
    ) -> tuple[SceneSummary, Pictures]:
        scene = self._scene
        summary = scene.summary(self._statuses.report(run.remarks))
        require_valid_pixels(summary)
        summary = replace(summary, sources=self._observations.report(run.remarks))
        fill = self._fill.report(run.remarks)
        unfamiliar = self._familiarity.report(fill, run.remarks, run.options.command.name)
        pictures = Pictures(
            legend=legend,
            grid=scene.grid.part(scene.extent),
            maps=maps,
            colours=self._colours.image,
            colour_bands=self._colour_bands,
            unfamiliar=self._familiarity.image,
            observations=self._observations.image if scene.sources else None,
        )
        return replace(summary, unfamiliar_share=unfamiliar), pictures


class _ReportSinks:
    """The sinks that collect areas, pictures and checks while the maps are written."""

    def __init__(self, scene: Scene, model: Model, colours: ColourBands) -> None:
        self._legend, ground = model.target.legend, GroundArea(scene.grid)
        self.areas = {name: ClassAreas(ground, self._legend, name) for name in model.predictors}
        self._maps = {
            name: MapPicture(scene.extent, name, side=SMALL_SIDE if at else PICTURE_SIDE)
            for at, name in enumerate(model.predictors)
        }
        self._confidence = ConfidencePicture(scene.extent, model.target, next(iter(self._maps)))
        self._shared = SceneSinks(scene, model, colours)

    def __iter__(self) -> Iterator[Sink]:
        yield from (*self.areas.values(), *self._maps.values(), self._confidence, *self._shared)

    def summarise(self, run: Run) -> Mapped:
        images = {name: picture.image for name, picture in self._maps.items()}
        summary, pictures = self._shared.summarise(run, self._legend, images)
        areas = {name: sink.areas() for name, sink in self.areas.items()}
        return Mapped(summary, areas, replace(pictures, confidence=self._confidence.image))


def colour_bands(run: Run, scene: Scene) -> ColourBands:
    """The bands that show the scene. A command calls this early, to refuse a wrong --rgb."""
    return ColourBands.of(scene, run.options[ColourOptions].rgb)


@contextmanager
def mapped_scene(
    run: Run,
    scene: Scene,
    model: Model,
    destination: Destination,
    stage: Stage,
    scheduler: str | None = None,
    *,
    more_sinks: Sequence[Sink] = (),
) -> Iterator[Mapped]:
    """Write the maps. Their overviews are built while the caller's ``with`` block runs."""
    legend, named = model.target.legend, destination.named
    totals = _ReportSinks(scene, model, colour_bands(run, scene))
    paths = {name: named[map_key(at, name)] for at, name in enumerate(model.predictors)}
    with OutputRasters(run, scene.grid, destination, stage) as rasters:
        maps = {
            name: rasters.add(MapWriter(stage(path), scene.grid, legend, run.threads))
            for name, path in paths.items()
        }
        extras = {
            key: rasters.add(
                RasterWriter(stage(named[key]), scene.grid, bands, "float32", np.nan, run.threads)
            )
            for key, bands in (("confidence", ["confidence"]), ("probabilities", legend.names))
            if key in named
        }
        sinks = [*totals, *more_sinks, *(MapFile(writer, name) for name, writer in maps.items())]
        if extras:
            sinks.append(ProbabilityFiles(extras, model.target, next(iter(maps))))
        rasters.fill(ClassifiedWindows(scene, model, bool(extras)), sinks, model.novelty, scheduler)
        run.rasters.close()  # The overviews and the report can then use the memory of its tiles.
        mapped = totals.summarise(run)
        with rasters.finishing([area.pixels for area in next(iter(mapped.areas.values()))]):
            for name, path in paths.items():
                write_styles(path, stage, legend, totals.areas[name].pixels.tolist())
            yield mapped
