"""Tell the files that rselm wrote from those that someone has edited or put in their place.

A hidden file beside a run's main output holds a checksum of each file that the run wrote. Without
it, nothing is known to be rselm's, and so every replaced file is kept as a backup.
"""

import time
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from xml.etree import ElementTree

import msgspec

# Overviews and indexes. GIS programs make them again when they need them.
_CACHES = (".ovr", ".qix", ".sbn", ".sbx", "-shm")
# The files of one dataset are of no use alone, so they are kept together.
_DATASETS = ((".shp", ".shx", ".dbf", ".prj", ".cpg"), (".gpkg", ".gpkg-wal", ".gpkg-journal"))
# QGIS changes this first part of a GeoPackage even if it only shows the layers.
_SQLITE_HEADER = 100


def checksum_file(main: Path) -> Path:
    return main.with_name(f".{main.name}.rselm-checksums")


def read_checksums(main: Path) -> dict[str, str]:
    """The checksum of each file that earlier runs wrote for this output, by the file's name."""
    try:
        return msgspec.json.decode(checksum_file(main).read_bytes(), type=dict[str, str])
    except (OSError, msgspec.DecodeError):
        return {}


def checksum(path: Path, name: str) -> str:
    """The checksum of the file that is or will be called ``name``.

    It is empty for a file that holds nothing worth keeping.
    """
    name = name.lower()
    if name.endswith(_CACHES) or not path.is_file() or not path.stat().st_size:
        return ""
    if name.endswith(".aux.xml") and (texts := _stated_texts(path)) is not None:
        return f"{zlib.crc32(repr(texts).encode()):08x}" if texts else ""
    if name.endswith(".vrt") and (texts := _stated_texts(path)):  # GDAL also changes their order.
        return f"{zlib.crc32(repr(sorted(texts)).encode()):08x}"
    with path.open("rb") as file:
        file.seek(_SQLITE_HEADER if name.endswith(".gpkg") else 0)
        crc = 0
        while part := file.read(1 << 20):
            crc = zlib.crc32(part, crc)
        return f"{crc:08x} {file.tell()}"


def backups(replaced: Iterable[Path], written: Mapping[str, str]) -> dict[Path, Path]:
    """A backup's path for each of these files that is not as rselm wrote it."""
    current = {path: checksum(path, path.name) for path in replaced}
    changed = {
        _dataset(p) for p, digest in current.items() if digest not in ("", written.get(p.name))
    }
    kept = [path for path, digest in current.items() if digest and _dataset(path) in changed]
    now = time.strftime("%Y%m%d-%H%M%S")
    endings = chain([f"{now}.bak"], (f"{now}-{number}.bak" for number in count(2)))
    choices = ({path: path.with_name(f"{path.name}.{end}") for path in kept} for end in endings)
    return next(names for names in choices if not any(map(Path.exists, names.values())))


def _dataset(path: Path) -> Path:
    """The main file of the shapefile or the GeoPackage that this file is a part of."""
    mains = (parts[0] for parts in _DATASETS if path.suffix.lower() in parts)
    return path.with_suffix(next(mains, path.suffix))


def _stated_texts(path: Path) -> list[str] | None:
    """What a sidecar or a VRT says, apart from the statistics that QGIS adds to it unasked."""
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError):
        return None
    for item in list(root.iter()):
        if item.tag in ("Histograms", "Description") or item.get("key", "").startswith("STATIST"):
            item.clear()
        elif item.tag == "GeoTransform" and root.tag == "VRTDataset":  # GDAL respells the numbers.
            with suppress(ValueError):
                item.text = repr([float(number) for number in str(item.text).split(",")])
        elif item.tag in ("Entry", "DstRect") and root.tag == "VRTDataset":  # A colour, or a place.
            item.text = repr(sorted(item.attrib.items()))
    return [text for part in root.itertext() if (text := part.strip())]
