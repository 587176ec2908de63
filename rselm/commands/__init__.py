"""The table of commands. Each has a module of its name here, with a function of its name.

This module imports none of them, so that ``rselm --help`` is quick.
"""

from rselm.core.command import Command
from rselm.core.options.mapping import (
    AdaptOptions,
    ColourOptions,
    IntervalOptions,
    LegendOptions,
    MapOptions,
    PredictOptions,
    ReviewOptions,
    SampleTableOptions,
    SaveOptions,
    TitleOptions,
)
from rselm.core.options.maps import (
    AssessOptions,
    ChangeOptions,
    ClassifiedOptions,
    CleanOptions,
    FigureOptions,
    MergeOptions,
    PolygonOptions,
    SampleOptions,
    ZoneOptions,
)
from rselm.core.options.running import BatchOptions, ClusterOptions, ThreadOptions, WriteOptions
from rselm.core.options.scenes import AreaOptions, SceneOptions
from rselm.core.options.training import (
    LabelOptions,
    PlotOptions,
    RegressionOptions,
    TrainingOptions,
    ValidationOptions,
)

_SCENE = (SceneOptions, AreaOptions)
_TRAINING = (LabelOptions, *_SCENE, TrainingOptions, ValidationOptions)
_REPORT = (LegendOptions, TitleOptions)
_MAPPING = (MapOptions, *_REPORT, ColourOptions)
_CLASSIFIED = (ClassifiedOptions, LegendOptions)
_RUNNING = (ThreadOptions, WriteOptions)
_MAP = ("MAP", "The map to write; reports are named after it.  [default: <scene>_classified.tif]")

