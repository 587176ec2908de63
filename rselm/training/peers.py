"""Test the classifiers of --compare on the pixels, features and folds that rselm's methods get."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from rselm.core.options.training import TrainingOptions, ValidationOptions
from rselm.errors import InputError
from rselm.running.run import Run
from rselm.training.folds import Fold, ValidationPlan
from rselm.training.samples import Samples


def peer_classes(run: Run, pixels: Samples, plan: ValidationPlan) -> dict[str, np.ndarray]:
    """The class that each peer gives to each tested pixel, by the peer's name."""
    peers = peers_by_name(run.options[ValidationOptions].compare or ())
    if not peers:
        return {}
    from rselm.learners.peers import fit_peer

    seed = run.options[TrainingOptions].seed
    found = {name: np.zeros(len(plan.tested), "int64") for name in peers}

    def test(job: tuple[str, Fold]) -> None:
        name, fold = job
        own = pixels.take(plan.training if fold.training is None else fold.training)
        with explained_failure(name, "pixels"):
            fitted = fit_peer(peers[name], own.features, own.classes.astype("int64"), seed)
            found[name][fold.testing] = fitted.predict(plan.tested.features[fold.testing]).ravel()

    jobs = [(name, fold) for name in peers for fold in plan.folds]
    # scikit-learn warns of small classes in every fold, and rselm already has its own warning.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        list(run.map(test, run.track(jobs, "Comparing")))
    return found


@contextmanager
def explained_failure(peer: str, rows: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"--compare {peer} failed on these {rows}: {reason}") from error


def peers_by_name(peers: tuple[Any, ...]) -> dict[str, Any]:
    """An estimator is named after its class. A second of one class gets a number."""
    named, seen = {}, Counter[str]()
    for peer in peers:
        name = peer if isinstance(peer, str) else type(peer).__name__
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} {seen[name]}"] = peer
    return named
