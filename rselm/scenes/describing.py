"""Say what the bands of a scene are: their names, their product, and which hold only flags."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rselm.base.bands import DECIBELS, EMBEDDING, band_key, role_of
from rselm.base.messages import Remarks, counted, listing
from rselm.errors import OptionError
from rselm.gis.held_rasters import origin_of
from rselm.gis.locations import shown
from rselm.gis.raster_file import FileBand
from rselm.options.scenes import SceneOptions
from rselm.scenes.file_names import FileName
from rselm.scenes.files.band_files import BandFiles, CloudLayer
from rselm.scenes.files.probes import sampled_bands
from rselm.scenes.finding.scenes import SceneFiles
from rselm.scenes.products import PRODUCTS, auxiliary_among
from rselm.scenes.recipe import ModelInputs
from rselm.scenes.units import check_declared_scales

# A layer of flags has at most the first number of values, and a measured band the second or more.
FEW_VALUES, MANY_VALUES = 32, 64


def describe(item: SceneFiles, options: SceneOptions, wanted: ModelInputs | None) -> None:
    source, remarks = item.source, item.remarks
    if source.kind == "composite" and not options.band_names:
        return
    known = wanted.band_names if wanted else None
    are_unnamed = not any(band.band.role or _name_of(band).is_from_sensor for band in source.bands)
    if names := options.band_names or (
        are_unnamed and len(known or ()) == len(source.bands) and known
    ):
        _rename(source, names, item.name)
    if source.kind == "stack":
        name = Path(origin_of(source.bands[0].path)).name
        described = (product.describe_stack(source.bands, name) for product in PRODUCTS.values())
        source.bands = next(filter(None, described), source.bands)
    _keep_measured_alpha(source)
    _set_flags_aside(source)
    if not source.product:
        check_declared_scales(source, item.name, remarks)
        any(product.annotate(source, remarks) for product in PRODUCTS.values())
    # A model that was trained on the stored numbers needs those.
    if not wanted or {DECIBELS, EMBEDDING} & {band.units for band in wanted.full_recipe.measured}:
        any(product.decode(source) for product in PRODUCTS.values())
    if not (wanted or options.bands or source.product):
        _set_unnamed_flags_aside(source, options.clouds or (), item.name, remarks)
    if not source.product and len({band.path for band in source.bands if band.is_default}) > 1:
        order = (band.band.label for band in source.bands if band.is_default)
        remarks.note(f"Band order: {listing(order, 30)}.")


def _rename(source: BandFiles, names: Sequence[str], scene: str) -> None:
    """Apply --band-names to all the bands, or else to those that are used by default."""
    positions = [at for at, band in enumerate(source.bands) if band.is_default]
    positions = [*range(len(source.bands))] if len(names) == len(source.bands) else positions
    if len(names) != len(positions):
        raise OptionError(
            f"--band-names has {counted(len(names), 'name')}, but {scene} has "
            f"{counted(len(source.bands), 'band')}. Give one for each band, in order."
        )
    seen = Counter[str]()
    for at, name in zip(positions, names, strict=True):
        seen[key := band_key(name)] += 1
        role = role_of(name) or (name.lower() if key.startswith("rededge") else None)
        band = source.bands[at].described(source.bands[at].number, name=name, role=role)
        source.bands[at] = replace(band, own_name="", part=f"date {seen[key]}", is_default=True)
    source.in_stacks = [source.bands[at] for at in positions]


def _keep_measured_alpha(source: BandFiles) -> None:
    """Programs mark the fourth band of a photo as alpha, even if it is the near infrared."""
    for at, band in enumerate(source.bands):
        if band.is_alpha and not band.is_default:
            [values] = sampled_bands([band])
            between = (values > 1) & (values != 255) & (values != 65_535)
            source.bands[at] = replace(band, is_default=bool(2 * between.sum() > len(values)))


def _set_flags_aside(source: BandFiles) -> None:
    """Among the bands of stacks, find the cloud layers and the other flags by their names."""
    names = {(band.path, band.index): FileName(band.band.name) for band in source.in_stacks}
    auxiliary = auxiliary_among([name.stem for name in names.values()])
    has_image = any(n.is_from_sensor or n.stem.startswith("band ") for n in names.values())
    flags = {
        key
        for key, name in names.items()
        if name.stem in auxiliary or name.cloud_word or (name.flag_word and has_image)
    }
    if flags == set(names) and len(source.bands) == len(names):
        return  # Nothing else is there, so these are what the user wants to map from.
    for band in source.in_stacks:
        if (name := names[band.path, band.index]).cloud_word:
            rule = name.quality_rule(Path(shown(origin_of(band.path))).name)
            covers = frozenset(other.path for other in source.in_stacks if other.path == band.path)
            source.cloud_layers.append(CloudLayer(name.stem, band.path, rule, covers, band.index))
    source.bands = [
        replace(band, is_default=False) if (band.path, band.index) in flags else band
        for band in source.bands
    ]


def _set_unnamed_flags_aside(
    source: BandFiles, clouds: Sequence[str], scene: str, remarks: Remarks
) -> None:
    """Find the layers of classes, bits or percentages whose names do not say what they are."""
    used = [at for at, band in enumerate(source.bands) if band.is_default]
    names = {at: _name_of(source.bands[at]) for at in used}
    unknown = [
        at
        for at in used
        if not (source.bands[at].band.role or names[at].is_band or names[at].quantity)
    ]
    if len(used) < 4 or not unknown or source.bands[used[0]].band.units == EMBEDDING:
        return
    sensed = [at for at in used if names[at].is_band][:3]
    values = dict(
        zip(
            unknown + sensed,
            sampled_bands([source.bands[at] for at in unknown + sensed]),
            strict=True,
        )
    )
    distinct = {at: np.unique(sample) for at, sample in values.items()}
    is_wide = bool(sensed) and all(distinct[at].max(initial=0) > 1000 for at in sensed)
    has_fractions = 2 * sum(bool((own % 1).any()) for own in distinct.values()) > len(distinct)
    flags = [at for at in unknown if _are_flags(distinct[at], is_wide, has_fractions)]
    if np.median([len(distinct[at]) for at in distinct if at not in flags] or 0) < MANY_VALUES:
        # If all the bands have few values, only small codes beside large numbers stand out.
        tops = {at: values.max(initial=0) for at, values in distinct.items()}
        flags = [at for at in flags if tops[at] <= FEW_VALUES and np.median([*tops.values()]) > 255]
    if len(used) - len(flags) < 3:
        return
    for at in flags:
        source.bands[at] = replace(source.bands[at], is_default=False)
    labels = {source.bands[at].band.label: source.bands[at].number for at in flags}
    if unexplained := [k for k, n in labels.items() if not {k, str(n)} & set(clouds)]:
        remarks.warn(
            f"These bands of {scene} hold classes or flags, so they are used only if --bands names "
            f"them: {listing(unexplained)}. If one marks clouds, give it to --clouds, or give its "
            "product's name for it, such as Fmask, to --band-names."
        )


def _are_flags(values: np.ndarray, is_beside_wide_bands: bool, is_beside_fractions: bool) -> bool:
    if len(values) < 2 or (values % 1).any() or values[0] < -1:
        return False
    # A thermal band of 8 bits can have few values too, but they are high and follow one another.
    is_coded = (
        is_beside_fractions or values[-1] <= FEW_VALUES or values[-1] - values[0] > 3 * len(values)
    )
    return (len(values) <= FEW_VALUES and is_coded) or (is_beside_wide_bands and values[-1] <= 100)


def _name_of(band: FileBand) -> FileName:
    """A name such as "Band 8" is only a position, and says nothing of what the band measures."""
    name = band.own_name or band.band.name
    return FileName("" if name.lower() == f"band {band.index}" else name)
