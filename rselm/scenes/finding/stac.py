"""STAC items and search results, as files, URLs or Python objects."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urljoin, urlsplit

import msgspec

from rselm.base import limits
from rselm.base.bands import role_of
from rselm.base.messages import WRONG_ARGUMENT, Remarks, listing
from rselm.errors import InputError
from rselm.gis.archives import LinkedFolder, read_document
from rselm.gis.held_rasters import is_held
from rselm.gis.locations import is_url, local_path, shown
from rselm.gis.raster_file import FileBand
from rselm.gis.rasters import RASTER_SUFFIXES
from rselm.gis.remote import as_asset
from rselm.scenes.file_names import FileName
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.finding.loose_bands import Given, stack_files
from rselm.scenes.products import PRODUCTS, auxiliary_among

# These assets are previews, or repeat a band in another format or resolution.
_REPEAT = re.compile(r"visual|thumbnail|overview|preview|.*(browse|[-_]jp2|_\d+m)", re.IGNORECASE)
_API_PATH = re.compile(r".*/(search|items(/[^/]*)?)/?")


class Asset(msgspec.Struct, rename=lambda name: name.replace("_", ":", 1)):
    href: str
    type: str | None = None
    roles: list[str] | None = None
    bands: list[dict[str, Any]] = []
    eo_bands: list[Any] = []
    raster_bands: list[dict[str, Any]] = []
    # In STAC 1.1, a value that all bands share can stand on the asset.
    raster_scale: float | None = None
    raster_offset: float | None = None
    nodata: float | str | None = None
    storage_requester_pays: bool = False

    def facts(self, index: int) -> dict[str, Any]:
        """What the item says about one band, without the prefixes that differ between versions."""
        facts = {"scale": self.raster_scale, "offset": self.raster_offset, "nodata": self.nodata}
        for bands in (self.eo_bands, self.raster_bands, self.bands):
            if len(bands) >= index and isinstance(bands[index - 1], dict):
                facts |= {key.split(":")[-1]: value for key, value in bands[index - 1].items()}
        return facts


class _Document(msgspec.Struct):
    id: str | int = ""
    properties: dict[str, Any] | None = None
    assets: dict[str, Asset] = {}
    links: list[dict[str, Any]] = []
    features: list["_Document"] | None = None

    def link(self, relation: str) -> str:
        hrefs = (str(link.get("href", "")) for link in self.links if link.get("rel") == relation)
        return next(hrefs, "")


@dataclass(frozen=True)
class StacItem:
    name: str
    properties: dict[str, Any]
    assets: dict[str, Asset]
    base: str  # The path or URL that its links are relative to.

    def location(self, asset: Asset) -> str:
        if asset.href.startswith("file:"):
            from urllib.request import url2pathname  # It is slow to import.

            return url2pathname(urlsplit(asset.href).path)
        if is_url(asset.href) or is_url(self.base):
            return as_asset(asset.href if is_url(asset.href) else urljoin(self.base, asset.href))
        return os.path.normpath(Path(self.base).absolute().parent / asset.href)


def is_stac(location: Any) -> bool:
    if not isinstance(location, str | os.PathLike):
        is_document = isinstance(location, Mapping) or hasattr(location, "to_dict")
        return is_document and not (is_held(location) or hasattr(location, "columns"))
    name = shown(location).lower()
    if is_url(location) and _API_PATH.fullmatch(name) and not name.endswith(RASTER_SUFFIXES):
        return True
    return name.endswith((".json", ".geojson")) and not name.endswith("_mtl.json")


def stac_items(location: Any, remarks: Remarks) -> list[StacItem]:
    document, base = _read(location)
    name = shown(base) or "The STAC object"
    items = [document] if document.features is None else document.features
    if not items:
        raise InputError(f"{name} is an empty search result. Widen the search.")
    if not all(item.assets for item in items):
        raise InputError(
            f"{name} is not a STAC item or search result, since it has no assets. {WRONG_ARGUMENT}"
        )
    if document.link("next"):
        remarks.warn(
            f"{name} is only the first page of a search result. To use all of it, save the search "
            "with `stac-client search --save`."
        )
    return [
        StacItem(
            str(item.id),
            item.properties or {},
            item.assets,
            base if base and item is document else item.link("self") or base or "item.json",
        )
        for item in items
    ]


def find_assets(item: StacItem, remarks: Remarks) -> BandFiles:
    images = _images(item)
    paths = {key: item.location(asset) for key, asset in images.items()}
    source = _as_product(item, list(paths.values()), remarks)
    if source is None:
        renamers = [product.asset_names for product in PRODUCTS.values()]
        renamed = {
            key: name for rename in renamers for key, name in rename(item.properties).items()
        }
        names = {
            paths[key]: FileName(renamed.get(key) or _band_name(key, asset))
            for key, asset in images.items()
        }
        source = stack_files(names, item.name, Given.PATTERN, remarks)
        by_path = {paths[key]: asset for key, asset in images.items()}
        source.bands = [_as_listed(band, by_path[band.path]) for band in source.bands]
        source.kind = "STAC item"
    source.item = item.properties
    source.time = str(item.properties.get("datetime") or item.properties.get("start_datetime", ""))
    source.files += [] if is_url(item.base) else [item.base]
    return source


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


def _images(item: StacItem) -> dict[str, Asset]:
    """The assets that can be bands or quality layers. If some were downloaded, only those."""
    rasters = {
        key: asset
        for key, asset in item.assets.items()
        if re.search("tiff|jp2", asset.type or "")
        or shown(asset.href).lower().endswith(RASTER_SUFFIXES)
    }
    auxiliary = auxiliary_among(list(rasters))
    wanted = {k: a for k, a in rasters.items() if k not in auxiliary and not _REPEAT.fullmatch(k)}
    wanted = wanted or {key: a for key, a in rasters.items() if "thumbnail" not in (a.roles or ())}
    paths = {key: item.location(asset) for key, asset in wanted.items()}
    present = [key for key, path in paths.items() if not is_url(path) and Path(path).exists()]
    assets = {key: wanted[key] for key in present or paths if present or is_url(paths[key])}
    if not assets:
        raise InputError(
            f"None of the rasters of the STAC item {item.name} was found: "
            f"{listing(paths.values(), 2) or 'it lists none'}. Check the links of its assets."
        )
    is_billed = item.properties.get("storage:requester_pays") or any(
        asset.storage_requester_pays for asset in assets.values()
    )
    is_in_bucket = any(asset.href.startswith("s3://") for asset in assets.values())
    if is_billed and is_in_bucket and "AWS_REQUEST_PAYER" not in os.environ:
        raise InputError(
            f"The files of {item.name} are in a bucket that bills the reader. To accept that, set "
            "AWS_REQUEST_PAYER=requester and your AWS credentials. Or use another catalogue."
        )
    return assets


def _as_product(item: StacItem, paths: list[str], remarks: Remarks) -> BandFiles | None:
    """The product, if its files have kept the names by which it is known in a folder."""
    # Only Level-1 needs its metadata file, since Level-2's factors are always the same.
    others = (item.location(asset) for asset in item.assets.values())
    metadata = [path for path in others if re.search(r"_L1\w+_MTL\.txt$", shown(path), re.I)]
    members = {
        PurePosixPath(shown(path).replace("\\", "/")).name: path for path in paths + metadata
    }
    folder = LinkedFolder(Path(item.name), members)
    candidates = (product.find(folder, list(members), remarks) for product in PRODUCTS.values())
    return next(filter(None, candidates), None)


def _band_name(key: str, asset: Asset) -> str:
    """Name an asset's band by its key, or by its common name if only that identifies it."""
    common = str(asset.facts(1).get("common_name") or "")
    is_one_band = max(len(asset.eo_bands), len(asset.bands)) == 1
    return common if is_one_band and role_of(common) and not FileName(key).is_band else key


def _as_listed(band: FileBand, asset: Asset) -> FileBand:
    """The band with the role, scale and nodata of its item, where the file states none."""
    facts = asset.facts(band.index)
    band = band.described(
        band.number, role=band.band.role or role_of(str(facts.get("common_name")))
    )
    scale, offset = (facts.get(key) for key in ("scale", "offset"))
    if isinstance(scale, int | float) and scale and band.band.gain is None:
        offset = offset if isinstance(offset, int | float) else 0
        band = band.described(band.number, gain=float(scale), offset=float(offset))
    if isinstance(nodata := facts.get("nodata"), int | float) and not band.nodata:
        band = replace(band, nodata=(nodata,), declares_nodata=True)
    return band
