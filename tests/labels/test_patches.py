from types import SimpleNamespace
from unittest.mock import patch

import builders as b
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from rselm.base.legend import NO_CLASS
from rselm.gis.grid import Grid
from rselm.labels.patches import PatchFinder


@pytest.mark.parametrize("few_runs", [0, 10_000])
@given(st.integers(0, 999), st.floats(0.05, 1), st.tuples(st.integers(1, 40), st.integers(1, 40)))
def test_patches_are_scipys_components_in_windows_of_any_shape(few_runs, seed, labelled, shape):
    rng, grid = np.random.default_rng(seed), Grid(23, 31, b.TRANSFORM, None)
    image = rng.integers(0, 3, grid.window.shape, "uint8")
    image[rng.random(image.shape) > labelled] = NO_CLASS

    def read(window, _):
        classes = image[window.within(grid.window)]
        return SimpleNamespace(window=window, classes=classes, shape_numbers=None)

    finder, pieces = (
        PatchFinder(SimpleNamespace(grid=grid, read=read, start=dict)),
        np.zeros(image.shape, int),
    )
    with patch("rselm.labels.patches.FEW_RUNS", few_runs):
        for block in finder.walk(grid.window.split(shape), None):
            pieces.flat[block.pixel_ids(grid.width)] = block.pieces
    found = finder.patches()[pieces[image != NO_CLASS]]
    expected = sum(
        (image == own) * (1000 * own + ndimage.label(image == own, np.ones((3, 3)))[0])
        for own in range(3)
    )[image != NO_CLASS]
    assert len(set(zip(found, expected, strict=True))) == len(set(found)) == len(set(expected))
