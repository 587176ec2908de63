"""What the name of a file, a variable, an asset or a band says about its content."""

import datetime
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rselm.base.bands import ROLES, role_of
from rselm.gis.locations import shown, split_subdataset
from rselm.scenes.acquisition import time_in, without_times
from rselm.scenes.files.quality import QualityRule
from rselm.scenes.products import auxiliary_among, quality_names, quality_rule


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9])({pattern})(?![a-z0-9])", re.IGNORECASE)


# The last "B8A", "band 4" or "Band_04" of a name.
_BAND_WORD = re.compile(
    r"(?P<start>.*(?<![a-z]))(?:band|b)[ _-]?(?P<number>\d{1,4})(?P<letter>a?)(?![a-z0-9])"
    r"(?P<end>.*)",
    re.IGNORECASE,
)
_LAST_NUMBER = re.compile(r"(?P<start>.*?)(?<!\d)\d{1,3}")
_PREVIEW = re.compile(r"(.*[\W_])?(TCI|PVI|visual|thumb(nail)?|browse|QKL_ALL)(_\d+m)?", re.I)
# The usual names of cloud layers, besides those that a product in the table explains.
_CLOUDS = (
    r"bqa|pixel_?qa|c?fmask|cmask|cl[dp]|udm\d?|msk_(cldprb|clouds)|s2cloudless\w*|cs_cdf"
    r"|(?<!no_)(?<!low_)clouds?([ _]?(mask|shadow|prob|probability|score|flags?|state))?"
    r"|(?<!st_)(?<!radsat_)qa(?!_(radsat|aerosol))"
)
# Layers of bits, classes, probabilities, angles and days, which say how the ground was seen.
_FLAGS = _word(
    r"q[ac]\d*|quality|reliability|flags?|[a-z]*masks?|msk|saturation|radsat|contiguity"
    r"|[a-z]*(angles?|zenith|azimuth(al)?|incidence|incident|exiting)[a-z]*|[sv][az]a|raa|(inc|ls)_map"
    r"|layover|doy|day_?of_?(the_)?year|time_?delta|prob|probability|confidence|nobs|count|(clear|total)ob"
    r"|snow|snw|shadow|haze|class(es|ification)?|labels?|lulc|land_?cover"
)
_INDICES = r"[gm]?nd[a-z]{2}|[a-z]{1,3}[vw]i2?|nbr2?|bsi|[vh][vh]"
_QUANTITIES = _word(
    rf"{_INDICES}|d[est]m|chm|elev(ation)?|height|altitude|srtm|slope|aspect|hillshade|lai|lst"
    r"|temp(erature)?|precip(itation)?|rain(fall)?|dist(ance)?|mir|pan"
)
# Words for how an image was processed. The first ones mark surface reflectance.
SURFACE_WORDS = frozenset(("sr", "boa", "fre", "l2a", "msil2a", "nbart"))
LEVEL_WORDS = SURFACE_WORDS | {"toa", "toar", "sre", "l1c", "msil1c", "nbar", "dn", "radiance"}
# These words do not tell one scene's layers from another's.
_HARMLESS = re.compile(
    r"\d+k?m|r\d|b00|aid\d+|oa|ql|map|mean|raw|utm|subset|(clip|crop)(ped)?|resampled?|harmonized"
    r"|(warp|reproject)(ed)?|file|format"
)


