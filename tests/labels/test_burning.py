"""Shapes with many vertices are trimmed to each window, and still give GDAL's pixels."""

import pickle

import builders as b
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import rasterize

import rselm
from rselm.gis.grid import Window
from rselm.gis.vectors import burning


def detailed_shape(kind, rng):
    if kind == "staircase":  # Its edges run through pixel centres, and it has holes.
        cells = np.argwhere(rng.random((44, 44)) < 0.7) - 1.5
        union = shapely.union_all(shapely.box(*cells.T, *(cells + 1).T))
        return max(shapely.get_parts(union), key=lambda part: part.area)
    angles, radii = np.linspace(0, 2 * np.pi, 900, endpoint=False), rng.uniform(12, 26, 900)
    points = 20 + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return shapely.Polygon(points) if kind == "star" else shapely.LineString(points)


@pytest.mark.parametrize("kind", ["star", "staircase", "line"])
@given(seed=st.integers(0, 999), height=st.integers(5, 30), width=st.integers(5, 30))
@pytest.mark.slow
def test_trimming_changes_no_pixel(kind, seed, height, width):
    shape, whole = detailed_shape(kind, np.random.default_rng(seed)), Window(0, 0, 40, 40)
    assert shapely.get_num_coordinates(shape) > burning.MANY_VERTICES
    burner, found = burning.Burner(np.array([shape]), np.array([1])), np.zeros(whole.shape)
    burner = pickle.loads(pickle.dumps(burner))  # A mask is sent to Dask's workers.
    for window in whole.split((height, width)):
        found[window.within(whole)] = burner.burn(burner.near(window), window)
    np.testing.assert_array_equal(found, rasterize([shape], whole.shape, fill=-1, dtype="int32"))


@pytest.mark.slow
def test_a_label_polygon_of_a_million_vertices():
    values = np.random.default_rng(0).integers(1, 99, (1, 1100, 1100), "uint8")
    angles = np.linspace(0, 2 * np.pi, 1_000_000, endpoint=False)
    radii = 30 * (500 + 20 * np.sin(50 * angles))
    x, y = b.centre(550, 550).coords[0]
    lake = shapely.Polygon(
        np.column_stack([x + radii * np.cos(angles), y + radii * np.sin(angles)])
    )
    labels = b.frame([lake, b.square(0, 0)], **{"class": ["water", "forest"]})
    found = rselm.info(b.write_raster("s.tif", values, tiled=True), labels)
    down, across = np.mgrid[-550:550, -550:550]
    inside = np.hypot(down, across) < 500 + 20 * np.sin(50 * np.arctan2(-down, across))
    assert b.counts(found) == {"forest": 16, "water": pytest.approx(inside.sum(), abs=8)}
