"""Split a stack whose bands are named after several dates, as Earth Engine's toBands() gives."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime

from rselm.base.bands import role_of
from rselm.gis.raster_file import FileBand
from rselm.scenes.acquisition import time_in
from rselm.scenes.file_names import words_of
from rselm.scenes.finding.scenes import SceneFiles


def split_by_date(item: SceneFiles) -> list[SceneFiles]:
    """A scene for each date, or else the scene itself."""
    source = item.source
    times = [time_in(band.band.name) for band in source.bands]
    if source.kind != "stack" or len(set(times)) < 2 or None in times:
        return [item]
    by_scene: dict[tuple[datetime | None, int], list[FileBand]] = defaultdict(list)
    seen = Counter[object]()
    for band, time in zip(source.bands, times, strict=True):
        # Two tiles can have the same time. Each band then comes twice.
        seen[key := (time, *words_of(band.band.name)[-1:])] += 1
        by_scene[time, seen[key]].append(band)
    scenes = []
    for (time, count), bands in by_scene.items():
        named = _without_shared_words(bands)
        own = {key: [*value] for key, value in vars(source).items() if isinstance(value, list)}
        part = replace(source, **own | {"bands": named, "in_stacks": [*named]}, time=str(time))  # type: ignore[arg-type]
        name = f"{item.name} of {time:%Y-%m-%d %H:%M}" + f" ({count})" * (count > 1)
        scenes.append(SceneFiles(name, part, item.remarks))
    return scenes


def _without_shared_words(bands: list[FileBand]) -> list[FileBand]:
    """Name the bands without their scene's name, so that every date has the same names."""
    words = [words_of(band.band.name) for band in bands]
    shared = set.intersection(*(set(own[:-1]) for own in words)) - {"SR"}
    names = ["_".join(word for word in own if word not in shared) or "band 1" for own in words]
    return [
        band.described(number, name=name, role=role_of(name))
        for number, (band, name) in enumerate(zip(bands, names, strict=True), 1)
    ]
