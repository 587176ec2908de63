"""Go through the zones of a window, and find how much of a map is in none and in several."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.map_files.area_totals import AreaTotals
from rselm.results import Area

if TYPE_CHECKING:
    from rselm.labels.zones import Zones


class WindowZones:
    """The images of the zones in one window. Without zones, the whole window is zone 0."""

    def __init__(self, zones: "Zones | None", window: Window) -> None:
        self._zones, self._window = zones, window
        self._counts = np.zeros(window.shape, "int32")  # The zones of each pixel so far.

    def __iter__(self) -> Iterator[tuple[Window, np.ndarray]]:
        """Yield images of zone numbers, with -1 for none: one, and more where zones overlap.

        They are made one at a time, so that the memory does not grow with the overlapping zones.
        """
        window = self._window
        whole = np.zeros(window.shape, "int32"), iter(())
        alone, shared = self._zones.burner.pixels_by_value(window) if self._zones else whole
        others = ((box, np.where(inside, zone, -1)) for zone, box, inside in shared)
        for box, image in chain([(window, alone)], others):
            self._counts[box.within(window)] += image >= 0
            yield box, image

    def cover(self, ground: GroundArea, is_mapped: np.ndarray) -> Any:
        """Measure the area in each number of zones, for `ZoneCover`. Call it after iterating."""
        self._counts[(self._counts == 0) & ~is_mapped] = -1  # Nothing is left out there.
        return ground.sum_by(self._counts, self._window)


class ZoneCover:
    """How much of a map is in no zone, and how much is in several."""

    def __init__(self, ground: GroundArea) -> None:
        self._totals = AreaTotals(ground.is_known)

    def add(self, zones: np.ndarray, pixels: np.ndarray, hectares: np.ndarray) -> None:
        """Add the pixels and hectares that lie in each number of zones."""
        # A pixel in several zones counts once for each but the first.
        weights = np.where(zones == 0, 1, np.maximum(zones - 1, 0))
        self._totals.add(zones > 0, pixels * weights, hectares * weights)

    @property
    def outside(self) -> Area:
        return self._totals.of([False])

    @property
    def overlap(self) -> Area:
        return self._totals.of([True])
