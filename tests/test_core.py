"""Sampling, fitting, validating and predicting work in memory, with no command and no file."""

from pathlib import Path

import builders as b
import numpy as np
import pytest

import rselm
from rselm.gis.grid import Window
from rselm.options.commands import Classify, Regress
from rselm.running.run import running
from rselm.scenes.reader import SceneReader
from rselm.training.choose_pipeline import class_pipeline, value_pipeline
from rselm.training.classes import fitting, samples, validation
from rselm.training.inputs import open_scenes
from rselm.training.values import fitting as value_fitting
from rselm.training.values import samples as value_samples

WINDOW = Window(10, 5, 40, 50)


def opened(run, path, options):
    [scene] = open_scenes([path], options, run.remarks)
    choose = value_pipeline if isinstance(options, Regress) else class_pipeline
    return scene, choose(run, [scene], options)


def sampled(run, scene, pipeline, labels, options, module=samples):
    inputs = module.open_inputs([scene], [labels], options, run.remarks)
    return module.sample(run, inputs, pipeline, options)


def mapped(run, scene, model):
    block = SceneReader(scene, run.rasters).read(WINDOW.grown(model.pipeline.halo))
    return model.target.decode(model.predict(block), np.ones(WINDOW.shape, bool))


@pytest.mark.parametrize("given", [{}, {"context": 3, "smooth": 3}, {"best": True}], ids=str)
def test_a_window_is_mapped_in_memory_as_classify_maps_it(given, noisy_scene):
    options = Classify(neurons=24, **given)
    with running() as run:
        scene, pipeline = opened(run, noisy_scene, options)
        pixels = sampled(run, scene, pipeline, b.polygons(), options)
        classes = mapped(run, scene, fitting.fit(run, pixels, options))
        tested = validation.validate(run, pixels, options)
        np.testing.assert_array_equal(mapped(run, scene, tested.model), classes)
    assert not list(Path().iterdir())
    result = rselm.classify(noisy_scene, b.polygons(), "m.tif", neurons=24, **given)
    np.testing.assert_array_equal(classes + 1, b.read("m.tif")[10:40, 5:50])
    assert tested.findings["methods"][0].confusion == result.methods[0].confusion


@pytest.mark.parametrize("given", [{}, {"best": True, "smooth": 3}], ids=str)
def test_a_window_of_values_is_mapped_in_memory_as_regress_maps_it(given, noisy_scene):
    options, plots = Regress(neurons=24, **given), b.points()[::3].assign(depth=np.arange(64) / 2)
    with running() as run:
        scene, pipeline = opened(run, noisy_scene, options)
        measured = sampled(run, scene, pipeline, plots, options, module=value_samples)
        values = mapped(run, scene, value_fitting.fit(run, measured, options))
    rselm.regress(noisy_scene, plots, "m.tif", neurons=24, **given)
    np.testing.assert_array_equal(values, b.read("m.tif", None)[:, 10:40, 5:50])
