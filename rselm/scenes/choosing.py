"""Choose the same bands from the files of each scene, and bring them to one encoding."""

from collections.abc import Sequence
from dataclasses import replace

from rselm.core import limits
from rselm.core.bands import DIGITAL_NUMBERS, Band
from rselm.core.messages import Remarks, listing
from rselm.core.options import SceneOptions
from rselm.errors import InputError
from rselm.scenes.band_matching import WantedBands, choose_bands, has_only_narrow_nir, match_bands
from rselm.scenes.combining.shared_bands import require_blendable, shared_bands
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.finding.scenes import Found
from rselm.scenes.layers.indices import further_bands
from rselm.scenes.recipe import Recipe
from rselm.scenes.rescaled import rescaled
from rselm.scenes.scene import Scene


def scenes_with_bands(
    found: Sequence[Found],
    options: SceneOptions,
    indices: Sequence[str],
    wanted: WantedBands | None,
) -> tuple[list[Scene], Recipe]:
    """The scenes, whose values are in the encoding of the recipe's ``measured`` bands."""
    _align_roles(found, wanted)
    choices = (
        [_matched(item, options, wanted) for item in found] if wanted else _chosen(found, options)
    )
    scenes = []
    for item, chosen in zip(found, choices, strict=True):
        further = further_bands(item.source.bands, chosen, indices, item.name)
        scenes.append(item.source.scene(item.name, chosen + further, options, item.remarks))
    measured = _as_trained(wanted, scenes[0]) if wanted else scenes[0].bands
    if odd := [scene.name for scene in scenes if len(scene.bands) != len(measured)]:
        raise InputError(
            f"{odd[0]} has more or fewer bands for {listing(indices)} than are needed: "
            f"{listing(band.label for band in measured)}. Choose its bands with --bands."
        )
    require_blendable(scenes)
    scenes = [
        rescaled(scene, measured, item.remarks) for scene, item in zip(scenes, found, strict=True)
    ]
    return scenes, Recipe(tuple(measured), len(choices[0]))


def _align_roles(found: Sequence[Found], wanted: WantedBands | None) -> None:
    others = [wanted.bands] if wanted else [[b.band for b in item.source.bands] for item in found]
    if any(map(has_only_narrow_nir, others)):
        for item in found:
            item.source.use_narrow_nir()
    # A model whose bands have no roles finds them by name. rselm 1.0.0 gave Sentinel-2 none.
    if wanted and not any(band.role for band in wanted.bands):
        for source in (item.source for item in found if item.source.has_inferred_roles):
            source.bands = [band.described(band.number, role=None) for band in source.bands]


def _matched(item: Found, options: SceneOptions, wanted: WantedBands) -> list[int]:
    chosen = match_bands(wanted, item.source.bands, options.bands, item.name, item.remarks)
    return _without_empty(item.source, chosen, item.name, options, item.remarks, are_needed=True)


def _chosen(found: Sequence[Found], options: SceneOptions) -> list[list[int]]:
    """--bands applies to the first scene, and the others are matched to it."""
    name, source, remarks = found[0].name, found[0].source, found[0].remarks
    chosen = choose_bands(source.bands, options.bands, name)
    unused = [item.band.label for at, item in enumerate(source.bands) if at not in chosen]
    if unused and not options.bands:
        remarks.note(f"Not used as features unless --bands names them: {listing(unused)}.")
    limits.require_at_most(
        len(chosen), limits.BANDS, f"Bands of {name}", "Choose some with --bands."
    )
    chosen = _without_empty(source, chosen, name, options, remarks, are_needed=False)
    if len(found) > 1:
        offered = {item.name: item.source.bands for item in found}
        return shared_bands(offered, chosen, bool(options.bands), remarks)
    if len(chosen) == 1 and not options.bands:
        remarks.warn(f"{name} has one band. For a scene in several files, give their folder.")
    return [chosen]


def _without_empty(
    source: BandFiles,
    chosen: list[int],
    name: str,
    options: SceneOptions,
    remarks: Remarks,
    are_needed: bool,
) -> list[int]:
    """Leave out the bands that are nodata everywhere, since they would leave no pixel valid."""
    empty = source.empty(chosen, options) if len(chosen) > 1 else []
    if not 0 < len(empty) < len(chosen):
        return chosen
    names = listing(source.bands[at].band.label for at in empty)
    if are_needed:
        raise InputError(
            f"The model needs bands that hold only nodata in {name}: {names}. Train a model "
            "without them, using --bands."
        )
    remarks.warn(f"Left out, because they hold only nodata in {name}: {names}.")
    return [at for at in chosen if at not in empty]


def _as_trained(wanted: WantedBands, scene: Scene) -> Sequence[Band]:
    """rselm 1.0.0 took Earth Engine's files, such as id.SR_B4.tif, for raw digital numbers."""
    if not (wanted.is_from_1_0 and any(".SR_B" in file.upper() for file in scene.files)):
        return wanted.recipe.measured
    return [replace(b, units=None) if b.units == DIGITAL_NUMBERS else b for b in wanted.bands]
