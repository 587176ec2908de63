"""The filters of --best, compiled and in NumPy, against their slow formulas."""

from contextlib import contextmanager
from itertools import product

import numpy as np
import pytest
from scipy import signal

from rselm.core import jit
from rselm.features.filters import correlate, edge_aware_mean

both_ways = pytest.mark.parametrize("failure", ["", "switched off"], ids=["compiled", "numpy"])


@contextmanager
def numba_failure(failure):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "failure", failure)
        yield
        assert jit.failure == failure


@both_ways
@pytest.mark.parametrize(("size", "width"), [(1, 1), (1, 37), (3, 3), (3, 37)])
def test_correlate_is_scipys_correlation_in_any_window(size, width, failure):
    rng = np.random.default_rng(0)
    layers, kernels = rng.normal(size=(3, 9, width + 5)), rng.normal(size=(5, 3, size, size))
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
