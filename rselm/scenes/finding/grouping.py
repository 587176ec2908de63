"""Among the rasters of several scenes, find the files that belong to one scene."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.locations import is_url, shown
from rselm.gis.raster_file import describe_file
from rselm.scenes.acquisition import time_of_file
from rselm.scenes.file_names import FileName, names_of
from rselm.scenes.files.grids import fit_together
from rselm.scenes.products import auxiliary_among
from rselm.scenes.several import dates_as_bands

# Landsat puts a band's processing level between the product's name and the band's.
_LEVEL = re.compile(r"(?<![a-z])(sr|st|toa|bt|gm)_?$")

_Family = tuple[Path, str, str]  # The folder, and the text before and after the band in the names.


class Layers(list[str]):
    """The one-band files of a scene. Each is named by the words that set it apart, such as "VV"."""

    @property
    def names(self) -> dict[str, FileName]:
        words = {path: _words(path) for path in self}
        shared = set.intersection(*map(set, words.values()))
        distinct = {
            path: dict.fromkeys(w for w in parts if w not in shared)
            for path, parts in words.items()
        }
        return {path: FileName("_".join(distinct[path]) or Path(shown(path)).stem) for path in self}


def band_families(paths: list[str], takes_all: bool) -> tuple[list[list[str]], list[str]]:
    """The band files of each scene with its quality layers, and the files that are left.

    A scene's other layers, such as its sun angles, are kept with it only if ``takes_all``.
    """
    names, families = names_of(paths), dict[_Family, list[str]]()
    for path, name in names.items():
        if name.family and (name.is_band or name.family[1] == "<role>"):
            key = (Path(shown(path)).parent, _LEVEL.sub("", name.family[0]), name.family[1])
            families.setdefault(key, []).append(path)
    families = {key: members for key, members in families.items() if _are_bands(members)}
    by_folder: dict[Path, list[_Family]] = {}
    for key in families:
        by_folder.setdefault(key[0], []).append(key)
    in_family, rest = {path for members in families.values() for path in members}, []
    for path in (path for path in names if path not in in_family):
        name, beside = names[path], by_folder.get(Path(shown(path)).parent, [])
        owners = [key for key in beside if _belongs(name, key[1], names[families[key][0]])]
        if len(owners) > 1 and name.cloud_word:  # As with B4_spring and B4_autumn.
            owners = [key for key in owners if key[2] and name.stem.lower().endswith(key[2])]
        if not owners or (len(owners) > 1 and name.cloud_word):
            rest.append(path)
        elif name.cloud_word or takes_all:
            families[owners[0]].append(path)
    return list(families.values()), rest


def family_name(paths: list[str]) -> str:
    """What the names of a scene's files share, or else the name of their folder."""
    if isinstance(paths, Layers):
        shared = set.intersection(*(set(_words(path)) for path in paths))
        return (
            "_".join(dict.fromkeys(word for word in _words(paths[0]) if word in shared)) or "scene"
        )
    name = next(iter(names_of(paths).values()))
    start, end = (len(part) for part in name.family or ("", ""))
    words = _LEVEL.sub("", name.stem[:start].lower())
    text = name.stem[: len(words)].rstrip(" ._-") + (name.stem[-end:] if name.band and end else "")
    return text.strip(" ._-") or Path(shown(paths[0])).absolute().parent.name


def as_one_scene(paths: list[str]) -> list[str]:
    """Group files that the user listed as one scene, naming their bands alike on every date."""
    is_plain = not any(name.is_band for name in names_of(paths).values())
    return Layers(paths) if is_plain and len(paths) > 1 and all(map(_ground, paths)) else paths


def with_layers_joined(scenes: list[Any], masks: Sequence[str], remarks: Remarks) -> list[Any]:
    """Make one scene of the one-band files that share a time and a place, such as VV and VH.

    Otherwise a median would blend them. Files without a date count as of one time by their folder.
    """
    by_time: dict[Any, list[str]] = {}
    for path in (scene for scene in scenes if isinstance(scene, str) and not Path(scene).is_dir()):
        by_time.setdefault(time_of_file(path) or Path(path).parent, []).append(path)
    sets: dict[Any, Layers] = {}
    for time, paths in by_time.items():
        for path in paths if len(paths) > 1 else ():
            if ground := _ground(path):
                sets.setdefault((time, ground), Layers()).append(path)
    sets = {key: members for key, members in sets.items() if len(members) > 1}
    # Two satellites can pass on one day, but they do not on most days.
    if len(sets) < 2 or len({time for time, _ in sets}) <= len(by_time) / 2:
        if dated := [members for (time, _), members in sets.items() if not isinstance(time, Path)]:
            remarks.warn(
                "These are of one date and place, and were taken as scenes of the same quantity: "
                f"{listing(Path(shown(path)).name for path in dated[0])}. If they are the bands of "
                'one scene, join them as in "a.tif|b.tif".'
            )
        return scenes
    known = [path for path, name in names_of(list(masks)).items() if name.quality_rule(set())]
    for path in known:
        sets.get((time_of_file(path), _ground(path)), Layers()).append(path)
    names = listing(name.stem for name in next(iter(sets.values())).names.values())
    remarks.note(f"The files of one date and place were taken as the bands of one scene: {names}.")
    firsts, joined = (
        {members[0]: members for members in sets.values()},
        {p for members in sets.values() for p in members},
    )
    return [
        firsts.get(scene, scene) if isinstance(scene, str) else scene
        for scene in scenes
        if not isinstance(scene, str) or scene in firsts or scene not in joined
    ]


def _ground(path: str) -> Any:
    """Where a file of one band lies. It is None for any other file."""
    with suppress(InputError):  # Opening the scene will say what is wrong with it.
        if len((file := describe_file(path)).bands) == 1:
            return file.grid.crs, *(f"{edge:.8g}" for edge in file.grid.bounds)
    return None


def _words(path: str) -> list[str]:
    file = Path(shown(path))
    return re.findall(r"[^\W_]+", f"{file.parent.name} {file.stem}")


def _are_bands(paths: list[str]) -> bool:
    """Whether these files are single bands, and not stacks with names such as tile_b1.tif."""
    if len(paths) < 2 or is_url(paths[0]):
        return len(paths) > 1
    try:
        if len((first := describe_file(paths[0])).measurements) <= 1:
            return True
        is_one_place = fit_together(first.grid, describe_file(paths[1]).grid)
    except InputError:  # Opening the scene will say what is wrong with it.
        return True
    if is_one_place:
        raise dates_as_bands(listing((Path(path).name for path in paths), 3))
    return False


def _belongs(name: FileName, start: str, band: FileName) -> bool:
    """Whether a file is a further layer of the band files whose names have this start."""
    if name.is_of_another_date(band):
        return False
    if start and name.stem.casefold().startswith(start):
        return True
    is_layer = auxiliary_among([name.stem]) or name.is_preview or name.stem.lower() == "nir09"
    return name.belongs_with(band) if name.cloud_word else bool(is_layer and not start)
