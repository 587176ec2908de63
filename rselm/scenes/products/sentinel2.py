"""Sentinel-2, Level-1C and Level-2A: band roles, reflectance and cloud masks."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from rselm.base import limits
from rselm.base.bands import NARROW_NIR, SURFACE, TOP_OF_ATMOSPHERE
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.archives import Folder
from rselm.gis.held_rasters import HeldPath, origin_of
from rselm.gis.locations import is_url, shown
from rselm.gis.raster_file import FileBand, RasterFile, describe_file
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.files.probes import sampled_bands
from rselm.scenes.files.quality import Flags, QualityRule
from rselm.scenes.products import sentinel2_offset as offsets
from rselm.scenes.products.product import Product, having_word, numbered_parts
from rselm.scenes.products.sentinel2_clouds import polygon_mask

# In the order of the XML's band_id.
ROLES = {
    "1": "coastal", "2": "blue", "3": "green", "4": "red", "5": "rededge1", "6": "rededge2",
    "7": "rededge3", "8": "nir", "8A": NARROW_NIR, "9": "nir09", "10": "cirrus", "11": "swir1",
    "12": "swir2",
}  # fmt: skip
# Earth Search names its assets, and so odc-stac its variables, after their roles.
_ASSETS = ROLES | {"11": "swir16", "12": "swir22"}
# The 60 m bands measure the atmosphere. In a product they are used only if --bands names them.
ON_REQUEST = ("1", "9", "10")

# 0 is nodata, and 1 is saturated or defective. 3 is cloud shadow, 8 and 9 are cloud, and 10 is
# cirrus. The last class is 11, snow.
_SCL = QualityRule(Flags(codes=(0, 1)), Flags(codes=(3, 8, 9, 10)), Flags(above=11))
# The rule for the first two bands of MSK_CLASSI, opaque cloud and cirrus. The third is snow.
_CLASSI = QualityRule(Flags(), Flags(above=0), bands=(1, 2), is_fallback=True)
# Bit 10 is opaque cloud, and bit 11 is cirrus. No other bit is ever set.
_QA60 = QualityRule(
    Flags(),
    Flags(any_bit=0b11 << 10),
    Flags(any_bit=0xFFFF ^ 0b11 << 10),
    is_fallback=True,
    empty_between=("2022-01-25", "2024-02-28"),
)
# The Copernicus Browser's raw downloads of 16 bits run from 0 to 65535 for a reflectance of 0 to 1.
_BROWSER = re.compile(r"Sentinel-2_L\w\w_B\w\w_?\(?Raw\)?", re.IGNORECASE)
_BRIGHTEST = 16_000  # Only a few clouds are brighter, if a reflectance of 1 is stored as 10,000.
_UNKNOWN = (None, 0.0)
_IMAGE = re.compile(
    r"(?P<granule>(.*/)?IMG_DATA/|(.*/)?(?=R\d0m/))(R\d0m/)?([^/]*_)?"
    r"(B(?P<band>\d\d|8A)|SCL)(_\d0m)?\.(jp2|tiff?)",
    re.IGNORECASE,
)
_ESA_NAME = re.compile(r"S2[A-D]_|MSIL(1C|2A)|T\d\d[A-Z]{3}_\d{8}T\d{6}")


def roles_among(bands: set[str]) -> dict[str, str]:
    """The role of each band number. Without B08, the narrow band B8A is the near infrared."""
    return ROLES if "8" in bands else ROLES | {"8A": "nir"}


def is_package(path: Path) -> bool:
    """Whether it is a .SAFE folder, its zip or its XML, or a tile's folder from AWS."""
    if path.is_dir():
        return any((path / name).is_dir() for name in ("GRANULE", "IMG_DATA", "R10m", "R20m"))
    if path.suffix.lower() == ".zip":
        return any("IMG_DATA/" in member for member in Folder.of(path).members.values())
    return bool(offsets.METADATA_FILE.fullmatch(path.name)) and is_package(path.parent)


