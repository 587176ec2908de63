"""The plots interface: the measured values that belong to the pixels of any window of a grid."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.reading import Rasters


class PlotPixels(NamedTuple):
    """The pixels of one window that lie in plots. A pixel is listed once for each of its plots."""

    rows: np.ndarray  # Rows and columns count from the grid's corner.
    columns: np.ndarray
    plots: np.ndarray  # The number of each pixel's plot, which is one observation.


class Plots(ABC):
    pixel_span = 1.0  # How many pixels wide one measurement is, if a coarse raster gives it.

    def __init__(self, name: str, fields: list[str], files: tuple[str, ...]) -> None:
        self.name, self.fields, self.files = name, fields, files

    @abstractmethod
    def read(self, window: Window, rasters: Rasters) -> tuple[PlotPixels, np.ndarray] | None:
        """Return the window's pixels in plots, and those plots' values in order of their numbers.

        The values have a column for each field, and are NaN where they are missing.
        """

    def feature_ids(self, plots: np.ndarray) -> list[str] | None:
        """The ids by which the user knows these plots. A raster has none."""
        return None


@dataclass(frozen=True)
class PlotRequest:
    location: Any
    fields: tuple[str, ...] | None
    layer: str | None
    encoding: str | None
    crs: str | None = None
    fallback_crs: str | None = None  # Used if they have no CRS, or miss the scene in their own.
    role: str = "plots"  # What messages call them.
    flag: str = "--"  # How the options that messages suggest begin: "--" or "--validation-".
    is_cropped: bool = False  # Whether --crop cut the grid from a larger scene.
