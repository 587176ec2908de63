"""The networks of one measured field, and what they make of plots that they have not seen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rselm.accuracy.errors import Bounds, measure_errors
from rselm.accuracy.sampling import random_keys
from rselm.core import limits
from rselm.core.options.training import RegressionOptions
from rselm.core.results import FieldSummary, HeldOutPlots, MethodErrors
from rselm.learners.elm.methods import Solution
from rselm.learners.elm.network import Network
from rselm.maps.value_raster import ramp_ends
from rselm.model.values import METHOD, Quantity, limited
from rselm.running.run import Run
from rselm.training.peers import explained_failure, peers_by_name
from rselm.training.regression.survey import Survey

# A model that explains less of the held-out plots' variance than this is said to have no skill.
LEAST_R2 = 0.1
REPORTED_PLOTS = 2000
# Each band is shuffled in turn, so the work is plots x bands².
IMPORTANCE_PLOTS, IMPORTANCE_VALUES = 2000, 100_000


@dataclass(frozen=True)
class FieldFit:
    """The methods as they were fitted to some rows of the training plots."""

    rows: np.ndarray
    centre: float
    spread: float
    limits: tuple[float | None, float | None]
    solutions: dict[str, Solution]

    def predict(self, method: str, features: np.ndarray) -> np.ndarray:
        scores = self.solutions[method].network.scores(features)[:, 0]
        return self.limited(scores * self.spread + self.centre)

    def limited(self, values: np.ndarray) -> np.ndarray:
        return limited(values, self.limits)


class Fitted(NamedTuple):
    network: Network
    quantity: Quantity
    summary: FieldSummary
    methods: list[MethodErrors]
    peers: list[MethodErrors]
    held_out: np.ndarray


class FieldModel:
    """``fits`` is by the fold that was held out. The one under None makes the map."""

    def __init__(self, survey: Survey, field: int, fits: Mapping[int | None, FieldFit]) -> None:
        self._survey, self._field, self._fits = survey, field, fits
        self._name, self._final = survey.fields[field], fits[None]
        self._tested = survey.separate or survey.training
        self._rows = np.flatnonzero(~np.isnan(self._tested.values[:, field]))
        self._observed = self._tested.values[self._rows, field]
        # Each fit, with the positions among the tested rows that it has not seen.
        self._tests = [(self._final, np.arange(len(self._rows)))]
        if survey.separate is None:
            self._tests = self._by_fold(self._rows)

    def finish(self, run: Run) -> Fitted:
        survey, final = self._survey, self._final
        values = survey.training.values[final.rows, self._field]
        # The bounds always come from the training plots, so that validation plots can test them.
        held_out = np.full(len(survey.training), np.nan)
        for fit, own in self._by_fold(final.rows):
            held_out[final.rows[own]] = fit.predict(
                METHOD, survey.training.features[final.rows[own]]
            )
        bounds = Bounds.fitted(held_out[final.rows], values)
        features = self._tested.features[self._rows]
        predicted = {name: self._predicted(name, features) for name in final.solutions}
        methods = [
            replace(self._errors(name, predicted[name]), penalty=solution.penalty)
            for name, solution in final.solutions.items()
        ]
        summary = FieldSummary(
            self._name,
            len(values),
            float(values.min()),
            float(values.max()),
            final.centre,
            final.spread,
            final.limits,
            ramp_ends(values),
            has_skill=methods[0].r2 is None or methods[0].r2 >= LEAST_R2,
            interval_coverage=self._coverage(bounds, predicted[METHOD]),
            band_importance=self._band_importance(features),
            held_out=self._reported(predicted[METHOD]),
        )
        scale = final.centre, final.spread, final.limits, summary.ramp
        quantity = Quantity(self._name, *scale, bounds, summary.has_skill)
        network = final.solutions[METHOD].network
        assert isinstance(network, Network)
        return Fitted(network, quantity, summary, methods, self._peers(run, features), held_out)

    def _by_fold(self, rows: np.ndarray) -> list[tuple[FieldFit, np.ndarray]]:
        folds = self._survey.folds[rows]
        return [(self._fits[k], np.flatnonzero(folds == k)) for k in np.unique(folds).tolist()]

    def _predicted(self, method: str, features: np.ndarray) -> np.ndarray:
        predicted = np.empty(len(features))
        for fit, own in self._tests:
            predicted[own] = fit.predict(method, features[own])
        return predicted

    def _errors(self, name: str, predicted: np.ndarray) -> MethodErrors:
        blocks = self._survey.tested_blocks[self._rows]
        return measure_errors(name, self._name, predicted, self._observed, blocks)

    def _coverage(self, bounds: Bounds, predicted: np.ndarray) -> float:
        """Each fold is tested against bounds from the errors of the other folds alone."""
        inside, observed = 0, self._observed
        for fit, own in self._tests:
            if fit is not self._final:
                bounds = Bounds.fitted(np.delete(predicted, own), np.delete(observed, own))
            low, high = map(fit.limited, bounds.around(predicted[own]))
            inside += int(((low <= observed[own]) & (observed[own] <= high)).sum())
        return inside / len(observed)

    def _band_importance(self, features: np.ndarray) -> list[float] | None:
        """How much the held-out RMSE rises when all features of a band are shuffled together."""
        kind, rng = self._survey.features, np.random.default_rng(0)
        if kind.bands > limits.BANDS:  # Only a long series has more.
            return None
        most = max(min(IMPORTANCE_PLOTS, IMPORTANCE_VALUES // features.shape[1]), 50)
        is_chosen = rng.permutation(len(features)) < most
        squares = np.zeros(kind.bands + 1)  # The last has nothing shuffled.
        for fit, own in self._tests:
            own = own[is_chosen[own]]
            others = features[rng.integers(len(features), size=len(own))]
            for band in range(len(squares)):
                mixed = np.where(kind.column_bands == band, others, features[own])
                squares[band] += np.square(fit.predict(METHOD, mixed) - self._observed[own]).sum()
        rmse = np.sqrt(squares / is_chosen.sum())
        return (rmse[:-1] - rmse[-1]).tolist()

    def _reported(self, predicted: np.ndarray) -> HeldOutPlots:
        keys = random_keys(self._tested.plots[self._rows], 1)
        some = np.sort(np.argsort(keys)[:REPORTED_PLOTS])
        x, y = self._survey.scene.grid.to_world(self._tested.places[self._rows[some]]).T
        x, y, observed, predicted = (
            own.tolist() for own in (x, y, self._observed[some], predicted[some])
        )
        return HeldOutPlots(x, y, observed, predicted, len(keys))

    def _peers(self, run: Run, features: np.ndarray) -> list[MethodErrors]:
        options, training = run.options[RegressionOptions], self._survey.training
        if not (peers := peers_by_name(options.compare or ())):
            return []
        from rselm.learners.peers import fit_value_peer

        found = {name: np.empty(len(features)) for name in peers}

        def test(job: tuple[str, FieldFit, np.ndarray]) -> None:
            name, fit, own = job
            data = training.features[fit.rows], training.values[fit.rows, self._field]
            with explained_failure(name, "plots"):
                fitted = fit_value_peer(peers[name], *data, options.seed)
                found[name][own] = fit.limited(fitted.predict(features[own]).ravel())

        jobs = [(name, *own) for name in peers for own in self._tests]
        list(run.map(test, run.part(0.7, 1).track(jobs, "Comparing")))
        return [self._errors(name, predicted) for name, predicted in found.items()]
