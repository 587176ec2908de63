import datetime
import sqlite3
from contextlib import closing
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pandas
import pyogrio
import pytest
import shapely
from builders import NAMES, TRUTH, said
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import rasterize
from scipy import ndimage

import rselm
from rselm.base import jit
from rselm.gis.grid import Window
from rselm.gis.vectors.runs import Outlines
from rselm.training.classes import trials

CORNERS = [(row, column) for row in range(0, 48, 8) for column in range(0, 60, 10)]
CLASSES = [NAMES[TRUTH[corner] - 1] for corner in CORNERS]


def fields(**columns):
    """36 parcels of 8 x 10 pixels, which cover the scene."""
    ids = [f"P{number}" for number in range(len(CORNERS))]
    return b.frame((b.square(*corner, 8, 10) for corner in CORNERS), parcel_id=ids, **columns)


def written(result):
    return geopandas.read_file(result.outputs["parcels"], layer="parcels")


def per_pixel(values):
    return np.kron(np.reshape(list(values), (6, 6)), np.ones((8, 10), int))


@given(st.integers(0, 10_000))
def test_runs_are_the_pixels_that_gdal_burns_and_their_erosion(seed):
    rng = np.random.default_rng(seed)
    blobs = [shapely.multipoints(rng.uniform(-5, 45, (9, 2))) for _ in range(3)]
    shapes = [
        shapely.buffer(blob, rng.uniform(2, 9), quad_segs=2) - shapely.box(20, 20, 24.2, 23.1)
        for blob in blobs
    ]
    outlines = Outlines.of(*shapely.get_parts(shapes, return_index=True))
    window = Window(3, 5, 31, 38)
    layers, valid = rng.random((2, window.size), "float32"), rng.random(window.size) < 0.8
    for number, shape in enumerate(shapes):
        inside = rasterize([shape], (50, 50)) > 0
        for runs, mask in zip(
            outlines.runs(window), (inside, ndimage.binary_erosion(inside)), strict=True
        ):
            expected, (pixels, owners) = mask[3:31, 5:38].ravel(), runs.pixels()
            assert sorted(pixels[owners == number]) == np.flatnonzero(expected).tolist()
            found, sums = runs.sums(layers, valid)
            totals = [*layers[:, expected & valid].sum(axis=1), (expected & valid).sum()]
            assert sums[:, found == number].sum(axis=1) == pytest.approx(totals, rel=1e-5)


def test_the_sums_are_the_same_without_compiled_code(monkeypatch):
    runs = Outlines.of(shapely.box([0, 2], 0, [5, 9], 4), np.array([3, 7])).runs(
        Window(0, 0, 6, 8)
    )[0]
    arguments = np.arange(96, dtype="float32").reshape(2, 48), np.arange(48) % 5 > 0
    compiled = runs.sums(*arguments)[1]
    with monkeypatch.context() as patch:
        patch.setattr(jit, "failure", "tested")
        np.testing.assert_array_equal(runs.sums(*arguments)[1], compiled)


@pytest.mark.parametrize("options", [{}, {"smooth": 1, "priors": "scene"}])
def test_each_parcel_gets_its_class_in_every_output(options, labels, classify):
    scene = b.write_raster("noisy.tif", b.pixels(noise=4000))
    result, mapped = classify(
        scene, labels, parcels=fields(), confidence=True, probabilities=True, **options
    )
    assert (classify(scene, labels, **options)[1] != TRUTH).any()
    np.testing.assert_array_equal(mapped, TRUTH)
    table = written(result)
    assert [*table.columns] == [
        "parcel_id",
        "mapped_code",
        "mapped_class",
        "confidence",
        "pixels",
        "geometry",
    ]
    assert (table["mapped_class"].tolist(), {*table["pixels"]}) == (CLASSES, {80})
    np.testing.assert_array_equal(per_pixel(table["mapped_code"]), TRUTH)
    np.testing.assert_allclose(
        b.read(result.outputs["confidence"]), per_pixel(table["confidence"]), atol=0.003
    )
    np.testing.assert_array_equal(
        b.read(result.outputs["probabilities"], None).argmax(axis=0) + 1, TRUTH
    )
    assert [area.pixels for area in result.methods[0].areas] == [960] * 3
    assert (result.overall_accuracy, result.parcels.accuracy_by_area) == (1, 1)
    assert (result.parcels.mapped, result.parcels.doubted) == (36, None)


