"""Sinks that tell which pixels of a scene were masked, and which perhaps should have been."""

from collections import Counter
from functools import partial

import numpy as np

from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.ground_area import count_values
from rselm.mapping.sinks.subgrid import CHECK_SIDE, Subgrid
from rselm.mapping.streaming import Sink, WindowData
from rselm.results import SceneSummary
from rselm.results.formats import pixel_share
from rselm.scenes.scene import CLOUD, OUTSIDE, STATUSES, VALID, ZERO_FILL, Scene

# The share of a scene from which undeclared fill gets a warning.
FILL_WARNING = 0.02
# From this share on, clouds leave such gaps that the user should add another scene.
CLOUD_WARNING = 0.05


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
        if scene.masks_clouds and (counts[CLOUD] or not scene.sources):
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
        if counts[ZERO_FILL]:
            remarks.note(
                f"{scene.name} declares no nodata, so {counted(counts[ZERO_FILL], 'pixel')} with 0 "
                "in every band were taken as fill. --nodata none keeps them."
            )
        if scene.has_area_mask:
            outside = pixel_share(counts[OUTSIDE] / counts.sum())
            remarks.note(f"Outside the mask: {outside} of the scene.")
        if scene.grid.crs is None:
            remarks.warn(f"{scene.name} has no CRS, so areas are given in pixels only.")
        return dict(zip(STATUSES, counts.tolist(), strict=True))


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


def require_valid_pixels(scene: SceneSummary) -> None:
    statuses = [name for name, count in (scene.pixels or {}).items() if count]
    if STATUSES[VALID] not in statuses:
        raise InputError(
            f"{scene.name} has no valid pixel ({listing(statuses)}). Check --nodata, --mask and "
            "--keep-clouds."
        )


def _count_statuses(data: WindowData) -> np.ndarray:
    if not data.status.max():  # Most windows are wholly valid.
        return np.array([data.status.size, *[0] * (len(STATUSES) - 1)])
    return count_values(data.status, len(STATUSES))


def _find_uniform(subgrid: Subgrid, data: WindowData) -> tuple[int, Counter[float]]:
    """How many pixels were checked, and how many are uniform at each value."""
    pixels = subgrid.pick(data.values, data.window)[:, subgrid.pick(data.valid, data.window)]
    is_uniform = (pixels == pixels[0]).all(axis=0) & (len(pixels) >= 3)
    return pixels.shape[1], Counter(pixels[0, is_uniform].tolist())
