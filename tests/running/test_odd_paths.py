"""A path with a "!", or with a name that is not UTF-8, works or gives one clear error."""

import csv
import json
import os
import shutil
import sys
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pytest

import rselm

LATIN_1 = os.fsdecode(b"caf\xe9") if sys.platform == "linux" else ""
needs_bytes = pytest.mark.skipif(not LATIN_1, reason="only on Linux can a file name be any bytes")


def test_outputs_can_have_an_exclamation_mark(scene, labels):
    result = b.classify(scene, labels, "new!/map!.tif", save_model="new!/model!")
    assert json.loads(Path("new!/map!.report.json").read_text("utf-8")) == result.to_dict()
    assert not rselm.batch([scene], "new!/batch!", model="new!/model!.rselm").failed
    for name in ("map!.tif", "batch!/scene_classified.tif"):
        np.testing.assert_array_equal(b.read(f"new!/{name}"), b.TRUTH)
    rselm.points(result, "new!/points!.gpkg", size=30)
    assert len(geopandas.read_file(shutil.copy("new!/points!.gpkg", "copy.gpkg"))) == 30
    assert rselm.assess(result, labels, "new!/check!").overall_accuracy == 1


@needs_bytes
@pytest.mark.parametrize("output", ["{}.tif", "{}/m.tif"])
@pytest.mark.slow
def test_an_output_name_that_is_not_utf8_is_one_line(output, model, scene):
    done = b.run("predict", model, scene, "-o", output.format(LATIN_1))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "has a name that is not UTF-8" in done.stderr
    assert not list(Path().iterdir())


@needs_bytes
@pytest.mark.slow
def test_reports_spell_out_an_input_name_that_is_not_utf8(scene):
    points = b.points()
    rows = (
        f"{p.x},{p.y},{name}\n" for p, name in zip(points.geometry, points["class"], strict=True)
    )
    labels = Path(f"{LATIN_1}.csv")
    labels.write_text("x,y,class\n" + "".join(rows))
    done = b.run("classify", scene, labels, "-o", "m.tif", "--save-model", "m", "--json")
    assert json.loads(done.stdout) == json.loads(Path("m.report.json").read_text("utf-8"))
    assert r"caf\udce9.csv" in Path("m.report.html").read_text("utf-8")
    np.testing.assert_array_equal(b.read("m.tif"), b.TRUTH)
    assert rselm.assess("m.tif", labels).overall_accuracy == 1
    assert json.dumps(rselm.info(scene, labels).to_dict(), ensure_ascii=False).encode()

    model = shutil.copy("m.rselm", f"{LATIN_1}.rselm")
    rselm.batch([scene, f"{LATIN_1}.tif"], "out", model=model)
    summary = csv.DictReader(Path("out/summary.csv").read_text("utf-8-sig").splitlines())
    assert [(Path(row["scene"]).name, row["status"]) for row in summary] == [
        ("scene.tif", "done"),
        (r"caf\udce9.tif", "failed"),
    ]
