"""Decode a scene's first windows on an idle core, while the labels are still being opened."""

import math
import mmap
import threading
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.gis.remote import is_remote
from rselm.scenes.scene import Block, Scene

# Decoding this much takes about as long as importing the libraries that read labels.
AHEAD_BYTES = 144 << 20
FEW_SCENES = 8


@dataclass(frozen=True, kw_only=True)
class ReadAhead(Scene):
    """A scene whose first windows are decoded early. It serves one pass, and cannot be pickled."""

    inner: Scene
    blocks: dict[Window, Block] = field(default_factory=dict)
    is_stopped: threading.Event = field(default_factory=threading.Event)
    filling: threading.Lock = field(default_factory=threading.Lock)

    def read(self, window: Window, rasters: Rasters) -> Block:
        self.is_stopped.set()
        with self.filling:  # Wait until `fill` has finished the window that it is decoding.
            block = self.blocks.pop(window, None)
        return block or self.inner.read(window, rasters)

    def stored_value(self, value: float) -> float:
        return self.inner.stored_value(value)

    def fill(self, rasters: Rasters) -> None:
        # Reading a combined scene ahead would push the tiles of its sources out of their cache.
        room = AHEAD_BYTES * (can_read_early(self) and not self.sources)
        # Damage is reported when the pixels are needed.
        with self.filling, suppress(InputError):
            for window in self.windows:
                if room < window.size * self.pixel_bytes or self.is_stopped.is_set():
                    return
                block = self.inner.read(window, rasters)
                values = fresh_pages(block.values.shape, block.values.dtype)
                if not block.status.all():  # Otherwise no pixel is valid, and no value is needed.
                    values[:] = block.values
                    room -= values.nbytes
                room -= block.status.nbytes
                self.blocks[window] = block._replace(values=values)


def can_read_early(scene: Scene) -> bool:
    """Many scenes, or a slow server, could keep a failed run from ending."""
    return len(scene.sources) <= FEW_SCENES and not any(map(is_remote, scene.files))


def fresh_pages(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Zeros that take memory only once written, and give it back to the system when dropped."""
    count = math.prod(shape)
    pages = mmap.mmap(-1, max(count * dtype.itemsize, 1), access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, dtype, count).reshape(shape)
