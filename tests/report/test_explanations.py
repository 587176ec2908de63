"""What the page and the terminal tell a client about the map's weak points and its making."""

import re
from pathlib import Path

import builders as b
import numpy as np
import pytest

import rselm
from rselm.base.bands import Band
from rselm.report.charts import _band_ticks


def page_of(result):
    return Path(result.outputs["report_html"]).read_text("utf-8")


def words_of(page):
    return " ".join(re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", page, flags=re.S).split())


def test_a_class_that_is_mostly_wrong_is_marked_and_leads_the_warnings():
    b.write_map("m.tif", b.TRUTH.astype("uint8"), b.NAMES)
    reference = b.polygons()
    reference.loc[4:6, "class"] = "forest"  # Three of the four urban squares.
    result = rselm.assess("m.tif", b.plus(reference, (b.square(900, 0), "water")))
    assert re.match(r"Mostly wrong.*urban.*25", result.warnings[0])
    assert len(result.warnings) > 1
    assert set(re.findall(r"(\w+) mostly wrong", words_of(page_of(result)))) == {"urban", "as"}


def test_a_lost_class_leads_the_warnings_and_merged_duplicates_are_a_note(scene):
    extra = (b.square(900, 0), "snow"), (b.polygons().geometry[0], "forest")
    result = rselm.classify(scene, b.plus(b.polygons(), *extra))
    assert result.warnings[0].startswith("Left out of the map, with no usable pixel: snow")
    assert [text for text in result.notes if text.startswith("Merged duplicates")]
    assert not [text for text in result.warnings if "duplicates" in text]


def test_what_was_put_right_is_a_note_and_no_warning(scene):
    given = b.polygons()
    given.loc[0, "class"] = "Forest "
    result = rselm.classify(scene, given)
    assert not result.warnings
    assert "Forest" in b.said(result)


def test_the_measures_are_explained_and_a_peer_is_not_called_like_a_class(noisy_scene, labels):
    words = words_of(page_of(rselm.classify(noisy_scene, labels, compare="forest")))
    assert "F1 is their harmonic mean" in words
    assert "Kappa is the agreement beyond what chance would give" in words
    assert re.search(r"The random forest is [\d.]+ percentage points", words)


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({}, "hidden neurons and the A-optimal ridge penalty (Qian et al.)", "ensemble"),
        ({}, "refined by linear discriminant analysis", "local means"),
        ({"context": 3}, "local means and textures", "discriminant"),
        ({"best": True}, "an ensemble of extreme learning machines", "neurons"),
        ({"method": "affinity"}, "affinity matrix (Silvestre et al. 2014)", "A-optimal"),
    ],
)
def test_the_methods_paragraph_is_about_the_model_of_the_map(options, said, unsaid, scene, labels):
    page = page_of(rselm.classify(scene, labels, **options))
    section = page[page.index("Methods, to copy") : page.index("The command that repeats")]
    paragraph, references = map(words_of, section.split("</ul>")[0].split("<ul", 1))
    assert said in paragraph
    assert "192 pixels of 3 classes" in paragraph
    assert unsaid not in words_of(section)
    assert all(name in references for name in re.findall(r"\((\w+) (?:et al|and)", paragraph))


@pytest.mark.parametrize(
    "form", ["Oa{:02}_reflectance", "surface_reflectance_band_{}", "2020-06-{:02} surface nir"]
)
def test_the_ticks_of_bands_differ(form):
    ticks = [text for _, text in _band_ticks([Band(form.format(at)) for at in range(1, 13)])]
    assert len(set(ticks)) == len(ticks) > 3


def test_the_page_of_a_regression_has_the_bounds_of_its_raster():
    rng = np.random.default_rng(0)
    heights = rng.uniform(10, 30, b.TRUTH.shape).astype("float32")
    b.write_raster("s.tif", np.stack([heights, -heights]))
    b.write_raster("lidar.tif", heights + rng.normal(0, heights / 15))
    result = rselm.regress("s.tif", "lidar.tif", "h.tif", neurons=20, interval=True)
    table = re.search(r'<table class="bounds">.*?</table>', page_of(result), re.S)[0]
    rows = np.array(re.findall(r"<td>([-\d.]+)</td>", table), float).reshape(-1, 3)
    values, bounds = b.read("h.tif").ravel(), b.read("h.interval.tif", None).reshape(2, -1)
    nearest = np.abs(np.where(np.isnan(bounds[0]), np.inf, values) - rows[:, :1]).argmin(axis=1)
    assert len(rows) > 2
    np.testing.assert_allclose(rows[:, 1:], bounds[:, nearest].T, atol=0.5)
