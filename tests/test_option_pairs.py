"""Every pair of a command's options, on tiny inputs. A run is right, or it raises OptionError.

The cases are generated from the table of options, so a new option fails here until it has a value
below. Each run holds many pairs, which keeps the runs few. A third option can hide a pair's fault,
so each pair also runs without each other option.
"""

import random
import shutil
from collections import Counter
from itertools import combinations, product
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pytest
import rasterio
from PIL import Image

import rselm
from rselm.commands import COMMANDS
from rselm.labelling.requests import Question
from rselm.labelling.server import Server
from rselm.mapping import tiles

pytestmark = pytest.mark.slow

DATES = [f"dates/s_2020-0{month}-10.tif" for month in (4, 6, 8)]
# The values to try. A switch is turned on, and an option with choices gets each of them.
VALUES = {
    "field": ["kind"], "layer": ["labels"], "encoding": ["utf-8"], "labels_crs": [b.CRS],
    "bands": ["2-7"], "nodata": [7], "mask": ["mask.gpkg"], "clouds": ["clouds/*.tif"],
    "extra": ["dem.tif"], "index": ["NDVI", "EVI,NBR"], "exclude": ["exclude.gpkg"],
    "crs": ["EPSG:3035"], "resolution": [20], "penalty": [0.1], "unlabelled": [50],
    "per_class": [40], "neurons": [40], "seed": [3], "context": [3], "smooth": [3],
    "validation": ["check.gpkg"], "validation_field": ["kind"], "validation_layer": ["check"],
    "compare": ["svm"], "legend": ["legend.csv"], "title": ["<A & B>"], "rgb": ["nir,red,green"],
    "save_model": ["out/saved.rselm"], "save_samples": ["out/samples.csv"], "jobs": [1],
    "band_names": [",".join(b.ROLES)], "scale": ["0.0000275:-0.2"], "clear": [0],
    "value_range": ["0:100"], "block_size": [200], "merge": ["urban,water=other", "2=town"],
    "min_area": [0.2], "min_confidence": [0.5], "simplify": [30], "zones": ["mask.gpkg"],
    "zone_field": ["name"], "zone_layer": ["mask"], "width": [9], "dpi": [60],
    "standard_error": [0.05], "expected_accuracy": [0.9], "size": [30], "min_per_class": [5],
    "threshold": [0.4], "classes": [3], "background": ["dem.tif"], "port": [0],
    "parcels": ["parcels.gpkg"], "forbid": ["forest to *"], "unit": ["t/ha"],
    "credits": ["<A & B>"],
}  # fmt: skip
OWN_VALUES = {
    # With fewer neurons than features, the values of --best on several dates are too noisy.
    "regress": {"field": ["height"], "validation_field": ["height"], "neurons": [120]},
    "predict": {"method": ["plain"], "index": ["NDVI"]},
    "areas": {"field": ["class"]},
    "plot": {"field": ["class"]},
}
# What an option needs beside it.
NEEDS = {
    "penalty": {"method": "ridge"}, ("method", "ridge"): {"penalty": 0.1},
    ("affinity", "gaussian"): {"method": "affinity"}, "unlabelled": {"method": "affinity"},
    "clear": {"clouds": "clouds/*.tif"},
    "crop": {"mask": "mask.gpkg"}, "validation_field": {"validation": "check.gpkg"},
    "validation_layer": {"validation": "check.gpkg"}, "zone_field": {"zones": "mask.gpkg"},
    "zone_layer": {"zones": "mask.gpkg"},
}  # fmt: skip
ON_A_CLUSTER = ("scheduler",)  # See running/test_cluster.py.
HEIGHTS = np.array([0, 30.0, 10, 2])


def settings_of(name):
    """Each option of the command with each of its values, apart from its default."""
    for option, field in COMMANDS[name].flags.items():
        given = OWN_VALUES.get(name, {}).get(option) or VALUES.get(option)
        values = given or field.parse.choices or [True] * (field.kind == "switch")
        assert values or option in ON_A_CLUSTER, f"Give {option} a value in this file."
        yield from ((option, own) for own in values if field.default not in (own, (own,)))


