import os
import shutil
import subprocess
from pathlib import Path

import geopandas
import pytest
import rasterio
from rasterio.windows import Window

from rselm.cli.qgis_install import install_plugin

SAMPLE = Path(__file__).parents[2] / "sample_data"


@pytest.fixture(scope="session")
def qgis_folder(tmp_path_factory):
    """A copy of the sample, since QGIS leaves statistics beside the rasters that it opens."""
    folder = tmp_path_factory.mktemp("qgis")
    shutil.copytree(SAMPLE, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    # A corner of the scene, to map quickly.
    with rasterio.open(SAMPLE / "scene.tif") as scene:
        profile = scene.profile | {"width": 64, "height": 64}
        with rasterio.open(folder / "corner.tif", "w", **profile) as corner:
            corner.write(scene.read(window=Window(0, 0, 64, 64)))
            corner.descriptions = scene.descriptions
            corner.scales, corner.offsets = scene.scales, scene.offsets
    labels = geopandas.read_file(SAMPLE / "labels.shp")
    labels.assign(height=labels["code"] * 2.5)[["height", "geometry"]].to_file(folder / "plots.shp")
    return folder


@pytest.fixture(scope="session")
def run_with_qgis(qgis_folder):
    """Run a program with no window, on a scratch profile that has the plugin."""
    install_plugin(qgis_folder / "config/profiles/default")
    environment = os.environ | {
        "QGIS_CUSTOM_CONFIG_PATH": str(qgis_folder / "config"),
        "QT_QPA_PLATFORM": "offscreen",
    }

    def run(*command_line, **variables):
        return subprocess.run(
            command_line,
            cwd=qgis_folder,
            env=environment | variables,
            capture_output=True,
            text=True,
            timeout=300,
        )

    return run


@pytest.fixture(scope="session")
def qgis_python(run_with_qgis):
    named = os.environ.get("RSELM_QGIS_PYTHON")
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('qgis'))"
    for python in [named] if named else ["/usr/bin/python3", "python3"]:
        if shutil.which(python) and run_with_qgis(python, "-c", probe).returncode == 0:
            return python
    return _lacks("No Python with QGIS was found. Name one in RSELM_QGIS_PYTHON.")


@pytest.fixture(scope="session")
def run_with_qgis_process(run_with_qgis):
    """Run a command line in which ``qgis_process`` stands for one that works."""
    named = os.environ.get("RSELM_QGIS_PROCESS")
    # Debian 12's qgis_process is a script that passes on an option which the program refuses.
    program = named or shutil.which("qgis_process.bin") or shutil.which("qgis_process")
    if not program:
        _lacks("No qgis_process was found. Name one in RSELM_QGIS_PROCESS.")
    # Its built-in Python takes its packages from the first Python on the PATH, which is rselm's.
    path = os.pathsep.join([str(Path(program).resolve().parent), os.environ["PATH"]])

    def run(first, *words):
        first = program if first == "qgis_process" else first
        return run_with_qgis(first, *words, PATH=path, RSELM_QGIS_PROCESS=program)

    return run


def _lacks(reason):
    if os.environ.get("RSELM_REQUIRE_QGIS") == "1":
        pytest.fail(reason)
    pytest.skip(reason)
