"""Labels in formats that need more than GDAL: SCP's files, workbooks, and those it cannot read."""

import re
import threading
import zipfile
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyogrio

from rselm.base import limits
from rselm.base.csv_tables import parse_rows
from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.vectors.point_table import NAME_THE_COLUMNS, find_table, to_features

_NAMES = "macroclasses.xml"
SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".ods")
# GDAL would take a title for the header. As open options, these are ignored for some sheets.
_PLAIN_CELLS = {
    f"OGR_{driver}_{name}": value
    for driver in ("XLSX", "ODS")
    for name, value in (("HEADERS", "DISABLE"), ("FIELD_TYPES", "STRING"))
}
_SETTINGS_LOCK = threading.Lock()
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


def with_macroclass_names(features: Any, path: Path) -> Any:
    """Add the class names, which SCP 8 stores apart, in the fields that SCP 7 used."""
    with zipfile.ZipFile(path) as archive:
        if _NAMES not in archive.namelist() or "macroclass_id" not in features:
            return features
        root = ElementTree.fromstring(archive.read(_NAMES))
    names = {item.get("id"): item.get("name") for item in root}
    features = features.rename(columns={"macroclass_id": "MC_ID", "class_id": "C_ID"})
    return features.assign(MC_name=[names.get(str(code)) for code in features["MC_ID"]])


def find_sheets(path: str, name: str, remarks: Remarks) -> dict[str, Any]:
    """For each sheet that has coordinate columns, a function that gives its GeoDataFrame."""
    with zipfile.ZipFile(path) as archive:
        size = sum(item.file_size for item in archive.infolist() if item.filename.endswith(".xml"))
    limits.require_at_most(size, limits.CSV_BYTES, f"Bytes in {name}, unpacked", "Save it as CSV.")
    sheets = {}
    for sheet, cells in _read_cells(path).items():
        texts = cells.astype(object).where(cells.notna(), "").astype(str).to_numpy().tolist()
        if table := find_table(partial(parse_rows, dict(zip(cells.index, texts, strict=True)))):
            where = f"{name}, sheet {sheet}"
            sheets[sheet] = partial(to_features, table, where, "row", remarks, prefers_point=True)
    if not sheets:
        raise InputError(f"{name} has no sheet with coordinate columns. {NAME_THE_COLUMNS}.")
    return sheets


def _read_cells(path: str) -> dict[str, Any]:
    """Each sheet as a DataFrame of texts, indexed by row number."""
    with _SETTINGS_LOCK:
        before = {name: pyogrio.get_gdal_config_option(name) for name in _PLAIN_CELLS}
        pyogrio.set_gdal_config_options(_PLAIN_CELLS)
        try:
            return {
                sheet: pyogrio.read_dataframe(path, layer=sheet, fid_as_index=True)
                for sheet, _ in pyogrio.list_layers(path)
            }
        finally:
            pyogrio.set_gdal_config_options(before)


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
