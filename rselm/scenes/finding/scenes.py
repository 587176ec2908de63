"""Find scenes in one direction: list the assets, group them, and build a scene of each group."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rselm.base import limits
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.held_rasters import held_name, is_held
from rselm.gis.locations import shown, split_subdataset
from rselm.gis.stac import Item
from rselm.results.record import file_of
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.finding.assets import (
    FLAGS,
    NO_BAND,
    OTHER_USE,
    OWN_OUTPUT,
    UNPACKED,
    Asset,
    Request,
    each,
)
from rselm.scenes.finding.building import build
from rselm.scenes.finding.grouping import Group, group
from rselm.scenes.finding.listing import expand
from rselm.scenes.finding.patterns import is_pattern


@dataclass(frozen=True)
class SceneFiles:
    """The files of one scene, with the notes and warnings about them."""

    name: str
    source: BandFiles
    remarks: Remarks


def find_scenes(
    location: Any, request: Request, remarks: Remarks, items: list[Item] | None = None
) -> tuple[list[SceneFiles], dict[Asset, str]]:
    """The scenes in a location, and all its assets, with the reason if one is part of none.

    Of a catalogue that has been read already, only the given ``items`` are opened.
    """
    where, assets = (
        scene_name(file_of(location, "composite")),
        expand(location, request, remarks, items),
    )
    groups, unused = group(assets, where, request.combines)
    limits.require_at_most(len(groups), limits.SCENES, "Scenes", "Choose fewer dates or tiles.")
    names = _names(groups) if request.combines or len(groups) > 1 else [where]

    def built(at: int) -> SceneFiles:
        own = Remarks()
        try:
            return SceneFiles(names[at], build(groups[at], request, own), own)
        except InputError as error:
            if len(groups) == 1:
                raise
            raise InputError(f"Cannot use the scene {names[at]}. {error}") from None

    scenes = each(built, range(len(groups)), assets)
    read = {band.path for item in scenes for band in (*item.source.bands, *item.source.quality)}  # type: ignore[attr-defined]
    unused |= {asset: NO_BAND for item in groups for asset in item.images if asset.path not in read}
    by_reason: dict[str, dict[str, None]] = defaultdict(dict)
    for asset, why in unused.items():
        if asset.path not in read and why != OTHER_USE and (why == NO_BAND or not asset.listed):
            by_reason[why][asset.listed.key if asset.listed else asset.file_name] = None
    for why, files in by_reason.items():
        say = remarks.note if why in (FLAGS, OWN_OUTPUT, NO_BAND, UNPACKED) else remarks.warn
        say(f"Not used, because {why}: {listing(files, 12)}.")
    return scenes, {asset: unused.get(asset, "") for asset in assets}


def _names(groups: list[Group]) -> list[str]:
    counts, names = Counter(item.name for item in groups), dict[str, None]()
    for number, item in enumerate(groups, 1):
        name, first = item.name, item.images[0]
        if (counts[name] > 1 or name.isdigit()) and not first.bundle:
            name = "/".join(dict.fromkeys([*Path(first.directory).parts[-2:], name]))
        names[f"{name} ({number})" if name in names else name] = None
    return list(names)


def scene_name(location: Any) -> str:
    """What messages and reports call a scene."""
    if is_held(location):
        return held_name(location)
    return shown(location) if isinstance(location, str | os.PathLike) else scene_stem(location)


def scene_stem(location: Any) -> str:
    """A short name for a scene, from which its outputs are named."""
    location = file_of(location, "composite")
    if isinstance(location, list | tuple) and location:
        first = location[0]
        if not isinstance(first, str | os.PathLike) or is_pattern(first):
            return scene_stem(first)
        parts = split_subdataset(first)
        location = parts[0] if parts else Path(shown(first)).parent
    if not isinstance(location, str | os.PathLike):
        return "scene"
    if parts := split_subdataset(location):
        return re.sub(r"[^\w.-]+", "_", f"{Path(shown(parts[0])).stem} {parts[1]}".strip())
    path = Path(os.path.abspath(shown(location)))  # noqa: PTH100 (resolve would rename a link)
    if is_pattern(location):
        start = re.split(r"[*?[]", path.name)[0]
        start = re.sub(r"([ _-](SR|B|band))*[ _,-]*$", "", start, flags=re.IGNORECASE)
        return start if len(start) > 4 else re.sub(r"[*?[\]]", "", path.parent.name) or "scene"
    if path.is_dir():
        return re.sub(r"\.SAFE$", "", path.name) or "scene"
    return re.sub(r"(_MTL|\.tar)$", "", path.stem, flags=re.IGNORECASE)
