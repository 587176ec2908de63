"""A catalogue whose items are opened only where they are read, against one that is opened whole."""

import copy
import json
import threading
from pathlib import Path
from types import SimpleNamespace

import builders as b
import geopandas
import numpy as np
import pytest
import rasterio
import shapely
import simulated_country

import rselm
from rselm.base import limits
from rselm.mapping import tiles
from rselm.scenes import open_sources

pytestmark = pytest.mark.slow


@pytest.fixture
def country(monkeypatch):
    monkeypatch.setattr(open_sources, "MOST_OPENED", 10)
    with simulated_country.Country(40) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def search(items):
    return {"type": "FeatureCollection", "features": items}


def opened_whole(items, monkeypatch, **options):
    with monkeypatch.context() as patch:
        patch.setattr(open_sources, "MOST_OPENED", 1000)
        return b.composed(search(items), **options)


def assert_same(first, second):
    np.testing.assert_array_equal(*(item.astype(float).filled(np.nan) for item in (first, second)))


@pytest.mark.parametrize(
    "options",
    [
        {"combine": "mosaic", "bands": "2,3"},
        {"combine": "median", "index": "NDVI", "crs": "EPSG:4326"},
        {"combine": "dates", "resolution": 90},
        {"combine": "percentiles", "index": "NDVI", "bands": "green"},
    ],
    ids=lambda options: options["combine"],
)
def test_it_equals_the_catalogue_opened_whole(country, options, monkeypatch):
    items = country.items(20)
    whole, expected = opened_whole(items, monkeypatch, **options)
    listed, found = b.composed(search(items), **options)
    assert_same(found, expected)
    assert listed.scene == whole.scene


def test_boxes_in_degrees_lose_no_pixel(country, monkeypatch):
    whole, expected = opened_whole(country.items(20), monkeypatch, combine="median")
    rselm.composite(search(country.items(20, with_grids=False)), "c.tif", combine="median")
    with rasterio.open("c.tif") as file:
        window = rasterio.windows.from_bounds(*whole.scene.bounds, file.transform)
        assert_same(file.read(window=window, masked=True, boundless=True), expected)


def test_a_tile_opens_only_the_scenes_that_touch_it(country, monkeypatch):
    monkeypatch.setattr(tiles, "SIDES", ((32, 1000),))
    items = search(country.items(45))
    rselm.composite(items, "c.vrt", combine="median")
    [first] = Path("c.tiles").glob("*/000-000.tif")
    first.unlink()

    def progress(done, step):
        if (done, step) == (0, "Writing"):
            assert len(country.asked_for) == 9  # These settle the bands.
            country.asked_for.clear()

    country.asked_for.clear()
    rselm.composite(items, "c.vrt", combine="median", progress=progress)
    assert {name.rpartition("_")[0] for name in country.asked_for} == {"place_0_-1"}


@pytest.mark.parametrize("most", [1, 1000])
def test_no_file_of_an_item_far_from_the_mask_is_asked_for(country, most, monkeypatch):
    monkeypatch.setattr(open_sources, "MOST_OPENED", most)
    epsg, x, y = country.corner(4, 2)
    mask = geopandas.GeoDataFrame(geometry=[shapely.Point(x + 600, y - 600).buffer(90)], crs=epsg)
    result, _ = b.composed(f"{country.url}/search?items=500", combine="median", mask=mask)
    assert country.asked_for == {f"place_4_2_{date}" for date in range(5)}
    assert len(result.scene.sources) == 5


def test_a_later_item_of_another_scale_is_converted(country, monkeypatch):
    items = copy.deepcopy(country.items(20))
    for key in simulated_country.BANDS:
        items[15]["assets"][key]["raster:bands"] = [{"scale": 3e-5, "offset": -0.15, "nodata": 0}]
    expected = opened_whole(items, monkeypatch, combine="mosaic")[1]
    assert_same(b.composed(search(items), combine="mosaic")[1], expected)


