"""The one label abstraction: a legend, and the class of each pixel in a window of a grid."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rselm.errors import Remarks, listing
from rselm.geo.class_raster import ClassRaster, footprint, is_raster, open_class_raster
from rselm.geo.grid import Grid, Window
from rselm.geo.rasters import Rasters
from rselm.legend import NO_CLASS, Legend
from rselm.options import LabelOptions


class Burn(NamedTuple):
    window: Window  # the part of the requested window that can hold labels
    classes: np.ndarray  # positions in the legend, or NO_CLASS
    features: np.ndarray | None  # for ``Labels.feature_id``


class Labels(ABC):
    """Labels on a grid, for one pass. ``dropped`` counts what was lost, by reason and class."""

    are_points = False
    strata: np.ndarray | None = None  # by feature, where a sample records them

    def __init__(self, name: str, grid: Grid, legend: Legend, files: tuple[str, ...]) -> None:
        self.name, self.grid, self.legend, self.files = name, grid, legend, files
        self.dropped: Counter[tuple[str, int]] = Counter()

    @abstractmethod
    def burn(self, window: Window, rasters: Rasters) -> Burn | None:
        """The labels in a window, or None if it has none."""

    def finish(self, remarks: Remarks) -> None:
        """After the last window, say what was dropped."""
        for reason in sorted({reason for reason, _ in self.dropped if reason.startswith("pixels")}):
            remarks.warn(f"Dropped from {self.name}, {reason}: {self.by_class(reason)}.")

    def by_class(self, reason: str) -> str:
        counts = ((name, self.dropped[reason, at]) for at, name in enumerate(self.legend.titles))
        return listing((f"{count:,} of {name}" for name, count in counts if count), 20)

    def feature_id(self, feature: int) -> str | None:
        return None

    def drop(self, reason: str, classes: np.ndarray) -> None:
        counts = np.bincount(classes[classes != NO_CLASS])
        self.dropped.update({(reason, at): int(count) for at, count in enumerate(counts) if count})


class RasterLabels(Labels):
    def __init__(self, raster: ClassRaster, grid: Grid, remarks: Remarks) -> None:
        super().__init__(raster.name, grid, raster.legend, raster.files)
        self._raster = raster
        self._extent = footprint(raster.grid, grid, raster.name, remarks)
        self._other_grid = None if raster.grid.matches(grid) else grid

    def burn(self, window: Window, rasters: Rasters) -> Burn | None:
        window = window.overlap(self._extent)
        return (
            Burn(window, self._raster.read(window, rasters, self._other_grid), None)
            if window.size
            else None
        )

    def finish(self, remarks: Remarks) -> None:
        super().finish(remarks)
        if self._other_grid:
            remarks.warn(
                f"{self.name} is on another grid, so it was read at the centre of each pixel."
            )


@dataclass(frozen=True)
class LabelRequest:
    """Which labels to open, and for what."""

    location: Any
    options: LabelOptions
    role: str = "labels"
    flag: str = "--"  # starts the options that messages suggest
    likely_field: str | None = None  # used where the file has it and no field is asked for
    known_codes: Collection[int] = ()  # are classes, even where they look like a raster's fill

    @property
    def is_reference(self) -> bool:
        """Whether these labels measure a map, and do not train one."""
        return self.role != "labels"


def open_labels(request: LabelRequest, grid: Grid, remarks: Remarks) -> Labels:
    if is_raster(request.location, request.role):
        raster = open_class_raster(
            request.location, request.role, None, request.known_codes, remarks, near=grid
        )
        return RasterLabels(raster, grid, remarks)
    from rselm.geo.vector_labels import open_vector_labels  # geopandas is slow to import

    return open_vector_labels(request, grid, remarks)
