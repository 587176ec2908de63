"""Open scenes and their labels, and pool their labelled pixels under one legend."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rselm.core import limits
from rselm.core.legend import NO_CLASS, Legend
from rselm.core.messages import listing
from rselm.core.options.mapping import LegendOptions
from rselm.core.options.scenes import AreaOptions
from rselm.core.options.training import LabelOptions, TrainingOptions, ValidationOptions
from rselm.core.results import ClassSummary
from rselm.errors import InputError
from rselm.features.context import features_for
from rselm.labels.interface import Dropped, LabelRequest, Labels, edge_words
from rselm.labels.opening import open_labels
from rselm.learners.elm.predictor import compile_early
from rselm.mapping.pipeline import Pipeline, step_settings
from rselm.maps.user_legend import read_legend
from rselm.running.run import Run
from rselm.scenes.read_ahead import ReadAhead
from rselm.scenes.scene import Scene
from rselm.training.pooling import open_scenes, pool
from rselm.training.samples import LabelSamples, Samples, read_samples
from rselm.training.scene_features import features_of


@dataclass(frozen=True)
class TrainingInputs:
    """Scenes and labels that are open, but whose pixels have not been read."""

    scenes: list[Scene]
    labels: list[Labels]
    validation: Labels | None  # These lie on the first scene.
    to_map: Scene  # The first scene. Its first windows may already be decoded.

    @property
    def files(self) -> list[str]:
        owners: list[Any] = [
            *self.scenes,
            *self.labels,
            *([self.validation] if self.validation else []),
        ]
        return [file for owner in owners for file in owner.files]


@dataclass(frozen=True)
class GroundTruth:
    """The labelled pixels of all scenes, under one legend."""

    inputs: TrainingInputs
    pipeline: Pipeline  # Its features are those of the pixels.
    legend: Legend  # It has only the classes that have pixels.
    pixels: Samples
    classes: list[ClassSummary]  # Classes that only the validation labels have come last.
    validation: Samples | None


def open_inputs(
    run: Run, pairs: Sequence[tuple[Any, Any]], will_map: bool = False
) -> TrainingInputs:
    run.tell(0.0, "Opening the inputs")
    options, design = run.options[LabelOptions], run.options[ValidationOptions]
    user = read_legend(run.options[LegendOptions].legend, run.remarks)
    locations, labelled = map(list, zip(*pairs, strict=True))
    scenes = open_scenes(run, locations, [*labelled, design.validation])
    to_map = _with_head_start(run, scenes[0]) if will_map else scenes[0]
    is_cropped = run.options[AreaOptions].crop
    asked = partial(LabelRequest, options=options, legend=user, is_cropped=is_cropped)
    labels = [
        open_labels(asked(location), scene.grid, run.remarks)
        for scene, (_, location) in zip(scenes, pairs, strict=True)
    ]
    validation = None
    if design.validation is not None:
        own = LabelOptions(design.validation_field, design.validation_layer, options.encoding)
        codes = labels[0].legend.codes
        request = LabelRequest(
            design.validation,
            own,
            "validation labels",
            "--validation-",
            options.field,
            codes,
            is_reference=True,
            fallback_crs=options.labels_crs,
            is_cropped=is_cropped,
        )
        validation = open_labels(request, scenes[0].grid, run.remarks)
    return TrainingInputs(scenes, labels, validation, to_map)


def _with_head_start(run: Run, scene: Scene) -> Scene:
    """Opening the labels keeps one core busy with imports. Another can prepare the mapping."""
    ahead = ReadAhead(**scene.description(), inner=scene)

    def prepare() -> None:
        ahead.fill(run.rasters)
        compile_early(run.options[TrainingOptions].activation, scene.dtype)

    run.pool.submit(prepare)
    return ahead


def read_ground_truth(run: Run, inputs: TrainingInputs) -> GroundTruth:
    pipeline = _pipeline(run.part(0, 0), inputs.scenes)
    options, count = run.options[TrainingOptions], len(inputs.scenes)
    first = inputs.labels[0].name
    is_foreign = any(labels.has_foreign_names for labels in inputs.labels)
    legend, parts, placed = inputs.labels[0].legend, [], []
    for at, (scene, labels) in enumerate(zip(inputs.scenes, inputs.labels, strict=True)):
        legend, positions = legend.matched(
            labels.legend, labels.name, first, run.remarks, is_foreign
        )
        found = read_samples(
            run.part(at / count, (at + 1) / count), scene, labels, pipeline, options
        )
        placed.append((found, positions))
        parts.append(found.pixels.reclassed(positions))
    pixels, covered = pool(inputs.scenes, parts, pipeline.features, run.remarks)
    classes = summarise_classes(legend, placed, pixels)
    present = _usable_classes(run, classes, inputs.labels[0].name)
    _check_background(run, classes, inputs.scenes)
    training = sum(min(item.labelled_pixels, options.per_class) for item in classes)
    limits.require_at_most(
        training, limits.TRAINING_PIXELS, "Training pixels", "Lower --per-class."
    )
    pixels = pixels.reclassed(
        [present.index(at) if at in present else NO_CLASS for at in range(len(legend))]
    )
    legend, classes = legend.keep(present), [classes[at] for at in present]

    validation = None
    if reference := inputs.validation:
        is_foreign |= reference.has_foreign_names
        union, positions = legend.matched(
            reference.legend, reference.name, first, run.remarks, is_foreign
        )
        found = read_samples(
            run.part(1, 1), inputs.scenes[0], reference, pipeline, options, exclude=covered
        )
        if not len(found.pixels):
            raise InputError(
                f"{reference.name} has no usable pixel that is not also a training label. Give "
                "other labels to --validation."
            )
        validation = found.pixels.reclassed(positions)
        classes += summarise_classes(union, [], pixels)[len(legend) :]
    return GroundTruth(inputs, pipeline, legend, pixels, classes, validation)


def _pipeline(run: Run, scenes: list[Scene]) -> Pipeline:
    options, bands = run.options[TrainingOptions], len(scenes[0].bands)
    features = features_of(run, scenes) if options.best else features_for(bands, options.context)
    return Pipeline.of(features, step_settings(options))


def summarise_classes(
    legend: Legend, placed: Sequence[tuple[LabelSamples, Sequence[int]]], kept: Samples
) -> list[ClassSummary]:
    """Add up the counts of several label files. Each comes with its classes' legend positions."""
    pixels = np.zeros(len(legend), "int64")
    one_per_patch = np.unique(kept.patches, return_index=True)[1]
    patches = np.bincount(kept.classes[one_per_patch], minlength=len(legend))
    dropped: list[Counter[str]] = [Counter() for _ in legend]
    for found, positions in placed:
        np.add.at(pixels, positions, found.counts)
        for (reason, own), count in sorted(found.labels.dropped.items()):
            dropped[positions[own]][reason.value] += count
    return [
        ClassSummary(
            item.code,
            item.name,
            item.colour,
            int(pixels[at]),
            patches=int(patches[at]),
            dropped=dict(dropped[at]),
        )
        for at, item in enumerate(legend)
    ]


