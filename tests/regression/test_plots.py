"""The forms in which plots come. The table of --save-samples shows what was read."""

from pathlib import Path

import builders as b
import numpy as np
import pandas
import pytest
from rasterio.transform import Affine

import rselm

PIXELS = b.pixels()
PLACES = [(row, column) for row in (5, 17, 29, 41) for column in (6, 28, 52)]
VALUES = [1.5, 2.25, 3, 4, 5, 6, 7, 8, 9, 10, 11, 1250.5]
TEXTS = [f"{value:g}" for value in VALUES]


def read(scene, plots, **options):
    options = {"neurons": 8, "save_samples": "s.csv", "overwrite": True} | options
    return rselm.regress(scene, plots, "m.tif", **options), pandas.read_csv("s.csv")


def table(texts, separator=",", header=("plot_id", "x", "y", "AGB (t/ha)")):
    points = [b.centre(*place) for place in (*PLACES, *((1, at) for at in range(9)))]
    rows = [
        header,
        *(
            (str(at), f"{p.x:.0f}", f"{p.y:.0f}", text)
            for at, (p, text) in enumerate(zip(points, texts, strict=False))
        ),
    ]
    Path("p.csv").write_text("\n".join(separator.join(row) for row in rows), "utf-8")
    return "p.csv"


@pytest.mark.parametrize(
    ("texts", "separator"),
    [
        (TEXTS, ","),
        ([text.replace(".", ",") for text in TEXTS], ";"),
        ([*TEXTS[:-1], "1,250.5"], "\t"),
        ([f"{text} %" for text in TEXTS], ","),
    ],
)
def test_numbers_as_people_write_them(scene, texts, separator):
    result, found = read(scene, table(texts, separator))
    assert found["AGB (t/ha)"].tolist() == VALUES
    assert "such as 1250.5. If they are mistakes" in b.said(result)


def test_missing_values_are_counted_and_named(scene):
    result, found = read(scene, table([*TEXTS, "", "NA", "<0.1", "lost", "-9999"]))
    assert found["AGB (t/ha)"].tolist() == VALUES
    for count, what in ((2, "is empty"), (2, "is not a number"), (1, "is a usual mark")):
        assert any(f"Skipped {count} f" in text and what in text for text in result.warnings)
    assert "(<0.1)" in b.said(result)


def test_points_in_one_pixel_and_each_polygon_are_one_observation(scene):
    shapes = [b.centre(*place) for place in PLACES]
    shapes += [b.centre(5.3, 6.3), b.square(20, 10, 5), b.square(20, 10, 5), b.square(22, 12, 5)]
    shapes += [b.square(44.1, 30.1, 0.2)]
    given = b.frame(shapes, h=[*range(12), 5, 20, 30, 40, 50])
    result, found = read(scene, given)
    found = found.set_index("h")
    assert sorted(found.index) == [1, 2, 2.5, *range(3, 12), 25, 40, 50]
    assert found["pixels"][[2.5, 25, 40, 50]].tolist() == [1, 25, 25, 1]
    for value, part in (
        (25, PIXELS[:, 20:25, 10:15]),
        (40, PIXELS[:, 22:27, 12:17]),
        (50, PIXELS[:, 44:45, 30:31]),
    ):
        np.testing.assert_allclose(found.filter(like="band").loc[value], part.mean(axis=(1, 2)))
    assert "17 gave 15 plots" in b.said(result)
    first = b.read("m.tif")
    tiled = b.write_raster("t.tif", PIXELS, nodata=0, blockysize=1)
    read(tiled, given[::-1].to_crs(4326))
    np.testing.assert_array_equal(b.read("m.tif"), first)


def test_a_polygon_across_windows_is_one_observation(monkeypatch):
    monkeypatch.setattr("rselm.gis.grid.WINDOW_PIXELS", 256)
    scene = b.write_raster("t.tif", PIXELS, nodata=0, tiled=True, blockxsize=16, blockysize=16)
    given = b.frame([*(b.centre(*place) for place in PLACES), b.square(10, 10, 30)], h=range(13))
    found = read(scene, given)[1].set_index("h").filter(like="band")
    np.testing.assert_allclose(found.loc[12], PIXELS[:, 10:40, 10:40].mean(axis=(1, 2)))


