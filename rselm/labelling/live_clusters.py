"""Clusters to name. Naming one labels a few small places inside it, from all over the scene."""

import threading

import numpy as np
from scipy import ndimage

from rselm.accuracy.sampling import random_keys
from rselm.gis.grid import Window
from rselm.gis.vectors.pixel_shapes import ids_of
from rselm.labelling.pyramid import Pyramid, View
from rselm.labelling.strokes import Place
from rselm.mapping.scene_sample import sample_scene
from rselm.running.run import Run
from rselm.scenes.scene import VALID, Scene
from rselm.training.clusters import SAMPLING, Clusters, fit_clusters

PLACES = 8  # Naming a cluster makes this many labels at most.


class LiveClusters:
    def __init__(self, run: Run, pyramid: Pyramid, scene: Scene) -> None:
        self._run, self._pyramid, self._scene = run, pyramid, scene
        self._fitted: dict[int, Clusters] = {}
        self._lock = threading.Lock()

    def fitted(self, count: int) -> Clusters:
        """The same clusters as rselm cluster finds."""
        with self._lock:
            if count not in self._fitted:
                self._fitted[count] = fit_clusters(self._run, self._scene, count, 0)
            return self._fitted[count]

    def draw(self, count: int, view: View, seconds: float) -> tuple[np.ndarray, int]:
        predictor = self.fitted(count).predictor
        (values, status, _), missing = self._pyramid.read(view, seconds)
        return predictor.winners(values, status == VALID), missing

    def places_like(self, count: int, place: Place, labelled: np.ndarray) -> list[np.ndarray]:
        """Groups of pixels in the cluster that lies at a place. None has a label yet."""
        predictor, grid = self.fitted(count).predictor, self._scene.grid
        values, status, _ = self._pyramid.read_here(clicked := Window.around([*place, *place]))
        if status.item() != VALID:
            return []
        wanted = predictor.winners(values, status == VALID).item()

        def best_place(square: Window, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
            """Three by three pixels of the cluster, or else a single pixel."""
            is_free = predictor.winners(values, valid) == wanted
            is_free[is_free] = ~np.isin(ids_of(is_free, square, grid), labelled)
            cores = ids_of(ndimage.binary_erosion(is_free, np.ones((3, 3))), square, grid)
            pixels = cores if len(cores) else ids_of(is_free, square, grid)
            chosen = pixels[np.argsort(random_keys(pixels, 0))[:1]]
            around = np.add.outer(np.arange(-1, 2) * grid.width, np.arange(-1, 2)).ravel()
            return chosen + around if len(cores) else chosen

        found = sample_scene(self._run, self._scene, best_place, *SAMPLING.squares(self._scene))
        found = sorted(filter(len, found), key=len, reverse=True)[:PLACES]
        return found or [ids_of(np.ones((1, 1), bool), clicked, grid)]
