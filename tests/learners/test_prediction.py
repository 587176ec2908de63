import numpy as np
import pytest
from builders import SAMPLE, read
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from rselm.base.legend import NO_CLASS
from rselm.features.box_filter import trim
from rselm.features.context import ContextFeatures
from rselm.learners.elm.compiled.network import CompiledNetwork
from rselm.learners.elm.methods import SOLVERS, Problem, Settings
from rselm.learners.learner import TrainingSet, class_targets


def fit(features, classes, method="a-optimal", neurons=128, activation="softsign", **more):
    data = TrainingSet(features, class_targets(classes, classes.max() + 1), np.ones(len(classes)))
    return SOLVERS[method](
        Problem(data, Settings(neurons, activation, "normal", "compressed", **more))
    ).network


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"method": "plain"},
        {"method": "plain", "activation": "tanh", "neurons": 400},
        {"activation": "sigmoid"},
        {"activation": "relu"},
        {"method": "affinity"},
        {"method": "affinity", "affinity": "gaussian"},
    ],
    ids=str,
)
@pytest.mark.slow
def test_the_compiled_network_agrees_with_numpy_on_the_sample(settings):
    pixels = read(SAMPLE / "scene.tif", None).reshape(7, -1)[:, ::5].astype("float32")
    truth = read(SAMPLE / "truth.tif").ravel()[::5] - 1
    network = fit(pixels.T[::120].astype(float), truth[::120], **settings)
    found = CompiledNetwork(network).winners(pixels, np.ones(len(truth), bool))
    assert (found == network.scores(pixels.T).argmax(axis=1)).mean() >= 0.9999


@given(st.integers(1, 30), st.integers(2, 9), st.integers(1, 23), st.integers(0, 300))
def test_any_shape_gives_the_reference_scores_at_any_pixel_position(bands, classes, neurons, count):
    rng = np.random.default_rng(count)
    network = fit(
        rng.gamma(2, size=(60, bands)), np.arange(60) % classes, "ridge", neurons, penalty=1.0
    )
    compiled_network, pixels = (
        CompiledNetwork(network),
        rng.gamma(2, size=(bands, count)).astype("float32"),
    )
    valid = rng.random(count) < 0.7
    expected = network.scores(pixels.T).T * valid
    pixels[:, ~valid] = np.nan
    scores = compiled_network.scores(pixels, valid)
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    np.testing.assert_array_equal(
        compiled_network.winners(pixels, valid), np.where(valid, scores.argmax(axis=0), NO_CLASS)
    )
    np.testing.assert_array_equal(compiled_network.scores(pixels[:, 3:], valid[3:]), scores[:, 3:])


def test_scaling_does_not_depend_on_the_units():
    rng = np.random.default_rng(0)
    numbers, classes = rng.gamma(3, 2000, (200, 5)), np.arange(200) % 3
    reflectance = numbers * 0.0000275 - 0.2
    np.testing.assert_allclose(
        fit(numbers, classes).scores(numbers),
        fit(reflectance, classes).scores(reflectance),
        atol=1e-7,
    )


@given(st.sampled_from([3, 5]), st.integers(0, 99))
def test_context_is_two_means_and_the_texture_of_the_valid_neighbours(context, seed):
    rng = np.random.default_rng(seed)
    bands, valid = rng.random((2, 14, 17)), rng.random((14, 17)) < 0.8
    bands[:, ~valid] = np.nan
    features, inner = ContextFeatures(2, context).compute(bands, valid)
    *means, texture = np.split(features, 4)
    for found, size in zip(means, (1, context, 2 * context - 1), strict=True):
        sums = trim(ndimage.uniform_filter(np.nan_to_num(bands), (1, size, size)), context - 1)
        counts = trim(ndimage.uniform_filter(valid * 1.0, size), context - 1)
        np.testing.assert_allclose(found[:, inner], sums[:, inner] / counts[inner], rtol=1e-5)
    for row, column in np.argwhere(inner):
        near = bands[1, row : row + 2 * context - 1, column : column + 2 * context - 1]
        cells = np.lib.stride_tricks.sliding_window_view(near, (2, 2)).reshape(-1, 4)
        contrasts = [abs(a - d) + abs(b - c) for a, b, c, d in cells if np.isfinite(a + b + c + d)]
        assert texture[1, row, column] == pytest.approx(np.mean(contrasts or 0), rel=1e-5)
