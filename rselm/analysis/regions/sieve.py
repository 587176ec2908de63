"""Apply a minimum mapping unit to a map of any size, with no seams between its windows.

Each window settles the regions that it can, and waits on disk. Those near its edges are then
settled for the whole map at once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from rselm.analysis.regions.graph import RegionGraph
from rselm.analysis.regions.windows import Seams, WindowRegions
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.ground_area import GroundArea

# Sizes are whole numbers of these parts of a pixel, so that their sums do not depend on the order.
PARTS_OF_A_PIXEL = 1 << 20


@dataclass(frozen=True)
class MinimumUnit:
    """The least area of a region. Smaller ones join a neighbour, or else lose their class."""

    grid: Grid
    ground: GroundArea
    hectares: float
    no_class: Any
    absorbs: bool = True  # If False, small regions lose their class.

    def __post_init__(self) -> None:
        if not self.ground.is_known:
            raise InputError("--min-area is in hectares, but the map has no CRS. Give it one.")

    def in_window(self, classes: np.ndarray, window: Window) -> WindowRegions:
        sizes = np.floor(
            self.ground.hectares(window) / self.ground.pixel_hectares * PARTS_OF_A_PIXEL
        )
        local = WindowRegions.of(classes, sizes, window, self.grid, self.absorbs)
        return local.changed(*self.applied(local.graph))

    def applied(self, graph: RegionGraph) -> tuple[RegionGraph, np.ndarray]:
        # Rounding must not make 10 pixels of 0.09 ha smaller than 0.9 ha.
        unit = self.hectares / self.ground.pixel_hectares * PARTS_OF_A_PIXEL * (1 - 1e-9)
        apply = graph.with_small_absorbed if self.absorbs else graph.with_small_removed
        return apply(unit, self.no_class)


class Sieve:
    """Joins windows: ``add`` each result of ``in_window`` in row order, and then ``settle``."""

    def __init__(self, unit: MinimumUnit, scratch: IO[bytes]) -> None:
        self._unit, self._scratch = unit, scratch
        self._seams, self._windows = Seams(), list[Window]()

    def add(self, part: WindowRegions) -> None:
        self._windows.append(part.window)
        for array in (part.lengths, part.regions, part.graph.classes, self._seams.add(part)):
            np.save(self._scratch, array)

    def settle(self) -> None:
        graph, whole = self._seams.joined()
        graph, new = self._unit.applied(graph)
        self._settled = graph.classes[new[whole]]

    def results(self) -> Iterator[np.ndarray]:
        """The new classes of each window."""
        self._scratch.seek(0)
        for window in self._windows:
            lengths, regions, classes, numbers = (np.load(self._scratch) for _ in range(4))
            classes[numbers >= 0] = self._settled[numbers[numbers >= 0]]
            yield np.repeat(classes[regions], lengths).reshape(window.shape)
