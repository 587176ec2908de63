"""Pixel grids and their windows. This is arithmetic only, and opens no file."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from rasterio.crs import CRS
from rasterio.transform import Affine

Bounds = tuple[float, float, float, float]

WINDOW_PIXELS = 512 * 512
WINDOW_VALUES = 1 << 22
# A file's tile or strip is read whole up to this size, since a part takes as long to decode.
LARGEST_WINDOW_VALUES = 1 << 24


class Window(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        return max(self.bottom - self.top, 0), max(self.right - self.left, 0)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        return (self.top, self.bottom), (self.left, self.right)

    @classmethod
    def around(cls, pixel_bounds: Any) -> "Window":
        """The pixels that bounds in pixel coordinates can touch."""
        left, top, right, bottom = (math.floor(value) for value in pixel_bounds)
        return cls(top, left, bottom + 1, right + 1)

    @classmethod
    def around_pixels(cls, rows: np.ndarray, columns: np.ndarray) -> "Window":
        """The smallest window that holds these pixels."""
        return cls(int(rows.min()), int(columns.min()), int(rows.max()) + 1, int(columns.max()) + 1)

    @classmethod
    def holding(cls, windows: Iterable["Window"]) -> "Window":
        """The smallest window that holds all of these."""
        tops, lefts, bottoms, rights = zip(*windows, strict=True)
        return cls(min(tops), min(lefts), max(bottoms), max(rights))

    def around_marked(self, is_marked: np.ndarray) -> "Window":
        """The smallest part of this window that holds its marked pixels. There must be some."""
        rows, columns = (np.flatnonzero(is_marked.any(axis)) for axis in (1, 0))
        return Window.around_pixels(rows + self.top, columns + self.left)

    def moved(self, rows: int, columns: int) -> "Window":
        return Window(
            self.top + rows, self.left + columns, self.bottom + rows, self.right + columns
        )

    def grown(self, margin: int) -> "Window":
        return Window(
            self.top - margin, self.left - margin, self.bottom + margin, self.right + margin
        )

    def overlap(self, other: "Window") -> "Window":
        return Window(
            max(self.top, other.top),
            max(self.left, other.left),
            min(self.bottom, other.bottom),
            min(self.right, other.right),
        )

    def within(self, outer: "Window") -> tuple[Any, slice, slice]:
        """The index of this window in an array, of any depth, that covers ``outer``."""
        rows = slice(self.top - outer.top, self.bottom - outer.top)
        return ..., rows, slice(self.left - outer.left, self.right - outer.left)

    def tiles(self, shape: tuple[int, int]) -> Iterator["Window"]:
        """The whole tiles, counted from the grid's corner, that this window touches, row by row."""
        height, width = shape
        for top in range(self.top // height * height, self.bottom, height):
            for left in range(self.left // width * width, self.right, width):
                yield Window(top, left, top + height, left + width)

    def split(self, shape: tuple[int, int]) -> list["Window"]:
        return [tile.overlap(self) for tile in self.tiles(shape)] if self.size else []

    def scattered(self, shape: tuple[int, int]) -> Iterator["Window"]:
        """Cover this window with tiles, in an order that starts in the middle and jumps about."""
        rows, columns = (-(-whole // part) for whole, part in zip(self.shape, shape, strict=True))
        total, middle = rows * columns, rows // 2 * columns + columns // 2
        # A step that shares no factor with the total visits every tile once.
        step = next(n for n in count(round(0.382 * total)) if math.gcd(n, total) == 1)
        for number in range(total):
            row, column = divmod((middle + number * step) % total, columns)
            top, left = self.top + row * shape[0], self.left + column * shape[1]
            yield Window(top, left, top + shape[0], left + shape[1]).overlap(self)


@dataclass(frozen=True)
class Grid:
    height: int
    width: int
    transform: Affine
    crs: CRS | None

    @classmethod
    def of(cls, dataset: Any) -> "Grid":
        return cls(dataset.height, dataset.width, dataset.transform, dataset.crs or None)

    @classmethod
    def from_plain(
        cls, height: int, width: int, transform: Iterable[float], wkt: str | None
    ) -> "Grid":
        return cls(height, width, Affine(*transform), CRS.from_wkt(wkt) if wkt else None)

    @property
    def window(self) -> Window:
        return Window(0, 0, self.height, self.width)

    @property
    def pixel_size(self) -> tuple[float, float]:
        matrix = self.transform
        return math.hypot(matrix.a, matrix.d), math.hypot(matrix.b, matrix.e)

    @property
    def bounds(self) -> Bounds:
        x, y = self._corners().T
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    @property
    def crs_name(self) -> str | None:
        if self.crs is None:
            return None
        if code := self.crs.to_authority():
            return ":".join(code)
        text = self.crs.to_wkt()
        if (name := text.split('"')[1]).lower() not in ("unknown", "unnamed"):
            return name
        # A CRS that was made from parameters, as those of MODIS often are, has no name of its own.
        projection = re.search(r'(?:PROJECTION|METHOD)\["([^"]+)"', text)
        return projection[1].replace("_", " ") if projection else "Unnamed CRS"

    @property
    def flips(self) -> tuple[bool, bool]:
        """Whether to reverse the rows, and the columns, so that a picture is not mirrored."""
        if self.transform.is_identity:  # A plain image counts its rows from the top.
            return False, False
        runs_west = self.transform.a < 0
        return (self.transform.determinant > 0) != runs_west, runs_west

    @property
    def is_placed(self) -> bool:
        """False for a plain image, whose coordinates only count its pixels."""
        is_counting = self.pixel_size == (1, 1) and min(map(abs, self.bounds[::2])) <= 0.5
        return bool(self.crs) or not is_counting

    def part(self, window: Window) -> "Grid":
        """The grid of a window, which can reach past this grid's edges."""
        corner = Affine.translation(window.left, window.top)
        return Grid(*window.shape, self.transform * corner, self.crs)

    def divided(self, parts: int) -> "Grid":
        """The grid in which each side of a pixel is divided into so many parts."""
        transform = self.transform * Affine.scale(1 / parts)
        return Grid(self.height * parts, self.width * parts, transform, self.crs)

    def to_world(self, points: np.ndarray) -> np.ndarray:
        """Convert points from (column, row), counted from the top left corner, to (x, y)."""
        return _apply(self.transform, points)

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        return _apply(~self.transform, points)

    def centres(self, pixel_ids: np.ndarray) -> np.ndarray:
        """The (x, y) of pixels, which ``pixel_ids`` count row by row."""
        rows, columns = np.divmod(pixel_ids, self.width)
        return self.to_world(np.column_stack([columns, rows]) + 0.5)

    def cells_under(self, other: "Grid", pixel_ids: np.ndarray, world_width: float) -> np.ndarray:
        """Locate another grid's pixels on this one, as (column, row), maybe off it or not finite.

        ``world_width`` is the step in x that goes once around the world, or 0 if there is none.
        """
        cells = np.column_stack(np.divmod(pixel_ids, other.width)[::-1])
        return np.floor(self.pixels_under(other, cells + 0.5, world_width))

    def pixels_under(self, other: "Grid", places: np.ndarray, world_width: float = 0) -> np.ndarray:
        """As `cells_under`, from any (column, row) of the other grid, and without rounding."""
        points = other.to_world(places)
        if self.crs and other.crs and self.crs != other.crs:
            from pyproj import Transformer  # It is slow to import, and predict does not need it.

            project = Transformer.from_crs(other.crs.to_wkt(), self.crs.to_wkt(), always_xy=True)
            points = np.column_stack(project.transform(*points.T))
        with np.errstate(invalid="ignore"):
            if world_width:
                turns = np.round((points[:, 0] - sum(self.bounds[::2]) / 2) / world_width)
                points[:, 0] -= turns * world_width
            return self.to_pixels(points)

    def in_degrees(self, places: np.ndarray) -> list[float] | None:
        """The longitude and latitude of one (column, row), if the grid lies on the globe."""
        if not self.crs or not (self.crs.is_geographic or self.crs.is_projected):
            return None
        globe = Grid(1, 1, Affine.identity(), CRS.from_epsg(4326))
        degrees = globe.pixels_under(self, places, 360)[0]
        return degrees.tolist() if np.isfinite(degrees).all() else None

    def covers_same_ground(self, other: "Grid") -> bool:
        """Whether the corners agree to a hundredth of this grid's pixel, in one CRS."""
        gaps = self.to_pixels(other._corners()) - self.to_pixels(self._corners())
        return self.crs == other.crs and bool(np.abs(gaps).max() < 0.01)

    def corners_of(self, other: "Grid") -> np.ndarray:
        """The (column, row) on this grid of each corner of another grid in the same CRS."""
        return self.to_pixels(other._corners())

    def matches(self, other: "Grid") -> bool:
        return self.window == other.window and self.covers_same_ground(other)

    def _corners(self) -> np.ndarray:
        return self.to_world(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * [self.width, self.height])


def describe_bounds(bounds: Any) -> str:
    digits = 4 if max(map(abs, bounds)) <= 360 else 0
    left, bottom, right, top = (f"{value:.{digits}f}" for value in bounds)
    return f"x {left} to {right}, y {bottom} to {top}"


def window_shape(stored: tuple[int, int], width: int, bands: int) -> tuple[int, int]:
    """A window of whole tiles or strips that is small enough to stay in the CPU's cache."""
    pixels = min(WINDOW_PIXELS, WINDOW_VALUES // bands)
    block_height, block_width = stored[0], min(stored[1], width)
    columns = max(math.isqrt(pixels) // block_width, 1) * block_width
    rows = max(pixels // columns // block_height, 1) * block_height
    while rows * columns * bands > LARGEST_WINDOW_VALUES:
        if rows > 1 and (block_width == width or columns == 1):
            rows = -(-rows // 2)
        else:
            columns = -(-columns // 2)
    return rows, columns


def _apply(matrix: Affine, points: np.ndarray) -> np.ndarray:
    x, y = points[:, 0], points[:, 1]
    return np.column_stack(
        [matrix.a * x + matrix.b * y + matrix.c, matrix.d * x + matrix.e * y + matrix.f]
    )
