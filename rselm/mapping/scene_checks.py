"""Tell what was masked in a scene, and what perhaps should have been, as its windows pass."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.ground_area import count_values
from rselm.mapping.sinks.subgrid import CHECK_SIDE, SMALL_SIDE, Subgrid
from rselm.mapping.sources import SceneWindows
from rselm.mapping.streaming import Sink, WindowData, stream
from rselm.report.formats import pixel_share
from rselm.results import SceneSummary, SourceScene
from rselm.running.run import Run
from rselm.scenes.scene import CLOUD, NODATA, OTHER_FILL, OUTSIDE, STATUSES, VALID, ZERO_FILL, Scene

# The share of a scene from which undeclared fill gets a warning.
FILL_WARNING = 0.02
# From this share on, clouds leave such gaps that the user should add another scene.
CLOUD_WARNING = 0.05
# The clear observations of the sampled pixels, and each scene's pixels of clear, cloud and
# fill, with its warnings.
_Part = tuple[np.ndarray, list[tuple[str, list[Any], Sequence[str]]]]


class StatusCounts(Sink):
    takes_empty_windows = True

    def __init__(self, scene: Scene) -> None:
        self._scene, self.counts = scene, np.zeros(len(STATUSES), "int64")
        self.extract = _count_statuses

    def add(self, window: Window, part: np.ndarray) -> None:
        self.counts += part

    def report(self, remarks: Remarks) -> dict[str, int]:
        """Say what was masked, and return the number of pixels with each status."""
        scene, counts = self._scene, self.counts.copy()
        counts[OUTSIDE] += scene.grid.window.size - counts.sum()  # These were never read.
        if scene.cloud_layers and (counts[CLOUD] or not scene.sources):
            share = pixel_share(counts[CLOUD] / max(counts[CLOUD] + counts[VALID], 1))
            is_much = counts[CLOUD] > CLOUD_WARNING * (counts[CLOUD] + counts[VALID])
            say = remarks.warn if is_much else remarks.note
            say(
                f"Cloudy in all the scenes, and so left out: {counted(counts[CLOUD], 'pixel')}, or "
                f"{share} of those with data."
                if scene.sources
                else f"Masked as cloud or shadow: {share} of the pixels with data. "
                "--keep-clouds keeps them."
            )
        unchecked = [source.name for source in scene.sources if not source.clouds_checked]
        # A composite's clouds were dealt with when it was made.
        if unchecked or not (scene.cloud_layers or scene.kind == "composite"):
            remarks.note(f"Clouds were not checked in {listing(unchecked or [scene.name], 4)}.")
        if counts[ZERO_FILL]:
            remarks.note(
                f"In {scene.name}, {counted(counts[ZERO_FILL], 'pixel')} with 0 in every band were "
                "taken as fill. --nodata none keeps them."
            )
        if counts[OTHER_FILL]:
            remarks.note(
                f"In {scene.name}, {counted(counts[OTHER_FILL], 'pixel')} with a usual fill value, "
                "such as -9999, were taken as nodata. --nodata none keeps them."
            )
        counts[NODATA] += counts[OTHER_FILL]
        if scene.has_area_mask:
            outside = pixel_share(counts[OUTSIDE] / counts.sum())
            remarks.note(f"Outside the mask: {outside} of the scene.")
        if scene.grid.crs is None:
            remarks.warn(f"{scene.name} has no CRS, so areas are given in pixels only.")
        return {name: int(counts[at]) for at, name in enumerate(STATUSES) if at != OTHER_FILL}


class FillCheck(Sink):
    """Looks for pixels that have the same value in every band, which real ground does not."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._checked = scene, 0
        # The hint must give an integer exactly, and hide the rounding of a converted value.
        self._digits = 6 if scene.dtype == "float32" else 15
        self._uniform: Counter[float] = Counter()
        self.extract = partial(_find_uniform, Subgrid.over(scene.extent, CHECK_SIDE))

    def add(self, window: Window, part: tuple[int, Counter[float]]) -> None:
        self._checked += part[0]
        self._uniform.update(part[1])

    @property
    def share(self) -> float:
        """How much of the valid pixels the commonest such value takes."""
        return max(self._uniform.values(), default=0) / max(self._checked, 1)

    def report(self, remarks: Remarks) -> None:
        if self.share > FILL_WARNING:
            value = max(self._uniform, key=lambda value: (self._uniform[value], value))
            stored = f"{self._scene.stored_value(value):.{self._digits}g}"
            remarks.warn(
                f"{self.share:.0%} of the scene is {stored} in every band, and counts as valid. If "
                f"that is fill, add --nodata {stored}."
            )


