"""What validating gives, for classes and for values, and the tests that the two share."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rselm.base import limits
from rselm.errors import InputError
from rselm.features.features import Features
from rselm.model.model import Model
from rselm.running.run import Run

FOLDS = 5


@dataclass(frozen=True)
class Evaluation:
    """A model that was fitted to all the samples, and calibrated on the held-out ones."""

    model: Model
    findings: dict[str, Any]  # The fields of a ``Result`` or a ``Regression``.
    table: Callable[[], Iterator[list[Any]]]  # The header and the rows of --save-samples.


class Fold(NamedTuple):
    training: np.ndarray  # Rows of the training samples.
    testing: np.ndarray  # Rows of the tested samples.


def peer_predictions(
    run: Run,
    peers: Sequence[Any] | None,
    seed: int,
    training: tuple[np.ndarray, np.ndarray],
    tested: np.ndarray,
    folds: Sequence[Fold],
) -> dict[str, np.ndarray]:
    """What each model of --compare predicts for the ``tested`` features, by its name.

    ``training`` has the features and the answers, which are integers for classes.
    """
    if not peers:
        return {}
    from rselm.learners.peers import fit_peer  # scikit-learn is slow to import.

    named, (features, answers) = _by_name(peers), training
    predicted = {name: np.zeros(len(tested), answers.dtype) for name in named}

    def test(job: tuple[str, Fold]) -> None:
        name, fold = job
        try:
            fitted = fit_peer(named[name], features[fold.training], answers[fold.training], seed)
            predicted[name][fold.testing] = fitted.predict(tested[fold.testing]).ravel()
        except (ValueError, TypeError) as error:
            reason = " ".join(str(error).split())
            raise InputError(
                f"The peer {name} of --compare failed on these samples: {reason}"
            ) from error

    jobs = [(name, fold) for name in named for fold in folds]
    # scikit-learn warns of small classes in every fold, and rselm has a warning for them already.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        list(run.map(test, run.track(jobs, "Comparing")))
    return predicted


def can_shuffle(features: Features) -> bool:
    """Each band is shuffled in turn, so the work grows with the square of their number."""
    return features.bands <= limits.BANDS  # Only a long series has more.


def with_each_band_shuffled(
    features: Features, rows: np.ndarray, others: np.ndarray
) -> Iterator[np.ndarray]:
    """For each band, ``rows`` with all its features taken from ``others``. Last come the rows.

    What a model loses by that is the band's permutation importance.
    """
    for band in range(features.bands + 1):
        yield np.where(features.column_bands == band, others, rows)


def _by_name(peers: Sequence[Any]) -> dict[str, Any]:
    """An estimator is named after its class. A second of one class gets a number."""
    named, seen = {}, Counter[str]()
    for peer in peers:
        name = peer if isinstance(peer, str) else type(peer).__name__
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} {seen[name]}"] = peer
    return named
