"""Further layers, such as elevation, which are warped to the scene's grid and added as bands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rselm.base.bands import Band
from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.gis.footprint import footprint
from rselm.gis.grid import Window
from rselm.gis.locations import shown
from rselm.gis.raster_file import RasterFile, describe_file
from rselm.gis.reading import Rasters
from rselm.scenes.file_names import names_of
from rselm.scenes.files.probes import sampled_values
from rselm.scenes.recipe import ExtraLayer
from rselm.scenes.scene import NODATA, Block, Scene, is_missing

# A layer of whole numbers holds classes if it has this few values, or if most of its pixels equal
# their neighbours and it has no more values than a byte.
FEW_CLASSES, MOST_CLASSES, SAME_NEIGHBOURS = 32, 256, 0.7


@dataclass(frozen=True)
class _Warp:
    path: str
    indexes: list[int]
    interpolates: bool
    conversions: list[tuple[float, float]]  # To the encoding of a model's layer.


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
                layers = rasters.read_warped(
                    warp.path, self.grid, window, warp.indexes, warp.interpolates
                )
                for layer, (gain, offset) in zip(layers, warp.conversions, strict=True):
                    block.status[is_missing(layer, ())] = NODATA
                    values[at], at = layer * gain + offset, at + 1
        return block._replace(values=values)


def with_extras(
    scene: Scene,
    paths: list[str],
    needed: Sequence[ExtraLayer] | None,
    area: Window,
    remarks: Remarks,
) -> tuple[Scene, tuple[ExtraLayer, ...]]:
    """Add further layers as bands. ``needed`` are a model's, and ``area`` is the part to map."""
    names = {path: name.stem for path, name in names_of(paths).items()}
    if needed is not None:
        names = _in_models_order(names, needed, remarks)
    layers, warps, files = [], [], list(scene.files)
    for at, (path, name) in enumerate(names.items()):
        file = describe_file(path)
        bands = [band for band in file.bands if not band.is_alpha]
        if file.needs_warping:
            raise InputError(f"{shown(path)} has only ground control points. Warp it to a CRS.")
        covered = footprint(file.grid, scene.grid, f"the layer {shown(path)}", remarks)
        if (share := covered.overlap(area).size / area.size) < 0.98:
            remarks.warn(
                f"{shown(path)} covers at most {share:.0%} of the area. The rest is not mapped."
            )
        named = [_named(band.band, name, len(bands)) for band in bands]
        layer = needed[at] if needed else ExtraLayer(name, tuple(named), _has_classes(file))
        if len(named) != len(layer.bands):
            raise InputError(
                f"{shown(path)} has {counted(len(named), 'band')}, but the model's layer "
                f"{layer.name} has {len(layer.bands)}. Give that layer to --extra."
            )
        way = "by nearest neighbour, as classes" if layer.has_classes else "bilinearly"
        remarks.note(f"The layer {Path(shown(path)).name} is warped {way}.")
        conversions = [
            _conversion(band, theirs) for band, theirs in zip(named, layer.bands, strict=True)
        ]
        warps.append(
            _Warp(path, [band.index for band in bands], not layer.has_classes, conversions)
        )
        layers.append(layer)
        files += file.files
    description = scene.description(
        bands=[*scene.bands, *(band for layer in layers for band in layer.bands)],
        dtype=np.dtype("float32"),
        files=tuple(files),
    )
    return ExtendedScene(**description, inner=scene, warps=tuple(warps)), tuple(layers)


def _in_models_order(
    names: dict[str, str], needed: Sequence[ExtraLayer], remarks: Remarks
) -> dict[str, str]:
    """Order the layers as the model has them: by file name, and the rest in the order given."""
    rest, matches = list(names), []
    for layer in needed:
        same = next(
            (path for path in rest if names[path].casefold() == layer.name.casefold()), None
        )
        matches.append(same)
        rest = [path for path in rest if path != same]
    unmatched = [layer.name for layer, path in zip(needed, matches, strict=True) if path is None]
    if len(rest) < len(unmatched):
        raise InputError(
            f"The model needs further layers that are missing: {listing(unmatched)}. Give each "
            "with --extra."
        )
    if len(rest) > len(unmatched):
        known = listing(layer.name for layer in needed) or "none"
        raise InputError(
            f"The model was trained without {listing(names[path] for path in rest)}. Its further "
            f"layers are: {known}. Give only those to --extra."
        )
    if rest:
        remarks.warn(
            f"Taken in order as the model's layers {listing(unmatched)}: "
            f"{listing(names[path] for path in rest)}."
        )
    return {path: names[path] for path in (path or rest.pop(0) for path in matches)}


def _named(band: Band, layer: str, count: int) -> Band:
    """Name a band after its layer. It gets no role, so a layer "red" is not the red band."""
    return replace(band, name=layer if count == 1 else f"{layer} {band.name}", role=None)


def _conversion(band: Band, wanted: Band) -> tuple[float, float]:
    """The gain and offset to a model's encoding. A layer with no scale holds real units."""
    return replace(band, is_encoded=False).conversion_to(replace(wanted, is_encoded=False))


def _has_classes(file: RasterFile) -> bool:
    values = sampled_values(file.bands[0])
    if file.has_colour_table or len(values) < 2 or (values % 1).any():
        return file.has_colour_table
    distinct, same = len(np.unique(values)), (values[1:] == values[:-1]).mean()
    return bool(distinct <= FEW_CLASSES or (distinct <= MOST_CLASSES and same > SAME_NEIGHBOURS))
