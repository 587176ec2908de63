"""Read any part of a scene at any zoom, and keep what was decoded within a bounded memory."""

import math
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.gis.remote import is_remote
from rselm.gis.tile_caches import SharedTiles
from rselm.running.run import Run
from rselm.scenes.read_ahead import fresh_pages
from rselm.scenes.scene import NODATA, Block, Scene

# The memory for the whole scene at a coarse step, for its recent tiles at finer steps, and for the
# small squares around the labels.
OVERVIEW_BYTES, TILE_BYTES, SQUARE_BYTES = 96 << 20, 128 << 20, 64 << 20
SQUARE = (64, 64)
VAST_BYTES = 4 << 30
MOST_CELLS = 4_500_000  # In one view. A 4K screen then has two pixels to a cell at full zoom.
TILES_AT_ONCE = 512  # A hurried read starts on no more than these.


class View(NamedTuple):
    """Every ``step``-th row and column of the grid. ``cells`` counts those, and not pixels."""

    cells: Window
    step: int  # A power of two.

    @classmethod
    def of(cls, pixels: Window, step: int) -> "View":
        return cls(Window(*(-(-edge // step) for edge in pixels)), step)

    @property
    def pixels(self) -> Window:
        return Window(*(edge * self.step for edge in self.cells))


class Pyramid:
    def __init__(self, run: Run, scene: Scene) -> None:
        self.scene, self._run = scene, run
        self.most_cells = min(MOST_CELLS, TILE_BYTES // (2 * scene.pixel_bytes))
        self.size = scene.extent.size * scene.pixel_bytes
        # Such a scene is read only where the user looks.
        self.is_vast = self.size > VAST_BYTES or any(map(is_remote, scene.files))
        self._overview = self.whole(OVERVIEW_BYTES // scene.pixel_bytes)
        self._thinned = scene.blank(self._overview.cells)
        self._loaded: set[Window] = set()  # The tiles that the overview has.
        self._tiles, self._tile_count = SharedTiles(TILE_BYTES), len(self._tiles_of(self._overview))

    def whole(self, most_cells: int) -> View:
        """The finest view of all of the scene that has at most so many cells."""
        views = (View.of(self.scene.extent, 2**power) for power in range(40))
        return next(view for view in views if view.cells.size <= most_cells)

    @property
    def loaded_tiles(self) -> int:
        return len(self._loaded)

    @property
    def has_overview(self) -> bool:
        return len(self._loaded) == self._tile_count

    def loaded(self) -> Block:
        """The overview. Where it has not been read yet, it is nodata."""
        return self._thinned

    def read(self, view: View, seconds: float | None = None) -> tuple[Block, int]:
        """A view, and how many of its tiles are missing because they took more than ``seconds``."""
        block = self._blank(view)
        if self.is_vast and view.step > 1 and self._add_preview(block, view):
            return block, 0
        tiles = self._tiles_of(view)
        middle = np.reshape(view.pixels, (2, 2)).mean(axis=0).tolist()
        tiles.sort(key=lambda tile: math.dist(tile[:2], middle))
        started = tiles[:TILES_AT_ONCE] if seconds and self._is_coarse(view) else tiles
        futures = [self._run.pool.submit(self._add, block, view, tile) for tile in started]
        done, late = wait(futures, seconds)
        for future in late:
            future.cancel()
        for future in done:
            future.result()
        return self._with_overview(block, view), len(tiles) - len(done)

    def load_overview(self, is_closing: Callable[[], bool]) -> None:
        """Read the whole scene on the calling thread, so that zooming out will be quick."""
        for tile in () if self.is_vast else self._tiles_of(self._overview):
            if not is_closing():
                self._add(self._thinned, self._overview, tile)

    def read_here(self, window: Window) -> Block:
        """Read pixels on the calling thread, which can therefore be one of the run's pool."""
        block, view = self.scene.blank(window), View(window, 1)
        for tile in self._tiles_of(view):
            self._add(block, view, tile)
        return self._with_overview(block, view)

    def as_scene(self) -> Scene:
        """The scene for training, which reads the few pixels around each label again and again."""
        shape = self.scene.window_shape if self._overview.step == 1 else SQUARE
        squares = None if self._overview.step == 1 else SharedTiles(SQUARE_BYTES)
        description = self.scene.description(window_shape=shape)
        return _CachedScene(**description, pyramid=self, squares=squares)

    def _blank(self, view: View) -> Block:
        """Ordinary arrays of this size would leave each thread holding freed memory of its own."""
        values = fresh_pages((len(self.scene.bands), *view.cells.shape), self.scene.dtype)
        return Block(values, np.full(view.cells.shape, NODATA, "uint8"))

    def _is_coarse(self, view: View) -> bool:
        return view.step >= self._overview.step

    def _tiles_of(self, view: View) -> list[Window]:
        extent, shape = self.scene.extent, self.scene.window_shape
        tiles = (tile.overlap(extent) for tile in view.pixels.overlap(extent).tiles(shape))
        is_fine = not self._is_coarse(view)
        return [tile for tile in tiles if tile.size and (is_fine or tile not in self._loaded)]

    def _add(self, block: Block, view: View, tile: Window) -> None:
        if self._is_coarse(view):
            self._tiles.take((tile, 0), partial(self._load, tile), 0, self._run.threads)
            return
        part = View.of(tile, view.step)

        def decode() -> Block:
            _copy(self._decoded(tile), View(tile, 1), thinned := self._blank(part), part)
            return thinned

        size = part.cells.size * self.scene.pixel_bytes
        _copy(self._tiles.take((tile, view.step), decode, size, math.inf), part, block, view)

    def _add_preview(self, block: Block, view: View) -> bool:
        """Fill the block from the overviews in the scene's files. Returns whether it has any."""
        inside = View(view.cells.overlap(View.of(self.scene.extent, view.step).cells), view.step)
        window = inside.pixels.overlap(self.scene.extent)
        preview = inside.cells.size and self.scene.preview(
            window, inside.cells.shape, self._run.rasters
        )
        if preview:
            _copy(preview, inside, block, view)
        return bool(preview)

    def _load(self, tile: Window) -> bool:
        if tile not in self._loaded:
            self._decoded(tile)
        return True

    def _decoded(self, tile: Window) -> Block:
        block = self.scene.read(tile, self._run.rasters)
        if tile not in self._loaded:
            _copy(block, View(tile, 1), self._thinned, self._overview)
            self._loaded.add(tile)
        return block

    def _with_overview(self, block: Block, view: View) -> Block:
        if self._is_coarse(view):
            _copy(self._thinned, self._overview, block, view)
        return block


def _copy(source: Block, held: View, target: Block, wanted: View) -> None:
    """Copy the cells that two views share. The target's step is a multiple of the source's."""
    ratio = wanted.step // held.step
    if (shared := View.of(held.cells, ratio).cells.overlap(wanted.cells)).size:
        _, rows, columns = View(shared, ratio).pixels.within(held.cells)
        picked = np.s_[..., rows.start : rows.stop : ratio, columns.start : columns.stop : ratio]
        for old, new in zip(source[:2], target[:2], strict=True):
            new[shared.within(wanted.cells)] = old[picked]


@dataclass(frozen=True, kw_only=True)
class _CachedScene(Scene):
    pyramid: Pyramid
    squares: SharedTiles | None  # A scene that is in memory as a whole needs none.

    def read(self, window: Window, rasters: Rasters) -> Block:
        if not (squares := self.squares):
            return self.pyramid.read_here(window)
        size = math.prod(SQUARE) * self.pixel_bytes

        def read(square: Window) -> Block:
            return squares.take(square, partial(self.pyramid.read_here, square), size, math.inf)

        return self.assembled(window, list(window.tiles(SQUARE)), read)
