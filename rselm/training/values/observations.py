"""Read the features of plots, from only the windows that hold some."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rselm.accuracy.sampling import random_keys, rank_within
from rselm.base import limits
from rselm.base.messages import counted, listing
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.labels.plots.plots import PlotPixels, Plots
from rselm.model.pipeline import Pipeline
from rselm.running.run import Run
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import STATUSES, VALID, Scene
from rselm.training.rows import Rows

# More plots than this make the model slower to train, and hardly better.
KEPT_PLOTS = 20_000
# A smoothed map is tested at up to this many pixels of each plot.
TESTED_PIXELS = 16


@dataclass(frozen=True)
class Observations(Rows):
    """Plots. The features and the place of each are means over its valid pixels."""

    plots: np.ndarray  # The numbers that ``Plots`` gave them.
    values: np.ndarray  # One column for each field, with NaN where it is missing.
    pixels: np.ndarray  # How many valid pixels each has.
    places: np.ndarray  # The column and the row, with fractions.
    features: np.ndarray
    pixel_ids: np.ndarray  # Some of its pixels, and then -1. They are kept only for smoothing.


def read_observations(
    run: Run, scene: Scene, plots: Plots, pipeline: Pipeline, seed: int
) -> Observations:
    reader, features = SceneReader(scene, run.rasters), pipeline.features
    columns, tested = len(features.column_bands), TESTED_PIXELS if pipeline.scoring_halo else 0
    most = min(KEPT_PLOTS, limits.TRAINING_VALUES // (4 * columns))
    # Once there are enough plots, those with higher random keys need not be read. A thread may see
    # an older limit, which costs work but changes no result.
    highest_key = [1.0]

    def read(task: tuple[PlotPixels, np.ndarray]) -> tuple[Observations, np.ndarray]:
        """Sums in place of means, and the plot and status of each invalid pixel."""
        (rows, across, numbers), values = task
        window, halo = Window.around_pixels(rows, across), features.halo
        top, left = window.top, window.left
        block = reader.read(window.grown(halo))
        statuses = block.status[rows - top + halo, across - left + halo]
        lost = np.unique(numbers[statuses != VALID] * len(STATUSES) + statuses[statuses != VALID])
        kept = np.flatnonzero((statuses == VALID) & (random_keys(numbers, seed) <= highest_key[0]))
        layers, _ = features.compute(block.values, block.status == VALID)
        present, plot = np.unique(numbers[kept], return_inverse=True)
        down, right, count = rows[kept] - top, across[kept] - left, len(present)
        sums = [np.bincount(plot, layer[down, right], count) for layer in layers]
        places = [np.bincount(plot, axis[kept] + 0.5, count) for axis in (across, rows)]
        part = Observations(
            present,
            values[np.searchsorted(np.unique(numbers), present)],
            np.bincount(plot, minlength=count),
            np.column_stack(places),
            np.column_stack(sums),
            _some_pixels(plot, rows[kept] * scene.grid.width + across[kept], count, tested),
        )
        return part, lost

    windows = run.track(scene.grid.window.split(scene.window_shape), "Reading plots")
    tasks = (task for w in windows if (task := plots.read(w, run.rasters)) and len(task[1]))
    parts, lost = list[Observations](), _LostPlots(plots)
    for part, invalid in run.map(read, tasks):
        parts.append(part)
        lost.add(invalid)
        if sum(map(len, parts)) > 1.5 * most:
            parts = [_thinned(parts, most, seed, highest_key)]
    if not sum(map(len, parts)):
        raise InputError(
            f"No plot of {plots.name} is on a valid pixel of {scene.name}. Check that they belong "
            "together, and --mask, --nodata and --keep-clouds."
        )
    kept = _thinned(parts, most, seed, highest_key)
    if highest_key[0] < 1:
        run.remarks.note(f"{plots.name} has very many plots, so a random {most:,} were used.")
    lost.report(kept.plots, highest_key[0], seed, run)
    sizes = kept.pixels[:, None]
    return replace(kept, places=kept.places / sizes, features=kept.features / sizes)


def _some_pixels(plots: np.ndarray, pixel_ids: np.ndarray, count: int, most: int) -> np.ndarray:
    """A row for each of ``count`` plots, with the ids of its pixels that have the lowest keys."""
    chosen = np.full((count, most), -1)
    if most:
        ranks = rank_within(plots, random_keys(pixel_ids, 0))
        chosen[plots[ranks < most], ranks[ranks < most]] = pixel_ids[ranks < most]
    return chosen


def _thinned(
    parts: Sequence[Observations], most: int, seed: int, highest_key: list[float]
) -> Observations:
    """Add up each plot's parts, keep at most ``most`` plots, and lower ``highest_key`` to suit."""
    joined = Observations.join(parts)
    joined = joined.take(np.argsort(joined.plots, kind="stable"))
    numbers, first, plot = np.unique(joined.plots, return_index=True, return_inverse=True)
    sums = [
        np.add.reduceat(part, first) for part in (joined.pixels, joined.places, joined.features)
    ]
    rows, columns = np.nonzero(joined.pixel_ids >= 0)
    tested = joined.pixel_ids.shape[1]
    pixel_ids = _some_pixels(plot[rows], joined.pixel_ids[rows, columns], len(numbers), tested)
    keys = random_keys(numbers, seed)
    if len(keys) > most:
        highest_key[0] = np.sort(keys)[most - 1]
    sizes, places, features = sums
    merged = Observations(numbers, joined.values[first], sizes, places, features, pixel_ids)
    return merged.take(keys <= highest_key[0])


class _LostPlots:
    """The plots that lie wholly on invalid pixels. A raster's are only counted."""

    def __init__(self, plots: Plots) -> None:
        self._plots, self._pairs = plots, [np.zeros(0, "int64")]
        self._has_ids = plots.feature_ids(self._pairs[0]) is not None
        self._counts = np.zeros(len(STATUSES), "int64")

    def add(self, pairs: np.ndarray) -> None:
        self._counts += np.bincount(pairs % len(STATUSES), minlength=len(STATUSES))
        if self._has_ids:
            self._pairs.append(pairs)

    def report(self, used: np.ndarray, highest_key: float, seed: int, run: Run) -> None:
        numbers, statuses = np.divmod(np.concatenate(self._pairs), len(STATUSES))
        numbers, first = np.unique(numbers, return_index=True)
        is_lost = ~np.isin(numbers, used) & (random_keys(numbers, seed) <= highest_key)
        for status, reason in enumerate(STATUSES):
            ids = self._plots.feature_ids(numbers[is_lost & (statuses[first] == status)])
            if count := self._counts[status] if ids is None else len(ids):
                where = reason if reason.startswith("outside") else f"on {reason}"
                named = f" (ids: {listing(ids)})" if ids else ""
                what = counted(int(count), "plot" if ids else "pixel")
                run.remarks.warn(f"Skipped {what} of {self._plots.name} {where}{named}.")
