"""Read the status and the features of single pixels of a scene."""

from collections.abc import Callable

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.model.pipeline import Pipeline
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import VALID, Scene

# Each pixel's status, and a function that gives the features of some, as pixels x features.
Read = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]


class PixelReader:
    def __init__(self, scene: Scene, pipeline: Pipeline) -> None:
        self.scene, self.pipeline = scene, pipeline

    def read(self, window: Window, rows: np.ndarray, columns: np.ndarray, rasters: Rasters) -> Read:
        """``rows`` and ``columns`` count from the corner of the window that holds the pixels."""
        halo = self.pipeline.features.halo
        values, status, _ = SceneReader(self.scene, rasters).read(window.grown(halo))

        def features_at(kept: np.ndarray) -> np.ndarray:
            layers, _ = self.pipeline.features.compute(values, status == VALID)
            return np.moveaxis(layers, 0, -1)[rows[kept], columns[kept]].astype("float32")

        return status[rows + halo, columns + halo], features_at


class RememberingReader(PixelReader):
    """Reads each pixel only once, so that labels can be sampled again quickly after every edit.

    Its memory grows with the labelled pixels, so it suits drawn labels and not whole maps.
    """

    def __init__(self, scene: Scene, pipeline: Pipeline) -> None:
        super().__init__(scene, pipeline)
        self._known: dict[tuple[int, int], tuple[int, np.ndarray]] = {}

    def read(self, window: Window, rows: np.ndarray, columns: np.ndarray, rasters: Rasters) -> Read:
        cells = list(
            zip((rows + window.top).tolist(), (columns + window.left).tolist(), strict=True)
        )
        if new := [cell for cell in cells if cell not in self._known]:
            down, across = np.array(new).T
            box = Window.around_pixels(down, across)
            statuses, features_at = super().read(box, down - box.top, across - box.left, rasters)
            with np.errstate(over="ignore"):  # Only invalid pixels can overflow.
                features = features_at(np.arange(len(new)))
            self._known.update(zip(new, zip(statuses, features, strict=True), strict=True))
        statuses, features = map(np.array, zip(*map(self._known.__getitem__, cells), strict=True))
        return statuses, features.__getitem__
