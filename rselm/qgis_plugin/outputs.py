"""Declare an algorithm's outputs, and pick their values from the command's result."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from qgis.core import (
    QgsProcessing,
    QgsProcessingOutputFile,
    QgsProcessingOutputHtml,
    QgsProcessingOutputNumber,
    QgsProcessingOutputRasterLayer,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterVectorDestination,
)

from .commands import Command
from .parameters import MODEL_FILES

OUTPUT, REPORT = "OUTPUT", "REPORT"
DRAWN_LABELS = "labels"  # The main output of the command that serves a page.
IN_FOLDER = "last_change"  # The main output of the command whose -o is a folder.
METRICS = {"overall_accuracy": "Overall accuracy", "kappa": "Kappa", "rmse": "RMSE", "r2": "R²"}
_FILE_FILTERS = {
    "model": MODEL_FILES,
    "report_html": "HTML files (*.html)",
    "figure": "PNG images (*.png);;SVG images (*.svg);;PDF documents (*.pdf)",
}


class _Further(NamedTuple):
    """An output that is named after the main one."""

    key: str  # Its key in the ``outputs`` of the command's result.
    name: str
    label: str
    kind: type
    option: str = ""  # An option of the commands that can write it, unless all that do always do.
    layer: str = ""  # Its layer, in a file of several.


_RASTER, _VECTOR = QgsProcessingOutputRasterLayer, QgsProcessingOutputVectorLayer
_FURTHER = (
    _Further("report_html", REPORT, "Report", QgsProcessingOutputHtml),
    _Further("report_json", "REPORT_JSON", "Report as JSON", QgsProcessingOutputFile),
    _Further("confidence", "CONFIDENCE_RASTER", "Confidence", _RASTER, "confidence"),
    _Further("probabilities", "PROBABILITIES_RASTER", "Probabilities", _RASTER, "probabilities"),
    _Further("interval", "INTERVAL_RASTER", "90% bounds", _RASTER, "interval"),
    _Further("unfamiliar", "UNFAMILIAR_RASTER", "Unfamiliar places", _RASTER, "unfamiliar"),
    _Further("review", "REVIEW_LABELS", "Reviewed labels", _VECTOR, "review", "labels"),
    _Further("review", "LABEL_NEXT", "Places to label next", _VECTOR, "review", "label_next"),
    _Further("transitions_csv", "TRANSITIONS", "Transitions", _VECTOR),
    _Further("parcels", "MAPPED_PARCELS", "Parcels", _VECTOR, "parcels", "parcels"),
    _Further("estimates_csv", "ESTIMATES", "Estimates", _VECTOR, "design"),
    _Further(IN_FOLDER, "LAST_CHANGE", "Last change", _RASTER),
    _Further("areas", "AREAS", "Areas by year", _VECTOR, "forbid"),
    _Further("samples", "SAMPLES", "Training table", _VECTOR, "save_samples"),
    _Further("model", "MODEL", "Model", QgsProcessingOutputFile, "save_model"),
)


class TableDestination(QgsProcessingParameterVectorDestination):
    """A CSV. Unlike a plain file, the dialog can open it, and a model can pass it on as a layer."""

    def clone(self) -> TableDestination:  # A model's own output is a clone of this.
        return TableDestination(self)

    def defaultFileExtension(self) -> str:
        return "csv"

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["csv"]


def add_outputs(algorithm: Any, command: Command) -> None:
    """Only the main output is a destination. The batch dialog would demand a name for each."""
    if not command.main:
        algorithm.addOutput(QgsProcessingOutputHtml(REPORT, "Report"))
    elif command.main == "report_html":
        # As an HTML output, the Results Viewer would list the report twice.
        algorithm.addParameter(_destination(command), createOutput=False)
        algorithm.addOutput(QgsProcessingOutputFile(OUTPUT, command.output))
    else:
        algorithm.addParameter(_destination(command))
    for item in _further(command):
        algorithm.addOutput(item.kind(item.name, item.label))
    for name in command.metrics:
        algorithm.addOutput(QgsProcessingOutputNumber(name.upper(), METRICS[name]))


def is_layer(command: Command) -> bool:
    return command.main not in (*_FILE_FILTERS, IN_FOLDER)


def output_values(command: Command, result: dict[str, Any]) -> dict[str, Any]:
    """The files, and the metrics of the first method."""
    written, [first, *_] = result["outputs"], result.get("methods") or [{}]
    figures = first | (first.get("area_adjusted") or {})  # Those of the whole map come first.
    main = written[command.main]
    return {
        OUTPUT: str(Path(main).parent) if command.main == IN_FOLDER else main,
        **{item.name: _source(item, written) for item in _further(command) if item.key in written},
        **{name.upper(): figures.get(name) for name in command.metrics},
    }


def further_layers(command: Command, written: dict[str, str]) -> dict[str, str]:
    """The source of each layer that is loaded with the main one, by its name."""
    maps = {f"Map, {key[4:]}": path for key, path in written.items() if key.startswith("map.")}
    return maps | {
        item.label: _source(item, written)
        for item in _further(command)
        if item.key in written and item.kind in (_RASTER, _VECTOR)
    }


def _destination(command: Command) -> Any:
    types, label = QgsProcessing.SourceType, command.output
    shapes = {"points": types.TypeVectorPoint, "polygons": types.TypeVectorPolygon}
    if command.main == DRAWN_LABELS:
        files = "GeoPackages (*.gpkg)"
        return QgsProcessingParameterFileDestination(OUTPUT, label, files, None, True, False)
    if command.main == IN_FOLDER:
        return QgsProcessingParameterFolderDestination(OUTPUT, label)
    if command.main in _FILE_FILTERS:
        return QgsProcessingParameterFileDestination(OUTPUT, label, _FILE_FILTERS[command.main])
    if command.main in shapes:
        return QgsProcessingParameterVectorDestination(OUTPUT, label, shapes[command.main])
    if command.main == "areas":
        return TableDestination(OUTPUT, label, types.TypeVector)
    return QgsProcessingParameterRasterDestination(OUTPUT, label)


def _further(command: Command) -> list[_Further]:
    return [
        item
        for item in _FURTHER
        if (command.input(item.option) if item.option else item.key in command.writes)
    ]


def _source(item: _Further, written: dict[str, str]) -> str:
    return written[item.key] + (f"|layername={item.layer}" if item.layer else "")
