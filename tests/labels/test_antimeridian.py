"""Masks, labels and references at 180° E give what they would give anywhere else."""

import builders as b
import geopandas
import numpy as np
import pytest
import shapely
from builders import NAMES, TRUTH, counts
from pyproj import Transformer
from rasterio.transform import Affine

import rselm


def around_180(crs):
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform(179.999, -17)
    return f"EPSG:{crs}", Affine(300, 0, x - 7000, 0, -300, y)


# In each grid the antimeridian runs through the middle stripe, and through a labelled square.
GRIDS = {
    "degrees past 180": ("EPSG:4326", Affine(0.003, 0, 179.925, 0, -0.003, -17)),
    "degrees before -180": ("EPSG:4326", Affine(0.003, 0, -180.075, 0, -0.003, -17)),
    "UTM zone 60": around_180(32760),
    "UTM zone 1": around_180(32701),
    "Web Mercator": around_180(3857),
}


@pytest.fixture(params=GRIDS)
def grid(request):
    return dict(zip(("crs", "transform"), GRIDS[request.param], strict=True))


def in_degrees(grid, columns, rows, west=-180):
    """The longitudes, from ``west`` on, and the latitudes of pixel coordinates."""
    project = Transformer.from_crs(grid["crs"], 4326, always_xy=True).transform
    longitude, latitude = project(*(grid["transform"] * (columns, rows)))
    return (longitude - west) % 360 + west, latitude


def squares(grid, west=-180):
    def move(x, y):
        return in_degrees(grid, (x - b.LEFT) / 30, (b.TOP - y) / 30, west)

    shapes = shapely.transform(b.polygons().geometry.to_numpy(), move, interleaved=False)
    return geopandas.GeoDataFrame({"class": b.polygons()["class"]}, geometry=shapes, crs=4326)


def centres(grid):
    return in_degrees(grid, *np.meshgrid(np.arange(60) + 0.5, np.arange(48) + 0.5), west=0)


def world_raster(west, code_at):
    """Cells of 0.02 degrees, all around the world, with values that depend on longitude."""
    row = code_at((west + 0.01 + 0.02 * np.arange(18_000)) % 360).astype("uint8")
    transform = Affine(0.02, 0, west, 0, -0.02, -16.9)
    return b.write_raster("world.tif", np.tile(row, (20, 1)), crs="EPSG:4326", transform=transform)


@pytest.mark.parametrize("form", ["from -180", "from 0", "in UTM"])
def test_label_polygons(form, grid):
    scene = b.write_raster("s.tif", b.pixels(), **grid)
    labels = squares(grid, 0 if form == "from 0" else -180)
    found = rselm.info(scene, labels.to_crs(32760) if form == "in UTM" else labels)
    assert counts(found) == dict.fromkeys(NAMES, 64)
    assert not found.warnings


@pytest.mark.parametrize(
    "boxes",
    [
        [(-180, -90, 180, -17.05)],
        [(0, -90, 360, -17.05)],
        [(100, -60, 180, -17.05), (-180, -60, -100, -17.05)],
    ],
    ids=["world", "world from 0", "split at 180"],
)
def test_a_worldwide_mask_of_polygons(boxes, grid):
    mask = geopandas.GeoDataFrame(geometry=[shapely.box(*box) for box in boxes], crs=4326)
    found = b.mapped(b.write_raster("s.tif", b.pixels(), **grid), squares(grid), mask=mask)
    np.testing.assert_array_equal(found, np.where(centres(grid)[1] < -17.05, TRUTH, 0))


@pytest.mark.parametrize("west", [-180, 0])
def test_a_worldwide_raster_as_mask_and_as_reference(west, grid):
    longitude = centres(grid)[0]
    mask = world_raster(west, lambda x: (x < 180.02) | (x > 180.04))
    found = b.mapped(b.write_raster("s.tif", b.pixels(), **grid), squares(grid), mask=mask)
    np.testing.assert_array_equal(found > 0, (longitude < 180.02) | (longitude > 180.04))

    def code_at(x):
        return np.digitize(x, [0, 179.98, 180.04])

    path = b.write_raster("m.tif", code_at(longitude).astype("uint8"), **grid)
    result = rselm.assess(path, world_raster(west, code_at))
    assert (result.overall_accuracy, result.validation.pixels) == (1, TRUTH.size)


def test_a_label_raster_that_runs_past_180(grid):
    transform = Affine(0.02, 0, 179, 0, -0.02, -16.9)
    image = np.repeat(np.array([[1, 2]] * 20, "uint8"), 50, axis=1)
    labels = b.write_raster("l.tif", image, crs="EPSG:4326", transform=transform)
    found = rselm.info(b.write_raster("s.tif", b.pixels(), **grid), labels)
    is_west = centres(grid)[0] < 180
    assert counts(found) == {"1": is_west.sum(), "2": (~is_west).sum()}


@pytest.mark.parametrize("scene_west", [-60, 300])
def test_longitudes_from_0_to_360_far_from_the_antimeridian(scene_west):
    grid = {"crs": "EPSG:4326", "transform": Affine(0.003, 0, scene_west, 0, -0.003, -17)}
    scene = b.write_raster("s.tif", b.pixels(), **grid)
    nearly_the_world = geopandas.GeoDataFrame(geometry=[shapely.box(-179, -60, 179, 80)], crs=4326)
    for west in (-180, 0):
        found = b.mapped(scene, squares(grid, west), mask=nearly_the_world)
        np.testing.assert_array_equal(found, TRUTH)


def test_a_polygon_across_the_antimeridian_does_not_go_around_the_world():
    grid = {"crs": "EPSG:4326", "transform": Affine(0.003, 0, -60, 0, -0.003, -17)}
    labels = squares(grid)
    labels.loc[12] = ["water", shapely.box(179.9, -18, -179.9, -16)]
    found = rselm.info(b.write_raster("s.tif", b.pixels(), **grid), labels)
    assert counts(found) == dict.fromkeys(NAMES, 64)


@pytest.mark.parametrize("form", ["box", "ring"])
def test_a_mask_around_a_pole(form, classify):
    grid = {"crs": "EPSG:3031", "transform": Affine(3000, 0, -90_000, 0, -3000, 72_000)}
    ring = shapely.Polygon([(longitude, -60) for longitude in range(-175, 180, 10)])
    shape = shapely.box(-180, -90, 180, -60) if form == "box" else ring
    mask = geopandas.GeoDataFrame(geometry=[shape], crs=4326)
    scene = b.write_raster("s.tif", b.pixels(), **grid)
    found = classify(scene, b.write_raster("l.tif", b.label_image(), **grid), mask=mask)[1]
    np.testing.assert_array_equal(found, TRUTH)
