"""Vector files with awkward names, in other programs' formats, or damaged."""

import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import builders as b
import numpy as np
import pytest
from builders import NAMES, counts, said

import rselm

CLEAN = dict.fromkeys(NAMES, 64)


def zipped(path, folder):
    with zipfile.ZipFile(path, "w") as archive:
        for part in Path(folder).iterdir():
            archive.write(part, part.name)
    return path


def shapefile_folder(table=None):
    Path("parts").mkdir()
    (b.polygons() if table is None else table).to_file("parts/labels.shp")
    return Path("parts")


NOT_UTF8 = pytest.param(
    "for\udceat",
    marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux has such file names"),
    id="not UTF-8",
)


@pytest.mark.parametrize("stem", ["done!", "a;b", "a#b%20", NOT_UTF8])
@pytest.mark.parametrize("suffix", [".shp", ".gpkg", ".gdb", ".zip", ".csv"])
def test_any_name_of_a_file_or_its_folder(stem, suffix, scene, tmp_path, monkeypatch):
    folder = shapefile_folder()
    if suffix == ".zip":
        zipped("labels.zip", folder)
        shutil.move("labels.zip", folder)
    elif suffix == ".csv":
        b.polygons().to_wkt().to_csv(folder / "labels.csv", index=False)
    elif suffix != ".shp":
        b.polygons().to_file(folder / f"labels{suffix}")
    for part in list(folder.iterdir()):
        part.rename(part.with_stem(stem))
    Path("temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    result = b.classify(scene, folder.rename(stem) / f"{stem}{suffix}", "m.tif")
    assert counts(result) == CLEAN
    assert not os.listdir("temporary")  # noqa: PTH208


def test_points_are_written_to_a_folder_with_an_exclamation_mark():
    path = b.write_raster("m.tif", b.TRUTH.astype("uint8"))
    rselm.points(path, "new!/p.gpkg", size=30)
    found = rselm.assess(path, "new!/p.gpkg", field="stratum")
    assert (found.overall_accuracy, found.validation.pixels) == (1, 30)


@pytest.mark.parametrize("form", ["file", "folder", "zip"])
def test_the_parts_of_a_shapefile_may_differ_in_letter_case(form, scene):
    folder = shapefile_folder(b.polygons().to_crs(3857))
    (folder / "labels.shp").rename(folder / "LABELS.SHP")
    (folder / "labels.prj").rename(folder / "Labels.Prj")
    path = {"file": folder / "LABELS.SHP", "folder": folder, "zip": zipped("l.zip", folder)}[form]
    found = rselm.info(scene, path)
    assert (counts(found), found.warnings) == (CLEAN, [])


def test_the_style_of_a_shapefile_in_another_case_is_not_overwritten(scene):
    folder = shapefile_folder()
    (folder / "labels.shp").rename(folder / "LABELS.SHP")
    (folder / "labels.qml").write_text("the user's style")
    with pytest.raises(rselm.OutputError, match="belongs to an input"):
        b.classify(scene, folder / "LABELS.SHP", folder / "labels.tif", overwrite=True)


@pytest.mark.parametrize("version", [7, 8])
def test_the_training_files_of_scp(version, scene):
    macroclasses, shapes = np.repeat([4, 5, 6], 4), b.polygons().geometry
    if version == 7:
        fields = {"MC_ID": macroclasses, "MC_name": np.repeat(NAMES, 4), "C_ID": range(12)}
        path = zipped("training.scp", shapefile_folder(b.frame(shapes, **fields)))
    else:
        Path("parts").mkdir()
        table = b.frame(shapes, macroclass_id=macroclasses, class_id=[1, 2] * 6)
        table.to_file("parts/geometry.gpkg")
        names = (f'<macroclass id="{code}" name="{name}"/>' for code, name in enumerate(NAMES, 4))
        Path("parts/macroclasses.xml").write_text(f"<macroclass>{''.join(names)}</macroclass>")
        path = zipped("training.scpx", "parts")
    found = rselm.info(scene, path)
    assert [(c.code, c.name, c.labelled_pixels) for c in found.classes] == [
        (code, name, 64) for code, name in enumerate(NAMES, 4)
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "l.xml",
            b'<RegionsOfInterest version="1.1"/>',
            "ENVI regions.*export them to a shapefile",
        ),
        ("l.txt", b"; ENVI Output of ROIs (4.8)\n; ID X Y\n", "ENVI regions"),
        ("l.parquet", b"PAR1\0\0", "GeoParquet.*GeoPackage"),
        ("l.xls", b"\xd0\xcf\x11\xe0", r"Save it as \.xlsx"),
        ("l.qgz", b"PK\3\4", "QGIS project"),
        ("l.geojson", b"<!DOCTYPE html><html></html>", "is a web page"),
        ("l.gpkg", b"", "is empty"),
        ("l.xlsx", b"\xd0\xcf\x11\xe0", "without a password"),
        ("l.abc", b"something", "Export it as a GeoPackage, shapefile"),
    ],
)
def test_a_file_that_cannot_be_read_is_not_called_damaged(name, content, message, scene):
    Path(name).write_bytes(content)
    with pytest.raises(rselm.InputError, match=message) as caught:
        b.classify(scene, name)
    assert "damaged" not in str(caught.value)


def test_a_zip_without_a_layer_lists_what_it_holds(scene):
    with zipfile.ZipFile("l.zip", "w") as archive:
        archive.writestr("plots.csv", "x,y,class")
    with pytest.raises(rselm.InputError, match=r"plots\.csv\. Unzip it"):
        b.classify(scene, "l.zip")


@pytest.mark.parametrize("suffix", [".shp", ".shx", ".dbf"])
def test_a_truncated_shapefile_is_not_read_in_part(suffix, scene):
    part = shapefile_folder() / f"labels{suffix}"
    part.write_bytes(part.read_bytes()[: part.stat().st_size * 4 // 5])
    with pytest.raises(rselm.InputError, match=rf"labels\{suffix} is truncated"):
        b.classify(scene, "parts/labels.shp")


def test_a_complete_shapefile_with_a_wrong_length_in_its_header_is_read(scene):
    with (shapefile_folder() / "labels.shp").open("r+b") as file:
        file.seek(24)
        file.write((1 << 20).to_bytes(4))
    assert counts(rselm.info(scene, "parts/labels.shp")) == CLEAN


@pytest.mark.parametrize(
    ("crs", "stated"), [(4326, None), (4326, 3857), (3857, 3857), (b.CRS, None)], ids=str
)
def test_labels_crs_also_serves_a_validation_file_that_needs_it(crs, stated, scene, classify):
    labels = b.polygons().to_crs(4326).set_crs(None, allow_override=True)
    check = b.frame([b.square(42, 20 * at + 2) for at in range(3)], **{"class": NAMES})
    check = check.to_crs(crs).set_crs(stated, allow_override=True)
    result, _ = classify(scene, labels, labels_crs="EPSG:4326", validation=check)
    assert result.methods[0].confusion == (16 * np.eye(3)).tolist()
    assert ("also used for the validation" in said(result)) == (crs == 4326)
