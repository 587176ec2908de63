"""Turn the bands that were found in some files into a scene."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from rselm.base.bands import NARROW_NIR
from rselm.base.messages import Remarks
from rselm.errors import InputError, OptionError
from rselm.gis.grid import Grid, window_shape
from rselm.gis.locations import shown
from rselm.gis.raster_file import FileBand, RasterFile, describe_file
from rselm.options.parsers import Fill, fill_values, sets_fill_aside
from rselm.options.scenes import SceneOptions
from rselm.scenes.acquisition import shared_time, time_in, time_of_file
from rselm.scenes.files.fill import band_fill, shared_fill
from rselm.scenes.files.grids import common_grid, fit_together
from rselm.scenes.files.probes import empty_bands
from rselm.scenes.files.quality import (
    TRANSPARENT,
    CloudMask,
    CloudPolygons,
    QualityBand,
    QualityRule,
)
from rselm.scenes.files.scene import FileScene
from rselm.scenes.scene import Overpass, Scene

# The properties of a catalogue's item that grow with each new processing, the surest first.
_PROCESSED = (
    "s2:processing_baseline", "processing:version", "s2:generation_time", "processing:datetime",
    "s2:sequence", "created",
)  # fmt: skip
OVERPASS_PROPERTIES = ("datetime", "start_datetime", "platform", *_PROCESSED)


@dataclass(frozen=True)
class CloudLayer:
    """A file, or a band of one, whose name says that it marks clouds."""

    name: str
    path: str
    rule: QualityRule | None  # None if its product is not known.
    covers: frozenset[str]  # The paths of the images that it is for.
    file: RasterFile | None = None  # If it has been opened already.
    band: FileBand | None = None  # If it is one band of a stack.


@dataclass
class BandFiles:
    """The bands and quality layers of some files, collected while the files are recognised."""

    kind: str
    bands: list[FileBand] = field(default_factory=list)
    quality: list[QualityBand] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    in_stacks: list[FileBand] = field(default_factory=list)  # Those of files with several bands.
    cloud_layers: list[CloudLayer] = field(default_factory=list)
    product: str = ""  # How the names of a product's files start.
    cloud_masks: list[CloudMask | CloudPolygons] = field(default_factory=list)  # On other grids.
    time: str = ""  # When it was acquired, if its metadata says so.
    item: dict[str, Any] = field(default_factory=dict)  # The properties of its STAC item.
    has_several_resolutions: bool = False  # If so, resampling gives a note and not a warning.
    # For Sentinel-2: its darkest values, and the bands whose offset nothing has settled yet.
    dark_level: float | None = None
    unknown_offset: list[int] | None = None

    @property
    def grid(self) -> Grid:
        """The finest grid of its default bands."""
        grids = (band.grid for band in self.bands if band.is_default)
        return max(grids, key=lambda grid: grid.window.size, default=self.bands[0].grid)

    @property
    def acquired(self) -> datetime | None:
        paths = dict.fromkeys(band.path for band in self.bands if band.is_default)
        return time_in(self.time) or shared_time(map(time_of_file, paths))

    @property
    def overpass(self) -> Overpass | None:
        """It is known for a catalogue's item, and for a product's files under their own names."""
        time, item = self.acquired, self.item
        is_timed = time and (time.hour or time.minute) and self.kind.startswith(("Sentinel", "HLS"))
        if not time or not (self.product or item.get("platform") or is_timed):
            return None
        processed = processing_of(item) or (self.product,)
        return Overpass(str(item.get("platform") or self.kind), time, processed)

    def use_narrow_nir(self) -> None:
        """Give the role "nir" to Sentinel-2's B8A instead of B08, to match Landsat."""
        if any(band.band.role == NARROW_NIR for band in self.bands):
            roles = {NARROW_NIR: "nir", "nir": None}
            self.bands = [
                band.described(band.number, role=roles.get(role, role))
                if (role := band.band.role)
                else band
                for band in self.bands
            ]

    def add(self, file: RasterFile, bands: list[FileBand]) -> None:
        """Add ``bands`` of a file, with the file's mask and its alpha band."""
        first = file.bands[0]
        if file.needs_warping:
            raise InputError(
                f"{shown(first.path)} has only ground control points or a sensor model, so its map "
                "would have no position. Warp it to a CRS first, with gdalwarp or QGIS's Warp."
            )
        self.time = file.time if not self.bands or file.time[:10] == self.time[:10] else ""
        self.bands += bands
        self.files += file.files
        if file.has_mask:
            mask = QualityBand("mask", TRANSPARENT, first.path, None, file.grid, first.block)
            self.quality.append(mask)
        for band in file.bands:
            if band.is_alpha:
                self.add_quality(band, band.band.name, TRANSPARENT)
        if len(file.bands) > 1 and any(band.is_default for band in bands):
            self.in_stacks += file.bands

    def add_quality(self, band: FileBand, name: str, rule: QualityRule) -> None:
        self.quality.append(
            QualityBand(name, rule, band.path, band.index, band.grid, band.block, band.nodata)
        )

    def add_quality_file(self, path: str, rule: QualityRule) -> None:
        file = describe_file(path)
        self.add_quality(file.bands[0], Path(shown(path)).name, rule)
        self.files += file.files

    def empty(self, chosen: list[int], options: SceneOptions) -> list[int]:
        """Return those of the ``chosen`` positions whose bands are nodata everywhere."""
        bands = {at: self.bands[at].with_nodata(options.nodata) for at in chosen}
        if not sets_fill_aside(options.nodata):
            bands = {at: replace(b, nodata=b.nodata + band_fill(b)) for at, b in bands.items()}
        empty = {(band.path, band.index) for band in empty_bands(list(bands.values()))}
        return [at for at, band in bands.items() if (band.path, band.index) in empty]

    def scene(self, name: str, chosen: list[int], options: SceneOptions, remarks: Remarks) -> Scene:
        """The scene of the bands at these positions in ``bands``."""
        bands = [self.bands[at].with_nodata(options.nodata) for at in chosen]
        _require_possible(options.nodata, bands, name)
        grid = common_grid(bands, remarks.note if self.has_several_resolutions else remarks.warn)
        used = {(band.path, band.index) for band in bands}
        # An alpha band that --bands names is a measurement.
        quality = [b for b in self.quality if b.rule.cloud or (b.path, b.index) not in used]
        for band in quality:
            if not fit_together(grid, band.grid) and band.rule.cloud:
                raise InputError(
                    f"{band.name} has another extent than the bands. Clip it to theirs, or move "
                    "it to another folder."
                )
        # The mask of a file that --bands left out can lie on other ground.
        quality = [band for band in quality if fit_together(grid, band.grid)]
        if any(band.index and band.rule == TRANSPARENT for band in quality):
            remarks.note(f"The alpha band of {name} is used as a mask.")
        layers = [band.name for band in quality if band.rule.cloud and not options.keep_clouds]
        masks = [m for m in self.cloud_masks if isinstance(m, CloudMask) or not options.keep_clouds]
        layers += [Path(shown(mask.path)).name for mask in masks if mask.marks_clouds]
        guesses = not sets_fill_aside(options.nodata) and self.kind != "composite"
        types = {"float32" if band.decode else band.dtype for band in bands}
        finest = max(bands, key=lambda band: band.grid.window.size)
        return FileScene(
            name=name,
            kind=self.kind,
            grid=grid,
            bands=[band.band for band in bands],
            offered_bands=len(self.bands),
            dtype=np.result_type(*types),
            window_shape=window_shape(finest.block, grid.width, len(bands)),
            extent=grid.window,
            files=tuple(self.files),
            cloud_layers=tuple(dict.fromkeys(layers)),
            overpass=self.overpass,
            date=acquired.date() if (acquired := self.acquired) else None,
            keep_clouds=options.keep_clouds,
            cloud_masks=tuple(masks),
            file_bands=tuple(bands),
            quality=tuple(quality),
            band_fill=tuple(band_fill(band) if guesses else () for band in bands),
            shared_fill=shared_fill(bands, self.bands) if guesses else (),
        )


def processing_of(properties: dict[str, Any]) -> tuple[str, ...]:
    """What a catalogue's item says of its processing. A later one sorts later."""
    return tuple(str(properties[key]) for key in _PROCESSED if key in properties)


def _require_possible(given: Fill | None, bands: list[FileBand], name: str) -> None:
    """Refuse "--nodata 0,9999", which reads as one number with a decimal comma."""
    fractions = [value for value in fill_values(given or "none") if 0 < value % 1 < 1]
    if fractions and not any(band.is_float for band in bands):
        raise OptionError(
            f"--nodata {fractions[0]} cannot occur in {name}, which holds whole numbers. To give "
            "several values, repeat --nodata."
        )
