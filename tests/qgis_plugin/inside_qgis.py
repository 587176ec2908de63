"""The checks that run in QGIS's own Python, all in one process since QGIS is slow to start.

test_provider.py runs this in a copy of the sample, and reports each ``check_`` as a test.
"""

import json
import os
import shutil
import sys
import threading
import time
import traceback
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch
from urllib.request import urlopen
from xml.etree.ElementTree import canonicalize

from osgeo import gdal
from qgis import core
from qgis.PyQt.QtCore import QEventLoop, QSize, Qt, QThread, QThreadPool
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QTextEdit
from qgis.PyQt.QtXml import QDomDocument

application = core.QgsApplication([], True)
application.initQgis()
for home in (application.pkgDataPath(), application.qgisSettingsDirPath()):
    sys.path.append(str(Path(home, "python", "plugins")))

import processing  # noqa: E402
import rselm_qgis  # noqa: E402
from processing.core.ProcessingConfig import ProcessingConfig  # noqa: E402
from processing.gui.Postprocessing import handleAlgorithmResults  # noqa: E402
from qgis.gui import QgsProcessingAlgorithmDialogBase  # noqa: E402
from rselm_qgis import main_thread  # noqa: E402
from rselm_qgis.arguments import Arguments  # noqa: E402
from rselm_qgis.commands import TABLE, read_commands  # noqa: E402

HERE = Path.cwd()
SCENE, CORNER, TRUTH, LABELS = (
    str(HERE / name) for name in ("scene.tif", "corner.tif", "truth.tif", "labels.shp")
)
STORED = Path(__file__).with_name("stored")
COMMANDS = read_commands(Path(rselm_qgis.__file__).with_name(TABLE).read_text("utf-8"))
CLASSES = ["building", "grass", "tree", "bare land", "water"]
project, registry = core.QgsProject.instance(), application.processingRegistry()


class Log(core.QgsProcessingFeedback):
    def __init__(self, cancel_at=None):
        super().__init__()
        self.warnings, self.steps, self._cancel_at = [], [], cancel_at

    def pushWarning(self, text):
        self.warnings.append(text)

    def setProgressText(self, text):
        self.steps.append(text)
        if text == self._cancel_at:
            self.cancel()


class BatchFeedback(Log):
    """The plugin recognises the batch dialog by this class name."""


class Dialog(QgsProcessingAlgorithmDialogBase):
    pass


def new_context():
    context = core.QgsProcessingContext()
    context.setProject(project)
    return context


def run_and_load(name, values, output, feedback=None):
    """Run as the dialog does. Return the results, and the project's layers by file name."""
    algorithm, context = registry.createAlgorithmById(name), new_context()
    feedback = feedback or Log()
    destination = core.QgsProcessingOutputLayerDefinition(str(HERE / output), project)
    results = processing.run(
        algorithm, {**values, "OUTPUT": destination}, lambda *_: None, feedback, context
    )
    handleAlgorithmResults(algorithm, context, feedback)
    layers = project.mapLayers().values()
    return results, {Path(layer.source().split("|")[0]).name: layer for layer in layers}


def failure_of(name, values, feedback=None):
    try:
        processing.run(name, {"OUTPUT": "TEMPORARY_OUTPUT", **values}, feedback=feedback or Log())
    except core.QgsProcessingException as error:
        return str(error)
    raise AssertionError("It did not fail.")


def arguments_for(name="classify", **values):
    """What the algorithm would pass to the command."""
    scratch = Path(core.QgsProcessingUtils.generateTempFilename("unused")).parent
    algorithm = registry.createAlgorithmById(f"rselm:{name}")
    arguments = Arguments(algorithm, {"SCENE": SCENE, **values}, new_context(), Log(), scratch)
    return arguments.of(COMMANDS[name], "map.tif")


def passed_classes(labels):
    """The class of each feature that the command would get, by its id."""
    layer = core.QgsVectorLayer(arguments_for(LABELS=labels)[-1])
    return {feature.id(): feature["class"] for feature in layer.getFeatures()}


def open_labels():
    return project.addMapLayer(core.QgsVectorLayer(LABELS, "labels"))


def memory_labels(name, request=None):
    layer = open_labels().materialize(request or core.QgsFeatureRequest())
    layer.setName(name)
    return project.addMapLayer(layer)


def legend_of(layer):
    return [entry.label for entry in layer.renderer().classes()]


@contextmanager
def program_setting(program):
    ProcessingConfig.settings["RSELM_PROGRAM"].value = program
    try:
        yield
    finally:
        ProcessingConfig.settings["RSELM_PROGRAM"].value = ""


