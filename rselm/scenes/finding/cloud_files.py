"""Find the files that look like cloud layers of a scene, but that are not applied to it."""

import os
from functools import lru_cache
from pathlib import Path

from rselm.gis.rasters import RASTER_SUFFIXES
from rselm.scenes.file_names import FileName, names_of
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.products import quality_layers


def unapplied_cloud_files(source: BandFiles) -> list[str]:
    """Find cloud layers among or beside the given files, for the dates that have no mask."""
    bands = names_of([band.path for band in source.bands])
    applied = names_of([band.path for band in source.quality if band.rule.cloud])
    stacks = {band.path for band in source.bands if band.index > 1}
    given = {
        path: name
        for path, name in names_of([*source.passed_over, *bands]).items()
        if name.is_cloud_layer or (_has_known_word(name) and path not in stacks)
    }
    beside = {
        str(folder / file): name
        for folder in _folders_of(list(bands))
        for file, name in _cloud_layers_in(folder)
        if any(map(name.belongs_with, bands.values()))
    }
    return [
        name.stem
        for path, name in (given | beside).items()
        if not any(
            name.belongs_with(other) and Path(path).parent == Path(mask).parent
            for mask, other in applied.items()
        )
    ]


def _has_known_word(name: FileName) -> bool:
    return name.cloud_word is not None and name.cloud_word[0].upper() in quality_layers()


def _folders_of(paths: list[str]) -> list[Path]:
    folders = {Path(path).parent for path in paths if Path(path).is_absolute()}
    # Sentinel-2 keeps no scene classification among its 10 m bands.
    return sorted(folders | {f.with_name("R20m") for f in folders if f.name == "R10m"})


def _cloud_layers_in(folder: Path) -> list[tuple[str, FileName]]:
    try:
        return _cloud_layers_among(tuple(os.listdir(folder)))  # noqa: PTH208 (it is quicker)
    except OSError:
        return []


@lru_cache(4)  # Each of a thousand scenes can ask about the same folder.
def _cloud_layers_among(files: tuple[str, ...]) -> list[tuple[str, FileName]]:
    rasters = sorted(file for file in files if file.lower().endswith(RASTER_SUFFIXES))
    names = ((file, FileName(Path(file).stem)) for file in rasters)
    return [(file, name) for file, name in names if name.is_cloud_layer]
