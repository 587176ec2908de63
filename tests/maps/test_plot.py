"""Figures, checked in the files that are written and on the caller's axes."""

import base64
import json
import re
import sys
import warnings
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import builders as b
import matplotlib
import msgspec
import numpy as np
import pytest
import rasterio
import shapely
from matplotlib.figure import Figure
from PIL import Image
from pyproj import Geod, Transformer
from rasterio.transform import Affine

import rselm
from rselm.gis.grid import Window
from rselm.map_files.overview import thinned

SVG = "{http://www.w3.org/2000/svg}"
RED, GREEN, BLUE, YELLOW = COLOURS = [(200, 0, 0), (0, 150, 0), (0, 0, 200), (220, 200, 0)]
QUARTERS = np.kron([[1, 2], [3, 4]], np.ones((20, 30))).astype("uint8")


def write_map(values=QUARTERS, names="abcd", colours=COLOURS, **profile):
    """A map as rselm writes it, with its legend in a tag."""
    classes = [
        {"code": at + 1, "name": name, "colour": "#" + bytes(colour).hex()}
        for at, (name, colour) in enumerate(zip(names, colours, strict=False))
    ]
    b.write_raster("map.tif", values, **{"nodata": 0} | profile)
    with rasterio.open("map.tif", "r+") as target:
        target.update_tags(RSELM=json.dumps({"classes": classes}))
    return "map.tif"


def picture(path):
    with Image.open(path) as image:
        return np.array(image.convert("RGB"))


def svg(source, **options):
    result = rselm.plot(source, "f.svg", **{"dpi": 50, "overwrite": True} | options)
    return result, ElementTree.parse("f.svg").getroot()


def texts(root):
    return [text.text for text in root.iter(f"{SVG}text")]


def corners(root, name):
    """The points of the shapes whose ids start with the name. In an SVG, y runs down."""
    paths = [g[0].get("d") for g in root.iter(f"{SVG}g") if g.get("id", "").startswith(name)]
    return np.array(re.findall(r"-?[\d.]+", " ".join(paths)), float).reshape(-1, 2)


def follows(items, run):
    return any(items[at : at + len(run)] == run for at in range(len(items)))


@pytest.fixture(scope="module")
def trained(tmp_path_factory, noisy_scene, labels):
    return rselm.train(noisy_scene, labels, tmp_path_factory.mktemp("trained") / "m.rselm")


def report_with(trained, confusion):
    report, count = trained.to_dict(), len(confusion)
    report["classes"] = [{"code": n, "name": f"c{n}", "colour": "#000000"} for n in range(count)]
    report["methods"][0] |= {
        "confusion": confusion.tolist(),
        "users_accuracy": (confusion.diagonal() / confusion.sum(axis=1)).tolist(),
        "producers_accuracy": (confusion.diagonal() / confusion.sum(axis=0)).tolist(),
    }
    Path("r.report.json").write_text(json.dumps(report))
    return "r.report.json"


@pytest.mark.parametrize(
    ("profile", "order", "proportion"),
    [
        ({}, [RED, GREEN, BLUE, YELLOW], 1.5),
        ({"transform": Affine(10, 0, 5e5, 0, 30, 5e6)}, [BLUE, YELLOW, RED, GREEN], 0.5),
        ({"transform": Affine(0, 30, 5e5, 30, 0, 5e6)}, [GREEN, YELLOW, RED, BLUE], 2 / 3),
        ({"transform": Affine(0.01, 0, 9, 0, -0.01, 60.2), "crs": "EPSG:4326"}, COLOURS, 0.75),
    ],
    ids=["north-up", "south-up", "turned", "degrees"],
)
def test_each_class_lies_in_its_place_on_a_page_of_the_exact_width(profile, order, proportion):
    result = rselm.plot(write_map(**profile), width=12.7, dpi=100)
    assert (result.kind, result.outputs) == ("map", {"figure": "map_figure.png"})
    image = picture("map_figure.png")
    is_class = (image[:, :, None] == np.array(COLOURS)).all(axis=3).any(axis=2)
    rows, columns = (np.flatnonzero(is_class.sum(axis=axis) > 100) for axis in (1, 0))
    assert image.shape[1] == 500
    assert len(columns) / len(rows) == pytest.approx(proportion, rel=0.02)
    found = [tuple(image[row, column]) for row in rows[[9, -9]] for column in columns[[9, -9]]]
    assert found == order


