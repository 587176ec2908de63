"""Fit each field's methods, and measure them on held-out blocks of plots."""

from dataclasses import replace
from functools import partial

import numpy as np

from rselm.accuracy.errors import Bounds, measure_errors
from rselm.accuracy.sampling import random_keys
from rselm.map_files.value_raster import ramp_ends
from rselm.model.values import limited
from rselm.options.training import RegressorOptions
from rselm.results import FieldSummary, HeldOutPlots, MethodErrors
from rselm.running.run import Run
from rselm.training.evaluation import (
    Evaluation,
    Fold,
    can_shuffle,
    peer_predictions,
    with_each_band_shuffled,
)
from rselm.training.held_out import ScenePixels, held_out_scores
from rselm.training.values.fitting import METHODS, FieldFit, assembled, fit_each
from rselm.training.values.observations import Observations
from rselm.training.values.samples import PlotSamples
from rselm.training.values.table import plot_table

# A model that explains less of the held-out plots' variance than this is said to have no skill.
LEAST_R2 = 0.1
REPORTED_PLOTS = 2000
# Band importance is measured on at most this many plots, and about this many of their features.
IMPORTANCE_PLOTS, IMPORTANCE_VALUES = 2000, 100_000

Tests = list[tuple[FieldFit, np.ndarray]]  # Each fit, and the rows of plots that it has not seen.


def validate(run: Run, samples: PlotSamples, options: RegressorOptions) -> Evaluation:
    folds = [None, *np.unique(samples.folds).tolist()]
    fits = fit_each(run.part(0, 0.7), samples, options, folds)
    run.tell(0.7, "Validating")
    fields = [_FieldTest(run, samples, at, by_fold) for at, by_fold in enumerate(fits)]
    summaries, final = [field.summary() for field in fields], [field.final for field in fields]
    bounds, has_skill = [field.bounds for field in fields], [item.has_skill for item in summaries]
    findings = {
        "fields": summaries,
        "validation": samples.design,
        "methods": [errors for field in fields for errors in field.methods],
        "peers": [errors for field in fields for errors in field.peers(run.part(0.7, 1), options)],
        "settings": final[0].fits[METHODS[0]].settings,
    }
    table = partial(plot_table, samples, np.column_stack([field.held_out for field in fields]))
    return Evaluation(assembled(samples, final, bounds, has_skill), findings, table)


