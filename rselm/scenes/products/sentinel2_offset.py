"""Find the offset of Sentinel-2's digital numbers.

Since processing baseline 04.00, ESA adds 1000 to every value. Some providers take it out again, and
old scenes were reprocessed with it, so the date of a scene does not settle it.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.archives import METADATA_BYTES, read_document
from rselm.gis.held_rasters import HeldPath, origin_of
from rselm.gis.locations import shown
from rselm.gis.raster_file import FileBand
from rselm.scenes.files.probes import sampled_values

OFFSET = -1000
METADATA_FILE = re.compile(r"(MTD_MSIL(1C|2A)|S2\w_\w{4}_MTD_SAFL\w+|product_metadata)\.xml", re.I)
# With the offset, a value this low would be a reflectance below -0.02, which hardly occurs.
_DARK, _DARK_SHARE = 800, 0.01
_FIRST_DAY = "20220125"  # Every product made since then has the offset.


@dataclass(frozen=True)
class Metadata:
    """What a product's XML, or its STAC item, says."""

    level: str  # It holds "1C" or "2A".
    time: str
    offset: float
    quantification: float = 10_000
    offsets: dict[int, float] = field(default_factory=dict)  # By the XML's band_id.
    may_be_removed: bool = False  # Whether the provider can have taken the offset out.


def from_xml(text: str, name: str) -> Metadata:
    try:
        elements = list(ElementTree.fromstring(text).iter())
        values = {item.tag.rpartition("}")[2]: item.text or "" for item in reversed(elements)}
        offsets = {
            int(item.attrib["band_id"]): float(item.text or "")
            for item in elements
            if item.tag.endswith(("RADIO_ADD_OFFSET", "BOA_ADD_OFFSET"))
        }
        keys = ("BOA_QUANTIFICATION_VALUE", "L2A_BOA_QUANTIFICATION_VALUE", "QUANTIFICATION_VALUE")
        quantification = float(next((values[key] for key in keys if key in values), 0)) or 10_000
        offset, time = next(iter(offsets.values()), 0), values.get("PRODUCT_START_TIME", "")
        return Metadata(values["PROCESSING_LEVEL"], time, offset, quantification, offsets)
    except (ElementTree.ParseError, KeyError, ValueError):
        raise InputError(f"{name} is damaged. Download it again.") from None


def from_item(properties: dict[str, Any]) -> Metadata | None:
    product = str(properties.get("s2:product_uri") or properties.get("sentinel:product_id") or "")
    stated = properties.get("s2:processing_baseline") or properties.get("processing:version")
    baseline = re.sub(r"\D", "", str(stated or "")) or "".join(re.findall(r"_N(\d{4})_", product))
    if not baseline or not is_sentinel_2(properties):
        return None
    flags = [value for key, value in properties.items() if key.endswith(":boa_offset_applied")]
    # Earth Search lists an offset for its bands even where it has taken it out.
    offset = OFFSET if int(baseline) >= 400 and not any(flags) else 0
    level = str(properties.get("s2:product_type") or properties.get("product:type") or product)
    is_earth_search = any(key.startswith(("earthsearch:", "sentinel:")) for key in properties)
    time = str(properties.get("datetime") or "")
    return Metadata(level, time, offset, may_be_removed=is_earth_search)


def is_sentinel_2(properties: dict[str, Any]) -> bool:
    return bool(re.match(r"sentinel.?2", str(properties.get("platform")), re.IGNORECASE))


def metadata_beside(path: str) -> tuple[Metadata, str] | None:
    """Read a band file's metadata from a STAC item beside it, or from its product's XML."""
    folder = Path(path).parent
    with suppress(OSError):
        for file in sorted(folder.glob("*.json"))[:20]:
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                item = json.loads(read_document(str(file), METADATA_BYTES))
                links = {Path(shown(asset["href"])).name for asset in item["assets"].values()}
                if Path(path).name in links and (metadata := from_item(item["properties"])):
                    return metadata, str(file)
        is_in_product = "IMG_DATA" in folder.parts or re.fullmatch(r"R\d0m", folder.name)
        for above in [folder, *folder.parents][: 5 if is_in_product else 1]:
            for file in (f for f in sorted(above.iterdir()) if METADATA_FILE.fullmatch(f.name)):
                text = read_document(str(file), METADATA_BYTES).decode("utf-8-sig", "replace")
                metadata = from_xml(text, str(file))
                return replace(metadata, may_be_removed=True), str(file)
    return None


def has_offset(metadata: Metadata | None, dark: FileBand, name: str, remarks: Remarks) -> bool:
    """Decide whether the values have the offset. ``dark`` is the band likeliest to show it."""
    if metadata and not (metadata.offset and metadata.may_be_removed):
        return bool(metadata.offset)
    values = sampled_values(dark, uses_overview=True)
    values = values[values > 0]
    if (values < _DARK).sum() > _DARK_SHARE * len(values):
        if metadata:
            remarks.warn(
                f"The metadata of {name} gives an offset of {OFFSET}, but its dark pixels show "
                "that the offset was already taken out. It is not applied."
            )
        return False
    if metadata:
        return True
    origin = shown(origin_of(dark.path))
    if baseline := re.search(r"_N(\d{4})_", origin):
        return int(baseline[1]) >= 400
    day = re.match(r"T\d\d[A-Z]{3}_(\d{8})T\d{6}_B", Path(origin).name)
    remedy = "put the product's MTD_MSIL1C.xml or MTD_MSIL2A.xml beside the files"
    if isinstance(dark.path, HeldPath):
        remedy = "pass the STAC items themselves, or set the attributes scale_factor and add_offset"
    is_assumed = bool(day and day[1] >= _FIRST_DAY)
    remarks.warn(
        f"Nothing shows whether the values of {name} have Sentinel-2's offset of {OFFSET}. They "
        f"were taken {'with' if is_assumed else 'without'} it. To settle it, {remedy}."
    )
    return is_assumed
