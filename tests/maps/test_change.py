import json
import re
from pathlib import Path
from xml.etree import ElementTree

import builders as b
import geopandas
import numpy as np
import pytest
import rasterio
from rasterio.transform import Affine
from scipy.spatial.distance import pdist

import rselm

NAMES = ["forest", "urban", "water", "crop"]
BEFORE, AFTER = b.speckled(0), b.speckled(1)


@pytest.fixture(autouse=True)
def _maps(window_side):
    window_side(16)
    b.write_map("before.tif", BEFORE, NAMES)
    b.write_map("after.tif", AFTER, NAMES)


def changed(**options):
    result = rselm.change("before.tif", "after.tif", "c.tif", overwrite=True, **options)
    return result, {(item.before, item.after): item.pixels for item in result.transitions}


def crossed(before, after, names=NAMES):
    table = np.zeros((len(names) + 1,) * 2, int)
    np.add.at(table, (before, after), 1)
    return {(names[i], names[j]): n for (i, j), n in np.ndenumerate(table[1:, 1:]) if n}


def codes(before, after):
    return np.where((before > 0) & (after > 0), before.astype(int) * 100 + after, 0)


def test_the_map_the_matrix_and_the_gains_equal_numpys():
    result, found = changed()
    assert found == crossed(BEFORE, AFTER)
    np.testing.assert_array_equal(b.read("c.tif"), codes(BEFORE, AFTER))
    water, both = result.classes[2], (BEFORE > 0) & (AFTER > 0)
    assert water.gain.pixels == (both & (BEFORE != 3) & (AFTER == 3)).sum()
    assert water.loss.pixels == (both & (BEFORE == 3) & (AFTER != 3)).sum()
    assert water.after.area_ha == pytest.approx(0.09 * (AFTER == 3).sum())
    header, forest, *_ = b.read_csv("c.transitions.csv")
    assert header[1:5] == NAMES
    assert float(forest[3]) == pytest.approx(0.09 * found["forest", "water"])
    assert json.loads(Path("c.report.json").read_text("utf-8")) == result.to_dict()
    style = {e.get("value"): e for e in ElementTree.parse("c.qml").iter("paletteEntry")}
    assert [style[code].get("label") for code in ("101", "103")] == [
        "unchanged forest",
        "forest to water",
    ]
    assert len({entry.get("color") for entry in style.values()}) == len(found)


@pytest.mark.slow
def test_thirty_classes_go_on_to_the_other_commands():
    names = [f"kind {letter}{other}" for letter in "abcde" for other in "uvwxyz"]
    before, after = np.random.default_rng(0).integers(0, 31, (2, 48, 64), "uint8")
    for path, values in (("before.tif", before), ("after.tif", after)):
        b.write_map(path, values, names)
    result, found = changed()
    assert found == crossed(before, after, names)
    assert len(found) > 800
    np.testing.assert_array_equal(b.read("c.tif"), codes(before, after))
    assert [row.pixels for row in rselm.areas(result).areas] == list(found.values())
    assert rselm.polygons(result).polygons == b.patches(codes(before, after)).max()
    with pytest.raises(rselm.InputError, match="rselm clean --merge"):
        rselm.points(result)
    merged = rselm.clean(result, merge=["unchanged *=stable", "* to *=change"], min_area=0.01)
    stable = ((before == after) & (before > 0)).sum()
    assert (merged.classes[0].name, merged.classes[0].pixels) == ("stable", stable)


def test_classes_are_matched_by_name_and_not_by_code():
    b.write_map(
        "after.tif",
        np.uint8([0, 9, 1, 2, 3])[AFTER],
        {1: "Urban", 2: "WATER", 3: "snow", 9: "forest"},
    )
    expected = crossed(BEFORE, np.where(AFTER == 4, 5, AFTER), [*NAMES, "snow"])
    assert changed()[1] == expected
    assert changed(merge="snow=crop")[1] == crossed(BEFORE, AFTER)


