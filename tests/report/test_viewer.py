"""The page in a real browser. What it shows is read from screenshots."""

import io
from pathlib import Path

import builders as b
import numpy as np
import pyproj
import pytest
from PIL import Image
from rasterio.transform import Affine

import rselm

FOREST, URBAN, WATER = (0x1C, 0x72, 0x33), (0xD2, 0x41, 0x3A), (0x2B, 0x6C, 0xC4)


@pytest.fixture(scope="module")
def report(tmp_path_factory, labels):
    """The three stripes, with a square of unfamiliar ground at the bottom right."""
    folder, values = tmp_path_factory.mktemp("viewer"), b.pixels()
    values[:, 42:, 48:] = np.array([30000, 200, 30000, 200, 30000, 200, 30000])[:, None, None]
    scene = b.write_raster(folder / "scene.tif", values, b.ROLES, nodata=0)
    return rselm.classify(scene, labels, folder / "m.tif").outputs["report_html"]


def picture(page, selector=".frame"):
    shot = page.screenshot(clip=page.locator(selector).first.bounding_box())
    return np.array(Image.open(io.BytesIO(shot)).convert("RGB"))


def columns_of(colour, image):
    """Where this colour is, along a row that has no control on it."""
    return np.flatnonzero((image[int(0.7 * len(image))] == colour).all(axis=1))


def at(page, across, down):
    box = page.locator(".frame").bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def metres_per_screen_pixel(page, selector=".frame .scale"):
    bar = page.locator(selector).first
    number, unit = bar.inner_text().split()
    return float(number) * {"km": 1000, "m": 1, "cm": 0.01}[unit] / bar.bounding_box()["width"]


