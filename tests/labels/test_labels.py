"""Labels in the forms that analysts have them in."""

import json
import shutil
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import builders as b
import numpy as np
import pytest
import rasterio
import shapely
from builders import NAMES, TRUTH, counts, said
from hypothesis import given
from hypothesis import strategies as st
from rasterio.transform import Affine
from scipy import ndimage

import rselm
from rselm.base.legend import NO_CLASS
from rselm.gis.grid import Grid
from rselm.labels.labels import Labels, LabelWindow
from rselm.labels.patches import PatchFinder

CLEAN = dict.fromkeys(NAMES, 64)


def zipped(table):
    Path("parts").mkdir()
    table.to_file("parts/labels.shp")
    with zipfile.ZipFile("labels.zip", "w") as archive:
        for part in Path("parts").iterdir():
            archive.write(part, f"a folder/{part.name}")
    return "labels.zip"


def as_csv(table, **columns):
    table.drop(columns="geometry").assign(**columns).to_csv("labels.csv", index=False)
    return "labels.csv"


FORMS = {
    "GeoDataFrame": lambda: b.polygons(),
    "dissolved GeoDataFrame": lambda: b.polygons().dissolve("class"),
    "zip": lambda: zipped(b.polygons()),
    "GeoPackage, shuffled": lambda: b.save(b.polygons().sample(frac=1, random_state=1), "l.gpkg"),
    "GeoJSON in degrees": lambda: b.save(b.polygons().to_crs(4326), "l.geojson", RFC7946="YES"),
    "KML": lambda: b.save(b.polygons().to_crs(4326), "l.kml", driver="KML"),
    "KML with names": lambda: b.save(b.polygons(field="Name").to_crs(4326), "l.kml", driver="KML"),
    "geodatabase": lambda: b.save(b.polygons(), "l.gdb", driver="OpenFileGDB"),
    "Web Mercator": lambda: b.save(b.polygons().to_crs(3857), "l.shp"),
    "multi-parts": lambda: b.save(b.polygons().dissolve("class", as_index=False), "l.shp"),
    "Z values": lambda: b.save(b.polygons().set_geometry(b.polygons().force_3d(120)), "l.shp"),
    "points, reversed": lambda: b.save(b.points()[::-1], "l.shp"),
    "CSV": lambda: as_csv(t := b.points(), x=t.geometry.x, y=t.geometry.y),
    "CSV in degrees": lambda: as_csv(
        t := b.points().to_crs(4326), lat=t.geometry.y, lon=t.geometry.x
    ),
    "CSV of WKT": lambda: as_csv(t := b.polygons(), WKT=t.geometry.to_wkt()),
    "Earth Engine's CSV": lambda: as_csv(
        t := b.polygons().to_crs(4326), **{".geo": shapely.to_geojson(t.geometry.to_numpy())}
    ),
    "raster": lambda: b.write_raster("l.tif", b.label_image()),
    "finer raster": lambda: b.write_raster(
        "l.tif",
        np.kron(b.label_image(), np.ones((3, 3), "float32")),
        nodata=0,
        transform=Affine(10, 0, b.LEFT, 0, -10, b.TOP),
    ),
}


