"""The live map is that of classify, and the pictures are those of the scene."""

from dataclasses import replace
from pathlib import Path

import builders as b
import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from rasterio.transform import Affine
from scipy import ndimage

import rselm
from rselm.gis.grid import Window
from rselm.gis.vectors.pixel_shapes import footprints
from rselm.labelling import pyramid
from rselm.labelling.live_labels import LiveLabels, LiveReader
from rselm.options.commands import Classify
from rselm.options.scenes import SceneOptions
from rselm.running.run import running
from rselm.scenes.open_scene import open_scene
from rselm.training.classes.samples import open_inputs, sample

pytestmark = pytest.mark.slow


def noisy(name="s.tif", seed=0, **profile):
    values = b.pixels(seed, noise=3000)
    values[:, 15:17, 2:12] = 0
    return b.write_raster(Path(name), values, b.ROLES, nodata=0, **profile)


def dates():
    return [noisy(f"s_2020-0{month}-10.tif", month) for month in (4, 6, 8)]


SCENES = {
    "north-up": lambda: (noisy(), {}),
    "south-up": lambda: (noisy(transform=Affine(30, 0, b.LEFT, 0, 30, b.TOP)), {}),
    "turned": lambda: (noisy(transform=b.TRANSFORM * Affine.rotation(25)), {}),
    "geographic": lambda: (
        noisy(crs=4326, transform=Affine(1e-4 / 3, 0, 10, 0, -1e-4 / 7, 60)),
        {},
    ),
    "antimeridian": lambda: (noisy(crs=4326, transform=Affine(0.01, 0, 179.7, 0, -0.01, 5)), {}),
    "no CRS": lambda: (noisy(crs=None, transform=Affine.identity()), {}),
    "dates": lambda: (
        dates(),
        {"combine": "dates", "index": "NDVI", "bands": "2-5", "scale": 1e-4},
    ),
    "median": lambda: (dates(), {"combine": "median", "crs": "EPSG:3035", "resolution": 25}),
    "mosaic": lambda: (
        [noisy(), noisy("t.tif", 1, transform=b.at_corner(5, 30))],
        {"combine": "mosaic", "mask": b.frame([b.square(1, 2, 50, 80)])},
    ),
}


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("kind", SCENES)
@pytest.mark.parametrize("is_large", [False, True])
def test_it_equals_the_map_of_classify(kind, is_large, serve, monkeypatch):
    if is_large:  # The scene then does not fit into memory, and a view has several parts.
        monkeypatch.setattr(pyramid, "OVERVIEW_BYTES", 4000)
        monkeypatch.setattr(pyramid, "SQUARE", (16, 16))
        monkeypatch.setattr("rselm.labelling.live_model.PART", (16, 32))
    scene, options = SCENES[kind]()
    page = serve(scene, None, "l.gpkg", **options)
    page.label_the_stripes(side=6)
    page.edit("brush", code=2, path=[[18, 8], [25.5, 30], [7, 38]], width=3)
    page.edit("brush", code=None, path=[[5, 5], [50, 6]], width=1)
    result = rselm.classify(scene, "l.gpkg", "m.tif", **options)
    expected = b.read("m.tif")
    assert len(np.unique(expected[expected > 0])) == 3
    np.testing.assert_array_equal(page.map((0, 0, *expected.shape)), expected)
    np.testing.assert_array_equal(page.map((7, 9, 30, 41)), expected[7:30, 9:41])
    assert page.ask("review")["accuracy"] == result.overall_accuracy
    counts = [(item["pixels"], item["places"]) for item in page.ask("state")["classes"]]
    assert counts == [(item.labelled_pixels, item.patches) for item in result.classes]
    assert page.ask("mapped", place=[30.5, 20.5]) == b.NAMES[expected[20, 30] - 1]


def test_so_it_does_for_points_and_for_one_class(serve):
    page = serve(noisy(), None, "l.gpkg")
    page.label_the_stripes(side=1)
    page.edit("brush", code=3, path=[[59.5, 0.5]], width=1)
    rselm.classify("s.tif", "l.gpkg", "m.tif")
    np.testing.assert_array_equal(page.map(), b.read("m.tif"))
    for code in (1, 3):
        page.edit("remove", code=code, heir=None)
    for threshold in (None, 0.8):
        rselm.classify("s.tif", "l.gpkg", "m.tif", threshold=threshold, overwrite=True)
        np.testing.assert_array_equal(page.map(threshold=threshold), b.read("m.tif"))


