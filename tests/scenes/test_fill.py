"""Fill is settled in each source, before it can be blended, warped or made into an index."""

import builders as b
import numpy as np
import pytest
from rasterio.transform import Affine

import rselm

HOLE = np.indices(b.TRUTH.shape)[0] >= 40
VALUES = (b.pixels()[1:5] // 4).astype("int16")
NAMES = b.ROLES[1:5]


@pytest.mark.parametrize(
    ("dtype", "fill", "declared", "bands"),
    [
        ("int16", -9999, None, [2]),
        ("int16", -32768, 0, [0]),
        ("int16", 32767, -9999, [3]),
        ("int16", -999, None, [0, 1, 2, 3]),
        ("int16", 0, -9999, [0, 1, 2, 3]),
        ("uint16", 65535, 0, [1]),
        ("int32", -(2**31), None, [1]),
        ("float32", -9999, np.nan, [1]),
        ("float32", 0, np.nan, [0, 1, 2, 3]),
        ("float64", 65535, None, [0, 1, 2, 3]),
    ],
)
def test_a_usual_fill_value_stays_out_of_every_result(dtype, fill, declared, bands):
    holed = VALUES.astype(dtype)
    holed[np.array(bands)[:, None], HOLE.nonzero()[0][::60]] = fill
    scenes = [
        b.write_raster(f"in/s_2020-0{month}-01.tif", values, NAMES, nodata=declared)
        for month, values in ((1, holed), (2, VALUES.astype(dtype) + 2))
    ]
    for how, shift in (("median", 1), ("mosaic", 0)):
        result, found = b.composed("in", combine=how, index="NDVI", scale=1e-4)
        np.testing.assert_array_equal(found[:4], VALUES + np.where(HOLE, 2, shift))
        assert "Undeclared fill" in b.said(result)
    coarse = b.composed(scenes[0], resolution=60)[1]
    np.testing.assert_array_equal(coarse.mask[0], HOLE[::2, ::2])
    assert rselm.info(scenes[0], nodata="none").scene.pixels["valid"] == HOLE.size


def test_values_that_can_be_measured_are_kept():
    indices = np.random.default_rng(0).integers(-2000, 9000, (3, 48, 60)).astype("int16")
    indices[0, 0, 0], indices[1, 0, 1], indices[2, 0, 2] = -999, 0, 9999
    heights = np.where(HOLE, 0, VALUES[0] / 100).astype("float32")
    photo = (VALUES[:3] // 30).astype("uint8")
    photo[:, 20:24, 20:24] = 255  # A white roof.
    for name, values in (
        ("indices", indices),
        ("one", indices[0]),
        ("canopy", heights),
        ("rgb", photo),
    ):
        scene = b.write_raster(f"{name}.tif", values, nodata=-32768 if name == "one" else None)
        assert rselm.info(scene).scene.pixels["valid"] == HOLE.size


@pytest.mark.parametrize(
    ("name", "values", "fill"),
    [
        ("ndvi", VALUES[3], -3000),
        ("ndvi", (VALUES[3] / 10_000).astype("float32"), 0),
        ("photo", (VALUES[:3] // 30).astype("uint8"), 255),
    ],
)
def test_fill_in_a_single_band_and_a_white_collar(name, values, fill):
    scene = b.write_raster(f"{name}.tif", np.where(HOLE, fill, values).astype(values.dtype))
    np.testing.assert_array_equal(b.composed(scene)[1].mask[0], HOLE)
    inside = np.roll(HOLE, -20, axis=0)
    b.write_raster(scene, np.where(inside, fill, values).astype(values.dtype))
    np.testing.assert_array_equal(b.composed(scene)[1].mask[0], inside)


@pytest.mark.parametrize(
    ("declared", "fills"), [(None, [-9999]), (-32768, [-32768, -9999, -3.4e38])]
)
def test_a_layers_voids_are_not_interpolated_into_its_heights(declared, fills, scene):
    heights = np.random.default_rng(0).uniform(100, 200, (30, 36)).astype("float32")
    clean = heights.copy()
    for at, fill in enumerate(fills):
        heights[5 + 6 * at : 8 + 6 * at, 10:14], clean[5 + 6 * at : 8 + 6 * at, 10:14] = (
            fill,
            np.nan,
        )
    place = {"transform": b.at_corner(-3, -3) * Affine.scale(2)}
    expected = b.composed(scene, extra=b.write_raster("a.tif", clean, nodata=np.nan, **place))[1]
    layer = b.write_raster("b & c.tif", heights, nodata=declared, **place)
    np.testing.assert_array_equal(b.composed(scene, extra=layer)[1].filled(0), expected.filled(0))
    assert expected.mask[0].sum() >= 48 * len(fills)
    assert b.composed(scene, extra=layer, nodata="none")[1].min() < 0
