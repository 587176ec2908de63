"""Add up the area of each class of a map, in all and in each zone."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from rselm.core.results import Area, ZoneArea
from rselm.core.results.maps import NOT_MAPPED
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.maps.area_totals import AreaTotals
from rselm.maps.class_raster import ClassRaster
from rselm.maps.patches.windows import patch_windows
from rselm.running.run import Run

if TYPE_CHECKING:
    from rselm.labels.zones import Zones


def zone_images(zones: "Zones", window: Window) -> list[tuple[Window, np.ndarray]]:
    """Images of zone numbers, with -1 for none. Overlaps add small images after the first."""
    alone, shared = zones.burner.regions(window)
    return [(window, alone), *((box, np.where(inside, zone, -1)) for zone, box, inside in shared)]


class ZoneCover:
    """How much of a map is in no zone, and how much is in several."""

    def __init__(self, ground: GroundArea) -> None:
        self._ground, self._by_count = ground, AreaTotals(ground.is_known)

    def measure(
        self, images: list[tuple[Window, np.ndarray]], is_mapped: np.ndarray, window: Window
    ) -> Any:
        counts = np.zeros(window.shape, "int32")
        for box, image in images:
            counts[box.within(window)] += image >= 0
        counts[(counts == 0) & ~is_mapped] = -1  # Nothing is left out there.
        return self._ground.sum_by(counts, window)

    def add(self, measured: Any) -> None:
        self._by_count.add(*measured)

    @property
    def outside(self) -> Area:
        return self._by_count.of([0])

    @property
    def overlap(self) -> Area:
        """A pixel counts once for each of its zones but the first."""
        return self._by_count.of(key for key in self._by_count.keys for _ in range(key - 1))


class ZoneTally:
    def __init__(self, raster: ClassRaster) -> None:
        self._raster, self.ground = raster, GroundArea(raster.grid)
        self._width, self.cover = int(raster.legend.no_class) + 1, ZoneCover(self.ground)
        self.whole = AreaTotals(self.ground.is_known)  # By class.
        self._by_zone = AreaTotals(self.ground.is_known)  # By zone x width + class.

    def count(self, run: Run, zones: "Zones | None") -> None:
        ground, no_class = self.ground, self._raster.legend.no_class

        def measure(window: Window) -> tuple[Any, list[Any], Any]:
            classes = self._raster.read(window, run.rasters)
            images = zone_images(zones, window) if zones else []
            by_zone = [
                ground.sum_by(image * np.int64(self._width) + classes[box.within(window)], box)
                for box, image in images
            ]
            covered = self.cover.measure(images, classes != no_class, window) if zones else None
            return ground.sum_by(classes, window), by_zone, covered

        windows = run.track(patch_windows(self._raster.grid), "Measuring areas")
        for whole, by_zone, covered in run.map(measure, windows):
            self.whole.add(*whole)
            for part in by_zone:
                self._by_zone.add(*part)
            if covered:
                self.cover.add(covered)
        if zones:
            beyond = zones.pixels_off_the_map(ground)
            keys = np.arange(len(beyond)) * self._width + int(no_class)
            self._by_zone.add(keys, beyond.round(), beyond * ground.pixel_hectares)

    def rows(self, zones: "Zones") -> list[ZoneArea]:
        """A row for each class that occurs in each zone. Every zone has at least one row."""
        legend, totals, rows = self._raster.legend, self._by_zone, []
        found = (key for key in totals.keys if key >= 0)
        for zone, keys in groupby(found, lambda key: key // self._width):
            *mapped, unmapped = keys
            for key in mapped:
                item, area = legend.classes[key % self._width], totals.of([key])
                rows.append(ZoneArea(zones.names[zone], item.code, item.name, **vars(area)))
            if (area := totals.of([unmapped])).pixels or not mapped:
                rows.append(ZoneArea(zones.names[zone], None, NOT_MAPPED, **vars(area)))
        return rows
