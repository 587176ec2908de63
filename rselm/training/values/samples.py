"""Open the plots of some scenes, read them, and decide which are held out together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rselm.accuracy.blocks import block_folds, block_side, blocks_of
from rselm.base import limits
from rselm.base.messages import Remarks, counted, listing
from rselm.errors import InputError
from rselm.gis.ground_area import GroundArea
from rselm.labels.plots.open_plots import RasterPlots, open_plots
from rselm.labels.plots.plots import PlotRequest, Plots
from rselm.model.pipeline import Pipeline
from rselm.model.values import limited
from rselm.options.commands import Regress, Train
from rselm.options.parsers import names
from rselm.options.training import RegressorOptions
from rselm.report.viewer import length_text
from rselm.results import Validation
from rselm.running.run import Run
from rselm.scenes.scene import Scene
from rselm.training.evaluation import FOLDS
from rselm.training.inputs import Inputs
from rselm.training.pooling import IDS_PER_SCENE, cells_in_first, warn_of_other_units
from rselm.training.values.observations import Observations, read_observations

FEWEST_PLOTS, FEW_PLOTS = 8, 30
# A block is at least this many pixels wide, and as wide as two plots' neighbourhoods.
SMALLEST_BLOCK = 3


@dataclass(frozen=True)
class PlotSamples:
    inputs: Inputs[Plots]
    pipeline: Pipeline  # Its features are those of the plots.
    plots: Observations  # Their places are all on the first scene's grid.
    blocks: np.ndarray  # Of each plot.
    folds: np.ndarray
    design: Validation
    validation: Observations | None  # The plots of --validation, which are then the tested ones.
    validation_blocks: np.ndarray

    @property
    def fields(self) -> list[str]:
        return self.inputs.labels[0].fields


def open_inputs(
    scenes: list[Scene], locations: Sequence[Any], options: Regress | Train, remarks: Remarks
) -> Inputs[Plots]:
    """Open the plots at ``locations``, each on its scene's grid."""
    fields, table = (
        names(options.field) if options.field else None,
        (options.layer, options.encoding),
    )
    request = PlotRequest(locations[0], fields, *table, options.labels_crs, is_cropped=options.crop)
    first, validation = open_plots(request, scenes[0].grid, remarks), None
    limits.require_at_most(len(first.fields), limits.FIELDS, "Fields", "Map fewer at a time.")
    # A raster's field can be named after its file, which says nothing about another file.
    request = (
        request if isinstance(first, RasterPlots) else replace(request, fields=tuple(first.fields))
    )
    others = [
        open_plots(replace(request, location=location), scene.grid, remarks)
        for scene, location in zip(scenes[1:], locations[1:], strict=True)
    ]
    if odd := [plots.name for plots in others if len(plots.fields) != len(first.fields)]:
        raise InputError(f"{odd[0]} has other fields than {first.name}. Choose some with --field.")
    if options.validation is not None:
        request = PlotRequest(
            options.validation,
            names(options.validation_field) if options.validation_field else request.fields,
            options.validation_layer,
            options.encoding,
            fallback_crs=options.labels_crs,
            role="validation plots",
            flag="--validation-",
            is_cropped=options.crop,
        )
        validation = open_plots(request, scenes[0].grid, remarks)
        if len(validation.fields) != len(first.fields):
            raise InputError("Give one --validation-field for each --field, in the same order.")
    return Inputs(scenes, [first, *others], validation, options)


def sample(
    run: Run, inputs: Inputs[Plots], pipeline: Pipeline, options: RegressorOptions
) -> PlotSamples:
    """Read the features of the plots, and group the plots into blocks and folds."""
    scene, plots = inputs.scenes[0], _pooled(run.part(0, 0.8), inputs, pipeline, options.seed)
    ground = GroundArea(scene.grid)
    metres = math.sqrt(1e4 * ground.pixel_hectares) if ground.is_known else None
    if options.block_size:
        side = options.block_size / (metres or scene.grid.pixel_size[0])
    else:
        span = max(2 * options.context - 1, *(opened.pixel_span for opened in inputs.labels))
        side = block_side(plots.places, max(SMALLEST_BLOCK, 2 * span))
    blocks = blocks_of(plots.places, side)
    folds = block_folds(blocks, FOLDS, options.seed)
    source = listing(dict.fromkeys(opened.name for opened in inputs.labels))
    for name, values in zip(inputs.labels[0].fields, plots.values.T, strict=True):
        _check_field(run, options, name, source, values, folds)
    size = length_text(float(f"{side * metres:.2g}")) if metres else f"{side:.0f} pixels"
    count = len(np.unique(folds))
    description = f"Cross-validated in {count} folds that hold out blocks of about {size}"
    design = Validation("blocks", description, len(plots), int(blocks.max()) + 1, count)
    separate, separate_blocks = None, blocks[:0]
    if other := inputs.validation:
        separate = read_observations(run.part(0.8, 1), scene, other, pipeline, options.seed)
        separate = _without_shared(run, separate, plots, other)
        separate_blocks = blocks_of(separate.places, side)
        description = f"Tested on the independent plots of {other.name}"
        design = Validation("file", description, len(separate), int(separate_blocks.max()) + 1)
    return PlotSamples(inputs, pipeline, plots, blocks, folds, design, separate, separate_blocks)


