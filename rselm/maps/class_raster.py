"""A raster of class codes: a map to assess, or labels."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rselm.core import limits
from rselm.core.class_names import name_key
from rselm.core.legend import Legend, Reclassed
from rselm.core.messages import WRONG_ARGUMENT, Remarks, listing
from rselm.core.parsers import Fill
from rselm.errors import InputError
from rselm.gis.footprint import footprint, windows_under
from rselm.gis.grid import Grid, Window, window_shape
from rselm.gis.locations import shown
from rselm.gis.raster_file import FileBand, describe_file
from rselm.gis.rasters import raster_path
from rselm.gis.reading import Rasters
from rselm.gis.warping.nearest import NearestPixels, same_pixels
from rselm.maps.stored_names import NAMES_OF_NO_CLASS, read_stored_names, sidecars_of
from rselm.maps.user_legend import UserLegend, usable_code

# The first of these that occurs is the fill. 0 is last: beside another, it is more likely a class.
_USUAL_FILL = (-32768, -9999, -999, 65535, 32767, 255, -128, 0)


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
        """Each pixel's position in the legend, or its ``no_class``. ``grid`` is another grid."""
        if grid and (same := same_pixels(self.grid, grid, window)):
            grid, window = None, same
        if grid and self.has_mask:  # GDAL's warp ignores a mask where there is a nodata value too.
            return self._read_nearest(window, rasters, grid)
        if grid is None:
            values = rasters.read(self.band.path, [1], window)[0]
        else:
            values = rasters.read_warped(self.band.path, grid, window)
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
        inside = (
            (rows >= 0) & (rows < self.grid.height) & (columns >= 0) & (columns < self.grid.width)
        )
        classes, rows, columns = (
            np.full(window.shape, self.legend.no_class),
            rows[inside],
            columns[inside],
        )
        if len(rows):
            box = Window.around([columns.min(), rows.min(), columns.max(), rows.max()])
            classes[inside] = self.read(box, rasters)[rows - box.top, columns - box.left]
        return classes

    def reclassed(self, new: Reclassed) -> "ClassRaster":
        positions = {value: new.positions[at] for value, at in self.positions.items()}
        return replace(self, legend=new.legend, positions=positions)

    def recoded(self, codes: Mapping[int, int]) -> "ClassRaster":
        """A copy in which classes have other codes. Those that get the same code become one."""
        new = ((codes.get(item.code, item.code), item) for item in self.legend)
        classes = [
            replace(item, code=code, name=str(code) if item.name == str(item.code) else item.name)
            for code, item in new
        ]
        return self.reclassed(Reclassed.of(classes))

    def with_legend(self, user: UserLegend | None, remarks: Remarks) -> "ClassRaster":
        if user is None:
            return self
        raster = self.reclassed(user.applied_to(self.legend, self.name, remarks))
        return replace(raster, files=self.files + user.files, was_numbered=False)

    def warn_if_only_numbered(self, other: Legend, source: str, remarks: Remarks) -> None:
        """Warn if another file's bare codes would be matched to codes that rselm made up."""
        if self.was_numbered and self.legend.has_names and not other.has_names:
            codes = listing((f"{item.code} = {item.name}" for item in self.legend), 20)
            remarks.warn(
                f"{source} has only codes, and rselm numbered the map's classes itself. Check "
                f"that they mean: {codes}."
            )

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
            remarks.warn(f"Merged the values of {self.name} that have the same name: {pairs}.")
        return self.recoded({item.code: code for item, code in merged.items()})


