"""A case is some commands that are timed together. A bench makes the commands."""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SAMPLE = HERE.parents[1] / "sample_data"
Command = list[Any]
# An installed package has its bytecode. Without it, a checkout would be compiled on every start.
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}


@dataclass
class Case:
    name: str
    commands: list[Command]
    is_slow: bool = False  # It takes so long that it needs no warm-up.
    rewarm: bool = False  # The case before it evicts its files from the page cache.
    runs: list[tuple[float, float]] = field(default_factory=list)

    def run(self, folder: Path) -> tuple[float, float]:
        """Seconds, and the peak memory in MB."""
        start, peak = time.perf_counter(), 0.0
        for command in self.commands:
            with (folder / "log.txt").open("w") as log:
                process = subprocess.Popen(
                    list(map(str, command)), stdout=log, stderr=log, env=ENVIRONMENT
                )
                _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                sys.exit(f"{self.name} failed:\n{(folder / 'log.txt').read_text()}")
            peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
        return time.perf_counter() - start, peak


@dataclass(frozen=True)
class Bench:
    scene: Path
    labels: Path
    field: str
    folder: Path

    def rselm(self, *arguments: Any) -> Command:
        return [sys.executable, "-m", "rselm", *arguments]

    def classify(
        self, *options: str, scene: Path | None = None, labels: Path | None = None
    ) -> Command:
        inputs = [
            scene or self.scene,
            labels or self.labels,
            "--field",
            "class" if labels else self.field,
        ]
        return self.rselm(
            "classify", *inputs, "-o", self.folder / "map.tif", "--overwrite", *options
        )

    def combine(self, how: str, scenes: list[Path], masks: list[Path]) -> Command:
        clouds = [word for mask in masks for word in ("--clouds", str(mask))]
        command = self.classify("--combine", how, *clouds)
        at = command.index(self.scene)
        return [*command[:at], *scenes, *command[at + 1 :]]

    def baseline(self, name: str, files: list[Path] | None = None) -> Command:
        script = HERE / "baselines.py"
        return [
            sys.executable,
            script,
            name,
            "|".join(map(str, files or [self.scene])),
            self.labels,
            self.field,
            self.folder / "other.tif",
        ]


def make(name: str, *arguments: Any) -> Any:
    """Build an input in another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_build, name, arguments).result()


def _build(name: str, arguments: tuple[Any, ...]) -> Any:
    from benchmarks import scenes

    return getattr(scenes, name)(*arguments)