_ROWS = (
    Command(
        "classify",
        ("scene", "labels"),
        (*_TRAINING, *_MAPPING, SaveOptions, ReviewOptions, SampleTableOptions, *_RUNNING),
        "Train, validate, map and report.",
        "Train on LABELS, and write a map of SCENE with an accuracy report.\n\n"
        "SCENE is a multiband raster, band files or their folder, a Landsat, Sentinel-2 or HLS "
        "product, a STAC item, or a URL. With --combine, it is several of them. LABELS is a vector "
        "file of polygons, lines or points, a CSV or a raster.",
        _MAP,
    ),
    Command(
        "train",
        ("scene", "labels"),
        (*_TRAINING, *_REPORT, SampleTableOptions, *_RUNNING),
        "Train, validate and save a model, without mapping.",
        "Train and validate, and save a model for predict. Several scenes with their labels are "
        "pooled. With --combine, the last argument is the labels and the others are scenes.",
        ("MODEL", "The model to write.  [default: <scene>_model.rselm]"),
        usage="SCENE LABELS [SCENE LABELS]...",
    ),
    Command(
        "predict",
        ("model", "scene"),
        (
            *_SCENE,
            PredictOptions,
            AdaptOptions,
            *_MAPPING,
            IntervalOptions,
            ClusterOptions,
            *_RUNNING,
        ),
        "Map a scene with a saved model.",
        "Map SCENE with MODEL. Bands are matched by role, such as red, across sensors.",
        _MAP,
    ),
    Command(
        "regress",
        ("scene", "plots"),
        (
            PlotOptions,
            *_SCENE,
            RegressionOptions,
            IntervalOptions,
            TitleOptions,
            ColourOptions,
            SaveOptions,
            SampleTableOptions,
            *_RUNNING,
        ),
        "Map a quantity, such as biomass or depth, from field plots.",
        "Train on the values of --field in PLOTS, and write a map of SCENE with a report of its "
        "errors.\n\nSCENE is as in classify. PLOTS is a vector file of points or polygons, a "
        "table, or a raster on any grid.",
        ("MAP", "The map to write; reports are named after it.  [default: <scene>_values.tif]"),
    ),
    Command(
        "composite",
        ("scene",),
        (*_SCENE, ColourOptions, *_RUNNING),
        "Write the pixels that classify would see, to draw labels on.",
        "Write SCENE as classify would see it: masked, combined, and with its indices and further "
        "layers. QGIS shows it in true colour.",
        ("RASTER", "The GeoTIFF to write.  [default: <scene>_composite.tif]"),
        usage="SCENE...",
    ),
    Command(
        "assess",
        ("map", "reference"),
        (LabelOptions, AssessOptions, MergeOptions, *_CLASSIFIED, TitleOptions, *_RUNNING),
        "Measure the accuracy and areas of any classified raster.",
        "Measure MAP against REFERENCE: points, polygons, or a raster on any grid.",
        ("NAME", "What to name the reports after.  [default: <map>_assessment]"),
    ),
    Command(
        "points",
        ("map",),
        (SampleOptions, *_CLASSIFIED, *_RUNNING),
        "Draw a stratified random validation sample.",
        "Draw random points in each class of MAP, to label in QGIS and give to assess.",
        ("POINTS", "The GeoPackage to write.  [default: <map>_points.gpkg]"),
    ),
    Command(
        "clean",
        ("map",),
        (CleanOptions, MergeOptions, *_CLASSIFIED, *_RUNNING),
        "Remove small patches from a map, and merge classes.",
        "Give MAP a minimum mapping unit with --min-area, or broader classes with --merge. MAP is "
        "any classified raster.",
        ("MAP", "The map to write.  [default: <map>_clean.tif]"),
    ),
    Command(
        "polygons",
        ("map",),
        (PolygonOptions, *_CLASSIFIED, *_RUNNING),
        "Turn a map into polygons.",
        "Write each patch of MAP as a polygon with its code, class and hectares, styled for QGIS. "
        "Clean a speckled map first.",
        ("FILE", "The GeoPackage or shapefile to write.  [default: <map>_polygons.gpkg]"),
    ),
    Command(
        "areas",
        ("map",),
        (ZoneOptions, *_CLASSIFIED, *_RUNNING),
        "Tabulate hectares by class and zone, or a quantity's mean and total.",
        "Write the hectares of each class of MAP, in all or within each of --zones. For a map "
        "of values, write their mean and total.",
        ("TABLE", "The CSV to write.  [default: <map>_areas.csv]"),
    ),
    Command(
        "change",
        ("before", "after"),
        (ChangeOptions, MergeOptions, *_CLASSIFIED, TitleOptions, *_RUNNING),
        "Map and tabulate the change between two maps.",
        "Write a map of the transitions from BEFORE to AFTER, with a report. Classes are matched "
        "by name, and AFTER is read on the grid of BEFORE.",
        ("MAP", "The map to write; reports are named after it.  [default: <after>_change.tif]"),
    ),
    Command(
        "plot",
        ("map",),
        (FigureOptions, *_CLASSIFIED, TitleOptions, *_RUNNING),
        "Draw a map or a confusion matrix for print.",
        "Draw MAP with a legend, scale bar, north arrow and coordinates. Given a JSON report, draw "
        "its confusion matrix.",
        ("FIGURE", "The .png, .svg or .pdf to write.  [default: <map>_figure.png]"),
        usage="MAP | REPORT.json",
    ),
    Command(
        "batch",
        ("source",),
        (
            BatchOptions,
            *_TRAINING,
            AdaptOptions,
            *_MAPPING,
            ReviewOptions,
            IntervalOptions,
            ClusterOptions,
            *_RUNNING,
        ),
        "Run many scenes.",
        "Run each job in JOBS. A rerun skips those that are finished and unchanged.\n\n"
        "JOBS is a CSV with the columns scene, labels or model, and optionally output and any "
        "option. It can also be a file saved by QGIS's batch dialog or, with --model, the scenes "
        "themselves.",
        ("FOLDER", "The folder for the summary and the maps.  [default: rselm_batch]"),
        usage="JOBS",
        is_job=False,
    ),
    Command(
        "info",
        ("scene", "labels"),
        (LabelOptions, *_SCENE, ThreadOptions),
        "Show what rselm sees in a scene, labels or a model.",
        "Show the bands, grid and masks of SCENE, and the usable pixels of LABELS. Given a "
        "MODEL, show its settings and accuracy.",
        None,
        usage="SCENE [LABELS] | MODEL",
        is_job=False,
    ),
)
COMMANDS = {command.name: command for command in _ROWS}
