"""Choose a scene's bands: those that --bands names, or those that a model needs.

A choice is a list of positions among the offered bands.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from rselm.base.bands import NARROW_NIR, Band, OfferedBand, band_key, role_of
from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.scenes.date_order import in_models_order
from rselm.scenes.file_names import FileName
from rselm.scenes.recipe import ModelInputs


def has_only_narrow_nir(bands: Sequence[Band]) -> bool:
    """Whether the only near-infrared band is a narrow one: Landsat's, or Sentinel-2's B8A."""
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
        whole = find_bands(offered, request)
        parts = [whole] if whole else [find_bands(offered, word) for word in request.split()]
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
    wanted: ModelInputs,
    offered: Sequence[OfferedBand],
    requests: Sequence[str] | None,
    name: str,
    remarks: Remarks,
) -> list[int]:
    """Find a model's bands by their names or roles, or else take the chosen bands in order."""
    is_as_trained = bool(requests) and list(requests or ()) == list(wanted.requests or ())
    if (not requests or is_as_trained) and (same := _with_same_names(wanted.kept_bands, offered)):
        return same
    chosen = choose_bands(offered, requests, name)
    is_alike = len(offered) == wanted.offered_bands and not all(
        map(_is_positional, wanted.kept_bands)
    )
    as_trained = _chosen_in_training(wanted, offered) if is_alike else []
    candidates = chosen if requests else as_trained or [*range(len(offered))]
    bands = [offered[at].band for at in candidates]
    positions = _by_role(wanted.kept_bands, bands, name, remarks)
    if positions is None and not requests:
        positions = _by_name(wanted, bands)
    if positions is not None:
        matched = [candidates[at] for at in positions]
        roles = [band.role for band in wanted.kept_bands]
        if len(set(roles)) == len(roles):
            return matched
    elif len(chosen) == len(wanted.kept_bands):
        matched = chosen
    else:
        raise InputError(
            f"{name} has {counted(len(chosen), 'band')}, but the model needs "
            f"{len(wanted.kept_bands)}: {_labels(wanted.kept_bands)}. Give them in that order with "
            "--bands."
        )
    names = [offered[at].band.name for at in matched]
    if positions is not None and _keys(wanted.kept_bands) == [*map(band_key, names)]:
        return matched
    if not requests and not wanted.has_known_order:
        raise InputError(
            f"The names of the bands of {name} do not show which are the model's: "
            f"{_labels(wanted.kept_bands)}. Give them in that order with --bands."
        )
    has_parts = len({offered[at].part for at in matched}) > 1
    # If --bands differs from the training's, the user has chosen the order, so it is kept.
    if has_parts and (not requests or is_as_trained):
        order = in_models_order([band.name for band in wanted.kept_bands], names, name, remarks)
        matched = [matched[at] for at in order]
    if not requests:
        remarks.warn(
            f"Nothing shows that the bands of {name} are the model's. They were taken in order as "
            f"{_labels(wanted.kept_bands)}."
        )
    return matched


def find_bands(offered: Sequence[OfferedBand], request: str) -> list[int]:
    """The bands that a number, a range of numbers, a role or a name stands for."""
    if span := re.fullmatch(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", request):
        low, high = int(span[1]), int(span[2] or span[1])
        numbers = {at: item.number for at, item in enumerate(offered) if item.number is not None}
        positions = [at for at, number in numbers.items() if low <= number <= high]
        return positions if {low, high} <= set(numbers.values()) else []
    is_exact = any(item.band.role == request.lower() for item in offered)
    role = request.lower() if is_exact else role_of(request)
    return [
        at
        for at, item in enumerate(offered)
        if (role and item.band.role == role)
        or band_key(request) in map(band_key, filter(None, (item.band.name, item.own_name)))
    ]


def _chosen_in_training(wanted: ModelInputs, offered: Sequence[OfferedBand]) -> list[int]:
    """Apply the training's --bands to this scene. Empty if that gives bands of other names."""
    with suppress(InputError):
        positions = choose_bands(offered, wanted.requests, "") if wanted.requests else []
        here = [(offered[at].band.name, offered[at].band.role) for at in positions]
        if here == [(band.name, band.role) for band in wanted.kept_bands]:
            return positions
    return []


def _with_same_names(wanted: Sequence[Band], offered: Sequence[OfferedBand]) -> list[int]:
    """The bands that are named just as the model's are, unless a role shows that they differ."""
    positions = _pair([band.name for band in wanted], [item.band.name for item in offered])
    if not positions or any(map(_is_positional, wanted)):
        return []
    # B4 is red on Landsat 8 and near infrared on Landsat 7. A role that only repeats what the name
    # says cannot show such a difference.
    pairs = zip(wanted, (offered[at].band for at in positions), strict=True)
    is_same = all(old.role in (new.role, role_of(old.name)) for old, new in pairs)
    return positions if is_same else []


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
    positions: dict[int, int] = {}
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
        positions |= dict(zip(needed, [given[at] for at in pairs] if pairs else given, strict=True))
    remarks.note(f"Bands of {name} were matched to the model's by role.")
    return [positions[at] for at in range(len(wanted))]


def _by_name(wanted: ModelInputs, bands: Sequence[Band]) -> list[int] | None:
    # "band 3" is only a position, which means the same only in a file with as many bands.
    if all(map(_is_positional, wanted.kept_bands)) and len(bands) != wanted.offered_bands:
        return None
    positions = _pair(_keys(wanted.kept_bands), _keys(bands))
    # B4 is red on Landsat 8 and near infrared on Landsat 7, so the roles must agree too.
    agree = positions and [bands[at].role for at in positions] == [
        band.role for band in wanted.kept_bands
    ]
    return positions if agree else None


def _pair(needed: list[str], given: list[str]) -> list[int] | None:
    """Find each needed name in ``given``, taking repeats in order. None if the counts differ."""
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
