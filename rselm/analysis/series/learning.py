"""Learn from a sample of a series how often its land changes, and how its maps err."""

from dataclasses import replace

import numpy as np

from rselm.analysis.series.histories import (
    GRADES,
    LEVEL_EDGES,
    LEVELS,
    UNKNOWN_LEVEL,
    Chances,
    Observed,
    company,
    histories_alone,
)
from rselm.base.legend import NO_CLASS

ROUNDS, BOOST_ROUNDS = 30, 6
# Learning starts from these guesses. Each also counts as this many observations, so that a small
# map or a rare class keeps sensible chances.
FIRST_RATE, FIRST_ACCURACY, GUESS_WEIGHT = 0.02, 0.9, 10
# Beyond this yearly rate, maps that flicker between classes would be taken for land that does.
MOST_RATE = 0.1
# How common a class is only settles ties. Otherwise rare classes would be lost.
SHARE_POWER = 0.1


def learn(tiles: list[Observed], years: list[int], is_allowed: np.ndarray) -> Chances:
    """The Baum-Welch algorithm. ``is_allowed`` says which class (rows) can become which."""
    count = len(is_allowed)
    sample = Observed(*map(np.hstack, zip(*(tile.flat for tile in tiles), strict=True)))
    observed, grades, pixels = _distinct(sample, np.zeros_like(sample.classes[1:]))
    middles = (np.array([0.2, *LEVEL_EDGES]) + np.array([*LEVEL_EDGES, 1])) / 2
    guess = _even_errors(np.maximum(np.append(middles, FIRST_ACCURACY), 1.2 / (count + 0.3)), count)
    moves = (is_allowed & ~np.eye(count, dtype=bool)) / max(count - 1, 1)
    chances = Chances(np.diff(years), np.ones(count), FIRST_RATE, moves, guess, np.ones(GRADES))
    if not len(pixels):
        return chances
    # Only between two maps can an error be told from a change, so only those years teach errors.
    symbols = (observed.levels * np.intp(256) + observed.classes)[1:-1].ravel()
    for _ in range(ROUNDS):
        states, changes = _expected(observed, grades, pixels, chances)
        exposure = chances.gaps.sum() * pixels.sum() + GUESS_WEIGHT
        rate = (changes.sum() + GUESS_WEIGHT * FIRST_RATE) / exposure
        mapped = [
            np.bincount(symbols, weights, LEVELS * 256).reshape(LEVELS, 256)[:, :count]
            for weights in states[1:-1].reshape(-1, count).T
        ]
        tallies = np.stack(mapped, axis=1)
        chances = replace(
            chances,
            wrong=(tallies.sum() - np.einsum("lii", tallies).sum()) / max(tallies.sum(), 1),
            start=_shares(states[0].sum(axis=0) + GUESS_WEIGHT / count),
            rate=min(rate, MOST_RATE),
            errors=_errors(tallies + GUESS_WEIGHT * guess),
        )
    chances = replace(chances, start=chances.start**SHARE_POWER, errors=_mutual(chances.errors))
    graded = (company(histories_alone(tile, chances)) for tile in tiles)
    grades = np.hstack([layers.reshape(len(layers), -1) for layers in graded])
    return _with_boosts(chances, *_distinct(sample, grades))


def _with_boosts(
    chances: Chances, observed: Observed, grades: np.ndarray, pixels: np.ndarray
) -> Chances:
    """Where land changes pixel by pixel, the boosts come out near 1, and neighbours have no say."""
    usual = np.bincount(grades.ravel(), (chances.leaving[:, :1] * pixels).ravel(), GRADES)
    for _ in range(BOOST_ROUNDS):
        changes = _expected(observed, grades, pixels, chances)[1]
        seen = np.bincount(grades.ravel(), changes.ravel(), GRADES)
        chances = replace(chances, boosts=(seen + 1) / (usual + 1))
    return chances


def _errors(tallies: np.ndarray) -> np.ndarray:
    """Half the errors are taken as learnt, and half as even, since a map has few separate ones."""
    accuracies = np.trace(tallies, axis1=1, axis2=2) / tallies.sum(axis=(1, 2))
    errors = (_shares(tallies) + _even_errors(accuracies, tallies.shape[1])) / 2
    # A map that shows a class must never count against that class.
    return np.minimum(errors, np.diagonal(errors, axis1=1, axis2=2)[:, None])


def _even_errors(accuracies: np.ndarray, count: int) -> np.ndarray:
    right = accuracies[:, None, None]
    return np.where(np.eye(count), right, (1 - right) / max(count - 1, 1))


def _mutual(errors: np.ndarray) -> np.ndarray:
    """Take each pair of classes to be confused as often in one direction as in the other.

    The maps show which classes are confused, but not which of two is the true one. So of two, the
    one that more years show must win.
    """
    odds = errors / np.diagonal(errors, axis1=1, axis2=2)[:, None]
    odds = np.sqrt(odds * odds.swapaxes(1, 2))
    # A map that is less sure is never trusted more.
    downwards = odds[UNKNOWN_LEVEL - 1 :: -1]
    downwards[:] = np.maximum.accumulate(downwards)
    return odds


def _distinct(sample: Observed, grades: np.ndarray) -> tuple[Observed, np.ndarray, np.ndarray]:
    """Each history that occurs, with its grades, and how many pixels have it. That saves work."""
    is_seen, years = (sample.classes != NO_CLASS).any(axis=0), len(sample.classes)
    rows = np.ascontiguousarray(np.vstack([*sample, grades])[:, is_seen].T)
    whole_rows = rows.view(f"V{rows.shape[1]}").ravel()  # These sort much faster than rows do.
    _, first, pixels = np.unique(whole_rows, return_index=True, return_counts=True)
    classes, levels, grades = np.split(rows[first].T, [years, 2 * years])
    return Observed(classes, levels), grades, pixels


def _expected(
    observed: Observed, grades: np.ndarray, pixels: np.ndarray, chances: Chances
) -> tuple[np.ndarray, np.ndarray]:
    """The forward-backward algorithm.

    For each year and history, it gives how many pixels are expected in each class, and how many are
    expected to change.
    """
    moves = chances.moves
    fits = np.moveaxis(chances.likelihoods, 0, -1)[observed.levels, observed.classes]
    fits *= (observed.classes[..., None] == np.arange(len(moves))).any(axis=0)
    now, steps = _shares(chances.start * fits[0]), []
    for leaving, grade, fit in zip(chances.leaving, grades, fits[1:], strict=True):
        going = now * leaving[grade, None]
        ahead = now - going + going @ moves
        steps.append((now - going, going, ahead))
        now = _shares(ahead * fit)
    states, changes = [now * pixels[:, None]], []
    for staying, going, ahead in reversed(steps):
        ratios = states[-1] / np.maximum(ahead, 1e-300)
        gone = going * (ratios @ moves.T)
        states.append(staying * ratios + gone)
        changes.append(gone.sum(axis=1))
    return np.array(states[::-1]), np.array(changes[::-1])


def _shares(amounts: np.ndarray) -> np.ndarray:
    return amounts / amounts.sum(axis=-1, keepdims=True)
