"""Open scenes and their labels, and pool their labelled pixels under one legend."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rselm import limits
from rselm.errors import InputError, listing
from rselm.geo.labels import LabelRequest, Labels, open_labels
from rselm.geo.scene import Scene, WantedBands, open_scene
from rselm.legend import NO_CLASS, Legend
from rselm.options import LabelOptions, SceneOptions, TrainingOptions, ValidationOptions
from rselm.results import ClassSummary
from rselm.workflows.gathering import Gathered, Pixels, gather
from rselm.workflows.run import Run

# Pooled scenes number their pixels from multiples of this.
PLACES_A_SCENE = 1 << 48


@dataclass(frozen=True)
class Sources:
    """Opened, but with no pixel read yet."""

    scenes: list[Scene]
    labels: list[Labels]
    validation: Labels | None  # on the first scene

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
    sources: Sources
    legend: Legend  # of the classes that have pixels
    pixels: Pixels
    classes: list[ClassSummary]  # those of the legend, then any that only the validation file has
    validation: Pixels | None


def open_sources(run: Run, pairs: Sequence[tuple[Any, Any]]) -> Sources:
    run.tell(0.0, "Opening the inputs")
    scenes = _open_scenes(run, [scene for scene, _ in pairs])
    options, design = run.options[LabelOptions], run.options[ValidationOptions]
    labels = [
        open_labels(LabelRequest(location, options), scene.grid, run.remarks)
        for scene, (_, location) in zip(scenes, pairs, strict=True)
    ]
    validation = None
    if design.validation is not None:
        own = LabelOptions(design.validation_field, design.validation_layer, options.encoding)
        has_zero = 0 in labels[0].legend.codes
        request = LabelRequest(
            design.validation, own, "validation labels", "--validation-", options.field, has_zero
        )
        validation = open_labels(request, scenes[0].grid, run.remarks)
    return Sources(scenes, labels, validation)


def read_ground_truth(run: Run, sources: Sources) -> GroundTruth:
    options, count = run.options[TrainingOptions], len(sources.scenes)
    first = sources.labels[0].name
    legend, parts, placed = sources.labels[0].legend, [], []
    for at, (scene, labels) in enumerate(zip(sources.scenes, sources.labels, strict=True)):
        legend, positions = legend.matched(labels.legend, labels.name, first, run.remarks)
        found = gather(run.part(at / count, (at + 1) / count), scene, labels, options)
        placed.append((found, positions))
        pixels, shift = found.pixels.reclassed(positions), at * PLACES_A_SCENE
        parts.append(
            replace(
                pixels,
                places=pixels.places + shift,
                patches=pixels.patches + shift,
                sources=pixels.sources + at,
            )
        )
    _warn_of_other_units(run, sources.scenes, parts)
    classes = summarise_classes(legend, placed)
    present = _usable_classes(run, classes, sources.labels[0].name)
    training = sum(min(item.labelled_pixels, options.per_class) for item in classes)
    limits.require_at_most(
        training, limits.TRAINING_PIXELS, "Training pixels", "Lower --per-class."
    )
    pixels = Pixels.join(parts).reclassed(
        [present.index(at) if at in present else NO_CLASS for at in range(len(legend))]
    )
    legend, classes = legend.keep(present), [classes[at] for at in present]

    validation = None
    if reference := sources.validation:
        union, positions = legend.matched(reference.legend, reference.name, first, run.remarks)
        found = gather(
            run.part(1, 1), sources.scenes[0], reference, options, exclude=parts[0].places
        )
        if not len(found.pixels):
            raise InputError(
                f"{reference.name} has no usable pixel that is not also a training label. Give "
                "other labels to --validation."
            )
        validation = found.pixels.reclassed(positions)
        classes += summarise_classes(union, [])[len(legend) :]
    return GroundTruth(sources, legend, pixels, classes, validation)


def summarise_classes(
    legend: Legend, placed: Sequence[tuple[Gathered, Sequence[int]]]
) -> list[ClassSummary]:
    """Add up the counts of label sets, given where each one's classes are in ``legend``."""
    pixels, patches = np.zeros((2, len(legend)), "int64")
    dropped: list[Counter[str]] = [Counter() for _ in legend]
    for found, positions in placed:
        np.add.at(pixels, positions, found.counts)
        firsts = np.unique(found.pixels.patches, return_index=True)[1]
        np.add.at(patches, np.array(positions)[found.pixels.classes[firsts]], 1)
        for (reason, own), count in sorted(found.labels.dropped.items()):
            dropped[positions[own]][reason] += count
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


def _open_scenes(run: Run, locations: list[Any]) -> list[Scene]:
    """The first scene sets the bands and their encoding; among sensors, the roles that all have."""
    options = run.options[SceneOptions]
    scenes = [open_scene(location, options, run.remarks) for location in locations]
    roles = [[band.role for band in scene.bands] for scene in scenes]
    shared = tuple(role for role in roles[0] if role and all(role in others for others in roles))
    if all(map(all, roles)) and 0 < len(shared) < len(roles[0]):
        run.remarks.warn(f"Only the bands that all scenes have are used: {listing(shared)}.")
        scenes[0] = open_scene(locations[0], replace(options, bands=shared), run.remarks)
    wanted = WantedBands(scenes[0].bands, len(scenes[0].offered))
    return [
        scenes[0],
        *(open_scene(location, options, run.remarks, wanted) for location in locations[1:]),
    ]


def _warn_of_other_units(run: Run, scenes: list[Scene], parts: list[Pixels]) -> None:
    """Other classes and seasons shift a band; only other units shift it by its whole range."""
    first = parts[0].features
    for scene, part in zip(scenes[1:], parts[1:], strict=True):
        if len(first) and len(part):
            middle, span = np.median(part.features, axis=0), np.ptp(first, axis=0)
            gap = np.maximum(first.min(axis=0) - middle, middle - first.max(axis=0))
            if ((gap > span) | (np.ptp(part.features, axis=0) < span / 100)).mean() > 0.5:
                run.remarks.warn(
                    f"The values of {scene.name} are far from those of {scenes[0].name}. Pooled "
                    "scenes need the same bands and units."
                )


def _usable_classes(run: Run, classes: list[ClassSummary], source: str) -> list[int]:
    present = [at for at, item in enumerate(classes) if item.labelled_pixels]
    lost = [item for item in classes if not item.labelled_pixels]
    why = listing(f"{item.name} ({item.why_dropped or 'none on the scene'})" for item in lost)
    if len(present) < 2:
        remedy = "Label valid pixels of the scene" + ", or add --keep-clouds" * ("cloud" in why)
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
        run.remarks.warn(f"Left out of the map, with no usable pixel: {why}.")
    return present
