"""How results print their scene."""

from collections.abc import Iterator

from rselm.core.messages import counted
from rselm.core.results.formats import amount, general, percent
from rselm.core.results.parts import SceneSummary
from rselm.core.results.record import Part, Table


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
