"""Settle the scale of each scene's values, and check it against the values themselves."""

from collections.abc import Sequence

import numpy as np

from rselm.base.bands import DIGITAL_NUMBERS, Band
from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.raster_file import FileBand, are_encoded
from rselm.options.parsers import Scale
from rselm.scenes.file_names import FileName
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.files.probes import sampled_bands, sampled_values
from rselm.scenes.products import sentinel2_offset

STATE_IT = (
    "State it with --scale: 0.0001:-0.1 for Sentinel-2 with the offset that ESA has added since "
    "2022, 0.0001 without it, or 0.0000275:-0.2 for Landsat Collection 2."
)


def has_unknown_scale(band: Band) -> bool:
    return band.gain is None and band.is_encoded


def check_declared_scales(source: BandFiles, name: str, remarks: Remarks) -> None:
    """Drop a scale that was already applied. Arrays and exported files often keep theirs."""
    for at, band in enumerate(source.bands):
        gain, offset = band.band.gain, band.band.offset
        if not (band.is_default and gain and gain <= 0.02 and band.is_float):
            continue
        values = sampled_values(band)
        # Kelvin are large too, but nothing that Landsat stores as a temperature is as small.
        is_kelvin = offset > 100 and len(values) and np.median(values) < 400
        if are_encoded(np.abs(values)) is False or is_kelvin:
            source.bands[at] = band.described(band.number, gain=None, offset=0.0, is_encoded=False)
            remarks.note(f"The values of {name} are scaled already, so its scale is not applied.")
    shifted = [band for band in source.bands if band.band.role and band.band.offset < 0]
    # The offset of Sentinel-2 has a check of its own.
    if shifted and shifted[0].band.offset != -0.1:
        band = next((band for band in shifted if band.band.role == "nir"), shifted[0])
        [values] = sampled_bands([band])
        values = values[values != 0] * (band.band.gain or 1.0) + band.band.offset
        if len(values) and np.percentile(values, 90) < -0.03:
            source.bands = [
                b.described(b.number, gain=None, offset=0.0) if b in shifted else b
                for b in source.bands
            ]
            remarks.warn(f"The scale of {name} would give negative reflectance, so it is not used.")


def settle_scales(sources: Sequence[BandFiles], stated: Scale | None) -> None:
    """Apply --scale to the scenes of unknown scale, or to all if there are none such."""
    _settle_encodings(sources)
    if not stated:
        sentinel2_offset.settle_by_neighbours(sources)
        return
    unknown = [
        s for s in sources if any(has_unknown_scale(b.band) for b in s.bands if _is_image(b))
    ]
    for source in unknown or sources:
        source.unknown_offset = None
        source.bands = [
            band.described(band.number, gain=stated[0], offset=stated[1], units=_reflectance(band))
            if _is_image(band)
            else band
            for band in source.bands
        ]


def _is_image(band: FileBand) -> bool:
    """Whether --scale is meant for it. An index or an elevation among the bands has its own."""
    is_other = not band.band.role and FileName(band.own_name or band.band.name).quantity
    return band.is_default and not is_other and not band.decode


def _reflectance(band: FileBand) -> str | None:
    return None if band.band.units == DIGITAL_NUMBERS else band.band.units


def _settle_encodings(sources: Sequence[BandFiles]) -> None:
    """Decide whether float bands hold digital numbers or reflectance, where scenes disagree.

    The first guess came from a few pixels, which a cloud or a gap can mislead.
    """
    firsts = [
        next((b for b in source.bands if b.is_default), source.bands[0]) for source in sources
    ]
    if len({band.band.is_encoded for band in firsts}) == 1 or any(b.decode for b in firsts):
        return
    answers: list[bool | None] = [
        are_encoded(sampled_values(band))
        if band.is_float and not band.band.gain
        else band.band.is_encoded
        for band in firsts
    ]
    usual = answers.count(True) >= answers.count(False)
    for source, answer in zip(sources, answers, strict=True):
        source.bands = [
            band.described(band.number, is_encoded=usual if answer is None else answer)
            if band.is_float and not band.band.gain
            else band
            for band in source.bands
        ]


