"""The scenes that are combined: their order, their overpasses, and which of them touch a window."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rselm.gis.grid import Window
from rselm.scenes.scene import Observation, Overpass, Scene, SceneGroups

# A satellite takes a few minutes to cross a study area, and over an hour to come back.
ONE_PASS = timedelta(minutes=5)


class Member(NamedTuple):
    """One of the scenes that are combined, on their common grid."""

    scene: Scene
    statuses_only: Scene  # It has the same clouds and fill, and is quicker to read.

    def observation(self, window: Window, status: np.ndarray) -> Observation:
        return Observation(self.scene.name, window, status, self.statuses_only.late_warnings())


@dataclass(frozen=True, eq=False)
class Members(SceneGroups):
    """A window finds its members without a loop over all of them."""

    members: tuple[Member, ...]
    groups: np.ndarray  # The number of each member's group, in rising order.
    edges: np.ndarray  # 4 x members, for the top, left, bottom and right of their extents.

    @classmethod
    def of(cls, groups: Sequence[Sequence[Member]]) -> "Members":
        members = tuple(member for group in groups for member in group)
        numbers = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        return cls(members, numbers, _edges([member.scene.extent for member in members]))

    def touching(self, window: Window) -> dict[int, list[Member]]:
        """The members that touch a window, in their order and by the numbers of their groups."""
        positions = np.flatnonzero(_touch(self.edges, window)).tolist()
        by_group = groupby(positions, self.groups.item)
        return {group: [self.members[at] for at in members] for group, members in by_group}

    def scenes_in(self, window: Window) -> list[list[Scene]]:
        return [[member.scene for member in group] for group in self.touching(window).values()]


def deepest_overlap(extents: Sequence[Window]) -> int:
    """About the largest number of scenes at one pixel. Only the scenes' corners are looked at."""
    edges = _edges(extents)
    corners = {
        Window(row, column, row + 1, column + 1)
        for top, left, bottom, right in extents
        for row in (top, bottom - 1)
        for column in (left, right - 1)
    }
    return max(1, *(int(np.count_nonzero(_touch(edges, corner))) for corner in corners))


def by_overpass(members: Sequence[Member]) -> list[list[Member]]:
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
    return [_newest_first(found) for found in passes]


def _newest_first(members: list[Member]) -> list[Member]:
    """Copies of one tile change places. The tiles keep the order in which they were given."""
    tiles: dict[Window, list[Member]] = {}
    for member in members:
        tiles.setdefault(member.scene.extent, []).append(member)

    def age(member: Member) -> tuple[object, str]:
        processed = member.scene.overpass.processed if member.scene.overpass else ()
        return processed, member.scene.name if any(processed) else ""

    return [member for copies in tiles.values() for member in sorted(copies, key=age, reverse=True)]


def _edges(extents: Sequence[Window]) -> np.ndarray:
    """An empty extent is moved off the grid, where it touches nothing."""
    return np.array([extent if extent.size else [-(2**31)] * 4 for extent in extents]).T.copy()


def _touch(edges: np.ndarray, window: Window) -> np.ndarray:
    top, left, bottom, right = edges
    rows = (top < window.bottom) & (bottom > window.top)
    return rows & (left < window.right) & (right > window.left)
