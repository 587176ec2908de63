"""Every edit is in the file at once, and nothing that others wrote is lost."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pyogrio
import pytest
import shapely

import rselm
from rselm.base import limits

pytestmark = pytest.mark.slow
FILE = "scene_labels.gpkg"


@pytest.mark.parametrize("seed", range(3))
def test_any_strokes_and_their_undoing_leave_exactly_the_drawn_pixels(seed, serve, scene, saved):
    page, rng, images = serve(scene), np.random.default_rng(seed), [0 * b.TRUTH]
    assert not Path(FILE).exists()
    for name in b.NAMES:
        page.edit("add", name=name)
    rows, columns = np.indices(b.TRUTH.shape)
    centres, cells = (
        shapely.points(columns + 0.5, rows + 0.5),
        shapely.box(columns, rows, columns + 1, rows + 1),
    )
    for _ in range(15):
        path, code = rng.uniform(-5, (65, 53), (3, 2)), int(rng.integers(4))
        if code and rng.random() < 0.4:
            page.edit("polygon", code=code, path=path.tolist())
            is_drawn = shapely.contains(shapely.Polygon(path), centres)
        else:
            width, line = int(rng.choice([1, 2, 7])), shapely.LineString(path)
            page.edit("brush", code=code or None, path=path.tolist(), width=width)
            is_drawn = (shapely.distance(line, centres) < width / 2) | shapely.intersects(
                line, cells
            )
        if ((image := np.where(is_drawn, code, images[-1])) != images[-1]).any() or code:
            images.append(image)
        np.testing.assert_array_equal(saved(FILE, scene), image)
    for step, expected in (("undo", images[-2::-1]), ("redo", images[1:])):
        for image in expected:
            page.edit(step)
            np.testing.assert_array_equal(saved(FILE, scene), image)
    # GDAL finds the features by the spatial index and the count that SQL's triggers keep.
    table, box = geopandas.read_file(FILE, layer="labels"), b.square(10, 10, 20)
    assert table.is_valid.all() and pyogrio.read_info(FILE, "labels")["features"] == len(table)
    assert (
        len(geopandas.read_file(FILE, layer="labels", bbox=box.bounds))
        == table.intersects(box).sum()
    )


def test_classes_keep_their_codes_and_colours_in_classify(serve, scene, saved, refused):
    page = serve(scene)
    page.label_the_stripes()
    page.edit("change", code=1, name='=<i>"Wald"</i> ü', colour="#123456")
    page.edit("remove", code=2, heir=3)
    page.edit("add", name="unused")
    result = rselm.classify(scene, FILE)
    assert [(c.code, c.name, c.labelled_pixels) for c in result.classes] == [
        (1, '=<i>"Wald"</i> ü', 64),
        (3, "water", 128),
    ]
    assert (result.classes[0].colour, result.warnings) == ("#123456", [])
    assert "18,52,86" in pyogrio.read_dataframe(FILE, layer="layer_styles")["styleQML"][0]
    for name in ("Water.", "NA", "3", " ", "1e5", "x" * 81):
        with refused("409"):
            page.edit("add", name=name)
    with refused("removed or merged"):
        page.square(2, 0, 0)
    for _ in range(3):
        page.edit("undo")
    np.testing.assert_array_equal(saved(FILE, scene), b.label_image())


@pytest.mark.parametrize("kind", ["shp", "geojson", "csv", "tif", "gpkg", "frame"])
def test_existing_labels_are_copied_and_never_changed(kind, serve, scene, saved):
    given = b.polygons()
    if kind == "tif":
        given = b.write_raster("given.tif", b.label_image(), nodata=0)
    elif kind == "csv":
        table = b.points().to_crs(4326)
        table.assign(lon=table.geometry.x, lat=table.geometry.y).drop(columns="geometry").to_csv(
            given := "given.csv", index=False
        )
    elif kind != "frame":  # The GeoPackage even has the name of the default output.
        given = b.save(given.to_crs(4326), f"scene_labels.{kind}")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    page = serve(scene, given)
    path = page.ask("state")["file"]
    assert path == ("scene_labels_2.gpkg" if kind == "gpkg" else FILE)
    np.testing.assert_array_equal(saved(path, scene), b.label_image())
    page.square(1, 42, 2)
    page.server.stop()
    # The same command goes on with the work.
    assert [item["pixels"] for item in serve(scene, given).ask("state")["classes"]] == [80, 64, 64]
    assert before == {path: path.read_bytes() for path in before}


def test_an_output_that_holds_other_work_is_refused(serve, scene, labels):
    serve(scene).label_the_stripes(side=2)
    with pytest.raises(rselm.OutputError, match="did not start from"):
        serve(scene, labels)
    with pytest.raises(rselm.OutputError, match="not written by rselm label"):
        serve(scene, None, b.save(b.polygons(), "mine.gpkg"))
    b.save(b.points().assign(stratum=1), "sample.shp")
    with pytest.raises(rselm.InputError, match="must never train"):
        serve(scene, "sample.shp", "new.gpkg")


def test_edits_of_another_program_are_shown_kept_and_never_undone(serve, scene, refused):
    page = serve(scene)
    page.label_the_stripes()
    circle = shapely.MultiPolygon([b.centre(43, 30).buffer(100)])
    pyogrio.write_dataframe(
        b.frame([circle], **{"class": ["Sand"]}), FILE, layer="labels", append=True
    )
    # Like QGIS, this keeps the file open with a write-ahead log.
    with closing(sqlite3.connect(FILE, isolation_level=None)) as qgis:
        for name in ("IsEmpty", "MinX", "MaxX", "MinY", "MaxY"):
            qgis.create_function(f"ST_{name}", 1, lambda _: 0)
        qgis.execute("PRAGMA journal_mode = WAL")
        qgis.execute("ALTER TABLE labels ADD COLUMN note TEXT")
        qgis.execute("UPDATE labels SET note = 'visited' WHERE fid = 12")
        with refused("changed in another program"):
            page.edit("undo")
        page.edit("brush", code=None, path=[[0, 43.5], [60, 43.5]], width=1)
        page.edit("remove", code=3, heir=None)
        state = page.edit("undo")
        assert [
            tuple(row) for row in qgis.execute("SELECT fid, note FROM labels WHERE note > ''")
        ] == [(12, "visited")]
        qgis.execute("BEGIN IMMEDIATE")
        with refused("503.*Another program is writing"):
            page.square(1, 0, 0)
        qgis.execute("ROLLBACK")
    assert [(item["name"], item["pixels"]) for item in state["classes"]][2:] == [
        ("water", 64),
        ("Sand", 30),
    ]
    rselm.classify(scene, FILE, "m.tif")
    np.testing.assert_array_equal(page.map(), b.read("m.tif"))
    assert "Sand" in rselm.info(scene, FILE).classes[3].name


def test_two_servers_share_a_file_even_on_other_grids(serve, scene, saved):
    first = serve(scene)
    first.label_the_stripes()
    rselm.composite(scene, "turned.tif", crs="EPSG:3035", resolution=20)
    second = serve("turned.tif", FILE)
    second.square(2, 30, 20, 12)
    first.square(1, 42, 2)
    assert (saved(FILE, "turned.tif")[30:42, 20:32] == 2).all()
    assert (saved(FILE, scene)[42:46, 2:6] == 1).all()


def test_a_repeated_edit_is_made_once_and_a_lost_file_is_not_replaced(serve, scene, refused):
    page = serve(scene)
    page.label_the_stripes()
    for _ in range(2):
        state = page.edit("undo", id="the same")
    assert state["classes"][2]["places"] == 3
    Path(FILE).rename("moved.gpkg")
    with refused("503.*moved"):
        page.square(1, 0, 0)
    assert not Path(FILE).exists()


def test_too_many_labels_are_refused(serve, scene, labels, monkeypatch, refused):
    monkeypatch.setattr(limits, "LIVE_PIXELS", 100)
    with pytest.raises(rselm.InputError, match="past the limit of 100"):
        serve(scene, labels)
    page = serve(scene)
    page.edit("add", name="water")
    page.square(1, 0, 0, 9)
    with refused("past the limit of 100"):
        page.square(1, 20, 20, 9)
    with refused("no clear pixel"):
        page.square(1, 500, 500)


def test_a_stored_file_opens_whole(serve, scene, saved):
    shutil.copyfile(b.ROOT / "tests/stored/version-1.labels.gpkg", "old.gpkg")
    page = serve(scene, "old.gpkg")
    assert [item["name"] for item in page.ask("state")["classes"]] == b.NAMES
    page.edit("brush", code=None, path=[[0.5, 0.5]], width=1)
    np.testing.assert_array_equal(saved("old.gpkg", scene), b.label_image())
    np.testing.assert_array_equal(page.map(), b.TRUTH)


@pytest.mark.parametrize("name", ["a b#c%41!.gpkg", "Büro/地图.gpkg"])
def test_odd_names_and_a_legend(name, serve, scene):
    Path("legend.csv").write_text("code,name,colour\n10,forest,#00aa00\n80,water,#0000ff\n")
    page = serve(scene, None, name, legend="legend.csv")
    page.square(10, 3, 3)
    page.square(80, 3, 45)
    classes = rselm.classify(scene, name).classes
    assert [(item.code, item.colour) for item in classes] == [(10, "#00aa00"), (80, "#0000ff")]


def test_a_label_raster_among_the_bands_never_becomes_one(serve):
    for at, band in enumerate(b.pixels()):
        b.write_raster(Path(f"bands/layer_{at}.tif"), band)
    given = b.write_raster(Path("bands/layer_9.tif"), b.label_image().astype("uint16"), nodata=0)
    with pytest.raises(rselm.InputError, match="also one of the scene's files"):
        serve("bands", given)
