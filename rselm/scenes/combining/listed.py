"""The scenes of a large catalogue. Each is known by its footprint, and opened when it is read."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.item_footprints import windows_on
from rselm.gis.output_grid import window_on
from rselm.gis.reading import Rasters
from rselm.gis.tile_caches import SharedTiles
from rselm.scenes.acquisition import time_in
from rselm.scenes.combining.placing import CACHE_BYTES, placed
from rselm.scenes.files.band_files import processing_of
from rselm.scenes.finding.catalogue import Entry
from rselm.scenes.scene import Block, Scene

# A process remembers the headers of this many scenes, which is more than overlap in one tile.
REMEMBERED = 512
# It gives the scene of an item, and adds the remarks on it.
OpenEntry = Callable[[Entry, Remarks], Scene]


@dataclass(frozen=True, eq=False)
class _Opener:
    open_entry: OpenEntry

    def __reduce__(self) -> tuple[Any, ...]:
        return _Opener, (self.open_entry,)

    @cached_property
    def _cache(self) -> SharedTiles:
        return SharedTiles(REMEMBERED)

    def opened(self, scene: "ListedScene") -> tuple[Scene, Scene, tuple[str, ...]]:
        """The item on the scene's grid, the same with fewest bands, and its warnings."""

        def open_now() -> tuple[Scene, Scene, tuple[str, ...]]:
            own = self.open_entry(scene.entry, remarks := Remarks())
            if not _lies_in(own, scene.grid, scene.stated, scene.entry):
                raise InputError(
                    f"The files of {scene.name} do not lie where the catalogue says. Correct its "
                    "footprint, or leave it out."
                )
            whole, fewest = placed(own, scene.grid, scene.cache_bytes), own.with_fewest_bands()
            quick = whole if fewest is own else placed(fewest, scene.grid, scene.cache_bytes)
            return whole, quick, tuple(remarks.warnings)

        key = scene.entry, scene.grid.window, scene.grid.transform
        return self._cache.take(key, open_now, 1, math.inf)


@dataclass(frozen=True, kw_only=True)
class ListedScene(Scene):
    entry: Entry
    opener: _Opener
    stated: Window  # Where its footprint lies on the grid.
    cache_bytes: int = CACHE_BYTES
    has_fewest_bands: bool = False

    @property
    def fingerprint(self) -> tuple[object, ...]:
        """Its other fields follow from these, or are those of the scene that combines it."""
        return self.name, self.entry, self.extent, self.opener

    def read(self, window: Window, rasters: Rasters) -> Block:
        whole, quick, _ = self.opener.opened(self)
        block = (quick if self.has_fewest_bands else whole).read(window, rasters)
        with np.errstate(over="ignore"):  # Only invalid pixels can overflow.
            return block._replace(values=block.values.astype(self.dtype, copy=False))

    def late_warnings(self) -> tuple[str, ...]:
        return self.opener.opened(self)[2]

    def with_fewest_bands(self) -> Scene:
        return replace(self, has_fewest_bands=True)

    def on(self, grid: Grid, cache_bytes: int) -> Scene:
        """The scene on another grid with the same pixels."""
        assert self.entry.footprint
        left, top = map(round, ~grid.transform * (self.grid.transform.c, self.grid.transform.f))
        stated = self.stated.moved(top, left)
        extent = self.entry.footprint.with_margin(stated).overlap(grid.window)
        return replace(self, grid=grid, extent=extent, stated=stated, cache_bytes=cache_bytes)


def listed_scenes(
    entries: Sequence[Entry],
    opened: dict[Entry, Scene],
    grid: Grid,
    open_entry: OpenEntry,
    remarks: Remarks,
) -> list[Scene] | None:
    """A scene for each entry, with the pixels of ``grid``. Some of each kind are ``opened``.

    It returns None if the footprints cannot be trusted.
    """
    footprints = [entry.footprint for entry in entries if entry.footprint]
    windows = dict(zip(entries, windows_on(grid, footprints), strict=True))
    are_right = all(_lies_in(scene, grid, windows[entry], entry) for entry, scene in opened.items())
    if not (are_right and all(window.size for window in windows.values())):
        return None
    like = {entry.kind: scene for entry, scene in reversed(opened.items())}
    if lacking := [entry.name for entry in entries if entry.kind not in like]:
        remarks.warn(
            f"Passed over, for lack of bands that the others have: {counted(len(lacking), 'item')} "
            f"({listing(lacking)})."
        )
    opener = _Opener(open_entry)
    # An item that is opened later can have another scale, and so need fractions.
    dtype = np.result_type("float32", *(scene.dtype for scene in opened.values()))

    seen = Counter[str]()

    def listed(entry: Entry) -> Scene:
        seen[entry.name] += 1
        name = f"{entry.name} ({seen[entry.name]})" if seen[entry.name] > 1 else entry.name
        scene, facts, part = like[entry.kind], entry.properties, grid.part(windows[entry])
        time = time_in(str(facts.get("datetime") or facts.get("start_datetime") or ""))
        overpass = (
            scene.overpass._replace(
                satellite=str(facts.get("platform") or scene.kind),
                time=time,
                processed=processing_of(facts) or (entry.name if any(scene.overpass[2]) else "",),
            )
            if time and scene.overpass
            else None
        )
        description = scene.description(
            name=name, grid=part, extent=part.window, dtype=dtype, files=entry.files,
            file_bands=(), overpass=overpass, date=time.date() if time else None,
        )  # fmt: skip
        return ListedScene(**description, entry=entry, opener=opener, stated=part.window)

    return [listed(entry) for entry in entries if entry.kind in like]


def _lies_in(scene: Scene, grid: Grid, stated: Window, entry: Entry) -> bool:
    """Whether a footprint is on the scene's files. A box can be smaller, since they have fill."""
    assert entry.footprint
    true, reach = window_on(grid, scene.grid), entry.footprint.with_margin(stated)
    is_cut = entry.footprint.is_exact and true.overlap(reach) != true
    return not is_cut and 2 * true.overlap(stated).size >= stated.size
