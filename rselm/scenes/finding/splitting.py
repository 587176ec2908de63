"""Tell apart the scenes in a list, a pattern, a folder, a search result or an xarray cube."""

import os
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from rselm.core import limits
from rselm.core.messages import Remarks, listing
from rselm.core.results.record import file_of
from rselm.errors import InputError
from rselm.gis.archives import ARCHIVE_SUFFIXES, Folder
from rselm.gis.held_rasters import held_name, held_times, is_held
from rselm.gis.locations import is_url, local_path, shown, split_subdataset
from rselm.gis.raster_file import describe_file, is_own_output
from rselm.gis.rasters import RASTER_SUFFIXES
from rselm.scenes.acquisition import time_in
from rselm.scenes.file_names import FileName, names_of
from rselm.scenes.finding.patterns import expand_pattern, is_pattern
from rselm.scenes.finding.stac import StacItem, is_stac, stac_items
from rselm.scenes.products import PRODUCTS, auxiliary_among, metadata_match

# Landsat puts a band's processing level between the product's name and the band's.
_LEVEL = re.compile(r"(?<![a-z])(sr|st|toa|bt|gm)_?$")
_SIDECARS = (".aux.xml", ".ovr", ".msk", ".qml", ".prj", ".hdr", ".tfw", ".md", ".report.json")
_CUBE_SUFFIXES = (".nc", ".nc4", ".h5", ".zarr")


def split_scenes(location: Any, others: Collection[str], remarks: Remarks) -> dict[str, Any]:
    """Each scene's location by its name, in order. ``others`` are files that have another use."""
    scenes: dict[Any, Any] = {}
    for scene in _Splitter(set(map(_identity, others)), remarks).split(location):
        if scenes.setdefault(_identity(scene), scene) is not scene:
            remarks.warn(f"{_short_name(scene)} was given twice, and is used once.")
        limits.require_at_most(len(scenes), limits.SCENES, "Scenes", "Choose fewer dates or tiles.")
    if not scenes:
        where = shown(location) if isinstance(location, str | os.PathLike) else "the list"
        raise InputError(f"There is no scene in {where}. Check the path or the pattern.")
    counts, named = Counter(map(_short_name, scenes.values())), {}
    for number, scene in enumerate(scenes.values(), 1):
        name = _short_name(scene)
        if counts[name] > 1:
            name = shown(scene) if isinstance(scene, str) else f"{name} ({number})"
        named[name] = scene
    return named


class _Splitter:
    def __init__(self, others: set[Any], remarks: Remarks) -> None:
        self._others, self._remarks = others, remarks

    def split(self, location: Any) -> list[Any]:
        location = file_of(location, "composite")
        if is_held(location):
            return held_times(location)
        if is_pattern(location):
            found = [str(path) for path in expand_pattern(location) if can_be_scene(path)]
            return self._among(found, is_found=True)
        if is_stac(location):
            return stac_items(location, self._remarks)
        if isinstance(location, list | tuple):
            items = [os.fspath(i) if isinstance(i, os.PathLike) else i for i in location]
            return self._among(items, is_found=False)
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
        if folder.repeated.intersection(map(os.path.basename, rasters)):
            return [str(path)]  # Opening it says to unpack it.
        inside = sorted(filter(can_be_scene, path.iterdir())) if path.is_dir() else []
        stems = {item.name for item in inside if item.is_dir()} | set(folder.members)
        # An archive beside its unpacked folder is the same scene.
        inside = [item for item in inside if not (_is_archive(item) and item.stem in stems)]
        packed = [str(item) for item in inside if item.is_dir() or _is_archive(item)]
        groups = self._grouped(rasters, is_found=True)
        if [len(group) > 1 for group in groups].count(True) == 1 and not any(
            len(group) == 1 and time_in(Path(group[0]).stem) for group in groups
        ):
            return [str(path)]
        scenes = self._among(rasters, is_found=True)
        # Undated files beside products are labels or elevation, and so is an undated subfolder.
        if not any(map(_is_dated, scenes)) and (inner := self._among(packed, is_found=True)):
            self._not_taken(scenes)
            scenes = inner
        elif scenes:
            self._not_taken([item for item in packed if not _is_dated(item)])
            scenes += self._among(list(filter(_is_dated, packed)), is_found=True)
        else:
            documents = (item for item in inside if is_stac(item) or item.suffix in _CUBE_SUFFIXES)
            scenes = self._among(list(map(str, documents)), is_found=True)
        return [str(path)] if len(scenes) == 1 and len(rasters) == 1 and not packed else scenes

    def _among(self, items: list[Any], is_found: bool) -> list[Any]:
        """``is_found`` says that a pattern or a folder gave the items, and not the user's list."""
        items = [item for item in items if not self._has_other_use(item)]
        rasters = [item for item in items if _is_raster(item) and not is_pattern(item)]
        groups = {group[0]: group for group in self._grouped(rasters, is_found)}
        scenes, is_raster = list[Any](), set(rasters)
        for item in items:
            if isinstance(item, list | tuple):
                scenes.append([os.fspath(part) for part in item])
            elif isinstance(item, str) and item in is_raster:
                if group := groups.get(item):
                    scenes.append(group if len(group) > 1 else item)
            elif not _describes(item, rasters):
                scenes += self.split(item)
        undated = [scene for scene in scenes if isinstance(scene, str) and not _is_dated(scene)]
        if is_found and 0 < len(undated) <= (len(scenes) - len(undated)) // 2:
            # Among dated scenes, these are labels, elevation and the like.
            undated = [
                path for path in undated if _is_raster(path) and not describe_file(path).time
            ]
            self._not_taken(undated)
            return [scene for scene in scenes if not isinstance(scene, str) or scene not in undated]
        return scenes

    def _grouped(self, paths: list[str], is_found: bool) -> list[list[str]]:
        """The files of each scene: one stack, or a family of band files and its quality layers."""
        names = names_of(paths)
        families: dict[tuple[Path, str, str], list[str]] = {}
        for path, name in names.items():
            if name.is_band and name.family:
                key = (Path(shown(path)).parent, _LEVEL.sub("", name.family[0]), name.family[1])
                families.setdefault(key, []).append(path)
        families = {key: own for key, own in families.items() if _are_bands(own)}
        by_folder: dict[Path, list[tuple[str, list[str]]]] = {}
        for (folder, start, _), own in families.items():
            by_folder.setdefault(folder, []).append((start, own))
        groups, singles = list(families.values()), []
        in_family = {path for own in groups for path in own}
        for path in (path for path in names if path not in in_family):
            name, beside = names[path], by_folder.get(Path(shown(path)).parent, [])
            owners = (own for start, own in beside if _belongs(name, start, names[own[0]]))
            if (owner := next(owners, None)) is None:
                singles.append(path)
            elif name.cloud_word or not is_found:
                owner.append(path)
        return groups + [[path] for path in _stacks_among(singles, is_found)]

    def _has_other_use(self, item: Any) -> bool:
        is_path = isinstance(item, str)
        return is_path and (_identity(item) in self._others or item.lower().endswith(_SIDECARS))

    def _not_taken(self, scenes: list[Any]) -> None:
        if scenes:
            self._remarks.warn(
                f"Not taken as scenes, for lack of a date: {listing(map(_short_name, scenes))}."
            )


