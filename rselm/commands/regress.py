"""The command that maps a measured quantity from field plots."""

from rselm.commands.public import public
from rselm.commands.trained import write_trained
from rselm.mapping.map_scene import SceneToMap
from rselm.options import commands
from rselm.outputs.destinations import Destination, for_map
from rselm.results import Regression
from rselm.running.run import Run
from rselm.training.choose_pipeline import value_pipeline
from rselm.training.inputs import open_scenes
from rselm.training.values.samples import open_inputs, sample
from rselm.training.values.validation import validate


@public(commands.Regress)
def regress(run: Run, options: commands.Regress) -> Regression:
    """Train on the values measured in plots, validate, and write a map of them with its reports.

    Returns
    -------
    Regression
        The errors on held-out plots, each field's mean and total, and the paths of the files.

    Examples
    --------
    >>> import rselm
    >>> coarse = rselm.composite("sample_data/scene.tif", resolution=600)
    >>> result = rselm.regress(coarse, coarse.outputs["composite"], bands="1-6", field="swir2")
    >>> result.methods[0].r2 > 0.9, result.outputs["map"]
    (True, 'scene_composite_values.tif')
    """
    run.tell(0.0, "Opening the inputs")
    [scene] = open_scenes(
        [options.scene], options, run.remarks, [options.plots, options.validation]
    )
    to_map = SceneToMap.prepared(run, scene, options)
    inputs = open_inputs([scene], [options.plots], options, run.remarks)
    destination, arguments = destination_of(options), [options.scene, options.plots]
    to_map = to_map.with_parcels(run, destination)
    if to_map.parcels:
        run.remarks.note("The errors are those at the plots, before each parcel got its mean.")
    with destination.writing(options, inputs.files, run.remarks) as stage:
        pipeline = value_pipeline(run.part(0.02, 0.02), [scene], options)
        samples = sample(run.part(0.02, 0.12), inputs, pipeline, options)
        evaluation = validate(run.part(0.12, 0.3), samples, options)
        return write_trained(
            run.part(0.3, 1), options, arguments, evaluation, scene, to_map, destination, stage
        )


def destination_of(options: commands.Regress) -> Destination:
    return for_map(options.output, options.scene, options.given(), None)
