import io
import json
import pickle
import re
import zipfile
from pathlib import Path

import builders as b
import numpy as np
import pytest
from builders import TRUTH

import rselm
from rselm.base import limits
from rselm.model import files
from rselm.model.records import KINDS, as_records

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
@pytest.mark.slow
def test_train_then_predict_is_exactly_classify(options, noisy_scene, labels):
    options = {"neurons": 24} | options if options else {}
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


@pytest.mark.parametrize("stored", sorted(STORED.rglob("*.rselm")), ids=lambda path: path.stem)
def test_a_stored_model_is_saved_again_whole_and_only_in_the_present_format(stored):
    model, training, _ = files.load_model(stored)
    files.save_model(Path("m.rselm"), model, training)
    again, same_training, version = files.load_model(Path("m.rselm"))
    assert (version, same_training) == (files.FORMAT_VERSION, training)
    np.testing.assert_equal(as_records(again), as_records(model))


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


def test_a_version_5_model_of_each_kind_gives_the_map_that_it_gave():
    folder, kinds = STORED / "version-5", set()
    for path in folder.glob("*.rselm"):
        rselm.predict(path, folder / "scene.tif", f"{path.stem}.tif")
        new, old = (b.read(parent / f"{path.stem}.tif") for parent in (Path(), folder))
        assert np.isclose(new, old, rtol=0, atol=0.05).mean() > 0.9995
        kinds |= set(re.findall(r'"kind": "(.*)"', members(path)["model.json"].decode()))
    assert kinds >= KINDS.keys()  # A new kind needs a stored model too.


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
    return entry(**changes)


def entry(*keys, member="model.json", **changes):
    """The damage that changes some fields of one record."""

    def change(text):
        record = whole = json.loads(text)
        for key in keys:
            record = record[key]
        record.update(changes)
        return json.dumps(whole)

    return member, change


def array(values):
    content = io.BytesIO()
    np.save(content, values)
    return "intercept.npy", lambda _: content.getvalue()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (header(format_version=99, inputs="changed"), "newer model format version 99.*Upgrade"),
        (header(format="other"), "not an rselm model"),
        (entry("model", "target", "legend", classes=[]), "invalid legend"),
        (entry("model", predictors=5), "damaged"),
        (entry("model", predictors={}), "invalid methods"),
        (entry("model", "pipeline", steps=[{"kind": "box mean", "size": 2}]), "invalid window"),
        (entry("model", "pipeline", features={"kind": "box mean", "size": 3}), "damaged"),
        (entry("model", "pipeline", features={"kind": "bands", "bands": 6}), "invalid bands"),
        (entry("model", "pipeline", steps=[{"kind": "sieve"}]), "kind 'sieve'.*Upgrade rselm"),
        (entry("model", "pipeline", "features", kind="ratios"), "kind 'ratios'.*Upgrade rselm"),
        (entry("model", "predictors", "a-optimal", kind="forest"), "kind 'forest'.*Upgrade rselm"),
        (
            entry("model", "predictors", "a-optimal", "network", "layer", kind="x"),
            "kind 'x'.*Upgrade",
        ),
        (entry("model", "target", kind="shares"), "kind 'shares'.*Upgrade rselm"),
        (entry("model", "reference", width=0), "invalid reference"),
        (entry("model", "reference", crs="junk"), "damaged"),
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
    flipped[content.index(b"layer/weights.npy") + 1000] ^= 1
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
    with pytest.raises(rselm.InputError, match=r"has 9 bands, but the model needs 7.*`bands`"):
        rselm.predict(model, wider)
    rselm.predict(model, wider, "m.tif", bands="3-9")
    np.testing.assert_array_equal(b.read("m.tif"), TRUTH)


def test_other_units_are_refused_from_the_value_range(model):
    scene = b.write_raster("s.tif", b.pixels() * 2.75e-05 - 0.2)
    with pytest.raises(rselm.InputError, match=r"scale of the training scene is unknown.*`adapt"):
        rselm.predict(model, scene)
    rselm.predict(model, scene, "m.tif", adapt=True)
    np.testing.assert_array_equal(b.read("m.tif"), TRUTH)


def test_a_map_named_like_its_model_can_be_replaced(model, scene):
    Path("m.rselm").write_bytes(model.read_bytes())
    for _ in range(2):
        rselm.predict("m.rselm", scene, "m.tif", overwrite=True)
    np.testing.assert_array_equal(b.read("m.tif"), TRUTH)


def test_predict_picks_a_method_of_the_model(model, scene):
    with pytest.raises(rselm.InputError, match="no method cv, only a-optimal"):
        rselm.predict(model, scene, method="cv")


