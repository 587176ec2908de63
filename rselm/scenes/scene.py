"""The scene interface: bands on a grid, and a way to read any window of them."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from rselm.base.bands import DECIBELS, EMBEDDING, Band, OfferedBand
from rselm.base.messages import listing
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.reading import Rasters
from rselm.options.scenes import SceneOptions
from rselm.results import AssetUse, SceneSummary, SourceScene
from rselm.scenes.recipe import ModelInputs, Recipe

# A pixel's status is an index into this list. If several apply, the highest index wins.
STATUSES = (
    "valid",
    "cloud or shadow",
    "zero fill",
    "undeclared fill",
    "nodata",
    "outside the mask",
)
VALID, CLOUD, ZERO_FILL, OTHER_FILL, NODATA, OUTSIDE = range(len(STATUSES))
PANEL_WIDTH = 8192
SAMPLED_WINDOW = (128, 128)
# These fields of a combined scene only list or count its sources, and decide no pixel.
_OF_SOURCES = (
    "name", "kind", "files", "file_bands", "cloud_layers", "overpass", "sources", "assets", "depth",
    "window_shape",
)  # fmt: skip
Assumption = Literal["likely", "doubtful"] | None


class Observation(NamedTuple):
    """The statuses, such as valid or cloud, that one of several combined scenes has in a window."""

    source: str  # Its name in ``Scene.sources``.
    window: Window
    status: np.ndarray
    warnings: tuple[str, ...] = ()  # See `Scene.late_warnings`.


class Overpass(NamedTuple):
    """When a satellite saw a scene. Neighbouring tiles and reprocessed copies share it."""

    satellite: str
    time: datetime.datetime
    processed: tuple[str, ...]  # It sorts later for a later processing. Empty if that is unknown.


class Block(NamedTuple):
    """The pixels of one window. Values are arbitrary wherever the status is not VALID."""

    values: np.ndarray  # bands x rows x columns
    status: np.ndarray  # rows x columns
    observed: tuple[Observation, ...] = ()  # Their windows can reach past this one.


class SceneGroups(ABC):
    """The scenes that one scene combines, in groups such as overpasses or days."""

    fingerprint = ()  # See `Scene.fingerprint`.

    @abstractmethod
    def scenes_in(self, window: Window) -> list[list["Scene"]]:
        """Those that touch a window, in their order."""


@dataclass(frozen=True, kw_only=True)
class Scene(ABC):
    """A source of pixels. It holds no open file, so it can be sent to another process.

    A scene reads files, or is made from other scenes. One that reads files marks its own fill and
    clouds, so the scenes made from it need no knowledge of products.
    """

    name: str
    kind: str  # Such as "stack" or "Landsat 8", for reports.
    grid: Grid
    bands: list[Band]
    offered_bands: int  # How many bands there were to choose from.
    dtype: np.dtype[Any]
    window_shape: tuple[int, int]  # The shape of window that is quickest to read.
    extent: Window  # The part of the grid that can hold valid pixels.
    files: tuple[str, ...] = ()
    file_bands: tuple[OfferedBand, ...] = ()  # The bands in the files, of the first scene only.
    cloud_layers: tuple[str, ...] = ()  # The names of the layers that mask its clouds.
    # Where its scale is unknown, and it was taken to be a model's: whether that is in doubt.
    assumed_scale: Assumption = None
    overpass: Overpass | None = None
    has_area_mask: bool = False
    date: datetime.date | None = None  # When it was acquired, if it is of one date.
    dates: tuple[datetime.date, ...] = ()  # The dates of a series made by --combine dates.
    sources: tuple[SourceScene, ...] = ()  # The scenes that were combined.
    combined: SceneGroups | None = None  # The same scenes, to read.
    depth: int = 0  # About this many of them overlap at most.
    assets: tuple[AssetUse, ...] = ()  # What became of each raster that the user gave.
    recipe: Recipe | None = None  # None unless the bands include dates, indices or layers.

    @abstractmethod
    def read(self, window: Window, rasters: Rasters) -> Block:
        """Read a window that lies inside the grid. The caller may change the arrays.

        Several threads call this at once. ``SceneReader`` also reads past the grid's edges.
        """

    @property
    def windows(self) -> list[Window]:
        """The windows to read, row by row. A wide mosaic is read in panels that fit the cache."""
        windows = self.extent.split(self.window_shape)
        if self.sources and self.extent.shape[1] > 1.5 * PANEL_WIDTH:
            windows.sort(key=lambda window: window.left // PANEL_WIDTH)
        return windows

    @property
    def fingerprint(self) -> object:
        """What decides the pixels of a combined scene, apart from its sources.

        Those count only for the tiles that they touch, so that a scene can be taken out of a run.
        """
        rest = {name: value for name, value in vars(self).items() if name not in _OF_SOURCES}
        return (type(self), rest) if self.combined else None

    @property
    def pixel_bytes(self) -> int:
        return len(self.bands) * self.dtype.itemsize + 1 + self.depth

    @property
    def courses(self) -> list[list[int]]:
        """For each thing that the scene measures, the position of its band on each date.

        A series has each date's bands, then each index on all dates, and then the further layers.
        Those have only one position, as has every band of a scene without dates.
        """
        undated = sum(len(layer.features) for layer in self.recipe.extras) if self.recipe else 0
        end = len(self.bands) - undated if self.dates else 0
        by_date: dict[str, list[int]] = {}
        for at, band in enumerate(self.bands[:end]):
            by_date.setdefault(band.name.partition(" ")[0], []).append(at)
        dated = map(list, zip(*by_date.values(), strict=True))
        return [*dated, *([at] for at in range(end, len(self.bands)))]

    @property
    def is_brightness(self) -> bool:
        """False if most bands are signed values, which a root of the brightness does not suit."""
        return 2 * sum(band.units in (DECIBELS, EMBEDDING) for band in self.bands) <= len(
            self.bands
        )

    @property
    def why_all_cloud(self) -> str:
        """What to tell the user if clouds leave nothing to work with."""
        return (
            f"It is all cloud by {listing(self.cloud_layers, 3)}. --keep-clouds turns a product's "
            "own layers off. For a mask of --clouds, give the values that mean clear to --clear."
        )

    def blank(self, window: Window, status: int = NODATA) -> Block:
        values = np.zeros((len(self.bands), *window.shape), self.dtype)
        return Block(values, np.full(window.shape, status, "uint8"))

    def assembled(
        self, window: Window, parts: Sequence[Window], read: Callable[[Window], Block]
    ) -> Block:
        """A window that is copied together from other windows. The rest of it is nodata."""
        is_covered = sum(part.overlap(window).size for part in parts) == window.size
        values = (np.empty if is_covered else np.zeros)(
            (len(self.bands), *window.shape), self.dtype
        )
        whole, observed = Block(values, np.full(window.shape, NODATA, "uint8")), list[Observation]()
        for part in parts:
            shared, block = part.overlap(window), read(part)
            whole.values[shared.within(window)] = block.values[shared.within(part)]
            whole.status[shared.within(window)] = block.status[shared.within(part)]
            observed += block.observed
        return whole._replace(observed=tuple(observed))

    def sample(self) -> np.ndarray:
        """Some thousand valid pixels from a few places, as pixels x bands. There can be none."""
        parts = [np.zeros((0, len(self.bands)))]
        with Rasters() as rasters, suppress(InputError):  # Damage is reported while mapping.
            for window in islice(self.extent.scattered(SAMPLED_WINDOW), 64):
                block = self.read(window, rasters)
                pixels = block.values[:, block.status == VALID].T
                parts += [pixels[:: len(pixels) // 500 + 1]] if len(pixels) else []
                if len(parts) > 8:
                    break
        return np.concatenate(parts)

    def preview(self, window: Window, shape: tuple[int, int], rasters: Rasters) -> Block | None:
        """A window in a smaller shape, from its files' overviews, or None if it has none.

        It is only to look at. Its values can be averages, and its clouds are not masked.
        """
        return None

    def with_fewest_bands(self) -> "Scene":
        """A scene with the same clouds and fill. It has fewer bands, if that is quicker to read."""
        return self

    def late_warnings(self) -> tuple[str, ...]:
        """The warnings on a scene whose files were not opened until it was read."""
        return ()

    def stored_value(self, value: float) -> float:
        """The value that the first band's file holds where ``read`` gives ``value``."""
        return value

    def description(self, **changes: Any) -> dict[str, Any]:
        """The fields for a scene that is made from this one."""
        return {field.name: getattr(self, field.name) for field in fields(Scene)} | changes

    def model_inputs(self, options: SceneOptions) -> ModelInputs:
        """What a model needs from other scenes, if it is trained on this one with these options."""
        asked = options.bands, options.combine, bool(options.clouds), options.band_names
        return ModelInputs(self.bands, self.offered_bands, self.recipe, *asked)

    def summary(self, pixels: dict[str, int] | None = None) -> SceneSummary:
        summary = summarise(self.name, self.kind, self.grid, self.bands, pixels)
        return replace(summary, sources=list(self.sources))


def is_missing(layer: np.ndarray, nodata: tuple[float, ...]) -> np.ndarray | bool:
    """Flag the pixels of a band that are nodata, NaN or infinite. Returns False if none can be."""
    missing: np.ndarray | bool = False
    if layer.dtype.kind == "f":
        # No measurement is this large, but undeclared fill often is. NaN fails the test too.
        missing = ~(np.abs(layer) < 1e37)
        nodata = tuple(value for value in nodata if abs(value) < 1e37)
    else:
        # Fill is usually the lowest value. Finding that is quicker than comparing every pixel.
        lowest = layer.min() if nodata and layer.size else 0
        nodata = tuple(int(v) for v in nodata if float(v).is_integer() and v >= lowest)
    for value in nodata:
        missing = (layer == value) if missing is False else missing | (layer == value)
    return missing


def summarise(
    name: str, kind: str, grid: Grid, bands: list[Band], pixels: dict[str, int] | None
) -> SceneSummary:
    return SceneSummary(
        name,
        kind,
        grid.width,
        grid.height,
        grid.crs_name,
        grid.pixel_size,
        grid.bounds,
        bands,
        pixels,
    )
