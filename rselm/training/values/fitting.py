"""Fit a model of values to plots. Each field has its own networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rselm.accuracy.errors import Bounds
from rselm.features.convolutional import ConvolutionalFeatures
from rselm.learners.elm.scene_learner import fit_values
from rselm.learners.learner import Fit, TrainingSet
from rselm.map_files.value_raster import ramp_ends
from rselm.model.ensembles import Average, OnColumns, SideBySide
from rselm.model.model import Model
from rselm.model.novelty import fit_novelty
from rselm.model.values import Quantity, Values, limited
from rselm.options.methods import BEST
from rselm.options.training import Limits, RegressorOptions
from rselm.running.run import Run
from rselm.training.choose_pipeline import series_of
from rselm.training.values.samples import PlotSamples

METHODS = ("a-optimal", "plain")
# The groups of features that each network of --best sees, and how often its result is smoothed.
BEST_GROUPS, BEST_PASSES = ("bands", "bands and texture", "bands and convolutions", "wide means"), 1


@dataclass(frozen=True)
class FieldFit:
    """The methods as they were fitted to one field of some plots. The first is the main one."""

    rows: np.ndarray  # Of the plots.
    centre: float
    spread: float
    limits: Limits
    fits: dict[str, Fit]

    def values(self, scores: np.ndarray) -> np.ndarray:
        return limited(scores * self.spread + self.centre, self.limits)

    def predict(self, method: str, features: np.ndarray) -> np.ndarray:
        """The values for a table of features, without any smoothing."""
        return self.values(self.fits[method].predictor.row_scores(features)[:, 0])


def fit(run: Run, samples: PlotSamples, options: RegressorOptions) -> Model:
    """The model that `validate` gives, but with no test and so with bounds of no width."""
    fits = [by_fold[None] for by_fold in fit_each(run, samples, options, [None])]
    return assembled(samples, fits, [Bounds(*np.zeros((3, 1)))] * len(fits), [True] * len(fits))


def fit_each(
    run: Run, samples: PlotSamples, options: RegressorOptions, folds: Sequence[int | None]
) -> list[dict[int | None, FieldFit]]:
    """For each field, a fit without each of these folds. None holds no plot out."""
    plots, features = samples.plots, samples.pipeline.features
    series = series_of(samples.inputs.scenes[0], features)

    def fit_field(job: tuple[int, int | None]) -> FieldFit:
        field, fold = job
        rows = np.flatnonzero(~np.isnan(plots.values[:, field]) & (samples.folds != fold))
        values = plots.values[rows, field]
        centre, spread = float(values.mean()), float(values.std()) or 1.0
        targets = (values[:, None] - centre) / spread
        data = TrainingSet(
            plots.features[rows],
            targets,
            np.ones(len(rows)),
            series=series,
            is_brightness=samples.inputs.scenes[0].is_brightness,
        )
        limits = options.value_range or (float(values.min()), float(values.max()))
        if isinstance(features, ConvolutionalFeatures):
            return FieldFit(rows, centre, spread, limits, _fit_best(data, features, options))
        fits = fit_values(data, features.bands, options.neurons, options.seed, METHODS)
        return FieldFit(rows, centre, spread, limits, fits)

    jobs = [(field, fold) for field in range(len(samples.fields)) for fold in folds]
    fitted = run.map(fit_field, run.track(jobs, "Training"))
    return [{fold: next(fitted) for fold in folds} for _ in samples.fields]


def assembled(
    samples: PlotSamples, fits: list[FieldFit], bounds: list[Bounds], has_skill: list[bool]
) -> Model:
    """The model that maps with these fits. Each list has an entry for each field."""
    inputs, plots, main = samples.inputs, samples.plots, next(iter(fits[0].fits))
    quantities = []
    for at, (name, fitted) in enumerate(zip(samples.fields, fits, strict=True)):
        scale = (
            fitted.centre,
            fitted.spread,
            fitted.limits,
            ramp_ends(plots.values[fitted.rows, at]),
        )
        quantities.append(Quantity(name, *scale, bounds[at], has_skill[at]))
    bands = plots.features[:, samples.pipeline.features.band_columns]
    return Model(
        inputs.scenes[0].model_inputs(inputs.options),
        samples.pipeline,
        {main: SideBySide(tuple(fitted.fits[main].predictor for fitted in fits))},
        Values(tuple(quantities)),
        fit_novelty(bands, np.zeros(len(plots), "uint8"), samples.blocks, bands),
    )


def _fit_best(
    data: TrainingSet, features: ConvolutionalFeatures, options: RegressorOptions
) -> dict[str, Fit]:
    """The ensemble, and beside it what the usual methods make of the bands alone."""

    def fit_group(group: str, methods: Sequence[str]) -> dict[str, Fit]:
        columns, seed = features.columns[group], options.seed + 1000 * BEST_GROUPS.index(group)
        fits = fit_values(data.only(columns), features.bands, options.neurons, seed, methods)
        return {
            method: replace(fitted, predictor=OnColumns(fitted.predictor, columns))
            for method, fitted in fits.items()
        }

    on_bands = fit_group(BEST_GROUPS[0], METHODS)
    members = [on_bands, *(fit_group(group, METHODS[:1]) for group in BEST_GROUPS[1:])]
    networks = tuple(member[METHODS[0]].predictor for member in members)
    return {BEST: Fit(Average(networks, BEST_PASSES, features.columns["guide"]))} | on_bands
