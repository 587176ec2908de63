"""Landsat 4 to 9 as USGS delivers them: band roles, reflectance and quality bands."""

import json
import math
import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from rselm.base.bands import DIGITAL_NUMBERS, SURFACE, TOP_OF_ATMOSPHERE
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.archives import Folder
from rselm.gis.raster_file import FileBand, describe_file
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.files.probes import sampled_bands
from rselm.scenes.files.quality import Flags, QualityRule
from rselm.scenes.products.product import Product, having_word

_TM = {1: "blue", 2: "green", 3: "red", 4: "nir", 5: "swir1", 7: "swir2", 6: "thermal"}
_OLI = {1: "coastal", 2: "blue", 3: "green", 4: "red", 5: "nir", 6: "swir1", 7: "swir2"}
_OLI |= {9: "cirrus", 10: "thermal", 11: "thermal2"}
# The panchromatic band 8 has no role, so it is never offered.
ROLES = {4: _TM, 5: _TM, 7: _TM, 8: _OLI, 9: _OLI}
# These bands are used only if --bands names them.
ON_REQUEST = ("cirrus", "thermal", "thermal2")
_SURFACE_ROLES = ("coastal", "blue", "green", "red", "nir", "swir1", "swir2")
_DARKEST_STORED = 6500  # Collection 2 stores a reflectance of 0 as 7273.

_SATELLITE = r"(?<![A-Z0-9])L[COTE]0?(?P<satellite>[45789])"
# Earth Engine writes a point before SR_B4. Collection 1's Analysis Ready Data (ARD) writes SRB4 and
# TAB4. Landsat 7's gap masks, such as _GM_B4, are no bands.
_BAND_FILE = re.compile(
    rf"(?P<product>.*{_SATELLITE}.*?)(?<!_GM)(_|\.(?=S[RT]_))"
    r"(?P<level>(SR|ST|BT|TOA)_|SR|TA|BT)?(?P<word>BAND|B)(?P<number>\d+)"
    r"(_VCID_(?P<gain>\d))?(?P<suffix>(?!\d).*)\.TIFF?",
    re.IGNORECASE,
)
METADATA_FILE = re.compile(r"(?P<product>.+)_MTL\.(TXT|JSON|XML)", re.IGNORECASE)

# If a product has a band at several processing levels, the first of these is used.
_LEVELS = ("SR", "ST", "TOA", "TA", "BT", "")
_THERMAL_INPUTS = "ST_(ATRAN|CDIST|DRAD|EMIS|EMSD|TRAD|URAD)"
_AUXILIARY = (
    f"{_THERMAL_INPUTS}|ST_QA|QA_(RADSAT|AEROSOL)|(RADSAT|CLOUD)_QA|SR_(AEROSOL|ATMOS_OPACITY)"
    "|[SV][AZ]A|(SOLAR|SENSOR)_(AZIMUTH|ZENITH)"
)
# Products older than Collection 1 also have a BQA band, but its bits mean other things.
_COLLECTION = r"_01_|L[COTE]0\d_L1"
# Collection 1, Level-2: bit 3 is shadow, and bit 5 is cloud.
_PIXEL_QA = QualityRule(Flags(any_bit=1), Flags(any_bit=0b101000))
QUALITY_LAYERS = {
    # Collection 2: bit 0 is fill. Bits 1 to 4 are dilated cloud, cirrus, cloud and shadow. No
    # pixel is both cloud (bit 3) and clear (bit 6).
    "QA_PIXEL": QualityRule(Flags(any_bit=1), Flags(any_bit=0b11110), Flags(all_bits=0b1001000)),
    # Collection 1, Level-1: bit 4 is cloud. Bits 7 and 8 together are shadow of high confidence.
    "BQA": QualityRule(
        Flags(any_bit=1), Flags(any_bit=1 << 4, all_bits=3 << 7), only_in=_COLLECTION
    ),
    "PIXEL_QA": _PIXEL_QA,
    "PIXELQA": _PIXEL_QA,
    # These are classes: 255 is fill, 2 is shadow, and 4 is cloud.
    "CFMASK": QualityRule(Flags(codes=(255,)), Flags(codes=(2, 4)), Flags(above=4)),
}
# The cubes of sits have QA_PIXEL under this name.
QUALITY_LAYERS["CLOUD"] = replace(QUALITY_LAYERS["QA_PIXEL"], only_in=r"LANDSAT_\w*OLI_\w+_CLOUD_")

Metadata = dict[str, dict[str, str]]


def identify(names: list[str]) -> dict[str, str]:
    """A product has two band files or more. The other files that start as those do are its too."""
    bands = {m.string: (m["product"], m["suffix"]) for m in map(_BAND_FILE.fullmatch, names) if m}
    complete = [key for key, count in Counter(bands.values()).items() if count > 1]
    starts = {start: start + suffix for start, suffix in reversed(complete)}
    lengths = sorted(set(map(len, starts)))
    others = {name: starts[name[:n]] for name in names for n in lengths if name[:n] in starts}
    return others | {name: "".join(key) for name, key in bands.items() if key in complete}


