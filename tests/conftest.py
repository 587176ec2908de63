import gc
import os
import sys
from functools import partial
from pathlib import Path

import builders
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import rselm
from rselm.base import jit

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")
# Tests run side by side, and the idle threads of BLAS would spin against each other.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
threadpool_limits(1, "blas")
# Many tests start the command. Without cached bytecode, each would compile all its modules again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# The tests in these folders are about files, and so use a small network.
OF_FILES = ("labels", "maps", "running", "scenes", "study_area")
CHROMIUM = Path("/usr/bin/chromium")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]
MARKER_OF_FIXTURE = {"run_with_qgis": "qgis", "browser": "chromium", "real_data": "real_data"}


def pytest_ignore_collect(collection_path, config):
    """Listing the pairs of options takes seconds, so it is left out when none of them will run."""
    is_quick_run = config.option.markexpr in config.getini("addopts")
    return (is_quick_run and collection_path.name == "test_option_pairs.py") or None


@pytest.hookimpl(tryfirst=True)  # The markers must be there before -m selects by them.
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in MARKER_OF_FIXTURE.keys() & item.fixturenames:
            item.add_marker(MARKER_OF_FIXTURE[fixture])


def pytest_collection_finish():
    gc.freeze()  # Otherwise every full collection walks through all the imported libraries.


@pytest.fixture(autouse=True)
def _work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _compiled_code_is_what_is_tested():
    """The NumPy fallback gives the same results, so it would hide a broken compiled loop."""
    yield
    assert not jit.failure


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "scene.tif"
    return builders.write_raster(path, builders.pixels(), nodata=0)


@pytest.fixture(scope="session")
def noisy_scene(tmp_path_factory):
    """So noisy that any change of training pixels or weights changes the map."""
    path = tmp_path_factory.mktemp("noisy") / "noisy.tif"
    return builders.write_raster(path, builders.pixels(noise=3000), nodata=0)


@pytest.fixture(scope="session")
def labels(tmp_path_factory):
    return builders.save(builders.polygons(), tmp_path_factory.mktemp("labels") / "labels.shp")


@pytest.fixture(scope="session")
def model(tmp_path_factory, scene, labels):
    path = tmp_path_factory.mktemp("model") / "model.rselm"
    rselm.train(scene, labels, path)
    return path


@pytest.fixture(scope="session")
def noisy_map(tmp_path_factory, noisy_scene, labels):
    """What the whole command makes of the noisy scene."""
    path = tmp_path_factory.mktemp("noisy_map") / "map.tif"
    builders.classify(noisy_scene, labels, path)
    return builders.read(path)


@pytest.fixture
def classify(tmp_path, request):
    """Classify into a new file, and return the result and the map."""
    command = builders.classify if request.path.parent.name in OF_FILES else rselm.classify

    def run(scene, labels, **options):
        path = tmp_path / "maps" / f"{len(list(tmp_path.glob('maps/*.json')))}.tif"
        return command(scene, labels, path, **options), builders.read(path)

    return run


@pytest.fixture(scope="session")
def real_data():
    if not builders.DATA.is_dir():
        pytest.skip("the real data are absent; RSELM_TEST_DATA names their folder")
    return builders.DATA


@pytest.fixture(scope="session")
def data(real_data):
    """A short name. Some tests have other ``data``, so the marker goes by the long one."""
    return real_data


@pytest.fixture
def window_side(monkeypatch):
    """Sets the side of the windows in which maps are worked on, so that small maps have seams."""
    return partial(monkeypatch.setattr, "rselm.analysis.regions.windows.WINDOW_SIDE")


@pytest.fixture(scope="module")
def browser():
    """It stops with each module, since its event loop would get in the way of Dask's."""
    if sys.platform == "win32":  # Under Wine the file exists, but it is a Linux program.
        pytest.skip("the browser tests use Debian's chromium")
    if not CHROMIUM.exists():
        if os.environ.get("RSELM_REQUIRE_CHROMIUM"):
            pytest.fail(f"{CHROMIUM} is missing")
        pytest.skip(f"{CHROMIUM} is missing; install Debian's package chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
