"""Which field holds the classes, and what its values mean."""

import builders as b
import numpy as np
import pytest
from builders import NAMES, TRUTH, counts, said

import rselm

CLEAN = dict.fromkeys(NAMES, 64)


@pytest.mark.parametrize(
    ("fields", "codes"),
    [
        ({"Class": NAMES}, [1, 2, 3]),
        ({"label": NAMES, "surveyor": ["a", "b", "b"]}, [1, 2, 3]),
        ({"classname": NAMES, "classvalue": [7, 8, 9], "RED": [1, 2, 3]}, [7, 8, 9]),
        (
            {"MC_ID": [4, 5, 6], "MC_name": NAMES, "C_ID": [1, 1, 2], "C_name": list("aab")},
            [4, 5, 6],
        ),
        ({"id": [10.0, 20.0, 30.0], "Landuse": NAMES}, [10, 20, 30]),
        ({"habitat": NAMES}, [1, 2, 3]),
        ({"Classcode": [1, 2, 3], "Classname": NAMES, "Classvalue": [4, 5, 6]}, [4, 5, 6]),
        ({"type": ["train", "test", "test"], "lc_2020": NAMES}, [1, 2, 3]),
        ({"type": NAMES, "surveyor": ["a", "b", "b"]}, [1, 2, 3]),
    ],
)
def test_the_class_field_is_found_and_said(fields, codes, scene):
    table = b.frame(
        b.polygons().geometry, row=range(12), **{k: np.repeat(v, 4) for k, v in fields.items()}
    )
    found = rselm.info(scene, table)
    assert [(item.code, item.name) for item in found.classes] == list(
        zip(codes, NAMES, strict=True)
    )
    assert any(name in said(found) for name in fields)


def test_an_unclear_field_is_listed_with_samples_and_settled_by_the_option(scene, classify):
    table = b.polygons(field="first").assign(second=list("ab") * 6)
    with pytest.raises(
        rselm.InputError, match=r'first \(forest, urban, water\), second \(a, b\).*`field="first"`'
    ):
        classify(scene, table)
    with pytest.raises(rselm.InputError, match="has no field 'third'"):
        classify(scene, table, field="third")
    assert counts(b.sampled(scene, table, field="FIRST")) == CLEAN


def test_a_row_number_is_not_a_class(scene, classify):
    for name in ("ref", "label"):
        table = b.polygons().assign(**{name: [f"P{n}" for n in range(12)]})
        assert counts(b.sampled(scene, table)) == CLEAN
    with pytest.raises(rselm.InputError, match="Cannot tell which field"):
        classify(scene, b.frame(b.polygons().geometry, id=range(12)))


def test_one_mistyped_code_is_named(scene):
    table = b.polygons().assign(code=[7, 7, 8, 7] + [8] * 4 + [9] * 4)
    assert "disagrees with class in 1 feature (ids: 2)" in said(rselm.info(scene, table))


def test_spellings_of_one_name_are_merged(scene):
    table = b.polygons(["Bare land", "Floodplain", "water"])
    table.loc[[0, 1, 4, 8], "class"] = ["Bare land ", "bare\xa0 land", "floodplain", "water."]
    result = b.sampled(scene, table)
    assert counts(result) == {"Bare land": 64, "Floodplain": 64, "water": 64}
    assert "'Floodplain' and 'floodplain'" in said(result)


@pytest.mark.parametrize(
    "other",
    [
        {"Type": ["Polygon", "Rectangle"] * 6},
        {"Category": list("ab") * 6},
        {"label": [f"P{n}" for n in range(12)]},
    ],
    ids=lambda other: next(iter(other)),
)
def test_a_vague_name_does_not_outrank_values_that_name_cover(other, scene, classify):
    with pytest.raises(rselm.InputError, match=r'Cannot tell.*`field="Vegetation"`'):
        classify(scene, b.polygons(field="Vegetation").assign(**other))


def test_an_empty_field_is_not_suggested(scene, classify):
    with pytest.raises(rselm.InputError, match="Add one named class and fill it in"):
        classify(scene, b.frame(b.polygons().geometry, id=[None] * 12))


def test_a_second_version_of_the_classes_is_pointed_out(scene):
    table = b.polygons().assign(earlier=lambda table: ["water", *table["class"][1:]])
    assert "class and earlier of the labels GeoDataFrame hold the same" in said(
        rselm.info(scene, table)
    )


