"""The items of a catalogue, with their footprints. They are kept packed, and no file is opened."""

import os
import pickle
import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rselm.base import limits
from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.item_footprints import GLOBE, Footprint, footprint_of, windows_on
from rselm.gis.locations import is_url
from rselm.gis.stac import Item, is_stac, read_items
from rselm.scenes.area_mask import read_area
from rselm.scenes.files.band_files import OVERPASS_PROPERTIES
from rselm.scenes.finding.patterns import can_be_scene, expand_pattern, is_pattern

# This many items are opened first, and one more of each kind. They settle the bands of all.
SAMPLED = 8


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """An item takes a hundred times as much memory once it is unpacked."""

    name: str
    kind: int  # Items of one satellite with the same assets share this number.
    footprint: Footprint | None
    properties: dict[str, Any]  # Only those that tell of its overpass.
    files: tuple[str, ...]  # Those on this machine.
    packed: bytes

    @property
    def item(self) -> Item:
        return pickle.loads(zlib.decompress(self.packed))

    @property
    def fingerprint(self) -> object:
        """The item, wherever its search result is saved."""
        item = self.item
        return item.properties, item.assets, [*map(item.location, item.assets.values())]


def read_catalogue(location: Any, remarks: Remarks) -> list[Entry]:
    """The items of a search result, or of a list or a pattern of items. Anything else has none."""
    if is_pattern(location) and is_stac(location):
        location = list(filter(can_be_scene, expand_pattern(location)))
    documents = location if isinstance(location, list | tuple) else [location]
    if not all(is_stac(document) and not is_pattern(document) for document in documents):
        return []
    entries, kinds = dict[object, Entry](), dict[object, int]()
    for item in (item for document in documents for item in read_items(document)):
        links = {key: str(asset.get("href")) for key, asset in item.assets.items()}
        local = {key: item.location(item.assets[key]) for key in links if not is_url(links[key])}
        present = {key: path for key, path in local.items() if os.path.isfile(path)}  # noqa: PTH113
        kind = kinds.setdefault((item.series, frozenset(links), frozenset(present)), len(kinds))
        if (key := (item.name, hash(tuple((links | local).values())))) in entries:
            remarks.note(f"{item.name} was given twice, and is used once.")
            continue
        entries[key] = Entry(
            item.name,
            kind,
            footprint_of(item),
            {
                name: item.properties[name]
                for name in OVERPASS_PROPERTIES
                if name in item.properties
            },
            (*present.values(), *[item.base] * (bool(item.base) and not is_url(item.base))),
            zlib.compress(pickle.dumps(item), 1),
        )
        limits.require_at_most(len(entries), limits.SCENES, "Scenes", "Narrow the search.")
    return list(entries.values())


def near_mask(entries: list[Entry], mask: Any) -> list[Entry]:
    """Leave out the items whose footprints miss the mask. If that leaves none, all are kept."""
    placed = {entry: entry.footprint for entry in entries if entry.footprint}
    with suppress(InputError):  # What is wrong with the mask is said once the scenes are open.
        if mask is not None and len(placed) > 1:
            extent = read_area(mask, GLOBE, Remarks()).extent
            windows = zip(placed, windows_on(GLOBE, list(placed.values())), strict=True)
            far = {
                entry
                for entry, window in windows
                if window.overlap(GLOBE.window) == window  # Otherwise it crosses the antimeridian.
                and not placed[entry].with_margin(window).overlap(extent).size
            }
            return [entry for entry in entries if entry not in far] or entries
    return entries


def sampled(entries: Sequence[Entry]) -> list[Entry]:
    """Some items of each kind, in their order. The commoner a kind is, the more it has."""
    by_kind, chosen = defaultdict(list), set()
    for entry in entries:
        by_kind[entry.kind].append(entry)
    for alike in by_kind.values():
        count = 1 + SAMPLED * len(alike) // len(entries)
        chosen |= {alike[number * len(alike) // count] for number in range(count)}
    return [entry for entry in entries if entry in chosen]