def find_product(folder: Folder, names: list[str], remarks: Remarks) -> BandFiles | None:
    """Open the band files among ``names``, which are the files of one product."""
    if not (matches := list(filter(None, map(_BAND_FILE.fullmatch, names)))):
        return None
    [((product, suffix), _)] = Counter((m["product"], m["suffix"]) for m in matches).most_common(1)
    matches = [
        match for match in matches if (match["product"], match["suffix"]) == (product, suffix)
    ]
    satellite = int(matches[0]["satellite"])
    metadata, metadata_file = _read_metadata(folder, product)
    matches.sort(key=lambda m: (_LEVELS.index(_level(m)), m["gain"] or ""), reverse=True)
    files = {int(match["number"]): match for match in matches}

    source = BandFiles(f"Landsat {satellite}", files=metadata_file, product=product)
    for number, role in ROLES[satellite].items():
        if number in files:
            file = describe_file(folder.gdal_path(files[number].string))
            source.add(file, [_calibrated(file.bands[0], files[number], role, metadata)])
    if not source.bands:
        return None
    beside = filter(None, map(_BAND_FILE.fullmatch, folder.members))
    there = {int(match["number"]) for match in beside if match["product"] == product}
    absent = [
        f"B{n}" for n, role in ROLES[satellite].items() if n not in there and role not in ON_REQUEST
    ]
    if absent:
        remarks.warn(f"{product} comes without {listing(absent)}.")
    if units := source.bands[0].band.units:
        source.kind += f", {units}"
    if units == DIGITAL_NUMBERS:
        remarks.warn(
            f"{product} has no MTL file with reflectance factors, so its values stay {units}."
        )
    _add_quality(source, folder, product, suffix, remarks)
    dates = (group["DATE_ACQUIRED"] for group in metadata.values() if "DATE_ACQUIRED" in group)
    source.time = next(dates, source.time)
    return source


def describe_stack(bands: list[FileBand], file_name: str) -> list[FileBand] | None:
    """Give roles to a stack that is named after a Landsat scene and has band names such as B4."""
    if not (satellite := re.search(_SATELLITE, file_name, re.IGNORECASE)):
        return None
    roles, described = ROLES[int(satellite["satellite"])], []
    for band in bands:
        if number := re.fullmatch(r"(?:S[RT]_)?B(\d+)", band.band.name, re.IGNORECASE):
            role = roles.get(int(number[1]))
            is_default = role is not None and role not in ON_REQUEST
            band = replace(band.described(band.number, role=role), is_default=is_default)
        described.append(band)
    return described


def annotate(source: BandFiles, remarks: Remarks) -> bool:
    """Give Collection 2's scale to exports and arrays of its surface reflectance.

    Their names or their QA_PIXEL show what they are, and their values that they were not rescaled.
    """
    has_quality = any(x.rule == QUALITY_LAYERS["QA_PIXEL"] for x in source.cloud_layers)
    # odc-stac has the catalogue's names for the bands, and only Level-2 has the name nir08.
    is_array = source.kind != "STAC item" and any(b.band.name == "nir08" for b in source.bands)
    found = [
        at
        for at, band in enumerate(source.bands)
        if having_word(r"SR_B\d", [band.band.name, Path(band.path).name])
        or (has_quality and is_array and band.band.role in _SURFACE_ROLES)
    ]
    bands = [source.bands[at] for at in found]
    # Only Landsat 8 and 9 have a sixth band of reflectance, so that tells the bands' roles.
    numbers = [re.findall(r"SR_B(\d)", band.band.name, re.IGNORECASE) for band in bands]
    for at, band, number in zip(found, bands, numbers, strict=True):
        if number and ["6"] in numbers:
            role = _OLI.get(int(number[0]))
            source.bands[at] = band.described(band.number, role=band.band.role or role)
    bands = [source.bands[at] for at in found]
    if not bands or any(band.band.gain or not band.band.is_encoded for band in bands):
        return False
    [values] = sampled_bands(bands[:1])
    if not (values := values[values > 0]).size or np.median(values) < _DARKEST_STORED:
        return False
    for at, band in zip(found, bands, strict=True):
        source.bands[at] = band.described(band.number, units=SURFACE, gain=0.0000275, offset=-0.2)
    return True


def spare_assets(properties: dict[str, Any]) -> tuple[str, ...]:
    is_landsat = str(properties.get("platform")).lower().startswith("landsat")
    return ("pan", "cirrus", "lwir", "lwir11", "lwir12") if is_landsat else ()


def auxiliary_layers(names: list[str]) -> list[str]:
    # An export of all bands has the inputs of the surface temperature. The temperature has their
    # gaps, so it is left out with them.
    has_all = having_word(_THERMAL_INPUTS, names)
    return having_word(f"{_AUXILIARY}|ST_B(6|10)" if has_all else _AUXILIARY, names)