def test_a_large_map_is_thinned_without_blending():
    values = np.random.default_rng(0).integers(1, 5, (700, 700), "uint8")
    rselm.plot(write_map(values), "f.png", dpi=50)
    assert set(map(tuple, picture("f.png")[40:200, 40:200].reshape(-1, 3))) == set(COLOURS)


def test_thinning_takes_the_centre_of_each_cell_across_windows():
    values, extent = np.arange(1200).reshape(30, 40), Window(3, 5, 24, 35)
    blocks = [(part, values[part.within(Window(0, 0, 30, 40))]) for part in extent.split((8, 16))]
    found = thinned(blocks, extent, (7, 6), values.dtype)
    np.testing.assert_array_equal(found, values[4:24:3, 7:35:5])


@pytest.mark.parametrize(
    ("crs", "x", "y", "pixel"),
    [
        ("EPSG:32633", 700_000, 6_000_000, 0.05),
        ("EPSG:2264", 2_000_000, 700_000, 100),
        ("EPSG:4326", -70, -65, 0.01),
        ("EPSG:3857", 1_000_000, 9_000_000, 500),
        ("EPSG:3031", 1_000_000, -600_000, 1000),
    ],
)
def test_the_scale_bar_and_the_north_arrow_are_true(crs, x, y, pixel):
    _, root = svg(write_map(crs=crs, transform=Affine(pixel, 0, x, 0, -pixel, y)))
    frame = float(root.find(f".//{SVG}clipPath/{SVG}rect").get("width"))
    half = np.ptp(corners(root, "scale-bar")[:, 0]) / frame * 60 * pixel / 2
    x, y = x + 30 * pixel, y - 20 * pixel
    to_degrees, geod = Transformer.from_crs(crs, 4326, always_xy=True), Geod(ellps="WGS84")
    metres = geod.line_length(*to_degrees.transform([x - half, x + half], [y, y]))
    [(number, unit)] = [text.split() for text in texts(root) if re.fullmatch(r"\d+ [kc]?m", text)]
    assert metres == pytest.approx(int(number) * {"cm": 0.01, "m": 1, "km": 1e3}[unit], rel=0.002)

    north = geod.fwd(*to_degrees.transform(x, y), 0, 10)[:2]
    east, up = np.subtract(to_degrees.transform(*north, direction="INVERSE"), (x, y))
    tip, _, notch = corners(root, "north-arrow-left")
    drawn = np.arctan2(tip[0] - notch[0], notch[1] - tip[1])
    assert drawn == pytest.approx(np.arctan2(east, up), abs=0.002)
    assert any(crs in text for text in texts(root))


def test_a_map_around_the_pole_has_a_bar_and_no_arrow():
    result, root = svg(write_map(crs="EPSG:3031", transform=Affine(1e3, 0, -3e4, 0, -1e3, 2e4)))
    assert (len(corners(root, "scale-bar")) > 0, len(corners(root, "north-arrow"))) == (True, 0)
    assert "no arrow" in b.said(result)


def test_a_map_without_a_crs_has_neither():
    result, root = svg(write_map(crs=None))
    assert len(corners(root, "scale-bar")) == len(corners(root, "north-arrow")) == 0
    assert "has no CRS, so the figure has no scale bar" in result.warnings[0]


def test_names_show_as_typed_and_the_callers_settings_stay(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)  # Importing it now fails.
    names = ["$x$", "_hidden", "<b>", "a\\b", "absent"]
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        before = matplotlib.rcParams.copy()
        _, root = svg(write_map(names=names, colours=[*COLOURS, RED]), title="$5 & $6", width=10)
        assert dict.items(matplotlib.rcParams) == dict.items(before)
    assert {*names[:4], "$5 & $6", "501,000", "4,999,500"} <= set(texts(root))
    assert not {"absent", "No data"} & set(texts(root))
    assert float(root.get("width").removesuffix("pt")) == pytest.approx(10 / 2.54 * 72)


def test_a_letter_that_no_font_has_gives_one_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        result, root = svg(write_map(names=["\U0003fff0", "b", "c", "d"]))
    assert ["No installed font" in text for text in result.warnings] == [True]
    assert "\U0003fff0" in texts(root)


