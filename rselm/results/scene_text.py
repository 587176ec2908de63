"""How results print their scene."""

import re
from collections.abc import Iterator, Sequence

from rselm.base.messages import counted
from rselm.results.formats import amount, general, percent
from rselm.results.parts import SceneSummary
from rselm.results.record import Part, Table

# These names of folders say nothing about which scene is in them.
_GENERIC_FOLDER = re.compile(
    r"(band|image|input|raster|scene|(geo)?tiff?)s?|imagery|(img_)?data|raw|r\d0m", re.IGNORECASE
)


def file_name(path: str) -> str:
    """The last part of a path of any system, or of a URL."""
    return _parts(path)[-1]


def scene_title(path: str) -> str:
    """What a heading calls a scene. A folder such as "bands" comes with the one that holds it."""
    parts = [part for part in _parts(path) if part not in (".", "..")] or [path]
    return "/".join(parts[-2:]) if _GENERIC_FOLDER.fullmatch(parts[-1]) else file_name(path)


def distinct_names(paths: Sequence[str]) -> list[str]:
    """File names. Where two files have the same, the first folder that differs is added."""
    names = []
    for parts in (every := [_parts(path)[::-1] for path in paths]):
        alike = [other for other in every if other[0] == parts[0] and other != parts]
        differing = (
            folder
            for at, folder in enumerate(parts)
            if any(other[at : at + 1] != [folder] for other in alike)
        )
        folder = next(differing, None)
        names.append(f"{parts[0]} in {folder}" if folder else parts[0])
    return names


def pooling_note(scenes: Sequence[str]) -> str:
    return f"The model pools {len(scenes)} scenes: {', '.join(scenes)}."


def _parts(path: str) -> list[str]:
    # A backslash before "udc" spells out a byte of a name that is not UTF-8.
    return [part for part in re.split(r"/|\\(?!udc[0-9a-f]{2})", path) if part] or [path]


def scene_line(scene: SceneSummary) -> str:
    bands = f", {counted(len(scene.bands), 'band')}" if scene.bands else ""
    size = f"{scene.width:,} x {scene.height:,} pixels"
    return f"{scene.name} ({scene.kind}): {size}{bands}, {scene.crs or 'no CRS'}"


def scene_parts(scene: SceneSummary, with_pixels: bool = True) -> Iterator[Part]:
    """Its grid, the scenes that it is made of, its bands, and what was masked."""
    bounds = ", ".join(f"{value:.10g}" for value in scene.bounds)
    yield scene_line(scene)
    yield f"Pixels of {scene.pixel_size[0]:g} x {scene.pixel_size[1]:g}; bounds {bounds}"
    if scene.sources:
        sources = ([s.name, s.kind, s.date or "", percent(s.clear_share)] for s in scene.sources)
        yield Table(["Scene", "Kind", "Date", "Clear"], sources, (0, 1, 2))
    bands = (
        [band.name, band.role or "", band.units or ""]
        + ([general(band.gain), general(band.offset)] if band.gain else ["", ""])
        for band in scene.bands
    )
    yield Table(["Band", "Role", "Units", "Gain", "Offset"], bands, (0, 1, 2))
    if scene.pixels and with_pixels:
        total = sum(scene.pixels.values())
        rows = ([name, amount(n), percent(n / total)] for name, n in scene.pixels.items() if n)
        yield Table(["Pixels", "Count", "Share"], rows)