def test_pixels_outside_the_parcels_keep_their_class_and_predict_agrees(
    noisy_scene, labels, noisy_map
):
    some = b.save(fields()[:12], "some.shp")
    result = b.classify(noisy_scene, labels, "a.tif", parcels=some, save_model="m.rselm")
    np.testing.assert_array_equal(b.read("a.tif"), np.vstack([TRUTH[:16], noisy_map[16:]]))
    again = rselm.predict("m.rselm", noisy_scene, "b.tif", parcels=some)
    np.testing.assert_array_equal(b.read("b.tif"), b.read("a.tif"))
    pandas.testing.assert_frame_equal(written(again), written(result))


def test_the_windows_do_not_matter(labels, classify, monkeypatch):
    scene = b.write_raster(
        "tiled.tif", b.pixels(noise=9000), tiled=True, blockxsize=16, blockysize=16
    )
    parcels = b.frame(shapely.buffer(fields().centroid.to_numpy(), 170))  # They overlap.
    whole, expected = classify(scene, labels, parcels=parcels)
    monkeypatch.setattr("rselm.gis.grid.WINDOW_PIXELS", 256)
    monkeypatch.setattr("rselm.labels.parcels._BATCH", 5)
    cut, found = classify(scene, labels, parcels=parcels)
    np.testing.assert_array_equal(found, expected)
    pandas.testing.assert_frame_equal(written(cut), written(whole), atol=0.0011)
    assert cut.parcels == whole.parcels


def test_the_mixed_border_is_left_out_where_a_parcel_is_wide_enough(labels, classify):
    truth = TRUTH.copy()
    truth[42:47, 2:7], truth[42:44, 10:16] = 2, 2
    truth[43:46, 3:6], truth[42, 10:13] = 3, 3
    truth[43, 10:13] = 2
    parcels = b.frame([b.square(42, 2, 5), b.square(42, 10, 2, 6)])
    result, _ = classify(b.write_raster("s.tif", b.pixels(truth=truth)), labels, parcels=parcels)
    assert written(result)["mapped_class"].tolist() == ["water", "urban"]  # 9 of 25, and 9 of 12.


def test_every_feature_is_kept_and_overlaps_are_each_judged_whole(labels, classify):
    values = b.pixels()
    values[:, 42:, :10] = 0
    corner = b.centre(5, 45).buffer(14, cap_style="square") - b.centre(5, 45).buffer(8)
    shapes = {
        "large": b.square(0, 0, 20, 26),
        "inside the large one": b.square(2, 21, 4),
        "under cloud": b.square(43, 1, 4),
        "half under cloud": b.square(40, 6, 4),
        "off the scene": b.square(100, 100),
        "half off the scene": b.square(-2, 50),
        "smaller than a pixel": corner,
        "without a shape": None,
        "a point": b.centre(30, 30),
        "in two parts": b.square(30, 41, 2) | b.square(30, 50, 2),
        "a bow tie": shapely.Polygon(
            np.array(b.square(24, 22, 8, 14).exterior.coords)[[0, 1, 3, 2]]
        ),
    }
    parcels = b.save(b.frame(shapes.values(), name=[*shapes]).to_crs(4326), "parcels.gpkg")
    result, mapped = classify(b.write_raster("s.tif", values, nodata=0), labels, parcels=parcels)
    table = written(result)
    assert table["mapped_code"].fillna(0).tolist() == [1, 2, 0, 1, 0, 3, 3, 0, 0, 3, 2]
    assert table["pixels"].tolist()[:10] == [520, 16, 0, 8, 0, 8, 1, 0, 0, 8]
    assert table.geometry.to_wkb().equals(geopandas.read_file(parcels).geometry.to_wkb())
    assert (mapped[10, 25], mapped[3, 22], mapped[43, 7]) == (1, 2, 0)
    assert "1 parcel outside the mapped area (ids: off the scene)" in said(result)
    assert "2 features of parcels.gpkg with no polygon" in said(result)


