"""The command that trains, validates, maps and reports."""

from collections.abc import Mapping
from dataclasses import replace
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
from rselm.core.options.mapping import MapOptions, ReviewOptions, SampleTableOptions, SaveOptions
from rselm.core.options.training import TrainingOptions
from rselm.core.results import Result
from rselm.mapping.adaptation import with_reference
from rselm.mapping.map_scene import colour_bands, mapped_scene
from rselm.model.files import save_model
from rselm.running.destinations import Destination, for_map
from rselm.running.run import Run, running
from rselm.running.write_reports import new_result, write_reports
from rselm.training.ground_truth import open_inputs, read_ground_truth
from rselm.training.sample_table import write_samples
from rselm.training.train import label_shapes, train_and_validate


@COMMANDS["classify"].public
def classify(
    scene: SceneLike,
    labels: FeaturesLike,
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
    priors: str | None = None,
    confidence: bool = False,
    probabilities: bool = False,
    unfamiliar: bool = False,
    save_model: PathLike | None = None,
    legend: PathLike | None = None,
    title: str | None = None,
    rgb: Bands | None = None,
    review: bool = False,
    save_samples: PathLike | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Train on the labelled pixels of a scene, validate, and write its map and reports.

    Parameters
    ----------
    scene : path, URL, list, STAC item, xarray object or rasterio dataset
        A multiband raster; a folder, pattern or list of band files; or a Landsat, Sentinel-2 or HLS
        product. With ``combine``, it is several scenes: a list, a pattern, a folder, a STAC search
        result, or an xarray object with a dimension of time.
    labels : path or GeoDataFrame
        Polygons, lines or points with a class field, a table of points, or a raster of classes.
    output : path, optional
        The map, or a folder for it. By default it is ``<scene>_classified.tif``.
    field, layer : str, optional
        The field and the layer that hold the classes. ``layer="*"`` makes each layer a class.
    encoding : str, optional
        The text encoding of a CSV, or of a shapefile that has no .cpg file.
    labels_crs : str, optional
        The labels' CRS, such as ``"EPSG:4326"``, where it is missing or wrong.
    bands : str or list, optional
        The bands to use, by number, name or role: ``"2-7"`` or ``["red", "nir"]``.
    nodata : float, list of float, or "none", optional
        The values of missing pixels. They replace the one that the files declare.
    mask : path or GeoDataFrame, optional
        Work only inside these polygons, or where this raster is not 0.
    keep_clouds : bool
        Do not mask the pixels that a quality band flags as cloud or shadow.
    combine : "mosaic", "median" or "dates", optional
        Take each pixel from the first scene that is clear there; take the median of the clear
        scenes; or use the bands of every date as features, with the gaps filled in time.
    clouds : path, pattern, band or list of them, optional
        Rasters that are not 0 on cloud. They are paired with the scenes by date.
    extra : path, pattern or list of them, optional
        Further layers on any grid, such as elevation.
    index : str or list of str, optional
        Indices to add as bands: "NDVI", "EVI", "SAVI", "NDWI", "MNDWI", "NDBI", "NDMI" or "NBR".
    exclude : path or GeoDataFrame, optional
        Leave out these polygons, or where this raster is not 0.
    crop : bool
        Cut the output's grid to ``mask``.
    crs : str, int or CRS, optional
        The output's CRS. By default it is the first scene's.
    resolution : float, optional
        The output's pixel size, in the units of its CRS.
    best : bool
        Make the most accurate map, which takes longer. It mixes networks that see each
        pixel's surroundings, and smooths within edges.
    method : str or list of str
        "a-optimal", "plain", "cv", "ridge", "affinity", "multilayer" or "ls-svm". Each method in a
        list makes a map.
    penalty : float, optional
        The penalty of the method "ridge", which requires it.
    affinity : "cosine" or "gaussian"
        The similarity that the method "affinity" uses.
    unlabelled : int
        How many unlabelled pixels the method "affinity" draws from the scene.
    per_class : int
        The most training pixels to take from each class.
    neurons : int, optional
        The size of the hidden layer. By default it is 128 to 768, depending on the features.
    activation : "softsign", "tanh", "sigmoid" or "relu"
    seed : int
        Seeds the choice of pixels and the hidden layer.
    context : int
        If 3 or more, also learn from the means and textures in a square of this odd size.
    smooth : int
        If 3 or more, average the class scores over a square of this odd size.
    split : "patches" or "pixels"
        Test on whole patches that were held out, or on random pixels, which is optimistic.
    validation : path or GeoDataFrame, optional
        Test on these labels instead.
    validation_field, validation_layer : str, optional
        The field and the layer that hold the classes of ``validation``.
    compare : "forest", "svm", scikit-learn classifier, or list of them, optional
        Also test these, on the same pixels, features and folds. They are the result's ``peers``.
    priors : "equal", "labels" or "scene", optional
        How common each class is taken to be: all equally, which is the default; as among the
        labelled pixels; or as estimated from the scene, which gives truer areas.
    confidence, probabilities : bool
        Also write a raster with the probability of the mapped class, or of every class.
    unfamiliar : bool
        Also write ``<map>.unfamiliar.tif``, which is 1 where the scene is unlike the training
        pixels. ``exclude`` takes it.
    save_model : path, optional
        Also write the model, for `predict`.
    legend : path, optional
        A CSV, a QGIS style or an earlier map, whose codes, names and colours the classes take.
    title : str, optional
        The report's title.
    rgb : str or list, optional
        The three bands to show as red, green and blue. By default the colours are true.
    review : bool
        Also write ``<map>.review.gpkg``, with how each label fared and places to label next.
    save_samples : path, optional
        Also write the training pixels as CSV, with their class, patch, fold and features.
    jobs : int, optional
        The number of threads. By default there is one for each core.
    overwrite : bool
        Replace outputs that exist.
    progress : callable, optional
        It is called with the share done, from 0 to 1, and the name of the step. If it raises an
        exception, the run is cancelled.

    Returns
    -------
    Result
        The accuracy, the class areas, the warnings, and the paths of the files written.

    Raises
    ------
    InputError, OptionError, OutputError
        If an input, an option or an output cannot be used. Nothing is written then.

    Examples
    --------
    >>> import rselm
    >>> result = rselm.classify("sample_data/scene.tif", "sample_data/labels.shp", "map.tif")
    >>> [item.name for item in result.classes]
    ['building', 'grass', 'tree', 'bare land', 'water']
    >>> result.outputs["report_html"]
    'map.report.html'
    """
    with running(COMMANDS["classify"], locals()) as run:
        return _classify(run, scene, labels, output)


def destination_of(output: Any, arguments: Mapping[str, Any], options: Options) -> Destination:
    methods, model = options[TrainingOptions].mapping_methods, options[SaveOptions].save_model
    samples, review = options[SampleTableOptions].save_samples, options[ReviewOptions].review
    return for_map(output, arguments["scene"], methods, options, model, samples, review)


def _classify(run: Run, scene: SceneLike, labels: FeaturesLike, output: PathLike | None) -> Result:
    inputs = open_inputs(run, [(scene, labels)], will_map=True)
    colour_bands(run, inputs.scenes[0])
    destination = destination_of(output, {"scene": scene}, run.options)
    if review := destination.named.get("review"):
        # These import SciPy and geopandas, which are slow to load.
        from rselm.labels.review_file import refuse_if_labelled
        from rselm.mapping.sinks.suggestions import LabelSuggestions
        from rselm.training.review import write_review

        refuse_if_labelled(review)
    with run.writing(destination.outputs, inputs.files) as stage:
        truth = read_ground_truth(run.part(0.02, 0.12), inputs)
        priors = run.options[MapOptions].priors or "equal"
        trained = train_and_validate(run.part(0.12, 0.3), truth, priors)
        model, opened = trained.model, inputs.scenes[0]
        if "model" in destination.named:
            model = with_reference(run.part(0.3, 0.3), opened, model)
        if "samples" in destination.named:
            write_samples(stage(destination.named["samples"]), truth, trained.plan)
        sinks = [LabelSuggestions(opened, model.target, trained.methods[0].name)] if review else []
        with mapped_scene(
            run.part(0.3, 0.97), inputs.to_map, model, destination, stage, more_sinks=sinks
        ) as mapped:
            if review:
                write_review(review, stage, truth, trained, sinks[0], run.remarks)
            findings = trained.findings(run) | {"methods": mapped.with_areas(trained.methods)}
            result = new_result(run, [scene, labels], destination, scene=mapped.scene, **findings)
            if "model" in destination.named:
                save_model(stage(destination.named["model"]), model, result)
            pictures = replace(mapped.pictures, labels=label_shapes(truth))
            write_reports(run, result, pictures, destination, stage)
    return result
