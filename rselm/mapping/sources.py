"""The sources of windows: a scene, a scene that a model maps, and an existing map."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from rselm.features.box_filter import trim
from rselm.gis.fingerprint import fingerprint
from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.learners.learner import Predictor
from rselm.map_files.class_raster import ClassRaster
from rselm.mapping.small_windows import part_reader, small_windows
from rselm.mapping.streaming import Pick, WindowData, WindowSource
from rselm.model.model import Model
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import VALID, Scene

# Maps are listed by the method that made them. This name stands in for an existing map's.
EXISTING_MAP = "map"


@dataclass(frozen=True)
class SceneWindows(WindowSource):
    scene: Scene
    tile: Window | None = field(default=None, kw_only=True)  # If given, no window reaches past it.

    @property
    def windows(self) -> list[Window]:
        if self.tile is None:
            return self.scene.windows
        return self.tile.overlap(self.scene.extent).split(self.scene.window_shape)

    @property
    def halo(self) -> int:
        return 0

    def within(self, tile: Window) -> WindowSource:
        # Of the windows around the tile, only the halo is then read.
        extent = tile.grown(self.halo).overlap(self.scene.extent)
        return replace(self, scene=replace(self.scene, extent=extent), tile=tile)

    def sources_hash(self) -> str:
        scenes = self.scene.combined.scenes_in(self.scene.extent) if self.scene.combined else []
        return fingerprint(scenes, (f for group in scenes for scene in group for f in scene.files))

    def open(self, rasters: Rasters) -> Callable[[Window], WindowData]:
        def read(window: Window) -> WindowData:
            values, status, observed = self.scene.read(window, rasters)
            valid = status == VALID
            return WindowData(window, bool(valid.any()), status, values, valid, observed=observed)

        return read


@dataclass(frozen=True)
class ModelWindows(SceneWindows):
    """A scene's windows, with the map that each of a model's methods makes of them."""

    model: Model
    keeps_scores: bool = False  # Whether a sink needs the main method's scores at every pixel.
    finds_unfamiliar: bool = False  # Whether a sink needs every pixel checked.
    keeps_unsmoothed: bool = False

    @property
    def windows(self) -> list[Window]:
        if self.keeps_scores or self.keeps_unsmoothed or self.model.needs_scores:
            return small_windows(super().windows, self.model.target.outputs)
        return super().windows  # Only the winning class of each pixel is stored.

    @property
    def halo(self) -> int:
        return self.model.pipeline.halo

    def open(self, rasters: Rasters) -> Callable[[Window], WindowData]:
        model, pipeline, main = self.model, self.model.pipeline, self.model.main_method
        halo = self.halo
        read_block = part_reader(SceneReader(self.scene, rasters), halo)

        def read(window: Window) -> WindowData:
            block = read_block(window)
            valid = block.status == VALID
            values, status, inner = (trim(array, halo) for array in (*block[:2], valid))
            if not inner.any():
                return WindowData(window, False, status, observed=block.observed)
            data = WindowData(window, True, status, values, inner, observed=block.observed)
            features, valid = pipeline.features.compute(block.values, valid)
            for method, predictor in model.predictors.items():
                if (
                    model.needs_scores
                    or self.keeps_unsmoothed
                    or (self.keeps_scores and method == main)
                ):
                    scores = predictor.scores_inside(
                        features, valid, pipeline.features.predictor_halo
                    )
                    if self.keeps_unsmoothed:
                        data.unsmoothed[method] = trim(
                            scores, sum(step.halo for step in pipeline.steps)
                        ).copy()
                    scores = model.target.adjusted(
                        method, pipeline.after_steps(scores, features, valid)
                    )
                    data.maps[method] = model.target.decode(scores, inner)
                    data.scores = scores if method == main else data.scores
                else:
                    data.maps[method] = predictor.winners(features, valid)
            if not data.scores.size:
                data.score_pixels = partial(_score_pixels, model.predictors[main], features, valid)
            if self.finds_unfamiliar:
                data.unfamiliar = model.novelty.unfamiliar_pixels(values, inner)
            return data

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
class MapWindows(WindowSource):
    raster: ClassRaster

    @property
    def windows(self) -> list[Window]:
        return self.raster.windows

    def open(self, rasters: Rasters) -> Callable[[Window], WindowData]:
        return lambda window: WindowData(
            window, maps={EXISTING_MAP: self.raster.read(window, rasters)}
        )
