"""The ELM as a learner for scenes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rselm.learners.elm.adaptive import Trials
from rselm.learners.elm.discriminants import discriminant_layer, fit_discriminant_network
from rselm.learners.elm.methods import SOLVERS, Problem, Settings, Solution
from rselm.learners.elm.network import DeepNetwork
from rselm.learners.elm.predictor import DeepPredictor, NetworkPredictor
from rselm.learners.learner import Fit, Learner, TrainingSet
from rselm.options.training import ClassifierOptions
from rselm.results import RiskCurve

# The least noise and the scale of the hidden weights. Labels always have some errors, even when a
# small set of them can be fitted exactly. Steep neurons fit fine detail, and the higher limit on
# the noise keeps them from fitting the labels' errors. The papers' protocol has gentler ones.
ON_PATCHES, ON_PIXELS = (0.1, 2.0), (0.02, 1.0)


class ElmLearner(Learner):
    """Its methods share one scaling. Those with the same hidden layer share its factorisation."""

    def __init__(
        self, data: TrainingSet, groups: tuple[float, ...], options: ClassifierOptions
    ) -> None:
        super().__init__(data, groups, options)
        settings = scene_settings(options, data, groups)
        self._problem = Problem(data, settings)

    def fit(self, method: str) -> Fit:
        solution = _solve(self._problem, method)
        fit = _as_fit(solution, self._problem.settings)
        if _uses_discriminants(self._problem, method):
            fit.settings["discriminants"] = True
        return replace(fit, risk_curve=_risk_curve(solution))


def fit_member(data: TrainingSet, bands: int, options: ClassifierOptions) -> NetworkPredictor:
    """A further network for --best, on features of a scene with this many bands.

    Its scores skip the discriminant analysis, so it errs in other places than the default network.
    """
    # On the smoothed features of a few bands, 80 neurons are as accurate as 128.
    neurons = options.neurons or {128: 80}.get(enough := _enough_neurons(bands), enough)
    problem = Problem(data, replace(scene_settings(options, data), neurons=neurons))
    problem = problem.with_layer(discriminant_layer(problem))
    return NetworkPredictor(problem.network(problem.risk().minimiser()))


def fit_values(
    data: TrainingSet, bands: int, neurons: int | None, seed: int, methods: Sequence[str]
) -> dict[str, Fit]:
    """A network for a measured quantity, by each of these methods.

    A quantity often depends on a few bands, so small trial layers find how much each one counts.
    """
    is_narrow = bands <= 16
    trials = Trials(64 if is_narrow else 128, (1.0,))
    settings = Settings(
        neurons or (256 if is_narrow else 512),
        "softsign",
        "adaptive",
        _scaling(data),
        seed=seed,
        trials=trials,
    )
    problem = Problem(data, settings)
    return {method: _as_fit(SOLVERS[method](problem), settings) for method in methods}


def _scaling(data: TrainingSet) -> str:
    return "compressed" if data.is_brightness else "standard"


def _as_fit(solution: Solution, settings: Settings) -> Fit:
    network, chosen = solution.network, dict[str, Any](neurons=settings.neurons)
    if not isinstance(network, DeepNetwork):
        return Fit(NetworkPredictor(network), solution.penalty, settings=chosen)
    chosen["layer_penalties"] = [*solution.earlier_penalties, solution.penalty]
    stages = tuple(map(NetworkPredictor, network.stages))
    return Fit(DeepPredictor(stages), solution.penalty, settings=chosen)


def _solve(problem: Problem, method: str) -> Solution:
    solve = fit_discriminant_network if _uses_discriminants(problem, method) else SOLVERS[method]
    return solve(problem)


def _uses_discriminants(problem: Problem, method: str) -> bool:
    # The papers' protocol, which has no patches, keeps their purely random layer. Context features
    # have a layer of their own, and gain nothing from discriminants.
    is_ordinary = problem.data.patches is not None and len(problem.settings.groups) == 1
    return method == "a-optimal" and is_ordinary


def scene_settings(
    options: ClassifierOptions, data: TrainingSet, groups: tuple[float, ...] = (1.0,)
) -> Settings:
    enough = _enough_neurons(data.features.shape[1] // len(groups))
    least_noise, weight_scale = ON_PIXELS if data.patches is None else ON_PATCHES
    if enough == 128 and len(groups) == 1 and data.patches is not None:
        # With discriminants and smoothing, these few are nearly as accurate, and they map faster.
        enough = 96 if options.best else 80
    return Settings(
        neurons=options.neurons or (enough if len(groups) == 1 else min(3 * enough, 768)),
        activation=options.activation,
        distribution="normal",
        scaling=_scaling(data),
        penalty=options.penalty,
        affinity=options.affinity,
        seed=options.seed,
        groups=groups,
        least_noise=least_noise,
        weight_scale=weight_scale,
    )


def _enough_neurons(bands: int) -> int:
    """Twice as many would add about half a point of accuracy, and half to the time of mapping."""
    return 128 if bands <= 8 else 256 if bands <= 16 else 512


def _risk_curve(solution: Solution) -> RiskCurve | None:
    if solution.risk is None or not solution.penalty:
        return None
    penalties = solution.penalty * np.logspace(-3, 3, 49)
    return RiskCurve(
        penalties.tolist(),
        solution.risk.variance(penalties).tolist(),
        solution.risk.squared_bias(penalties).tolist(),
    )
