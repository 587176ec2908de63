"""The provider in real QGIS."""

import json
import os
import re
import shutil
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pytest

import rselm
from rselm.commands import COMMANDS

CHECKS = Path(__file__).with_name("inside_qgis.py")
EXAMPLES = Path(__file__).parents[2] / "scripts/examples"
# QGIS 3.22 saved this with the plugin of rselm 1.0.0. It uses all five of that plugin's algorithms.
OLD_MODEL = Path(__file__).with_name("stored") / "map_and_check.model3"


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


def test_the_qgis_process_example_maps_a_scene(run_with_qgis_process, qgis_folder):
    model = qgis_folder / "model.rselm"
    rselm.train(qgis_folder / "scene.tif", qgis_folder / "labels.shp", model, per_class=50)
    loop = EXAMPLES / "qgis_process_loop.sh"
    done = run_with_qgis_process("sh", loop, model, "looped", "corner.tif")
    assert done.returncode == 0, done.stderr
    assert "corner_classified.report.html" in done.stdout
    assert (qgis_folder / "looped/corner_classified.tif").exists()


def test_a_model_of_the_first_release_runs_under_qgis_process(run_with_qgis_process, scene, labels):
    found, points = Path("map.tif").absolute(), Path("points.gpkg").absolute()
    values = [f"scene={scene}", f"labels={labels}"]
    values += [f"classify:classify={found}", f"points:points={points}"]
    done = run_with_qgis_process("qgis_process", "run", OLD_MODEL, "--", *values)
    assert done.returncode == 0, done.stdout + done.stderr
    np.testing.assert_array_equal(b.read(found), b.TRUTH)
    report = json.loads(Path("map.report.json").read_text("utf-8"))
    assert report["settings"]["method"] == ["cv", "plain"]
    assert len(geopandas.read_file(points)) == 20


@pytest.mark.skipif("RSELM_QGIS_PROCESS" not in os.environ, reason="set RSELM_QGIS_PROCESS to run")
def test_every_algorithm_runs_under_qgis_process(run_with_qgis_process, qgis_folder):
    """It takes a minute, since QGIS starts anew for each."""
    runs = {
        "composite": "SCENES=corner.tif SCENES=scene.tif COMBINE=mosaic OUTPUT=all/s.vrt",
        "classify": "SCENE=all/s.vrt LABELS=labels.shp PER_CLASS=50 REVIEW=true OUTPUT=all/a.tif",
        "train": "SCENE=scene.tif LABELS=labels.shp PER_CLASS=20 OUTPUT=all/model.rselm",
        "predict": "MODEL=all/model.rselm SCENE=scene.tif ADAPT=true OUTPUT=all/b.vrt",
        "regress": "SCENE=scene.tif PLOTS=plots.shp FIELD=height OUTPUT=all/height.tif",
        "clean": "MAP=all/a.tif MIN_AREA=5 MERGE=grass,tree=green OUTPUT=all/clean.tif",
        "polygons": "MAP=all/clean.tif SIMPLIFY=30 OUTPUT=all/cover.gpkg",
        "areas": "MAP=all/a.tif ZONES=labels.shp ZONE_FIELD=class WIDE=true OUTPUT=all/areas.csv",
        "change": "BEFORE=all/a.tif AFTER=all/b.vrt MIN_AREA=1 OUTPUT=all/change.tif",
        "points": "MAP=all/a.tif SIZE=20 OUTPUT=all/points.gpkg",
        "assess": "MAP=all/a.tif REFERENCE_RASTER=truth.tif OUTPUT=all/check.report.html",
        "plot": "MAP_PATH=all/a.report.json DPI=50 OUTPUT=all/matrix.png",
        "cluster": "SCENE=scene.tif CLASSES=4 OUTPUT=all/clusters.tif",
        "info": "SCENE_PATH=all/model.rselm",
        "series": "MAPS=a_2018.tif MAPS=a_2019.tif MAPS=a_2020.tif FORBID=1->2 OUTPUT=all/series",
    }
    assert runs.keys() == COMMANDS.keys() - {"batch", "label"}  # The page waits for its user.
    runs["predict"] = f"PARCELS=labels.shp {runs['predict']}"
    for year in (2018, 2019, 2020):
        shutil.copy(qgis_folder / "truth.tif", qgis_folder / f"a_{year}.tif")
    for name, values in runs.items():
        done = run_with_qgis_process("qgis_process", "run", f"rselm:{name}", "--", *values.split())
        assert done.returncode == 0, done.stdout + done.stderr
        if name == "info":
            assert "80 neurons" in done.stdout
        else:
            assert (qgis_folder / values.split("OUTPUT=")[1]).exists()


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
