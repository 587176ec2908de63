"""The types of the public functions' arguments and options, for editors and type checkers."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from rselm.options import Parsed
from rselm.options.parsers import Fill, Scale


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
RasterLike: TypeAlias = PathLike | Dataset | Convertible
_OneScene: TypeAlias = RasterLike | Mapping[str, Any]
SceneLike: TypeAlias = _OneScene | Sequence[_OneScene | Sequence[PathLike]]
LabelsLike: TypeAlias = RasterLike | GeoDataFrame
Names: TypeAlias = str | Sequence[str]
# It is called with the share of the work that is done, from 0 to 1, and the name of the step.
Progress: TypeAlias = Callable[[float, str], object]

_Texts: TypeAlias = tuple[str, ...] | None
FileOption: TypeAlias = Parsed[PathLike | None, str | None]
RastersOption: TypeAlias = Parsed[RasterLike | int | Sequence[RasterLike] | None, _Texts]
LayerOption: TypeAlias = Parsed[LabelsLike | None, Any]
NamesOption: TypeAlias = Parsed[Names | None, _Texts]
BandsOption: TypeAlias = Parsed[str | int | Sequence[str | int] | None, _Texts]
MergesOption: TypeAlias = Parsed[Names | Mapping[str, str] | None, _Texts]
NodataOption: TypeAlias = Parsed[float | str | Sequence[float | str] | None, Fill | None]
ScaleOption: TypeAlias = Parsed[float | str | Sequence[float] | None, Scale | None]
ValuesOption: TypeAlias = Parsed[int | str | Sequence[int] | None, tuple[int, ...] | None]
