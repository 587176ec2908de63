"""The tutorial's own commands run, and their results agree with the simulation's truth."""

import http.client
import json
import re
import runpy
import shlex
import shutil
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import builders as b
import geopandas
import numpy as np
import pandas
import pytest
import rasterio
from click.testing import CliRunner
from PIL import Image
from rasterio.features import geometry_mask
from rasterio.transform import Affine

from rselm.base.shell import quoted
from rselm.cli import command_line

TEXT = (b.ROOT / "docs" / "tutorial.md").read_text("utf-8")
LINES = "".join(re.findall(r"```sh\n(.*?)```", TEXT, re.S)).splitlines()
TRUE_NAMES = np.array(["", "building", "grass", "tree", "bare land", "water"])
PIXEL_HA = 0.09
FIRST_MAP = "scene_2015_classified.tif"


def post(server, route, **body):
    """Make one of the page's requests."""
    url = urlsplit(server.address)
    with closing(http.client.HTTPConnection(url.netloc, timeout=60)) as connection:
        connection.request("POST", url.path + route, json.dumps(body | {"id": str(uuid.uuid4())}))
        response = connection.getresponse()
        answer = json.loads(response.read())
    assert response.status == 200, answer
    return answer


def press(server, button, **question):
    post(server, f"ask/{button}", **question)
    while (state := post(server, "ask/state"))["job"]:
        time.sleep(0.05)
    assert not state["jobError"]


