"""Sentinel-2, Level-1C and Level-2A: band roles, reflectance and cloud masks."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from rselm.base.bands import NARROW_NIR, SURFACE, TOP_OF_ATMOSPHERE
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.archives import Folder
from rselm.gis.held_rasters import HeldPath, origin_of
from rselm.gis.locations import is_url, shown
from rselm.gis.raster_file import FileBand, describe_file
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.files.quality import Flags, QualityRule
from rselm.scenes.products import sentinel2_offset as offsets
from rselm.scenes.products.product import Product, having_word, numbered_parts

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
_CLASSI = QualityRule(Flags(), Flags(above=0))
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


def find_package(path: Path, remarks: Remarks) -> BandFiles:
    folder = Folder.of(path.parent if path.suffix.lower() == ".xml" else path, recursive=True)
    name, paths = folder.location.absolute().name, _images(folder)
    source = BandFiles("Sentinel-2", product=name)
    bands = {band: at for at, band in enumerate(band for band in ROLES if band in paths)}
    for band in bands:
        file = describe_file(paths[band])
        title, number = f"B{band:0>2}", int(band) if band.isdigit() else None
        described = file.bands[0].described(number, name=title)
        source.add(file, [replace(described, nodata=(0,), declares_nodata=True, part=name)], {})
    if absent := [f"B{band:0>2}" for band in ROLES if band not in (*paths, *ON_REQUEST)]:
        remarks.warn(f"{name} comes without {listing(absent)}.")
    if "SCL" in paths:
        source.add_quality_file(paths["SCL"], _SCL)
    elif mask := next((m for m in folder.members if re.fullmatch(r"MSK_CLASSI_B00\.\w+", m)), None):
        for layer in describe_file(folder.gdal_path(mask)).bands[:2]:
            source.add_quality(layer, mask, _CLASSI)
        remarks.note(f"Clouds in {name} are masked by MSK_CLASSI, which does not mark shadows.")
    else:
        remarks.warn(f"{name} has no SCL or MSK_CLASSI, so clouds are not masked. See --clouds.")
    xml = next(filter(offsets.METADATA_FILE.fullmatch, folder.members), None)
    metadata = offsets.from_xml(folder.read_text(xml), f"{xml} of {name}") if xml else None
    source.files += [folder.gdal_path(xml)] if xml else []
    if folder.location.is_file():
        source.files = [str(folder.location.absolute())]
    _describe(source, bands, metadata or _metadata_of(source, source.bands[0]), True, remarks)
    return source


def annotate(source: BandFiles, remarks: Remarks) -> bool:
    """Give roles and scales to the loose files or stacks whose bands are Sentinel-2's."""
    is_recognised = False
    aliases = {key: band for band, key in (*ROLES.items(), *_ASSETS.items())}
    is_earth_search = any(layer.rule == _SCL for layer in source.quality) or any(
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
        return offsets.from_item(source.item)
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
    dark = source.bands[next(bands[key] for key in ("4", "12", "2", *bands) if key in bands)]
    units, roles = _units(source, bands, metadata, dark), roles_among(set(bands))
    # Bytes were stretched for display, and fractions are reflectance already.
    is_scaled = dark.band.is_encoded and dark.dtype not in ("uint8", "int8")
    is_scaled &= dark.band.gain is None or bool(source.item)
    file = Path(shown(dark.path))
    name = file.parent.name if len(source.files) > 1 else file.name
    name = "the array" if isinstance(dark.path, HeldPath) else name
    has_offset = is_scaled and offsets.has_offset(metadata, dark, name, remarks)
    known = metadata or offsets.Metadata("", "", offsets.OFFSET)
    for key, at in bands.items():
        band = source.bands[at]
        band = band.described(band.number, role=roles[key], units=band.band.units or units)
        if is_scaled:
            offset = known.offsets.get(list(ROLES).index(key), known.offset) if has_offset else 0
            gain = 1 / known.quantification
            band = band.described(band.number, gain=gain, offset=offset / known.quantification)
        is_unused = is_product and key in ON_REQUEST and not set(bands) <= set(ON_REQUEST)
        source.bands[at] = replace(band, is_default=band.is_default and not is_unused)
    source.kind, source.time = (
        f"Sentinel-2, {units}" if units else "Sentinel-2",
        known.time or source.time,
    )
    source.has_several_resolutions = True


def _units(
    source: BandFiles, bands: dict[str, int], metadata: offsets.Metadata | None, band: FileBand
) -> str | None:
    text = metadata.level if metadata else "/".join(Path(shown(origin_of(band.path))).parts[-2:])
    if re.search(r"(L|MSI|Level-)1C", text, re.IGNORECASE) or (not metadata and "10" in bands):
        return TOP_OF_ATMOSPHERE
    has_scl = any(layer.rule == _SCL for layer in source.quality)
    return SURFACE if has_scl or re.search(r"(L|MSI|Level-)2A", text, re.IGNORECASE) else None


SENTINEL_2 = Product(
    quality_layers={"SCL": _SCL},
    auxiliary=partial(having_word, "AOT|WVP|TCI_[RGB]|QA[126]0|MSK_[A-Z]+"),
    is_package=is_package,
    find_package=find_package,
    annotate=annotate,
    asset_names=asset_names,
)
