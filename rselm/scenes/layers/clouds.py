"""Give each scene the cloud masks that --clouds names."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.gis.footprint import footprint
from rselm.gis.locations import is_url, shown, split_subdataset
from rselm.gis.raster_file import FileBand, RasterFile, describe_file
from rselm.scenes.acquisition import are_day_first, time_in, time_of_file
from rselm.scenes.band_matching import choose_bands
from rselm.scenes.file_names import FileName, pair_by_words
from rselm.scenes.files.probes import sampled_values
from rselm.scenes.files.quality import AllBut, CloudMask, Flags, QualityRule
from rselm.scenes.finding.patterns import is_pattern, rasters_named
from rselm.scenes.finding.scenes import SceneFiles


class _Mask(NamedTuple):
    file: RasterFile
    time: datetime | None

    @property
    def name(self) -> str:
        return Path(shown(self.file.bands[0].path)).name


def cloud_files(entries: Sequence[str]) -> list[str]:
    """The rasters among the entries of --clouds. The other entries name a band of each scene."""
    return rasters_named([entry for entry in entries if names_file(entry)], "cloud mask")


def add_clouds(
    scenes: Sequence[SceneFiles], entries: Sequence[str], clear: tuple[int, ...], remarks: Remarks
) -> None:
    """``clear`` has the values of --clear."""
    for request in (entry for entry in entries if not names_file(entry)):
        for scene in scenes:
            _use_own_band(scene, request, clear)
    files = list(map(describe_file, cloud_files(entries)))
    order = are_day_first(Path(file.bands[0].path).name for file in files)
    masks = [
        _Mask(file, time_in(file.time) or time_of_file(file.bands[0].path, order)) for file in files
    ]
    if not masks:
        return
    paired = _paired(scenes, masks)
    for scene, scene_masks in zip(scenes, paired, strict=True):
        for mask in scene_masks:
            rule = FileName(Path(mask.name).stem).quality_rule()
            is_known = rule and rule.bands and max(rule.bands) <= len(mask.file.bands)
            bands = [b for b in mask.file.bands if not (rule and is_known) or b.index in rule.bands]
            scene.source.cloud_masks += (_as_mask(band, clear) for band in bands)
            scene.source.files += mask.file.files
    if bare := [
        scene.name for scene, scene_masks in zip(scenes, paired, strict=True) if not scene_masks
    ]:
        if len(bare) == len(scenes):
            raise InputError(
                f"No cloud mask is of the date and place of {listing(bare, 3)}. Check the dates in "
                f"the names, and the CRS, of {listing((mask.name for mask in masks), 3)}."
            )
        remarks.warn(f"--clouds has no mask of the date and place of {listing(bare)}.")


def names_file(entry: str) -> bool:
    is_path = bool(Path(entry).suffix) or os.path.exists(entry) or Path(entry).name != entry  # noqa: PTH110
    return is_path or is_url(entry) or is_pattern(entry) or bool(split_subdataset(entry))


def _use_own_band(scene: SceneFiles, request: str, clear: tuple[int, ...]) -> None:
    bands = scene.source.bands
    try:
        chosen = choose_bands(bands, [request], scene.name)
    except InputError:
        raise InputError(
            f"--clouds {request} is no file, and no band of {scene.name}. Its bands are "
            f"{listing((band.band.name for band in bands), 16)}."
        ) from None
    for at in chosen:
        scene.source.cloud_masks.append(_as_mask(bands[at], clear, bands[at].band.name))
        bands[at] = replace(bands[at], is_default=False)


def _paired(scenes: Sequence[SceneFiles], masks: list[_Mask]) -> list[list[_Mask]]:
    """Assign the masks to the scenes: by date if all have one, or by name, or else in order."""
    times = [scene.source.acquired for scene in scenes]
    if all(times) and all(mask.time for mask in masks):
        by_date: dict[object, list[_Mask]] = {}
        for mask in masks:
            by_date.setdefault(mask.time and mask.time.date(), []).append(mask)
        paired = []
        for scene, time in zip(scenes, times, strict=True):
            touching = [
                mask for mask in by_date.get(time and time.date(), []) if _meets(mask, scene)
            ]
            paired.append(_closest(touching, scene, time))
        return paired
    if len(scenes) == 1:
        return [[mask for mask in masks if _meets(mask, scenes[0])]]
    owners = pair_by_words(
        [_words(m.file.bands[0].path) for m in masks],
        [_words(s.source.bands[0].path) for s in scenes],
    )
    if any(owner is not None for owner in owners):
        if lost := [mask.name for mask, owner in zip(masks, owners, strict=True) if owner is None]:
            raise InputError(
                f"The names of some cloud masks do not show their scenes: {listing(lost, 3)}. Put "
                "the name or the date of its scene in the name of each."
            )
        pairs = list(zip(masks, owners, strict=True))
        return [
            [m for m, owner in pairs if owner == at and _meets(m, s)] for at, s in enumerate(scenes)
        ]
    if len(scenes) != len(masks):
        raise InputError(
            f"Cannot pair {counted(len(masks), 'cloud mask')} with {len(scenes)} scenes. "
            "Put the date in the name of each, or give one mask for each scene in their order. To "
            "leave an area out on every date, use --exclude."
        )
    return [
        [mask] if _meets(mask, scene) else [] for scene, mask in zip(scenes, masks, strict=True)
    ]


def _words(path: str) -> set[str]:
    """The words and numbers in the names of a file and of its folder."""
    file = Path(shown(path))
    words = re.findall(r"[^\W\d_]+|\d+", f"{file.parent.name} {file.stem}".casefold())
    return {word.lstrip("0") or word for word in words}


def _closest(masks: list[_Mask], scene: SceneFiles, time: datetime | None) -> list[_Mask]:
    """Of one day's masks, keep those that best match the scene's time, ground and file name."""
    file = FileName(Path(shown(scene.source.bands[0].path)).stem)
    masks = [mask for mask in masks if mask.time == time] or masks
    masks = [
        mask for mask in masks if scene.source.grid.covers_same_ground(mask.file.grid)
    ] or masks
    return [mask for mask in masks if FileName(Path(mask.name).stem).belongs_with(file)] or masks


def _meets(mask: _Mask, scene: SceneFiles) -> bool:
    with suppress(InputError):
        return bool(footprint(mask.file.grid, scene.source.grid, mask.name, scene.remarks).size)
    return False


def _as_mask(band: FileBand, clear: tuple[int, ...], name: str = "") -> CloudMask:
    """Make a cloud mask of a band. A known quality layer, such as QA_PIXEL, is read by its rule."""
    name = name or Path(shown(band.path)).stem
    rule = FileName(name).quality_rule()
    if not (rule or band.is_float) and re.search("prob|cldprb", name, re.IGNORECASE):
        rule = QualityRule(Flags(), Flags(above=49))  # It is a probability in percent.
    # A mask that was made from such a layer often keeps its name, but holds only 0 and 1.
    is_simple = rule is None or rule.bands or set(sampled_values(band).tolist()) <= {0, 1, 255}
    rule = QualityRule(Flags(), AllBut(clear)) if clear else None if is_simple else rule
    return CloudMask(band.path, band.index, band.grid, band.nodata, rule)
