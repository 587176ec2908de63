"""Find the year of each map of a series, from the names of its file, its band or its folder."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from rselm.base import limits
from rselm.base.messages import counted, listing
from rselm.errors import InputError
from rselm.gis.locations import shown
from rselm.gis.raster_file import RasterFile, describe_file
from rselm.gis.rasters import raster_path
from rselm.results.record import file_of
from rselm.scenes.finding.patterns import expand_pattern, is_pattern

LEAST_YEARS = 3
# A year by itself, or at the start of a date such as 20150321 or 2015081, perhaps with a time.
_YEAR = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:[01]\d[0-3]\d(?:\d{6})?|[0-3]\d\d)?(?!\d)")


class YearlyMap(NamedTuple):
    year: int
    location: Any
    band: int | None  # Its number, if the file has a band for each year.
    name: str


def yearly_maps(given: Any) -> list[YearlyMap]:
    """The maps in order of year. ``given`` is a list of maps, a pattern, or one raster of years."""
    items = [
        file_of(item, "map") for item in (given if isinstance(given, list | tuple) else [given])
    ]
    locations = [
        location
        for item in items
        for location in ((expand_pattern(item) or [item]) if is_pattern(item) else [item])
    ]
    limits.require_at_most(len(locations), limits.YEARS, "Maps", "Give one for each year.")
    files = [describe_file(raster_path(location, "map")) for location in locations]
    # A pattern for the maps also matches their confidence, probabilities and last change.
    pairs = [pair for pair in zip(locations, files, strict=True) if not _is_beside(*pair)]
    has_bands = any(len(file.measurements) > 1 for _, file in pairs)
    if has_bands:
        maps = [item for location, file in pairs for item in _of_bands(location, file)]
    else:
        maps = _of_files(pairs) if len(pairs) >= LEAST_YEARS else []
    if (count := len(maps) or len(pairs)) < LEAST_YEARS:
        raise InputError(
            "A series needs maps of at least three years, but there "
            f"{'is' if count == 1 else 'are'} {counted(count, 'map')}. To compare two, use rselm "
            "change."
        )
    limits.require_at_most(len(maps), limits.YEARS, "Years", "Give fewer.")
    maps.sort(key=lambda item: item.year)
    for first, second in pairwise(maps):
        if first.year == second.year:
            raise InputError(
                f"{first.name} and {second.name} are both of {first.year}. Give one map a year."
            )
    return maps


def _is_beside(location: Any, file: RasterFile) -> bool:
    ending = Path(Path(shown(location)).stem).suffix
    is_last_change = Path(shown(location)).stem == "last_change"
    return file.is_own_output and (
        is_last_change or ending in (".confidence", ".probabilities", ".unfamiliar")
    )


def _of_files(pairs: list[tuple[Any, RasterFile]]) -> list[YearlyMap]:
    paths = [Path(shown(location)) for location, _ in pairs]
    sources = (
        [path.stem for path in paths],
        [file.bands[0].band.name for _, file in pairs],
        [file.time for _, file in pairs],
        [path.parent.name for path in paths],
    )
    readings = [years for names in sources if (years := _years_in(names))]
    if not readings:
        lacking = [path.name for path in paths if not _YEAR.search(path.stem)]
        raise InputError(
            f"Cannot tell the year of {listing(lacking)}. Put each map's year in its name, as in "
            "cover_2015.tif."
        )
    years = next((years for years in readings if len(set(years)) > 1), readings[0])
    return [
        YearlyMap(year, location, None, shown(location))
        for year, (location, _) in zip(years, pairs, strict=True)
    ]


def _of_bands(location: Any, file: RasterFile) -> list[YearlyMap]:
    # GDAL takes the last of four bands of bytes for transparency, unless it is told otherwise.
    name, bands = shown(location), [band for band in file.bands if band.is_default or band.is_alpha]
    years = _years_in([band.band.name for band in bands])
    in_name = [int(year) for year in _YEAR.findall(Path(name).stem)]
    if not years and in_name and in_name[-1] - in_name[0] + 1 == len(bands):
        years = list(range(in_name[0], in_name[-1] + 1))
    if not years:
        raise InputError(
            f"Cannot tell the years of the {counted(len(bands), 'band')} of {name}. Name each band "
            "after its year or, if no year is missing, put the first and the last in the file's "
            "name, as in cover_2015_2020.tif."
        )
    return [
        YearlyMap(year, location, band.index, f"band {band.index} of {name}")
        for year, band in zip(years, bands, strict=True)
    ]


def _years_in(names: Sequence[str]) -> list[int]:
    """Each name's year, or nothing if one lacks it.

    A name can hold several, such as that of its version. The first that differs among them counts.
    """
    columns = list(zip(*(map(int, _YEAR.findall(name)) for name in names), strict=False))
    return list(next((years for years in columns if len(set(years)) > 1), next(iter(columns), ())))
