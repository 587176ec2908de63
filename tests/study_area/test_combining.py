"""Mosaics and medians, against the whole scene and against NumPy."""

import json
import pickle
import shlex
from pathlib import Path

import builders as b
import numpy as np
import pyproj
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from rasterio.windows import Window

import rselm
from rselm.base import limits
from rselm.base.messages import Remarks
from rselm.gis import grid, reading
from rselm.gis.warping.nearest import NearestPixels
from rselm.options.scenes import SceneOptions
from rselm.report.page import write_page
from rselm.scenes.combining.median import masked_median
from rselm.scenes.files.scene import FileScene
from rselm.scenes.open_scene import open_scene

DAYS = ("2020-03-01", "2020-05-10", "2020-09-02")
L8, L7 = "LC08_L2SP_001001_20200101_20200102_02_T1", "LE07_L2SP_001001_20200109_20200202_02_T1"


def cloudy_series(folder="in", noise=3000, days=DAYS):
    """Stacks with a QA_PIXEL band. Returns their values, masked where they are cloud."""
    found = []
    for seed, day in enumerate(days):
        values = b.pixels(seed, noise)
        cloud = np.random.default_rng(seed).random((12, 15)).repeat(4, 0).repeat(4, 1) < 0.35
        flags = np.where(cloud, 22280, 21824).astype("uint16")
        b.write_scaled(
            f"{folder}/s_{day}.tif", np.vstack([values, [flags]]), [*b.ROLES, "QA_PIXEL"]
        )
        found.append(np.ma.array(values, mask=np.broadcast_to(cloud, values.shape)))
    return np.ma.stack(found)


@pytest.mark.slow
def test_the_sample_in_overlapping_pieces_gives_exactly_its_own_map(classify):
    labels, pieces = b.SAMPLE / "labels.shp", []
    with rasterio.open(b.SAMPLE / "scene.tif") as source:
        cuts = [(250, 230), (0, 0), (270, 0), (0, 215)]
        for at, (row, column) in enumerate(cuts):
            height, width = (330 if not start else 9999 for start in (row, column))
            window = Window(column, row, width, height).crop(source.height, source.width)
            place = {"crs": source.crs, "transform": source.window_transform(window)}
            values = source.read(window=window)
            pieces.append(
                b.write_raster(
                    f"{at}.tif", values, source.descriptions, nodata=source.nodata, **place
                )
            )
    for options in ({}, {"context": 3, "smooth": 3}):
        options |= {"neurons": 24, "per_class": 100}
        whole, expected = classify(b.SAMPLE / "scene.tif", labels, **options)
        for how in ("mosaic", "median"):
            result, found = classify(pieces, labels, combine=how, **options)
            np.testing.assert_array_equal(found, expected)
            assert result.methods[0].confusion == whole.methods[0].confusion
            assert result.scene.bounds == whole.scene.bounds


@given(
    st.integers(1, 40), st.sampled_from(["uint8", "int16", "uint16", "float32"]), st.integers(0, 99)
)
def test_the_median_is_numpys_masked_median(count, dtype, seed):
    rng = np.random.default_rng(seed)
    values = rng.choice([0, 1, 7, 100, 101, 254, 255], (count, 2, 9, 8)).astype(dtype)
    clear = rng.random((count, 9, 8)) < rng.random()
    expected = np.ma.median(
        np.ma.array(values * 1.0, mask=np.repeat(~clear[:, None], 2, 1)), axis=0
    )
    if dtype == "float32":
        values[np.repeat(~clear[:, None], 2, 1)] = np.nan
    found = masked_median(list(values), list(clear))
    np.testing.assert_array_equal(found[:, clear.any(0)], expected[:, clear.any(0)])


@pytest.mark.parametrize("pixels", [512 * 512, 100])
def test_each_scene_is_masked_before_it_is_combined(pixels, monkeypatch):
    monkeypatch.setattr(grid, "WINDOW_PIXELS", pixels)
    series = cloudy_series()
    result, median = b.composed("in", combine="median")
    expected = np.ma.median(series * 1.0, axis=0)
    np.testing.assert_array_equal(median.filled(-1), expected.filled(-1))
    assert [(s.date, s.clear_share) for s in result.scene.sources] == [
        (day, pytest.approx(1 - own.mask.mean())) for day, own in zip(DAYS, series, strict=True)
    ]
    assert result.scene.pixels["cloud or shadow"] == expected[0].mask.sum() > 0

    backwards = [f"in/s_{day}.tif" for day in DAYS[::-1]]
    first = np.ma.where(
        series[2].mask, np.ma.where(series[1].mask, series[0], series[1]), series[2]
    )
    np.testing.assert_array_equal(
        b.composed(backwards, combine="mosaic")[1].filled(0), first.filled(0)
    )