@pytest.mark.parametrize("nodata", [-9999, None])
def test_a_finer_raster_is_averaged_band_by_band(scene, nodata):
    fine = np.random.default_rng(0).uniform(0, 30, (2, 60, 90)).astype("float32")
    fine[0, ::3, ::3], fine[1, :9] = -9999, -9999
    transform = b.at_corner(4, 5) * Affine.scale(1 / 3)
    b.write_raster("r.tif", fine, ["height", "cover"], transform=transform, nodata=nodata)
    found = read(scene, "r.tif", field="height,cover")[1]
    expected = np.ma.masked_equal(fine, -9999).reshape(2, 20, 3, 30, 3).mean(axis=(2, 4))
    np.testing.assert_allclose(
        found[["height", "cover"]].T, expected.filled(np.nan).reshape(2, -1), rtol=1e-5
    )
    np.testing.assert_array_equal(found["band 2"], PIXELS[1, 4:24, 5:35].ravel())


def test_very_many_plots_are_sampled_whatever_the_windows(scene, monkeypatch):
    monkeypatch.setattr("rselm.training.values.observations.KEPT_PLOTS", 100)
    b.write_raster("r.tif", PIXELS[0] / 7)
    whole = read(scene, "r.tif")[1]
    monkeypatch.setattr("rselm.gis.grid.WINDOW_PIXELS", 256)
    tiled = b.write_raster("t.tif", PIXELS, nodata=0, tiled=True, blockxsize=16, blockysize=16)
    assert len(whole) == 100
    pandas.testing.assert_frame_equal(read(tiled, "r.tif")[1], whole)


def test_plots_on_nodata_are_named():
    holed = PIXELS.copy()
    holed[:, 5, 6] = 0
    given = b.frame((b.centre(*place) for place in PLACES), h=range(12))
    result, found = read(b.write_raster("t.tif", holed, nodata=0), given)
    assert found["h"].tolist() == list(range(1, 12))
    assert "Skipped 1 plot of the plots GeoDataFrame on nodata (ids: 0)." in result.warnings


@pytest.mark.parametrize(
    ("fields", "options", "message"),
    [
        ({"a": VALUES, "b": VALUES}, {}, 'fields of numbers: a, b. Choose one, as in `field="a"`'),
        ({"a": VALUES}, {"field": "agb"}, "no field 'agb'"),
        ({"a": ["oak", "ash"] * 6}, {"field": "a"}, "holds no numbers.*rselm classify"),
        ({"a": [3.0] * 12}, {"field": "a"}, "are all the same"),
        ({"a": VALUES[:5] + [None] * 7}, {}, "5 usable plots.*at least 8"),
        ({"a": ["1,250", "3"] * 6}, {}, "could be 1250.0 or 1.25"),
        ({"a": VALUES}, {"block_size": 1e5}, "lie in one block.*`block_size`"),
        ({"a": VALUES}, {"value_range": "5:1"}, "a lower limit and then a higher"),
    ],
)
def test_refusals_write_nothing(scene, fields, options, message):
    with pytest.raises(rselm.RselmError, match=message):
        read(scene, b.frame((b.centre(*place) for place in PLACES), **fields), **options)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("row", "cells", "expected"),
    [
        ("{x};{y};{value}", ["1.250", "980", "2.400,5"], [1250, 980, 2400.5]),
        ("{x},5;{y},5;{value}", ["1.250", "980", "2.400"], [1250, 980, 2400]),
        ("{x}.5;{y}.5;{value}", ["1.250", "980", "2.400"], [1.25, 980, 2.4]),
    ],
)
def test_points_between_thousands_are_told_from_decimal_points(row, cells, expected):
    b.write_raster("s.tif", b.pixels())
    places = b.points().get_coordinates().astype(int).itertuples(index=False)
    rows = (row.format(x=x, y=y, value=cells[at % 3]) for at, (x, y) in enumerate(places))
    Path("p.csv").write_text("\n".join(["x;y;volume", *rows]))
    result = rselm.regress("s.tif", "p.csv", neurons=10, labels_crs=b.CRS)
    assert set(result.fields[0].held_out.observed) == set(expected)
