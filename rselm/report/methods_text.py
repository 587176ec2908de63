"""A short account of how a map was made and tested, which an author can copy into a paper."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rselm.base.messages import counted, listing
from rselm.options.methods import BEST
from rselm.report.formats import general
from rselm.results import Regression, Result

# How the text cites each source, and its entry in the list of references.
_SOURCES = {
    "Dammertz et al. 2010": (
        "Dammertz H, Sewtz D, Hanika J, Lensch HPA (2010). Edge-avoiding à-trous wavelet transform "
        "for fast global illumination filtering. High Performance Graphics."
    ),
    "Deng et al. 2009": (
        "Deng W, Zheng Q, Chen L (2009). Regularized extreme learning machine. IEEE Symposium on "
        "Computational Intelligence and Data Mining, 389-395."
    ),
    "Huang et al. 2004": (
        "Huang GB, Zhu QY, Siew CK (2004). Extreme learning machine: a new learning scheme of "
        "feedforward neural networks. IEEE International Joint Conference on Neural Networks, 2, "
        "985-990."
    ),
    "Lee and Liu 2003": (
        "Lee WS, Liu B (2003). Learning with positive and unlabeled examples using weighted "
        "logistic regression. International Conference on Machine Learning, 448-455."
    ),
    "Olofsson et al. 2014": (
        "Olofsson P, Foody GM, Herold M, Stehman SV, Woodcock CE, Wulder MA (2014). Good practices "
        "for estimating area and assessing accuracy of land change. Remote Sensing of Environment, "
        "148, 42-57."
    ),
    "Pontius and Millones 2011": (
        "Pontius RG, Millones M (2011). Death to Kappa: birth of quantity disagreement and "
        "allocation disagreement for accuracy assessment. International Journal of Remote Sensing, "
        "32, 4407-4429."
    ),
    "Qian et al.": (
        "Qian K, Cai J, Lin Y, Li W, Sneeuw N. The optimal regularization and its application in "
        "extreme learning machine for regression analysis and multiclass classification. Slides, "
        "University of Stuttgart."
    ),
    "Silvestre et al. 2014": (
        "Silvestre LJ, Lemos AP, Braga JP, Braga AP (2014). Parameter-free regularization in "
        "extreme learning machines with affinity matrices. ESANN 2014."
    ),
    "Stehman 2014": (
        "Stehman SV (2014). Estimating area and map accuracy for stratified random sampling when "
        "the strata are different from the map classes. International Journal of Remote Sensing, "
        "35, 4923-4939."
    ),
    "Suykens and Vandewalle 1999": (
        "Suykens JAK, Vandewalle J (1999). Least squares support vector machine classifiers. "
        "Neural Processing Letters, 9, 293-300."
    ),
}
_ELM = "an extreme learning machine (Huang et al. 2004)"
_A_OPTIMAL = "the A-optimal ridge penalty (Qian et al.)"
_SVM = "a least-squares support vector machine (Suykens and Vandewalle 1999)"
_MODELS = {
    "a-optimal": f"{_ELM} with {{neurons}} hidden neurons and {_A_OPTIMAL}",
    "plain": f"{_ELM} with {{neurons}} hidden neurons and no penalty",
    "ridge": f"{_ELM} with {{neurons}} hidden neurons and a ridge penalty of {{penalty}}",
    "cv": f"{_ELM} with {{neurons}} hidden neurons and a ridge penalty chosen by cross-validation "
    "(Deng et al. 2009)",
    "affinity": f"{_ELM} with {{neurons}} hidden neurons, regularised by a {{affinity}} affinity "
    "matrix (Silvestre et al. 2014)",
    "multilayer": f"{_ELM} with two hidden layers of {{neurons}} neurons, each with {_A_OPTIMAL}",
    "ls-svm": f"{_SVM} with a Gaussian kernel and {_A_OPTIMAL}",
}
_COMBINED = {
    "mosaic": "Each pixel came from the first of {} in which it was clear.",
    "median": "Each pixel was the median of its clear observations in {}.",
    "percentiles": "Each band and index gave five features: its 10th, 25th, 50th, 75th and 90th "
    "percentile over the pixel's clear observations in {}.",
    "dates": "The bands came from {}, with the gaps interpolated in time.",
}
_LEARNT_MEMBERS = {"bands and texture", "bands and convolutions", "wide means"}
# --best makes its own choices in place of these, so they say nothing about its map.
_NOT_OF_BEST = (
    "method",
    "penalty",
    "affinity",
    "unlabelled",
    "context",
    "neurons",
    "discriminants",
)


class MethodsText(NamedTuple):
    paragraph: str
    references: list[str]


def methods_text(result: Result | Regression) -> MethodsText:
    """Describe how a map was made and tested. ``result`` is what ``as_tested`` returned."""
    if isinstance(result, Result) and result.command == "assess":
        paragraph = " ".join(_assessment(result))
    else:
        paragraph = " ".join(_mapping(result))
    return MethodsText(paragraph, [entry for key, entry in _SOURCES.items() if key in paragraph])


def settings_of_map(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that had a part in the main map."""
    if not settings.get("best"):
        return settings
    shares = [f"{name} {share:.0%}" for name, share in settings.get("mix", {}).items()]
    kept = {name: value for name, value in settings.items() if name not in _NOT_OF_BEST}
    return kept | {"mix": shares or None}


def method_title(name: str, is_peer: bool) -> str:
    """Name a method for use in a sentence, where a bare "forest" would read as a class."""
    if is_peer:
        return {"forest": "the random forest", "svm": "the support vector machine"}.get(
            name, f"the model {name}"
        )
    return "the ensemble of --best" if name == BEST else f"the {name} method"


