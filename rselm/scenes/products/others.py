"""Products whose bands say what they are, so that only their quality layers need an entry."""

from functools import partial

from rselm.scenes.files.quality import Flags, QualityRule
from rselm.scenes.products.product import Product, having_word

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
    auxiliary=partial(having_word, r"(ATB|DTF|EDG|IAO|MG2|SAT)_(R\d|XS)"),
)

# Its Fmask has other classes than Landsat's: 0 nodata, 1 clear, 2 cloud, 3 shadow, 4 snow, 5 water.
_FMASK = QualityRule(Flags(codes=(0,)), Flags(codes=(2, 3)), Flags(above=5), only_in=r"\bga_|oa_fm")
DIGITAL_EARTH_AUSTRALIA = Product(
    quality_layers={"FMASK": _FMASK},
    auxiliary=lambda names: [name for name in names if "_oa_" in f"_{name.lower()}"],
)

SENTINEL_HUB = Product(quality_layers={"DATAMASK": QualityRule(Flags(codes=(0,)))})
