"""File patterns, such as "scenes/*.tif", which Windows' shells leave to the program."""

import glob
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rselm.errors import InputError
from rselm.gis.archives import ARCHIVE_SUFFIXES, Folder
from rselm.gis.locations import is_url, split_subdataset
from rselm.gis.raster_file import CUBE_SUFFIXES
from rselm.gis.rasters import RASTER_SUFFIXES, TILES_MARK, raster_path
from rselm.gis.stac import is_stac
from rselm.scenes.products import metadata_match


def is_pattern(location: Any) -> bool:
    is_path = isinstance(location, str | os.PathLike) and not (
        is_url(location) or split_subdataset(location)
    )
    return is_path and bool(re.search(r"[*?[]", str(location))) and not os.path.exists(location)  # noqa: PTH110


def expand_pattern(pattern: Any) -> list[Path]:
    """The files that match. Brackets in the name of a folder that exists are not wildcards."""
    path = Path(pattern).expanduser()
    root = next((parent for parent in path.parents if parent.is_dir()), Path())
    return [root / name for name in sorted(glob.glob(str(path.relative_to(root)), root_dir=root))]  # noqa: PTH207


def rasters_named(entries: Iterable[Any], role: str) -> list[str]:
    """The path of each raster that some files and patterns name, without repeats."""
    paths = []
    for entry in entries:
        if os.path.isdir(entry) and Path(entry).suffix != ".zarr":  # noqa: PTH112 (never raises)
            raise InputError(
                f'The {role} {entry} is a folder. Give its files, as in "{Path(entry, "*.tif")}".'
            )
        if not is_pattern(entry):
            paths.append(raster_path(entry, role))
            continue
        rasters = [path for path in expand_pattern(entry) if path.suffix.lower() in RASTER_SUFFIXES]
        if not rasters:
            raise InputError(f"No raster matches the {role} {entry}. Check the pattern.")
        paths += [str(path.absolute()) for path in rasters]
    return list(dict.fromkeys(paths))


def can_be_scene(path: Path, depth: int = 8) -> bool:
    """Whether a path can hold a scene. ``depth`` limits the search, since links can loop."""
    name = path.name.lower()
    if name.startswith("."):
        return False
    with suppress(OSError, InputError):
        if path.is_dir():
            inside = path.iterdir() if depth and not (path / TILES_MARK).exists() else ()
            return name.endswith(".zarr") or any(can_be_scene(item, depth - 1) for item in inside)
        if name.endswith(".zip"):  # It can as well be a shapefile.
            return any(member.lower().endswith(RASTER_SUFFIXES) for member in Folder.of(path).paths)
        if is_stac(path):
            return b'"stac_version"' in path.read_bytes()
    return bool(metadata_match(path.name)) or name.endswith(
        (*RASTER_SUFFIXES, *ARCHIVE_SUFFIXES, *CUBE_SUFFIXES)
    )
