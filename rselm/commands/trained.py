"""What classify, regress and train write, once they have a validated model."""

from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from rselm.base.csv_tables import write_csv
from rselm.mapping.adaptation import with_reference
from rselm.mapping.map_scene import Mapped, SceneToMap, mapped_scene
from rselm.mapping.sinks.estimate import WholeMapEstimate
from rselm.model.files import save_model
from rselm.options import Options
from rselm.outputs.destinations import Destination
from rselm.outputs.files import Stage
from rselm.outputs.reports import new_result, write_reports
from rselm.report.label_shapes import LabelShapes
from rselm.running.run import Run
from rselm.scenes.scene import Scene
from rselm.training.classes.samples import ClassSamples
from rselm.training.classes.validation import ClassEvaluation
from rselm.training.evaluation import Evaluation


def write_trained(
    run: Run,
    options: Options,
    arguments: list[Any],
    evaluation: Evaluation,
    scene: Scene,
    to_map: SceneToMap | None,
    destination: Destination,
    stage: Stage,
) -> Any:
    """Write each file of the destination, and return the result. ``scene`` is the first one."""
    model, named, review, estimate = evaluation.model, destination.named, None, None
    if "samples" in named:
        rows = evaluation.table()
        write_csv(stage(named["samples"]), chain([_distinct(next(rows))], rows))
    if "model" in named:
        model = with_reference(run.part(0, 0), scene, model)
    if "review" in named and isinstance(evaluation, ClassEvaluation):
        from rselm.training.classes.review import Review  # It imports geopandas, which is slow.

        review = Review(evaluation)
    if to_map and isinstance(evaluation, ClassEvaluation) and evaluation.margin_test:
        estimate = WholeMapEstimate(scene.extent, evaluation.margin_test)
    if to_map and isinstance(evaluation, ClassEvaluation):
        to_map = replace(to_map, parcel_fields=evaluation.parcel_fields)
    sinks = [sink for sink in (review and review.suggestions, estimate) if sink]
    findings = evaluation.findings | {"scene": scene.summary()}
    with (
        mapped_scene(run.part(0, 0.95), to_map, model, findings, destination, stage, sinks)
        if to_map
        else nullcontext(Mapped(findings, None, model.target))
    ) as mapped:
        if review:
            review.write(named["review"], stage, run.remarks)
        if estimate:
            mapped.findings["whole_map_estimate"] = estimate.accuracy
        kind, pictures = model.target.result_type, mapped.pictures
        result = new_result(kind, run, options, arguments, destination, **mapped.findings)
        if "model" in named:
            save_model(stage(named["model"]), replace(model, target=mapped.target), result)
        if pictures and isinstance(evaluation, ClassEvaluation):
            pictures = replace(pictures, labels=_label_shapes(scene, evaluation.samples))
        write_reports(run, result, pictures, destination, stage, model.target)
    return result


def _label_shapes(scene: Scene, samples: ClassSamples) -> LabelShapes:
    """The training and validation labels, for the report's viewer."""
    shapes = LabelShapes(scene.extent)
    for pixels in filter(None, (samples.validation, samples.pixels)):
        shapes.add(*np.divmod(pixels.pixel_ids, scene.grid.width), pixels.classes)
    return shapes


def _distinct(columns: list[str]) -> list[object]:
    """Two bands can have one name, or that of another column."""
    names: dict[str, None] = {}
    for number, name in enumerate(columns, 1):
        names[f"{name} (column {number})" if name in names else name] = None
    return list(names)
