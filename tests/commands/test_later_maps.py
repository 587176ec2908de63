"""One validation sample serves every later map of its ground, and that map's zones."""

import re
import shutil
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pandas
import pytest
from builders import NAMES, TRUTH, said
from PIL import Image
from rasterio.transform import Affine

import rselm
from rselm.accuracy.estimates import StratifiedSample
from rselm.accuracy.stratified import allocate


def with_errors(seed, share, truth=TRUTH):
    rng = np.random.default_rng(seed)
    shifts = (rng.random(truth.shape) < share) * rng.integers(1, truth.max(), truth.shape)
    return ((truth - 1 + shifts) % truth.max() + 1).astype("uint8")


FIRST = np.where(np.arange(60) < 54, with_errors(0, 0.2).clip(max=2), with_errors(0, 0.2))
LATER = with_errors(1, 0.12)


def cells(table):
    places = table.to_crs(b.CRS).geometry
    return ((b.TOP - places.y) // 30).astype(int), ((places.x - b.LEFT) // 30).astype(int)


def answers(table):
    return np.array(NAMES)[TRUTH[cells(table)] - 1]


@pytest.fixture
def sample():
    """Labelled points of first.tif, whose strata have very different weights."""
    b.write_map("later.tif", LATER, NAMES)
    table = geopandas.read_file(
        rselm.points(b.write_map("first.tif", FIRST, NAMES), "p.gpkg", size=300).outputs["points"]
    )
    b.save(table := table.assign(**{"class": answers(table)}), "p.gpkg", layer="points")
    return table


def estimates(path, reference, **options):
    return rselm.assess(path, reference, overwrite=True, **options).methods[0].area_adjusted


def test_stehmans_example():
    """The numerical example of Stehman (2014)."""
    mapped, true = (
        np.array(["ABCD".index(letter) for letter in text.replace(" ", "")])
        for text in (
            "AAAAAAABBB ABBBBBBBBB BBCCCCCCBB DDDDDDDDDD",
            "AAAAACBABC ABBBBBAABB CCCCCDDBBA DDDDDDDCCB",
        )
    )
    found = StratifiedSample(
        np.array([4, 3, 2, 1.0]), np.full(4, 10), np.arange(40) // 10, mapped, true, 4, True
    )
    users, producers, shares = found.users_accuracy(), found.producers_accuracy(), found.shares()
    values = [
        *shares.values[[0, 2]],
        found.overall_accuracy().values[0],
        users.values[1],
        producers.values[1],
    ]
    assert np.round(values, 3).tolist() == [0.35, 0.2, 0.63, 0.574, 0.794]
    assert found.matrix()[1, 2] == pytest.approx(0.08)
    variances = [
        *shares.variances[[0, 2]],
        found.overall_accuracy().variances[0],
        users.variances[1],
    ]
    assert np.sqrt(variances).round(3).tolist() == [0.082, 0.064, 0.085, 0.125]


@pytest.mark.parametrize(("errors", "later_errors"), [(0.2, 0.1), (0.1, 0.25), (0.15, 0.05)])
def test_the_intervals_of_another_map_hold_the_truth_93_to_98_times_in_100(errors, later_errors):
    rng = np.random.default_rng(0)
    truth = rng.choice([1, 2, 3, 4], 100_000, p=[0.55, 0.25, 0.15, 0.05])
    first, later, truth = (
        with_errors(1, errors, truth) - 1,
        with_errors(2, later_errors, truth) - 1,
        truth - 1,
    )
    sizes, held = np.bincount(first), []
    strata, counts = (
        [np.flatnonzero(first == at) for at in range(4)],
        allocate(sizes, 300, 50, True),
    )
    expected = np.append((later == truth).mean(), np.bincount(truth) / len(truth))
    for _ in range(1000):
        drawn = np.concatenate([rng.choice(*pair) for pair in zip(strata, counts, strict=True)])
        found = StratifiedSample(sizes, counts, first[drawn], later[drawn], truth[drawn], 4, False)
        parts = found.overall_accuracy(), found.shares()
        held.append(
            abs(np.hstack([p.values for p in parts]) - expected)
            <= np.hstack([p.margins for p in parts])
        )
    print("held:", np.mean(held, axis=0))
    assert np.mean(held, axis=0)[0] == pytest.approx(0.955, abs=0.025)
    assert np.mean(held, axis=0)[1:].mean() == pytest.approx(0.955, abs=0.025)


def test_a_later_map_is_measured_with_the_weights_that_the_points_carry(sample):
    pixels = np.bincount(FIRST.ravel())[sample["stratum"]]
    np.testing.assert_allclose(
        sample["weight"], 0.09 * pixels / sample.groupby("stratum")["id"].transform("size")
    )
    is_right = LATER[cells(sample)] == TRUTH[cells(sample)]
    result = rselm.assess("later.tif", sample)
    found = result.methods[0].area_adjusted
    assert result.overall_accuracy == pytest.approx(np.average(is_right, weights=sample["weight"]))
    by_stratum = sample.assign(right=is_right * 1.0).groupby("stratum")
    variance = (by_stratum["right"].sem() ** 2 * (by_stratum["weight"].sum() / 259.2) ** 2).sum()
    assert found.overall_accuracy_ci95 == pytest.approx(1.96 * variance**0.5)
    areas = [item.area_ha for item in estimates("first.tif", sample).classes]
    assert [item.area_ha for item in found.classes] == pytest.approx(areas)
    assert "Stehman" in Path(result.outputs["report_html"]).read_text("utf-8")
    assert estimates("later.tif", "p.gpkg").overall_accuracy == pytest.approx(
        result.overall_accuracy
    )


def as_collect_earth(table):
    table = table.rename(columns={"PLOTID": "plotid", "LON": "lon", "LAT": "lat"})
    table = table.rename(columns={name: f"pl_{name}" for name in table.columns[3:]})
    more = {"email": ["a@example.org", "b@example.org"] * 150, "flagged": [False] * 299 + [True]}
    return table.assign(**more, **{"What is here?": table["pl_class"], "pl_class": None})


@pytest.mark.parametrize(
    "save",
    [
        lambda table: table.to_csv("back.csv", index=False),
        lambda table: table[::-1].to_csv("back.csv", sep=";", decimal=",", index=False),
        lambda table: as_collect_earth(table).to_csv("back.csv", index=False),
        lambda table: pandas.concat([table, table[:50]]).to_csv("back.csv", index=False),
    ],
)
def test_the_weights_come_back_through_a_csv(save, sample):
    expected = estimates("later.tif", sample)
    rselm.points("first.tif", "p.csv", size=300)
    assert Path("p.csv").read_text("utf-8").startswith("LON,LAT,PLOTID,")
    Path("first.tif").unlink()
    save(pandas.read_csv("p.csv").assign(**{"class": sample["class"]}))
    found = estimates("later.tif", "back.csv", design="stratified")
    assert (found.overall_accuracy, found.overall_accuracy_ci95) == pytest.approx(
        (expected.overall_accuracy, expected.overall_accuracy_ci95)
    )


@pytest.mark.parametrize("how", ["name", "name after the id", "description", "folder"])
def test_the_weights_come_back_from_google_earth(how, sample):
    rselm.points("first.tif", "p.kml", size=300)
    head, *marks, tail = re.split(
        r"(?=<Placemark>)|(?=</Document>)", Path("p.kml").read_text("utf-8")
    )
    changes = {
        "name": (r"point \d+", "{}"),
        "name after the id": ("</name>", ": {}</name>"),
        "description": ("</name>", "</name><description>{}</description>"),
    }
    pairs = [*zip(marks, sample["class"], strict=True)]
    if how == "folder":
        marks = [
            f"<Folder><name>{name}</name>{''.join(m for m, own in pairs if own == name)}</Folder>"
            for name in NAMES
        ]
    else:
        marks = [
            re.sub(changes[how][0], changes[how][1].format(name), mark) for mark, name in pairs
        ]
    Path("p.kml").write_text(head + "".join(marks) + tail, "utf-8")
    assert estimates("later.tif", "p.kml").overall_accuracy == pytest.approx(
        estimates("later.tif", sample).overall_accuracy
    )
    with pytest.raises(rselm.OutputError, match="300 labelled points"):
        rselm.points("first.tif", "p.kml", overwrite=True)


def test_points_of_an_earlier_release_get_their_weights_from_their_map(sample):
    b.save(sample[["id", "stratum", "class", "geometry"]], "first_points.gpkg")
    expected = estimates("later.tif", sample).overall_accuracy
    assert estimates("later.tif", "first_points.gpkg").overall_accuracy == pytest.approx(expected)
    shutil.copy("later.tif", "first.tif")
    with pytest.raises(rselm.InputError, match="does not say how large its strata are"):
        estimates("later.tif", "first_points.gpkg", design="stratified")


def test_skipped_points_leave_their_weight_to_the_rest_of_their_stratum(sample):
    kept = sample[(sample["stratum"] != 2) | (sample["id"] % 2 == 0)]
    weights = kept["stratum_ha"] / kept.groupby("stratum")["id"].transform("size")
    expected = np.average(LATER[cells(kept)] == TRUTH[cells(kept)], weights=weights)
    blanks = sample.assign(**{"class": kept["class"]})
    assert [estimates("later.tif", it).overall_accuracy for it in (kept, blanks)] == pytest.approx(
        [expected] * 2
    )


def test_a_part_of_the_ground_and_a_coarser_grid_are_served(sample):
    part = sample[cells(sample)[0] < 20]
    found = estimates(b.write_map("part.tif", LATER[:20], NAMES), sample)
    assert found.overall_accuracy == pytest.approx(
        np.average(LATER[cells(part)] == TRUTH[cells(part)], weights=part["weight"])
    )
    assert sum(item.area_ha for item in found.classes) == pytest.approx(108)
    assert estimates("part.tif", sample.assign(**{"class": part["class"]})) == found
    coarse = b.write_map(
        "coarse.tif", LATER[::4, ::4], NAMES, transform=b.TRANSFORM * Affine.scale(4)
    )
    assert rselm.assess(coarse, "p.gpkg").validation.pixels == 300


def test_merged_classes_need_their_rule_and_then_match(sample):
    merged = rselm.clean("later.tif", merge="urban,water=open")
    with pytest.raises(rselm.InputError, match=r"has the class urban.*urban=open"):
        rselm.assess(merged, sample)
    is_right = (LATER[cells(sample)] == 1) == (sample["class"] == "forest")
    for path in (merged, "later.tif"):
        assert estimates(path, sample, merge="urban,water=open").overall_accuracy == pytest.approx(
            np.average(is_right, weights=sample["weight"])
        )
    assert (
        estimates(merged, sample, merge=["urban=open", "water=none of these"])
        .classes[-1]
        .users_accuracy
        is None
    )


@pytest.mark.parametrize("has_its_map", [True, False])
@pytest.mark.parametrize("later", ["clear", "clouds elsewhere", "shifted"])
def test_a_map_of_ground_that_was_not_sampled_is_refused(later, has_its_map):
    rows = np.arange(48)[:, None]
    table = geopandas.read_file(
        rselm.points(b.write_map("first.tif", FIRST * (rows > 3), NAMES), size=300).outputs[
            "points"
        ]
    )
    b.save(table.assign(**{"class": answers(table)}), "p.gpkg")
    image = LATER * {"clear": rows >= 0, "clouds elsewhere": rows < 44, "shifted": rows > 3}[later]
    b.write_map("later.tif", image, NAMES, transform=b.at_corner(0, 6 * (later == "shifted")))
    if not has_its_map:
        Path("first.tif").unlink()
    with pytest.raises(rselm.InputError, match=r"is ground that p\.gpkg was not drawn from"):
        rselm.assess("later.tif", "p.gpkg")


def test_a_map_that_was_trained_on_the_points_is_refused(sample, noisy_scene, labels):
    points = sample[["class", "geometry"]]
    result = b.classify(
        noisy_scene, pandas.concat([b.polygons(), points[:120]]), "a.tif", save_model="m.rselm"
    )
    for trained in (
        result,
        rselm.predict("m.rselm", noisy_scene, "b.tif"),
        rselm.clean(result, min_area=1),
        b.classify(noisy_scene, points.assign(geometry=points.buffer(40))[:120], "e.tif"),
    ):
        with pytest.raises(rselm.InputError, match="was trained on points of"):
            rselm.assess(trained, sample)
    for fair in (
        b.classify(noisy_scene, b.points(), "c.tif"),
        b.classify(noisy_scene, labels, "d.tif", validation=points),
    ):
        assert rselm.assess(fair, sample).validation.design == "stratified"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(stratum_ha=table["id"]), "one number for all its points"),
        (lambda table: table.assign(PLOTID=table["id"] // 2), "Keep one row for each plot"),
    ],
)
def test_a_sample_whose_design_is_broken_is_refused(change, message, sample):
    with pytest.raises(rselm.InputError, match=message):
        rselm.assess("later.tif", change(sample))


