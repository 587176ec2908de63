"""Tables of points as people save them give the clean file's result, or an error with the cause."""

import re
from pathlib import Path

import builders as b
import pandas
import pyogrio
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rselm
from rselm.base.messages import Remarks
from rselm.gis.vectors.coordinates import read_angle
from rselm.gis.vectors.point_table import read_csv_points

CLEAN = "x,y,class\n500025.5,4999995.25,forêt\n500655.5,4999005.75,urban\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "header case and units": CLEAN.replace("x,y,class", "Easting (m), NORTHING (m) ,CLASS"),
    "empty rows and columns": "\n,,,\n" + CLEAN.replace("\n", ",\n,,,\n\n"),
    "titles": "Field survey, May; by team A\nsep=;\n;;\n" + EUROPEAN,
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "grouped with points": EUROPEAN.replace("500", "500.").replace("4999", "4.999."),
    "grouped with spaces": EUROPEAN.replace("500", "500\xa0").replace("4999", "4 999 "),
    "exponents": CLEAN.replace("500025.5", "5.000255E+05"),
    "a repeated header": CLEAN.replace("\n500655", "\nx,y,class\n500655"),
    "a Markdown fence": f"```csv\n{CLEAN}```\n",
    "full-width digits": CLEAN.replace("25.5", "\uff12\uff15\uff0e\uff15"),
    "a total and a note": CLEAN + "Total,2,\nSource: field survey\n",
    "an index column": ",x,y,class\n0,500025.5,4999995.25,forêt\n1,500655.5,4999005.75,urban\n",
}


def parse(text, saved_as="utf-8", encoding=None):
    Path("p.csv").write_bytes(text.encode(saved_as))
    table = read_csv_points(Path("p.csv"), encoding, Remarks())
    return [(point.x, point.y, name) for name, point in table.to_numpy()]


