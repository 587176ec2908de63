"""The report on a map of values, from records that are built by hand."""

import base64
import io
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from matplotlib import colormaps
from PIL import Image
from rasterio.crs import CRS
from rasterio.transform import Affine

from rselm.accuracy.errors import Bounds
from rselm.base.bands import Band
from rselm.base.legend import Legend
from rselm.gis.grid import Grid, Window
from rselm.model.values import Quantity, Values
from rselm.report.pictures import Pictures
from rselm.report.ramp import Ramp
from rselm.report.value_page import write_value_page
from rselm.report.verdicts import no_skill
from rselm.results import (
    FieldSummary,
    HeldOutPlots,
    MappedValues,
    MethodErrors,
    Regression,
    SceneSummary,
    Validation,
)

NORTH_UP = Affine(10, 0, 1000, 0, -10, 2000)
PLOTS = HeldOutPlots([1055, 1105], [1975, 1875], observed=[10, 90], predicted=[30, 70])
LEVELS = np.arange(256, dtype="uint8").reshape(16, 16)


def page_of(folder, maps, transform=NORTH_UP, plots=PLOTS, r2=0.75, corner=(0, 0), **changes):
    rows, columns = next(iter(maps.values())).shape
    extent = Window(0, 0, rows, columns).moved(*corner)
    grid = Grid(extent.bottom, extent.right, transform, CRS.from_epsg(32633))
    mapped = MappedValues("all", "", extent.size, extent.size / 100, 48.5, None, 0.0)
    fields = [
        FieldSummary(name, 2, 10, 90, 50, 40, (0, None), (0, 100), r2 > 0, 0.9, [4], plots, mapped)
        for name in maps
    ]
    methods = [MethodErrors("a-optimal", name, 20, (15, 26), 18, -1.25, r2) for name in maps]
    scene = SceneSummary(
        "/private/scene.tif", "raster", columns, rows, "", (10, 10), grid.bounds, [Band("red")]
    )
    validation = Validation("file", "Tested on /private/plots.csv", 2, 2)
    result = Regression("regress", "1", fields, validation, methods, scene, {}, "", {}, [], [])
    result, path = replace(result, **changes), folder / "page.html"
    bounds = Bounds(np.array([20.0, 80]), np.array([-5.0, -20]), np.array([10.0, 25]))
    target = Values(tuple(Quantity(name, 50, 40, (0, None), (0, 100), bounds) for name in maps))
    with ThreadPoolExecutor(1) as pool:
        write_value_page(path, result, Pictures(Legend(()), grid.part(extent), maps), target, pool)
    return path.read_text("utf-8"), result


def test_the_map_has_the_colours_of_viridis_in_the_page_and_the_notebook(tmp_path):
    page, result = page_of(tmp_path, {"depth": LEVELS})
    expected = colormaps["viridis"](np.linspace(0, 1, 255), bytes=True)
    for html in (page, result._repr_html_()):
        content = base64.b64decode(re.search(r'image/png;base64,([^"]+)', html)[1])
        colours = np.array(Image.open(io.BytesIO(content)).convert("RGBA"), int).reshape(-1, 4)
        assert np.abs(colours[:255] - expected).max() < 20  # The ramp has only nine stops.
        assert colours[255, 3] == 0
        assert re.search(r"left: 40.0%[^>]*>40<", html)


@pytest.mark.parametrize(
    ("transform", "too_high", "too_low"),
    [
        (NORTH_UP, "M3.5 1.5", "M8.5 11.5"),
        (Affine(10, 0, 1000, 0, 10, 1850), "M3.5 11.5", "M8.5 1.5"),
    ],
)
def test_residuals_lie_at_their_plots_and_red_is_too_high(tmp_path, transform, too_high, too_low):
    page, _ = page_of(tmp_path, {"depth": LEVELS}, transform, corner=(1, 2))
    dots = dict(re.findall(r'd="(M[\d. ]+)h.01".*stroke="(#\w+)"', page))
    assert dots == {too_high: "#b2182b", too_low: "#2166ac"}


def test_the_still_figure_of_residuals_is_a_close_up_of_the_plots(tmp_path):
    page, _ = page_of(tmp_path, {"depth": np.zeros((400, 400), "uint8")})
    assert re.findall(r'class="nodata" viewBox="([^"]+)"', page) == ["0 0 400 400", "0 0 40 40"]


def test_the_scatter_has_equal_axes_with_observed_upwards(tmp_path):
    page, _ = page_of(tmp_path, {"depth": LEVELS})
    dots, line = (
        np.array(re.split("[ ,]", points), float).reshape(2, 2)
        for points in re.findall(r'<polyline points="([^"]+)"', page)
    )
    across, down = line[1] - line[0]
    assert across == -down
    across, down = dots[1] - dots[0]
    assert -down / across == pytest.approx((90 - 10) / (70 - 30), abs=0.01)


def test_the_bounds_are_tabulated_and_shaded(tmp_path):
    page, _ = page_of(tmp_path, {"depth": LEVELS})
    table = re.search(r'<table class="bounds">.*?</table>', page, re.S)[0]
    rows = np.array(re.findall(r"<td>([\d.]+)</td>", table), float).reshape(-1, 3)
    assert rows.tolist() == [[20, 15, 30], [40, 30, 55], [60, 45, 80], [80, 60, 105]]
    assert page.count("<polygon") == 1


def test_no_skill_is_said_once_above_the_map(tmp_path):
    verdict = no_skill("depth", -0.2)
    page, _ = page_of(tmp_path, {"depth": LEVELS}, r2=-0.2, warnings=[verdict, "Few plots."])
    assert page.count(verdict) == 1
    assert page.index(verdict) < page.index("<svg class") < page.index("Few plots.")
    assert ">1 warning<" in page


def test_predict_says_that_the_errors_are_from_training(tmp_path):
    page, _ = page_of(tmp_path, {"depth": LEVELS}, plots=None, command="predict")
    assert "from the model's training, and not of this map" in page
    assert "Residuals" not in page
    assert "Observed against predicted" not in page


def test_names_stay_text_and_folders_stay_private(tmp_path):
    page, result = page_of(tmp_path, {'"><blink>g/m2': LEVELS, "other": LEVELS})
    assert "<blink>" not in page + result._repr_html_()
    assert "&lt;blink&gt;g/m2" in page
    assert "private" not in page


def test_ten_fields_of_noise_leave_room_for_the_scene(tmp_path):
    random = np.random.default_rng(0)
    sides = [2048] + [1024] * 9
    maps = {f"f{at}": random.integers(0, 256, (n, n), "uint8") for at, n in enumerate(sides)}
    x, y, observed, predicted = random.uniform(0, 20_000, (4, 2000)).tolist()
    plots = HeldOutPlots(x, y, observed, predicted)
    page, _ = page_of(tmp_path, maps, Affine(10, 0, 0, 0, -10, 20_480), plots)
    # The scene, its mask, the clear scenes and the unfamiliar places can take 3.7 MB.
    assert len(page.encode()) < 6_300_000


@pytest.mark.parametrize(
    ("low", "high", "texts"),
    [
        (0.1, 0.7, ["0.1", "0.2", "0.3", "0.4", "0.5", "0.6", "0.7"]),
        (-12, 3, ["-10", "-5", "0"]),
        (1e6, 3.1e6, ["1,000,000", "2,000,000", "3,000,000"]),
        (5, 5, ["5"]),
    ],
)
def test_ticks_are_round(low, high, texts):
    assert [text for _, text in Ramp(low, high).ticks()] == texts
