"""Sentinel-1 backscatter that is corrected for terrain (RTC), in power, amplitude or decibels.

It is always read in decibels. Those suit a classifier, and no two kinds are then blended.
"""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from rselm.base.bands import DECIBELS
from rselm.gis.locations import shown
from rselm.gis.raster_file import FileBand
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.files.probes import sampled_values
from rselm.scenes.files.quality import Flags, QualityRule
from rselm.scenes.products.product import Product, having_word

# In the names that ASF's HyP3 gives, the letter after the radiometry is "a" for amplitude.
_AMPLITUDE = re.compile(r"_RTC\d\d_G_[gs]a|(?<![a-z])amp(litude)?(?![a-z])", re.IGNORECASE)
_RATIO = re.compile(r"[vh][vh] ?/ ?[vh][vh]|[vh][vh][\W_]*ratio|ratio[\W_]*[vh][vh]", re.IGNORECASE)
_LARGEST_POWER = 2  # The ground's median is far below this, and that of raw numbers far above.


def from_power(values: np.ndarray) -> np.ndarray:
    """Noise removal leaves powers at or below 0. They are very dark, and not missing."""
    return 10 * np.log10(np.maximum(values, 1e-5))


def from_amplitude(values: np.ndarray) -> np.ndarray:
    return from_power(np.square(values))


def decode(source: BandFiles) -> None:
    names = [band.own_name or band.band.name for band in source.bands]
    polarised = having_word(r"(?<![vh][vh][\W_])[vh][vh](?![\W_]+[vh][vh]|_(ratio|std))", names)
    decoded = {
        at: band
        for at, name in enumerate(names)
        if name in polarised and (band := _in_decibels(source.bands[at]))
    }
    if converted := next((band.decode for band in decoded.values() if band.decode), None):
        # A ratio of powers is a difference of decibels.
        for at, name in enumerate(names):
            if _RATIO.search(name):
                band = source.bands[at].described(source.bands[at].number, is_encoded=False)
                decoded[at] = replace(band, decode=converted)
    source.bands = [decoded.get(at, band) for at, band in enumerate(source.bands)]
    if decoded and not source.kind.startswith(("Sentinel", "Landsat", "HLS")):
        source.kind = f"radar, {DECIBELS}"


def _in_decibels(band: FileBand) -> FileBand | None:
    """The values tell the kind, since decibels are nearly all negative. Raw numbers give None."""
    values = sampled_values(band)
    values = values[(values != 0) & (np.abs(values) < 9000)] * (band.band.gain or 1.0)
    middle = np.median(values) + band.band.offset if len(values) else np.nan
    decibels = band.described(band.number, units=DECIBELS, is_encoded=bool(band.band.gain))
    if -60 < middle < 0:
        return decibels
    # A scene with no value in the sample is taken as power, which the providers deliver.
    if not band.is_float or band.band.gain or not (middle < _LARGEST_POWER or np.isnan(middle)):
        return None
    is_amplitude = _AMPLITUDE.search(f"{Path(shown(band.path)).name} {band.band.name}")
    return replace(decibels, decode=from_amplitude if is_amplitude else from_power)


SENTINEL_1 = Product(
    # OPERA's mask is 0 where the radar saw the ground, and else marks its shadow and its layover.
    quality_layers={
        "MASK": QualityRule(Flags(codes=(255,)), Flags(above=0), only_in="OPERA_L2_RTC")
    },
    auxiliary=lambda names: having_word(r"RTC\d\d_G_\w{6}_\w{4}_(area|dem|rgb)|ANF\w*", names),
    decode=decode,
)
