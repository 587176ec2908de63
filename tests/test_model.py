import io
import json
import pickle
import zipfile
from pathlib import Path

import builders as b
import numpy as np
import pytest
from builders import TRUTH, said

import rselm
from rselm.core import limits
from rselm.model import files

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "plain"},
        {"method": "cv"},
        {"method": "ridge", "penalty": 0.5, "bands": "2-5"},
        {"method": "affinity", "unlabelled": 300},
        {"method": "affinity", "affinity": "gaussian"},
        {"method": "plain,a-optimal", "context": 3, "smooth": 3},
        {"method": "multilayer,ls-svm,plain", "context": 3, "neurons": 20},
    ],
    ids=str,
)
def test_train_then_predict_is_exactly_classify(options, noisy_scene, labels):
    direct = rselm.classify(noisy_scene, labels, "a.tif", confidence=True, **options)
    rselm.train(noisy_scene, labels, "m.rselm", **options)
    saved = rselm.predict("m.rselm", noisy_scene, "b.tif", confidence=True)
    rasters = [key for key, path in direct.outputs.items() if path.endswith(".tif")]
    for key in rasters:
        np.testing.assert_array_equal(b.read(saved.outputs[key]), b.read(direct.outputs[key]))
    assert saved.as_tested().methods == direct.methods
    assert [text for text in saved.warnings if "Mostly wrong" not in text] == []


def test_a_version_1_file_opens_whole_and_gives_its_map():
    result = rselm.predict(
        STORED / "version-1.rselm", STORED / "scene.tif", "m.tif", confidence=True
    )
    maps = [b.read(path) for key, path in result.outputs.items() if key.startswith("map")]
    assert (np.array(maps) == b.read(STORED / "version-1-maps.tif", None)).mean() > 0.9995
    with zipfile.ZipFile(STORED / "version-1.rselm") as archive:
        stored = json.loads(archive.read("model.json"))["training"]
    found = rselm.info(STORED / "version-1.rselm").to_dict()
    assert (found["classes"], found["model"]["methods"]) == (stored["classes"], stored["methods"])


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_version_1_model_is_saved_again_with_exactly_the_same_content():
    model, training, _ = files.load_model(STORED / "version-1.rselm")
    files.save_model(Path("m.rselm"), model, training)
    old, new = members(STORED / "version-1.rselm"), members("m.rselm")
    old_header, new_header = (json.loads(found.pop("model.json")) for found in (old, new))
    assert new == old
    assert new_header | {"written_by": ""} == old_header | {"written_by": ""}


def test_a_version_2_model_gives_the_map_that_it_gave():
    folder = STORED / "version-2"
    options = {"clouds": folder / "clouds_*.tif", "extra": folder / "dem.tif"}
    rselm.predict(folder / "model.rselm", folder / "scene_*.tif", "m.tif", **options)
    np.testing.assert_array_equal(b.read("m.tif"), b.read(folder / "map.tif"))
    found = rselm.info(folder / "model.rselm")
    assert (found.model.format_version, len(found.scene.sources)) == (2, 3)


def test_version_3_models_give_the_maps_that_they_gave():
    folder, maps = STORED / "version-3", []
    for name in ("best", "deep"):
        result = rselm.predict(folder / f"{name}.rselm", folder / "scene.tif", f"{name}.tif")
        maps += [b.read(path) for key, path in result.outputs.items() if key.startswith("map")]
        assert rselm.info(folder / f"{name}.rselm").model.format_version == 3
    assert (np.array(maps) == b.read(folder / "maps.tif", None)).mean() > 0.9995


@pytest.mark.parametrize(
    "change",
    [{"kept": 9}, {"kept": 1, "indices": []}, {"indices": ["X"]}, {"dates": ["2020-01-01"] * 2}],
)
def test_a_damaged_recipe_is_refused(change):
    model = STORED / "version-2/model.rselm"
    recipe = json.loads(members(model)["model.json"])["recipe"]
    rewritten(model, *header(recipe=recipe | change))
    with pytest.raises(rselm.InputError, match="damaged"):
        rselm.info("m.rselm")


def test_info_gives_the_format_version_of_the_file_and_not_the_newest(model, monkeypatch):
    monkeypatch.setitem(files.READERS, 7, files.READERS[1])
    rewritten(model, *header(format_version=7))
    assert [rselm.info(path).model.format_version for path in (model, "m.rselm")] == [1, 7]


