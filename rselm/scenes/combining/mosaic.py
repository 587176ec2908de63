"""A mosaic: each pixel comes from the first scene that is clear there."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.scenes.combining.members import Member, Members
from rselm.scenes.scene import NODATA, VALID, Block, Observation, Scene


@dataclass(frozen=True, kw_only=True)
class MosaicScene(Scene):
    combined: Members

    def read(self, window: Window, rasters: Rasters) -> Block:
        values = np.zeros((len(self.bands), *window.shape), self.dtype)
        members = list(chain.from_iterable(self.combined.touching(window).values()))
        return lay_over(values, members, window, rasters)


def lay_over(
    values: np.ndarray, members: Sequence[Member], window: Window, rasters: Rasters
) -> Block:
    """Fill ``values`` with the mosaic of a window, from members that touch it."""
    status, observed = np.full(window.shape, NODATA, "uint8"), list[Observation]()
    for member in members:
        part = window.overlap(member.scene.extent)
        index = part.within(window)
        is_open = status[index] != VALID
        if not is_open.any():  # The report still counts its clear pixels.
            statuses = member.statuses_only.read(part, rasters).status
            observed.append(member.observation(part, statuses))
            continue
        block = member.scene.read(part, rasters)
        observed.append(member.observation(part, block.status))
        if is_open.all():
            values[index] = block.values
        else:
            np.copyto(values[index], block.values, where=is_open)
        # The lowest status is the best: clear, or else cloud, or else nodata.
        np.minimum(status[index], block.status, out=status[index])
    return Block(values, status, tuple(observed))
