"""Apply a saved model to a new scene: its bands, its legend, and what the result can claim."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rselm.base.legend import LandClass
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.locations import is_url
from rselm.gis.raster_file import describe_file
from rselm.gis.rasters import raster_path
from rselm.map_files.user_legend import UserLegend
from rselm.model.classes import Classes, measure_classes
from rselm.model.model import Model
from rselm.options.mapping import SavedModelOptions
from rselm.options.methods import BEST
from rselm.options.scenes import SceneOptions
from rselm.options.types import SceneLike
from rselm.outputs.destinations import MAP_SUFFIXES
from rselm.report.file_names import file_name
from rselm.results import MethodErrors, Regression, Result, Training, Validation, ValueTraining
from rselm.results.record import file_of
from rselm.scenes.open_scene import open_scene
from rselm.scenes.recipe import ModelInputs
from rselm.scenes.scene import Scene


def open_scene_for(
    needs: ModelInputs, scene: SceneLike, options: SceneOptions, remarks: Remarks
) -> Scene:
    composed = _composed_bands(scene) if needs.recipe or needs.needs_cloud_masks else []
    if composed == [band.name for band in needs.bands]:  # Its dates, indices and layers are made.
        needs = ModelInputs(needs.bands, needs.offered_bands)
    opened = open_scene(scene, options, remarks, needs)
    if needs.needs_cloud_masks and not (opened.cloud_layers or options.keep_clouds or composed):
        remarks.warn(
            f"The model was trained with --clouds, but no cloud is masked in {opened.name}. Give "
            "its masks to --clouds."
        )
    return opened


def _composed_bands(scene: Any) -> list[str]:
    """The names of the bands, if the scene is a local file that ``composite`` wrote."""
    path = file_of(scene, "composite")
    if isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in MAP_SUFFIXES:
        with suppress(InputError):
            if (
                not is_url(path)
                and (file := describe_file(raster_path(path, "scene"))).is_composite
            ):
                return [band.band.name for band in file.bands]
    return []


def with_legend(
    target: Classes, training: Result, user: UserLegend, remarks: Remarks
) -> tuple[Classes, Result]:
    """The classes keep their order, which is that of the model's outputs."""
    # A class that only the validation labels had comes last, and needs a free code too.
    tested = [LandClass(item.code, item.name, item.colour) for item in training.classes]
    new = user.applied_to(replace(target.legend, classes=tuple(tested)), "the model", remarks)
    if len(new.legend) < len(tested):
        raise InputError(
            f"The legend {user.name} gives two classes of the model one code. Map them apart, and "
            "then use rselm clean --merge."
        )
    legend = new.legend.keep(new.positions)
    classes = [
        replace(old, **vars(item)) for old, item in zip(training.classes, legend, strict=True)
    ]
    target = replace(target, legend=legend.keep(list(range(target.outputs))))
    return target, replace(training, classes=classes)


def as_asked(model: Model, options: SavedModelOptions, remarks: Remarks) -> Model:
    if options.method:
        if missing := [name for name in options.method if name not in model.predictors]:
            flag = "--best" if BEST in missing else "that --method"
            raise InputError(
                f"The model has no method {listing(missing)}, only {listing(model.predictors)}. "
                f"Train it with {flag}."
            )
        model = replace(model, predictors={name: model.predictors[name] for name in options.method})
    if options.smooth and options.smooth != model.pipeline.smooth:
        size = model.pipeline.smooth
        trained = f"--smooth {size}" if size else "smoothing within edges"
        remarks.note(
            f"The model's accuracy, and its confidence or bounds, were measured with {trained}."
        )
        model = replace(model, pipeline=model.pipeline.smoothed(options.smooth))
    return model


def untested_findings(trained: Result | Regression, methods: list[str]) -> dict[str, Any]:
    """The fields of that result. ``methods`` are those that map, which come first."""
    scenes = "several scenes" if trained.pooled_scenes else file_name(trained.scene.name)
    origin = f"From the model's training on {scenes}, not from this map"
    tested_on = replace(
        trained.validation, description=f"{origin}. {trained.validation.description}"
    )
    findings = {
        "validation": Validation("none", "This map was not tested", 0, 0),
        "settings": {"training": trained.settings},
        "pooled_scenes": trained.pooled_scenes,
    }
    if isinstance(trained, Regression):
        errors = trained.methods
        return findings | {
            "fields": trained.fields,
            "methods": [
                MethodErrors(item.name, item.field, None, None, None, None, None, item.penalty)
                for item in errors
            ],
            "training": ValueTraining(tested_on, errors, errors[0].rmse, errors[0].r2),
        }
    tested = [replace(method, areas=None) for method in trained.methods]
    tested.sort(key=lambda method: [*methods, method.name].index(method.name))
    nothing, count = np.zeros(0, "uint8"), len(trained.classes)
    return findings | {
        "classes": trained.classes,
        "methods": [
            replace(
                measure_classes(item.name, nothing, nothing, nothing, count), penalty=item.penalty
            )
            for item in tested
        ],
        "diagnostics": None,
        "training": Training(tested_on, tested, tested[0].overall_accuracy, tested[0].kappa),
    }
