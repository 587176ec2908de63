"""The command that maps a measured quantity from field plots."""

from collections.abc import Mapping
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
from rselm.core.options.mapping import SampleTableOptions, SaveOptions
from rselm.core.results import Regression
from rselm.mapping.map_scene import colour_bands
from rselm.mapping.map_values import mapped_fields
from rselm.model.files import save_value_model
from rselm.running.destinations import Destination, for_values
from rselm.running.run import Run, running
from rselm.running.write_reports import new_regression, write_value_reports
from rselm.training.regression.survey import open_plot_inputs, read_survey
from rselm.training.regression.table import write_plots
from rselm.training.regression.train import train_values


@COMMANDS["regress"].public
def regress(
    scene: SceneLike,
    plots: FeaturesLike,
    output: PathLike | None = None,
    *,
    field: Names | None = None,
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
    value_range: str | tuple[float | None, float | None] | None = None,
    neurons: int | None = None,
    seed: int = 0,
    context: int = 1,
    block_size: float | None = None,
    validation: FeaturesLike | None = None,
    validation_field: Names | None = None,
    validation_layer: str | None = None,
    compare: Names | object = None,
    interval: bool = False,
    unfamiliar: bool = False,
    title: str | None = None,
    rgb: Bands | None = None,
    save_model: PathLike | None = None,
    save_samples: PathLike | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Regression:
    """Train on the values measured in plots, validate, and write a map of them with its reports.

    Parameters
    ----------
    scene
        As in `classify`.
    plots : path or GeoDataFrame
        Points or polygons with a field of numbers, a table of points, or a raster on any grid. A
        polygon is one observation, and so are all the points in one pixel.
    output : path, optional
        The map, or a folder for it. By default it is ``<scene>_values.tif``.
    field : str or list of str, optional
        The fields to map, as one band each. It can be left out if only one could be meant.
    layer, encoding, labels_crs
        Where the plots are, as for the labels of `classify`.
    bands, nodata, mask, keep_clouds
        Which bands and pixels count, as in `classify`.
    combine, clouds, extra, index, exclude, crop, crs, resolution
        How scenes and further layers make the study area, as in `classify`.
    value_range : (low, high) or "none", optional
        The limits of the map's values, of which either can be None. By default they are those of
        the plots.
    neurons, seed, context
        How to train, as in `classify`.
    block_size : float, optional
        The side in metres of the blocks that are held out. By default it suits the plots.
    validation : path or GeoDataFrame, optional
        Test on these plots instead.
    validation_field, validation_layer : str, optional
        Their fields, in the order of ``field``, and their layer.
    compare : "forest", "svm", scikit-learn regressor, or list of them, optional
        Also test these, on the same plots, features and folds. They are the result's ``peers``.
    interval : bool
        Also write ``<map>.interval.tif``, with the lower and upper 90% bounds of each field.
        Places that are unlike the plots get none.
    unfamiliar, title, rgb, save_model, save_samples, jobs, overwrite, progress
        As in `classify`.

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
    with running(COMMANDS["regress"], locals()) as run:
        return _regress(run, scene, plots, output)


def destination_of(output: Any, arguments: Mapping[str, Any], options: Options) -> Destination:
    model, samples = options[SaveOptions].save_model, options[SampleTableOptions].save_samples
    return for_values(output, arguments["scene"], options, model, samples)


def _regress(
    run: Run, scene: SceneLike, plots: FeaturesLike, output: PathLike | None
) -> Regression:
    inputs = open_plot_inputs(run, scene, plots)
    colour_bands(run, inputs.scene)
    destination = destination_of(output, {"scene": scene}, run.options)
    named = destination.named
    with run.writing(destination.outputs, inputs.files) as stage:
        survey = read_survey(run.part(0.02, 0.12), inputs)
        trained = train_values(run.part(0.12, 0.3), survey)
        if "samples" in named:
            write_plots(stage(named["samples"]), inputs.plots, survey, trained.held_out)
        with mapped_fields(
            run.part(0.3, 0.97), inputs.scene, trained.model, destination, stage
        ) as mapped:
            findings = trained.findings(run) | {"fields": mapped.with_totals(trained.fields)}
            result = new_regression(
                run, [scene, plots], destination, scene=mapped.scene, **findings
            )
            if "model" in named:
                save_value_model(stage(named["model"]), trained.model, result)
            write_value_reports(
                run, result, mapped.pictures, trained.model.target, destination, stage
            )
    return result