def settle(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def test_the_mouse_zooms_and_pans_and_the_scale_follows(report, visit):
    page = visit(report)
    whole = columns_of(URBAN, picture(page))
    assert len(whole) * metres_per_screen_pixel(page) == pytest.approx(20 * 30, rel=0.01)
    x, y = at(page, 0, 0.7)
    page.mouse.click(x + int(whole[0]), y)
    page.mouse.wheel(0, -200)
    settle(page)
    zoomed = columns_of(URBAN, picture(page))
    assert zoomed[0] == pytest.approx(whole[0], abs=2)  # The place under the pointer stays.
    assert len(zoomed) == pytest.approx(2 * len(whole), abs=3)
    assert len(zoomed) * metres_per_screen_pixel(page) == pytest.approx(20 * 30, rel=0.01)
    drag(page, (x + 400, y), (x + 430, y))
    assert columns_of(URBAN, picture(page))[0] == pytest.approx(zoomed[0] + 30, abs=1)
    page.get_by_label("Show the whole map").click()
    np.testing.assert_array_equal(columns_of(URBAN, picture(page)), whole)


def test_the_wheel_scrolls_the_page_unless_it_zooms(report, visit):
    page = visit(report)
    page.mouse.move(*at(page, 0.6, 0.6))
    page.mouse.wheel(0, 100)
    page.wait_for_function("scrollY == 100")
    page.mouse.click(*at(page, 0.6, 0.6))
    page.mouse.wheel(0, 100)  # The whole map is shown, so there is nothing to zoom out of.
    page.wait_for_function("scrollY == 200")
    assert page.locator(".zoomed").count() == 0


def test_the_keyboard_zooms_pans_and_swipes(report, visit):
    page = visit(report)
    page.locator("[name=overlay]").last.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("+")
    zoomed = columns_of(URBAN, picture(page))
    assert len(zoomed) * metres_per_screen_pixel(page) > 450
    page.keyboard.press("ArrowRight")
    assert columns_of(URBAN, picture(page))[-1] == pytest.approx(zoomed[-1] - 80, abs=1)
    for key in ("0", "Tab", *["ArrowRight"] * 10):
        page.keyboard.press(key)
    shown = picture(page)
    assert not len(columns_of(URBAN, shown))
    ground = page.locator(".shown .ground").bounding_box()["width"]
    line = (shown.shape[1] - ground) / 2 + 0.8 * ground
    assert columns_of(WATER, shown)[0] == pytest.approx(line, abs=4)


def test_the_swipe_uncovers_the_scene(report, visit):
    page = visit(report)
    drag(page, at(page, 0.3, 0.3), at(page, 0.5, 0.3))
    shown = picture(page)
    assert not len(columns_of(FOREST, shown))
    assert columns_of(URBAN, shown)[0] == pytest.approx(shown.shape[1] / 2, abs=4)
    drag(page, at(page, 0.5, 0.3), at(page, 0.01, 0.3))
    shown = picture(page)
    assert len(columns_of(FOREST, shown)) == pytest.approx(len(columns_of(URBAN, shown)), abs=2)


def test_fingers_pinch_and_pan_and_still_scroll_the_page(report, visit):
    page = visit(report, 390, 700, has_touch=True, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.select_option("[name=beside]", "")
    session, (x, y) = page.context.new_cdp_session(page), at(page, 0.5, 0.6)

    def touch(*steps):
        for number, places in enumerate([*steps, []]):
            kind = "touchEnd" if not places else "touchMove" if number else "touchStart"
            points = [{"x": x + dx, "y": y + dy, "id": n} for n, (dx, dy) in enumerate(places)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            settle(page)

    whole = columns_of(URBAN, picture(page))
    touch(*([(-gap, 0), (gap, 0)] for gap in (40, 60, 80)))
    zoomed = columns_of(URBAN, picture(page))
    assert len(zoomed) == pytest.approx(2 * len(whole), rel=0.03)
    touch([(0, 0)], [(20, 0)], [(40, 0)])
    assert columns_of(URBAN, picture(page))[0] == pytest.approx(zoomed[0] + 40, abs=2)
    page.get_by_label("Show the whole map").click()
    touch([(0, 0)], [(0, -40)], [(0, -90)])
    page.wait_for_function("scrollY > 0")


def test_each_layer_is_drawn_in_its_place(report, visit):
    page = visit(report)
    page.select_option("[name=beside]", "")
    plain = picture(page)
    left, side = columns_of(FOREST, plain)[0], len(columns_of(URBAN, plain)) / 20
    top = (len(plain) - 48 * side) / 2

    def cell(image, row, column):
        return tuple(image[int(top + (row + 0.5) * side), int(left + (column + 0.5) * side)])

    page.get_by_role("radio", name="Scene").check()
    scene = picture(page)
    page.get_by_role("checkbox", name="Labels").check()
    labelled = picture(page)
    for (row, column), code in np.ndenumerate(b.label_image()):
        if code:
            assert cell(labelled, row, column) == (FOREST, URBAN, WATER)[code - 1]
        elif row in (10, 21, 32):  # No outline reaches these rows.
            assert cell(labelled, row, column) == cell(scene, row, column)
    page.get_by_role("checkbox", name="Labels").uncheck()
    page.get_by_role("radio", name="Map").check()
    page.get_by_role("checkbox", name="Unfamiliar places").check()
    marked = picture(page)
    assert cell(marked, 44, 50) != cell(plain, 44, 50)
    assert cell(marked, 30, 30) == URBAN
    page.get_by_role("radio", name="Confidence").check()
    swatch = picture(page, ".keys li:has-text('90 to 100%') .swatch")
    assert cell(picture(page), 30, 30) == tuple(swatch[6, 6])


@pytest.mark.parametrize("is_printed", [False, True])
def test_the_map_is_whole_without_scripts_and_on_paper(is_printed, report, visit):
    page = visit(report) if is_printed else visit(report, java_script_enabled=False)
    if is_printed:
        page.get_by_label("Zoom in").click()
        page.emulate_media(media="print")
    assert not page.locator(".viewer").is_visible()
    shown = picture(page, ".still svg")
    for colour in (FOREST, URBAN, WATER):
        metres = len(columns_of(colour, shown)) * metres_per_screen_pixel(page, ".still .scale")
        assert metres == pytest.approx(600, rel=0.01)
    for name in ("Scene", "Confidence", "Labels", "Unfamiliar places"):
        assert page.get_by_role("img", name=name).is_visible()


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", Affine(0.001, 0, 10, 0, -0.001, 60)),
        ("EPSG:2263", Affine(10, 0, 1e6, 0, -10, 2e5)),  # In feet.
        ("EPSG:3857", Affine(30, 0, 1e6, 0, -30, 8e6)),  # Its metres are half a true one here.
    ],
)
def test_the_scale_bar_measures_the_ground(crs, transform, model, visit):
    b.write_raster("s.tif", b.pixels(), crs=crs, transform=transform, nodata=0)
    page = visit(rselm.predict(model, "s.tif").outputs["report_html"])
    page.select_option("[name=beside]", "")
    to_degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform
    west, east = (to_degrees(*(transform * (column, 24))) for column in (20, 40))
    expected = pyproj.Geod(ellps="WGS84").inv(*west, *east)[2]
    stripe = len(columns_of(URBAN, picture(page)))
    assert stripe * metres_per_screen_pixel(page) == pytest.approx(expected, rel=0.015)


def test_hostile_names_stay_text(scene, visit):
    names = [
        "</script><script>alert(1)</script>",
        '"><img src=x onerror=alert(2)>',
        "</style>{{1}}",
    ]
    title = "</title><img src=y onerror=alert(3)>"
    result = rselm.classify(scene, b.polygons(names), "m.tif", title=title)
    rselm.classify(scene, b.polygons(names[::-1]), "n.tif")
    change = rselm.change("m.tif", "n.tif", title=title)
    for made, date in ((result, "Map"), (change, "Before")):
        page = visit(made.outputs["report_html"])
        page.get_by_role("radio", name=date).check()
        assert page.title() == page.inner_text("h1") == title
        assert {*names} <= {*page.locator(".keys .name:visible").all_inner_texts()}
        assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


def test_nodata_is_a_pattern_and_cloud_a_colour(visit):
    values = b.pixels()
    values[:, 42:] = 0
    b.write_raster("s.tif", values, nodata=0)
    rselm.classify("s.tif", b.polygons(["forest", "cloud", "snow"]), "m.tif")
    shown = picture(visit("m.report.html"))
    rows, columns = shown.shape[:2]
    for across in (0.25, 0.5):  # These are left and right of the swipe.
        gap = shown[int(0.92 * rows) :, int(across * columns) :][:20, :20]
        assert gap.max() == 255
        assert 150 < gap.min() < 220
    for across in (0.5, 0.8):
        assert shown[int(0.7 * rows), int(across * columns)].min() < 200


def test_no_table_scrolls_sideways_with_seven_methods(scene, labels, visit):
    methods = ["a-optimal", "plain", "cv", "ridge", "affinity", "multilayer", "ls-svm"]
    rselm.train(scene, labels, "m.rselm", method=methods, penalty=1, neurons=16, per_class=20)
    page = visit(Path("m.report.html"), 1000)
    page.get_by_text("The methods compared").click()
    assert page.locator(".by-method").last.is_visible()
    assert not page.evaluate(
        "[...document.querySelectorAll('.scroll')].some(e => e.scrollWidth > e.clientWidth)"
    )


def answer_at(page, across, down):
    box = page.locator(".shown .ground").bounding_box()
    page.evaluate("document.querySelector('.answer').textContent = ''")
    page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])
    page.wait_for_function("document.querySelector('.answer').textContent")
    return page.locator(".answer").inner_text()


