"""MODIS: its vegetation indices (MOD13) and its surface reflectance (MOD09)."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rselm.base.bands import SURFACE
from rselm.base.messages import Remarks
from rselm.gis.locations import shown
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.files.quality import Flags, QualityRule
from rselm.scenes.products.product import Product, having_word


def _is_cloudy_state(values: np.ndarray) -> np.ndarray:
    """Bits 0 and 1 hold 1 for cloudy and 2 for mixed. Bit 2 is shadow, and bit 10 is cloud too."""
    return np.isin(values & 0b11, (1, 2)) | (values & (1 << 2 | 1 << 10) != 0)


# 0 is good, 1 is marginal, 2 is snow and 3 is cloud. VIIRS has this name for other classes.
_RELIABILITY = QualityRule(Flags(), Flags(codes=(3,)), Flags(above=3), only_in="^(?!.*V(NP|J1)13)")
# Bit 1 is set where the index is probably cloudy or was not made. Bit 10 is mixed cloud, and bit 15
# is shadow.
_QUALITY = QualityRule(Flags(), Flags(any_bit=1 << 1 | 1 << 10 | 1 << 15), is_fallback=True)
_STATE = QualityRule(Flags(), _is_cloudy_state)

_ROLES = {"1": "red", "2": "nir", "3": "blue", "4": "green", "6": "swir1", "7": "swir2"}


def annotate(source: BandFiles, remarks: Remarks) -> bool:
    """Give roles and the scale to the bands that are named as sur_refl_b01 is."""
    is_recognised = False
    for at, band in enumerate(source.bands):
        names = f"{band.band.name} {Path(shown(band.path)).name}"
        if number := re.search(r"sur_refl_b0(\d)", names, re.IGNORECASE):
            gain = band.band.gain or (1e-4 if band.band.is_encoded else None)
            changes = {"role": _ROLES.get(number[1]), "units": SURFACE, "gain": gain}
            source.bands[at], is_recognised = band.described(band.number, **changes), True
    return is_recognised


MODIS = Product(
    annotate=annotate,
    auxiliary=partial(having_word, "sur_refl_(raz|[sv]zen)|obscov|iobs_res|num_observations"),
    quality_layers={
        **dict.fromkeys(("PIXEL_RELIABILITY", "SUMMARYQA"), _RELIABILITY),
        **dict.fromkeys(("VI_QUALITY", "DETAILEDQA"), _QUALITY),
        **dict.fromkeys(("STATE_1KM", "STATE_500M", "STATE_250M", "STATEQA"), _STATE),
        "CLOUD": replace(_RELIABILITY, only_in=r"TERRA_MODIS_\w+_CLOUD_"),  # As sits names it.
    },
)
