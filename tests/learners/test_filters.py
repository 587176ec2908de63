"""The filters of --best, compiled and in NumPy, against their slow formulas."""

from contextlib import contextmanager
from itertools import product

import numpy as np
import pytest
from scipy import signal

from rselm.base import jit
from rselm.features.filters import contrast, correlate, edge_aware_mean, project
from rselm.learners.elm.scaling import fit_scaling

both_ways = pytest.mark.parametrize("failure", ["", "switched off"], ids=["compiled", "numpy"])


@contextmanager
def numba_failure(failure):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "failure", failure)
        yield
        assert jit.failure == failure


@both_ways
@pytest.mark.parametrize("width", [1, 37])
def test_project_is_a_product_of_the_scaled_bands_in_any_window(width, failure):
    rng = np.random.default_rng(0)
    bands, axes = rng.lognormal(5, size=(4, 9, width + 5)), rng.normal(size=(3, 4))
    scaling = fit_scaling(bands[:, 0].T, np.ones(width + 5), "compressed")
    with numba_failure(failure):
        whole, part = project(bands, scaling, axes), project(bands[:, 2:, 5:], scaling, axes)
    np.testing.assert_allclose(whole, (scaling.apply(bands.T) @ axes.T).T, atol=1e-4)
    np.testing.assert_array_equal(part, whole[:, 2:, 5:])


@both_ways
def test_contrast_adds_the_differences_from_four_neighbours(failure):
    layer = np.random.default_rng(0).normal(size=(7, 40))
    with numba_failure(failure):
        found = contrast(layer)
    expected = sum(abs(layer - np.roll(layer, by, axis)) for by, axis in product((-1, 1), (0, 1)))
    np.testing.assert_allclose(found, expected[1:-1, 1:-1], atol=1e-5)


@both_ways
@pytest.mark.parametrize("width", [3, 37])
def test_correlate_is_scipys_correlation_in_any_window(width, failure):
    rng = np.random.default_rng(0)
    layers, kernels = rng.normal(size=(3, 9, width + 5)), rng.normal(size=(5, 3, 3, 3))
    with numba_failure(failure):
        whole, part = correlate(layers, kernels), correlate(layers[:, 2:, 5:], kernels)
    expected = [signal.correlate(layers, kernel, "valid", "direct")[0] for kernel in kernels]
    np.testing.assert_allclose(whole, expected, atol=1e-5)
    np.testing.assert_array_equal(part, whole[:, 2:, 5:])


@both_ways
@pytest.mark.parametrize(("stride", "guides"), [(1, 4), (2, 1), (4, 3)])
def test_edge_aware_mean_is_its_formula_in_any_window(stride, guides, failure):
    rng = np.random.default_rng(0)
    layers, guide = rng.normal(size=(3, 13, 45)), rng.normal(size=(guides, 13, 45))
    valid = rng.random((13, 45)) < 0.7
    valid[:9, :9] = False  # Some pixels have no valid neighbour.
    with numba_failure(failure):
        whole = edge_aware_mean(layers, guide, valid, stride)
        part = edge_aware_mean(layers[:, 2:, 5:], guide[:, 2:, 5:], valid[2:, 5:], stride)

    expected = np.zeros((3, 13 - 2 * stride, 45 - 2 * stride))
    for row, column in np.ndindex(expected.shape[1:]):
        near = product(*(range(at, at + 3 * stride, stride) for at in (row, column)))
        rows, columns = np.array(list(near)).T
        gaps = guide[:, rows, columns].T - guide[:, row + stride, column + stride]
        weights = valid[rows, columns] / (1 + np.square(gaps).sum(axis=1)) ** 2
        if weights.any():
            expected[:, row, column] = np.average(layers[:, rows, columns], 1, weights)
    np.testing.assert_allclose(whole, expected, atol=1e-5)
    np.testing.assert_array_equal(part, whole[:, 2:, 5:])