def test_items_that_lack_a_band_are_passed_over(country):
    items = copy.deepcopy(country.items(20))
    for at in (7, 12):
        del items[at]["assets"]["red"]
    result, _ = b.composed(search(items), combine="median")
    assert (len(result.scene.bands), len(result.scene.sources)) == (4, 18)
    assert [text for text in result.warnings if "lack" in text] == [
        "Passed over, for lack of bands that the others have: 2 items (place_0_0_2, place_1_-1_2)."
    ]


def test_wrong_footprints_never_give_a_wrong_map(country, monkeypatch):
    expected = opened_whole(country.items(20), monkeypatch, combine="median")[1]
    items = copy.deepcopy(country.items(20))
    items[7]["properties"]["proj:transform"][2] += 6000
    with pytest.raises(rselm.InputError, match=r"place_0_0_2 do not lie where the catalogue says"):
        b.composed(search(items), combine="median")
    items[7]["properties"] = country.items(20)[7]["properties"] | {"proj:shape": [20, 20]}
    with pytest.raises(rselm.InputError, match=r"place_0_0_2 do not lie where the catalogue says"):
        b.composed(search(items), combine="median")
    for item in items:  # Now the first items show it, and so all are opened.
        item["properties"]["proj:transform"][2] += 6000
    assert_same(b.composed(search(items), combine="median")[1], expected)


def test_a_later_items_warnings_reach_the_result(country, monkeypatch):
    items, corner, content = country.items(20), country.corner(0, 0), country.content
    odd = "/place_0_0_2/red.tif"  # It gets pixels of twice the size.
    with monkeypatch.context() as patch:
        patch.setattr(simulated_country, "PIXEL", 60)
        coarse = simulated_country.Country.content(
            SimpleNamespace(side=20, asked_for=set(), corner=lambda *_: corner), odd
        )
    monkeypatch.setattr(country, "content", lambda path: coarse if path == odd else content(path))
    whole, _ = opened_whole(items, monkeypatch, combine="median")
    assert any("Resampled" in text for text in whole.warnings)
    assert rselm.composite(search(items), "c.vrt", combine="median").warnings == whole.warnings


def test_20000_items_are_taken_and_more_than_the_limit_are_refused(country, monkeypatch):
    Path("search.json").write_text(json.dumps(search(country.items(20_000))))

    def progress(done, step):
        if step == "Writing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rselm.composite("search.json", "c.vrt", combine="median", progress=progress)
    assert len(country.asked_for) == 9
    monkeypatch.setattr(limits, "SCENES", 19_999)
    with pytest.raises(rselm.InputError, match="Scenes: 20,000 is past the limit"):
        rselm.composite("search.json", "c.vrt", combine="median")


def test_new_tokens_and_the_removal_of_a_dead_item_cost_no_other_tile(country, monkeypatch):
    monkeypatch.setattr(tiles, "SIDES", ((32, 1000),))

    def save(name, items, token):
        Path(name).write_text(json.dumps(search(items)).replace('.tif"', f'.tif?sig={token}"'))

    items = copy.deepcopy(country.items(45))
    items[43]["assets"]["red"]["href"] = f"{country.url}/gone.tif"
    save("first.json", items, "a")
    with pytest.raises(rselm.InputError, match="404"):
        rselm.composite("first.json", "c.vrt", combine="median")
    finished = {path: path.stat().st_mtime_ns for path in Path().glob("c.tiles/*/*.tif")}
    del items[43], items[1]  # The second lies under the first two rows and columns of tiles.
    save("second.json", items, "b")
    result = rselm.composite("second.json", "c.vrt", combine="median")
    remade = {path.stem for path, time in finished.items() if path.stat().st_mtime_ns != time}
    assert len(finished) > 8
    assert remade == {"000-000", "000-001", "001-000", "001-001"}
    single = rselm.composite("second.json", "one.tif", combine="median")
    np.testing.assert_array_equal(b.read("c.vrt", None), b.read("one.tif", None))
    assert result.scene == single.scene
    assert not list(Path().rglob("*.bak"))
