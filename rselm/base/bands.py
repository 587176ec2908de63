"""What a band measures: its name, role, units and scale."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

ROLES = (
    "coastal",
    "blue",
    "green",
    "red",
    "nir",
    "swir1",
    "swir2",
    "cirrus",
    "thermal",
    "thermal2",
)
# Sentinel-2's B8A. It is closer to Landsat's "nir" than Sentinel-2's own, wider B08 is.
NARROW_NIR = "nir08"
SURFACE = "surface reflectance"
TOP_OF_ATMOSPHERE = "top-of-atmosphere reflectance"
DIGITAL_NUMBERS = "digital numbers"
DECIBELS = "backscatter in decibels"
EMBEDDING = "embedding"

_ROLE_SPELLINGS = {
    "coastalaerosol": "coastal",
    "ultrablue": "coastal",
    "nearinfrared": "nir",
    "nir08": "nir",
    "swir16": "swir1",
    "swir22": "swir2",
    "shortwaveinfrared1": "swir1",
    "shortwaveinfrared2": "swir2",
    "thermal1": "thermal",
    "lwir11": "thermal",
    "lwir12": "thermal2",
} | {role: role for role in ROLES}

PERCENTILES = (10, 25, 50, 75, 90)  # Those of --combine percentiles.


def percentile_name(band: str, percentile: int) -> str:
    return f"{band} p{percentile}"


@dataclass(frozen=True)
class Band:
    """One band of a scene. If the gain is known, it measures ``stored value x gain + offset``."""

    name: str
    role: str | None = None
    units: str | None = None
    gain: float | None = None
    offset: float = 0.0
    is_encoded: bool = True  # True for digital numbers, even when they are stored as floats.

    @property
    def label(self) -> str:
        role_adds_meaning = self.role and role_of(self.name) != self.role
        return f"{self.name} ({self.role})" if role_adds_meaning else self.name

    def conversion_to(self, other: "Band") -> tuple[float, float]:
        """The gain and offset that give this band's stored values in the encoding of ``other``.

        If one band's scale is unknown and it holds digital numbers, both are assumed to have the
        same encoding. If it holds fractions, they are assumed to be measurements already.
        """
        if any(band.gain is None and band.is_encoded for band in (self, other)):
            return 1.0, 0.0
        other_gain = other.gain or 1.0
        return (self.gain or 1.0) / other_gain, (self.offset - other.offset) / other_gain


@dataclass(frozen=True)
class OfferedBand:
    """A band that --bands can choose."""

    band: Band
    number: int | None  # The number by which --bands calls it.
    is_default: bool  # Whether it is used when --bands is not given.
    # The date or further layer that it belongs to, where a scene is made of several.
    part: str = field(default="", kw_only=True)
    own_name: str = field(default="", kw_only=True)  # Such as "B4" for "20200416_B4".


def role_of(text: str) -> str | None:
    """The role that a band's name states outright, such as "Near infrared" or "SWIR_1"."""
    return _ROLE_SPELLINGS.get(re.sub(r"[\W_]", "", text.casefold()))


def share_a_stretch(colours: Sequence[Band]) -> bool:
    """Whether to show these bands with one range of values, which keeps the true colours."""
    return all(band.units == SURFACE and band.role for band in colours)


def band_key(text: str) -> str:
    """A key for comparing band names. "B02", "b2", "SR_B2" and "Band 2" have the same key."""
    return re.sub(r"^(sr|st)?(band|b)0*(?=\d)", "b", re.sub(r"[\W_]", "", text.casefold()))


def natural_key(name: str) -> list[str]:
    """A key for sorting names so that "t2" comes before "t10"."""
    return [
        part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())
    ]


def without_digits(name: str) -> str:
    """What is left of a name without its dates and other numbers."""
    return re.sub(r"\d+", "", name.casefold())
