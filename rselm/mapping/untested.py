"""The result of a map that a saved model made. Only the model's training has an accuracy."""

from dataclasses import replace
from typing import Any

import numpy as np

from rselm.core.results import MethodErrors, Regression, Result, Training, Validation, ValueTraining
from rselm.core.results.scene_text import file_name, pooling_note_in
from rselm.mapping.map_scene import Mapped
from rselm.model.target import measure_classes
from rselm.running.run import Run


def class_findings(run: Run, trained: Result, mapped: Mapped) -> dict[str, Any]:
    """This scene's areas, with the mapped methods first. All accuracy is under ``training``."""
    order = {name: at for at, name in enumerate(mapped.areas)}
    tested = [replace(method, areas=None) for method in trained.methods]
    tested.sort(key=lambda method: order.get(method.name, len(order)))
    nothing, classes = np.zeros(0, "uint8"), len(trained.classes)
    methods = [
        replace(measure_classes(own.name, nothing, nothing, nothing, classes), penalty=own.penalty)
        for own in tested
    ]
    training = Training(_validation(trained), tested, tested[0].overall_accuracy, tested[0].kappa)
    return _untested(run, trained) | {
        "scene": mapped.scene,
        "classes": trained.classes,
        "methods": mapped.with_areas(methods),
        "training": training,
    }


def value_findings(run: Run, trained: Regression) -> dict[str, Any]:
    tested = trained.methods
    return _untested(run, trained) | {
        "methods": [
            MethodErrors(own.name, own.field, None, None, None, None, None, own.penalty)
            for own in tested
        ],
        "training": ValueTraining(_validation(trained), tested, tested[0].rmse, tested[0].r2),
    }


def _untested(run: Run, trained: Result | Regression) -> dict[str, Any]:
    return {
        "validation": Validation("none", "This map was not tested", 0, 0),
        "settings": run.settings() | {"training": trained.settings},
    }


def _validation(trained: Result | Regression) -> Validation:
    scenes = "several scenes" if pooling_note_in(trained.notes) else file_name(trained.scene.name)
    origin = f"From the model's training on {scenes}, not from this map"
    return replace(trained.validation, description=f"{origin}. {trained.validation.description}")
