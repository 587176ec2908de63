"""Rasters that the caller holds in Python: open rasterio datasets, and xarray's arrays.

Each gets a stand-in for a path. The code that reads files then reads them too, with the same rules.
"""

import datetime
import os
import secrets
import sys
import threading
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
import rasterio
from rasterio.crs import CRS
from rasterio.enums import ColorInterp
from rasterio.transform import Affine

from rselm.base.optional_packages import missing_extra
from rselm.errors import InputError
from rselm.gis.locations import is_url

_TIME_NAMES = ("time", "t", "date")
_DATASET_LOCK = threading.Lock()  # The threads cannot each open their own copy of a held dataset.


class HeldPath(str):
    """It stands for ``raster`` wherever a path is expected."""

    raster: Any

    @classmethod
    def of(cls, raster: Any, name: str) -> Self:
        path = cls(f"<{secrets.token_hex(4)}>/{name}")
        path.raster = raster
        return path


class _Held(AbstractContextManager[Any]):
    files = ()

    def close(self) -> None:
        """The raster is the caller's, so it stays open."""

    def __exit__(self, *_: object) -> None:
        self.close()


class _HeldDataset(_Held):
    def __init__(self, dataset: Any) -> None:
        self._dataset, self.origin, self.properties = dataset, dataset.name, dict[str, Any]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._dataset, name)

    def __reduce__(self) -> Any:
        raise InputError("An open dataset cannot be sent to a cluster. Save it, and give its path.")

    def read(self, *arguments: Any, **keywords: Any) -> np.ndarray:
        with _DATASET_LOCK:
            return self._dataset.read(*arguments, **keywords)

    def read_masks(self, *arguments: Any, **keywords: Any) -> np.ndarray:
        with _DATASET_LOCK:
            return self._dataset.read_masks(*arguments, **keywords)


class _HeldArray(_Held):
    """A DataArray, with as much of a rasterio dataset's interface as rselm uses."""

    driver, subdatasets, mask_flag_enums, gcps = "xarray", (), (), ((), None)

    def __init__(self, array: Any, name: str) -> None:
        if array.dtype.kind not in "biuf":
            raise InputError(f"{name} holds {array.dtype.name}, and not numbers.")
        rio, self.origin = _rio(array), str(array.encoding.get("source") or "")
        ground = (rio.y_dim, rio.x_dim)
        array = array.squeeze([d for d in array.dims if d not in ground and array.sizes[d] == 1])
        if len(others := [dim for dim in array.dims if dim not in ground]) > 1:
            raise InputError(
                f"{name} has the dimensions {', '.join(map(str, array.dims))}. A scene has y, x, "
                "and at most one each for bands and time. Select from the others."
            )
        self.crs, self.transform = _crs(array, rio), _transform(array, rio, name)
        self._array = array.transpose(*others, *ground) if others else array.transpose(*ground)
        self._array = self._array if others else self._array.expand_dims("rselm_band")
        self.count, self.height, self.width = self._array.shape
        chunks = self._array.chunks or ((), (256,), (256,))
        self.block_shapes = [(max(chunks[1]), max(chunks[2]))]
        self.descriptions = _band_names(array, others, self.count)
        # A comparison, such as `dem > 100`, keeps the nodata and the scale of what it compared.
        attributes, nodata = ({}, None) if array.dtype == bool else (array.attrs, _nodata(rio))
        self.attributes = attributes
        # stackstac keeps the properties of a catalogue's item as coordinates.
        scalars = {str(key): c.to_numpy().tolist() for key, c in array.coords.items() if not c.ndim}
        self.properties = {str(key): value for key, value in attributes.items()} | scalars
        self.dtypes = ["uint8" if array.dtype == bool else array.dtype.name] * self.count
        self.nodatavals = [nodata] * self.count
        self.colorinterp, self.units = [ColorInterp.undefined] * self.count, [""] * self.count
        if str(attributes.get("units")).lower() in ("db", "decibel", "decibels"):
            self.units = [attributes["units"]] * self.count
        scales, offsets = (
            array.coords[key].to_numpy() if key in array.coords else default
            for key, default in (("scale_factor", 1), ("add_offset", 0))
        )
        self.scales = self._each(
            attributes.get("scales", attributes.get("scale_factor", scales)), name
        )
        self.offsets = self._each(
            attributes.get("offsets", attributes.get("add_offset", offsets)), name
        )

    def _each(self, value: Any, name: str) -> list[float]:
        if np.size(value) not in (1, self.count):
            raise InputError(f"The scales or offsets of {name} are for other bands. Correct them.")
        return np.broadcast_to(value, self.count).astype(float).tolist()

    def tags(self, *_: Any, **keywords: Any) -> dict[str, str]:
        time = _time_of(self._array)
        return {"datetime": time.isoformat()} if time and not keywords else {}

    def overviews(self, _: int) -> list[int]:
        return []

    def read(self, indexes: list[int], window: Any, out: np.ndarray | None = None) -> np.ndarray:
        rows, columns = (slice(*span) for span in window)
        values = self._array.variable[np.subtract(indexes, 1), rows, columns].to_numpy()
        if out is None:
            return values.astype(self.dtypes[0])
        out[:] = values
        return out


