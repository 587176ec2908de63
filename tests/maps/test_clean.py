from pathlib import Path

import builders as b
import numpy as np
import pytest
import rasterio
from rasterio.transform import Affine

import rselm
from rselm.accuracy.sampling import random_keys

NAMES = ["Water", "Floodplain", "Oak, old", "Pine"]


def slow_sieve(values, pixels):
    """The stated rule on the whole array: the smallest patch first, to its longest border."""
    values = values.copy()
    while True:
        patches = b.patches(values)
        numbers, firsts, sizes = (
            own[int((patches == 0).any()) :]
            for own in np.unique(patches, return_index=True, return_counts=True)
        )
        for at in np.lexsort((random_keys(firsts, 0), sizes)):
            if sizes[at] >= pixels:
                return values
            inside, padded = np.pad(patches == numbers[at], 1), np.pad(values, 1)
            sides = [np.roll(inside, step, axis) & ~inside for step in (1, -1) for axis in (0, 1)]
            borders = np.bincount(np.concatenate([padded[side] for side in sides]), minlength=2)[1:]
            if borders.any():
                ties = random_keys(firsts[at] << 16 | np.arange(len(borders)), 0) / 2
                values[inside[1:-1, 1:-1]] = np.argmax(borders + ties) + 1
                break
        else:
            return values


def cleaned(values, names=None, **options):
    b.write_map("map.tif", values, names)
    return rselm.clean("map.tif", "c.tif", overwrite=True, **options), b.read("c.tif")


def smallest_with_a_neighbour(values, weights):
    patches = b.patches(values)
    touching = [
        own[(own > 0) & (other > 0) & (own != other)]
        for image in (patches, patches.T)
        for own, other in ((image[1:], image[:-1]), (image[:-1], image[1:]))
    ]
    sizes = np.bincount(patches.ravel(), np.broadcast_to(weights, values.shape).ravel())
    return sizes[np.concatenate(touching)].min(initial=np.inf)


@pytest.mark.parametrize("seed", range(3))
def test_it_equals_the_slow_rule(seed, window_side):
    values = b.speckled(seed, (20, 24), gaps=0.15)
    window_side(7)
    np.testing.assert_array_equal(cleaned(values, min_area=0.9)[1], slow_sieve(values, 10))


@pytest.mark.parametrize(("seed", "noise", "pixels"), [(0, 0.3, 6), (1, 1, 30), (2, 0.6, 300)])
def test_no_small_patch_is_left_whatever_the_windows(seed, noise, pixels, window_side):
    values = b.speckled(seed, (61, 70), noise=noise, gaps=0.2)
    result, whole = cleaned(values, min_area=0.09 * pixels)
    assert smallest_with_a_neighbour(whole, 1) >= pixels
    np.testing.assert_array_equal(whole == 0, values == 0)
    was_large = np.bincount(b.patches(values).ravel())[b.patches(values)] >= pixels
    np.testing.assert_array_equal(whole[was_large], values[was_large])
    assert result.moved.pixels == (whole != values).sum() > 0
    assert result.moved.area_ha == pytest.approx(0.09 * result.moved.pixels)
    assert [item.pixels for item in result.classes] == np.bincount(whole.ravel(), None, 5)[
        1:
    ].tolist()
    for side, jobs in ((10, 1), (23, 3), (60, 2)):
        window_side(side)
        np.testing.assert_array_equal(cleaned(values, min_area=0.09 * pixels, jobs=jobs)[1], whole)


def test_a_patch_of_exactly_the_unit_stays_and_an_island_has_no_neighbour():
    values = np.ones((9, 12), "uint8")
    values[1:3, 1:6], values[5:8, 1:4], values[:, 8:], values[4, 10] = 2, 3, 0, 3
    expected = values.copy()
    expected[5:8, 1:4] = 1
    np.testing.assert_array_equal(cleaned(values, min_area=0.9)[1], expected)


def test_the_unit_is_in_true_hectares_at_every_latitude():
    values = np.ones((80, 5), "uint8")
    values[[2, 3, 75, 76], 2] = 2  # Near 77° N a pixel has 2,800 km², and near 4° N 12,300.
    b.write_map("map.tif", values, crs="EPSG:4326", transform=Affine(1, 0, 0, 0, -1, 80))
    rselm.clean("map.tif", min_area=1e6)
    assert np.argwhere(b.read("map_clean.tif") == 2).tolist() == [[75, 2], [76, 2]]


