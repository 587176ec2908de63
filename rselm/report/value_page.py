"""The self-contained HTML report on a map of values."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import numpy as np

from rselm.base.legend import NO_CLASS
from rselm.gis.grid import Grid, Window
from rselm.model.values import Quantity, Values
from rselm.report import charts
from rselm.report.encoding import is_lossless, levels_uri, mask_uri, within
from rselm.report.methods_text import methods_text
from rselm.report.notebook import attach_values
from rselm.report.page import make_layers, write_report
from rselm.report.pictures import MAP_LIMIT, OTHER_MAPS_LIMIT, Pictures
from rselm.report.ramp import Ramp, round_ticks
from rselm.report.verdicts import no_skill_verdicts
from rselm.report.viewer import Dots, Layer, Viewer
from rselm.results import FieldSummary, HeldOutPlots, Regression

# ColorBrewer's RdBu, from blue to red. Colour-blind readers can tell its ends apart.
RESIDUAL_COLOURS = ("#2166ac", "#67a9cf", "#d1e5f0", "#f7f7f7", "#fddbc7", "#ef8a62", "#b2182b")
RESIDUAL_STEPS = 12  # The shades on each side of zero.
MASK_SHARE = 8  # The size limit of a picture's mask is the picture's, divided by this.


def write_value_page(
    path: Path, result: Regression, pictures: Pictures | None, target: Values, pool: Executor
) -> None:
    """Write the page, and attach the notebook's picture to the result.

    ``pictures.maps`` holds each field's levels on its ramp.
    """
    fields, first, viewer = result.fields, result.fields[0], None
    if pictures:
        layers = make_layers(_layer_makers(result, pictures), "values.html", pool)
        viewer = Viewer.of(pictures.grid, [item.mapped for item in fields if item.mapped], layers)
        attach_values(result, pictures.main_map, first.name, Ramp(*first.ramp), pictures.grid)
    verdicts = no_skill_verdicts(result)
    write_report(
        path,
        "values.html",
        result.as_tested(),
        verdicts=verdicts,
        other_warnings=[text for text in result.warnings if not any(v in text for v in verdicts)],
        viewer=viewer,
        scatters={
            item.name: charts.scatter_chart(item.name, item.held_out, quantity)
            for item, quantity in zip(fields, target.quantities, strict=True)
            if item.held_out
        },
        bounds=list(map(_bounds_table, fields, target.quantities)),
        methods=methods_text(result.as_tested()),
    )


def _layer_makers(result: Regression, pictures: Pictures) -> Iterator[Callable[[], Layer | None]]:
    """A function for each layer, in the viewer's order."""
    fields = result.fields
    yield from (partial(_map_layer, item, pictures, item is fields[0]) for item in fields)
    yield from (pictures.scene_layer, pictures.observations_layer)
    for item in fields:
        if item.held_out:
            yield partial(
                _residual_layer, item.name, item.held_out, pictures.grid, len(fields) == 1
            )
    yield partial(pictures.unfamiliar_layer, result.scene.unfamiliar_share)


def _bounds_table(field: FieldSummary, quantity: Quantity) -> list[list[float]]:
    """Some round values of the map, each with its lower and its upper bound."""
    values = np.array([value for value, _ in round_ticks(field.minimum, field.maximum, 6)])
    return np.vstack([values, quantity.interval(values)]).T.tolist()


def _map_layer(field: FieldSummary, pictures: Pictures, is_first: bool) -> Layer:
    levels, ramp = pictures.maps[field.name], Ramp(*field.ramp)
    limit = MAP_LIMIT if is_first else OTHER_MAPS_LIMIT // (len(pictures.maps) - 1)
    picture = within(limit, partial(levels_uri, ramp.colours(), limit), levels)
    mask = None
    if not is_lossless(picture.shape, limit) and not (is_mapped := levels != NO_CLASS).all():
        mask = within(limit // MASK_SHARE, mask_uri, is_mapped)
    caption = "Values beyond the ends of the key have the colours of those ends."
    return Layer(field.name, caption, picture=picture, mask=mask, ramp=ramp)


def _residual_layer(name: str, plots: HeldOutPlots, shown: Grid, is_only: bool) -> Layer | None:
    places = shown.to_pixels(np.column_stack([plots.x, plots.y]))
    is_inside = ((places >= 0) & (places <= (shown.width, shown.height))).all(axis=1)
    if not is_inside.any():
        return None
    places, residuals = places[is_inside], np.subtract(plots.predicted, plots.observed)[is_inside]
    # A few large residuals would leave all the others white.
    reach = float(np.quantile(np.abs(residuals), 0.95) or np.abs(residuals).max() or 1)
    ramp = Ramp(-reach, reach, RESIDUAL_COLOURS)
    colours = ramp.colours(2 * RESIDUAL_STEPS + 1)
    steps = (RESIDUAL_STEPS * (residuals / reach).clip(-1, 1)).round().astype(int)
    # Where dots overlap, the larger residual lies on top.
    paths = [
        (
            colours[RESIDUAL_STEPS + step],
            "".join(f"M{x:.1f} {y:.1f}h.01" for x, y in places[steps == step].tolist()),
        )
        for step in sorted(set(steps.tolist()), key=abs)
    ]
    return Layer(
        "Residuals" if is_only else f"Residuals: {name}",
        "Predicted minus observed, at held-out plots. Blue is too low, and red is too high.",
        ramp=ramp,
        dots=Dots(
            paths, 10 if len(places) <= 300 else 7, Window.around([*places.min(0), *places.max(0)])
        ),
        is_overlay=True,
    )
