from pathlib import Path

import builders as b
import numpy as np
import pytest
import rasterio

import rselm

CLEAN = "code,name,colour\n30,Forest,#008000\n10,Urban,#ff0000\n20,Water,#0000ff\n40,Snow,#ffffff\n"
EXPECTED = [(10, "Urban", "#ff0000"), (20, "Water", "#0000ff"), (30, "Forest", "#008000")]
RECODED = np.array([0, 30, 10, 20])[b.TRUTH]
ROWS = [(30, "Forest", "0,128,0"), (10, "Urban", "255,0,0"), (20, "Water", "0,0,255")]
PALETTED = "".join(f'<paletteEntry value="{c}" label="{n}" color="{k}"/>' for c, n, k in EXPECTED)
CATEGORIES = "".join(f'<category value="{c}" label="{n}" symbol="{c}"/>' for c, n, _ in ROWS)
SYMBOLS = "".join(
    f'<symbol name="{c}"><layer><Option><Option name="color" value="{k},255,rgb:0,0,0,1"/>'
    "</Option></layer></symbol>"
    for c, _, k in ROWS
)
SPELLINGS = {
    "clean.csv": CLEAN,
    "excel.CSV": "\ufeffOur legend\n\nColor;Class;VALUE;\ngreen;Forest;30,0;\n;;;\n"
    "FF0000; Urban ;10;\n0 0 255;Water;20;\n",
    "parts.txt": "class\tlabel\tR\tG\tB\n"
    + "".join(f"{c}\t{n}\t{k}\n" for c, n, k in ROWS).replace(",", "\t"),
    "corine.csv": "CLC_CODE,LABEL3,RGB\n"
    + "".join(f"{c},{n},{k.replace(',', '-')}\n" for c, n, k in ROWS),
    "raster.qml": f"<qgis>{PALETTED}</qgis>",
    "vector.qml": f"<qgis><renderer-v2><categories>{CATEGORIES}<category value='' symbol='9'/>"
    f"</categories><symbols>{SYMBOLS}</symbols></renderer-v2></qgis>",
}


def legend(text=CLEAN, name="legend.csv"):
    Path(name).write_text(text, "utf-8")
    return name


def classes(result):
    return [(item.code, item.name, item.colour) for item in result.classes]


@pytest.fixture
def named_map():
    return b.write_map("map.tif", b.TRUTH.astype("uint8"), b.NAMES)


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_way_to_save_it_gives_the_same_map(name, named_map):
    result = rselm.clean(named_map, legend=legend(SPELLINGS[name], name))
    assert classes(result) == EXPECTED
    np.testing.assert_array_equal(b.read("map_clean.tif"), RECODED)


def test_dropping_a_class_changes_no_other_code_or_colour(classify, scene):
    result, found = classify(scene, b.polygons(), legend=legend())
    assert classes(result) == EXPECTED
    np.testing.assert_array_equal(found, RECODED)
    with rasterio.open(result.outputs["map"]) as written:
        assert written.colormap(1)[30] == (0, 128, 0, 255)
    assert not result.warnings
    fewer = b.polygons().query("`class` != 'urban'")
    again, found = classify(scene, fewer, legend=result.outputs["map"])
    assert classes(again) == EXPECTED[1:]
    np.testing.assert_array_equal(found[b.TRUTH != 2], RECODED[b.TRUTH != 2])


def test_labels_with_only_codes_take_its_names(classify, scene):
    raster = b.write_raster("labels.tif", np.uint8([0, 30, 10, 20])[b.label_image()], nodata=0)
    for labels in (b.polygons([30, 10, 20]), raster):
        result, found = classify(scene, labels, legend=legend())
        assert classes(result) == EXPECTED
        np.testing.assert_array_equal(found, RECODED)


def test_a_model_is_mapped_with_it(model, scene):
    result = rselm.predict(model, scene, "m.tif", legend=legend(), probabilities=True)
    assert sorted(classes(result)) == EXPECTED
    np.testing.assert_array_equal(b.read("m.tif"), RECODED)
    assert [area.code for area in result.methods[0].areas] == [item.code for item in result.classes]
    with rasterio.open("m.probabilities.tif") as written:
        assert written.descriptions[written.read()[:, 0, 0].argmax()] == "Forest"


