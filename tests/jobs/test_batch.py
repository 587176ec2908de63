import csv
import json
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import builders as b
import numpy as np
import pytest
import rasterio.shutil

import rselm

STORED = Path(__file__).parent.parent / "stored"


@pytest.fixture
def inputs(scene, noisy_scene, model):
    Path("in").mkdir()
    for source, name in ((scene, "a.tif"), (noisy_scene, "b.tif"), (model, "m.rselm")):
        shutil.copy(source, Path("in", name))
    b.save(b.polygons(), "in/l.shp")


def jobs(text):
    Path("in/jobs.csv").write_text(text, "utf-8")
    return "in/jobs.csv"


def statuses(result):
    return [job.status for job in result.jobs]


@pytest.mark.parametrize(
    "text",
    [
        (STORED / "version-1-jobs.csv").read_text(),
        "\ufeffMay jobs;;\r\n\r\nScene; LABELS ;Model;Output;Method;Penalty;Per "
        "class;Confidence;Notes;\r\n"
        "b.tif;l.shp;;maps\\one.tif;Ridge;0,5;20,0;TRUE;=1+1;\r\n;;;;\r\na.tif;;m.rselm\r\n",
    ],
    ids=["clean", "from a spreadsheet"],
)
def test_a_job_file_gives_the_maps_of_the_single_commands(text, inputs, classify):
    result = rselm.batch(jobs(text), "out")
    expected, expected_map = classify(
        "in/b.tif", "in/l.shp", method="ridge", penalty=0.5, per_class=20
    )
    np.testing.assert_array_equal(b.read("in/maps/one.tif"), expected_map)
    np.testing.assert_array_equal(b.read("out/a_classified.tif"), b.TRUTH)
    assert Path("in/maps/one.confidence.tif").exists()
    first, second = csv.DictReader(
        Path(result.outputs["summary_csv"]).read_text("utf-8-sig").splitlines()
    )
    assert float(first["kappa"]) == expected.kappa
    assert (float(second["area_ha water"]), second["accuracy_of"]) == (pytest.approx(86.4), "model")
    assert 'href="../in/maps/one.report.html"' in Path("out/index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scene,labels\na.tif,l.shp\nb.tif,\n", "line 3 has no labels or model"),
        ("scene,labels,model\na.tif,l.shp,m.rselm\n", "both labels and a model"),
        (
            "scene,labels,neurons\na.tif,l.shp,9\nb.tif,l.shp,many\n",
            "line 3: `neurons` must be a number",
        ),
        ("scene,labels,nuerons\na.tif,l.shp,9\n", "Did you mean 'neurons'"),
        ("scene,model,seed\na.tif,m.rselm,1\n", "line 2: predict has no option 'seed'"),
        ("scene,labels\na.tif,l.shp\nother/A.tif,l.shp\n", "collide: .*line 2 and .*line 3"),
        ("scene,labels,output\na.tif,l.shp,b.tif\nb.tif,l.shp,c.tif\n", "would write over"),
        ("picture,labels\na.tif,l.shp\n", "no header with a column 'scene'"),
        ("scene,labels\n", "no job"),
    ],
)
def test_the_job_file_is_checked_before_anything_runs(text, message, inputs):
    with pytest.raises(rselm.RselmError, match=message):
        rselm.batch(jobs(text), "out")
    assert not Path("out").exists()


def test_a_rerun_does_only_what_changed(inputs):
    path = jobs("scene,labels,model\na.tif,l.shp,\nb.tif,,m.rselm\n")
    first = rselm.batch(path, "out")
    again = rselm.batch(path, "out")
    assert (statuses(first), statuses(again)) == (["done"] * 2, ["skipped"] * 2)
    assert again.jobs[0].areas_ha == first.jobs[0].areas_ha
    os.utime("in/l.dbf", (1, 1))
    assert statuses(rselm.batch(path, "out")) == ["done", "skipped"]
    Path("out/b_classified.tif").write_bytes(b"cut")
    assert statuses(rselm.batch(path, "out")) == ["skipped", "done"]
    assert statuses(rselm.batch(path, "out", seed=3)) == ["done", "skipped"]
    assert statuses(rselm.batch(path, "out", seed=3, overwrite=True)) == ["done", "done"]


