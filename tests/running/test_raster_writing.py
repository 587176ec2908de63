"""Rasters are written in bounded memory, with no waste of disk, and never onto a full one."""

import errno
import shutil
import tracemalloc
import types
from pathlib import Path

import builders as b
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rselm
from rselm.gis.grid import Grid
from rselm.map_files import partial_tiles, writer
from rselm.map_files.writer import RasterWriter
from rselm.mapping import small_windows
from rselm.outputs.replacing import write_error


@given(
    shape=st.tuples(st.integers(1, 50), st.integers(1, 70)),
    memory=st.sampled_from([0, 4000, 1 << 20]),
    seed=st.integers(0, 99),
)
def test_any_windows_in_any_order_give_the_same_raster(shape, memory, seed, tmp_path_factory):
    rng, grid = np.random.default_rng(seed), Grid(40, 50, b.TRANSFORM, None)
    values, windows = rng.random((3, 40, 50)).astype("float16"), grid.window.split(shape)
    path = tmp_path_factory.mktemp("raster") / "r.tif"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partial_tiles, "MEMORY_BYTES", memory)
        patch.setattr(writer, "TILE", 16)
        patch.setenv("GDAL_TIFF_OVR_BLOCKSIZE", "64")
        with RasterWriter(path, grid, ["a", "b", "c"], "float32", np.nan) as target:
            for at in rng.permutation(len(windows)):
                index = windows[at].within(grid.window)
                if rng.random() < 0.2:  # A window with no valid pixel is never written.
                    values[index] = np.nan
                else:
                    target.write(windows[at], values[index])
            target.finish()
    np.testing.assert_array_equal(b.read(path, None), values)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("blocks", [{}, {"tiled": True, "blockxsize": 32, "blockysize": 32}])
@pytest.mark.parametrize("options", [{}, {"context": 3, "smooth": 5}])
def test_small_windows_give_the_same_outputs(blocks, options, labels, monkeypatch):
    monkeypatch.setattr("rselm.gis.grid.WINDOW_PIXELS", 32 * 32)
    scene = b.write_raster("s.tif", b.pixels(noise=3000), nodata=0, **blocks)
    rselm.train(scene, labels, "m.rselm", neurons=24, **options)
    extras = {"probabilities": True, "confidence": True, "mask": b.frame([b.square(3, 5, 41, 50)])}
    whole = rselm.predict("m.rselm", scene, "whole.tif", **extras)
    monkeypatch.setattr(small_windows, "WINDOW_SCORES", 3 * 100)
    monkeypatch.setattr(partial_tiles, "MEMORY_BYTES", 0)
    parts = rselm.predict("m.rselm", scene, "parts.tif", **extras)
    for key in ("map", "confidence", "probabilities"):
        found, expected = (b.read(result.outputs[key], None) for result in (parts, whole))
        np.testing.assert_array_equal(found, expected)
    assert parts.scene == whole.scene


@pytest.mark.slow
def test_the_probabilities_of_many_classes_on_a_striped_scene_take_little_memory(monkeypatch):
    classes, rows, columns = 40, 64, 2000
    truth = np.tile(np.arange(columns) * classes // columns, (rows, 1))
    spectra = np.random.default_rng(0).integers(1000, 60000, (classes, 7), "uint16")
    scene = b.write_raster("s.tif", np.moveaxis(spectra[truth], -1, 0))
    drawn = np.where(np.arange(rows)[:, None] % 32, 0, truth + 1).astype("uint8")
    rselm.train(scene, b.write_raster("l.tif", drawn), "m.rselm")
    rselm.predict("m.rselm", scene, "whole.tif", probabilities=True)
    # Both budgets are scaled down with the scene.
    monkeypatch.setattr(small_windows, "WINDOW_SCORES", 1 << 16)
    monkeypatch.setattr(partial_tiles, "MEMORY_BYTES", 1 << 20)

    def peak(name, **options):
        tracemalloc.start()
        try:
            rselm.predict("m.rselm", scene, name, jobs=1, **options)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak("first.tif")  # It loads what the others need.
    all_probabilities = classes * rows * columns * 4
    assert peak("p.tif", probabilities=True) - peak("plain.tif") < all_probabilities / 8
    found, expected = (b.read(f"{name}.probabilities.tif", None) for name in ("p", "whole"))
    np.testing.assert_array_equal(found, expected)


def test_no_file_but_the_raster_grows_while_it_is_written():
    grid = Grid(512, 2048, b.TRANSFORM, None)
    with RasterWriter(Path("r.tif"), grid, ["a"], "float32", np.nan) as target:
        for tile in grid.window.split((512, 512)):
            target.write(tile, np.ones((1, 512, 512), "float32"))
            assert sum(path.stat().st_size for path in Path().iterdir()) < 100_000
        target.finish()


@pytest.mark.parametrize("step", ["Opening the inputs", "Mapping"])
def test_a_full_disk_gives_one_error_and_keeps_the_earlier_outputs(
    step, scene, labels, monkeypatch
):
    b.classify(scene, labels, "m.tif")
    before = {path: path.read_bytes() for path in Path().iterdir()}

    def fill_the_disk(_, current):
        if current == step:
            monkeypatch.setattr(shutil, "disk_usage", lambda _: types.SimpleNamespace(free=9000))

    with pytest.raises(
        rselm.OutputError, match=r"^Cannot write m\.tif: No space .* Free some disk"
    ):
        b.classify(scene, labels, "m.tif", seed=1, overwrite=True, progress=fill_the_disk)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_raster_that_lost_its_end_is_an_error_that_does_not_blame_the_disk(
    model, scene, monkeypatch
):
    real_size = writer.size_of
    monkeypatch.setattr(writer, "size_of", lambda path: max(real_size(path) - 2000, 0))
    with pytest.raises(rselm.OutputError, match=r"did not reach the disk\. Choose another"):
        rselm.predict(model, scene, "m.tif")
    assert not list(Path().iterdir())


def test_disk_space_is_blamed_only_for_a_full_disk_or_quota():
    errors = {code: write_error(Path("m.tif"), OSError(code, "")) for code in errno.errorcode}
    blamed = {code for code, error in errors.items() if "disk space" in str(error)}
    assert blamed == {errno.ENOSPC, errno.EDQUOT}