@pytest.mark.parametrize(
    "options",
    [
        {"combine": "mosaic"},
        {"combine": "median", "smooth": 3},
        {"combine": "dates"},
        {
            "combine": "dates",
            "context": 3,
            "index": "ndvi,nbr",
            "bands": "red,nir",
            "extra": "dem.tif",
        },
        {"combine": "median", "index": "evi", "resolution": 20},
    ],
    ids=str,
)
def test_train_then_predict_equals_classify(options, labels, classify):
    cloudy_series()
    options = options | {"neurons": 24}
    b.write_raster("dem.tif", np.random.default_rng(0).random((48, 60)))
    result, expected = classify("in", labels, **options)
    trained = rselm.train("in", labels, "m.rselm", **options)
    again = {name: options[name] for name in ("extra", "resolution") if name in options}
    predicted = rselm.predict(trained, "in", "p.tif", **again)
    np.testing.assert_array_equal(b.read("p.tif"), expected)
    assert predicted.scene == result.scene


def test_the_report_lists_the_scenes_and_counts_clear_observations(labels, monkeypatch):
    monkeypatch.setattr(grid, "WINDOW_PIXELS", 256)
    series, pictures = cloudy_series(), []
    monkeypatch.setattr(
        "rselm.outputs.reports.write_page", lambda *a: pictures.append(a[2]) or write_page(*a)
    )
    result = b.classify("in", labels, "m.tif", combine="mosaic", smooth=3)
    np.testing.assert_array_equal(pictures[0].observations, (~series.mask[:, 0]).sum(axis=0))
    page = Path("m.report.html").read_text("utf-8")
    assert all(f"s_{day}.tif" in page and f">{day}<" in page for day in DAYS)
    assert f"{result.scene.sources[2].clear_share:.1%}" in page


def landsat_pair():
    """Landsat 8 on the left, and Landsat 7, with its other band numbers, on the right."""
    values, clear = b.pixels(), np.full((48, 60), 21824, "uint16")
    left, right = (
        np.where((np.arange(60) < 30) == is_left, values, 0) for is_left in (True, False)
    )
    b.write_product(Path("in", L8), L8, dict(enumerate(left, 1)), QA_PIXEL=clear)
    bands = dict(zip((1, 2, 3, 4, 5, 7), right[1:], strict=True))
    b.write_product(Path("in", L7), L7, bands, QA_PIXEL=clear)
    return values


@pytest.mark.parametrize("scene", ["in", "in/*", "in/*/*.TIF", [f"in/{L8}", f"in/{L7}"]], ids=str)
def test_sensors_are_mixed_by_role(scene):
    values = landsat_pair()
    result, found = b.composed(scene, combine="mosaic")
    np.testing.assert_array_equal(found, values[1:])
    assert "not in every scene: B1 (coastal)" in b.said(result)
    assert [source.date for source in result.scene.sources] == ["2020-01-01", "2020-01-09"]


def test_bands_are_numbered_as_in_the_first_scene():
    values = landsat_pair()
    np.testing.assert_array_equal(b.composed("in", combine="mosaic", bands="4,5")[1], values[3:5])
    with pytest.raises(rselm.InputError, match=rf"{L7} does not have.*B1 \(coastal\)"):
        rselm.info("in", combine="mosaic", bands="1,2")


def test_encodings_are_blended_in_reflectance():
    values = b.pixels()
    b.write_scaled("a.tif", values)
    b.write_scaled(
        "b.tif", (values * 0.275).round().astype("int16")[::-1], b.ROLES[::-1], 1e-4, -0.2
    )
    b.write_raster("c.tif", (values * 2.75e-5 - 0.2).astype("float32"), b.ROLES)
    b.composed(["b.tif", "a.tif", "c.tif"], combine="median")
    np.testing.assert_allclose(b.measured()[::-1], values * 2.75e-5 - 0.2, atol=1e-6)