def test_every_field_is_kept_with_its_type(scene, model):
    table = fields()[:3].assign(
        count=pandas.array([1, None, 2**60 + 1], "Int64"),
        organic=pandas.array([True, None, False], "boolean"),
        share=[0.5, None, 2],
        seen=pandas.to_datetime(["2024-05-01 10:30", None, "2024-06-01 00:00"]),
        text=["007", None, "=Zoë <b>"],
        Confidence=["high", "low", None],
        number=[30, 10, 20],
    )
    table.set_geometry(table.force_3d(7)).to_file("in.gpkg", layer="fields", FID="number")
    with closing(sqlite3.connect("in.gpkg")) as database:
        database.execute("ALTER TABLE fields ADD COLUMN sown DATE DEFAULT '2024-03-02'")
    result = rselm.predict(model, scene, parcels="in.gpkg")
    before, after = (
        pyogrio.read_info("in.gpkg"),
        pyogrio.read_info(result.outputs["parcels"], "parcels"),
    )
    assert [*after["ogr_types"][:-4]] == [*before["ogr_types"]]
    assert (after["fid_column"], after["geometry_type"]) == ("number", "Polygon Z")
    old, new = (
        pyogrio.read_dataframe(path, 0, fid_as_index=True, where="count > 0")
        for path in ("in.gpkg", result.outputs["parcels"])
    )
    pandas.testing.assert_frame_equal(
        new.rename(columns={"Confidence_1": "Confidence"})[old.columns], old
    )
    assert new["sown"].dt.date.tolist() == [datetime.date(2024, 3, 2)] * 2
    odd = fields()[:2].assign(fid=["a", "a"], geom=[[1, 2], None])
    assert written(rselm.predict(model, scene, "b.tif", parcels=odd))[["fid", "geom_1"]].iloc[
        0
    ].tolist() == ["a", "[1, 2]"]


def test_parcels_that_are_the_labels_have_their_wrong_declarations_listed(scene, classify):
    declared = [*CLASSES]
    declared[7], declared[22], declared[30] = "water", "forest", None
    path = b.save(fields(crop=declared), "declared.gpkg")
    result, _ = classify(scene, path, parcels=path, review=True)
    doubted = {
        (item.id, item.declared_class, item.held_out_class) for item in result.parcels.doubted
    }
    assert doubted == {("P7", "water", "forest"), ("P22", "forest", "water")}
    assert (result.parcels.tested, result.parcels.accuracy_by_parcel) == (
        35,
        pytest.approx(33 / 35),
    )
    table = written(result)
    assert np.flatnonzero(table["doubted"] == 1).tolist() == [7, 22]
    assert table["doubted"].isna().sum() == 1
    assert "P22" in str(result)
    assert "in doubt for 2 parcels" in Path(result.outputs["report_html"]).read_text("utf-8")


def test_accuracy_by_area_weighs_each_parcel_by_its_size(scene, classify):
    table = b.plus(b.polygons(), (b.square(41, 1, 6, 8), "water"))
    parcels = classify(scene, table, parcels=table)[0].parcels
    assert (parcels.accuracy_by_parcel, parcels.accuracy_by_area) == pytest.approx(
        (12 / 13, 192 / 240)
    )


def test_a_declared_parcel_is_tested_even_if_none_of_its_pixels_is_kept(
    scene, classify, monkeypatch
):
    monkeypatch.setattr("rselm.training.classes.pixels.KEPT_PER_CLASS", 1)
    table = fields(**{"class": CLASSES})
    assert classify(scene, table, parcels=table, per_class=10)[0].parcels.tested == 36


