"""Simulate yearly maps with known changes and errors, and score the histories found in them."""

import numpy as np
from scipy import ndimage


def regions(rng: np.random.Generator, shape: tuple[int, int], size: float) -> np.ndarray:
    """The number of each pixel's region. The regions are about ``size`` pixels wide."""
    is_seed = rng.random(shape) < 1 / size**2
    nearest = ndimage.distance_transform_edt(~is_seed, return_distances=False, return_indices=True)
    return (np.cumsum(is_seed) - 1).reshape(shape)[tuple(nearest)]


def simulate(
    seed: int,
    classes: int = 4,
    patch: int = 20,
    blob: int = 1,
    changing: float = 0.2,
    years: int = 8,
    side: int = 256,
    error: float = 0.1,
) -> tuple[np.ndarray, np.ndarray]:
    """The true maps and those with errors, as years x rows x columns, with codes from 1.

    A share ``changing`` of the patches changes once, in any year but the first. A blob of errors is
    about ``blob`` pixels wide, so with 1 the errors are independent.
    """
    rng, shape = np.random.default_rng(seed), (side, side)
    patches = regions(rng, shape, patch)
    count = patches.max() + 1
    before = rng.integers(classes, size=count)
    after = (before + rng.integers(1, classes, count)) % classes
    year = np.where(rng.random(count) < changing, rng.integers(1, years, count), years)
    truth = np.array([np.where(at < year, before, after)[patches] for at in range(years)])
    maps = []
    for layer in truth:
        blobs = regions(rng, shape, blob)
        count = blobs.max() + 1
        shift = (rng.random(count) < error) * rng.integers(1, classes, count)
        maps.append((layer + shift[blobs]) % classes)
    return truth.astype("uint8") + 1, np.array(maps, "uint8") + 1


def last_change(maps: np.ndarray) -> np.ndarray:
    """The number, from 1, of the map that shows each pixel's last change, or 0."""
    numbers = np.arange(2, len(maps) + 1)[:, None, None]
    return ((maps[1:] != maps[:-1]) * numbers).max(axis=0)


def scores(truth: np.ndarray, steady: np.ndarray) -> tuple[float, float]:
    """The shares of changes in years three to seven that are dated, and of stable land changed."""
    true, found = last_change(truth), last_change(steady)
    return (found == true)[(true >= 3) & (true <= 7)].mean(), (found > 0)[true == 0].mean()
