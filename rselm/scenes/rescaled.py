"""A scene whose values are converted to the encoding that a model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rselm.base.bands import DIGITAL_NUMBERS, Band
from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.scenes.scene import Block, Scene


@dataclass(frozen=True, kw_only=True)
class RescaledScene(Scene):
    inner: Scene
    conversions: tuple[tuple[float, float], ...]  # A gain and an offset for each band.

    def read(self, window: Window, rasters: Rasters) -> Block:
        values, status, observed = self.inner.read(window, rasters)
        with np.errstate(over="ignore", invalid="ignore"):  # Only invalid pixels can overflow.
            values = values.astype(self.dtype, copy=False)
            for layer, (gain, offset) in zip(values, self.conversions, strict=True):
                layer *= gain
                layer += offset
        return Block(values, status, observed)

    def with_fewest_bands(self) -> Scene:
        return self.inner.with_fewest_bands()

    def stored_value(self, value: float) -> float:
        gain, offset = self.conversions[0]
        return self.inner.stored_value((value - offset) / gain)


def rescaled(scene: Scene, wanted: Sequence[Band], remarks: Remarks) -> Scene:
    """The scene in the encoding of the ``wanted`` bands. Refuse units that cannot be converted."""
    pairs = list(zip(scene.bands, wanted, strict=True))
    units = {(theirs.units, ours.units) for ours, theirs in pairs if ours.units and theirs.units}
    for trained, given in sorted(pair for pair in units if pair[0] != pair[1]):
        message = f"{scene.name} holds {given}, but the model is for {trained}."
        if DIGITAL_NUMBERS in (trained, given):
            raise InputError(f"{message} Use products of one level, each with its MTL file.")
        remarks.warn(f"{message} Expect a poorer map than the validation figures say.")
    conversions = tuple(ours.conversion_to(theirs) for ours, theirs in pairs)
    is_converted = set(conversions) != {(1.0, 0.0)}
    if any((ours.gain is None) != (theirs.gain is None) for ours, theirs in pairs):
        taken = (
            "fractions were taken as reflectance"
            if is_converted
            else "digital numbers were taken as the same encoding"
        )
        remarks.note(f"Only one of {scene.name} and the model has a known scale, so {taken}.")
    return converted(scene, conversions)


def converted(scene: Scene, conversions: tuple[tuple[float, float], ...]) -> Scene:
    """The scene with a gain and an offset applied to each band."""
    if set(conversions) == {(1.0, 0.0)}:
        return scene
    return RescaledScene(
        **scene.description(dtype=np.dtype("float32")), inner=scene, conversions=conversions
    )
