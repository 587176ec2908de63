"""List the rasters in a file, a folder, a pattern, a list, a search result or an array."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rselm.base import limits
from rselm.base.messages import WRONG_ARGUMENT, Remarks
from rselm.errors import InputError
from rselm.gis.archives import ARCHIVE_SUFFIXES, Folder
from rselm.gis.held_rasters import HeldPath, held_name, held_paths, held_times, is_held
from rselm.gis.locations import is_url, local_path, shown, split_subdataset
from rselm.gis.raster_file import CUBE_SUFFIXES, describe_file, image_variables
from rselm.gis.rasters import RASTER_SUFFIXES, UNREAD_FORMATS, raster_path
from rselm.gis.stac import is_stac, read_items
from rselm.results.record import file_of
from rselm.scenes.acquisition import are_day_first, has_date, time_in, time_of_file
from rselm.scenes.file_names import FileName
from rselm.scenes.finding.assets import Asset, Bundle, Given, Request, each
from rselm.scenes.finding.items import item_assets
from rselm.scenes.finding.patterns import can_be_scene, expand_pattern, is_pattern, rasters_named
from rselm.scenes.products import identify, metadata_match, package_product

_SIDECARS = (".aux.xml", ".ovr", ".msk", ".qml", ".prj", ".hdr", ".tfw", ".md", ".report.json")


def expand(location: Any, request: Request, remarks: Remarks) -> list[Asset]:
    """Every raster that a location holds, with its date and its place."""
    assets: dict[Any, Asset] = {}
    for asset in _listed(location, Given.NAMED, request, remarks):
        key = _identity(asset.path), asset.bundle and asset.bundle.name
        if assets.setdefault(key, asset) is not asset:
            twice = asset.bundle.name if asset.bundle else asset.file_name
            remarks.note(f"{twice} was given twice, and is used once.")
    others = set(map(_identity, request.others))
    found = [
        replace(asset, skipped="it is given to another option")
        if path in others and len(assets) > 1
        else asset
        for (path, _), asset in assets.items()
    ]
    count = sum(not (asset.skipped or asset.product or asset.bundle) for asset in found)
    limits.require_at_most(count, 2 * limits.DATED_BANDS, "Files of scenes", "Choose fewer.")
    found = _described(_with_products(found))
    return found + _described(list(_beside(found, others | {path for path, _ in assets})))


def _listed(location: Any, given: Given, request: Request, remarks: Remarks) -> Iterator[Asset]:
    location = file_of(location, "composite")
    if is_held(location):
        for raster in held_times(location):
            paths = held_paths(raster)
            kind = "variables" if len(paths) > 1 else "stack"
            bundle = Bundle(held_name(raster), kind) if isinstance(paths[0], HeldPath) else None
            yield from (_asset(path, given, bundle=bundle) for path in paths)
    elif isinstance(location, list | tuple) and location:
        yield from _among(list(location), given, request, remarks)
    elif is_pattern(location):
        if not (matches := list(filter(can_be_scene, expand_pattern(location)))):
            raise InputError(f"No raster matches the scene {location}. Check the pattern.")
        yield from _among(matches, Given.MATCHED, request, remarks)
    elif is_stac(location):
        yield from item_assets(read_items(location), request, remarks)
    elif is_url(location) or split_subdataset(location):
        yield from _in_file(raster_path(location, "scene"), given)
    elif metadata := metadata_match((path := local_path(location, "scene")).name):
        folder, start = Folder.of(path.parent), metadata["product"].upper()
        if not (members := [a for a in _in(folder) if a.name.stem.upper().startswith(start)]):
            raise InputError(f"The band files of {path} are not beside it. Put them in one folder.")
        yield from members
    elif package_product(path):
        folder = Folder.of(path.parent if path.suffix.lower() == ".xml" else path, recursive=True)
        bundle = Bundle(folder.location.absolute().name, "package")
        yield from (replace(a, product=bundle.name, bundle=bundle) for a in _in(folder))
    elif _is_folder(path):
        folder = Folder.of(path)
        inside = sorted(filter(_is_listed, path.iterdir())) if path.is_dir() else []
        if not (assets := [*_among(inside, Given.LISTED, request, remarks)] or _in(folder)):
            is_labels = any(
                name.lower().endswith((".shp", ".gpkg", ".kml")) for name in folder.paths
            )
            remedy = WRONG_ARGUMENT if is_labels else "Unpack it, and give the scene inside."
            remedy = "Give the folder that has the band files." if path.is_dir() else remedy
            raise InputError(f"{path} holds no raster. {remedy}")
        yield from assets
    else:
        yield from _in_file(str(path.absolute()), given)


def _among(items: list[Any], given: Given, request: Request, remarks: Remarks) -> Iterator[Asset]:
    """List the entries of a list, or the content of a folder or of a pattern."""
    paths = [Path(item) for item in items if isinstance(item, str | os.PathLike)]
    rasters = [path for path in paths if path.suffix.lower() in RASTER_SUFFIXES]
    folders, stems = {path.parent for path in rasters}, [path.name for path in paths]
    images = [n for path in rasters if (n := FileName(path.stem)).can_be_image]
    has_scenes = any(not request.combines or n.is_band or has_date(n.stem) for n in images)
    for item in items:
        path = Path(item) if isinstance(item, str | os.PathLike) else None
        if isinstance(item, list | tuple):
            files = rasters_named(map(os.fspath, item), "band file")
            bundle = Bundle(Path(shown(files[0])).stem if files else "")
            yield from (_asset(file, Given.NAMED, bundle=bundle) for file in files)
        elif (
            path is None
            or is_url(item)
            or is_pattern(item)
            or path.suffix.lower() in RASTER_SUFFIXES
        ):
            yield from _listed(item, given, request, remarks)
        elif path.name.lower().endswith(_SIDECARS) or (
            path.parent in folders and (is_stac(item) or metadata_match(path.name))
        ):
            continue  # It describes rasters that are listed themselves.
        elif given is not Given.NAMED and (why := _why_closed(path, stems, has_scenes, request)):
            yield _asset(str(path), given, skipped=why)
        else:
            yield from _listed(item, given, request, remarks)


def _why_closed(path: Path, beside: list[str], has_scenes: bool, request: Request) -> str:
    """Why not to look into a subfolder, an archive or a cube. It is empty if there is no reason."""
    if path.suffix.lower() in UNREAD_FORMATS:
        return "rselm cannot read its format"
    stem = path.name.split(".")[0]
    copies = (name for name in beside if re.match(rf"{re.escape(stem)}(\.SAFE$|_B|_SR_|$)", name))
    if path.name.lower().endswith(ARCHIVE_SUFFIXES) and (any(copies) or path.stem in beside):
        return "it is unpacked beside itself"
    if has_scenes and not request.combines:
        return "it lies beside the files of the scene"
    return "it has no date" if has_scenes and not has_date(path.name) else ""


def _is_listed(path: Path) -> bool:
    return can_be_scene(path) or path.suffix.lower() in UNREAD_FORMATS


def _is_folder(path: Path) -> bool:
    is_dataset = path.suffix.lower() in (".gdb", ".zarr")
    return path.name.lower().endswith(ARCHIVE_SUFFIXES) or (path.is_dir() and not is_dataset)


def _in(folder: Folder) -> list[Asset]:
    members = (member for member in folder.paths if member.lower().endswith(RASTER_SUFFIXES))
    return [_asset(folder.path_of(member), Given.LISTED, folder=folder) for member in members]


def _in_file(path: str, given: Given) -> list[Asset]:
    if shown(path).lower().endswith(CUBE_SUFFIXES) and (variables := image_variables(path)):
        bundle = Bundle(Path(shown(path)).name, "variables")
        return [_asset(variable, Given.NAMED, bundle=bundle) for variable in variables]
    return [_asset(path, given)]


def _asset(path: str, given: Given, **more: Any) -> Asset:
    name, folder = FileName.of(path), FileName(Path(shown(path)).parent.name)
    if not name.words and folder.quality_rule() and not folder.context:  # As in SCL/20200416.tif.
        name = FileName(f"{folder.stem}_{name.stem}")
    return Asset(path, name, given, **more)


def _with_products(assets: list[Asset]) -> list[Asset]:
    """Mark the files that a product recognises by their names, in each folder."""
    by_directory, marked = defaultdict(list), dict[Asset, Asset]()
    for asset in assets:
        is_local = asset.folder or not is_url(asset.path)
        if is_local and not (asset.skipped or asset.product or asset.listed):
            by_directory[asset.directory].append(asset)
    for directory, members in by_directory.items():
        if products := identify([asset.file_name for asset in members]):
            folder = members[0].folder or Folder.of(Path(directory))
            marked |= {
                asset: replace(asset, product=products[asset.file_name], folder=folder)
                for asset in members
                if asset.file_name in products
            }
    return [marked.get(asset, asset) for asset in assets]


def _described(assets: list[Asset]) -> list[Asset]:
    """Add the dates and places. Of a product, one file shows them, and a catalogue gives them."""
    is_day_first = are_day_first({part for a in assets for part in Path(shown(a.path)).parts[-3:]})
    firsts = {asset.product: asset for asset in reversed(assets) if not asset.bundle}

    def described(asset: Asset) -> Asset:
        asset, first = replace(asset, time=time_of_file(asset.path, is_day_first)), asset
        if (
            asset.skipped
            or asset.listed
            or (asset.product and firsts.get(asset.product) is not first)
        ):
            return asset
        with suppress(InputError):  # If the file is needed, opening it again says what is wrong.
            file = describe_file(asset.path)
            is_output = file.is_own_output and len(assets) > 1
            return replace(
                asset,
                file=file,
                time=time_in(file.time) or asset.time,
                bands=len(file.measurements or file.bands),
                grid=file.grid,
                is_composite=file.is_composite,
                skipped="rselm wrote it" * is_output,
            )
        return asset

    return each(described, assets, any("://" in asset.path for asset in assets))


def _beside(assets: list[Asset], known: set[str]) -> Iterator[Asset]:
    """The cloud layers that lie beside the given files, or where their providers put them."""
    used = [a for a in assets if a.file and not (a.skipped or a.is_composite or a.folder)]
    folders = {Path(asset.directory) for asset in used if Path(asset.path).is_absolute()}
    # Sentinel-2 has no cloud layer among its 10 m bands, and Theia has a subfolder of masks.
    folders |= {f.with_name("R20m") for f in folders if f.name == "R10m"}
    folders |= {f.with_name("QI_DATA") if f.name == "IMG_DATA" else f / "MASKS" for f in folders}
    dates = {None, *(a.name.date for a in used), *(a.time.date() for a in used if a.time)}
    words = frozenset().union(*(asset.name.words for asset in used))
    for folder in sorted(folders):
        with suppress(OSError):
            for file in sorted(os.listdir(folder)):  # noqa: PTH208 (it is quicker)
                name, path = FileName(Path(file).stem), str(folder / file)
                is_layer = file.lower().endswith((*RASTER_SUFFIXES, ".gml")) and name.cloud_word
                is_theirs = is_layer and name.date in dates and name.context <= words
                if is_theirs and _identity(path) not in known:
                    yield Asset(path, name, Given.BESIDE)


def _identity(path: str) -> str:
    if is_url(path):
        return shown(path) if "://" in path and "sig=" in path else path
    return os.path.normcase(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
