"""Find the ``rselm`` command, and run it as a child process."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

RECORD = Path(__file__).with_name("interpreter.txt")  # written by ``rselm qgis install``
_PROGRESS = re.compile(r"Progress: (\d+)% (.*)")
_SECONDS_TO_STOP = 10
_REMEDY = (
    "Run 'rselm qgis install' where rselm is installed, or name the program in "
    "Settings > Options > Processing > Providers > rselm."
)


class Failure(Exception):
    """Why the command gave no result, in words for the user."""


def find_program(setting: str | None) -> list[str]:
    """The setting, or else the recorded interpreter, or else ``rselm`` on the PATH."""
    if setting:
        program = shutil.which(setting)
        if not program:
            raise Failure(f"The rselm setting names {setting}, which is no program. {_REMEDY}")
    else:
        recorded = os.fsdecode(RECORD.read_bytes()).strip() if RECORD.exists() else ""
        program = (recorded and shutil.which(recorded)) or shutil.which("rselm")
        if not program:
            raise Failure(f"Cannot find the rselm program. {_REMEDY}")
    if Path(program).name.lower().startswith("python"):
        return [program, "-P", "-m", "rselm"]  # -P: import nothing from the working folder
    return [program]


def clean_environment(inherited: Mapping[str, str]) -> dict[str, str]:
    """Without the paths to QGIS's own Python, PROJ and GDAL. Proxies and the like are kept."""

    def is_foreign(name: str, value: str) -> bool:
        if name.startswith(("PROJ_", "GDAL_")):
            return name.endswith(("_DATA", "_LIB", "_PATH")) or Path(value).is_absolute()
        return name in ("PYTHONHOME", "PYTHONPATH", "PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__")

    kept = {name: value for name, value in inherited.items() if not is_foreign(name, value)}
    return {**kept, "PYTHONIOENCODING": "utf-8", "RSELM_PROGRESS": "lines"}


def run(command_line: list[str], output: Path, feedback: Any) -> dict[str, Any]:
    """The command's JSON result. Progress goes to ``feedback``, which can also cancel."""
    said: list[str] = []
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
        with child:
            watcher = threading.Thread(target=_stop_on_cancel, args=(child, feedback.isCanceled))
            watcher.start()
            _follow(child, feedback, said)
            watcher.join()
        if child.returncode == 0:
            printed.seek(0)
            with suppress(ValueError):
                return json.load(printed)
    _remove_unfinished(output)
    if feedback.isCanceled():
        raise Failure("Cancelled.")
    if errors := [line.removeprefix("Error: ") for line in said if line.startswith("Error: ")]:
        raise Failure(" ".join(errors))
    for line in said:
        feedback.pushConsoleInfo(line)
    raise Failure(
        f"{command_line[0]} gave no result (exit status {child.returncode}). "
        f"If it is not a working rselm: {_REMEDY}"
    )


def _follow(child: Any, feedback: Any, said: list[str]) -> None:
    step = ""
    for line in child.stderr:
        if progress := _PROGRESS.match(line):
            feedback.setProgress(int(progress[1]))
            if progress[2] != step:
                feedback.setProgressText(step := progress[2])
        elif line.strip():
            said.append(line.rstrip())


def _stop_on_cancel(child: Any, is_cancelled: Callable[[], bool]) -> None:
    while not is_cancelled():
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.1)
            return
    child.terminate()
    try:
        child.wait(_SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        child.kill()


def _remove_unfinished(output: Path) -> None:
    """A killed command cannot remove the folder it writes in, and Windows has no gentler stop."""
    hidden = ".rselm-" + hashlib.sha256(os.fsencode(output.name)).hexdigest()[:12]
    shutil.rmtree(output.with_name(hidden), ignore_errors=True)
