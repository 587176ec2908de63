"""A rough figure for the accuracy of a whole map, from labels that are no random sample of it.

This is average thresholded confidence (Garg et al. 2022). A pixel's margin is the lead of its best
score. If so many tested pixels are wrong as have a margin below some threshold, then about so many
of the map's are. See docs/rules.md.
"""

from dataclasses import dataclass

import numpy as np

# The share of the map's own model in the blend of its scores with the held-out ones. It has seen
# the labels and the held-out models have not, so the truth lies between, as in the .632 bootstrap.
SEEN_SHARE = 0.75
# Both figures run high, since labels avoid borders, so they are multiplied by these factors.
HELD_OUT_DISCOUNT, BLENDED_DISCOUNT = 0.95, 0.92
# The estimate never exceeds this multiple of the held-out accuracy, which guards against nonsense.
MOST_LIFT = 3.0


def margins(scores: np.ndarray) -> np.ndarray:
    """``scores`` is classes x pixels."""
    second, first = np.partition(scores, -2, axis=0)[-2:]
    return first - second


def threshold(scores: np.ndarray, classes: np.ndarray) -> float:
    """The margin below which as many pixels lie as are wrong. ``scores`` is pixels x classes."""
    wrong = np.count_nonzero(scores.argmax(axis=1) != classes)
    return float(np.concatenate([[-np.inf], np.sort(margins(scores.T))])[wrong])


@dataclass(frozen=True)
class MarginTest:
    """What the labels say about the margins at which a map is wrong."""

    held_out: float  # The threshold of the held-out scores.
    blended: float  # That of their blend with the scores of the map's own model.
    accuracy: float  # Of the held-out scores.
    is_tested: np.ndarray  # For each class.
    covers_ground: bool = False  # Whether the labels are a map of much of the scene.

    @classmethod
    def of(cls, held_out: np.ndarray, seen: np.ndarray, classes: np.ndarray) -> "MarginTest":
        is_tested = np.isin(np.arange(held_out.shape[1]), classes)
        accuracy = float(np.mean(held_out.argmax(axis=1) == classes))
        blended = SEEN_SHARE * seen + (1 - SEEN_SHARE) * held_out
        return cls(threshold(held_out, classes), threshold(blended, classes), accuracy, is_tested)

    def counts(self, scores: np.ndarray) -> np.ndarray:
        """What `estimate` needs of some pixels of the map. The counts of several parts add up."""
        leads, is_tested = margins(scores), self.is_tested[scores.argmax(axis=0)]
        flags = leads > self.held_out, leads > self.blended, is_tested
        return np.array([len(leads), *map(np.count_nonzero, flags)])

    def estimate(self, counts: np.ndarray) -> float | None:
        """The share of the map that is right, or None if most of it is in untested classes.

        Labels that correct a map's errors are mostly wrong when held out, though the map has learnt
        them. So the blend sets a lower limit.
        """
        held_out, blended, tested = counts[1:] / max(counts[0], 1)
        if tested < 0.5:
            return None
        estimate = max(HELD_OUT_DISCOUNT * held_out, BLENDED_DISCOUNT * blended)
        # Such labels include the borders, and their own errors already count against the map.
        estimate = max(estimate, self.accuracy * self.covers_ground)
        return float(min(estimate, MOST_LIFT * self.accuracy))
