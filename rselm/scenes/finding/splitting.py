"""Tell apart the scenes in a list, a pattern, a folder, a search result or an xarray cube."""

import os
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from rselm.base import limits
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.archives import ARCHIVE_SUFFIXES, Folder
from rselm.gis.held_rasters import held_name, held_times, is_held
from rselm.gis.locations import is_url, local_path, shown, split_subdataset
from rselm.gis.raster_file import describe_file, is_own_output
from rselm.gis.rasters import RASTER_SUFFIXES
from rselm.results.record import file_of
from rselm.scenes.acquisition import time_in
from rselm.scenes.file_names import names_of
from rselm.scenes.finding.grouping import (
    as_one_scene,
    band_families,
    family_name,
    with_layers_joined,
)
from rselm.scenes.finding.patterns import expand_pattern, is_pattern, rasters_named
from rselm.scenes.finding.stac import StacItem, is_stac, stac_items
from rselm.scenes.products import PRODUCTS, metadata_match

_SIDECARS = (".aux.xml", ".ovr", ".msk", ".qml", ".prj", ".hdr", ".tfw", ".md", ".report.json")
_CUBE_SUFFIXES = (".nc", ".nc4", ".h5", ".zarr")


def split_scenes(location: Any, others: Collection[str], remarks: Remarks) -> dict[str, Any]:
    """Each scene's location by its name, in order. ``others`` are files that have another use."""
    scenes: dict[Any, Any] = {}
    splitter = _Splitter(set(map(_identity, others)), remarks)
    for scene in splitter.split(location):
        if scenes.setdefault(_identity(scene), scene) is not scene:
            remarks.note(f"{_short_name(scene)} was given twice, and is used once.")
    joined = with_layers_joined(list(scenes.values()), list(splitter.masks), remarks)
    limits.require_at_most(len(joined), limits.SCENES, "Scenes", "Choose fewer dates or tiles.")
    if not scenes:
        where = shown(location) if isinstance(location, str | os.PathLike) else "the list"
        raise InputError(f"There is no scene in {where}. Check the path or the pattern.")
    counts, named = Counter(map(_short_name, joined)), dict[str, Any]()
    for number, scene in enumerate(joined, 1):
        name = _short_name(scene)
        if isinstance(scene, str) and (counts[name] > 1 or name.isdigit()):
            name = "/".join(Path(shown(scene)).parts[-3:])
        named[f"{name} ({number})" if name in named else name] = scene
    return named


class _Splitter:
    def __init__(self, others: set[Any], remarks: Remarks) -> None:
        self._others, self._remarks = others, remarks
        self.masks: dict[str, None] = {}  # The cloud masks that were passed over.

    def split(self, location: Any) -> list[Any]:
        location = file_of(location, "composite")
        if is_held(location):
            return held_times(location)
        if is_pattern(location):
            matches = [str(path) for path in expand_pattern(location) if can_be_scene(path)]
            return self._among(matches, is_discovered=True)
        if is_stac(location):
            return stac_items(location, self._remarks)
        if isinstance(location, list | tuple):
            items = [os.fspath(i) if isinstance(i, os.PathLike) else i for i in location]
            return self._among(items, is_discovered=False)
        if is_url(location) or split_subdataset(location):
            return [location]
        path = local_path(location, "scene")
        is_listed = path.suffix.lower() == ".zip" or (path.is_dir() and path.suffix != ".zarr")
        if not is_listed or any(product.is_package(path) for product in PRODUCTS.values()):
            return [str(path)]
        return self._in_folder(path)

    def _in_folder(self, path: Path) -> list[Any]:
        folder = Folder.of(path)
        rasters = [folder.gdal_path(name) for name in folder.members if _is_raster(name)]
        rasters = [raster for raster in rasters if not self._has_other_use(raster)]
        if folder.repeated.intersection(map(os.path.basename, rasters)):
            return [str(path)]  # Opening it later raises the error that asks to unpack it.
        inside = sorted(filter(can_be_scene, path.iterdir())) if path.is_dir() else []
        stems = {item.name for item in inside if item.is_dir()} | set(folder.members)
        # An archive beside its unpacked folder is the same scene.
        inside = [item for item in inside if not (_is_archive(item) and item.stem in stems)]
        packed = [str(item) for item in inside if item.is_dir() or _is_archive(item)]
        families, rest = band_families(rasters, takes_all=False)
        if len(families) == 1 and not any(map(_is_dated, packed + _stacks(rest, True))):
            self._not_taken(packed)
            return [str(path)]
        scenes = self._among(rasters, is_discovered=True)
        # Undated files beside products are labels or elevation, and so is an undated subfolder.
        has_scenes = any(isinstance(scene, list) or _is_dated(scene) for scene in scenes)
        if not has_scenes and (inner := self._among(packed, is_discovered=True)):
            self._not_taken(scenes)
            scenes = inner
        elif scenes:
            self._not_taken([item for item in packed if not _is_dated(item)])
            scenes += self._among(list(filter(_is_dated, packed)), is_discovered=True)
        else:
            documents = (item for item in inside if is_stac(item) or item.suffix in _CUBE_SUFFIXES)
            scenes = self._among(list(map(str, documents)), is_discovered=True)
        return [str(path)] if len(scenes) == 1 and path.is_file() else scenes

    def _among(self, items: list[Any], is_discovered: bool) -> list[Any]:
        """Find the scenes among items. With ``is_discovered``, a pattern or folder gave them."""
        items = [item for item in items if not self._has_other_use(item)]
        rasters = [item for item in items if _is_raster(item) and not is_pattern(item)]
        groups = {group[0]: group for group in self._grouped(rasters, is_discovered)}
        scenes, is_raster = list[Any](), set(rasters)
        for item in items:
            if isinstance(item, list | tuple):
                scenes.append(as_one_scene(rasters_named(map(os.fspath, item), "band file")))
            elif isinstance(item, str) and item in is_raster:
                if group := groups.get(item):
                    scenes.append(group if len(group) > 1 else item)
            elif not _describes(item, rasters):
                scenes += self.split(item)
        undated = [scene for scene in scenes if isinstance(scene, str) and not _is_dated(scene)]
        if is_discovered and undated and sum(map(_is_dated, scenes)) > 1:
            # Among dated scenes, these are labels, elevation and the like.
            undated = [
                path for path in undated if _is_raster(path) and not describe_file(path).time
            ]
            self._not_taken(undated)
            return [scene for scene in scenes if not isinstance(scene, str) or scene not in undated]
        return scenes

    def _grouped(self, paths: list[str], is_discovered: bool) -> list[list[str]]:
        """The files of each scene: one stack, or a family of band files and its quality layers."""
        families, rest = band_families(paths, takes_all=not is_discovered)
        masks = [path for path, name in names_of(rest).items() if name.is_cloud_layer]
        if masks and not is_discovered:
            raise InputError(
                f"These look like cloud masks, not scenes: {listing(map(_short_name, masks), 3)}. "
                'Give them to --clouds, as a pattern in quotation marks, such as "CLM_*.tif".'
            )
        self.masks |= dict.fromkeys(masks)
        # A composite or a preview that was not asked for is a scene only if nothing else is.
        stacks = _stacks(rest, is_discovered) or ([] if families else _stacks(rest, False))
        return families + [[path] for path in stacks]

    def _has_other_use(self, item: Any) -> bool:
        is_path = isinstance(item, str)
        return is_path and (_identity(item) in self._others or item.lower().endswith(_SIDECARS))

    def _not_taken(self, scenes: list[Any]) -> None:
        if scenes:
            self._remarks.warn(
                f"Not taken as scenes, for lack of a date: {listing(map(_short_name, scenes))}."
            )


