"""Turn the bands that were found in some files into a scene."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from rselm.base.bands import NARROW_NIR, role_of
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError, OptionError
from rselm.gis.grid import Grid, window_shape
from rselm.gis.locations import shown
from rselm.gis.raster_file import FileBand, RasterFile, describe_file
from rselm.options.parsers import Fill, fill_values
from rselm.options.scenes import SceneOptions
from rselm.scenes.acquisition import shared_time, time_in, time_of_file
from rselm.scenes.files.grids import common_grid, fit_together
from rselm.scenes.files.probes import empty_bands, impossible_value
from rselm.scenes.files.quality import TRANSPARENT, CloudMask, QualityBand, QualityRule
from rselm.scenes.files.scene import FileScene
from rselm.scenes.scene import Scene

# The usual names of cloud layers. If one is not applied, the user is told that clouds remain.
CLOUD_LAYER = re.compile(
    r"(?<![a-z0-9])(qa_pixel|pixel_?qa|bqa|c?fmask|scl|qa60|(summary|detailed)qa|udm2?|cl[mp]"
    r"|msk_(cldprb|classi|clouds)\w*|(?<!no_)clouds?(_?mask)?"
    r"|(?<!st_)(?<!radsat_)qa(?!_(radsat|aerosol)))(?![a-z0-9]|_?(free|masked|remov))",
    re.IGNORECASE,
)


@dataclass
class BandFiles:
    """The bands and quality layers of some files, collected while the files are recognised."""

    kind: str
    bands: list[FileBand] = field(default_factory=list)
    quality: list[QualityBand] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    cloud_layers: list[str] = field(default_factory=list)  # Cloud layers that mask nothing.
    passed_over: list[str] = field(default_factory=list)  # The other rasters of its folder.
    product: str = ""  # How the names of a product's files start.
    cloud_masks: list[CloudMask] = field(default_factory=list)  # Those that --clouds names.
    time: str = ""  # When it was acquired, if its metadata says so.
    item: dict[str, Any] = field(default_factory=dict)  # The properties of its STAC item.
    has_several_resolutions: bool = False  # If so, resampling gives a note and not a warning.

    @property
    def grid(self) -> Grid:
        """The finest grid of its default bands."""
        grids = (band.grid for band in self.bands if band.is_default)
        return max(grids, key=lambda grid: grid.window.size, default=self.bands[0].grid)

    @property
    def acquired(self) -> datetime | None:
        paths = dict.fromkeys(band.path for band in self.bands if band.is_default)
        return time_in(self.time) or shared_time(map(time_of_file, paths))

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

    def add(
        self, file: RasterFile, bands: list[FileBand], rules: Mapping[str, QualityRule]
    ) -> None:
        """Add ``bands`` of a file, with its masks and the quality bands named in ``rules``."""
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
        known = len(self.quality)
        for band in file.bands:
            # Earth Engine names the layers of further dates SCL_1, SCL_2 and so on.
            layer = re.sub(r"_\d+$", "", band.band.name).upper()
            if rule := TRANSPARENT if band.is_alpha else rules.get(layer):
                self.add_quality(band, band.band.name, rule)
        if rules and not any(band.rule.cloud for band in self.quality[known:]):
            names = (band.band.name for band in file.bands)
            self.cloud_layers += filter(CLOUD_LAYER.search, names)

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
        empty = {(band.path, band.index) for band in empty_bands(list(bands.values()))}
        return [at for at, band in bands.items() if (band.path, band.index) in empty]

    def scene(self, name: str, chosen: list[int], options: SceneOptions, remarks: Remarks) -> Scene:
        """The scene of the bands at these positions in ``bands``."""
        bands = [self.bands[at].with_nodata(options.nodata) for at in chosen]
        _require_possible(options.nodata, bands, name)
        grid = common_grid(bands, remarks.note if self.has_several_resolutions else remarks.warn)
        used = {(band.path, band.index) for band in bands}
        quality = [band for band in self.quality if (band.path, band.index) not in used]
        for band in quality:
            if not fit_together(grid, band.grid) and band.rule.cloud:
                raise InputError(
                    f"{band.name} has another extent than the bands. Clip it to theirs, or move "
                    "it to another folder."
                )
        # The mask of a file that --bands left out can lie on other ground.
        quality = [band for band in quality if fit_together(grid, band.grid)]
        if any(band.index and band.rule == TRANSPARENT for band in quality):
            remarks.warn(
                f"The alpha band of {name} is used as a mask. If it is a measurement, name it in "
                "--bands."
            )
        if not options.keep_clouds:
            applied = [band for band in quality if band.rule.cloud]
            self._warn_of_clouds(name, applied, options.mask, remarks)
        has_flags = any(band.rule.cloud for band in quality) and not options.keep_clouds
        finest = max(bands, key=lambda band: band.grid.window.size)
        return FileScene(
            name=name,
            kind=self.kind,
            grid=grid,
            bands=[band.band for band in bands],
            offered_bands=len(self.bands),
            dtype=np.result_type(*{band.dtype for band in bands}),
            window_shape=window_shape(finest.block, grid.width, len(bands)),
            extent=grid.window,
            files=tuple(self.files),
            masks_clouds=has_flags or bool(self.cloud_masks),
            date=acquired.date() if (acquired := self.acquired) else None,
            keep_clouds=options.keep_clouds,
            cloud_masks=tuple(self.cloud_masks),
            file_bands=tuple(bands),
            quality=tuple(quality),
            zero_fill=self._zero_fill(bands) if options.nodata is None else (),
        )

    def _zero_fill(self, bands: list[FileBand]) -> tuple[tuple[int, ...], ...]:
        """Group the bands by date, for the dates on which 0 in every band means undeclared fill.

        That holds for integers that declare no nodata, but not for further layers such as
        elevation, where 0 is a measurement.
        """
        parts: dict[str, list[FileBand]] = {}
        for band in self.bands:
            if band.is_default:
                parts.setdefault(band.part, []).append(band)
        largest = max(parts.values(), key=len, default=[])
        dates = [part for part, members in parts.items() if _is_image(members, largest)]
        sets = [[at for at, band in enumerate(bands) if band.part == date] for date in dates]
        return tuple(
            tuple(positions)
            for positions in (sets if len(parts) > 1 and dates else [[*range(len(bands))]])
            if positions
            and not any(bands[at].is_float or bands[at].declares_nodata for at in positions)
        )

    def _warn_of_clouds(
        self, name: str, applied: list[QualityBand], mask: object, remarks: Remarks
    ) -> None:
        is_covered = isinstance(mask, str) and Path(mask).stem in self.cloud_layers
        as_features = [b.name for b in self.quality if b.rule.cloud and b not in applied]
        unused = dict.fromkeys(as_features + ([] if is_covered else self.cloud_layers))
        if unused and not self.cloud_masks:
            remarks.warn(
                f"Clouds remain in {name}, because these quality layers are not applied as masks: "
                f"{listing(unused, 4)}. Give them to --clouds."
            )
        for band in applied:
            if (value := impossible_value(band)) is not None:
                remarks.warn(
                    f"{band.name} of {name} holds impossible values, such as {value:.7g}. It was "
                    "probably averaged in a composite, or interpolated. Some clouds may remain, "
                    "and some clear pixels may be masked. --keep-clouds ignores its cloud flags."
                )


def _is_image(bands: list[FileBand], largest: list[FileBand]) -> bool:
    """Whether a part has the names of spectral bands, or else is like the scene's largest part."""
    names = (band.own_name or band.band.name for band in bands)
    is_spectral = all(role_of(name) or re.search(r"(^|_)B\d+A?$", name, re.I) for name in names)
    is_alike = (len(bands), bands[0].dtype) == (len(largest), largest[0].dtype)
    return len(bands) > 1 and (is_spectral or is_alike)


def _require_possible(given: Fill | None, bands: list[FileBand], name: str) -> None:
    """Refuse "--nodata 0,9999", which reads as one number with a decimal comma."""
    fractions = [value for value in fill_values(given or "none") if 0 < value % 1 < 1]
    if fractions and not any(band.is_float for band in bands):
        raise OptionError(
            f"--nodata {fractions[0]} cannot occur in {name}, which holds whole numbers. To give "
            "several values, repeat --nodata."
        )
