"""Add up the area of each class of a map, in all and in each zone."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from rselm.analysis.regions.windows import region_windows
from rselm.analysis.zone_cover import WindowZones, ZoneCover
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.map_files.area_totals import AreaTotals
from rselm.map_files.beside import UnfamiliarPlaces
from rselm.map_files.class_raster import ClassRaster
from rselm.results import ZoneArea
from rselm.results.maps import NOT_MAPPED, WHOLE_MAP
from rselm.running.run import Run

if TYPE_CHECKING:
    from rselm.labels.zones import Zones


class ZoneTally:
    def __init__(self, raster: ClassRaster, unfamiliar: UnfamiliarPlaces | None) -> None:
        self._raster, self._places, self.ground = raster, unfamiliar, GroundArea(raster.grid)
        self._width, self.cover = int(raster.legend.no_class) + 1, ZoneCover(self.ground)
        self.whole = AreaTotals(self.ground.is_known)  # By class.
        # These two are by zone x width + class. Without zones, the whole map is zone 0.
        self._by_zone, self._unfamiliar = self.whole, AreaTotals(self.ground.is_known)

    def count(self, run: Run, zones: "Zones | None") -> None:
        ground, no_class = self.ground, self._raster.legend.no_class
        if zones:
            self._by_zone = AreaTotals(ground.is_known)

        def measure(window: Window) -> list[tuple[Any, Any]]:
            """Measure one window, as pairs of a running total and the sums to add to it."""
            classes = self._raster.read(window, run.rasters)
            is_unfamiliar = self._places.read(window, run.rasters) if self._places else None
            parts: list[tuple[Any, Any]] = [(self.whole, ground.sum_by(classes, window))]
            images = WindowZones(zones, window)
            for box, image in images if zones or self._places else ():
                keys = image * np.int64(self._width) + classes[box.within(window)]
                if zones:
                    parts.append((self._by_zone, ground.sum_by(keys, box)))
                if is_unfamiliar is not None:
                    keys[~is_unfamiliar[box.within(window)]] = -1
                    parts.append((self._unfamiliar, ground.sum_by(keys, box)))
            if zones:
                parts.append((self.cover, images.cover(ground, classes != no_class)))
            return parts

        windows = run.track(region_windows(self._raster.grid), "Measuring areas")
        for parts in run.map(measure, windows):
            for totals, sums in parts:
                totals.add(*sums)
        if zones:
            beyond = zones.pixels_off_the_map(ground)
            keys = np.arange(len(beyond)) * self._width + int(no_class)
            self._by_zone.add(keys, beyond.round(), beyond * ground.pixel_hectares)

    def rows(self, zones: "Zones | None") -> list[ZoneArea]:
        """A row for each class that occurs in each zone. Every zone has at least one row."""
        if not zones:
            return [self._row(WHOLE_MAP, at) for at in range(len(self._raster.legend))]
        totals, rows = self._by_zone, []
        in_zones = (key for key in totals.keys if key >= 0)
        for zone, keys in groupby(in_zones, lambda key: key // self._width):
            *mapped, unmapped = keys
            rows += [self._row(zones.names[zone], key) for key in mapped]
            if (area := totals.of([unmapped])).pixels or not mapped:
                rows.append(ZoneArea(zones.names[zone], None, NOT_MAPPED, **vars(area)))
        return rows

    def _row(self, zone: str, key: int) -> ZoneArea:
        item, area = self._raster.legend.classes[key % self._width], self._by_zone.of([key])
        is_known = self._places and area.pixels
        share = self._unfamiliar.of([key]).pixels / area.pixels if is_known else None
        return ZoneArea(zone, item.code, item.name, area.pixels, area.area_ha, share)
