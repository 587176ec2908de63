"""Find the bands that several scenes share, and refuse values that cannot be blended."""

import re
from collections.abc import Mapping, Sequence

from rselm.base.bands import DIGITAL_NUMBERS, Band, OfferedBand, band_key
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.scenes.acquisition import without_times
from rselm.scenes.scene import Scene


def shared_bands(
    offered: Mapping[str, Sequence[OfferedBand]],
    chosen: list[int],
    are_named: bool,
    remarks: Remarks,
) -> list[list[int]]:
    """Find the first scene's ``chosen`` bands in every scene, leaving out those that one lacks.

    ``are_named`` says that --bands asked for each of them, so that none can be left out.
    """
    first_name, first = next(iter(offered.items()))
    by_scene = {name: _counterparts(first, chosen, bands) for name, bands in offered.items()}
    lacking = {
        at: name
        for name, positions in reversed(by_scene.items())
        for at, position in zip(chosen, positions, strict=True)
        if position is None
    }
    labels = listing(_label(first[at]) for at in chosen if at in lacking)
    if lacking and (are_named or len(lacking) == len(chosen)):
        name = next(iter(lacking.values()))
        raise InputError(
            f"{name} does not have these bands of {first_name}: {labels}. It has "
            f"{listing(map(_label, offered[name]))}. Scenes are matched by their "
            "bands' roles or names. Leave it out, or name its bands alike."
        )
    if lacking:
        names = listing(dict.fromkeys(lacking.values()), 3)
        remarks.warn(f"Not used, because they are not in every scene: {labels}. See {names}.")
    kept = [place for place, at in enumerate(chosen) if at not in lacking]
    # A layer of flags can be constant in the first scene, and show what it is only in another.
    features = [
        place
        for place in kept
        if all(offered[name][at[place] or 0].is_default for name, at in by_scene.items())
    ]
    kept = kept if are_named else features or kept
    return [[positions[place] or 0 for place in kept] for positions in by_scene.values()]


def require_blendable(scenes: Sequence[Scene]) -> None:
    """Refuse scenes whose values do not mean the same, even after scaling."""
    for at in range(len(scenes[0].bands)):
        kinds = {_kind_of_values(scene, scene.bands[at]): scene.name for scene in reversed(scenes)}
        # Fractions and scaled values that name no units can be any kind of reflectance.
        if len(kinds) > 1 and not any("numbers" in kind for kind in kinds):
            kinds.pop("measurements", None)
        if len(kinds) > 1:
            (one, name), (other, other_name) = list(kinds.items())[:2]
            raise InputError(
                f"{other_name} holds {other}, but {name} holds {one}. They cannot be combined. Use "
                "products of one processing level, each with its metadata file, or state an "
                "unknown scale with --scale."
            )


def _kind_of_values(scene: Scene, band: Band) -> str:
    if band.units == DIGITAL_NUMBERS:
        return f"{DIGITAL_NUMBERS} of {scene.kind.partition(',')[0]}"
    if band.gain is None and band.is_encoded:
        return f"numbers of unknown scale{f' ({band.units})' if band.units else ''}"
    return band.units or "measurements"


def _counterparts(
    first: Sequence[OfferedBand], chosen: list[int], other: Sequence[OfferedBand]
) -> list[int | None]:
    """Find the chosen bands in another scene by role, or else by name. Repeats pair in order."""
    keys, other_keys = [_key(item) for item in first], [_key(item) for item in other]
    # "band 3" is only a position, which means the same only in a file with as many bands.
    if len(first) != len(other):
        other_keys = [
            "" if re.fullmatch(r"band \d+", item.band.name) else key
            for item, key in zip(other, other_keys, strict=True)
        ]
    positions: list[int | None] = []
    for at in chosen:
        same = [place for place, key in enumerate(other_keys) if key == keys[at]]
        rank = keys[:at].count(keys[at])
        positions.append(same[rank] if rank < len(same) else None)
    return positions


def _key(item: OfferedBand) -> str:
    return item.band.role or f"named {band_key(without_times(item.own_name or item.band.name))}"


def _label(item: OfferedBand) -> str:
    return item.own_name if item.own_name and item.band.name == "band 1" else item.band.label
