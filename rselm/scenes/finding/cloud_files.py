"""Find the files that look like cloud layers of a scene, but that are not applied to it."""

from contextlib import suppress
from pathlib import Path

from rselm.gis.rasters import RASTER_SUFFIXES
from rselm.scenes.file_names import FileName, names_of
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.products import quality_layers


def unapplied_cloud_files(source: BandFiles) -> list[str]:
    """Those among the files that were given or in their folders, unless their date has a mask."""
    bands = names_of([band.path for band in source.bands])
    applied = names_of([band.path for band in source.quality if band.rule.cloud])
    stacks = {band.path for band in source.bands if band.index > 1}
    given = {
        path: name
        for path, name in names_of([*source.passed_over, *bands]).items()
        if name.is_cloud_layer or (_has_known_word(name) and path not in stacks)
    }
    beside = {
        path: name
        for path, name in names_of(_rasters_beside(list(bands))).items()
        if name.is_cloud_layer and any(map(name.belongs_with, bands.values()))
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


def _rasters_beside(paths: list[str]) -> list[str]:
    folders = {Path(path).parent for path in paths if Path(path).is_absolute()}
    # Sentinel-2 keeps no scene classification among its 10 m bands.
    folders |= {folder.with_name("R20m") for folder in folders if folder.name == "R10m"}
    found: list[str] = []
    for folder in sorted(folders):
        with suppress(OSError):
            rasters = (path for path in folder.iterdir() if path.suffix.lower() in RASTER_SUFFIXES)
            found += sorted(map(str, rasters))
    return found