def combined(name, settings):
    """These settings with what they need, or None if they do not go together."""
    options = {}
    for setting in settings:
        needs = NEEDS.get(setting) or NEEDS.get(setting[0], {})
        for option, value in (setting, *needs.items()):
            if options.setdefault(option, value) != value:
                return None
    try:
        COMMANDS[name].options(**{"min_area": 1} | options if name == "clean" else options)
    except rselm.OptionError:
        return None
    return options


def cases_of(name):
    """Sets of options that hold every pair which goes together, and the pairs that do not."""
    settings, rng = list(settings_of(name)), random.Random(0)
    pairs = [pair for pair in combinations(settings, 2) if pair[0][0] != pair[1][0]]
    needed = {pair: combined(name, pair) for pair in pairs}
    every = {option for option, _ in settings}
    # For each pair that is left, the other options that it has not yet run without.
    left, cases = {pair: every - own.keys() for pair, own in needed.items() if own}, []
    # A run has room for only one of an option's choices, so the pairs with choices go first.
    choices = Counter(option for option, _ in settings)
    while left:
        order = sorted(left, key=lambda own: rng.random() - choices[own[0][0]] * choices[own[1][0]])
        options, absent = {}, set()
        for pair in order:
            fits = all(options.get(option, value) == value for option, value in pair)
            if not fits or not absent.isdisjoint(needed[pair]):
                continue
            if not (droppable := left[pair] - options.keys()) and left[pair]:
                continue
            is_held = all(option in options for option, _ in pair)
            if more := options if is_held else combined(name, [*options.items(), *pair]):
                options = more
                if absent.isdisjoint(droppable):
                    absent.update(
                        rng.sample(sorted(droppable), min(len(droppable), len(every) // 4 + 1))
                    )
        cases.append(options)
        for pair in order:
            if all(own in options.items() for own in pair):
                left[pair] &= options.keys()
                if not left[pair]:
                    del left[pair]
    return cases, [dict(pair) for pair, own in needed.items() if not own]


# The runs of classify also run train, and a batch has tests of its own.
CASES = {name: cases_of(name) for name in COMMANDS if name not in ("batch", "train")}


def each_case(name):
    return pytest.mark.parametrize("options", CASES[name][0], ids=range(len(CASES[name][0])))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, cloud = tmp_path_factory.mktemp("inputs"), np.zeros(b.TRUTH.shape, "uint8")
    cloud[:2] = 1
    for seed, name in enumerate(DATES):
        b.write_scaled(folder / name, b.pixels(seed))
        b.write_raster(folder / name.replace("dates/s", "clouds/cloud"), cloud)
    b.write_raster(folder / "dem.tif", np.random.default_rng(0).random(cloud.shape, "float32"))
    corners = list(product(range(3, 40, 6), (3, 12, 23, 32, 43, 52)))
    for name, shift in (("labels", 0), ("check", 3)):
        codes = np.array([b.TRUTH[corner] for corner in corners])
        shapes = [b.square(row + shift, column, 2, 4) for row, column in corners]
        table = b.frame(shapes, kind=np.array(b.NAMES)[codes - 1], height=HEIGHTS[codes] + 0.5)
        b.save(table, folder / f"{name}.gpkg")
        b.save(table[codes == 1].drop(columns="height"), folder / f"forest_{name}.gpkg", layer=name)
    b.save(b.frame([b.square(0, 0, 44, 60)], name=["north"]), folder / "mask.gpkg")
    b.save(b.frame([b.square(0, 0, 48, 2)]), folder / "exclude.gpkg")
    parcels = [
        b.square(row, column, 12, 10) for row, column in product((0, 12, 24), range(0, 60, 10))
    ]
    b.save(b.frame(parcels), folder / "parcels.gpkg")
    (folder / "legend.csv").write_text("code,name\n10,forest\n20,urban\n30,water\n")
    rselm.classify(folder / DATES[0], folder / "labels.gpkg", folder / "map.tif", confidence=True)
    return folder


@pytest.fixture(autouse=True)
def _copy_of_the_inputs(inputs, tmp_path):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    yield
    written = (path for path in Path().glob("out/*") if path.suffix in (".html", ".json", ".csv"))
    assert not [path for path in written if tmp_path.name in path.read_text("utf-8")]


def for_command(name, options):
    return {option: value for option, value in options.items() if option in COMMANDS[name].flags}


def scene_for(options):
    if "combine" in options:
        return "dates", options
    return DATES[0], options | ({"clouds": "clouds/*04-10.tif"} if "clouds" in options else {})


def with_few_neurons(name, options):
    """Fewer neurons than the default's save time, wherever the options leave the number free."""
    is_wide = name == "regress" and "best" in options and "combine" in options  # See OWN_VALUES.
    return combined(name, [*options.items(), ("neurons", 120 if is_wide else 32)]) or options


def sampled(path, options):
    """The raster away from the stripes' borders, and the true classes there, with 0 if masked."""
    rows, columns = np.array(list(product((0, 9, 21, 33, 46), (0, 8, 12, 29, 31, 49, 56)))).T
    is_hidden = (rows < 2) * ("clouds" in options) | (rows > 43) * ("mask" in options)
    is_hidden |= (columns < 2) * ("exclude" in options)
    # On another grid, a pixel at the scene's edge can fall either way.
    is_clear = is_hidden | (rows > 0) & (columns > 0) | ("crs" not in options)
    points = b.frame(map(b.centre, rows[is_clear], columns[is_clear]))
    with rasterio.open(path) as source:
        if "crs" in options:
            assert source.crs == options["crs"]
        assert source.res == pytest.approx([options.get("resolution", 30)] * 2, rel=0.05)
        found = source.sample(points.to_crs(source.crs).get_coordinates().to_numpy(), masked=True)
        values = np.ma.vstack(list(found)).astype(float).filled(0)
    return np.nan_to_num(values), np.where(is_hidden, 0, b.TRUTH[rows, columns])[is_clear]


def assert_right_classes(result, options):
    found, truth = sampled(result.outputs["map"], options)
    codes = truth * (10 if "legend" in options else 1)
    if "threshold" in options:  # Only forest is labelled then, and the rest has the next free code.
        codes = np.where(truth > 1, 31 if "legend" in options else 2, codes)
    np.testing.assert_array_equal(found[:, 0], codes)
    assert all(Path(path).stat().st_size for path in result.outputs.values())
    switches = {"confidence", "probabilities", "unfamiliar", "review", "parcels"}
    assert switches & result.outputs.keys() == switches & options.keys()


def labels_for(options):
    return "forest_labels.gpkg" if "threshold" in options else "labels.gpkg"


def assert_same_rasters(first, second):
    keys = [key for key, path in first.outputs.items() if path.endswith(".tif")]
    for key in keys:
        np.testing.assert_array_equal(*(b.read(own.outputs[key], None) for own in (first, second)))


@each_case("classify")
def test_classify_is_right_and_equals_train_then_predict(options):
    earlier = CASES["classify"][0][: CASES["classify"][0].index(options)]
    seen = {frozenset(pair) for case in earlier for pair in combinations(case.items(), 2)}
    has_new_pair = not seen.issuperset(map(frozenset, combinations(options.items(), 2)))
    scene, options = scene_for(with_few_neurons("classify", options))
    direct = rselm.classify(scene, labels_for(options), "out/a.tif", **options)
    assert_right_classes(direct, options)
    assert direct.lacks_negatives or direct.overall_accuracy > 0.95
    if "parcels" in options:  # train holds out other units, so its probabilities differ a little.
        options = {
            key: value for key, value in options.items() if key not in ("save_model", "overwrite")
        }
        direct = rselm.classify(
            scene,
            labels_for(options),
            "out/c.tif",
            save_model="out/c.rselm",
            overwrite=True,
            **options,
        )
        assert_same_rasters(
            direct, rselm.predict(direct, scene, "out/b.tif", **for_command("predict", options))
        )
    elif has_new_pair:
        trained = for_command("train", options) | {"save_samples": None}
        model = rselm.train(scene, labels_for(options), "out/model.rselm", **trained)
        applied = rselm.predict(model, scene, "out/b.tif", **for_command("predict", options))
        assert_same_rasters(direct, applied)


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, case) for name in ("classify", "regress", "composite") for case in CASES[name][0][::4]],
)
def test_tiles_equal_the_single_file_and_are_taken_up_again(name, options, monkeypatch):
    monkeypatch.setattr(tiles, "SIDES", ((32, 1000),))
    scene, options = scene_for(options if name == "composite" else with_few_neurons(name, options))
    inputs = [scene] if name == "composite" else [scene, labels_for(options)]
    command, options = getattr(rselm, name), options | {"overwrite": True}
    single, tiled = (command(*inputs, f"out/a.{end}", **options) for end in ("tif", "vrt"))
    assert_same_rasters(single, tiled)
    assert tiled.scene == single.scene
    min(Path("out/a.tiles").glob("*/???-???.tif")).unlink()
    mended = command(*inputs, "out/a.vrt", **options)
    assert_same_rasters(single, mended)
    assert any(note.startswith("Kept") for note in mended.notes) == ("parcels" not in options)


