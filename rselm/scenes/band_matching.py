"""Choose a scene's bands: those that --bands names, or those that a model needs.

A choice is a list of positions among the offered bands.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rselm.core.bands import NARROW_NIR, Band, OfferedBand, band_key, role_of
from rselm.core.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.scenes.date_order import in_models_order
from rselm.scenes.file_names import FileName
from rselm.scenes.recipe import Recipe


@dataclass(frozen=True)
class WantedBands:
    """The bands that a model was trained on."""

    recipe: Recipe
    offered: int  # How many bands its training scene offered.
    requests: Sequence[str] | None = None  # The --bands of its training.
    is_from_1_0: bool = False  # rselm 1.0.0 sorted every list of files by name.
    combine: str | None = None  # The --combine of its training.

    @classmethod
    def of(cls, bands: Sequence[Band], recipe: Recipe | None, *more: Any) -> "WantedBands":
        """Without a recipe, the ``bands`` were read from the scene as they are."""
        return cls(recipe or Recipe(tuple(bands), len(bands)), *more)

    @property
    def bands(self) -> Sequence[Band]:
        """Those to find in each scene."""
        return self.recipe.measured[: self.recipe.kept]


def has_only_narrow_nir(bands: Sequence[Band]) -> bool:
    """Whether the near infrared is Landsat's band, or Sentinel-2's match for it."""
    names = (FileName(band.name).band or band.name for band in bands if band.role == "nir")
    return any(band_key(name) in ("b4", "b5", "b8a", NARROW_NIR) for name in names) and not any(
        band.role == NARROW_NIR for band in bands
    )


def choose_bands(
    offered: Sequence[OfferedBand], requests: Sequence[str] | None, name: str
) -> list[int]:
    """The bands that the entries of --bands name, or else the default ones."""
    if not requests:
        return [at for at, item in enumerate(offered) if item.is_default] or [*range(len(offered))]
    chosen: list[int] = []
    for request in requests:
        # An entry can be a name with spaces, such as "SWIR 1", or several, such as "red 5 6".
        whole = _find(offered, request)
        parts = [whole] if whole else [_find(offered, word) for word in request.split()]
        if not all(parts):
            choices = (
                f"{item.number} = {item.band.label}" if item.number else item.band.label
                for item in offered
            )
            raise InputError(
                f"{name} has no band {request!r}. For --bands it has: {listing(choices, 16)}."
            )
        chosen += [at for part in parts for at in part]
    return list(dict.fromkeys(chosen))


def match_bands(
    wanted: WantedBands,
    offered: Sequence[OfferedBand],
    requests: Sequence[str] | None,
    name: str,
    remarks: Remarks,
) -> list[int]:
    """Find a model's bands by role, or else by name, or else take the chosen bands in order."""
    is_as_trained = bool(requests) and list(requests or ()) == list(wanted.requests or ())
    if wanted.is_from_1_0 and is_as_trained and (same := _counted_as_in_1_0(wanted, offered)):
        return same
    chosen = choose_bands(offered, requests, name)
    is_alike = len(offered) == wanted.offered and not all(map(_is_positional, wanted.bands))
    as_trained = _chosen_in_training(wanted, offered) if is_alike else []
    candidates = chosen if requests else as_trained or [*range(len(offered))]
    bands = [offered[at].band for at in candidates]
    found = _by_role(wanted.bands, bands, name, remarks)
    if found is None and not requests:
        found = _by_name(wanted, bands)
    if found is not None:
        matched = [candidates[at] for at in found]
        roles = [band.role for band in wanted.bands]
        if len(set(roles)) == len(roles):
            return matched
    elif len(chosen) == len(wanted.bands):
        matched = chosen
    elif not requests and _was_trained_on_all(wanted, offered):
        matched = [*range(len(offered))]
    else:
        raise InputError(
            f"{name} has {counted(len(chosen), 'band')}, but the model needs {len(wanted.bands)}: "
            f"{_labels(wanted.bands)}. Give them in that order with --bands."
        )
    names = [offered[at].band.name for at in matched]
    if found is not None and _keys(wanted.bands) == [*map(band_key, names)]:
        return matched
    has_parts = len({offered[at].part for at in matched}) > 1
    # Another --bands than the training's is the user's own choice of order.
    if has_parts and not wanted.is_from_1_0 and (not requests or is_as_trained):
        order = in_models_order([band.name for band in wanted.bands], names, name, remarks)
        matched = [matched[at] for at in order]
    if not requests:
        remarks.warn(
            f"Nothing shows that the bands of {name} are the model's. They were taken in order as "
            f"{_labels(wanted.bands)}."
        )
    return matched


