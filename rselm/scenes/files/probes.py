"""Look at a few windows of a scene's files before the work, to find layers that are unusable."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby, islice

import numpy as np

from rselm.errors import InputError
from rselm.gis.grid import Window, window_shape
from rselm.gis.raster_file import FileBand
from rselm.gis.reading import Rasters
from rselm.gis.remote import is_remote
from rselm.scenes.files.quality import QualityBand
from rselm.scenes.scene import is_missing

# How many windows of a quality band are checked. That is all of a scene of 1,000 x 1,000 pixels.
CHECKED_WINDOWS = 6
WHITE_SHARE = 0.05  # Saturated roofs and sand cover less of an image than this.
SAMPLED_VALUES = 4096
FEWEST_FLAGS = 32  # A few stray values in a layer that is nearly all 0 do not condemn it.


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


def impossible_values(band: QualityBand) -> tuple[float, float]:
    """A value that the layer's product never has, and the share of such among all but 0."""
    windows = band.grid.window.scattered(window_shape(band.block, band.grid.width, 1))
    with Rasters() as rasters, suppress(InputError):
        # A search result can have hundreds of scenes, and each window is a download.
        for window in islice(windows, 1 if is_remote(band.path) else CHECKED_WINDOWS):
            values = band.read(window, rasters)
            impossible = band.rule.impossible_among(values)
            if len(impossible := impossible[~np.isin(impossible, band.nodata)]):
                count = np.count_nonzero(
                    (values != 0) & ~np.asarray(is_missing(values, band.nodata))
                )
                return float(impossible[0]), len(impossible) / max(int(count), FEWEST_FLAGS)
    return 0.0, 0.0


def has_white_fill(bands: list[FileBand]) -> bool:
    """Whether an image of bytes is white in a corner, as around an orthophoto, or widely."""
    bands, whole = [band for band in bands if band.grid == bands[0].grid], bands[0].grid.window
    corners = [
        Window(top, left, top + 3, left + 3).overlap(whole)
        for top in (0, whole.bottom - 3)
        for left in (0, whole.right - 3)
    ]
    with Rasters() as rasters, suppress(InputError):

        def white(window: Window) -> float:
            layers = [rasters.read(band.path, [band.index], window) for band in bands[:4]]
            return float((np.min(layers, axis=0) == 255).mean())

        if any(white(corner) == 1 for corner in corners):
            return True
        inside = islice(whole.scattered((256, 256)), CHECKED_WINDOWS)
        return bool(np.mean([*map(white, inside)]) > WHITE_SHARE)
    return False


def sampled_bands(bands: Sequence[FileBand]) -> list[np.ndarray]:
    """A few thousand values of each band, without nodata. It reads no more than that takes."""
    samples = {(band.path, band.index): np.zeros(0) for band in bands}
    for (path, _), group in groupby(bands, lambda band: (band.path, band.dtype)):
        members = list(group)
        grid = members[0].grid
        windows = grid.window.scattered(window_shape(members[0].block, grid.width, len(members)))
        with Rasters() as rasters, suppress(InputError):
            for window in islice(windows, CHECKED_WINDOWS):
                layers = rasters.read(path, [band.index for band in members], window)
                step = math.isqrt(window.size // SAMPLED_VALUES) or 1
                for band, layer in zip(members, layers[:, ::step, ::step], strict=True):
                    values = layer[~np.broadcast_to(is_missing(layer, band.nodata), layer.shape)]
                    samples[path, band.index] = np.append(samples[path, band.index], values)
                # A window of fill, cloud or water alone says little about the scene.
                if len(np.unique(samples[path, members[0].index])) > 100:
                    break
    return [samples[band.path, band.index] for band in bands]


def sampled_values(band: FileBand, uses_overview: bool = False) -> np.ndarray:
    """Some of a band's values, without nodata. An overview is quick, but can be averaged."""
    windows = band.grid.window.scattered(window_shape(band.block, band.grid.width, 1))
    parts = [np.zeros(0, band.dtype)]
    with Rasters() as rasters, suppress(InputError):  # Damage is reported when it matters.
        parts = [rasters.read_overview(band.path, band.index)] if uses_overview else parts
        if not parts[0].size:
            parts = [
                rasters.read(band.path, [band.index], w) for w in islice(windows, CHECKED_WINDOWS)
            ]
    values = np.concatenate([part.ravel() for part in parts])
    return values[np.broadcast_to(np.logical_not(is_missing(values, band.nodata)), values.shape)]
