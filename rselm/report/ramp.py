"""A continuous scale of colours, and the round ticks of its key."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rselm.base.legend import NO_CLASS, RAMP

# A picture of values holds a level in each byte, from 0 to 254. NO_CLASS is not mapped.
LEVELS = NO_CLASS
# The characters that fit along a key, with the gaps between its numbers.
KEY_LETTERS = 40


@dataclass(frozen=True)
class Ramp:
    low: float
    high: float
    stops: Sequence[str] = RAMP  # Evenly spaced from low to high.

    def colours(self, count: int = LEVELS) -> list[str]:
        """Return ``count`` colours as "#rrggbb", evenly spaced from the first stop to the last."""
        stops = np.array([list(bytes.fromhex(stop[1:])) for stop in self.stops])
        places = np.linspace(0, len(stops) - 1, count)
        channels = [np.interp(places, range(len(stops)), channel) for channel in stops.T]
        return [f"#{rgb.tobytes().hex()}" for rgb in np.stack(channels, 1).round().astype("uint8")]

    @property
    def gradient(self) -> str:
        return f"linear-gradient(90deg, {', '.join(self.stops)})"

    def ticks(self, most_steps: int = 7) -> list[tuple[float, str]]:
        """Each round value's place along the key in percent, and its text."""
        for most in range(max(most_steps, 2), 1, -1):
            ticks = round_ticks(self.low, self.high, most)
            if most * (max(len(text) for _, text in ticks) + 2) <= KEY_LETTERS:
                break
        span = self.high - self.low or 1
        return [(round(100 * (value - self.low) / span, 2), text) for value, text in ticks]


def round_ticks(low: float, high: float, most: int = 7) -> list[tuple[float, str]]:
    """Round values and their texts, which cut the range into at most ``most`` steps."""
    if high <= low:
        return [(low, f"{low:g}")]
    decade = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(decade * n for n in (1, 2, 5, 10) if n == 10 or high - low <= most * decade * n)
    digits = max(-math.floor(math.log10(step) + 1e-9), 0)
    multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    ticks = [(n * step, f"{n * step:,.{digits}f}") for n in multiples]
    return ticks if len(ticks) > 1 else round_ticks(low, high, most + 1)


def round_length(most: float) -> float:
    """The length of a scale bar: 1, 2 or 5 times a power of ten, and no more than ``most``."""
    decade = 10.0 ** math.floor(math.log10(most))
    return max(decade * n for n in (1, 2, 5) if n == 1 or decade * n <= most)
