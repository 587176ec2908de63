"""Read the status and the features of single pixels of a scene."""

from collections.abc import Callable

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.labels.labels import Labels
from rselm.labels.patches import PatchFinder
from rselm.model.pipeline import Pipeline
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import VALID, Scene

# Each pixel's status, and a function that gives the features of some, as pixels x features.
Read = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]


class PixelReader:
    def __init__(self, scene: Scene, pipeline: Pipeline) -> None:
        self.scene, self.pipeline = scene, pipeline

    def finder(self, labels: Labels) -> tuple[PatchFinder, list[Window]]:
        """What finds the labelled pixels, and the windows in which it looks for them."""
        # Windows outside an area mask are included, so that the labels there count as dropped.
        windows = self.scene.grid.window.split(self.scene.window_shape)
        return PatchFinder(labels, finds_islands=True), windows

    def read(self, window: Window, rows: np.ndarray, columns: np.ndarray, rasters: Rasters) -> Read:
        """``rows`` and ``columns`` count from the corner of the window that holds the pixels."""
        halo = self.pipeline.features.halo
        values, status, _ = SceneReader(self.scene, rasters).read(window.grown(halo))

        def features_at(kept: np.ndarray) -> np.ndarray:
            layers, _ = self.pipeline.features.compute(values, status == VALID)
            return np.moveaxis(layers, 0, -1)[rows[kept], columns[kept]].astype("float32")

        return status[rows + halo, columns + halo], features_at
