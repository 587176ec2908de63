"""Find each pixel's likeliest history under a hidden Markov model. See docs/rules.md."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from rselm.base.legend import NO_CLASS

# A mapped class is trusted by the level of its probability. The last level is for a map with none.
LEVEL_EDGES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)
UNKNOWN_LEVEL = len(LEVEL_EDGES) + 1
LEVELS = UNKNOWN_LEVEL + 1
REACH = 7  # A pixel's neighbours are those up to this many rows and columns away.
# The share of a pixel's neighbours that changed in a year is its company, in this many grades.
GRADES = 12
# Where change is rare, no pixel alone would believe in one that only two maps show, and so none
# would find company. So in the first decoding, a change is at least this times as likely as an
# error. From one half upwards, the errors of the first and last year would pass for changes.
CHANGE_TO_ERROR = 0.3
MOST_CHANGE = 0.9  # A pixel can stay as it is, whatever its neighbours did.
_TIE = 1e-4  # Histories whose log likelihoods are this close count as equally likely.
_BLOCK_VALUES = 1 << 19  # Pixels are decoded in blocks that fit the CPU's cache.


class Observed(NamedTuple):
    """What the maps show. Each array has the years on its first axis, and then the pixels."""

    classes: np.ndarray  # Positions in the legend, or NO_CLASS.
    levels: np.ndarray

    @property
    def flat(self) -> "Observed":
        """The same with the pixels in one row."""
        return Observed(*(array.reshape(len(array), -1) for array in self))

    def of(self, pixels: np.ndarray) -> "Observed":
        return Observed(*(array.take(pixels, axis=1) for array in self))


@dataclass(frozen=True)
class Chances:
    """How the land changes, and how the maps err."""

    gaps: np.ndarray  # The years from each map to the next.
    start: np.ndarray  # How likely each class is in the first year.
    rate: float  # The share of the land that changes in a year.
    moves: np.ndarray  # What each class (rows) becomes if it changes. A forbidden change has 0.
    errors: np.ndarray  # For each level, how likely each true class (rows) is to be mapped as each.
    boosts: np.ndarray  # For each grade of company, how many times as likely a change is.
    wrong: float = 0  # The share of the maps that is wrong.
    least: float = 0  # The least chance of a change from one map to the next.

    @property
    def leaving(self) -> np.ndarray:
        """The chance of a change after each map (rows), in each grade of company."""
        usual = np.maximum(1 - (1 - self.rate) ** self.gaps, self.least)
        return np.minimum(np.outer(usual, self.boosts), MOST_CHANGE)

    @property
    def likelihoods(self) -> np.ndarray:
        """As ``errors``, but by true class, level and byte. NO_CLASS is alike for every class."""
        table = np.ones((len(self.start), LEVELS, 256))
        table[:, :, : len(self.start)] = self.errors.swapaxes(0, 1)
        return table


def likeliest_histories(observed: Observed, chances: Chances) -> np.ndarray:
    """The classes of an image in each year. Those within REACH of its edge lack some neighbours.

    Land changes in patches. So each pixel is first decoded alone, and then once more, with a change
    being likelier in the years in which its neighbours changed.
    """
    return _decoded(observed, chances, company(histories_alone(observed, chances)))


def histories_alone(observed: Observed, chances: Chances) -> np.ndarray:
    alone = replace(chances, least=CHANGE_TO_ERROR * chances.wrong, boosts=np.ones(GRADES))
    return _decoded(observed, alone, np.zeros_like(observed.classes[1:]))


def _decoded(observed: Observed, chances: Chances, grades: np.ndarray) -> np.ndarray:
    flat, decoder, grades = observed.flat, _Decoder(chances), grades.reshape(len(grades), -1)
    lowest = flat.classes.min(axis=0)
    histories = np.tile(lowest, (len(flat.classes), 1))
    for pixels, candidates in _by_candidates(flat.classes, lowest):
        seen, graded = flat.of(pixels), grades.take(pixels, axis=1)
        histories[:, pixels] = decoder.decode(seen, candidates, graded)
    return histories.reshape(observed.classes.shape)


def company(histories: np.ndarray) -> np.ndarray:
    """The grade of each pixel's company after each map but the last."""
    counts = np.arange(256)
    # The grades are finer where few neighbours changed, which is where most pixels are.
    table = np.sqrt(counts / np.maximum(counts, 1)[:, None]) * GRADES
    table = table.clip(max=GRADES - 1).astype("uint8")
    known = neighbours(histories[0] != NO_CLASS) * np.intp(256)
    changed = histories[1:] != histories[:-1]
    return np.array([table.take(known + neighbours(layer)) for layer in changed])


def neighbours(flags: np.ndarray) -> np.ndarray:
    """How many neighbours of each pixel are flagged. The count fits a byte."""
    counts = np.pad(flags.view("uint8"), REACH)
    for _ in range(2):  # The sums run along the rows and then, after turning, along the columns.
        size = len(counts) - 2 * REACH
        counts = reduce(np.add, (counts[at : at + size] for at in range(2 * REACH + 1))).T
    return counts - flags


def _by_candidates(
    classes: np.ndarray, lowest: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield blocks of the pixels that were mapped as several classes, and those classes as rows.

    A history holds only classes that some map gave the pixel. The work then grows with how much
    the maps disagree, and not with the legend.
    """
    pixels, candidates = np.arange(len(lowest)), lowest[None]
    while len(pixels):
        # Bytes wrap around, so this gives the next higher class, or NO_CLASS, or a class passed.
        start = candidates[-1] + np.uint8(1)
        following = (classes - start).min(axis=0) + start
        has_more = (following > candidates[-1]) & (following != NO_CLASS)
        if len(candidates) > 1:
            done, size = np.flatnonzero(~has_more), _BLOCK_VALUES // len(candidates) // len(classes)
            for block in np.split(done, range(size, len(done), size)) if len(done) else ():
                yield pixels[block], candidates[:, block]
        candidates = np.vstack([candidates, following]).compress(has_more, axis=1)
        pixels, classes = pixels[has_more], classes.compress(has_more, axis=1)


class _Decoder:
    """The Viterbi algorithm, for many pixels at once."""

    def __init__(self, chances: Chances) -> None:
        odds = chances.leaving / (1 - chances.leaving)
        tables = chances.start, chances.moves, chances.likelihoods, odds
        with np.errstate(divide="ignore"):
            logs = [np.log(table).astype("float32") for table in tables]
        self._start, self._moves, self._fits, self._odds = logs

    def decode(self, observed: Observed, candidates: np.ndarray, grades: np.ndarray) -> np.ndarray:
        states = candidates.astype(np.intp)
        rows, symbols = states * (LEVELS * 256), observed.levels * np.intp(256) + observed.classes
        moves = self._moves.take(states[:, None] * len(self._start) + states)
        best, origins = self._start.take(states) + self._fits.take(rows + symbols[0]), []
        for odds, grade, symbol in zip(self._odds, grades, symbols[1:], strict=True):
            left = best + odds.take(grade)
            origin = candidates.copy()
            for candidate, score, move in zip(candidates, left, moves, strict=True):
                # Of equally likely years, as under cloud, the change is given the latest.
                arriving = score + move
                origin += (arriving >= best - _TIE) * (candidate - origin)
                np.maximum(best, arriving, out=best)
            best += self._fits.take(rows + symbol)
            origins.append(origin)
        history = [np.take_along_axis(candidates, best.argmax(axis=0)[None], axis=0)[0]]
        for origin in reversed(origins):
            history.append((origin * (candidates == history[-1])).max(axis=0))
        return np.array(history[::-1])
