"""The Processing algorithm that runs one of rselm's commands."""

from __future__ import annotations

import html
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from processing.core.ProcessingConfig import ProcessingConfig
from qgis.core import QgsProcessingAlgorithm, QgsProcessingException, QgsProcessingUtils

from . import child, outputs
from .arguments import Arguments, unclear_input
from .commands import Command
from .loading import load_new, load_with_styles
from .output_files import layer_files, staging_folder
from .parameters import input_parameters
from .rerun import layers_closed

PROGRAM_SETTING = "RSELM_PROGRAM"


class Algorithm(QgsProcessingAlgorithm):
    """Runs one command. ``methods`` names all methods, whose earlier maps a run may replace."""

    def __init__(self, command: Command, methods: Sequence[str]) -> None:
        super().__init__()
        self._command, self._methods = command, methods

    def createInstance(self) -> Algorithm:
        return Algorithm(self._command, self._methods)

    def name(self) -> str:
        return self._command.name

    def displayName(self) -> str:
        return self._command.title

    def group(self) -> str:
        return self._command.group

    def groupId(self) -> str:
        return self._command.group_id

    def shortDescription(self) -> str:
        return self._command.help[0]

    def shortHelpString(self) -> str:
        return "\n".join(self._command.help)

    def tags(self) -> list[str]:
        return ["land cover", "classification", "supervised", "landsat", "sentinel", "accuracy"]

    def icon(self) -> Any:
        return self.provider().icon()

    def initAlgorithm(self, configuration: Any = None) -> None:
        for item in self._command.inputs:
            for parameter in input_parameters(item):
                self.addParameter(parameter)
        outputs.add_outputs(self, self._command)

    def checkParameterValues(self, values: dict[str, Any], context: Any) -> tuple[bool, str]:
        if fault := unclear_input(self._command, values):
            return False, fault
        return super().checkParameterValues(values, context)

    def prepareAlgorithm(self, values: dict[str, Any], context: Any, feedback: Any) -> bool:
        """Open the input layers before the run moves to its own thread. Checking them does that.

        QGIS shares one definition of a CRS among all layers. If the run's thread made it, they
        would all lose it when that thread ends.
        """
        super().checkParameterValues(values, context)
        return True

    def processAlgorithm(
        self, values: dict[str, Any], context: Any, feedback: Any
    ) -> dict[str, Any]:
        with tempfile.TemporaryDirectory(prefix="rselm-") as scratch:
            arguments = Arguments(self, values, context, feedback, Path(scratch))
            try:
                if self._command.main == outputs.DRAWN_LABELS:
                    results = self._serve(arguments, values, context, feedback)
                elif self._command.main:
                    results = self._write(arguments, values, context, feedback)
                else:
                    results = self._tell(arguments, feedback)
            except child.Failure as failure:
                message = self._reworded(str(failure), arguments)
                if _is_batch(feedback):  # The batch summary would read the message as HTML.
                    message = message.replace("<", "<\N{WORD JOINER}")
                raise QgsProcessingException(message) from None
        if outputs.REPORT in results:
            feedback.pushInfo(f"Report: {results[outputs.REPORT]}")
            if _is_batch(feedback):
                del results[outputs.REPORT]  # QGIS's batch dialog fails on any HTML output.
        return results

    def _tell(self, arguments: Arguments, feedback: Any) -> dict[str, Any]:
        """Run a command that writes no file, and show what it prints in the log and on a page."""
        command_line = self._command_line(arguments, "", feedback)
        text = arguments.with_layer_names(child.run_for_text(command_line, feedback))
        for line in text.splitlines():
            # The log is HTML, which would close up the columns of a table.
            feedback.pushCommandInfo(line.replace("  ", "\N{NO-BREAK SPACE}" * 2))
        page = QgsProcessingUtils.generateTempFilename(f"{self._command.name}.html")
        Path(page).write_text(f'<meta charset="utf-8"><pre>{html.escape(text)}</pre>', "utf-8")
        return {outputs.REPORT: page}

    def _serve(
        self, arguments: Arguments, values: dict[str, Any], context: Any, feedback: Any
    ) -> dict[str, Any]:
        """Run the page for labelling until it is closed, and load what it made."""
        output = self.parameterAsFileOutput(values, outputs.OUTPUT, context)
        words = arguments.of(self._command, "")
        # QGIS deletes its temporary folder when it ends, and the labels would go with it.
        if not output or Path(QgsProcessingUtils.tempFolder()) in Path(output).parents:
            scene = Path(words[words.index("--") + 1])
            output = f"{scene.parent if os.path.exists(scene) else Path.home()}{os.sep}"  # noqa: PTH110 (never raises)
        words[1:1] = ["--json", f"--output={output}"]
        program = child.find_program(ProcessingConfig.getSetting(PROGRAM_SETTING))
        feedback.pushCommandInfo(" ".join(program + words))
        written = child.run(program + words, None, feedback)["outputs"]
        load_new({key: written[key] for key in ("map", "labels") if key in written}, context)
        return {outputs.OUTPUT: written.get("labels")}

    def _write(
        self, arguments: Arguments, values: dict[str, Any], context: Any, feedback: Any
    ) -> dict[str, Any]:
        command = self._command
        is_layer = outputs.is_layer(command)
        read_output = self.parameterAsOutputLayer if is_layer else self.parameterAsFileOutput
        output = read_output(values, outputs.OUTPUT, context)
        command_line = self._command_line(arguments, output, feedback)
        flags = {word.partition("=")[0] for word in command_line}
        replaced = layer_files(command, Path(output), flags, self._methods)
        with layers_closed(replaced, context, feedback) as loaded:
            result = child.run(command_line, staging_folder(command, Path(output)), feedback)

        for note in result["notes"]:
            feedback.pushInfo(self._reworded(note, arguments))
        for warning in result["warnings"]:
            feedback.pushWarning(self._reworded(warning, arguments))
        self._log_metrics(result, feedback)
        further = outputs.further_layers(command, result["outputs"])
        if command.main == outputs.IN_FOLDER:  # A folder has no box for opening what is in it.
            load_new(further, context)
        load_with_styles(output, further, loaded, context)
        return outputs.output_values(command, result)

    def _command_line(self, arguments: Arguments, output: str, feedback: Any) -> list[str]:
        words = child.find_program(ProcessingConfig.getSetting(PROGRAM_SETTING))
        words += arguments.of(self._command, output)
        feedback.pushCommandInfo(" ".join(words))
        return words

    def _log_metrics(self, result: dict[str, Any], feedback: Any) -> None:
        for method in result.get("methods", []) + result.get("peers", []):
            about = ", ".join(filter(None, (method.get("field"), method["name"])))
            figures = method | (method.get("area_adjusted") or {})
            for name in self._command.metrics:
                if figures[name] is not None:
                    feedback.pushInfo(f"{outputs.METRICS[name]} ({about}): {figures[name]:.3f}")

    def _reworded(self, message: str, arguments: Arguments) -> str:
        """Name layers instead of their temporary copies, and give each flag's label in QGIS."""
        message = arguments.with_layer_names(message)
        flags = re.findall(r"--[a-z-]+", message)
        labels = [
            f"{item.flag} is '{item.label}'"
            for item in self._command.inputs
            if item.flag in flags and not item.is_argument
        ]
        return f"{message} In QGIS, {' and '.join(labels)}." if labels else message


def _is_batch(feedback: Any) -> bool:
    """Whether the batch dialog runs this. Its feedback class differs between versions of QGIS."""
    return feedback.metaObject().className().endswith("BatchFeedback")
