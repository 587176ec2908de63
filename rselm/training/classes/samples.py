"""Open the labels of some scenes, and pool their labelled pixels under one legend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rselm.accuracy.linking import lowest_linked
from rselm.base import limits
from rselm.base.class_names import name_key
from rselm.base.legend import NO_CLASS, Legend
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.features.features import Features
from rselm.labels.labels import Dropped, LabelRequest, Labels, dropped_by_class, edge_words
from rselm.labels.open_labels import open_labels
from rselm.map_files.user_legend import read_legend
from rselm.model.pipeline import Pipeline
from rselm.options.commands import LabelledSceneOptions
from rselm.options.training import ClassifierOptions
from rselm.results import ClassSummary
from rselm.running.run import Run
from rselm.scenes.scene import Scene
from rselm.training.classes.background import Background, read_background
from rselm.training.classes.neighbours import Neighbours, read_neighbours
from rselm.training.classes.parcel_labels import LabelledParcels
from rselm.training.classes.pixel_reader import PixelReader
from rselm.training.classes.pixels import Pixels, ReadLabels, read_labels
from rselm.training.inputs import Inputs
from rselm.training.pooling import IDS_PER_SCENE, cells_in_first, warn_of_other_units

OTHER = "other"


@dataclass(frozen=True)
class ClassSamples:
    """The labelled pixels of all scenes, under one legend."""

    inputs: Inputs[Labels]
    pipeline: Pipeline  # Its features are those of the pixels.
    legend: Legend  # It has only the classes that have pixels.
    pixels: Pixels
    classes: list[ClassSummary]  # Classes that only the validation labels have come last.
    validation: Pixels | None
    neighbours: Neighbours | None  # Only a few points have them.
    background: Background | None  # With labels of one class, it stands for the legend's second.
    parcels: LabelledParcels | None = None

    @property
    def labelled_titles(self) -> list[str]:
        """What messages call the classes that have labels."""
        return self.legend.titles[: 1 if self.background else None]

    @property
    def represented(self) -> np.ndarray:
        """How many labelled pixels each row stands for. It is 1 unless its class is very large."""
        labelled = np.array([item.labelled_pixels for item in self.classes])
        return labelled[self.pixels.classes] / np.bincount(self.pixels.classes)[self.pixels.classes]


def open_inputs(
    scenes: list[Scene], locations: Sequence[Any], options: LabelledSceneOptions, remarks: Remarks
) -> Inputs[Labels]:
    """Open the labels at ``locations``, each on its scene's grid, unless they are open already."""
    user, validation = read_legend(options.legend, remarks), None
    asked = partial(LabelRequest, options=options, legend=user, is_cropped=options.crop)
    labels = [
        location
        if isinstance(location, Labels)
        else open_labels(asked(location), scene.grid, remarks)
        for scene, location in zip(scenes, locations, strict=True)
    ]
    if options.validation is not None:
        table = {"field": options.validation_field, "layer": options.validation_layer}
        request = LabelRequest(
            options.validation,
            options.replaced(**table, labels_crs=None),
            "validation labels",
            "--validation-",
            options.field,
            labels[0].legend.codes,
            is_reference=True,
            fallback_crs=options.labels_crs,
            is_cropped=options.crop,
        )
        validation = open_labels(request, scenes[0].grid, remarks)
    codes = user.fitting(labels[0].legend).codes if user else ()
    return Inputs(scenes, labels, validation, options, codes)


def sample(
    run: Run,
    inputs: Inputs[Labels],
    pipeline: Pipeline,
    options: ClassifierOptions,
    readers: Sequence[PixelReader] = (),
) -> ClassSamples:
    """Read the features of the labelled pixels.

    To sample again after each edit of the labels, pass readers that remember their pixels.
    """
    readers = readers or [PixelReader(scene, pipeline) for scene in inputs.scenes]
    first, count = inputs.labels[0].name, len(inputs.scenes)
    is_foreign = any(labels.has_foreign_names for labels in inputs.labels)
    legend, parts, placed = inputs.labels[0].legend, [], []
    for at, (reader, labels) in enumerate(zip(readers, inputs.labels, strict=True)):
        legend, positions = legend.matched(
            labels.legend, labels.name, first, run.remarks, is_foreign
        )
        read = read_labels(run.part(at / count, (at + 1) / count), reader, labels, options)
        placed.append((read, positions))
        parts.append(read.pixels.reclassed(positions))
    pixels, covered = _pooled(inputs.scenes, parts, pipeline.features, run.remarks)
    classes = summarise_classes(legend, placed, pixels)
    present = _usable_classes(run, classes, first, inputs.options.crop)
    _check_background(run, classes, inputs.scenes)
    training = sum(min(item.labelled_pixels, options.per_class) for item in classes)
    limits.require_at_most(
        training, limits.TRAINING_PIXELS, "Training pixels", "Lower --per-class."
    )
    pixels = pixels.reclassed(
        [present.index(at) if at in present else NO_CLASS for at in range(len(legend))]
    )
    legend, classes = legend.keep(present), [classes[at] for at in present]

    validation, background, labelled = None, None, legend
    if len(legend) == 1:
        background = read_background(run.part(1, 1), inputs.scenes, pipeline, options.seed)
        legend = with_other(legend, inputs.legend_codes)
        classes += summarise_classes(legend, [], pixels)[1:]
    if reference := inputs.validation:
        is_foreign |= reference.has_foreign_names
        remarks = Remarks() if background else run.remarks
        union, positions = labelled.matched(
            reference.legend, reference.name, first, remarks, is_foreign
        )
        if background:  # Whatever is not the one class is the other.
            union, positions = legend, [min(at, 1) for at in positions]
        read = read_labels(run.part(1, 1), readers[0], reference, options, exclude=covered)
        if not len(read.pixels):
            raise InputError(
                f"{reference.name} has no usable pixel that is not also a training label. Give "
                "other labels to --validation."
            )
        validation = read.pixels.reclassed(positions)
        classes += summarise_classes(union, [], pixels)[len(legend) :]
    # The papers' protocol trains on the labelled pixels alone.
    near = None if options.split == "pixels" else read_neighbours(run, readers, pixels, validation)
    return ClassSamples(inputs, pipeline, legend, pixels, classes, validation, near, background)


