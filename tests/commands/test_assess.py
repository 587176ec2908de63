import json
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pytest
from builders import NAMES, SAMPLE, TRUTH, said
from rasterio.transform import Affine
from sklearn.metrics import confusion_matrix

import rselm
from rselm.accuracy.estimates import StratifiedSample

MAP = np.where(np.random.default_rng(0).random(TRUTH.shape) < 0.2, TRUTH % 3 + 1, TRUTH).astype(
    "uint8"
)


def test_olofssons_example_through_the_command():
    rows = [200, 150, 3200, 6450]
    image = np.repeat(np.array([1, 2, 3, 4], "uint8"), np.multiply(rows, 1000)).reshape(-1, 1000)
    counts = [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]]
    shapes = [
        b.centre(sum(rows[:at]) + 5, 3 * n) for at in range(4) for n in range(sum(counts[at]))
    ]
    truth = np.concatenate([np.repeat([1, 2, 3, 4], row) for row in counts])
    strata = np.repeat([1, 2, 3, 4], np.sum(counts, axis=1))
    b.save(b.frame(shapes, reference=truth, stratum=strata), "points.gpkg")
    b.write_raster("map.tif", image, compress="deflate")
    printed = b.invoke("assess", "map.tif", "points.gpkg", "--design", "stratified", "--json")
    [metrics] = json.loads(printed)["methods"]
    assert metrics["confusion"] == counts
    assert metrics["overall_accuracy"] == pytest.approx(0.917188, abs=1e-6)
    # Half the differences between the mapped areas and the published ones, of 900,000 ha.
    quantity = np.abs(np.multiply(rows, 90) - [21158, 11686, 285770, 581386]).sum() / 2 / 900_000
    assert metrics["quantity_disagreement"] == pytest.approx(quantity, abs=2e-6)
    assert quantity == pytest.approx(0.0045, abs=1e-5)
    assert metrics["allocation_disagreement"] == pytest.approx(1 - 0.946512 - quantity, abs=2e-6)
    adjusted = metrics["area_adjusted"]
    assert (adjusted["overall_accuracy"], adjusted["overall_accuracy_ci95"]) == pytest.approx(
        (0.946512, 0.018484), abs=1e-6
    )
    published = {
        "area_ha": [21158, 11686, 285770, 581386],
        "area_ha_ci95": [6158, 3756, 15510, 16282],
        "users_accuracy": [0.88, 0.7333, 0.9273, 0.9631],
        "users_accuracy_ci95": [0.074, 0.1008, 0.0397, 0.0205],
        "producers_accuracy": [0.7487, 0.8472, 0.9345, 0.9616],
        "producers_accuracy_ci95": [0.2133, 0.2544, 0.0343, 0.0184],
    }
    for key, values in published.items():
        assert [
            round(item[key], 0 if "area" in key else 4) for item in adjusted["classes"]
        ] == values
    assert "21,158 ± 6,158" in Path("map_assessment.report.html").read_text("utf-8")


@pytest.mark.slow
def test_area_intervals_cover_the_samples_true_areas_95_times_in_100(classify):
    mapped = classify(SAMPLE / "scene.tif", SAMPLE / "labels.shp")[1].ravel() - 1
    truth, rng = b.read(SAMPLE / "truth.tif").ravel() - 1, np.random.default_rng(0)
    strata, pixels = [np.flatnonzero(mapped == at) for at in range(5)], np.bincount(mapped)
    wanted, covered = [item.points for item in rselm.points("maps/0.tif").strata], []
    for _ in range(1000):
        drawn = np.concatenate(
            [rng.choice(s, n, replace=False) for s, n in zip(strata, wanted, strict=True)]
        )
        classes = mapped[drawn]
        sample = StratifiedSample(pixels, np.array(wanted), classes, classes, truth[drawn], 5, True)
        found = sample.shares()
        covered.append(abs(found.values - np.bincount(truth) / len(truth)) <= found.margins)
    print("covered:", np.mean(covered), "by class:", np.mean(covered, axis=0))
    assert 0.94 < np.mean(covered) < 0.965
    assert np.mean(covered, axis=0).min() > 0.92


