"""The command that maps a scene with a saved model."""

from dataclasses import replace
from pathlib import Path

from rselm.base.messages import Remarks
from rselm.commands.public import public
from rselm.errors import InputError, OptionError
from rselm.gis.locations import local_path
from rselm.map_files.user_legend import read_legend
from rselm.mapping.adaptation import adapted, require_same_encoding
from rselm.mapping.class_shares import as_decided, warn_of_vanished_classes
from rselm.mapping.map_scene import SceneToMap, mapped_scene
from rselm.mapping.saved_model import as_asked, open_scene_for, untested_findings, with_legend
from rselm.model.classes import Classes
from rselm.model.files import load_model
from rselm.model.model import Model
from rselm.model.one_class import OneClass
from rselm.options import commands
from rselm.outputs.destinations import Destination, for_map
from rselm.outputs.reports import new_result, write_reports
from rselm.report.colours import ColourBands
from rselm.report.methods_text import pooling_note
from rselm.results import Regression, Result
from rselm.results.record import file_of
from rselm.running.run import Run
from rselm.scenes.scene import Scene

_FOR_CLASSES = ("method", "priors", "threshold", "confidence", "probabilities", "legend")


@public(commands.Predict)
def predict(run: Run, options: commands.Predict) -> Result | Regression:
    """Map a scene with a saved model.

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
    location = file_of(options.model, "model")
    model, training, _ = load_model(path := local_path(location, "model"))
    if not isinstance(model.target, Classes):
        options.refuse(_FOR_CLASSES, "is for classes, but this model maps values")
    elif options.interval:
        raise OptionError("--interval needs a model of regress. For classes, use --confidence.")
    user = read_legend(options.legend, run.remarks)
    if user and isinstance(model.target, Classes) and isinstance(training, Result):
        renamed, training = with_legend(model.target, training, user, run.remarks)
        model = replace(model, target=renamed)
    model = as_asked(model, options, run.remarks)
    scene = open_scene_for(model.inputs, options.scene, options, run.remarks)
    colours, destination = ColourBands.of(scene, options.rgb), _destination(options, model)
    if training.pooled_scenes:
        run.remarks.note(pooling_note(training.pooled_scenes))

    inputs = (str(path), *scene.files, *(user.files if user else ()))
    with destination.writing(options, inputs, run.remarks) as stage:
        scene, model = _matched_to_scene(run.part(0, 0), options, scene, model)
        to_map = SceneToMap(scene, colours, options, is_new=True).with_parcels(run, destination)
        findings = untested_findings(training, list(model.predictors))
        with mapped_scene(run.part(0, 0.97), to_map, model, findings, destination, stage) as mapped:
            if isinstance(model.target, Classes) and isinstance(mapped.target, Classes):
                can_adapt = model.reference is not None and not options.adapt
                warn_of_vanished_classes(model.target, mapped.target, can_adapt, run.remarks)
            kind, arguments = model.target.result_type, [location, options.scene]
            result = new_result(kind, run, options, arguments, destination, **mapped.findings)
            write_reports(run, result, mapped.pictures, destination, stage, model.target)
    return result


def destination_of(options: commands.Predict) -> Destination:
    try:
        return _destination(options, load_model(Path(str(options.model))).model)
    except InputError:  # The job will fail when it runs, and say why.
        return for_map(options.output, options.scene, options.given(), options.method or ())


def _destination(options: commands.Predict, model: Model) -> Destination:
    methods = options.method or [*model.predictors] if isinstance(model.target, Classes) else None
    return for_map(options.output, options.scene, options.given(), methods)


def _matched_to_scene(
    run: Run, options: commands.Predict, scene: Scene, model: Model
) -> tuple[Scene, Model]:
    """The scene after --adapt, and the model with this scene's priors."""

    def unmasked() -> Scene:
        whole = options.replaced(mask=None, crop=False)
        return open_scene_for(model.inputs, options.scene, whole, Remarks())

    if options.adapt:
        scene = adapted(run, scene, model, unmasked)
    else:
        require_same_encoding(run, scene, model)
    if not isinstance(target := model.target, Classes):
        return scene, model
    if (priors := options.priors or target.priors) != target.priors:
        run.remarks.note(f"The model's accuracy was measured with --priors {target.priors}.")
    if isinstance(target, OneClass) and options.threshold not in (None, target.threshold):
        run.remarks.note(f"The model was tested with --threshold {target.threshold:g}.")
    target = as_decided(run, scene, model, target, priors, options.threshold)
    return scene, replace(model, target=target)
