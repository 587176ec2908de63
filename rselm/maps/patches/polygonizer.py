"""Turn a map of any size into polygons. Only the outlines of unfinished patches stay in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from rselm.core import limits
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.gis.reading import Rasters
from rselm.maps.class_raster import ClassRaster
from rselm.maps.patches.outlines import Segments, link, pixel_counts, simplified, trace
from rselm.maps.patches.windows import Seams, WindowPatches

# Polygons are built and written about this many segments at a time.
BATCH_SEGMENTS = 250_000


class Patches(NamedTuple):
    """Whole patches. One can be listed more than once."""

    ids: np.ndarray
    classes: np.ndarray
    hectares: np.ndarray
    last_windows: np.ndarray  # The number of the last window in which each has pixels.

    def take(self, rows: np.ndarray) -> "Patches":
        return Patches(*(column[rows] for column in self))


class Traced(NamedTuple):
    finished: Patches  # The patches that end in this window.
    segments: dict[int, Segments]  # By the window in which their patch ends.


class Batch(NamedTuple):
    patches: list[Patches]
    segments: list[Segments]


class Shapes(NamedTuple):
    polygons: np.ndarray
    classes: np.ndarray
    pixels: np.ndarray
    hectares: np.ndarray  # Those of its pixels.
    scales: np.ndarray  # The polygon's area over its pixels'. It is 1 unless it was simplified.


@dataclass(frozen=True)
class Polygonizer:
    """``find``, ``trace`` and ``build`` can run on threads. The other two methods go in order."""

    raster: ClassRaster
    ground: GroundArea
    rasters: Rasters
    tolerance: float  # In pixels.

    def find(self, window: Window) -> WindowPatches:
        return self._patches(self.raster.read(window, self.rasters), window)

    def join(self, parts: Iterable[WindowPatches]) -> list[Patches]:
        """For each window, the whole patches that its open ones belong to."""
        seams, opened, count, no_class = Seams(), [], 0, self.raster.legend.no_class
        for part in parts:
            opened.append(int((seams.add(part) >= 0).sum()))
            count += int(((part.graph.classes != no_class) & ~part.graph.is_open).sum())
            self._check_count(count)
        graph, whole = seams.joined()
        self._check_count(count + int((graph.classes != no_class).sum()))
        last_windows = np.zeros(len(graph), "int64")
        np.maximum.at(last_windows, whole, np.repeat(np.arange(len(opened)), opened))
        patches = Patches(graph.ids, graph.classes, graph.sizes, last_windows)
        return [patches.take(own) for own in np.split(whole, np.cumsum(opened)[:-1])]

    def trace(self, number: int, window: Window, opened: Patches) -> Traced:
        grid, no_class, outer = self.raster.grid, self.raster.legend.no_class, window.grown(1)
        padded, inside = np.full(outer.shape, no_class), outer.overlap(grid.window)
        padded[inside.within(outer)] = self.raster.read(inside, self.rasters)
        found = self._patches(padded[1:-1, 1:-1], window)
        graph, image = found.graph, found.image()
        patches = Patches(graph.ids, graph.classes, graph.sizes, np.full(len(graph), number))
        for column, whole in zip(patches, opened, strict=True):
            column[graph.is_open] = whole
        segments = trace(padded, image, window, grid.width)
        is_mapped = patches.classes != no_class
        if self.tolerance and is_mapped.sum() > 1:
            segments = simplified(segments, image, is_mapped, window, grid.width, self.tolerance)
        elif self.tolerance:  # The next window may keep a vertex where a border crosses the seam.
            segments = segments._replace(is_vertex=np.ones(len(segments.keys), bool))
        segments = segments.take(is_mapped[segments.patches])
        ends = patches.last_windows[segments.patches]
        segments = segments._replace(patches=patches.ids[segments.patches])
        return Traced(
            patches.take(is_mapped & (patches.last_windows == number)),
            {end: segments.take(ends == end) for end in np.unique(ends).tolist()},
        )

    def batches(self, windows: Iterable[Traced]) -> Iterator[Batch]:
        waiting: dict[int, list[Segments]] = defaultdict(list)
        batch = Batch([], [])
        for number, (finished, segments) in enumerate(windows):
            for end, own in segments.items():
                waiting[end].append(own)
            batch.patches.append(finished)
            batch.segments.extend(waiting.pop(number, ()))
            if sum(len(own.keys) for own in batch.segments) >= BATCH_SEGMENTS:
                yield batch
                batch = Batch([], [])
        if batch.segments:
            yield batch

    def build(self, batch: Batch) -> Shapes:
        grid, segments = self.raster.grid, Segments.join(batch.segments)
        batch.segments.clear()  # One patch can have millions, so they are not held twice.
        patches = Patches(*map(np.concatenate, zip(*batch.patches, strict=True)))
        patches = patches.take(np.unique(patches.ids, return_index=True)[1])
        segments = segments._replace(
            patches=patches.ids.searchsorted(segments.patches).astype("int32")
        )
        pixels, hectares = pixel_counts(segments, grid.width), patches.hectares
        polygons = link(segments, grid.width, grid.to_world)
        drawn = (
            shapely.area(polygons) / abs(grid.transform.determinant) if self.tolerance else pixels
        )
        return Shapes(polygons, patches.classes, pixels, hectares, drawn / pixels)

    def _patches(self, classes: np.ndarray, window: Window) -> WindowPatches:
        sizes, grid = self.ground.hectares(window), self.raster.grid
        return WindowPatches.of(classes, sizes, window, grid, with_pairs=False)

    def _check_count(self, count: int) -> None:
        if count > limits.POLYGONS:
            hectares = np.nan_to_num(50 * self.ground.pixel_hectares, nan=1)
            raise InputError(
                f"{self.raster.name} would give more than the limit of {limits.POLYGONS:,} "
                "polygons. Remove its small patches first, as with rselm clean --min-area "
                f"{np.format_float_positional(hectares, 1, fractional=False, trim='-')}."
            )