def test_values_of_other_kinds_are_not_blended():
    landsat_pair()
    level_1 = L8.replace("L2SP", "L1TP")
    factors = "".join(
        f"REFLECTANCE_MULT_BAND_{n} = 2e-5\nREFLECTANCE_ADD_BAND_{n} = -0.1\n" for n in range(1, 8)
    )
    metadata = (
        f"GROUP = IMAGE_ATTRIBUTES\nSUN_ELEVATION = 50\nGROUP = RADIOMETRIC_RESCALING\n{factors}"
    )
    bands = dict(enumerate(b.pixels(), 1))
    others = {
        "top-of-atmosphere": b.write_product(Path("toa"), level_1, bands, "B{}", metadata),
        "digital numbers": b.write_product(Path("raw"), level_1, bands, "B{}"),
        "unknown scale": b.write_raster("plain.tif", b.pixels(), b.ROLES),
    }
    for kind, other in others.items():
        with pytest.raises(rselm.InputError, match=f"surface reflectance, but.*{kind}"):
            rselm.info([f"in/{L8}", other], combine="median")


@pytest.mark.parametrize("scene", ["in", "in/*", [f"in/{L8}", f"in/{L7}"]], ids=str)
def test_without_combine_the_three_choices_are_explained(scene):
    landsat_pair()
    with pytest.raises(rselm.InputError, match=r"several scenes.*mosaic.*median.*dates"):
        rselm.info(scene)


def test_without_combine_a_list_of_stacks_is_still_one_scene():
    cloudy_series()
    assert len(rselm.info("in/*.tif").scene.bands) == 21
    with pytest.raises(rselm.InputError, match=r"mosaic.*median.*dates"):
        rselm.info("in")


def test_only_tiles_side_by_side_need_no_option():
    for name, column, width in (("a", 0, 30), ("b", 30, 30), ("c", 20, 40)):
        piece = b.pixels()[..., column : column + width]
        b.write_raster(f"{name}.tif", piece, transform=b.at_corner(0, column))
    np.testing.assert_array_equal(b.composed(["b.tif", "a.tif"], bands="1,2")[1], b.pixels()[:2])
    with pytest.raises(rselm.InputError, match='`combine="mosaic"`'):
        rselm.info(["a.tif", "c.tif"])


def test_a_folder_can_hold_labels_maps_and_an_earlier_composite(labels):
    series = cloudy_series()
    b.write_raster("in/labels.tif", b.label_image())
    b.classify("in", "in/labels.tif", "in/map.tif", combine="median")
    rselm.composite("in", "in/median_2021-01-01.tif", combine="median")
    result, found = b.composed("in", combine="median")
    np.testing.assert_array_equal(found, np.ma.median(series * 1.0, axis=0))
    assert "a preview: labels.tif" in b.said(result)


def test_odd_scenes_among_many_are_named():
    cloudy_series()
    flags = np.full((1, 48, 60), 22280, "uint16")
    b.write_scaled("overcast.tif", np.vstack([b.pixels(), flags]), [*b.ROLES, "QA_PIXEL"])
    b.write_scaled("far.tif", b.pixels(), transform=b.at_corner(90_000, 9_000))
    scenes = ["in", "overcast.tif", "far.tif", f"in/s_{DAYS[0]}.tif"]
    result = rselm.info(scenes, combine="median", mask=b.frame([b.square(0, 0, 20)]))
    assert (result.scene.width, len(result.scene.sources)) == (60, 4)
    for text in ("touch the mask: far.tif", "add nothing: overcast.tif", "given twice"):
        assert text in b.said(result)
    with pytest.raises(rselm.InputError, match="so far apart"):
        rselm.info(scenes, combine="median")
    b.write_raster("radar.tif", b.pixels()[:2], ["VV", "VH"])
    with pytest.raises(rselm.InputError, match=r"radar.tif does not have.*It has VV, VH"):
        rselm.info(["in", "radar.tif"], combine="median")


@pytest.mark.parametrize("kept", [0.001, 0.6])
def test_one_damaged_scene_stops_the_run_and_is_named(kept, labels):
    _, damaged, _ = (b.write_raster(Path(f"in/s_{day}.tif"), b.pixels(), nodata=0) for day in DAYS)
    damaged.write_bytes(damaged.read_bytes()[: int(kept * damaged.stat().st_size)])
    with pytest.raises(rselm.InputError, match=f"{damaged.name}.*(damaged|truncated)"):
        b.classify("in", labels, "out/m.tif", combine="median")
    assert not Path("out").exists()


