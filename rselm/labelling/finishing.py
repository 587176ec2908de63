"""Run classify, points and assess for the page, one at a time, with progress and cancelling."""

import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from itertools import chain, count
from pathlib import Path
from typing import Any

from rselm.errors import InputError, RselmError
from rselm.labelling.checking import PointCheck
from rselm.options import commands
from rselm.options.command_row import Command
from rselm.options.mapping import ColourOptions
from rselm.options.scenes import SceneOptions
from rselm.report.formats import AreaUnit, percent
from rselm.report.verdicts import rough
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

    def make_map(self, revision: int, threshold: float | None) -> None:
        def work() -> None:
            given = {
                key: value for key, value in self._options.given().items() if key in _PASSED_ON
            }
            output, replaces = self._map_output()
            arguments = self._options.scene, str(self._labels), str(output)
            options = commands.Classify(*arguments, threshold=threshold, overwrite=replaces)
            self.mapped = self._execute("classify", options.replaced(**given))
            self.mapped_from, self.check, self.assessed = (revision, threshold), None, None

        self._start("map", work)

    def draw_points(self, size: int) -> None:
        if not (mapped := self.mapped):
            raise InputError("Make the map first.")

        def work() -> None:
            path = Path(mapped.outputs["map"])
            sample = self._execute("points", commands.Points(path, path.parent, size=size))
            self.check = PointCheck(Path(sample.outputs["points"]), self._grid, path)

        self._start("points", work)

    def assess(self) -> None:
        if not (check := self.check):
            raise InputError("There are no validation points.")
        if not (path := check.map):
            raise InputError(
                f"Your answers are saved, but their map is not beside {check.path}. For the "
                f"estimates, run: rselm assess MAP {check.path.name}"
            )

        def work() -> None:
            options = commands.Assess(path, check.path, path.parent, design="stratified")
            self.assessed = self._execute("assess", options.replaced(overwrite=True))

        self._start("assess", work)

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._thread.is_alive():
            self._thread.join()

    def outputs(self) -> dict[str, str]:
        """The main files that have been written."""
        named = (
            {key: self.mapped.outputs[key] for key in ("map", "report_html")} if self.mapped else {}
        )
        named |= {"points": str(self.check.path)} if self.check else {}
        return named | (
            {"assessment": self.assessed.outputs["report_html"]} if self.assessed else {}
        )

    def _map_output(self) -> tuple[Path, bool]:
        """A free name, or else that of this page's last map, if no points were drawn from it."""
        if self.mapped and not os.path.lexists(
            _points_of(last := Path(self.mapped.outputs["map"]))
        ):
            return last, True
        stem = self._labels.stem.replace("_labels", "") + "_classified"
        names = chain([f"{stem}.tif"], (f"{stem}_{number}.tif" for number in count(2)))
        paths = map(self._labels.with_name, names)
        return next(
            path
            for path in paths
            if not any(
                map(os.path.lexists, (path, _points_of(path), path.with_suffix(".report.html")))
            )
        ), False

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


def describe_map(result: Result) -> dict[str, Any]:
    """What the page shows of the result of classify."""
    areas = result.methods[0].areas or []
    unit, estimate = AreaUnit.of(areas), result.whole_map_estimate
    rows = [
        [item.colour, item.name, unit.number(area), percent(unit.value(area) / unit.total(areas))]
        for item, area in zip(result.classes, areas, strict=True)
    ]
    return _described(result, ["Class", f"Mapped, {unit.name}", "Share"], rows) | {
        "file": result.outputs["map"],
        "headline": ""
        if estimate is None
        else f"The whole map is roughly {rough(estimate)} right.",
    }


def describe_assessment(result: Result) -> dict[str, Any]:
    """What the page shows of the result of assess."""
    main = result.methods[0]
    assert main.area_adjusted and main.areas
    unit, adjusted = AreaUnit.of(main.areas), main.area_adjusted
    rows = [
        [
            item.colour,
            item.name,
            unit.number(area),
            unit.estimate(estimate.area_ha, estimate.area_ha_ci95),
            *map(percent, (estimate.users_accuracy, estimate.producers_accuracy)),
        ]
        for item, area, estimate in zip(result.classes, main.areas, adjusted.classes, strict=True)
    ]
    header = ["Class", f"Mapped, {unit.name}", f"Estimated, {unit.name}", "User's", "Producer's"]
    accuracy = f"{percent(adjusted.overall_accuracy)} ± {percent(adjusted.overall_accuracy_ci95)}"
    headline = f"The map is {accuracy} right, by {result.validation.pixels:,} points."
    if adjusted.overall_accuracy_ci95 is None:
        headline = "An estimate needs two answers in every class of the map. Label more points."
    return _described(result, header, rows) | {
        "file": result.outputs["report_html"],
        "headline": headline,
    }


def _described(result: Result, header: list[str], rows: list[list[str]]) -> dict[str, Any]:
    shown = {"header": header, "rows": rows, "warnings": result.warnings}
    return shown | {"command": result.command_line}