def work_on_the_page(server):
    """Stand in for the reader: draw the simulated labels, finish the map, and check it."""
    try:
        with rasterio.open("scene_2015.tif") as scene:
            district = geopandas.read_file("district.gpkg").total_bounds
            left, top = np.floor(~scene.transform * (district[0], district[3]))
            to_page = Affine.translation(-left, -top) * ~scene.transform
        labels = geopandas.read_file("simulated_labels.gpkg")
        for code, (name, group) in enumerate(labels.groupby("class"), 1):
            post(server, "edit", kind="add", name=name)
            for square in group.geometry.affine_transform(to_page.to_shapely()):
                post(server, "edit", kind="polygon", code=code, path=[*square.exterior.coords])
        press(server, "finish")
        press(server, "sample", size=100)
        names = truth(2015)
        for point in post(server, "ask/points")["points"]:
            column, row = place = point["place"]
            answer = {"feature": point["feature"], "place": place, "answer": names[row, column]}
            post(server, "edit", kind="answer", **answer)
        press(server, "assess")
    finally:
        server.stop()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Follow the tutorial in a copy of the checkout, and return the folder in which it ends."""
    checkout = tmp_path_factory.mktemp("checkout")
    for name in ("scripts", "sample_data"):
        shutil.copytree(b.ROOT / name, checkout / name, copy_function=shutil.copyfile)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(checkout)
        patch.syspath_prepend(checkout / "scripts")
        patch.setattr("rselm.labelling.server.Server.wait", work_on_the_page)
        for program, *words in map(shlex.split, LINES):
            if program == "cd":
                patch.chdir(*words)
            elif program == "python":
                patch.setattr(sys, "argv", words)
                runpy.run_path(words[0], run_name="__main__")
            else:
                words += ["--no-browser"] * (words[0] == "label")
                done = CliRunner().invoke(command_line, words, catch_exceptions=False)
                assert (program, done.exit_code, done.stderr) == ("rselm", 0, "")
        return Path.cwd()


@pytest.fixture
def _work_in_the_tutorials_folder(_work_in_tmp_path, folder, monkeypatch):
    monkeypatch.chdir(folder)


def truth(year):
    """The true class names, on the grid of the maps."""
    with rasterio.open(FIRST_MAP) as mapped, rasterio.open(f"truth_{year}.tif") as source:
        return TRUE_NAMES[source.read(1, window=source.window(*mapped.bounds))]


def inside(shapes):
    with rasterio.open(FIRST_MAP) as mapped:
        return geometry_mask(shapes, mapped.shape, mapped.transform, invert=True)


def district():
    return inside(geopandas.read_file("district.gpkg").geometry)


def report(name):
    return json.loads(Path(f"{name}.report.json").read_text("utf-8"))


def test_the_commands_are_typed_alike_in_every_shell():
    for windows in (False, True):
        assert [" ".join(quoted(w, windows) for w in shlex.split(line)) for line in LINES] == LINES


@pytest.mark.slow
@pytest.mark.usefixtures("_work_in_the_tutorials_folder")
def test_the_check_on_the_page_holds_the_truth_and_the_tutorial_has_its_figures():
    checked = report("scene_2015_classified_assessment")
    [method] = checked["methods"]
    names = np.array(["", *(item["name"] for item in checked["classes"])])
    true = truth(2015)[district()]
    adjusted = method["area_adjusted"]
    accuracy, margin = adjusted["overall_accuracy"], adjusted["overall_accuracy_ci95"]
    assert abs(accuracy - (names[b.read(FIRST_MAP)][district()] == true).mean()) < margin
    [stated] = re.findall(r"(\d+)% ± (\d+)%", TEXT)
    assert np.array(stated, float) / 100 == pytest.approx([accuracy, margin], abs=margin)
    for name, mapped, estimate in zip(names[1:], method["areas"], adjusted["classes"], strict=True):
        [row] = re.findall(rf"^\| {name} \| (\d.*)", TEXT.replace(",", ""), re.M)
        stated = [int(number) for number in re.findall(r"\d+", row)]
        area, margin = estimate["area_ha"], estimate["area_ha_ci95"]
        assert stated[::3] == pytest.approx(
            [mapped["area_ha"], (true == name).sum() * PIXEL_HA], abs=2
        )
        assert stated[1:3] == pytest.approx([area, margin], abs=margin)


@pytest.mark.slow
@pytest.mark.usefixtures("_work_in_the_tutorials_folder")
def test_the_cleaned_map_covers_the_district_and_is_right_under_the_clouds():
    names = {item["code"]: item["name"] for item in report("map_2025")["classes"]}
    codes = b.read("clean_2025.tif")
    np.testing.assert_array_equal(codes > 0, district())
    assert max(s["clear_share"] for s in report("map_2025")["scene"]["sources"]) < 0.8
    assert (np.vectorize(names.get)(codes[district()]) == truth(2025)[district()]).mean() > 0.88
    assert np.bincount(b.patches(codes).ravel())[1:].min() * PIXEL_HA >= 0.5


@pytest.mark.slow
@pytest.mark.usefixtures("_work_in_the_tutorials_folder")
def test_the_areas_of_the_wards_are_near_the_true_ones():
    table = pandas.read_csv("areas.csv", encoding="utf-8-sig").set_index(["zone", "class"])
    wards = geopandas.read_file("wards.gpkg")
    assert len(table) == 5 * len(wards) == 15
    for ward in wards.itertuples():
        names, counts = np.unique(truth(2025)[inside([ward.geometry])], return_counts=True)
        found = table.loc[ward.ward, "area_ha"][names]
        np.testing.assert_allclose(found, counts * PIXEL_HA, atol=0.03 * ward.geometry.area / 1e4)


@pytest.mark.slow
@pytest.mark.usefixtures("_work_in_the_tutorials_folder")
def test_the_interval_holds_the_true_loss_and_the_page_has_its_figures():
    true = ((truth(2015) == "tree") & (truth(2025) != "tree") & district()).sum() * PIXEL_HA
    checked = report("loss_assessment")
    at = [item["name"] for item in checked["classes"]].index("tree loss")
    [method] = checked["methods"]
    estimate = method["area_adjusted"]["classes"][at]
    area, margin = estimate["area_ha"], estimate["area_ha_ci95"]
    assert abs(area - true) < margin < 0.2 * true
    table = TEXT[TEXT.index("| Tree loss |") :].split("\n\n")[0]
    stated = [int(number) for number in re.findall(r"(\d+) [|±]", table)]
    assert stated[::3] == pytest.approx([method["areas"][at]["area_ha"], true], abs=2)
    # A map that differs by one pixel can get other points, and so another estimate.
    assert stated[1:3] == pytest.approx([area, margin], abs=margin)


@pytest.mark.slow
@pytest.mark.usefixtures("_work_in_the_tutorials_folder")
def test_the_figure_has_its_width_and_the_legends_colour():
    with Image.open("loss.png") as figure:
        assert figure.width == pytest.approx(12 / 2.54 * 300, abs=1)
        is_loss = (np.array(figure.convert("RGB")) == (0xD7, 0x30, 0x1F)).all(axis=-1)
    assert 0.01 < is_loss.mean() < 0.06
