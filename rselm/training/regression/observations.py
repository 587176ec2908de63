"""Read the features of plots, from only the windows that hold some."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.core import limits
from rselm.core.messages import counted, listing
from rselm.errors import InputError
from rselm.features.interface import Features
from rselm.gis.grid import Window
from rselm.labels.plots.interface import PlotPixels, Plots
from rselm.running.run import Run
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import STATUSES, VALID, Scene

# More plots than this make the model slower to train, and hardly better.
KEPT_PLOTS = 20_000


@dataclass(frozen=True)
class Observations:
    """Every array has one row for each plot. Its features and place are means over its pixels."""

    plots: np.ndarray  # The numbers that ``Plots`` gave them.
    values: np.ndarray  # One column for each field, with NaN where it is missing.
    pixels: np.ndarray  # How many valid pixels each has.
    places: np.ndarray  # The column and the row, with fractions.
    features: np.ndarray

    def __len__(self) -> int:
        return len(self.plots)

    def take(self, rows: np.ndarray) -> "Observations":
        return Observations(*(getattr(self, field.name)[rows] for field in fields(self)))


def read_observations(
    run: Run, scene: Scene, plots: Plots, features: Features, seed: int
) -> Observations:
    reader, columns = SceneReader(scene, run.rasters), len(features.column_bands)
    most = min(KEPT_PLOTS, limits.TRAINING_VALUES // (4 * columns))
    # Once there are enough plots, those with higher random keys need not be read. A thread may see
    # an older limit, which costs work but changes no result.
    highest_key = [1.0]

    def read(task: tuple[PlotPixels, np.ndarray]) -> tuple[Observations, np.ndarray]:
        """Sums in place of means, and the plot and status of each invalid pixel."""
        (rows, across, numbers), values = task
        top, left, halo = int(rows.min()), int(across.min()), features.halo
        window = Window(top, left, int(rows.max()) + 1, int(across.max()) + 1)
        block = reader.read(window.grown(halo))
        statuses = block.status[rows - top + halo, across - left + halo]
        lost = np.unique(numbers[statuses != VALID] * len(STATUSES) + statuses[statuses != VALID])
        kept = np.flatnonzero((statuses == VALID) & (random_keys(numbers, seed) <= highest_key[0]))
        layers, _ = features.compute(block.values, block.status == VALID)
        found, plot = np.unique(numbers[kept], return_inverse=True)
        down, right = rows[kept] - top, across[kept] - left
        sums = [np.bincount(plot, layer[down, right], len(found)) for layer in layers]
        places = [np.bincount(plot, own[kept] + 0.5, len(found)) for own in (across, rows)]
        own = values[np.searchsorted(np.unique(numbers), found)]
        sizes = np.bincount(plot, minlength=len(found))
        return Observations(found, own, sizes, np.column_stack(places), np.column_stack(sums)), lost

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
    found = _thinned(parts, most, seed, highest_key)
    if highest_key[0] < 1:
        run.remarks.note(f"{plots.name} has very many plots, so a random {most:,} were used.")
    lost.report(found.plots, highest_key[0], seed, run)
    means = (sums / found.pixels[:, None] for sums in (found.places, found.features))
    return Observations(found.plots, found.values, found.pixels, *means)


def _thinned(
    parts: Sequence[Observations], most: int, seed: int, highest_key: list[float]
) -> Observations:
    """Add up each plot's parts, keep at most ``most`` plots, and lower ``highest_key`` to suit."""
    names = (field.name for field in fields(Observations))
    joined = Observations(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))
    joined = joined.take(np.argsort(joined.plots, kind="stable"))
    numbers, first = np.unique(joined.plots, return_index=True)
    sums = (np.add.reduceat(own, first) for own in (joined.pixels, joined.places, joined.features))
    keys = random_keys(numbers, seed)
    if len(keys) > most:
        highest_key[0] = np.sort(keys)[most - 1]
    return Observations(numbers, joined.values[first], *sums).take(keys <= highest_key[0])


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