def _pooled(run: Run, inputs: Inputs[Plots], pipeline: Pipeline, seed: int) -> Observations:
    """The plots of all scenes. One that is measured on two dates is in one place, and one block."""
    scenes, parts = inputs.scenes, []
    for at, (scene, plots) in enumerate(zip(scenes, inputs.labels, strict=True)):
        share = run.part(at / len(scenes), (at + 1) / len(scenes))
        part = read_observations(share, scene, plots, pipeline, seed)
        if shift := at * IDS_PER_SCENE:
            centres = part.places.astype("int64") @ (1, scene.grid.width)
            places = cells_in_first(scenes, centres + shift) + 0.5
            # Where the first scene's CRS does not reach, any place will do that is far from it.
            places = places if np.isfinite(places).all() else part.places + at * 1e6
            pixel_ids = np.where(part.pixel_ids < 0, -1, part.pixel_ids + shift)
            part = replace(part, plots=part.plots + shift, places=places, pixel_ids=pixel_ids)
        parts.append(part)
    bands = [part.features[:, pipeline.features.band_columns] for part in parts]
    warn_of_other_units(scenes, bands, run.remarks)
    return Observations.join(parts)


def _check_field(
    run: Run,
    options: RegressorOptions,
    name: str,
    source: str,
    values: np.ndarray,
    folds: np.ndarray,
) -> None:
    folds, values = folds[~np.isnan(values)], values[~np.isnan(values)]
    has = f"{source} has {counted(len(values), 'usable plot')} with a value of {name}"
    if len(values) < FEWEST_PLOTS:
        raise InputError(f"{has}, and a model needs at least {FEWEST_PLOTS}. Add more.")
    # The squares of the values must fit in float32.
    if not 1e-18 < values.std() < 1e18 or not np.ptp(values):
        cause = "are all the same" if not np.ptp(values) else "are too large or too small to store"
        raise InputError(f"The values of {name} in {source} {cause}. Check the field.")
    if len(values) - np.bincount(folds).max() < 2:
        remedy = "Lower --block-size" if options.block_size else "Spread them"
        raise InputError(f"{has}, but they lie in one block, so none can be held out. {remedy}.")
    if len(values) < FEW_PLOTS:
        run.remarks.warn(f"{has}. With so few, the errors and the bounds are only rough.")
    ends = options.value_range or (None, None)
    if outside := np.count_nonzero(values != limited(values, ends)):
        run.remarks.warn(f"Plots whose {name} is outside --value-range: {outside:,}.")
    # One wild value, such as a slipped decimal point, is enough to spoil a least-squares fit.
    first, third = np.quantile(values, [0.1, 0.9])
    if (
        len(wild := values[np.abs(values - np.median(values)) > 10 * (third - first)])
        and first < third
    ):
        run.remarks.warn(
            f"Most values of {name} are from {first:g} to {third:g}, but some are far off, such as "
            f"{wild[np.abs(wild).argmax()]:g}. If they are mistakes, correct or empty them."
        )


def _without_shared(
    run: Run, separate: Observations, training: Observations, plots: Plots
) -> Observations:
    """A plot in the same pixel as a training plot would not be an independent test."""
    cells, others = (np.floor(part.places) @ (1, 1j) for part in (separate, training))
    is_shared = np.isin(cells, others)
    if is_shared.any():
        run.remarks.note(
            f"Skipped {counted(int(is_shared.sum()), 'plot')} of {plots.name} in the same pixel as "
            "a training plot."
        )
    separate = separate.take(~is_shared)
    for name, values in zip(plots.fields, separate.values.T, strict=True):
        if np.isnan(values).all():
            raise InputError(
                f"{plots.name} has no usable value of {name} away from the training plots. Give "
                "other plots to --validation."
            )
    return separate
