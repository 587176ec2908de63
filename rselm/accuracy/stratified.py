"""The design of a sample that is stratified by map class (Olofsson et al. 2014)."""

import math

import numpy as np


def sample_size(standard_error: float, expected_accuracy: float) -> int:
    """Olofsson's equation 13, with one expected user's accuracy for all classes."""
    return math.ceil(round(expected_accuracy * (1 - expected_accuracy) / standard_error**2, 6))


def allocate(pixels: np.ndarray, size: int, minimum: int, exact: bool) -> np.ndarray:
    """Points for each stratum: in proportion to its pixels, but at least ``minimum``.

    Raising rare strata to the minimum adds to the total, so the target standard error is still
    met. If ``exact``, those points are taken from the common strata instead.
    """
    floor = np.minimum(pixels, minimum)
    shares = pixels / pixels.sum()
    if not exact:
        return np.clip(np.ceil(size * shares).astype(int), floor, pixels)
    size = min(size, int(pixels.sum()))
    low, high = 0.0, float(size)
    for _ in range(60):
        middle = (low + high) / 2
        is_short = np.maximum(middle * shares, floor).sum() < size
        low, high = (middle, high) if is_short else (low, middle)
    ideal = np.clip(high * shares, floor, pixels)
    points = np.floor(ideal).astype(int)
    points[np.argsort(points - ideal, kind="stable")[: max(size - points.sum(), 0)]] += 1
    return points
