"""What the name of a loose file, or of a netCDF variable, says about its content."""

import datetime
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rselm.base.bands import ROLES, role_of
from rselm.gis.locations import shown, split_subdataset
from rselm.scenes.acquisition import time_in
from rselm.scenes.files.band_files import CLOUD_LAYER
from rselm.scenes.files.quality import QualityRule
from rselm.scenes.products import quality_layers

# The last "B8A", "band 4" or "Band_04" of a name.
_BAND_WORD = re.compile(
    r"(?P<start>.*(?<![a-z]))(?:band|b)[ _-]?(?P<number>\d{1,4})(?P<letter>a?)(?![a-z0-9])"
    r"(?P<end>.*)",
    re.IGNORECASE,
)
_LAST_NUMBER = re.compile(r"(?P<start>.*?)(?<!\d)\d{1,3}")
# These may follow the name of a quality layer: a date, a resolution, or a word on its processing.
_HARMLESS_END = re.compile(
    r"(\W|_|\d|(?<=\d)[mt]|raw|utm|subset|(clip|crop)(ped)?|resampled?|(warp|reproject)(ed)?)*"
)
_PREVIEW = re.compile(r"(.*[\W_])?(TCI|PVI|visual)(_\d+m)?", re.IGNORECASE)


@dataclass(frozen=True)
class FileName:
    stem: str

    @cached_property
    def _word(self) -> re.Match[str] | None:
        return _BAND_WORD.fullmatch(self.stem)

    @property
    def band(self) -> str | None:
        """The band that the name states, such as "B04" or "B8A"."""
        return f"B{self._word['number']}{self._word['letter'].upper()}" if self._word else None

    @property
    def number(self) -> int | None:
        return int(self._word["number"]) if self._word and not self._word["letter"] else None

    @cached_property
    def role(self) -> str | None:
        words = re.split(r"[\W_]+", self.stem)
        return role_of("".join(words[-2:])) or role_of(words[-1])

    @cached_property
    def date(self) -> datetime.date | None:
        return time.date() if (time := time_in(self.stem)) else None

    @property
    def is_preview(self) -> bool:
        return bool(_PREVIEW.fullmatch(self.stem))

    @property
    def is_band(self) -> bool:
        return bool(self._word or self.role)

    @cached_property
    def family(self) -> tuple[str, str] | None:
        """The text before and after the band, which the band files of one date share."""
        stem = self.stem.casefold()
        if self._word:
            # Sentinel-2 ends a name with the band's resolution.
            return self._word["start"].casefold(), re.sub(r"_\d+m$", "", self._word["end"].lower())
        if self.role or re.search(r"(?<![a-z])rededge[123]$", stem):
            words = re.split(r"[\W_]+", stem)
            return "_".join(words[: -2 if role_of("".join(words[-2:])) else -1]), "<role>"
        number = _LAST_NUMBER.fullmatch(stem)
        return (number["start"], "<number>") if number else None

    @property
    def rank(self) -> tuple[float, str]:
        """A key that sorts files by their band. A file that names no band comes last."""
        if self._word:
            return int(self._word["number"]), self._word["letter"].lower()
        return ROLES.index(self.role) if self.role else float("inf"), ""

    @cached_property
    def cloud_word(self) -> re.Match[str] | None:
        """The part of the name that names a cloud layer, as in "20200416_QA_PIXEL"."""
        known = "|".join(map(re.escape, quality_layers()))
        pattern = rf"(?<![a-z0-9])({known})(?![a-z0-9])|{CLOUD_LAYER.pattern}"
        matches = list(re.finditer(pattern, self.stem, re.IGNORECASE))
        return matches[-1] if matches and not self.is_band else None

    @property
    def is_cloud_layer(self) -> bool:
        """Whether the file is a cloud layer, as "CLM_20200416" is and "cloud_removed" is not."""
        word = self.cloud_word
        return bool(word and _HARMLESS_END.fullmatch(self.stem[word.end() :].lower()))

    def quality_rule(self, band_endings: set[str]) -> QualityRule | None:
        """The rule for reading the file's flags, if it is a known quality layer."""
        if not self.cloud_word:
            return None
        layer, end = self.cloud_word[0].upper(), self.stem[self.cloud_word.end() :].lower()
        # The bits of BQA changed between collections, so it is used only in a known product.
        is_known = layer != "BQA" and (end in band_endings or self.is_cloud_layer)
        return quality_layers().get(layer) if is_known else None

    def belongs_with(self, other: "FileName") -> bool:
        """Whether this cloud layer's name starts as that of another file does."""
        start = self.stem[: self.cloud_word.start()] if self.cloud_word else self.stem
        has_start = other.stem.casefold().startswith(start.rstrip(" ._-").casefold())
        return has_start and not self.is_of_another_date(other)

    def is_of_another_date(self, other: "FileName") -> bool:
        return bool(self.date and other.date) and self.date != other.date


Names = dict[str, FileName]  # By path.


def names_of(paths: list[str]) -> Names:
    parts = {path: split_subdataset(path) for path in paths}
    return {
        path: FileName((part and part[1]) or Path(shown(path)).stem) for path, part in parts.items()
    }
