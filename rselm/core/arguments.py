"""The types of the public functions' arguments, for editors and type checkers."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias


class GeoDataFrame(Protocol):
    """A stand-in for geopandas' class, which has no type annotations of its own."""

    @property
    def geometry(self) -> Any: ...


class Dataset(Protocol):
    """A stand-in for an open rasterio dataset."""

    def read_masks(self) -> Any: ...


class Convertible(Protocol):
    """A stand-in for xarray's arrays, pystac's items and rselm's results."""

    def to_dict(self) -> Any: ...


PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | int | Sequence[PathLike]
_OneScene: TypeAlias = PathLike | Dataset | Convertible | Mapping[str, Any]
SceneLike: TypeAlias = _OneScene | Sequence[_OneScene | Sequence[PathLike]]
FeaturesLike: TypeAlias = PathLike | GeoDataFrame
Bands: TypeAlias = str | int | Sequence[str | int]
Names: TypeAlias = str | Sequence[str]
MapLike: TypeAlias = PathLike | Convertible
Merges: TypeAlias = Names | Mapping[str, str]
Nodata: TypeAlias = float | str | Sequence[float | str]
# It is called with the share of the work that is done, from 0 to 1, and the name of the step.
Progress: TypeAlias = Callable[[float, str], object]
