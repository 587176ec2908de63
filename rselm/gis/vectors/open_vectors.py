"""Open a vector file or a table of points, in any format, as layers of GeoDataFrames."""

import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import geopandas
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from shapely.errors import GEOSException

from rselm.base.messages import Remarks, as_unicode
from rselm.errors import InputError
from rselm.gis.locations import local_path, shown
from rselm.gis.rasters import root_cause
from rselm.gis.vectors.datasets import Copies, Dataset, find_datasets
from rselm.gis.vectors.other_formats import (
    SPREADSHEET_SUFFIXES,
    describe_other_format,
    find_sheets,
    with_macroclass_names,
)
from rselm.gis.vectors.point_table import read_csv_points
from rselm.gis.vectors.stored_fields import with_stored_types

_CSV_SUFFIXES = (".csv", ".tsv", ".txt")
_FORMATS = {
    ".gpkg": "a GeoPackage of vector layers",
    ".geojson": "GeoJSON",
    ".kml": "KML",
    ".kmz": "KMZ",
    ".zip": "a zip",
    ".xlsx": "an Excel workbook without a password",
    ".ods": "an OpenDocument spreadsheet without a password",
}
# zipfile raises RuntimeError for a password or an unknown compression.
_READ_ERRORS = (
    DataSourceError, DataLayerError, GEOSException, ParseError, zipfile.BadZipFile, zlib.error,
    EOFError, RuntimeError, ValueError,
)  # fmt: skip


@dataclass(frozen=True)
class Vectors:
    name: str
    files: tuple[str, ...]
    layers: list[str]
    read: Callable[[str], Any]  # Gives a layer's GeoDataFrame, indexed by feature id.
    has_unstated_encoding: bool = False


def open_vectors(
    location: Any,
    role: str,
    encoding: str | None = None,
    remarks: Remarks | None = None,
    as_stored: bool = False,
) -> Vectors:
    """Open a file or GeoDataFrame of features. Messages call it ``role``, such as "mask".

    With ``as_stored``, the shapes keep their heights and the fields their types.
    """
    if isinstance(location, geopandas.GeoDataFrame):
        if location.active_geometry_name is None:
            raise InputError(f"The {role} GeoDataFrame has no geometry column. Call set_geometry.")
        # After dissolve, the classes are the index.
        is_field = location.index.name and location.index.name not in location.columns
        table = _with_true_crs(location.reset_index() if is_field else location)
        return Vectors(f"the {role} GeoDataFrame", (), [role], lambda _: table)
    if hasattr(location, "columns"):
        raise InputError(f"The {role} table has no geometry. Make it a GeoDataFrame.")
    path, name, messages = local_path(location, role), shown(location), remarks or Remarks()
    if path.suffix.lower() in _CSV_SUFFIXES:

        def read_csv(_: str) -> Any:
            with _reading(path, name):
                return read_csv_points(path, encoding, messages)

        return Vectors(name, (str(path),), [as_unicode(path.stem)], read_csv)
    with _reading(path, name):
        if path.suffix.lower() in SPREADSHEET_SUFFIXES:
            copies = Copies()
            sheets = find_sheets(copies.path_to(path), name, messages)
            return Vectors(name, (str(path),), list(sheets), lambda sheet: sheets[sheet]())
        return _open_layers(path, name, encoding, messages, as_stored)


def read_attributes(
    path: Path, sidecars: list[Path], layer: str | None = None
) -> dict[str, list[Any]]:
    """The columns of a table without geometry, such as a .dbf."""
    copies = Copies()
    with _reading(path, shown(path)):
        readable = copies.path_to(path, [path, *sidecars])
        table = pyogrio.read_dataframe(readable, layer=layer, read_geometry=False)
    return {name: column.tolist() for name, column in table.astype(object).fillna("").items()}


