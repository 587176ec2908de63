"""Outputs are whole or absent, and never cost the user a file."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import builders as b
import numpy as np
import pytest
import rasterio

import rselm
from rselm.outputs.files import Outputs


def files():
    """Everything under the working folder, hidden or not. A folder's content is None."""
    return {str(path): path.read_bytes() if path.is_file() else None for path in Path().rglob("*")}


def at_step(step, action):
    """A progress function that calls ``action`` when the step is first reported."""
    pending = [action]
    return lambda _, current: current == step and pending and pending.pop()()


def test_an_existing_output_needs_overwrite(scene, labels):
    Path("m.qml").write_text("mine")
    steps = []
    with pytest.raises(rselm.OutputError, match=r"m\.qml exists. Add `overwrite=True`"):
        b.classify(scene, labels, "m.tif", progress=lambda _, step: steps.append(step))
    assert steps == ["Opening the inputs"]
    assert files() == {"m.qml": b"mine"}


@pytest.mark.parametrize("output", ["s.tif", "link.tif", "l.tif"])
def test_an_input_or_its_style_is_never_replaced(output, scene):
    shutil.copy(scene, "s.tif")
    Path("link.tif").hardlink_to("s.tif")
    b.save(b.polygons(), "l.shp")
    Path("l.qml").write_text("the labels' own style")
    before = files()
    with pytest.raises(rselm.OutputError, match="belongs to an input"):
        b.classify("s.tif", "l.shp", output, overwrite=True)
    assert files() == before


@pytest.mark.parametrize("option", ["mask", "validation"])
def test_an_input_that_an_option_names_is_never_replaced(option, scene):
    b.write_raster("m.tif", b.TRUTH.astype("uint8"))
    before = files()
    with pytest.raises(rselm.OutputError, match="belongs to an input"):
        b.classify(scene, b.polygons([1, 2, 3]), "m.tif", overwrite=True, **{option: "m.tif"})
    assert files() == before


def test_overwriting_leaves_no_stale_sidecar_and_no_other_file_harmed(scene, labels):
    b.classify(scene, labels, "m.tif", method="a-optimal,plain", confidence=True, save_model="m")
    for name in ("m.tif.ovr", "m.cv.tif", "m.notes.txt"):
        Path(name).write_text("not of this run")
    b.classify(scene, labels, "m.tif", overwrite=True)
    ours = "tif qml tif.aux.xml tif.vat.dbf tif.vat.cpg report.html report.json confusion.csv"
    visible = {name for name in files() if not name.startswith(".")}
    assert visible == {f"m.{end}" for end in [*ours.split(), "cv.tif", "notes.txt", "rselm"]}


def test_default_names(scene, labels):
    b.classify(scene, labels)
    rselm.train(scene, labels, "out/")
    assert {"scene_classified.report.html", str(Path("out/scene_model.rselm"))} <= set(files())
    with pytest.raises(rselm.OptionError, match=r"must end in \.tif"):
        b.classify(scene, labels, "map.png")


def test_overviews_invent_no_class(noisy_scene):
    b.classify(noisy_scene, b.polygons([1, 3, 5]), "m.tif")
    with rasterio.open("m.tif", overview_level=0) as overview:
        assert np.unique(overview.read()).tolist() == [1, 3, 5]


@pytest.mark.parametrize("step", ["Training", "Mapping", "Writing the report"])
def test_an_interrupt_keeps_the_earlier_outputs(step, scene, labels):
    b.classify(scene, labels, "m.tif")
    before = files()

    def interrupt(_, current):
        if current == step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        b.classify(scene, labels, "m.tif", seed=1, overwrite=True, progress=interrupt)
    assert files() == before


@pytest.fixture(scope="module")
def sample_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.rselm"
    rselm.train(b.SAMPLE / "scene.tif", b.SAMPLE / "labels.shp", path)
    return path


