"""Turn a map of any size into polygons. Only the outlines of unfinished regions stay in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from rselm.analysis.regions.outlines import Segments, link, pixel_counts, simplified, trace
from rselm.analysis.regions.windows import Seams, WindowRegions
from rselm.base import limits
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.gis.reading import Rasters
from rselm.map_files.class_raster import ClassRaster

# Polygons are built and written about this many segments at a time.
BATCH_SEGMENTS = 250_000


class Regions(NamedTuple):
    """Complete regions, with their sizes in the whole map. A region can be listed twice."""

    ids: np.ndarray
    classes: np.ndarray
    hectares: np.ndarray
    last_windows: np.ndarray  # The number of the last window in which each has pixels.

    def take(self, rows: np.ndarray) -> "Regions":
        return Regions(*(column[rows] for column in self))


class Traced(NamedTuple):
    finished: Regions  # The regions that end in this window.
    segments: dict[int, Segments]  # By the window in which their region ends.


class Batch(NamedTuple):
    regions: list[Regions]
    segments: list[Segments]


class Shapes(NamedTuple):
    polygons: np.ndarray
    classes: np.ndarray
    pixels: np.ndarray
    hectares: np.ndarray  # Those of its pixels.
    scales: np.ndarray  # The polygon's area over its pixels'. It is 1 unless it was simplified.


@dataclass(frozen=True)
class Polygonizer:
    """Traces a map's regions, in the steps find, join, trace, batches and build.

    ``find``, ``trace`` and ``build`` can run on threads. The other two take the windows in order.
    """

    raster: ClassRaster
    ground: GroundArea
    rasters: Rasters
    tolerance: float  # In pixels.

    def find(self, window: Window) -> WindowRegions:
        return self._regions(self.raster.read(window, self.rasters), window)

    def join(self, parts: Iterable[WindowRegions]) -> list[Regions]:
        """For each window, the whole regions that its open ones belong to."""
        seams, opened, count, no_class = Seams(), [], 0, self.raster.legend.no_class
        for part in parts:
            opened.append(int((seams.add(part) >= 0).sum()))
            count += int(((part.graph.classes != no_class) & ~part.graph.is_open).sum())
            self._check_count(count)
        graph, whole = seams.joined()
        self._check_count(count + int((graph.classes != no_class).sum()))
        last_windows = np.zeros(len(graph), "int64")
        np.maximum.at(last_windows, whole, np.repeat(np.arange(len(opened)), opened))
        regions = Regions(graph.ids, graph.classes, graph.sizes, last_windows)
        return [regions.take(numbers) for numbers in np.split(whole, np.cumsum(opened)[:-1])]

    def trace(self, number: int, window: Window, opened: Regions) -> Traced:
        grid, no_class, outer = self.raster.grid, self.raster.legend.no_class, window.grown(1)
        padded, inside = np.full(outer.shape, no_class), outer.overlap(grid.window)
        padded[inside.within(outer)] = self.raster.read(inside, self.rasters)
        local = self._regions(padded[1:-1, 1:-1], window)
        graph, image = local.graph, local.image()
        regions = Regions(graph.ids, graph.classes, graph.sizes, np.full(len(graph), number))
        for column, whole in zip(regions, opened, strict=True):
            column[graph.is_open] = whole
        segments = trace(padded, image, window, grid.width)
        is_mapped = regions.classes != no_class
        if self.tolerance and is_mapped.sum() > 1:
            segments = simplified(segments, image, is_mapped, window, grid.width, self.tolerance)
        elif self.tolerance:  # The next window may keep a vertex where a border crosses the seam.
            segments = segments._replace(is_vertex=np.ones(len(segments.keys), bool))
        segments = segments.take(is_mapped[segments.regions])
        ends = regions.last_windows[segments.regions]
        segments = segments._replace(regions=regions.ids[segments.regions])
        return Traced(
            regions.take(is_mapped & (regions.last_windows == number)),
            {end: segments.take(ends == end) for end in np.unique(ends).tolist()},
        )

    def batches(self, windows: Iterable[Traced]) -> Iterator[Batch]:
        waiting: dict[int, list[Segments]] = defaultdict(list)
        batch = Batch([], [])
        for number, (finished, segments) in enumerate(windows):
            for end, part in segments.items():
                waiting[end].append(part)
            batch.regions.append(finished)
            batch.segments.extend(waiting.pop(number, ()))
            if sum(len(part.keys) for part in batch.segments) >= BATCH_SEGMENTS:
                yield batch
                batch = Batch([], [])
        if batch.segments:
            yield batch

    def build(self, batch: Batch) -> Shapes:
        grid, segments = self.raster.grid, Segments.join(batch.segments)
        batch.segments.clear()  # One region can have millions, so they are not held twice.
        regions = Regions(*map(np.concatenate, zip(*batch.regions, strict=True)))
        regions = regions.take(np.unique(regions.ids, return_index=True)[1])
        segments = segments._replace(
            regions=regions.ids.searchsorted(segments.regions).astype("int32")
        )
        pixels, hectares = pixel_counts(segments, grid.width), regions.hectares
        polygons = link(segments, grid.width, grid.to_world)
        drawn = (
            shapely.area(polygons) / abs(grid.transform.determinant) if self.tolerance else pixels
        )
        return Shapes(polygons, regions.classes, pixels, hectares, drawn / pixels)

    def _regions(self, classes: np.ndarray, window: Window) -> WindowRegions:
        sizes, grid = self.ground.hectares(window), self.raster.grid
        return WindowRegions.of(classes, sizes, window, grid, with_pairs=False)

    def _check_count(self, count: int) -> None:
        if count > limits.POLYGONS:
            hectares = np.nan_to_num(50 * self.ground.pixel_hectares, nan=1)
            raise InputError(
                f"{self.raster.name} would give more than the limit of {limits.POLYGONS:,} "
                "polygons. Remove its small regions first, as with rselm clean --min-area "
                f"{np.format_float_positional(hectares, 1, fractional=False, trim='-')}."
            )
