"""The command that trains, validates, maps and reports."""

from functools import partial

from rselm.commands.public import public
from rselm.commands.trained import write_trained
from rselm.mapping.map_scene import SceneToMap
from rselm.options import commands
from rselm.outputs.destinations import Destination, for_map
from rselm.results import Result
from rselm.running.run import Run
from rselm.scenes.read_ahead import can_read_early
from rselm.training.choose_pipeline import class_pipeline
from rselm.training.classes.samples import open_inputs, sample
from rselm.training.classes.validation import validate
from rselm.training.inputs import open_scenes


@public(commands.Classify)
def classify(run: Run, options: commands.Classify) -> Result:
    """Train on the labelled pixels of a scene, validate, and write its map and reports.

    Returns
    -------
    Result
        The accuracy, the class areas, the warnings, and the paths of the files written.

    Examples
    --------
    >>> import rselm
    >>> result = rselm.classify("sample_data/scene.tif", "sample_data/labels.shp", "map.tif")
    >>> [item.name for item in result.classes]
    ['building', 'grass', 'tree', 'bare land', 'water']
    >>> result.outputs["report_html"]
    'map.report.html'
    """
    run.tell(0.0, "Opening the inputs")
    [scene] = open_scenes(
        [options.scene], options, run.remarks, [options.labels, options.validation]
    )
    to_map = SceneToMap.prepared(run, scene, options, options.activation)
    # The scene is sampled for the pipeline while the libraries that read labels are imported.
    choose = partial(class_pipeline, scenes=[scene], options=options)
    early = run.beside(choose) if can_read_early(scene) else None
    inputs = open_inputs([scene], [options.labels], options, run.remarks)
    destination, arguments = destination_of(options), [options.scene, options.labels]
    to_map = to_map.with_parcels(run, destination)
    if options.review:
        from rselm.labels.review_file import refuse_if_labelled  # It imports geopandas.

        refuse_if_labelled(destination.named["review"])
    with destination.writing(options, inputs.files, run.remarks) as stage:
        pipeline = early.result() if early else choose(run.part(0.02, 0.02))
        samples = sample(run.part(0.02, 0.12), inputs, pipeline, options)
        if to_map.parcels:
            from rselm.training.classes.parcel_test import with_parcels  # It imports geopandas.

            samples = with_parcels(run.part(0.12, 0.12), samples, to_map.parcels)
        priors = options.priors or "equal"
        evaluation = validate(run.part(0.12, 0.3), samples, options, priors, options.threshold)
        return write_trained(
            run.part(0.3, 1), options, arguments, evaluation, scene, to_map, destination, stage
        )


def destination_of(options: commands.Classify) -> Destination:
    return for_map(options.output, options.scene, options.given(), options.mapping_methods)