def _find(offered: Sequence[OfferedBand], request: str) -> list[int]:
    """The bands that a number, a range of numbers, a role or a name stands for."""
    if span := re.fullmatch(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", request):
        low, high = int(span[1]), int(span[2] or span[1])
        numbers = {at: item.number for at, item in enumerate(offered) if item.number is not None}
        found = [at for at, number in numbers.items() if low <= number <= high]
        return found if {low, high} <= set(numbers.values()) else []
    is_exact = any(item.band.role == request.lower() for item in offered)
    role = request.lower() if is_exact else role_of(request)
    return [
        at
        for at, item in enumerate(offered)
        if (role and item.band.role == role)
        or band_key(request) in map(band_key, filter(None, (item.band.name, item.own_name)))
    ]


def _chosen_in_training(wanted: WantedBands, offered: Sequence[OfferedBand]) -> list[int]:
    """What the training's --bands chooses here, if those bands have the model's names."""
    with suppress(InputError):
        found = choose_bands(offered, wanted.requests, "") if wanted.requests else []
        here = [(offered[at].band.name, offered[at].band.role) for at in found]
        if here == [(band.name, band.role) for band in wanted.bands]:
            return found
    return []


def _counted_as_in_1_0(wanted: WantedBands, offered: Sequence[OfferedBand]) -> list[int]:
    """rselm 1.0.0 counted band files from 1 if they had several dates or a further layer."""
    counted_from_1 = [replace(item, number=number) for number, item in enumerate(offered, 1)]
    if all(item.number == at for at, item in enumerate(offered, 1)):
        return []
    with suppress(InputError):
        found = choose_bands(counted_from_1, wanted.requests, "")
        here = [FileName(offered[at].band.name).band for at in found]
        if here == [FileName(band.name).band for band in wanted.bands]:
            return found
    return []


def _was_trained_on_all(wanted: WantedBands, offered: Sequence[OfferedBand]) -> bool:
    """Whether a model of rselm 1.0.0 has features where this scene has its auxiliary layers."""
    return (
        wanted.is_from_1_0
        and len(wanted.bands) == len(offered)
        and all(
            item.is_default or _last_word(item.band) == _last_word(band)
            for item, band in zip(offered, wanted.bands, strict=True)
        )
    )


def _last_word(band: Band) -> list[str]:
    return re.findall(r"[a-z]{2,}", band.name.casefold())[-1:]


def _by_role(
    wanted: Sequence[Band], bands: Sequence[Band], name: str, remarks: Remarks
) -> list[int] | None:
    roles = Counter(band.role for band in bands)
    if not all(band.role for band in wanted) or not any(roles):
        return None
    if missing := [band.role for band in wanted if band.role not in roles]:
        shared = ",".join(str(band.role) for band in wanted if band.role in roles)
        raise InputError(
            f"{name} has no {listing(missing)} band, which the model needs. Train a model on "
            f"the bands that both have{f': --bands {shared}' if shared else ''}."
        )
    found: dict[int, int] = {}
    for role in dict.fromkeys(band.role for band in wanted):
        needed = [at for at, band in enumerate(wanted) if band.role == role]
        given = [at for at, band in enumerate(bands) if band.role == role]
        # A role is repeated where a scene has several dates. Names decide, and then the order.
        pairs = _pair(_keys([wanted[at] for at in needed]), _keys([bands[at] for at in given]))
        spellings = {band_key(bands[at].name) for at in given if role_of(bands[at].name)}
        if pairs is None and len(needed) == 1 and len(spellings) == len(given):
            pairs = [0]  # Bands such as "nir" and "nir08" are of one date, and either will do.
        if pairs is None and len(needed) != len(given):
            raise InputError(
                f"{name} has {counted(len(given), f'{role} band')}, but the model needs "
                f"{len(needed)}. Give a scene with as many dates, or choose the model's bands with "
                f"--bands: {_labels(wanted)}."
            )
        found |= dict(zip(needed, [given[at] for at in pairs] if pairs else given, strict=True))
    remarks.note(f"Bands of {name} were matched to the model's by role.")
    return [found[at] for at in range(len(wanted))]


def _by_name(wanted: WantedBands, bands: Sequence[Band]) -> list[int] | None:
    # "band 3" is only a position, which means the same only in a file with as many bands.
    if all(map(_is_positional, wanted.bands)) and len(bands) != wanted.offered:
        return None
    found = _pair(_keys(wanted.bands), _keys(bands))
    # B4 is red on Landsat 8 and near infrared on Landsat 7, so the roles must agree too.
    agree = found and [bands[at].role for at in found] == [band.role for band in wanted.bands]
    return found if agree else None


def _pair(needed: list[str], given: list[str]) -> list[int] | None:
    """Where each name is. A name that repeats must do so equally often, and is taken in order."""
    positions: dict[str, list[int]] = {}
    for at, key in enumerate(given):
        positions.setdefault(key, []).append(at)
    if any(len(positions.get(key, ())) != count for key, count in Counter(needed).items()):
        return None
    return [positions[key].pop(0) for key in needed]


def _is_positional(band: Band) -> bool:
    return re.fullmatch(r"band \d+", band.name) is not None


def _keys(bands: Sequence[Band]) -> list[str]:
    return [band_key(band.name) for band in bands]


def _labels(bands: Sequence[Band]) -> str:
    return listing((band.label for band in bands), 16)