def rewritten(model, name, change):
    with (
        zipfile.ZipFile(model) as old,
        zipfile.ZipFile("m.rselm", "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for member in old.namelist():
            new.writestr(
                member, change(old.read(member)) if member.endswith(name) else old.read(member)
            )


def header(**changes):
    return "model.json", lambda text: json.dumps(json.loads(text) | changes)


def array(values):
    content = io.BytesIO()
    np.save(content, values)
    return "intercept.npy", lambda _: content.getvalue()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (header(format_version=99, inputs="changed"), "newer model format version 99.*Upgrade"),
        (header(format="other"), "not an rselm model"),
        (header(legend={"classes": [], "own_codes": True}), "invalid legend"),
        (header(methods=5), "damaged"),
        (("model.json", lambda text: text.replace(b'"#1c7233"', b'"red;x"')), "invalid class"),
        (array(np.zeros(4)), "damaged"),
        (array(np.full(3, np.nan)), "damaged"),
        (array(np.array([print] * 3)), "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(damage, message, model, scene):
    rewritten(model, *damage)
    with pytest.raises(rselm.InputError, match=message):
        rselm.predict("m.rselm", scene)


def test_cut_flipped_pickled_and_oversized_files_are_refused(model, monkeypatch):
    content = model.read_bytes()
    flipped = bytearray(content)
    flipped[content.index(b"hidden_weights.npy") + 1000] ^= 1
    for bad in (content[:5000], flipped, pickle.dumps({}), b""):
        Path("m.rselm").write_bytes(bad)
        with pytest.raises(rselm.InputError, match="damaged"):
            rselm.info("m.rselm")
    monkeypatch.setattr(limits, "MODEL_BYTES", 1 << 20)
    rewritten(model, "model.json", lambda text: text + b" " * (1 << 20))
    with pytest.raises(rselm.InputError, match="past the limit"):
        rselm.info("m.rselm")


def test_other_bands_are_refused_until_they_are_named(model):
    wider = b.write_raster("s.tif", np.vstack([b.pixels()[:2], b.pixels()]))
    with pytest.raises(rselm.InputError, match=r"has 9 bands, but the model needs 7.*--bands"):
        rselm.predict(model, wider)
    rselm.predict(model, wider, "m.tif", bands="3-9")
    np.testing.assert_array_equal(b.read("m.tif"), TRUTH)


def test_other_units_are_warned_of_from_the_value_range(model):
    result = rselm.predict(model, b.write_raster("s.tif", b.pixels() * 2.75e-05 - 0.2))
    assert "outside the range of the training pixels" in said(result)


def test_a_map_named_like_its_model_can_be_replaced(model, scene):
    Path("m.rselm").write_bytes(model.read_bytes())
    for _ in range(2):
        rselm.predict("m.rselm", scene, "m.tif", overwrite=True)
    np.testing.assert_array_equal(b.read("m.tif"), TRUTH)


def test_predict_picks_a_method_of_the_model(model, scene):
    with pytest.raises(rselm.InputError, match="no method cv, only a-optimal"):
        rselm.predict(model, scene, method="cv")


@pytest.fixture(scope="module")
def newer(tmp_path_factory, noisy_scene, labels):
    """Models in format 3, by the method that they hold."""
    folder = tmp_path_factory.mktemp("newer")
    check = b.frame([b.square(42, 20 * at) for at in range(3)], **{"class": b.NAMES})
    kinds = {"best": {"best": True}, "multilayer": {"method": "multilayer"}}
    for name, options in kinds.items():
        path = folder / f"{name}.rselm"
        rselm.train(noisy_scene, labels, path, neurons=8, validation=check, **options)
    return {name: folder / f"{name}.rselm" for name in kinds}


@pytest.mark.parametrize("method", ["best", "multilayer"])
def test_a_version_3_model_is_saved_again_with_exactly_the_same_content(method, newer):
    model, training, version = files.load_model(newer[method])
    files.save_model(Path("m.rselm"), model, training)
    assert (version, members("m.rselm")) == (3, members(newer[method]))


def entry(*keys, member="model.json", **changes):
    """The damage that changes some fields of one record."""

    def change(text):
        record = whole = json.loads(text)
        for key in keys:
            record = record[key]
        record.update(changes)
        return json.dumps(whole)

    return member, change


DAMAGE = {
    "no predictors": ("best", header(predictors={})),
    "no convolutions": ("best", header(convolutions=None)),
    "unknown priors": ("best", header(priors="other")),
    "a guide past the components": ("best", entry("convolutions", guide=9)),
    "huge filters": ("best", entry("convolutions", filters=10**12)),
    "unknown kind": ("best", entry("predictors", "best", kind="forest")),
    "no shares": ("best", entry("predictors", "best", shares=[], columns=[])),
    "negative share": ("best", entry("predictors", "best", shares=[-1], columns=[[11, 18]])),
    "columns past the end": ("best", entry("predictors", "best", shares=[1], columns=[[99, 106]])),
    "too few margins": ("best", entry("predictors", "best", margins=[0.1])),
    "too many passes": ("best", entry("predictors", "best", passes=4)),
    "filters of another shape": ("best", ("filters.npy", array(np.zeros(4))[1])),
    "shares of zero": ("best", entry("predictors", "best", shares=[0], columns=[[18, 25]])),
    "a single stage": ("multilayer", entry("predictors", "multilayer", stages=1)),
    "an absent stage": ("multilayer", entry("predictors", "multilayer", stages=3)),
    "an unknown method": ("multilayer", header(predictors={"forest": {"kind": "single"}})),
    "a cut reference": ("multilayer", ("reference.json", lambda text: text[:20])),
    "a reference of other size": ("multilayer", entry(member="reference.json", pixels=5)),
    "a reference with no width": ("multilayer", entry(member="reference.json", width=0)),
    "a huge reference": ("multilayer", entry(member="reference.json", width=1 << 63)),
    "a reference with a bad CRS": ("multilayer", entry(member="reference.json", crs="junk")),
}


@pytest.mark.parametrize("case", DAMAGE)
def test_a_damaged_version_3_file_is_one_clear_error(case, newer, scene, capfd):
    method, damage = DAMAGE[case]
    rewritten(newer[method], *damage)
    with pytest.raises(rselm.InputError, match=r"\A.*m\.rselm.*damaged.*\Z"):
        rselm.predict("m.rselm", scene)
    assert capfd.readouterr() == ("", "")
