import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import builders as b
import geopandas
import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from rasterio.features import rasterize, shapes
from rasterio.transform import Affine

import rselm


def traced(values, transform=b.TRANSFORM, crs=b.CRS, **options):
    b.write_map("map.tif", values, transform=transform, crs=crs)
    result = rselm.polygons("map.tif", "p.gpkg", overwrite=True, **options)
    return result, geopandas.read_file("p.gpkg", layer="polygons")


def burned(table, shape, transform=b.TRANSFORM):
    return rasterize(zip(table.geometry, table["code"], strict=True), shape, transform=transform)


@pytest.mark.parametrize(("seed", "side"), [(0, 512), (1, 8), (2, 13), (3, 36)])
def test_they_are_valid_burn_back_and_equal_gdals(seed, side, window_side, monkeypatch):
    window_side(side)
    monkeypatch.setattr("rselm.analysis.regions.polygonizer.BATCH_SEGMENTS", 700)
    values = b.speckled(seed, classes=2 + seed)
    result, table = traced(values)
    assert list(table.columns) == ["code", "class", "area_ha", "geometry"]
    assert table.crs == b.CRS
    assert table.is_valid.all()
    assert shapely.coverage_is_valid(table.geometry)
    np.testing.assert_array_equal(burned(table, values.shape), values)
    np.testing.assert_allclose(table["area_ha"], table.area / 1e4)
    gdals = [shapely.geometry.shape(s) for s, _ in shapes(values, values > 0, 4, b.TRANSFORM)]
    assert sorted(table.length) == sorted(shapely.length(gdals))
    assert (result.polygons, result.vertices) == (len(gdals), table.count_coordinates().sum())
    assert [item.pixels for item in result.classes] == np.bincount(values.ravel())[1:].tolist()


def test_the_outlines_do_not_depend_on_the_windows(window_side):
    values = b.speckled(5)
    whole = sorted(traced(values)[1].geometry.to_wkb())
    window_side(6)
    assert sorted(traced(values)[1].geometry.to_wkb()) == whole


@pytest.mark.parametrize(
    ("seed", "side", "noise", "metres"),
    [(0, 512, 0, 30), (1, 16, 0.02, 45), (2, 21, 0.4, 30), (3, 11, 0.2, 300), (4, 30, 1, 1e4)],
)
def test_simplifying_opens_no_slivers(seed, side, noise, metres, window_side):
    window_side(side)
    values = b.speckled(seed, (50, 60), noise=noise, gaps=0)
    exact = traced(values)[0]
    result, table = traced(values, simplify=metres)
    assert table.is_valid.all()
    assert shapely.coverage_is_valid(table.geometry)
    assert table.union_all().equals(b.square(0, 0, 50, 60))
    assert table.area.sum() == pytest.approx(900 * values.size)
    np.testing.assert_allclose(table["area_ha"], table.area / 1e4)
    assert result.polygons == exact.polygons
    assert result.vertices < (0.6 if noise < 0.1 else 0.9) * exact.vertices
    assert metres > 30 or (burned(table, values.shape) == values).mean() > 0.8


def test_hectares_are_true_in_degrees_and_a_rotated_grid_burns_back():
    transform = Affine(0.01, 0, 10, 0, -0.01, 60) * Affine.rotation(20)
    values = b.speckled(0)
    table = traced(values, transform, "EPSG:4326")[1]
    np.testing.assert_array_equal(burned(table, values.shape, transform), values)
    geod = pyproj.Geod(ellps="WGS84")
    true = [abs(geod.geometry_area_perimeter(shape)[0]) / 1e4 for shape in table.geometry]
    np.testing.assert_allclose(table["area_ha"], true, rtol=1e-3)


def test_a_map_without_a_crs_has_no_hectares():
    result, table = traced(b.speckled(0), crs=None)
    assert table["area_ha"].isna().all()
    assert "has no CRS" in b.said(result)


