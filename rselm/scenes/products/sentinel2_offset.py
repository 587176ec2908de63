"""Find the offset of Sentinel-2's digital numbers.

Since processing baseline 04.00, ESA adds 1000 to every value. Some providers take it out again, and
old scenes were reprocessed with it, so the date of a scene does not settle it.
"""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.archives import METADATA_BYTES, read_document
from rselm.gis.held_rasters import origin_of
from rselm.gis.locations import shown
from rselm.gis.raster_file import FileBand
from rselm.scenes.files.band_files import BandFiles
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
    if isinstance(stated, float):  # 4.0 stands for 04.00.
        baseline = f"{stated * 100:.0f}"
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
    said = (str(properties.get(key)) for key in ("platform", "constellation", "product:type"))
    is_said = any(re.match(r"sentinel.?2|S2MSI", text, re.IGNORECASE) for text in said)
    return is_said or "s2:processing_baseline" in properties


def metadata_beside(path: str) -> tuple[Metadata, str] | None:
    """Read a band file's metadata from a STAC item beside it, or from its product's XML."""
    folder = Path(path).parent
    with suppress(OSError):
        for file in _files_in(folder, r".*\.json")[:20]:
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                item = json.loads(read_document(str(file), METADATA_BYTES))
                links = {Path(shown(asset["href"])).name for asset in item["assets"].values()}
                if Path(path).name in links and (metadata := from_item(item["properties"])):
                    return metadata, str(file)
        is_in_product = "IMG_DATA" in folder.parts or re.fullmatch(r"R\d0m", folder.name)
        for above in [folder, *folder.parents][: 5 if is_in_product else 1]:
            for file in _files_in(above, METADATA_FILE.pattern):
                text = read_document(str(file), METADATA_BYTES).decode("utf-8-sig", "replace")
                metadata = from_xml(text, str(file))
                return replace(metadata, may_be_removed=True), str(file)
    return None


def _files_in(folder: Path, pattern: str) -> list[Path]:
    """Each of a thousand scenes can ask about one folder, so a path is made only for a match."""
    names = filter(re.compile(pattern, re.IGNORECASE).fullmatch, os.listdir(folder))  # noqa: PTH208
    return [folder / name for name in sorted(names)]


def has_dark_pixels(values: np.ndarray) -> bool:
    """Whether some stored values are so low that no offset can have been added to them."""
    values = values[(values != 0) & (values > -999)]
    return bool((values < _DARK).sum() > _DARK_SHARE * len(values))


def has_offset(
    metadata: Metadata | None, dark: FileBand, source: BandFiles, name: str, remarks: Remarks
) -> bool | None:
    """Whether the values have the offset, or None if nothing shows it.

    ``dark`` is the band likeliest to show it. Its darkest level is noted in ``source``.
    """
    if metadata and not (metadata.offset and metadata.may_be_removed):
        return bool(metadata.offset)
    # The overviews of JPEG 2000 blend fill with data, which gives dark pixels that are not there.
    values = sampled_values(dark, uses_overview=not shown(dark.path).lower().endswith(".jp2"))
    if (values > 0).any():
        source.dark_level = float(np.percentile(values[values > 0], 100 * _DARK_SHARE))
    if has_dark_pixels(values):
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
    # A file that still has ESA's name has ESA's values, but an old one may have been reprocessed.
    day = re.match(r"T\d\d[A-Z]{3}_(\d{8})T\d{6}_B", Path(origin).name)
    return True if day and day[1] >= _FIRST_DAY else None


def is_subtracted_twice(dark: FileBand, name: str, remarks: Remarks) -> bool:
    """stackstac applies the offset that Earth Search lists, although it is already taken out."""
    values = sampled_values(dark)
    is_negative = (values < (_DARK + OFFSET) / 10_000) & (values > -0.1)
    if is_twice := bool(is_negative.sum() > 5 * _DARK_SHARE * len(values)):
        remarks.warn(f"The offset was taken out of {name} twice, so 0.1 is added to its values.")
    return is_twice


def settle_by_neighbours(sources: Sequence[BandFiles]) -> None:
    """Take a scene without dark pixels, such as an overcast one, to be like the others.

    That is safe only among scenes from the same side of the day when the offset began, and only if
    the scene's darkest level is not about the offset above theirs.
    """
    plain = [s for s in sources if s.dark_level is not None and s.dark_level < _DARK]
    for source in (source for source in sources if source.unknown_offset):
        alike = [other for other in plain if _is_late(other) == _is_late(source)]
        rises = [(source.dark_level or 0) - (other.dark_level or 0) for other in alike]
        is_tile = any(other.acquired == source.acquired for other in alike) and source.acquired
        if is_tile or (alike and not -0.7 * OFFSET < np.median(rises) < -1.4 * OFFSET):
            for at in source.unknown_offset or ():
                source.bands[at] = source.bands[at].described(source.bands[at].number, gain=1e-4)
            source.unknown_offset = None


def are_one_processing(sources: Sequence[BandFiles]) -> bool:
    """Whether scenes whose offset is unknown all seem to have the same one."""
    levels = [source.dark_level for source in sources if source.dark_level is not None]
    eras = set(map(_is_late, sources))
    is_one_day = len({source.acquired for source in sources}) == 1 and bool(sources[0].acquired)
    is_level = not levels or max(levels) - min(levels) < -0.5 * OFFSET
    return all(s.unknown_offset for s in sources) and len(eras) == 1 and (is_one_day or is_level)


def _is_late(source: BandFiles) -> bool | None:
    return f"{source.acquired:%Y%m%d}" >= _FIRST_DAY if source.acquired else None
