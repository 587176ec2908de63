"""Recognise the files that people give as labels but rselm cannot read, and say what to export."""

import re
from pathlib import Path

_FROM_QGIS = "Open it in QGIS, and export it as a GeoPackage."
_ENVI_ROI = ("a file of ENVI regions of interest", "In ENVI, export them to a shapefile.")
_BY_SUFFIX = {
    ".parquet .geoparquet .gpq": ("a GeoParquet file", _FROM_QGIS),
    ".arrow .feather": ("an Arrow file", _FROM_QGIS),
    ".xls .xlsb": ("a binary Excel workbook", "Save it as .xlsx, or as CSV UTF-8."),
    ".numbers": ("an Apple Numbers spreadsheet", "Export it as .xlsx or CSV."),
    ".roi": _ENVI_ROI,
    ".evf": ("an ENVI vector file", "In ENVI, convert it to a shapefile."),
    ".aoi": ("an ERDAS area of interest", "In ERDAS, copy its polygons to a shapefile."),
    ".sig .gsg .ecd .ecs .slf": (
        "a file of signatures or class definitions, without polygons",
        "Export the training samples as a shapefile or GeoPackage.",
    ),
    ".qgs .qgz .qlr .qml": (
        "a QGIS project or style, without the features",
        "Give the layer's own file, or export the layer as a GeoPackage.",
    ),
    ".aprx .mxd .lyr .lyrx .lpk .lpkx .mpk .mpkx .ppkx": (
        "an ArcGIS project, layer file or package",
        "In ArcGIS, export the layer's features as a shapefile or GeoPackage.",
    ),
    ".nc .hdf .h5 .kea .rst .sdat .grd .bip .ecw .sid .jpg .jpeg .bmp .hdr": (
        "a raster in a less common format",
        "Export its classes as a GeoTIFF.",
    ),
    ".mdb .accdb": ("an Access database", "Export it as a shapefile, GeoPackage or CSV."),
    ".dwg": ("an AutoCAD drawing", "Export it as a shapefile or GeoPackage."),
    ".rds .rdata .rda": ("an R data file", "In R, write it to a GeoPackage with sf::st_write."),
    ".mat": ("a MATLAB file", "Export the labels as a GeoTIFF, or as a CSV of points."),
    ".rar .7z .tar .tgz .gz": (
        "an archive other than a zip",
        "Unpack it, and give the file in it.",
    ),
    ".prj .cpg .sbn .sbx .qix .qpj .qmd": ("a sidecar of a shapefile", "Give the .shp file."),
}
_BY_CONTENT = {
    rb"<RegionsOfInterest|\A\W*; *ENVI Output of ROIs": _ENVI_ROI,
    rb"(?i)\A\W*<(!doctype html|html)": (
        "a web page",
        "Download the data file itself, and not the page that shows it.",
    ),
    rb"\Aversion https://git-lfs": ("a Git LFS pointer", "Fetch the file with git lfs pull."),
}


def describe_other_format(path: Path, name: str) -> str | None:
    """The error message for a file that could not be read, if its format is the reason."""
    with path.open("rb") as file:
        start = file.read(1000)
    matches = [advice for pattern, advice in _BY_CONTENT.items() if re.search(pattern, start)]
    matches += [
        advice for ends, advice in _BY_SUFFIX.items() if path.suffix.lower() in ends.split()
    ]
    if not matches:
        return None
    what, remedy = matches[0]
    return f"{name} is {what}, which rselm cannot read as labels or a mask. {remedy}"
