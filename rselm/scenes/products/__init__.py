"""The table of satellite products. Each product is one entry here."""

import re
from pathlib import Path

from rselm.gis.raster_file import RasterFile, describe_file
from rselm.scenes.files.quality import QualityRule
from rselm.scenes.products import embeddings, others
from rselm.scenes.products.hls import HLS
from rselm.scenes.products.landsat import LANDSAT
from rselm.scenes.products.modis import MODIS
from rselm.scenes.products.product import Product
from rselm.scenes.products.sentinel1 import SENTINEL_1
from rselm.scenes.products.sentinel2 import SENTINEL_2

# The first that fits is taken. Digital Earth Australia has HLS's Fmask with other values, and HLS
# has Sentinel-2's band names.
PRODUCTS = {
    "Landsat": LANDSAT,
    "Digital Earth Australia": others.DIGITAL_EARTH_AUSTRALIA,
    "HLS": HLS,
    "Sentinel-2": SENTINEL_2,
    "Sentinel-1": SENTINEL_1,
    "MODIS": MODIS,
    "FORCE": others.FORCE,
    "PlanetScope": others.PLANETSCOPE,
    "Theia": others.THEIA,
    "GLAD": others.GLAD,
    "EnMAP": others.ENMAP,
    "Sentinel Hub": others.SENTINEL_HUB,
    "AlphaEarth": embeddings.ALPHAEARTH,
    "TESSERA": embeddings.TESSERA,
}


def quality_names(file_name: str) -> list[str]:
    """A pattern for each quality layer that can be in a file of this name, the longest first."""
    layers = (item for product in PRODUCTS.values() for item in product.quality_layers.items())
    names = {name for name, rule in layers if re.search(rule.only_in, file_name, re.IGNORECASE)}
    return [name.replace("_", "[ _-]") for name in sorted(names, key=lambda n: (-len(n), n))]


def layer_folders(folder: Path) -> set[Path]:
    """The folders in which the cloud layers of a folder's files can lie."""
    return {folder, *(other for product in PRODUCTS.values() for other in product.folders(folder))}


def open_asset(path: str) -> RasterFile:
    """Describe a file, with what its product knows and the file does not say."""
    file = describe_file(path)
    return next(filter(None, (p.describe_file(file) for p in PRODUCTS.values())), file)


def quality_rule(layer: str, file_name: str) -> QualityRule | None:
    """The rule of the quality layer that has this name in this file."""
    key = re.sub("[ -]", "_", layer.upper())
    rules = filter(None, (product.quality_layers.get(key) for product in PRODUCTS.values()))
    return next((rule for rule in rules if re.search(rule.only_in, file_name, re.I)), None)


def auxiliary_among(names: list[str]) -> set[str]:
    """The layers that describe how a product was made, such as its aerosol or its angles."""
    return {name for product in PRODUCTS.values() for name in product.auxiliary(names)}


def identify(names: list[str]) -> dict[str, str]:
    """For those of a folder's files that are part of a product, the name of that product."""
    return {k: v for product in PRODUCTS.values() for k, v in product.identify(names).items()}


def package_product(path: Path) -> Product | None:
    """The product whose own tree of folders this is, if it is one."""
    return next((product for product in PRODUCTS.values() if product.is_package(path)), None)


def metadata_match(name: str) -> re.Match[str] | None:
    """Match the name of a metadata file. The group "product" starts its band files' names."""
    patterns = filter(None, (product.metadata_file for product in PRODUCTS.values()))
    return next(filter(None, (pattern.fullmatch(name) for pattern in patterns)), None)
