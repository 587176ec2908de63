"""Choose the assets of STAC items. This goes by what the items say, and opens none of them."""

import os
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from rselm.base.bands import Band, OfferedBand, band_key, role_of
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.archives import LinkedFolder
from rselm.gis.locations import is_url, shown
from rselm.gis.stac import Item, Raster
from rselm.scenes.band_matching import find_bands
from rselm.scenes.file_names import FileName
from rselm.scenes.finding.assets import NO_BAND, Asset, Bundle, Given, Request
from rselm.scenes.products import PRODUCTS, identify

LACKING = "These items lack bands, so they are passed over"
_ON_REQUEST = "it is used only if --bands names it"


def item_assets(items: list[Item], request: Request, remarks: Remarks) -> list[Asset]:
    listed = _only_needed([_assets(item, request) for item in items], request)
    # An item is incomplete if it lacks what the other items of its satellite usually have.
    counts: dict[object, Counter[frozenset[str]]] = defaultdict(Counter)
    for item, assets in zip(items, listed, strict=True):
        counts[item.series][_names(assets)] += bool(_names(assets))
    usual = {key: max(c, key=lambda names: (c[names], len(names))) for key, c in counts.items()}
    lacking = []
    for item, assets in zip(items, listed, strict=True):
        if _names(assets) < usual[item.series] or not _names(assets):
            lacking.append(item.name)
            assets[:] = [replace(a, skipped=a.skipped or "its item lacks bands") for a in assets]
        is_billed = any(a.listed and a.listed.is_billed and not a.skipped for a in assets)
        if is_billed and "AWS_REQUEST_PAYER" not in os.environ:
            raise InputError(
                f"The files of {item.name} are in a bucket that bills the reader. To accept that, "
                "set AWS_REQUEST_PAYER=requester and your credentials. Or use another catalogue."
            )
    if len(lacking) == len(items):
        paths = listing((shown(asset.path) for asset in listed[0]), 2) or "it lists none"
        raise InputError(
            f"None of the rasters of the STAC item {items[0].name} was found: {paths}. Check the "
            "links of its assets."
        )
    if lacking:
        remarks.warn(f"{LACKING}: {listing(lacking)}.")
    return [asset for assets in listed for asset in assets]


def _assets(item: Item, request: Request) -> list[Asset]:
    """An item's rasters. All are skipped but each band's finest file, and the cloud layers."""
    present = item.files(rasters := item.rasters())
    members = {Path(shown(path)).name: path for path in present}
    folder, products = LinkedFolder(Path(item.name), members), identify(list(members))
    is_file = item.base and not is_url(item.base)
    bundle = Bundle(item.name, "STAC item", item.properties, (item.base,) if is_file else ())
    renamed = {k: v for p in PRODUCTS.values() for k, v in p.asset_names(item.properties).items()}
    spare = {name for product in PRODUCTS.values() for name in product.spare(item.properties)}
    names = {raster: FileName(renamed.get(raster.name) or _name(raster)) for raster in rasters}
    clouds = [raster for raster, name in names.items() if name.cloud_word]
    clouds = [raster for raster in clouds if names[raster].quality_rule()] or clouds
    others = [r for r, n in names.items() if not (r.is_flags or n.is_flags_file or n.cloud_word)]
    # An asset that nothing marks as a band is one only if the item has no others.
    bands = [r for r in others if r.is_spectral or names[r].is_from_sensor] or others
    best = {names[raster]: raster for raster in sorted(rasters, key=Raster.rank, reverse=True)}
    assets = []
    for raster, name in names.items():
        asset = Asset(raster.path, name, Given.LISTED, bundle=bundle, folder=folder, listed=raster)
        reasons = {
            "it was not downloaded": raster.path not in present,
            "it repeats a band": best[name] is not raster,
            NO_BAND: raster not in bands + clouds and not request.names(asset),
            _ON_REQUEST: name.stem in spare,
        }
        why = next((reason for reason, holds in reasons.items() if holds), "")
        assets.append(replace(asset, skipped=why, product=products.get(asset.file_name, "")))
    return assets


def _name(raster: Raster) -> str:
    """Name an asset by its key, or by its common name or its role if only that says what it is."""
    own = FileName(raster.name)
    if "cloud" in raster.roles and not own.cloud_word:
        return f"{raster.name} cloud"
    is_common = len(raster.bands) == 1 and role_of(raster.common_name) and not own.is_band
    is_common = is_common and not raster.is_flags
    return raster.common_name if is_common else raster.name


def _names(assets: list[Asset]) -> frozenset[str]:
    """The names of the assets in use. It is empty unless one of them is a band."""
    used = [asset.name for asset in assets if not asset.skipped]
    return frozenset(n.stem for n in used) if any(not n.cloud_word for n in used) else frozenset()


def _only_needed(listed: list[list[Asset]], request: Request) -> list[list[Asset]]:
    """Skip the bands that were not asked for. As in --bands, numbers are the first item's."""
    if not request.bands:
        return listed
    first = next(filter(_names, listed), [])
    bands = [(a, a.listed) for a in first if a.listed and a.skipped in ("", _ON_REQUEST)]
    offered = [
        OfferedBand(
            Band(asset.name.stem, asset.name.role or role_of(raster.common_name)),
            asset.name.number or FileName.of(asset.path).number,
            True,
            own_name=raster.name,
        )
        for asset, raster in bands
    ]
    chosen = [find_bands(offered, entry) for entry in (*request.bands, *request.further)]
    needed = {label for found in chosen for at in found for label in _labels(bands[at][0])}
    if any(asset.name.stem == "B8A" for asset in first):
        # Sentinel-2's red band shows whether its offset was taken out. It has two near infrareds.
        needed |= {"b4", *["b8", "b8a"] * ("nir" in needed)}

    def marked(asset: Asset) -> Asset:
        if asset.name.cloud_word or asset.skipped not in ("", _ON_REQUEST):
            return asset
        # If the items do not show which asset is meant, the files must.
        is_needed = not all(chosen) or _labels(asset) & needed
        return replace(asset, skipped="" if is_needed else "it was not asked for")

    return [[*map(marked, assets)] for assets in listed]


def _labels(asset: Asset) -> set[str]:
    """The names by which the same band is found in another item."""
    common = role_of(asset.listed.common_name) if asset.listed else None
    return {band_key(asset.name.stem), *filter(None, (asset.name.role, common))}
