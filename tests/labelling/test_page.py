"""The page of rselm label in Chromium, worked with the real mouse and keyboard."""

import io
import sqlite3
import threading
from contextlib import closing
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pyogrio
import pytest
import shapely
from PIL import Image
from playwright.sync_api import expect
from rasterio.transform import Affine

import rselm

FILE = "scene_labels.gpkg"
CARDS = "#right, #tools, #tool-size, #alert, #footer, #zoom"


class Tab:
    """Places are given as the user sees them, in pixels from the scene's top left on screen."""

    def __init__(self, page, shape):
        self.page, self.shape = page, shape
        self.wait()
        # The scene is wherever its canvas is not transparent.
        self.box = page.evaluate("""() => {
          const canvas = document.getElementById("scene"), at = canvas.getBoundingClientRect();
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          const shown = [1e9, 1e9, 0, 0];
          for (let n = 0; n < data.length / 4; n++) {
            if (data[4 * n + 3] < 128) continue;
            const [x, y] = [at.left + (n % canvas.width), at.top + Math.floor(n / canvas.width)];
            shown.splice(0, 4, Math.min(shown[0], x), Math.min(shown[1], y),
                         Math.max(shown[2], x + 1), Math.max(shown[3], y + 1));
          }
          return shown;
        }""")

    def wait(self):
        self.page.wait_for_selector("#stage[aria-busy=false]")

    def point(self, down, across):
        left, top, right, bottom = self.box
        height, width = self.shape
        return left + (across + 0.5) / width * (right - left), top + (down + 0.5) / height * (
            bottom - top
        )

    def drag(self, *places, button="left", waits=True):
        self.page.mouse.move(*self.point(*places[0]))
        self.page.mouse.down(button=button)
        for place in places[1:]:
            self.page.mouse.move(*self.point(*place), steps=3)
        self.page.mouse.up(button=button)
        if waits:
            self.wait()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.wait()

    def add(self, name):
        if not self.page.evaluate("document.activeElement.id == 'new-class'"):
            self.press("a")
        self.page.keyboard.type(name)
        self.press("Enter")

    def colours(self):
        """The colour on screen at the middle of each pixel."""
        style = self.page.evaluate_handle(
            "cards => [...document.querySelectorAll(cards)].map(it => (it.style.opacity = 0, it))",
            CARDS,
        )
        image = np.array(Image.open(io.BytesIO(self.page.screenshot())).convert("RGB"))
        style.evaluate("cards => cards.forEach(it => it.style.opacity = '')")
        x, y = self.point(*np.indices(self.shape))
        return image[y.astype(int), x.astype(int)]

    def says(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text, timeout=30_000)


@pytest.fixture
def visit(browser):
    """Open a page. The test fails if it has an error, or asks anything of another address."""
    context, faults = browser.new_context(viewport={"width": 1600, "height": 760}), []
    context.set_default_timeout(30_000)

    def open_tab(client, shape=b.TRUTH.shape):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on(
            "dialog", lambda it: it.accept() if it.type == "beforeunload" else faults.append(it)
        )
        page.on("request", lambda it: it.url.startswith(client.address) or faults.append(it.url))
        page.goto(client.address)
        return Tab(page, shape)

    yield open_tab
    context.close()
    assert not faults


GRIDS = {
    "north-up": {},
    "south-up": {"transform": Affine(30, 0, b.LEFT, 0, 30, b.TOP)},
    "geographic": {"crs": 4326, "transform": Affine(4e-4, 0, 10, 0, -2.5e-4, 60)},
    "combined": {"transform": b.at_corner(0, 0)},
}