class _FieldTest:
    """What one field's fits make of plots that they have not seen.

    ``fits`` is by the fold that was held out. The one under None makes the map.
    """

    def __init__(
        self, run: Run, samples: PlotSamples, field: int, fits: dict[int | None, FieldFit]
    ) -> None:
        self._samples, self._field, self.final = samples, field, fits[None]
        rows, folds = self.final.rows, samples.folds[self.final.rows]
        self._plots, blocks = samples.plots.take(rows), samples.blocks[rows]
        self._tests = [(fits[k], np.flatnonzero(folds == k)) for k in np.unique(folds).tolist()]
        predicted = _predicted(run, samples, self._plots, self._tests)
        main = next(iter(predicted))
        # The cross-validated value of each plot. It is NaN where the plot lacks this field.
        self.held_out = np.full(len(samples.plots), np.nan)
        self.held_out[rows] = predicted[main]
        # The bounds always come from the training plots, so that validation plots can test them.
        self.bounds = Bounds.fitted(predicted[main], self._plots.values[:, field])
        if separate := samples.validation:
            rows = np.flatnonzero(~np.isnan(separate.values[:, field]))
            self._plots, blocks = separate.take(rows), samples.validation_blocks[rows]
            self._tests = [(self.final, np.arange(len(rows)))]
            predicted = _predicted(run, samples, self._plots, self._tests)
        self._observed, self._predicted = self._plots.values[:, field], predicted[main]
        self._errors = partial(
            measure_errors, field=samples.fields[field], observed=self._observed, blocks=blocks
        )
        self.methods = [
            replace(self._errors(name, predicted=values), penalty=self.final.fits[name].penalty)
            for name, values in predicted.items()
        ]

    def summary(self) -> FieldSummary:
        values, r2 = self._samples.plots.values[self.final.rows, self._field], self.methods[0].r2
        return FieldSummary(
            self._samples.fields[self._field],
            len(values),
            float(values.min()),
            float(values.max()),
            self.final.centre,
            self.final.spread,
            self.final.limits,
            ramp_ends(values),
            has_skill=r2 is None or r2 >= LEAST_R2,
            interval_coverage=self._coverage(),
            band_importance=self._band_importance(),
            held_out=self._reported(),
        )

    def peers(self, run: Run, options: RegressorOptions) -> list[MethodErrors]:
        training = self._samples.plots.features, self._samples.plots.values[:, self._field]
        folds, tested = [Fold(fit.rows, rows) for fit, rows in self._tests], self._plots.features
        peers = peer_predictions(run, options.compare, options.seed, training, tested, folds)
        for values in peers.values():
            for fit, rows in self._tests:
                values[rows] = limited(values[rows], fit.limits)
        return [self._errors(name, predicted=values) for name, values in peers.items()]

    def _coverage(self) -> float:
        """Each fold is tested against bounds from the errors of the other folds alone."""
        inside, bounds, observed, predicted = 0, self.bounds, self._observed, self._predicted
        for fit, rows in self._tests:
            if fit is not self.final:
                bounds = Bounds.fitted(np.delete(predicted, rows), np.delete(observed, rows))
            low, high = (limited(end, fit.limits) for end in bounds.around(predicted[rows]))
            inside += int(((low <= observed[rows]) & (observed[rows] <= high)).sum())
        return inside / len(observed)

    def _band_importance(self) -> list[float] | None:
        """How much the held-out RMSE rises when a band is shuffled. Smoothing is left out."""
        kind, features = self._samples.pipeline.features, self._plots.features
        if not can_shuffle(kind):
            return None
        most = max(min(IMPORTANCE_PLOTS, IMPORTANCE_VALUES // features.shape[1]), 50)
        rng = np.random.default_rng(0)
        is_chosen, squares = rng.permutation(len(features)) < most, np.zeros(kind.bands + 1)
        for fit, rows in self._tests:
            rows = rows[is_chosen[rows]]
            others = features[rng.integers(len(features), size=len(rows))]
            for band, mixed in enumerate(with_each_band_shuffled(kind, features[rows], others)):
                squares[band] += np.square(
                    fit.predict(METHODS[0], mixed) - self._observed[rows]
                ).sum()
        rmse = np.sqrt(squares / is_chosen.sum())
        return (rmse[:-1] - rmse[-1]).tolist()

    def _reported(self) -> HeldOutPlots:
        some = np.sort(np.argsort(random_keys(self._plots.plots, 1))[:REPORTED_PLOTS])
        x, y = self._samples.inputs.scenes[0].grid.to_world(self._plots.places[some]).T
        observed, predicted = self._observed[some].tolist(), self._predicted[some].tolist()
        return HeldOutPlots(x.tolist(), y.tolist(), observed, predicted, len(self._plots))


def _predicted(
    run: Run, samples: PlotSamples, plots: Observations, tests: Tests
) -> dict[str, np.ndarray]:
    """Each method's value for each plot, from the fit that has not seen it."""
    methods, pipeline = list(tests[0][0].fits), samples.pipeline
    predicted = {method: np.empty(len(plots)) for method in methods}
    if pipeline.scoring_halo:  # The map is smoothed, so it is made around the pixels of each plot.
        owners, columns = np.nonzero(plots.pixel_ids >= 0)
        pixels = ScenePixels(plots.pixel_ids[owners, columns], np.empty(0))
        testing = [np.flatnonzero(np.isin(owners, rows)) for _, rows in tests]
        predictors = {name: [fit.fits[name].predictor for fit, _ in tests] for name in methods}
        scores = held_out_scores(
            run, samples.inputs.scenes, pixels, testing, pipeline, predictors, 1
        )
        means = {
            name: np.bincount(owners, scores[name][:, 0]) / np.bincount(owners) for name in methods
        }
    for fit, rows in tests:
        for method, values in predicted.items():
            values[rows] = (
                fit.values(means[method][rows])
                if pipeline.scoring_halo
                else fit.predict(method, plots.features[rows])
            )
    return predicted