def test_a_map_with_no_names_is_matched_by_code():
    Path("before.qml").unlink()
    assert changed()[1] == crossed(BEFORE, AFTER)
    assert changed(merge="crop=forest")[1] == crossed(
        *(np.where(v == 4, 1, v) for v in (BEFORE, AFTER))
    )


def test_maps_that_share_no_name_are_refused_until_merged():
    german = ["Acker", "Wasser", "Stadt", "Wald"]
    b.write_map("after.tif", (5 - AFTER) % 5, german)
    with pytest.raises(rselm.InputError, match=r"share no class name.*`merge="):
        changed()
    assert changed(merge=dict(zip(german, NAMES[::-1], strict=True)))[1] == crossed(BEFORE, AFTER)


def test_a_shifted_map_is_compared_where_both_lie():
    b.write_map("after.tif", AFTER, NAMES, transform=b.at_corner(5, -7))
    result, found = changed()
    assert found == crossed(BEFORE[5:, :-7], AFTER[:-5, 7:])
    np.testing.assert_array_equal(b.read("c.tif"), codes(BEFORE[5:, :-7], AFTER[:-5, 7:]))
    assert result.scene.bounds[::3] == (b.LEFT, b.TOP - 150)
    assert not result.warnings


def test_a_finer_map_in_another_crs_is_read_at_the_centres():
    crs = "+proj=tmerc +lon_0=15 +k=0.9996 +x_0=0 +datum=WGS84"  # UTM without its false easting.
    transform = Affine(10, 0, b.LEFT - 500_000, 0, -10, b.TOP)
    b.write_map("after.tif", AFTER.repeat(3, 0).repeat(3, 1), NAMES, crs=crs, transform=transform)
    result, found = changed()
    assert found == crossed(BEFORE, AFTER)
    assert "on another grid" in result.warnings[0]


def test_maps_of_different_places_are_refused():
    for corner in (1000, 37):
        b.write_map("after.tif", AFTER, NAMES, transform=b.at_corner(corner, 0))
        with pytest.raises(rselm.InputError, match=r"do not overlap|share no pixel"):
            changed()
    assert not Path("c.tif").exists()


def test_small_patches_of_change_count_as_unchanged():
    patches = b.patches(np.where(BEFORE != AFTER, codes(BEFORE, AFTER), 0))
    is_small = (patches > 0) & (np.bincount(patches.ravel())[patches] < 5)
    expected = np.where(is_small, BEFORE, AFTER)
    result, found = changed(min_area=0.45)
    assert found == crossed(BEFORE, expected)
    np.testing.assert_array_equal(b.read("c.tif"), codes(BEFORE, expected))
    assert result.too_small.pixels == is_small.sum()


def test_doubtful_change_is_left_out():
    with pytest.raises(rselm.InputError, match=r"before\.confidence\.tif.*`confidence=True`"):
        changed(min_confidence=0.5)
    confidence = np.random.default_rng(0).random((2, *BEFORE.shape), "float32")
    for name, values in zip(("before", "after"), confidence, strict=True):
        b.write_raster(f"{name}.confidence.tif", values)
    is_doubtful = (confidence.min(axis=0) < 0.3) & (BEFORE != AFTER) & (codes(BEFORE, AFTER) > 0)
    result, found = changed(min_confidence=0.3)
    assert found == crossed(BEFORE[~is_doubtful], AFTER[~is_doubtful])
    np.testing.assert_array_equal(b.read("c.tif") == 10_000, is_doubtful)
    assert result.doubtful.pixels == is_doubtful.sum()
    b.write_raster("after.confidence.tif", 100 * confidence[1])
    with pytest.raises(rselm.InputError, match="values above 1"):
        changed(min_confidence=0.3)


