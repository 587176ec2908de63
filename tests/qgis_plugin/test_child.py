"""Finding, running and stopping the command. None of this needs QGIS."""

import os
import sys
from unittest.mock import Mock

import pytest
from builders import ROOT

from rselm.cli.qgis_table import table_as_json
from rselm.commands import COMMANDS as TABLE
from rselm.options.methods import METHODS
from rselm.qgis_plugin import child
from rselm.qgis_plugin.commands import read_commands
from rselm.qgis_plugin.output_files import layer_files, staging_folder

COMMANDS = read_commands(table_as_json())
# Writes its output as rselm does, but ignores the request to stop, so it has to be killed.
STUBBORN = """
import signal, sys, time
from pathlib import Path
sys.path.insert(0, sys.argv[2])  # The plugin does not pass PYTHONPATH on.
from rselm.outputs.files import Outputs
signal.signal(signal.SIGTERM, signal.SIG_IGN)
with Outputs((Path(sys.argv[1]),)).staging() as stage:
    stage(Path(sys.argv[1])).write_text("half")
    print("Progress: 50% Mapping", file=sys.stderr, flush=True)
    time.sleep(60)
"""


def test_the_program_comes_from_the_setting_the_record_or_the_path(tmp_path, monkeypatch):
    on_path = tmp_path / "bin" / ("rselm.exe" if os.name == "nt" else "rselm")
    on_path.parent.mkdir()
    record = tmp_path / "interpreter.txt"
    monkeypatch.setattr(child, "RECORD", record)
    monkeypatch.setenv("PATH", str(on_path.parent))
    monkeypatch.setenv("PATHEXT", ".exe")
    with pytest.raises(child.Failure, match=r"Cannot find .* Run 'rselm qgis install'"):
        child.find_program("")
    on_path.touch(0o755)
    record.write_text(f"{tmp_path / 'removed/python'}\n")
    assert child.find_program("") == [str(on_path)]
    record.write_text(f"{sys.executable}\n")
    assert child.find_program("") == [sys.executable, "-P", "-m", "rselm"]
    assert child.find_program(str(on_path)) == [str(on_path)]


def test_the_environment_loses_qgis_paths_and_keeps_settings():
    paths = ("PYTHONHOME", "PYTHONPATH", "PROJ_LIB", "PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH")
    kept = {"PATH": "/bin", "GDAL_HTTP_PROXY": "proxy:80", "PROJ_NETWORK": "ON"}
    cleaned = child.clean_environment(dict.fromkeys(paths, "/qgis") | kept)
    assert cleaned == kept | {"PYTHONIOENCODING": "utf-8", "RSELM_PROGRESS": "lines"}


def test_a_python_without_rselm_is_explained(tmp_path):
    feedback = Mock(isCanceled=lambda: False)
    with pytest.raises(child.Failure, match=r"exit status 1.*rselm qgis install"):
        child.run([sys.executable, "-I", "-S", "-m", "rselm"], tmp_path / "staging", feedback)
    assert "No module named rselm" in feedback.pushConsoleInfo.call_args.args[0]


def test_a_command_that_has_to_be_killed_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(child, "_SECONDS_TO_STOP", 0.1)
    feedback, output = Mock(), tmp_path / "map.tif"
    staging = staging_folder(COMMANDS["classify"], output)
    feedback.isCanceled = lambda: feedback.setProgress.called
    with pytest.raises(child.Failure, match="Cancelled"):
        child.run([sys.executable, "-c", STUBBORN, str(output), str(ROOT)], staging, feedback)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("is_cancelled", [False, True], ids=["refused", "killed"])
def test_the_staging_folder_of_another_run_is_left_alone(is_cancelled, tmp_path, monkeypatch):
    monkeypatch.setattr(child, "_SECONDS_TO_STOP", 0.1)
    theirs = tmp_path / "staging/half.tif"
    theirs.parent.mkdir()
    theirs.touch()
    code = "import time; time.sleep(60)" if is_cancelled else "exit('Error: In use.')"
    with pytest.raises(child.Failure, match="Cancelled" if is_cancelled else "In use"):
        child.run(
            [sys.executable, "-c", code], theirs.parent, Mock(isCanceled=lambda: is_cancelled)
        )
    assert theirs.exists()


def test_a_refusal_spares_the_folder_of_a_run_that_started_just_after(tmp_path):
    code = "import os; os.mkdir('staging'); exit('Error: In use.')"
    with pytest.raises(child.Failure, match="In use"):
        child.run(
            [sys.executable, "-c", code], tmp_path / "staging", Mock(isCanceled=lambda: False)
        )
    assert (tmp_path / "staging").exists()


@pytest.mark.parametrize("name", [name for name, command in COMMANDS.items() if TABLE[name].is_job])
@pytest.mark.parametrize("stem", ["a", "a.b", "a.report"])
def test_the_plugin_knows_the_files_and_the_staging_folder_of_a_run(name, stem, tmp_path):
    command, row = COMMANDS[name], TABLE[name]
    switches = ("confidence", "probabilities", "interval", "review")
    options = {"method": list(METHODS), "penalty": 1, "min_area": 1, "save_samples": tmp_path}
    options |= dict.fromkeys(switches, True)
    options = {name: value for name, value in options.items() if name in row.flags}
    options = row.options(*["absent.tif"] * len(row.arguments), **options)
    suffix = row.destination(options).main.suffix.replace(".tif", ".tiff")
    output = tmp_path / (stem + suffix)
    destination = row.destination(options.replaced(output=output))
    outputs = destination.outputs
    assert set(command.writes) <= set(destination.named)
    loadable = {file for file in outputs.files if file.suffix in (".tiff", ".gpkg", ".csv", ".dbf")}
    flags = [item.flag for item in command.inputs]
    assert loadable <= set(layer_files(command, output, flags, METHODS))
    with outputs.staging() as stage:
        for file in outputs.files:
            assert stage(file).parent == staging_folder(command, output)
            stage(file).touch()
