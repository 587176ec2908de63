import tracemalloc
from collections import Counter

import builders as b
import geopandas
import numpy as np
import pytest
import shapely
from rasterio.features import rasterize
from rasterio.transform import Affine

import rselm

VALUES = b.speckled(0, (48, 60))


@pytest.fixture(autouse=True)
def _map(window_side):
    window_side(17)
    b.write_map("map.tif", VALUES, ["forest", "=urban", "water", "crop"])


def measured(zones, **options):
    result = rselm.areas("map.tif", zones=zones, overwrite=True, **options)
    return result, {(row.zone, row.code or 0): row.pixels for row in result.areas}


def by_burning(zones):
    """Each zone on its own, by GDAL and NumPy."""
    counts = {}
    for name, own in zones.groupby("name"):
        inside = rasterize(own.geometry, VALUES.shape, transform=b.TRANSFORM) > 0
        counts |= {(name, code): n for code, n in Counter(VALUES[inside].tolist()).items()}
    return counts


def test_without_zones_it_is_the_whole_map():
    rselm.areas("map.tif")
    header, *rows = b.read_csv("map_areas.csv")
    assert header == ["zone", "code", "class", "pixels", "area_ha"]
    pixels = (VALUES == 2).sum()
    assert rows[1] == ["all", "2", "'=urban", str(pixels), f"{0.09 * pixels:.12g}"]
    assert sum(int(row[3]) for row in rows) == (VALUES > 0).sum()


@pytest.mark.parametrize("crs", [b.CRS, "EPSG:4326", "EPSG:3857"])
def test_zones_that_tile_the_map_add_up_to_it(crs):
    frame = b.square(0, 0, 48, 60)
    seeds = np.random.default_rng(0).uniform(frame.bounds[:2], frame.bounds[2:], (40, 2))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds))) & frame
    zones = b.frame(cells, name=[f"zone {at}" for at in range(40)])
    result, found = measured(zones.to_crs(crs))
    assert found == by_burning(zones)
    for item in result.classes:
        rows = [row.area_ha for row in result.areas if row.code == item.code]
        assert sum(rows) == pytest.approx(item.area_ha) == 0.09 * (item.code == VALUES).sum()
    assert result.overlap == result.outside_zones == rselm.Area(0, 0)


def test_a_pixel_whose_centre_is_on_a_border_counts_once():
    cells = [
        b.square(row - 0.5, column - 0.5, 7)
        for row in range(0, 49, 7)
        for column in range(0, 63, 7)
    ]
    result, found = measured(b.frame(cells))
    assert sum(pixels for (_, code), pixels in found.items() if code) == (VALUES > 0).sum()
    assert result.overlap.pixels == 0


def test_overlapping_zones_each_have_their_whole_area():
    circles = [b.centre(20, 25).buffer(radius) for radius in (100, 250, 500)]
    zones = b.frame([*circles, b.square(5, 20, 30), b.square(10, 30, 30)], name=list("abcdd"))
    result, found = measured(zones, zone_field="NAME")
    assert found == by_burning(zones)
    covered = rasterize(zones.geometry, VALUES.shape, transform=b.TRANSFORM) > 0
    assert result.overlap.pixels == sum(found.values()) - covered.sum()
    assert result.outside_zones.pixels == (VALUES[~covered] > 0).sum()
    assert "overlap" in result.warnings[0]


@pytest.mark.parametrize("crs", [b.CRS, "EPSG:4326"])
def test_every_zone_adds_up_to_its_own_area_even_past_the_map(crs):
    shapes = [b.square(40, 50, 20), b.square(100, 100, 10), b.square(-500, -500, 1000)]
    zones = b.frame([*shapes, b.square(3.1, 3.1, 0.2)], name=["half", "off", "around", "tiny"])
    result, _ = measured(zones.segmentize(100).to_frame("geometry").join(zones["name"]).to_crs(crs))
    for name, shape in zip(zones["name"], shapes, strict=False):
        rows = [row for row in result.areas if row.zone == name]
        assert sum(row.area_ha for row in rows) == pytest.approx(shape.area / 1e4, rel=1e-5)
        assert (rows[-1].code, rows[-1].name) == (None, "not mapped")
    assert "no mapped pixel: off, tiny" in b.said(result)
    assert b.read_csv("map_areas.csv")[-1] == ["tiny", "", "not mapped", "0", "0.0"]


def test_a_map_in_degrees_has_true_hectares():
    b.write_map(
        "map.tif", np.ones((90, 90), "uint8"), crs=4326, transform=Affine(1, 0, 0, 0, -1, 90)
    )
    zones = geopandas.GeoDataFrame(geometry=[shapely.box(0, -30, 90, 30)], crs=4326)
    mapped, unmapped = measured(zones)[0].areas
    # The ellipsoid has 127,088,000 km² between the equator and 30°.
    assert [mapped.area_ha, unmapped.area_ha] == pytest.approx([127_088_000 * 25] * 2, rel=1e-3)
    world = geopandas.GeoDataFrame(geometry=[shapely.box(-180, -90, 180, 90)], crs=4326)
    assert sum(row.area_ha for row in measured(world)[0].areas) == pytest.approx(
        510_065_600e2, rel=1e-3
    )