def test_nodata_does_not_look_like_a_white_class():
    values, ax = np.where(QUARTERS == 4, 0, QUARTERS), Figure(dpi=60).add_subplot()
    rselm.plot(write_map(values, colours=[(255, 255, 255), GREEN, BLUE]), ax=ax)
    ax.figure.savefig("f.png")
    image = picture("f.png")[::-1]

    def around(row, column):
        x, y = ax.transData.transform(b.centre(row, column).coords[0]).astype(int)
        return image[y - 5 : y + 5, x - 5 : x + 5]

    assert around(10, 15).min() == 255
    assert around(30, 45).max() < 230
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [*"abc", "No data"]


def test_the_legend_of_900_classes_lists_the_largest():
    values = np.append(np.arange(1, 901), np.full(300, 777)).reshape(30, 40).astype("uint16")
    _, root = svg(write_map(values, [f"c{n}" for n in range(1, 901)], COLOURS * 225))
    listed = [text for text in texts(root) if re.fullmatch(r"c\d+", text)]
    assert (listed[0], len(listed)) == ("c777", 30)
    assert "and 870 more classes" in texts(root)


def test_given_axes_get_the_mapped_part_in_its_own_coordinates():
    ax = Figure().add_subplot()
    result = rselm.plot(write_map(np.pad(QUARTERS, ((100, 0), (10, 90)))), ax=ax)
    assert (result.outputs, [path.name for path in Path().iterdir()]) == ({}, ["map.tif"])
    left, bottom, right, top = b.square(100, 10, 40, 60).bounds
    assert ax.axis() == pytest.approx((left, right, bottom, top))
    assert "only its mapped part" in b.said(result)


def test_a_rotated_map_lines_up_with_what_the_caller_draws():
    ax, transform = Figure().add_subplot(), b.TRANSFORM * Affine.rotation(30)
    places = [transform * (column, row) for row in (3, 30) for column in (3, 45)]
    rselm.plot(write_map(transform=transform), "own.png", ax=ax, dpi=50)
    ax.figure.savefig("f.png")
    image = picture("f.png")[::-1]
    assert [tuple(image[y, x]) for x, y in ax.transData.transform(places).astype(int)] == COLOURS
    assert (picture("own.png") == RED).all(axis=2).any()


def test_a_pdf_has_the_width_and_a_real_font_and_shows_in_a_notebook():
    result = rselm.plot(write_map(), "f.pdf", width=12.7, dpi=50)
    content = Path("f.pdf").read_bytes()
    assert re.search(rb"/MediaBox \[ 0 0 360 ", content)
    assert b"/FontFile2" in content
    shown = base64.b64decode(re.search('image/png;base64,([^"]+)', result._repr_html_())[1])
    assert (picture(BytesIO(shown)) == RED).all(axis=2).any()
    assert set(result.to_dict()) == {"schema", "kind", "outputs", "notes", "warnings"}


def test_a_confusion_matrix_has_counts_totals_and_accuracies(trained):
    result, root = svg(report_with(trained, np.array([[1500, 500], [0, 40]])))
    table = ["1,500", "500", "2,000", "75.0", "0", "40", "40", "100.0", "1,500", "540", "2,040"]
    assert follows(texts(root), [*table, "100.0", "7.4"])
    assert {"c0", "c1", "Map class", "Reference class", "User's", "Producer's"} <= set(texts(root))
    assert base64.b64encode(Path("f.svg").read_bytes()).decode() in result._repr_html_()


def test_a_result_gives_its_map_or_else_its_matrix(trained, scene):
    assert rselm.plot(trained, dpi=50).outputs == {"figure": "m_chart.png"}
    mapped = rselm.predict(trained, scene, "p.tif")
    assert rselm.plot(mapped, ax=Figure().add_subplot()).kind == "map"
    result, root = svg("p.report.json")
    assert result.kind == "confusion"
    assert follows(texts(root), list(map(str, trained.methods[0].confusion[1])))
    assert "from the model's training, not from this map" in " ".join(texts(root))


@pytest.mark.parametrize(("count", "has_numbers"), [(30, True), (250, False)])
@pytest.mark.slow
def test_a_matrix_of_many_classes(trained, count, has_numbers):
    result, root = svg(report_with(trained, np.diag(np.arange(count) + 700)))
    sizes = re.findall(r"font(?:-size)?: ([\d.]+)px", Path("f.svg").read_text("utf-8"))
    assert min(map(float, sizes)) >= 4.5
    assert ("729" in texts(root), "only shaded" not in b.said(result)) == (has_numbers,) * 2