@pytest.mark.parametrize("kind", GRIDS)
def test_strokes_label_what_they_cover_and_the_screen_shows_the_map_of_classify(
    kind, serve, visit, saved
):
    values, options = b.pixels(noise=3000), {}
    scene = whole = b.write_raster("scene.tif", values, **GRIDS[kind])
    if kind == "combined":
        west = b.write_raster("west.tif", values[..., :35])
        scene, options = (
            [west, b.write_raster("east.tif", values[..., 30:], transform=b.at_corner(0, 30))],
            {"combine": "mosaic"},
        )
    tab, drawn = visit(serve(scene, None, FILE, **options)), 0 * b.TRUTH
    tab.says("#hint", "Start by adding a class")
    for name in b.NAMES:
        tab.add(name)
    tab.press("1", "[", "[")  # The brush is then two pixels wide, and runs between two rows.
    tab.drag((8.5, 4), (8.5, 14))
    drawn[8:10, 4:15] = 1
    tab.press("2", "p")
    for corner in ((19.5, 23.5), (19.5, 31.5), (30.5, 31.5)):
        tab.drag(corner)
    tab.page.mouse.dblclick(*tab.point(30.5, 23.5))
    drawn[20:31, 24:32] = 2
    tab.press("3", "o")
    for place in ((5, 44), (38, 55), (12, 47)):
        tab.drag(place)
        drawn[place] = 3
    tab.press("e", "[")
    tab.drag((17, 27), (33, 27))
    drawn[:, 27] = 0
    tab.press("1", "b")
    tab.drag((30, 10), (35, 40))
    tab.press("Control+z", "Control+z", "Control+y")

    def as_seen(image):
        return image[::-1] if kind == "south-up" else image

    np.testing.assert_array_equal(as_seen(saved(FILE, whole)), drawn)
    width, height = np.subtract(tab.box[2:], tab.box[:2])
    assert width / height == pytest.approx(1.25 * (0.8 if kind == "geographic" else 1), rel=0.01)

    result = rselm.classify(scene, FILE, "m.tif", **options)
    tab.press("l", "h")
    tab.page.locator("#opacity").press("End")
    tab.page.mouse.move(5, 5)
    palette = np.array([list(bytes.fromhex(item.colour[1:])) for item in result.classes])
    np.testing.assert_array_equal(tab.colours(), palette[as_seen(b.read("m.tif")) - 1])
    tab.press("m")
    assert len(np.unique(tab.colours().reshape(-1, 3), axis=0)) > 1000


def test_a_stroke_lands_right_after_zooming_and_moving(serve, scene, labels, visit, saved):
    tab = visit(serve(scene, labels))
    tab.page.mouse.move(*tab.point(22, 33))
    tab.page.mouse.wheel(0, -240)  # That doubles the scale around the pointer.
    tab.page.wait_for_function("() => document.getElementById('scale-bar').textContent == '100 m'")
    tab.wait()
    tab.drag((22, 33), (26, 27), button="right")
    tab.press("2", "o")
    tab.drag((26 - 4, 27 + 6))
    assert np.argwhere(saved(FILE, scene) != b.label_image()).tolist() == [[20, 36]]


def test_zooming_back_in_shows_the_sharp_picture_again(serve, visit):
    noise = np.random.default_rng(0).integers(1, 9000, (3, 2400, 2400), "uint16")
    tab = visit(serve(b.write_raster("large.tif", noise)))
    screens = []
    for keys in ("++++", "----++++"):
        for key in keys:
            tab.press(key)
            tab.wait()
        screens.append(tab.page.locator("#scene").evaluate("canvas => canvas.toDataURL()"))
    assert len(set(screens)) == 1


