"""The rasters of results as xarray's arrays, with attributes that a netCDF file can hold."""

import json
import warnings
from typing import Any

import numpy as np

from rselm.base.optional_packages import missing_extra

_LEGEND_TAG = "RSELM"  # The metadata item in which a map holds its legend.


def class_array(path: str) -> Any:
    """The codes of a map of classes."""
    codes = _loaded(path).squeeze("band", drop=True)
    legend = json.loads(codes.attrs[_LEGEND_TAG])
    names = {item["code"]: item["name"] for item in legend["classes"]}
    codes.attrs = {
        "_FillValue": codes.rio.nodata,
        "classes": json.dumps(names, ensure_ascii=False),
        "colours": json.dumps({item["code"]: item["colour"] for item in legend["classes"]}),
        "numbered_by_rselm": int(not legend["own_codes"]),
        # These two follow the CF conventions, so rselm also finds the names in a saved copy.
        "flag_values": np.array(list(names), codes.dtype),
        "flag_meanings": " ".join(name.replace(" ", "_") for name in names.values()),
    }
    return codes.rename("class")


def value_array(path: str, names: list[str], title: str) -> Any:
    """The bands in their own units, with NaN for nodata. A single band names the array."""
    values = _loaded(path, masked=True)
    gains, offsets = (
        np.reshape(values.attrs.get(each, values.attrs.get(shared)), (-1, 1, 1)).astype(
            values.dtype
        )
        for each, shared in (("scales", "scale_factor"), ("offsets", "add_offset"))
    )
    values.data *= gains
    values.data += offsets
    # The file's type and scale no longer apply, so saving the array must not use them.
    values.attrs, values.encoding = {}, {"grid_mapping": values.rio.grid_mapping}
    values = values.rio.write_nodata(np.nan).assign_coords(band=names)
    if len(names) == 1:
        return values.squeeze("band", drop=True).rename(names[0].replace("/", " per "))
    return values.rename(title)


def _loaded(path: str, masked: bool = False) -> Any:
    try:
        import rioxarray
    except ImportError:
        raise missing_extra("to_xarray", "xarray") from None
    with warnings.catch_warnings():  # Bands can have scales of their own, which are applied later.
        warnings.filterwarnings("ignore", "(Scales|Offsets) differ across bands")
        stored: Any = rioxarray.open_rasterio(path, masked=masked)
    with stored:
        return stored.load()
