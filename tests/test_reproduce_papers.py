"""scripts/reproduce_papers.py, on small simulated tables and a simulated scene."""

import importlib
import re
import shutil
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.transform import Affine

from rselm import ELMClassifier, ELMRegressor

SCRIPTS = Path(__file__).parent.parent / "scripts"
ROWS = 45


@pytest.fixture(scope="module")
def load():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SCRIPTS)
        yield importlib.import_module


@pytest.fixture(scope="module")
def run(load):
    return lambda *arguments: load("reproduce_papers").main([*map(str, arguments)])


@pytest.fixture(scope="module")
def data(load, tmp_path_factory):
    """Every table that the page's list of sources names, and one of its scenes."""
    root, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    (root / "tables").mkdir()
    regressions = [benchmark.file for benchmark in load("papers.regression").BENCHMARKS.values()]
    for name, *_ in load("papers.sources").TABLES:
        features = rng.normal(size=(ROWS, 3))
        target = features[:, 0] + 0.1 * rng.normal(size=ROWS)
        table = np.column_stack([features, target if name in regressions else 1 + (target > 0)])
        np.savetxt(root / "tables" / f"{name}.csv", table, "%g", ",", header="a,b,c,target")
    write_scene(root / "scenes" / "leipzig-s2", rng)
    return root


def write_scene(folder, rng):
    folder.mkdir(parents=True)
    rows, columns = np.indices((12, 12))
    grid = {"crs": "EPSG:32632", "transform": Affine(10, 0, 500_000, 0, -10, 5_000_000)}
    with rasterio.open(
        folder / "leipzig_raster.tif", "w", "GTiff", 12, 12, 3, dtype="float32", **grid
    ) as raster:
        raster.write(rng.normal(10, 1, (3, 12, 12)) + 20 * (columns < 6))
    centres = rasterio.transform.xy(grid["transform"], rows.ravel(), columns.ravel())
    geopandas.GeoDataFrame(
        {"land_cover": np.where(columns.ravel() < 6, "sand", "water")},
        geometry=geopandas.points_from_xy(*centres),
        crs=grid["crs"],
    ).to_file(folder / "leipzig_points.gpkg")


@pytest.fixture(scope="module")
def output(run, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    run(data, "--quick", "--output", folder)
    return folder


def read_page(folder):
    return (folder / "papers.md").read_text("utf-8")


def first_row(page, name):
    return re.search(rf"^\| {re.escape(name)} \| (.*) \|$", page, re.MULTILINE)[1].split(" | ")


@pytest.mark.slow
def test_the_page_has_every_section_and_well_formed_tables(load, output):
    page = read_page(output)
    sections = load("papers.page").read_sections(output / "papers.md")
    assert list(sections) == list(load("reproduce_papers").SECTIONS)
    assert all("| --- |" in text and "--quick" in text for text in sections.values())
    assert not re.search(r"\b(nan|inf|None)\b", page)
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        assert len({line.count("|") for line in table.splitlines()}) == 1, table


@pytest.mark.slow
def test_pictures_exist(output):
    links = re.findall(r"!\[.*\]\((.+)\)", read_page(output))
    assert len(links) == 2
    for link in links:
        with Image.open(output / link) as picture:
            assert len(picture.getcolors()) > 2


@pytest.mark.slow
def test_results_come_from_the_data_and_are_shown_beside_the_papers(output):
    page = read_page(output)
    error, printed = re.fullmatch(r"(.+) ± .+ \((.+)\)", first_row(page, "Bank")[3]).groups()
    assert 0.05 < float(error) < 0.5  # The noise is 0.1, and the target's spread is 1.
    assert printed == "0.0819"
    accuracy, printed = re.fullmatch(r"(.+) ± .+ \((.+)\)", first_row(page, "2. Heart")[1]).groups()
    assert float(accuracy) > 80
    assert printed == "85.56 ± 7.3"
    assert first_row(page, "Leipzig (Sentinel-2)")[3] == "100.0 ± 0.0"


@pytest.mark.slow
def test_only_replaces_one_section_and_names_absent_scenes(load, run, data, output, tmp_path):
    read_sections = load("papers.page").read_sections
    tables = shutil.copytree(data / "tables", tmp_path / "tables", copy_function=shutil.copyfile)
    before = read_sections(Path(shutil.copy(output / "papers.md", tmp_path)))
    run(tables, "--quick", "--only", "images", "--output", tmp_path)
    after = read_sections(tmp_path / "papers.md")
    assert list(after) == list(before)
    assert [name for name in before if before[name] != after[name]] == ["images"]
    assert "leipzig-s2" in after["images"].partition("Skipped")[2]
    assert "leipzig-s2" not in before["images"]


def test_missing_table_is_named(run, tmp_path):
    with pytest.raises(SystemExit, match=r"bank32nh\.csv is missing"):
        run(tmp_path, "--only", "regression", "--output", tmp_path)


def test_quick_run_cannot_replace_the_real_page(run, tmp_path, capsys):
    with pytest.raises(SystemExit):
        run(tmp_path, "--quick", "--only", "timing")
    assert "--quick needs --output" in capsys.readouterr().err


@pytest.mark.parametrize("method", ["plain", "a-optimal"])
def test_shared_problem_predicts_as_the_default_estimators(load, method):
    fitting, rng = load("papers.fitting"), np.random.default_rng(1)
    features, tested = rng.normal(size=(2, 60, 4))
    features[1] = features[0]
    values, classes = 3 + np.sin(features[:, 0]), features[:, :3].argmax(axis=1)
    regressor = ELMRegressor(method, random_state=5).fit(features, values)
    shared = fitting.predict(fitting.make_problem(features, values, random_state=5), method, tested)
    np.testing.assert_allclose(shared, regressor.predict(tested), atol=1e-6)

    classifier = ELMClassifier(method, random_state=5).fit(features, classes)
    problem = fitting.make_problem(features, 2 * np.eye(3)[classes] - 1, random_state=5)
    shared = fitting.predict(problem, method, tested)
    np.testing.assert_allclose(shared, classifier.decision_function(tested), atol=1e-6)


@pytest.mark.parametrize("method", ["affinity", "plain", "a-optimal"])
def test_shared_problem_predicts_as_the_classifier_on_silvestres_layer(load, method):
    fitting = load("papers.fitting")
    features, unlabelled, tested = np.random.default_rng(2).normal(size=(3, 60, 4))
    targets = np.sign(features[:, 0] + 0.5)
    parameters = {"n_neurons": 30, "random_state": 5, **load("papers.affinity").PAPER_LAYER}
    classifier = ELMClassifier(method, **parameters).fit(features, targets, unlabelled=unlabelled)
    problem = fitting.make_problem(features, targets, unlabelled, **parameters)
    shared = fitting.predict(problem, method, tested)
    np.testing.assert_allclose(shared, classifier.decision_function(tested), atol=1e-6)