def test_those_runs_hold_every_pair_of_train_too():
    others = {*COMMANDS["classify"].flags, *COMMANDS["regress"].flags}
    assert COMMANDS["train"].flags.keys() - others == {"read_as"}


@each_case("regress")
def test_regress_is_right_and_its_model_gives_the_same_map(options):
    options = with_few_neurons("regress", options)
    scene, options = scene_for(options | {"save_model": "out/saved.rselm"})
    direct = rselm.regress(scene, "labels.gpkg", "out/a.tif", **options)
    found, truth = sampled("out/a.tif", options)
    # Each value is nearer to its own stripe's height than to any other's.
    np.testing.assert_allclose(found[:, 0], HEIGHTS[truth] + 0.5 * (truth > 0), rtol=0.05, atol=3.3)
    trained = for_command("train", options) | {"save_samples": None, "read_as": "values"}
    model = rselm.train(scene, "labels.gpkg", "out/model.rselm", **trained)
    for name, saved in (("b", direct), ("c", model)):
        applied = rselm.predict(saved, scene, f"out/{name}.tif", **for_command("predict", options))
        assert_same_rasters(direct, applied)


@each_case("predict")
def test_predict_is_right(options):
    scene, options = scene_for(options)
    shared = ("combine", "extra", "index", "bands", "method")
    trained = {option: options[option] for option in shared if option in options}
    model = rselm.train(scene, labels_for(options), "out/model.rselm", neurons=20, **trained)
    if "interval" in options:
        with pytest.raises(rselm.OptionError, match="`interval=True` needs a model of regress"):
            rselm.predict(model, scene, "out/b.tif", **options)
    options = {option: value for option, value in options.items() if option != "interval"}
    assert_right_classes(rselm.predict(model, scene, "out/b.tif", **options), options)