def origin_of(path: str) -> str:
    """The file that a held raster was opened from, if it is known. Any other path is its own.

    Its name can tell which satellite the bands are from. It is never read, since the caller may
    have changed the raster.
    """
    return (path.raster.origin or path) if isinstance(path, HeldPath) else path


def properties_of(path: str) -> dict[str, Any]:
    """The attributes and single coordinates of a held array. A file has none."""
    return path.raster.properties if isinstance(path, HeldPath) else {}


def is_held(location: Any) -> bool:
    return isinstance(location, rasterio.io.DatasetReaderBase) or _is_xarray(location)


def held_times(location: Any) -> list[Any]:
    """The raster at each of its times. It is one raster if it has no dimension of time."""
    for dim in location.dims if _is_xarray(location) else ():
        if dim in _TIME_NAMES or location[dim].dtype.kind == "M":
            return [location.isel({dim: at}) for at in range(location.sizes[dim])]
    return [location]


def held_name(location: Any) -> str:
    if not _is_xarray(location):
        return location.name if _is_plain_file(location) else type(location).__name__
    time = _time_of(location)
    return type(location).__name__ + (f" of {time:%Y-%m-%d %H:%M}" if time else "")


def held_paths(location: Any) -> list[str]:
    """The path of a raster of one time, or one for each variable of an xarray Dataset."""
    name = held_name(location)
    if not _is_xarray(location):
        if location.closed:
            raise InputError("The rasterio dataset is closed. Pass it inside its `with` block.")
        return [name if _is_plain_file(location) else HeldPath.of(_HeldDataset(location), name)]
    if not hasattr(location, "data_vars"):
        return [HeldPath.of(_HeldArray(location, name), name)]
    rio, folder = _rio(location), secrets.token_hex(4)
    paths: list[str] = []
    for key, array in location.data_vars.items():
        if {rio.y_dim, rio.x_dim} <= set(array.dims):
            paths.append(path := HeldPath(f"<{folder}>/{key}"))
            path.raster = _HeldArray(array, f"{key} of the {name}")
            path.raster.properties = location.attrs | path.raster.properties
    return paths


def _is_xarray(location: Any) -> bool:
    xarray = sys.modules.get("xarray")  # If it was never imported, this is none of its objects.
    return xarray is not None and isinstance(location, xarray.DataArray | xarray.Dataset)


def _is_plain_file(dataset: Any) -> bool:
    """Whether opening its name again gives the same raster, which every thread can then do."""
    is_reader = type(dataset) is rasterio.io.DatasetReader and not dataset.options
    is_remote = is_url(dataset.name) and not dataset.name.startswith("/vsimem")
    return is_reader and (is_remote or os.path.isfile(Path(dataset.name)))  # noqa: PTH113


