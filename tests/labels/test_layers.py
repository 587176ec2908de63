"""Which layer holds the labels, and when each layer or file is one class."""

import zipfile
from pathlib import Path

import builders as b
import pytest
from builders import NAMES, counts, said

import rselm

CLEAN = dict.fromkeys(NAMES, 64)


def one_layer_a_class(names, path="l.gpkg", **stray):
    """The first class has the ``stray`` attributes. A path with {} gives one file a class."""
    for at, name in enumerate(names):
        shapes = b.polygons().geometry[4 * at : 4 * at + 4]
        Path(path.format(name)).parent.mkdir(parents=True, exist_ok=True)
        layer = {} if "{}" in path else {"layer": name}
        b.frame(shapes, **({} if at else stray)).to_file(path.format(name), **layer)
    return path


@pytest.mark.parametrize("path", ["l.gpkg", "drawn/{}.shp", "drawn/{}.geojson"])
def test_a_stray_attribute_drops_no_class(path, scene):
    one_layer_a_class(NAMES, path, note=["old", "old", "young", "old"])
    assert counts(rselm.info(scene, path.split("/")[0])) == CLEAN


@pytest.mark.parametrize(
    ("names", "stray"),
    [
        (["A", "B", "C"], {"note": ["old", "old", "young", "old"]}),
        (["A", "B", "C"], {"class": ["A", "A", "A", "A?"]}),
        (NAMES, {"class": ["conifer", "deciduous"] * 2}),
    ],
)
def test_a_stray_attribute_that_could_be_the_classes_needs_the_option(names, stray, scene):
    path = one_layer_a_class(names, **stray)
    with pytest.raises(rselm.InputError, match=r'Make each a class with `layer="\*"`'):
        b.classify(scene, path)
    assert counts(rselm.info(scene, path, layer="*")) == dict.fromkeys(names, 64)


@pytest.mark.parametrize(
    ("layer", "field", "other"),
    [("drawn", "kind", "study_area"), ("drawn", "class", "roads"), ("samples", "kind", "Kenya")],
)
def test_other_layers_beside_the_labels_are_ignored(layer, field, other, scene):
    b.frame([b.square(0, 0, 48, 60)]).to_file("l.gpkg", layer=other)
    b.polygons(["A", "B", "C"], field).to_file("l.gpkg", layer=layer)
    assert counts(rselm.info(scene, "l.gpkg")) == dict.fromkeys("ABC", 64)


def test_google_earth_folders_with_an_untitled_polygon(scene):
    def folder(name, shapes, titles):
        marks = "".join(
            f"<Placemark><name>{title}</name><Polygon><outerBoundaryIs><LinearRing><coordinates>"
            + " ".join(f"{x},{y}" for x, y in shape.exterior.coords)
            + "</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark>"
            for shape, title in zip(shapes, titles, strict=True)
        )
        return f"<Folder><name>{name}</name>{marks}</Folder>"

    shapes = list(b.polygons().to_crs(4326).geometry)
    body = folder("forest", shapes[:4], ["forest"] * 3 + ["Untitled Polygon"])
    body += folder("urban", shapes[4:8], ["urban"] * 4) + folder("water", shapes[8:], ["water"] * 4)
    kml = f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{body}</Document></kml>'
    Path("l.kml").write_text(kml)
    assert counts(rselm.info(scene, "l.kml")) == CLEAN


def test_files_of_one_name_in_a_zip_are_all_read(scene):
    one_layer_a_class(NAMES, "drawn/{}/roi.shp")
    with zipfile.ZipFile("l.zip", "w") as archive:
        for part in Path("drawn").glob("*/*"):
            archive.write(part, part.relative_to("drawn"))
    assert counts(rselm.info(scene, "l.zip")) == {f"{name}/roi": 64 for name in NAMES}


def test_files_that_a_folder_of_shapefiles_also_holds_are_named(scene):
    one_layer_a_class(NAMES[:2], "drawn/{}.shp")
    b.polygons()[8:].to_file("drawn/water.gpkg")
    assert "were read, and not water.gpkg" in said(rselm.info(scene, "drawn"))