def run_in_background(algorithm, values, feedback):
    """Run in another thread, as the dialog does. Return whether it succeeded."""
    context, loop, outcome = new_context(), QEventLoop(), []
    task = core.QgsProcessingAlgRunnerTask(algorithm, values, context, feedback)
    task.executed.connect(lambda succeeded, _: (outcome.append(succeeded), loop.quit()))
    application.taskManager().addTask(task)
    loop.exec()
    if outcome[0]:
        handleAlgorithmResults(algorithm, context, feedback)
    return outcome[0]


def rerun(output, feedback=None, **values):
    """Classify again in the background, with the output set to be loaded."""
    destination = core.QgsProcessingOutputLayerDefinition(str(HERE / output), project)
    values = {"SCENE": SCENE, "LABELS": LABELS, "PER_CLASS": 20, "OUTPUT": destination, **values}
    return run_in_background(registry.algorithmById("rselm:classify"), values, feedback or Log())


def loaded_map(output):
    """A map and its confidence raster in the project, drawn once, and changed by their user."""
    if not (HERE / "first").exists():
        values = {"SCENE": SCENE, "LABELS": LABELS, "PER_CLASS": 20, "CONFIDENCE": True}
        processing.run("rselm:classify", {**values, "OUTPUT": str(HERE / "first/map.tif")})
    path = HERE / output
    shutil.copytree(HERE / "first", path.parent)
    layers = [
        project.addMapLayer(core.QgsRasterLayer(str(file), "mine"))
        for file in (path, path.with_suffix(".confidence.tif"))
    ]
    classes = layers[0].renderer().classes()
    classes[0].color = QColor("magenta")
    layers[0].setRenderer(core.QgsPalettedRasterRenderer(layers[0].dataProvider(), 1, classes))
    layers[0].setOpacity(0.5)
    layers[0].dataProvider().setUserNoDataValue(1, [core.QgsRasterRange(99, 99)])
    layers[0].dataProvider().bandStatistics(1)  # GDAL writes these to .aux.xml when it closes.
    settings = core.QgsMapSettings()
    settings.setLayers(layers)
    settings.setExtent(layers[0].extent())
    settings.setOutputSize(QSize(50, 50))
    job = core.QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    return layers


def shown_pixels(layer):
    block = layer.dataProvider().block(1, layer.extent(), layer.width(), layer.height())
    return bytes(block.data())


def stored_pixels(layer):
    return bytes(gdal.Open(layer.source()).ReadRaster())


def as_saved(layer):
    """All that a project file stores of the layer."""
    document = QDomDocument()
    element = document.appendChild(document.createElement("maplayer")).toElement()
    layer.writeLayerXml(element, document, core.QgsReadWriteContext())
    return canonicalize(document.toString()).splitlines()


