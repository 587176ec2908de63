"""Give each labelled parcel a class with a model that never saw it, and list the doubtful ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas
import shapely

from rselm.accuracy.metrics import measure
from rselm.accuracy.uncertainty import ComparedPixels
from rselm.base.legend import NO_CLASS
from rselm.base.messages import counted
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.labels.parcels import ParcelRuns, Parcels
from rselm.labels.vector_labels import VectorLabels
from rselm.learners.learner import Predictor
from rselm.mapping.parcel_evidence import ParcelEvidence, Sums, sum_evidence
from rselm.model.classes import Classes
from rselm.results import DoubtedParcel, ParcelSummary
from rselm.running.run import Run
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import VALID
from rselm.training.classes.folds import ValidationPlan
from rselm.training.classes.parcel_labels import LabelledParcels, members_of
from rselm.training.classes.samples import ClassSamples

# A doubted parcel with fewer pixels is listed last, since it may be only too small to be seen.
FEW_PIXELS = 10


def with_parcels(run: Run, samples: ClassSamples, parcels: Parcels) -> ClassSamples:
    """The samples, less every pixel that would let a tested parcel train."""
    [scene], pixels = samples.inputs.scenes, samples.pixels
    near, tested = samples.neighbours, samples.validation
    training, validation = members_of(run, scene, parcels, pixels.pixel_ids), None
    if near:
        # A neighbour trains with its point, so it must lie in no parcel that the point is not in.
        rows, around = members_of(run, scene, parcels, near.pixel_ids)
        pairs = near.points[rows] * len(parcels) + around
        is_apart = ~np.isin(pairs, training.rows * len(parcels) + training.parcels)
        near = near.take(np.delete(np.arange(len(near)), rows[is_apart]))
    if tested and (reference := samples.inputs.validation):
        holders = members_of(run, scene, parcels, tested.pixel_ids).holders(len(tested))
        if (is_trained := np.isin(holders, training.parcels)).all():
            raise InputError(
                f"Every label of {reference.name} lies in a parcel that also trains. Give labels "
                "in other parcels to --validation."
            )
        if is_trained.any():
            count = counted(int(is_trained.sum()), "pixel")
            run.remarks.note(f"Dropped from {reference.name}: {count} in parcels that also train.")
        tested = tested.take(~is_trained)
        validation = members_of(run, scene, parcels, tested.pixel_ids)
    labelled = LabelledParcels(parcels, training, validation)
    return replace(samples, validation=tested, neighbours=near, parcels=labelled)


@dataclass(frozen=True)
class ParcelTest:
    """The held-out scores of the parcels. Each array has a row for every parcel."""

    samples: ClassSamples
    parcels: Parcels
    declared: np.ndarray  # The labelled class, or NO_CLASS.
    are_labels: bool  # Whether the labels are these very polygons.
    scores: dict[str, np.ndarray]  # By method, as in the map, with a column for each class.
    pixels: np.ndarray  # The clear pixels that were scored, or 0 if the parcel is not tested.

    def at_pixels(self, method: str, scores: np.ndarray, holders: np.ndarray) -> np.ndarray:
        """The scores of tested pixels, where those in a parcel get the parcel's."""
        in_parcel = (holders >= 0) & (self.pixels[holders] > 0)
        return np.where(in_parcel[:, None], self.scores[method][holders], scores)

    def report(self, target: Classes, method: str) -> tuple[ParcelSummary, dict[str, np.ndarray]]:
        """The accuracy and the doubted parcels, and further fields for the parcels' file."""
        parcels, declared, scores = self.parcels, self.declared, self.scores[method]
        names = np.array([item.name for item in self.samples.classes], object)
        is_tested, winners = (self.pixels > 0) & (declared != NO_CLASS), scores.argmax(axis=1)
        rows = np.flatnonzero(is_tested)
        summary = ParcelSummary(parcels.name, len(parcels), 0, len(rows))
        # Parcels of one class cannot show how many others would be mapped as it.
        if len(rows) and (not self.samples.background or declared[rows].any()):
            counts = measure("", ComparedPixels(winners[rows], declared[rows], rows, len(names)))
            summary = replace(
                summary,
                accuracy_by_parcel=counts.overall_accuracy,
                accuracy_by_parcel_interval=counts.overall_accuracy_interval,
                accuracy_by_area=float(
                    np.average((winners == declared)[rows], weights=self.pixels[rows])
                ),
            )
        if not self.are_labels:
            return summary, {}
        every = target.probabilities(method, scores, axis=1)
        is_declared = declared[:, None] == np.arange(every.shape[1])
        belief = (every * is_declared).sum(axis=1, dtype=float).round(3)
        doubted = rows[(winners != declared)[rows]]
        doubted = doubted[
            np.lexsort((-self.pixels[doubted], belief[doubted], self.pixels[doubted] < FEW_PIXELS))
        ]
        columns = (
            names[declared[doubted]],
            names[winners[doubted]],
            belief[doubted].tolist(),
            self.pixels[doubted].tolist(),
        )
        listed = [DoubtedParcel(*row) for row in zip(parcels.ids(doubted), *columns, strict=True)]
        fields = {
            "held_out_class": names[winners],
            "declared_probability": belief,
            "doubted": winners != declared,
        }
        masked = {name: np.ma.masked_array(column, ~is_tested) for name, column in fields.items()}
        return replace(summary, doubted=listed), dict(masked)