@pytest.mark.slow
def test_hundreds_of_scenes_need_few_open_files_and_more_are_refused(monkeypatch):
    values = np.random.default_rng(0).integers(1, 9999, (501, 1, 4, 4)).astype("uint16")
    for at, layer in enumerate(values):
        b.write_raster(f"in/{np.datetime64('2019-01-01') + at}.tif", layer)
    opened, most, open_raster = [], [0], reading.open_raster

    def counting(path):
        opened.append(open_raster(path))
        most[0] = max(most[0], sum(not dataset.closed for dataset in opened))
        return opened[-1]

    monkeypatch.setattr(reading, "open_raster", counting)
    monkeypatch.setattr(reading, "OPEN_FILES", 50)
    np.testing.assert_array_equal(b.composed("in", combine="median")[1], np.median(values, axis=0))
    assert most[0] <= 52
    monkeypatch.setattr(limits, "SCENES", 500)
    with pytest.raises(rselm.InputError, match="Scenes: 501 is past the limit"):
        rselm.info("in", combine="dates")


def test_a_window_reads_only_the_scenes_that_touch_it_and_each_tile_once(monkeypatch):
    monkeypatch.setattr(grid, "WINDOW_PIXELS", 16 * 16)
    tiled = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    for name, corner in {"a.tif": (0, 0), "b.tif": (5, 70)}.items():
        b.write_raster(name, b.pixels(), transform=b.at_corner(*corner), **tiled)
    opened = open_scene(["a.tif", "b.tif"], SceneOptions(combine="mosaic"), Remarks())
    scene, reads, read = pickle.loads(pickle.dumps(opened)), [], FileScene.read
    monkeypatch.setattr(
        FileScene, "read", lambda s, w, r: reads.append((s.name, w)) or read(s, w, r)
    )
    with reading.Rasters() as files:
        scene.read(scene.windows[0], files)
        assert [name for name, _ in reads] == ["a.tif"]
        for window in scene.windows[1:]:
            scene.read(window, files)
    assert len(set(reads)) == len(reads) == 2 * 3 * 4


@pytest.mark.slow
def test_the_command_line_and_its_replay(labels):
    cloudy_series()
    scenes = [f"in/s_{day}.tif" for day in DAYS]
    printed = b.invoke("train", *scenes, labels, "--combine", "Dates", "--index", "ndvi", "--json")
    report = json.loads(printed)
    assert len(report["scene"]["bands"]) == 24
    before = Path(report["outputs"]["model"]).read_bytes()
    words = [word.strip('"') for word in shlex.split(report["command_line"], posix=False)]
    assert b.run(*words[1:], "--overwrite").returncode == 0
    assert Path(report["outputs"]["model"]).read_bytes() == before
    assert "2020-05-10" in b.invoke("info", *scenes[:2], "--combine", "median")


def test_job_files_take_several_scenes_and_watch_all_their_inputs(labels):
    cloudy_series("jobs/in", noise=120)
    b.write_raster("jobs/dem.tif", np.random.default_rng(0).random((48, 60)))
    both = f"in/s_{DAYS[0]}.tif|in/s_{DAYS[1]}.tif"
    Path("jobs/jobs.csv").write_text(
        "command,scene,labels,combine,extra,index,output\n"
        f"classify,in/*.tif,{labels},dates,dem.tif,ndvi+nbr,a.tif\n"
        f"composite,{both},,mosaic,,,b.tif\n"
    )

    def statuses():
        return [job.error or job.status for job in rselm.batch("jobs/jobs.csv").jobs]

    assert statuses() == ["done", "done"]
    found = b.read("jobs/a.tif")
    np.testing.assert_array_equal(found[found > 0], b.TRUTH[found > 0])
    assert statuses() == ["skipped", "skipped"]
    b.write_raster("jobs/dem.tif", np.random.default_rng(1).random((48, 60)))
    assert statuses() == ["done", "skipped"]
    cloudy_series("jobs/in", days=DAYS[1:2])
    assert statuses() == ["done", "done"]


def test_a_reprojected_pixel_is_the_exact_one_on_any_crop_of_the_grid():
    source = grid.Grid.from_plain(
        4000, 4000, (30, 0, 2e5, 0, -30, 36e5), pyproj.CRS(32651).to_wkt()
    )
    whole = grid.Grid.from_plain(
        1500, 1500, (30, 0, 79e4, 0, -30, 358e4), pyproj.CRS(32650).to_wkt()
    )
    for window in (whole.window, grid.Window(7, 5, 1500, 1500)):
        part = whole.part(window)
        centres = part.centres(np.arange(part.window.size))
        x, y = pyproj.Transformer.from_crs(32650, 32651, always_xy=True).transform(*centres.T)
        exact = np.floor([(36e5 - y) / 30 + 1e-7, (x - 2e5) / 30 + 1e-7])
        found = NearestPixels(source, part).of(part.window)
        np.testing.assert_array_equal(np.reshape(found, (2, -1)), exact)