def test_so_it_does_once_the_test_has_turned_smoothing_off(serve):
    rng = np.random.default_rng(0)
    truth, values = rng.integers(1, 4, b.TRUTH.shape), rng.normal(9000, 1500, (7, *b.TRUTH.shape))
    values[4] += 5000 * truth
    labels = np.where((np.indices(truth.shape) % 3 == 1).all(axis=0), truth, 0).astype("uint8")
    scene = b.write_raster("s.tif", values)
    page = serve(scene, b.write_raster("given.tif", labels, nodata=0), "l.gpkg")
    page.ask("review")
    assert rselm.classify(scene, "l.gpkg", "m.tif").settings["smoothing_reach"] == 0
    assert not page.ask("state")["isSmoothed"]
    np.testing.assert_array_equal(page.map(), b.read("m.tif"))


@pytest.fixture(scope="module")
def tiled(tmp_path_factory):
    values = np.random.default_rng(0).integers(1, 999, (2, 1100, 1300), "uint16")
    blocks = {"tiled": True, "blockxsize": 208, "blockysize": 208}
    return b.write_raster(tmp_path_factory.mktemp("tiled") / "s.tif", values, **blocks), values


@given(
    corner=st.tuples(st.integers(-9, 130), st.integers(-9, 160)), levels=st.permutations(range(4))
)
def test_a_view_is_every_nth_pixel(tiled, corner, levels):
    path, values = tiled
    with pytest.MonkeyPatch.context() as patch, running(2) as run:
        patch.setattr(pyramid, "OVERVIEW_BYTES", 500_000)
        views = pyramid.Pyramid(run, open_scene(path, SceneOptions(), run.remarks))
        for step in (2**level for level in levels):
            cells = Window(0, 0, 300, 290).moved(*corner)
            block, missing = views.read(pyramid.View(cells, step))
            padded = np.pad(values[:, ::step, ::step], ((0, 0), (9, 500), (9, 500)))
            expected = padded[cells.moved(9, 9).within(Window(0, 0, 0, 0))]
            np.testing.assert_array_equal(block.values * (block.status == 0), expected)
            assert not missing


def test_the_picture_shows_the_chosen_bands_and_date_and_a_pixel_its_course(serve):
    stacks = np.full((2, 4, *b.TRUTH.shape), 1000, "uint16")
    stacks[0, 3, :, :20] = stacks[1, 2, :, 40:] = 3000
    stacks[:, :, 0] = 0
    names = ["s_2020-04-10.tif", "s_2020-06-10.tif"]
    files = [
        b.write_scaled(n, v, b.ROLES[1:5], 1e-4, 0) for n, v in zip(names, stacks, strict=True)
    ]
    page = serve(files, combine="dates")
    about = page.ask("about")
    assert [item["name"] for item in about["bands"]] == b.ROLES[1:5]
    assert [item["bands"] for item in about["presets"]] == [[2, 1, 0], [3, 2, 1]]
    for date, channel, stripe in ((0, 0, 1), (1, 1, 3)):
        image = page.picture("scene", bands=[3, 2, 1], date=date)[0]
        np.testing.assert_array_equal(image[1:, :, channel] > 128, b.TRUTH[1:] == stripe)
        np.testing.assert_array_equal(image[..., 3] > 0, stacks[0, 0] > 0)
    pixel = page.ask("pixel", place=[45.2, 10.9])
    assert pixel["bands"][2] == {"name": "red", "values": pytest.approx([0.1, 0.3])}
    place = b.frame([b.centre(10, 45)])
    assert pixel["coordinates"] == place.get_coordinates().to_numpy()[0].tolist()
    assert pixel["degrees"] == pytest.approx(place.to_crs(4326).get_coordinates().to_numpy()[0])
    assert page.ask("pixel", place=[3, 0])["status"] == "nodata"


def test_the_background_lies_in_its_place_in_any_crs(serve, scene):
    spot = np.full((3, 480, 600), 40, "uint8")
    spot[:, 100:150, 200:300] = 220
    b.write_raster("fine.tif", spot, transform=b.TRANSFORM * Affine.scale(0.1))
    rselm.composite("fine.tif", "turned.tif", crs="EPSG:3035")
    image = serve(scene, background="turned.tif").picture("background", (20, 40, 120, 160), -2)[0]
    expected = np.zeros((100, 120), bool)
    expected[20:40, 40:80] = True
    assert ((image[..., 0] > 128) != expected).sum() < 20
    far = b.write_raster("far.tif", spot, transform=b.at_corner(5000, 0))
    with pytest.raises(rselm.InputError, match="misses the scene"):
        serve(scene, background=far)


