"""Say what the bands of a scene are: their names, their product, and which hold only flags."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rselm.base.bands import DECIBELS, EMBEDDING, band_key, role_of
from rselm.base.messages import counted, listing
from rselm.errors import OptionError
from rselm.gis.held_rasters import origin_of
from rselm.options.scenes import SceneOptions
from rselm.scenes import flags
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.finding.scenes import SceneFiles
from rselm.scenes.products import PRODUCTS
from rselm.scenes.recipe import ModelInputs
from rselm.scenes.units import check_declared_scales


def describe(item: SceneFiles, options: SceneOptions, wanted: ModelInputs | None) -> None:
    source, remarks = item.source, item.remarks
    if source.kind == "composite" and not options.band_names:
        return
    if names := options.band_names or _remembered_names(source, wanted):
        _rename(source, names, item.name)
    if source.kind == "stack":
        name = Path(origin_of(source.bands[0].path)).name
        described = (product.describe_stack(source.bands, name) for product in PRODUCTS.values())
        source.bands = next(filter(None, described), source.bands)
    flags.keep_measured_alpha(source)
    flags.set_flags_aside(source)
    if not source.product:
        check_declared_scales(source, item.name, remarks)
        for product in PRODUCTS.values():
            if product.annotate(source, remarks):
                break
    # A model that was trained on the stored numbers needs those.
    if not wanted or {DECIBELS, EMBEDDING} & {band.units for band in wanted.full_recipe.measured}:
        for product in PRODUCTS.values():
            product.decode(source)
    if not (wanted or options.bands or source.product):
        flags.set_unnamed_flags_aside(source, options.clouds or (), item.name, remarks)
    if not source.product and len({band.path for band in source.bands if band.is_default}) > 1:
        order = (band.band.label for band in source.bands if band.is_default)
        remarks.note(f"Band order: {listing(order, 30)}.")


def _remembered_names(source: BandFiles, wanted: ModelInputs | None) -> Sequence[str]:
    """A model's --band-names, if the scene has as many bands and they have no names either."""
    names = (wanted and wanted.band_names) or ()
    are_named = (band.band.role or flags.name_of(band).is_from_sensor for band in source.bands)
    return names if len(names) == len(source.bands) and not any(are_named) else ()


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
