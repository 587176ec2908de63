"""Find the columns of a table that hold its geometry, by their names."""

import re
from enum import Enum, auto
from typing import NamedTuple


class Notation(Enum):
    DEGREES = auto()  # Longitude and latitude, which imply WGS 84.
    XY = auto()
    WKT = auto()
    GEOJSON = auto()
    GEOPOINT = auto()  # ODK's "latitude longitude altitude accuracy", or a list of those.
    LAT_LON = auto()  # One column that holds "latitude, longitude".


class GeometryColumns(NamedTuple):
    notation: Notation
    positions: tuple[int, ...]  # The x and y columns, or the one that holds both.


_LONGITUDE = "lon|long|lng|longitude|longitud|经度"
_LATITUDE = "lat|latitude|latitud|纬度"
_UNIT = r"(_(m|dd|deg|degrees|utm|wgs_?84))*"
# The first notation that a header has is used.
_USUAL_NAMES = {
    Notation.DEGREES: (f"(decimal_?)?({_LONGITUDE})", f"(decimal_?)?({_LATITUDE})"),
    Notation.XY: (
        r"((point|coord|utm|map)_?)?x(_?coord\w*)?|east(ing)?",
        r"((point|coord|utm|map)_?)?y(_?coord\w*)?|north(ing)?",
    ),
    Notation.WKT: (r"wkt(_geom)?|geom|geometry|the_geom",),
    Notation.GEOJSON: ("geo",),  # Earth Engine calls it .geo.
}
_COMBINED_NAMES = {
    Notation.LAT_LON: f"({_LATITUDE})_?({_LONGITUDE})",
    Notation.GEOPOINT: r"(\w+_)?(geo(point|shape|trace)|gps|location|coordinates)",
}
# ODK and KoboToolbox can record where a form was opened, which need not be at the plot.
_FORM_OPENED = "start_geopoint"


def usual_columns(keys: list[str]) -> list[GeometryColumns]:
    """The columns with such names as longitude and latitude, x and y, or WKT, if there are any."""
    for notation, patterns in _USUAL_NAMES.items():
        matches = [
            [at for at, key in enumerate(keys) if re.fullmatch(f"({pattern}){_UNIT}", key)]
            for pattern in patterns
        ]
        if all(matches) and len(keys) > 1:
            return [GeometryColumns(notation, tuple(positions[0] for positions in matches))]
    return []


def survey_columns(keys: list[str]) -> list[GeometryColumns]:
    """Find the coordinate columns that are named after a question in a survey form.

    KoboToolbox writes _plot_latitude, ODK plot-Latitude, and Epicollect lat_3_plot.
    """
    usable = {at: key for at, key in enumerate(keys) if _FORM_OPENED not in key and len(keys) > 1}
    longitudes, latitudes = (
        {
            (key[: word.start()], key[word.end() :]): at
            for at, key in usable.items()
            for word in re.finditer(f"(?<![^_])({pattern})(?![^_])", key)
        }
        for pattern in (_LONGITUDE, _LATITUDE)
    )
    pairs = [(at, latitudes[rest]) for rest, at in longitudes.items() if rest in latitudes]
    return [GeometryColumns(Notation.DEGREES, pair) for pair in pairs] or [
        GeometryColumns(notation, (at,))
        for at, key in usable.items()
        for notation, pattern in _COMBINED_NAMES.items()
        if re.fullmatch(pattern, key)
    ]


def angle_columns(keys: list[str], degrees: int) -> list[int]:
    """The columns that make up one angle, such as lat_deg, lat_min and lat_sec, or just the one."""
    stem = re.sub("_deg(rees)?$", "", keys[degrees])
    endings = ("min(utes)?", "sec(onds)?") if stem != keys[degrees] else ()
    other_parts = (
        at
        for ending in (*endings, "hem(isphere)?|dir(ection)?|ref|n_?s|e_?w")
        for at, key in enumerate(keys)
        if re.fullmatch(f"{stem}_({ending})", key)
    )
    return [degrees, *other_parts]
