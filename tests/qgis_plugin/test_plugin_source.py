"""The plugin imports nothing from rselm, yet its options must agree with the command's."""

import ast
import dataclasses
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from rselm.cli.qgis_install import plugin_files
from rselm.commands import COMMANDS
from rselm.core.options.scenes import AreaOptions
from rselm.errors import OptionError
from rselm.qgis_plugin import commands
from rselm.version import VERSION

SOURCES = {name: text for name, text in plugin_files().items() if name.endswith(".py")}
# A QGIS layer settles the first four; Train saves models; Processing always overwrites.
NOT_OFFERED = {
    "layer", "validation_layer", "encoding", "labels_crs", "save_model", "overwrite", "scheduler"
}  # fmt: skip
NOT_OFFERED |= {field.name for field in dataclasses.fields(AreaOptions)}
NOT_OFFERED |= {"legend", "title", "rgb", "review", "save_samples", "merge", "interval"}
each_command = pytest.mark.parametrize("command", commands.COMMANDS, ids=lambda item: item.name)


@pytest.mark.parametrize("name", SOURCES)
def test_it_is_python_3_9_and_imports_only_qgis_and_the_standard_library(name):
    imported = set()
    for node in ast.walk(ast.parse(SOURCES[name], feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level != 1:
            imported.add("." * node.level + (node.module or ""))
    allowed = {"qgis", "processing", *sys.stdlib_module_names}
    assert {module.split(".")[0] for module in imported} <= allowed


@each_command
def test_it_offers_the_commands_arguments_and_options_with_their_defaults(command):
    assert tuple(item.name for item in command.arguments) == COMMANDS[command.name].arguments
    fields = COMMANDS[command.name].fields
    assert {item.name: item.default for item in command.options} == {
        name: field.default for name, field in fields.items() if name not in NOT_OFFERED
    }


@each_command
def test_its_choices_and_limits_are_the_commands(command):
    for item in command.options:
        for value in (*item.choices, *item.limits):
            assert COMMANDS[command.name].parse({item.name: value})[item.name] is not None
        if item.choices:
            # Predict need not offer "best", since a model that has that method has no other.
            unlisted = ", best" if (command.name, item.name) == ("predict", "method") else ""
            allowed = ", ".join(item.choices) + unlisted
            with pytest.raises(OptionError, match=f"one of {allowed}, not"):
                COMMANDS[command.name].parse({item.name: "other"})
        for value in item.limits[1:]:
            with pytest.raises(OptionError):
                COMMANDS[command.name].parse({item.name: value + 2})


def test_methods_keep_the_positions_that_saved_batches_store():
    assert commands.METHODS[:5] == ("a-optimal", "plain", "cv", "ridge", "affinity")


def test_the_zip_holds_one_plugin_folder_and_no_interpreter(tmp_path):
    script = Path(__file__).parents[2] / "scripts/build_qgis_plugin.py"
    subprocess.run([sys.executable, script, tmp_path], check=True)
    with zipfile.ZipFile(tmp_path / f"rselm_qgis-{VERSION}.zip") as archive:
        expected = (*SOURCES, "metadata.txt", "icon.svg", "LICENSE")
        assert set(archive.namelist()) == {f"rselm_qgis/{name}" for name in expected}
        metadata = archive.read("rselm_qgis/metadata.txt").decode().splitlines()
    assert {f"version={VERSION}", "hasProcessingProvider=yes"} <= set(metadata)
    # QGIS 4 needs the first, and QGIS 3 built with Qt 6 the second.
    assert {"qgisMaximumVersion=4.99", "supportsQt6=True"} <= set(metadata)
