"""Write how each label fared when it was held out, and where to label next."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from rselm.base.messages import Remarks
from rselm.gis.grid import Grid
from rselm.gis.vectors.validation_points import CLASS_FIELD
from rselm.labels.labels import Labels
from rselm.labels.review_file import (
    FEATURE_FIELD,
    LABEL_NEXT,
    LABELS,
    LEGEND,
    VALIDATION,
    legend_table,
)
from rselm.labels.vector_labels import VectorLabels
from rselm.map_files.vector_styles import Category, layer_style
from rselm.map_files.vector_writer import VectorWriter
from rselm.mapping.sinks.suggestions import LabelSuggestions
from rselm.model.classes import Classes
from rselm.outputs.files import Stage
from rselm.training.classes.diagnostics import SUSPECT_AGREEMENT
from rselm.training.classes.pixels import Pixels
from rselm.training.classes.validation import ClassEvaluation

_STATUSES = (
    Category("suspect", f"suspect: under {SUSPECT_AGREEMENT:.0%} right", "#e6194b66", "#e6194b"),
    Category("right", "right", "#2b6cc433", "#2b6cc4"),
    Category("not tested", "not tested", "#80808033", "#808080"),
)
_KINDS = ("MultiPoint", "MultiLineString", "MultiPolygon")


class Review:
    """The review file of a run on one scene. ``suggestions`` must see the scene being mapped."""

    def __init__(self, evaluation: ClassEvaluation) -> None:
        self._evaluation, model = evaluation, evaluation.model
        assert isinstance(model.target, Classes)
        scene = evaluation.samples.inputs.scenes[0]
        self.suggestions = LabelSuggestions(
            scene.extent, scene.grid.width, model.target, model.main_method
        )

    def write(self, path: Path, stage: Stage, remarks: Remarks) -> None:
        samples, tested, winners = (
            self._evaluation.samples,
            self._evaluation.plan.tested,
            self._evaluation.held_out,
        )
        inputs = samples.inputs
        grid, names = (
            inputs.scenes[0].grid,
            np.array([item.name for item in samples.classes], object),
        )
        layers = {LABELS: (inputs.labels[0], samples.pixels, tested, winners)}
        labelled = samples.pixels.pixel_ids
        if inputs.validation:  # Only the validation labels are then tested.
            layers[LABELS] = (
                inputs.labels[0],
                samples.pixels,
                tested.take(np.zeros(0, int)),
                winners[:0],
            )
            layers[VALIDATION] = inputs.validation, tested, tested, winners
            labelled = np.append(labelled, tested.pixel_ids)
        styles, choices = {}, (CLASS_FIELD, names.tolist())
        with VectorWriter(path, stage, grid.crs.to_wkt() if grid.crs else None) as writer:
            for layer, parts in layers.items():
                shapes, fields = _outcomes(*parts, names)
                dimensions = set(shapely.get_dimensions(shapes).tolist()) - {-1}
                kind = _KINDS[max(dimensions)] if len(dimensions) == 1 else "Unknown"
                writer.write(layer, kind, shapes, fields)
                styles[layer] = layer_style(
                    categories=("status", max(dimensions), _STATUSES), choices=choices
                )
            chosen = self.suggestions.choose(labelled)
            fields = {
                "rank": np.arange(len(chosen.mapped)) + 1,
                CLASS_FIELD: np.full(len(chosen.mapped), None),
                "mapped_as": names[chosen.mapped],
                "runner_up": names[chosen.second],
                "margin": chosen.margins.astype(float).round(4),
            }
            writer.write(
                LABEL_NEXT, "Point", shapely.points(grid.centres(chosen.pixel_ids)), fields
            )
            marks = [
                Category(item.name, item.name, item.colour, "#000000") for item in samples.legend
            ]
            styles[LABEL_NEXT] = layer_style(categories=("mapped_as", 0, marks), choices=choices)
            writer.write(LEGEND, None, None, legend_table(inputs.labels[0].legend))
            writer.embed_styles(styles)
        remarks.note(
            f"In QGIS, correct the layer {LABELS} of {path.name}, and give a class to the first 30 "
            f"or so points of {LABEL_NEXT}. Then classify with that file as the labels."
        )


def _outcomes(
    labels: Labels, pixels: Pixels, tested: Pixels, winners: np.ndarray, names: np.ndarray
) -> tuple[np.ndarray, dict[str, Any]]:
    """The shape and the fields of each feature. In a raster, each patch counts as one."""
    if isinstance(labels, VectorLabels):
        shapes, ids, classes = labels.features()
        shapes, owners = _points_as_pixels(shapes, labels.grid), tested.shape_numbers
    else:
        patches, first = np.unique(pixels.patches, return_index=True)
        shapes, owners = (
            _patch_shapes(pixels, labels.grid),
            np.searchsorted(patches, tested.patches),
        )
        ids, classes = list(map(str, range(1, len(patches) + 1))), names[pixels.classes[first]]
    sizes = np.bincount(owners, minlength=len(shapes))
    right = np.bincount(owners, winners == tested.classes, len(shapes)) / np.maximum(sizes, 1)
    pairs, counts = np.unique(owners * len(names) + winners, return_counts=True)
    commonest = np.full(len(shapes), None)
    owner, winner = np.divmod(pairs[np.argsort(counts, kind="stable")], len(names))
    commonest[owner] = names[winner]  # Each feature's commonest class comes last, and stays.
    status = np.where(sizes == 0, 2, right >= SUSPECT_AGREEMENT)
    return shapes, {
        FEATURE_FIELD: np.array(ids, object),
        CLASS_FIELD: np.array(classes, object),
        "held_out_class": commonest,
        "share_right": np.where(sizes > 0, right, np.nan),
        "tested_pixels": sizes,
        "status": np.array([item.value for item in _STATUSES], object)[status],
    }


def _points_as_pixels(shapes: np.ndarray, grid: Grid) -> np.ndarray:
    """QGIS styles one kind of geometry in a layer, so a point among polygons becomes its pixel."""
    if not (shapely.get_dimensions(shapes) == 2).any():
        return shapes
    is_point = (shapely.get_type_id(shapes) == 0) & ~shapely.is_empty(shapes)
    corners = np.floor(grid.to_pixels(shapely.get_coordinates(shapes[is_point])))
    shapes = shapes.copy()
    shapes[is_point] = shapely.transform(shapely.box(*corners.T, *(corners + 1).T), grid.to_world)
    return shapes


def _patch_shapes(pixels: Pixels, grid: Grid) -> np.ndarray:
    """The outline of each patch's pixels, in the order of the patches."""
    order = np.lexsort((pixels.pixel_ids, pixels.patches))
    patches, (rows, columns) = pixels.patches[order], np.divmod(pixels.pixel_ids[order], grid.width)
    goes_on = (np.diff(patches) == 0) & (np.diff(rows) == 0) & (np.diff(columns) == 1)
    first, last = (
        np.flatnonzero(np.append(True, ~goes_on)),
        np.flatnonzero(np.append(~goes_on, True)),
    )
    runs = shapely.box(columns[first], rows[first], columns[last] + 1, rows[first] + 1)
    groups = np.split(runs, np.flatnonzero(np.diff(patches[first])) + 1)
    return shapely.transform(
        np.array([shapely.union_all(group) for group in groups]), grid.to_world
    )
