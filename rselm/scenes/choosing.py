"""Choose the same bands from the files of each scene, and bring them to one encoding."""

from collections.abc import Sequence
from dataclasses import replace

from rselm.base import limits
from rselm.base.bands import DIGITAL_NUMBERS, Band
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.options.scenes import SceneOptions
from rselm.scenes.band_matching import choose_bands, has_only_narrow_nir, match_bands
from rselm.scenes.combining.shared_bands import require_blendable, shared_bands
from rselm.scenes.files.band_files import BandFiles
from rselm.scenes.finding.scenes import SceneFiles
from rselm.scenes.layers.indices import FORMULAS, further_bands
from rselm.scenes.products.sentinel2_offset import are_one_processing
from rselm.scenes.recipe import ModelInputs, Recipe
from rselm.scenes.rescaled import rescaled
from rselm.scenes.scene import Assumption, Scene
from rselm.scenes.units import (
    STATE_IT,
    has_unknown_scale,
    require_alike,
    require_no_offset,
    settle_scales,
)


def scenes_with_bands(
    scene_files: Sequence[SceneFiles],
    options: SceneOptions,
    indices: Sequence[str],
    wanted: ModelInputs | None,
) -> tuple[list[Scene], Recipe]:
    """Open each scene with the same bands in the same encoding, and return their recipe too."""
    _align_roles(scene_files, wanted)
    settle_scales([item.source for item in scene_files], options.scale)
    _require_known_offsets(scene_files)
    choices = _matched(scene_files, options, wanted) if wanted else _chosen(scene_files, options)
    scenes = []
    for item, chosen in zip(scene_files, choices, strict=True):
        further = further_bands(item.source.bands, chosen, indices, item.name)
        for index in () if wanted else indices:  # A model's indices are made in its own encoding.
            used = [b for b in item.source.bands if b.band.role in FORMULAS[index].roles]
            require_no_offset(used, index, item.name, bool(item.source.unknown_offset))
        scenes.append(item.source.scene(item.name, chosen + further, options, item.remarks))
    measured = wanted.full_recipe.measured if wanted else scenes[0].bands
    if wanted and wanted.may_be_from_exports and ".SR_B" in str(scenes[0].files).upper():
        measured = [replace(b, units=None) if b.units == DIGITAL_NUMBERS else b for b in measured]
    if odd := [scene.name for scene in scenes if len(scene.bands) != len(measured)]:
        raise InputError(
            f"{odd[0]} has more or fewer bands for {listing(indices)} than are needed: "
            f"{listing(band.label for band in measured)}. Choose its bands with --bands."
        )
    require_blendable(scenes)
    if len(scenes) > 1:
        require_alike({i.name: (i.source, at) for i, at in zip(scene_files, choices, strict=True)})
    assumed = _assumed_scale(scenes[0], measured, scene_files[0].source) if wanted else None
    scenes = [
        replace(rescaled(scene, measured, item.remarks), assumed_scale=assumed)
        for scene, item in zip(scenes, scene_files, strict=True)
    ]
    return scenes, Recipe(tuple(measured), len(choices[0]))


def _assumed_scale(scene: Scene, wanted: Sequence[Band], source: BandFiles) -> Assumption:
    """How safe it is to take values of unknown scale as being in a model's encoding."""
    ours, theirs = ([*map(has_unknown_scale, bands)] for bands in (scene.bands, wanted))
    if not any(ours + theirs):
        return None
    return "doubtful" if ours != theirs or source.unknown_offset else "likely"


def _align_roles(scenes: Sequence[SceneFiles], wanted: ModelInputs | None) -> None:
    others = (
        [wanted.kept_bands] if wanted else [[b.band for b in item.source.bands] for item in scenes]
    )
    if any(map(has_only_narrow_nir, others)):
        for item in scenes:
            item.source.use_narrow_nir()


def _require_known_offsets(scenes: Sequence[SceneFiles]) -> None:
    unknown = [item.name for item in scenes if item.source.unknown_offset]
    if unknown and len(scenes) > 1 and not are_one_processing([item.source for item in scenes]):
        raise InputError(
            "The scenes cannot be combined, since nothing shows whether these have Sentinel-2's "
            f"offset of 1000: {listing(unknown, 4)}. {STATE_IT}"
        )


def _matched(
    scenes: Sequence[SceneFiles], options: SceneOptions, wanted: ModelInputs
) -> list[list[int]]:
    choices = [
        match_bands(wanted, item.source.bands, options.bands, item.name, item.remarks)
        for item in scenes
    ]
    if len(scenes) == 1:  # Among several scenes, the others fill in for an empty band.
        [item] = scenes
        _without_empty(item.source, choices[0], item.name, options, item.remarks, are_needed=True)
    return choices


def _chosen(scenes: Sequence[SceneFiles], options: SceneOptions) -> list[list[int]]:
    """Choose the first scene's bands by --bands, and find the same bands in the other scenes."""
    name, source, remarks = scenes[0].name, scenes[0].source, scenes[0].remarks
    chosen = choose_bands(source.bands, options.bands, name)
    unused = [item.band.label for at, item in enumerate(source.bands) if at not in chosen]
    if unused and not options.bands:
        remarks.note(f"Not used as features unless --bands names them: {listing(unused)}.")
    limits.require_at_most(
        len(chosen), limits.BANDS, f"Bands of {name}", "Choose some with --bands."
    )
    chosen = _without_empty(source, chosen, name, options, remarks, are_needed=False)
    if len(scenes) > 1:
        offered = {item.name: item.source.bands for item in scenes}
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
