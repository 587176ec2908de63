"""The page's pictures, decoded and compared with the rasters."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import builders as b
import numpy as np
import pytest

import rselm
from rselm.base.bands import Band
from rselm.base.legend import Legend
from rselm.errors import OptionError
from rselm.gis import grid
from rselm.gis.grid import Grid, Window
from rselm.report.colours import ColourBands
from rselm.report.label_shapes import LabelShapes
from rselm.report.page import write_page
from rselm.report.pictures import CONFIDENCE_COLOURS, Pictures

PAGE = Path("m.report.html")


def rgba(colours):
    return np.array([[*bytes.fromhex(colour[1:]), 255] for colour in colours])


def test_the_map_is_the_raster_and_nodata_is_transparent(labels, layer):
    values = b.pixels(noise=3000)
    values[:, 44:] = 0
    result = rselm.classify(b.write_raster("s.tif", values, nodata=0), labels, "m.tif")
    shown, colours = layer(PAGE, "Map"), rgba(item.colour for item in result.classes)
    np.testing.assert_array_equal(shown[:44], colours[b.read("m.tif")[:44] - 1])
    assert not shown[44:, :, 3].any()


@pytest.mark.parametrize("options", [{}, {"smooth": 3}, {"priors": "scene"}, {"context": 3}])
def test_the_confidence_is_that_of_the_raster(options, noisy_scene, labels, layer, monkeypatch):
    monkeypatch.setattr(grid, "WINDOW_PIXELS", 256)
    monkeypatch.setattr("rselm.mapping.sinks.pictures.CONFIDENCE_SIDE", 20)
    rselm.classify(noisy_scene, labels, "m.tif", neurons=24, **options)
    result = rselm.classify(noisy_scene, labels, "c.tif", confidence=True, neurons=24, **options)
    stored, edges = b.read(result.outputs["confidence"])[::3, ::3], [0.5, 0.6, 0.7, 0.8, 0.9]
    is_clear = np.abs(stored[..., None] - edges).min(axis=2) > 1 / 256  # The raster is rounded.
    expected = rgba(CONFIDENCE_COLOURS)[np.digitize(stored, edges)]
    assert len(np.unique(expected[is_clear], axis=0)) > 1
    np.testing.assert_array_equal(layer(PAGE, "Confidence")[is_clear], expected[is_clear])


@pytest.mark.parametrize(
    ("names", "options", "shown", "words"),
    [
        (b.ROLES, {}, (3, 2, 1), "in true colour"),
        (None, {}, (2, 1, 0), "only assumed"),
        ([f"B0{number}" for number in range(1, 8)], {}, (3, 2, 1), "B04"),
        (b.ROLES, {"rgb": "nir,red,green"}, (4, 3, 2), "in false colour"),
        (b.ROLES, {"rgb": "7,5,3", "bands": "3-7", "index": "NDVI"}, (6, 4, 2), "false colour"),
        (None, {"rgb": [4, 3, 2], "bands": "2-5"}, (3, 2, 1), "as chosen"),
    ],
)
def test_the_scene_shows_the_right_bands(names, options, shown, words, labels, layer):
    values = b.pixels(noise=2000)
    rselm.classify(b.write_scaled("s.tif", values, names), labels, "m.tif", **options)
    for channel, band in enumerate(shown):
        shades = layer(PAGE, "Scene")[..., channel].ravel()[np.argsort(values[band], axis=None)]
        assert (np.diff(shades.astype(int)) >= 0).all()
        assert np.ptp(shades) > 128
    assert words in PAGE.read_text("utf-8")


def test_rgb_must_be_among_the_bands_used(scene, labels, model):
    steps = []
    with pytest.raises(OptionError, match=r"`rgb` names '1'.*2 = band 2"):
        rselm.classify(scene, labels, bands="2-7", rgb="4,3,1", progress=lambda *a: steps.append(a))
    assert {step for _, step in steps} == {"Opening the inputs"}
    with pytest.raises(OptionError, match="`rgb` names 'nir'"):
        rselm.predict(model, scene, rgb="nir,3,2")
    assert not list(Path().iterdir())


def test_rgb_chooses_the_bands_of_a_composites_style(scene):
    rselm.composite(scene, "c.tif", bands="2-7", rgb="7,5,2")
    renderer = next(ElementTree.parse("c.qml").iter("rasterrenderer"))
    assert [renderer.get(f"{name}Band") for name in ("red", "green", "blue")] == ["6", "4", "1"]


@pytest.mark.parametrize("cloudy_rows", [4, 30])
def test_clouds_do_not_blacken_the_ground(cloudy_rows, model, layer):
    values = b.pixels()
    values[:, :cloudy_rows] += 25000
    rselm.predict(model, b.write_raster("s.tif", values, nodata=0), "m.tif")
    shown = layer(PAGE, "Scene")[..., :3]
    assert shown[:cloudy_rows].mean() > 240
    assert 60 < shown[cloudy_rows:].mean() < 140


def test_many_labels_are_drawn_coarser_and_none_is_lost():
    rows, columns = np.random.default_rng(0).integers(0, 3000, (2, 20_000))
    shapes = LabelShapes(Window(100, 200, 3100, 3200))
    shapes.add(rows + 100, columns + 200, np.zeros(len(rows), "uint8"))
    rectangles = re.findall(r"M(\d+) (\d+)h(\d+)v(\d+)", shapes.paths()[0])
    covered = np.zeros((3000, 3000), bool)
    for left, top, width, height in np.array(rectangles, int):
        covered[top : top + height, left : left + width] = True
    assert len(rectangles) < 10_000
    assert covered[rows, columns].all()


def test_seven_maps_of_noise_stay_under_10_mb(scene, labels):
    result, rng = rselm.classify(scene, labels, "m.tif"), np.random.default_rng(0)
    legend, [main, *_] = Legend.of({code: str(code) for code in range(200)}), result.methods
    methods = [replace(main, name=str(at), areas=main.areas[:1] * 200) for at in range(7)]
    maps = {
        method.name: rng.integers(0, 200, (1024, 1024) if at else (2048, 2048), "uint8")
        for at, method in enumerate(methods)
    }
    colours = rng.integers(0, 255, (3, 2048, 2048), "uint8")
    bands, confidence = ColourBands([0, 1, 2], [Band("b")] * 3, True), maps["1"][::2, ::2] // 2
    pictures = Pictures(
        legend, Grid(8192, 8192, b.TRANSFORM, None), maps, colours, bands, confidence
    )
    with ThreadPoolExecutor(2) as pool:
        write_page(PAGE, replace(result, methods=methods), pictures, pool)
    assert PAGE.read_text("utf-8").count("<image") == 9
    assert PAGE.stat().st_size < 10e6


def test_the_page_of_change_holds_30_classes(layer):
    before, after = np.random.default_rng(0).integers(1, 31, (2, 120, 150), "uint8")
    result = rselm.change(b.write_raster("a.tif", before), b.write_raster("b.tif", after), "m.tif")
    colours = rgba(item.colour for item in result.classes)
    np.testing.assert_array_equal(layer(PAGE, "Before"), colours[before - 1])
    np.testing.assert_array_equal(layer(PAGE, "After"), colours[after - 1])
    entries = ElementTree.parse("m.qml").iter("paletteEntry")
    styled = {int(entry.get("value")): entry.get("color") for entry in entries}
    expected = rgba(styled[code] for code in b.read("m.tif").flat)
    np.testing.assert_array_equal(layer(PAGE, "Change").reshape(-1, 4), expected)

    page = PAGE.read_text("utf-8")
    cells = re.findall(r"<td[^>]*>([\d,.]+)</td>", page.partition("Before (rows)")[2])
    matrix = np.array([float(cell.replace(",", "")) for cell in cells]).reshape(31, 31)
    counts = np.histogram2d(before.ravel(), after.ravel(), np.arange(1, 32))[0]
    np.testing.assert_allclose(matrix[:30, :30], 0.09 * counts, atol=0.005)
    assert "rselm assess" in page