def test_a_pattern_ignores_the_maps_of_an_earlier_run(inputs):
    for expected in ("done", "skipped"):
        assert statuses(rselm.batch("in/*.tif", "in", model="in/m.rselm")) == [expected] * 2


def test_a_file_that_no_batch_wrote_is_kept(inputs):
    Path("out").mkdir()
    Path("out/a_classified.tif").write_text("mine")
    for _ in range(2):
        result = rselm.batch(["in/?.tif", "absent.tif"], "out", model="in/m.rselm")
        assert ["exists" in job.error for job in result.failed] == [True, False]
    assert Path("out/a_classified.tif").read_text() == "mine"


def test_a_rerun_loses_nothing_that_was_added_or_edited(inputs):
    def rerun(**options):
        return rselm.batch(Path("in").glob("a.tif"), "out", model="in/m.rselm", **options).jobs[0]

    rerun()
    Path("out/a_classified.qml").write_text("my colours")
    assert rerun().status == "skipped"
    Path("out/a_classified.confidence.tif").write_text("mine")
    assert "confidence.tif exists" in rerun(confidence=True).error
    Path("out/a_classified.tif").write_text("corrected")
    assert [warning.count(".bak") for warning in rerun().warnings] == [2]
    assert {path.read_text() for path in Path("out").glob("*.bak")} == {"my colours", "corrected"}
    assert Path("out/a_classified.confidence.tif").read_text() == "mine"
    np.testing.assert_array_equal(b.read("out/a_classified.tif"), b.TRUTH)


def test_a_rerun_sees_a_change_behind_nested_vrts(inputs):
    rasterio.shutil.copy("in/a.tif", "in/inner.vrt", driver="VRT")
    Path("in/outer.vrt").write_text(Path("in/inner.vrt").read_text().replace("a.tif", "inner.vrt"))
    path = jobs("scene,model\nouter.vrt,m.rselm\n")
    assert statuses(rselm.batch(path, "out")) + statuses(rselm.batch(path, "out")) == [
        "done",
        "skipped",
    ]
    shutil.copy("in/b.tif", "in/a.tif")
    assert statuses(rselm.batch(path, "out")) == ["done"]


def test_a_class_has_one_column_however_jobs_spell_it(inputs):
    b.save(b.polygons(["Forest", "URBAN", "water"]), "in/k.shp")
    rselm.batch(jobs("scene,labels\na.tif,l.shp\nb.tif,k.shp\n"), "out")
    header, *rows = csv.reader(Path("out/summary.csv").read_text("utf-8-sig").splitlines())
    assert header[-4:] == ["warnings", *(f"area_ha {name}" for name in b.NAMES)]
    assert [sum(map(float, row[-3:])) for row in rows] == pytest.approx([48 * 60 * 0.09] * 2)


def test_the_progress_callback_can_cancel_a_batch(inputs):
    def cancel(*_):
        raise InterruptedError("enough")

    with pytest.raises(InterruptedError):
        rselm.batch("in/?.tif", "out", model="in/m.rselm", progress=cancel)
    assert not [path for path in Path().glob("out/**/*") if path.is_file()]


@pytest.mark.slow
def test_twenty_scenes_with_one_truncated_survive_a_kill(labels):
    truths = [
        np.where(np.arange(48)[:, None] < 42, b.TRUTH, np.roll(b.TRUTH, n, axis=1))
        for n in range(20)
    ]
    for n, truth in enumerate(truths):
        b.write_raster(f"in/s{n}.tif", b.pixels(n, truth=truth), compress="deflate")
    os.truncate("in/s3.tif", Path("in/s3.tif").stat().st_size - 1500)
    arguments = (
        "batch",
        jobs("scene,labels\n" + "".join(f"s{n}.tif,{labels}\n" for n in range(20))),
        "-o",
        "out",
        "--neurons",
        24,
    )
    environment = os.environ | {"RSELM_PROGRESS": "lines"}
    with subprocess.Popen(
        b.command(*arguments), stderr=subprocess.PIPE, text=True, env=environment
    ) as first:
        assert any("44% Job 9 " in line for line in first.stderr)
        first.kill()
    assert 5 < len(list(Path("out").glob("*.tif"))) < 19

    done = b.run(*arguments)
    assert done.returncode == 1
    assert [("s3.tif" in line, "truncated" in line) for line in done.stderr.splitlines()] == [
        (True, True)
    ]
    assert done.stdout.count("skipped") > 5
    assert len(list(Path("out").glob("*.tif"))) == 19
    for n in set(range(20)) - {3}:
        np.testing.assert_array_equal(b.read(f"out/s{n}_classified.tif"), truths[n])
    assert not [path for path in Path("out").iterdir() if path.is_dir()]


