"""A raster of class codes: a map to assess, or labels."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rselm.base import limits
from rselm.base.class_names import name_key
from rselm.base.legend import Legend, Reclassed
from rselm.base.messages import WRONG_ARGUMENT, Remarks, listing
from rselm.errors import InputError
from rselm.gis.footprint import footprint, windows_under
from rselm.gis.grid import Grid, Window, window_shape
from rselm.gis.locations import shown
from rselm.gis.raster_file import FileBand, RasterFile, describe_file
from rselm.gis.rasters import raster_path
from rselm.gis.reading import Rasters
from rselm.gis.warping.nearest import NearestPixels, same_pixels
from rselm.map_files.fill import code_fill, lies_apart
from rselm.map_files.stored_names import (
    StoredNames,
    means_no_class,
    means_no_data,
    read_stored_names,
    sidecars_of,
)
from rselm.map_files.user_legend import UserLegend, usable_code
from rselm.options.parsers import Fill, fill_values, sets_fill_aside


class HoldsValues(InputError):
    """A file has fractions, or more different values than any map has classes."""

    may_hold_classes = False  # True if no field was named, and one could hold classes after all.


@dataclass(frozen=True)
class ClassRaster:
    name: str
    band: FileBand
    legend: Legend
    files: tuple[str, ...]
    has_mask: bool
    positions: dict[int, int]  # Each pixel value's position in the legend, in order of value.
    was_numbered: bool  # True if rselm made up the codes, because the labels had only names.
    has_foreign_names: bool  # True if another program stored the names.
    class_values: dict[int, int]  # The codes that ArcGIS keeps beside the pixel values.

    @property
    def grid(self) -> Grid:
        return self.band.grid

    @property
    def windows(self) -> list[Window]:
        return _windows(self.band, self.grid.window)

    def read(self, window: Window, rasters: Rasters, grid: Grid | None = None) -> np.ndarray:
        """Read each pixel's position in the legend, or ``no_class``, on ``grid`` if given."""
        if not self.positions:
            return np.full(window.shape, self.legend.no_class)
        if grid and (same := same_pixels(self.grid, grid, window)):
            grid, window = None, same
        if grid and self.has_mask:  # GDAL's warp ignores a mask where there is a nodata value too.
            return self._read_nearest(window, rasters, grid)
        if grid is None:
            values = rasters.read(self.band.path, [self.band.index], window)[0]
        else:
            values = rasters.read_warped(self.band.path, grid, window, self.band.index)
        codes, positions = np.array(list(self.positions.items())).T
        none = self.legend.no_class
        if values.dtype in ("uint8", "uint16"):
            table = np.full(np.iinfo(values.dtype).max + 1, none)
            fits = (codes >= 0) & (codes < len(table))
            table[codes[fits]] = positions[fits]
            classes = table.take(values)
        else:
            nearest = np.searchsorted(codes, values).clip(max=len(codes) - 1)
            classes = np.where(codes[nearest] == values, positions[nearest], none).astype(
                none.dtype
            )
        if self.has_mask:
            classes[rasters.read_mask(self.band.path, 1, window) == 0] = none
        return classes

    def _read_nearest(self, window: Window, rasters: Rasters, grid: Grid) -> np.ndarray:
        rows, columns = NearestPixels(self.grid, grid).of(window)
        inside = (rows >= 0) & (rows < self.grid.height)
        inside &= (columns >= 0) & (columns < self.grid.width)
        rows, columns = rows[inside], columns[inside]
        classes = np.full(window.shape, self.legend.no_class)
        if len(rows):
            box = Window.around_pixels(rows, columns)
            classes[inside] = self.read(box, rasters)[rows - box.top, columns - box.left]
        return classes

    def reclassed(self, new: Reclassed) -> "ClassRaster":
        positions = {value: new.positions[at] for value, at in self.positions.items()}
        return replace(self, legend=new.legend, positions=positions)

    def recoded(self, codes: Mapping[int, int]) -> "ClassRaster":
        """A copy in which classes have other codes. Those that get the same code become one."""
        new = ((codes.get(item.code, item.code), item) for item in self.legend)
        classes = [
            replace(item, code=code, name=str(code) if item.is_unnamed else item.name)
            for code, item in new
        ]
        return self.reclassed(Reclassed.of(classes))

    def with_legend(self, user: UserLegend | None, remarks: Remarks) -> "ClassRaster":
        if user is None:
            return self
        # Codes that rselm made up say nothing about which class is which.
        legend = replace(self.legend, own_codes=not self.was_numbered)
        raster = self.reclassed(user.applied_to(legend, self.name, remarks))
        return replace(raster, files=self.files + user.files, was_numbered=False)

    def note_if_only_numbered(self, other: Legend, source: str, remarks: Remarks) -> None:
        """Say so if another file's bare codes are matched to codes that rselm made up."""
        if self.was_numbered and self.legend.has_names and not other.has_names:
            codes = listing((f"{item.code} = {item.name}" for item in self.legend), 20)
            remarks.note(f"{source} has only codes, which were taken as the map's: {codes}.")

    def merged_by_name(self, remarks: Remarks, except_names: Collection[str] = ()) -> "ClassRaster":
        """A copy in which values that have the same name are one class, with the lowest code."""
        lowest = {name_key(item.name): item.code for item in reversed(self.legend.classes)}
        merged = {
            item: lowest[key]
            for item in self.legend
            if (key := name_key(item.name)) not in except_names and lowest[key] != item.code
        }
        if merged:
            pairs = listing(
                f"{item.code} with {code} ({item.name})" for item, code in merged.items()
            )
            remarks.note(f"Merged the values of {self.name} that have the same name: {pairs}.")
        return self.recoded({item.code: code for item, code in merged.items()})


