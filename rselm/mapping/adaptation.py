"""Match the bands of a scene to those of the scene that trained a model, for --adapt."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.base.messages import counted
from rselm.errors import InputError
from rselm.features.box_filter import trim
from rselm.gis.antimeridian import world_width
from rselm.gis.grid import Window
from rselm.mapping.scene_sample import read_squares, sample_scene
from rselm.model.classes import Classes
from rselm.model.model import Model, Reference
from rselm.running.run import Run
from rselm.scenes.rescaled import converted
from rselm.scenes.scene import Scene
from rselm.scenes.units import STATE_IT, are_same_encoding, has_unknown_scale, value_range

SQUARES, SQUARE_SIDE = 128, 32
# The reference holds at most this many pixels, and this many band values.
PIXELS, VALUES = 4096, 1_000_000
# Quartiles of fewer pixels than this are too uncertain.
LEAST_SHARED = 100


def with_reference(run: Run, scene: Scene, model: Model) -> Model:
    """The model with clear pixels from all over this scene, if it has any.

    The same squares of the scene also tell a model of classes how common each class is.
    """
    # A scene of fewer squares gives more pixels from each.
    squares, grid = min(SQUARES, -(-scene.extent.size // SQUARE_SIDE**2)), scene.grid
    each, target = max(min(PIXELS, VALUES // len(scene.bands)) // squares, 1), model.target
    halo = model.pipeline.halo

    def take(square: Window, values: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, ...]:
        down, across = np.nonzero(trim(valid, halo))
        pixel_ids = (square.top + down) * grid.width + square.left + across
        # A square that is partly valid gives fewer pixels, so that all pixels have the same chance.
        count = -(-each * len(down) // SQUARE_SIDE**2)
        chosen = np.argsort(random_keys(pixel_ids, 0))[:count]
        bands = trim(values, halo)[:, down[chosen], across[chosen]].T.astype(float)
        scores = model.scores(model.main_method, *model.pipeline.features.compute(values, valid))
        return pixel_ids[chosen], bands, scores[:, down, across].argmax(axis=0)

    if not (parts := sample_scene(run, scene, take, SQUARES, SQUARE_SIDE, halo)):
        return model
    pixel_ids, values, winners = map(np.concatenate, zip(*parts, strict=True))
    if isinstance(target, Classes):
        shares = np.bincount(winners, minlength=target.outputs) / len(winners)
        target = replace(target, shares=shares.tolist())
    crs = grid.crs.to_wkt() if grid.crs else None
    reference = Reference(grid.height, grid.width, grid.transform[:6], crs, pixel_ids, values)
    return replace(model, target=target, reference=reference)


def require_same_encoding(run: Run, scene: Scene, model: Model) -> None:
    """If a scale is unknown, refuse a scene whose values are not like the training scene's."""
    if not (scene.assumed_scale and model.reference):
        return
    # The dates' bands come first. Indices and further layers do not have the scene's scale.
    recipe = model.inputs.full_recipe
    count = recipe.kept * max(len(recipe.dates), 1)
    is_doubtful = scene.assumed_scale == "doubtful"
    here, trained = scene.sample()[:, :count], model.reference.values[:, :count]
    if are_same_encoding(trained, here, is_doubtful):
        return
    # A part of the training scene, such as a lake, can be unlike the whole of it.
    shared, before = (values[:, :count] for values in _shared_ground(run, scene, model.reference))
    if len(shared) and are_same_encoding(before, shared, is_doubtful):
        return
    is_known = not any(map(has_unknown_scale, recipe.measured))
    remedy = STATE_IT if is_known else "Train again with --scale, and give this scene's too."
    raise InputError(
        f"The scale of {scene.name if is_known else 'the training scene'} is unknown, and the "
        f"values to map, {value_range(here)}, are unlike the model's, {value_range(trained)}. "
        f"{remedy} Or add --adapt."
    )


def adapted(run: Run, scene: Scene, model: Model, unmasked: Callable[[], Scene]) -> Scene:
    """The scene with each band's median and quartile range matched to the training scene's.

    ``unmasked`` opens the scene without --mask, which can hide the ground that the two share.
    """
    if (reference := model.reference) is None:
        raise InputError(
            "--adapt needs a sample of the training scene, which this model does not hold. "
            "Train the model again."
        )
    enough = min(LEAST_SHARED, len(reference.values))
    here, trained = _shared_ground(run, scene, reference)
    if len(here) < enough and scene.has_area_mask:
        here, trained = _shared_ground(run, unmasked(), reference)
    if len(here) >= enough:
        run.remarks.note(
            f"Adapted to the training scene, from {counted(len(here), 'place')} clear in both."
        )
    elif sample := with_reference(run, scene, replace(model, reference=None)).reference:
        here, trained = sample.values, reference.values
        run.remarks.warn(
            f"{scene.name} shares too little clear ground with the training scene, so --adapt "
            "compared them as wholes. That is right only if both have the same mix of land cover."
        )
    else:
        return scene  # No pixel is valid, and mapping will say why.
    # Further layers, such as elevation, come last. They do not change with the date.
    recipe = model.inputs.recipe
    layers = sum(len(layer.features) for layer in recipe.extras) if recipe else 0
    conversions = _matching(here, trained)[: len(scene.bands) - layers]
    return converted(scene, (*conversions, *[(1.0, 0.0)] * layers))


def _shared_ground(run: Run, scene: Scene, reference: Reference) -> tuple[np.ndarray, np.ndarray]:
    """The scene's values and the reference's, at its places that are clear in the scene."""
    grid = scene.grid
    cells = grid.cells_under(
        reference.grid, reference.pixel_ids.astype("int64"), world_width(grid.crs)
    )
    inside = np.flatnonzero(((cells >= 0) & (cells < (grid.width, grid.height))).all(axis=1))
    pixels = [Window(0, 0, 1, 1).moved(int(row), int(column)) for column, row in cells[inside]]
    read = read_squares(run, scene, pixels, lambda _, values, __: values.ravel().astype(float))
    clear = [at for at, values in enumerate(read) if values is not None]
    return np.array([read[at] for at in clear]), reference.values[inside[clear]]


def _matching(here: np.ndarray, trained: np.ndarray) -> list[tuple[float, float]]:
    """For each band, the gain and the offset that give ``here`` the quartiles of ``trained``."""
    (low, middle, high), (bottom, wanted, top) = (
        np.quantile(values, [0.25, 0.5, 0.75], axis=0) for values in (here, trained)
    )
    # A band that is mostly one value has no spread to match, so it is only shifted.
    gains = np.divide(
        top - bottom, high - low, np.ones_like(low), where=(high > low) & (top > bottom)
    )
    return list(zip(gains.tolist(), (wanted - gains * middle).tolist(), strict=True))
