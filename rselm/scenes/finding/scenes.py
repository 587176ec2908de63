"""Decide whether the user gave one scene or several, and find the files of each."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.locations import is_url
from rselm.gis.warping.nearest import offset_between
from rselm.results.record import file_of
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.files.grids import fit_together
from rselm.scenes.finding.discovery import find_files, scene_name
from rselm.scenes.finding.splitting import split_scenes
from rselm.scenes.finding.stac import StacItem
from rselm.scenes.several import SeveralScenes, dates_as_bands

# Opening a file on a server is mostly waiting, so several scenes are opened at once.
REMOTE_THREADS = 8
TILE_OVERLAP = 2  # Tiles that were clipped to touching outlines can share this many pixels.


@dataclass(frozen=True)
class SceneFiles:
    """The files of one scene, with the notes and warnings about them."""

    name: str
    source: BandFiles
    remarks: Remarks


def find_scenes(
    location: Any, others: Collection[str], remarks: Remarks, splits: bool
) -> list[SceneFiles]:
    """Find the files of each scene in a location.

    With ``splits``, as for --combine, the location can hold any scenes. Without it, it must hold
    one scene, or tiles that lie side by side. ``others`` are the files that options name, which are
    not scenes.
    """
    location = file_of(location, "composite")
    if splits:
        scenes = _find_each(split_scenes(location, others, remarks))
        for item in scenes:
            if item.source.kind == "variables" and any(b.index > 1 for b in item.source.bands):
                raise dates_as_bands(item.name)
        return scenes
    pending = Remarks()
    try:
        source = find_files(location, pending)
    except SeveralScenes:
        if tiles := _tiles(location, others, remarks):
            return tiles
        raise
    grids = {band.grid for band in source.bands}
    if not all(fit_together(source.bands[0].grid, grid) for grid in grids) and (
        tiles := _tiles(location, others, remarks)
    ):
        return tiles
    return [SceneFiles(scene_name(location), source, pending)]


def _find_each(locations: dict[str, Any]) -> list[SceneFiles]:
    def find(name: str) -> SceneFiles:
        remarks = Remarks()
        try:
            return SceneFiles(name, find_files(locations[name], remarks), remarks)
        except InputError as error:
            if len(locations) == 1:
                raise
            raise InputError(f"Cannot use the scene {name}. {error}") from None

    if not any(isinstance(item, StacItem) or is_url(item) for item in locations.values()):
        return list(map(find, locations))
    pool = ThreadPoolExecutor(REMOTE_THREADS)
    try:
        return list(pool.map(find, locations))
    finally:
        pool.shutdown(cancel_futures=True)


def _tiles(location: Any, others: Collection[str], remarks: Remarks) -> list[SceneFiles]:
    """The scenes, if they lie side by side on one grid and are not of different dates."""
    pending = Remarks()
    try:
        locations = split_scenes(location, others, pending)
    except InputError:
        return []
    if any(isinstance(item, StacItem) for item in locations.values()):
        return []
    scenes = _find_each(locations) if len(locations) > 1 else []
    dates = {time.date() for item in scenes if (time := item.source.acquired)}
    if len(dates) > 1 or len({len(item.source.bands) for item in scenes}) != 1:
        return []
    grids, windows = [item.source.grid for item in scenes], list[Window]()
    for grid in grids:
        if (offset := offset_between(grid, grids[0])) is None:
            return []
        windows.append(grid.window.moved(*offset))
    if any(min(a.overlap(b).shape) > TILE_OVERLAP for a, b in combinations(windows, 2)):
        return []
    remarks.fold([pending])
    return scenes
