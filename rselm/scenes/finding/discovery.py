"""Work out what the user means by a scene: a file, a folder, a pattern, a product or a URL."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rselm.base.messages import WRONG_ARGUMENT, Remarks, listing
from rselm.errors import InputError
from rselm.gis.archives import ARCHIVE_SUFFIXES, Folder
from rselm.gis.held_rasters import held_name, held_paths, held_times, is_held, origin_of
from rselm.gis.locations import is_url, local_path, shown, split_subdataset
from rselm.gis.raster_file import describe_file, is_own_output, variables_of
from rselm.gis.rasters import RASTER_SUFFIXES, raster_path
from rselm.results.record import file_of
from rselm.scenes.file_names import Names, names_of
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.finding.cloud_files import unapplied_cloud_files
from rselm.scenes.finding.grouping import Layers, family_name
from rselm.scenes.finding.loose_bands import Given, stack_bands, stack_files
from rselm.scenes.finding.patterns import expand_pattern, is_pattern, rasters_named
from rselm.scenes.finding.splitting import can_be_scene, split_scenes
from rselm.scenes.finding.stac import StacItem, find_assets, is_stac
from rselm.scenes.products import PRODUCTS, metadata_match, quality_layers
from rselm.scenes.several import several_scenes

_CONTAINER_SUFFIXES = (".nc", ".nc4", ".cdf", ".h5", ".he5", ".hdf5", ".zarr")
_COORDINATE = re.compile(r"x|y|lat|lon|latitude|longitude|.*_b(ou)?nds", re.IGNORECASE)


def find_files(location: Any, remarks: Remarks) -> BandFiles:
    """The files of one scene. Raises ``SeveralScenes`` if there seem to be more."""
    source = _find(location, remarks)
    if not source.product:
        for product in PRODUCTS.values():
            if product.annotate(source, remarks):
                break
    if not (source.product and any(band.rule.cloud for band in source.quality)):
        source.cloud_layers += unapplied_cloud_files(source)
    return source


def _find(location: Any, remarks: Remarks) -> BandFiles:
    if isinstance(location, StacItem):
        return find_assets(location, remarks)
    if isinstance(location, Layers):
        return stack_files(location.names, family_name(location), Given.PATTERN, remarks)
    if isinstance(location, list | tuple) and location:
        if not all(map(_is_rasters, location)):
            return _only_scene(location, remarks)
        paths = [path for item in location for path in rasters_named([item], "band file")]
        return _from_files(paths, scene_stem(location), Given.LIST, remarks)
    if is_held(location):
        return _from_held(location, remarks)
    if is_pattern(location):
        matches = expand_pattern(location)
        if matches and not any(path.suffix.lower() in RASTER_SUFFIXES for path in matches):
            return _only_scene(location, remarks)
        return _from_files(
            rasters_named([location], "scene"), str(location), Given.PATTERN, remarks
        )
    if is_stac(location):
        return _only_scene(location, remarks)
    if is_url(location) or split_subdataset(location):
        return _from_file(raster_path(location, "scene"), remarks)
    path = local_path(location, "scene")
    if metadata := metadata_match(path.name):
        folder = Folder.of(path.parent)
        names = [
            name for name in folder.members if name.upper().startswith(metadata["product"].upper())
        ]
        if product := _find_product(folder, names, remarks):
            return product
        raise InputError(f"The band files of {path} are not beside it. Put them in one folder.")
    packages = (
        product.find_package(path, remarks)
        for product in PRODUCTS.values()
        if product.is_package(path)
    )
    if package := next(packages, None):
        return package
    if _is_folder(path):
        return _from_folder(Folder.of(path), remarks)
    return _from_file(str(path.absolute()), remarks)


def _is_folder(path: Path) -> bool:
    is_dataset = path.suffix.lower() in (".gdb", ".zarr")
    return path.name.lower().endswith(ARCHIVE_SUFFIXES) or (path.is_dir() and not is_dataset)


def _is_rasters(item: Any) -> bool:
    """Whether an item of a list can name band files, and is not a whole scene or several."""
    if not isinstance(item, str | os.PathLike):
        return False
    if is_pattern(item):
        return any(path.suffix.lower() in RASTER_SUFFIXES for path in expand_pattern(item))
    path = Path(item).expanduser()
    return not (is_stac(item) or _is_folder(path) or metadata_match(path.name))


def _only_scene(location: Any, remarks: Remarks) -> BandFiles:
    scenes = split_scenes(location, (), remarks)
    if len(scenes) > 1:
        raise several_scenes(scene_name(location), scenes)
    return _find(next(iter(scenes.values())), remarks)


def _from_held(location: Any, remarks: Remarks) -> BandFiles:
    if len(times := held_times(location)) != 1:
        raise several_scenes(f"The {held_name(location)}", map(held_name, times))
    paths = held_paths(times[0])
    if len(paths) == 1:
        return _from_file(paths[0], remarks)
    source = stack_files(names_of(paths), held_name(location), Given.LIST, remarks)
    source.kind = "variables"
    return source


def scene_name(location: Any) -> str:
    """What messages and reports call a scene."""
    if is_held(location):
        return held_name(location)
    return shown(location) if isinstance(location, str | os.PathLike) else scene_stem(location)


def scene_stem(location: Any) -> str:
    """A short name for a scene, from which its outputs are named."""
    location = file_of(location, "composite")
    if isinstance(location, list | tuple) and location:
        first = location[0]
        if not isinstance(first, str | os.PathLike) or is_pattern(first):
            return scene_stem(first)
        parts = split_subdataset(first)
        location = parts[0] if parts else Path(shown(first)).parent
    if not isinstance(location, str | os.PathLike):
        return "scene"
    if parts := split_subdataset(location):
        return re.sub(r"[^\w.-]+", "_", f"{Path(shown(parts[0])).stem} {parts[1]}".strip())
    path = Path(os.path.abspath(shown(location)))  # noqa: PTH100 (resolve would rename a link)
    if is_pattern(location):
        start = re.split(r"[*?[]", path.name)[0]
        start = re.sub(r"([ _-](SR|B|band))*[ _,-]*$", "", start, flags=re.IGNORECASE)
        return start if len(start) > 4 else re.sub(r"[*?[\]]", "", path.parent.name) or "scene"
    if path.is_dir():
        return re.sub(r"\.SAFE$", "", path.name) or "scene"
    return re.sub(r"(_MTL|\.tar)$", "", path.stem, flags=re.IGNORECASE)


def _from_file(path: str, remarks: Remarks) -> BandFiles:
    if shown(path).lower().endswith(_CONTAINER_SUFFIXES) and (names := _image_variables(path)):
        source = stack_files(names, shown(path), Given.LIST, remarks)
        source.kind = "variables"
        return source
    file, source = describe_file(path), BandFiles("stack")
    name = Path(origin_of(path)).name
    described = (product.describe_stack(file.bands, name) for product in PRODUCTS.values())
    if file.is_composite:
        source.add(file, file.bands, {})
        source.product = source.kind = "composite"
        return source
    bands = stack_bands(next(filter(None, described), file.bands))
    source.add(file, bands, quality_layers())
    return source


def _image_variables(path: str) -> Names:
    """The variables of a netCDF or HDF5 file, without those that hold coordinates."""
    names = names_of(variables_of(path))
    sizes = {
        variable: describe_file(variable).grid.window
        for variable, name in names.items()
        if not _COORDINATE.fullmatch(name.stem)
    }
    if len(set(sizes.values())) > 1:
        raise InputError(
            f"The variables of {shown(path)} differ in size. Give the bands as a list of "
            f"subdatasets: {listing(map(shown, sizes), 4)}."
        )
    return {variable: names[variable] for variable in sizes}


def _find_product(folder: Folder, names: list[str], remarks: Remarks) -> BandFiles | None:
    return next(
        filter(None, (product.find(folder, names, remarks) for product in PRODUCTS.values())), None
    )


def _from_files(paths: list[str], where: str, given: Given, remarks: Remarks) -> BandFiles:
    if len(paths) == 1:
        return _from_file(paths[0], remarks)
    folders = {Path(path).parent for path in paths}
    if len(folders) == 1 and Path(paths[0]).is_file():
        names = [Path(path).name for path in paths]
        if product := _find_product(Folder.of(folders.pop()), names, remarks):
            _offer_further_layers(product, paths, remarks)
            return product
    return stack_files(names_of(paths), where, given, remarks)


def _offer_further_layers(source: BandFiles, paths: list[str], remarks: Remarks) -> None:
    """Offer the files that are not the product's to --bands only, since they may be labels."""
    others = {
        path: name.stem
        for path, name in names_of(paths).items()
        if not name.stem.startswith(source.product) and not is_own_output(path)
    }
    if others:
        remarks.warn(
            f"Not in the product, and used only if --bands names them: {listing(others.values())}."
        )
    for path, stem in others.items():
        with suppress(InputError):  # The warning has said that it is not used.
            if len((file := describe_file(path)).bands) == 1:
                layer = file.bands[0].described(None, name=stem, role=None)
                source.bands.append(replace(layer, is_default=False, part=path))
                source.files += file.files


