"""Which bands show a scene as red, green and blue, and how bright."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rselm.base.bands import EMBEDDING, Band, OfferedBand, percentile_name, share_a_stretch
from rselm.base.messages import listing
from rselm.errors import InputError, OptionError
from rselm.scenes.band_matching import choose_bands
from rselm.scenes.scene import Scene

TRUE_COLOUR = ("red", "green", "blue")
FALSE_COLOUR = ("nir", "red", "green")
SENTINEL_2_COLOUR = ("B04", "B03", "B02")
# The ground's mean brightness in the picture, from 0 to 1.
GROUND_BRIGHTNESS = 0.38
# The least and the most by which the darkest values are brightened.
GAINS = (1.3, 30.0)
# Bytes that span this much are a photo, whose brightness has been set for the eye already.
PHOTO_SPAN = 190


@dataclass(frozen=True)
class ColourBands:
    positions: list[int]  # Among the scene's bands.
    bands: list[Band]
    are_assumed: bool  # Whether neither their roles nor the user chose them.
    axes: np.ndarray | None = None  # For embeddings, 3 x bands: the picture shows these components.

    @classmethod
    def of(cls, scene: Scene, rgb: Sequence[str] | None) -> "ColourBands":
        """The bands that --rgb names, or else those that give the truest colours."""
        roles = [band.role for band in scene.bands]
        known = next(
            (triple for triple in (TRUE_COLOUR, FALSE_COLOUR) if {*triple} <= {*roles}), None
        )
        embedded = [at for at, band in enumerate(scene.bands) if band.units == EMBEDDING]
        if len(embedded) >= 3 and not (rgb or known):
            axes = _principal_axes(scene.sample(), embedded)
            return cls(embedded[:3], [scene.bands[at] for at in embedded[:3]], False, axes)
        if rgb:
            positions = [_position(scene, request) for request in rgb]
        else:
            positions = [roles.index(role) for role in known] if known else _usual(scene.bands)
        return cls(positions, [scene.bands[at] for at in positions], not rgb and not known)

    def shown(self, values: np.ndarray) -> np.ndarray:
        """What to show as red, green and blue, of values whose first axis is the scene's bands."""
        if self.axes is None:
            return values[self.positions]
        with np.errstate(all="ignore"):  # Invalid pixels can hold anything.
            return np.tensordot(self.axes, values, 1)

    @property
    def caption(self) -> str:
        if self.axes is not None:
            return "The embedding's first three principal components, as red, green and blue."
        red, green, blue = (band.label for band in self.bands)
        shown = f"{red}, {green} and {blue} as red, green and blue"
        if len(set(self.positions)) == 1:
            return f"The scene's {red}, in grey."
        if tuple(band.role for band in self.bands) == TRUE_COLOUR:
            return f"The scene in true colour, from {red}, {green} and {blue}."
        if self.are_assumed:
            return f"The scene, with {shown}. The colours are only assumed; --rgb chooses others."
        if any(band.role for band in self.bands):
            return f"The scene in false colour, with {shown}."
        return f"The scene, with {shown}, as chosen."


@dataclass(frozen=True)
class Stretch:
    """Turns three bands into bytes. It lifts the dark values, and clips hardly any bright one."""

    low: np.ndarray
    span: np.ndarray
    gain: float

    @classmethod
    def fitted(cls, values: np.ndarray, bands: Sequence[Band]) -> "Stretch":
        """Fit the stretch to a sample of valid pixels, given as 3 x pixels."""
        low, high = np.percentile(values.astype(float), [0.5, 99.5], axis=1)
        if share_a_stretch(bands):
            low[:], high[:] = low.min(), high.max()
        span = np.where(high > low, high - low, 1)
        ground = max(ground_level(values, low, span), 1e-3)
        gain = GROUND_BRIGHTNESS / (1 - GROUND_BRIGHTNESS) * (1 - ground) / ground
        is_photo = values.dtype == "uint8" and span.min() > PHOTO_SPAN
        return cls(low, span, 1.0 if is_photo else float(np.clip(gain, *GAINS)))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Turn values of 3 x rows x columns into bytes of rows x columns x 3."""
        shades = np.empty((*values.shape[1:], 3), "uint8")
        for at, (low, span) in enumerate(zip(self.low.tolist(), self.span.tolist(), strict=True)):
            with np.errstate(all="ignore"):  # Invalid pixels can hold anything.
                lifted = np.subtract(values[at], low, dtype="float32")
                np.clip(lifted, 0, span, out=lifted)
                divisor = lifted * ((self.gain - 1) / (255.5 * self.gain))
                divisor += span / (255.5 * self.gain)
                shades[..., at] = np.divide(lifted, divisor, out=lifted)
        return shades


def ground_level(values: np.ndarray, low: np.ndarray, span: np.ndarray) -> float:
    """The mean brightness of the ground, as a share of each band's range.

    Clouds fill the top of the range, however few they are. So only its lower half counts.
    """
    brightness = ((values.T - low) / span).clip(0, 1).mean(axis=1)
    darker = brightness[brightness <= 0.5]
    return float(darker.mean()) if darker.size else 0.5


def _principal_axes(pixels: np.ndarray, positions: list[int]) -> np.ndarray:
    """The three directions in which these bands vary most, as weights for all the bands."""
    centred = pixels[:, positions] - pixels[:, positions].sum(axis=0) / max(len(pixels), 1)
    directions = np.linalg.eigh(centred.T @ centred)[1][:, :-4:-1].T
    axes = np.zeros((3, pixels.shape[1]), "float32")
    # A direction has no sign of its own, so fixing one keeps the colours the same on any machine.
    axes[:, positions] = directions * np.where(directions.sum(axis=1) < 0, -1, 1)[:, None]
    return axes


def _usual(bands: Sequence[Band]) -> list[int]:
    """Guess three bands to show as red, green and blue, where the bands have no roles."""
    ending = percentile_name("", 50)
    if medians := [at for at, band in enumerate(bands) if band.name.endswith(ending)]:
        plain = [Band(bands[at].name.removesuffix(ending)) for at in medians]
        return [medians[at] for at in _usual(plain)]
    names, count = [band.name.upper() for band in bands], len(bands)
    if {*SENTINEL_2_COLOUR} <= {*names}:
        return [names.index(name) for name in SENTINEL_2_COLOUR]
    if count <= 3:
        return [min(at, count - 1) for at in range(3)]
    return [2, 1, 0] if count <= 20 else [count * part // 16 for part in (4, 2, 1)]


def _position(scene: Scene, request: str) -> int:
    """Find the band that --rgb names. If several dates have it, the first is taken."""
    used = _used_bands(scene)
    try:
        matches = choose_bands(used, [request], scene.name)
    except InputError:
        matches = []
    if matches and (len(matches) == 1 or not re.fullmatch(r"[\d\s-]+", request)):
        return matches[0]
    choices = (f"{b.number} = {b.band.label}" if b.number else b.band.label for b in used)
    raise OptionError(
        f"--rgb names {request!r}, which is not one of the bands used: {listing(choices, 16)}. "
        "Choose three of those, or add it to --bands."
    )


def _used_bands(scene: Scene) -> list[OfferedBand]:
    """The scene's bands, with the numbers and names by which --bands calls them."""
    read = scene.file_bands[: scene.recipe.kept if scene.recipe else None]
    numbered = (
        OfferedBand(band, offered.number, True, own_name=offered.own_name or offered.band.name)
        for band, offered in zip(scene.bands, read, strict=False)
    )
    return [*numbered, *(OfferedBand(band, None, True) for band in scene.bands[len(read) :])]