@pytest.mark.parametrize("form", ["polygons", "raster", "finer raster", "raster in another CRS"])
def test_any_map_against_any_reference(form):
    b.write_raster("map.tif", MAP.astype("int16"))
    reference = {
        "polygons": lambda: b.frame(
            [b.square(0, 20 * at, 48, 20) for at in range(3)], code=[1, 2, 3]
        ),
        "raster": lambda: b.write_raster("r.tif", TRUTH.astype("uint8")),
        "finer raster": lambda: b.write_raster(
            "r.tif", np.kron(TRUTH, np.ones((2, 2))), transform=Affine(15, 0, b.LEFT, 0, -15, b.TOP)
        ),
        "raster in another CRS": lambda: b.write_raster(
            "r.tif",
            TRUTH.astype("uint8"),
            crs="EPSG:32733",
            transform=Affine(30, 0, b.LEFT, 0, -30, b.TOP + 1e7),
        ),
    }[form]()
    result = rselm.assess("map.tif", reference)
    assert result.methods[0].confusion == confusion_matrix(MAP.ravel(), TRUTH.ravel()).tolist()
    assert result.methods[0].area_adjusted is None


@pytest.mark.parametrize("kept", ["tag", "m.qml", "m.tif.aux.xml"])
def test_names_are_found_in_the_map_or_its_sidecars(kept, scene, labels):
    rselm.classify(scene, b.polygons(["c", "a", "b"]), "own/m.tif")
    if kept == "tag":
        Path("own/m.tif").rename("m.tif")
    else:
        b.write_raster("m.tif", b.read("own/m.tif"))
        Path("own", kept).rename(kept)
    assert rselm.assess("m.tif", b.polygons(["C", "A", "B"])).overall_accuracy == 1


def test_zero_is_a_class_where_the_reference_says_so():
    b.write_raster("map.tif", MAP - 1)
    assert rselm.assess("map.tif", b.polygons([0, 1, 2]), "a").validation.pixels == 192
    assert "0 was taken as no class" in said(rselm.assess("map.tif", b.polygons([3, 1, 2]), "b"))
    with pytest.raises(rselm.InputError, match="Use the same names or codes"):
        rselm.assess("map.tif", b.polygons(), "c")


