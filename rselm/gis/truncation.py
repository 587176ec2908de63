"""Find files that were cut short, in the formats where GDAL would read the lost part as zeros."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rselm.errors import InputError


def require_complete(dataset: Any) -> None:
    promised = _PROMISED_BYTES.get(dataset.driver)
    if promised and dataset.files and (path := Path(dataset.files[0])).is_file():
        size, needed = path.stat().st_size, promised(dataset, path)
        if size < needed:
            raise InputError(
                f"{path} is truncated: it has {size:,} bytes, but its header describes "
                f"{needed:,}. Download or copy it again."
            )


def _envi_bytes(dataset: Any, _: Path) -> int:
    header = dataset.tags(ns="ENVI")
    if header.get("file_compression", "0") != "0":
        return 0
    offset = header.get("header_offset", "")
    values = dataset.count * math.prod(dataset.shape)
    return (int(offset) if offset.isdigit() else 0) + values * np.dtype(dataset.dtypes[0]).itemsize


def _pcidsk_bytes(_: Any, path: Path) -> int:
    with path.open("rb") as file:
        blocks = file.read(32)[16:].strip()
    return int(blocks) * 512 if blocks.isdigit() else 0


def _netcdf_bytes(_: Any, path: Path) -> int:
    """Refuse a truncated classic netCDF file. The library of netCDF-4 does that by itself."""
    with path.open("rb") as file:
        if file.read(4) not in (b"CDF\x01", b"CDF\x02"):
            return 0
    from scipy.io import netcdf_file

    try:
        # SciPy maps every variable into memory without reading it, and fails if one is short.
        with path.open("rb") as file, netcdf_file(file, mmap=True):
            return 0
    except (ValueError, TypeError, IndexError):
        raise InputError(f"{path} is truncated or damaged. Download or copy it again.") from None


_PROMISED_BYTES: dict[str, Callable[[Any, Path], int]] = {
    "ENVI": _envi_bytes,
    "PCIDSK": _pcidsk_bytes,
    "netCDF": _netcdf_bytes,
}
