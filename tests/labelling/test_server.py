"""The command, its guards, and the jobs that finish and check a map."""

import contextlib
import json
import os
import re
import shlex
import signal
import socket
import sys
import threading
import types
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pytest
import rioxarray

import rselm
from rselm.labelling import finishing

pytestmark = pytest.mark.slow


def test_nobody_else_gets_in(serve, scene):
    page = serve(scene)
    edit, port = json.dumps({"kind": "add", "id": "1", "name": "water"}), page.url.port
    wrong = page.url.path[:-2] + "x/"
    for path, headers in [
        ("/edit", {}),
        (f"{wrong}edit", {}),
        ("/%C3%BC/edit", {}),
        ("edit", {"Host": f"other.example:{port}"}),
        ("edit", {"Origin": "http://other.example"}),
        ("edit", {"Origin": f"http://127.0.0.1:{port + 1}"}),
        ("edit", {"Origin": "null"}),
    ]:
        response, content = page.request("POST", path, edit, **headers)
        assert response.status == 403 and page.url.path not in content.decode()
    assert page.request("GET", "/")[0].status == 403
    for path in ("../routes.py", "..%2Froutes.py", "..%5Croutes.py", "report/map", "edit"):
        assert page.request("GET", path)[0].status == 404
    assert page.request("POST", "edit", None, **{"Content-Length": "2000000"})[0].status == 413
    assert not list(Path().iterdir())
    response, _ = page.request("GET", "", Host=f"localhost:{port}")
    assert "default-src 'self'" in response.getheader("Content-Security-Policy")
    assert (page.url.hostname, len(page.url.path)) == ("127.0.0.1", 34)
    assert serve(scene).url.path != page.url.path
    with pytest.raises(rselm.OptionError, match="Cannot use port"):
        serve(scene, port=port)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("edit", b"\xff"),
        ("edit", "[" * 100_000),
        ("edit", '{"kind": "brush", "id": "", "path": [[1e300, 0]], "width": 1, "code": 1}'),
        ("edit", '{"kind": "brush", "id": "", "path": [[1e9, -1e9]], "width": 1, "code": 1}'),
        ("edit", '{"kind": "polygon", "id": "", "path": [[1, 1], [1, 1], [1, 1]], "code": 1}'),
        ("edit", '{"kind": "wand", "id": "", "place": [-99, 3], "tolerance": 1, "code": 1}'),
        ("edit", '{"kind": "cluster", "id": "", "place": [-9, 3], "clusters": 3, "code": 1}'),
        ("edit", '{"kind": "change", "id": "", "code": 1, "name": "a", "colour": "url(x)"}'),
        ("edit", '{"kind": "answer", "id": "", "feature": 1, "place": null, "answer": "a"}'),
        ("picture/scene", '{"cells": [0, 0, 99999, 99999], "level": 0}'),
        ("picture/scene", '{"cells": [0, 0, 9, 9], "level": 0, "bands": [1, 2, 99]}'),
        ("picture/scene", '{"cells": [9, 9, 0, 0], "level": 0}'),
        ("picture/background", '{"cells": [0, 0, 9, 9], "level": 0}'),
        ("picture/map", '{"cells": [0, 0, 9, 9], "level": 0}'),
        *((f"ask/{name}", "{}") for name in ("next", "review", "finish", "sample", "assess")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_a_plain_refusal(path, body, serve, scene):
    assert serve(scene).request("POST", path, body)[0].status in (400, 409)
    assert not list(Path().glob("*.tif"))


def test_the_command_opens_the_browser_and_ends_with_its_files(launch, scene, labels):
    Path("browser.py").write_text("import sys\nopen('opened', 'w').write(sys.argv[1])")
    browser = f'"{Path(sys.executable).as_posix()}" browser.py %s'.replace(
        ":", ":" * (os.name == "nt")
    )
    page = launch(scene, labels, env=os.environ | {"BROWSER": browser})
    assert page.square(1, 42, 2)["classes"][0]["pixels"] == 80
    page.ask("close")
    printed, errors = page.server.communicate(timeout=60)
    assert (page.server.returncode, errors) == (0, "")
    assert printed.endswith("Wrote scene_labels.gpkg\n")
    assert Path("opened").read_text() == page.address


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_is_a_usual_end_even_during_a_job(number, launch, scene, labels):
    reset = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    page = launch(scene, labels, "--no-browser", preexec_fn=reset)
    page.ask("finish")
    page.server.send_signal(number)
    assert page.server.communicate(timeout=60)[1] == ""
    assert page.server.returncode == 0
    assert not list(Path().glob(".rselm-*"))


def test_bad_input_gives_one_error_and_no_page(scene):
    done = b.run("label", scene, "absent.shp", "--no-browser")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "Error: Cannot find the labels absent.shp. Check the path.\n"


def test_a_notebook_gets_the_page_at_once_and_its_arrays_stay(monkeypatch, scene, serve):
    monkeypatch.setitem(sys.modules, "ipykernel", types.ModuleType("ipykernel"))
    client = type(serve(scene))
    array = rioxarray.open_rasterio(scene)
    mask = rioxarray.open_rasterio(b.write_raster("mask.tif", (b.TRUTH > 1).astype("uint8")))
    result = rselm.label(array, b.polygons(), "l.gpkg", mask=mask)
    try:
        assert f'<iframe src="{result.address}"' in result._repr_html_()
        page = client(result.address, vars(result)["_server"])
        np.testing.assert_array_equal(page.map(), b.TRUTH * (b.TRUTH > 1))
        page.job("finish")
    finally:
        result.stop()
    np.testing.assert_array_equal(b.read(result.outputs["map"]), b.TRUTH * (b.TRUTH > 1))
    assert "iframe" not in result._repr_html_()
    with pytest.raises(ConnectionError):
        socket.create_connection((page.url.hostname, page.url.port))


def test_finishing_shows_its_command_and_never_replaces_other_work(serve, noisy_scene, labels):
    Path("noisy_classified.tif").write_text("mine")
    page = serve(noisy_scene, labels, bands="2-6")
    made = page.job("finish")["map"]
    assert made["file"] == "noisy_classified_2.tif"
    np.testing.assert_array_equal(b.read(made["file"]), page.map())
    b.invoke(*shlex.split(made["command"].replace("\\", "/"))[1:], "-o", "again.tif")
    np.testing.assert_array_equal(b.read("again.tif"), page.map())
    response, content = page.request("GET", "report/report_html")
    assert b"Land-cover map" in content and "sandbox" in response.getheader(
        "Content-Security-Policy"
    )
    page.square(1, 42, 2)
    assert page.job("finish")["map"]["file"] == "noisy_classified_2.tif"
    page.job("sample", size=30)
    state = page.job("finish")
    assert (state["map"]["file"], state["pointsMap"]) == (
        "noisy_classified_3.tif",
        "noisy_classified_2.tif",
    )
    assert Path("noisy_classified.tif").read_text() == "mine"


def test_a_cancelled_job_leaves_nothing_and_edits_wait_for_it(
    serve, scene, labels, monkeypatch, refused
):
    page, started, go_on = serve(scene, labels), threading.Event(), threading.Event()
    execute = finishing.Finishing._execute

    def held(*arguments):
        started.set()
        go_on.wait(60)
        return execute(*arguments)

    monkeypatch.setattr(finishing.Finishing, "_execute", held)
    page.ask("finish")
    started.wait(60)
    with refused("503"):
        page.square(1, 42, 2)
    threading.Timer(0.5, go_on.set).start()
    page.ask("cancel")
    state = page.square(1, 42, 2)
    assert (state["job"], state["map"], state["jobError"]) == (None, None, "")
    assert [path.name for path in Path().glob("[!.]*")] == ["scene_labels.gpkg"]


def answer_all(page):
    """Answer from the truth, but for one point of each other kind."""
    points = page.ask("points")["points"]
    answers = [b.NAMES[b.TRUTH[row, column] - 1] for column, row in (p["place"] for p in points)]
    answers[:2] = "cannot tell", "none of these"
    for point, answer in zip(points, answers, strict=True):
        page.edit("answer", feature=point["feature"], place=point["place"], answer=answer)
    return answers


def test_the_check_is_blind_resumes_and_ends_with_the_figures_of_assess(
    serve, scene, labels, saved
):
    page = serve(scene, labels)
    page.job("finish")
    path = page.job("sample", size=30)["points"]
    assert {key for point in page.ask("points")["points"] for key in point} == {
        "feature",
        "place",
        "answer",
    }
    page.edit("answer", **page.ask("points")["points"][0] | {"answer": "water"})
    assert "too few answers" in page.job("assess")["assessment"]["title"]
    answers = answer_all(page)
    page.server.stop()
    assert serve(scene, labels).ask("state")["points"] == path  # The same command offers it again.
    later = serve(scene, path)
    assert [point["answer"] for point in later.ask("points")["points"]] == answers
    assert geopandas.read_file(path)["class"].fillna("").tolist() == ["", *answers[1:]]
    shown = later.job("assess")["assessment"]
    adjusted = rselm.assess("scene_classified.tif", path, "a").methods[0].area_adjusted
    assert 0.9 < adjusted.overall_accuracy < 1
    accuracy, margin = 100 * adjusted.overall_accuracy, 100 * adjusted.overall_accuracy_ci95
    assert f"{accuracy:.1f}% ({accuracy - margin:.1f} to 100.0%)" in shown["headline"]
    areas = [float(re.split(" [±(]", row[3])[0].replace(",", "")) for row in shown["rows"]]
    assert areas == pytest.approx([item.area_ha for item in adjusted.classes], abs=0.5)
    np.testing.assert_array_equal(saved("scene_labels.gpkg", scene), b.label_image())


def test_an_answer_to_earlier_points_does_not_land_on_new_ones(serve, scene, labels, refused):
    page = serve(scene, labels)
    page.job("finish")
    page.job("sample", size=30)
    earlier = page.ask("points")["points"][0]
    page.job("finish")
    page.job("sample", size=45)
    with refused("Another tab has drawn new points"):
        page.edit("answer", **earlier | {"answer": "water"})
    assert not any(point["answer"] for point in page.ask("points")["points"])


def test_edits_wait_while_a_notebook_is_in_another_folder(serve, scene, saved, refused):
    page = serve(scene)
    Path("other").mkdir()
    with contextlib.chdir("other"), refused("503.*working folder"):
        page.label_the_stripes()
    page.label_the_stripes()
    np.testing.assert_array_equal(saved("scene_labels.gpkg", scene), b.label_image())
    assert not list(Path("other").iterdir())


def test_points_whose_map_is_elsewhere_can_be_labelled(serve, scene, refused):
    rselm.points(b.write_map(Path("maps/m.tif"), b.TRUTH, b.NAMES), "p.gpkg", size=12)
    # Points of an earlier release do not name their map.
    geopandas.read_file("p.gpkg").to_file("p.gpkg", layer="points")
    page = serve(scene, "p.gpkg")
    assert [item["name"] for item in page.ask("points")["classes"]] == b.NAMES
    answer_all(page)
    assert page.server.points == Path("p.gpkg")
    with refused("rselm assess MAP p.gpkg"):
        page.ask("assess")
    Path("maps/m.tif").rename("p.tif")
    Path("maps/m.qml").rename("kept.qml")
    assert rselm.assess("p.tif", "p.gpkg", legend="kept.qml").validation.pixels == 11


def test_labelling_points_does_not_name_the_drawn_labels_as_written(serve, scene):
    serve(scene).label_the_stripes()
    rselm.points(b.write_map(Path("m.tif"), b.TRUTH, b.NAMES), "p.gpkg", size=12)
    page = serve(scene, "p.gpkg")
    answer_all(page)
    assert page.server.outputs() == {"points": "p.gpkg"}
