"""The mean and the total of a map of values, in all or in each zone."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rselm.core.results import MappedValues
from rselm.core.results.maps import WHOLE_MAP
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.mapping.finished.zone_areas import ZoneCover, zone_images
from rselm.maps.area_totals import mapped_values, value_sums
from rselm.maps.patches.windows import patch_windows
from rselm.maps.value_raster import ValueRaster
from rselm.running.run import Run

if TYPE_CHECKING:
    from rselm.labels.zones import Zones


def zone_values(
    run: Run, raster: ValueRaster, zones: "Zones | None"
) -> tuple[list[MappedValues], ZoneCover]:
    ground, names = GroundArea(raster.grid), zones.names if zones else [WHOLE_MAP]
    sums, cover = np.zeros((len(names), len(raster.bands), 4)), ZoneCover(ground)

    def measure(window: Window) -> tuple[list[tuple[Any, ...]], Any]:
        images = (
            zone_images(zones, window) if zones else [(window, np.zeros(window.shape, "int32"))]
        )
        parts, is_mapped = [], np.zeros(window.shape, bool)
        for at, field in enumerate(raster.bands):
            values = raster.read(field, window, run.rasters)
            is_mapped |= ~np.isnan(values)
            for box, image in images:
                # Zones are renumbered from 0, so that the work does not grow with those elsewhere.
                present = np.flatnonzero(np.bincount(image.ravel() + 1)) - 1
                local = np.searchsorted(present, image)
                own = value_sums(values[box.within(window)], ground.hectares(box), local)
                parts.append((present[present >= 0], at, own[present >= 0]))
        return parts, cover.measure(images, is_mapped, window)

    for parts, covered in run.map(measure, run.track(patch_windows(raster.grid), "Measuring")):
        cover.add(covered)
        for present, at, own in parts:
            sums[present, at] += own
    if zones:
        beyond = zones.pixels_off_the_map(ground) * np.nan_to_num(ground.pixel_hectares)
        sums[..., 3] += beyond[:, None]
    else:
        sums[..., 3] = 0  # The nodata around a map is no part of it.
    rows = [
        mapped_values(zone, field, own, ground.is_known)
        for zone, by_field in zip(names, sums, strict=True)
        for field, own in zip(raster.bands, by_field, strict=True)
    ]
    return rows, cover
