"""The page's names and numbers, and the picture in a notebook."""

import base64
import io
import pickle
import re
from pathlib import Path

import builders as b
import numpy as np
import pytest
from PIL import Image
from rasterio.transform import Affine

import rselm
from rselm.report.file_names import FileNames
from rselm.report.formats import AreaUnit, plus_minus


def text_of(result):
    """The page without the command line, which keeps what the user typed."""
    page = Path(result.outputs["report_html"]).read_text("utf-8")
    return re.sub(r"<pre>.*</pre>|base64,[^\"]*", "", page)


@pytest.mark.parametrize("is_absolute", [False, True])
def test_no_folder_is_named(is_absolute, tmp_path):
    folder = (tmp_path if is_absolute else Path()) / "Private Client, Inc. 2020" / "my inputs"
    scene = b.write_raster(folder / "the scene.tif", b.pixels())
    shapes = b.plus(b.polygons(), (b.square(43, 2), "water"), (b.square(99, 99), "urban"))
    labels = b.save(shapes, folder / "the labels.gpkg")
    mask = b.save(b.frame([b.square(0, 0, 48, 58)]), folder / "mask.gpkg")
    tests = b.save(b.frame([b.square(9, 9)], **{"class": ["forest"]}), folder / "tests.gpkg")
    mapped = rselm.classify(scene, labels, folder / "m.tif", mask=mask)
    model = rselm.train(scene, labels, folder / "model.rselm", validation=tests)
    predicted = rselm.predict(model, scene, "p.tif")
    assert "the labels.gpkg" in text_of(mapped)
    assert "Private" in mapped.warnings[0]
    others = rselm.assess(mapped, labels), rselm.change(mapped, predicted)
    for result in (mapped, model, predicted, *others):
        assert not re.search(f"Private|Inc\\.|my inputs|{tmp_path.name}", text_of(result))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"Cut C:\Users\Jo Ann\GIS data\a b.shp at the edge.", "Cut a b.shp at the edge."),
        (r"From \\server\my share\x.tif and D:/a b/y.tif.", "From x.tif and y.tif."),
        ("In /home/jo ann/s.tif, 3 of trees/shrubs.", "In s.tif, 3 of trees/shrubs."),
        ("Read https://example.org/a/b.tif.", "Read b.tif."),
        ("Of my data/2020 June/B4.tif: n/a.", "Of B4.tif: n/a."),
        ("Lost: Forest /Shrub/Heath and a / b.", "Lost: Forest /Shrub/Heath and a / b."),
    ],
)
def test_paths_of_any_system_become_file_names(text, expected):
    short = FileNames('rselm classify "my data/2020 June"', [], ["Forest /Shrub/Heath"])
    assert short(text) == expected


def test_a_pooled_model_names_all_its_scenes(labels):
    paths = ["2019/s.tif", "2020/s.tif", "2020/other.tif"]
    scenes = [b.write_raster(path, b.pixels(seed)) for seed, path in enumerate(paths)]
    trained = rselm.train(scenes, [labels] * 3, "m.rselm")
    for result in (trained, rselm.predict("m.rselm", scenes[0], "p.tif")):
        top = text_of(result).partition('class="cards"')[0]
        assert "3 scenes: s.tif in 2019, s.tif in 2020, other.tif." in top


@pytest.mark.parametrize(
    ("crs", "unit", "area"), [(b.CRS, "m²", "2.40"), (None, "pixels", "960")], ids=["drone", "none"]
)
def test_areas_have_a_fitting_unit(crs, unit, area, model):
    transform = Affine(0.05, 0, b.LEFT, 0, -0.05, b.TOP)
    result = rselm.predict(model, b.write_raster("s.tif", b.pixels(), crs=crs, transform=transform))
    page = text_of(result)
    assert f"Mapped area, {unit}" in page
    assert page.count(f"<td>{area}</td><td>33.3%") == 3
    assert re.search(rf"Mapped {unit}.*\n  forest +1 +{area} ", str(result))
    assert ('class="scale"' in page) == bool(crs)
    if crs:
        assert result.to_dict()["methods"][0]["areas"][0]["area_ha"] == pytest.approx(2.4e-4)


@pytest.mark.parametrize(
    ("value", "margin", "text"),
    [
        (641.3, 54.21, "641 ± 54"),
        (21158.2, 6157.6, "21,158 ± 6,158"),
        (120.44, 3.26, "120.4 ± 3.3"),
        (8.123, 9.97, "8 (0 to 18)"),
        (0.5, 0.0312, "0.500 ± 0.031"),
        (0, 0, "0 ± 0"),
        (None, None, "n/a"),
    ],
)
def test_an_estimate_and_its_margin_have_the_same_digits(value, margin, text):
    assert plus_minus(value, margin) == text


@pytest.mark.parametrize(
    ("gain", "loss", "text"),
    [(139.1, 126.77, "+12"), (2.5, 30.25, "-27.75"), (1500, 0.2, "+1,500"), (200.1, 200.3, "0")],
)
def test_a_net_change_has_the_digits_of_the_gain_or_the_loss(gain, loss, text):
    sizes = (rselm.Area(pixels=1, area_ha=hectares) for hectares in (gain, loss))
    assert AreaUnit("ha", 1.0).net(*sizes) == text


def test_a_result_shows_its_map_in_a_notebook(scene, labels, model):
    mapped = rselm.classify(scene, labels, "m.tif")
    for result in (mapped, rselm.predict(model, scene), rselm.assess(mapped, labels)):
        above, _, _ = pickle.loads(pickle.dumps(result))._repr_html_().partition("<table")
        content = base64.b64decode(re.search(r'base64,([^"]+)', above)[1])
        shown = np.array(Image.open(io.BytesIO(content)).convert("RGB"))
        colours = np.array([[*bytes.fromhex(item.colour[1:])] for item in result.classes])
        np.testing.assert_array_equal(shown, colours[b.TRUTH - 1])
        assert all(name in above for name in b.NAMES)
        assert "_picture" not in result.to_dict()
