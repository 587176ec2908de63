"""What differs from rselm's own output is kept, and nothing stale of a replaced one is used."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pandas
import pyogrio
import pytest
import rasterio

import rselm

# How to make each kind of output again, given a map, a scene, labels and the options.
RUNS = {
    "classify": lambda m, s, labels, **o: b.classify(
        s, labels, "o/a.tif", review=True, neurons=24, **o
    ),
    "train": lambda m, s, labels, **o: rselm.train(s, labels, "o/a", save_samples="o/s.csv", **o),
    "composite": lambda m, s, labels, **o: rselm.composite(s, "o/a.tif", **o),
    "assess": lambda m, s, labels, **o: rselm.assess(m, labels, "o/a", **o),
    "clean": lambda m, s, labels, **o: rselm.clean(m, "o/a.tif", min_area=1, **o),
    "change": lambda m, s, labels, **o: rselm.change(m, m, "o/a.tif", **o),
    "areas": lambda m, s, labels, **o: rselm.areas(m, "o/a.csv", **o),
    "plot": lambda m, s, labels, **o: rselm.plot(m, "o/a.png", dpi=60, **o),
    "points": lambda m, s, labels, **o: rselm.points(m, "o/a.gpkg", **o),
    "polygons": lambda m, s, labels, **o: rselm.polygons(m, "o/a.gpkg", **o),
    "shapefile": lambda m, s, labels, **o: rselm.polygons(m, "o/a.shp", **o),
}


@pytest.fixture
def stripes():
    return b.write_map("m.tif", b.TRUTH.astype("uint8"), b.NAMES)


def backups(folder="o"):
    return {path.name.rsplit(".", 2)[0]: path for path in Path(folder).glob("*.bak")}


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize("name", RUNS)
def test_every_edited_file_is_kept_and_no_other(name, stripes, scene, labels):
    RUNS[name](stripes, scene, labels)
    RUNS[name](stripes, scene, labels, overwrite=True)
    assert not backups()
    written = sorted(Path("o").glob("[!.]*"))
    for path in written:
        if path.suffix == ".gpkg":
            execute(path, "UPDATE gpkg_contents SET description = 'checked in the field'")
        else:
            path.write_bytes(path.read_bytes() + b"\nchecked in the field")
    edited = {path.name: path.read_bytes() for path in written}
    result = RUNS[name](stripes, scene, labels, overwrite=True)
    assert {name: path.read_bytes() for name, path in backups().items()} == edited
    assert any(".bak" in warning for warning in result.warnings)


@pytest.mark.parametrize("is_batch", [False, True])
def test_a_review_file_keeps_its_verdicts_and_added_layers(is_batch, noisy_scene, labels):
    def run(seed):
        if not is_batch:
            return b.classify(noisy_scene, labels, "o/a", review=True, seed=seed, overwrite=True)
        Path("j.csv").write_text(f"scene,labels,output\n{noisy_scene},{labels},o/a.tif\n")
        return rselm.batch("j.csv", "o", review=True, seed=seed)

    run(0)
    b.save(b.polygons(), "o/a.review.gpkg", layer="field visit")
    run(1)
    shutil.copy(backups()["a.review.gpkg"], "kept.gpkg")
    assert len(geopandas.read_file("kept.gpkg", layer="field visit")) == 12


def test_a_second_backup_never_replaces_the_first(stripes):
    for text in ("first", "second", "third"):
        Path("a.csv").write_text(text)
        rselm.areas(stripes, "a.csv", overwrite=True)
    assert {path.read_text() for path in Path().glob("*.bak")} == {"first", "second", "third"}


def test_what_a_gis_adds_by_only_showing_a_map_needs_no_backup(scene, labels):
    b.classify(scene, labels, "o/a.tif", confidence=True)
    for path in ("o/a.tif", "o/a.confidence.tif"):
        with rasterio.open(path) as source:
            source.stats()
    Path("o/a.tif.ovr").write_text("overviews")
    b.classify(scene, labels, "o/a.tif", overwrite=True)
    assert not [*Path("o").glob("*.bak"), *Path("o").glob("*.ovr"), *Path("o").glob("*confidence*")]


@pytest.mark.parametrize("command", [rselm.polygons, rselm.points])
@pytest.mark.parametrize("content", ["table", "raster"])
def test_a_geopackage_with_a_table_or_a_raster_is_not_replaced(command, content, stripes):
    if content == "raster":
        b.write_raster("project.gpkg", b.TRUTH.astype("uint8"), driver="GPKG")
    else:
        command(stripes, "project.gpkg")
        pyogrio.write_dataframe(pandas.DataFrame({"cost": [1]}), "project.gpkg", layer="budget")
    before = Path("project.gpkg").read_bytes()
    with pytest.raises(rselm.OutputError, match=r"would be lost: (budget|project)"):
        command(stripes, "project.gpkg", overwrite=True)
    assert Path("project.gpkg").read_bytes() == before


def test_a_shapefile_is_replaced_whole_and_loses_its_index(stripes):
    rselm.polygons(stripes, "p.shp")
    Path("p.qix").write_text("an index of the earlier polygons")
    b.write_map("two.tif", b.TRUTH.clip(max=2).astype("uint8"), crs=None)
    rselm.polygons("two.tif", "p.shp", overwrite=True)
    assert len(geopandas.read_file("p.shp")) == 2
    assert {path.suffix for path in Path().glob("p.*")} == {".shp", ".shx", ".dbf", ".cpg", ".qml"}


@pytest.mark.parametrize("name", ["clean", "change", "composite"])
def test_nothing_of_a_map_survives_another_commands_output(name, stripes, scene, labels):
    options = {"confidence": True, "probabilities": True, "unfamiliar": True}
    b.classify(scene, labels, "o/a.tif", method="plain,cv", **options)
    RUNS[name](stripes, scene, labels, overwrite=True)
    left = {path.name for path in Path("o").iterdir()}
    shutil.rmtree("o")
    RUNS[name](stripes, scene, labels)
    assert left == {path.name for path in Path("o").iterdir()}


def test_the_confidence_of_an_earlier_map_is_not_used(scene, noisy_scene, labels):
    b.classify(scene, labels, "a.tif", confidence=True)
    b.classify(noisy_scene, labels, "b.tif", confidence=True)
    shutil.copy("b.tif", "a.tif")
    with pytest.raises(rselm.InputError, match=r"a\.confidence\.tif was written for another map"):
        rselm.change("a.tif", "b.tif", min_confidence=0.5)


@pytest.mark.parametrize("option", ["mask", "exclude", "clouds", "extra", "validation", "legend"])
def test_a_file_that_any_option_reads_is_never_the_output(option, scene, labels):
    image = b.label_image()
    image = {"mask": image * 0 + 1, "exclude": image * 0, "clouds": image * 0}.get(option, image)
    b.write_map("x.tif", np.roll(image, 5, axis=0), b.NAMES, nodata=None)
    before = Path("x.tif").read_bytes()
    with pytest.raises(rselm.OutputError, match="belongs to an input"):
        b.classify(scene, labels, "x.tif", overwrite=True, **{option: "x.tif"})
    assert Path("x.tif").read_bytes() == before
