"""Write GeoPackages and shapefiles, some features at a time."""

import errno
import shutil
import tempfile
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyogrio.raw
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyogrio.util import vsi_path

from rselm.base.messages import listing
from rselm.errors import OutputError
from rselm.gis.rasters import root_cause
from rselm.gis.vectors.geopackage import table_names
from rselm.map_files.disk_space import require_room

# Room for the file's own tables, and for one feature's fields and its entry in the index.
_SPARE_BYTES, _FEATURE_BYTES = 1 << 19, 400
STYLES = "layer_styles"  # The table in which QGIS looks for styles.


class VectorWriter:
    """Writes a vector file in batches. ``stage`` gives the temporary path of each part."""

    def __init__(
        self, path: Path, stage: Callable[[Path], Path], crs: str | None, key: str = "fid"
    ) -> None:
        """``key`` names the column of a GeoPackage's feature ids."""
        self._key = key
        self._path, self._stage, self._crs, self._layers = path, stage, crs, set[str]()
        self._is_shapefile = path.suffix.lower() == ".shp"
        beside = stage(path).parent.absolute()
        # pyogrio takes a path with "!" for an archive, so the file is then made elsewhere.
        is_safe = vsi_path(str(beside / "draft")) == str(beside / "draft")
        self._folder = tempfile.TemporaryDirectory(dir=beside if is_safe else None)
        self._draft = Path(self._folder.name, "draft" + path.suffix.lower())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._folder:
            for part in [] if error else list(self._draft.parent.iterdir()):
                final = self._path if part == self._draft else self._path.with_suffix(part.suffix)
                shutil.move(part, self._stage(final))

    def write(
        self, layer: str, kind: str | None, shapes: np.ndarray | None, fields: Mapping[str, Any]
    ) -> None:
        """Add features to a layer. ``kind`` is its type of geometry, such as "Polygon"."""
        size = 0 if shapes is None else 16 * int(shapely.get_num_coordinates(shapes).sum())
        size += 0 if shapes is None else _FEATURE_BYTES * len(shapes)
        require_room(self._draft, size + _SPARE_BYTES)
        columns = [np.ma.asarray(column) for column in fields.values()]
        # Older QGIS warns of newer versions of the GeoPackage format.
        options = (
            {"2GB_LIMIT": "YES"} if self._is_shapefile else {"VERSION": "1.2", "FID": self._key}
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                pyogrio.raw.write(
                    str(self._draft), None if shapes is None else shapely.to_wkb(shapes),
                    [column.data for column in columns], list(fields),
                    [np.ma.getmaskarray(column) for column in columns],
                    layer=None if self._is_shapefile else layer, geometry_type=kind,
                    crs=self._crs if kind else None, encoding="UTF-8",
                    promote_to_multi="Multi" in str(kind), append=layer in self._layers,
                    **({} if self._layers else options),
                )  # fmt: skip
        except (DataSourceError, DataLayerError) as error:
            require_room(self._draft, _SPARE_BYTES)
            raise OSError(errno.EIO, root_cause(error)) from None
        self._layers.add(layer)

    def embed_styles(self, styles: Mapping[str, str]) -> None:
        """Store each layer's QGIS style in the GeoPackage, where QGIS finds it by itself."""
        texts = {
            "f_table_name": list(styles),
            "f_geometry_column": ["geom"] * len(styles),
            "styleName": list(styles),
            "styleQML": list(styles.values()),
        }
        empty = ("f_table_catalog", "f_table_schema", "styleSLD", "description", "owner", "ui")
        texts |= {name: [""] * len(styles) for name in (*empty, "update_time")}
        fields = {name: np.array(column, object) for name, column in texts.items()}
        self.write(STYLES, None, None, fields | {"useAsDefault": np.ones(len(styles), bool)})


def refuse_other_layers(path: Path, layer: str) -> None:
    """Refuse to replace a GeoPackage whose other layers, tables or rasters would be lost."""
    if others := [name for name in table_names(path) if name not in (layer, STYLES)]:
        raise OutputError(
            f"{path} has other layers, which would be lost: {listing(others)}. Choose another -o."
        )
