"""Each test raises a real signal at a moment when a KeyboardInterrupt would do harm."""

import signal
import threading
import time
from contextlib import nullcontext
from pathlib import Path

import pytest
from click.testing import CliRunner

import rselm
from rselm.cli import command_line
from rselm.running import stopping


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def inside_a_lock():
    """Waiting for a future lets go of its lock like this."""
    with (lock := threading.RLock()):
        lock.release()
        press_ctrl_c()
        lock.acquire()


def inside_a_finaliser():
    class Garbage:
        def __del__(self):
            press_ctrl_c()

    Garbage()


def twice():
    inside_a_lock()
    inside_a_lock()


def before_a_long_wait():
    press_ctrl_c()
    time.sleep(60)
    pytest.fail("The wait was not interrupted.")


def inside_a_slow_import():
    try:
        before_a_long_wait()
    except KeyboardInterrupt:
        raise ImportError("The extension could not be loaded.") from None


@pytest.fixture
def run(monkeypatch):
    """Run a command, and call ``interrupt`` once, when it first reports ``step``."""

    def invoke(arguments, step, interrupt):
        waiting = [interrupt]

        def progress(_, now):
            if now == step and waiting:
                waiting.pop()()

        monkeypatch.setattr("rselm.cli.commands._shown_progress", lambda _: nullcontext(progress))
        return CliRunner().invoke(command_line, list(map(str, arguments)), catch_exceptions=False)

    monkeypatch.setattr(stopping, "GRACE_SECONDS", 600)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield invoke
    signal.signal(signal.SIGINT, earlier)


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("step", ["Training", "Mapping", "Writing the report"])
@pytest.mark.parametrize("interrupt", [inside_a_lock, inside_a_finaliser, twice])
def test_a_stopped_run_leaves_the_earlier_outputs(run, scene, labels, step, interrupt):
    Path("m.tif").write_text("the earlier map")
    before = files()
    done = run(["classify", scene, labels, "-o", "m.tif", "--overwrite"], step, interrupt)
    assert (done.exit_code, done.output.strip()) == (1, "Aborted!")
    assert files() == before


@pytest.mark.parametrize("interrupt", [before_a_long_wait, inside_a_slow_import])
def test_a_run_that_reaches_no_safe_point_is_interrupted(run, monkeypatch, model, scene, interrupt):
    monkeypatch.setattr(stopping, "GRACE_SECONDS", 0.05)
    done = run(["predict", model, scene, "-o", "m.tif"], "Mapping", interrupt)
    assert (done.exit_code, done.output.strip(), files()) == (1, "Aborted!", {})


@pytest.mark.parametrize("interrupt", [inside_a_lock, inside_a_finaliser])
def test_a_stopped_batch_starts_no_further_job(run, model, scene, noisy_scene, interrupt):
    done = run(["batch", scene, noisy_scene, "--model", model], "Job 1 of 2", interrupt)
    assert (done.exit_code, done.output.strip()) == (1, "Aborted!")
    assert not list(Path().rglob("*.tif"))


def test_a_stop_does_not_outlast_its_command(run, model, scene):
    assert run(["predict", model, scene, "-o", "m.tif"], "Mapping", press_ctrl_c).exit_code == 1
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    rselm.predict(model, scene, "m.tif")
    assert Path("m.tif").exists()


def test_a_job_in_the_background_still_ignores_ctrl_c(run, model, scene):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    assert run(["predict", model, scene, "-o", "m.tif"], "Mapping", press_ctrl_c).exit_code == 0
    assert Path("m.tif").exists()
