"""A scene that is read on another grid: by nearest neighbour, or as means if that is coarser."""

import math
from dataclasses import dataclass, field

import numpy as np

from rselm.gis.grid import LARGEST_WINDOW_VALUES, Grid, Window, window_shape
from rselm.gis.output_grid import window_on
from rselm.gis.reading import Rasters
from rselm.gis.warping.nearest import NearestPixels, offset_between
from rselm.scenes.combining.averaging import AveragedScene, parts_for
from rselm.scenes.scene import NODATA, Block, Scene

# The windows of the new grid cut across a scene's tiles. This much memory keeps the parts that
# later windows need. It is enough for a row of tiles of two full Landsat scenes.
CACHE_BYTES = 152 << 20
WARPED_WINDOW = (256, 256)


@dataclass(frozen=True, kw_only=True)
class _PlacedScene(Scene):
    inner: Scene
    cache_bytes: int
    key: object = field(default_factory=object)  # Names this scene's tiles in the cache.

    def stored_value(self, value: float) -> float:
        return self.inner.stored_value(value)

    def _read_inner(self, window: Window, needed: Window, rasters: Rasters, is_once: bool) -> Block:
        """Read a window of the inner scene through the cache of tiles.

        ``needed`` is the part that any window will read. ``is_once`` says that no pixel is read
        twice.
        """
        inner, cache = self.inner, rasters.tiles
        cache.capacity = max(cache.capacity, self.cache_bytes)

        def read(tile: Window) -> Block:
            size, used = tile.size * inner.pixel_bytes, tile.overlap(window).size
            uses = tile.size if is_once else math.inf
            return cache.take((self.key, tile), lambda: inner.read(tile, rasters), size, uses, used)

        inside = window.overlap(needed)
        tiles = [tile.overlap(needed) for tile in inside.tiles(inner.window_shape) if inside.size]
        if is_once and tiles == [window]:
            return inner.read(window, rasters)
        return inner.assembled(window, tiles, read)


@dataclass(frozen=True, kw_only=True)
class ShiftedScene(_PlacedScene):
    """A scene whose pixels coincide with the new grid's, so that it only needs an offset."""

    offset: tuple[int, int]  # From the grid's rows and columns to the inner scene's.

    def read(self, window: Window, rasters: Rasters) -> Block:
        source, needed = window.moved(*self.offset), self.extent.moved(*self.offset)
        return self._read_inner(source, needed, rasters, is_once=True)


@dataclass(frozen=True, kw_only=True)
class WarpedScene(_PlacedScene):
    nearest: NearestPixels

    def read(self, window: Window, rasters: Rasters) -> Block:
        rows, columns = self.nearest.of(window)
        grid = self.inner.grid
        is_outside = (rows < 0) | (rows >= grid.height) | (columns < 0) | (columns >= grid.width)
        if is_outside.all():
            return self.blank(window)
        if is_outside.any():
            first = np.unravel_index(is_outside.argmin(), window.shape)
            rows[is_outside], columns[is_outside] = rows[first], columns[first]
        under = Window.around_pixels(rows, columns)
        if under.size * len(self.bands) > LARGEST_WINDOW_VALUES and window.size > 1:
            # The grid is much coarser than the scene, or lies askew on it.
            halves = window.split(tuple(-(-size // 2) for size in window.shape))  # type: ignore[arg-type]
            return self.assembled(window, halves, lambda half: self.read(half, rasters))
        block = self._read_inner(under, grid.window, rasters, is_once=False)
        index = (rows - under.top).astype(np.intp) * under.shape[1] + (columns - under.left)
        status = block.status.take(index)
        status[is_outside] = NODATA
        return Block(block.values.reshape(len(self.bands), -1).take(index, axis=1), status)


def placed(scene: Scene, grid: Grid, cache_bytes: int = CACHE_BYTES) -> Scene:
    """The scene on ``grid``. It is nodata outside its ``extent``, which can be empty."""
    if (offset := offset_between(scene.grid, grid)) is not None:
        extent = scene.grid.window.moved(*offset).overlap(grid.window)
        description = scene.description(grid=grid, extent=extent)
        back = (-offset[0], -offset[1])
        return ShiftedScene(**description, inner=scene, cache_bytes=cache_bytes, offset=back)
    extent = window_on(grid, scene.grid).grown(1).overlap(grid.window)
    if extent.size and (parts := parts_for(scene.grid, grid)) > 1:
        fine = placed(scene, grid.divided(parts), cache_bytes)
        side = max(WARPED_WINDOW[0] // 8, WARPED_WINDOW[0] // parts // 16 * 16)
        changes = {"dtype": np.dtype("float32"), "window_shape": (side, side)}
        description = scene.description(grid=grid, extent=extent, **changes)
        return AveragedScene(**description, inner=fine, parts=parts)
    shape = window_shape(WARPED_WINDOW, grid.width, len(scene.bands))
    description = scene.description(grid=grid, extent=extent, window_shape=shape)
    nearest = NearestPixels(scene.grid, grid)
    return WarpedScene(**description, inner=scene, cache_bytes=cache_bytes, nearest=nearest)
