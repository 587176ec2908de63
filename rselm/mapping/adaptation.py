"""Compare a scene with the one that a model was trained on: --adapt, and classes that vanish."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rselm.accuracy.sampling import random_keys
from rselm.core.messages import Remarks, counted, listing
from rselm.core.results import MappedArea, Result
from rselm.errors import InputError
from rselm.features.box_filter import trim
from rselm.gis.antimeridian import world_width
from rselm.gis.grid import Window
from rselm.mapping.pipeline import Pipeline
from rselm.mapping.scene_sample import read_squares, sample_scene
from rselm.model.model import Model
from rselm.model.reference import Reference
from rselm.running.run import Run
from rselm.scenes.rescaled import converted
from rselm.scenes.scene import Scene

SQUARES, SQUARE_SIDE = 128, 32
# The reference holds at most this many pixels, and this many band values.
PIXELS, VALUES = 4096, 1_000_000
# Quartiles of fewer pixels than this are too uncertain.
LEAST_SHARED = 100
# A class has all but vanished if it has less than this fraction of its share in training.
VANISHED = 0.1


def with_reference(run: Run, scene: Scene, model: Model) -> Model:
    """The model with a sample of its training scene."""
    return replace(model, reference=_sample(run, scene, model))


def adapted(run: Run, scene: Scene, model: Model, unmasked: Callable[[], Scene]) -> Scene:
    """The scene with each band's median and quartile range matched to the training scene's.

    ``unmasked`` opens the scene without --mask, which can hide the ground that the two share.
    """
    if (reference := model.reference) is None:
        raise InputError(
            "--adapt needs a sample of the training scene, which the models of rselm 1.0.0 do not "
            "hold. Train the model again."
        )
    enough = min(LEAST_SHARED, len(reference.values))
    own, theirs = _shared_ground(run, scene, reference)
    if len(own) < enough and scene.has_area_mask:
        own, theirs = _shared_ground(run, unmasked(), reference)
    if len(own) >= enough:
        run.remarks.note(
            f"Adapted to the training scene, from {counted(len(own), 'place')} clear in both."
        )
    elif sample := _sample(run, scene, model):
        own, theirs = sample.values, reference.values
        run.remarks.warn(
            f"{scene.name} shares too little clear ground with the training scene, so --adapt "
            "compared them as wholes. That is right only if both have the same mix of land cover."
        )
    else:
        return scene  # No pixel is valid, and mapping will say why.
    # Further layers, such as elevation, come last. They do not change with the date.
    recipe = model.inputs.recipe
    layers = sum(len(layer.bands) for layer in recipe.extras) if recipe else 0
    conversions = _matching(own, theirs)[: len(scene.bands) - layers]
    return converted(scene, (*conversions, *[(1.0, 0.0)] * layers))


def warn_of_vanished_classes(
    model: Model, training: Result, areas: Sequence[MappedArea], is_adapted: bool, remarks: Remarks
) -> None:
    """``areas`` are those of the new map."""
    if before := training.methods[0].areas:
        source, amounts = "training scene", [area.pixels for area in before]
    elif model.reference:
        source, amounts = "training scene", model.reference.shares.tolist()
    else:
        source, amounts = "labels", [item.labelled_pixels for item in training.classes]
    now = np.array([area.pixels for area in areas]) / sum(area.pixels for area in areas)
    then = np.array(amounts[: len(areas)]) / (sum(amounts) or 1)
    if vanished := [
        f"{name} ({new:.1%} here, {old:.1%} of the {source})"
        for name, new, old in zip(model.target.legend.titles, now, then, strict=True)
        if new < VANISHED * old
    ]:
        can_adapt = model.reference and not is_adapted
        remedy = "try --adapt, or train on this scene" if can_adapt else "train on this scene"
        remarks.alert(
            f"All but vanished from this map: {listing(vanished)}. Unless that is true on the "
            f"ground, the model does not fit this scene: {remedy}."
        )


def _sample(run: Run, scene: Scene, model: Model) -> Reference | None:
    pipeline, classes = Pipeline.of(model.features, model.steps), len(model.target.legend)
    method, predictor = next(iter(model.predictors.items()))
    pipeline, most = pipeline.with_offsets(model.offsets.get(method)), VALUES // len(scene.bands)
    # A scene of fewer squares gives more pixels from each.
    squares = min(SQUARES, -(-scene.extent.size // SQUARE_SIDE**2))
    each = max(min(PIXELS, most) // squares, 1)

    def take(square: Window, values: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, ...]:
        winners = pipeline.classes(predictor, *pipeline.features.compute(values, valid))
        down, across = np.nonzero(trim(valid, pipeline.halo))
        pixel_ids = (square.top + down) * scene.grid.width + square.left + across
        # A square that is partly valid gives fewer pixels, so that all pixels have the same chance.
        count = -(-each * len(down) // SQUARE_SIDE**2)
        chosen = np.argsort(random_keys(pixel_ids, 0))[:count]
        return (
            pixel_ids[chosen],
            trim(values, pipeline.halo)[:, down[chosen], across[chosen]].T.astype(float),
            np.bincount(winners[down, across], minlength=classes)[None],
        )

    if not (parts := sample_scene(run, scene, take, SQUARES, SQUARE_SIDE, pipeline.halo)):
        return None
    pixel_ids, values, counts = map(np.concatenate, zip(*parts, strict=True))
    return Reference(scene.grid, pixel_ids, values, counts.sum(axis=0) / counts.sum())


def _shared_ground(run: Run, scene: Scene, reference: Reference) -> tuple[np.ndarray, np.ndarray]:
    """The scene's values and the reference's, at its places that are clear in the scene."""
    grid = scene.grid
    cells = grid.cells_under(reference.grid, reference.pixel_ids, world_width(grid.crs))
    inside = np.flatnonzero(((cells >= 0) & (cells < (grid.width, grid.height))).all(axis=1))
    pixels = [Window(0, 0, 1, 1).moved(int(row), int(column)) for column, row in cells[inside]]
    found = read_squares(run, scene, pixels, lambda _, values, __: values.ravel().astype(float))
    clear = [at for at, values in enumerate(found) if values is not None]
    return np.array([found[at] for at in clear]), reference.values[inside[clear]]


def _matching(own: np.ndarray, theirs: np.ndarray) -> list[tuple[float, float]]:
    """For each band, the gain and the offset that give ``own`` the quartiles of ``theirs``."""
    (low, middle, high), (bottom, wanted, top) = (
        np.quantile(values, [0.25, 0.5, 0.75], axis=0) for values in (own, theirs)
    )
    # A band that is mostly one value has no spread to match, so it is only shifted.
    gains = np.divide(
        top - bottom, high - low, np.ones_like(low), where=(high > low) & (top > bottom)
    )
    return list(zip(gains.tolist(), (wanted - gains * middle).tolist(), strict=True))