@pytest.mark.skipif(
    sys.platform == "win32", reason="Windows has no limit on the size of a process's files"
)
@pytest.mark.parametrize("room", [300, 30_000, 70_000, 200_000, 600_000])
@pytest.mark.slow
def test_a_limit_on_file_size_gives_one_line_and_no_file(room, sample_model):
    limit = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    limited = f"import resource; {limit}; import rselm.__main__"
    arguments = ["predict", sample_model, b.SAMPLE / "scene.tif", "-o", "out/m.tif"]
    done = subprocess.run(
        [sys.executable, "-B", "-c", limited, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr.startswith("Error: Cannot write out/m.tif: File too large. Raise the limit")
    assert done.stderr.count("\n") == 1
    assert not list(Path().iterdir())


@pytest.mark.parametrize("failure", [OSError(errno.EIO, "Input/output error"), KeyboardInterrupt()])
def test_a_failure_at_any_rename_restores_the_earlier_files(failure, monkeypatch):
    outputs = Outputs((Path("m.tif"), Path("m.csv"), Path("sub/m.rselm")), (Path("m.tif.ovr"),))
    with Outputs(outputs.files[:2]).staging() as stage:
        stage(Path("m.tif")).write_text("earlier m.tif")
        stage(Path("m.csv")).write_text("as it was written")
    for name in ("m.csv", "m.tif.ovr"):
        Path(name).write_text(f"earlier {name}")
    before, rename, renames = files(), os.replace, []

    def fail_once(source, target):
        if source == target:  # Windows' test of whether a file is open.
            return
        renames.append(source)
        # A run that is killed here must not leave a map beside another run's files.
        if Path("m.tif").exists():
            assert Path("m.tif").read_text().split()[0] == Path("m.csv").read_text().split()[0]
        if len(renames) == failing:
            raise failure
        rename(source, target)

    def run():
        renames.clear()
        with outputs.staging(overwrite=True) as stage:
            for path in outputs.files:
                stage(path).write_text(f"new {path.name}")

    monkeypatch.setattr(os, "replace", fail_once)
    failing = 0
    run()
    [backup] = Path().glob("*.bak")
    assert backup.read_text() == "earlier m.csv"
    backup.unlink()
    Path(".m.tif.rselm-checksums").unlink()
    assert files() == {
        "m.tif": b"new m.tif",
        "m.csv": b"new m.csv",
        "sub": None,
        str(Path("sub/m.rselm")): b"new m.rselm",
    }
    shutil.rmtree("sub")
    for name, content in before.items():
        Path(name).write_bytes(content)
    for failing in range(1, 9):  # noqa: B007 (four files go out, and four come in)
        with pytest.raises((rselm.OutputError, KeyboardInterrupt)) as raised:
            run()
        assert "disk space" not in str(raised.value)
        assert files() == before


@pytest.mark.parametrize("is_edited", [False, True])
def test_earlier_files_that_cannot_be_restored_are_kept(is_edited, monkeypatch):
    with Outputs((Path("m.tif"),)).staging() as stage:
        stage(Path("m.tif")).write_text("first" if is_edited else "earlier")
    Path("m.tif").write_text("earlier")
    rename = os.replace

    def fail_inwards(source, target):
        if Path(target) == Path("m.tif"):
            raise OSError(errno.EIO, "Input/output error")
        rename(source, target)

    monkeypatch.setattr(os, "replace", fail_inwards)
    with (
        pytest.raises(rselm.OutputError, match="The earlier outputs are in") as raised,
        Outputs((Path("m.tif"),)).staging(overwrite=True) as stage,
    ):
        stage(Path("m.tif")).write_text("new")
    kept = Path(str(raised.value).split()[-1][:-1])
    assert (kept if is_edited else kept / "0-m.tif").read_text() == "earlier"


def test_a_run_whose_staged_map_was_deleted_does_not_report_success(scene, labels):
    b.classify(scene, labels, "m.tif")
    before = files()
    with (
        pytest.raises(rselm.OutputError, match=r"Cannot write m\.tif"),
        Outputs((Path("m.tif"), Path("m.qml"))).staging(overwrite=True) as stage,
    ):
        stage(Path("m.qml")).write_text("new")
    assert files() == before


def test_a_file_saved_during_the_run_is_not_replaced(model, scene):
    save = at_step("Mapping", lambda: Path("m.qml").write_text("mine"))
    with pytest.raises(rselm.OutputError, match=r"m\.qml exists"):
        rselm.predict(model, scene, "m.tif", progress=save)
    assert files() == {"m.qml": b"mine"}


def test_an_earlier_map_that_is_now_an_input_is_not_removed_as_stale(scene, labels):
    b.classify(scene, labels, "m.tif", method="a-optimal,plain")
    kept = {name: files()[name] for name in ("m.plain.tif", "m.plain.qml")}
    b.classify(scene, "m.plain.tif", "m.tif", overwrite=True)
    assert kept.items() <= files().items()


@pytest.mark.parametrize("command", ["train", "predict", "assess", "points", "batch"])
def test_every_command_protects_its_inputs(command, scene, labels, model):
    b.write_raster("map.tif", b.TRUTH.astype("uint8"))
    shutil.copy(scene, "s.tif")
    Path("l.rselm").hardlink_to(b.save(b.polygons([1, 2, 3]), "l.gpkg"))
    Path("a.confusion.csv").hardlink_to("l.gpkg")
    Path("map.qml").write_text("<qgis/>")
    Path("summary.csv").write_text(f"scene,model\n{scene},{model}\n")
    arguments = {
        "train": (scene, "l.gpkg", "l.rselm"),
        "predict": (model, "s.tif", "s.tif"),
        "assess": ("map.tif", "l.gpkg", "a"),
        "points": ("map.tif", "map.gpkg"),
        "batch": ("summary.csv", "."),
    }
    before = files()
    with pytest.raises(rselm.OutputError, match="belongs to an input"):
        getattr(rselm, command)(*arguments[command], overwrite=True)
    assert files() == before


@pytest.mark.parametrize(
    ("output", "given"),
    [("S.TIF", "s.tif"), ("L.qml", "l.shp"), ("L.DBF", "l.shp"), ("l.dbf", "l.shp")],
)
def test_letter_case_counts_only_where_the_file_system_says_so(output, given):
    for name in ("s.tif", "l.shp", "l.dbf", "l.qml"):
        Path(name).write_text("input")
    if Path(output).exists():
        with pytest.raises(rselm.OutputError, match="belongs to an input"):
            Outputs((Path(output),)).check([given], overwrite=True)
    else:
        with Outputs((Path(output),)).staging([given]) as stage:
            stage(Path(output)).write_text("output")
        assert Path(output).read_text() == "output"
    assert Path(output.lower()).read_text() == "input"


on_windows = pytest.mark.skipif(os.name != "nt", reason="only Windows cannot replace such files")


@on_windows
@pytest.mark.parametrize("name", ["m.confusion.csv", "m.tif", "m.tif.ovr"])
@pytest.mark.parametrize("when", ["before the run", "during the run"])
def test_an_output_that_is_open_elsewhere_is_named_and_nothing_changes(name, when, model, scene):
    rselm.predict(model, scene, "m.tif")
    Path("m.tif.ovr").write_text("overviews")
    before, steps, opened = files(), [], []

    def progress(_, step):
        steps.append(step)
        if not opened:
            opened.append(Path(name).open("rb"))  # noqa: SIM115

    if when == "before the run":
        opened.append(Path(name).open("rb"))  # noqa: SIM115
    with pytest.raises(rselm.OutputError, match=f"^{name} is open in another program. Close it"):
        rselm.predict(model, scene, "m.tif", smooth=3, overwrite=True, progress=progress)
    opened[0].close()
    assert ("Mapping" in steps) == (when == "during the run")
    assert files() == before


@on_windows
def test_a_file_opened_after_the_last_check_rolls_the_others_back(model, scene, monkeypatch):
    rselm.predict(model, scene, "m.tif")
    before = files()
    monkeypatch.setattr("rselm.outputs.files.require_replaceable", lambda _: None)
    with (
        Path("m.confusion.csv").open("rb"),
        pytest.raises(rselm.OutputError, match=r"^m\.confusion\.csv is open in another program"),
    ):
        rselm.predict(model, scene, "m.tif", smooth=3, overwrite=True)
    assert files() == before


@on_windows
def test_a_read_only_output_is_named(model, scene):
    rselm.predict(model, scene, "m.tif")
    Path("m.qml").chmod(0o444)
    with pytest.raises(rselm.OutputError, match=r"^m\.qml is read-only"):
        rselm.predict(model, scene, "m.tif", overwrite=True)
