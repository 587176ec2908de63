"""Maps that are written as tiles with an index, and the runs that take them up again."""

import json
import os
import shutil
from pathlib import Path

import builders as b
import numpy as np
import pytest
import rasterio

import rselm
from rselm.gis import grid
from rselm.mapping import tiles


@pytest.fixture(autouse=True)
def _six_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "SIDES", ((24, 1000),))


def stamps(folder="map.tiles"):
    return {path: path.stat().st_mtime_ns for path in sorted(Path(folder).glob("*/*.tif"))}


def stop_after(share):
    def progress(done, step):
        if step == "Mapping" and done > share:
            raise KeyboardInterrupt

    return progress


def interrupt(*arguments, **options):
    with pytest.raises(KeyboardInterrupt):
        rselm.predict(*arguments, progress=stop_after(0.4), **options)


@pytest.mark.parametrize(
    "options", [{}, {"best": True}, {"context": 3, "smooth": 5}, {"priors": "scene", "smooth": 1}]
)
def test_the_tiles_and_the_report_equal_those_of_one_file(labels, options, monkeypatch):
    monkeypatch.setattr(grid, "WINDOW_PIXELS", 16 * 16)  # The windows cut across the tiles.
    values = b.pixels(noise=3000)
    values[:, :24, 48:] = 0
    scene = b.write_raster("s.tif", values, nodata=0, tiled=True, blockxsize=16, blockysize=16)
    options = options | {"confidence": True, "probabilities": True, "unfamiliar": True}
    single = rselm.classify(scene, labels, "one.tif", **options)
    tiled = rselm.classify(scene, labels, "map.vrt", **options)
    for key in ("map", "confidence", "probabilities", "unfamiliar"):
        with rasterio.open(single.outputs[key]) as one, rasterio.open(tiled.outputs[key]) as many:
            np.testing.assert_array_equal(many.read(), one.read())
            for fact in ("crs", "transform", "descriptions", "dtypes", "colorinterp"):
                assert getattr(many, fact) == getattr(one, fact)
            assert (many.tags(), str(many.nodata)) == (one.tags(), str(one.nodata))
    assert (tiled.scene, tiled.whole_map_estimate) == (single.scene, single.whole_map_estimate)
    pairs = zip(tiled.methods[0].areas, single.methods[0].areas, strict=True)
    assert all(a.pixels == c.pixels and a.area_ha == pytest.approx(c.area_ha) for a, c in pairs)
    assert len(stamps()) == 4 * 5  # The tile without a valid pixel has no files.


def test_tiles_are_cloud_optimized_and_move_with_their_index(scene, model):
    rselm.predict(model, scene, "out/a & b.vrt")
    for path in stamps("out/a & b.tiles"):
        with rasterio.open(path) as tile:
            assert tile.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
            assert tile.overviews(1)
            assert tile.colormap(1)[1][3] == 255
    Path("out").rename("moved")
    np.testing.assert_array_equal(b.read("moved/a & b.vrt"), b.TRUTH)
    assert "<Category>urban</Category>" in Path("moved/a & b.vrt").read_text()


def test_a_rerun_does_only_the_missing_tiles(noisy_scene, model):
    whole = rselm.predict(model, noisy_scene, "whole.vrt")
    interrupt(model, noisy_scene, "map.vrt")
    finished = stamps()
    assert 0 < len(finished) < 6
    assert not Path("map.vrt").exists()
    result = rselm.predict(model, noisy_scene, "map.vrt", jobs=1)
    assert finished.items() < stamps().items()
    assert f"Kept {len(finished)} tiles of 6" in b.said(result)
    np.testing.assert_array_equal(b.read("map.vrt"), b.read("whole.vrt"))
    assert (result.scene, result.methods) == (whole.scene, whole.methods)


@pytest.mark.slow
def test_another_process_takes_up_the_tiles_of_a_trained_run(scene, labels):
    line = ["classify", scene, labels, "-o", "map.vrt", "--mask", labels, "--json"]
    assert b.run(*line, env=os.environ | {"PYTHONHASHSEED": "1"}).returncode == 0
    Path("map.vrt").unlink()
    done = b.run(*line, "--overwrite", "--jobs", "1", env=os.environ | {"PYTHONHASHSEED": "2"})
    assert any(note.startswith("Kept 1 tile") for note in json.loads(done.stdout)["notes"])


