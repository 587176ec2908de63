"""Read STAC items and search results, from files, URLs or Python objects."""

import codecs
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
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
        return bool(self.common_name or {"center_wavelength", "name"} & {*self.bands[0]})

    @property
    def is_flags(self) -> bool:
        return self.has_classes or any(map(_FLAG_ROLES.search, self.roles))

    def rank(self) -> tuple[bool, int, bool, bool]:
        """Of the copies of a band, a local one comes first, then the finest, then a public TIFF."""
        metres = int("".join(re.findall(r"_(\d0)m\b", self.key)) or 0)
        is_jp2 = shown(self.path).lower().endswith(".jp2")
        return not os.path.isfile(self.path), metres, self.path.startswith("s3:"), is_jp2  # noqa: PTH113


class Item(msgspec.Struct, rename={"name": "id", "matched": "numberMatched", "base": "_base"}):
    """An item, or a page of a search result, which has ``features``."""

    name: Any = ""
    collection: str | None = None
    properties: Any = {}  # In GeoJSON it can be null.
    assets: dict[str, Fields] = {}
    links: list[Fields] = []
    bbox: Any = None
    geometry: Any = None
    features: list[Any] | None = None
    matched: int | None = None
    context: Fields = {}
    base: str = ""  # The path or URL that its links are relative to.

    def link(self, relation: str) -> Fields:
        return next((link for link in self.links if link.get("rel") == relation), {})

    @property
    def series(self) -> tuple[object, str]:
        """Its collection and its satellite, with the twins of Sentinel as one."""
        platform = str(self.properties.get("platform")).lower()
        return self.collection, re.sub(r"(?<=\d)[a-d]$", "", platform)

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
        href = str(asset.get("href", ""))
        if href.startswith("file:"):
            from urllib.request import url2pathname  # It is slow to import.

            return url2pathname(urlsplit(href).path)
        if is_url(href) or is_url(self.base):
            return remote.as_asset(href if is_url(href) else urljoin(self.base, href))
        return os.path.normpath(Path(self.base or "item.json").absolute().parent / href)

    def _is_billed(self, asset: Fields) -> bool:
        """Whether the asset is in a bucket that bills the reader."""
        says = [part.get("storage:requester_pays") for part in (self.properties, asset)]
        says += [
            scheme.get("requester_pays") for scheme in _dicts(self.properties, "storage:schemes")
        ]
        return any(says) and str(asset.get("href")).startswith("s3://")

    def _bands(self, asset: Fields) -> tuple[Fields, ...]:
        """In STAC 1.1, a band inherits from its asset, and that from the item."""
        lists = [_dicts(asset, key) for key in ("eo:bands", "raster:bands", "bands")]
        shared = {k: part[k] for part in (self.properties, asset) for k in _INHERITED if k in part}
        named = {band.get("name"): band for band in _dicts(self.properties, "bands")}
        owns = [{**a, **b, **c} for a, b, c in zip_longest(*lists, fillvalue={})] or [{}]
        merged = (shared | named.get(str(own.get("name")), {}) | own for own in owns)
        return tuple({key.split(":")[-1]: value for key, value in band.items()} for band in merged)


class _Document(Item):
    """JSON whose items are not decoded yet. All of them at once could take gigabytes."""

    features: list[msgspec.Raw] | None = None


def is_stac(location: Any) -> bool:
    if not isinstance(location, str | os.PathLike):
        is_document = isinstance(location, Mapping) or hasattr(location, "to_dict")
        return is_document and not (is_held(location) or hasattr(location, "columns"))
    name = shown(location).lower()
    if is_url(location) and _API_PATH.fullmatch(name) and not name.endswith(RASTER_SUFFIXES):
        return True
    return name.endswith((".json", ".geojson")) and not name.endswith("_mtl.json")


def read_items(location: Any) -> Iterator[Item]:
    """An item, or those on all the pages of a search result."""
    document, have_assets = _read(location), set()
    name = shown(document.base) or "The STAC object"
    for entry in [document] if document.features is None else _on_all_pages(document):
        with _as_input_error(name):
            if isinstance(entry, msgspec.Raw):
                item = msgspec.json.decode(entry, type=Item)
            else:
                item = entry if entry is document else msgspec.convert(entry, Item)
        own = item.link("self").get("href")
        item.properties = item.properties if isinstance(item.properties, dict) else {}
        item.name, item.base = str(item.name), item.base or own or document.base
        have_assets.add(bool(item.assets))
        yield item
    if not have_assets:
        raise InputError(f"{name} is an empty search result. Widen the search.")
    if not any(have_assets):
        raise InputError(
            f"{name} is not a STAC item or search result, since it has no assets. {WRONG_ARGUMENT}"
        )


def _on_all_pages(first: Item) -> Iterator[Any]:
    page, count, seen = first, 0, list[Fields]()
    # Some catalogues link to a next page even when the result is complete.
    total = page.matched or page.context.get("matched") or 0
    while page.features:
        count += len(page.features)
        is_last = 0 < total <= count or page.link("next") in [{}, *seen]
        expected = count if is_last else total or count
        limits.require_at_most(expected, limits.SCENES, "Scenes", "Narrow the search.")
        yield from page.features
        if is_last:
            return
        seen.append(link := page.link("next"))
        page = _next_page(link | {"href": first.location(link)})


def _next_page(link: Fields) -> Item:
    import pystac  # These are slow to import.
    import pystac_client
    import urllib3

    # Each of six pauses is twice as long as the last, which makes a minute in all.
    patience = urllib3.Retry(6, connect=1, status_forcelist=remote.BUSY_STATUSES,
                             allowed_methods=None, backoff_factor=4 * remote.PAUSE)  # fmt: skip
    try:
        client = pystac_client.stac_api_io.StacApiIO(timeout=60, max_retries=patience)
        return _read(client.read_json(pystac.Link.from_dict(link)))
    except (pystac_client.exceptions.APIError, ValueError):
        raise InputError(
            f"The search result goes on at {shown(link['href'])}, which cannot be read. Check the "
            "connection, or save the whole search with `stac-client search --save`."
        ) from None


def _read(location: Any) -> Item:
    is_file = isinstance(location, str | os.PathLike)
    name = shown(location) if is_file else f"The {type(location).__name__}"
    with _as_input_error(name):
        if isinstance(location, Mapping):
            return msgspec.convert(location, Item)
        if not is_file:  # To make its links relative, pystac would download the catalogue.
            return msgspec.convert(location.to_dict(transform_hrefs=False), Item)
        base = str(location if is_url(location) else local_path(location, "scene"))
        content, most = read_document(base, limits.STAC_BYTES + 1), limits.STAC_BYTES
        limits.require_at_most(len(content), most, f"Bytes in {name}", "Narrow the search.")
        document = msgspec.json.decode(content.removeprefix(codecs.BOM_UTF8), type=_Document)
        return msgspec.structs.replace(document, base=base)


@contextmanager
def _as_input_error(name: str) -> Iterator[None]:
    try:
        yield
    except (msgspec.MsgspecError, UnicodeError, TypeError) as error:
        raise InputError(
            f"{name} is not a STAC item or search result ({error}). Save it again as JSON."
        ) from None


def _dicts(owner: Fields, key: str) -> list[Fields]:
    """The objects in a list or a mapping. Catalogues do not always keep to the specification."""
    value = [*owner[key].values()] if isinstance(owner.get(key), dict) else owner.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
