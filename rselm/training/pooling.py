"""Pool several scenes into one training set: match their bands, and merge shared patches."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rselm.accuracy.linking import lowest_linked
from rselm.core.messages import Remarks, listing
from rselm.core.options.scenes import AreaOptions, SceneOptions
from rselm.features.interface import Features
from rselm.gis.antimeridian import world_width
from rselm.running.run import Run
from rselm.scenes.band_matching import WantedBands
from rselm.scenes.opening import open_scene
from rselm.scenes.scene import Scene
from rselm.training.samples import Samples

# Each pooled scene's pixel ids start at a multiple of this, so they never clash.
IDS_PER_SCENE = 1 << 48


def open_scenes(run: Run, locations: list[Any], labels: list[Any]) -> list[Scene]:
    """Open each scene with the first one's bands and encoding. Only shared roles are kept."""
    options, area = run.options[SceneOptions], run.options[AreaOptions]
    opened = partial(open_scene, area=area, remarks=run.remarks, labels=labels)
    scenes = [opened(location, options) for location in locations]
    roles = [[band.role for band in _wanted(scene, options, area).bands] for scene in scenes]
    shared = tuple(role for role in roles[0] if role and all(role in others for others in roles))
    if all(map(all, roles)) and 0 < len(shared) < len(roles[0]):
        run.remarks.warn(f"Only the bands that all scenes have are used: {listing(shared)}.")
        scenes[0] = opened(locations[0], replace(options, bands=shared))
    wanted = _wanted(scenes[0], options, area)
    return [
        scenes[0],
        *(opened(location, options, wanted=wanted) for location in locations[1:]),
    ]


def _wanted(scene: Scene, options: SceneOptions, area: AreaOptions) -> WantedBands:
    return WantedBands.of(
        scene.bands, scene.recipe, scene.offered_bands, options.bands, False, area.combine
    )


def pool(
    scenes: list[Scene], parts: list[Samples], features: Features, remarks: Remarks
) -> tuple[Samples, np.ndarray]:
    """All labelled pixels, and the ids of the first scene's pixels that any of them covers.

    A polygon that is labelled on two dates is one patch. Otherwise it could be used for training
    on one date while it is held out on the other.
    """
    if len(parts) == 1:
        return parts[0], parts[0].pixel_ids
    _warn_of_other_units(
        scenes, [part.features[:, features.band_columns] for part in parts], remarks
    )
    grid = scenes[0].grid
    pixels = Samples.join([_renumbered(part, at) for at, part in enumerate(parts)])
    cells = cells_in_first(scenes, pixels)
    names, patch = np.unique(pixels.patches, return_inverse=True)
    rows = np.flatnonzero(np.isfinite(cells).all(axis=1))
    cell_classes = np.column_stack([cells[rows], pixels.classes[rows]])
    _, first, cell_class = np.unique(cell_classes, axis=0, return_index=True, return_inverse=True)
    joined = lowest_linked(patch[np.array([rows, rows[first][cell_class.ravel()]])], len(names))
    if merged := len(names) - len(np.unique(joined)):
        remarks.note(
            f"Patches that lie on a patch of another scene, and count with it: {merged:,}."
        )
    inside = cells[((cells >= 0) & (cells < (grid.width, grid.height))).all(axis=1)].astype("int64")
    return replace(pixels, patches=names[joined[patch]]), inside @ (1, grid.width)


def cells_in_first(scenes: list[Scene], pixels: Samples) -> np.ndarray:
    """Each pixel's column and row in the first scene's grid, whichever scene it is from."""
    grid, cells = scenes[0].grid, np.empty((len(pixels), 2))
    for at, scene in enumerate(scenes):
        own = pixels.scenes == at
        ids = pixels.pixel_ids[own] % IDS_PER_SCENE
        cells[own] = grid.cells_under(scene.grid, ids, world_width(grid.crs))
    return cells


def _renumbered(pixels: Samples, scene: int) -> Samples:
    shift = scene * IDS_PER_SCENE
    return replace(
        pixels,
        pixel_ids=pixels.pixel_ids + shift,
        patches=pixels.patches + shift,
        scenes=pixels.scenes + scene,
    )


def _warn_of_other_units(scenes: list[Scene], bands: list[np.ndarray], remarks: Remarks) -> None:
    """Warn if most bands are out of range. Other classes or seasons would shift only some."""
    first = bands[0]
    for scene, values in zip(scenes[1:], bands[1:], strict=True):
        if len(first) and len(values):
            ends = np.quantile(values, [0.05, 0.95], axis=0)
            is_apart = (ends[0] > first.max(axis=0)) | (ends[1] < first.min(axis=0))
            is_narrow = np.ptp(values, axis=0) < np.ptp(first, axis=0) / 100
            if (is_apart | is_narrow).mean() > 0.5:
                remarks.alert(
                    f"The values of {scene.name} are far from those of {scenes[0].name}. Pooled "
                    "scenes need the same bands and units."
                )