@pytest.mark.parametrize("name", ["p.gpkg", "a!b; c/Forêt.shp", "map.gpkg"])
def test_names_and_colours_reach_the_file_and_its_style(name):
    names = ['<b> & "森"', "=1+1", "water"]
    b.write_map("map.tif", b.TRUTH.astype("uint8"), names)
    own_style = Path("map.qml").read_bytes()
    rselm.polygons("map.tif", name)
    if name.endswith(".shp"):
        style = Path(name).with_suffix(".qml").read_text("utf-8")
        name = Path(name).parent.rename("plain") / Path(name).name
    else:
        with closing(sqlite3.connect(name)) as file:
            [[style]] = file.execute("SELECT styleQML FROM layer_styles WHERE useAsDefault")
    assert geopandas.read_file(name, layer=0)["class"].tolist() == names
    root = ElementTree.fromstring(style)
    assert [item.get("label") for item in root.iter("category")] == names
    assert root.find(".//symbol[@name='0']//Option[@name='color']").get("value") == "0,30,239,255"
    assert Path("map.qml").read_bytes() == own_style


def test_too_many_are_refused_before_the_whole_map_is_read(monkeypatch, window_side):
    monkeypatch.setattr("rselm.base.limits.POLYGONS", 100)
    window_side(16)
    b.write_map("map.tif", b.speckled(0, (160, 160), noise=1))
    steps = []
    with pytest.raises(rselm.InputError, match=r"limit of 100 polygons.*clean --min-area 4\."):
        rselm.polygons("map.tif", jobs=1, progress=lambda *step: steps.append(step))
    assert len(steps) < 10
    assert [path.name for path in Path().iterdir()] == ["map.tif"]


def test_simplifying_keeps_the_borders_with_nodata(window_side):
    window_side(9)
    values = b.speckled(0, noise=0.05, gaps=0.1)
    exact = traced(values)[1].union_all()
    result, table = traced(values, simplify=60)
    assert table.union_all().equals(exact)
    assert shapely.coverage_is_valid(table.geometry)
    assert "Simplifying changed the area of class" in b.said(result)


def test_a_geopackage_with_other_layers_is_not_replaced():
    b.save(b.polygons(), "p.gpkg", layer="plots")
    with pytest.raises(rselm.OutputError, match="would be lost: plots"):
        traced(b.speckled(0))


@pytest.mark.parametrize("suffix", ["geojson", "kml"])
def test_formats_in_degrees_hold_the_same_polygons(suffix):
    path = b.write_map("map.tif", b.speckled(0), ["oak & <ash>", "Zoë", '"c"', "d"])
    rselm.polygons(path, "p.gpkg")
    rselm.polygons(path, f"q.{suffix}")
    expected, found = (
        geopandas.read_file("p.gpkg", layer="polygons"),
        geopandas.read_file(f"q.{suffix}"),
    )
    assert (found.crs, found["class"].tolist()) == ("EPSG:4326", expected["class"].tolist())
    assert found["area_ha"].astype(float).tolist() == expected["area_ha"].tolist()
    assert found.to_crs(b.CRS).hausdorff_distance(expected).max() < 0.02
    assert found.exterior.is_ccw.all()
    with pytest.raises(rselm.InputError, match="no CRS on the globe"):
        rselm.polygons(b.write_map("bare.tif", b.speckled(0), crs=None), f"r.{suffix}")


def test_geojson_is_cut_at_the_antimeridian():
    corner = rasterio.Affine(100, 0, 831_000, 0, -100, 10_000)
    rselm.polygons(
        b.write_map("map.tif", np.ones((48, 60), "uint8"), crs="EPSG:32660", transform=corner),
        "p.geojson",
    )
    parts = geopandas.read_file("p.geojson").explode()
    assert (parts.bounds["maxx"] - parts.bounds["minx"] < 0.1).tolist() == [True, True]
    assert parts.to_crs(32660).area.sum() == pytest.approx(4800 * 6000, rel=1e-4)
