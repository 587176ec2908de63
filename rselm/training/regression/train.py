"""Train a network for each measured field, and measure it on held-out blocks of plots."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rselm.core.options.training import RegressionOptions
from rselm.core.results import FieldSummary, MethodErrors, Validation
from rselm.learners.elm.learner import fit_values
from rselm.learners.elm.predictor import NetworkPredictor
from rselm.learners.interface import TrainingSet
from rselm.model.model import Inputs, Model
from rselm.model.novelty import fit_novelty
from rselm.model.values import METHOD, SideBySide, Values
from rselm.running.run import Run
from rselm.training.regression.field_model import FieldFit, FieldModel, Fitted
from rselm.training.regression.survey import Survey
from rselm.training.train import series_of


@dataclass(frozen=True)
class TrainedValues:
    model: Model[Values]
    fields: list[FieldSummary]
    validation: Validation
    methods: list[MethodErrors]
    peers: list[MethodErrors]
    held_out: np.ndarray  # The cross-validated prediction of each training plot and field.

    def findings(self, run: Run) -> dict[str, Any]:
        """The fields of a ``Regression`` that come from training."""
        predictor = self.model.predictors[METHOD]
        assert isinstance(predictor, SideBySide)
        return {
            "fields": self.fields,
            "validation": self.validation,
            "methods": self.methods,
            "peers": self.peers,
            "settings": run.settings()
            | {"neurons": len(predictor.networks[0].network.layer.biases)},
        }


def train_values(run: Run, survey: Survey) -> TrainedValues:
    options, plots, scene = run.options[RegressionOptions], survey.training, survey.scene
    series, bands = series_of(scene, survey.features), len(scene.bands)

    def fit(job: tuple[int, int | None]) -> FieldFit:
        """Everything is learnt anew from the plots outside the held-out fold."""
        field, fold = job
        rows = np.flatnonzero(~np.isnan(plots.values[:, field]) & (survey.folds != fold))
        values = plots.values[rows, field]
        centre, spread = float(values.mean()), float(values.std()) or 1.0
        targets = (values[:, None] - centre) / spread
        data = TrainingSet(plots.features[rows], targets, np.ones(len(rows)), series=series)
        limits = options.value_range or (float(values.min()), float(values.max()))
        solutions = fit_values(data, bands, options.neurons, options.seed)
        return FieldFit(rows, centre, spread, limits, solutions)

    folds = [None, *np.unique(survey.folds).tolist()]
    jobs = [(field, fold) for field in range(len(survey.fields)) for fold in folds]
    fits = dict(zip(jobs, run.map(fit, run.part(0, 0.7).track(jobs, "Training")), strict=True))
    run.tell(0.7, "Validating")
    found: list[Fitted] = [
        FieldModel(survey, field, {fold: fits[field, fold] for fold in folds}).finish(run)
        for field in range(len(survey.fields))
    ]
    values = plots.features[:, survey.features.band_columns]
    ranges = list(zip(values.min(axis=0).tolist(), values.max(axis=0).tolist(), strict=True))
    model = Model(
        Inputs(scene.bands, scene.offered_bands, ranges, scene.recipe),
        survey.features,
        {METHOD: SideBySide(tuple(NetworkPredictor(own.network) for own in found))},
        {"smooth": 1},
        Values(tuple(own.quantity for own in found)),
        fit_novelty(values, np.zeros(len(plots), "uint8"), survey.blocks),
    )
    return TrainedValues(
        model,
        [own.summary for own in found],
        survey.validation,
        [item for own in found for item in own.methods],
        [item for own in found for item in own.peers],
        np.column_stack([own.held_out for own in found]),
    )