def test_it_names_a_bare_map_whose_zero_is_a_class():
    b.write_raster("bare.tif", (b.TRUTH - 1).astype("uint8"))
    result = rselm.areas("bare.tif", legend=legend("id,name\n0,forest\n1,urban\n2,water\n"))
    assert [(row.name, row.pixels) for row in result.areas] == [(name, 960) for name in b.NAMES]
    checked = rselm.assess("bare.tif", b.polygons(), legend="legend.csv")
    assert checked.overall_accuracy == 1


def test_without_codes_it_is_numbered_in_its_order_and_a_missing_class_is_named(named_map, scene):
    kept = rselm.clean(named_map, legend=legend("name\nwater\nsnow\nforest\n"))
    assert [item[:2] for item in classes(kept)] == list(enumerate(b.NAMES, 1))
    with pytest.raises(rselm.InputError, match="No class"):
        rselm.areas(b.write_map("bare.tif", b.TRUTH.astype("uint8")), legend="legend.csv")
    result = b.classify(scene, b.polygons(), legend="legend.csv")
    assert [item[:2] for item in classes(result)] == [(1, "water"), (3, "forest"), (4, "urban")]
    assert result.warnings[0].endswith("can differ between runs: urban.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("code,name\n1,forest\n1,water\n", "the code 1 to both forest and water"),
        ("code,name\n1,forest\n,water\n", "no code for water"),
        ("code,name\n1.5,forest\n", "line 2: the code '1.5'"),
        ("code,name,colour\n1,forest,greenish\n", "line 2: 'greenish' is not a colour"),
        ("code,name,rgb\n1,forest,0 300 0\n", "is not a colour"),
        ("1,forest,#008000\n", "needs a header"),
        ("klasse,name\n4,forest\n", "unknown column 'klasse'"),
        ("code,name\n", "lists no class"),
        ("code,name\n1,Wald\n2,Stadt\n", "No class of .* is in the legend"),
    ],
)
def test_a_bad_legend_is_refused(text, message, scene):
    with pytest.raises(rselm.InputError, match=message):
        b.classify(scene, b.polygons(), legend=legend(text))
    assert [path.name for path in Path().iterdir()] == ["legend.csv"]


@pytest.mark.parametrize(
    ("names", "merge"), [(b.NAMES, "forest,urban=land"), (b.NAMES, "1,2=land"), (None, "1,2=land")]
)
def test_it_applies_to_the_merged_classes(names, merge):
    b.write_map("map.tif", b.TRUTH.astype("uint8"), names)
    options = {"merge": merge, "legend": legend("code,name,colour\n3,water,blue\n50,land,lime\n")}
    for result in (
        rselm.clean("map.tif", **options),
        rselm.change("map.tif", "map.tif", **options),
        rselm.assess("map.tif", b.polygons(names or [1, 2, 3]), **options),
    ):
        assert classes(result) == [(3, "water", "#0000ff"), (50, "land", "#00ff00")]
        assert not result.warnings
    assert result.methods[0].confusion == [[64, 0], [0, 128]]
    np.testing.assert_array_equal(b.read("map_clean.tif"), np.where(b.TRUTH == 3, 3, 50))


def test_it_gives_a_bare_map_the_names_that_a_merge_uses():
    b.write_map("map.tif", RECODED.astype("uint8"))
    result = rselm.clean("map.tif", legend=legend(), merge="forest,urban=snow")
    assert classes(result) == [EXPECTED[1], (40, "Snow", "#ffffff")]


def test_it_is_never_overwritten(named_map):
    with pytest.raises(rselm.OutputError, match="belongs to an input"):
        rselm.areas(named_map, legend(), legend="legend.csv", overwrite=True)


def test_a_legend_without_colours_keeps_blue_for_water_and_grey_for_the_rest():
    b.write_map("m.tif", b.speckled(0, classes=6))
    Path("l.csv").write_text("code,name\n1,a\n2,b\n3,c\n4,xeric\n5,water\n6,unclassified")
    colours = [item.colour for item in rselm.areas("m.tif", legend="l.csv").classes]
    assert colours[3:] == ["#cc79a7", "#2b6cc4", "#d9d7d2"]
