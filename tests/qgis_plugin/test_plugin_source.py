"""The plugin imports nothing from rselm, and learns the commands from a description."""

import ast
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from rselm.cli.qgis_install import plugin_files
from rselm.commands import COMMANDS
from rselm.errors import OptionError
from rselm.qgis_plugin import commands
from rselm.version import VERSION

SOURCES = {name: text for name, text in plugin_files().items() if name.endswith(".py")}
OFFERED = commands.read_commands(plugin_files()[commands.TABLE].decode())
# A QGIS layer settles all but the last, and Processing always overwrites.
NOT_OFFERED = {"layer", "validation_layer", "zone_layer", "encoding", "labels_crs", "overwrite"}
each_command = pytest.mark.parametrize("command", OFFERED.values(), ids=OFFERED)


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


def test_it_offers_every_command_but_batch_which_is_a_dialog_of_qgis():
    assert OFFERED.keys() == COMMANDS.keys() - {"batch"}


@each_command
def test_it_offers_the_commands_arguments_and_options_with_their_defaults(command):
    row = COMMANDS[command.name]
    assert tuple(item.name for item in command.inputs if item.is_argument) == row.arguments
    assert {item.name: item.default for item in command.inputs if not item.is_argument} == {
        name: field.default for name, field in row.flags.items() if name not in NOT_OFFERED
    }
    assert {item.name for item in command.inputs if not item.advanced} == {
        *row.arguments,
        *row.common,
    }
    for item in command.inputs:
        assert len(item.labels) == len(item.keys)
        assert "--" not in "".join(item.labels)


@each_command
def test_its_choices_and_limits_are_the_commands(command):
    for item in command.inputs:
        for value in (*item.choices, *item.limits):
            assert COMMANDS[command.name].flags[item.name].parse(value) is not None
        for value in item.limits[1:]:
            with pytest.raises(OptionError):
                COMMANDS[command.name].options(**{item.name: value + 2})


def test_choices_keep_the_positions_that_saved_batches_and_models_store():
    stored = {
        "method": "a-optimal plain cv ridge affinity multilayer ls-svm",
        "index": "NDVI EVI SAVI NDWI MNDWI NDBI NDMI NBR",
        "compare": "forest svm",
    }
    for command in OFFERED.values():
        for item in (item for item in command.inputs if item.kind == "choices"):
            assert " ".join(item.choices).startswith(stored[item.name])


def test_the_zip_holds_one_plugin_folder_and_no_interpreter(tmp_path):
    script = Path(__file__).parents[2] / "scripts/build_qgis_plugin.py"
    subprocess.run([sys.executable, script, tmp_path], check=True)
    with zipfile.ZipFile(tmp_path / f"rselm_qgis-{VERSION}.zip") as archive:
        expected = (*SOURCES, commands.TABLE, "metadata.txt", "icon.svg", "LICENSE")
        assert set(archive.namelist()) == {f"rselm_qgis/{name}" for name in expected}
        metadata = archive.read("rselm_qgis/metadata.txt").decode().splitlines()
    assert {f"version={VERSION}", "hasProcessingProvider=yes"} <= set(metadata)
    # QGIS 4 needs the first, and QGIS 3 built with Qt 6 the second.
    assert {"qgisMaximumVersion=4.99", "supportsQt6=True"} <= set(metadata)