class OpenFilesLog(Log):
    """Records the files of a folder that QGIS has open during the run, which Windows would lock."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self.open_files = folder, None

    def setProgressText(self, text):
        if text != "Loading resulting layers":  # QGIS says this after the run.
            self.open_files = [*(self.open_files or ()), *open_files(self._folder)]
        super().setProgressText(text)


def open_files(folder):
    """Only Linux lists them. On Windows, an open file makes the run itself fail."""
    files = (Path(os.path.realpath(link)) for link in Path("/proc/self/fd").glob("*"))
    return [file.name for file in files if file.parent == HERE / folder]


class ClosingLog(Log):
    """It finishes the map of rselm label, and closes the page, as the user would."""

    def setProgressText(self, text):
        if not text.startswith("The page is at "):
            return

        def ask(name):
            with urlopen(f"{text.split()[-1]}ask/{name}", b"{}") as answer:
                return json.load(answer)

        ask("finish")
        while ask("state")["job"]:
            time.sleep(0.1)
        ask("close")


def check_label_keeps_its_labels_out_of_the_temporary_folder_and_loads_them():
    algorithm, context = registry.createAlgorithmById("rselm:label"), new_context()
    values = {"SCENE": SCENE, "LABELS": LABELS, "NO_BROWSER": True, "OUTPUT": "TEMPORARY_OUTPUT"}
    results = processing.run(algorithm, values, lambda *_: None, ClosingLog(), context)
    handleAlgorithmResults(algorithm, context, Log())
    assert Path(results["OUTPUT"]) == HERE / "scene_labels.gpkg"
    [drawn], [mapped] = map(project.mapLayersByName, ("scene_labels", "scene_classified"))
    assert [item.label() for item in drawn.renderer().categories()] == legend_of(mapped) == CLASSES
    # What QGIS saves in the open layer is there when the page goes on with that layer.
    with core.edit(drawn):
        for feature in drawn.getFeatures("class = 'water'"):
            drawn.changeAttributeValue(feature.id(), drawn.fields().indexOf("class"), "lake")
    processing.run("rselm:label", {**values, "LABELS": drawn}, feedback=ClosingLog())
    report = json.loads((HERE / "scene_classified_2.report.json").read_text("utf-8"))
    assert [item["name"] for item in report["classes"]] == [*CLASSES[:4], "lake"]


def check_cluster_loads_its_map():
    layers = run_and_load("rselm:cluster", {"SCENE": SCENE, "CLASSES": 3}, "clusters.tif")[1]
    assert legend_of(layers["clusters.tif"]) == ["cluster 1", "cluster 2", "cluster 3"]


def check_the_provider_lists_every_command_with_help():
    algorithms = registry.providerById("rselm").algorithms()
    assert {item.name() for item in algorithms} == COMMANDS.keys()
    assert all(item.shortHelpString() and item.group() for item in algorithms)


def check_the_algorithms_and_a_model_of_the_first_release_are_still_valid():
    for name, old in json.loads((STORED / "algorithms.json").read_text()).items():
        algorithm = registry.algorithmById(name)
        for key, (kind, *choices) in old["parameters"].items():
            parameter = algorithm.parameterDefinition(key)
            assert parameter.type() == kind
            assert all(parameter.options()[: len(own)] == own for own in choices)
        for added in algorithm.parameterDefinitions():
            assert added.name() in old["parameters"] or added.checkValueIsAcceptable(None)
        assert {key: algorithm.outputDefinition(key).type() for key in old["outputs"]} == old[
            "outputs"
        ]
    model = core.QgsProcessingModelAlgorithm()
    assert model.fromFile(str(STORED / "map_and_check.model3"))
    assert model.validate() == (True, []), model.validate()


def check_a_model_chains_classify_clean_and_polygons_and_loads_them_styled():
    source = core.QgsProcessingModelChildParameterSource
    classified, cleaned = (source.fromChildOutput(name, "OUTPUT") for name in ("classify", "clean"))
    steps = {
        "classify": {"SCENE": SCENE, "LABELS": LABELS, "PER_CLASS": 50},
        "clean": {"MAP": classified, "MIN_AREA": 20, "MERGE": "grass,tree=green"},
        "polygons": {"MAP": cleaned},
        "areas": {"MAP": cleaned},
    }
    model = core.QgsProcessingModelAlgorithm("chain")
    for name, values in steps.items():
        step = core.QgsProcessingModelChildAlgorithm(f"rselm:{name}")
        step.setChildId(name)
        for key, value in values.items():
            given = value if isinstance(value, source) else source.fromStaticValue(value)
            step.addParameterSources(key, [given])
        if name != "classify":
            output = core.QgsProcessingModelOutput(name, name)
            output.setChildId(name)
            output.setChildOutputName("OUTPUT")
            step.setModelOutputs({name: output})
        model.addChildAlgorithm(step)
    assert model.toFile("chain.model3")
    assert model.fromFile("chain.model3")

    log, temporary = Log(), core.QgsProcessingOutputLayerDefinition("TEMPORARY_OUTPUT", project)
    values = {item.name(): temporary for item in model.destinationParameterDefinitions()}
    assert run_in_background(model, values, log), log.textLog()
    layers = {
        Path(layer.source().split("|")[0]).suffix: layer for layer in project.mapLayers().values()
    }
    classes = ["building", "green", "bare land", "water"]
    assert legend_of(layers[".tif"]) == classes
    assert [entry.label() for entry in layers[".gpkg"].renderer().categories()] == classes
    patches, rows = (
        [feature["area_ha"] for feature in layers[kind].getFeatures()] for kind in (".gpkg", ".csv")
    )
    assert min(patches) >= 20
    assert abs(sum(patches) - sum(rows)) < 1


def check_a_composite_has_its_scenes_in_order_and_its_colours_after_a_rerun():
    gdal.Translate("darker.tif", CORNER, scaleParams=[[0, 10000, 0, 9000]])
    darker = project.addMapLayer(core.QgsRasterLayer(str(HERE / "darker.tif"), "darker"))
    values = {"SCENES": [darker.id(), CORNER], "COMBINE": "mosaic", "INDEX": [0]}
    layer = run_and_load("rselm:composite", values, "clear.tif")[1]["clear.tif"]
    assert (layer.bandCount(), layer.renderer().redBand()) == (8, 4)
    origin = layer.extent().center()
    found, expected = (own.dataProvider().sample(origin, 1)[0] for own in (layer, darker))
    assert abs(found - expected) < 1e-4, (found, expected)
    run_and_load("rselm:composite", {**values, "RGB": "nir,red,green"}, "clear.tif")
    assert (len(project.mapLayers()), layer.renderer().redBand()) == (2, 5)


def check_a_tiled_map_loads_with_its_classes_and_is_replaced_by_a_rerun():
    values = {"SCENES": [SCENE], "LABELS": LABELS, "PER_CLASS": 30, "CONFIDENCE": True}
    layers = run_and_load("rselm:classify", values, "tiled.vrt")[1]
    layer = layers["tiled.vrt"]
    assert "water" in legend_of(layer)
    assert layers["tiled.confidence.vrt"].isValid()
    layer.dataProvider().bandStatistics(1)  # GDAL stores these in the index itself.
    run_and_load("rselm:classify", {**values, "SMOOTH": 3}, "tiled.vrt")
    assert layer.dataProvider().sample(layer.extent().center(), 1)[1]
    assert len(list((HERE / "tiled.tiles").glob("*/*.tif"))) == 2
    assert not list(HERE.glob("tiled.*.bak"))


def check_regress_loads_its_ramps_and_saves_beside_its_map():
    values = {"SCENE": SCENE, "PLOTS": str(HERE / "plots.shp"), "FIELD": ["height"], "NEURONS": 16}
    values |= {"INTERVAL": True, "SAVE_MODEL": True, "SAVE_SAMPLES": True}
    results, layers = run_and_load("rselm:regress", values, "height.tif")
    for name in ("height.tif", "height.interval.tif"):
        assert isinstance(layers[name].renderer(), core.QgsSingleBandPseudoColorRenderer)
    assert layers["height.samples.csv"].featureCount() == 80
    assert Path(results["MODEL"]).samefile("height.rselm")
    report = json.loads(Path(results["REPORT_JSON"]).read_text("utf-8"))
    assert results["RMSE"] == report["methods"][0]["rmse"]


def check_change_loads_its_legend_and_its_table():
    _, layers = run_and_load("rselm:change", {"BEFORE": TRUTH, "AFTER": TRUTH}, "change.tif")
    assert legend_of(layers["change.tif"]) == [f"unchanged class {code}" for code in range(1, 6)]
    assert layers["change.transitions.csv"].fields().field("5").isNumeric()


def check_info_gives_a_page():
    page = processing.run("rselm:info", {"SCENE": CORNER})["REPORT"]
    assert "64 x 64" in Path(page).read_text("utf-8")
    both = {"SCENES": [SCENE, CORNER], "COMBINE": "median", "LABELS_RASTER": TRUTH}
    assert "would be taken as one of the scenes" in failure_of("rselm:info", both)


def check_several_scenes_can_be_products_that_qgis_cannot_open():
    product = HERE / "product.tar"
    product.touch()
    values = {"SCENE": None, "SCENES": [[str(product)], SCENE], "LABELS": LABELS}
    parameter = registry.algorithmById("rselm:train").parameterDefinition("SCENES")
    assert parameter.checkValueIsAcceptable(values["SCENES"], new_context())
    assert not parameter.checkValueIsAcceptable([SCENE, "absent.tif"], new_context())
    assert arguments_for("train", **values, COMBINE="dates")[-3:] == [str(product), SCENE, LABELS]
    assert arguments_for("train", **values)[-2:] == [f"{product}|{SCENE}", LABELS]
    assert "not both" in failure_of("rselm:train", {**values, "SCENE": SCENE})


def check_the_study_area_is_passed():
    crs = core.QgsCoordinateReferenceSystem
    values = {"CRS": crs("EPSG:3035"), "CLOUDS_BAND": 8, "EXTRA": [TRUTH, CORNER], "INDEX": "NBR"}
    assert arguments_for("composite", EXCLUDE=open_labels(), **values)[2:-4] == [
        "--clouds=8", "--index=NBR", f"--exclude={LABELS}", "--crs=EPSG:3035", f"--extra={TRUTH}",
        f"--extra={CORNER}",
    ]  # fmt: skip
    assert arguments_for("composite", CRS=crs(), CLOUDS=[]) == arguments_for("composite")
    own = crs.fromProj("+proj=laea +lat_0=31 +lon_0=117 +datum=WGS84")
    assert arguments_for("composite", CRS=own)[2].startswith("--crs=PROJCRS[")


def check_classify_maps_a_memory_layer_and_loads_the_legend():
    labels, log = memory_labels("drawn"), Log()
    labels.dataProvider().changeAttributeValues({7: {0: None, 1: None}})
    values = {"SCENE": SCENE, "LABELS": labels, "FIELD": "class", "METHOD": ["a-optimal", "plain"]}
    values |= {"PER_CLASS": 50, "CONFIDENCE": True, "PROBABILITIES": True, "REVIEW": True}
    results, layers = run_and_load("rselm:classify", values, "my map é.tif", log)
    assert layers["my map é.probabilities.tif"].renderer().contrastEnhancement().maximumValue() == 1
    (review,), (places,) = map(project.mapLayersByName, ("Reviewed labels", "Places to label next"))
    assert (review.source(), places.source()) == (results["REVIEW_LABELS"], results["LABEL_NEXT"])
    assert review.renderer().categories()[0].label().startswith("suspect")
    assert [entry.label() for entry in places.renderer().categories()] == CLASSES
    assert legend_of(layers["my map é.tif"]) == legend_of(layers["my map é.plain.tif"]) == CLASSES
    assert layers["my map é.confidence.tif"].source() == results["CONFIDENCE_RASTER"]
    report = json.loads(Path(results["REPORT_JSON"]).read_text("utf-8"))
    assert report["classes"][0]["training_pixels"] == 50
    assert results["OVERALL_ACCURACY"] == report["methods"][0]["overall_accuracy"] > 0.9
    assert results["KAPPA"] == report["methods"][0]["kappa"]
    assert "water" in Path(results["REPORT"]).read_text("utf-8")
    assert any(" drawn " in text and "(ids: 7)" in text for text in log.warnings), log.warnings
    assert "Mapping" in log.steps
    assert log.progress() == 100


def check_a_model_of_train_then_predict_loads_its_map():
    source = core.QgsProcessingModelChildParameterSource
    model = core.QgsProcessingModelAlgorithm("both")
    steps = {
        "train": {"SCENE": SCENE, "LABELS": LABELS, "PER_CLASS": 50},
        "predict": {"SCENE_PATH": CORNER},
    }
    for name, values in steps.items():
        step = core.QgsProcessingModelChildAlgorithm(f"rselm:{name}")
        step.setChildId(name)
        for key, value in values.items():
            step.addParameterSources(key, [source.fromStaticValue(value)])
        model.addChildAlgorithm(step)
    step.addParameterSources("MODEL", [source.fromChildOutput("train", "OUTPUT")])
    output = core.QgsProcessingModelOutput("map")
    output.setChildId("predict")
    output.setChildOutputName("OUTPUT")
    step.setModelOutputs({"map": output})
    model.setChildAlgorithm(step)
    model.updateDestinationParameters()

    context, feedback = new_context(), Log()
    destination = core.QgsProcessingOutputLayerDefinition(str(HERE / "modelled.tif"), project)
    values = {model.destinationParameterDefinitions()[0].name(): destination}
    assert model.run(values, context, feedback)[1], feedback.textLog()
    handleAlgorithmResults(model, context, feedback)
    (layer,) = project.mapLayers().values()
    assert (layer.width(), legend_of(layer)) == (64, CLASSES)


def check_points_load_with_a_class_list_and_a_hidden_stratum():
    _, layers = run_and_load("rselm:points", {"MAP": TRUTH, "SIZE": 20}, "points.gpkg")
    points = layers["points.gpkg"]
    widgets = {field.name(): field.editorWidgetSetup() for field in points.fields()}
    assert points.featureCount() == 20
    assert (widgets["class"].type(), len(widgets["class"].config()["map"])) == ("ValueMap", 5)
    assert widgets["stratum"].type() == "Hidden"


def check_assess_in_a_batch_takes_a_raster_and_gives_no_html_output():
    values = {"MAP": TRUTH, "REFERENCE_RASTER": TRUTH, "OUTPUT": str(HERE / "self.html")}
    results = processing.run("rselm:assess", values, feedback=BatchFeedback())
    assert results["OVERALL_ACCURACY"] == results["KAPPA"] == 1
    assert Path(results["OUTPUT"]).samefile("self.report.html")
    assert "REPORT" not in results


def check_cancel_leaves_no_file():
    folder = HERE / "cancelled"
    folder.mkdir()
    # Quick to train and slow to map, so that the map is half written.
    values = {"SCENE": SCENE, "LABELS": LABELS, "PER_CLASS": 10, "NEURONS": 5000, "JOBS": 1}
    values |= {"ACTIVATION": "tanh", "OUTPUT": str(folder / "map.tif")}
    assert "Cancelled" in failure_of("rselm:classify", values, Log(cancel_at="Mapping"))
    assert not list(folder.iterdir())


def check_a_rerun_shows_the_new_map_and_legend_in_the_same_layer():
    layer, confidence = loaded_map("renamed/map.tif")
    before, threads, log = shown_pixels(layer), [], OpenFilesLog("renamed")
    assert "map.tif" in open_files("renamed") or sys.platform != "linux"
    layer.dataSourceChanged.connect(
        lambda: threads.append(QThread.currentThread()), Qt.ConnectionType.DirectConnection
    )
    labels = open_labels()
    labels.setSubsetString("class IN ('tree', 'water')")
    assert rerun("renamed/map.tif", log, LABELS=labels, CONFIDENCE=True)
    assert log.open_files == [], log.open_files
    assert set(threads) == {application.thread()}
    assert set(project.mapLayers()) == {layer.id(), confidence.id(), labels.id()}
    assert before != shown_pixels(layer) == stored_pixels(layer)
    assert shown_pixels(confidence) == stored_pixels(confidence)
    assert (legend_of(layer), layer.name(), layer.opacity()) == (["tree", "water"], "mine", 0.5)
    assert "building" not in (HERE / "renamed/map.tif.aux.xml").read_text("utf-8")


def check_a_rerun_keeps_the_users_colours_and_takes_the_new_grid():
    (layer, confidence), log = loaded_map("moved/map.tif"), Log()
    gdal.Warp("warped.tif", SCENE, dstSRS="EPSG:32649", width=300, height=300)
    assert rerun("moved/map.tif", log, SCENE=str(HERE / "warped.tif"))
    assert (layer.crs().authid(), layer.width()) == ("EPSG:32649", 300)
    assert layer.extent() == core.QgsRasterLayer("warped.tif").extent()
    assert layer.renderer().classes()[0].color == QColor("magenta")
    # The first run's confidence raster is removed, since it does not describe the new map.
    assert (confidence.isValid(), Path(confidence.source()).name) == (False, "map.confidence.tif")
    assert any("mine is unavailable" in text for text in log.warnings), log.warnings


def check_a_failed_or_cancelled_rerun_leaves_the_layers_as_they_were():
    layers = loaded_map("failed/map.tif")
    layers[1].setCrs(core.QgsCoordinateReferenceSystem("EPSG:32651"))
    before = [(as_saved(layer), shown_pixels(layer)) for layer in layers]
    slow = {"NEURONS": 5000, "JOBS": 1, "ACTIVATION": "tanh"}
    for values, error in (({"BANDS": "99"}, "--bands is"), (slow, "Cancelled")):
        log = Log(cancel_at="Mapping")
        assert not rerun("failed/map.tif", log, **values)
        assert error in log.textLog(), log.textLog()
        for layer, (saved, pixels) in zip(layers, before):  # noqa: B905 (Python 3.9)
            assert as_saved(layer) == saved, set(as_saved(layer)) ^ set(saved)
            assert shown_pixels(layer) == pixels


def check_a_map_keeps_its_crs_after_the_runs_thread_has_ended():
    # No other check uses this CRS, so that QGIS first meets it in this run.
    gdal.Warp("mercator.tif", SCENE, dstSRS="EPSG:3395", width=300, height=300)
    assert rerun("mercator/map.tif", SCENE=str(HERE / "mercator.tif"))
    (layer,) = project.mapLayers().values()
    QThreadPool.globalInstance().waitForDone()  # An idle thread otherwise ends after 30 seconds.
    QThread.msleep(200)
    assert "World Mercator" in layer.crs().toWkt()


def check_the_project_can_be_saved_and_a_layer_removed_during_a_rerun():
    layer, confidence = loaded_map("saved/map.tif")

    def interfere():
        project.removeMapLayer(confidence)
        project.write(str(HERE / "saved.qgs"))

    class Interfering(Log):
        def setProgressText(self, text):
            if text == "Mapping":
                main_thread.call(interfere).result()

    assert rerun("saved/map.tif", Interfering())
    assert project.read(str(HERE / "saved.qgs"))
    (layer,) = project.mapLayers().values()
    assert Path(layer.source()) == HERE / "saved/map.tif"
    assert layer.renderer().classes()[0].color == QColor("magenta")


def check_a_model_can_rerun_while_its_map_is_loaded():
    layer, _ = loaded_map("in model/map.tif")
    before, log = shown_pixels(layer), Log()
    model = core.QgsProcessingModelAlgorithm("again")
    step = core.QgsProcessingModelChildAlgorithm("rselm:classify")
    values = {"SCENE": SCENE, "LABELS": LABELS, "PER_CLASS": 5, "OUTPUT": layer.source()}
    source = core.QgsProcessingModelChildParameterSource
    for key, value in values.items():
        step.addParameterSources(key, [source.fromStaticValue(value)])
    output = core.QgsProcessingModelOutput("map")
    output.setChildOutputName("OUTPUT")
    step.setChildId("classify")
    output.setChildId("classify")
    step.setModelOutputs({"map": output})
    model.addChildAlgorithm(step)
    model.updateDestinationParameters()
    destination = core.QgsProcessingOutputLayerDefinition(layer.source(), project)
    name = model.destinationParameterDefinitions()[0].name()
    assert run_in_background(model, {name: destination}, log), log.textLog()
    assert before != shown_pixels(layer) == stored_pixels(layer)
    assert len(project.mapLayers()) == 2


def check_points_are_drawn_again_unless_they_are_being_edited():
    (HERE / "drawn").mkdir()
    _, layers = run_and_load("rselm:points", {"MAP": TRUTH, "SIZE": 20}, "drawn/points.gpkg")
    points, log = layers["points.gpkg"], OpenFilesLog("drawn")
    values = {"MAP": TRUTH, "SIZE": 30, "OUTPUT": str(HERE / "drawn/points.gpkg")}
    points.startEditing()
    assert "is being edited" in failure_of("rselm:points", values)
    assert (points.isEditable(), len(list(points.getFeatures()))) == (True, 20)
    points.rollBack()
    run_and_load("rselm:points", values, "drawn/points.gpkg", log)
    assert log.open_files == [], log.open_files
    assert list(project.mapLayers().values()) == [points]
    assert points.featureCount() == len(list(points.getFeatures())) == 30
    assert points.fields().field("class").editorWidgetSetup().type() == "ValueMap"


def check_a_call_to_a_blocked_main_thread_can_be_given_up():
    calls, cancelled = [], []
    thread = threading.Thread(
        target=lambda: cancelled.append(main_thread.call(lambda: calls.append(1)).cancel())
    )
    with patch.object(main_thread, "SECONDS_TO_WAIT", 0.01):
        thread.start()
        thread.join()
    application.processEvents()
    assert (cancelled, calls) == ([True], [])


def check_maps_are_geotiffs_and_points_are_geopackages():
    provider = registry.providerById("rselm")
    formats = provider.supportedOutputRasterLayerFormatAndExtensions()
    assert [extension for _, extension in formats] == ["tif", "tiff", "vrt"]
    for driver, extension in formats:  # QGIS 4 finds the default extension in this way.
        assert extension in core.QgsRasterFileWriter.extensionsForFormat(driver)
    for name, right, wrong in (("classify", "tif", "img"), ("points", "gpkg", "shp")):
        parameter = registry.algorithmById(f"rselm:{name}").parameterDefinition("OUTPUT")
        assert parameter.defaultFileExtension() == right
        assert provider.isSupportedOutputValue(f"a.{right}", parameter, new_context())[0]
        assert not provider.isSupportedOutputValue(f"a.{wrong}", parameter, new_context())[0]


def check_nodata_takes_one_value_or_several():
    for value, text in (
        (0, "0"), ("-9999", "-9999"), ("none", "none"), ("0;9999", "0;9999"), ([0, 9999], "0;9999")
    ):  # fmt: skip
        assert f"--nodata={text}" in arguments_for(LABELS=LABELS, NODATA=value)
    values = {"MAP": TRUTH, "SIZE": 12, "NODATA": "1;2"}
    _, layers = run_and_load("rselm:points", values, "three classes.gpkg")
    assert {point["stratum"] for point in layers["three classes.gpkg"].getFeatures()} == {3, 4, 5}


def check_an_error_reaches_the_log_as_text():
    labels = memory_labels("<b>mine</b>", core.QgsFeatureRequest().setLimit(1))
    dialog = Dialog()
    feedback = dialog.createFeedback()
    values = {"SCENE": SCENE, "LABELS": labels, "FIELD": "kind", "OUTPUT": "TEMPORARY_OUTPUT"}
    assert not registry.createAlgorithmById("rselm:train").run(values, new_context(), feedback)[1]
    application.processEvents()
    shown = dialog.findChild(QTextEdit, "txtLog").toPlainText()
    assert "<b>mine</b> has no field 'kind'" in shown, shown
    assert "--field is 'Class field'" in shown
    assert "Traceback" not in shown


def check_the_setting_names_the_program():
    with program_setting(str(HERE / "absent")):
        assert "absent, which is not a program" in failure_of("rselm:points", {"MAP": TRUTH})


def check_an_input_is_given_in_exactly_one_way():
    assert "Give 'Scene'" in failure_of("rselm:train", {"LABELS": LABELS})
    both = {"SCENE": SCENE, "LABELS": LABELS, "LABELS_RASTER": TRUTH}
    assert "not both" in failure_of("rselm:train", both)


def check_a_folder_can_be_the_scene():
    algorithm, folder = registry.algorithmById("rselm:train"), str(HERE / "bands")
    values = {"SCENE": None, "SCENE_PATH": folder, "LABELS": LABELS}
    assert algorithm.checkParameterValues({**values, "OUTPUT": "a.rselm"}, new_context())[0]
    assert arguments_for(**values)[-2] == folder


def check_only_changed_options_are_passed_and_plain_files_are_not_copied():
    values = {"SEED": 0, "PENALTY": 0, "METHOD": ["ridge"], "KEEP_CLOUDS": True, "BANDS": ""}
    assert arguments_for(LABELS=open_labels(), MASK_RASTER=TRUTH, **values) == [
        "classify", "--json", f"--mask={TRUTH}", "--keep-clouds", "--method=ridge", "--penalty=0.0",
        "--output=map.tif", "--overwrite", "--", SCENE, LABELS,
    ]  # fmt: skip


def check_selected_features_keep_their_ids():
    labels = open_labels()
    labels.selectByIds([0, 17, 79])
    selected = core.QgsProcessingFeatureSourceDefinition(labels.id(), True)
    assert passed_classes(selected) == {at: labels.getFeature(at)["class"] for at in (0, 17, 79)}


def check_a_filter_counts():
    labels = open_labels()
    labels.setSubsetString("class = 'water'")
    assert passed_classes(labels) == dict.fromkeys(labels.allFeatureIds(), "water")


def check_unsaved_edits_count_even_with_an_invalid_outline():
    labels = open_labels()
    labels.startEditing()
    feature = core.QgsFeature(labels.fields())
    feature["class"] = "marsh"
    feature.setGeometry(core.QgsGeometry.fromWkt("Polygon((0 0, 9 9, 9 0, 0 9, 0 0))"))
    labels.addFeature(feature)
    classes = list(passed_classes(labels).values())
    assert (len(classes), classes.count("marsh")) == (81, 1)


def check_a_crs_set_in_qgis_counts():
    labels = open_labels()
    labels.setCrs(core.QgsCoordinateReferenceSystem("EPSG:32651"))
    assert core.QgsVectorLayer(arguments_for(LABELS=labels)[-1]).crs().authid() == "EPSG:32651"


def check_a_geopackage_layer_is_named_or_else_copied():
    writer, path = core.QgsVectorFileWriter, str(HERE / "survey.gpkg")
    options = writer.SaveVectorOptions()
    for options.layerName in ("first", "second"):
        writer.writeAsVectorFormatV3(open_labels(), path, project.transformContext(), options)
        options.actionOnExistingFile = writer.ActionOnExistingFile.CreateOrOverwriteLayer
    second = f"{path}|layername=second"
    arguments = arguments_for(LABELS=second, MASK=second)
    assert (arguments[-1], "--layer=second" in arguments) == (path, True)
    # --mask has no option for a layer.
    mask = next(item for item in arguments if item.startswith("--mask=")).split("=", 1)[1]
    assert mask != path
    assert core.QgsVectorLayer(mask).featureCount() == 80


def check_methods_go_by_name_or_position():
    parameter = registry.algorithmById("rselm:classify").parameterDefinition("METHOD")
    for value in ("cv,plain", ["cv", "plain"], "2,1", [2, 1]):
        assert parameter.checkValueIsAcceptable(value)
        assert "--method=cv,plain" in arguments_for(LABELS=LABELS, METHOD=value)
    assert "METHOD" in failure_of("rselm:train", {"SCENE": SCENE, "LABELS": LABELS, "METHOD": "x"})


def check_best_peers_and_priors_are_passed_only_if_set():
    assert arguments_for(LABELS=LABELS, BEST=False, COMPARE="", PRIORS=None) == arguments_for(
        LABELS=LABELS
    )
    given = arguments_for(LABELS=LABELS, BEST=True, COMPARE=["forest", "svm"], PRIORS="scene")
    assert given[2:5] == ["--best", "--compare=forest,svm", "--priors=scene"]


def check_train_logs_its_peers_and_predict_adapts_with_priors():
    values = {"SCENE": SCENE, "LABELS": LABELS, "PER_CLASS": 20, "METHOD": "ls-svm"}
    values |= {"COMPARE": "forest", "OUTPUT": str(HERE / "kernel.rselm")}
    log = Log()
    model = processing.run("rselm:train", values, feedback=log)["OUTPUT"]
    assert "Overall accuracy (forest): " in log.textLog()
    values = {"MODEL": model, "SCENE": CORNER, "ADAPT": True, "PRIORS": "labels"}
    results = processing.run("rselm:predict", {**values, "OUTPUT": str(HERE / "adapted.tif")})
    report = json.loads(Path(results["REPORT_JSON"]).read_text("utf-8"))
    assert (report["settings"]["adapt"], report["settings"]["priors"]) == (True, "labels")
    assert report["methods"][0]["name"] == "ls-svm"


def check_a_batch_can_save_methods_and_empty_cells():
    parameter = registry.algorithmById("rselm:classify").parameterDefinition
    assert json.loads(parameter("METHOD").valueAsPythonString([2, 1], new_context())) == [2, 1]
    if hasattr(core.QgsProcessingParameterDefinition, "valueAsJsonObject"):
        for name in ("FIELD", "SCENE_PATH", "PRIORS", "SCENES"):
            assert parameter(name).valueAsJsonObject(core.NULL, new_context()) is None


def main():
    plugin = rselm_qgis.classFactory(None)
    plugin.initProcessing()
    # Some builds of QGIS set these, and the command could not start with them.
    os.environ.update(PYTHONHOME=str(HERE), PYTHONPATH=str(HERE))
    failures = {}
    for name, check in list(globals().items()):
        if name.startswith("check_"):
            try:
                failures[name] = check()
            except Exception:  # noqa: BLE001 (reported by the test of that name)
                failures[name] = traceback.format_exc()
            project.clear()
            # QGIS caches a CRS that a model's thread met first, and breaks it when that thread
            # ends. That happens with its own algorithms too, and must not reach the next check.
            core.QgsCoordinateReferenceSystem.invalidateCache()
    Path("failures.json").write_text(json.dumps(failures))
    os._exit(0)  # QGIS can crash while Python takes it apart


main()