def _rio(data: Any) -> Any:
    try:
        import rioxarray.exceptions
    except ImportError:
        raise missing_extra("An array from xarray", "xarray") from None
    try:
        _ = data.rio.x_dim, data.rio.y_dim
    except rioxarray.exceptions.RioXarrayError:
        raise InputError(
            f"The {type(data).__name__} has no dimensions named y and x. Rename them."
        ) from None
    return data.rio


def _nodata(rio: Any) -> float | None:
    """An array keeps its nodata through ``astype``, even if the new type cannot hold that value."""
    try:
        return None if rio.nodata is None else float(rio.nodata)
    except (OverflowError, ValueError):
        return None


def _crs(array: Any, rio: Any) -> Any:
    """stackstac's coordinate "epsg" remains after a reduction has dropped the attributes."""
    has_code = not rio.crs and "epsg" in array.coords
    return CRS.from_epsg(int(array.coords["epsg"])) if has_code else rio.crs


def _transform(array: Any, rio: Any, name: str) -> Any:
    """Where the pixels lie, going by their coordinates."""
    axes = [array[dim].to_numpy() for dim in (rio.x_dim, rio.y_dim) if dim in array.coords]
    for axis in (axis for axis in axes if len(axis) > 2):
        even = np.linspace(float(axis[0]), float(axis[-1]), len(axis))
        # Coordinates that were stored as float32 are off by their rounding.
        slack = 0.05 * abs(even[1] - even[0]) + 2 * np.spacing(np.abs(axis).max())
        if np.abs(axis - even).max() > slack:
            raise InputError(
                f"The x or y coordinates of {name} are not evenly spaced, as happens after "
                "where(..., drop=True). Select with drop=False, or reindex it to a regular grid."
            )
    # The stored transform is exact, but it is out of date after selecting every other pixel.
    stored, measured = rio.transform(), rio.transform(recalc=True)
    if len(axes) == 2 and _are_corners(array, axes[0][0], axes[1][0], measured):
        return Affine(measured.a, 0, float(axes[0][0]), 0, measured.e, float(axes[1][0]))
    return stored if stored.almost_equals(measured, abs(measured.a) * 1e-6) else measured


def _are_corners(array: Any, x: float, y: float, measured: Any) -> bool:
    """Whether the coordinates are those of the pixels' corners, as stackstac's are by default."""
    stated = np.ravel(array.attrs.get("transform", ()))
    if len(stated) in (6, 9) and np.allclose(stated[[0, 4]], [measured.a, measured.e], atol=0):
        x, y = x - stated[2], y - stated[5]
    elif "epsg" not in array.coords or len(stated):
        return False
    # Without its attributes, it still shows that stackstac puts corners on multiples of the size.
    steps = np.array([x / measured.a, y / measured.e])
    return bool(np.abs(steps - steps.round()).max() < 0.01)


def _band_names(array: Any, dims: list[Any], count: int) -> list[str | None]:
    labels = array[dims[0]].to_numpy().tolist() if dims else []
    if labels and all(isinstance(label, str) for label in labels):
        return labels
    names = array.attrs.get("long_name", ())
    names = [names] if isinstance(names, str) else list(names)
    # rioxarray keeps every band's name when some are selected, and numbers the bands from 1.
    if labels and len(names) > 1 and set(labels) <= set(range(1, len(names) + 1)):
        return [names[int(label) - 1] for label in labels]
    return names if len(names) == count else [None] * count


def _time_of(data: Any) -> datetime.datetime | None:
    for name, time in data.coords.items():
        if time.size == 1 and (
            time.dtype.kind == "M" or (name in _TIME_NAMES and time.dtype.kind in "UO")
        ):
            with suppress(ValueError, TypeError):
                return time.to_numpy().astype("datetime64[s]").item()
    return None
