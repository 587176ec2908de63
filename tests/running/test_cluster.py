"""A real scheduler and two worker processes on loopback."""

import csv
import ctypes
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import builders as b
import numpy as np
import pytest
import simulated_country

import rselm
from rselm.gis import grid
from rselm.running import cluster
from rselm.scenes import open_sources

under_wine = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")
if under_wine and sys.version_info < (3, 13):
    pytest.skip(
        "Dask cannot start under Wine: it waits for Windows' coarse clock to repeat a reading",
        allow_module_level=True,
    )

pytestmark = pytest.mark.dask

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")  # Dask installs it.


@pytest.fixture
def dask():
    """Start a command of Dask's; all are stopped after the test."""
    started = []

    def start(*arguments):
        line = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        started.append(
            subprocess.Popen(
                [*line, "--dashboard-address", "127.0.0.1:0"], stderr=subprocess.DEVNULL
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def scheduler(dask):
    return dask("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")


@pytest.fixture
def address(scheduler):
    for _ in range(600):
        if Path("scheduler.json").exists() and (
            text := Path("scheduler.json").read_text()
        ).endswith("}"):
            return json.loads(text)["address"]
        time.sleep(0.1)
    raise TimeoutError("the scheduler did not start")


def test_the_output_equals_the_local_run_also_when_a_worker_is_killed(
    dask, address, labels, monkeypatch
):
    workers = [dask("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(2)]
    scene = b.write_raster(
        "mosaic.tif",
        np.tile(b.pixels(noise=3000), (1, 8, 8)),
        tiled=True,
        blockxsize=32,
        blockysize=32,
    )
    rselm.train(scene, labels, "m.rselm", context=3, smooth=3)
    local = rselm.predict("m.rselm", scene, "local.tif", confidence=True)
    with distributed.Client(address) as client:
        client.wait_for_workers(2, timeout=60)
        Path("cut.tif").write_bytes(Path(scene).read_bytes()[:-9000])
        with pytest.raises(rselm.InputError, match=r"On a worker.*truncated"):
            rselm.predict("m.rselm", "cut.tif", scheduler=client)
    monkeypatch.setattr(grid, "WINDOW_PIXELS", 32 * 32)

    def check(name, killed):
        def progress(done, _):
            if killed and done > 0.3:
                killed.kill()

        remote = rselm.predict(
            "m.rselm", scene, name, confidence=True, scheduler=address, progress=progress
        )
        for key in ("map", "confidence"):
            np.testing.assert_array_equal(b.read(remote.outputs[key]), b.read(local.outputs[key]))
        assert remote.scene == local.scene

    check("both.tif", None)
    check("one.tif", workers[0])
    assert workers[0].poll() is not None

    workers[0] = dask("worker", address, "--no-nanny", "--nthreads", "1")
    rows = "".join(f"mosaic.tif,{labels},out/{n}.tif,3,3\n" for n in range(6))
    Path("jobs.csv").write_text(f"scene,labels,output,context,smooth\n{rows}absent.tif,{labels}\n")
    result = rselm.batch(
        "jobs.csv",
        "out",
        scheduler=address,
        progress=lambda done, _: done > 0 and workers[1].kill(),
    )
    assert [job.status == "failed" for job in result.jobs] == [False] * 6 + [True]
    for n in range(6):
        np.testing.assert_array_equal(b.read(f"out/{n}.tif"), b.read("local.tif"))


def test_a_scheduler_without_workers_is_an_error(address, model, scene, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.3)
    with pytest.raises(rselm.InputError, match="has no workers"):
        rselm.predict(model, scene, scheduler=address)


def test_an_unreachable_scheduler_is_one_line(model, scene):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, so that nothing else listens there
        done = b.run("predict", model, scene, "--scheduler", f"127.0.0.1:{ours.getsockname()[1]}")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "Cannot reach a Dask scheduler" in done.stderr
    assert not list(Path().iterdir())


# The command line, with short waits and many small windows.
IMPATIENT = (
    "from rselm.gis import grid; from rselm.running import cluster; grid.WINDOW_PIXELS = 64; "
    "cluster.ANSWER_SECONDS = cluster.CONNECT_SECONDS = 3; import rselm.__main__"
)
FAILURES = {"kill": "Lost the scheduler", "suspend": "has not answered for 3 seconds"}


def run_while_the_scheduler_fails(failure, scheduler, address, *arguments):
    """Kill or freeze it once a tenth of the work is done. Return the status and the messages."""
    with distributed.Client(address) as client:
        client.wait_for_workers(1, timeout=60)
    with subprocess.Popen(
        [sys.executable, "-c", IMPATIENT, *map(str, arguments), "--scheduler", address],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"RSELM_PROGRESS": "lines"},
    ) as process:
        try:
            assert any(re.match(r"Progress: \d\d%", line) for line in process.stderr)
            getattr(psutil.Process(scheduler.pid), failure)()
            said = process.communicate(timeout=100)[1].splitlines()
        finally:
            process.kill()
    return process.returncode, [line for line in said if not line.startswith("Progress")]


@pytest.mark.parametrize("failure", FAILURES)
def test_a_lost_scheduler_ends_a_prediction_with_one_line(failure, dask, scheduler, address, model):
    dask("worker", address, "--no-nanny", "--nthreads", "1")
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    scene = b.write_raster("big.tif", np.tile(b.pixels(), (1, 8, 8)), **tiles)
    status, said = run_while_the_scheduler_fails(
        failure, scheduler, address, "predict", model, scene, "-o", "out/m.tif"
    )
    assert (status, [FAILURES[failure] in line for line in said]) == (1, [True]), said
    assert not Path("out").exists()


@pytest.mark.parametrize("failure", FAILURES)
def test_a_batch_that_loses_its_scheduler_still_writes_its_summary(
    failure, dask, scheduler, address, model, scene
):
    dask("worker", address, "--no-nanny", "--nthreads", "1")
    rows = "".join(f"{scene},{model},out/{number}.tif\n" for number in range(20))
    Path("jobs.csv").write_text(f"scene,model,output\n{rows}")
    status, said = run_while_the_scheduler_fails(
        failure, scheduler, address, "batch", "jobs.csv", "-o", "out"
    )
    summary = list(csv.DictReader(Path("out/summary.csv").read_text("utf-8-sig").splitlines()))
    done = [row["output"] for row in summary if row["status"] == "done"]
    assert (status, len(summary)) == (1, 20)
    assert 2 <= len(done) < 20
    assert [FAILURES[failure] in line for line in said] == [True] * (20 - len(done)), said
    for path in done:
        np.testing.assert_array_equal(b.read(path), b.TRUTH)


def test_a_study_area_on_a_cluster_equals_the_local_run(dask, address, labels, monkeypatch):
    dask("worker", address, "--no-nanny", "--nthreads", "2")
    monkeypatch.setattr(grid, "WINDOW_PIXELS", 16 * 16)
    for month in (1, 4, 7):
        values, corner = b.pixels(month, noise=3000), b.at_corner(month / 2, -month)
        b.write_scaled(f"in/s_2020-0{month}-01.tif", values, transform=corner, blockysize=8)
        b.write_raster(f"CLM_2020-0{month}-01.tif", (month // 3 == b.TRUTH).astype("uint8"))
    b.write_raster("dem.tif", np.random.default_rng(0).random((48, 60)))
    options = {"clouds": "CLM*", "extra": "dem.tif"}
    rselm.train("in", labels, "m.rselm", combine="dates", index="NDVI", smooth=3, **options)
    local = rselm.predict("m.rselm", "in", "local.tif", **options)
    remote = rselm.predict("m.rselm", "in", "remote.tif", scheduler=address, **options)
    np.testing.assert_array_equal(b.read("remote.tif"), b.read("local.tif"))
    assert remote.scene == local.scene


def test_a_worker_in_another_folder_finds_the_relative_paths_of_a_batch(
    dask, address, labels, monkeypatch
):
    dask("worker", address, "--no-nanny")
    b.write_raster("project/in/s.tif", b.pixels(), nodata=0)
    monkeypatch.chdir("project")
    rselm.train("in/s.tif", labels, "in/m.rselm")
    Path("in/jobs.csv").write_text("scene,model,unfamiliar\ns.tif,m.rselm,yes\n")
    [job] = rselm.batch("in/jobs.csv", "out", scheduler=address).jobs
    assert (job.status, job.scene) == ("done", str(Path("in/s.tif")))
    np.testing.assert_array_equal(b.read("out/s_classified.tif"), b.TRUTH)
    assert not [own for own in Path("out").iterdir() if b"project" in own.read_bytes()]
    for name, scheduler in (("local", None), ("remote", address)):
        rselm.predict("in/m.rselm", "in/s.tif", name, unfamiliar=True, scheduler=scheduler)
    np.testing.assert_array_equal(b.read("remote.unfamiliar.tif"), b.read("local.unfamiliar.tif"))


def test_workers_write_the_tiles_and_only_unfinished_ones_are_lost(dask, address, labels):
    workers = [dask("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(2)]
    scene = b.write_raster("s.tif", np.tile(b.pixels(noise=3000), (1, 60, 60)), tiled=True)
    line = ["classify", scene, labels, "-o", "map.vrt", "--neurons", "24", "--scheduler", address]
    local = b.classify(scene, labels, "local.tif")

    def finished():
        return {path: path.stat().st_mtime_ns for path in Path().glob("map.tiles/*/*.tif")}

    with subprocess.Popen(b.command(*line), stdout=subprocess.DEVNULL) as client:
        for count, process in ((1, workers[0]), (4, client)):
            while len(finished()) < count and client.poll() is None:
                time.sleep(0.01)
            process.kill()
    before = finished()
    assert 4 <= len(before) < 12
    dask("worker", address, "--no-nanny", "--nthreads", "2")
    result = b.classify(scene, labels, "map.vrt", scheduler=address)
    assert before.items() < finished().items()
    np.testing.assert_array_equal(b.read("map.vrt"), b.read("local.tif"))
    assert result.scene == local.scene
    assert not list(Path().glob("map.tiles/*/.draft*"))
    with distributed.Client(address) as client:
        names = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not any(name.startswith("rselm") for each in names.values() for name in each)


def test_a_large_catalogue_on_a_cluster_equals_the_local_run(dask, address, monkeypatch):
    dask("worker", address, "--no-nanny", "--nthreads", "2")
    monkeypatch.setattr(open_sources, "MOST_OPENED", 10)
    with simulated_country.Country(40) as country:
        threading.Thread(target=country.serve_forever, args=[0.01], daemon=True).start()
        search = f"{country.url}/search?items=20"
        local, *others = (
            rselm.composite(search, name, combine="percentiles", scheduler=scheduler)
            for name, scheduler in (("a.tif", None), ("b.tif", address), ("c.vrt", address))
        )
        country.shutdown()
    for other in others:
        np.testing.assert_array_equal(
            b.read(other.outputs["composite"], None), b.read("a.tif", None)
        )
        assert other.scene == local.scene
