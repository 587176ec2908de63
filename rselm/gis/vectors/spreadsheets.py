"""Read the sheets of an Excel or OpenDocument workbook that hold coordinates."""

import threading
import zipfile
from functools import partial
from typing import Any

import pyogrio

from rselm.base import limits
from rselm.base.csv_tables import parse_rows
from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.vectors.point_table import NAME_THE_COLUMNS, find_table, to_features

SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".ods")
# GDAL would take a title for the header. As open options, these are ignored for some sheets.
_PLAIN_CELLS = {
    f"OGR_{driver}_{name}": value
    for driver in ("XLSX", "ODS")
    for name, value in (("HEADERS", "DISABLE"), ("FIELD_TYPES", "STRING"))
}
_SETTINGS_LOCK = threading.Lock()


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