def _from_folder(folder: Folder, remarks: Remarks) -> BandFiles:
    names = [name for name in folder.members if name.lower().endswith(RASTER_SUFFIXES)]
    if not names:
        return _from_folder_without_rasters(folder, remarks)
    if repeated := [name for name in names if name in folder.repeated]:
        raise InputError(
            f"{folder.location} holds several files named {repeated[0]}. Unpack it, and give the "
            "folder of one scene."
        )
    source = _find_product(folder, names, remarks)
    if source is None:
        paths = [folder.gdal_path(name) for name in names]
        paths = [path for path in paths if not is_own_output(path)] or paths
        source = (
            _from_file(paths[0], remarks)
            if len(paths) == 1
            else stack_files(names_of(paths), str(folder.location), Given.FOLDER, remarks)
        )
    if folder.location.is_file():
        source.files = [str(folder.location.absolute())]
    return source


def _from_folder_without_rasters(folder: Folder, remarks: Remarks) -> BandFiles:
    location, names = folder.location, list(folder.members)
    archives = [name for name in names if name.lower().endswith(ARCHIVE_SUFFIXES)]
    # A zip beside a .tar is more likely the labels than a second scene.
    archives = [name for name in archives if not name.lower().endswith(".zip")] or archives
    if (
        location.is_dir()
        and len(archives) == 1
        and not any(path.is_dir() and can_be_scene(path) for path in location.iterdir())
    ):
        return _find(location / archives[0], remarks)
    if location.is_dir() and can_be_scene(location):
        return _only_scene(location, remarks)
    if location.is_dir():
        remedy = "Give the folder that has the band files."
    elif any(name.lower().endswith((".shp", ".gpkg", ".kml")) for name in names):
        remedy = WRONG_ARGUMENT
    else:
        remedy = "Unpack it, and give the scene that is inside."
    raise InputError(f"{location} holds no raster. {remedy}")
