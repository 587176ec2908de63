"""Open each scene of a location with the same bands. A large catalogue's are only listed."""

import re
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.gis.output_grid import output_grid
from rselm.gis.stac import Item
from rselm.options.scenes import SceneOptions
from rselm.results import AssetUse
from rselm.scenes.acquisition import has_date
from rselm.scenes.asset_uses import asset_uses
from rselm.scenes.choosing import BandChoice, scenes_with_bands
from rselm.scenes.dated_bands import split_by_date
from rselm.scenes.describing import describe
from rselm.scenes.finding.assets import Asset, Request, each
from rselm.scenes.finding.items import LACKING
from rselm.scenes.finding.scenes import SceneFiles, find_scenes
from rselm.scenes.layers.clouds import add_clouds, names_file
from rselm.scenes.layers.own_clouds import apply_own_clouds
from rselm.scenes.recipe import ModelInputs, Recipe
from rselm.scenes.scene import Scene

if TYPE_CHECKING:
    from rselm.scenes.finding.catalogue import Entry

# Up to this many items are all opened before any work, so that a faulty one is found at once.
MOST_OPENED = 100
# These options say how one scene is read. The others can hold what no worker can be sent.
_READING = ("bands", "band_names", "scale", "nodata", "keep_clouds", "clouds", "clear")


class Sources(NamedTuple):
    scenes: list[Scene]
    recipe: Recipe
    uses: Callable[[Container[str]], tuple[AssetUse, ...]]  # It takes the kept scenes' names.


def open_sources(
    location: Any,
    request: Request,
    options: SceneOptions,
    indices: Sequence[str],
    wanted: ModelInputs | None,
    remarks: Remarks,
) -> Sources:
    open_items = partial(_open_items, location, request, options, indices, wanted)
    if not request.combines:
        return open_items(None, remarks)[0]
    from rselm.scenes.finding import catalogue  # A run on one scene is spared this import.

    every = catalogue.read_catalogue(location, remarks)
    entries = catalogue.near_mask(every, options.mask)
    near = set(entries)
    if far := [entry.name for entry in every if entry not in near]:
        remarks.note(f"Left out, because they do not touch the mask: {listing(far)}.")
    # Masks in files are paired with the scenes by looking at all of both.
    can_wait = all(entry.footprint for entry in entries) and not any(
        map(names_file, options.clouds or ())
    )
    if len(entries) > MOST_OPENED and can_wait:
        from rselm.scenes.combining.listed import listed_scenes

        sample, own = catalogue.sampled(entries), Remarks()
        sources, choice = open_items([entry.item for entry in sample], own)
        by_name = {scene.name: scene for scene in sources.scenes}
        opened = {entry: by_name[entry.name] for entry in sample if entry.name in by_name}
        grids = {name: scene.grid for name, scene in by_name.items()}
        grid = output_grid(grids, options.crs, options.resolution)
        # Each item numbers its bands in its own way, so later ones are asked for them by name.
        if request.bands and not wanted:
            request = replace(request, bands=[b.role or b.name for b in choice.recipe.measured])
        reading = SceneOptions().replaced(**{name: getattr(options, name) for name in _READING})
        choice = replace(choice, options=reading)
        if len(opened) == len(by_name) and (
            listed := listed_scenes(
                entries, opened, grid, partial(_open_late, request, choice), own
            )
        ):
            for texts in (own.notes, own.warnings):  # They count only the scenes of the sample.
                texts[:] = (
                    re.sub(r"\d+ other scenes?\.$", "other scenes.", text) for text in texts
                )
            own.warnings = [text for text in own.warnings if not text.startswith(LACKING)]
            remarks.fold([own])
            return sources._replace(scenes=listed)
    return open_items([entry.item for entry in entries], remarks)[0]


def _open_items(
    location: Any,
    request: Request,
    options: SceneOptions,
    indices: Sequence[str],
    wanted: ModelInputs | None,
    items: list[Item] | None,
    remarks: Remarks,
) -> tuple[Sources, BandChoice]:
    """Open these items of a catalogue, or without any, all that the location holds."""
    found, assets = find_scenes(location, request, remarks, items)
    # A model whose bands have dates in their names was trained on such a stack as a whole.
    if request.combines and not (wanted and all(has_date(b.name) for b in wanted.kept_bands)):
        found = [scene for item in found for scene in split_by_date(item)]
    if wanted and wanted.full_recipe.dates and len(found) == 1 and not options.combine:
        raise InputError(
            f"The model needs scenes of several dates, but {found[0].name} is one scene. It was "
            f"trained on {listing(wanted.full_recipe.dates)}. Give such dates of any year."
        )
    _prepare(found, assets, options, wanted, remarks)
    scenes, choice = scenes_with_bands(found, options, indices, wanted)
    remarks.fold([item.remarks for item in found], [item.name for item in found])
    return Sources(scenes, choice.recipe, partial(asset_uses, assets, found, scenes)), choice


def _open_late(request: Request, choice: BandChoice, entry: "Entry", remarks: Remarks) -> Scene:
    found, assets = find_scenes(entry.name, request, remarks, [entry.item])
    _prepare(found, assets, choice.options, choice.wanted, remarks)
    scene = choice.scene(found[0])
    remarks.fold([found[0].remarks])
    return scene


def _prepare(
    found: Sequence[SceneFiles],
    assets: dict[Asset, str],
    options: SceneOptions,
    wanted: ModelInputs | None,
    remarks: Remarks,
) -> None:
    """Say what each scene's bands are, and give it its cloud masks."""
    each(partial(describe, options=options, wanted=wanted), found, assets)
    add_clouds(found, options.clouds or (), options.clear or (), remarks)
    each(partial(apply_own_clouds, keep_clouds=options.keep_clouds), found, assets)