@pytest.mark.parametrize("kind", ["points", "strokes", "raster", "overlapping", "file"])
def test_no_pixel_of_a_held_out_parcel_trains_its_model(kind, classify, monkeypatch):
    """Each parcel has its own spectrum and a random class, so only a leak could get it right."""
    rng = np.random.default_rng(0)
    number, codes = per_pixel(range(36)), rng.permutation(np.arange(36) % 3) + 1
    values = rng.normal(9000, 900, (7, 36))[:, number] + rng.normal(0, 20, (7, 48, 60))
    places = [
        (row + down, column + across)
        for row, column in CORNERS
        for down, across in ((1, 1), (3, 5), (6, 8))
    ]
    points = b.frame((b.centre(*place) for place in places), code=np.repeat(codes, 3))
    parcels, options = fields(), {}
    if kind == "overlapping":
        parcels = parcels.set_geometry(parcels.buffer(50, join_style="mitre"))
    if kind == "file":
        points, options = points[:80], {"validation": points[70:]}
    labels = {
        "strokes": lambda: points.set_geometry(points.buffer(40)),
        "raster": lambda: b.write_raster("l.tif", codes[number].astype("uint8")),
    }.get(kind, lambda: points)()
    seen, fit_each = [], trials.fit_each
    monkeypatch.setattr(trials, "fit_each", lambda *given: seen.append(given) or fit_each(*given))
    tried, plan_validation = [], trials.plan_validation
    monkeypatch.setattr(
        trials, "plan_validation", lambda *given: tried.append(plan_validation(*given)) or tried[-1]
    )
    result, _ = classify(
        b.write_raster("s.tif", values.astype("uint16")), labels, parcels=parcels, **options
    )
    assert result.overall_accuracy < 0.6
    samples, plan = seen[0][1], tried[0]
    for at, fold in enumerate(plan.folds):
        ids, near = samples.pixels.pixel_ids[fold.training], samples.neighbours
        ids = np.append(ids, near.pixel_ids[np.isin(near.points, fold.training)]) if near else ids
        trained = shapely.multipoints([b.centre(*divmod(pixel, 60)) for pixel in ids])
        held_out = parcels.geometry[plan.parcel_folds == at]
        assert len(held_out) and not held_out.intersects(trained).any()


def test_a_class_in_one_parcel_and_labels_outside_any_still_train(scene, labels, classify):
    parcels = b.frame([b.square(0, 40, 48, 20), b.square(0, 0, 20, 26)])
    result, mapped = classify(scene, labels, parcels=parcels)
    assert "Not tested: water" in said(result)
    np.testing.assert_array_equal(mapped[20:], TRUTH[20:])


def test_regress_gives_each_parcel_the_mean_of_its_inner_pixels(scene):
    heights = np.array([0, 30.0, 10, 2])[TRUTH]
    places = [(row, column) for row in range(2, 48, 5) for column in range(2, 60, 5)]
    plots = b.frame(
        (b.centre(*place) for place in places), height=[heights[place] + 0.5 for place in places]
    )
    rselm.regress(scene, plots, "plain.tif", neurons=20)
    parcels = b.frame([b.square(4, 12, 10, 12), b.square(90, 0), b.square(20, 19, 12, 4)])
    result = rselm.regress(scene, plots, "m.tif", neurons=20, parcels=parcels)
    expected, table = b.read("plain.tif"), written(result)
    expected[4:14, 12:24] = expected[5:13, 13:23].mean()
    expected[20:32, 19:23] = narrow = expected[20:32, 19:23].mean()  # It is mostly border.
    np.testing.assert_allclose(b.read("m.tif"), expected, atol=0.05)
    assert table["mapped_height"].tolist() == pytest.approx(
        [b.read("m.tif")[4, 12], np.nan, narrow], nan_ok=True, abs=0.05
    )
    assert result.fields[0].mapped.mean == pytest.approx(expected.mean(), abs=0.01)


@pytest.mark.parametrize(
    ("parcels", "message"),
    [
        (b.points, "Parcels must be polygons"),
        (lambda: b.frame([b.square(500, 500)]), "misses the scene"),
        (lambda: b.write_map("p.tif", TRUTH), "are a raster"),
        (lambda: [b.save(fields(), "p.gpkg", layer=name) for name in "ab"][-1], "several layers"),
    ],
)
def test_unusable_parcels_are_refused_and_nothing_is_written(parcels, message, scene, model):
    with pytest.raises(rselm.InputError, match=message):
        rselm.predict(model, scene, "out/m.tif", parcels=parcels())
    assert not Path("out").exists()


def test_the_parcels_file_is_never_written_over(scene, model):
    path = b.save(fields(), "m.parcels.gpkg", layer="parcels")
    with pytest.raises(rselm.OutputError, match="belongs to an input"):
        rselm.predict(model, scene, "m.tif", parcels=path, overwrite=True)


def test_the_doubts_of_an_earlier_run_do_not_pass_for_this_ones(scene, labels):
    first = b.classify(scene, labels, "a.tif", parcels=labels)
    second = b.classify(scene, b.points(), "b.tif", parcels=first.outputs["parcels"])
    assert {"doubted", "doubted_1"} & {*written(second).columns} == {"doubted_1"}