def test_a_report_of_change_gives_its_transitions_in_square_metres(trained):
    def area(hectares):
        return {"pixels": round(hectares * 1e4), "area_ha": hectares}

    moves = [("a", "a", 0.5), ("a", "b", 0.2), ("b", "a", 0.03), ("b", "b", 0.1)]
    sizes = dict.fromkeys(("before", "after", "gain", "loss"), area(0))
    report = trained.to_dict() | {
        "command": "change",
        "before": "1.tif",
        "after": "2.tif",
        "classes": [{"code": 1, "name": name, "colour": "#000000"} | sizes for name in "ab"],
        "transitions": [{"before": x, "after": y, "code": 1} | area(ha) for x, y, ha in moves],
        "compared": area(0.83),
        "changed": area(0.23),
        "doubtful": area(0),
        "too_small": area(0),
    }
    Path("c.report.json").write_bytes(msgspec.json.encode(report))
    result, root = svg("c.report.json")
    table = ["5,000", "2,000", "7,000", "2,000", "300", "1,000", "1,300", "300"]
    assert follows(texts(root), [*table, "5,300", "3,000", "8,300", "300", "2,000"])
    assert (result.kind, "Areas are in m²" in " ".join(texts(root))) == ("transitions", True)


@pytest.mark.parametrize("content", [b"", b"[1]", b'{"command": "change"}', b"\xff\xfe{"])
def test_other_json_is_refused(content):
    Path("other.json").write_bytes(content)
    with pytest.raises(rselm.InputError, match="not a report with a matrix"):
        rselm.plot("other.json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 120, "dpi": 1200}, "Use `dpi=127` or less"),
        ({"output": "f.jpg"}, "must end in .png or .svg or .pdf"),
        ({"ax": [1]}, "one matplotlib Axes"),
        ({"axes": 1}, "no option 'axes'"),
    ],
)
def test_bad_options_are_refused_before_the_map_is_opened(options, message):
    with pytest.raises(rselm.OptionError, match=message):
        rselm.plot("absent.tif", **options)
    assert list(Path().iterdir()) == []


def test_an_earlier_figure_is_kept():
    Path("f.png").write_text("mine")
    with pytest.raises(rselm.OutputError, match="exists"):
        rselm.plot(write_map(), "f.png")
    assert Path("f.png").read_text() == "mine"


def test_the_borders_of_zones_in_another_crs_lie_on_the_map():
    zones = b.frame([b.square(5, 10, 25, 40)])
    ax = Figure().subplots()
    rselm.plot(write_map(), zones=b.save(zones.to_crs(4326), "zones.gpkg"), ax=ax)
    [ring] = ax.collections[-1].get_segments()
    np.testing.assert_allclose([*ring.min(axis=0), *ring.max(axis=0)], zones.total_bounds, atol=0.1)
    without, drawn = (
        picture(rselm.plot("map.tif", name, dpi=150, zones=own).outputs["figure"])
        for name, own in (("a.png", None), ("b.png", "zones.gpkg"))
    )
    assert 0 < (without != drawn).any(axis=2).mean() < 0.03


def test_zones_are_named_inside_themselves_and_credits_stand_below():
    bent = b.square(0, 0, 40, 40) - b.square(8, 8, 40, 40)
    shapes = [bent, b.square(20, 20, 100, 100), b.square(20, 20, 28, 39)]
    zones = b.frame(shapes, id=[1, 2, 3], district=["$Bent$", "Far", "Crowded"]).to_crs(4326)
    path, ax = b.write_raster("height.tif", b.TRUTH / 7), Figure().subplots()
    result = rselm.plot(path, ax=ax, zones=zones, zone_field="district")
    places = {text.get_text(): shapely.Point(text.get_position()) for text in ax.texts}
    assert bent.contains(places["$Bent$"])
    assert b.square(20, 20, 28, 40).contains(places["Far"])
    assert "no room for the names of these zones: Crowded" in b.said(result)
    rselm.plot(path, "a.svg", zones=zones, unit="t/ha", credits="© A & B")
    text = Path("a.svg").read_text("utf-8")
    assert ("(t/ha)" in text, "© A &amp; B" in text, "Far" in text) == (True, True, False)
