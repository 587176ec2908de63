"""The mean and the total of a map of values, in all or in each zone."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rselm.analysis.regions.windows import region_windows
from rselm.analysis.zone_cover import WindowZones, ZoneCover
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.map_files.area_totals import UNMAPPED, VALUE_SUMS, mapped_values, value_sums
from rselm.map_files.beside import UnfamiliarPlaces
from rselm.map_files.value_raster import ValueRaster
from rselm.results import MappedValues
from rselm.results.maps import WHOLE_MAP
from rselm.running.run import Run

if TYPE_CHECKING:
    from rselm.labels.zones import Zones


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
