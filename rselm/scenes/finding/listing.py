"""List the rasters in a file, a folder, a pattern, a list, a search result or an array."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from rselm.base import limits
from rselm.base.messages import WRONG_ARGUMENT, Remarks
from rselm.errors import InputError
from rselm.gis.archives import ARCHIVE_SUFFIXES, Folder
from rselm.gis.held_rasters import HeldPath, held_name, held_paths, held_times, is_held
from rselm.gis.locations import is_url, local_path, shown, split_subdataset
from rselm.gis.raster_file import CUBE_SUFFIXES, image_variables
from rselm.gis.rasters import RASTER_SUFFIXES, UNREAD_FORMATS, raster_path
from rselm.gis.stac import Item, is_stac, read_items
from rselm.results.record import file_of
from rselm.scenes.acquisition import are_day_first, has_date, time_in, time_of_file
from rselm.scenes.file_names import FileName
from rselm.scenes.finding.assets import (
    OTHER_USE,
    OWN_OUTPUT,
    UNPACKED,
    Asset,
    Bundle,
    Given,
    Request,
    each,
)
from rselm.scenes.finding.items import item_assets
from rselm.scenes.finding.patterns import can_be_scene, expand_pattern, is_pattern, rasters_named
from rselm.scenes.products import (
    identify,
    layer_folders,
    metadata_match,
    open_asset,
    package_product,
)

_SIDECARS = (".aux.xml", ".ovr", ".msk", ".qml", ".prj", ".hdr", ".tfw", ".md", ".report.json")


def expand(
    location: Any, request: Request, remarks: Remarks, items: list[Item] | None = None
) -> list[Asset]:
    """Every raster that a location holds, or that these ``items`` of it do, with date and place."""
    assets: dict[Any, Asset] = {}
    for asset in (
        item_assets(items, request, remarks)
        if items
        else _listed(location, Given.NAMED, request, remarks)
    ):
        key = _identity(asset.path), asset.bundle and asset.bundle.name
        if assets.setdefault(key, asset) is not asset:
            twice = asset.bundle.name if asset.bundle else asset.file_name
            remarks.note(f"{twice} was given twice, and is used once.")
    others = set(map(_identity, request.others))
    found = [
        replace(asset, skipped=OTHER_USE) if path in others and len(assets) > 1 else asset
        for (path, _), asset in assets.items()
    ]
    count = sum(not (asset.skipped or asset.product or asset.bundle) for asset in found)
    limits.require_at_most(count, 2 * limits.SCENES, "Files of scenes", "Choose fewer.")
    found = _described(list(_with_products(found)))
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
        yield from item_assets(list(read_items(location)), request, remarks)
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
    elif path.name.lower().endswith(ARCHIVE_SUFFIXES):
        if not (members := _in(Folder.of(path))):
            raise InputError(f"{path} holds no raster. {WRONG_ARGUMENT} Or unpack it.")
        yield from members
    elif path.is_dir() and path.suffix.lower() not in (".gdb", ".zarr"):
        entries = Folder.entries(path)
        inside = [p for p in entries if can_be_scene(p) or p.suffix.lower() in UNREAD_FORMATS]
        if not inside:
            raise InputError(f"{path} holds no raster. Give the folder that has the band files.")
        yield from _among(inside, Given.LISTED, request, remarks)
    else:
        yield from _in_file(str(path.absolute()), given)


def _among(items: list[Any], given: Given, request: Request, remarks: Remarks) -> Iterator[Asset]:
    """List the entries of a list, or the content of a folder or of a pattern."""
    paths = [Path(item) for item in items if isinstance(item, str | os.PathLike)]
    rasters = [path for path in paths if path.suffix.lower() in RASTER_SUFFIXES]
    folders, names = {path.parent for path in rasters}, [FileName(path.stem) for path in rasters]
    has_scenes = any(
        n.can_be_image and (not request.combines or n.is_band or n.date) for n in names
    )
    for item in items:
        is_path = isinstance(item, str | os.PathLike) and not (is_url(item) or is_pattern(item))
        path = Path(item if is_path else "")
        describes = path.parent in folders and (is_stac(path) or metadata_match(path.name))
        if isinstance(item, list | tuple) and item:
            files = rasters_named(map(os.fspath, item), "band file")
            bundle = Bundle("/".join(Path(shown(files[0])).parts[-3:]))
            yield from (_asset(file, Given.NAMED, bundle=bundle) for file in files)
        elif given is not Given.NAMED and (why := _why_closed(path, paths, has_scenes, request)):
            yield from [] if describes else [_asset(str(path), given, skipped=why)]
        elif not (describes or path.name.lower().endswith(_SIDECARS)):
            yield from _listed(item, given, request, remarks)


def _why_closed(path: Path, beside: list[Path], has_scenes: bool, request: Request) -> str:
    """Why not to look into a subfolder, an archive or a cube. It is empty if there is no reason."""
    if path.suffix.lower() in RASTER_SUFFIXES or path in layer_folders(path.parent):
        return ""
    unpacked = re.compile(rf"{re.escape(path.stem.removesuffix('.tar'))}(\.SAFE$|_B|_SR_|$)")
    is_archive = path.name.lower().endswith(ARCHIVE_SUFFIXES)
    reasons = {
        "rselm cannot read its format": path.suffix.lower() in UNREAD_FORMATS,
        UNPACKED: is_archive and any(unpacked.match(other.name) for other in beside),
        "it lies beside the files of the scene": has_scenes and not request.combines,
        "it has no date": has_scenes and not has_date(path.name),
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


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


def _with_products(assets: list[Asset]) -> Iterator[Asset]:
    """Mark the files that a product recognises by their names, in each folder."""
    loose = (a for a in assets if (a.folder or not is_url(a.path)) and not (a.bundle or a.skipped))
    names = defaultdict(list)
    for asset in loose:
        names[asset.directory].append(asset.file_name)
    products = {directory: identify(files) for directory, files in names.items()}
    folder_of = cache(lambda directory: Folder.of(Path(directory)))
    for asset in assets:
        if product := products.get(asset.directory, {}).get(asset.file_name):
            asset = replace(
                asset, product=product, folder=asset.folder or folder_of(asset.directory)
            )
        yield asset


def _described(assets: list[Asset]) -> list[Asset]:
    """Add the dates and places. Of a product, one file shows them, and a catalogue gives them."""
    is_day_first = are_day_first({part for a in assets for part in Path(shown(a.path)).parts[-3:]})
    firsts = {asset.product: asset for asset in reversed(assets) if not asset.bundle}

    def described(asset: Asset) -> Asset:
        time, is_wanted = (
            time_of_file(asset.path, is_day_first),
            not (asset.skipped or asset.listed),
        )
        if is_wanted and (not asset.product or firsts.get(asset.product) is asset):
            with suppress(InputError):  # If it is needed, opening it again says what is wrong.
                file = open_asset(asset.path)
                count, time = len(file.measurements or file.bands), time_in(file.time) or time
                why = OWN_OUTPUT * (file.is_own_output and len(assets) > 1)
                asset = replace(asset, file=file, bands=count, grid=file.grid, skipped=why)
        return replace(asset, time=time)

    return each(described, assets, (asset for asset in assets if not asset.listed))


def _beside(assets: list[Asset], known: set[str]) -> Iterator[Asset]:
    """The cloud layers that lie beside the given files, or where their providers put them."""
    used = [a for a in assets if a.file and not (a.skipped or a.is_composite or a.folder)]
    folders = {Path(asset.directory) for asset in used if Path(asset.path).is_absolute()}
    dates = {None, *(a.name.date for a in used), *(a.time.date() for a in used if a.time)}
    words = frozenset().union(*(asset.name.words for asset in used))
    for folder in sorted(set().union(*map(layer_folders, folders))):
        with suppress(InputError):  # Most of these folders do not exist.
            for path in Folder.entries(folder):
                name = FileName(path.stem)
                is_layer = path.suffix.lower() in (*RASTER_SUFFIXES, ".gml") and name.cloud_word
                is_theirs = is_layer and name.date in dates and name.context <= words
                if is_theirs and _identity(str(path)) not in known:
                    yield Asset(str(path), name, Given.BESIDE)


def _identity(path: str) -> str:
    return path if is_url(path) else os.path.normcase(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
