"""The yearly embeddings of AlphaEarth (Satellite Embedding V1) and of TESSERA."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from rselm.base.bands import EMBEDDING
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.products.product import Product


def from_bytes(values: np.ndarray) -> np.ndarray:
    """AlphaEarth stores the signed root of each value. Nothing in its files says so."""
    return values * np.abs(values) / 127.5**2


def _decode(kind: str, pattern: str, count: int, source: BandFiles) -> None:
    names = [band.band.name for band in source.bands]
    found = [at for at, name in enumerate(names) if re.search(pattern, name, re.IGNORECASE)]
    # Some programs drop the bands' names, but no other product has 64 bands of signed bytes.
    if len(names) == count == 64 and all(band.dtype == "int8" for band in source.bands):
        found = [*range(count)]
    if len(found) < 3:
        return
    for at in found:
        band = source.bands[at]
        is_packed = count == 64 and band.band.is_encoded and band.band.gain is None
        band = band.described(band.number, units=EMBEDDING, is_encoded=bool(band.band.gain))
        nodata = (*band.nodata, -128) if is_packed else band.nodata
        source.bands[at] = replace(band, nodata=nodata, decode=from_bytes if is_packed else None)
    source.kind = f"{kind} embedding"


ALPHAEARTH = Product(decode=partial(_decode, "AlphaEarth", r"(?<![a-z0-9])A[0-6]\d$", 64))
TESSERA = Product(decode=partial(_decode, "TESSERA", r"tessera_band_\d+$", 128))
