"""Keep decoded tiles until every window that needs them has read them."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

Tile = TypeVar("Tile")


@dataclass
class _Entry:
    uses_left: float
    size: int
    tile: Any = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class SharedTiles:
    """A cache for all threads. If two ask for one tile, one decodes it and the other waits."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity  # In bytes. Past it, the tiles that were idle longest are dropped.
        self._entries: dict[Hashable, _Entry] = {}
        self._size, self._lock = 0, threading.Lock()

    def take(
        self, key: Hashable, read: Callable[[], Tile], size: int, uses: float, used: int = 1
    ) -> Tile:
        """Return a tile of ``size`` bytes. It is dropped once ``used`` adds up to ``uses``."""
        with self._lock:
            entry = self._drop(key) if key in self._entries else _Entry(uses, size)
            entry.uses_left -= used
            if entry.uses_left > 0:
                while self._entries and self._size + size > self.capacity:
                    self._drop(next(iter(self._entries)))
                self._entries[key] = entry
                self._size += entry.size
        with entry.lock:
            if entry.tile is None:
                entry.tile = read()
            return entry.tile

    def _drop(self, key: Hashable) -> _Entry:
        entry = self._entries.pop(key)
        self._size -= entry.size
        return entry
