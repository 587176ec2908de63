"""Put several scenes on one grid, and make one scene of them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from rselm.base import limits
from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.gis.grid import Grid, window_shape
from rselm.results import SourceScene
from rselm.scenes.combining.dates import DatedScene, days_for_model
from rselm.scenes.combining.listed import ListedScene
from rselm.scenes.combining.median import MedianScene
from rselm.scenes.combining.members import Member, Members, by_overpass, deepest_overlap
from rselm.scenes.combining.mosaic import MosaicScene
from rselm.scenes.combining.percentiles import PercentileScene, percentile_bands
from rselm.scenes.combining.placing import CACHE_BYTES, placed
from rselm.scenes.scene import Scene

LARGEST_CACHE = 768 << 20


def combined(
    name: str,
    scenes: Sequence[Scene],
    how: str,
    grid: Grid,
    needed_dates: Sequence[date],
    remarks: Remarks,
    with_indices: Callable[[Scene], Scene],
) -> Scene:
    """Combine scenes that have the same bands and encoding. ``needed_dates`` are a model's.

    Percentiles are those of each scene's own indices. Other indices are made after combining.
    """
    _require_placed(scenes, how)
    places = [(scene.date, scene.grid) for scene in scenes if scene.date and len(scene.bands) == 1]
    twins = {place for place, count in Counter(places).items() if count > 1}
    if same := [s.name for s in scenes if twins and not s.overpass and (s.date, s.grid) in twins]:
        remarks.warn(
            "These are of one date and place, and were taken as scenes of the same quantity: "
            f'{listing(same)}. If they are the bands of one scene, join them as in "a.tif|b.tif".'
        )
    first, depth = scenes[0], deepest_overlap([_placed(scene, grid).extent for scene in scenes])
    # With many scenes a window is only part of a tile, so a tile of each scene must fit the cache.
    tile_bytes = max(scene.pixel_bytes * int(np.prod(scene.window_shape)) for scene in scenes)
    cache_bytes = min(max(CACHE_BYTES, 3 * depth * tile_bytes), LARGEST_CACHE)
    members = [_member(scene, grid, cache_bytes) for scene in scenes]
    if how == "percentiles":
        members = [member._replace(scene=with_indices(member.scene)) for member in members]
    passes = by_overpass(members)
    members = [member for overpass in passes for member in overpass]
    stored = np.result_type(*{member.scene.dtype for member in members})

    def description(
        layers: int, kind: str, groups: list[list[Member]], **changes: Any
    ) -> dict[str, Any]:
        shape = window_shape(members[0].scene.window_shape, grid.width, layers * len(first.bands))
        return first.description(
            name=name,
            kind=kind,
            grid=grid,
            extent=grid.window,
            window_shape=shape,
            files=tuple(dict.fromkeys(file for scene in scenes for file in scene.files)),
            combined=Members.of(groups),
            depth=depth,
            cloud_layers=tuple(
                dict.fromkeys(name for scene in scenes for name in scene.cloud_layers)
            ),
            date=None,
            sources=tuple(
                SourceScene(
                    scene.name,
                    scene.kind,
                    str(scene.date or "") or None,
                    None,
                    bool(scene.cloud_layers),
                )
                for scene in scenes
            ),
            **changes,
        )

    if how != "dates":
        kind = f"{how} of {counted(len(scenes), 'scene')}"
        if how == "mosaic":
            return with_indices(MosaicScene(**description(1, kind, passes, dtype=stored)))
        # The order changes no value. A fixed one lets a rerun know its tiles if a scene is gone.
        passes.sort(key=lambda alike: alike[0].scene.date or date.min)
        fields = description(depth, kind, passes, dtype=np.dtype("float32"))
        if how == "median":
            return with_indices(MedianScene(**fields, stored=stored))
        if len(passes) < 2:
            raise InputError(
                f"--combine percentiles needs scenes of several dates, but {name} has only one."
            )
        fields["bands"] = percentile_bands(members[0].scene.bands)
        return PercentileScene(**fields, stored=stored)

    by_date = _by_date(members, remarks)
    dates = list(needed_dates or by_date)
    limits.require_at_most(
        max(len(dates), len(by_date)) * len(first.bands),
        limits.DATED_BANDS,
        "Dates x bands",
        "Use fewer dates, or fewer --bands.",
    )
    bands = [replace(band, name=f"{day} {band.name}") for day in dates for band in first.bands]
    kind, layers = counted(len(by_date), "date"), max(len(dates), len(by_date))
    series = DatedScene(
        **description(
            layers,
            kind,
            [*by_date.values()],
            dtype=np.dtype("float32"),
            bands=bands,
            dates=tuple(dates),
        ),
        seen=tuple(day.toordinal() for day in by_date),
        days=tuple(days_for_model(dates, list(by_date), remarks)),
    )
    return with_indices(series)


def _require_placed(scenes: Sequence[Scene], how: str) -> None:
    """Plain images of one size can be dates of one place, but nothing shows where they overlap."""
    are_dates = how == "dates" and len({scene.grid.window for scene in scenes}) == 1
    unplaced = [scene.name for scene in scenes if not scene.grid.is_placed]
    if unplaced and len(scenes) > 1 and not are_dates:
        raise InputError(
            f"These scenes have no georeferencing, so they cannot be combined: "
            f"{listing(unplaced)}. Georeference them, or map each by itself with rselm batch."
        )


def _member(scene: Scene, grid: Grid, cache_bytes: int) -> Member:
    whole, fewest = _placed(scene, grid, cache_bytes), scene.with_fewest_bands()
    return Member(whole, whole if fewest is scene else _placed(fewest, grid, cache_bytes))


def _placed(scene: Scene, grid: Grid, cache_bytes: int = CACHE_BYTES) -> Scene:
    if isinstance(scene, ListedScene):
        return scene.on(grid, cache_bytes)
    return placed(scene, grid, cache_bytes)


def _by_date(members: Sequence[Member], remarks: Remarks) -> dict[date, list[Member]]:
    if undated := [member.scene.name for member in members if not member.scene.date]:
        raise InputError(
            f"--combine dates needs a date for each scene, and found none for {listing(undated)}. "
            "Put the date in the name of the file or its folder, with the year first, as in "
            "scene_2020-04-16.tif."
        )
    by_date: dict[Any, list[Member]] = {}
    for member in sorted(members, key=lambda member: member.scene.date or date.min):
        by_date.setdefault(member.scene.date, []).append(member)
    if len(by_date) < 2:
        raise InputError(
            f"--combine dates needs two dates or more, but there is only {listing(by_date)}. "
            "Add scenes of other dates, or put each one's date in its name, as in 2020-04-16."
        )
    if repeated := [day for day, of_day in by_date.items() if len(of_day) > 1]:
        remarks.note(f"The scenes of one day were mosaicked first: {listing(repeated)}.")
    return by_date