def test_a_subdataset_in_a_job_file_is_relative_to_it(inputs):
    assert statuses(rselm.batch(jobs("scene,model,output\nGTIFF_DIR:1:a.tif,m.rselm,o.tif\n"))) == [
        "done"
    ]
    np.testing.assert_array_equal(b.read("in/o.tif"), b.TRUTH)


def test_the_columns_best_priors_compare_and_adapt_are_options(inputs, classify):
    b.save(b.frame([b.square(42, 20 * at) for at in range(3)], **{"class": b.NAMES}), "in/v.shp")
    b.write_raster("in/hazy.tif", b.pixels() + 5000)
    path = jobs(
        "scene,labels,model,validation,neurons,best,priors,compare,adapt\n"
        "b.tif,l.shp,,v.shp,8,yes,Scene,forest svm,\nhazy.tif,,m.rselm,,,,,,x\n"
    )
    result = rselm.batch(path, "out")
    options = {"validation": "in/v.shp", "neurons": 8, "best": True, "priors": "scene"}
    np.testing.assert_array_equal(
        b.read("out/b_classified.tif"), classify("in/b.tif", "in/l.shp", **options)[1]
    )
    np.testing.assert_array_equal(b.read("out/hazy_classified.tif"), b.TRUTH)
    report = json.loads(Path("out/b_classified.report.json").read_text("utf-8"))
    assert ([peer["name"] for peer in report["peers"]], result.warnings) == (["forest", "svm"], [])
    assert statuses(rselm.batch(path, "out")) == ["skipped"] * 2
    assert statuses(rselm.batch(path, "out", priors="labels")) == ["skipped", "done"]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("combine", "medain", "`combine` must be one of"),
        ("best", "ja bitte", "`best` must be true or false"),
        ("index", "0", "`index` must be one of"),
        ("adapt", "yes", "classify has no option 'adapt'"),
        ("clouds", "12", "could be bands or cloud cover"),
        ("combin", "median", "Did you mean 'combine'"),
        ("bset", "yes", "Did you mean 'best'"),
        ("masc", "area.gpkg", "Did you mean 'mask'"),
        ("cloud", "clouds/*.tif", "Did you mean 'clouds'"),
        ("probs", "x", "Did you mean 'probabilities'"),
        ("Resolutoin", "60", "Did you mean 'resolution'"),
    ],
)
def test_a_misspelt_option_is_refused_before_any_work(column, cell, message, inputs):
    path = jobs(f"scene,labels,{column}\nb.tif,l.shp,\na.tif,l.shp,{cell}\n")
    with pytest.raises(rselm.InputError, match=f"{message}.*To keep a column of notes"):
        rselm.batch(path, "out")
    assert not Path("out").exists()


def test_columns_of_notes_are_left_alone(inputs):
    marked, other = "# index,Note crop,comments", "cloud,reviewer,tile,site,zone,analyst"
    path = jobs(f"{marked},scene,model,{other}\n0,maize,x,a.tif,m.rselm,3%,Ana,33UUP,N,north,Bo\n")
    result = rselm.batch(path, "out")
    np.testing.assert_array_equal(b.read("out/a_classified.tif"), b.TRUTH)
    assert [text.split("'")[1] for text in result.warnings] == other.split(",")


def test_a_batch_writes_no_folder_that_the_user_did_not_type(inputs):
    b.write_raster("in/dem.tif", b.pixels()[0, :42])  # It is too small, and a warning says so.
    path = jobs(
        "scene,labels,model,extra,save_model,review\n"
        "a.tif,l.shp,,dem.tif,saved.rselm,yes\nb.tif,,m.rselm,,,\ncut.tif,l.shp,,,,\n"
    )
    Path("in/cut.tif").write_bytes(Path("in/a.tif").read_bytes()[:5000])
    for expected in ("done", "skipped"):
        result = rselm.batch(path, "out")
        assert statuses(result) == [expected, expected, "failed"]
        texts = [own.read_bytes() for own in Path("out").iterdir()]
        texts += [zipfile.ZipFile("in/saved.rselm").read("model.json"), str(result).encode()]
        assert not [text for text in texts if Path.cwd().name.encode() in text]
    assert result.jobs[0].scene == str(Path("in/a.tif"))
    assert result.jobs[0].warnings[0].startswith(f"{Path('in/dem.tif')} covers")


