"""The Processing algorithm that runs one of rselm's commands."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import Any

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingOutputFile,
    QgsProcessingOutputHtml,
    QgsProcessingOutputNumber,
    QgsProcessingOutputRasterLayer,
)

from . import child
from .arguments import Arguments, unclear_input
from .commands import Command
from .loading import load_with_styles
from .output_files import layer_files, staging_folder
from .parameters import OUTPUT, input_parameters, output_parameter
from .rerun import layers_closed

PROGRAM_SETTING = "RSELM_PROGRAM"
# The algorithm's outputs, by their keys in the command's JSON result.
_REPORTS = {"report_html": "REPORT", "report_json": "REPORT_JSON"}
_RASTERS = {"confidence": "CONFIDENCE_RASTER", "probabilities": "PROBABILITIES_RASTER"}
_METRICS = {"overall_accuracy": "Overall accuracy", "kappa": "Kappa"}


class Algorithm(QgsProcessingAlgorithm):
    def __init__(self, command: Command) -> None:
        super().__init__()
        self._command = command

    def createInstance(self) -> Algorithm:
        return Algorithm(self._command)

    def name(self) -> str:
        return self._command.name

    def displayName(self) -> str:
        return self._command.title

    def shortDescription(self) -> str:
        return self._command.help[0]

    def shortHelpString(self) -> str:
        return "\n".join(self._command.help)

    def tags(self) -> list[str]:
        return ["land cover", "classification", "supervised", "landsat", "accuracy"]

    def icon(self) -> Any:
        return self.provider().icon()

    def initAlgorithm(self, configuration: Any = None) -> None:
        command = self._command
        for item in command.inputs:
            for parameter in input_parameters(item):
                self.addParameter(parameter)
        is_report = command.writes in _REPORTS
        self.addParameter(output_parameter(command.writes), createOutput=not is_report)
        if is_report:  # As an HTML output, the Results Viewer would list the report twice.
            self.addOutput(QgsProcessingOutputFile(OUTPUT, "Assessment"))
        if command.writes != "points":
            self.addOutput(QgsProcessingOutputHtml(_REPORTS["report_html"], "Report"))
            self.addOutput(QgsProcessingOutputFile(_REPORTS["report_json"], "Report as JSON"))
        if command.writes == "map":
            for name, key in _RASTERS.items():
                self.addOutput(QgsProcessingOutputRasterLayer(key, name.capitalize()))
        if command.measures_accuracy:
            for name, label in _METRICS.items():
                self.addOutput(QgsProcessingOutputNumber(name.upper(), label))

    def checkParameterValues(self, values: dict[str, Any], context: Any) -> tuple[bool, str]:
        if fault := unclear_input(self._command, values):
            return False, fault
        return super().checkParameterValues(values, context)

    def processAlgorithm(
        self, values: dict[str, Any], context: Any, feedback: Any
    ) -> dict[str, Any]:
        is_layer = self._command.writes in ("map", "points")
        read_output = self.parameterAsOutputLayer if is_layer else self.parameterAsFileOutput
        output = read_output(values, OUTPUT, context)
        with tempfile.TemporaryDirectory(prefix="rselm-") as scratch:
            arguments = Arguments(self, values, context, feedback, Path(scratch))
            try:
                command_line = child.find_program(ProcessingConfig.getSetting(PROGRAM_SETTING))
                command_line += arguments.of(self._command, output)
                feedback.pushCommandInfo(" ".join(command_line))
                replaced = layer_files(self._command, Path(output))
                staging = staging_folder(self._command, Path(output))
                with layers_closed(replaced, context, feedback) as loaded:
                    result = child.run(command_line, staging, feedback)
            except child.Failure as failure:
                message = self._reworded(str(failure), arguments)
                if _is_batch(feedback):  # The batch summary would read the message as HTML.
                    message = message.replace("<", "<\N{WORD JOINER}")
                raise QgsProcessingException(message) from None

        for note in result["notes"]:
            feedback.pushInfo(self._reworded(note, arguments))
        for warning in result["warnings"]:
            feedback.pushWarning(self._reworded(warning, arguments))
        written = result["outputs"]
        further = {
            key.replace(".", ", ").capitalize(): path
            for key, path in written.items()
            if key.startswith(("map.", *_RASTERS))
        }
        load_with_styles(output, further, loaded, context)
        files = {
            key: written[name] for name, key in (_REPORTS | _RASTERS).items() if name in written
        }
        if report := written.get("report_html"):
            feedback.pushInfo(f"Report: {report}")
            if _is_batch(feedback):
                del files["REPORT"]  # QGIS's batch dialog fails on any HTML output.
        return {OUTPUT: written[self._command.writes], **files, **self._metrics(result, feedback)}

    def _metrics(self, result: dict[str, Any], feedback: Any) -> dict[str, Any]:
        """Log the accuracy of every method and peer, and return that of the first method."""
        if not self._command.measures_accuracy:
            return {}
        for method in result["methods"] + result.get("peers", []):  # rselm 1.0.0 has no peers.
            for name, label in _METRICS.items():
                if method[name] is not None:
                    feedback.pushInfo(f"{label} ({method['name']}): {method[name]:.3f}")
        return {name.upper(): result["methods"][0][name] for name in _METRICS}

    def _reworded(self, message: str, arguments: Arguments) -> str:
        """Name layers instead of their temporary copies, and give each flag's label in QGIS."""
        for path, name in arguments.copies.items():
            message = message.replace(path, name)
        flags = re.findall(r"--[a-z-]+", message)
        labels = [
            f"{item.flag} is '{item.label}'" for item in self._command.options if item.flag in flags
        ]
        return f"{message} In QGIS, {' and '.join(labels)}." if labels else message


def _is_batch(feedback: Any) -> bool:
    """Whether the batch dialog runs this. Its feedback class differs between versions of QGIS."""
    return feedback.metaObject().className().endswith("BatchFeedback")