def open_class_raster(
    location: Any,
    role: str,
    nodata: Fill | None,
    known_codes: Collection[int],
    remarks: Remarks,
    near: Grid | None = None,
    most: int = limits.CLASSES,
    is_only_argument: bool = False,
) -> ClassRaster:
    """Find the classes by reading every pixel, or only those under the grid ``near``.

    If no nodata is declared or given, a usual fill value such as 255 counts as nodata, unless it
    has a class name or is among ``known_codes``. A map by rselm can have up to ``most`` classes.
    """
    path, name = raster_path(location, role), shown(location)
    source = describe_file(path)
    if (count := len(source.measurements)) > 1:
        remedy = WRONG_ARGUMENT
        if is_only_argument:
            remedy = "Make a map of it with rselm classify or rselm regress, and give that."
        what = f"is a composite of {count} bands" if source.is_composite else f"has {count} bands"
        raise InputError(f"{name} {what}, so it is not a raster of classes. {remedy}")
    band, stored = source.bands[0], read_stored_names(path, remarks)
    stated = {item.code: item for item in stored.legend}
    missing = band.with_nodata(nodata).nodata
    extents = [band.grid.window]
    if near:
        extents = windows_under(footprint(band.grid, near, name, remarks), near, band.grid)
    most = most if source.is_own_output else limits.CLASSES
    if source.is_own_output:
        remedy = "Merge some with rselm clean --merge."
        limits.require_at_most(len(stated), most, f"Classes in {name}", remedy)
    codes = _scan(band, source.has_mask, extents, missing, name, most)
    is_undeclared = nodata is None and not missing and not source.is_own_output
    known = {*known_codes, *stored.class_values}
    fill = _likely_fill(codes, stored.legend, known) if is_undeclared else None
    if fill == 0 and role == "map" and len(codes) == 2:  # It is a map of yes and no.
        remarks.warn(f"{name} has two values, so 0 was taken as a class. If not, add --nodata 0.")
    elif fill is not None:
        codes.remove(fill)
        remedy = "add --nodata none" if role == "map" else "declare another value as nodata"
        remarks.warn(
            f"{name} declares no nodata, so {fill} was taken as no class. If it is one, {remedy}."
        )
    if not codes:
        raise InputError(
            f"{name} holds only nodata{' on the scene' if near else ''}. Check the file."
        )
    if source.is_own_output:
        codes |= set(stated) - set(missing)  # A class that was mapped nowhere is still a class.
    names = {code: stated[code].name if code in stated else str(code) for code in codes}
    legend = Legend.of(names, most=most)
    classes = tuple(
        stated[item.code] if item.code in stated and stated[item.code].colour else item
        for item in legend
    )
    if is_foreign := bool(stored.source) and legend.has_names:
        remarks.note(f"Class names of {name}: from {stored.source}.")
    return ClassRaster(
        name,
        band,
        Legend(classes),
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
    return bool(
        describe_file(path).bands[0].nodata or _named(read_stored_names(path, Remarks()).legend)
    )


def _named(legend: Legend) -> set[int]:
    return {
        item.code
        for item in legend
        if name_key(item.name) not in (str(item.code), *NAMES_OF_NO_CLASS)
    }


def _likely_fill(codes: set[int], legend: Legend, known_codes: Collection[int]) -> int | None:
    unexplained = codes - _named(legend) - set(known_codes)
    # In a black and white image, 255 is a class.
    usual = (0,) if codes == {0, 255} else _USUAL_FILL
    return next((value for value in usual if value in unexplained), None)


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
            values = rasters.read(band.path, [1], window).ravel()
            if has_mask:
                values = values[rasters.read_mask(band.path, 1, window).ravel() > 0]
            # Only the last pixel of each run of equal values is sorted, which is much quicker.
            found = np.unique(values[np.append(values[1:] != values[:-1], True)[: len(values)]])
            for value in missing:
                found = found[found != value]
            sizes = np.abs(found.astype(float))
            # The ends of the number types are fill, and so are values that no code could have.
            found = found[(sizes < 1e15) & ~np.isin(sizes, (2**31 - 1, 2**31, 2**32 - 1))]
            usable_code(int(np.abs(found.astype(float)).max(initial=0)), name)
            if (found % 1 != 0).any():
                raise InputError(
                    f"{name} holds fractions, and not class codes. Is it the right file? To learn "
                    "a measured quantity from it, use rselm regress."
                )
            codes.update(found.astype("int64").tolist())
            limits.require_at_most(
                len(codes), most, f"Values in {name}", "Is it a raster of classes?"
            )
    return codes