def test_a_click_names_the_class_also_over_the_scene(report, visit):
    page = visit(report, height=1000)
    assert [answer_at(page, across, 0.7) for across in (0.1, 0.5, 0.8)] == b.NAMES


def test_a_click_names_a_transition_and_a_value(visit, scene):
    b.write_map("a.tif", b.TRUTH.astype("uint8"), b.NAMES)
    b.write_map("b.tif", b.TRUTH[:, ::-1].astype("uint8"), b.NAMES)
    page = visit(rselm.change("a.tif", "b.tif").outputs["report_html"], height=1000)
    assert answer_at(page, 0.8, 0.7) == "water to forest"
    result = rselm.regress(scene, b.polygons([30.5, 20.5, 10.5], "height"), neurons=10)
    answer = answer_at(visit(result.outputs["report_html"], height=1000), 0.5, 0.7)
    assert float(answer.removeprefix("height: about ")) == pytest.approx(20.5, abs=2)


def test_a_south_up_raster_is_drawn_with_north_at_the_top(visit):
    truth = np.ascontiguousarray(b.TRUTH[:, 6:54].T)  # Forest is in the north.
    south_up = b.TRANSFORM * Affine.translation(0, 48) * Affine.scale(1, -1)
    b.write_raster("s.tif", b.pixels(truth=truth[::-1]), transform=south_up)
    corners = [(row, column) for row in (3, 22, 40) for column in (5, 20, 35)]
    given = b.frame((b.square(*own) for own in corners), **{"class": np.repeat(b.NAMES, 3)})
    page = visit(rselm.classify("s.tif", given).outputs["report_html"], height=1000)
    shown = picture(page, ".shown .ground")
    column = shown[:, int(0.6 * shown.shape[1])]
    assert [tuple(column[int(own * len(column))]) for own in (0.2, 0.9)] == [FOREST, WATER]
    assert answer_at(page, 0.6, 0.2) == "forest"


def test_on_a_tall_scene_the_swipe_starts_inside_the_map(visit, labels):
    b.write_raster("tall.tif", np.tile(b.pixels(), (1, 8, 1)))
    page = visit(rselm.classify("tall.tif", labels).outputs["report_html"])
    ground, swipe = (page.locator(own).bounding_box() for own in (".shown .ground", ".swipe"))
    line = swipe["x"] + swipe["width"] / 2
    assert (line - ground["x"]) / ground["width"] == pytest.approx(0.3, abs=0.05)


def test_a_table_that_is_cut_off_says_so(visit, scene):
    names = [f"a class with a long name {at}" for at in range(6)]
    given = b.polygons().assign(**{"class": np.repeat(names, 2)})
    path, counts = rselm.classify(scene, given).outputs["report_html"], []
    for width in (360, 1400):
        page = visit(path, width)
        settle(page)
        is_cut = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth + 1).length"
        counts.append(page.locator(".scroll:visible").evaluate_all(is_cut))
        assert page.locator(".sideways:visible").count() == counts[-1]
    assert counts[0] > counts[1]