ZONES = b.frame(
    [b.square(0, 0, 24, 60), b.square(24, 0, 30, 60), b.square(0, 0, 3), b.square(0, 0, 48, 60)],
    name=["north", "=south", "corner", "every"],
)


def test_zones_get_areas_with_intervals_unless_their_points_are_too_few(sample):
    result = rselm.assess("later.tif", sample, "a", zones=ZONES)
    north, south, corner, _ = result.methods[0].area_adjusted.zones
    inside = sample[cells(sample)[0] < 24]
    gains = (inside["class"] == "forest") * 1 - (LATER[cells(inside)] == 1)
    expected = 0.09 * (LATER[:24] == 1).sum() + 129.6 * np.average(gains, weights=inside["weight"])
    assert (north.points, north.classes[0].area_ha) == (len(inside), pytest.approx(expected))
    assert all(
        abs(item.area_ha - 43.2) < 1.5 * item.area_ha_ci95 for item in north.classes + south.classes
    )
    assert (corner.has_too_few, corner.classes[0].area_ha) == (True, None)
    assert "too few points for an estimate: corner" in said(result)
    table = pandas.read_csv("a.estimates.csv")
    assert table["zone"].unique().tolist() == ["all", "north", "'=south", "corner", "every"]
    assert table["area_ha"][3] == pytest.approx(expected)
    own = estimates("first.tif", sample, zones=ZONES)
    for whole, every in zip(own.classes, own.zones[3].classes, strict=True):
        assert (every.area_ha, every.area_ha_ci95) == pytest.approx(
            (whole.area_ha, whole.area_ha_ci95)
        )
    with pytest.raises(rselm.InputError, match="needs a stratified random sample"):
        rselm.assess("later.tif", b.polygons(), "b", zones=ZONES)
    rselm.assess("later.tif", b.polygons(), "a", overwrite=True)
    assert not Path("a.estimates.csv").exists()


