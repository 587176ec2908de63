"""Open a scene and its plots, read them, and decide which are held out together."""

import math
from dataclasses import dataclass

import numpy as np

from rselm.accuracy.blocks import block_folds, block_side, blocks_of
from rselm.core import limits
from rselm.core.messages import counted
from rselm.core.options.scenes import AreaOptions, SceneOptions
from rselm.core.options.training import PlotOptions, RegressionOptions
from rselm.core.results import Validation
from rselm.errors import InputError
from rselm.features.context import features_for
from rselm.features.interface import Features
from rselm.gis.ground_area import GroundArea
from rselm.labels.plots.interface import PlotRequest, Plots
from rselm.labels.plots.opening import open_plots
from rselm.labels.plots.raster_plots import RasterPlots
from rselm.model.values import limited
from rselm.report.viewer import length_text
from rselm.running.run import Run
from rselm.scenes.opening import open_scene
from rselm.scenes.scene import Scene
from rselm.training.folds import FOLDS
from rselm.training.regression.observations import Observations, read_observations

FEWEST_PLOTS, FEW_PLOTS = 8, 30
# A block is at least this many pixels wide, and as wide as two plots' neighbourhoods.
SMALLEST_BLOCK = 3


@dataclass(frozen=True)
class PlotInputs:
    """A scene and plots that are open, but whose pixels have not been read."""

    scene: Scene
    plots: Plots
    validation: Plots | None

    @property
    def files(self) -> list[str]:
        others = self.validation.files if self.validation else ()
        return [*self.scene.files, *self.plots.files, *others]


@dataclass(frozen=True)
class Survey:
    scene: Scene
    features: Features
    fields: list[str]
    training: Observations
    blocks: np.ndarray  # Of each training plot.
    folds: np.ndarray
    separate: Observations | None  # The plots of --validation, which are then the tested ones.
    tested_blocks: np.ndarray
    validation: Validation


def open_plot_inputs(run: Run, scene: object, plots: object) -> PlotInputs:
    run.tell(0.0, "Opening the inputs")
    given, options = run.options[PlotOptions], run.options[RegressionOptions]
    area, others = run.options[AreaOptions], [plots, options.validation]
    opened = open_scene(scene, run.options[SceneOptions], area, run.remarks, labels=others)
    request = PlotRequest(
        plots, given.field, given.layer, given.encoding, given.labels_crs, is_cropped=area.crop
    )
    training, separate = open_plots(request, opened.grid, run.remarks), None
    limits.require_at_most(len(training.fields), limits.FIELDS, "Fields", "Map fewer at a time.")
    if options.validation is not None:
        # A raster's field can be named after its file, which says nothing about another file.
        same = given.field if isinstance(training, RasterPlots) else tuple(training.fields)
        request = PlotRequest(
            options.validation,
            options.validation_field or same,
            options.validation_layer,
            given.encoding,
            fallback_crs=given.labels_crs,
            role="validation plots",
            flag="--validation-",
            is_cropped=area.crop,
        )
        separate = open_plots(request, opened.grid, run.remarks)
        if len(separate.fields) != len(training.fields):
            raise InputError("Give one --validation-field for each --field, in the same order.")
    return PlotInputs(opened, training, separate)


def read_survey(run: Run, inputs: PlotInputs) -> Survey:
    options, scene, plots = run.options[RegressionOptions], inputs.scene, inputs.plots
    features = features_for(len(scene.bands), options.context)
    training = read_observations(run.part(0, 0.8), scene, plots, features, options.seed)
    ground = GroundArea(scene.grid)
    metres = math.sqrt(1e4 * ground.pixel_hectares) if ground.is_known else None
    if options.block_size:
        side = options.block_size / (metres or scene.grid.pixel_size[0])
    else:
        least = max(SMALLEST_BLOCK, 2 * plots.pixel_span, 2 * (2 * features.halo + 1))
        side = block_side(training.places, least)
    blocks = blocks_of(training.places, side)
    folds = block_folds(blocks, FOLDS, options.seed)
    for at, name in enumerate(plots.fields):
        _check_field(run, name, plots.name, training.values[:, at], folds)
    size = length_text(float(f"{side * metres:.2g}")) if metres else f"{side:.0f} pixels"
    count = len(np.unique(folds))
    description = f"Cross-validated in {count} folds that hold out blocks of about {size}"
    summary = Validation("blocks", description, len(training), int(blocks.max()) + 1, count)
    separate, tested_blocks = None, blocks
    if other := inputs.validation:
        found = read_observations(run.part(0.8, 1), scene, other, features, options.seed)
        separate = _without_shared(run, found, training, other)
        tested_blocks = blocks_of(separate.places, side)
        description = f"Tested on the independent plots of {other.name}"
        summary = Validation("file", description, len(separate), int(tested_blocks.max()) + 1)
    return Survey(
        scene, features, plots.fields, training, blocks, folds, separate, tested_blocks, summary
    )


def _check_field(run: Run, name: str, source: str, values: np.ndarray, folds: np.ndarray) -> None:
    folds, values = folds[~np.isnan(values)], values[~np.isnan(values)]
    has = f"{source} has {counted(len(values), 'usable plot')} with a value of {name}"
    if len(values) < FEWEST_PLOTS:
        raise InputError(f"{has}, and a model needs at least {FEWEST_PLOTS}. Add more.")
    # The squares of the values must fit in float32.
    if not 1e-18 < values.std() < 1e18 or not np.ptp(values):
        cause = "are all the same" if not np.ptp(values) else "are too large or too small to store"
        raise InputError(f"The values of {name} in {source} {cause}. Check the field.")
    if len(values) - np.bincount(folds).max() < 2:
        remedy = (
            "Lower --block-size" if run.options[RegressionOptions].block_size else "Spread them"
        )
        raise InputError(f"{has}, but they lie in one block, so none can be held out. {remedy}.")
    if len(values) < FEW_PLOTS:
        run.remarks.warn(f"{has}. With so few, the errors and the bounds are only rough.")
    ends = run.options[RegressionOptions].value_range or (None, None)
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
    run: Run, found: Observations, training: Observations, plots: Plots
) -> Observations:
    """A plot in the same pixel as a training plot would not be an independent test."""
    own, others = (np.floor(it.places) @ (1, 1j) for it in (found, training))
    is_shared = np.isin(own, others)
    if is_shared.any():
        run.remarks.note(
            f"Skipped {counted(int(is_shared.sum()), 'plot')} of {plots.name} in the same pixel as "
            "a training plot."
        )
    found = found.take(~is_shared)
    for name, values in zip(plots.fields, found.values.T, strict=True):
        if np.isnan(values).all():
            raise InputError(
                f"{plots.name} has no usable value of {name} away from the training plots. Give "
                "other plots to --validation."
            )
    return found
