"""The command that shows what rselm sees in its inputs."""

import os
from pathlib import Path
from typing import Any

from rselm.commands import COMMANDS
from rselm.core.arguments import Bands, FeaturesLike, Names, Nodata, Paths, Progress, SceneLike
from rselm.core.messages import Remarks, counted, listing
from rselm.core.options.scenes import AreaOptions, SceneOptions
from rselm.core.options.training import LabelOptions, TrainingOptions
from rselm.core.results import ClassSummary, Info, LabelField, ModelSummary, Regression
from rselm.errors import InputError, OptionError
from rselm.features.interface import Features
from rselm.gis.locations import local_path
from rselm.gis.rasters import is_raster
from rselm.labels.class_field import HoldsMeasurements
from rselm.labels.interface import LabelRequest
from rselm.labels.opening import open_labels
from rselm.mapping.pipeline import Pipeline
from rselm.mapping.survey import survey_scene
from rselm.model.files import SUFFIX, load_model
from rselm.running.run import Run, running
from rselm.scenes.opening import open_scene
from rselm.scenes.scene import Scene
from rselm.training.ground_truth import summarise_classes
from rselm.training.samples import read_samples


@COMMANDS["info"].public
def info(
    scene: SceneLike,
    labels: FeaturesLike | None = None,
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
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Info:
    """Tell what rselm sees in a scene and its labels, or in a model, without training.

    Parameters
    ----------
    scene : path, URL or list of paths
        A scene as in `classify`, or a model file.
    labels : path or GeoDataFrame, optional
        Labels as in `classify`.
    field, layer, encoding, labels_crs
        Where the classes are, as in `classify`.
    bands, nodata, mask, keep_clouds
        Which bands and pixels count, as in `classify`.
    combine, clouds, extra, index, exclude, crop, crs, resolution
        How scenes and further layers make the study area, as in `classify`.
    jobs, progress
        As in `classify`.

    Returns
    -------
    Info
        The grid, bands and masks, the labels' fields, and the usable pixels of each class.

    Examples
    --------
    >>> import rselm
    >>> found = rselm.info("sample_data/scene.tif", "sample_data/labels.shp")
    >>> len(found.scene.bands), found.classes[0].labelled_pixels
    (7, 750)
    """
    with running(COMMANDS["info"], locals()) as run:
        return _info(run, scene, labels)


def _info(run: Run, scene: SceneLike, labels: FeaturesLike | None) -> Info:
    if isinstance(scene, str | os.PathLike) and Path(scene).suffix.lower() == SUFFIX:
        if labels is not None:
            raise OptionError(
                "A model takes no labels. Give a model alone, or a scene and its labels."
            )
        return _about_model(local_path(scene, "model"), run.remarks)
    opened = open_scene(
        scene, run.options[SceneOptions], run.options[AreaOptions], run.remarks, labels=[labels]
    )
    fields, classes = (
        _about_labels(run.part(0, 0.3), opened, labels) if labels is not None else ([], [])
    )
    summary = survey_scene(run.part(0.3, 1), opened, "Reading the scene")
    return Info(summary, fields, classes, None, run.remarks.notes, run.remarks.warnings)


def _about_labels(
    run: Run, scene: Scene, location: Any
) -> tuple[list[LabelField], list[ClassSummary]]:
    is_cropped, fields = run.options[AreaOptions].crop, []
    request = LabelRequest(location, run.options[LabelOptions], is_cropped=is_cropped)
    if not is_raster(location, request.role):
        from rselm.labels.vector_labels import describe_fields

        fields = describe_fields(request)
    try:
        labels = open_labels(request, scene.grid, run.remarks)
    except HoldsMeasurements as error:
        run.remarks.note(
            f"These labels hold measurements, which rselm regress can map: "
            f"{listing(error.measured)}. For classify, name a field of classes with --field."
        )
        return fields, []
    except InputError as error:
        if not fields:
            raise
        # This is the command for finding out what is wrong, so it still shows the rest.
        run.remarks.alert(f"These labels cannot train. {error}")
        return fields, []
    found = read_samples(
        run, scene, labels, Pipeline(Features(len(scene.bands)), ()), TrainingOptions()
    )
    classes = summarise_classes(labels.legend, [(found, range(len(labels.legend)))], found.pixels)
    if lost := [item.name for item in classes if not item.labelled_pixels]:
        run.remarks.alert(f"Would be left out of the map, with no usable pixel: {listing(lost)}.")
    return fields, classes


def _about_model(path: Path, remarks: Remarks) -> Info:
    model, training, format_version = load_model(path)
    methods, errors, classes = (
        ([], training.methods, [])
        if isinstance(training, Regression)
        else (training.methods, [], training.classes)
    )
    remarks.note(f"Maps with: {listing(model.predictors)}. Trained by: {training.command_line}")
    if recipe := model.inputs.recipe:
        needs = [f"scenes of {counted(len(recipe.dates), 'date')}"] if recipe.dates else []
        needs += [f"--extra {layer.name}" for layer in recipe.extras]
        bands = listing((band.label for band in recipe.measured), 16)
        remarks.note(f"It needs the bands {bands}{''.join(f', and {need}' for need in needs)}.")
    summary = ModelSummary(
        format_version,
        training.version,
        training.settings.get("neurons", 0),
        model.features.context,
        model.steps["smooth"],
        training.validation,
        methods,
        errors,
    )
    return Info(training.scene, [], classes, summary, remarks.notes, training.warnings)
