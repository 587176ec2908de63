"""Decode a scene's first windows on an idle core, while the labels are still being opened."""

import mmap
import threading
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.rasters import Rasters
from rselm.gis.remote import is_remote
from rselm.scenes.scene import Block, Scene

# Decoding this much takes about as long as importing the libraries that read labels.
AHEAD_BYTES = 80 << 20


@dataclass(frozen=True, kw_only=True)
class ReadAhead(Scene):
    """It is for one pass over the scene on this machine's threads, and cannot be pickled."""

    inner: Scene
    blocks: dict[Window, Block] = field(default_factory=dict)
    is_stopped: threading.Event = field(default_factory=threading.Event)

    def read(self, window: Window, rasters: Rasters) -> Block:
        self.is_stopped.set()
        return self.blocks.pop(window, None) or self.inner.read(window, rasters)

    def stored_value(self, value: float) -> float:
        return self.inner.stored_value(value)

    def fill(self, rasters: Rasters) -> None:
        room = AHEAD_BYTES
        with suppress(InputError):  # Damage is reported when the pixels are needed.
            for window in self.windows:
                room -= window.size * self.pixel_bytes
                if room < 0 or self.is_stopped.is_set():
                    return
                block = self.inner.read(window, rasters)
                self.blocks[window] = block._replace(values=_in_own_pages(block.values))


def read_ahead(scene: Scene, rasters: Rasters, pool: Executor) -> Scene:
    """Combined scenes have their own cache, and a server could keep a failed run from ending."""
    if scene.sources or any(map(is_remote, scene.files)):
        return scene
    ahead = ReadAhead(**scene.description(), inner=scene)
    pool.submit(ahead.fill, rasters)
    return ahead


def _in_own_pages(values: np.ndarray) -> np.ndarray:
    """A copy whose memory goes back to the system once it is used. The allocator would keep it."""
    copy = np.frombuffer(mmap.mmap(-1, values.nbytes), values.dtype).reshape(values.shape)
    copy[:] = values
    return copy
