"""The table of commands. Each has a module of its name here, with a function of its name.

This module imports none of them, so that ``rselm --help`` is quick.
"""

from rselm.options import commands
from rselm.options.command_row import Command, Dialog, Output, Section

_MAP_HELP = "The map to write; reports are named after it. A .vrt gets tiles, and can be resumed."
_MAP = Output("MAP", _MAP_HELP, "<scene>_classified.tif")
_REPORTS = ("report_html", "report_json")
_REPORTS_WITH_MATRIX = (*_REPORTS, "confusion_csv")
_ACCURACY = ("overall_accuracy", "kappa")
_ABOUT_BEST = (
    "<b>Make the most accurate map</b> also learns from each pixel's surroundings. It chooses its "
    "own method and neighbourhood, so leave those at their defaults."
)

_ROWS = (
    Command(
        commands.Classify,
        "Train, validate, map and report.",
        "Train on LABELS, and write a map of SCENE with an accuracy report.\n\n"
        "SCENE is a multiband raster, band files or their folder, a Landsat, Sentinel-2 or HLS "
        "product, a STAC item, or a URL. With --combine, it is several of them. LABELS is a vector "
        "file of polygons, lines or points, a CSV or a raster.",
        _MAP,
        section=Section.MAKE,
        common=("field", "combine", "mask", "crop", "best", "confidence", "review"),
        examples=(
            "rselm classify scene.tif labels.shp -o map.tif",
            "rselm classify may.tar july.tar labels.gpkg --combine dates --best",
        ),
        dialog=Dialog(
            "Classify",
            "Map",
            ("map", *_REPORTS_WITH_MATRIX),
            _ACCURACY,
            (
                "The report is written beside the map, and linked in the Results Viewer.",
                _ABOUT_BEST,
            ),
        ),
    ),
    Command(
        commands.Label,
        "Draw labels on a live map, then finish and check it.",
        "Serve a page on this machine, on which the map of SCENE follows every stroke. Each is "
        "saved at once, to a GeoPackage that classify and QGIS read.\n\nSCENE is as in classify. "
        "LABELS are labels in any format to start from, or validation points from rselm points.",
        Output("FILE", "The GeoPackage that takes the labels.", "<scene>_labels.gpkg"),
        usage="SCENE [LABELS]",
        is_job=False,
        serves=True,
        section=Section.MAKE,
        common=("field", "combine", "background", "port", "no_browser"),
        examples=("rselm label scene.tif", "rselm label scene.tif labels.shp -o more.gpkg"),
        dialog=Dialog(
            "Label on a live map",
            "Save the labels to (beside the scene if not set)",
            ("labels",),
            advice=(
                "The page opens in your browser. This runs until you press <b>Close</b> there, "
                "and QGIS can be used meanwhile. The labels and the map are then loaded.",
            ),
        ),
    ),
    Command(
        commands.Train,
        "Train, validate and save a model, without mapping.",
        "Train and validate, and save a model for predict. Several scenes with their labels are "
        "pooled. With --combine, the last argument is the labels and the others are scenes.\n\n"
        "If the labels hold measurements, they are plots, and the model is one of values.",
        Output("MODEL", "The model to write.", "<scene>_model.rselm"),
        usage="SCENE LABELS [SCENE LABELS]...",
        section=Section.MAKE,
        common=("field", "combine", "best"),
        examples=(
            "rselm train scene.tif labels.shp -o model.rselm",
            "rselm train may.tar may.gpkg june.tar june.gpkg -o model.rselm",
        ),
        dialog=Dialog(
            "Train", "Model", ("model", *_REPORTS_WITH_MATRIX), _ACCURACY, (_ABOUT_BEST,)
        ),
    ),
    Command(
        commands.Predict,
        "Map a scene with a saved model.",
        "Map SCENE with MODEL. Bands are matched by role, such as red, across sensors.",
        _MAP,
        section=Section.MAKE,
        common=("combine", "mask", "crop", "adapt", "confidence"),
        examples=("rselm predict model.rselm july.tar --adapt -o july.tif",),
        dialog=Dialog(
            "Predict",
            "Map",
            ("map", *_REPORTS_WITH_MATRIX),
            advice=(
                "<b>Model</b> comes from Train, or is saved by Classify or Regress. Bands are "
                "matched across sensors.",
            ),
        ),
    ),
    Command(
        commands.Regress,
        "Map a quantity, such as biomass or depth, from field plots.",
        "Train on the values of --field in PLOTS, and write a map of SCENE with a report of its "
        "errors.\n\nSCENE is as in classify. PLOTS is a vector file of points or polygons, a "
        "table, or a raster on any grid.",
        Output("MAP", _MAP_HELP, "<scene>_values.tif"),
        section=Section.MAKE,
        common=("field", "combine", "mask", "crop", "best", "interval", "save_model"),
        examples=("rselm regress scene.tif plots.csv --field biomass --interval",),
        dialog=Dialog(
            "Regress (map a quantity)",
            "Map of values",
            ("map", *_REPORTS),
            ("rmse", "r2"),
            ("Read the report first. It says so if the model has no skill.",),
        ),
    ),
    Command(
        commands.Cluster,
        "Map a scene without labels, as clusters to name.",
        "Group the pixels of SCENE that look alike, by k-means, and write their map. Name and "
        "join the clusters with clean --merge.\n\nSCENE is as in classify.",
        Output("MAP", "The map to write.", "<scene>_clusters.tif"),
        usage="SCENE...",
        section=Section.MAKE,
        common=("classes", "combine", "mask", "crop"),
        examples=("rselm cluster scene.tif --classes 8 -o clusters.tif",),
        dialog=Dialog(
            "Cluster (map without labels)",
            "Clusters",
            ("map",),
            advice=("Name and join the clusters with Clean a map, as in 1,4=forest.",),
        ),
    ),
    Command(
        commands.Composite,
        "Write the pixels that classify would see, to draw labels on.",
        "Write SCENE as classify would see it: masked, combined, and with its indices and further "
        "layers. QGIS shows it in true colour.",
        Output("RASTER", "The GeoTIFF to write, or a .vrt for tiles.", "<scene>_composite.tif"),
        usage="SCENE...",
        section=Section.PREPARE,
        common=("combine", "mask", "crop", "clouds", "index", "rgb"),
        examples=(
            'rselm composite "scenes/*.tar" --combine median -o clear.tif',
            "rselm composite a.tar b.tar --combine mosaic --mask area.gpkg --crop",
        ),
        dialog=Dialog(
            "Composite",
            "Composite",
            ("composite",),
            advice=("The result is itself a scene, for Classify or Regress.",),
        ),
    ),
    Command(
        commands.Assess,
        "Measure the accuracy and areas of any classified raster.",
        "Measure MAP against REFERENCE: points, polygons, or a raster on any grid. A sample from "
        "rselm points gives areas with intervals, for its own map and for any later one.",
        Output("NAME", "What to name the reports after.", "<map>_assessment"),
        section=Section.CHECK,
        common=("field", "design", "zones", "zone_field"),
        examples=(
            "rselm assess map.tif points.gpkg",
            "rselm assess revised.tif points.gpkg --zones districts.shp",
        ),
        dialog=Dialog(
            "Assess",
            "Assessment",
            _REPORTS_WITH_MATRIX,
            _ACCURACY,
            (
                "A sample from Validation points is recognised, and areas are then adjusted for "
                "the map's errors. It also serves any later map of its ground. For another random "
                "sample by map class, choose the design <b>stratified</b>.",
                "The report's name ends in .report.html.",
            ),
        ),
    ),
    Command(
        commands.Points,
        "Draw a stratified random validation sample.",
        "Draw random points in each class of MAP, to label and give to assess. A CSV suits Collect "
        "Earth Online, and KML suits Google Earth.",
        Output("POINTS", "The .gpkg, .csv or .kml to write.", "<map>_points.gpkg"),
        section=Section.CHECK,
        common=("size", "standard_error", "min_per_class"),
        examples=("rselm points map.tif --size 300 -o points.gpkg",),
        dialog=Dialog(
            "Validation points",
            "Validation points",
            ("points",),
            advice=(
                "Fill in each point's <b>class</b> from its drop-down list, then run Assess. The "
                "map's own class is hidden, so that it cannot bias you.",
            ),
        ),
    ),
    Command(
        commands.Clean,
        "Remove small regions from a map, and merge classes.",
        "Give MAP a minimum mapping unit with --min-area, or broader classes with --merge. MAP is "
        "any classified raster.",
        Output("MAP", "The map to write.", "<map>_clean.tif"),
        section=Section.USE,
        common=("min_area", "merge"),
        examples=('rselm clean map.tif --min-area 1 --merge "Wet meadow=Grass"',),
        dialog=Dialog(
            "Clean a map",
            "Cleaned map",
            ("map",),
            advice=(
                "Each smaller region takes the class with which it shares its longest border. "
                "Classes are merged first. Separate several rules with semicolons.",
            ),
        ),
    ),
    Command(
        commands.Polygons,
        "Turn a map into polygons.",
        "Write each region of MAP as a polygon with its code, class and hectares, styled for QGIS. "
        "Clean a speckled map first.",
        Output("FILE", "The .gpkg, .shp, .geojson or .kml to write.", "<map>_polygons.gpkg"),
        section=Section.USE,
        common=("simplify",),
        examples=("rselm polygons map_clean.tif --simplify 30 -o cover.gpkg",),
        dialog=Dialog(
            "Polygons",
            "Polygons",
            ("polygons",),
            advice=(
                "Each region gets its code, class and hectares. Clean a speckled map first.",
                "To remove the steps of the pixels, smooth the outlines by the pixel size.",
            ),
        ),
    ),
    Command(
        commands.Areas,
        "Tabulate hectares by class and zone, or a quantity's total.",
        "Write the hectares of each class of MAP, in all or within each of --zones. For a map "
        "of values, write their mean, their sum and their total by hectare.",
        Output("TABLE", "The CSV to write.", "<map>_areas.csv"),
        section=Section.USE,
        common=("zones", "zone_field", "wide"),
        examples=("rselm areas map.tif --zones districts.shp --zone-field name",),
        dialog=Dialog(
            "Areas by zone",
            "Areas",
            ("areas",),
            advice=("Without <b>Zones</b>, the table is for the whole map.",),
        ),
    ),
    Command(
        commands.Change,
        "Map and tabulate the change between two maps.",
        "Write a map of the transitions from BEFORE to AFTER, with a report. Classes are matched "
        "by name, and AFTER is read on the grid of BEFORE.",
        Output("MAP", "The map to write; reports are named after it.", "<after>_change.tif"),
        section=Section.USE,
        common=("min_area", "min_confidence", "merge"),
        examples=("rselm change 2015.tif 2025.tif --min-area 1 -o change.tif",),
        dialog=Dialog(
            "Change between two maps",
            "Change",
            ("map", "transitions_csv", *_REPORTS),
            advice=(
                "Classes are matched by name. The errors of both maps show up as change, so "
                "estimate its area with Validation points and Assess.",
                "<b>Least confidence</b> needs the confidence raster beside each map.",
            ),
        ),
    ),
    Command(
        commands.Series,
        "Make yearly maps steady, and date their changes.",
        "Find each pixel's likeliest history in three or more yearly maps, or in one raster with a "
        "band for each year. Write a steady map for each year, the year of the last change, the "
        "areas by year and a report.\n\nEach year is taken from its map's name, and classes are "
        "matched by name. A change in the first or last year is the least certain.",
        Output("FOLDER", "The folder for the maps and the report.", "rselm_series"),
        usage="MAP MAP MAP...",
        section=Section.USE,
        common=("forbid", "merge"),
        examples=('rselm series 2018.tif 2019.tif 2020.tif --forbid "built to *" -o steady',),
        dialog=Dialog(
            "Series of yearly maps",
            "Folder for the steady maps",
            ("last_change", "areas", *_REPORTS),
            advice=(
                "Each map needs its year in its file's name. Classes are matched by name. Separate "
                "several impossible changes with semicolons.",
                "A change in the first or last year is the least certain.",
            ),
        ),
    ),
    Command(
        commands.Plot,
        "Draw a map, a scene or a confusion matrix for print.",
        "Draw MAP with a legend, scale bar, north arrow and coordinates. Given a SCENE, draw it in "
        "colour. Given a JSON report, draw its confusion matrix. Given the CSV of assess, draw its "
        "estimated areas.",
        Output("FIGURE", "The .png, .svg or .pdf to write.", "<map>_figure.png"),
        usage="MAP | SCENE | REPORT.json | ESTIMATES.csv",
        section=Section.USE,
        common=("title", "zones", "zone_field", "credits", "width", "dpi"),
        examples=(
            'rselm plot map.tif --title "Land cover, 2025" -o map.pdf',
            "rselm plot scene.tif --rgb 5,4,3 -o scene.png",
            "rselm plot map.report.json -o matrix.png",
        ),
        dialog=Dialog(
            "Figure for print",
            "Figure",
            ("figure",),
            advice=(
                "A map gets a legend, a scale bar, a north arrow and coordinates. Its colours are "
                "those stored with its file. For others, choose a legend under Advanced.",
            ),
        ),
    ),
    Command(
        commands.Batch,
        "Run many scenes.",
        "Run each job in JOBS. A rerun skips those that are finished and unchanged.\n\n"
        "JOBS is a CSV with the columns scene, labels or model, and optionally output and any "
        "option. It can also be a file saved by QGIS's batch dialog or, with --model, the scenes "
        "themselves.",
        Output("FOLDER", "The folder for the summary and the maps.", "rselm_batch"),
        usage="JOBS",
        is_job=False,
        section=Section.AUTOMATE,
        common=("model",),
        examples=(
            "rselm batch jobs.csv -o maps",
            'rselm batch "scenes/*.tar" --model model.rselm -o maps',
        ),
    ),
    Command(
        commands.Info,
        "Show what rselm sees in a scene, labels or a model.",
        "Show the files, bands, grid and masks of SCENE, and the usable pixels of LABELS. It takes "
        "any command line of classify, and writes nothing. Given a MODEL, show its settings and "
        "accuracy.",
        None,
        usage="SCENE [LABELS] | MODEL",
        is_job=False,
        section=Section.PREPARE,
        common=("field", "combine"),
        previews=commands.Classify,
        examples=("rselm info scene.tif labels.shp", "rselm info model.rselm"),
        dialog=Dialog(
            "Inspect a scene, labels or a model",
            advice=(
                "The answer is in the log and in the Results Viewer. For a model, choose its file "
                "in place of a scene.",
            ),
        ),
    ),
)
COMMANDS = {command.name: command for command in _ROWS}