class OnlyNodata(InputError):
    """A raster has no class anywhere."""


def open_class_raster(
    location: Any,
    role: str,
    nodata: Fill | None,
    known_codes: Collection[int],
    remarks: Remarks,
    near: Grid | None = None,
    most: int = limits.CLASSES,
    is_only_argument: bool = False,
    index: int | None = None,
    fill_codes: Collection[int] = (),
) -> ClassRaster:
    """Find the classes by reading every pixel, or only those under the grid ``near``.

    A usual fill value such as 255 counts as nodata, unless it has a class name or is among
    ``known_codes``. So do ``fill_codes``. A map by rselm can have up to ``most`` classes.
    """
    path, name = raster_path(location, role), shown(location)
    source = describe_file(path)
    if index is None:
        _require_one_band(source, name, is_only_argument)
    band, stored = source.bands[(index or 1) - 1], read_stored_names(path, remarks)
    stated = {item.code: item for item in stored.legend}
    given, guesses = fill_values(nodata), not sets_fill_aside(nodata)
    declared = band.nodata if guesses else ()
    extents = [band.grid.window]
    if near:
        extents = windows_under(footprint(band.grid, near, name, remarks), near, band.grid)
    most = most if source.is_own_output else limits.CLASSES
    if source.is_own_output:
        remedy = "Merge some with rselm clean --merge."
        limits.require_at_most(len(stated), most, f"Classes in {name}", remedy)
    # Values of --nodata that could be codes are scanned too, since they help to recognise fill.
    unlike_codes = (value for value in given if value % 1 or not abs(value) < limits.CLASS_CODE)
    codes = _scan(
        band, source.has_mask, extents, (*declared, *unlike_codes), name, most + len(given)
    )
    if stored.steps:
        stated = {item.code: item for item in stored.steps.classes(codes)}
    if guesses and not source.is_own_output:
        is_settled = bool(declared) or any(lies_apart(value, codes) for value in given)
        known = {*known_codes, *stored.class_values, *_named(stored, codes)}
        fill = code_fill(codes, known, is_settled) - set(given)
        if fill == {0} and role == "map" and len(codes) == 2:  # It is a map of yes and no.
            remarks.warn(
                f"{name} has two values, so 0 was taken as a class. If not, add --nodata 0."
            )
        elif fill:
            codes -= fill
            remedy = "add --nodata none" if role == "map" else "name it in a style or a legend"
            remarks.warn(
                f"In {name}, the usual fill value {' and '.join(map(str, sorted(fill)))} was taken "
                f"as no class. If it is one, {remedy}."
            )
        codes -= {*fill_codes, *(code for code, item in stated.items() if means_no_data(item.name))}
    if not (codes := codes - set(given)):
        raise OnlyNodata(
            f"{name} holds only nodata{' on the scene' if near else ''}. Check the file."
        )
    if source.is_own_output:  # A class that was mapped nowhere is still a class.
        codes |= set(stated) - {*given, *declared}
    names = {code: stated[code].name if code in stated else str(code) for code in codes}
    colours = {code: stated[code].colour for code in codes & stated.keys()}
    legend = Legend.of(names, most=most, colours=colours)
    if is_foreign := bool(stored.source) and legend.has_names:
        remarks.note(f"Class names of {name}: from {stored.source}.")
    return ClassRaster(
        name,
        band,
        legend,
        files=(*source.files, *map(str, sidecars_of(Path(path)))),
        has_mask=source.has_mask,
        positions={code: at for at, code in enumerate(legend.codes)},
        was_numbered=not stored.legend.own_codes,
        has_foreign_names=is_foreign,
        class_values={code: stored.class_values.get(code, code) for code in legend.codes},
    )


