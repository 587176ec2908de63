"""Run classify, points and assess for the page, one at a time, with progress and cancelling."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import chain, count, takewhile
from pathlib import Path
from typing import Any

from rselm.errors import InputError, RselmError
from rselm.labelling.checking import CANNOT_TELL, PointCheck, is_points_file
from rselm.options import commands
from rselm.options.command_row import Command
from rselm.options.mapping import ColourOptions
from rselm.options.scenes import SceneOptions
from rselm.results import Result
from rselm.scenes.scene import Scene

_PASSED_ON = {*SceneOptions.declared, *ColourOptions.declared, "jobs"}


class Finishing:
    def __init__(
        self, table: Mapping[str, Command], options: commands.Label, scene: Scene, labels: Path
    ) -> None:
        self._table, self._options, self._grid, self._labels = table, options, scene.grid, labels
        self._thread, self._is_cancelled = threading.Thread(), False
        self._starting = threading.Lock()
        self.job: dict[str, Any] | None = None  # Its name, step and share done.
        self.error = ""  # Why the last job failed.
        self.mapped: Result | None = None
        self.mapped_from: tuple[int, float | None] | None = None  # The revision and threshold.
        self.check: PointCheck | None = None
        self.assessed: Result | None = None
        self.untold = 0  # The points that it left out, since the user could not tell them.

    def resume_check(self) -> None:
        """Take up the points of the last map that an earlier run made from these labels."""
        maps = takewhile(lambda path: not _is_free(path), self._map_names())
        if found := [path for path in maps if path.exists() and is_points_file(_points_of(path))]:
            with suppress(InputError):  # They can be of another scene.
                self.check = PointCheck(_points_of(found[-1]), self._grid, found[-1])

    def make_map(self, revision: int, threshold: float | None) -> None:
        def work() -> None:
            given = {
                key: value for key, value in self._options.given().items() if key in _PASSED_ON
            }
            output, replaces = self._map_output()
            arguments = self._options.scene, str(self._labels), str(output)
            options = commands.Classify(*arguments, threshold=threshold, overwrite=replaces)
            self.mapped = self._execute("classify", options.replaced(**given))
            self.mapped_from = revision, threshold

        self._start("map", work)

    def draw_points(self, size: int) -> None:
        if not (mapped := self.mapped):
            raise InputError("Make the map first.")

        def work() -> None:
            path = Path(mapped.outputs["map"])
            sample = self._execute("points", commands.Points(path, path.parent, size=size))
            self.check = PointCheck(Path(sample.outputs["points"]), self._grid, path)
            self.assessed = None

        self._start("points", work)

    def assess(self) -> None:
        if not (check := self.check):
            raise InputError("There are no validation points.")
        # One sample serves every later map, so it measures the newest.
        if not (path := Path(self.mapped.outputs["map"]) if self.mapped else check.map):
            raise InputError(
                f"Your answers are saved, but their map is not beside {check.path}. For the "
                f"estimates, run: rselm assess MAP {check.path.name}"
            )

        def work() -> None:
            options = commands.Assess(path, check.path, path.parent, design="stratified")
            self.untold = sum(point["answer"] == CANNOT_TELL for point in check.points())
            self.assessed = self._execute("assess", options.replaced(overwrite=True))

        self._start("assess", work)

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._thread.is_alive():
            self._thread.join()

    def outputs(self) -> dict[str, str]:
        """The main files that have been written."""
        named = dict[str, str]()
        if self.mapped:
            named |= {key: self.mapped.outputs[key] for key in ("map", "report_html")}
        if self.check:
            named["points"] = str(self.check.path)
        if self.assessed:
            named["assessment"] = self.assessed.outputs["report_html"]
        return named

    def _map_output(self) -> tuple[Path, bool]:
        """A free name, or else that of this page's last map, if no points were drawn from it."""
        last = self.mapped and Path(self.mapped.outputs["map"])
        if last and not os.path.lexists(_points_of(last)):
            return last, True
        return next(filter(_is_free, self._map_names())), False

    def _map_names(self) -> Iterator[Path]:
        stem = self._labels.stem.replace("_labels", "") + "_classified"
        names = chain([f"{stem}.tif"], (f"{stem}_{number}.tif" for number in count(2)))
        return map(self._labels.with_name, names)

    def _execute(self, name: str, options: Any) -> Any:
        def progress(done: float, step: str) -> None:
            # At the very end the files are in place, so it is too late to cancel.
            if self._is_cancelled and done < 1:
                raise CancelledError
            self.job = (self.job or {}) | {"done": done, "step": step}

        return self._table[name].execute(options.replaced(progress=progress))

    def _start(self, name: str, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except CancelledError:
                pass
            except (RselmError, MemoryError) as error:
                self.error = str(error) or "There is not enough memory."
            except Exception as error:
                self.error = f"rselm failed unexpectedly, and its terminal has details: {error!r}"
                raise
            finally:
                self.job = None

        with self._starting:
            if self.job:
                raise InputError("Another job is running. Wait until it ends, or cancel it.")
            self.job, self.error = {"name": name, "done": 0, "step": "Starting"}, ""
            self._thread, self._is_cancelled = threading.Thread(target=run), False
            self._thread.start()


def _points_of(map_path: Path) -> Path:
    return map_path.with_name(f"{map_path.stem}_points.gpkg")


def _is_free(map_path: Path) -> bool:
    files = map_path, _points_of(map_path), map_path.with_suffix(".report.html")
    return not any(map(os.path.lexists, files))
