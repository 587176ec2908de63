"""Further layers, such as elevation, which are warped to the scene's grid and added as bands."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from rselm.base.bands import Band
from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.locations import shown
from rselm.gis.raster_file import RasterFile, describe_file
from rselm.gis.reading import Rasters
from rselm.gis.warping.virtual import Tile, joined
from rselm.scenes.file_names import FileName, pair_by_words
from rselm.scenes.layers.layer_files import as_layers, content_of, covered
from rselm.scenes.recipe import ExtraLayer
from rselm.scenes.scene import NODATA, Block, Scene, is_missing

# Each class is a feature. Any more than this many, which are the rarest, count as none of them.
MOST_FEATURES = 64


@dataclass(frozen=True)
class _Warp:
    paths: list[str]  # One for each CRS that its tiles have.
    indexes: list[int]
    interpolates: bool
    conversions: list[tuple[float, float]]  # To the encoding of a model's layer.
    codes: tuple[tuple[int, ...], ...]


@dataclass(frozen=True, kw_only=True)
class ExtendedScene(Scene):
    inner: Scene
    warps: tuple[_Warp, ...]

    def read(self, window: Window, rasters: Rasters) -> Block:
        block = self.inner.read(window, rasters)
        values, at = np.zeros((len(self.bands), *window.shape), self.dtype), len(block.values)
        with np.errstate(over="ignore"):  # Only invalid pixels can overflow.
            values[:at] = block.values
            for warp in self.warps if not block.status.all() else ():
                layers, *others = (
                    rasters.read_warped(path, self.grid, window, warp.indexes, warp.interpolates)
                    for path in warp.paths
                )
                for other in others:
                    np.copyto(layers, other, where=np.isnan(layers))
                columns = zip_longest(layers, warp.conversions, warp.codes)
                for layer, (gain, offset), codes in columns:
                    block.status[is_missing(layer, ())] = NODATA
                    for made in [layer == code for code in codes or ()] or [layer * gain + offset]:
                        values[at], at = made, at + 1
        return block._replace(values=values)


def with_extras(
    scene: Scene,
    paths: list[str],
    needed: Sequence[ExtraLayer] | None,
    area: Window,
    guesses_fill: bool,
    remarks: Remarks,
) -> tuple[Scene, tuple[ExtraLayer, ...]]:
    """Add further layers as bands. ``needed`` are a model's, and ``area`` is the part to map."""
    described = list(map(describe_file, paths))
    if unwarped := [file.bands[0].path for file in described if file.needs_warping]:
        raise InputError(f"{shown(unwarped[0])} has only ground control points. Warp it to a CRS.")
    by_name = as_layers(described)
    names = list(by_name) if needed is None else _in_models_order(list(by_name), needed, remarks)
    layers, warps = [], []
    for at, name in enumerate(names):
        wanted = needed[at] if needed else None
        layer, warp = _opened(name, by_name[name], wanted, scene.grid, area, guesses_fill, remarks)
        layers.append(layer)
        warps.append(warp)
    description = scene.description(
        bands=[*scene.bands, *(band for layer in layers for band in layer.features)],
        dtype=np.dtype("float32"),
        files=(*scene.files, *(name for file in described for name in file.files)),
    )
    return ExtendedScene(**description, inner=scene, warps=tuple(warps)), tuple(layers)


