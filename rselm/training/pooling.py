"""What it takes to pool the samples of several scenes in one table."""

from collections.abc import Sequence

import numpy as np

from rselm.base.messages import Remarks
from rselm.gis.antimeridian import world_width
from rselm.scenes.scene import Scene

# The ids of each scene's pixels and plots start at a multiple of this, so they never clash.
IDS_PER_SCENE = 1 << 48


def cells_in_first(scenes: Sequence[Scene], pixel_ids: np.ndarray) -> np.ndarray:
    """Each pixel's column and row in the first scene's grid, whichever scene it is from."""
    grid, cells = scenes[0].grid, np.empty((len(pixel_ids), 2))
    for at, scene in enumerate(scenes):
        rows = pixel_ids // IDS_PER_SCENE == at
        ids = pixel_ids[rows] % IDS_PER_SCENE
        cells[rows] = grid.cells_under(scene.grid, ids, world_width(grid.crs))
    return cells


def warn_of_other_units(scenes: Sequence[Scene], bands: list[np.ndarray], remarks: Remarks) -> None:
    """Warn if most bands are out of range. Other classes or seasons would shift only some.

    ``bands`` has the values of each scene's samples, as samples x bands.
    """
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
