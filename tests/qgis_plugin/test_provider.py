"""The provider in real QGIS."""

import json
import re
from pathlib import Path

import pytest

import rselm

CHECKS = Path(__file__).with_name("inside_qgis.py")
EXAMPLES = Path(__file__).parents[2] / "scripts/examples"


@pytest.fixture(scope="module")
def failures(qgis_python, run_with_qgis, qgis_folder):
    done = run_with_qgis(qgis_python, CHECKS)
    assert done.returncode == 0, done.stderr
    return json.loads((qgis_folder / "failures.json").read_text())


@pytest.mark.parametrize("name", re.findall(r"def check_(\w+)", CHECKS.read_text("utf-8")))
def test_in_qgis(name, failures):
    assert failures[f"check_{name}"] is None, failures[f"check_{name}"]


def test_the_pyqgis_example_goes_on_after_a_bad_scene(qgis_python, run_with_qgis, qgis_folder):
    example = EXAMPLES / "pyqgis_batch.py"
    done = run_with_qgis(qgis_python, example, "labels.shp", "maps", "absent.tif", "scene.tif")
    assert done.returncode == 1, done.stderr
    assert "absent.tif: " in done.stderr
    assert "scene.tif: accuracy 0.9" in done.stdout
    assert (qgis_folder / "maps/scene_classified.tif").exists()


@pytest.mark.usefixtures("qgis_process")
def test_the_qgis_process_example_maps_a_scene(run_with_qgis, qgis_folder):
    model = qgis_folder / "model.rselm"
    rselm.train(qgis_folder / "scene.tif", qgis_folder / "labels.shp", model, per_class=50)
    done = run_with_qgis("sh", EXAMPLES / "qgis_process_loop.sh", model, "looped", "corner.tif")
    assert done.returncode == 0, done.stderr
    assert "corner_classified.report.html" in done.stdout
    assert (qgis_folder / "looped/corner_classified.tif").exists()


def test_polygons_and_the_review_open_styled(qgis_python, run_with_qgis, qgis_folder):
    scene, labels = qgis_folder / "scene.tif", qgis_folder / "labels.shp"
    result = rselm.classify(scene, labels, qgis_folder / "styled.tif", per_class=30, review=True)
    cleaned = rselm.clean(result, qgis_folder, min_area=20)
    rselm.polygons(cleaned, qgis_folder / "styled.gpkg")  # Its style can only be inside it.
    rselm.polygons(cleaned, qgis_folder / "shapes.shp")
    layers = ["styled.gpkg", "shapes.shp", "styled.review.gpkg|layername=labels"]
    script = f"""
import json, os
from qgis import core
(application := core.QgsApplication([], False)).initQgis()
for layer in [core.QgsVectorLayer(source) for source in {layers}]:
    found = [(c.label(), c.symbol().color().name()) for c in layer.renderer().categories()]
    print(json.dumps(found), flush=True)
os._exit(0)
"""
    *polygons, review = map(
        json.loads, run_with_qgis(qgis_python, "-c", script).stdout.splitlines()
    )
    assert polygons == [[[item.name, item.colour] for item in result.classes]] * 2
    assert [label.partition(":")[0] for label, _ in review] == ["suspect", "right", "not tested"]
