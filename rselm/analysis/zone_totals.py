"""Add up a map's areas or values, in all or within each zone."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from rselm.analysis.regions.windows import region_windows
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.map_files.area_totals import UNMAPPED, VALUE_SUMS, AreaTotals, mapped_values, value_sums
from rselm.map_files.beside import UnfamiliarPlaces
from rselm.map_files.class_raster import ClassRaster
from rselm.map_files.value_raster import ValueRaster
from rselm.results import Area, MappedValues, ZoneArea
from rselm.results.maps import NOT_MAPPED, WHOLE_MAP
from rselm.running.run import Run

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


def zone_values(
    run: Run, raster: ValueRaster, zones: "Zones | None", places: UnfamiliarPlaces | None
) -> tuple[list[MappedValues], ZoneCover]:
    ground, names = GroundArea(raster.grid), zones.names if zones else [WHOLE_MAP]
    sums, cover = np.zeros((len(names), len(raster.bands), VALUE_SUMS)), ZoneCover(ground)

    def measure(window: Window) -> tuple[list[tuple[Any, ...]], Any]:
        images, parts = WindowZones(zones, window), []
        fields = [raster.read(field, window, run.rasters) for field in raster.bands]
        unfamiliar = places.read(window, run.rasters) if places else np.zeros(window.shape, bool)
        for box, image in images:
            # Zones are renumbered from 0, so that the work does not grow with those elsewhere.
            present = np.flatnonzero(np.bincount(image.ravel() + 1)) - 1
            local, inside = np.searchsorted(present, image), box.within(window)
            for at, values in enumerate(fields):
                added = value_sums(values[inside], ground.hectares(box), local, unfamiliar[inside])
                parts.append((present[present >= 0], at, added[present >= 0]))
        return parts, images.cover(ground, np.logical_or.reduce(~np.isnan(fields)))

    for parts, covered in run.map(measure, run.track(region_windows(raster.grid), "Measuring")):
        cover.add(*covered)
        for present, at, added in parts:
            sums[present, at] += added
    if zones:
        beyond = zones.pixels_off_the_map(ground) * np.nan_to_num(ground.pixel_hectares)
        sums[..., UNMAPPED] += beyond[:, None]
    else:
        sums[..., UNMAPPED] = 0  # The nodata around a map is no part of it.
    rows = [
        mapped_values(zone, field, row, ground.is_known, places is not None)
        for zone, by_field in zip(names, sums, strict=True)
        for field, row in zip(raster.bands, by_field, strict=True)
    ]
    return rows, cover
