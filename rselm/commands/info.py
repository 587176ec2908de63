"""The command that shows what rselm sees in its inputs."""

import os
from pathlib import Path

from rselm.base.messages import Remarks, counted, listing
from rselm.commands.public import public
from rselm.errors import InputError, OptionError
from rselm.features.features import BandFeatures
from rselm.gis.locations import local_path
from rselm.gis.rasters import is_raster
from rselm.labels.class_field import HoldsMeasurements
from rselm.labels.labels import LabelRequest
from rselm.labels.open_labels import open_labels
from rselm.mapping.scene_checks import read_scene
from rselm.model.files import SUFFIX, load_model
from rselm.model.pipeline import Pipeline
from rselm.options import commands
from rselm.options.training import ClassifierOptions
from rselm.results import ClassSummary, Info, LabelField, ModelSummary, Regression
from rselm.running.run import Run
from rselm.scenes.open_scene import open_scene
from rselm.scenes.scene import Scene
from rselm.training.classes.pixel_reader import PixelReader
from rselm.training.classes.pixels import read_labels
from rselm.training.classes.samples import summarise_classes


@public(commands.Info)
def info(run: Run, options: commands.Info) -> Info:
    """Tell what rselm sees in a scene and its labels, or in a model, without training.

    For a model, give its file in place of the scene.

    Returns
    -------
    Info
        The grid, bands and masks, the labels' fields, and the usable pixels of each class.

    Examples
    --------
    >>> import rselm
    >>> seen = rselm.info("sample_data/scene.tif", "sample_data/labels.shp")
    >>> len(seen.scene.bands), seen.classes[0].labelled_pixels
    (7, 750)
    """
    scene, labels = options.scene, options.labels
    if isinstance(scene, str | os.PathLike) and Path(scene).suffix.lower() == SUFFIX:
        if labels is not None:
            raise OptionError(
                "A model takes no labels. Give a model alone, or a scene and its labels."
            )
        return _about_model(local_path(scene, "model"), run.remarks)
    opened = open_scene(scene, options, run.remarks, labels=[labels])
    fields, classes = (
        _about_labels(run.part(0, 0.3), options, opened) if labels is not None else ([], [])
    )
    summary = read_scene(run.part(0.3, 1), opened, "Reading the scene")
    notes, warnings = run.remarks.notes, run.remarks.warnings
    return Info(summary, fields, classes, None, notes, warnings, list(opened.assets))


def _about_labels(
    run: Run, options: commands.Info, scene: Scene
) -> tuple[list[LabelField], list[ClassSummary]]:
    location, fields = options.labels, []
    request = LabelRequest(location, options, is_cropped=options.crop)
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
    reader = PixelReader(scene, Pipeline(BandFeatures(len(scene.bands))))
    read = read_labels(run, reader, labels, ClassifierOptions())
    classes = summarise_classes(labels.legend, [(read, range(len(labels.legend)))], read.pixels)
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
        needs += ["scenes of several dates"] * (model.inputs.combine == "percentiles")
        needs += [f"--extra {layer.name}" for layer in recipe.extras]
        bands = listing((band.label for band in recipe.measured), 16)
        remarks.note(f"It needs the bands {bands}{''.join(f', and {need}' for need in needs)}.")
    summary = ModelSummary(
        format_version,
        training.version,
        training.settings.get("neurons", 0),
        model.pipeline.features.context,
        model.pipeline.smooth,
        training.validation,
        methods,
        errors,
    )
    return Info(training.scene, [], classes, summary, remarks.notes, training.warnings)
