"""The command that maps a scene with a saved model."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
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
from rselm.core.messages import Remarks
from rselm.core.options import flag_of
from rselm.core.options.mapping import (
    AdaptOptions,
    IntervalOptions,
    LegendOptions,
    MapOptions,
    PredictOptions,
)
from rselm.core.options.running import ClusterOptions
from rselm.core.options.scenes import AreaOptions, SceneOptions
from rselm.core.results import Regression, Result
from rselm.core.results.record import file_of
from rselm.core.results.scene_text import pooling_note_in
from rselm.errors import InputError, OptionError
from rselm.gis.locations import local_path
from rselm.mapping.adaptation import adapted, warn_of_vanished_classes
from rselm.mapping.map_scene import colour_bands, mapped_scene
from rselm.mapping.map_values import mapped_fields
from rselm.mapping.priors import with_priors
from rselm.mapping.saved_model import as_asked, open_scene_for, with_legend
from rselm.mapping.untested import class_findings, value_findings
from rselm.maps.user_legend import read_legend
from rselm.model.files import StoredValueModel, load_model
from rselm.running.destinations import Destination, for_map, for_values
from rselm.running.run import Run, running
from rselm.running.write_reports import (
    new_regression,
    new_result,
    write_reports,
    write_value_reports,
)
from rselm.scenes.scene import Scene


@COMMANDS["predict"].public
def predict(
    model: PathLike | Result | Regression,
    scene: SceneLike,
    output: PathLike | None = None,
    *,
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
    method: Names | None = None,
    smooth: int | None = None,
    adapt: bool = False,
    priors: str | None = None,
    confidence: bool = False,
    probabilities: bool = False,
    unfamiliar: bool = False,
    interval: bool = False,
    scheduler: object = None,
    legend: PathLike | None = None,
    title: str | None = None,
    rgb: Bands | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Result | Any:  # It is a Regression for a model of values. A union would break typed programs.
    """Map a scene with a saved model.

    Parameters
    ----------
    model : path or result
        A model file, or the result of `train`, or of `classify` or `regress` with ``save_model``.
    scene, output
        As in `classify`.
    bands : str or list, optional
        The scene's bands in the model's order, where their roles and names do not show it.
    nodata, mask, keep_clouds
        Which pixels count, as in `classify`.
    combine, clouds, extra, index, exclude, crop, crs, resolution
        As in `classify`. The model computes its own indices, and combines several scenes as in its
        training. Its further layers must be given again.
    method : str or list of str, optional
        Map with only these of the model's methods.
    smooth : int, optional
        Smooth over a square of this odd size, instead of the size that the model was trained with.
    adapt : bool
        Match each band's median and quartile range to the training scene's, for another date.
    priors : "equal", "labels" or "scene", optional
        As in `classify`. By default it is what the model was made with.
    confidence, probabilities, unfamiliar
        As in `classify`.
    interval : bool
        With a model of `regress`, also write the 90% bounds.
    scheduler : str or distributed.Client, optional
        Run on this Dask cluster, such as ``"tcp://127.0.0.1:8786"``.
    legend, title, rgb
        As in `classify`.
    jobs, overwrite, progress
        As in `classify`.

    Returns
    -------
    Result, or Regression for a model of `regress`
        The new map's areas. Its accuracy is None: measure it with `points` and `assess`. The
        figures of the model's training are under ``training``.

    Examples
    --------
    >>> import rselm
    >>> trained = rselm.train("sample_data/scene.tif", "sample_data/labels.shp")
    >>> result = rselm.predict(trained, "sample_data/scene.tif", "map.tif")
    >>> sum(area.pixels for area in result.methods[0].areas)
    357006
    """
    with running(COMMANDS["predict"], locals()) as run:
        return _predict(run, file_of(model, "model"), scene, output)


def destination_of(output: Any, arguments: Mapping[str, Any], options: Options) -> Destination:
    methods = options[PredictOptions].method
    try:
        stored = load_model(Path(arguments["model"]))
    except InputError:
        methods = methods or ("",)  # The job will fail when it runs, and say why.
    else:
        if isinstance(stored, StoredValueModel):
            return for_values(output, arguments["scene"], options)
        methods = methods or tuple(stored.model.predictors)
    return for_map(output, arguments["scene"], methods, options)


def _predict(
    run: Run, model: PathLike, scene: SceneLike, output: PathLike | None
) -> Result | Regression:
    stored = load_model(path := local_path(model, "model"))
    if isinstance(stored, StoredValueModel):
        return _predict_values(run, model, stored, scene, output)
    if run.options[IntervalOptions].interval:
        raise OptionError("--interval needs a model of regress. For classes, use --confidence.")
    saved, training, _ = stored
    if user := read_legend(run.options[LegendOptions].legend, run.remarks):
        saved, training = with_legend(saved, training, user, run.remarks)
    chosen = as_asked(saved, run.options[PredictOptions], run.remarks)
    options, area = run.options[SceneOptions], run.options[AreaOptions]
    opened = open_scene_for(chosen, training, scene, options, area, run.remarks)
    colour_bands(run, opened)
    if pooling := pooling_note_in(training.notes):
        run.remarks.note(pooling)

    def unmasked() -> Scene:
        whole = replace(options, mask=None), replace(area, crop=False)
        return open_scene_for(chosen, training, scene, *whole, Remarks())

    inputs = (str(path), *opened.files, *(user.files if user else ()))
    scheduler = run.options[ClusterOptions].scheduler
    destination = for_map(output, scene, list(chosen.predictors), run.options)
    with run.writing(destination.outputs, inputs) as stage:
        if adapt := run.options[AdaptOptions].adapt:
            opened = adapted(run.part(0, 0), opened, chosen, unmasked)
        priors = run.options[MapOptions].priors or chosen.priors
        if priors != chosen.priors:
            run.remarks.note(f"The model's accuracy was measured with --priors {chosen.priors}.")
        chosen = with_priors(run.part(0, 0), opened, chosen, priors, training.classes)
        with mapped_scene(
            run.part(0, 0.97), opened, chosen, destination, stage, scheduler
        ) as mapped:
            areas = next(iter(mapped.areas.values()))
            warn_of_vanished_classes(chosen, training, areas, adapt, run.remarks)
            result = new_result(
                run, [model, scene], destination, **class_findings(run, training, mapped)
            )
            write_reports(run, result, mapped.pictures, destination, stage)
    return result


def _predict_values(
    run: Run, path: PathLike, stored: StoredValueModel, scene: SceneLike, output: PathLike | None
) -> Regression:
    model, training, _ = stored
    for group in (PredictOptions, AdaptOptions, MapOptions, LegendOptions):
        if given := [name for name, value in vars(run.options[group]).items() if value]:
            raise OptionError(f"{flag_of(given[0])} is for classes, but this model maps values.")
    opened = open_scene_for(
        model, training, scene, run.options[SceneOptions], run.options[AreaOptions], run.remarks
    )
    colour_bands(run, opened)
    destination = for_values(output, scene, run.options)
    inputs, scheduler = (
        (str(local_path(path, "model")), *opened.files),
        run.options[ClusterOptions].scheduler,
    )
    with (
        run.writing(destination.outputs, inputs) as stage,
        mapped_fields(run.part(0, 0.97), opened, model, destination, stage, scheduler) as mapped,
    ):
        findings = value_findings(run, training)
        fields = mapped.with_totals(training.fields)
        result = new_regression(
            run, [path, scene], destination, scene=mapped.scene, fields=fields, **findings
        )
        write_value_reports(run, result, mapped.pictures, model.target, destination, stage)
    return result
