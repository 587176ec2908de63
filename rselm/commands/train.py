"""The command that trains, validates and saves a model."""

from collections.abc import Mapping, Sequence
from typing import Any

from rselm.commands import COMMANDS
from rselm.core.arguments import (
    Bands,
    FeaturesLike,
    Names,
    Nodata,
    PathLike,
    Paths,
    Progress,
    SceneLike,
)
from rselm.core.command import Options
from rselm.core.options.mapping import SampleTableOptions
from rselm.core.results import Result
from rselm.core.results.scene_text import pooling_note
from rselm.errors import OptionError
from rselm.mapping.adaptation import with_reference
from rselm.model.files import save_model
from rselm.running.destinations import Destination, for_model
from rselm.running.run import Run, running
from rselm.running.write_reports import new_result, write_reports
from rselm.training.ground_truth import open_inputs, read_ground_truth
from rselm.training.sample_table import write_samples
from rselm.training.train import train_and_validate


@COMMANDS["train"].public
def train(
    scene: SceneLike | Sequence[SceneLike],
    labels: FeaturesLike | Sequence[FeaturesLike],
    output: PathLike | None = None,
    *,
    field: str | None = None,
    layer: str | None = None,
    encoding: str | None = None,
    labels_crs: str | None = None,
    bands: Bands | None = None,
    nodata: Nodata | None = None,
    mask: FeaturesLike | None = None,
    keep_clouds: bool = False,
    combine: str | None = None,
    clouds: Paths | None = None,
    extra: Paths | None = None,
    index: Names | None = None,
    exclude: FeaturesLike | None = None,
    crop: bool = False,
    crs: object = None,
    resolution: float | None = None,
    best: bool = False,
    method: Names = ("a-optimal",),
    penalty: float | None = None,
    affinity: str = "cosine",
    unlabelled: int = 0,
    per_class: int = 1000,
    neurons: int | None = None,
    activation: str = "softsign",
    seed: int = 0,
    context: int = 1,
    smooth: int = 1,
    split: str = "patches",
    validation: FeaturesLike | None = None,
    validation_field: str | None = None,
    validation_layer: str | None = None,
    compare: Names | object = None,
    legend: PathLike | None = None,
    title: str | None = None,
    save_samples: PathLike | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Train and validate as `classify` does, and write a model and its reports, but no map.

    Parameters
    ----------
    scene, labels
        As in `classify`. To pool several scenes, give two lists of the same length.
    output : path, optional
        The model file, or a folder for it. By default it is ``<scene>_model.rselm``.
    field, layer, encoding, labels_crs
        Where the classes are, as in `classify`.
    bands, nodata, mask, keep_clouds
        Which bands and pixels count, as in `classify`.
    combine, clouds, extra, index, exclude, crop, crs, resolution
        How scenes and further layers make the study area, as in `classify`.
    best, method, penalty, affinity, unlabelled
        Which model to train, as in `classify`.
    per_class, neurons, activation, seed, context, smooth
        How to train it, as in `classify`.
    split, validation, validation_field, validation_layer, compare
        How to measure accuracy, as in `classify`.
    legend, title, save_samples
        As in `classify`.
    jobs, overwrite, progress
        As in `classify`.

    Returns
    -------
    Result
        The accuracy, and the paths of the files written. `predict` takes it as its model.

    Examples
    --------
    >>> import rselm
    >>> trained = rselm.train("sample_data/scene.tif", "sample_data/labels.shp", per_class=200)
    >>> trained.outputs["model"]
    'scene_model.rselm'
    """
    with running(COMMANDS["train"], locals()) as run:
        return _train(run, _pairs(scene, labels), output)


def destination_of(output: Any, arguments: Mapping[str, Any], options: Options) -> Destination:
    return for_model(output, arguments["scene"], options[SampleTableOptions].save_samples)


def _pairs(scene: Any, labels: Any) -> list[tuple[Any, Any]]:
    if not isinstance(labels, list | tuple):
        return [(scene, labels)]
    if not isinstance(scene, list | tuple) or not 0 < len(scene) == len(labels):
        raise OptionError("To pool scenes, give as many scenes as sets of labels.")
    return list(zip(scene, labels, strict=True))


def _train(run: Run, pairs: list[tuple[Any, Any]], output: PathLike | None) -> Result:
    inputs = open_inputs(run, pairs)
    if len(pairs) > 1:
        run.remarks.note(pooling_note([scene.name for scene in inputs.scenes]))
    destination = destination_of(output, {"scene": pairs[0][0]}, run.options)
    with run.writing(destination.outputs, inputs.files) as stage:
        truth = read_ground_truth(run.part(0.05, 0.4), inputs)
        trained = train_and_validate(run.part(0.4, 0.9), truth)
        model = with_reference(run.part(0.9, 0.97), inputs.scenes[0], trained.model)
        arguments, scene = [item for pair in pairs for item in pair], inputs.scenes[0].summary()
        result = new_result(run, arguments, destination, scene=scene, **trained.findings(run))
        if "samples" in destination.named:
            write_samples(stage(destination.named["samples"]), truth, trained.plan)
        save_model(stage(destination.main), model, result)
        write_reports(run, result, None, destination, stage)
    return result
