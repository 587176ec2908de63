"""Caches and reading ahead save decoding, and change no pixel."""

from collections import Counter
from itertools import product

import builders as b
import numpy as np
import pytest
from rasterio.transform import Affine

import rselm
from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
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
