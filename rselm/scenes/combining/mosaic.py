"""A mosaic: each pixel comes from the first scene that is clear there."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.scenes.scene import NODATA, VALID, Block, Observation, Overpass, Scene

# A satellite takes a few minutes to cross a study area, and over an hour to come back.
ONE_PASS = timedelta(minutes=5)


class Member(NamedTuple):
    """One of the scenes that are combined, on their common grid."""

    number: int  # Its position in ``Scene.sources``.
    scene: Scene
    statuses_only: Scene  # It has the same clouds and fill, and is quicker to read.


@dataclass(frozen=True, kw_only=True)
class MosaicScene(Scene):
    members: tuple[Member, ...]

    def read(self, window: Window, rasters: Rasters) -> Block:
        values = np.zeros((len(self.bands), *window.shape), self.dtype)
        return lay_over(values, self.members, window, rasters)


def by_overpass(members: Sequence[Member]) -> tuple[tuple[Member, ...], ...]:
    """Put together the tiles and reprocessed copies of each overpass, the newest copy first."""
    passes: list[list[Member]] = []
    by_day: dict[object, list[tuple[Overpass, list[Member]]]] = {}
    for member in members:
        own = member.scene.overpass
        day = by_day.setdefault((own.satellite, own.time.date()), []) if own else []
        same = [found for other, found in day if own and abs(other.time - own.time) <= ONE_PASS]
        if same:
            same[0].append(member)
        else:
            passes.append([member])
            day += [(own, passes[-1])] if own else []
    return tuple(tuple(_newest_first(found)) for found in passes)


def _newest_first(members: list[Member]) -> list[Member]:
    """Copies of one tile change places. The tiles keep the order in which they were given."""
    tiles: dict[Window, list[Member]] = {}
    for member in members:
        tiles.setdefault(member.scene.extent, []).append(member)

    def age(member: Member) -> tuple[object, str]:
        processed = member.scene.overpass.processed if member.scene.overpass else ()
        return processed, member.scene.name if any(processed) else ""

    return [member for copies in tiles.values() for member in sorted(copies, key=age, reverse=True)]


def lay_over(
    values: np.ndarray, members: Sequence[Member], window: Window, rasters: Rasters
) -> Block:
    """Fill ``values`` with the mosaic of a window. Only the scenes that touch it are read."""
    status, observed = np.full(window.shape, NODATA, "uint8"), list[Observation]()
    for member in members:
        if not (part := window.overlap(member.scene.extent)).size:
            continue
        index = part.within(window)
        is_open = status[index] != VALID
        if not is_open.any():  # The report still counts its clear pixels.
            observed.append(
                Observation(member.number, part, member.statuses_only.read(part, rasters).status)
            )
            continue
        block = member.scene.read(part, rasters)
        observed.append(Observation(member.number, part, block.status))
        if is_open.all():
            values[index] = block.values
        else:
            np.copyto(values[index], block.values, where=is_open)
        # The lowest status is the best: clear, or else cloud, or else nodata.
        np.minimum(status[index], block.status, out=status[index])
    return Block(values, status, tuple(observed))
