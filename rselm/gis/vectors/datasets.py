"""Find the vector datasets in a file, folder or zip, and a path by which GDAL can open each."""

import shutil
import struct
import tempfile
import weakref
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from pyogrio.util import vsi_path

from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.rasters import RASTER_SUFFIXES

# The training files of the Semi-Automatic Classification Plugin are zips too.
ZIP_SUFFIXES = (".zip", ".scp", ".scpx")
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf")
_DATASET_SUFFIXES = (".shp", ".gpkg", ".geojson", ".kml", ".fgb", ".gdb")
# These are looked for only where there is none of the above.
_RARER_SUFFIXES = (".kmz", ".json", ".gml", ".gpx", ".tab", ".mif", ".sqlite")
# A .dat file can be a raster, but it is also the table of a MapInfo layer.
_NOT_SIDECARS = {*RASTER_SUFFIXES, *_DATASET_SUFFIXES, *ZIP_SUFFIXES} - {".dat"}


class Dataset(NamedTuple):
    path: str  # What GDAL opens.
    title: str  # Its path in the folder or zip, without the suffix.
    parts: frozenset[str] = frozenset()  # The suffixes of a shapefile's parts, in lower case.


class Copies:
    """Temporary copies of files that GDAL cannot open in place, deleted with this object."""

    def new_folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="rselm-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def of(self, main: Any, files: list[Any]) -> str:
        """Copy a file or folder with its sidecars, which all get the same spelling of its name."""
        folder = self.new_folder()
        stem = main.stem.encode(errors="replace").decode().translate(str.maketrans("!?;", "___"))
        for file in files:
            target = folder / (stem + file.suffix.lower())
            if file.is_dir():
                shutil.copytree(file, target)
            else:
                with file.open("rb") as source, target.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
        return str(folder / (stem + main.suffix.lower()))

    def path_to(self, main: Path, files: list[Path] | None = None) -> str:
        """The file's own path if GDAL can open it and find its sidecars, and else a copy's."""
        path = str(main.absolute())
        is_usable = _is_plain(path) and _named_alike(main, files)
        return path if is_usable else self.of(main, files or [main])


def find_datasets(
    path: Path, name: str, copies: Copies, remarks: Remarks
) -> tuple[list[Dataset], list[Path]]:
    """The datasets at a path, and every file that belongs to them."""
    suffix = path.suffix.lower()
    if path.is_dir():
        files = sorted(path.iterdir())
        return _in_folder(path, files, name, copies, remarks), files
    if suffix in ZIP_SUFFIXES:
        return _in_zip(path, name, copies), [path]
    if suffix in _SHAPEFILE_PARTS:
        parts = _shapefile_parts(path, sorted(path.parent.iterdir()), name)
        return [_shapefile(parts, copies.path_to(parts[0], parts), path.stem)], parts
    return [_single_file(path, copies)], [path]


def _single_file(path: Path, copies: Copies) -> Dataset:
    """A dataset other than a shapefile. A copy needs its sidecars, such as a GeoPackage's -wal."""
    if _is_plain(absolute := str(path.absolute())):
        return Dataset(absolute, path.stem)
    files = [
        item
        for item in path.parent.iterdir()
        if item == path or (item.stem == path.stem and item.suffix.lower() not in _NOT_SIDECARS)
    ]
    return Dataset(copies.of(path, files), path.stem)


def _in_folder(
    path: Path, files: list[Path], name: str, copies: Copies, remarks: Remarks
) -> list[Dataset]:
    main_files = _with_suffix(files, (*_DATASET_SUFFIXES, ".kmz"))
    if path.suffix.lower() == ".gdb" or not main_files:
        return [_single_file(path, copies)]
    if not (shapefiles := _with_suffix(main_files, (".shp",))):
        return [_single_file(item, copies) for item in main_files]
    if others := [item.name for item in main_files if item not in shapefiles]:
        remarks.warn(f"Only the shapefiles in {name} were read, and not {listing(others)}.")
    part_lists = (_shapefile_parts(item, files, name) for item in shapefiles)
    return [
        _shapefile(parts, copies.path_to(parts[0], parts), parts[0].stem) for parts in part_lists
    ]


