"""Open the assets of one scene, and name its bands."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rselm.base import limits
from rselm.base.bands import band_key, natural_key, role_of
from rselm.base.messages import Remarks, listing
from rselm.gis.held_rasters import properties_of
from rselm.gis.locations import split_subdataset
from rselm.gis.raster_file import FileBand
from rselm.scenes.file_names import FileName
from rselm.scenes.files.band_files import BandFiles, CloudLayer
from rselm.scenes.finding.assets import Asset, Given, Request
from rselm.scenes.finding.grouping import Group
from rselm.scenes.products import PRODUCTS, open_asset, package_product
from rselm.scenes.several import dates_as_bands


def build(group: Group, request: Request, remarks: Remarks) -> BandFiles:
    first = group.images[0]
    # Layers that the user gave stay on offer. Those that were only found are opened if asked for.
    offered = [
        asset
        for asset in (*group.spare, *group.clouds)
        if request.names(asset) or (asset.file and asset.given in (Given.NAMED, Given.MATCHED))
    ]
    clouds = group.clouds
    if source := _product(group, remarks):
        others = [asset for asset in group.images if not asset.product]
        _add_files(source, [], others + offered)
        clouds = clouds + [a for a in group.images if a.product and a.name.is_cloud_layer]
        clouds = [] if any(band.rule.cloud for band in source.quality) else clouds
    elif len(group.images) == 1 and not first.listed:
        source = _stack(first)
        _add_files(source, [], offered)
    else:
        source = BandFiles(first.bundle.kind if first.bundle else "band files")
        count = len(group.images) + len(offered)
        limits.require_at_most(count, limits.BANDS, "Files of a scene", "Give a narrower pattern.")
        _add_files(source, group.images, offered, group.are_variables)
        if request.combines and any(b.index > 1 and b.part == "date 2" for b in source.bands):
            raise dates_as_bands(listing((asset.file_name for asset in group.images), 3))
    for layer in (*clouds, *group.unclear):
        covers = [image.path for image in group.images if layer.name.belongs_with(image.name)]
        rule = layer.name.quality_rule(layer.file_name) if layer in clouds else None
        paths = frozenset(covers or (image.path for image in group.images))
        source.cloud_layers.append(CloudLayer(layer.name.stem, layer.path, rule, paths, layer.file))
    source.item = properties_of(first.path) | (first.bundle.properties if first.bundle else {})
    times = {asset.time.date(): asset.time for asset in reversed(group.images) if asset.time}
    stated = first.listed and (source.item.get("datetime") or source.item.get("start_datetime"))
    source.time = str(stated or source.time or (times.popitem()[1] if len(times) == 1 else ""))
    source.files += first.bundle.files if first.bundle else ()
    if first.folder and first.folder.location.is_file():
        source.files = [str(first.folder.location.absolute())]
    return source


def _product(group: Group, remarks: Remarks) -> BandFiles | None:
    members = [asset for asset in group.images if asset.product]
    if len({asset.product for asset in members}) != 1 or not (folder := members[0].folder):
        return None
    if members[0].bundle and members[0].bundle.kind == "package":
        product = package_product(folder.location)
        return product.find_package(folder, remarks) if product else None
    if not members[0].bundle and len({asset.directory for asset in group.images}) > 1:
        return None  # The user has listed files of several folders, and wants them all.
    names = [asset.file_name for asset in members]
    return next(filter(None, (p.find(folder, names, remarks) for p in PRODUCTS.values())), None)


def _stack(asset: Asset) -> BandFiles:
    file = asset.file or open_asset(asset.path)
    source = BandFiles("composite" if file.is_composite else "stack")
    bands = file.bands if file.is_composite else _by_date(file.bands)
    if len(bands) == 1 and asset.name.is_from_sensor and bands[0].band.name == "band 1":
        # So a file of NDVI is not blended with one of EVI.
        bands = [replace(bands[0], own_name=asset.name.quantity or "")]
    source.add(file, bands)
    return source


def _by_date(bands: list[FileBand]) -> list[FileBand]:
    """The bands of a stack. A name that comes again starts another date."""
    seen, described = Counter[str](), []
    for band in bands:
        seen[key := band_key(band.band.name)] += 1
        described.append(replace(band, part=f"{band.path} {seen[key]}"))
    return described


def _add_files(
    source: BandFiles, images: list[Asset], spare: list[Asset], are_variables: bool = False
) -> None:
    names = _distinct(images + spare) if are_variables else {a: a.name for a in images + spare}
    ordered = _in_order({asset: names[asset] for asset in images})
    start, titles = len(source.bands), _titles(names)
    for asset in (*ordered, *spare):
        file = asset.file or open_asset(asset.path)
        bands = _named_after(names[asset], titles[asset], file.measurements or file.bands)
        bands = [_as_listed(band, asset) for band in bands]
        if asset in spare:
            bands = [replace(band, is_default=False, number=None) for band in bands]
        source.add(file, bands)
    # Bands are numbered for --bands as their files are, such as B3 and B4, or else from 1.
    counted = [at for at, band in enumerate(source.bands) if at >= start and band.is_default]
    by_path = {asset.path: name for asset, name in names.items()}
    named = [
        band.number is not None or by_path[band.path].band == band.band.name
        for band in (source.bands[at] for at in counted)
    ]
    for number, at in enumerate(counted if sum(named) < 2 and not all(named) else (), 1):
        source.bands[at] = replace(source.bands[at], number=number)


def _distinct(assets: list[Asset]) -> dict[Asset, FileName]:
    """Name each file by the words that set it apart, such as "VV"."""
    words = {a: re.findall(r"[^\W_]+", f"{Path(a.directory).name} {a.name.stem}") for a in assets}
    shared = set.intersection(*map(set, words.values()))
    own = {a: dict.fromkeys(word for word in words[a] if word not in shared) for a in assets}
    return {asset: FileName("_".join(own[asset]) or asset.name.stem) for asset in assets}


def _in_order(names: dict[Asset, FileName]) -> list[Asset]:
    """Sort the band files by band and then by date, and put the other files after them."""
    by_name = sorted(names, key=lambda asset: (names[asset].rank, natural_key(names[asset].stem)))
    if any(asset.given is not Given.NAMED for asset in names):
        return by_name
    dates = {
        asset: (asset.directory, name.family)
        if name.family and (name.is_band or asset.bands == 1)
        else asset
        for asset, name in names.items()
    }
    position = {date: at for at, date in enumerate(dict.fromkeys(dates.values()))}
    return sorted(by_name, key=lambda asset: (names[asset].rank, position[dates[asset]]))


def _titles(names: dict[Asset, FileName]) -> dict[Asset, str]:
    """The shortest names that tell the files apart: B4, or 20200416_B4, or 20200416/B4."""
    stems = {asset: name.stem for asset, name in names.items()}
    bands = [name.band for name in names.values() if name.band]
    if len(set(bands)) == len(bands):
        stems = {asset: name.band or name.stem for asset, name in names.items()}
    if len(set(stems.values())) == len(stems):
        return stems
    folders = {asset: Path(asset.directory).parts for asset in names}
    shared = len(os.path.commonprefix(list(folders.values())))  # noqa: RUF071 (whole parts)
    return {asset: "/".join([*folders[asset][shared:], names[asset].stem]) for asset in names}


def _named_after(name: FileName, title: str, bands: list[FileBand]) -> list[FileBand]:
    """Name the bands of one file after it, and note the date or layer that they belong to."""
    if len(bands) == 1:
        [band] = bands
        role = band.band.role if name.band else name.role or band.band.role
        band = band.described(name.number, name=title, role=role)
        part = str((Path(band.path).parent, name.family or name.stem))
        own_name = name.band or name.role or name.quantity or ""
        return [replace(band, part=part, own_name=own_name, is_default=True)]
    title, described = name.stem if title == name.band else title, []
    for band in _by_date(bands):
        own_name, number, part = band.band.name, None, band.part
        if (
            is_variable := split_subdataset(band.path)
        ) and name.is_band:  # A variable's bands are its dates.
            own_name, number = name.band or name.stem, name.number
        if is_variable or (name.is_band and not band.band.role):
            part = f"date {band.index}"
        band = band.described(number, name=f"{title} {band.band.name}")
        described.append(replace(band, own_name=own_name, part=part))
    return described


def _as_listed(band: FileBand, asset: Asset) -> FileBand:
    """The band with the role, scale and nodata of its catalogue, where the file states none."""
    facts = asset.listed.bands[: band.index][-1] if asset.listed else {}
    role = band.band.role or role_of(str(facts.get("common_name")))
    band = band.described(band.number, role=role)
    scale, offset, nodata = (facts.get(key) for key in ("scale", "offset", "nodata"))
    if isinstance(scale, int | float) and scale and band.band.gain is None:
        offset = offset if isinstance(offset, int | float) else 0
        band = band.described(band.number, gain=float(scale), offset=float(offset))
    return replace(band, nodata=(*band.nodata, nodata)) if isinstance(nodata, int | float) else band
