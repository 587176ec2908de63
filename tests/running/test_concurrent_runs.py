"""Of two runs that want one file, one writes all its outputs and the other is refused."""

import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import builders as b
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import rselm
from rselm.outputs.files import Outputs

pytestmark = pytest.mark.slow

HOLDER = """
import sys
from pathlib import Path
from rselm.outputs.files import Outputs
paths = tuple(map(Path, sys.argv[1:]))
with Outputs(paths).staging() as stage:
    for path in paths:
        stage(path).write_text("first")
    print(flush=True)
    input()
"""


@contextmanager
def another_process_writing(*names):
    """It has written its files to its staging folder, and finishes when the block ends."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, *names], **pipes) as process:
        assert process.stdout.readline()
        try:
            yield process
        finally:
            if process.poll() is None:
                process.communicate(b"\n")


def hidden():
    return list(Path().rglob(".rselm-*"))


def test_the_second_run_is_refused_and_the_first_finishes(scene, labels):
    with another_process_writing("m.tif", "m.report.html") as first:
        for command, output, contested in [
            (rselm.classify, "m.tif", "m.tif"),
            (rselm.classify, Path("m.tif").absolute(), "m.tif"),
            (rselm.classify, "m.tiff", "m.report.html"),
            (rselm.train, "m.rselm", "m.report.html"),
        ]:
            with pytest.raises(rselm.OutputError, match=f"^Another rselm run .*{contested}. Wait"):
                command(scene, labels, output, overwrite=True)
        rselm.classify(scene, labels, "other/m.tif", save_model="free.rselm")
    assert first.returncode == 0
    assert {path.name for path in Path().iterdir()} == {
        "m.tif",
        ".m.tif.rselm-checksums",
        "m.report.html",
        "other",
        "free.rselm",
    }
    assert Path("m.tif").read_text() == Path("m.report.html").read_text() == "first"
    assert not hidden()


def test_names_that_differ_in_letter_case_collide_where_they_are_one_file():
    Path("probe").touch()
    with Outputs((Path("m.tif"),)).staging() as first:
        first(Path("m.tif")).write_text("first")
        try:
            with Outputs((Path("M.TIF"),)).staging() as second:
                second(Path("M.TIF")).write_text("second")
        except rselm.OutputError as error:
            assert "Another rselm run" in str(error)
    assert Path("m.tif").read_text() == "first"
    assert Path("M.TIF").read_text() == ("first" if Path("PROBE").exists() else "second")


@pytest.mark.parametrize("output", ["m.tif", "m.tiff"])
def test_a_killed_run_does_not_block_the_next(output, model, scene):
    with another_process_writing("m.tif", "m.report.html") as killed:
        killed.kill()
        killed.wait()
    unfinished, seen = list(hidden()[0].glob("*.tif")), []
    rselm.predict(model, scene, output, progress=lambda *_: seen.append(unfinished[0].exists()))
    assert not any(seen)  # Its disk space is freed before the work.
    np.testing.assert_array_equal(b.read(output), b.TRUTH)
    assert not hidden()


def test_a_run_does_not_block_itself_when_it_spells_a_folder_in_two_ways(scene, labels):
    rselm.classify(scene, labels, "out/m.tif", save_model=Path("out/m.rselm").absolute())
    assert Path("out/m.rselm").exists()
    assert not hidden()


@pytest.mark.parametrize("names", [["m.tif"] * 4, ["m.tif", "m.tiff"]])
def test_of_runs_that_start_together_only_one_writes(names):
    start = threading.Barrier(len(names))

    def write(number):
        paths = (Path(folder, names[number]), Path(folder, "m.report.html"))
        start.wait()
        try:
            with Outputs(paths).staging() as stage:
                for path in paths:
                    stage(path).write_text(str(number))
        except rselm.OutputError:
            return False
        return True

    for folder in "abcde":
        Path(folder).mkdir()
        with ThreadPoolExecutor(len(names)) as pool:
            won = list(pool.map(write, range(len(names))))
        assert won.count(True) == 1
        assert [path.read_text() for path in Path(folder).glob("m.*")] == [str(won.index(True))] * 2


def test_a_second_batch_in_one_folder_is_refused(model, scene, noisy_scene):
    refusals = []

    def start_another(*_):
        if not refusals:
            with pytest.raises(rselm.OutputError, match="Another rselm run is writing") as raised:
                rselm.batch([noisy_scene], "out", model=model, overwrite=True)
            refusals.append(raised)

    first = rselm.batch([scene], "out", model=model, progress=start_another)
    assert (len(refusals), first.jobs[0].status) == (1, "done")
    assert [path.name for path in Path("out").glob("*.tif")] == ["scene_classified.tif"]
    assert not hidden()


def blas_threads():
    return {item["num_threads"] for item in threadpool_info() if item["user_api"] == "blas"}


def overlap_two_runs(model, scene):
    """The first to start is the first to end. Print BLAS's threads before, during and after."""
    second_started, first_started, first_ended = (threading.Event() for _ in range(3))
    rselm.predict(model, scene, "imports.tif")  # Some libraries add filters when imported.
    seen, filters = [blas_threads()], list(warnings.filters)

    def first(*_):
        first_started.set()
        assert second_started.wait(100)

    def second(done, _):
        second_started.set()
        assert first_ended.wait(100)
        if len(seen) == 1:
            seen.append(blas_threads())

    with ThreadPoolExecutor(2) as pool:
        one = pool.submit(rselm.predict, model, scene, "a.tif", progress=first)
        assert first_started.wait(100)
        two = pool.submit(rselm.predict, model, scene, "b.tif", progress=second)
        one.result()
        first_ended.set()
        two.result()
    assert warnings.filters == filters
    print(*map(min, (*seen, blas_threads())))


@pytest.mark.skipif(os.cpu_count() < 2, reason="BLAS takes no more threads than there are cores")
def test_overlapping_calls_give_the_caller_its_blas_threads_and_warnings_back(model, scene):
    # The tests themselves hold BLAS to one thread, so this needs a process of its own.
    folders = [str(Path(__file__).parent), str(b.ROOT / "tests")]
    script = (
        f"import sys; sys.path += {folders!r}; from {Path(__file__).stem} import *; "
        "overlap_two_runs(*sys.argv[1:])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, model, scene],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == ["2", "1", "2"], done.stderr
