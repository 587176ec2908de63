"""Caches and reading ahead save decoding, and change no pixel."""

import tarfile
from collections import Counter
from itertools import product
from pathlib import Path
from unittest import mock

import builders as b
import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.transform import Affine

import rselm
from rselm.gis import deflated
from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.gis.tile_caches import stored_range
from rselm.scenes import read_ahead


@pytest.fixture
def decoded(monkeypatch):
    """How many pixels were asked of each file."""
    pixels, read = Counter(), Rasters.read

    def counted(self, path, indexes, window, out=None):
        pixels[path[-6:]] += window.size
        return read(self, path, indexes, window, out)

    monkeypatch.setattr(Rasters, "read", counted)
    return pixels


def tiles(side):
    return {"tiled": True, "blockxsize": side, "blockysize": side, "nodata": 0}


def test_each_tile_of_a_coarse_band_is_decoded_once(decoded, monkeypatch):
    monkeypatch.setattr("rselm.gis.grid.WINDOW_PIXELS", 256 * 256)
    fine = np.random.default_rng(0).integers(1, 9000, (1, 900, 700), "uint16")
    coarse = fine[:, ::2, ::2]
    b.write_raster("s/B2.tif", fine, **tiles(256))
    b.write_raster("s/B5.tif", coarse, transform=b.TRANSFORM * Affine.scale(2), **tiles(160))
    # Opening the scene looks at a few pixels, which are not counted.
    rselm.composite("s", "c.tif", jobs=1, progress=lambda done, _: done or decoded.clear())
    np.testing.assert_array_equal(b.read("c.tif", None), [*fine, *coarse.repeat(2, 1).repeat(2, 2)])
    assert decoded["B5.tif"] == coarse.size


@pytest.mark.parametrize("options", [{}, {"context": 3}])
def test_reading_ahead_gives_the_same_map(options, labels, classify, decoded, monkeypatch):
    monkeypatch.setattr("rselm.gis.grid.WINDOW_PIXELS", 16 * 16)
    scene, outcomes = b.write_raster("s.tif", b.pixels(noise=3000), **tiles(16)), []
    for room in (0, 16 * 16 * 15 * 5, 1 << 20):  # For no window, for five, and for all.
        monkeypatch.setattr(read_ahead, "AHEAD_BYTES", room)
        decoded.clear()
        outcomes.append((classify(scene, labels, jobs=1, **options)[1].tolist(), decoded.total()))
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize("interleave", ["pixel", "band"])
def test_tiles_of_fill_are_not_mistaken_for_tiles_that_are_nearly_fill(interleave):
    values = np.zeros((3, 300, 700), "uint16")
    values[:, 128:256] = [[[7]], [[8]], [[9]]]
    values[2, 127, 383] = values[1, 200, 300] = values[0, 299, 699] = 1
    layout = tiles(128) | {"compress": "deflate", "interleave": interleave}
    path, whole = str(b.write_raster("s.tif", values, **layout)), Window(0, 0, 300, 700)
    with Rasters() as rasters:
        for shape, bands in product([(128, 128), (64, 64), (256, 256)], ([1, 2, 3], [3, 1])):
            for window in whole.split(shape):
                found = rasters.read(
                    path, bands, window, np.ones((len(bands), *window.shape), "uint16")
                )
                np.testing.assert_array_equal(
                    found, values[window.within(whole)][np.array(bands) - 1]
                )


@given(
    dtype=st.sampled_from(["uint8", "int8", "uint16", "int16", "int32", "float32", "float64"]),
    bands=st.sampled_from([1, 3, 7, 40]),
    predictor=st.sampled_from([1, 2, 3]),
    layout=st.sampled_from([tiles(16), {"blockysize": 1}, {"blockysize": 7}, {"blockysize": 37}]),
    interleave=st.sampled_from(["pixel", "band"]),
    oddity=st.sampled_from(
        [{}, {}, {"endianness": "big"}, {"sparse_ok": True}, {"bigtiff": "yes"}]
    ),
    is_compiled=st.booleans(),
)
@settings(max_examples=120)
def test_deflated_files_of_every_layout_give_their_values(
    dtype, bands, predictor, layout, interleave, oddity, is_compiled
):
    rng = np.random.default_rng(bands)
    values = (rng.normal(size=(bands, 37, 45)) * 1e4).astype("int64").astype(dtype)
    values[:, :16] = 0
    predictor = 2 if predictor == 3 and "int" in dtype else predictor
    profile = layout | oddity | {"predictor": predictor, "interleave": interleave}
    path = str(b.write_raster("s.tif", values, compress="deflate", **profile))
    chosen = rng.permutation(bands)[:3]
    with (
        Rasters() as rasters,
        mock.patch.object(deflated, "COMPILED_FROM", 1e18 * (not is_compiled)),
    ):
        for window in (Window(0, 0, 37, 45), Window(17, 3, 30, 44), Window(36, 44, 37, 45)):
            found = rasters.read(path, (chosen + 1).tolist(), window)
            np.testing.assert_array_equal(found, values[chosen][window.within(Window(0, 0, 0, 0))])


@pytest.mark.parametrize("profile", [{"nbits": 3}, {"blockysize": 3000}], ids=["bits", "one strip"])
def test_layouts_that_gdal_disguises_give_their_values(profile):
    values = np.random.default_rng(0).integers(0, 8, (1, 3000, 50), "uint8")
    path = str(b.write_raster("s.tif", values, compress="deflate", **profile))
    with Rasters() as rasters:
        for top in (0, 2000):
            found = rasters.read(path, [1], Window(top, 0, top + 9, 50))
            np.testing.assert_array_equal(found, values[:, top : top + 9])


@pytest.mark.parametrize("form", ["tif", "tar", "vrt"])
def test_no_flipped_bit_in_a_deflated_tile_goes_unnoticed(form, scene, model):
    if form == "vrt":
        rselm.predict(model, b.write_raster("s.tif", b.pixels(noise=3000)), "m.vrt")
        [path] = Path("m.tiles").glob("*/*.tif")
    else:
        path = b.write_raster(
            Path("m.tif"), b.speckled(0)[None].astype("uint8"), compress="deflate"
        )
    with rasterio.open(path) as file:
        start, size = stored_range(file, Window(0, 0, *file.block_shapes[0]), 1)
        whole, content, pixels = Window(0, 0, *file.shape), path.read_bytes(), file.read()
    name, refused = f"/vsitar/{Path('m.tar').absolute()}/m.tif" if form == "tar" else f"m.{form}", 0
    for at in range(start, start + size, size // 30):
        path.write_bytes(content[:at] + bytes([content[at] ^ 16]) + content[at + 1 :])
        with tarfile.open("m.tar", "w") as archive:
            archive.add(path, "./m.tif")
        with Rasters() as rasters:
            try:
                np.testing.assert_array_equal(rasters.read(name, [1], whole), pixels)
            except rselm.InputError as error:
                refused += ("is damaged" if form == "vrt" else "fail their checksum") in str(error)
    assert refused > 15  # Other flips only copy the same bytes from another place.