@pytest.mark.parametrize("change", ["scene", "model", "option", "mask"])
def test_no_tile_of_a_run_with_other_inputs_is_used(noisy_scene, model, labels, change):
    scene, options = shutil.copy(noisy_scene, "s.tif"), {"mask": b.frame([b.square(0, 0, 48, 59)])}
    interrupt(model, scene, "map.vrt", **options)
    if change == "scene":
        b.write_raster(scene, b.pixels(noise=3000, truth=b.TRUTH[:, ::-1]), nodata=0)
    elif change == "model":
        model = rselm.train(scene, labels, "other.rselm", neurons=5)
    else:
        options |= {"smooth": 1} if change == "option" else {"mask": b.frame([b.square(0, 1, 59)])}
    result = rselm.predict(model, scene, "map.vrt", **options)
    rselm.predict(model, scene, "one.tif", **options)
    np.testing.assert_array_equal(b.read("map.vrt"), b.read("one.tif"))
    assert "Kept" not in b.said(result)
    assert len({path.parent for path in stamps()}) == 1


def test_an_array_in_memory_is_never_taken_for_the_same(model, scene):
    cube = pytest.importorskip("rioxarray").open_rasterio(scene).load()
    interrupt(model, cube, "map.vrt")
    cube.values[:] = cube.values[..., ::-1]
    rselm.predict(model, cube, "map.vrt")
    np.testing.assert_array_equal(b.read("map.vrt"), b.TRUTH[:, ::-1])


def test_a_lost_or_damaged_tile_is_mended_and_a_whole_map_is_not_replaced(scene, model):
    rselm.predict(model, scene, "map.vrt")
    with pytest.raises(rselm.OutputError, match="exists"):
        rselm.predict(model, scene, "map.vrt")
    lost, damaged, *others = before = stamps()
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:-9] + bytes(9))
    with pytest.raises(rselm.InputError, match=r"is missing\. Run the command that made the map"):
        rselm.areas("map.vrt")
    with pytest.raises(rselm.OutputError, match="other inputs or options"):
        rselm.predict(model, scene, "map.vrt", smooth=1)
    rselm.predict(model, scene, "map.vrt")
    np.testing.assert_array_equal(b.read("map.vrt"), b.TRUTH)
    assert [stamps()[path] for path in others] == [before[path] for path in others]
    assert list(damaged.parent.glob(f"{damaged.name}.*.bak"))


def test_the_earlier_map_stays_whole_until_the_new_one_replaces_it(scene, noisy_scene, model):
    rselm.predict(model, scene, "map.vrt")
    old = stamps()
    interrupt(model, noisy_scene, "map.vrt", overwrite=True)
    np.testing.assert_array_equal(b.read("map.vrt"), b.TRUTH)
    edited = next(iter(old))
    edited.write_bytes(edited.read_bytes() + b"edited")
    result = rselm.predict(model, noisy_scene, "map.vrt", overwrite=True)
    assert "Kept" in b.said(result)
    assert "Earlier tiles that were edited" in b.said(result)
    assert old.keys() & stamps().keys() == {edited}


def test_overwrite_makes_a_whole_map_again_and_spares_a_copy_of_its_index(scene, model):
    rselm.predict(model, scene, "map.vrt")
    shutil.copy("map.vrt", "kept.vrt")
    assert "Kept" not in b.said(rselm.predict(model, scene, "map.vrt", overwrite=True))
    assert len(stamps()) == 12
    np.testing.assert_array_equal(b.read("kept.vrt"), b.TRUTH)


def test_a_run_that_fails_before_any_tile_leaves_nothing(model):
    b.write_raster("s.tif", np.zeros((7, 48, 60), "uint16"), nodata=0)
    with pytest.raises(rselm.InputError, match="no valid pixel"):
        rselm.predict(model, "s.tif", "out/map.vrt")
    assert not Path("out").exists()


def test_the_tiles_in_a_folder_of_scenes_are_no_scene():
    for month in (4, 5):
        b.write_scaled(f"in/s_2020-0{month}-01.tif", b.pixels(month))
    first = rselm.composite("in", "in/c_2020-06-01.vrt", combine="median")
    again = rselm.composite("in", "in/c_2020-06-01.vrt", combine="median", overwrite=True)
    assert again.scene == first.scene