def parse_metadata(text: str, name: str) -> Metadata:
    """Read an MTL file by group, since a Level-2 file repeats its keys for Level-1."""
    if name.lower().endswith(".json"):
        return dict(json.loads(text)["LANDSAT_METADATA_FILE"])
    if name.lower().endswith(".xml"):
        return {
            group.tag: {item.tag: item.text or "" for item in group}
            for group in ElementTree.fromstring(text)
        }
    groups: Metadata = defaultdict(dict)
    group = ""
    for key, value in re.findall(r'(\w+)[ \t]*=[ \t]*"?([^"\r\n]*)', text):
        if key == "GROUP":
            group = value.strip()
        groups[group][key] = value
    return dict(groups)


def _read_metadata(folder: Folder, product: str) -> tuple[Metadata, list[str]]:
    for name in sorted(folder.members, key=lambda name: not name.lower().endswith(".txt")):
        if (match := METADATA_FILE.fullmatch(name)) and product.upper().endswith(
            match["product"].upper()
        ):
            try:
                return parse_metadata(folder.read_text(name), name), [folder.gdal_path(name)]
            except (json.JSONDecodeError, KeyError, TypeError, ElementTree.ParseError):
                raise InputError(f"{name} is damaged. Download it again.") from None
    return {}, []


def _level(file: re.Match[str]) -> str:
    return (file["level"] or "").upper().rstrip("_")


def _calibrated(band: FileBand, file: re.Match[str], role: str, metadata: Metadata) -> FileBand:
    """The band with its role, units, scale and fill value."""
    number, level = int(file["number"]), _level(file)
    band = replace(
        band.described(number, name=f"B{number}", role=role), is_default=role not in ON_REQUEST
    )
    is_first_collection_level_2 = bool(level) and (
        file["word"].upper() == "BAND" or "_" not in file["level"]
    )
    if band.is_float or (level and not is_first_collection_level_2 and band.dtype == "int16"):
        return band  # USGS delivers another type, so some program has converted the values.

    def factors(*groups: str) -> tuple[float, float] | None:
        values = [
            _number(metadata, groups, f"REFLECTANCE_{part}_BAND_{number}")
            for part in ("MULT", "ADD")
        ]
        return None if math.isnan(sum(values)) or not values[0] else (values[0], values[1])

    units, scale, fill = DIGITAL_NUMBERS, None, 0
    if is_first_collection_level_2 and level == "BT":
        units, scale, fill = "kelvin", (0.1, 0.0), -9999
    elif is_first_collection_level_2:
        units, scale, fill = SURFACE if level == "SR" else TOP_OF_ATMOSPHERE, (0.0001, 0.0), -9999
    elif level == "SR":
        units, scale = (
            SURFACE,
            factors("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS") or (0.0000275, -0.2),
        )
    elif level == "ST":
        units, scale = "kelvin", (0.00341802, 149.0)
    else:
        sun = math.sin(math.radians(_number(metadata, ("IMAGE_ATTRIBUTES",), "SUN_ELEVATION")))
        if (raw := factors("LEVEL1_RADIOMETRIC_RESCALING", "RADIOMETRIC_RESCALING")) and sun > 0:
            units, scale = TOP_OF_ATMOSPHERE, (raw[0] / sun, raw[1] / sun)
    gain, offset = scale or (None, 0.0)
    band = band.described(number, units=units, gain=gain, offset=offset)
    return replace(band, nodata=tuple({*band.nodata, fill}), declares_nodata=True)


def _number(metadata: Metadata, groups: tuple[str, ...], key: str) -> float:
    """A number from the first of the groups that has it, or NaN if it is absent or "NULL"."""
    texts = [metadata[group][key] for group in groups if key in metadata.get(group, {})]
    try:
        return float(texts[0])
    except (IndexError, ValueError):
        return math.nan


def _add_quality(
    source: BandFiles, folder: Folder, product: str, suffix: str, remarks: Remarks
) -> None:
    is_collection = re.search(_COLLECTION, product, re.IGNORECASE)
    kinds = ["QA_PIXEL", "PIXEL_QA", "PIXELQA", *(["BQA"] if is_collection else []), "CFMASK"]
    by_stem = {
        name.upper().rsplit(".TIF", 1)[0]: name
        for name in folder.members
        if name.upper().endswith((".TIF", ".TIFF"))
    }
    for kind in kinds:
        for separator in "_.":
            if name := by_stem.get(f"{product}{separator}{kind}{suffix}".upper()):
                source.add_quality_file(folder.gdal_path(name), QUALITY_LAYERS[kind])
                return
    remarks.warn(f"{product} has no QA_PIXEL file, so clouds are not masked.")


LANDSAT = Product(
    quality_layers=QUALITY_LAYERS,
    auxiliary=auxiliary_layers,
    metadata_file=METADATA_FILE,
    identify=identify,
    find=find_product,
    annotate=annotate,
    spare=spare_assets,
    describe_stack=describe_stack,
)