def is_described(location: Any) -> bool:
    """Whether a map declares its nodata or names its classes."""
    path = raster_path(location, "map")
    stored = read_stored_names(path, Remarks())
    return bool(describe_file(path).bands[0].nodata or _named(stored, stored.legend.codes))


def _require_one_band(source: RasterFile, name: str, is_only_argument: bool) -> None:
    if (count := len(source.measurements)) <= 1:
        return
    if all(re.search(r"(19|20)\d\d$", band.band.name) for band in source.measurements):
        raise InputError(
            f"{name} has a band for each of {count} years. Export the band of one year, as with "
            "gdal_translate -b 1, and give that."
        )
    remedy = WRONG_ARGUMENT
    if is_only_argument:
        remedy = "Make a map of it with rselm classify or rselm regress, and give that."
    what = f"is a composite of {count} bands" if source.is_composite else f"has {count} bands"
    raise InputError(f"{name} {what}, so it is not a raster of classes. {remedy}")


def _named(stored: StoredNames, codes: Collection[int]) -> set[int]:
    """The codes that have a class name. A style's step names a code only if it has no other."""
    classes = stored.legend.classes
    if stored.steps:
        uses = Counter(item.name for item in stored.steps.classes(codes))
        classes += tuple(item for item in stored.steps.classes(codes) if uses[item.name] == 1)
    return {item.code for item in classes if not item.is_unnamed and not means_no_class(item.name)}


def _windows(band: FileBand, extent: Window) -> list[Window]:
    return extent.split(window_shape(band.block, band.grid.width, 1))


def _scan(
    band: FileBand,
    has_mask: bool,
    extents: list[Window],
    missing: tuple[float, ...],
    name: str,
    most: int,
) -> set[int]:
    codes: set[int] = set()
    with Rasters() as rasters, np.errstate(over="ignore"):
        for window in (part for extent in extents for part in _windows(band, extent)):
            values = rasters.read(band.path, [band.index], window).ravel()
            if has_mask:
                values = values[rasters.read_mask(band.path, 1, window).ravel() > 0]
            # Only the last pixel of each run of equal values is sorted, which is much quicker.
            distinct = np.unique(values[np.append(values[1:] != values[:-1], True)[: len(values)]])
            for value in missing:
                distinct = distinct[distinct != value]
            sizes = np.abs(distinct.astype(float))
            # The ends of the number types are fill, and so are values that no code could have.
            distinct = distinct[(sizes < 1e15) & ~np.isin(sizes, (2**31 - 1, 2**31, 2**32 - 1))]
            usable_code(int(np.abs(distinct.astype(float)).max(initial=0)), name)
            if (distinct % 1 != 0).any():
                raise HoldsValues(
                    f"{name} holds fractions, and not class codes. Is it the right file? To learn "
                    "a measured quantity from it, use rselm regress."
                )
            codes.update(distinct.astype("int64").tolist())
            if len(codes) > most:
                raise HoldsValues(
                    f"Values in {name}: {len(codes):,} is past the limit of {most:,}. Is it a "
                    "raster of classes?"
                )
    return codes