def test_points_are_drawn_labelled_and_assessed(noisy_scene, labels, classify):
    result, mapped = classify(noisy_scene, labels)
    sample = rselm.points(result.outputs["map"], "p.gpkg", standard_error=0.02)
    table = geopandas.read_file("p.gpkg")
    rows, columns = (
        ((b.TOP - table.geometry.y) // 30).astype(int),
        ((table.geometry.x - b.LEFT) // 30).astype(int),
    )
    assert 400 <= len(set(zip(rows, columns, strict=True))) == len(table) <= 403
    assert (mapped[rows, columns] == table["stratum"]).all()
    assert np.bincount(table["stratum"])[1:].tolist() == [item.points for item in sample.strata]
    with pytest.raises(rselm.InputError, match="is empty"):
        rselm.assess(result.outputs["map"], "p.gpkg")

    table.loc[7:, "class"] = [
        NAMES[code - 1] if code > 1 else "1" for code in TRUTH[rows, columns][7:]
    ]
    found = rselm.assess(result.outputs["map"], table, design="stratified")
    assert "Skipped 7 features of the reference GeoDataFrame left unlabelled" in said(found)
    adjusted = found.methods[0].area_adjusted
    assert adjusted.overall_accuracy == pytest.approx(
        (mapped == TRUTH).mean(), abs=1.5 * adjusted.overall_accuracy_ci95
    )


def test_labelled_points_are_never_overwritten():
    rselm.points(b.write_raster("first.tif", MAP), "p.gpkg")
    table = geopandas.read_file("p.gpkg")
    table.assign(**{"class": table["stratum"]}).to_file("p.gpkg", layer="points")
    assert rselm.assess("first.tif", "p.gpkg", design="stratified").overall_accuracy == 1
    with pytest.raises(rselm.OutputError, match="labelled points"):
        rselm.points("first.tif", "p.gpkg", overwrite=True)


def test_bare_codes_must_fit_those_that_rselm_made_up(scene, labels):
    rselm.classify(scene, labels, "m.tif")
    fitting = rselm.assess("m.tif", b.polygons([1, 2, 3]))
    assert (fitting.overall_accuracy, fitting.warnings) == (1, [])
    assert "1 = forest, 2 = urban, 3 = water" in said(fitting)
    with pytest.raises(rselm.InputError, match=r"2 as forest, 1 as urban.*`legend`"):
        rselm.assess("m.tif", b.polygons([2, 1, 3]), "a")
    Path("l.csv").write_text("code,name\n2,forest\n1,urban\n3,water\n")
    assert rselm.assess("m.tif", b.polygons([2, 1, 3]), "a", legend="l.csv").overall_accuracy == 1
    swapped = b.write_map("swapped.tif", np.array([0, 2, 1, 3], "uint8")[TRUTH])
    for pair in (("m.tif", swapped), (swapped, "m.tif")):
        with pytest.raises(rselm.InputError, match="seem to mean other classes"):
            rselm.change(*pair)
    assert rselm.change("m.tif", swapped, legend="l.csv").changed.pixels == 0


def test_rare_classes_get_their_minimum_and_pixels_equal_chances():
    image = np.ones((600, 700), "uint8")
    image[0, :100], image[1, :5] = 2, 3
    sample = rselm.points(b.write_raster("map.tif", image, tiled=True), size=2000, min_per_class=30)
    assert [item.points for item in sample.strata] == [1965, 30, 5]
    common = geopandas.read_file("map_points.gpkg").query("stratum == 1").geometry
    assert (common.x - b.LEFT).mean() / 30 == pytest.approx(350, abs=15)
    assert (b.TOP - common.y).mean() / 30 == pytest.approx(300, abs=15)


def test_an_unsampled_stratum_leaves_the_estimates_undefined():
    b.write_raster("map.tif", TRUTH.astype("uint8"))
    codes = [1] * 4 + [2] * 4
    points = b.frame((b.centre(at, 20 * own - 9) for at, own in enumerate(codes)), stratum=codes)
    result = rselm.assess("map.tif", points.assign(reference=codes), design="stratified")
    assert result.methods[0].area_adjusted.overall_accuracy is None
    assert "Label more in: 3" in said(result)


def accuracy_points(mapped, true):
    """Every seventh pixel, with the map's class and the true one in fields of these names."""
    pixels = np.argwhere(TRUTH)[::7]
    fields = {mapped: MAP.ravel()[::7].astype(int), true: TRUTH.ravel()[::7]}
    return b.frame((b.centre(*pixel) for pixel in pixels), **fields)


@pytest.mark.parametrize(
    "names",
    [
        ("Classified", "GrndTruth"),
        ("class", "observed"),
        ("class", "reference"),
        ("map_class", "x2"),
    ],
)
def test_a_copy_of_the_map_is_not_taken_for_the_reference(names):
    result = rselm.assess(b.write_raster("map.tif", MAP), accuracy_points(*names))
    assert result.overall_accuracy == pytest.approx((MAP == TRUTH).ravel()[::7].mean())


@pytest.mark.parametrize("name", ["PL_MAP_CLASS", "smpl_classified", "Predicted class", "class"])
@pytest.mark.parametrize("words", [NAMES, ["A", "B", "C"]])
def test_the_maps_class_beside_an_answer_in_words_never_scores_100_percent(name, words):
    table = accuracy_points(name, "What do you see?")
    table["What do you see?"] = np.array(words)[table["What do you see?"] - 1]
    path, right = b.write_map("map.tif", MAP, words), (MAP == TRUTH).ravel()[::7].mean()
    if name != "class" and words == NAMES:  # The names and the words settle it.
        assert rselm.assess(path, table).overall_accuracy == pytest.approx(right)
        return
    with pytest.raises(rselm.InputError, match="Name the true one with `field`"):
        rselm.assess(path, table)
    named = rselm.assess(path, table, field="What do you see?")
    assert named.overall_accuracy == pytest.approx(right)


def test_a_sample_with_strata_is_weighted_without_being_asked():
    path = b.write_map("map.tif", MAP)
    points = geopandas.read_file(rselm.points(path, size=150).outputs["points"])
    rows, columns = (b.TOP - points.geometry.y) // 30, (points.geometry.x - b.LEFT) // 30
    points["class"] = TRUTH[rows.astype(int), columns.astype(int)]
    asked = rselm.assess(path, points, "a", design="stratified")
    found = rselm.assess(path, points, "b")
    assert (found.validation.design, found.methods) == ("stratified", asked.methods)
    assert f"{found.methods[0].area_adjusted.overall_accuracy:.1%}" in str(found)
    other = rselm.assess(
        b.write_map("other.tif", TRUTH.astype("uint8")), points.drop(columns="stratum_ha")
    )
    assert other.methods[0].area_adjusted is None
    assert "was not drawn from other.tif" in other.warnings[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda points: points.drop(columns="stratum"), "in a field named stratum"),
        (lambda points: points.assign(stratum=None), "in a field named stratum"),
        (lambda points: points.assign(stratum=points.stratum.where(points.index > 0)), "ids: 0"),
        (lambda points: points.assign(geometry=points.buffer(50)), "features of many pixels"),
        (lambda _: b.write_map("truth.tif", TRUTH.astype("uint8")), "in a field named stratum"),
    ],
)
def test_a_stratified_design_needs_strata_that_can_be_checked(change, message):
    path, points = b.write_map("map.tif", MAP), accuracy_points("stratum", "reference")
    assert rselm.assess(path, points, "a", design="stratified").methods[0].area_adjusted
    with pytest.raises(rselm.InputError, match=message):
        rselm.assess(path, change(points), design="stratified")