def try_parcels(
    run: Run,
    samples: ClassSamples,
    plan: ValidationPlan,
    predictors: Mapping[str, Sequence[Predictor]],
    target: Classes,
) -> ParcelTest:
    """Score all the pixels of each labelled parcel with the predictors of its fold."""
    assert samples.parcels and plan.parcel_folds is not None
    [scene], parcels, pipeline = samples.inputs.scenes, samples.parcels.parcels, samples.pipeline
    declared, are_labels = _declared(samples)
    folds = np.where(declared == NO_CLASS, -1, plan.parcel_folds)
    outlines, reader = parcels.pixels.outlines, SceneReader(scene, run.rasters)

    def work(window: Window) -> list[tuple[str, Sums]]:
        polygons = outlines.near(window)
        if not len(polygons := polygons[folds[outlines.owners[polygons]] >= 0]):
            return []
        bounds = outlines.bounds[polygons]
        box = Window.around([*bounds[:, :2].min(axis=0), *bounds[:, 2:].max(axis=0)]).overlap(
            window
        )
        if not box.size:
            return []
        values, status, _ = reader.read(box.grown(pipeline.features.halo))
        features, valid = pipeline.features.compute(values, status == VALID)
        runs, sums = parcels.pixels.runs(box, polygons), []
        for fold in np.unique(folds[outlines.owners[polygons]]):
            own = [part.take(folds[part.owners] == fold) for part in runs]
            is_held = np.zeros(valid.size, bool)
            for part in own:
                is_held[part.pixels()[0]] = True
            if not len(held := np.flatnonzero(is_held)):
                continue
            image = features.reshape(len(features), -1).take(held, axis=1)[:, None]
            clear, within = valid.ravel()[held][None], ParcelRuns(*(r.among(held) for r in own))
            for name, by_fold in predictors.items():
                scores = by_fold[fold].scores(image, clear)
                sums.append((name, sum_evidence(pipeline, scores, clear, within)))
        return sums

    evidence = {name: ParcelEvidence(pipeline, len(parcels), target) for name in predictors}
    for parts in run.map(work, run.track(scene.windows, "Testing parcels")):
        for name, sums in parts:
            evidence[name].add(sums)
    scores = {name: target.adjusted(name, it.scores())[:, 0].T for name, it in evidence.items()}
    return ParcelTest(
        samples, parcels, declared, are_labels, scores, next(iter(evidence.values())).pixels
    )


def _declared(samples: ClassSamples) -> tuple[np.ndarray, bool]:
    """Each parcel's labelled class, and whether most of the labels are parcels."""
    assert samples.parcels
    parcels, inputs = samples.parcels.parcels, samples.inputs
    members = samples.parcels.validation or samples.parcels.training
    declared = members.commonest(
        (samples.validation or samples.pixels).classes, len(parcels), NO_CLASS
    )
    if not isinstance(labels := inputs.validation or inputs.labels[0], VectorLabels):
        return declared, False
    # Of a large class, only some pixels are kept, so a parcel can have none. Its own label counts.
    parts, outlines = labels.placed.parts, parcels.pixels.outlines
    sizes = np.bincount(labels.placed.owners, shapely.area(parts))
    drawn = _signatures(labels.placed.owners, shapely.bounds(parts), sizes)
    pairs = _signatures(outlines.owners, outlines.bounds, parcels.pixels.sizes)
    pairs = pairs.merge(drawn, on=[*drawn.columns[1:]], suffixes=("", "_label"))
    if 2 * pairs["feature_label"].nunique() < len(drawn):
        return declared, False
    positions = {item.name: at for at, item in enumerate(samples.classes)}
    rest = 1 if samples.background else NO_CLASS
    table = np.full(NO_CLASS + 1, NO_CLASS)
    table[: len(labels.legend)] = [positions.get(name, rest) for name in labels.legend.names]
    # If a polygon stands twice, the label of the same row is set last, and so stays.
    pairs = pairs.iloc[np.argsort(pairs["feature"] == pairs["feature_label"], kind="stable")]
    declared = np.full(len(parcels), NO_CLASS)
    declared[pairs["feature"]] = table[labels.classes[pairs["feature_label"]]]
    return declared, True


def _signatures(owners: np.ndarray, bounds: np.ndarray, sizes: np.ndarray) -> Any:
    """For each feature, some numbers that only a feature of the same shape shares."""
    table = pandas.DataFrame(bounds).groupby(owners).sum()
    return table.assign(size=sizes[table.index]).round(2).rename_axis("feature").reset_index()
