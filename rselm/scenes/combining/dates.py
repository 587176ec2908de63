"""A series of dates. Each date's bands are features, and its gaps are filled from the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.scenes.combining.members import Members
from rselm.scenes.combining.mosaic import lay_over
from rselm.scenes.scene import VALID, Block, Scene

# The days between a model's date and the nearest scene: two Landsat revisits, and a season.
GAP_WARNING, LARGEST_GAP = 32, 92


@dataclass(frozen=True, kw_only=True)
class DatedScene(Scene):
    combined: Members  # By day.
    seen: tuple[int, ...]  # The day of each group. Days are ordinal numbers, in rising order.
    days: tuple[int, ...]  # The days whose bands it gives.

    def read(self, window: Window, rasters: Rasters) -> Block:
        bands = len(self.bands) // len(self.days)
        touching = self.combined.touching(window)
        values = np.zeros((len(self.seen), bands, *window.shape), self.dtype)
        with np.errstate(over="ignore"):  # Only invalid pixels can overflow.
            blocks = [
                lay_over(layers, touching.get(at, ()), window, rasters)
                for at, layers in enumerate(values)
            ]
        statuses = np.array([block.status for block in blocks])
        values = filled_in_time(values, statuses == VALID, self.seen, self.days)
        observed = tuple(item for block in blocks for item in block.observed)
        return Block(values.reshape(-1, *window.shape), statuses.min(axis=0), observed)


def filled_in_time(
    values: np.ndarray, clear: np.ndarray, days: Sequence[int], wanted: Sequence[int]
) -> np.ndarray:
    """Interpolate linearly between each pixel's clear days. Beyond them, take the nearest.

    ``values`` is days x bands x rows x columns, and can be overwritten. ``clear`` has no bands.
    """
    count, bands, *shape = values.shape
    values, clear = values.reshape(count, bands, -1), clear.reshape(count, -1)
    # For each day and pixel, the last clear day up to it and the first one from it on.
    before, after = (np.full((count + 1, clear.shape[1]), none, "int16") for none in (-1, count))
    for at in range(count):
        before[at + 1] = np.where(clear[at], at, before[at])
        after[count - 1 - at] = np.where(clear[count - 1 - at], count - 1 - at, after[count - at])
    is_seen, times, flat = before[-1] >= 0, np.array(days) - days[0], values.ravel()
    is_same = list(days) == list(wanted)
    result = values if is_same else np.zeros((len(wanted), *values.shape[1:]), values.dtype)
    for target, day in zip(result, np.array(wanted) - days[0], strict=True):
        earlier, later = before[times.searchsorted(day, "right")], after[times.searchsorted(day)]
        pixels = np.flatnonzero(is_seen & (earlier != later) if is_same else is_seen)
        first, last = earlier[pixels].astype(np.intp), later[pixels].astype(np.intp)
        first, last = np.where(first < 0, last, first), np.where(last == count, first, last)
        share = ((day - times[first]) / np.maximum(times[last] - times[first], 1)).astype("float32")
        first, last = (at * values[0].size + pixels for at in (first, last))
        for band, layer in enumerate(target):
            source = flat[band * len(layer) :]
            start = source.take(first)
            layer[pixels] = start + share * (source.take(last) - start)
    return result.reshape(len(wanted), bands, *shape)


def days_for_model(needed: Sequence[date], given: Sequence[date], remarks: Remarks) -> list[int]:
    """The model's days of the year, in the years of the scenes, as ordinal numbers."""
    have = np.array([day.toordinal() for day in given])

    def moved(day: date, years: int) -> int:
        return date(day.year + years, 1, 1).toordinal() + day.timetuple().tm_yday - 1

    def gap(day: int) -> int:
        return int(np.abs(have - day).min())

    # All dates move by the same years if they can, so that a season across New Year stays whole.
    shifts = range(given[0].year - needed[-1].year - 1, given[-1].year - needed[0].year + 2)
    fitting = [n for n in shifts if all(gap(moved(day, n)) <= LARGEST_GAP for day in needed)]
    if len(fitting) > 1 and list(needed) != list(given):
        raise InputError(
            f"The scenes run from {given[0]} to {given[-1]}, so the model's dates could start in "
            f"{' or in '.join(str(needed[0].year + n) for n in fitting)}. Give only the scenes "
            "of the year to map."
        )
    best = min(
        shifts, key=lambda years: (sum(gap(moved(day, years)) for day in needed), abs(years))
    )
    days = [moved(day, best) for day in needed]
    days = [
        day
        if gap(day) <= GAP_WARNING
        else min((moved(trained, years) for years in shifts), key=gap)
        for trained, day in zip(needed, days, strict=True)
    ]

    def beyond(most: int) -> str:
        pairs = zip(needed, days, strict=True)
        return listing(f"{trained.day} {trained:%B}" for trained, day in pairs if gap(day) > most)

    if missing := beyond(LARGEST_GAP):
        raise InputError(
            f"The model needs dates that no scene is within {LARGEST_GAP} days of, in any year: "
            f"{missing}. Add scenes of those seasons, or train on the seasons that you have."
        )
    if far := beyond(GAP_WARNING):
        remarks.warn(
            f"No scene is within {GAP_WARNING} days of these dates of the model: {far}. Expect a "
            "poorer map than the validation figures say."
        )
    if list(needed) != list(given):
        remarks.note("The scenes were interpolated to the days of the year that the model has.")
    return days
