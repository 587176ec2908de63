"""The table of satellite products. Each product is one module, and one entry here."""

import re

from rselm.scenes.files.quality import QualityRule
from rselm.scenes.products.hls import HLS
from rselm.scenes.products.landsat import LANDSAT
from rselm.scenes.products.sentinel2 import SENTINEL_2

# HLS has Sentinel-2's band names too, so it is tried first.
PRODUCTS = {"Landsat": LANDSAT, "HLS": HLS, "Sentinel-2": SENTINEL_2}


def quality_layers() -> dict[str, QualityRule]:
    """The rule of every known quality layer, by its name in upper case."""
    layers = (product.quality_layers for product in PRODUCTS.values())
    return {name: rule for rules in layers for name, rule in rules.items()}


def auxiliary_among(names: list[str]) -> set[str]:
    """The layers that describe how a product was made, such as its aerosol or its angles."""
    return {name for product in PRODUCTS.values() for name in product.auxiliary(names)}


def metadata_match(name: str) -> re.Match[str] | None:
    """Match the name of a metadata file. The group "product" starts its band files' names."""
    patterns = filter(None, (product.metadata_file for product in PRODUCTS.values()))
    return next(filter(None, (pattern.fullmatch(name) for pattern in patterns)), None)
