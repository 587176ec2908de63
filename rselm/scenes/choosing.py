"""Choose the same bands from the files of each scene, and bring them to one encoding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from rselm.base import limits
from rselm.base.bands import DIGITAL_NUMBERS, Band
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.raster_file import FileBand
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
    usual_values,
)


@dataclass(frozen=True)
class BandChoice:
    """What some scenes have settled. A scene that is opened later is brought to the same bands."""

    options: SceneOptions
    indices: Sequence[str]
    wanted: ModelInputs | None
    peers: Sequence[SceneFiles]  # Those scenes, before their scales were settled.
    offered: Sequence[FileBand]  # The bands of the first, and the positions of the chosen ones.
    chosen: list[int]
    first: Scene  # In its own encoding.
    levels: dict[str, np.ndarray]  # The usual values of one whose scale is unknown.
    recipe: Recipe

    @property
    def fingerprint(self) -> object:
        """It stays the same if other scenes of the same kinds have made the choice."""
        kinds = {tuple(band.band for band in peer.source.bands) for peer in self.peers}
        return self.options, self.indices, self.wanted, self.recipe, self.chosen, kinds

    def scene(self, item: SceneFiles) -> Scene:
        _settle([*map(_copy, self.peers), item], self.options, self.wanted)
        bands, name = item.source.bands, item.name
        if self.wanted:
            chosen = match_bands(self.wanted, bands, self.options.bands, name, item.remarks)
        else:
            offered = {"the other scenes": self.offered, name: bands}
            chosen = shared_bands(offered, self.chosen, True, item.remarks)[1]
        scene = _scene(item, chosen, self.options, self.indices, self.wanted)
        _require_as_many([scene], self.recipe.measured, self.indices)
        require_blendable([self.first, scene])
        require_alike(self.levels | usual_values({name: (item.source, chosen)}))
        return rescaled(scene, self.recipe.measured, item.remarks)


def scenes_with_bands(
    scene_files: Sequence[SceneFiles],
    options: SceneOptions,
    indices: Sequence[str],
    wanted: ModelInputs | None,
) -> tuple[list[Scene], BandChoice]:
    """Open each scene with the same bands in the same encoding."""
    peers, first = [*map(_copy, scene_files)], scene_files[0].source
    _settle(scene_files, options, wanted)
    choices = _matched(scene_files, options, wanted) if wanted else _chosen(scene_files, options)
    pairs = list(zip(scene_files, choices, strict=True))
    scenes = [_scene(item, chosen, options, indices, wanted) for item, chosen in pairs]
    measured = wanted.full_recipe.measured if wanted else scenes[0].bands
    if wanted and wanted.may_be_from_exports and ".SR_B" in str(scenes[0].files).upper():
        measured = [replace(b, units=None) if b.units == DIGITAL_NUMBERS else b for b in measured]
    _require_as_many(scenes, measured, indices)
    require_blendable(scenes)
    levels = usual_values({item.name: (item.source, at) for item, at in pairs if len(pairs) > 1})
    require_alike(levels)
    choice = BandChoice(
        options, indices, wanted, peers, first.bands, choices[0], scenes[0],
        dict(islice(levels.items(), 1)), Recipe(tuple(measured), len(choices[0])),
    )  # fmt: skip
    assumed = _assumed_scale(scenes[0], measured, first) if wanted else None
    return [
        replace(rescaled(scene, measured, item.remarks), assumed_scale=assumed)
        for scene, item in zip(scenes, scene_files, strict=True)
    ], choice


def _copy(item: SceneFiles) -> SceneFiles:
    return replace(item, source=replace(item.source, bands=[*item.source.bands]))


def _settle(
    scenes: Sequence[SceneFiles], options: SceneOptions, wanted: ModelInputs | None
) -> None:
    """Settle the roles and scales that one scene alone can leave open."""
    _align_roles(scenes, wanted)
    settle_scales([item.source for item in scenes], options.scale)
    _require_known_offsets(scenes)


def _scene(
    item: SceneFiles,
    chosen: list[int],
    options: SceneOptions,
    indices: Sequence[str],
    wanted: ModelInputs | None,
) -> Scene:
    further = further_bands(item.source.bands, chosen, indices, item.name)
    for index in () if wanted else indices:  # A model's indices are made in its own encoding.
        used = [band for band in item.source.bands if band.band.role in FORMULAS[index].roles]
        require_no_offset(used, index, item.name, bool(item.source.unknown_offset))
    return item.source.scene(item.name, chosen + further, options, item.remarks)


def _require_as_many(
    scenes: Sequence[Scene], measured: Sequence[Band], indices: Sequence[str]
) -> None:
    if odd := [scene.name for scene in scenes if len(scene.bands) != len(measured)]:
        raise InputError(
            f"{odd[0]} has more or fewer bands for {listing(indices)} than are needed: "
            f"{listing(band.label for band in measured)}. Choose its bands with --bands."
        )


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
