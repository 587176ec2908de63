"""Where a catalogue says that its items lie, and their windows on a grid."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np
from rasterio.crs import CRS
from rasterio.transform import Affine

from rselm.gis.antimeridian import nearest_repeat, world_width
from rselm.gis.grid import Bounds, Grid, Window
from rselm.gis.stac import Fields, Item

DEGREES = "EPSG:4326"
GLOBE = Grid(180_000, 360_000, Affine(0.001, 0, -180, 0, -0.001, 90), CRS.from_string(DEGREES))
# Providers simplify an outline in degrees, so valid pixels can lie this share of its size outside.
MARGIN = 0.03
# A box is reprojected at this many points on each side, as GDAL does it.
_SIDE_POINTS = 23
_BOXES_AT_ONCE = 1000


class Footprint(NamedTuple):
    crs: str
    bounds: Bounds
    is_exact: bool  # Whether these are the bounds of its files.

    def with_margin(self, window: Window) -> Window:
        """Its window, grown to hold every pixel that can be valid."""
        return window.grown(2 if self.is_exact else 2 + int(MARGIN * max(window.shape)))


def footprint_of(item: Item) -> Footprint | None:
    """The bounds of an item's grid if it states them, and otherwise its box in degrees."""
    grids = []
    for fields in (item.properties, *item.assets.values()):
        if fields.keys() & {"proj:transform", "proj:bbox"}:
            with suppress(KeyError, TypeError, ValueError):
                grids.append(_projected(item.properties | fields))
    if grids:  # A preview can be a little smaller than the bands.
        lefts, bottoms, rights, tops = zip(
            *(b for crs, b in grids if crs == grids[0][0]), strict=True
        )
        return Footprint(grids[0][0], (min(lefts), min(bottoms), max(rights), max(tops)), True)
    with suppress(KeyError, TypeError, ValueError, IndexError):
        if item.bbox:
            half = len(item.bbox) // 2  # It can have heights too.
            west, south, east, north = map(float, (*item.bbox[:2], *item.bbox[half : half + 2]))
        else:
            x, y = np.array(item.geometry["coordinates"][0], float)[:, :2].T
            west, south, east, north = x.min(), y.min(), x.max(), y.max()
        if west != east and south < north:
            return Footprint(DEGREES, (west, south, east + 360 * (east < west), north), False)
    return None


def _projected(fields: Fields) -> tuple[str, Bounds]:
    crs = str(fields.get("proj:code") or f"EPSG:{int(fields['proj:epsg'])}")
    if "proj:transform" in fields and "proj:shape" in fields:
        (rows, columns), transform = fields["proj:shape"], Affine(*fields["proj:transform"][:6])
        x, y = zip(
            *(transform * corner for corner in product((0, columns), (0, rows))), strict=True
        )
        return crs, (min(x), min(y), max(x), max(y))
    left, bottom, right, top = map(float, fields["proj:bbox"])
    return crs, (left, bottom, right, top)


def windows_on(grid: Grid, footprints: Sequence[Footprint]) -> list[Window]:
    """The window around each footprint. One that cannot be reprojected is empty."""
    from pyproj import Transformer, exceptions  # It is slow to import, and few runs need it.

    by_crs, edges = defaultdict(list), np.zeros((len(footprints), 4))
    for at, footprint in enumerate(footprints):
        by_crs[footprint.crs].append(at)
    for crs, positions in by_crs.items():
        with suppress(exceptions.ProjError), np.errstate(invalid="ignore"):
            project = Transformer.from_crs(crs, grid.crs and grid.crs.to_wkt(), always_xy=True)
            for start in range(0, len(positions), _BOXES_AT_ONCE):
                some = positions[start : start + _BOXES_AT_ONCE]
                x, y = project.transform(*_outlines([footprints[at].bounds for at in some]))
                edges[some] = _edges(grid, x, y)
    edges[~np.isfinite(edges).all(axis=1)] = 0
    return [Window(*row) for row in edges.astype("int64").tolist()]


def _outlines(boxes: list[Bounds]) -> tuple[np.ndarray, np.ndarray]:
    """The x and the y of points around each box, as boxes x points."""
    left, bottom, right, top = np.array(boxes).T[..., None]
    along, ends = np.tile(np.linspace(0, 1, _SIDE_POINTS), 2), np.repeat([0, 1], _SIDE_POINTS)
    across, up = np.concatenate([along, ends]), np.concatenate([ends, along])
    return left + (right - left) * across, bottom + (top - bottom) * up


def _edges(grid: Grid, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The top, left, bottom and right of the pixels around each outline."""
    if width := world_width(grid.crs):
        x = nearest_repeat(x, nearest_repeat(x[:, :1], sum(grid.bounds[::2]) / 2, width), width)
    places = grid.to_pixels(np.column_stack([x.ravel(), y.ravel()])).reshape(*x.shape, 2)[..., ::-1]
    return np.hstack([np.floor(places.min(axis=1) + 0.01), np.ceil(places.max(axis=1) - 0.01)])
