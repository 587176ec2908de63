"""Give each parcel one result in the maps, and write the parcels with their results.

A parcel can span any windows, so its result is known only after the last. The mapped windows wait
in a temporary file until then, which is quicker than mapping them twice.
"""

import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rselm.base.legend import NO_CLASS
from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.labels.parcels import ParcelPixels, Parcels
from rselm.map_files.parcel_file import write_parcels
from rselm.map_files.vector_styles import Category, layer_style
from rselm.mapping.parcel_evidence import ParcelEvidence, sum_evidence
from rselm.mapping.sinks.subgrid import CONFIDENCE_SIDE, Subgrid
from rselm.mapping.streaming import Pick, Sink, WindowData, WindowSource
from rselm.model.classes import Classes
from rselm.model.model import Model
from rselm.model.pipeline import Pipeline
from rselm.model.target import Target
from rselm.model.values import Values
from rselm.outputs.files import Stage
from rselm.results import ParcelSummary


class ParcelMaps(Sink, WindowSource):
    """It takes the windows as they are mapped, and gives them again with the parcels' results."""

    def __init__(
        self, parcels: Parcels, model: Model, extent: Window, keeps_scores: bool, folder: Path
    ) -> None:
        self._parcels, self._model, self._lock = parcels, model, threading.Lock()
        self._evidence = {
            method: ParcelEvidence(model.pipeline, len(parcels), model.target)
            for method in model.predictors
        }
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (`close` closes it.)
        self._stored: dict[Window, tuple[int, int]] = {}  # Where each lies in the file.
        # Unless a raster needs every score, only those of the report's picture are kept.
        subgrid = None if keeps_scores else Subgrid.over(extent, CONFIDENCE_SIDE)
        self.extract = _Extract(parcels.pixels, model.pipeline, model.target, subgrid)

    def close(self) -> None:
        self._file.close()

    def add(self, window: Window, part: tuple[dict[str, Any], bytes]) -> None:
        for method, sums in part[0].items():
            self._evidence[method].add(sums)
        self._stored[window] = self._file.tell(), self._file.write(part[1])

    @property
    def windows(self) -> list[Window]:
        return list(self._stored)

    def open(self, rasters: Rasters) -> Callable[[Window], WindowData]:
        decided = self._decided
        parcel_scores = decided[self._model.main_method][0]

        def read(window: Window) -> WindowData:
            with self._lock:
                self._file.seek(self._stored[window][0])
                content = self._file.read(self._stored[window][1])
            maps, scores, runs, unfamiliar = pickle.loads(content)
            main = next(iter(maps.values()))
            valid = main != NO_CLASS if main.ndim == 2 else ~np.isnan(main[0])
            owners = runs.painted(window.shape, self._parcels.pixels.sizes)
            owners[~valid] = -1

            def with_parcels(
                image: np.ndarray, results: np.ndarray, owners: np.ndarray
            ) -> np.ndarray:
                return np.where(owners >= 0, results.take(owners, axis=-1), image)

            def score_pixels(pick: Pick) -> np.ndarray:
                return with_parcels(scores, parcel_scores, pick(owners))

            maps = {
                name: with_parcels(image, decided[name][1], owners) for name, image in maps.items()
            }
            data = WindowData(window, valid=valid, maps=maps, unfamiliar=unfamiliar)
            if scores.shape[1:] == window.shape:
                data.scores = with_parcels(scores, parcel_scores, owners)
            else:
                data.score_pixels = score_pixels
            return data

        return read

    def write(
        self, path: Path, stage: Stage, more: Mapping[str, np.ndarray], remarks: Remarks
    ) -> ParcelSummary:
        """Write the parcels' file. ``more`` has further fields for it."""
        parcels, target, method = self._parcels, self._model.target, self._model.main_method
        (scores, results), pixels = self._decided[method], self._evidence[method].pixels
        style, is_missing = None, pixels == 0
        if is_missing.all():
            raise InputError(
                f"No parcel of {parcels.name} has a clear pixel. See what is masked with rselm "
                "info."
            )
        if isinstance(target, Classes):
            legend, every = target.legend, target.probabilities(method, scores, axis=0)
            fields = {
                "mapped_code": np.array(legend.codes, "int32").take(results, mode="clip"),
                "mapped_class": np.array(legend.names, object).take(results, mode="clip"),
                "confidence": target.confidence(scores, every, axis=0).astype(float).round(3),
            }
            marks = [Category(item.code, item.name, item.colour, "#333333") for item in legend]
            marks.append(Category("", "no clear pixel", "#ffffff00", "#333333"))
            style = layer_style(categories=("mapped_code", 2, marks))
        else:
            assert isinstance(target, Values)
            names = (f"mapped_{name}" for name in target.names)
            fields = dict(zip(names, results.astype(float), strict=True))
        fields = {name: np.ma.masked_array(column, is_missing) for name, column in fields.items()}
        write_parcels(
            path, stage, parcels.table, {**fields, "pixels": pixels, **more}, style, remarks
        )
        self._note_missing(is_missing, remarks)
        return ParcelSummary(parcels.name, len(parcels), int((~is_missing).sum()))

    @property
    def fingerprint(self) -> bytes:
        """The waiting windows end with the run, so no later run can take up its tiles."""
        return os.urandom(16)

    @cached_property
    def _decided(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {method: self._decide(method) for method in self._evidence}

    def _decide(self, method: str) -> tuple[np.ndarray, np.ndarray]:
        """The scores of the parcels, and their classes or values. Parcels are on the last axis."""
        target, evidence = self._model.target, self._evidence[method]
        scores = target.adjusted(method, evidence.scores())
        return scores[:, 0], target.decode(scores.copy(), evidence.pixels[None] > 0)[..., 0, :]

    def _note_missing(self, is_missing: np.ndarray, remarks: Remarks) -> None:
        parcels = self._parcels
        covered = np.flatnonzero(is_missing & (parcels.pixels.sizes > 0))
        for rows, why in (
            (parcels.off_grid, "outside the mapped area"),
            (covered, "with no clear pixel"),
        ):
            if len(rows):
                ids = listing(parcels.ids(rows))
                remarks.note(
                    f"There is no result for {counted(len(rows), 'parcel')} {why} (ids: {ids})."
                )


@dataclass(frozen=True)
class _Extract:
    pixels: ParcelPixels
    pipeline: Pipeline
    target: Target
    subgrid: Subgrid | None

    def __call__(self, data: WindowData) -> tuple[dict[str, Any], bytes]:
        runs = self.pixels.runs(data.window)
        sums = {
            method: sum_evidence(self.pipeline, self.target.limited(scores), data.valid, runs)
            for method, scores in data.unsmoothed.items()
            if len(runs.whole.owners) or len(runs.core.owners)
        }
        scores = self.subgrid.pick(data.scores, data.window) if self.subgrid else data.scores
        return sums, pickle.dumps((data.maps, scores, runs.whole, data.unfamiliar), 5)