def with_other(legend: Legend, taken: Sequence[int]) -> Legend:
    """A legend of one class, with a second for everything else, whose code is not ``taken``."""
    [item] = legend
    code = max([item.code, *taken]) + 1
    name = "the rest" if name_key(item.name) == OTHER else OTHER
    names, colours = {item.code: item.name, code: name}, {item.code: item.colour}
    return Legend.of(names, legend.own_codes, colours=colours)


def _pooled(
    scenes: list[Scene], parts: list[Pixels], features: Features, remarks: Remarks
) -> tuple[Pixels, np.ndarray]:
    """All labelled pixels, and the ids of the first scene's pixels that any of them covers.

    A polygon that is labelled on two dates is one patch. Otherwise it could be used for training
    on one date while it is held out on the other.
    """
    if len(parts) == 1:
        return parts[0], parts[0].pixel_ids
    warn_of_other_units(
        scenes, [part.features[:, features.band_columns] for part in parts], remarks
    )
    pixels, grid = Pixels.join(parts), scenes[0].grid
    shifts = np.repeat(np.arange(len(parts)) * IDS_PER_SCENE, list(map(len, parts)))
    pixels = replace(pixels, pixel_ids=pixels.pixel_ids + shifts, islands=pixels.islands + shifts)
    cells = cells_in_first(scenes, pixels.pixel_ids)
    names, patch = np.unique(pixels.patches + shifts, return_inverse=True)
    rows = np.flatnonzero(np.isfinite(cells).all(axis=1))
    cell_classes = np.column_stack([cells[rows], pixels.classes[rows]])
    _, first, cell_class = np.unique(cell_classes, axis=0, return_index=True, return_inverse=True)
    joined = lowest_linked(patch[np.array([rows, rows[first][cell_class.ravel()]])], len(names))
    if merged := len(names) - len(np.unique(joined)):
        remarks.note(
            f"Patches that lie on a patch of another scene, and count with it: {merged:,}."
        )
    inside = cells[((cells >= 0) & (cells < (grid.width, grid.height))).all(axis=1)].astype("int64")
    return replace(pixels, patches=names[joined[patch]]), inside @ (1, grid.width)


def summarise_classes(
    legend: Legend, placed: Sequence[tuple[ReadLabels, Sequence[int]]], kept: Pixels
) -> list[ClassSummary]:
    """Add up the counts of several label files. Each comes with its classes' legend positions."""
    pixels = np.zeros(len(legend), "int64")
    one_per_patch = np.unique(kept.patches, return_index=True)[1]
    patches = np.bincount(kept.classes[one_per_patch], minlength=len(legend))
    dropped = dropped_by_class([(read.labels, positions) for read, positions in placed], legend)
    for read, positions in placed:
        np.add.at(pixels, positions, read.counts)
    return [
        ClassSummary(
            item.code,
            item.name,
            item.colour,
            int(pixels[at]),
            patches=int(patches[at]),
            dropped=dropped[at],
        )
        for at, item in enumerate(legend)
    ]


def _check_background(run: Run, classes: list[ClassSummary], scenes: list[Scene]) -> None:
    largest = max(classes, key=lambda item: item.labelled_pixels)
    share = largest.labelled_pixels / sum(item.labelled_pixels for item in classes)
    if (
        len(classes) > 1
        and share > 0.9
        and largest.labelled_pixels > sum(scene.extent.size for scene in scenes) / 3
    ):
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


def _usable_classes(
    run: Run, classes: list[ClassSummary], source: str, is_cropped: bool
) -> list[int]:
    """The positions of the classes that have pixels. One is enough only if no other was meant."""
    present = [at for at, item in enumerate(classes) if item.labelled_pixels]
    lost = [item for item in classes if not item.labelled_pixels]
    # The reasons are keys of the JSON report, so only this message words them for --crop.
    words = edge_words(False)[0], edge_words(is_cropped)[0]
    why = listing(
        f"{item.name} ({item.why_dropped.replace(*words) or 'none on the scene'})" for item in lost
    )
    if len(present) < min(len(classes), 2):
        remedy = "Label valid pixels of the scene"
        if any(Dropped.ON_CLOUD in item.dropped for item in lost):
            remedy += ", or add --keep-clouds. For a mask that is not 0 where clear, add --clear"
        has = f"only one class, {classes[present[0]].name}," if present else "no class"
        raise InputError(f"{source} gives {has} with usable pixels. Lost: {why}. {remedy}.")
    if lost:
        run.remarks.alert(f"Left out of the map, with no usable pixel: {why}.")
    return present