def find_package(folder: Folder, remarks: Remarks) -> BandFiles:
    name, paths = folder.location.absolute().name, _images(folder)
    source = BandFiles("Sentinel-2", product=name)
    bands = {band: at for at, band in enumerate(band for band in ROLES if band in paths)}
    for band in bands:
        file = describe_file(paths[band])
        title, number = f"B{band:0>2}", int(band) if band.isdigit() else None
        described = file.bands[0].described(number, name=title)
        source.add(file, [replace(described, nodata=(0,), declares_nodata=True, part=name)])
    if absent := [f"B{band:0>2}" for band in ROLES if band not in (*paths, *ON_REQUEST)]:
        remarks.warn(f"{name} comes without {listing(absent)}.")
    if "SCL" in paths:
        source.add_quality_file(paths["SCL"], _SCL)
    elif mask := next((m for m in folder.members if re.fullmatch(r"MSK_CLASSI_B00\.\w+", m)), None):
        for layer in describe_file(folder.gdal_path(mask)).bands[:2]:
            source.add_quality(layer, mask, _CLASSI)
        remarks.note(f"Clouds in {name} are masked by MSK_CLASSI, which does not mark shadows.")
    elif (mask := "MSK_CLOUDS_B00.gml") in folder.members:
        content = folder.read_text(mask, limits.STAC_BYTES).encode()
        source.cloud_masks.append(polygon_mask(folder.gdal_path(mask), content))
        remarks.note(f"Clouds in {name} are masked by {mask}, which does not mark shadows.")
    else:
        remarks.warn(f"{name} has no cloud layer, so clouds are not masked. See --clouds.")
    xml = next(filter(offsets.METADATA_FILE.fullmatch, folder.members), None)
    metadata = offsets.from_xml(folder.read_text(xml), f"{xml} of {name}") if xml else None
    source.files += [folder.gdal_path(xml)] if xml else []
    _describe(source, bands, metadata or _metadata_of(source, source.bands[0]), True, remarks)
    return source


def annotate(source: BandFiles, remarks: Remarks) -> bool:
    """Give roles and scales to the loose files or stacks whose bands are Sentinel-2's."""
    is_recognised = False
    aliases = {key: band for band, key in (*ROLES.items(), *_ASSETS.items())}
    is_earth_search = _has_scl(source) or any(
        band.band.name.lower().endswith("rededge1") for band in source.bands
    )
    for bands in numbered_parts(source, aliases if is_earth_search else {}):
        # Bands numbered 1, 2, 3 and so on could be any sensor's, so they prove nothing.
        if not set(bands) <= set(ROLES) or set(bands) == {str(n + 1) for n in range(len(bands))}:
            continue
        first = source.bands[next(iter(bands.values()))]
        metadata = _metadata_of(source, first)
        if metadata or is_earth_search or _looks_like_sentinel_2(set(bands), first, source):
            _describe(source, bands, metadata, bool(metadata), remarks)
            is_recognised = True
    return is_recognised


def asset_names(properties: dict[str, Any]) -> dict[str, str]:
    names = {key: f"B{band:0>2}" for band, key in _ASSETS.items()}
    return names if offsets.is_sentinel_2(properties) else {}


def spare_assets(properties: dict[str, Any]) -> list[str]:
    return [f"B{band:0>2}" for band in ON_REQUEST] if offsets.is_sentinel_2(properties) else []


def cloud_folders(folder: Path) -> list[Path]:
    other = {"R10m": "R20m", "IMG_DATA": "QI_DATA"}.get(folder.name)
    return [folder.with_name(other)] if other else []


def with_data_mask(file: RasterFile) -> RasterFile | None:
    """The Copernicus Browser can add to each band file a second band, which is 0 on fill."""
    if len(file.bands) != 2 or not _BROWSER.search(Path(file.bands[0].path).name):
        return None
    return replace(
        file, bands=[file.bands[0], replace(file.bands[1], is_alpha=True, is_default=False)]
    )


def _has_scl(source: BandFiles) -> bool:
    return any(layer.rule == _SCL for layer in (*source.quality, *source.cloud_layers))  # type: ignore[attr-defined]


def _images(folder: Folder) -> dict[str, str]:
    """The finest file of each band, and of SCL. The sorted folders run from R10m to R60m."""
    matches = list(filter(None, map(_IMAGE.fullmatch, sorted(folder.paths, reverse=True))))
    if len({match["granule"] for match in matches}) > 1:
        raise InputError(
            f"{folder.location} holds several tiles. Unpack it, and give the folder of each tile, "
            "with --combine mosaic."
        )
    paths = {(m["band"] or "SCL").upper().lstrip("0"): folder.path_of(m.string) for m in matches}
    if not set(paths) & set(ROLES):
        raise InputError(f"{folder.location} has no band files in IMG_DATA. Download it again.")
    return paths


def _metadata_of(source: BandFiles, band: FileBand) -> offsets.Metadata | None:
    if source.item or is_url(band.path) or not Path(band.path).is_file():
        metadata = offsets.from_item(source.item)
        # The user may have taken the offset out of an array, which keeps its coordinates.
        is_array = isinstance(band.path, HeldPath)
        return replace(metadata, may_be_removed=True) if metadata and is_array else metadata
    metadata, file = offsets.metadata_beside(band.path) or (None, None)
    source.files += [file] if file else []
    return metadata


def _looks_like_sentinel_2(bands: set[str], first: FileBand, source: BandFiles) -> bool:
    names = "/".join(PurePosixPath(shown(origin_of(first.path)).replace("\\", "/")).parts[-2:])
    return (
        "8A" in bands
        or bands >= {"4", "8", "11", "12"}
        or offsets.is_sentinel_2(source.item)
        or bool(_ESA_NAME.search(names))
        or ("8" in bands and bool(having_word(r"S2|sentinel\w*", [names])))
    )


