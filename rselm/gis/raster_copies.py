"""Copy an array into a temporary GeoTIFF, so that it can serve wherever a raster file does.

Scenes are read in place instead, since they can be very large. See ``held_rasters.py``.
"""

import json
import re
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import rasterio
from rasterio.enums import MaskFlags

from rselm.errors import COPIES_FOLDER, InputError, OutputError
from rselm.gis.grid import Window
from rselm.gis.held_rasters import HeldPath, held_paths, held_times, is_held
from rselm.gis.rasters import GDAL_ERRORS, OWN_TAG, gdal_session, root_cause


class RasterCopies(ExitStack):
    """The copies are deleted at the end of its ``with`` block."""

    def paths(self, given: Any, keyword: str, takes_several: bool = False) -> Any:
        """What was given for a keyword, with a path in place of each array or open dataset."""
        if isinstance(given, list | tuple) and any(map(is_held, given)):
            lists = (self.paths(item, keyword, takes_several) for item in given)
            return [path for item in lists for path in (item if isinstance(item, list) else [item])]
        if not is_held(given):
            return given
        sources = [path for raster in held_times(given) for path in held_paths(raster)]
        if len(sources) != 1 and not takes_several:
            raise InputError(f"`{keyword}` must be one raster. Select one time and one variable.")
        copies = []
        for source in sources:
            # A layer is known by its name, but that of a map or of labels says little.
            name = Path(source).name if hasattr(given, "data_vars") else getattr(given, "name", "")
            name = re.sub(r"\W+", "_", str(name)) if name and takes_several else f"{keyword}_array"
            copies.append(
                self._copy(source.raster, name) if isinstance(source, HeldPath) else source
            )
        return copies if takes_several else copies[0]

    def _copy(self, raster: Any, name: str) -> str:
        try:
            folder = tempfile.TemporaryDirectory(prefix=COPIES_FOLDER, ignore_cleanup_errors=True)
            path = Path(self.enter_context(folder), f"{name}.tif")
            with gdal_session():
                _write_copy(raster, path)
        except (OSError, *GDAL_ERRORS) as error:
            raise OutputError(
                f"Cannot make a temporary copy of {name} ({root_cause(error)})."
            ) from None
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} cannot serve as a raster ({error}).") from None
        return str(path)


def _write_copy(raster: Any, path: Path) -> None:
    dtype, nodata = raster.dtypes[0].replace("float16", "float32"), raster.nodatavals[0]
    keys = ("count", "height", "width", "crs", "transform")
    profile = {key: getattr(raster, key) for key in keys} | {"dtype": dtype, "nodata": nodata}
    with rasterio.open(path, "w", tiled=True, bigtiff="if_needed", **profile) as copy:
        copy.descriptions = raster.descriptions
        copy.scales, copy.offsets = raster.scales, raster.offsets
        copy.update_tags(**raster.tags() | _legend_tags(getattr(raster, "attributes", {})))
        for window in Window(0, 0, raster.height, raster.width).split((1024, 4096)):
            copy.write(raster.read(list(copy.indexes), window=window.ranges), window=window.ranges)
            if [MaskFlags.per_dataset] in raster.mask_flag_enums:
                copy.write_mask(raster.read_masks(1, window=window.ranges), window=window.ranges)


def _legend_tags(attributes: dict[str, Any]) -> dict[str, str]:
    """The names of an array's classes, as ``to_xarray`` or the CF conventions state them."""
    if OWN_TAG in attributes:  # rioxarray keeps the tags of a map that it opened.
        return {OWN_TAG: str(attributes[OWN_TAG])}
    if {"classes", "colours"} <= attributes.keys():
        names, colours = (json.loads(attributes[key]) for key in ("classes", "colours"))
        classes = [
            {"code": int(code), "name": name, "colour": colours.get(code, "")}
            for code, name in names.items()
        ]
        has_codes = not attributes.get("numbered_by_rselm")
        return {OWN_TAG: json.dumps({"classes": classes, "own_codes": has_codes})}
    return {
        key: str(attributes[key]) for key in ("flag_values", "flag_meanings") if key in attributes
    }