def test_merging_comes_first_and_keeps_names_and_colours():
    values = np.array([[1, 1, 2, 2, 3, 3, 3, 3, 4]], "uint8")
    result, found = cleaned(values, NAMES, merge="floodplain = WATER", min_area=0.27)
    assert found.tolist() == [[1, 1, 1, 1, 3, 3, 3, 3, 3]]
    moves = [(item.before, item.after, item.pixels) for item in result.transitions]
    assert moves == [("Floodplain", "Water", 2), ("Pine", "Oak, old", 1)]
    assert "No region is left of these classes: Pine." in result.warnings
    with rasterio.open("c.tif") as written:
        assert written.colormap(1)[3][:3] == tuple((3 * 7919).to_bytes(3))
    assert [item.name for item in rselm.areas(result).classes] == ["Water", "Oak, old", "Pine"]


@pytest.mark.parametrize(
    ("merge", "codes", "names"),
    [
        ("Oak, old,Pine=Forest", [1, 2, 3, 3], "Water|Floodplain|Forest"),
        ({"Pine": "Forest", 3: "forest"}, [1, 2, 3, 3], "Water|Floodplain|forest"),
        ("1+2=Wet; *o*,=Wet", [1, 1, 1, 4], "Wet|Pine"),
        (["1=2", "2=1"], [2, 1, 3, 4], "Floodplain|Water|Oak, old|Pine"),
        (["Water,Floodplain=Floodplain", "4=3"], [2, 2, 3, 3], "Floodplain|Oak, old"),
        ("*=Other;Floodplain=Water", [1, 1, 3, 3], "Water|Other"),
        ("*oo*=Wet;*=Dry", [1, 2, 1, 1], "Dry|Wet"),
        ("1=Wet+2=Wet", [1, 1, 3, 4], "Wet|Oak, old|Pine"),
        ("4=300", [1, 2, 3, 300], "Water|Floodplain|Oak, old|Pine"),
    ],
)
def test_ways_to_write_a_merge(merge, codes, names):
    result, found = cleaned(np.array([[1, 2, 3, 4]], "uint8"), NAMES, merge=merge)
    assert found.tolist() == [codes]
    assert [item.name for item in result.classes] == names.split("|")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to clean"),
        ({"merge": "Water"}, "must be a class"),
        ({"merge": "Water="}, "must be a class"),
        ({"merge": "Pine,Flodplain=Water"}, "'Flodplain', which is not a class.*Floodplain"),
        ({"merge": ["Pine=Water", "Pine=Forest"]}, "both Water and Forest"),
        ({"merge": ["Floodplain=Water", "Water=Wet"]}, "Name the final class"),
        ({"merge": "Water=nodata"}, "cannot remove a class"),
        ({"min_area": -1}, "from 0"),
    ],
)
def test_refusals_write_nothing(options, message):
    with pytest.raises(rselm.RselmError, match=message):
        cleaned(np.array([[1, 2, 3, 4]], "uint8"), NAMES, **options)
    assert sorted(path.name for path in Path().iterdir()) == ["map.qml", "map.tif"]


def test_a_new_name_alone_moves_nothing():
    assert cleaned(b.speckled(0), NAMES, merge="Pine=Spruce")[0].moved.pixels == 0


def test_hectares_need_a_crs():
    b.write_map("map.tif", b.speckled(0), crs=None)
    with pytest.raises(rselm.InputError, match="no CRS"):
        rselm.clean("map.tif", min_area=1)


def test_a_replaced_map_does_not_keep_its_confidence_or_report(scene, labels):
    b.classify(scene, labels, "c.tif", confidence=True)
    cleaned(b.speckled(0), min_area=1)
    assert not [*Path().glob("c.confidence*"), *Path().glob("c.report*")]


def test_a_merged_loss_is_red_and_the_rest_is_grey():
    b.write_map("m.tif", b.speckled(0), NAMES)
    cleaned = rselm.clean("m.tif", merge=["Pine=forest loss", "Water=Water", "*=Other"])
    colours = {item.name: item.colour for item in cleaned.classes}
    assert (colours["forest loss"], colours["Other"]) == ("#d7301f", "#d9d7d2")
