"""The result of a map that a saved model made. Only the model's training has an accuracy."""

from dataclasses import replace
from typing import Any

import numpy as np

from rselm.model.classes import measure_classes
from rselm.results import MethodErrors, Regression, Result, Training, Validation, ValueTraining
from rselm.results.scene_text import file_name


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
