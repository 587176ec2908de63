"""Harmonized Landsat and Sentinel-2 (HLS): band roles, reflectance and the Fmask layer.

Older Landsat stacks have a layer of the same name that holds classes: 0 clear, 1 water, 2 shadow,
3 snow and 4 cloud. HLS packs bits instead. One rule reads both, since the values that both can have
(0, 2 and 4) are clear in both or masked in both.
"""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from rselm.base.bands import SURFACE
from rselm.base.messages import Remarks
from rselm.gis.held_rasters import origin_of
from rselm.gis.locations import shown
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.files.quality import Flags, QualityRule
from rselm.scenes.products import landsat, sentinel2
from rselm.scenes.products.product import Product, having_word, numbered_parts

_ON_REQUEST = (*landsat.ON_REQUEST, "nir09")
_BAND_FILL = -9999
_FILL = 255
# Bit 1 is cloud, bit 2 is next to cloud or shadow, and bit 3 is shadow. Bit 0 is never set.
_CLOUD_BITS = 0b1110


def _is_cloud(values: np.ndarray) -> np.ndarray:
    # The values 3 and 5 are classes, of snow or water, and not bits.
    return (values & _CLOUD_BITS != 0) & (values != 3) & (values != 5) & (values > 0)


def _is_impossible(values: np.ndarray) -> np.ndarray:
    return ((values > 4) & (values & 1 == 1)) | (values > _FILL)


def annotate(source: BandFiles, remarks: Remarks) -> bool:
    """Give roles and scales to HLS bands. B05 to B11 differ between the L30 and S30 products."""
    is_recognised = False
    for bands in numbered_parts(source, {}):
        name = Path(shown(origin_of(source.bands[next(iter(bands.values()))].path))).name
        stated = re.search(r"HLS\W?_?([LS]30)", name, re.IGNORECASE)
        is_s30 = having_word("HLS", [name]) and {"8", "8A", "12"} & set(bands)
        kind = stated[1].upper() if stated else "S30" if is_s30 else None
        from_landsat = {str(number): role for number, role in landsat.ROLES[8].items()}
        roles = from_landsat if kind == "L30" else sentinel2.roles_among(set(bands))
        if not kind or not set(bands) <= set(roles):
            continue
        for key, at in bands.items():
            band, is_thermal = source.bands[at], roles[key].startswith("thermal")
            units = band.band.units if is_thermal else SURFACE
            band = band.described(band.number, role=roles[key], units=units)
            if band.dtype == "int16":
                gain = band.band.gain or (0.01 if is_thermal else 0.0001)
                band = band.described(band.number, gain=gain)
                band = replace(band, nodata=tuple({*band.nodata, _BAND_FILL}))
            source.bands[at] = replace(
                band, is_default=band.is_default and roles[key] not in _ON_REQUEST
            )
        source.kind, is_recognised = f"HLS {kind}, {SURFACE}", True
    return is_recognised


HLS = Product(
    quality_layers={"FMASK": QualityRule(Flags(codes=(_FILL,)), _is_cloud, _is_impossible)},
    annotate=annotate,
)