def test_the_wand_stops_at_edges_and_a_named_cluster_lies_in_its_stripe(serve, scene, saved):
    page = serve(scene, None, "l.gpkg")
    for name in b.NAMES:
        page.edit("add", name=name)
    page.edit("wand", code=2, place=[24, 20], tolerance=0.7)
    np.testing.assert_array_equal(saved("l.gpkg", scene)[10:30] > 0, b.TRUTH[10:30] == 2)
    assert (
        len(page.ask("wand", place=[24, 20], tolerance=0.7)["pixels"])
        == (saved("l.gpkg", scene) > 0).sum()
    )
    rselm.cluster(scene, "c.tif", classes=3)
    np.testing.assert_array_equal(page.picture("clusters", clusters=3)[0] + 1, b.read("c.tif"))
    for code, column in ((1, 5), (3, 50)):
        page.edit("cluster", code=code, place=[column, 9], clusters=3)
    codes = saved("l.gpkg", scene)
    np.testing.assert_array_equal(codes[codes > 0], b.TRUTH[codes > 0])
    assert ndimage.label(codes == 3)[1] > 2
    np.testing.assert_array_equal(page.map(), b.TRUTH)


def test_doubt_and_the_next_place_are_where_the_classes_mix(serve):
    values = b.pixels()
    values[:, 38:46, 44:56] = (values[:, 38:46, 44:56] + values[:, 38:46, 4:16]) // 2
    page = serve(b.write_raster("s.tif", values))
    for name in ("forest", "water"):
        page.edit("add", name=name)
    for code, row, column in ((1, 2, 2), (1, 20, 8), (2, 2, 45), (2, 20, 50)):
        page.square(code, row, column)
    doubt = page.picture("doubt")[0]
    assert doubt[39:45, 45:55].mean() > 50 + doubt[:30, 42:].mean()
    places = [page.ask("next", rank=rank)["place"] for rank in range(4)]
    assert len({*map(tuple, places)}) == 4
    assert max(doubt[row, column] for column, row in places) > 0.8 * doubt.max()


SHAPES = st.tuples(
    st.integers(-2, 46), st.integers(-2, 58), st.integers(1, 9), st.sampled_from(b.NAMES)
)


@pytest.fixture(scope="module")
def holed_scene(tmp_path_factory):
    return noisy(tmp_path_factory.mktemp("holed") / "s.tif")


@given(shapes=st.lists(SHAPES, max_size=6))
def test_listed_pixels_give_the_samples_of_their_file_and_are_read_once(shapes, holed_scene):
    table, options = b.polygons(), Classify()
    table = b.plus(table, *((b.square(*it[:3]), it[3]) for it in shapes)) if shapes else table
    with running() as run:
        scene = open_scene(holed_scene, options, run.remarks)
        reader, prints = (
            LiveReader(scene, 10**6),
            [*footprints(table.geometry, table.crs, scene.grid, 10**6)],
        )
        inputs = open_inputs([scene], [table], options, run.remarks)
        classes = np.repeat(
            [*map(b.NAMES.index, table["class"])], [len(it.pixel_ids) for it in prints]
        )
        ids = np.concatenate([it.pixel_ids for it in prints])
        live = LiveLabels("", scene.grid, inputs.labels[0].legend, ids, classes)
        fresh = sample(run, inputs, reader.pipeline, options).pixels
        for some in (ids[:50], ids):
            reader.statuses(run, some)
        # Without the run's open files, no pixel can be read again.
        listed = sample(
            replace(run, rasters=None),
            replace(inputs, labels=[live]),
            reader.pipeline,
            options,
            [reader],
        ).pixels
    np.testing.assert_equal(*(vars(replace(it, shape_numbers=None)) for it in (listed, fresh)))


def test_a_vast_scene_is_previewed_from_its_overviews(monkeypatch):
    monkeypatch.setattr(pyramid, "VAST_BYTES", 0)
    coarse = b.pixels()
    coarse[:, :5] = 0
    path = b.write_raster("s.tif", coarse.repeat(4, 1).repeat(4, 2), nodata=0)
    with rasterio.open(path, "r+") as target:
        target.build_overviews([2, 4])
    with running() as run:
        views = pyramid.Pyramid(run, open_scene(path, SceneOptions(), run.remarks))
        block, missing = views.read(pyramid.View(Window(-2, 10, 30, 70), 4))
    expected = np.pad(coarse[:, :30, 10:], ((0, 0), (2, 0), (0, 10)))
    np.testing.assert_array_equal(block.values, expected)
    np.testing.assert_array_equal(block.status == 0, expected[0] > 0)
    assert (missing, views.loaded_tiles) == (0, 0)
