"""Write the training plots as a table, for --save-samples."""

from pathlib import Path

import numpy as np

from rselm.core.csv_tables import write_csv
from rselm.labels.plots.interface import Plots
from rselm.training.regression.survey import Survey
from rselm.training.sample_table import distinct_columns


def write_plots(path: Path, plots: Plots, survey: Survey, held_out: np.ndarray) -> None:
    """Blocks and folds count from 1. The column of blocks is named patch, as for classes."""
    found, scene = survey.training, survey.scene
    ids = plots.feature_ids(found.plots) or [""] * len(found)
    header = ["x", "y", "feature", "pixels", "patch", "fold", *survey.fields]
    header += [f"{name} held out" for name in survey.fields]
    header += survey.features.names([band.name for band in scene.bands])
    numbers = np.hstack([found.values, held_out, found.features])
    columns = zip(
        scene.grid.to_world(found.places),
        ids,
        found.pixels,
        survey.blocks,
        survey.folds,
        numbers,
        strict=True,
    )
    rows = (
        [*place, id, pixels, block + 1, fold + 1, *(None if np.isnan(n) else n for n in own)]
        for place, id, pixels, block, fold, own in columns
    )
    write_csv(path, [distinct_columns(header), *rows])