def test_the_maps_class_in_arcgis_points_serves_as_their_strata():
    points = accuracy_points("Classified", "GrndTruth")
    result = rselm.assess(b.write_map("map.tif", MAP), points, design="stratified")
    assert result.methods[0].area_adjusted.overall_accuracy == pytest.approx(0.8, abs=0.05)


def test_two_fields_that_could_each_be_the_reference_need_the_option():
    path, table = b.write_raster("map.tif", MAP), accuracy_points("class", "second")
    with pytest.raises(rselm.InputError, match="Name the true one with `field`"):
        rselm.assess(path, table)
    assert rselm.assess(path, table, field="second").overall_accuracy < 0.9


def test_arcgis_points_that_are_not_yet_labelled_are_skipped():
    table = accuracy_points("Classified", "GrndTruth")
    table.loc[300:, "GrndTruth"] = -1
    result = rselm.assess(b.write_raster("map.tif", MAP), table)
    assert result.overall_accuracy == pytest.approx((MAP == TRUTH).ravel()[::7][:300].mean())
    assert "Skipped 112 features" in said(result)


def test_a_maps_undeclared_border_is_neither_scored_nor_sampled():
    bordered = MAP.copy()
    bordered[40:] = 255
    path = b.write_raster("map.tif", bordered)
    result = rselm.assess(path, b.write_raster("truth.tif", TRUTH.astype("uint8")))
    assert result.overall_accuracy == pytest.approx((MAP == TRUTH)[:40].mean())
    assert [stratum.code for stratum in rselm.points(path).strata] == [1, 2, 3]


def test_a_reference_class_under_another_name_is_pointed_out(scene, classify):
    result, _ = classify(scene, b.polygons())
    found = rselm.assess(result.outputs["map"], b.polygons(["forests", "urban", "water"]))
    assert "similar names: forests and forest" in said(found)


def test_no_adjusted_accuracy_has_an_interval_of_zero():
    def sample(errors):
        mapped = np.repeat([0, 1], [80, 20])
        true = mapped + (np.arange(100) < errors)
        return StratifiedSample(
            np.array([0.8, 0.2]), np.array([80, 20]), mapped, mapped, true, 2, True
        )

    flawless, one_sided = sample(0), sample(10)
    # Each point stands for 1% of the map, and that is what one error would cost.
    assert flawless.overall_accuracy().margins == pytest.approx(1.96 * 0.01)
    assert flawless.users_accuracy().margins[1] == pytest.approx(1.96 / 20)
    assert flawless.producers_accuracy().margins[1] == pytest.approx(1.96 * 0.8**0.5 / 20)
    assert one_sided.users_accuracy().margins[1] == pytest.approx(1.96 / 20)
    assert one_sided.producers_accuracy().margins[0] > 0
    assert one_sided.overall_accuracy().margins == pytest.approx(1.96 * 0.8 * (7 / 64 / 79) ** 0.5)
