"""Spectral indices, which are computed from reflectance and added as further bands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rselm.base.bands import DIGITAL_NUMBERS, Band, OfferedBand
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.scenes.scene import Block, Scene


class Formula(NamedTuple):
    """An index: gain x (first band - second) / (the sum of weight x band, plus the constant)."""

    roles: tuple[str, ...]
    weights: tuple[float, ...] = (1, 1)
    constant: float = 0
    gain: float = 1


FORMULAS = {
    "NDVI": Formula(("nir", "red")),
    "EVI": Formula(("nir", "red", "blue"), (1, 6, -7.5), 1, 2.5),
    "SAVI": Formula(("nir", "red"), (1, 1), 0.5, 1.5),
    "NDWI": Formula(("green", "nir")),
    "MNDWI": Formula(("green", "swir1")),
    "NDBI": Formula(("swir1", "nir")),
    "NDMI": Formula(("nir", "swir1")),
    "NBR": Formula(("nir", "swir2")),
}


@dataclass(frozen=True, kw_only=True)
class IndexedScene(Scene):
    inner: Scene
    kept: tuple[int, ...]  # The inner bands that stay bands.
    indices: tuple[tuple[Formula, tuple[int, ...]], ...]  # Each with its inner bands.

    def read(self, window: Window, rasters: Rasters) -> Block:
        block, bands = self.inner.read(window, rasters), self.inner.bands
        values = np.empty((len(self.bands), *window.shape), self.dtype)
        with np.errstate(all="ignore"):  # Invalid pixels can hold anything.
            for target, at in zip(values, self.kept, strict=False):
                target[:] = block.values[at]
            for target, (formula, sources) in zip(
                values[len(self.kept) :], self.indices, strict=True
            ):
                target[:] = index_of(
                    formula, [_reflectance(block.values[at], bands[at]) for at in sources]
                )
        return block._replace(values=values)


def index_of(formula: Formula, layers: list[np.ndarray]) -> np.ndarray:
    """Compute an index, which is clipped to -1 to 1, and is 0 where it is undefined.

    Over water, corrected reflectance can be negative. That would flip the sign, so it counts as 0.
    """
    layers = [np.maximum(layer, 0) for layer in layers]
    below = sum(weight * layer for weight, layer in zip(formula.weights, layers, strict=True))
    index = formula.gain * (layers[0] - layers[1]) / (below + formula.constant)
    return np.nan_to_num(index, copy=False).clip(-1, 1)


def further_bands(
    offered: Sequence[OfferedBand], chosen: list[int], names: Sequence[str], scene: str
) -> list[int]:
    """The bands that the indices need, but that were not chosen."""
    have, further = {offered[at].band.role for at in chosen}, []
    for name in names:
        for role in (role for role in FORMULAS[name].roles if role not in have):
            if not (with_role := [at for at, item in enumerate(offered) if item.band.role == role]):
                raise InputError(
                    f"{name} needs a {role} band, and {scene} has none. Its bands are "
                    f"{listing((item.band.label for item in offered), 16)}. A band gets its role "
                    f'from its product, or from a name such as "{role}", which --band-names gives.'
                )
            have.add(role)
            further += with_role
    return further


def with_indices(scene: Scene, names: Sequence[str], kept: int, remarks: Remarks) -> Scene:
    """Add the indices of each date. Of each date's bands, only the first ``kept`` stay."""
    dates = max(len(scene.dates), 1)
    each = len(scene.bands) // dates
    positions = [at for at in range(len(scene.bands)) if at % each < kept]
    bands, indices = [scene.bands[at] for at in positions], []
    for name in names:
        sets = _band_sets(scene, each, name, remarks)
        for date in range(dates):
            for number, sources in enumerate(sets, 1):
                start = f"{scene.dates[date]} " if scene.dates else ""
                end = f" {number}" if len(sets) > 1 else ""
                bands.append(Band(f"{start}{name}{end}", is_encoded=False))
                indices.append((FORMULAS[name], tuple(date * each + at for at in sources)))
    description = scene.description(bands=bands, dtype=np.dtype("float32"))
    return IndexedScene(**description, inner=scene, kept=tuple(positions), indices=tuple(indices))


def _band_sets(scene: Scene, count: int, name: str, remarks: Remarks) -> list[tuple[int, ...]]:
    """Find an index's bands among the first ``count``, as one set for each date of a stack."""
    formula = FORMULAS[name]
    by_role = [
        [at for at in range(count) if scene.bands[at].role == role] for role in formula.roles
    ]
    counts = set(map(len, by_role))
    if len(counts) > 1 and min(counts) != 1:
        raise InputError(
            f"{name} needs as many of each of these bands, but {scene.name} differs: "
            f"{listing(formula.roles)}. Choose the bands with --bands."
        )
    bands = [scene.bands[at] for positions in by_role for at in positions]
    if any(band.gain is None and band.is_encoded for band in bands):
        if formula.constant or any(band.units == DIGITAL_NUMBERS for band in bands):
            raise InputError(
                f"{name} needs reflectance, but the scale of {scene.name} is unknown. Give the "
                "product with its metadata file, or state the scale with --scale."
            )
        remarks.note(
            f"The scale of {scene.name} is unknown. For the indices, its values were taken as "
            "proportional to reflectance, with no offset."
        )
    return list(zip(*by_role, strict=False))


def _reflectance(layer: np.ndarray, band: Band) -> np.ndarray:
    return layer.astype("float32") * (band.gain or 1.0) + band.offset
