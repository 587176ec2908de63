"""The layout holds, and each interface takes a new implementation as docs/architecture.md says."""

import ast
import graphlib
import sys
import types
from dataclasses import dataclass
from pathlib import Path

import builders as b
import numpy as np
import pytest
from click.testing import CliRunner
from scipy import ndimage
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import NearestCentroid

import rselm
from rselm.cli.commands import as_click_command
from rselm.commands import COMMANDS
from rselm.core.command import Command
from rselm.core.methods import METHODS
from rselm.core.options.maps import SampleOptions
from rselm.core.options.running import WriteOptions
from rselm.features.box_filter import trim
from rselm.learners.interface import Fit, Learner, Predictor
from rselm.mapping.steps import STEPS
from rselm.mapping.steps.interface import Step
from rselm.scenes.files.quality import Flags, QualityRule
from rselm.scenes.products import PRODUCTS
from rselm.scenes.products.product import Product

MODULES = {
    ".".join(path.relative_to(b.ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (b.ROOT / "rselm").rglob("*.py")
}
CHECK = b.frame([b.square(42, 20 * at, 6, 20) for at in range(3)], **{"class": b.NAMES})


def test_no_imports_run_in_a_circle_even_inside_functions():
    def imported(path):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and not node.level:
                whole = (f"{node.module}.{alias.name}" for alias in node.names)
                yield from (name if name in MODULES else node.module for name in whole)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)

    graph = {name: MODULES.keys() & imported(path) for name, path in MODULES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_no_subpackage_hides_a_public_function():
    assert not {f"rselm.{name}" for name in rselm.__all__} & MODULES.keys()


class Centroids(Learner, Predictor):
    def fit(self, method):
        is_class = self.data.targets.T > 0
        self.means = [self.data.features[rows].mean(axis=0) for rows in is_class]
        return Fit(self)

    def scores(self, features, valid):
        distances = [np.square(np.moveaxis(features, 0, -1) - m).sum(axis=-1) for m in self.means]
        return (-np.array(distances) * valid / 1e8).astype("float32")


def test_a_learner_is_one_row(noisy_scene, labels, classify, monkeypatch):
    monkeypatch.setitem(sys.modules, "centroids", types.SimpleNamespace(Centroids=Centroids))
    monkeypatch.setitem(METHODS, "cv", "centroids:Centroids")
    result, found = classify(noisy_scene, labels, method="cv", validation=CHECK)
    pixels, drawn = b.read(noisy_scene, None).reshape(7, -1).T * 1.0, b.label_image().ravel()
    expected = NearestCentroid().fit(pixels[drawn > 0], drawn[drawn > 0]).predict(pixels)
    np.testing.assert_array_equal(found.ravel(), expected)
    assert result.overall_accuracy == (found == b.TRUTH)[42:].mean()
    with pytest.raises(rselm.OptionError, match="model file cannot hold"):
        classify(noisy_scene, labels, method="cv", save_model="m.rselm")


@dataclass(frozen=True)
class Median(Step):
    size: int

    @property
    def halo(self):
        return self.size // 2

    def apply(self, scores, bands, valid):
        return trim(ndimage.median_filter(scores, (1, self.size, self.size)), self.halo)


def test_a_step_is_one_row_and_validation_runs_it_too(noisy_scene, labels, classify, monkeypatch):
    averaged = classify(noisy_scene, labels, smooth=3)[1]
    monkeypatch.setitem(STEPS, "smooth", Median)
    result, found = classify(noisy_scene, labels, smooth=3, validation=CHECK)
    assert (found != averaged).any()
    expected = confusion_matrix(found[42:].ravel(), b.TRUTH[42:].ravel())
    assert result.methods[0].confusion == expected.tolist()


def test_a_product_is_one_row(labels, classify, monkeypatch):
    def describe(bands, name):
        roles = dict(zip(bands, ["red", "nir"], strict=False)) if name.startswith("XSAT") else {}
        return [band.described(band.number, role=roles.get(band)) for band in bands]

    rule = QualityRule(Flags(codes=(9,)), Flags(codes=(7,)))
    row = Product(quality_layers={"XMASK": rule}, describe_stack=describe)
    monkeypatch.setitem(PRODUCTS, "X", row)
    flags = np.where(np.arange(48)[:, None] < 2, 7, np.zeros_like(b.TRUTH))
    values = np.array([*b.pixels()[3:5], flags], "uint16")
    result, found = classify(b.write_raster("XSAT_1.tif", values, ["a", "b", "XMask"]), labels)
    assert [band.role for band in result.scene.bands] == ["red", "nir"]
    np.testing.assert_array_equal(found, b.TRUTH * (flags == 0))


def test_a_command_is_one_row_for_the_command_line_and_job_files(monkeypatch):
    points = sys.modules[rselm.points.__module__]
    module = types.SimpleNamespace(spots=points.points, destination_of=points.destination_of)
    row = Command("spots", ("map",), (SampleOptions, WriteOptions), "Draw.", "Draw.", ("OUT", ""))
    monkeypatch.setitem(sys.modules, "rselm.commands.spots", module)
    monkeypatch.setitem(COMMANDS, "spots", row)
    b.write_raster("m.tif", b.TRUTH.astype("uint8"))
    assert (
        "33 points" in CliRunner().invoke(as_click_command(row), ["m.tif", "--size", "33"]).output
    )
    Path("jobs.csv").write_text("command,map,size\nspots,m.tif,33\n")
    assert [job.status for job in rselm.batch("jobs.csv").jobs] == ["done"]