def test_plot_draws_the_estimates_however_their_table_was_saved(sample):
    result = rselm.assess("later.tif", sample, "a", zones=ZONES)
    figure = rselm.plot("a.estimates.csv", "a.svg", credits="Points: <ours>")
    text = Path("a.svg").read_text("utf-8")
    forest = result.methods[0].area_adjusted.classes[0]
    assert figure.kind == "estimates"
    for words in (
        f">{forest.area_ha:.0f} ± {forest.area_ha_ci95:.0f}<",
        ">=south<",
        "corner: too few",
        "&lt;ours&gt;",
    ):
        assert words in text
    rselm.plot("a.estimates.csv", "first.png", dpi=60)
    pandas.read_csv("a.estimates.csv").to_csv("a.estimates.csv", sep=";", decimal=",", index=False)
    assert (
        Image.open(rselm.plot("a.estimates.csv", dpi=60).outputs["figure"]).tobytes()
        == Image.open("first.png").tobytes()
    )
    Path("other.csv").write_text("a,b\n1,2\n")
    with pytest.raises(rselm.InputError, match="Cannot draw"):
        rselm.plot("other.csv")


@pytest.mark.parametrize("path", ["first.tif", "later.tif"])
def test_a_sample_that_is_labelled_on_one_side_only_is_refused(sample, path):
    rows, _ = cells(sample)
    with pytest.raises(rselm.InputError, match="lie to one side of the map"):
        rselm.assess(path, sample.assign(**{"class": sample["class"].where(rows < 30)}))
    stopped_early = sample.assign(**{"class": sample["class"].where(sample.index < 150)})
    assert rselm.assess(path, stopped_early).validation.design == "stratified"


def test_a_misspelt_class_is_traced_to_its_namesake(sample):
    sample.loc[sample.index[sample["class"] == "forest"][:3], "class"] = "watter"
    with pytest.raises(rselm.InputError, match="watter=water"):
        rselm.assess("later.tif", sample)


def test_a_zone_named_all_is_not_the_whole_map_and_any_encoding_is_drawn(sample):
    zones = b.frame([b.square(0, 0, 24, 60), b.square(24, 0, 24, 60)], name=["all", "Süd"])
    rselm.assess("later.tif", sample, "a", zones=zones)
    table = pandas.read_csv("a.estimates.csv")
    assert {*table["zone"]} == {"all", "all (zone)", "Süd"}
    table.to_csv("a.estimates.csv", index=False, encoding="cp1252")
    rselm.plot("a.estimates.csv", "a.svg", encoding="cp1252")
    assert ">Süd<" in Path("a.svg").read_text("utf-8")