def _in_zip(path: Path, name: str, copies: Copies) -> list[Dataset]:
    """The datasets in a zip, at any depth."""
    inside = str(path.absolute())
    if path.suffix.lower() != ".zip" or not _is_utf8(inside):
        inside = str(shutil.copyfile(path, copies.new_folder() / "archive.zip"))
    datasets = []
    with zipfile.ZipFile(path) as archive:
        paths = [PurePosixPath(item.replace("\\", "/")) for item in archive.namelist()]
        names = dict(zip(paths, archive.namelist(), strict=True))
        # A geodatabase is a folder, which a zip need not list.
        members = sorted({up for item in paths for up in (item, *item.parents)})
        main_files = _with_suffix(members, _DATASET_SUFFIXES) or _with_suffix(
            members, _RARER_SUFFIXES
        )
        for member in main_files:
            gdal_path, title = f"/vsizip/{inside}/{member}", str(member.with_suffix(""))
            if member.suffix.lower() != ".shp":
                datasets.append(Dataset(gdal_path, title))
                continue
            beside = [item for item in paths if item.parent == member.parent]
            parts = _shapefile_parts(member, beside, name)
            zipped = [zipfile.Path(archive, names[part]) for part in parts]
            if not _named_alike(member, parts):
                gdal_path = copies.of(zipped[0], zipped)
            sizes = [archive.getinfo(names[part]).file_size for part in parts]
            datasets.append(_shapefile(zipped, gdal_path, title, sizes))
    if not datasets:
        held = listing(item.name for item in paths) or "nothing"
        raise InputError(
            f"{name} has no vector layer. It holds {held}. Unzip it, and give the file that has "
            "the labels."
        )
    return datasets


def _with_suffix(paths: list[Any], suffixes: tuple[str, ...]) -> list[Any]:
    # Names such as ._labels.shp are the attribute files of macOS.
    return [item for item in paths if item.suffix.lower() in suffixes and item.name[:2] != "._"]


def _shapefile_parts(given: Any, beside: list[Any], name: str) -> list[Any]:
    """The .shp, .shx, .dbf and any .prj and .cpg, in that order. Letter case may differ."""
    alike = [item for item in beside if item.stem.casefold() == given.stem.casefold()]
    alike.sort(key=lambda item: item.stem == given.stem)  # An exact match comes last, and wins.
    parts = {item.suffix.lower(): item for item in alike}
    if missing := [given.stem + end for end in _SHAPEFILE_PARTS if end not in parts]:
        raise InputError(
            f"{name} lacks {listing(missing)}. A shapefile is several files: copy them all."
        )
    return [parts[end] for end in (*_SHAPEFILE_PARTS, ".prj", ".cpg") if end in parts]


def _shapefile(parts: list[Any], path: str, title: str, sizes: list[int] | None = None) -> Dataset:
    """Check that the parts are complete, as GDAL would read a truncated shapefile in part."""
    index = parts[1].read_bytes().ljust(100, b"\x7f")
    with parts[2].open("rb") as file:
        rows, header_size, row_size = struct.unpack("<4xIHH", file.read(12).ljust(12, b"\x7f"))
    # The index gives each shape's start and length, and its own length, in 16-bit words.
    shapes = np.frombuffer(index, ">u4", (len(index) - 100) // 8 * 2, 100).reshape(-1, 2)
    needed = (
        2 * int(shapes.sum(axis=1, dtype="int64").max(initial=0)),
        2 * struct.unpack_from(">I", index, 24)[0],
        header_size + rows * row_size,
    )
    for at in (1, 0, 2):  # A damaged index says nothing about the shapes, so it is checked first.
        if (sizes[at] if sizes else parts[at].stat().st_size) < needed[at]:
            raise InputError(f"{parts[at]} is truncated or damaged. Copy or export it again.")
    return Dataset(path, title, frozenset(part.suffix.lower() for part in parts))


def _named_alike(main: Any, files: list[Any] | None) -> bool:
    """Whether GDAL finds these sidecars. It tries only suffixes in lower case and in upper case."""
    return all(
        file.stem == main.stem and (file.suffix.islower() or file.suffix.isupper())
        for file in files or ()
    )


def _is_plain(path: str) -> bool:
    """pyogrio needs UTF-8, and reads a path as a URL, in which ! ends the name of an archive."""
    return _is_utf8(path) and vsi_path(path) == path


def _is_utf8(path: str) -> bool:
    return path.encode(errors="replace").decode() == path