@each_case("composite")
def test_composite_has_the_scenes_values(options):
    scene, options = scene_for(options)
    result = rselm.composite(scene, "out/c.tif", **options)
    found, truth = sampled("out/c.tif", options)
    red = [band.role for band in result.scene.bands].index("red")
    np.testing.assert_allclose(found[:, red], np.append(0, b.SPECTRA[:, 3])[truth], atol=500)


@each_case("cluster")
def test_no_cluster_spans_two_stripes(options):
    scene, options = scene_for(options)
    rselm.cluster(scene, "out/c.tif", **options)
    found, truth = sampled("out/c.tif", options)
    assert len({*zip(found[:, 0], truth, strict=True)}) == len({*found[:, 0]})


@each_case("label")
def test_label_finishes_a_right_map(options):
    scene, options = scene_for(options)
    server = Server(
        COMMANDS, COMMANDS["label"].options(scene, "labels.gpkg", "out/l.gpkg", **options)
    )
    session = server.session.result()
    session.make_map(Question())
    session.finishing._thread.join()
    server.stop()
    assert_right_classes(session.finishing.mapped, options)


@each_case("info")
def test_info_counts_the_labels(options):
    scene, options = scene_for(options)
    found = rselm.info(scene, "labels.gpkg", **options)
    pixels = 14 * 8 * (30 / found.scene.pixel_size[0]) ** 2
    assert b.counts(found) == pytest.approx(dict.fromkeys(b.NAMES, pixels), rel=0.15)