def _describe(
    source: BandFiles,
    bands: dict[str, int],
    metadata: offsets.Metadata | None,
    is_product: bool,
    remarks: Remarks,
) -> None:
    """Give roles, units and scales to Sentinel-2's ``bands``, which index ``source.bands``."""
    # The cirrus band is dark even where the scene is overcast.
    dark = source.bands[next(bands[key] for key in ("10", "4", "12", "2", *bands) if key in bands)]
    units, roles = _units(source, bands, metadata, dark), roles_among(set(bands))
    file = Path(shown(dark.path))
    name = file.parent.name if len(source.files) > 1 else file.name
    name = "the array" if isinstance(dark.path, HeldPath) else name
    known = metadata or offsets.Metadata("", "", offsets.OFFSET)
    scale = _scale(
        source, [source.bands[at] for at in bands.values()], dark, metadata, name, remarks
    )
    if scale is _UNKNOWN:
        source.unknown_offset = [*(source.unknown_offset or ()), *bands.values()]
    for key, at in bands.items():
        band = source.bands[at]
        band = band.described(band.number, role=roles[key], units=band.band.units or units)
        if scale:
            gain, offset = scale
            if offset < 0 and (number := list(ROLES).index(key)) in known.offsets:
                offset = known.offsets[number] / known.quantification
            band = band.described(band.number, gain=gain, offset=offset)
        is_unused = is_product and key in ON_REQUEST and not set(bands) <= set(ON_REQUEST)
        source.bands[at] = replace(band, is_default=band.is_default and not is_unused)
    source.kind, source.time = (
        f"Sentinel-2, {units}" if units else "Sentinel-2",
        known.time or source.time,
    )
    source.has_several_resolutions = True


def _scale(
    source: BandFiles,
    bands: list[FileBand],
    dark: FileBand,
    metadata: offsets.Metadata | None,
    name: str,
    remarks: Remarks,
) -> tuple[float | None, float] | None:
    """The gain and offset of the bands, or None if what their files say stands."""
    if dark.dtype in ("uint8", "int8"):  # Bytes were stretched for display.
        return None
    if not dark.band.is_encoded:  # Fractions are reflectance, unless they were scaled wrongly.
        is_suspect = metadata and not dark.band.gain and not dark.band.offset
        return (
            (1.0, 0.1) if is_suspect and offsets.is_subtracted_twice(dark, name, remarks) else None
        )
    if dark.band.gain and not (metadata and source.kind == "STAC item"):
        if dark.band.offset != -0.1:
            return None
        metadata = offsets.Metadata("", "", offsets.OFFSET, may_be_removed=True)
    if not metadata and _BROWSER.search(Path(dark.path).name):
        return 1 / 65_535, 0.0
    if not metadata:
        [values] = sampled_bands([max(bands, key=lambda band: band.band.name.upper()[-1:] in "8A")])
        if len(values) and np.mean((values > _BRIGHTEST) & (values < 65_535)) > 0.05:
            return None
    has_offset = offsets.has_offset(metadata, dark, source, name, remarks)
    known = metadata or offsets.Metadata("", "", offsets.OFFSET)
    offset = known.offset / known.quantification if has_offset else 0.0
    return _UNKNOWN if has_offset is None else (1 / known.quantification, offset)


def _units(
    source: BandFiles, bands: dict[str, int], metadata: offsets.Metadata | None, band: FileBand
) -> str | None:
    text = metadata.level if metadata else "/".join(Path(shown(origin_of(band.path))).parts[-2:])
    if re.search(r"(L|MSI|Level-)1C", text, re.IGNORECASE) or (not metadata and "10" in bands):
        return TOP_OF_ATMOSPHERE
    has_scl = _has_scl(source)
    return SURFACE if has_scl or re.search(r"(L|MSI|Level-)2A", text, re.IGNORECASE) else None


SENTINEL_2 = Product(
    quality_layers={
        "SCL": _SCL,
        "SCENE_CLASSIFICATION": _SCL,  # As SNAP and the Copernicus Browser name it.
        "CLOUD": replace(_SCL, only_in=r"SENTINEL-2_MSI_\w+_CLOUD_"),  # As sits names it.
        "QA60": _QA60,
        "MSK_CLASSI": _CLASSI,
        **dict.fromkeys(("MSK_CLASSI_OPAQUE", "MSK_CLASSI_CIRRUS"), replace(_CLASSI, bands=())),
    },
    auxiliary=partial(
        having_word, "AOT|WVP|TCI_[RGB]|QA[12]0|MSK_[A-Z]+|True_color|quality_(aot|wvp)"
    ),
    describe_file=with_data_mask,
    folders=cloud_folders,
    is_package=is_package,
    find_package=find_package,
    annotate=annotate,
    asset_names=asset_names,
    spare=spare_assets,
)