@pytest.mark.parametrize(
    ("spellings", "merged"),
    [
        (("Built-up", "Built up"), True),
        (("Bare land", "Bareland"), True),
        (("Tar\u0131m", "TARIM"), True),
        (("tree", "trees"), False),
        (("Forest", "Forrest"), False),
    ],
)
def test_near_spellings_are_merged_or_pointed_out(spellings, merged, scene):
    table = b.polygons([spellings[0], "Crop 1", "Crop 2"])
    table.loc[0, "class"] = spellings[1]
    found = rselm.info(scene, table)
    assert len(found.classes) == (3 if merged else 4)
    [remark] = [text for text in found.notes if "Merged" in text] if merged else found.warnings
    assert remark.startswith("Merged" if merged else "Kept apart")
    assert "Crop" not in remark
    assert len(found.warnings) == (not merged)


@pytest.mark.parametrize(
    ("stray", "codes"), [("?", [2, 3, 10]), ("#REF!", [2, 3, 10]), ("urban", [2, 3, 10, 11])]
)
def test_a_stray_text_among_codes_changes_no_code(stray, codes, scene):
    table = b.polygons(["10", "2", "3"])
    table.loc[5, "class"] = stray
    found = rselm.info(scene, table)
    assert [item.code for item in found.classes] == codes
    assert "(ids: 5)" in said(found)


def test_codes_with_a_point_are_classes_once_that_is_confirmed(scene, classify):
    table = b.polygons(["1.1", "1.10", "2.1"])
    with pytest.raises(rselm.InputError, match='say so with `field="class"`'):
        classify(scene, table)
    np.testing.assert_array_equal(b.mapped(scene, table, field="class"), TRUTH)
    with pytest.raises(rselm.InputError, match="fractions, not classes"):
        classify(scene, table.assign(ndvi=np.arange(12) / 13), field="ndvi")


@pytest.mark.parametrize("name", ["cover", "age_class", "class_conf"])
@pytest.mark.parametrize("habitats", [NAMES, ["las", "miasto", "woda"]])
def test_an_amount_does_not_outrank_a_habitat_field(name, habitats, scene, classify):
    table = b.polygons(habitats, "habitat").assign(**{name: [80, 95, 100] * 4})
    with pytest.raises(rselm.InputError, match=r'Cannot tell.*`field="habitat"`'):
        classify(scene, table)


@pytest.mark.parametrize(
    ("field", "cover"), [("habitat", np.arange(12) + 0.5), ("habitat", 100), ("class", [5, 9] * 6)]
)
def test_an_amount_that_cannot_be_the_classes_is_passed_over(field, cover, scene):
    assert counts(rselm.info(scene, b.polygons(field=field).assign(cover=cover))) == CLEAN


def test_a_cover_field_of_codes_is_still_the_classes(scene):
    table = b.polygons([10, 50, 80], "cover").assign(surveyor=list("ab") * 6)
    assert counts(rselm.info(scene, table)) == {"10": 64, "50": 64, "80": 64}


def test_numbered_names_give_their_words(scene, classify):
    def numbered(words):
        table = b.polygons(words, "Name")
        return table.assign(Name=table["Name"] + [" 1", "_02", "3", " (4)"] * 3)

    assert counts(rselm.info(scene, numbered(NAMES))) == CLEAN
    with pytest.raises(rselm.InputError, match='`field="Name without numbers"`'):
        classify(scene, numbered(["A", "B", "C"]))
    found = rselm.info(scene, numbered(["A", "B", "C"]), field="Name without numbers")
    assert counts(found) == dict.fromkeys("ABC", 64)


@pytest.mark.parametrize(
    "names",
    [
        ("developed", "undeveloped"),
        ("forest", "non-forest"),
        ("Irrigated crops", "Unirrigated crops"),
        ("vegetated", "nonvegetated"),
        ("pervious", "impervious"),
        ("deforested", "reforested"),
        ("evergreen", "semievergreen"),
    ],
)
def test_opposites_are_not_taken_for_misspellings(names, scene):
    found = rselm.info(scene, b.polygons([*names, "water"]))
    assert (len(found.classes), found.warnings) == (3, [])
