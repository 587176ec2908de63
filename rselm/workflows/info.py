"""``rselm.info``."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from rselm.errors import InputError, OptionError, Remarks, listing
from rselm.geo.class_raster import is_raster
from rselm.geo.ground_area import count_values
from rselm.geo.labels import LabelRequest, open_labels
from rselm.geo.quality import STATUSES
from rselm.geo.rasters import local_path
from rselm.geo.reader import SceneReader
from rselm.geo.scene import Scene, open_scene
from rselm.model import FORMAT_VERSION, SUFFIX, load_model
from rselm.options import LabelOptions, SceneOptions, TrainingOptions, shows_options
from rselm.results import ClassSummary, Info, LabelField, ModelSummary
from rselm.workflows.gathering import gather
from rselm.workflows.ground_truth import summarise_classes
from rselm.workflows.mapping import describe_statuses
from rselm.workflows.run import Progress, Run, running


@shows_options
def info(
    scene: Any, labels: Any = None, *, progress: Progress | None = None, **options: Any
) -> Info:
    """Tell what rselm sees in a scene and its labels, or in a model, without training."""
    with running("info", options, progress) as run:
        if isinstance(scene, str | os.PathLike) and Path(scene).suffix.lower() == SUFFIX:
            if labels is not None:
                raise OptionError(
                    "A model takes no labels. Give a model alone, or a scene and its labels."
                )
            return _about_model(local_path(scene, "model"), run.remarks)
        opened = open_scene(scene, run.options[SceneOptions], run.remarks)
        fields, classes = (
            _about_labels(run.part(0, 0.3), opened, labels) if labels is not None else ([], [])
        )
        reader = SceneReader(opened, run.rasters)
        windows = run.part(0.3, 1).track(
            opened.extent.split(opened.window_shape), "Reading the scene"
        )
        counts = np.sum(
            list(
                run.map(
                    lambda window: count_values(reader.read(window).status, len(STATUSES)), windows
                )
            ),
            axis=0,
        )
        summary = opened.summary(describe_statuses(opened, counts, run.remarks))
    return Info(summary, fields, classes, None, run.remarks.notes, run.remarks.warnings)


def _about_labels(
    run: Run, scene: Scene, location: Any
) -> tuple[list[LabelField], list[ClassSummary]]:
    request, fields = LabelRequest(location, run.options[LabelOptions]), []
    if not is_raster(location, request.role):
        from rselm.geo.vector_labels import describe_fields

        fields = describe_fields(request)
    try:
        labels = open_labels(request, scene.grid, run.remarks)
    except InputError as error:
        if not fields:
            raise
        # This is the command for finding out what is wrong, so it still shows the rest.
        run.remarks.warn(f"These labels cannot train. {error}")
        return fields, []
    found = gather(run, scene, labels, TrainingOptions())
    classes = summarise_classes(labels.legend, [(found, range(len(labels.legend)))])
    if lost := [item.name for item in classes if not item.labelled_pixels]:
        run.remarks.warn(f"Would be left out of the map, with no usable pixel: {listing(lost)}.")
    return fields, classes


def _about_model(path: Path, remarks: Remarks) -> Info:
    model, training = load_model(path)
    remarks.note(f"Maps with: {listing(model.predictors)}. Trained by: {training.command_line}")
    summary = ModelSummary(
        FORMAT_VERSION,
        training.version,
        training.settings.get("neurons", 0),
        model.inputs.context,
        model.inputs.smooth,
        training.validation,
        training.methods,
    )
    return Info(training.scene, [], training.classes, summary, remarks.notes, training.warnings)