def _opened(
    name: str,
    tiles: list[RasterFile],
    wanted: ExtraLayer | None,
    grid: Grid,
    area: Window,
    guesses_fill: bool,
    remarks: Remarks,
) -> tuple[ExtraLayer, _Warp]:
    title = f"{name} ({len(tiles)} tiles)" if tiles[1:] else shown(tiles[0].bands[0].path)
    windows = covered(tiles, grid, f"the layer {title}", remarks)
    if (share := sum(w.overlap(area).size for w in windows.values()) / area.size) < 0.98:
        remarks.warn(f"{title} covers at most {share:.0%} of the area. The rest is not mapped.")
    tiles = [tiles[at] for at in windows]
    bands = [[band for band in tile.bands if not band.is_alpha] for tile in tiles]
    named = tuple(_named(band.band, name, len(bands[0])) for band in bands[0])
    if wanted and len(named) != len(wanted.bands):
        raise InputError(
            f"{title} has {counted(len(named), 'band')}, but the model's layer {wanted.name} has "
            f"{len(wanted.bands)}. Give that layer to --extra."
        )
    contents = [
        content_of(tile, own, grid, area, not wanted)
        for tile, own in zip(tiles, bands, strict=True)
    ]
    counts = [sum(each, Counter[int]()) for each in zip(*(c.codes for c in contents), strict=True)]
    # Two classes are one number without harm, since nothing lies between them.
    codes = tuple(
        tuple(sorted(int(code) for code, _ in count.most_common(MOST_FEATURES) if len(count) > 2))
        for count in counts
    )
    layer = wanted or ExtraLayer(name, named, any(counts), codes if any(codes) else ())
    way = "by nearest neighbour, as classes" if layer.has_classes else "bilinearly"
    each = " Each class is a feature." * bool(layer.codes)
    remarks.note(f"The layer {Path(title).name} is warped {way}.{each}")

    by_crs: dict[object, list[Tile]] = {}
    for tile, content in zip(tiles, contents, strict=True):
        fill = content.fill if guesses_fill else ()
        by_crs.setdefault(tile.grid.crs, []).append(Tile(tile.bands[0].path, tile.grid, fill))
        if fill:
            values = listing(f"{value:g}" for value in fill)
            remarks.note(f"In {title}, {values} was taken as fill. --nodata none keeps it.")
    paths = [
        joined(alike, len(tiles[0].bands)) if alike[1:] or alike[0].fill else alike[0].path
        for alike in by_crs.values()
    ]
    conversions = [_conversion(*pair) for pair in zip(named, layer.bands, strict=True)]
    indexes = [band.index for band in bands[0]]
    return layer, _Warp(paths, indexes, not layer.has_classes, conversions, layer.codes)


def _in_models_order(names: list[str], needed: Sequence[ExtraLayer], remarks: Remarks) -> list[str]:
    """Order the layers as the model has them: by their names, and the rest in the order given."""
    rest, matches = list(names), list[str | None]()
    for layer in needed:
        same = next((name for name in rest if name.casefold() == layer.name.casefold()), None)
        matches.append(same)
        rest = [name for name in rest if name != same]
    # The layers of another area have other names, but those still say which is the slope.
    missing = [at for at, name in enumerate(matches) if name is None]
    words = [set(FileName(needed[at].name).words) for at in missing]
    owners = pair_by_words([set(FileName(name).words) for name in rest], words) if words else []
    for name, owner in zip(list(rest), owners, strict=False):
        if owner is not None and owners.count(owner) == 1:
            matches[missing[owner]] = name
            rest.remove(name)
    unmatched = [layer.name for layer, path in zip(needed, matches, strict=True) if path is None]
    if len(rest) < len(unmatched):
        raise InputError(
            f"The model needs further layers that are missing: {listing(unmatched)}. Give each "
            "with --extra."
        )
    if len(rest) > len(unmatched):
        known = listing(layer.name for layer in needed) or "none"
        raise InputError(
            f"The model was trained without {listing(rest)}. Its further "
            f"layers are: {known}. Give only those to --extra."
        )
    if rest:
        remarks.warn(f"Taken in order as the model's layers {listing(unmatched)}: {listing(rest)}.")
    return [name or rest.pop(0) for name in matches]


def _named(band: Band, layer: str, count: int) -> Band:
    """Name a band after its layer. It gets no role, so a layer "red" is not the red band."""
    return replace(band, name=layer if count == 1 else f"{layer} {band.name}", role=None)


def _conversion(band: Band, wanted: Band) -> tuple[float, float]:
    """The gain and offset to a model's encoding. A layer with no scale holds real units."""
    return replace(band, is_encoded=False).conversion_to(replace(wanted, is_encoded=False))