def merged_areas(options):
    """The pixels of each class of the stripes, after any --merge."""
    return {
        None: dict.fromkeys(b.NAMES, 960),
        "urban,water=other": {"forest": 960, "other": 1920},
        "2=town": {"forest": 960, "town": 960, "water": 960},
    }[options.get("merge")]


@each_case("clean")
def test_clean_keeps_the_areas(options):
    try:
        COMMANDS["clean"].options(**options)
    except rselm.OptionError:  # These name nothing to clean. They were paired beside an area.
        options = {"min_area": 1} | options
    cleaned = rselm.clean("map.tif", "out/c.tif", **options)
    assert {item.name: item.pixels for item in cleaned.classes} == merged_areas(options)
    assert (b.read("out/c.tif")[:, :20] == (10 if "legend" in options else 1)).all()


@each_case("change")
def test_change_finds_none_between_equal_maps(options):
    result = rselm.change("map.tif", "map.tif", "out/c.tif", **options)
    assert {item.name: item.after.pixels for item in result.classes} == merged_areas(options)
    assert (result.changed.pixels, result.compared.pixels) == (0, b.TRUTH.size)


@each_case("series")
def test_series_keeps_equal_maps(options):
    maps = [shutil.copy("map.tif", f"map_{year}.tif") for year in (2018, 2019, 2021)]
    result = rselm.series(maps, "out", **options)
    assert {item.name: item.pixels for item in result.years[1].classes} == merged_areas(options)
    assert (result.changed.pixels, result.mapped.pixels) == (0, b.TRUTH.size)


@each_case("assess")
def test_assess_finds_a_flawless_map(options):
    points = b.points().rename(columns={"class": "kind"})
    b.save(points.assign(stratum=points["kind"]), "points.gpkg", layer="labels")
    result = rselm.assess("map.tif", "points.gpkg", "out/a", **options)
    assert (result.overall_accuracy, result.methods[0].area_adjusted.overall_accuracy) == (1, 1)
    assert {item.name for item in result.classes} == merged_areas(options).keys()
    assert len(result.methods[0].area_adjusted.zones) == ("zones" in options)


@each_case("points")
def test_points_lie_in_their_strata(options):
    points = geopandas.read_file(rselm.points("map.tif", "out/p.gpkg", **options).outputs["points"])
    stripes = (points.geometry.x - b.LEFT) // 600 + 1
    assert points["stratum"].tolist() == (stripes * (10 if "legend" in options else 1)).tolist()


@each_case("polygons")
def test_polygons_are_the_stripes(options):
    rselm.polygons("map.tif", "out/p.gpkg", **options)
    found = geopandas.read_file("out/p.gpkg", layer="polygons").sort_values("code")
    assert (found["class"].tolist(), found.area.tolist()) == (b.NAMES, [960 * 900] * 3)


@each_case("areas")
def test_areas_add_up(options):
    result, rows = rselm.areas("map.tif", "out/a.csv", **options), 44 if "zones" in options else 48
    if options.get("read_as") == "values":
        assert [(row.pixels, row.mean) for row in result.values] == [(60 * rows, 2)]
    else:
        assert {row.name: row.pixels for row in result.areas} == dict.fromkeys(b.NAMES, 20 * rows)


@each_case("plot")
def test_plot_draws_three_stripes(options):
    if "rgb" in options:
        b.write_scaled("flat.tif", b.pixels(noise=0))
    rselm.plot("flat.tif" if "rgb" in options else "map.tif", "out/p.png", **options)
    colours = sorted(Image.open("out/p.png").convert("RGB").getcolors(1 << 24), reverse=True)
    stripes = [count for count, colour in colours if colour != (255, 255, 255)][:3]
    assert stripes == pytest.approx([stripes[0]] * 3, rel=0.1)


@pytest.mark.parametrize("name", [name for name, (_, refused) in CASES.items() if refused])
def test_the_other_pairs_are_refused_before_any_work(name):
    arguments = [DATES[0], "labels.gpkg"][: len(COMMANDS[name].arguments)]
    for options in CASES[name][1]:
        with pytest.raises(rselm.OptionError):
            getattr(rselm, name)(*arguments, "out/a", **options)
    assert not Path("out").exists()