def require_valid_pixels(scene: Scene, summary: SceneSummary) -> None:
    statuses = [name for name, count in (summary.pixels or {}).items() if count]
    if STATUSES[VALID] not in statuses:
        why = scene.why_all_cloud if STATUSES[CLOUD] in statuses else "Check --nodata and --mask."
        raise InputError(f"{scene.name} has no valid pixel ({listing(statuses)}). {why}")


def _count_statuses(data: WindowData) -> np.ndarray:
    if not data.status.max():  # Most windows are wholly valid.
        return np.array([data.status.size, *[0] * (len(STATUSES) - 1)])
    return count_values(data.status, len(STATUSES))


def _find_uniform(subgrid: Subgrid, data: WindowData) -> tuple[int, Counter[float]]:
    """How many pixels were checked, and how many are uniform at each value."""
    pixels = subgrid.pick(data.values, data.window)[:, subgrid.pick(data.valid, data.window)]
    is_uniform = (pixels == pixels[0]).all(axis=0) & (len(pixels) >= 3)
    return pixels.shape[1], Counter(pixels[0, is_uniform].tolist())


class ClearCounts(Sink):
    takes_empty_windows = True

    def __init__(self, scene: Scene) -> None:
        self._sources, self._subgrid = scene.sources, Subgrid.over(scene.extent, SMALL_SIDE)
        self._counts = np.zeros((len(scene.sources), 3), "int64")
        self._rows = {source.name: at for at, source in enumerate(scene.sources)}
        self._remarks: dict[str, Remarks] = {}
        # The number of clear observations. It is -1 where no scene has data.
        self.image = np.full(self._subgrid.shape if scene.sources else (0, 0), -1, "int16")
        self.extract = partial(_count, self._subgrid)

    def add(self, window: Window, part: _Part) -> None:
        self._subgrid.put(self.image, window, part[0])
        for source, counts, warnings in part[1]:
            self._counts[self._rows[source]] += counts
            for text in warnings:
                self._remarks.setdefault(source, Remarks()).warn(text)

    def report(self, remarks: Remarks) -> list[SourceScene]:
        """The scenes with their clear shares. Warn of those that add nothing."""
        remarks.fold(list(self._remarks.values()), list(self._remarks))
        sources = [
            replace(source, clear_share=clear / (clear + cloud) if clear + cloud else None)
            for source, (clear, cloud, _) in zip(self._sources, self._counts.tolist(), strict=True)
        ]
        for share, state in ((0, "are all cloud"), (None, "have no data")):
            if names := [source.name for source in sources if source.clear_share == share]:
                remarks.note(
                    f"These scenes {state} in the area, and add nothing: {listing(names, 4)}."
                )
        if names := [s.name for s, fill in zip(sources, self._counts[:, 2], strict=True) if fill]:
            remarks.note(
                f"Undeclared fill, such as 0 or -9999, was left out of {listing(names, 4)}. "
                "--nodata none keeps it."
            )
        return [s if s.clouds_checked else replace(s, clear_share=None) for s in sources]


def _count(subgrid: Subgrid, data: WindowData) -> _Part | None:
    if not data.observed:
        return None
    is_inside, counts = data.status != OUTSIDE, list[Any]()
    seen = np.zeros(data.window.shape, "int16")
    for source, window, status, warnings in data.observed:
        if (shared := window.overlap(data.window)).size:
            part, index = status[shared.within(window)], shared.within(data.window)
            clear, cloud = ((part == kind) & is_inside[index] for kind in (VALID, CLOUD))
            seen[index] += clear
            fill = ((part == ZERO_FILL) | (part == OTHER_FILL)) & is_inside[index]
            counts.append((source, [*map(np.count_nonzero, (clear, cloud, fill))], warnings))
    seen, status = (subgrid.pick(array, data.window) for array in (seen, data.status))
    return np.where(status <= CLOUD, seen, -1), counts


class SceneChecks:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._statuses = scene, StatusCounts(scene)
        self.fill, self.clear_counts = FillCheck(scene), ClearCounts(scene)
        self.sinks: list[Sink] = [self._statuses, self.fill, self.clear_counts]

    def summary(self, remarks: Remarks) -> SceneSummary:
        summary = self._scene.summary(self._statuses.report(remarks))
        self.fill.report(remarks)
        return replace(summary, sources=self.clear_counts.report(remarks))


def read_scene(run: Run, scene: Scene, step: str, sinks: Sequence[Sink] = ()) -> SceneSummary:
    """Pass the whole scene to ``sinks``, without a model."""
    checks = SceneChecks(scene)
    stream(run, SceneWindows(scene), [*checks.sinks, *sinks], step)
    return checks.summary(run.remarks)
