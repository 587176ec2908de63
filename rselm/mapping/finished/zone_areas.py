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


class ZoneTally:
    def __init__(self, raster: ClassRaster) -> None:
        self._raster, self.ground = raster, GroundArea(raster.grid)
        self._width = int(raster.legend.no_class) + 1
        self.whole = AreaTotals(self.ground.is_known)  # By class.
        self._by_zone = AreaTotals(self.ground.is_known)  # By zone x width + class.
        self._by_cover = AreaTotals(self.ground.is_known)  # By the number of zones on a pixel.

    @property
    def outside(self) -> Area:
        return self._by_cover.of([0])

    @property
    def overlap(self) -> Area:
        """A pixel counts once for each of its zones but the first."""
        return self._by_cover.of(key for key in self._by_cover.keys for _ in range(key - 1))

    def count(self, run: Run, zones: "Zones | None") -> None:
        ground, no_class = self.ground, self._raster.legend.no_class

        def measure(window: Window) -> list[tuple[AreaTotals, Any]]:
            classes = self._raster.read(window, run.rasters)
            sums = [(self.whole, ground.sum_by(classes, window))]
            if not zones:
                return sums
            alone, shared = zones.burner.regions(window)
            keys, cover = alone * np.int64(self._width) + classes, (alone >= 0).astype("int32")
            sums.append((self._by_zone, ground.sum_by(keys, window)))
            for zone, box, inside in shared:
                keys = np.where(
                    inside, np.int64(zone * self._width) + classes[box.within(window)], -1
                )
                sums.append((self._by_zone, ground.sum_by(keys, box)))
                cover[box.within(window)] += inside
            cover[(cover == 0) & (classes == no_class)] = -1  # Nothing is left out there.
            return [*sums, (self._by_cover, ground.sum_by(cover, window))]

        windows = run.track(patch_windows(self._raster.grid), "Measuring areas")
        for sums in run.map(measure, windows):
            for totals, part in sums:
                totals.add(*part)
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