@pytest.mark.parametrize("variant", SAME)
def test_a_variant_gives_the_clean_values(variant):
    assert parse(SAME[variant]) == [
        (500025.5, 4999995.25, "forêt"),
        (500655.5, 4999005.75, "urban"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;y;class\n500.025;4.999.995;a", (500025, 4999995)),
        ("x;y;class\n500,025;4999995,5;a", (500.025, 4999995.5)),
        ("Lat;Lon;class\n45,125;15,250;a", (15.25, 45.125)),
    ],
)
def test_other_values_settle_a_number_with_two_readings(text, expected):
    assert parse(text) == [(*expected, "a")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y;class\n500,025;499,995;a", "line 2: x '500,025' could be 500025.0 or 500.025"),
        ("x,y,class\n500025,5,4999995,25,a", "line 2 has more cells than the header"),
        (CLEAN + "here,2,water\n", "line 4: x 'here' is not a number"),
        ("lon,lat,class\n15,45,a\n15,45,b\n450,90,\n", "line 4: the longitude is beyond 360"),
        ("lon,lat,class\n45°N,15°E,a", "lon '45°N' is not a longitude. Are the columns swapped"),
        ("lon,lat,class\n15°75'E,45°N,a", "is not decimal degrees, or degrees, minutes"),
        ("lon,lat,class\n15°30'O,45°N,a", "is not decimal degrees"),
        ("lon,lat,class\n-15°30'E,45°N,a", "is not decimal degrees"),
        ("a_lon,a_lat,b_lon,b_lat\n1,2,3,4", "several sets of coordinates: a_lon and a_lat, b_"),
        ('location,class\n"45.5, 15.25",a', "give the columns longitude and latitude"),
        (CLEAN + '1,2,"open\n3,4,b\n', "line 4: .* quotation marks"),
        ("lat,lon,class\n116.9,30.5,water", "line 2: the latitude is beyond 90"),
        ("a,b,class\n1,2,water", "no header with coordinate columns"),
        ("x,y,X,class\n1,2,3,b", "two columns named x"),
    ],
)
def test_an_unclear_file_names_the_cause(text, message):
    with pytest.raises(rselm.InputError, match=message):
        parse(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_never_guessed(encoding):
    with pytest.raises(rselm.InputError, match="--encoding"):
        parse(CLEAN, encoding)
    assert parse(CLEAN, encoding, encoding) == parse(CLEAN)


def test_a_row_without_coordinates_is_counted_by_its_line(scene):
    Path("p.csv").write_text(CLEAN + ",,water\n", "utf-8")
    assert "with no geometry (ids: line 4)" in " ".join(rselm.info(scene, "p.csv").warnings)


def test_two_class_columns_that_disagree_need_the_option(scene):
    rows = (f"500025,4999995,{pair}\n" for pair in ("a,c", "a,d", "b,c", "b,d"))
    Path("p.csv").write_text("x,y,class,class\n" + "".join(rows))
    with pytest.raises(rselm.InputError, match="Cannot tell which field"):
        b.classify(scene, "p.csv")


@pytest.mark.parametrize(
    "text",
    [
        "36°08'35.5\"S",
        "36° 8\u2032 35.5\u2033 S",
        "S 36º08\u201935,5\u201d",
        "36°08'35.5''S",
        "-36°08'35.5\"",
        "36 08 35.5 S",
        "36 08 35.5s",
        "-36:08:35.5",
        "36-08-35.5S",
        "36d08m35.5sS",
        "-36d 8m 35.5s",
        "36 deg 8' 35.50\" S",
        "S36°08.5916667'",
        "36.14319444° South",
        "36.14319444S",
    ],
)
def test_spellings_of_degrees_minutes_and_seconds(text):
    expected = pytest.approx(-(36 + 8 / 60 + 35.5 / 3600), abs=1e-8)
    assert parse(f"lon;lat;class\n0°30'W;{text};a") == [(-0.5, expected, "a")]


@given(st.integers(-180 * 360_000, 180 * 360_000))
def test_any_angle_is_read_back(hundredths):
    minutes, rest = divmod(abs(hundredths), 6000)
    text = f"{'-' * (hundredths < 0)}{minutes // 60}°{minutes % 60:02}'{rest / 100:05.2f}\""
    assert read_angle(text)[0] == pytest.approx(hundredths / 360_000, abs=1e-12)


SURVEYS = {
    "KoboToolbox": "_start-geopoint_latitude;_start-geopoint_longitude;plot;_plot_latitude;"
    "_plot_longitude;_plot_precision;class;id;_id\n1;2;45.5 15.25 9 4;45.5;15.25;4;a;1;1",
    "ODK Central": "site-gps-Latitude,site-gps-Longitude,site-gps-Accuracy,class\n45.5,15.25,4,a",
    "ODK geopoint": "gps,class\n45.5 15.25 230.0 4.8,a",
    "Epicollect": "lat_2_Plot,long_2_Plot,UTM_Northing_2_Plot,UTM_Easting_2_Plot,class\n"
    "45.5,15.25,5038528,519532,a",
    "Survey123": "ObjectID,GlobalID,CreationDate,class,x,y\n1,7f,5/1/2024,a,15.25,45.5",
    "a question left empty": "old_lat,old_lon,GPS Latitude,GPS Longitude,class\n,,45.5,15.25,a",
    "one column": 'Lat/Long,class\n"45.5, 15.25",a',
    "a column for each part": "lat_deg,lat_min,lon_deg,lon_min,lon_sec,class\n45,30,15,15,0,a",
    "angles under x and y": "x,y,class\n15°15'E,45°30'N,a",
    "a total": "plot,lon,lat,class\nP1,15.25,45.5,a\nTotal,610,1820,40",
}


@pytest.mark.parametrize("survey", SURVEYS)
def test_the_coordinate_columns_of_field_surveys(survey):
    Path("p.csv").write_text(SURVEYS[survey], "utf-8")
    table = read_csv_points(Path("p.csv"), None, Remarks())
    assert (table.crs, table.geometry.to_wkt().tolist()) == ("EPSG:4326", ["POINT (15.25 45.5)"])
    assert table["class"].tolist() == ["a"]


def test_an_odk_geoshape_is_a_polygon():
    Path("p.csv").write_text("geoshape,class\n4 1 0 0;4 2 0 0;5 2 0 0;4 1 0 0;,a")
    [shape] = read_csv_points(Path("p.csv"), None, Remarks()).geometry
    assert shape.wkt == "POLYGON ((1 4, 2 4, 2 5, 1 4))"


def write_workbook(path, **sheets):
    """Each sheet is a list of rows, of which the first must have different, filled cells."""
    for at, (name, rows) in enumerate(sheets.items()):
        table = pandas.DataFrame(rows[1:], columns=rows[0])
        pyogrio.write_dataframe(table, path, layer=name, append=at > 0)
    return path


def plot_rows(table):
    return [[point.y, point.x, name] for name, point in table.to_crs(4326).to_numpy()]


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_a_workbook_gives_the_same_pixels(suffix, scene):
    header, rows, empty = ["Latitude", "Longitude", "class"], plot_rows(b.points()), [None] * 3
    texts = [[str(cell) for cell in row] for row in rows]
    titled = [["Survey", "of", "May"], empty, header, *texts[:9], empty, *texts[9:]]
    for path in (
        write_workbook(f"plain{suffix}", plots=[header, *rows]),
        write_workbook(
            f"untidy{suffix}", notes=[["About"], ["x"]], plots=[*titled, ["Total", None, "9"]]
        ),
    ):
        found = rselm.info(scene, path)
        assert b.counts(found) == dict.fromkeys(b.NAMES, 64)
    assert f"Skipped as totals or notes in {path}, sheet plots: row 197." in found.notes
    assert found.warnings == []


def test_sheets_are_layers(scene):
    header = ["lat", "lon", "class"]
    sheets = {
        "May": [header, *plot_rows(b.points())],
        "June": [header, *plot_rows(b.points()[::2])],
    }
    path = write_workbook("p.xlsx", **sheets)
    with pytest.raises(rselm.InputError, match="several layers: May, June"):
        b.classify(scene, path)
    assert b.counts(rselm.info(scene, path, layer="june")) == dict.fromkeys(b.NAMES, 32)


def test_a_number_in_a_sheet_has_one_reading(scene):
    rows = [[500_025.125, 4_999_995.0, "a"], [512.345, 4_999_995.0, "b"]]
    found = rselm.info(scene, write_workbook("p.xlsx", plots=[["x", "y", "class"], *rows]))
    assert b.counts(found) == {"a": 1, "b": 0}