def _open_layers(
    path: Path, name: str, encoding: str | None, remarks: Remarks, as_stored: bool
) -> Vectors:
    copies = Copies()
    datasets, files = find_datasets(path, name, copies, remarks)
    spatial = [
        (dataset, layer)
        for dataset in datasets
        for layer, geometry in pyogrio.list_layers(dataset.path)
        if geometry is not None
    ]
    if not spatial:
        raise InputError(f"{name} has no layer with geometry. Save a table of points as CSV.")
    # Files in one folder or zip can have layers of the same name, which their paths tell apart.
    uses, sizes = Counter(layer for _, layer in spatial), Counter(dataset for dataset, _ in spatial)
    layers: dict[str, tuple[Dataset, str]] = {}
    for dataset, layer in spatial:
        title = as_unicode(dataset.title) + (f"/{layer}" if sizes[dataset] > 1 else "")
        title = layer if uses[layer] == 1 else title
        layers[title + Path(dataset.path).suffix * (title in layers)] = dataset, layer

    # The default argument keeps any temporary copies alive for as long as layers can be read.
    def read(title: str, _copies: Copies = copies) -> Any:
        dataset, layer = layers[title]
        with _reading(path, name):
            features = pyogrio.read_dataframe(
                dataset.path,
                layer=layer,
                # Other formats than shapefiles state their encoding, or are always UTF-8.
                encoding=encoding if dataset.parts else None,
                fid_as_index=True,
                force_2d=not as_stored,
                on_invalid="fix",
            )
            features = _with_exact_integers(features, dataset.path, layer)
            if as_stored:
                features = with_stored_types(features, dataset.path, layer)
            if path.suffix.lower() == ".scpx":
                features = with_macroclass_names(features, path)
        return _with_true_crs(features)

    lacks_cpg = any(dataset.parts and ".cpg" not in dataset.parts for dataset in datasets)
    return Vectors(name, tuple(map(str, files)), list(layers), read, lacks_cpg and not encoding)


def _with_exact_integers(features: Any, path: str, layer: str) -> Any:
    """Read long integer ids again where pyogrio, because of gaps, rounded them to floats."""
    for name, column in features.select_dtypes("float64").items():
        if column.hasnans and column.abs().max() >= 2**53:
            where = '"{}" IS NOT NULL'.format(name.replace('"', '""'))
            filled = pyogrio.read_dataframe(
                path, layer, columns=[name], where=where, read_geometry=False, fid_as_index=True
            )
            features[name] = filled[name].convert_dtypes()
    return features


def _with_true_crs(features: Any) -> Any:
    """Drop a CRS named "Undefined", which is how a GeoPackage stores a missing one."""
    is_undefined = features.crs is not None and features.crs.name.lower().startswith("undefined")
    return features.set_crs(None, allow_override=True) if is_undefined else features


@contextmanager
def _reading(path: Path, name: str) -> Iterator[None]:
    """Turn a failure into an error that gives its true cause."""
    try:
        try:
            # GDAL warns of shapes that it skips or repairs, which rselm counts and reports itself.
            with warnings.catch_warnings(action="ignore"):
                yield
        except _READ_ERRORS as error:
            raise InputError(_explain(error, path, name)) from None
    except OSError as error:
        raise InputError(
            f"Cannot read {shown(error.filename or name)}: {error.strerror or error}. Check that "
            "you may read it, and that no other program has locked it."
        ) from None


def _explain(error: Exception, path: Path, name: str) -> str:
    """Say why the file could not be read. This raises OSError if it is locked or forbidden."""
    if path.is_file() and (other_format := describe_other_format(path, name)):
        return other_format
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, UnicodeError):
        return f"The text of {name} is in another encoding. Name it, as in --encoding cp1252."
    if path.is_file() and not path.stat().st_size:
        return f"{name} is empty. Copy or export it again."
    cause = root_cause(error).split(".; ")[0]
    if expected := _FORMATS.get(path.suffix.lower()):
        return f"Cannot read {name} as {expected} ({cause}). Check the file, or export it again."
    return (
        f"Cannot read {name} as vector features ({cause}). Export it as a GeoPackage, shapefile, "
        "GeoJSON or CSV."
    )
