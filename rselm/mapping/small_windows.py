"""Cut a scene's windows smaller where a score for every class would take too much memory.

A scene's windows follow the blocks of its files and allow only for its bands. With 250 classes, the
scores of one such window take 260 MB.
"""

import math
import threading
from collections.abc import Callable
from functools import lru_cache

from rselm.gis.grid import Window
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import Block

# The most scores in a window. This is 16 classes in a window of 512 x 512 pixels.
WINDOW_SCORES = 1 << 22
_CACHED_WINDOWS = 3


def small_windows(windows: list[Window], classes: int) -> list[Window]:
    """The parts of each window in turn. One that is small enough stays whole."""
    pixels = WINDOW_SCORES // classes
    side = _power_of_two(math.isqrt(pixels))

    def parts(window: Window) -> list[Window]:
        if window.size <= pixels:
            return [window]
        rows = window.shape[0]
        if rows > side:
            return window.split((side, _power_of_two(pixels // side)))
        # The window is short, so it is only cut into columns.
        return window.split((window.bottom, _power_of_two(pixels // rows)))

    return [part for window in windows for part in parts(window)]


def part_reader(reader: SceneReader, halo: int) -> Callable[[Window], Block]:
    """A function that reads a small window with its halo. Its whole window is decoded only once."""
    scene, cache_lock = reader.scene, threading.Lock()

    @lru_cache(_CACHED_WINDOWS)
    def slot(_: Window) -> tuple[threading.Lock, list[Block]]:
        return threading.Lock(), []

    def read(part: Window) -> Block:
        whole = next(part.tiles(scene.window_shape)).overlap(scene.extent)
        if part == whole:
            return reader.stream(whole, halo)
        with cache_lock:
            lock, blocks = slot(whole)
        with lock:
            if not blocks:
                blocks.append(reader.stream(whole, halo))
        index = part.grown(halo).within(whole.grown(halo))
        values, status, observed = blocks[0]
        return Block(values[index].copy(), status[index].copy(), observed)

    return read


def _power_of_two(limit: int) -> int:
    """The largest one up to ``limit``. Windows of such sizes line up with the output's tiles."""
    return 1 << (max(limit, 1).bit_length() - 1)
