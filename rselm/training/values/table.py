"""The training plots as a table, for --save-samples."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rselm.training.pooling import IDS_PER_SCENE
from rselm.training.values.samples import PlotSamples

_COLUMNS = ("x", "y", "feature", "pixels", "patch", "fold")


def plot_table(samples: PlotSamples, held_out: np.ndarray) -> Iterator[list[Any]]:
    """A header, and a row for each plot. Its block is in the column patch, as for classes.

    Blocks and folds count from 1, and all places are in the first scene's CRS.
    """
    plots, scenes, fields = samples.plots, samples.inputs.scenes, samples.fields
    sources, numbers = np.divmod(plots.plots, IDS_PER_SCENE)
    ids: list[str] = []
    for at, opened in enumerate(samples.inputs.labels):
        ids += opened.feature_ids(numbers[sources == at]) or [""] * int((sources == at).sum())
    is_pooled, places = len(scenes) > 1, scenes[0].grid.to_world(plots.places)
    names = samples.pipeline.features.names([band.name for band in scenes[0].bands])
    yield [
        *["scene"] * is_pooled,
        *_COLUMNS,
        *fields,
        *(f"{name} held out" for name in fields),
        *names,
    ]
    for at, row in enumerate(np.hstack([plots.values, held_out, plots.features])):
        groups = samples.blocks[at] + 1, samples.folds[at] + 1
        cells = *places[at], ids[at], plots.pixels[at], *groups
        yield [
            *[scenes[sources[at]].name] * is_pooled,
            *cells,
            *(None if np.isnan(n) else n for n in row),
        ]
