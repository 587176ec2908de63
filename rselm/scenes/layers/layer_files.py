"""Look into the files of further layers: which are tiles of one, their fill, and their classes."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.footprint import MissesScene, footprint, windows_under
from rselm.gis.grid import Grid, Window, window_shape
from rselm.gis.raster_file import FileBand, RasterFile
from rselm.gis.reading import Rasters
from rselm.map_files.fill import LARGEST_VALUE, USUAL_FILL, value_fill
from rselm.scenes.file_names import FileName
from rselm.scenes.files.fill import within_range
from rselm.scenes.files.probes import sampled_values
from rselm.scenes.scene import is_missing

# A layer of whole numbers holds classes if it has this few values, or if most of its pixels equal
# their neighbours and it has no more values than a byte.
FEW_CLASSES, MOST_CLASSES, SAME_NEIGHBOURS = 32, 256, 0.7
# In a quantity that was rounded, nearly all changes between neighbours are steps of one.
SMALL_STEPS = 0.8


@dataclass(frozen=True)
class Content:
    """What a file holds where the scene lies."""

    fill: tuple[float, ...]  # The usual fill values that it has, but does not declare.
    codes: list[Counter[int]]  # For each band of classes, the pixels of each. Otherwise empty.


def as_layers(files: list[RasterFile]) -> dict[str, list[RasterFile]]:
    """The tiles of each layer, by its name. Files that lie apart could not be two layers."""
    layers: list[list[RasterFile]] = []
    for file in files:
        fitting = [
            tiles
            for tiles in layers
            if len(tiles[0].bands) == len(file.bands) and all(_lie_apart(file, t) for t in tiles)
        ]
        fitting = [t for t in fitting if _name(t[0]).quantity in (_name(file).quantity, None)]
        if fitting:
            max(fitting, key=lambda tiles: len({*_words(tiles[0])} & {*_words(file)})).append(file)
        else:
            layers.append([file])
    named: dict[str, list[RasterFile]] = {}
    for tiles in layers:
        shared = [word for word in _words(tiles[0]) if all(word in _words(t) for t in tiles)]
        name = ("_".join(shared) or "layer") if tiles[1:] else _name(tiles[0]).stem
        named[f"{name} {len(named) + 1}" if name in named else name] = tiles
    return named


def _name(file: RasterFile) -> FileName:
    return FileName.of(file.bands[0].path)


def _words(file: RasterFile) -> list[str]:
    """The words of its name, without those that say where a tile lies, such as N36 or 12E."""
    words = re.split(r"[\W_]+", _name(file).stem)
    return [word for word in words if not re.fullmatch(r"([nsew]?\d+[nsew]?)+", word, re.I)]


def _lie_apart(one: RasterFile, other: RasterFile) -> bool:
    try:
        shared = footprint(one.grid, other.grid, "", Remarks())
        back = footprint(other.grid, one.grid, "", Remarks())
    except InputError:
        return True
    return max(shared.size / other.grid.window.size, back.size / one.grid.window.size) < 0.5


def covered(tiles: list[RasterFile], grid: Grid, role: str, remarks: Remarks) -> dict[int, Window]:
    """The window of the grid that each tile covers, by its position. Some must cover one."""
    windows, missed = {}, []
    for at, tile in enumerate(tiles):
        try:
            windows[at] = footprint(tile.grid, grid, role, remarks)
        except MissesScene as error:
            missed.append(error)
    if not windows:
        raise missed[0]
    return windows


def content_of(
    file: RasterFile, bands: list[FileBand], grid: Grid, area: Window, finds_classes: bool
) -> Content:
    """Read the part under ``area`` once. A sample would miss a small void, or a rare class."""
    samples = [sampled_values(band) for band in bands]
    are_classes = [
        finds_classes and _has_classes(file, *pair) for pair in zip(bands, samples, strict=True)
    ]
    seen, codes = set[float](), [Counter[int]() for _ in bands]
    usual = tuple(np.array(USUAL_FILL, "float32").tolist() + list(USUAL_FILL))
    shape = window_shape(bands[0].block, file.grid.width, len(bands))
    with Rasters() as rasters:
        for window in (
            w for part in windows_under(area, grid, file.grid) for w in part.split(shape)
        ):
            for at, band in enumerate(bands):
                [layer] = rasters.read(band.path, [band.index], window)
                ends = np.fmin.reduce(layer, None).item(), np.fmax.reduce(layer, None).item()
                here = {value for value in within_range(layer, usual) if (layer == value).any()}
                seen |= here | {end for end in ends if LARGEST_VALUE < abs(end) < np.inf}
                samples[at] = np.append(samples[at], np.array([*here], layer.dtype))
                if are_classes[at]:
                    values, counts = np.unique(layer[np.isfinite(layer)], return_counts=True)
                    codes[at].update(dict(zip(values.tolist(), counts.tolist(), strict=True)))
    # In a layer of two values, such as 0 and 255, the higher one is no fill.
    apart = {v for s in samples for v in value_fill(s) if v != 255 or len(np.unique(s)) > 2}
    declared = {value for band in bands for value in band.nodata}
    fill = {value for value in seen if value in apart or abs(value) > LARGEST_VALUE} - declared
    missing = fill | declared
    codes = [Counter({code: n for code, n in c.items() if code not in missing}) for c in codes]
    return Content(tuple(sorted(fill)), codes)


def _has_classes(file: RasterFile, band: FileBand, values: np.ndarray) -> bool:
    values = values[~np.broadcast_to(is_missing(values, value_fill(values)), values.shape)]
    name = band.band.name if len(file.bands) > 1 else _name(file).stem
    if file.has_colour_table or len(values) < 2 or (values % 1).any():
        return file.has_colour_table
    if FileName(name).quantity and not FileName(name).flag_word:
        return False
    distinct, steps = len(np.unique(values)), np.abs(np.diff(values.astype(float)))
    if distinct > 8 and np.mean(steps[steps > 0] == 1) > SMALL_STEPS:
        return False
    is_in_regions = distinct <= MOST_CLASSES and np.mean(steps == 0) > SAME_NEIGHBOURS
    return bool(distinct <= FEW_CLASSES or is_in_regions)
