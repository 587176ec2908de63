"""The training pixels as a table, for --save-samples."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rselm.training.classes.folds import ValidationPlan
from rselm.training.classes.samples import ClassSamples
from rselm.training.pooling import IDS_PER_SCENE

_COLUMNS = ("x", "y", "code", "class", "patch", "fold")


def pixel_table(samples: ClassSamples, plan: ValidationPlan) -> Iterator[list[Any]]:
    """A header, and a row for each pixel that trained the model. Patches and folds count from 1."""
    scenes, pixels = samples.inputs.scenes, samples.pixels.take(plan.training)
    patches = np.searchsorted(np.unique(samples.pixels.patches), pixels.patches) + 1
    folds = {
        pixel: number
        for number, fold in enumerate(plan.folds if plan.is_cross_validation else (), 1)
        for pixel in plan.tested.pixel_ids[fold.testing].tolist()
    }
    places, sources = np.empty((len(pixels), 2)), pixels.scenes
    for at, scene in enumerate(scenes):
        places[sources == at] = scene.grid.centres(pixels.pixel_ids[sources == at] % IDS_PER_SCENE)
    is_pooled, names = len(scenes) > 1, [band.name for band in scenes[0].bands]
    yield [*["scene"] * is_pooled, *_COLUMNS, *samples.pipeline.features.names(names)]
    for at, values in enumerate(pixels.features):
        item, source = samples.legend.classes[pixels.classes[at]], scenes[sources[at]].name
        fold = folds.get(int(pixels.pixel_ids[at]))
        yield [*[source] * is_pooled, *places[at], item.code, item.name, patches[at], fold, *values]
