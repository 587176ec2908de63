"""The sources of windows: a scene, a scene that a model maps, and an existing map."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rselm.features.box_filter import trim
from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.learners.interface import Predictor, highest
from rselm.mapping.pipeline import Pipeline
from rselm.mapping.small_windows import part_reader, small_windows
from rselm.mapping.streaming import Pick, WindowData, WindowSource
from rselm.maps.class_raster import ClassRaster
from rselm.model.model import Model
from rselm.model.novelty import Novelty
from rselm.model.values import Values
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import VALID, Scene

# Classes are listed by the method that made them. This name stands in for an existing map's.
EXISTING_MAP = "map"


@dataclass(frozen=True)
class SceneWindows(WindowSource):
    scene: Scene

    @property
    def windows(self) -> list[Window]:
        return self.scene.windows

    def open(self, rasters: Rasters) -> Callable[[Window], WindowData]:
        def read(window: Window) -> WindowData:
            values, status, observed = self.scene.read(window, rasters)
            valid = status == VALID
            return WindowData(window, bool(valid.any()), status, values, valid, observed=observed)

        return read


@dataclass(frozen=True)
class ClassifiedWindows(SceneWindows):
    model: Model
    keeps_scores: bool

    @property
    def windows(self) -> list[Window]:
        if self.keeps_scores or self._pipeline.needs_scores or self.model.offsets:
            return small_windows(self.scene, len(self.model.target.legend))
        return self.scene.windows  # Only the winning class of each pixel is stored.

    @property
    def _pipeline(self) -> Pipeline:
        return Pipeline.of(self.model.features, self.model.steps)

    def open(self, rasters: Rasters) -> Callable[[Window], WindowData]:
        pipeline, predictors = self._pipeline, self.model.predictors
        halo = pipeline.halo
        read_block = part_reader(SceneReader(self.scene, rasters), halo)

        def read(window: Window) -> WindowData:
            block = read_block(window)
            valid = block.status == VALID
            values, status, inner = (trim(array, halo) for array in (*block[:2], valid))
            if not inner.any():
                return WindowData(window, False, status, observed=block.observed)
            features, valid = pipeline.features.compute(block.values, valid)
            classes: dict[str, np.ndarray] = {}
            scores, score_pixels = np.empty(0), None
            for name, predictor in predictors.items():
                own = pipeline.with_offsets(self.model.offsets.get(name))
                if not classes and (self.keeps_scores or own.needs_scores):
                    scores = own.scores(predictor, features, valid)
                    classes[name] = highest(scores, inner)
                    continue
                if not classes:
                    score_pixels = partial(_score_pixels, predictor, features, valid)
                classes[name] = own.classes(predictor, features, valid)
            return WindowData(
                window, True, status, values, inner, classes, scores, block.observed, score_pixels
            )

        return read


def _score_pixels(
    predictor: Predictor, features: np.ndarray, valid: np.ndarray, pick: Pick
) -> np.ndarray:
    """Score only the picked pixels. Without steps, no score depends on a pixel's neighbours."""
    picked = pick(valid)
    row = np.ascontiguousarray(pick(features)).reshape(len(features), 1, picked.size)
    scores = predictor.scores(row, np.ascontiguousarray(picked).reshape(1, picked.size))
    return scores.reshape(len(scores), *picked.shape)


@dataclass(frozen=True)
class PredictedWindows(SceneWindows):
    """Its scores are the values of the map, with NaN at invalid pixels."""

    model: Model[Values]

    def open(self, rasters: Rasters) -> Callable[[Window], WindowData]:
        pipeline, reader = Pipeline.of(self.model.features, {}), SceneReader(self.scene, rasters)
        [predictor], halo = self.model.predictors.values(), pipeline.halo

        def read(window: Window) -> WindowData:
            block = reader.stream(window, halo)
            valid = block.status == VALID
            values, status, inner = (trim(array, halo) for array in (*block[:2], valid))
            if not inner.any():
                return WindowData(window, False, status, observed=block.observed)
            scores = pipeline.scores(predictor, *pipeline.features.compute(block.values, valid))
            for quantity, own in zip(self.model.target.quantities, scores, strict=True):
                own[:] = quantity.values(own)
                own[~inner] = np.nan
            return WindowData(window, True, status, values, inner, {}, scores, block.observed)

        return read


@dataclass(frozen=True)
class WithUnfamiliar(WindowSource):
    """Another source's windows, with the pixels that are unlike any training pixel."""

    source: WindowSource
    novelty: Novelty

    @property
    def windows(self) -> list[Window]:
        return self.source.windows

    def open(self, rasters: Rasters) -> Callable[[Window], WindowData]:
        read_source = self.source.open(rasters)

        def read(window: Window) -> WindowData:
            if not (data := read_source(window)).has_valid_pixels:
                return data
            return replace(data, unfamiliar=self.novelty.unfamiliar_pixels(data.values, data.valid))

        return read


@dataclass(frozen=True)
class MapWindows(WindowSource):
    raster: ClassRaster

    @property
    def windows(self) -> list[Window]:
        return self.raster.windows

    def open(self, rasters: Rasters) -> Callable[[Window], WindowData]:
        return lambda window: WindowData(
            window, classes={EXISTING_MAP: self.raster.read(window, rasters)}
        )
