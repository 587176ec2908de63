"""Look at a few windows of a scene's files before the work, to find layers that are unusable."""

from contextlib import suppress
from itertools import groupby, islice

import numpy as np

from rselm.errors import InputError
from rselm.gis.grid import window_shape
from rselm.gis.raster_file import FileBand
from rselm.gis.reading import Rasters
from rselm.gis.remote import is_remote
from rselm.scenes.files.quality import QualityBand
from rselm.scenes.scene import is_missing

# How many windows of a quality band are checked. That is all of a scene of 1,000 x 1,000 pixels.
CHECKED_WINDOWS = 6


def empty_bands(bands: list[FileBand]) -> list[FileBand]:
    """Find the bands that are nodata everywhere. Reading stops once each has shown a value."""
    empty = []
    can_be_empty = (band for band in bands if band.nodata or band.is_float)
    for (path, _), group in groupby(can_be_empty, lambda band: (band.path, band.dtype)):
        unseen = list(group)
        grid = unseen[0].grid
        # Damage is reported later, and only if those pixels are needed.
        with Rasters() as rasters, suppress(InputError):
            for window in grid.window.scattered(
                window_shape(unseen[0].block, grid.width, len(unseen))
            ):
                layers = rasters.read(path, [band.index for band in unseen], window)
                unseen = [
                    band
                    for band, layer in zip(unseen, layers, strict=True)
                    if np.all(is_missing(layer, band.nodata))
                ]
                if not unseen:
                    break
            empty += unseen
    return empty


def impossible_value(band: QualityBand) -> float | None:
    """A value in a quality band that its product never has, if the checked windows show one."""
    windows = band.grid.window.scattered(window_shape(band.block, band.grid.width, 1))
    with Rasters() as rasters, suppress(InputError):
        # A search result can have hundreds of scenes, and each window is a download.
        for window in islice(windows, 1 if is_remote(band.path) else CHECKED_WINDOWS):
            impossible = band.rule.impossible_among(band.read(window, rasters))
            if len(impossible := impossible[~np.isin(impossible, band.nodata)]):
                return float(impossible[0])
    return None


def sampled_values(band: FileBand, uses_overview: bool = False) -> np.ndarray:
    """Some of a band's values, without nodata. An overview is quick, but can be averaged."""
    windows = band.grid.window.scattered(window_shape(band.block, band.grid.width, 1))
    with Rasters() as rasters:
        parts = [rasters.read_overview(band.path, band.index)] if uses_overview else []
        if not (parts and parts[0].size):
            parts = [
                rasters.read(band.path, [band.index], w) for w in islice(windows, CHECKED_WINDOWS)
            ]
    values = np.concatenate([part.ravel() for part in parts])
    return values[np.broadcast_to(np.logical_not(is_missing(values, band.nodata)), values.shape)]