@pytest.mark.parametrize(
    ("fields", "options", "names"),
    [
        ({"NAME_0": ["Chad"] * 2, "OBJECTID": [7, 8], "NAME_1": ["NA", "007"]}, {}, ["NA", "007"]),
        ({"area": [1.5, 2.5], "parcel_id": [70.0, 80.0]}, {}, ["70", "80"]),
        ({"name": ["same"] * 2}, {}, ["1", "2"]),
        ({"name": ["same"] * 2}, {"zone_field": "name"}, ["same"]),
        ({"name": ["a", None]}, {"zone_field": "name"}, ["a", "feature 2"]),
    ],
)
def test_how_zones_are_named(fields, options, names):
    zones = b.save(b.frame([b.square(0, 0), b.square(9, 9)], **fields), "zones.gpkg")
    assert list(dict.fromkeys(row.zone for row in measured(zones, **options)[0].areas)) == names


def test_a_bow_tie_is_repaired_and_a_point_is_skipped():
    x, y = b.LEFT, b.TOP
    tie = shapely.Polygon([(x, y), (x + 300, y - 290), (x + 300, y), (x, y - 290)])
    result, found = measured(b.frame([b.centre(3, 3), tie], name=["point", "tie"]))
    assert found == by_burning(b.frame([shapely.make_valid(tie)], name=["tie"]))
    assert "Skipped 1 feature" in b.said(result)
    assert "Repaired 1 feature" in b.said(result)


def test_refusals():
    zones = b.frame([b.square(0, 0)], name=["a"])
    for layer in ("districts", "parks"):
        b.save(zones, "two.gpkg", layer=layer)
    for given, options, message in (
        ("two.gpkg", {}, "districts, parks. Choose one with `zone_layer`"),
        (
            "two.gpkg",
            {"zone_layer": "Parks", "zone_field": "nme"},
            "no field 'nme'. Its fields: name",
        ),
        ("map.tif", {}, "are a raster"),
        (b.points(), {}, "must be polygons"),
        (b.frame([b.square(900, 900)]), {}, "misses the map"),
        (None, {"zone_field": "name"}, "needs `zones`"),
    ):
        with pytest.raises(rselm.RselmError, match=message):
            measured(given, **options)


def test_a_code_that_is_too_large_is_refused_and_not_taken_for_nodata():
    b.write_map("map.tif", np.uint32([[1, 2**32 - 1, 2]]))
    assert [row.code for row in measured(None)[0].areas] == [1, 2]
    b.write_map("map.tif", np.uint32([[1, 3e9, 2]]))
    with pytest.raises(rselm.InputError, match="class codes beyond"):
        measured(None)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["uint8", "float32"])
def test_memory_does_not_grow_with_overlapping_zones(kind, window_side):
    window_side(512)
    b.write_map(
        "m.tif", np.kron(b.TRUTH, np.ones((5, 5))).astype(kind) * (1 + (kind != "uint8") / 7)
    )

    def peak(count):
        zones = b.frame([b.square(0, 0, 240, 300 - at / 100) for at in range(count)])
        tracemalloc.start()
        table = rselm.areas("m.tif", zones=zones, overwrite=True)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert table.overlap.pixels == pytest.approx((count - 1) * 240 * 300, rel=0.01)
        return most

    peak(2)  # It imports what the others need.
    # An image of each zone would take 72 kB or more. Its rows of the table take far less.
    assert peak(300) - peak(50) < 250 * 10_000


def test_zones_with_long_ids_stay_apart():
    ids = [617700169958293503, 617700169958293504]
    zones = b.frame([b.square(0, 0, 48, 20), b.square(0, 20, 48, 20)], cell=ids)
    rows = rselm.areas(
        b.write_map("m.tif", b.TRUTH.astype("uint8")), zones=zones, zone_field="cell"
    )
    assert [(row.zone, row.code) for row in rows.areas] == [(str(ids[0]), 1), (str(ids[1]), 2)]


def test_the_wide_table_has_a_row_for_each_zone():
    path = b.write_map("map.tif", b.TRUTH.astype("uint8"), b.NAMES)
    zones = b.frame([b.square(0, 10, 10, 20), b.square(38, 50, 20, 10)], name=["north", "=south"])
    rselm.areas(path, "a.csv", zones=zones, wide=True)
    header, *rows = b.read_csv("a.csv")
    assert header == ["zone", *b.NAMES, "not mapped", "total_ha"]
    assert [row[0] for row in rows] == ["north", "'=south"]
    np.testing.assert_allclose(
        np.array(rows)[:, 1:].astype(float), [[9, 9, 0, 0, 18], [0, 0, 9, 9, 18]], atol=0.01
    )
    with pytest.raises(rselm.OptionError, match="for a map of classes"):
        rselm.areas(b.write_raster("values.tif", b.TRUTH / 7), wide=True)
