"""Legends and styles in the forms in which land-cover products publish them."""

from pathlib import Path

import builders as b
import numpy as np
import pytest

import rselm

FINE = {3: "Forest Formation", 4: "Savanna Formation", 15: "Pasture"}
CODES = np.array([0, *FINE], "uint8")[b.TRUTH]


def ramp(kind, items):
    entries = "".join(
        f'<item value="{value}" label="{label}" color="#1020{at}0"/>'
        for at, (value, label) in enumerate(items)
    )
    return f'<qgis><colorrampshader colorRampType="{kind}">{entries}</colorrampshader></qgis>'


FORMS = {
    "levels.csv": "code,level1,level2\n3,Forest,Forest Formation\n4,Forest,Savanna Formation\n"
    "15,Farming,Pasture\n",
    "spellings.csv": "code,level1,level2\n3,Forest,Forest Formation\n4,FOREST.,Savanna Formation\n"
    "15,Farming,Pasture\n",
    "two codes.csv": "GRID_CODE;CLC_CODE;LABEL1;LABEL3;RGB\n"
    "3;311;Woods;Forest Formation;000-166-000\n4;312;Woods;Savanna Formation;077-255-000\n"
    "15;231;Farms;Pasture;230-230-077\n",
    "second code.csv": "CLC_CODE,Value,LABEL3\n311,3,Forest Formation\n312,4,Savanna Formation\n"
    "231,15,Pasture\n",
    "export.txt": "# QGIS Generated Color Map Export File\nINTERPOLATION:EXACT\n"
    + "".join(f"{code},10,20,{code},255,{name}\n" for code, name in FINE.items()),
    "export.clr": "".join(f"{code} 10 20 {code} 255 {name}\n" for code, name in FINE.items()),
    "exact.qml": ramp("EXACT", FINE.items()),
    "steps.qml": ramp("DISCRETE", zip((3.5, 10, "inf"), FINE.values(), strict=True)),
}


def names_by_code(*arguments, **options):
    return {row.code: row.name for row in rselm.areas(*arguments, overwrite=True, **options).areas}


@pytest.mark.parametrize("name", FORMS)
def test_each_code_gets_its_own_finest_name(name):
    Path(name).write_text(FORMS[name])
    assert names_by_code(b.write_map("m.tif", CODES), legend=name) == FINE


def test_a_style_in_steps_beside_a_map_names_each_code_by_its_range():
    Path("m.qml").write_text(ramp("DISCRETE", [(5, "Natural"), ("inf", "Farming")]))
    rows = rselm.areas(b.write_map("m.tif", CODES)).areas
    assert {row.name: row.pixels for row in rows} == {"Natural": 1920, "Farming": 960}


def test_a_ramp_that_is_labelled_with_numbers_names_no_class():
    Path("m.qml").write_text(ramp("INTERPOLATED", [(3, "3.0000"), (4, "4 - 9 m"), (15, "15")]))
    assert names_by_code(b.write_map("m.tif", CODES)) == {3: "3", 4: "4", 15: "15"}


@pytest.mark.parametrize("form", ["1.{at}. {name}", "{code} - {name}", "{code} {name}"])
def test_numbered_names_match_the_same_names_without_numbers(form, classify, scene):
    rows = (
        f"{code},{form.format(at=at, code=code, name=FINE[code])}" for at, code in enumerate(FINE)
    )
    Path("l.csv").write_text("\n".join(["code,name", *rows]))
    found = classify(scene, b.polygons(list(FINE.values())[::-1]), legend="l.csv")[1]
    np.testing.assert_array_equal(found, CODES[:, ::-1])


def test_a_class_called_no_data_is_fill():
    Path("l.csv").write_text("code,name\n3,Forest\n4,Savanna\n15,No data\n")
    found = names_by_code(b.write_map("m.tif", CODES), legend="l.csv")
    assert found == {3: "Forest", 4: "Savanna"}


@pytest.mark.parametrize(("rule", "name"), [("3,4=3", FINE[3]), ("3,4=Natural", "Natural")])
def test_a_merge_by_code_keeps_the_legends_names_and_compares_the_same(rule, name):
    Path("l.csv").write_text(FORMS["levels.csv"])
    b.write_map("m.tif", CODES)
    b.write_map("later.tif", np.where(CODES == 3, 4, CODES))
    options = {"legend": "l.csv", "merge": rule}
    cleaned = rselm.clean("m.tif", **options)
    assert {item.name: item.pixels for item in cleaned.classes} == {name: 1920, "Pasture": 960}
    assert rselm.change("m.tif", "later.tif", **options).changed.pixels == 0
    checked = rselm.assess("m.tif", b.polygons([4, 3, 15]), **options)
    assert checked.overall_accuracy == 1
    assert {item.name for item in checked.classes} == {name, "Pasture"}


def test_the_codes_that_rselm_made_up_are_not_matched_to_a_legend_of_other_names(scene, labels):
    b.classify(scene, labels, "m.tif")
    Path("l.csv").write_text("code,name\n1,Wasser\n2,Wald\n3,Stadt\n")
    with pytest.raises(rselm.InputError, match="Use the same names"):
        rselm.areas("m.tif", legend="l.csv")


def test_a_huge_table_is_refused_before_its_rows_are_read(monkeypatch):
    monkeypatch.setattr("rselm.map_files.user_legend.table_rows", pytest.fail)
    Path("l.csv").write_text("code,name\n" + "1,a\n" * 1_000_000)
    with pytest.raises(rselm.InputError, match="has over 20,000 rows"):
        rselm.areas(b.write_map("m.tif", CODES), legend="l.csv")
