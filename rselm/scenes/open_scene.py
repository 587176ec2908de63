"""Open whatever the user gives as a scene: one scene or several, with their further layers."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

from rselm.base import limits
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError, OptionError
from rselm.gis.grid import Grid
from rselm.gis.output_grid import output_grid, require_compact, window_on
from rselm.options.parsers import sets_fill_aside
from rselm.options.scenes import SceneOptions
from rselm.scenes.area_mask import Area, masked, read_area
from rselm.scenes.finding.assets import Request
from rselm.scenes.finding.patterns import rasters_named
from rselm.scenes.finding.scenes import find_scenes, scene_name
from rselm.scenes.layers.clouds import cloud_files, names_file
from rselm.scenes.layers.indices import FORMULAS, with_indices
from rselm.scenes.open_sources import open_sources
from rselm.scenes.recipe import ExtraLayer, ModelInputs
from rselm.scenes.scene import Scene


def open_scene(
    location: Any,
    options: SceneOptions,
    remarks: Remarks,
    wanted: ModelInputs | None = None,
    labels: Sequence[Any] = (),
) -> Scene:
    """The scene with the bands that the options name, or with those that a model wants.

    The files in ``labels`` are skipped when a folder or a pattern is searched for scenes.
    """
    if options.crop and options.mask is None:
        raise OptionError("--crop cuts the grid to --mask. Add --mask FILE.")
    if options.clear and not options.clouds:
        raise OptionError("--clear names the clear values of the masks of --clouds. Add --clouds.")
    indices = _indices(options, wanted)
    request = _request(options, wanted, labels)
    scenes, recipe, uses_for = open_sources(location, request, options, indices, wanted, remarks)
    if options.combine in ("mosaic", "median") and len(scenes) == 1:
        remarks.note(f"There is only one scene, {scenes[0].name}, so --combine changes nothing.")
    how = options.combine or _implied_combination(scenes, wanted, remarks)
    scenes, grid, mask = _on_one_grid(scenes, options, remarks)
    uses = uses_for({scene.name for scene in scenes})

    def indexed(scene: Scene) -> Scene:
        return with_indices(scene, indices, recipe.kept, remarks) if indices else scene

    needed = wanted.full_recipe.extras if wanted else None
    if how or indices or options.extra:  # The bands must say how the converted values are encoded.
        bands = list(recipe.measured)
        scenes = [replace(scene, bands=bands) for scene in scenes]
    # Each import takes a few milliseconds, which a run on one plain scene is spared.
    scene, extras = scenes[0], tuple[ExtraLayer, ...]()
    if how:
        from rselm.scenes.combining.combined import combined

        dates = wanted.full_recipe.dates if wanted else ()
        scene = combined(scene_name(location), scenes, how, grid, dates, remarks, indexed)
    elif grid != scene.grid:
        from rselm.scenes.combining.placing import placed

        scene = indexed(placed(scene, grid))
    else:
        scene = indexed(scene)
    if options.extra or needed:
        from rselm.scenes.layers.extras import with_extras

        paths = rasters_named(options.extra or (), "layer")
        mapped = mask.extent if mask else grid.window
        scene, extras = with_extras(
            scene, paths, needed, mapped, not sets_fill_aside(options.nodata), remarks
        )
    if scene.dates or indices or extras or how == "percentiles":
        limits.require_at_most(
            len(scene.bands), limits.DATED_BANDS, "Bands, indices and layers", "Use fewer."
        )
        scene = replace(
            scene, recipe=replace(recipe, dates=scene.dates, indices=indices, extras=extras)
        )
    return masked(replace(scene, assets=uses), mask, options.exclude, remarks)


def input_files(location: Any, options: SceneOptions, splits: bool) -> list[str]:
    """The files of a scene and of its further layers. A batch watches them for changes."""
    request = replace(_request(options, None, ()), combines=splits)
    sources = [item.source for item in find_scenes(location, request, Remarks())[0]]
    files = [file for source in sources for file in source.files]
    layers = [x.path for source in sources for x in source.cloud_layers if os.path.isfile(x.path)]  # noqa: PTH113
    return [*dict.fromkeys(files + layers), *_layer_files(options)]


def _layer_files(options: SceneOptions) -> list[str]:
    return cloud_files(options.clouds or ()) + rasters_named(options.extra or (), "layer")


def _request(options: SceneOptions, wanted: ModelInputs | None, labels: Sequence[Any]) -> Request:
    if (
        wanted
        and options.combine
        and (options.combine == "dates") != bool(wanted.full_recipe.dates)
    ):
        raise InputError(
            f"The model was trained on {len(wanted.full_recipe.dates)} dates. Use --combine dates."
            if wanted.full_recipe.dates
            else "The model was not trained with --combine dates. Use mosaic or median."
        )
    if wanted and options.combine and "percentiles" in {options.combine} ^ {wanted.combine}:
        raise InputError(
            "The model was trained with --combine percentiles. Use that, or leave --combine out."
            if wanted.combine == "percentiles"
            else "The model was not trained with --combine percentiles. Use mosaic or median."
        )
    given = (options.mask, options.exclude, *labels)
    others = [str(item) for item in given if isinstance(item, str | os.PathLike)]
    needed = [band.role or band.name for band in wanted.full_recipe.measured] if wanted else ()
    further = [role for index in options.index or () for role in FORMULAS[index].roles]
    return Request(
        combines=bool(options.combine or (wanted and wanted.combine)),
        others=others + _layer_files(options),
        bands=options.bands or needed,
        further=further + [entry for entry in options.clouds or () if not names_file(entry)],
    )


def _implied_combination(
    scenes: Sequence[Scene], wanted: ModelInputs | None, remarks: Remarks
) -> str | None:
    if len(scenes) == 1 and not (wanted and wanted.combine == "percentiles"):
        return None
    if wanted and wanted.combine:
        remarks.note(f"The scenes are combined as in training, by --combine {wanted.combine}.")
        return wanted.combine
    remarks.note(f"The {len(scenes)} tiles lie side by side, so they are mapped as one scene.")
    return "mosaic"


def _indices(options: SceneOptions, wanted: ModelInputs | None) -> tuple[str, ...]:
    if not wanted:
        return options.index or ()
    if unknown := [name for name in options.index or () if name not in wanted.full_recipe.indices]:
        raise InputError(
            f"The model was trained without {listing(unknown)}. Leave --index out, since a model "
            "computes its own indices."
        )
    return wanted.full_recipe.indices


def _on_one_grid(
    scenes: list[Scene], options: SceneOptions, remarks: Remarks
) -> tuple[list[Scene], Grid, Area | None]:
    """The scenes that touch the mask, the output's grid, and the mask on it."""
    grid, mask = scenes[0].grid, options.mask
    if len(scenes) > 1 or options.crs or options.resolution:
        grid = output_grid(
            {scene.name: scene.grid for scene in scenes}, options.crs, options.resolution
        )
    inside = None if mask is None else read_area(mask, grid, remarks)
    if len(scenes) > 1:
        windows = [window_on(grid, scene.grid) for scene in scenes]
        touches = [not inside or bool(window.overlap(inside.extent).size) for window in windows]
        if not any(touches):
            raise InputError("The mask lies between the scenes, and touches none. Check --mask.")
        if not all(touches):
            far = (scene.name for scene, is_in in zip(scenes, touches, strict=True) if not is_in)
            remarks.note(f"Left out, because they do not touch the mask: {listing(far)}.")
            return _on_one_grid(list(compress(scenes, touches)), options, remarks)
        require_compact(grid, windows)
    if inside and options.crop:
        grid = grid.part(inside.smallest_window())
        inside = read_area(mask, grid, remarks)
    return scenes, grid, inside
