"""The maps of classes: one for each method, and the main method's probabilities."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rselm.gis.ground_area import GroundArea
from rselm.map_files.styles import write_styles
from rselm.map_files.writer import MapWriter, RasterWriter
from rselm.mapping.output_rasters import OutputRasters, TargetMaps
from rselm.mapping.sinks.areas import ClassAreas
from rselm.mapping.sinks.pictures import ConfidencePicture, MapPicture
from rselm.mapping.sinks.rasters import classes_of, confidence_of, probabilities_of
from rselm.mapping.sinks.subgrid import PICTURE_SIDE, SMALL_SIDE
from rselm.model.classes import Classes
from rselm.outputs.destinations import map_key
from rselm.report.pictures import Pictures
from rselm.results import SceneSummary
from rselm.scenes.scene import Scene


class ClassMaps(TargetMaps):
    target: Classes

    def __init__(
        self, scene: Scene, target: Classes, methods: list[str], rasters: OutputRasters
    ) -> None:
        self.target, self._stage = target, rasters.stage
        legend, named, ground = target.legend, rasters.named, GroundArea(scene.grid)
        self._paths = {name: named[map_key(at, name)] for at, name in enumerate(methods)}
        self._areas = {name: ClassAreas(ground, legend, name) for name in methods}
        self._pictures = {
            name: MapPicture(scene.extent, name, side=SMALL_SIDE if at else PICTURE_SIDE)
            for at, name in enumerate(methods)
        }
        self._confidence = ConfidencePicture(scene.extent, target, methods[0])
        self.sinks = [*self._areas.values(), *self._pictures.values(), self._confidence]
        for name, path in self._paths.items():
            rasters.add(path, partial(MapWriter, legend=legend), partial(classes_of, name))
        for key, bands, extract in (
            ("confidence", ["confidence"], confidence_of),
            ("probabilities", legend.names, probabilities_of),
        ):
            if key in named:
                writer = partial(RasterWriter, bands=bands, dtype="float32", nodata=np.nan)
                rasters.add(named[key], writer, partial(extract, target, methods[0]))
                self.keeps_scores = True

    def finish(self, scene: SceneSummary) -> object:
        for name, path in self._paths.items():
            write_styles(path, self._stage, self.target.legend, self._areas[name].pixels.tolist())
        pixels = next(iter(self._areas.values())).pixels
        self.target = replace(self.target, shares=(pixels / pixels.sum()).tolist())
        return pixels.tolist()

    def pictured(self, pictures: Pictures) -> Pictures:
        maps = {name: picture.image for name, picture in self._pictures.items()}
        legend, confidence = self.target.legend, self._confidence.image
        return replace(pictures, legend=legend, maps=maps, confidence=confidence)

    def added_to(self, findings: dict[str, Any]) -> dict[str, Any]:
        areas = {name: sink.areas() for name, sink in self._areas.items()}
        methods = [replace(method, areas=areas.get(method.name)) for method in findings["methods"]]
        return findings | {"methods": methods}