def require_no_offset(bands: Sequence[FileBand], index: str, name: str, may_have_one: bool) -> None:
    """A ratio of bands needs no gain, but it does need values that are 0 where there is no light.

    Bytes are so. In wider numbers, dark pixels show it: no provider's offset is below 1000.
    """
    unknown = [band for band in bands if has_unknown_scale(band.band) and band.dtype != "uint8"]
    samples = (sampled_values(band) for band in unknown)
    if unknown and (may_have_one or not any(map(sentinel2_offset.has_dark_pixels, samples))):
        raise InputError(
            f"{index} needs reflectance, but the scale and offset of {name} are unknown. {STATE_IT}"
        )


def usual_values(scenes: dict[str, tuple[BandFiles, list[int]]]) -> dict[str, np.ndarray]:
    """The low, middle and high values of some chosen bands, in each scene of unknown scale."""
    levels = {}
    for name, (source, chosen) in scenes.items():
        bands = [source.bands[at] for at in chosen[:: -(-len(chosen) // 4)]]
        if any(band.band.gain or band.decode for band in bands):
            continue
        samples = [
            values[(values != 0) & (values > -999) & (values < 32767)]
            for values in sampled_bands(bands)
        ]
        if all(map(len, samples)):
            levels[name] = np.array([np.percentile(values, [1, 50, 99]) for values in samples]).T
    return levels


def require_alike(levels: dict[str, np.ndarray]) -> None:
    """Refuse to blend scenes whose `usual_values` show that their scales differ."""
    first = next(iter(levels), "")
    for name in levels:
        if _differ(levels[first], levels[name]) or _differ(levels[name], levels[first]):
            raise InputError(
                f"{first} and {name} cannot be combined, since their scales are unknown and their "
                f"values are unlike: {value_range(levels[first])}, and "
                f"{value_range(levels[name])}. Convert them to the same units, or store each "
                "one's scale in its file. If they have one scale, give it to --scale."
            )


def value_range(values: np.ndarray) -> str:
    low, high = np.percentile(values, [1, 99])
    return f"about {low:.5g} to {high:.5g}"


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether the second scene is in other units. Both have each band's low, middle and high."""
    is_decibels = one[0].min() >= 0 and one[2].max() < 10 and other[1].max() < -3
    is_larger = one[2].max() <= 255 and (other[1] > np.maximum(8 * one[1], 1)).all()
    if len(rise := other[0] - one[0]) < 3:
        return bool(is_decibels or (is_larger and other[1].max() > 1000))
    is_landsat = one[0].max() < 4000 and other[0].min() > 6500 and other[2].max() > 13000
    return bool(is_decibels or is_larger or _is_offset(rise) or is_landsat)


def _is_offset(gaps: np.ndarray) -> bool:
    """An offset moves the darkest values of all bands alike, which haze and cloud do not."""
    return bool(len(gaps) > 2 and np.abs(gaps).min() > 750 and np.ptp(gaps) < 250)


def are_same_encoding(trained: np.ndarray, given: np.ndarray, is_doubtful: bool) -> bool:
    """Whether two samples, of pixels x bands, can be in one encoding.

    ``is_doubtful`` says that their scales are likely to differ. The darkest values must then agree.
    """
    if not (len(trained) and len(given)):
        return True
    (low, middle, high), (new_low, new_middle, _) = (
        np.percentile(values, [1, 50, 90], axis=0) for values in (trained, given)
    )
    ratios = (np.abs(new_middle) + 1e-9) / (np.abs(middle) + 1e-9)
    if len(ratios) > 2 and (ratios.min() > 2.5 or ratios.max() < 1 / 2.5):
        return False
    gaps = new_low - low
    is_near = abs(np.median(gaps)) <= min(
        0.5 * np.median(high - low), 600 + 0.1 * abs(np.median(low))
    )
    return bool(not _is_offset(gaps) and (is_near or not is_doubtful))