def test_from_clusters_and_one_class_to_a_checked_map(serve, scene, visit, saved):
    tab = visit(serve(scene))
    page = tab.page
    page.get_by_text("+ water").click()
    tab.says("#hint", "Paint a few short strokes on water")
    tab.drag((8, 45), (8, 52))
    tab.says("#hint", "what looks like water")
    tab.drag((30, 55), button="right")
    tab.says("#pixel-class", "Mapped as water")
    assert "45.14" in page.get_attribute("#google", "href")
    before = tab.colours()
    page.locator("#threshold").press("Home")
    tab.wait()
    assert (tab.colours() != before).any(axis=2)[:, 40:].mean() > 0.5
    page.click("#pixel-close")

    tab.add("forest")
    tab.press("k")
    tab.drag((20, 8))
    tab.add("urban")
    tab.press("w")
    tab.drag((20, 30))
    codes = saved(FILE, scene)
    np.testing.assert_array_equal(np.array([0, 3, 1, 2])[codes][codes > 0], b.TRUTH[codes > 0])
    tab.says("#classes", "Needs 2 more places")

    page.click("#finish")
    tab.says("#command", "rselm classify")
    np.testing.assert_array_equal(np.array([0, 3, 1, 2])[b.read("scene_classified.tif")], b.TRUTH)
    with page.expect_popup() as report:
        page.click("#report")
    expect(report.value.locator("h1")).to_contain_text("Land-cover map")
    report.value.close()
    page.select_option("#check-size", "100")
    page.click("#check-start")
    tab.says("#check-count", "Point 1 of 100")
    tab.wait()
    assert len(np.unique(tab.colours().reshape(-1, 3), axis=0)) > 500  # No map hides the noise.
    expect(page.locator("#pixel-class")).to_have_text("This pixel")

    points = geopandas.read_file("scene_classified_points.gpkg")
    keys = ["231"[int(x - b.LEFT) // 600] for x in points.geometry.x]
    tab.press("0", "n", "Backspace", keys[1], *keys[2:10])
    page.reload()
    tab.says("#check-count", "Point 11 of 100")
    for key in keys[10:]:
        page.keyboard.press(key)
    tab.says("#headline", "scene_classified.tif is 100.0% (")
    tab.says("#headline", "by 99 points")
    tab.says("#outcome-warnings", "You could not tell 1 point")
    expect(page.locator("#outcome")).to_be_visible()
    tab.press("Escape")
    expect(page.locator("#finish-dialog")).to_be_hidden()
    np.testing.assert_array_equal(saved(FILE, scene), codes)

    # The same points measure the next map.
    page.click("#check-leave")
    tab.press("Control+z", "Control+y")
    tab.wait()
    page.click("#finish")
    page.click("#check-again")
    tab.says("#headline", "scene_classified_2.tif is 100.0% (")


def test_classes_stay_text_and_can_be_changed_and_merged(serve, scene, labels, visit, saved):
    tab, name = visit(serve(scene, labels)), "<img src=x onerror=alert(1)> & <b>"
    tab.page.get_by_label("Change urban").click()
    tab.page.keyboard.type(name)
    tab.page.fill("#class-colour", "#abcdef")
    tab.page.get_by_text("Save", exact=True).click()
    tab.says("#classes", name)
    tab.drag((22, 30), button="right")
    tab.says("#pixel-class", name)
    tab.page.click("#finish")
    tab.says("#outcome-table", name)
    assert tab.page.locator("img, b").count() == 1  # That is the page's own icon.
    tab.press("Escape")
    tab.page.get_by_label("Change water").click()
    tab.page.click("#merge")
    tab.wait()
    np.testing.assert_array_equal(saved(FILE, scene), np.array([0, 1, 2, 1])[b.label_image()])
    assert pyogrio.read_dataframe(FILE, layer="rselm_legend")["colour"][1] == "#abcdef"


def test_a_wrong_label_is_found_and_its_falling_figure_explained(serve, scene, labels, visit):
    tab = visit(serve(scene, labels))
    tab.says("#held-out", "100%")
    tab.press("1")
    tab.drag((32, 54), (32, 57))
    tab.says("#held-out-note", "which improves the map")
    tab.press("s")
    tab.says("#hint", "You labelled this as forest, but by your other labels it looks like water")
    tab.press("n")
    tab.says("#hint", "The map wavers here")


def test_dates_colours_and_the_background_have_keys(serve, visit):
    files = [
        b.write_scaled(f"s_2020-0{m}-10.tif", b.pixels(noise=0, truth=np.roll(b.TRUTH, 20 * m, 1)))
        for m in (3, 4)
    ]
    b.write_raster(
        "photo.tif",
        np.eye(3, dtype="uint8")[np.indices((96, 120))[0] // 32].transpose(2, 0, 1) * 200 + 9,
        transform=b.TRANSFORM * Affine.scale(0.5),
    )
    tab = visit(serve(files, combine="dates", background="photo.tif"))
    tab.press("Escape")
    first = tab.colours().astype(int)
    tab.press(".")
    tab.says("#date-text", "2020-04-10")
    assert abs(tab.colours() - np.roll(first, 20, 1)).max() <= 1
    tab.press("c")
    assert tab.colours()[20, 30].argmax() == 0  # Forest is red in infrared.
    tab.press("g")
    np.testing.assert_array_equal(tab.colours().argmax(axis=2), np.indices((48, 60))[0] // 16)
    tab.drag((20, 30), button="right")
    expect(tab.page.locator("#pixel-chart text").last).to_have_text("2020-04-10")


def test_a_reload_a_second_tab_and_qgis_lose_nothing(serve, scene, labels, visit, saved):
    server, expected = serve(scene, labels), b.label_image()
    first, second = visit(server), visit(server)
    for tab, key, place in (
        (first, "1", (10, 10)),
        (second, "2", (10, 30)),
        (first, "3", (10, 50)),
    ):
        tab.page.bring_to_front()
        tab.press(key, "o")
        tab.drag(place)
        expected[place] = int(key)
    square = shapely.MultiPolygon([b.square(44, 30, 2)])
    pyogrio.write_dataframe(
        b.frame([square], **{"class": ["urban"]}), FILE, layer="labels", append=True
    )
    expected[44:46, 30:32] = 2
    first.says("#classes", "6 places, 69 pixels")
    with closing(sqlite3.connect(FILE, isolation_level=None)) as qgis:
        qgis.execute("BEGIN IMMEDIATE")
        first.drag((22, 50), waits=False)
        expected[22, 50] = 3
        first.says("#saved", "Not saved: 1 change")
        first.page.reload()
        first.says("#saved", "Not saved: 1 change")
    first.says("#saved", "Saved to")
    np.testing.assert_array_equal(saved(FILE, scene), expected)


def test_a_full_disk_and_a_kill_lose_nothing_that_was_shown_as_saved(
    launch, scene, labels, visit, saved
):
    resource = pytest.importorskip("resource")
    server, expected = launch(scene, labels, "--no-browser"), b.label_image()
    tab, limit = visit(server), resource.getrlimit(resource.RLIMIT_FSIZE)
    tab.press("1", "o")
    resource.prlimit(server.server.pid, resource.RLIMIT_FSIZE, (2000, limit[1]))
    for place in ((10, 10), (22, 10)):
        tab.drag(place, waits=False)
        expected[place] = 1
    tab.says("#saved", "Not saved: 2 changes")
    tab.says("#alert", "full")
    np.testing.assert_array_equal(saved(FILE, scene), b.label_image())
    tab.page.click("#close")
    resource.prlimit(server.server.pid, resource.RLIMIT_FSIZE, limit)
    tab.says("#saved", "Saved to")
    server.server.kill()
    tab.drag((33, 10), waits=False)
    tab.says("#saved", "Not saved: 1 change")
    np.testing.assert_array_equal(saved(FILE, scene), expected)
    again = visit(launch(scene, labels, "--no-browser"))
    again.says("#classes", "6 places, 66 pixels")
    again.page.click("#close")
    again.says("#closed", f"Your labels are in {FILE}")


@pytest.fixture
def notebook():
    """A page of another origin on this machine."""
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_notebook_can_show_it_but_no_other_page_can_use_it(serve, scene, browser, notebook):
    server, page = serve(scene), browser.new_page()
    page.goto(server.address.rpartition(server.url.path)[0])
    assert "with its secret" in page.content()
    Path("index.html").write_text(f'<iframe src="{server.address}" width=1000 height=600></iframe>')
    page.goto(notebook)
    body = '{"kind": "add", "id": "1", "name": "intruder"}'
    page.evaluate(
        "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).catch(() => 0)",
        [f"{server.address}edit", body],
    )
    frame = page.frame_locator("iframe")
    frame.get_by_text("+ water").click()
    expect(frame.locator("#classes")).to_contain_text("water")
    assert [item["name"] for item in server.ask("state")["classes"]] == ["water"]
    page.close()
