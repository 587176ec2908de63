"""A regular sample of a raster's pixels, for pictures and quick checks."""

from dataclasses import dataclass

import numpy as np

from rselm.gis.grid import Window

PICTURE_SIDE = 2048  # For the main map and the scene.
SMALL_SIDE = 1024  # For the other pictures.
# The confidence needs scores, which the map alone does not, so its pixels cost more.
CONFIDENCE_SIDE = 400
# The checks compare each sampled pixel with a thousand training pixels, so they sample fewer.
CHECK_SIDE = 256


@dataclass(frozen=True)
class Subgrid:
    """Every ``step``-th row and column of an extent."""

    extent: Window
    step: int

    @classmethod
    def over(cls, extent: Window, side: int) -> "Subgrid":
        """The finest subgrid with at most ``side`` pixels on each side."""
        return cls(extent, -(-max(extent.shape) // side))

    @property
    def shape(self) -> tuple[int, int]:
        return self._cells(self.extent).shape

    def pick(self, array: np.ndarray, window: Window) -> np.ndarray:
        """The sampled pixels of an array that covers ``window``."""
        down, across = (
            (self.extent.top - window.top) % self.step,
            (self.extent.left - window.left) % self.step,
        )
        return array[..., down :: self.step, across :: self.step]

    def put(self, picture: np.ndarray, window: Window, picked: np.ndarray) -> None:
        """Put what ``pick`` gave for a window into an array of the subgrid's shape."""
        cells = self._cells(window)
        picture[..., cells.top : cells.bottom, cells.left : cells.right] = picked

    def _cells(self, window: Window) -> Window:
        corner = (self.extent.top, self.extent.left) * 2
        return Window(
            *(-((start - edge) // self.step) for edge, start in zip(window, corner, strict=True))
        )