def _stacks_among(paths: list[str], is_found: bool) -> list[str]:
    """Leave out cloud masks and rselm's own maps. A composite is a scene if it was asked for."""
    masks = [path for path, name in names_of(paths).items() if name.is_cloud_layer]
    if masks and not is_found:
        raise InputError(
            f"These look like cloud masks, not scenes: {listing(map(_short_name, masks), 3)}. "
            'Give them to --clouds, as a pattern in quotation marks, such as "CLM_*.tif".'
        )
    paths = [path for path, name in names_of(paths).items() if not name.is_cloud_layer]
    if len(paths) > 2 * limits.SCENES:  # They will be refused, so they are not worth opening.
        return paths
    kept = [path for path in paths if is_url(path) or not is_own_output(path, is_found)]
    return kept or [path for path in paths if not is_own_output(path, or_composite=False)]


def _are_bands(paths: list[str]) -> bool:
    """Stacks can be named like bands too, as tile_b1.tif and tile_b2.tif are."""
    if len(paths) < 2 or is_url(paths[0]):
        return len(paths) > 1
    with suppress(InputError):  # Opening the scene will say what is wrong with it.
        return len(describe_file(paths[0]).measurements) <= 1
    return True


def _belongs(name: FileName, start: str, band: FileName) -> bool:
    """Whether a file is a further layer of the band files whose names have this start."""
    if name.is_of_another_date(band):
        return False
    if start and name.stem.casefold().startswith(start):
        return True
    is_layer = auxiliary_among([name.stem]) or name.is_preview
    return name.belongs_with(band) if name.cloud_word else bool(is_layer and not start)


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
    """``depth`` limits the search of subfolders, which links can make endless."""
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
    name = next(iter(names_of(scene).values()))
    start, end = (len(part) for part in name.family or ("", ""))
    words = _LEVEL.sub("", name.stem[:start].lower())
    text = name.stem[: len(words)] + (name.stem[-end:] if name.band and end else "")
    return text.strip(" ._-") or Path(shown(scene[0])).absolute().parent.name


def _identity(scene: Any) -> Any:
    if isinstance(scene, list):
        return tuple(map(_identity, scene))
    if isinstance(scene, StacItem):
        return scene.name, *(shown(scene.location(asset)) for asset in scene.assets.values())
    if not isinstance(scene, str):
        return id(scene)
    return scene if is_url(scene) else os.path.normcase(os.path.realpath(os.path.expanduser(scene)))  # noqa: PTH111