def _stacks(paths: list[str], is_strict: bool) -> list[str]:
    """Leave out cloud masks and rselm's maps, and with ``is_strict`` previews and composites."""
    names = {path: name for path, name in names_of(paths).items() if not name.is_cloud_layer}
    limits.require_at_most(len(names), limits.DATED_BANDS, "Files of scenes", "Choose fewer.")
    return [
        path
        for path, name in names.items()
        if not (is_strict and name.is_preview)
        and (is_url(path) or not is_own_output(path, or_composite=is_strict))
    ]


def _describes(item: Any, rasters: list[str]) -> bool:
    """Whether it is the metadata of band files that are given too."""
    if not isinstance(item, str) or is_url(item):
        return False
    match, path = metadata_match(Path(item).name), Path(item)
    beside = (Path(other).name for other in rasters if Path(other).parent == path.parent)
    if match:
        return any(name.startswith(match["product"]) for name in beside)
    return is_stac(item) and any(beside)


def can_be_scene(path: Path, depth: int = 8) -> bool:
    """Whether a path can hold a scene. ``depth`` limits the search, since links can loop."""
    name = path.name.lower()
    if name.startswith("."):
        return False
    with suppress(OSError, InputError):
        if path.is_dir():
            inside = path.iterdir() if depth else ()
            return name.endswith(".zarr") or any(can_be_scene(item, depth - 1) for item in inside)
        if name.endswith(".zip"):  # It can as well be a shapefile.
            return any(map(_is_raster, Folder.of(path).members))
        if is_stac(path):
            return b'"stac_version"' in path.read_bytes()
    return bool(metadata_match(path.name)) or name.endswith(
        (*RASTER_SUFFIXES, *ARCHIVE_SUFFIXES, *_CUBE_SUFFIXES)
    )


def _is_raster(item: Any) -> bool:
    return isinstance(item, str) and shown(item).lower().endswith(RASTER_SUFFIXES)


def _is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_SUFFIXES)


def _is_dated(scene: Any) -> bool:
    return time_in(_short_name(scene)) is not None


def _short_name(scene: Any) -> str:
    if isinstance(scene, StacItem):
        return scene.name
    if is_held(scene):
        return held_name(scene)
    if not isinstance(scene, list):
        return Path(os.path.abspath(shown(scene))).name  # noqa: PTH100 (resolve would rename a link)
    return family_name(scene)


def _identity(scene: Any) -> Any:
    if isinstance(scene, list):
        return tuple(map(_identity, scene))
    if isinstance(scene, StacItem):
        return scene.name, *(shown(scene.location(asset)) for asset in scene.assets.values())
    if not isinstance(scene, str):
        return id(scene)
    return scene if is_url(scene) else os.path.normcase(os.path.realpath(os.path.expanduser(scene)))  # noqa: PTH111