def test_points_and_assess_give_the_true_area_of_change():
    before, truth = b.TRUTH.astype("uint8"), b.TRUTH.astype("uint8")
    truth[:20, :15] = 2
    after = truth.copy()
    after[20:30, :15] = 2  # This third of the mapped change is an error.
    for path, values in (("before.tif", before), ("after.tif", after)):
        b.write_map(path, values, b.NAMES)
    result = changed()[0]
    sample = rselm.points(result, "p.gpkg", size=600)
    assert 'value="water to forest"' in Path("p.qml").read_text("utf-8")
    points = geopandas.read_file("p.gpkg")
    at = tuple(np.int32([(b.TOP - points.geometry.y) // 30, (points.geometry.x - b.LEFT) // 30]))
    names = np.array(b.NAMES)[before[at] - 1], np.array(b.NAMES)[truth[at] - 1]
    points["class"] = [
        f"unchanged {x}" if x == y else f"{x} to {y}" for x, y in zip(*names, strict=True)
    ]
    b.save(points, "p.gpkg", layer="points")
    adjusted = rselm.assess(result, sample, design="stratified").methods[0].area_adjusted
    [loss] = [item for item in adjusted.classes if item.code == 102]
    assert abs(loss.area_ha - 300 * 0.09) < loss.area_ha_ci95 < 150 * 0.09


@pytest.mark.parametrize(("classes", "nodata"), [(2, None), (3, 255)])
def test_zero_is_a_class_in_a_map_of_two_values_or_if_the_other_map_says_so(classes, nodata):
    before, after = (b.speckled(seed, classes=classes, gaps=0) - 1 for seed in (0, 1))
    b.write_raster("a.tif", before)
    b.write_raster("b.tif", after, nodata=nodata)
    assert rselm.change("a.tif", "b.tif").changed.pixels == (before != after).sum()


def test_a_mask_holds_on_another_grid_and_hides_its_values():
    fine = AFTER.repeat(2, 0).repeat(2, 1)
    fine[:20] = 99
    b.write_map("after.tif", fine, NAMES, transform=b.TRANSFORM * Affine.scale(0.5))
    with rasterio.open("after.tif", "r+") as target:
        target.write_mask(fine != 99)
    result, found = changed()
    assert found == crossed(BEFORE[10:], AFTER[10:])
    assert [item.name for item in result.classes] == NAMES


@pytest.mark.parametrize("options", [{}, {"min_area": 0.5}])
def test_before_and_after_are_the_areas_of_the_two_maps(options):
    maps = [b.speckled(seed, gaps=0.1) for seed in (1, 2)]
    paths = [b.write_map(f"{at}.tif", own, list("abcd")) for at, own in enumerate(maps)]
    result = rselm.change(*paths, "c.tif", **options)
    found = [(item.before.pixels, item.after.pixels) for item in result.classes]
    assert found == [tuple(np.sum(own == code) for own in maps) for code in (1, 2, 3, 4)]
    assert "Not counted" in str(result)
    page = Path("c.report.html").read_text("utf-8")
    for name, values in zip(("Before", "After"), maps, strict=True):
        key = re.search(rf"<h3>{name}.*?</ul>", page, re.S)[0]
        shown = re.findall(r'quiet">([\d.]+)', key)
        assert list(map(float, shown)) == pytest.approx(
            0.09 * np.bincount(values.ravel())[1:], abs=0.06
        )


@pytest.mark.parametrize("classes", [2, 5, 8])
def test_no_two_transitions_look_alike(classes):
    codes = (np.indices((classes, classes)) + 1).astype("uint8")
    names = ["forest", "mixed forest", "woodland", "water", "lake", "crop", "grass", "town"]
    paths = [b.write_map(f"{at}.tif", own, names[:classes]) for at, own in enumerate(codes)]
    rselm.change(*paths, "c.tif")
    colours = re.findall(r'paletteEntry [^>]*color="#(\w{6})"', Path("c.qml").read_text("utf-8"))
    colours = np.array([list(bytes.fromhex(own)) for own in colours])
    assert len(colours) == classes**2
    assert pdist(colours).min() > 10
