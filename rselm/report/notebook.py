"""The picture of its map that a result shows in a notebook."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rselm.base.legend import Legend
from rselm.gis.grid import Grid
from rselm.report.ramp import Ramp
from rselm.results.record import Record

SIDE = 480
LISTED_CLASSES = 30


def attach_map(result: Record, image: np.ndarray, legend: Legend, grid: Grid) -> None:
    """Give a result a picture of its map for notebooks. ``image`` holds legend positions."""
    _attach(result, image, grid, partial(_classes_html, legend))


def attach_values(result: Record, levels: np.ndarray, field: str, ramp: Ramp, grid: Grid) -> None:
    _attach(result, levels, grid, partial(_values_html, field, ramp))


def _attach(
    result: Record,
    image: np.ndarray,
    grid: Grid,
    as_html: Callable[[np.ndarray, float], str],
) -> None:
    """Keep a small copy of the picture with the result. It is encoded only if it is shown."""
    step, (across, down) = -(-max(image.shape) // SIDE), grid.pixel_size
    aspect = image.shape[1] * across / (image.shape[0] * down)
    small = np.flip(image[::step, ::step], tuple(np.flatnonzero(grid.flips)))
    # The picture is no field of the record, so it stays out of the JSON.
    object.__setattr__(result, "_picture", partial(as_html, small.copy(), aspect))


def _classes_html(legend: Legend, image: np.ndarray, aspect: float) -> str:
    counts = np.bincount(image.ravel(), minlength=len(legend))[: len(legend)]
    largest = np.argsort(-counts, kind="stable")[:LISTED_CLASSES]
    listed = sorted(at for at in largest if counts[at] or len(legend) <= LISTED_CLASSES)
    return _html(
        image,
        [item.colour for item in legend],
        aspect,
        ramp=None,
        classes=[legend.classes[at] for at in listed],
        unlisted=max(np.count_nonzero(counts) - len(listed), 0),
    )


def _values_html(field: str, ramp: Ramp, levels: np.ndarray, aspect: float) -> str:
    return _html(levels, ramp.colours(), aspect, ramp=ramp, field=field)


def _html(image: np.ndarray, colours: list[str], aspect: float, **key: Any) -> str:
    # Most results are never shown, so they are spared these imports.
    from rselm.report.encoding import classes_uri
    from rselm.report.page import render

    uri, width = classes_uri(colours, image), round(SIDE * min(aspect, 1))
    return render("notebook.html", uri=uri, width=width, aspect=round(aspect, 4), **key)