@dataclass(frozen=True)
class FileName:
    stem: str

    @classmethod
    def of(cls, path: str) -> "FileName":
        part = split_subdataset(path)
        return cls((part and part[1]) or Path(shown(path)).stem)

    @cached_property
    def _band(self) -> re.Match[str] | None:
        return _BAND_WORD.fullmatch(self.stem)

    @property
    def band(self) -> str | None:
        """The band that the name states, such as "B04" or "B8A"."""
        return f"B{self._band['number']}{self._band['letter'].upper()}" if self._band else None

    @property
    def number(self) -> int | None:
        return int(self._band["number"]) if self._band and not self._band["letter"] else None

    @cached_property
    def role(self) -> str | None:
        words = re.split(r"[\W_]+", self.stem)
        return role_of("".join(words[-2:])) or role_of(words[-1])

    @cached_property
    def time(self) -> datetime.datetime | None:
        return time_in(self.stem)

    @property
    def date(self) -> datetime.date | None:
        return self.time.date() if self.time else None

    @cached_property
    def words(self) -> frozenset[str]:
        """Its words in lower case, without its dates."""
        return frozenset(_words(self.stem))

    @property
    def is_preview(self) -> bool:
        return bool(_PREVIEW.fullmatch(self.stem))

    @property
    def is_band(self) -> bool:
        return bool(self._band or self.role)

    @cached_property
    def quantity(self) -> str | None:
        """The word that says what was measured, such as "NDVI", "VV", "red" or "slope"."""
        known = (
            w for w in re.split(r"[\W_]+", self.stem) if role_of(w) or _QUANTITIES.fullmatch(w)
        )
        return "_".join(known) or None

    @property
    def is_from_sensor(self) -> bool:
        """Whether it names a spectral band, an index of such bands, or a radar's polarisation."""
        words = (self.quantity or "").lower().split("_")
        return self.is_band or any(role_of(word) or re.fullmatch(_INDICES, word) for word in words)

    @cached_property
    def family(self) -> tuple[str, str] | None:
        """The text before and after the band, which the band files of one date share."""
        stem = self.stem.casefold()
        if self._band:
            # Sentinel-2 ends a name with the band's resolution.
            return self._band["start"].casefold(), re.sub(r"_\d+m$", "", self._band["end"].lower())
        if self.role or re.search(r"(?<![a-z])(rededge[123]|nir09)$", stem):
            words = re.split(r"[\W_]+", stem)
            return "_".join(words[: -2 if role_of("".join(words[-2:])) else -1]), "<role>"
        number = _LAST_NUMBER.fullmatch(stem)
        return (number["start"], "<number>") if number else None

    @property
    def rank(self) -> tuple[float, str]:
        """A key that sorts files by their band. A file that names no band comes last."""
        if self._band:
            return int(self._band["number"]), self._band["letter"].lower()
        return ROLES.index(self.role) if self.role else float("inf"), ""

    @cached_property
    def cloud_word(self) -> re.Match[str] | None:
        """The part of the name that names a cloud layer, as in "20200416_QA_PIXEL"."""
        pattern = _word(
            rf"({'|'.join(quality_names(self.stem))}|{_CLOUDS})(?![ _]?(free|masked|remov))"
        )
        matches = list(pattern.finditer(self.stem))
        known = [match for match in matches if quality_rule(match[0], self.stem)]
        if not matches or self.role:
            return None
        word = (known or matches)[-1]
        is_before_band = self._band and word.start() < self._band.start("number")
        return None if is_before_band and not word[0].upper().startswith("MSK_") else word

    @property
    def is_cloud_layer(self) -> bool:
        """Whether it ends as a cloud layer's name, as "CLM_20200416" does and "cloud_study" not."""
        return bool(self.cloud_word and self._ends_with(self.cloud_word))

    def quality_rule(self, file: str = "") -> QualityRule | None:
        """The rule for a known quality layer. For a band, ``file`` is the name of its file."""
        word = self.cloud_word
        return quality_rule(word[0], f"{file} {self.stem}") if word else None

    @cached_property
    def flag_word(self) -> re.Match[str] | None:
        """The part of the name that says that it holds flags, angles or the like."""
        matches = list(_FLAGS.finditer(self.stem))
        # A band's name can hold any word, but Landsat and Sentinel-2 have angles for each band.
        if self.is_band and not re.search("^msk_|_gm_|zenith|azimuth", self.stem, re.IGNORECASE):
            return None
        return matches[-1] if matches else None

    @cached_property
    def is_flags_file(self) -> bool:
        """Whether it names a preview, or ends as the name of a file of flags does."""
        word = self.flag_word
        is_flags = bool(word and (self.is_band or self._ends_with(word)))
        return is_flags or self.is_preview or bool(auxiliary_among([self.stem]))

    @property
    def can_be_image(self) -> bool:
        """False for a cloud layer, for flags, and for a further layer such as elevation."""
        is_further = self.quantity and not self.is_from_sensor
        return not (self.is_cloud_layer or self.is_flags_file or is_further)

    @cached_property
    def context(self) -> frozenset[str]:
        """The words of a layer's name that say which scene it belongs to."""
        word = self.cloud_word or self.flag_word
        stem = f"{self.stem[: word.start()]} {self.stem[word.end() :]}" if word else self.stem
        others = (w for w in _words(stem) if not (_HARMLESS.fullmatch(w) or _FLAGS.fullmatch(w)))
        quantity = "" if self.cloud_word else self.quantity or ""
        return frozenset(others) - set(quantity.lower().split("_"))

    def belongs_with(self, other: "FileName") -> bool:
        """Whether the other name has all the words of this layer's context, and no other time."""
        return self.context <= other.words and is_same_time(self.time, other.time) is not False

    def _ends_with(self, word: re.Match[str]) -> bool:
        rest = _words(self.stem[word.end() :])
        return all(w.isdigit() or _HARMLESS.fullmatch(w) or _FLAGS.fullmatch(w) for w in rest)


def is_same_time(one: datetime.datetime | None, other: datetime.datetime | None) -> bool | None:
    """Compare two times as far as both are known. It is None if one of them is missing."""
    if not one or not other:
        return None
    has_clocks = one.time() != datetime.time() != other.time()
    return one == other if has_clocks else one.date() == other.date()


def pair_by_words(layers: list[set[str]], scenes: list[set[str]]) -> list[int | None]:
    """For each layer, the position of the one scene whose name is most like its own, if any is."""
    common = set.intersection(*scenes)
    owners: list[int | None] = []
    for words in layers:
        scores = [(len(words & own - common), -len(own - common - words)) for own in scenes]
        best = max(scores)
        owners.append(scores.index(best) if best[0] and scores.count(best) == 1 else None)
    return owners


def words_of(text: str) -> list[str]:
    """The words of a name, without its dates."""
    return re.findall(r"[^\W_]+", without_times(text))


def _words(text: str) -> list[str]:
    return [word.casefold() for word in words_of(text)]