DAMAGE = {
    "no predictors": ("best", header(predictors={})),
    "no convolutions": ("best", header(convolutions=None)),
    "unknown priors": ("best", header(priors="other")),
    "a guide past the columns": ("best", entry("convolutions", guide=99)),
    "a guide past the components": ("best", ("guide_gains.npy", array(np.ones(9))[1])),
    "no shares": ("best", entry("predictors", "best", shares=[], columns=[])),
    "negative share": ("best", entry("predictors", "best", shares=[-1], columns=[[11, 18]])),
    "columns past the end": ("best", entry("predictors", "best", shares=[1], columns=[[99, 106]])),
    "too few margins": ("best", entry("predictors", "best", margins=[0.1])),
    "too many passes": ("best", entry("predictors", "best", passes=4)),
    "filters of another shape": ("best", ("filters.npy", array(np.zeros(4))[1])),
    "shares of zero": ("best", entry("predictors", "best", shares=[0], columns=[[18, 25]])),
    "a single stage": ("deep", entry("predictors", "multilayer", stages=1)),
    "an absent stage": ("deep", entry("predictors", "multilayer", stages=3)),
    "an unknown method": ("deep", header(predictors={"forest": {"kind": "single"}})),
    "a cut reference": ("deep", ("reference.json", lambda text: text[:20])),
    "a reference of other size": ("deep", ("values.npy", array(np.zeros((5, 7)))[1])),
    "a reference with no width": ("deep", entry(member="reference.json", width=0)),
    "a huge reference": ("deep", entry(member="reference.json", width=1 << 63)),
    "a reference with a bad CRS": ("deep", entry(member="reference.json", crs="junk")),
}


@pytest.mark.parametrize("case", DAMAGE)
def test_a_damaged_version_3_file_is_one_clear_error(case, capfd):
    name, damage = DAMAGE[case]
    rewritten(STORED / f"version-3/{name}.rselm", *damage)
    with pytest.raises(rselm.InputError, match=r"\A.*m\.rselm.*damaged.*\Z"):
        rselm.predict("m.rselm", STORED / "version-3/scene.tif")
    assert capfd.readouterr() == ("", "")


FILES = {
    "export": [f"LC08_190028_20200101.SR_B{number}" for number in (4, 5, 6)],
    "sentinel": ["B04", "B8A", "B11"],
    "auxiliary": ["x_B2", "x_B3", "x_AOT"],
    "numbered": ["B3", "B4", "dem"],
    "list": ["z", "a", "m"],
}


def band_files(names):
    values = b.read(STORED / "version-1-files/scene.tif", None)
    return [
        b.write_raster(f"in/{name}.tif", band) for name, band in zip(names, values, strict=True)
    ]


@pytest.mark.parametrize(
    ("name", "bands"), [*((name, None) for name in FILES), ("numbered", "1,2")]
)
def test_a_version_1_model_of_band_files_finds_its_bands_by_name(name, bands):
    folder = STORED / "version-1-files"
    rselm.predict(folder / f"{name}.rselm", band_files(FILES[name]), "m.tif", bands=bands)
    np.testing.assert_array_equal(
        b.read("m.tif"), b.read(folder / "maps.tif", [*FILES].index(name) + 1)
    )


def test_such_a_model_never_takes_files_of_other_names_in_order():
    folder, scene = STORED / "version-1-files", band_files(["zinc", "amber", "moss"])
    with pytest.raises(
        rselm.InputError, match=r"do not show which are the model's: a, m, z.*`bands`"
    ):
        rselm.predict(folder / "list.rselm", scene)
    rselm.predict(folder / "list.rselm", scene, "m.tif", bands="amber,moss,zinc")
    np.testing.assert_array_equal(b.read("m.tif"), b.read(folder / "maps.tif", 5))


def test_a_stored_review_file_gives_its_labels(scene):
    assert b.counts(rselm.info(scene, STORED / "version-1.review.gpkg")) == dict.fromkeys(
        b.NAMES, 64
    )


def test_a_pooled_model_of_an_earlier_format_still_names_its_scenes():
    rewritten(
        STORED / "version-1.rselm", *entry("training", notes=["The model pools 2 scenes: a, b, c."])
    )
    assert rselm.predict("m.rselm", STORED / "scene.tif").pooled_scenes == ["a", "b, c"]


def test_no_map_depends_on_the_report_of_the_training(noisy_scene, labels):
    options = {"bands": "2,5,6", "smooth": 3, "priors": "labels", "save_model": "first.rselm"}
    rselm.classify(noisy_scene, labels, "a.tif", **options)
    rewritten("first.rselm", *entry("training", settings={}, notes=[], version="1.0.0"))
    rselm.predict("m.rselm", noisy_scene, "b.tif")
    np.testing.assert_array_equal(b.read("b.tif"), b.read("a.tif"))


def test_a_model_with_a_further_layer_of_many_whole_numbers_is_saved(scene, labels):
    heights = np.random.default_rng(0).integers(60, size=TRUTH.shape, dtype="uint8")
    layer = b.write_raster("dem.tif", heights)
    rselm.predict(rselm.train(scene, labels, extra=layer), scene, "m.tif", extra=layer)
    np.testing.assert_array_equal(b.read("m.tif"), TRUTH)
