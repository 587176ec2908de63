"""Prepare a saved model for a new scene, and open that scene with the bands that it needs."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rselm.core.arguments import (
    SceneLike,
)
from rselm.core.legend import LandClass
from rselm.core.messages import Remarks, listing
from rselm.core.options.mapping import (
    PredictOptions,
)
from rselm.core.options.scenes import AreaOptions, SceneOptions
from rselm.core.options.training import BEST
from rselm.core.results import Regression, Result
from rselm.core.results.record import file_of
from rselm.errors import InputError
from rselm.gis.locations import is_url
from rselm.gis.raster_file import describe_file
from rselm.gis.rasters import raster_path
from rselm.maps.user_legend import UserLegend
from rselm.model.model import Model
from rselm.running.destinations import GEOTIFF_SUFFIXES
from rselm.scenes.band_matching import WantedBands
from rselm.scenes.opening import open_scene
from rselm.scenes.scene import Scene


def open_scene_for(
    model: Model[Any],
    training: Result | Regression,
    scene: SceneLike,
    options: SceneOptions,
    area: AreaOptions,
    remarks: Remarks,
) -> Scene:
    needs, settings = model.inputs, training.settings
    composed = _composed_bands(scene) if needs.recipe or settings.get("clouds") else []
    if composed == [band.name for band in needs.bands]:  # Its dates, indices and layers are made.
        needs, settings = replace(needs, recipe=None), {}
    wanted = WantedBands.of(
        needs.bands,
        needs.recipe,
        needs.offered_bands,
        settings.get("bands"),
        training.version == "1.0.0",
        settings.get("combine"),
    )
    opened = open_scene(scene, options, area, remarks, wanted)
    if settings.get("clouds") and not (opened.masks_clouds or options.keep_clouds or composed):
        remarks.warn(
            f"The model was trained with --clouds, but no cloud is masked in {opened.name}. Give "
            "its masks to --clouds."
        )
    return opened


def _composed_bands(scene: Any) -> list[str]:
    """The names of the bands, if the scene is a local file that ``composite`` wrote."""
    path = file_of(scene, "composite")
    if isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in GEOTIFF_SUFFIXES:
        with suppress(InputError):
            if (
                not is_url(path)
                and (file := describe_file(raster_path(path, "scene"))).is_composite
            ):
                return [band.band.name for band in file.bands]
    return []


def with_legend(
    model: Model, training: Result, user: UserLegend, remarks: Remarks
) -> tuple[Model, Result]:
    """The classes keep their order, which is that of the model's outputs."""
    own = model.target.legend
    # A class that only the validation labels had comes last, and needs a free code too.
    tested = [LandClass(item.code, item.name, item.colour) for item in training.classes]
    new = user.applied_to(replace(own, classes=tuple(tested)), "the model", remarks)
    if len(new.legend) < len(tested):
        raise InputError(
            f"The legend {user.name} gives two classes of the model one code. Map them apart, and "
            "then use rselm clean --merge."
        )
    legend = new.legend.keep(new.positions)
    classes = [
        replace(old, **vars(item)) for old, item in zip(training.classes, legend, strict=True)
    ]
    target = replace(model.target, legend=legend.keep(list(range(len(own)))))
    return replace(model, target=target), replace(training, classes=classes)


def as_asked(model: Model, options: PredictOptions, remarks: Remarks) -> Model:
    if options.method:
        if missing := [name for name in options.method if name not in model.predictors]:
            flag = "--best" if BEST in missing else "that --method"
            raise InputError(
                f"The model has no method {listing(missing)}, only {listing(model.predictors)}. "
                f"Train it with {flag}."
            )
        model = replace(model, predictors={name: model.predictors[name] for name in options.method})
    if options.smooth not in (None, model.steps["smooth"]):
        remarks.note(
            "The model's accuracy and confidence were measured with --smooth "
            f"{model.steps['smooth']}."
        )
        model = replace(model, steps=model.steps | {"smooth": options.smooth or 1})
    return model
