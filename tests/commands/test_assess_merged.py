import builders as b
import numpy as np
import pytest

import rselm

NAMES = ["Water", "Floodplain", "Forest"]


def test_the_merging_applies_to_the_map_and_the_reference():
    b.write_map("map.tif", b.TRUTH.astype("uint8"), NAMES)
    reference = b.polygons(["Floodplain", "lake", "oak"])
    merge = ["Floodplain,Lake=Water", "Oak=Forest"]
    result = rselm.assess("map.tif", reference, merge=merge)
    assert [(item.code, item.name) for item in result.classes] == [(1, "Water"), (3, "Forest")]
    assert result.methods[0].confusion == [[128, 0], [0, 64]]
    assert [area.pixels for area in result.methods[0].areas] == [1920, 960]
    assert not result.warnings
    codes = rselm.assess("map.tif", b.polygons([2, 1, 3]), "codes", merge="Floodplain=Water")
    assert codes.methods[0].confusion == result.methods[0].confusion
    cleaned = rselm.clean("map.tif", merge="Floodplain=Water")
    assert rselm.assess(cleaned, reference, merge=merge).methods[0].confusion == [[128, 0], [0, 64]]


def test_merged_strata_keep_their_own_weights():
    values = np.ones((40, 50), "uint8")
    values[0], values[20:] = 2, 3  # The strata have 950, 50 and 1,000 pixels.
    b.write_map("map.tif", values, NAMES)
    wrong = {1: 2, 2: 10, 3: 4}  # Of 20 points in each stratum.
    rows = [
        (b.centre(row, at), code, "Forest" if (code < 3) == (at < wrong[code]) else NAMES[code % 2])
        for code, row in ((1, 5), (2, 0), (3, 30))
        for at in range(20)
    ]
    shapes, strata, names = zip(*rows, strict=True)
    sample = b.frame(shapes, stratum=strata, **{"class": names})
    result = rselm.assess("map.tif", sample, design="stratified", merge="Floodplain=Water")
    water, forest = result.methods[0].area_adjusted.classes
    # These are the textbook estimates of a stratified mean.
    sizes, is_water = np.array([950, 50, 1000]), np.array([18, 10, 4]) / 20
    variances = sizes**2 * is_water * (1 - is_water) / 19
    assert water.area_ha == pytest.approx(0.09 * sizes @ is_water)
    assert water.area_ha_ci95 == pytest.approx(1.96 * 0.09 * np.sqrt(variances.sum()))
    assert water.users_accuracy == pytest.approx(sizes[:2] @ is_water[:2] / 1000)
    assert water.users_accuracy_ci95 == pytest.approx(1.96 * np.sqrt(variances[:2].sum()) / 1000)
    assert forest.producers_accuracy == pytest.approx(800 / (sizes @ (1 - is_water)))
    cleaned = rselm.clean("map.tif", merge="Floodplain=Water")
    with pytest.raises(rselm.InputError, match="how large its strata are"):
        rselm.assess(cleaned, sample, design="stratified", merge="Floodplain=Water")