def _check_background(run: Run, classes: list[ClassSummary], scenes: list[Scene]) -> None:
    largest = max(classes, key=lambda item: item.labelled_pixels)
    share = largest.labelled_pixels / sum(item.labelled_pixels for item in classes)
    if share > 0.9 and largest.labelled_pixels > sum(scene.extent.size for scene in scenes) / 3:
        if largest.name == "0" and len(classes) > 2:
            raise InputError(
                f"The code 0 is {share:.0%} of the labels, so it may be only their background. If "
                "so, remove it or declare it as the raster's nodata. If it is a class, name it "
                "with --legend."
            )
        run.remarks.alert(
            f"The class {largest.name} is {share:.0%} of the labels, and much of the scene. If it "
            "is only their background, remove it or declare it as the raster's nodata."
        )


def _usable_classes(run: Run, classes: list[ClassSummary], source: str) -> list[int]:
    """The positions of the classes that have pixels. Raises if there are fewer than two."""
    present = [at for at, item in enumerate(classes) if item.labelled_pixels]
    lost = [item for item in classes if not item.labelled_pixels]
    # The reasons are keys of the JSON report, so only this message words them for --crop.
    words = edge_words(False)[0], edge_words(run.options[AreaOptions].crop)[0]
    why = listing(
        f"{item.name} ({item.why_dropped.replace(*words) or 'none on the scene'})" for item in lost
    )
    if len(present) < 2:
        remedy = "Label valid pixels of the scene"
        if any(Dropped.ON_CLOUD in item.dropped for item in lost):
            remedy += ", or add --keep-clouds"
        has = f"only one class, {classes[present[0]].name}," if present else "no class"
        raise InputError(
            f"{source} gives {has} with usable pixels, and a map needs two or more. "
            + (
                f"Lost: {why}. {remedy}."
                if lost
                else "Label another class, or choose another --field."
            )
        )
    if lost:
        run.remarks.alert(f"Left out of the map, with no usable pixel: {why}.")
    return present
