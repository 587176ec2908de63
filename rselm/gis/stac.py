"""Read STAC items and search results, from files, URLs or Python objects."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import msgspec

from rselm.base import limits
from rselm.base.messages import WRONG_ARGUMENT
from rselm.errors import InputError
from rselm.gis import remote
from rselm.gis.archives import read_document
from rselm.gis.held_rasters import is_held
from rselm.gis.locations import is_url, local_path, shown
from rselm.gis.rasters import RASTER_SUFFIXES

_API_PATH = re.compile(r".*/(search|items(/[^/]*)?)/?")
_INHERITED = ("raster:scale", "raster:offset", "nodata", "eo:common_name", "eo:center_wavelength")
_FLAG_ROLES = re.compile(r"mask|cloud|snow|saturation|angle|azimuth|sun-|visual|thumb|overview")
Fields = dict[str, Any]


class _Document(msgspec.Struct):
    id: str | int = ""
    collection: str | None = None
    properties: Fields | None = None
    assets: dict[str, Fields] = {}
    links: list[Fields] = []
    features: list["_Document"] | None = None
    matched: int | None = msgspec.field(default=None, name="numberMatched")
    context: Fields = {}

    def link(self, relation: str) -> Fields:
        return next((link for link in self.links if link.get("rel") == relation), {})


@dataclass(frozen=True, eq=False)
class Raster:
    """What an item says of an asset that is a raster."""

    key: str
    path: str
    roles: list[str]
    bands: tuple[Fields, ...]  # The facts of each, without the prefixes that differ by version.
    is_billed: bool
    has_classes: bool

    @property
    def name(self) -> str:
        """Its key, less what only tells copies apart, as in B04_10m, red-jp2 and s3_B04."""
        return re.sub(r"^s3_|(_\d0m)?([-_]jp2)?$", "", self.key, flags=re.IGNORECASE)

    @property
    def common_name(self) -> str:
        return str(self.bands[0].get("common_name") or "")

    @property
    def is_spectral(self) -> bool:
        return bool(self.common_name or self.bands[0].get("center_wavelength"))

    @property
    def is_flags(self) -> bool:
        return self.has_classes or any(map(_FLAG_ROLES.search, self.roles))

    def rank(self) -> tuple[bool, int, bool, bool]:
        """Of the copies of a band, a local one comes first, then the finest, then a public TIFF."""
        metres = int("".join(re.findall(r"_(\d0)m\b", self.key)) or 0)
        is_jp2 = shown(self.path).lower().endswith(".jp2")
        return not os.path.isfile(self.path), metres, self.path.startswith("s3:"), is_jp2  # noqa: PTH113


@dataclass(frozen=True)
class Item:
    name: str
    properties: Fields
    assets: dict[str, Fields]
    base: str  # The path or URL that its links are relative to.

    @property
    def series(self) -> tuple[object, str]:
        """Its collection and its satellite, with the twins of Sentinel as one."""
        platform = str(self.properties.get("platform")).lower()
        return self.properties.get("collection"), re.sub(r"(?<=\d)[a-d]$", "", platform)

    def rasters(self) -> list[Raster]:
        return [
            Raster(
                key,
                self.location(asset),
                [*map(str, asset.get("roles") or ())],
                self._bands(asset),
                self._is_billed(asset),
                "classification:" in str(asset),
            )
            for key, asset in self.assets.items()
            if re.search("tiff|jp2", str(asset.get("type")))
            or shown(asset.get("href")).lower().endswith(RASTER_SUFFIXES)
        ]

    def files(self, rasters: list[Raster]) -> list[str]:
        """The paths that can be read. If some of the rasters were downloaded, only those."""
        paths = [raster.path for raster in rasters]
        present = [path for path in paths if not is_url(path) and Path(path).exists()]
        # Only Level-1 of Landsat needs its metadata, since Level-2's factors are always the same.
        others = map(self.location, self.assets.values())
        metadata = [path for path in others if re.search(r"_L1\w+_MTL\.txt$", shown(path), re.I)]
        return (present or [*filter(is_url, paths)]) + metadata

    def location(self, asset: Fields) -> str:
        """Where an asset is. A public link is preferred to a bucket."""
        href, others = str(asset.get("href", "")), _dicts(asset.get("alternate"))
        links = [str(other.get("href")) for other in others if not self._is_billed(asset)]
        if href.startswith(("s3:", "gs:")):
            href = next((link for link in links if link.startswith("http")), href)
        if href.startswith("file:"):
            from urllib.request import url2pathname  # It is slow to import.

            return url2pathname(urlsplit(href).path)
        if is_url(href) or is_url(self.base):
            return remote.as_asset(href if is_url(href) else urljoin(self.base, href))
        return os.path.normpath(Path(self.base).absolute().parent / href)

    def _is_billed(self, asset: Fields) -> bool:
        """Whether the asset is in a bucket that bills the reader."""
        schemes = _dicts(self.properties.get("storage:schemes"))
        says = [part.get("storage:requester_pays") for part in (self.properties, asset)]
        says += [scheme.get("requester_pays") for scheme in schemes]
        return any(says) and str(asset.get("href")).startswith("s3://")

    def _bands(self, asset: Fields) -> tuple[Fields, ...]:
        """In STAC 1.1, a band inherits from its asset, and that from the item."""
        lists = [_dicts(asset.get(key)) for key in ("eo:bands", "raster:bands", "bands")]
        shared = {k: part[k] for part in (self.properties, asset) for k in _INHERITED if k in part}
        named = {str(band.get("name")): band for band in _dicts(self.properties.get("bands"))}
        bands = []
        for at in range(max(1, *map(len, lists))):
            own = {
                k: v for listed in lists for band in listed[at : at + 1] for k, v in band.items()
            }
            merged = shared | named.get(str(own.get("name", "")), {}) | own
            bands.append({key.split(":")[-1]: value for key, value in merged.items()})
        return tuple(bands)


def is_stac(location: Any) -> bool:
    if not isinstance(location, str | os.PathLike):
        is_document = isinstance(location, Mapping) or hasattr(location, "to_dict")
        return is_document and not (is_held(location) or hasattr(location, "columns"))
    name = shown(location).lower()
    if is_url(location) and _API_PATH.fullmatch(name) and not name.endswith(RASTER_SUFFIXES):
        return True
    return name.endswith((".json", ".geojson")) and not name.endswith("_mtl.json")


def read_items(location: Any) -> list[Item]:
    """An item, or those on all the pages of a search result."""
    document, base = _read(location)
    name = shown(base) or "The STAC object"
    items = [document] if document.features is None else _on_all_pages(document, base)
    if not items:
        raise InputError(f"{name} is an empty search result. Widen the search.")
    if not any(item.assets for item in items):
        raise InputError(
            f"{name} is not a STAC item or search result, since it has no assets. {WRONG_ARGUMENT}"
        )
    return [
        Item(
            str(item.id),
            {"collection": item.collection} | (item.properties or {}),
            item.assets,
            base
            if base and item is document
            else item.link("self").get("href") or base or "item.json",
        )
        for item in items
    ]


def _on_all_pages(page: _Document, base: str) -> list[_Document]:
    items, seen = list(page.features or ()), list[Fields]()
    # Some catalogues link to a next page even when the result is complete.
    total = page.matched or page.context.get("matched") or float("inf")
    while page.features and len(items) < total and (link := page.link("next")) and link not in seen:
        count = len(items) if total == float("inf") else int(total)
        limits.require_at_most(count, limits.SCENES, "Scenes", "Narrow the search.")
        seen.append(link)
        page = _next_page(link, base)
        items += page.features or ()
    return items


def _next_page(link: Fields, base: str) -> _Document:
    href = Item("", {}, {}, base or "item.json").location(link)
    if not is_url(href):
        return _read(href)[0]
    # These are slow to import.
    from pystac import Link
    from pystac_client.exceptions import APIError
    from pystac_client.stac_api_io import StacApiIO
    from urllib3 import Retry

    waits = len(remote.BUSY_PAUSES) - 2  # Each is twice as long as the last: a minute in all.
    patience = Retry(waits, connect=1, status_forcelist=remote.BUSY_STATUSES, allowed_methods=None,
                     backoff_factor=4 * remote.PAUSE)  # fmt: skip
    try:
        client = StacApiIO(timeout=60, max_retries=patience)
        return _read(client.read_json(Link.from_dict(link | {"href": href})))[0]
    except (APIError, ValueError):
        raise InputError(
            f"The search result goes on at {shown(href)}, which cannot be read. Check the "
            "connection, or save the whole search with `stac-client search --save`."
        ) from None


def _read(location: Any) -> tuple[_Document, str]:
    is_file = isinstance(location, str | os.PathLike)
    base = (
        "" if not is_file else str(location if is_url(location) else local_path(location, "scene"))
    )
    try:
        if not is_file:
            # Otherwise pystac would download the catalogue, to make the links relative to it.
            fields = (
                location
                if isinstance(location, Mapping)
                else location.to_dict(transform_hrefs=False)
            )
            return msgspec.convert(fields, _Document), base
        content = read_document(base, limits.STAC_BYTES + 1)
        limits.require_at_most(
            len(content), limits.STAC_BYTES, f"Bytes in {shown(base)}", "Narrow the search."
        )
        return msgspec.json.decode(content.decode("utf-8-sig"), type=_Document), base
    except (msgspec.MsgspecError, UnicodeError, TypeError) as error:
        name = shown(base) or f"The {type(location).__name__}"
        raise InputError(
            f"{name} is not a STAC item or search result ({error}). Save it again as JSON."
        ) from None


def _dicts(value: Any) -> list[Fields]:
    """The objects in a list or a mapping. Catalogues do not always keep to the specification."""
    members = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    )
    return [member for member in members if isinstance(member, dict)]