@pytest.fixture(scope="module")
def from_shapefile(noisy_scene, labels, tmp_path_factory):
    result = b.classify(
        noisy_scene, labels, tmp_path_factory.mktemp("map"), per_class=30, neurons=24
    )
    return result, b.read(result.outputs["map"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", FORMS)
def test_the_same_pixels_give_the_same_map_in_every_form(
    form, noisy_scene, from_shapefile, classify
):
    expected, expected_map = from_shapefile
    result, found = classify(noisy_scene, FORMS[form](), per_class=30)
    assert (expected_map != TRUTH).any()
    np.testing.assert_array_equal(found, expected_map)
    # Any change of the training pixels or of their weights would change the penalty.
    assert result.methods[0].penalty == expected.methods[0].penalty
    assert result.methods[0].confusion == expected.methods[0].confusion


def test_only_the_part_of_a_label_raster_on_the_scene_is_read(scene):
    wide = np.pad(b.label_image().astype("uint16"), ((0, 0), (0, 400)))
    wide[0, 100:] = np.arange(360)  # more classes than the limit
    assert list(counts(rselm.info(scene, b.write_raster("l.tif", wide))).values()) == [64] * 3


def test_points_on_pixel_corners_survive_reprojection(scene):
    corners = b.points().set_geometry(b.points().translate(-15, 15))
    assert counts(rselm.info(scene, corners.to_crs(4326))) == CLEAN


def test_lines_bow_ties_and_null_shapes(scene):
    line = shapely.LineString([b.centre(45, 2), b.centre(45, 11)])
    x, y = b.centre(43, 44).coords[0]
    bow_tie = shapely.Polygon(
        [(x - 15, y + 15), (x + 225, y - 105), (x + 225, y + 15), (x - 15, y - 105)]
    )
    table = b.plus(b.polygons(), (line, "forest"), (bow_tie, "water"), (None, "urban"))
    found = rselm.info(scene, b.save(table, "l.gpkg"))
    assert counts(found) == {"forest": 74, "urban": 64, "water": 80}
    assert "Repaired 1 feature of l.gpkg with an invalid outline (ids: 14)" in said(found)
    assert "with no geometry (ids: 15)" in said(found)


@pytest.mark.parametrize("latitude", [np.inf, np.nan])
def test_a_polygon_with_a_vertex_that_is_no_number_labels_nothing(latitude, scene):
    table = b.polygons().to_crs(4326)
    first, second = table.geometry[0].exterior.coords[:2]
    with np.errstate(invalid="ignore"):
        table.loc[12] = ["water", shapely.Polygon([first, second, (15.02, latitude)])]
    found = rselm.info(scene, table)
    assert counts(found) == CLEAN
    assert "with no geometry (ids: 12)" in said(found)


def test_layers(scene, classify):
    b.frame([b.square(0, 0, 48, 60)], name=["study area"]).to_file("l.gpkg", layer="outline")
    b.polygons().to_file("l.gpkg", layer="training")
    assert counts(b.sampled(scene, "l.gpkg")) == CLEAN
    b.polygons()[::2].to_file("l.gpkg", layer="testing")
    with pytest.raises(rselm.InputError, match=r'outline, training, testing.*`layer="training"`'):
        classify(scene, "l.gpkg")
    assert counts(b.sampled(scene, "l.gpkg", layer="Testing")) == dict.fromkeys(NAMES, 32)


def test_layer_names_serve_as_classes(scene):
    for name, group in b.polygons().groupby("class"):
        b.frame(group.geometry, id=range(4)).to_file("l.gpkg", layer=name)
    assert counts(b.sampled(scene, "l.gpkg")) == CLEAN


@pytest.mark.parametrize(
    ("values", "dtype", "nodata"),
    [
        ([1.0, 2.0, 3.0], "uint8", 0),
        (["10", " 2", "3.0"], "uint8", 0),
        ([0, 1, 2], "uint8", 255),
        ([0, 1, 255], "uint16", 65535),
        ([2100, 22531, 6201], "uint16", 0),
        ([-1, 0, 1], "int16", -32768),
        ([1, 2, 100_000], "int32", 0),
    ],
)
def test_codes_are_kept_in_a_type_that_fits(values, dtype, nodata, scene, classify):
    result, found = classify(scene, b.plus(b.polygons(values), (b.square(42, 3), None)))
    np.testing.assert_array_equal(found, np.array(values, float)[TRUTH - 1])
    with rasterio.open(result.outputs["map"]) as written:
        assert (written.dtypes[0], written.nodata) == (dtype, nodata)
    assert "left unlabelled" in said(result)


def test_a_validation_file_is_matched_through_the_legend(scene, classify):
    training = b.polygons().assign(code=np.repeat([1, 2, 3], 4))
    shapes = [b.square(42, 42), b.square(42, 2), b.square(42, 10), b.square(3, 1, 4)]
    check = b.frame(
        shapes, **{"class": ["WATER", "Forest", "snow", "Forest"], "code": [1, 3, 2, 3]}
    )
    result, _ = classify(scene, training, validation=check)
    assert [(item.code, item.name) for item in result.classes] == [*enumerate([*NAMES, "snow"], 1)]
    metrics = result.methods[0]
    assert metrics.confusion == [[24, 0, 0, 16], [0] * 4, [0, 0, 16, 0], [0] * 4]
    assert metrics.producers_accuracy == [1, None, 1, 0]
    assert "shared with the training labels: 8 of Forest" in said(result)
    by_code, _ = classify(scene, training, validation=b.frame(shapes[:2], code=[3, 1]))
    assert by_code.overall_accuracy == 1


def test_codes_are_not_matched_to_numbers_that_rselm_made_up(scene, labels, classify):
    with pytest.raises(rselm.InputError, match="Use the same names or codes"):
        classify(
            scene,
            labels,
            validation=b.frame([b.square(42, 42), b.square(42, 2)], **{"class": [1, 2]}),
        )


def test_a_southern_scene_in_a_northern_zone():
    south = b.write_raster(
        "s.tif", b.pixels(), transform=Affine(30, 0, b.LEFT, 0, -30, b.TOP - 6e6)
    )
    table = b.polygons().set_geometry(b.polygons().translate(0, -6e6)).to_crs(32733)
    np.testing.assert_array_equal(b.mapped(south, table), TRUTH)


def test_missing_parts_of_a_shapefile(scene, classify):
    Path(b.save(b.polygons(), "l.shp")).with_suffix(".prj").unlink()
    result = b.sampled(scene, "l.shp")
    assert counts(result) == CLEAN
    assert "no CRS for l.shp" in said(result)
    for ending in (".shx", ".dbf"):
        shutil.move(f"l{ending}", "aside")
        with pytest.raises(rselm.InputError, match=f"lacks l{ending}"):
            classify(scene, "l.shp")
        shutil.move("aside", f"l{ending}")


def test_degrees_without_a_crs_get_the_option_that_settles_it(scene, classify):
    table = b.polygons().to_crs(4326).set_crs(None, allow_override=True)
    with pytest.raises(rselm.InputError, match='`labels_crs="EPSG:4326"`'):
        classify(scene, table)
    assert counts(b.sampled(scene, table, labels_crs="epsg:4326")) == CLEAN


def test_labels_off_the_scene_show_both_extents(scene, classify):
    with pytest.raises(
        rselm.InputError, match=r"misses the scene.*x 600100 to.*x 500010 to 501810"
    ):
        classify(scene, b.polygons().set_geometry(b.polygons().translate(100_000)))
    elsewhere = b.write_raster("l.tif", b.label_image(), transform=Affine(30, 0, 0, 0, -30, 0))
    with pytest.raises(rselm.InputError, match="misses the scene"):
        classify(scene, elsewhere)


def test_what_is_dropped_is_counted_by_class_and_reason():
    values = b.pixels()
    values[2, 42:, :30] = 0
    sliver = shapely.box(b.LEFT + 1, b.TOP - 9, b.LEFT + 9, b.TOP - 1)
    table = b.plus(
        b.polygons(),
        (b.square(900, 0), "forest"), (b.square(43, 2), "snow"), (sliver, "urban"),
        (b.square(3, 3, 2), "water"), (b.square(3, 23), "urban"), (b.square(3, 23), "urban"),
    )  # fmt: skip
    scene = b.write_raster("s.tif", values, nodata=0)
    result = b.sampled(scene, table)
    assert counts(result) == {"forest": 60, "urban": 64, "water": 64}
    conflict = "pixels in conflict with another class"
    assert {item.name: item.dropped for item in rselm.info(scene, table).classes} == {
        "forest": {"features off the scene": 1, conflict: 4},
        "snow": {"pixels on nodata": 16},
        "urban": {"features without a pixel centre": 1},
        "water": {conflict: 4},
    }
    assert "no usable pixel: snow" in said(result)
    assert "Merged duplicates: 16 pixels" in said(result)


def test_names_and_folders_in_any_script(scene):
    names = ["Forêt", "urbain", "水体"]
    Path("données 1").mkdir()
    result = b.classify(
        scene, b.save(b.polygons(names), "données 1/l.shp"), "données 1/carte é.tif"
    )
    assert list(counts(result)) == names
    assert "水体" in Path("données 1/carte é.qml").read_text("utf-8")


def test_a_legacy_code_page_is_read_by_option(scene):
    names = ["вода", "город", "лес"]
    b.save(b.polygons(names), "l.shp", encoding="cp1251")
    Path("l.cpg").unlink()
    assert "--encoding" in said(rselm.info(scene, "l.shp"))
    assert list(counts(rselm.info(scene, "l.shp", encoding="cp1251"))) == names


@pytest.mark.parametrize(
    "names", [["<script>", "=SUM(A1)", "a&b"], ["$x$", "[red]", '{{ 1 }}"\x07']]
)
def test_names_stay_text_everywhere(names, scene):
    result = b.classify(scene, b.polygons(names), "m.tif")
    names = [name.strip("\x07") for name in names]
    page = Path("m.report.html").read_text("utf-8") + result._repr_html_()
    assert page.count("<script") == 2  # These are the page's own.
    assert "a&b" not in page
    assert all(name in str(result) for name in names)
    assert [
        item["name"] for item in json.loads(Path("m.report.json").read_text())["classes"]
    ] == names
    assert [
        entry.get("label") for entry in ElementTree.parse("m.qml").iter("paletteEntry")
    ] == names
    assert [item.text for item in ElementTree.parse("m.tif.aux.xml").iter("Category")][1:] == names
    assert ",=" not in Path("m.confusion.csv").read_text("utf-8")


def test_six_pixels_for_500_neurons_and_a_constant_band(classify):
    values = b.pixels()
    values[3] = 77
    result, found = classify(b.write_raster("s.tif", values), b.points()[::33], neurons=500)
    assert (found == TRUTH).mean() > 0.95
    assert "6 training pixels for 500 neurons" in said(result)
    assert "no effect: band 4" in said(result)


def test_one_pixel_a_class_gives_a_map_and_no_accuracy(scene, classify):
    for split in ("patches", "pixels"):
        result, found = classify(scene, b.points().drop_duplicates("class"), split=split)
        assert (found == TRUTH).mean() > 0.9
        assert result.overall_accuracy is None


def test_a_huge_polygon_is_counted_whole_but_kept_as_a_sample(scene, classify, monkeypatch):
    monkeypatch.setattr("rselm.training.classes.pixels.KEPT_PER_CLASS", 100)
    stripes = b.frame(
        [b.square(row, 20 * at, 20) for at in range(3) for row in (0, 25)],
        **{"class": np.repeat(NAMES, 2)},
    )
    result, found = classify(scene, stripes, per_class=50)
    assert counts(result) == dict.fromkeys(NAMES, 800)
    assert result.validation.pixels == 300
    np.testing.assert_array_equal(found, TRUTH)


def test_too_many_classes_are_refused(scene, classify):
    table = b.frame((b.centre(n // 60, n % 60) for n in range(300)), **{"class": range(300)})
    with pytest.raises(rselm.InputError, match="past the limit of 250"):
        classify(scene, table)


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 25))
def test_patches_do_not_depend_on_the_windows(seed, height, width):
    image = np.random.default_rng(seed).choice(
        np.array([0, 1, NO_CLASS, NO_CLASS], "uint8"), (14, 17)
    )
    grid = Grid(14, 17, b.TRANSFORM, None)

    class Drawn(Labels):
        def read(self, window, rasters):
            return LabelWindow(window, image[window.within(grid.window)], None)

    finder = PatchFinder(Drawn("drawn", grid, None, ()))
    blocks, found = (
        list(finder.walk(grid.window.split((height, width)), None)),
        np.zeros(image.size),
    )
    for block in blocks:
        found[block.pixel_ids(17)] = finder.patches()[block.pieces] + 1
    (first, count), (second, more) = (ndimage.label(image == at, np.ones((3, 3))) for at in (0, 1))
    pairs = set(zip(found, first.ravel(), second.ravel(), strict=True))
    assert len(pairs) == len(set(found)) == count + more + 1


@pytest.mark.parametrize(
    ("dtype", "fill", "first"), [("uint8", 255, 0), ("int16", -9999, 1), ("uint16", 65535, 1)]
)
def test_the_undeclared_background_of_a_label_raster_is_no_class(
    dtype, fill, first, scene, classify
):
    image = b.label_image().astype(int)
    path = b.write_raster("l.tif", np.where(image, image - 1 + first, fill).astype(dtype))
    result, found = classify(scene, path)
    np.testing.assert_array_equal(found, TRUTH - 1 + first)
    assert f"{fill} was taken as no class" in said(result)


def test_a_background_that_is_not_the_declared_nodata_must_be_settled(scene, classify):
    path = b.write_raster("l.tif", b.label_image(), nodata=255)
    with pytest.raises(rselm.InputError, match=r"code 0 is 93% of the labels.*`legend`"):
        classify(scene, path)
    Path("l.csv").write_text("code,name\n0,No data\n1,forest\n2,urban\n3,water\n")
    np.testing.assert_array_equal(b.mapped(scene, path, legend="l.csv"), TRUTH)