def test_a_tiled_composite_is_a_scene_for_the_model_of_its_sources(labels):
    b.write_scaled("s.tif", b.pixels(noise=2000))
    direct = b.classify("s.tif", labels, "a.tif", index="NDVI", save_model="m.rselm")
    composite = rselm.composite("s.tif", "c.vrt", index="NDVI")
    assert rselm.info(composite).scene.bands == direct.scene.bands
    rselm.predict("m.rselm", "c.vrt", "b.tif")
    np.testing.assert_array_equal(b.read("b.tif"), b.read("a.tif"))


def test_every_command_that_takes_a_map_takes_the_index(noisy_scene, scene, model, labels):
    found = {}
    for end in ("tif", "vrt"):
        for year, source in ((2020, noisy_scene), (2021, scene), (2022, scene)):
            rselm.predict(model, source, f"{end}/m_{year}.{end}", smooth=1, confidence=True)
        first, *_ = maps = [f"{end}/m_{year}.{end}" for year in (2020, 2021, 2022)]
        rselm.clean(first, f"{end}/clean.tif", min_area=0.5)
        rselm.change(*maps[:2], f"{end}/change.tif", min_confidence=0.6)
        series = rselm.series(maps, f"{end}/series")
        rselm.polygons(first, f"{end}/p.geojson")
        rselm.points(first, f"{end}/points.csv", size=60)
        rselm.plot(first, f"{end}/map.png", title="Map")
        found[end] = [
            b.read(f"{end}/clean.tif").tolist(),
            b.read(f"{end}/change.tif").tolist(),
            b.read(series.outputs["last_change"]).tolist(),
            len(json.loads(Path(f"{end}/p.geojson").read_text())["features"]),
            [(row.name, row.pixels) for row in rselm.areas(first, f"{end}/a.csv").areas],
            rselm.assess(first, labels, f"{end}/test").overall_accuracy,
            len(b.read_csv(f"{end}/points.csv")),
            Path(f"{end}/map.png").read_bytes(),
        ]
    assert found["vrt"] == found["tif"]


def test_a_batch_mends_a_map_that_has_lost_a_tile(scene, model):
    Path("jobs.csv").write_text(f"scene,model,output\n{scene},{model},map.vrt\n")
    statuses = [rselm.batch("jobs.csv", "out").jobs[0].status for _ in range(2)]
    next(iter(stamps())).unlink()
    statuses.append(rselm.batch("jobs.csv", "out").jobs[0].status)
    assert statuses == ["done", "skipped", "done"]
    np.testing.assert_array_equal(b.read("map.vrt"), b.TRUTH)


def test_statistics_are_no_edit_of_an_index_but_a_new_name_is(scene, model):
    rselm.predict(model, scene, "map.vrt")
    with rasterio.open("map.vrt") as index:
        index.stats()
    assert "STATISTICS_MEAN" in Path("map.vrt").read_text()
    assert not rselm.predict(model, scene, "map.vrt", overwrite=True).warnings
    assert len(list(Path("map.tiles").glob("*-?"))) == 1
    Path("map.vrt").write_text(Path("map.vrt").read_text().replace(">urban<", ">town<"))
    rselm.predict(model, scene, "map.vrt", overwrite=True)
    [backup] = Path().glob("map.vrt.*.bak")
    np.testing.assert_array_equal(b.read(backup), b.TRUTH)  # So its tiles were kept too.


def test_a_changed_source_remakes_its_own_tiles_but_not_in_a_finished_map(model):
    b.write_raster("in/a.tif", b.pixels()[..., :30])
    b.write_raster("in/b.tif", b.pixels()[..., 30:], transform=b.at_corner(0, 30))
    rselm.predict(model, "in", "map.vrt", smooth=1)
    lost, *_ = before = stamps()
    lost.unlink()
    b.write_raster("in/b.tif", b.pixels()[..., :30], transform=b.at_corner(0, 30))
    with pytest.raises(rselm.OutputError, match="other inputs or options"):
        rselm.predict(model, "in", "map.vrt", smooth=1)
    Path("map.vrt").unlink()
    rselm.predict(model, "in", "map.vrt", smooth=1, overwrite=True)
    np.testing.assert_array_equal(b.read("map.vrt"), np.tile(b.TRUTH[:, :30], 2))
    assert [path.stem for path in before if before[path] == stamps()[path]] == ["001-000"]