def test_a_rerun_from_another_folder_skips_what_is_finished(inputs, monkeypatch):
    rselm.batch(jobs("scene,model\na.tif,m.rselm\n"), "out")
    monkeypatch.chdir("in")
    [job] = rselm.batch("jobs.csv", "../out").jobs
    assert (job.status, job.scene, Path(job.report).exists()) == ("skipped", "a.tif", True)


def test_a_rerun_sees_new_class_names_but_not_the_statistics_of_qgis():
    b.write_map("m.tif", b.TRUTH.astype("uint8"), ["wrong", "urban", "water"])
    Path("j.csv").write_text("command,map\nareas,m.tif\n")
    rselm.batch("j.csv", "out")
    with rasterio.open("m.tif") as source:
        source.stats()
    assert Path("m.tif.aux.xml").exists()
    assert statuses(rselm.batch("j.csv", "out")) == ["skipped"]
    Path("m.qml").write_text(Path("m.qml").read_text().replace("wrong", "corrected"))
    assert statuses(rselm.batch("j.csv", "out")) == ["done"]
    assert b.read_csv("out/m_areas.csv")[1][2] == "corrected"


def test_the_summary_keeps_the_trainings_accuracy_apart_and_the_index_shows_warnings(inputs):
    b.write_raster("in/hazy.tif", b.pixels() + np.arange(8000, 1000, -1000)[:, None, None])
    [job] = rselm.batch(jobs("scene,model\nhazy.tif,m.rselm\n"), "out").jobs
    assert (job.overall_accuracy, job.kappa, job.training["overall_accuracy"]) == (None, None, 1)
    [row] = csv.DictReader(Path("out/summary.csv").read_text("utf-8-sig").splitlines())
    assert (row["overall_accuracy"], row["training_overall_accuracy"]) == ("", "1.0")
    visible = re.sub(
        r"<style.*</style>|<[^>]*>", "", Path("out/index.html").read_text("utf-8"), flags=re.S
    )
    assert "the model does not fit this scene" in visible
    assert "100.0%" not in visible


@pytest.mark.parametrize("row", ["areas,m.tif,,j.csv", "areas,m.tif,summary.csv,a.csv"])
def test_neither_a_job_nor_the_summary_replaces_a_file_that_the_batch_reads(row):
    b.write_map("m.tif", b.TRUTH.astype("uint8"))
    Path("summary.csv").write_text("code,name\n1,forest\n")
    Path("j.csv").write_text(f"command,map,legend,output\n{row}\n")
    with pytest.raises(rselm.OutputError, match="belongs to an input"):
        rselm.batch("j.csv", ".", overwrite=True)


@pytest.mark.parametrize("scene", ["s_*.tif", "s_2020-01-01.tif|s_2020-02-01.tif", "."])
def test_nor_does_a_batch_of_several_dates_from_another_folder(scene, monkeypatch):
    for month in (1, 2):
        b.write_scaled(f"data/s_2020-0{month}-01.tif", b.pixels(month))
        b.write_raster(f"masks/CLM_2020-0{month}-01.tif", np.zeros(b.TRUTH.shape, "uint8"))
    b.save(b.polygons(), "masks/l.gpkg")
    row = f"{scene},../masks/l.gpkg,median,../masks/CLM*,../masks/m.rselm"
    Path("data/j.csv").write_text(f"scene,labels,combine,clouds,save_model\n{row}\n")
    private = Path.cwd().name.encode()
    monkeypatch.chdir("masks")
    assert statuses(rselm.batch("../data/j.csv", "out")) == ["done"]
    texts = [own.read_bytes() for own in Path("out").iterdir()]
    texts.append(zipfile.ZipFile("m.rselm").read("model.json"))
    assert not [text for text in texts if private in text]
