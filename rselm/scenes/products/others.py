"""Products that need little more than an entry for their quality layers."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rselm.base.bands import SURFACE
from rselm.base.messages import Remarks
from rselm.gis.locations import shown
from rselm.scenes.files.band_files import BandFiles, CloudLayer
from rselm.scenes.files.quality import Flags, QualityRule
from rselm.scenes.products.landsat import ROLES
from rselm.scenes.products.product import Product, having_word
from rselm.scenes.products.sentinel2_offset import is_sentinel_2

# Bit 0 is nodata, bits 1 and 2 are the cloud's state, and bit 3 is shadow.
FORCE = Product(
    quality_layers={"QAI": QualityRule(Flags(any_bit=1), Flags(any_bit=0b1110))},
    auxiliary=partial(having_word, r"LEVEL2_\w{5}_(AOD|DST|WVP|VZN|HOT|OVV)"),
)

PLANETSCOPE = Product(
    quality_layers={
        # Its bands are clear, snow, shadow, light haze, heavy haze, cloud, confidence and UDM.
        "UDM2": QualityRule(Flags(), Flags(codes=(1,)), Flags(above=1), bands=(3, 4, 5, 6)),
        # Bit 0 is fill, and bit 1 is cloud.
        "UDM": QualityRule(Flags(any_bit=1), Flags(any_bit=2), is_fallback=True),
    }
)

# In the CLM of Theia (MAJA) and in that of s2cloudless, any value but 0 is cloud or shadow.
THEIA = Product(
    quality_layers={"CLM": QualityRule(Flags(), Flags(above=0))},
    auxiliary=partial(having_word, r"(ATB|DFP|DTF|EDG|IA[BO]|MG2|SAT)_(R\d|XS)"),
    folders=lambda folder: [folder / "MASKS"],
)

# Its Fmask has other classes than Landsat's: 0 nodata, 1 clear, 2 cloud, 3 shadow, 4 snow, 5 water.
_FMASK = QualityRule(Flags(codes=(0,)), Flags(codes=(2, 3)), Flags(above=5), only_in=r"\bga_|oa_fm")
# Its catalogue counts the infrared bands of Sentinel-2, so that swir_2 is the usual swir1.
_AUSTRALIAN_BANDS = {
    "coastal_aerosol": "B01", "blue": "B02", "green": "B03", "red": "B04", "red_edge_1": "B05",
    "red_edge_2": "B06", "red_edge_3": "B07", "nir_1": "B08", "nir_2": "B8A", "swir_2": "B11",
    "swir_3": "B12",
}  # fmt: skip


def _australian_names(properties: dict[str, Any]) -> dict[str, str]:
    names = {f"nbart_{key}": band for key, band in _AUSTRALIAN_BANDS.items()}
    return names if is_sentinel_2(properties) else {}


def _annotate_australian(source: BandFiles, remarks: Remarks) -> bool:
    """Its Landsat files have the bands' own numbers, and all its files have one scale."""
    is_recognised = False
    for at, band in enumerate(source.bands):
        if name := re.match(r"ga_(ls(\d)|s2)\w+_nbart?_.*_band(\d\d)", Path(shown(band.path)).name):
            role = ROLES.get(int(name[2]), {}).get(int(name[3])) if name[2] else band.band.role
            band = band.described(band.number, role=role, units=SURFACE, gain=1e-4)
            source.bands[at] = replace(
                band, is_default=band.is_default and bool(role or not name[2])
            )
            is_recognised |= bool(name[2])
    return is_recognised


DIGITAL_EARTH_AUSTRALIA = Product(
    quality_layers={"FMASK": _FMASK},
    auxiliary=lambda names: [name for name in names if "_oa_" in f"_{name.lower()}"],
    annotate=_annotate_australian,
    asset_names=_australian_names,
)

ENMAP = Product(auxiliary=lambda names: [name for name in names if re.match("ENMAP.*-QL_", name)])


def _annotate_glad(source: BandFiles, remarks: Remarks) -> bool:
    """Its files are numbered, in a folder such as 105E_13N. Their eighth band has cloud classes."""
    last = source.bands[-1]
    is_glad = re.search(r"\d{3}[EW]_\d\d[NS].\d{3,4}\.tif$", last.path) and last.index == 8
    if is_glad and last.band.name == "band 8":
        source.bands[-1] = replace(last, is_default=False)
        source.cloud_layers.append(CloudLayer("band 8", last.path, None, frozenset([last.path])))
    return bool(is_glad)


GLAD = Product(annotate=_annotate_glad)

SENTINEL_HUB = Product(quality_layers={"DATAMASK": QualityRule(Flags(codes=(0,)))})
