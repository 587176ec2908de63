"""Find the ``rselm`` command, and run it as a child process."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

RECORD = Path(__file__).with_name("interpreter.txt")  # ``rselm qgis install`` writes it.
_PROGRESS = re.compile(r"Progress: (\d+)% (.*)")
_SECONDS_TO_STOP = 10
_REMEDY = (
    "Run 'rselm qgis install' where rselm is installed, or name the program in "
    "Settings > Options > Processing > Providers > rselm."
)


class Failure(Exception):
    """Why the command gave no result, in words for the user."""


class _Ending(NamedTuple):
    status: int
    printed: str
    messages: list[str]  # The lines of standard error, less those of progress.
    was_killed: bool


def find_program(setting: str | None) -> list[str]:
    """The start of the command line: from the setting, the recorded Python, or else the PATH."""
    if setting:
        program = shutil.which(setting)
        if not program:
            raise Failure(f"The rselm setting names {setting}, which is not a program. {_REMEDY}")
    else:
        recorded = os.fsdecode(RECORD.read_bytes()).strip() if RECORD.exists() else ""
        program = (recorded and shutil.which(recorded)) or shutil.which("rselm")
        if not program:
            raise Failure(f"Cannot find the rselm program. {_REMEDY}")
    if Path(program).name.lower().startswith("python"):
        return [program, "-P", "-m", "rselm"]  # -P keeps the working folder off the import path.
    return [program]


def clean_environment(inherited: Mapping[str, str]) -> dict[str, str]:
    """Drop the paths to QGIS's own Python, PROJ and GDAL, and keep settings such as proxies."""

    def is_qgis_path(name: str, value: str) -> bool:
        if name.startswith(("PROJ_", "GDAL_")):
            return name.endswith(("_DATA", "_LIB", "_PATH")) or Path(value).is_absolute()
        return name in ("PYTHONHOME", "PYTHONPATH", "PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__")

    kept = {name: value for name, value in inherited.items() if not is_qgis_path(name, value)}
    return {**kept, "PYTHONIOENCODING": "utf-8", "RSELM_PROGRESS": "lines"}


def run(command_line: list[str], staging: Path | None, feedback: Any) -> dict[str, Any]:
    """Return the command's JSON result. Progress goes to ``feedback``, which can also cancel.

    A killed command cannot remove its ``staging`` folder, so that is done here.
    """
    may_be_another_runs = staging is None or os.path.lexists(staging)
    ending = _execute(command_line, feedback)
    if ending.status == 0:
        with suppress(ValueError):
            return json.loads(ending.printed)
    if staging and ending.was_killed and not may_be_another_runs:
        shutil.rmtree(staging, ignore_errors=True)
    raise _failure(command_line[0], ending, feedback)


def run_for_text(command_line: list[str], feedback: Any) -> str:
    """Return what a command prints, if it writes no file."""
    ending = _execute(command_line, feedback)
    if ending.status != 0:
        raise _failure(command_line[0], ending, feedback)
    return "\n".join([*ending.printed.splitlines(), *ending.messages])


def _execute(command_line: list[str], feedback: Any) -> _Ending:
    with tempfile.TemporaryFile() as printed:
        try:
            child = subprocess.Popen(
                command_line,
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=subprocess.PIPE,
                env=clean_environment(os.environ),
                encoding="utf-8",
                errors="replace",
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise Failure(f"Cannot start {command_line[0]}: {error.strerror}. {_REMEDY}") from None
        with child, ThreadPoolExecutor(1) as watcher:
            was_killed = watcher.submit(_stop_on_cancel, child, feedback.isCanceled)
            messages = _relay_progress(child, feedback)
        printed.seek(0)
        text = printed.read().decode(errors="replace")
    return _Ending(child.returncode, text, messages, was_killed.result())


def _failure(program: str, ending: _Ending, feedback: Any) -> Failure:
    if feedback.isCanceled():
        return Failure("Cancelled.")
    if errors := [line for line in ending.messages if line.startswith("Error: ")]:
        return Failure(" ".join(line.removeprefix("Error: ") for line in errors))
    for line in ending.messages:
        feedback.pushConsoleInfo(line)
    return Failure(
        f"{program} gave no result (exit status {ending.status}). "
        f"If it is not a working rselm: {_REMEDY}"
    )


def _relay_progress(child: Any, feedback: Any) -> list[str]:
    """Pass the command's progress to QGIS until it ends, and return its other messages."""
    step, messages = "", []
    for line in child.stderr:
        if progress := _PROGRESS.match(line):
            feedback.setProgress(int(progress[1]))
            if progress[2] != step:
                feedback.setProgressText(step := progress[2])
        elif line.strip():
            messages.append(line.rstrip())
    return messages


def _stop_on_cancel(child: Any, is_cancelled: Callable[[], bool]) -> bool:
    """Wait for the command to end or be cancelled. Return whether it had to be killed."""
    while not is_cancelled():
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.1)
            return False
    if os.name != "nt":  # Windows has no signal that asks a process to stop.
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_SECONDS_TO_STOP)
    if child.poll() is not None:
        return False
    child.kill()
    return True
