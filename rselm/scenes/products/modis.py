"""MODIS: the quality layers of its vegetation indices (MOD13) and its reflectance (MOD09)."""

from dataclasses import replace

import numpy as np

from rselm.scenes.files.quality import Flags, QualityRule
from rselm.scenes.products.product import Product


def _is_cloudy_state(values: np.ndarray) -> np.ndarray:
    """Bits 0 and 1 hold 1 for cloudy and 2 for mixed. Bit 2 is shadow, and bit 10 is cloud too."""
    return np.isin(values & 0b11, (1, 2)) | (values & (1 << 2 | 1 << 10) != 0)


# 0 is good, 1 is marginal, 2 is snow and 3 is cloud. VIIRS has this name for other classes.
_RELIABILITY = QualityRule(Flags(), Flags(codes=(3,)), Flags(above=3), only_in="^(?!.*V(NP|J1)13)")
# Bit 1 is set where the index is probably cloudy or was not made. Bit 10 is mixed cloud, and bit 15
# is shadow.
_QUALITY = QualityRule(Flags(), Flags(any_bit=1 << 1 | 1 << 10 | 1 << 15), is_fallback=True)
_STATE = QualityRule(Flags(), _is_cloudy_state)

MODIS = Product(
    quality_layers={
        **dict.fromkeys(("PIXEL_RELIABILITY", "SUMMARYQA"), _RELIABILITY),
        **dict.fromkeys(("VI_QUALITY", "DETAILEDQA"), _QUALITY),
        **dict.fromkeys(("STATE_1KM", "STATE_500M", "STATE_250M", "STATEQA"), _STATE),
        "CLOUD": replace(_RELIABILITY, only_in=r"TERRA_MODIS_\w+_CLOUD_"),  # As sits names it.
    }
)
