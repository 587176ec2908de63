"""Write the training pixels as a table, for --save-samples."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rselm.core.csv_tables import write_csv
from rselm.training.folds import ValidationPlan
from rselm.training.ground_truth import GroundTruth
from rselm.training.pooling import IDS_PER_SCENE

_COLUMNS = ("x", "y", "code", "class", "patch", "fold")


def write_samples(path: Path, truth: GroundTruth, plan: ValidationPlan) -> None:
    """A row for each pixel that trained the map's model. Patches and folds count from 1."""
    scenes, pixels = truth.inputs.scenes, truth.pixels.take(plan.training)
    patches = np.searchsorted(np.unique(truth.pixels.patches), pixels.patches) + 1
    folds = {
        pixel: number
        for number, fold in enumerate(plan.folds, 1)
        if fold.training is not None
        for pixel in plan.tested.pixel_ids[fold.testing].tolist()
    }
    places = np.empty((len(pixels), 2))
    for at, scene in enumerate(scenes):
        own = pixels.scenes == at
        places[own] = scene.grid.centres(pixels.pixel_ids[own] % IDS_PER_SCENE)

    def rows() -> Iterator[list[object]]:
        is_pooled, names = len(scenes) > 1, [band.name for band in scenes[0].bands]
        yield distinct_columns(
            ["scene"] * is_pooled + [*_COLUMNS, *truth.pipeline.features.names(names)]
        )
        for at, values in enumerate(pixels.features):
            item, source = truth.legend.classes[pixels.classes[at]], scenes[pixels.scenes[at]].name
            fold = folds.get(int(pixels.pixel_ids[at]))
            yield [
                *[source] * is_pooled,
                *places[at],
                item.code,
                item.name,
                patches[at],
                fold,
                *values,
            ]

    write_csv(path, rows())


def distinct_columns(names: list[str]) -> list[object]:
    """Two bands can have one name, or that of another column."""
    found: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        found[f"{name} (column {number})" if name in found else name] = None
    return list(found)