def _assessment(result: Result) -> Iterator[str]:
    tested = result.validation
    if adjusted := result.methods[0].area_adjusted:
        strata, source = "map class", "Olofsson et al. 2014"
        if not adjusted.is_own_sample:
            strata, source = "the classes of another map", "Stehman 2014"
        yield (
            f"The map was assessed with rselm {result.version} on a random sample of "
            f"{counted(tested.pixels, 'point')}, stratified by {strata}. Accuracies and areas "
            "were estimated with 95% intervals, weighting each stratum by its mapped area "
            f"({source})."
        )
        if adjusted.zones:
            yield "The areas within zones were estimated with the difference estimator."
    else:
        yield (
            f"The map was compared with {counted(tested.pixels, 'reference pixel')} in "
            f"{counted(tested.patches, 'patch')}, using rselm {result.version}. No sampling design "
            "was stated, so the figures describe those pixels."
        )
    yield "The error was split into quantity and allocation (Pontius and Millones 2011)."


def _mapping(result: Result | Regression) -> Iterator[str]:
    given = {name: value for name, value in result.settings.items() if value is not None}
    settings, bands = given.get("training", {}) | given, counted(len(result.scene.bands), "band")
    model, earlier = _model(result, settings), " in an earlier run" * bool(result.training)
    if isinstance(result, Regression):
        names, plots = listing(item.name for item in result.fields), result.fields[0].plots
        yield f"Values of {names} were predicted from {bands} with rselm {result.version}, using"
        yield f"{model}. The model was trained on {counted(plots, 'plot')}{earlier}."
    else:
        trained = [item.training_pixels for item in result.classes if item.training_pixels]
        yield f"Land cover was classified from {bands} with rselm {result.version}, using {model}."
        pixels = f"{counted(sum(trained), 'pixel')} of {counted(len(trained), 'class')}"
        yield f"The model was trained on {pixels}{earlier}."
        if result.has_one_class:
            yield (
                "It learnt to tell them from random pixels of the scene (Lee and Liu 2003), and "
                f"the class was mapped from a probability of {settings['threshold']:g}."
            )
    if (how := settings.get("combine")) and result.scene.sources:
        yield _COMBINED[how].format(counted(len(result.scene.sources), "scene"))
    if (side := settings.get("context", 1)) > 1:
        yield f"It also saw local means and textures, from {side} x {side} pixels upwards."
    if settings.get("adapt"):
        yield "Each band's median and quartile range were first matched to the training scene's."
    if (side := settings.get("smooth") or 0) > 1:
        scores = "values" if isinstance(result, Regression) else "class scores"
        yield f"The {scores} were averaged over {side} x {side} pixels."
    # A stored mix always smooths. A step does so unless predict was given --smooth.
    if (reach := settings.get("smoothing_reach")) and (not side or _is_learnt_mix(settings)):
        yield (
            f"The class scores were smoothed within edges, over up to {counted(reach, 'pixel')} "
            "(Dammertz et al. 2010)."
        )
    if source := {"labels": "the labels", "scene": "the scene"}.get(settings.get("priors", "")):
        yield f"Prior probabilities were estimated from {source}."
    if result.parcels:
        what = "the mean value" if isinstance(result, Regression) else "one class, from the scores"
        yield (
            f"Each of {counted(result.parcels.mapped, 'parcel')} was then given {what} of its "
            "unsmoothed pixels, without those on its border where it was wide enough."
        )
    yield "This map itself was not tested." if result.training else _test(result)


def _model(result: Result | Regression, settings: dict[str, Any]) -> str:
    main = result.methods[0]
    if main.name != BEST:
        model = _MODELS.get(main.name, f"the method {main.name}")
        if main.name == "a-optimal" and settings.get("discriminants"):
            model += ", refined by linear discriminant analysis"
        neurons, affinity = settings.get("neurons"), settings.get("affinity")
        return model.format(neurons=neurons, affinity=affinity, penalty=general(main.penalty))
    ensemble = (
        f"an ensemble of extreme learning machines (Huang et al. 2004), each with {_A_OPTIMAL}"
    )
    if isinstance(result, Regression):
        return (
            f"{ensemble}. They saw the bands, their texture, random convolutions and wide means, "
            "and their mean was smoothed within edges"
        )
    mix = {name: share for name, share in settings.get("mix", {}).items() if share}
    parts = listing(f"{name} ({share:.0%})" for name, share in mix.items())
    if _is_learnt_mix(settings):
        parts += ", and these shares were learnt by inner cross-validation"
        parts += f". The one on texture was {_SVM}" * ("bands and texture" in mix)
    return f"{ensemble}. They saw {parts}"


def _is_learnt_mix(settings: dict[str, Any]) -> bool:
    """Whether this is the --best of a stored model of format 3, which had other networks."""
    return bool(settings.get("mix", {}).keys() & _LEARNT_MEMBERS)


def _test(result: Result | Regression) -> str:
    tested, is_values = result.validation, isinstance(result, Regression)
    count = counted(tested.pixels, "plot" if is_values else "pixel")
    if not tested.pixels:
        return "No labels could be held out to test it."
    if tested.design == "file":
        return f"The model was tested on {count} of a separate set."
    if tested.design == "pixels":
        return f"The model was tested on {count} held out at random, which is optimistic."
    groups = "square blocks" if tested.design == "blocks" else "whole patches"
    groups += " of plots" if is_values else " of labels"
    groups = "whole parcels" if tested.design == "parcels" else groups
    return (
        f"The model was tested by {tested.folds}-fold spatial cross-validation on {count}, "
        f"holding out {groups}."
    )


def pooling_note(scenes: Sequence[str]) -> str:
    return f"The model pools {len(scenes)} scenes: {', '.join(scenes)}."
