"""Find the regions of one window, and join those that go on in other windows."""

from dataclasses import dataclass, replace

import numpy as np

from rselm.analysis.regions.graph import RegionGraph
from rselm.gis.grid import Grid, Window

# Square windows have the shortest seams, and only regions near a seam stay in memory.
WINDOW_SIDE = 512


def region_windows(grid: Grid) -> list[Window]:
    return grid.window.split((WINDOW_SIDE, WINDOW_SIDE))


@dataclass(frozen=True)
class WindowRegions:
    """The pixels of a window as runs, row by row, with the region that each run belongs to."""

    window: Window
    graph: RegionGraph
    lengths: np.ndarray
    regions: np.ndarray

    @classmethod
    def of(
        cls,
        classes: np.ndarray,
        sizes: np.ndarray | float,
        window: Window,
        grid: Grid,
        with_pairs: bool,
    ) -> "WindowRegions":
        """Find a window's regions. ``sizes`` is the size of each pixel, or one size for all.

        Without ``with_pairs``, the graph leaves out which regions touch, which saves time.
        """
        width = window.shape[1]
        is_start = np.ones(classes.shape, bool)
        is_start[:, 1:] = classes[:, 1:] != classes[:, :-1]
        starts = np.flatnonzero(is_start)
        lengths = np.diff(starts, append=classes.size)
        run = np.repeat(np.arange(len(starts), dtype="int32"), lengths)
        rows, columns = np.divmod(starts, width)
        beside = np.flatnonzero(columns).astype("int32")
        # Two runs, one above the other, touch until either of them ends.
        above = np.flatnonzero(is_start[:-1] | is_start[1:])
        pairs = np.hstack([[beside - 1, beside], [run[above], run[above + width]]])
        borders = np.append(np.ones(len(beside)), np.diff(above, append=classes.size - width))
        is_open = np.zeros(len(starts), bool)
        sides = _sides(run.reshape(classes.shape))
        for side, edge, map_edge in zip(sides, window, grid.window, strict=True):
            is_open[side] |= edge != map_edge
        if isinstance(sizes, np.ndarray):
            run_sizes = np.add.reduceat(sizes.ravel(), starts)
        else:
            run_sizes = lengths * sizes
        ids = (rows + window.top) * grid.width + columns + window.left
        runs = RegionGraph(classes.ravel()[starts], run_sizes, ids, is_open, pairs, borders)
        if not with_pairs:
            runs = runs.with_pairs(np.equal(*runs.classes.take(pairs)))
        graph, regions = runs.joined()
        return cls(window, graph, lengths, regions)

    def changed(self, graph: RegionGraph, new: np.ndarray) -> "WindowRegions":
        """This window with its regions renumbered by ``new``, as a method of the graph gave it."""
        regions = new[self.regions].astype("int32")
        firsts = np.flatnonzero(np.diff(regions, prepend=-1))
        lengths = np.add.reduceat(self.lengths, firsts).astype("int32")
        return WindowRegions(self.window, graph, lengths, regions[firsts])

    def image(self) -> np.ndarray:
        """The region of each pixel."""
        return np.repeat(self.regions, self.lengths).reshape(self.window.shape)


class Seams:
    """Collects the regions that reach a window's edge, or that still wait for a neighbour."""

    def __init__(self) -> None:
        self._parts: list[list[np.ndarray]] = []  # Each window's share of the fields of a graph.
        self._count = 0
        # The regions along the bottom or right side of a window, by the next window's corner.
        self._bottoms: dict[tuple[int, int], np.ndarray] = {}
        self._rights: dict[tuple[int, int], np.ndarray] = {}

    def add(self, part: WindowRegions) -> np.ndarray:
        """Take the next window, in row order. Returns each region's number here, or -1."""
        graph, window = part.graph, part.window
        is_kept = graph.is_open.copy()
        is_kept[graph.pairs] = True
        numbers = np.where(is_kept, np.cumsum(is_kept) + (self._count - 1), -1).astype("int32")
        self._count += int(is_kept.sum())
        top, left, bottom, right = (numbers[side] for side in _sides(part.image()))
        self._bottoms[window.bottom, window.left] = bottom
        self._rights[window.top, window.right] = right
        pairs, borders = [numbers[graph.pairs]], [graph.borders]
        for side, earlier in ((top, self._bottoms), (left, self._rights)):
            if (other := earlier.pop((window.top, window.left), None)) is not None:
                firsts = np.flatnonzero(np.diff(side, prepend=-1) | np.diff(other, prepend=-1))
                pairs.append(np.array([side[firsts], other[firsts]]))
                borders.append(np.diff(firsts, append=len(side)))
        kept = [field[is_kept] for field in (graph.classes, graph.sizes, graph.ids, graph.is_open)]
        self._parts.append([*kept, np.hstack(pairs), np.hstack(borders)])
        return numbers

    def joined(self) -> tuple[RegionGraph, np.ndarray]:
        """After the last window: the whole regions, and which of them each number belongs to."""
        graph = RegionGraph(*map(np.hstack, zip(*self._parts, strict=True)))
        self._parts.clear()
        return replace(graph, is_open=np.zeros(len(graph), bool)).joined()


def _sides(image: np.ndarray) -> tuple[np.ndarray, ...]:
    """In the order of a window's edges: top, left, bottom and right."""
    return image[0], image[:, 0], image[-1], image[:, -1]
